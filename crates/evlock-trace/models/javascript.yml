# JavaScript and TypeScript. docs/tracing.md describes the format.
javascript:
  handlers:
    # Express, Fastify, Next.js pages and node:http.
    - { parameters: "req|request|_|_req|Request res|response|reply|resp|_res|Response", types: Request Response }
    - { parameters: "err|error req|request res|response", types: _ Request Response }
    - { parameters: "req|Request|NextRequest|NextApiRequest|FastifyRequest|IncomingMessage", types: Request }
    - { function: GET|POST|PUT|PATCH|DELETE, parameters: "*", types: Request RouteContext }
    - { function: getServerSideProps, parameters: "*", types: Context }
    - { function: "*Page|page", parameters: _|props, types: RouteContext }
    # Koa and hapi.
    - { parameters: "ctx", types: Context }
    - { parameters: "request h", types: Request Response }
    # NestJS.
    - { marked: Query|Param|Body|Headers|Args }

  sources:
    - match: >-
        Request.body|query|payload|json req.body|query Context.query Context.request.body|query
      structured: true
    - { match: Request|req|Context.url|originalUrl|path|href, weak_for: redirect ssrf }
    - match: >-
        Request.params|headers|cookies|signedCookies|hostname|rawBody|param|get|header|files|nextUrl|text|formData
        req.params|headers|cookies Request.file.originalname|buffer|mimetype Request.on.callback
        Context.params|querystring|headers|header|resolvedUrl Context.request.url|path|headers|header|files|querystring
        Context.req.url|headers Context.cookies.get RouteContext.params|searchParams
        navigation.useSearchParams|useParams useRouter.query react-router-dom.useParams|useSearchParams|useLocation
        route.snapshot.queryParams|params|paramMap|queryParamMap|fragment headers.cookies|headers
    - match: location.hash|search|href|pathname document.URL|documentURI|referrer|baseURI window.name
      given_by: the link that the victim opens
    - match: process.argv
      given_by: the program's arguments
    - match: process.stdin process.stdin.on.callback createInterface.on|question.callback
      given_by: standard input

  sinks:
    - class: sql
      match: >-
        sequelize|Sequelize.query|literal knex.raw *.whereRaw|havingRaw|orderByRaw|joinRaw|orWhereRaw|groupByRaw|fromRaw|$queryRawUnsafe|$executeRawUnsafe
        createConnection|createPool|getConnection|Pool|Client.query|execute pg.*.query Database.all|get|run|each|exec|prepare
        better-sqlite3.prepare|exec
    - class: sql
      match: "*.query|execute|raw|exec|all|run|each|prepare|unsafe|where|andWhere|orWhere db|database.get|any|one|many|none|oneOrNone"
      shape: text
      loose: true
    # Knex quotes the name of a column, and TypeORM does not.
    - { class: sql, match: "*.orderBy", shape: text, loose: true, unless_in_file: knex Knex }
    - class: nosql
      match: >-
        *.find|findOne|findOneAndUpdate|findOneAndDelete|findOneAndRemove|update|updateOne|updateMany|deleteOne|deleteMany|remove|count|countDocuments|aggregate|where|$where
      shape: query
      loose: true
    - class: command
      match: child_process.exec|execSync shelljs.exec execa.execaCommand|command|commandSync
      unsure: 1
    - class: command
      match: child_process.spawn|spawnSync|execFile|execFileSync|fork execa execa.execa|sync
      arguments: 0 1 2
      unsure: 1 2
      shape: argv
    - class: code
      match: >-
        eval window|global|globalThis.eval vm.runInContext|runInNewContext|runInThisContext|Script|compileFunction
        vm2.*.run require safe-eval notevil mathjs.eval|evaluate
    - { class: code, match: Function, arguments: all }
    - class: template
      match: >-
        ejs.render|compile pug|jade.render|compile handlebars|Handlebars.compile nunjucks.renderString lodash|underscore|_.template
        dot.template|compile mustache|Mustache.render
    - class: path
      match: >-
        fs|fs-extra|promises.readFile|readFileSync|writeFile|writeFileSync|appendFile|appendFileSync|createReadStream|createWriteStream|open|openSync|unlink|unlinkSync|rm|rmSync|rmdir|rmdirSync|readdir|readdirSync|mkdir|mkdirSync|readJson|outputFile|remove
    # The locals may choose a layout.
    - { class: path, match: Response|res.render, unsure: 1 }
    - class: path
      match: fs|fs-extra|promises.rename|renameSync|copyFile|copyFileSync|copy|move
      arguments: 0 1
    - class: path
      match: Response|res.sendFile|sendfile|download Response|res.*.sendFile|download
      unsure: 1
      unless: root
    - class: xss
      match: Response|res.send|write|end Response|res.status|code|type|set|header|writeHead.send|end|write
      shape: text
      # Fastify sends text as plain text unless it is given a type.
      unless: reply.send
    - class: xss
      match: document.write|writeln *.bypassSecurityTrustHtml|createContextualFragment|setHTMLUnsafe $|jQuery.html|append|prepend|after|before
    - { class: xss, match: "*.insertAdjacentHTML", arguments: 1 }
    - { class: xss, match: "*.innerHTML|outerHTML|srcdoc JSX.dangerouslySetInnerHTML", assigned: true }
    - { class: xss, match: Context.body, assigned: true, shape: text }
    - class: ssrf
      match: >-
        fetch node-fetch axios axios.get|post|put|patch|delete|head|request axios.default.get|post got got.get|post request request.get|post
        http|https.get|request superagent|needle.get|post undici.request|fetch newPage.goto
      shape: url
    - { class: redirect, match: "Response|res|Context|NextResponse.redirect Response|res.status.redirect Response|res.location", arguments: last }
    - { class: redirect, match: location.assign|replace window.open navigation.redirect }
    - { class: redirect, match: location.href window|document.location, assigned: true }
    - { class: ldap, match: createClient.search, arguments: 0 1 }
    - { class: ldap, match: "*.search", arguments: 0 1, loose: true }
    - { class: xpath, match: xpath.select|select1|evaluate|parse document.evaluate }
    - { class: xxe, match: libxmljs|libxmljs2|libxml.parseXml|parseXmlString, needs_in_file: noent }
    - { class: deserialisation, match: node-serialize|serialize-to-js|funcster|cryo.unserialize|deserialize|deepDeserialize|parse }
    - { class: deserialisation, match: js-yaml.load, needs_in_file: DEFAULT_FULL_SCHEMA }
    - { class: regex, match: RegExp }
    - { class: log, match: console|logger|log|winston.log|info|warn|error|debug, arguments: all }
    - { class: header, match: Response|res|Context.setHeader|set|header|append|writeHead|cookie, arguments: 1 }
    - { class: trust, match: "Request|Context.session.*", assigned: true }

  sanitisers:
    - match: >-
        parseInt parseFloat Number BigInt Boolean Number.parseInt|parseFloat Math.* Date *.toFixed|digest|toISOString
        uuid.v4 crypto.randomUUID|randomBytes validator.toInt|toFloat|toBoolean ObjectId Types|mongodb.ObjectId
      classes: all
    - { match: btoa, classes: all, reversible: true }
    - { match: encodeURIComponent querystring.escape, classes: xss header log, weakens: all, reversible: true }
    - { match: encodeURI escape, weakens: all }
    - match: >-
        escape-html he.encode|escape validator|lodash|underscore|_.escape dompurify|DOMPurify|isomorphic-dompurify.sanitize sanitize-html xss
        xss.filterXSS html-entities.encode *.encodeForHTML
      classes: xss
      unless: [ADD_TAGS, ADD_ATTR, ALLOW_UNKNOWN_PROTOCOLS, allowVulnerableTags, '"script"', "'script'", onerror, onclick]
    - { match: path.basename sanitize-filename, classes: path }
    - { match: shell-quote.quote shell-escape, classes: command }
    - { match: "mysql|mysql2|sqlstring|createConnection|createPool|connection|pool|db|sequelize.escape|escapeId *.escapeLiteral|escapeIdentifier", classes: sql }
    - { match: mongo-sanitize, classes: nosql }
    - { match: lodash|_.escapeRegExp escape-string-regexp RegExp.escape, classes: regex }
    - { match: JSON.stringify, weakens: code nosql log header }

  guards:
    - { match: "*.includes|has|indexOf|hasOwnProperty", test: contains, against: receiver }
    - { match: Object.hasOwn lodash|_.includes, test: contains, subject: 1, against: 0 }
    - { match: "*.test|exec", test: matches, against: receiver }
    - { match: "*.match", test: matches, subject: receiver, against: 0 }
    - { match: "*.startsWith", test: prefix, subject: receiver, against: 0 }
    - { match: Number.isInteger|isSafeInteger|isFinite isFinite validator.isInt|isNumeric|isUUID|isFloat|isMongoId, classes: all }
    - { match: validator.isAlpha|isAlphanumeric|isIP|isHexadecimal|isFQDN net.isIP|isIPv4, classes: sql command xss path ldap xpath log header }
    - { match: isNaN, test: unsafe, classes: all }

  propagators:
    - match: >-
        String RegExp path.dirname|relative|extname|format Buffer.concat
        *.toString|trim|trimStart|trimEnd|toLowerCase|toUpperCase|toLocaleLowerCase|padStart|padEnd|repeat|valueOf|charAt
    - { match: "*.normalize", effect: normalise }
    - { match: "*.substring|substr", from: receiver }
    - { match: path.join|resolve posix.join|resolve url.resolve, effect: concat }
    - { match: util.format, effect: format }
    - { match: mysql|mysql2.format, effect: format, from: 0 }
    - { match: JSON.parse jsonwebtoken|jws.decode querystring|qs.parse url.parse URL url.URL URLSearchParams Error TypeError, effect: parse }
    - { match: decodeURIComponent decodeURI unescape atob Buffer.from Buffer he.decode querystring.unescape, effect: decode }
    - { match: "*.replace|replaceAll", effect: replace, from: receiver 1, against: 0 }
    - { match: "*.split", effect: split, from: receiver, against: 0 }
    - { match: util.promisify, effect: wrap }
    - { match: Object.freeze|seal Promise.resolve|all, effect: same, from: 0 }
    - { match: Reflect.get lodash|_.get, effect: part }
    - { match: Reflect.set, effect: set_part }
    - { match: Array Array.of, effect: items }
    - { match: Array.from Set WeakSet, effect: collect, from: 0 }
    - { match: Map WeakMap Object Object.fromEntries|create, effect: map }
    - { match: Object.keys|values|entries|assign structuredClone, effect: method }
    - { match: setTimeout setInterval setImmediate queueMicrotask process.nextTick, effect: later }
    - { match: Promise, effect: promise }

  trusted: __dirname __filename process.cwd|platform|pid os.tmpdir|homedir|EOL path.sep Date.now Symbol
  harmless: "*.length|size|endsWith|lastIndexOf|charCodeAt|localeCompare Array.isArray fs.existsSync Number.isNaN"
  exits: process.exit
  validators: "*valid*|*Valid*|is*|check*|assert*|verify*|ensure*|*allow*|*Allow*|*afe*|parse|matches"
  constraints: Pipe|IsInt|IsNumber|IsNumberString|IsIn|IsEnum|IsUUID|IsAlpha|IsAlphanumeric|IsIP|IsEmail|Matches

  containers:
    append: push add
    prepend: unshift
    extend: assign
    insert: splice fill
    get: get at getAll
    put: set append
    remove: delete
    pop: pop
    shift: shift next
    clear: clear
    keys: keys
    values: values
    entries: entries
    slice: slice
    copy: concat flat toSorted toReversed structuredClone
    text: join toString
    contains: includes has indexOf hasOwnProperty
    each: map forEach flatMap reduce some every
    filter: filter
    find: find findLast
    then: then subscribe
    same: catch finally
    reverse: reverse
    shuffle: sort copyWithin
