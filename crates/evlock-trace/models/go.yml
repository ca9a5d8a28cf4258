# Go. Names begin with the last segment of their package. docs/tracing.md describes the format.
go:
  sources:
    - match: >-
        http.Request.FormValue|PostFormValue|FormFile|Form|PostForm|MultipartForm|Body|Header|URL|Cookie|Cookies|RequestURI|Referer|UserAgent|PathValue|Host
        gin.Context.Query|DefaultQuery|GetQuery|QueryArray|QueryMap|Param|PostForm|DefaultPostForm|GetPostForm|PostFormArray|GetHeader|Cookie|FormFile|GetRawData
        gin.Context.Request.FormValue|PostFormValue|Form|PostForm|Body|Header|URL
        echo.Context.QueryParam|QueryParams|QueryString|Param|FormValue|FormParams|FormFile|Cookie echo.Context.Request.Body|Header|URL|FormValue
        fiber.Ctx.Query|Params|FormValue|Body|Cookies mux.Vars chi.URLParam httprouter.Params.ByName
    - match: gin.Context.Bind|BindJSON|BindQuery|BindUri|ShouldBind|ShouldBindJSON|ShouldBindQuery|ShouldBindUri echo.Context.Bind fiber.Ctx.BodyParser
      fills: 0
      structured: true
    - match: os.Args flag.Arg|Args|String
      given_by: the program's arguments
    - match: os.Stdin
      given_by: standard input

  sinks:
    - { class: sql, match: sql|sqlx.DB|Tx|Conn|Open.Query|QueryRow|Exec|Prepare|Queryx|QueryRowx|MustExec gorm.DB.Raw|Exec }
    - { class: sql, match: "*.QueryContext|QueryRowContext|ExecContext|PrepareContext sqlx.DB.Get|Select", arguments: 1 }
    - { class: sql, match: "*.Query|QueryRow|Exec|Prepare|Raw|Where|Order|Having|Group|Joins", shape: text, loose: true }
    - { class: nosql, match: "*.Find|FindOne|UpdateOne|DeleteOne|CountDocuments", arguments: 1, shape: query, loose: true }
    - { class: command, match: exec.Command syscall.Exec, arguments: 0.., shape: argv }
    - { class: command, match: exec.CommandContext, arguments: 1.., shape: argv }
    - { class: code, match: otto|goja.New.Run|RunString|Eval plugin.Open }
    - { class: template, match: template.New.Parse template.New.Funcs.Parse }
    - class: path
      match: >-
        os.Open|OpenFile|Create|ReadFile|WriteFile|Remove|RemoveAll|Mkdir|MkdirAll|ReadDir ioutil.ReadFile|WriteFile|ReadDir
        gin|echo.Context.File|FileAttachment|Attachment
    - { class: path, match: http.ServeFile, arguments: 2 }
    - { class: path, match: gin.Context.SaveUploadedFile, arguments: 1 }
    - { class: path, match: os.Rename, arguments: 0 1 }
    - { class: xss, match: template.HTML|JS|HTMLAttr http.ResponseWriter.Write gin.Context.Writer.Write|WriteString }
    - { class: xss, match: fmt.Fprintf|Fprint|Fprintln io.WriteString, arguments: 1.., shape: format, when: 0 http.ResponseWriter Context.Writer }
    - { class: xss, match: echo.Context.HTML, arguments: 1 }
    - { class: xss, match: gin.Context.Data, arguments: 2 }
    - { class: ssrf, match: http.Get|Post|Head|PostForm http.Client|DefaultClient.Get|Post|Head }
    - { class: ssrf, match: http.NewRequest net.Dial, arguments: 1 }
    - { class: ssrf, match: http.NewRequestWithContext, arguments: 2 }
    - { class: redirect, match: http.Redirect, arguments: 2 }
    - { class: redirect, match: gin|echo.Context.Redirect, arguments: 1 }
    - { class: ldap, match: ldap.NewSearchRequest, arguments: 0 6 }
    - { class: xpath, match: xmlpath|xpath.Compile|MustCompile }
    - { class: xpath, match: xmlquery|htmlquery.Find|FindOne|Query|QueryAll, arguments: 1 }
    - { class: xxe, match: parser.New.Parse|ParseString|ParseReader, needs_in_file: XMLParseNoEnt }
    - { class: deserialisation, match: gob.NewDecoder }
    - { class: regex, match: regexp.Compile|MustCompile|MatchString }
    - { class: log, match: "log|logger|slog|logrus.Print|Printf|Println|Info|Infof|Warn|Warnf|Error|Errorf|Fatalf", arguments: all }
    - { class: header, match: http.ResponseWriter.Header.Set|Add gin.Context.Header, arguments: 1 }
    - { class: trust, match: "Values.*", assigned: true, loose: true }

  sanitisers:
    - { match: strconv.Atoi|ParseInt|ParseUint|ParseFloat|ParseBool uuid.Parse|MustParse net.ParseIP time.Parse, classes: all, rejects: true }
    - { match: "int int32 int64 uint uint32 uint64 float32 float64 strconv.Itoa|FormatInt md5|sha1|sha256.* hex.EncodeToString uuid.New|NewString", classes: all }
    - { match: StdEncoding|URLEncoding.EncodeToString, classes: sql command xss, weakens: all, reversible: true }
    - { match: url.QueryEscape|PathEscape, classes: xss header log, weakens: all, reversible: true }
    - { match: html.EscapeString template.HTMLEscapeString|JSEscapeString UGCPolicy|StrictPolicy.Sanitize, classes: xss }
    - { match: filepath|path.Base, classes: path }
    - { match: pq.QuoteIdentifier|QuoteLiteral, classes: sql }
    - { match: ldap.EscapeFilter, classes: ldap }
    - { match: regexp.QuoteMeta, classes: regex }
    - { match: strconv.Quote json.Marshal, weakens: all }

  guards:
    - { match: slices|strings.Contains strings.Index, test: contains, subject: 1, against: 0 }
    - { match: strings.EqualFold, test: equals, against: 1 }
    - { match: regexp.MatchString, test: matches, subject: 1, against: 0 }
    - { match: "*.MatchString", test: matches, against: receiver }
    - { match: strings.HasPrefix, test: prefix, against: 1 }
    - { match: filepath.IsLocal, classes: path }

  propagators:
    - match: >-
        string regexp.MustCompile|Compile strings.ToLower|ToUpper|Title|TrimSpace|Fields|Join|Repeat|NewReader bytes.NewReader|NewBuffer|NewBufferString
        filepath|path.Abs|Dir|Ext|FromSlash io|ioutil.ReadAll bufio.NewReader|NewScanner json|xml|gob.NewDecoder errors.New template.HTML
        *.String|Bytes|Text|Error|ReadString|ReadLine|Hostname
    - { match: strings.Trim|TrimPrefix|TrimSuffix|TrimLeft|TrimRight, from: 0 }
    - { match: filepath|path.Join fmt.Sprint|Sprintln, effect: concat }
    - { match: filepath|path.Clean, effect: normalise }
    - { match: fmt.Sprintf|Errorf, effect: format }
    - { match: url.Parse|ParseRequestURI|ParseQuery, effect: parse }
    - { match: URL|Parse.Query, effect: same, from: receiver }
    - { match: json|xml|yaml.Unmarshal, effect: parse, from: 0, fills: 1 }
    - { match: NewDecoder|Decoder.Decode, effect: parse, from: receiver, fills: 0 }
    - { match: copy, from: 1, fills: 0 }
    - { match: fmt.Fprintf|Fprint, from: 1.., fills: 0 }
    - { match: "url.QueryUnescape|PathUnescape html.UnescapeString *.DecodeString", effect: decode, from: 0 }
    - { match: strings.Replace|ReplaceAll, effect: replace, from: 0 2, against: 1 }
    - { match: "*.ReplaceAllString", effect: replace, from: 0 1, against: receiver }
    - { match: strings.Split|SplitN|Cut, effect: split, from: 0, against: 1 }

  trusted: os.Getwd|TempDir|PathSeparator runtime.GOOS time.Now
  harmless: len cap close strings.HasSuffix|LastIndex|Count fmt.Println|Printf|Print os.Stat|IsNotExist
  exits: os.Exit log.Fatal|Fatalf|Fatalln|Panic
  validators: "*valid*|*Valid*|is*|Is*|check*|Check*|verify*|Verify*|ensure*|*llow*|*afe*|Match*|Struct|ContainsAny"
  constraints: oneof|alphanum|alpha|numeric|uuid|email|ip|hostname
  scalar_types: int|int8|int16|int32|int64|uint|uint16|uint32|uint64|bool|uuid.UUID|time.Time

  containers:
    append: "-> WriteString Write WriteByte WriteRune PushBack"
    get: Get Load
    put: Set Add Store
    any: "<-"
    clear: Reset
    text: String Bytes
