# JavaScript and TypeScript. docs/reference/tracing.md describes the format.
javascript:
  handlers:
    # What a framework is given is a handler, and its place in the call says what each parameter is.
    - { routed_by: &routes [express|Router|route|polka|connect|createServer.get|post|put|patch|delete|all|use|head|options], arity: 4, types: _ Request Response }
    - { routed_by: fastify.get|post|put|patch|delete|all|addHook|addRoute|route, types: Request Reply }
    - { routed_by: koa|koa-router.use|get|post|put|patch|delete|all @koa.router.use|get|post|put|patch|delete|all, types: Context, receiver: Context }
    - { routed_by: [*routes, http|https.createServer], types: Request Response }
    # Otherwise its types say so, or how it uses its parameters.
    - { parameters: FastifyRequest, types: Request Reply }
    - { parameters: Request|NextRequest|NextApiRequest|IncomingMessage, types: Request }
    - { parameters: "* Response|NextApiResponse|ServerResponse", types: _ Response }
    - { function: GET|POST|PUT|PATCH|DELETE, parameters: "*", types: Request RouteContext }
    - { function: getServerSideProps, parameters: "*", types: Context }
    - { function: "*Page|page", uses: [params searchParams], types: RouteContext }
    - uses: ["body= status= type= throw redirect request.query|body|files"]
      project_names: koa
      types: Context
    - uses: [&request [query|body|params|headers|cookies|files|file|payload|url|originalUrl|path|method|session|user|get|header|param], code|send|type|redirect]
      file_names: fastify
      types: Request Reply
    - uses: [*request, &response [send|json|jsonp|status|sendStatus|redirect|render|sendFile|download|writeHead|setHeader|cookie|write|end|type]]
      types: Request Response
    - { arity: 4, uses: ["*", *request, *response], types: _ Request Response }
    - { uses: [query|body|params|cookies|payload.*, "- set header locals statusCode="], uncalled: true, types: Request Response }
    - { uses: [query|params.*], arity: 1, uncalled: true, types: Request }
    - { uses: ["*", &reply [sendStatus|sendFile|writeHead|redirect|render|status|send]], types: _ Response }
    - { uses: [sendStatus|sendFile|writeHead], types: Response }
    # NestJS.
    - { marked: Query|Param|Body|Headers|Args }

  sources:
    - match: >-
        Request.body|query|payload|json req.body|query Context.query Context.request.body|query
      structured: true
    - { match: Request|req|Context.url|originalUrl|path|href, weak_for: redirect ssrf, lacks: "<>\r\n" }
    - { match: Request|req|Context.headers|get|header|hostname, lacks: "\r\n" }
    - match: >-
        Request.params|headers|cookies|signedCookies|hostname|rawBody|param|get|header|files|nextUrl|text|formData
        req.params|headers|cookies Request.file.originalname|buffer|mimetype Request.on.callback
        Context.params|querystring|headers|header|resolvedUrl Context.request.url|path|headers|header|files|querystring
        Context.req.url|headers Context.cookies.get RouteContext.params|searchParams
        navigation.useSearchParams|useParams useRouter.query react-router-dom.useParams|useSearchParams|useLocation
        route.snapshot.queryParams|params|paramMap|queryParamMap|fragment headers.cookies|headers
    - { match: location.href|pathname document.URL|documentURI|baseURI, weak_for: redirect, lacks: "<>\"\r\n", given_by: &link the link that the victim opens }
    - { match: location.hash|search document.referrer, lacks: "<>\"\r\n", given_by: *link }
    - { match: window.name, given_by: *link }
    - { match: process.argv, own_items: 2, origin: arguments, given_by: &arguments the program's arguments }
    - { match: command-line-args yargs.argv yargs.*.argv|parse|parseSync commander|program|Command.opts util.parseArgs, origin: arguments, given_by: *arguments }
    - { match: process.env import.meta.env, origin: environment }
    - { match: config.get nconf.get ConfigService.get|getOrThrow, origin: settings }
    - { match: fs|fs-extra|promises.readdir|readdirSync, origin: listing }
    - match: adm-zip.getEntries.entryName Parse|Extract.on.callback.path extract.on.callback.name Open.file|buffer.files.path
      given_by: an archive that the program reads
    - match: process.stdin process.stdin.on.callback createInterface.on|question.callback
      given_by: standard input

  sinks:
    - class: sql
      match: pg|postgres.*.query pg.*.connect.query sqlite3|verbose.Database.all|get|run|each|exec|prepare better-sqlite3.prepare|exec
      syntax: standard_sql
      arguments: 0 text
      bound: 1.. values
      data: name rowMode
      shape: url
      checked: "doc: node-postgres, Queries; node-sqlite3, API; better-sqlite3, API"
    - class: sql
      match: createConnection|createPool|getConnection.query createConnection|createPool.promise.query mysql|mysql2.format
      syntax: mysql
      arguments: 0 sql
      bound: 1 values
      expands_objects: true
      data: timeout
      shape: url
      checked: "run: mysql 2.18 and mysql2 3.11, which write an object as `key = value`"
    - class: sql
      match: createConnection|createPool|getConnection.execute createConnection|createPool.promise.execute
      syntax: mysql
      arguments: 0 sql
      bound: 1 values
      shape: url
      checked: "doc: MySQL2, Prepared Statements"
    - { class: sql, match: sequelize|Sequelize.query, bound: replacements bind, data: type model mapToModel raw plain nest transaction, checked: "doc: Sequelize, Raw Queries" }
    - class: sql
      match: >-
        sequelize|Sequelize.literal knex.raw *.whereRaw|havingRaw|orderByRaw|joinRaw|orWhereRaw|groupByRaw|fromRaw|$queryRawUnsafe|$executeRawUnsafe
        Pool|Client.query|execute Database.all|get|run|each|exec|prepare
      bound: 1..
      checked: "doc: Knex, Raw; Prisma, Raw queries"
    - { class: sql, match: "*.$queryRaw|$executeRaw drizzle-orm.sql Prisma.sql", arguments: 0.., shape: tagged, checked: "doc: Prisma, Raw queries; Drizzle, Magic sql operator" }
    - { class: sql, match: drizzle-orm.sql.raw Prisma.raw, checked: "doc: Prisma, Raw queries; Drizzle, Magic sql operator" }
    - class: sql
      match: "*.query|execute|raw|exec|all|run|each|prepare|unsafe|where|andWhere|orWhere|having|any|one|many|none|oneOrNone db|database.get"
      bound: 1..
      shape: text
      loose: true
      not_on: knex child_process
      checked: "doc: pg-promise, `Database`; TypeORM, Select using Query Builder"
    # Knex quotes the name of a column, and TypeORM does not.
    - { class: sql, match: "*.orderBy|addOrderBy|groupBy|addGroupBy", shape: text, loose: true, unless_in_file: knex Knex, not_on: knex, checked: "doc: TypeORM, Select using Query Builder" }
    - class: nosql
      match: >-
        *.find|findOne|findOneAndUpdate|findOneAndDelete|findOneAndRemove|update|updateOne|updateMany|deleteOne|deleteMany|remove|count|countDocuments|aggregate|where|$where
      shape: query
      loose: true
      not_on: crypto PrismaClient knex sequelize
      checked: "doc: MongoDB's Node.js driver, `Collection`"
    - class: command
      match: child_process.exec|execSync shelljs.exec execa.execaCommand|command|commandSync
      data: &process_data [timeout encoding maxBuffer stdio silent windowsHide killSignal detached]
      amended_by: "*"
      checked: "doc: Node.js, `child_process.exec`"
    - class: command
      match: child_process.spawn|spawnSync|execFile|execFileSync|fork execa execa.execa|sync
      arguments: 0 1
      data: *process_data
      amended_by: "*"
      shape: argv
      checked: "doc: Node.js, `child_process.spawn`"
    - class: code
      match: >-
        eval window|global|globalThis.eval vm.runInContext|runInNewContext|runInThisContext|Script|compileFunction
        vm2.*.run safe-eval notevil mathjs.eval|evaluate
      checked: "doc: MDN, `eval`; Node.js, `vm`"
    - { class: code, match: require, syntax: any, checked: "doc: Node.js, Modules" }
    - { class: code, match: Function, arguments: all, checked: "doc: MDN, `Function`" }
    - class: template
      match: >-
        ejs.render|compile pug|jade.render|compile handlebars|Handlebars.compile nunjucks.renderString lodash|underscore|_.template
        dot.template|compile mustache|Mustache.render
      checked: "doc: each engine's API; EJS reads options from its data, which so has no role"
    - class: path
      match: >-
        fs|fs-extra|graceful-fs|promises.readFile|readFileSync|writeFile|writeFileSync|appendFile|appendFileSync|createReadStream|createWriteStream|open|openSync|unlink|unlinkSync
        fs|fs-extra|graceful-fs|promises.truncate|truncateSync|readlink|readlinkSync|readJson|readJSON|readJsonSync|writeJson|writeJSON|writeJsonSync|outputFile|outputFileSync|outputJson|ensureFile
        fs|fs-extra|graceful-fs|promises.stat|statSync|lstat|lstatSync|access|accessSync|exists|existsSync|pathExists|pathExistsSync
        Request.files.*.mv
      data: 1..
      checked: "doc: Node.js, `fs`"
    - class: path
      match: >-
        fs|fs-extra|graceful-fs|promises.rm|rmSync|rmdir|rmdirSync|readdir|readdirSync|opendir|opendirSync|mkdir|mkdirSync|mkdtemp|mkdtempSync|watch|watchFile
        fs|fs-extra|graceful-fs|promises.chmod|chmodSync|chown|chownSync|utimes|utimesSync|remove|removeSync|ensureDir|ensureDirSync|mkdirs|mkdirsSync|mkdirp|emptyDir|emptyDirSync
        rimraf rimraf.sync|rimraf|rimrafSync mkdirp mkdirp.sync|mkdirp express.static process.chdir
      data: 1..
      folder: true
      checked: "doc: Node.js, `fs`; fs-extra"
    - { class: path, match: fs|fs-extra|graceful-fs|promises.rename|renameSync|copyFile|copyFileSync|cp|cpSync|copy|copySync|move|moveSync|link|linkSync|symlink|symlinkSync, arguments: 0 1, data: 2, folder: true, checked: "doc: Node.js, `fs`" }
    - { class: path, match: Response|res.render, checked: "doc: Express, `res.render`, whose locals may choose a layout" }
    - class: path
      match: Response|res.sendFile|sendfile Response|res.*.sendFile
      confined_by: root
      refuses_climbing: true
      data: maxAge headers dotfiles
      checked: "doc: Express, `res.sendFile`"
    - { class: path, match: Response|res.download Response|res.*.download, confined_by: root, checked: "doc: Express, `res.download`" }
    - { class: path, match: path|posix.join|resolve, arguments: result, builds: true, loose: true, checked: "doc: Node.js, `path`" }
    - { class: xss, match: Reply.send Reply.*.send Reply.*.*.send, shape: text, default_type: plain, checked: "doc: Fastify, Reply" }
    - class: xss
      match: Response|res.send|write|end Response|res.status|code|type|set|header|writeHead.send|end|write Response|res.status|type|set.*.send|end
      data: 1
      shape: text
      writes: true
      checked: "doc: Express, `res.send`; Node.js, `http.ServerResponse`"
    - { class: xss, match: document.write|writeln, arguments: all, shape: joined, writes: true, default_type: document, checked: "doc: the HTML standard, `document.write`" }
    - class: xss
      match: "*.bypassSecurityTrustHtml|createContextualFragment|setHTMLUnsafe $|jQuery.html|append|prepend|after|before"
      arguments: all
      data: receiver
      default_type: document
      checked: "doc: jQuery, Manipulation; MDN"
    - { class: xss, match: "*.insertAdjacentHTML", arguments: 1, data: 0 receiver, default_type: document, checked: "doc: MDN, `insertAdjacentHTML`" }
    - { class: xss, match: "*.innerHTML|outerHTML|srcdoc JSX.dangerouslySetInnerHTML", assigned: true, default_type: document, checked: "doc: MDN, `innerHTML`; React" }
    - { class: xss, match: Context.body Context.response.body, assigned: true, shape: text, default_type: sniffed, checked: "source: koa/lib/response.js" }
    - { class: ssrf, match: axios.create got.extend, arguments: baseURL prefixUrl, data: &request_data [method data body json form params searchParams headers timeout signal responseType auth], shape: url, builds: true, checked: "doc: Axios, The Axios Instance" }
    - { class: ssrf, match: axios.post|put|patch axios.default|create.post|put|patch superagent|needle.post, arguments: 0 baseURL, data: [1, *request_data], shape: url, checked: "doc: Axios, API" }
    - class: ssrf
      match: http|https.get|request
      arguments: 0
      read_as: { host: host hostname port }
      options: 1
      data: [path protocol, *request_data]
      shape: url
      checked: "doc: Node.js, `http.request`, whose options take precedence over the URL"
    - class: ssrf
      match: >-
        fetch node-fetch axios axios.get|delete|head|request axios.default|create.get|delete|head got got.get|post request request.get|post
        superagent|needle.get undici.request|fetch|stream newPage.goto Page.navigate ky ky.get|post cross-fetch isomorphic-fetch ws WebSocket
      arguments: 0 url uri href baseURL baseUrl
      data: *request_data
      shape: url
      checked: "doc: MDN, `fetch`; Axios, Request Config; Got, Options"
    - { class: ssrf, match: net|tls.connect|createConnection, arguments: 0 1 host port, syntax: host, data: timeout servername, shape: url, checked: "doc: Node.js, `net.connect`" }
    - class: redirect
      match: Response|Reply|res|Context|NextResponse.redirect Response|Reply|res.status|code.redirect Response|res.location
      arguments: 0 1
      special: back
      checked: "source: express/lib/response.js and fastify/lib/reply.js, which differ in the order of the URL and the status"
    - { class: redirect, match: Response|Reply|Context.setHeader|set|header, header: Location, arguments: 1, checked: "doc: RFC 9110" }
    - { class: redirect, match: location.assign|replace window.open navigation.redirect, data: 1 2, checked: "doc: MDN, `Location`" }
    - { class: redirect, match: location.href window|document.location, assigned: true, checked: "doc: MDN, `Location`" }
    - { class: ldap, match: createClient.search, arguments: 1 filter, read_as: { ldap_name: 0 }, data: scope attributes, shape: url, checked: "doc: ldapjs, Client API" }
    - { class: ldap, match: "*.search", arguments: 1 filter, read_as: { ldap_name: 0 }, data: scope attributes, shape: url, loose: true, checked: "doc: ldapjs, Client API" }
    - { class: xpath, match: xpath.select|select1|evaluate|parse document.evaluate, data: 1.., checked: "doc: xpath, API; MDN, `evaluate`" }
    - { class: xxe, match: libxmljs|libxmljs2|libxml.parseXml|parseXmlString, needs_in_file: noent, checked: "doc: libxmljs, parser options" }
    - { class: deserialisation, match: node-serialize|serialize-to-js|funcster|cryo.unserialize|deserialize|deepDeserialize|parse, checked: "source: node-serialize/lib/serialize.js" }
    - { class: deserialisation, match: js-yaml.load, needs_in_file: DEFAULT_FULL_SCHEMA, checked: "doc: js-yaml, the guide to version 4" }
    - { class: regex, match: RegExp, data: 1, checked: "doc: MDN, `RegExp`" }
    - { class: log, match: "console.log *.info|warn|error|debug logger.log", arguments: 0.., shape: format, checked: "doc: Node.js, `console.log`" }
    - class: header
      match: Response|Reply|res|Context.setHeader|set|header|append
      arguments: 1
      refuses: "\r\n"
      checked: "source: lib/_http_outgoing.js of Node.js, `validateHeaderValue`"
    - { class: trust, match: "Request|Context.session.*", assigned: true, checked: "doc: express-session" }

  renderers:
    - { match: Response|res|Context.render Response|res.status.render Reply.view ejs.renderFile, template: 0, context: 1 }

  sanitisers:
    - match: >-
        parseInt parseFloat Number BigInt Boolean Number.parseInt|parseFloat Math.* Date *.toFixed|toISOString
        uuid.v1|v4|v7 crypto.randomUUID|randomInt nanoid.nanoid *.getTime|getFullYear validator.toInt|toFloat|toBoolean mongodb|bson.ObjectId mongoose.Types.ObjectId
      classes: all
      checked: "doc: MDN; validator.js; MongoDB's Node.js driver"
    - { match: "*.digest crypto.randomBytes.toString", classes: all, from: receiver, options: hex, needs_options: true, checked: "doc: Node.js, `crypto`" }
    - { match: btoa, holds: "A-Za-z0-9+/=", reversible: true, checked: "run: bench/libraries.py" }
    - { match: encodeURIComponent querystring.escape, escapes: percent, except: "-_.!~*'()", checked: "run: bench/libraries.py" }
    - { match: encodeURI, escapes: percent, except: "-_.!~*'();/?:@&=+$,#", checked: "run: bench/libraries.py" }
    - { match: escape, escapes: percent, except: "@*_+-./", checked: "run: bench/libraries.py" }
    - { match: html-escaper.escape, escapes: entity, only: "<>&'\"", checked: "source: html-escaper/esm/index.js" }
    - { match: escape-html he.encode|escape lodash|underscore|_.escape html-entities.encode, escapes: entity, only: "<>&'\"", checked: "run: bench/libraries.py" }
    - { match: validator.escape, escapes: entity, only: "<>&'\"`/\\", checked: "run: bench/libraries.py" }
    - match: dompurify|DOMPurify|isomorphic-dompurify.sanitize sanitize-html xss xss.filterXSS
      classes: xss
      options: ALLOWED_TAGS allowedTags allowedAttributes a abbr b blockquote br code em h1 h2 h3 h4 hr i li ol p pre span strong u ul
      checked: "doc: DOMPurify; sanitize-html; js-xss"
    - { match: sanitize-filename, classes: path, checked: "source: sanitize-filename/index.js, which also drops `.` and `..`" }
    - match: mysql|mysql2|sqlstring.escape mysql|mysql2.createConnection|createPool.escape mysql2.promise.createConnection|createPool.escape
      classes: sql
      escapes: backslash
      only: "'\"\\\n\r\t\0"
      wraps: "'"
      expands_objects: true
      checked: "run: bench/libraries.py"
    - match: >-
        mysql|mysql2|sqlstring.escapeId mysql|mysql2.createConnection|createPool.escapeId sequelize.escape sequelize.Sequelize.escape
        pg.escapeLiteral|escapeIdentifier pg.Client.escapeLiteral|escapeIdentifier
      classes: sql
      checked: "source: sqlstring/lib/SqlString.js; pg/lib/utils.js"
    - { match: mongo-sanitize, weakens: nosql, checked: "run: it skips an object with no prototype, as a parsed query may be" }
    - { match: lodash|_.escapeRegExp escape-string-regexp RegExp.escape, classes: regex, checked: "doc: lodash; MDN" }

  guards:
    - { match: path|posix.isAbsolute, test: absolute, checked: "doc: Node.js, `path`" }
    - { match: "*.includes|has|indexOf|hasOwnProperty", test: contains, against: receiver, checked: "doc: MDN" }
    - { match: Object.hasOwn lodash|_.includes, test: contains, subject: 1, against: 0, checked: "doc: MDN; lodash" }
    - { match: assert.match, test: matches, against: 1, data: 2, rejects: true, checked: "doc: Node.js, `assert`" }
    - { match: "*.test|exec", test: matches, against: receiver, checked: "doc: MDN, `RegExp`" }
    - { match: "*.match|search", test: matches, subject: receiver, against: 0, checked: "doc: MDN, `String`" }
    - { match: "*.startsWith", test: prefix, subject: receiver, against: 0, checked: "doc: MDN, `String`" }
    - { match: "*.endsWith", test: suffix, subject: receiver, against: 0, checked: "doc: MDN, `String`" }
    - { match: Number.isInteger|isSafeInteger|isFinite validator.isInt|isNumeric|isUUID|isFloat|isMongoId, classes: all, checked: "doc: MDN; validator.js" }
    - { match: validator.isAlpha|isAlphanumeric|isHexadecimal, holds: A-Za-z0-9, data: 1, widened_by: ignore, checked: "run: bench/libraries.py" }
    - { match: validator.isFQDN net.isIPv4, holds: A-Za-z0-9.-, checked: "run: bench/libraries.py" }
    - { match: validator.isIP net.isIP, holds: "A-Za-z0-9.:%-", data: 1, checked: "run: bench/libraries.py" }
    # Both read text as a number, around which there may be spaces and newlines.
    - { match: isFinite, classes: sql nosql xss path ldap xpath code template redirect, checked: "doc: MDN, `isFinite`" }
    - { match: isNaN, test: unsafe, classes: sql nosql xss path ldap xpath code template redirect, checked: "doc: MDN, `isNaN`" }

  propagators:
    - { match: String, effect: convert, from: 0 }
    - { match: "*.toString|valueOf", effect: convert }
    - match: path.dirname|format Buffer.concat util.inspect minimist args-parser
    - { match: url.fileURLToPath, effect: percent_decode, from: 0 }
    - { match: drizzle-orm.sql Prisma.sql, effect: statement }
    - { match: drizzle-orm.sql.raw Prisma.raw, effect: convert, from: 0 }
    # A date's pattern copies the text that it has in brackets.
    - { match: date-and-time|date-fns.format, from: 1 }
    - { match: dayjs|moment.format dayjs|moment.utc.format, from: 0 }
    - { match: path.parse, effect: parse }
    - { match: "*.repeat|charAt", from: receiver }
    - { match: "*.padStart|padEnd", from: receiver 1 }
    - { match: "*.trim|trimStart|trimEnd", effect: trim, from: receiver }
    - { match: "*.toLowerCase|toUpperCase|toLocaleLowerCase", effect: recase, from: receiver }
    - { match: RegExp, effect: pattern, from: 0, flags: 1 }
    - { match: path|posix.normalize fs.realpathSync, effect: normalise, from: 0 }
    - { match: "*.substring|substr", from: receiver }
    - { match: path|posix.join, effect: path, normalises: true }
    - { match: path|posix.resolve, effect: path, restarts: true, normalises: true }
    - { match: path|posix.basename, effect: last_segment, from: 0 }
    - { match: path|posix.extname, effect: extension, from: 0 }
    - { match: path|posix.relative, effect: relative }
    - { match: url.resolve, effect: url }
    - { match: util.format, effect: format }
    - { match: shell-quote.quote shell-escape, effect: shell_words, from: 0 }
    - { match: JSON.stringify, effect: quote, from: 0 }
    - { match: JSON.parse jsonwebtoken|jws.decode querystring|qs.parse url.parse URL url.URL URLSearchParams Error TypeError, effect: parse }
    - { match: decodeURIComponent decodeURI unescape querystring.unescape, effect: percent_decode, from: 0 }
    - { match: atob Buffer.from Buffer he.decode String.fromCharCode|fromCodePoint *.normalize, effect: decode }
    - { match: "*.replace", effect: replace, from: receiver 1, against: 0, first_only: true }
    - { match: "*.replaceAll", effect: replace, from: receiver 1, against: 0 }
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

  trusted: __dirname __filename import.meta.url|dirname|filename process.cwd|platform|arch|pid|execPath|version os.tmpdir|homedir|platform|arch|hostname|EOL Date.now Symbol
  harmless: "*.length|size|lastIndexOf|charCodeAt|localeCompare Array.isArray fs.existsSync Buffer.byteLength|isBuffer"
  inert: >-
    Response|Reply.json|jsonp|status|sendStatus|code|cookie|type Response|Reply.*.json|status prepare.get|all|run|iterate|bind
    *.querySelector|querySelectorAll|getElementById|setParameter|setParameters|getMany|getOne|toArray|pipe
  separators: path|posix.sep
  responses: Response|Reply|Context|ServerResponse
  replies: Response|Reply.json|status|sendStatus|code Response|Reply.*.json|status
  row_reads: >-
    findAll|findOne|findByPk|findAndCountAll|find|findBy|findOneBy|findOneOrFail|findOneByOrFail|findMany|findFirst|findUnique|findUniqueOrThrow|findFirstOrThrow
    count|reload|scope|unscoped|getRepository
  row_writes: create|bulkCreate|upsert|update|set|save|insert|destroy|merge
  copied: fs-extra|date-and-time|command-line-args|sanitize-html|escape-html|sanitize-filename
  remote_variables: HTTP_*|QUERY_STRING|PATH_INFO|PATH_TRANSLATED|REQUEST_URI|CONTENT_TYPE|REMOTE_USER|REMOTE_HOST|SSH_ORIGINAL_COMMAND|GITHUB_HEAD_REF
  environment_writes:
    env: 'process\.env(\.KEY|\[(["'']KEY["'']|[^\]"'']*)\]) *= *[^=\s"'']|assign\( *process\.env'
    set: '(nconf|[cC]onfig(Service)?)\.set\((["'']KEY["''], *[^\s"'']|\w)'
  converted: IsInt|IsNumber|IsUUID|IsBoolean|IsIn|IsEnum
  assertions: assert assert.ok|strict invariant tiny-invariant Context.assert
  exits: process.exit Context.throw navigation.notFound
  validators: "*valid*|*Valid*|is*|check*|assert*|verify*|ensure*|*allow*|*Allow*|*afe*|parse|matches|celebrate"
  constraints: Pipe|IsInt|IsNumber|IsNumberString|IsIn|IsEnum|IsUUID|IsAlpha|IsAlphanumeric|IsIP|IsEmail|Matches

  containers:
    append: push add
    prepend: unshift
    extend: assign
    insert: splice fill
    get: get at
    get_all: getAll
    put: set append
    remove: delete
    pop: pop
    shift: shift next
    clear: clear
    keys: keys
    values: values
    entries: entries
    slice: slice
    copy: concat flat toSorted toReversed
    deep_copy: structuredClone
    text: join toString
    contains: includes has indexOf hasOwnProperty
    each: map forEach flatMap reduce reduceRight every
    some: some
    filter: filter
    find: find findLast
    then: then subscribe
    same: catch finally
    reverse: reverse
    shuffle: sort copyWithin
