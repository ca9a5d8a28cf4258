# Go. Names begin with the last segment of their package. docs/reference/tracing.md describes the format.
go:
  sources:
    # A route's parameter is one segment, and may have a pattern.
    - { match: mux.Vars chi.URLParam gin.Context.Param httprouter.Params.ByName, lacks: /, unless_in_file: ":[" }
    # `mime/multipart` keeps only the last segment of an upload's name.
    - { match: gin|echo.Context.FormFile.Filename, lacks: / }
    - { match: http.Request.URL.Path|Query Context.Request.URL.Path|Query }
    - { match: http.Request.URL gin.Context.Request.URL, lacks: "<>\r\n" }
    - { match: http.Request.Host, weak_for: xss path log }
    - { match: http.Request.Header|RequestURI|Referer|UserAgent|Host gin.Context.GetHeader, lacks: "\r\n" }
    - match: >-
        http.Request.FormValue|PostFormValue|FormFile|Form|PostForm|MultipartForm|Body|Header|URL|Cookie|Cookies|RequestURI|Referer|UserAgent|PathValue|Host
        gin.Context.Query|DefaultQuery|GetQuery|QueryArray|QueryMap|Param|PostForm|DefaultPostForm|GetPostForm|PostFormArray|GetHeader|Cookie|FormFile|GetRawData
        gin.Context.Request.FormValue|PostFormValue|Form|PostForm|Body|Header|URL
        echo.Context.QueryParam|QueryParams|QueryString|Param|FormValue|FormParams|FormFile|Cookie echo.Context.Request.Body|Header|URL|FormValue
        fiber.Ctx.Query|Params|FormValue|Body|Cookies mux.Vars chi.URLParam httprouter.Params.ByName
    - match: gin.Context.Bind|BindJSON|BindQuery|BindUri|ShouldBind|ShouldBindJSON|ShouldBindQuery|ShouldBindUri echo.Context.Bind fiber.Ctx.BodyParser
      fills: 0
      structured: true
    - { match: os.Args, own_items: 1, origin: arguments, given_by: &arguments the program's arguments }
    - { match: flag.Arg|Args|String, origin: arguments, given_by: *arguments }
    - { match: os.Getenv|LookupEnv, origin: environment }
    - { match: os|ioutil.ReadDir.Name, origin: listing }
    - { match: viper.GetString|GetStringSlice, origin: settings }
    - match: zip.File|FileHeader.Name zip.OpenReader|NewReader|Reader|ReadCloser.File.Name tar.Header.Name|Linkname tar.NewReader|Reader.Next.Name|Linkname
      given_by: an archive that the program reads
    - { match: fmt.Scan|Scanln, fills: 0, lacks: " \r\n", given_by: standard input }
    - { match: fmt.Scanf, fills: 1, lacks: " \r\n", given_by: standard input }
    - match: os.Stdin
      given_by: standard input

  sinks:
    - { class: sql, match: sql|sqlx.DB|Tx|Conn|Open.Query|QueryRow|Exec|Prepare|Queryx|QueryRowx|MustExec, data: 1.., checked: "doc: `database/sql`; sqlx" }
    - { class: sql, match: pgx|pgxpool.Conn|Pool|Tx|Connect|New.Query|QueryRow|Exec, syntax: standard_sql, arguments: 1, data: 0 2.., checked: "doc: pgx" }
    - { class: sql, match: gorm.DB.Raw|Exec gorm.Expr, bound: 1.., checked: "doc: GORM, Security" }
    - { class: sql, match: "*.QueryContext|QueryRowContext|ExecContext|PrepareContext sqlx.DB.Get|Select", arguments: 1, data: 0 2.., checked: "doc: `database/sql`; sqlx" }
    - { class: sql, match: "*.Query|QueryRow|Exec|Prepare|Raw|Where|Order|Having|Group|Joins", bound: 1.., shape: text, loose: true, checked: "doc: GORM, Security" }
    - { class: nosql, match: "*.Find|FindOne|UpdateOne|DeleteOne|CountDocuments", arguments: 1, data: 0, shape: query, loose: true, checked: "doc: MongoDB's Go driver, `Collection`" }
    - { class: command, match: exec.Command syscall.Exec, arguments: 0.., amended_by: "*", keeps_list: true, shape: argv, checked: "doc: `os/exec`" }
    - { class: command, match: exec.CommandContext, arguments: 1.., data: 0, amended_by: "*", keeps_list: true, shape: argv, checked: "doc: `os/exec`" }
    - { class: code, match: otto|goja.New.Run|RunString|Eval, checked: "doc: otto; goja" }
    - { class: code, match: plugin.Open, syntax: any, checked: "doc: `plugin`" }
    - { class: template, match: template.New.Parse template.New.Funcs.Parse, checked: "doc: `text/template`" }
    - class: path
      match: os.OpenFile|Create|ReadFile|WriteFile|Remove|Stat|Lstat|Readlink|Truncate zip.OpenReader ioutil.ReadFile|WriteFile gin|echo.Context.File|FileAttachment|Attachment
      data: 1..
      checked: "doc: `os`; Gin and Echo, `Context`"
    - { class: path, match: os.Open, checked: "doc: `os`" }
    - { class: path, match: os.RemoveAll|Mkdir|MkdirAll|ReadDir|Chmod|Chdir ioutil.ReadDir filepath.Walk|WalkDir|Glob, data: 1, folder: true, checked: "doc: `os`" }
    - { class: path, match: http.ServeFile, arguments: 2, data: 0 1, folder: true, unless: URL.Path, checked: "run: Go 1.26, which refuses a request whose own path has `..`" }
    - { class: path, match: gin.Context.SaveUploadedFile, arguments: 1, data: 0, checked: "doc: Gin, `Context`" }
    - { class: path, match: os.Rename|Link|Symlink, arguments: 0 1, folder: true, checked: "doc: `os`" }
    - { class: path, match: filepath|path.Join, arguments: result, builds: true, loose: true, checked: "doc: `path/filepath`" }
    - { class: xss, match: template.HTML, default_type: document, checked: "doc: `html/template`" }
    - { class: xss, match: template.URL, syntax: redirect, default_type: document, unconfirmed: a link does harm only by its scheme, checked: "doc: `html/template`" }
    - { class: xss, match: template.JS|HTMLAttr, syntax: script, default_type: document, checked: "doc: `html/template`" }
    - { class: xss, match: http.ResponseWriter.Write gin.Context.Writer.Write|WriteString, writes: true, default_type: detected, checked: "doc: `net/http`, `DetectContentType`" }
    - class: xss
      match: fmt.Fprintf
      when: &writer [0 http.ResponseWriter Context.Writer]
      arguments: 1..
      data: 0
      shape: format
      writes: true
      default_type: detected
      checked: "doc: `fmt`; `net/http`, `DetectContentType`"
    - { class: xss, match: fmt.Fprint|Fprintln io.WriteString, when: *writer, arguments: 1.., data: 0, shape: joined, writes: true, default_type: detected, checked: "doc: `fmt`; `net/http`, `DetectContentType`" }
    - { class: xss, match: echo.Context.HTML, arguments: 1, data: 0, default_type: document, checked: "doc: Echo, `Context`" }
    - { class: xss, match: gin.Context.Data, arguments: 2, data: 0, media: 1, checked: "doc: Gin, `Context`" }
    - { class: ssrf, match: http.Get|Post|Head|PostForm http.Client|DefaultClient.Get|Post|Head, data: 1 2, checked: "doc: `net/http`" }
    - { class: ssrf, match: http.NewRequest, arguments: 1, data: 0 2, amended_by: URL|Host|Scheme|Opaque|Path, checked: "doc: `net/http`" }
    - { class: ssrf, match: http.NewRequestWithContext, arguments: 2, data: 0 1 3, amended_by: URL|Host|Scheme|Opaque|Path, checked: "doc: `net/http`" }
    - { class: ssrf, match: net.Dial|DialTimeout tls.Dial, arguments: 1, syntax: host, checked: "doc: `net`" }
    - { class: redirect, match: http.Redirect, arguments: 2, data: 0 1 3, normalises: true, checked: "source: net/http/server.go, which cleans a relative path" }
    - { class: redirect, match: gin.Context.Redirect, arguments: 1, data: 0, normalises: true, checked: "source: gin/render/redirect.go" }
    - { class: redirect, match: http.ResponseWriter.Header.Set|Add gin.Context.Header, header: Location, arguments: 1, checked: "doc: RFC 9110" }
    - { class: redirect, match: echo.Context.Redirect, arguments: 1, data: 0, checked: "source: echo/context.go" }
    - { class: ldap, match: ldap.NewSearchRequest, arguments: 6, read_as: { ldap_name: 0 }, data: 1 2 3 4 5 8, checked: "doc: go-ldap, `NewSearchRequest`" }
    - { class: xpath, match: xmlpath|xpath.Compile|MustCompile, checked: "doc: xmlpath; antchfx/xpath" }
    - { class: xpath, match: xmlquery|htmlquery.Find|FindOne|Query|QueryAll, arguments: 1, data: 0, checked: "doc: antchfx/xmlquery" }
    - { class: xxe, match: parser.New.Parse|ParseString|ParseReader, needs_in_file: XMLParseNoEnt, checked: "doc: lestrrat-go/libxml2" }
    - { class: deserialisation, match: gob.NewDecoder, unconfirmed: it fills only the types that it is given, checked: "doc: `encoding/gob`" }
    - { class: regex, match: regexp.Compile|MustCompile|MatchString, data: 1, checked: "doc: `regexp`" }
    - { class: log, match: slog.Debug|Info|Warn|Error slog.Logger.Debug|Info|Warn|Error, data: 1.., checked: "source: log/slog/handler.go, which quotes an attribute that needs it" }
    - { class: log, match: "log.Printf|Fatalf Logger|logger|logrus|New.Printf *.Debugf|Infof|Warnf Logger|logger|logrus.Errorf", arguments: all, shape: format, checked: "doc: `log`; `fmt`" }
    - { class: log, match: log|Logger|logger|logrus.Print|Println|Info|Warn|Error, arguments: all, checked: "doc: `log`" }
    - { class: header, match: http.ResponseWriter.Header.Set|Add gin.Context.Header, arguments: 1, refuses: "\r\n", checked: "source: net/http/header.go, which writes a space for each" }
    - { class: trust, match: "Values.*", assigned: true, loose: true, checked: "doc: gorilla/sessions" }

  renderers:
    - { match: "*.ExecuteTemplate", template: 1, context: 2 }
    - { match: ParseFiles|Must.Execute, template: receiver, context: 1 }
    - { match: gin.Context.HTML echo.Context.Render, template: 1, context: 2 }

  sanitisers:
    - { match: strconv.Atoi|ParseInt|ParseUint|ParseFloat|ParseBool uuid.Parse|MustParse net.ParseIP time.Parse, classes: all, rejects: true, checked: "doc: the standard library; google/uuid" }
    - { match: "int int32 int64 uint uint32 uint64 float32 float64 strconv.Itoa|FormatInt hex.EncodeToString uuid.New|NewString time.Now|Time.Unix|UnixNano|UnixMilli|Year", classes: all, checked: "doc: the standard library; google/uuid" }
    - { match: base64.StdEncoding|URLEncoding|RawURLEncoding.EncodeToString, holds: "A-Za-z0-9+/=_-", reversible: true, checked: "run: bench/libraries.py" }
    - { match: url.QueryEscape, holds: "A-Za-z0-9_.~%+-", reversible: true, checked: "run: bench/libraries.py" }
    - { match: url.PathEscape, escapes: percent, except: "-_.~$&+=:@", checked: "run: bench/libraries.py" }
    - { match: html.EscapeString template.HTMLEscapeString, escapes: entity, only: "<>&'\"", checked: "run: bench/libraries.py" }
    - { match: template.JSEscapeString, weakens: all, checked: "run: Go 1.26, which puts a backslash before a quote" }
    - { match: bluemonday.UGCPolicy|StrictPolicy.Sanitize, classes: xss, checked: "doc: bluemonday" }
    - { match: pq.QuoteIdentifier|QuoteLiteral, classes: sql, checked: "doc: lib/pq" }
    - { match: ldap.EscapeFilter, escapes: ldap, only: "\\*()\0", checked: "run: bench/libraries.py" }
    - { match: regexp.QuoteMeta, classes: regex, checked: "doc: `regexp`" }
    - { match: json.Marshal, weakens: all, checked: "doc: `encoding/json`" }

  guards:
    - { match: filepath|path.IsAbs, test: absolute, checked: "doc: `path/filepath`" }
    - { match: slices|strings.Contains strings.Index, test: contains, subject: 1, against: 0, checked: "doc: `strings`; `slices`" }
    - { match: strings.ContainsAny, test: contains_any, against: 1, checked: "doc: `strings`" }
    - { match: strings.EqualFold, test: equals, against: 1, checked: "doc: `strings`" }
    - { match: regexp.MatchString, test: matches, subject: 1, against: 0, checked: "doc: `regexp`" }
    - { match: "*.MatchString", test: matches, against: receiver, checked: "doc: `regexp`" }
    - { match: strings.HasPrefix, test: prefix, against: 1, checked: "doc: `strings`" }
    - { match: strings.HasSuffix, test: suffix, against: 1, checked: "doc: `strings`" }
    - { match: filepath.IsLocal, classes: path, checked: "doc: `path/filepath`" }

  propagators:
    - { match: tabwriter|bufio.NewWriter template.Must, effect: same, from: 0 }
    - { match: template.ParseFiles exec.LookPath time.Now|Time.Format time.Now|Time.UTC.Format, from: 0.. }
    - { match: string template.HTML|URL filepath.FromSlash|ToSlash, effect: convert, from: 0 }
    - { match: "*.String|Bytes", effect: convert, from: receiver }
    - match: >-
        strings.Repeat|NewReader bytes.NewReader|NewBuffer|NewBufferString filepath|path.Dir io|ioutil.ReadAll
        bufio.NewReader|NewScanner json|xml|gob.NewDecoder errors.New *.Text|Error|ReadString|ReadLine|Hostname
    - { match: strings.TrimSpace|Trim|TrimPrefix|TrimSuffix|TrimLeft|TrimRight, effect: trim, from: 0 }
    - { match: strings.ToLower|ToUpper|Title, effect: recase, from: 0 }
    - { match: regexp.MustCompile|Compile, effect: pattern, from: 0 }
    - { match: strings.Join, effect: join }
    - { match: filepath|path.Join, effect: path, normalises: true }
    - { match: filepath|path.Clean|Abs|EvalSymlinks, effect: normalise }
    - { match: filepath|path.Base, effect: last_segment }
    - { match: filepath|path.Ext, effect: extension }
    - { match: filepath.Rel, effect: relative }
    - { match: fmt.Sprint|Sprintln, effect: concat }
    - { match: fmt.Sprintf|Errorf, effect: format }
    - { match: strconv.Quote, effect: quote }
    - { match: url.Parse|ParseRequestURI|ParseQuery, effect: parse }
    - { match: URL|Parse.Query, effect: same, from: receiver }
    - { match: json|xml|yaml.Unmarshal, effect: parse, from: 0, fills: 1 }
    - { match: NewDecoder|Decoder.Decode, effect: parse, from: receiver, fills: 0 }
    - { match: copy, from: 1, fills: 0 }
    - { match: fmt.Fprintf, effect: format, from: 1.., fills: 0 }
    - { match: fmt.Fprint|Fprintln, effect: concat, from: 1.., fills: 0 }
    - { match: url.QueryUnescape|PathUnescape, effect: percent_decode, from: 0 }
    - { match: "html.UnescapeString *.DecodeString rune byte", effect: decode, from: 0 }
    - { match: strings.Replace|ReplaceAll, effect: replace, from: 0 2, against: 1, count: 3 }
    - { match: "*.ReplaceAllString", effect: replace, from: 0 1, against: receiver, takes_pattern: true }
    - { match: strings.NewReplacer }
    - { match: "NewReplacer|Replacer.Replace", effect: replace_pairs }
    - { match: strings.Fields, effect: split, from: 0 }
    - { match: strings.Split, effect: split, from: 0, against: 1 }
    - { match: strings.SplitN|Cut, effect: split, from: 0, against: 1, first_only: true }

  trusted: os.Getwd|TempDir|Executable|UserHomeDir|Environ|Stdout|Stderr|MkdirTemp runtime.GOOS|GOARCH time.Now testing.T.Name|TempDir
  harmless: len cap close strings.LastIndex|Count fmt.Println|Printf|Print os.IsNotExist
  inert: "Prepare|PrepareContext|Stmt.Exec|ExecContext|Query|QueryContext|QueryRow|QueryRowContext *.Scan|WithContext|Close|Context gin|echo.Context.JSON"
  replies: gin|echo.Context.JSON
  row_reads: First|Find|Take|Last
  row_writes: Create|Save
  remote_variables: HTTP_*|QUERY_STRING|PATH_INFO|PATH_TRANSLATED|REQUEST_URI|CONTENT_TYPE|REMOTE_USER|REMOTE_HOST|SSH_ORIGINAL_COMMAND|GITHUB_HEAD_REF
  separators: os.PathSeparator filepath.Separator
  responses: ResponseWriter|Context
  environment_writes: { Setenv: 'Setenv\(("KEY", *[^\s"]|\w)', viper: 'viper\.(Set\(("KEY", *[^\s"]|\w)|MergeConfig)' }
  exits: os.Exit log.Fatal|Fatalf|Fatalln|Panic
  validators: "*valid*|*Valid*|is*|Is*|check*|Check*|verify*|Verify*|ensure*|*llow*|*afe*|Match*|Struct"
  constraints: oneof|alphanum|alpha|numeric|uuid|email|ip|hostname
  scalar_types: int|int8|int16|int32|int64|uint|uint16|uint32|uint64|bool|uuid.UUID|time.Time

  containers:
    append: "-> WriteString Write WriteByte WriteRune PushBack"
    get: Get Load
    put: Set Add Store
    any: "<-"
    clear: Reset
    text: String Bytes
