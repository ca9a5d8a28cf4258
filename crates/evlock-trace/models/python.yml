# Python. docs/reference/tracing.md describes the format.
python:
  handlers:
    # Flask. The text that a view returns is sent as HTML.
    - { annotation: route, inputs_from: 0, returns_html: true }
    - { annotation: get|post|put|patch|delete, file_names: flask, inputs_from: 0, returns_html: true }
    - { annotation: mark_safe, returns_html: true }
    # FastAPI.
    - annotation: get|post|put|patch|delete|api_route|websocket
      inputs_from: 0
      converts: true
      unless_marked: Depends|Security|Request|Response|Session|BackgroundTasks|WebSocket
    # Django and aiohttp.
    - { uses: [GET|POST|COOKIES|META|FILES|query_params|match_info|rel_url], types: request, inputs_from: 1, routed_elsewhere: true }
    - { parameters: HttpRequest|WSGIRequest, types: request, inputs_from: 1, routed_elsewhere: true }
    - { annotation: api_view|action|csrf_exempt|login_required|require_GET|require_POST|require_http_methods, uses: ["*"], types: request, inputs_from: 1, routed_elsewhere: true }
    - base: "*View|*ViewSet"
      function: get|post|put|patch|delete|dispatch|list|create|retrieve|update|destroy
      file_names: django rest_framework
      uses: ["*"]
      types: request
      inputs_from: 1
      routed_elsewhere: true
    - { uses: [body|data|headers|method|query|json|post], file_names: django rest_framework aiohttp, uncalled: true, types: request, inputs_from: 1, routed_elsewhere: true }
    - { uses: ["*"], file_names: django, uncalled: true, in_routes: true, types: request, inputs_from: 1, routed_elsewhere: true }
    # Tornado and Flask's class views.
    - { base: "*Handler|MethodView|Resource", function: get|post|put|patch|delete, inputs_from: 0 }
    # Graphene: the first parameter of a method is its receiver, and the next is the request's `info`.
    - { base: "*Type|*Mutation", function: "resolve_*|mutate", annotation: staticmethod|classmethod, inputs_from: 2 }
    - { base: "*Type|*Mutation", function: "resolve_*|mutate", inputs_from: 1, unless_marked: ResolveInfo }

  sources:
    - { match: request|Request.headers|referrer|user_agent, lacks: "\r\n" }
    - match: request.json|get_json|data|body
      structured: true
    - { match: request.url|full_path|path|base_url|path_info|get_full_path|build_absolute_uri|uri, weak_for: redirect ssrf log }
    - match: >-
        request.args|form|values|cookies|headers|files|get_data|query_string|referrer|user_agent|view_args|stream
        request.GET|POST|COOKIES|META|query_params|path_params
        request.query|match_info|post|text|read|rel_url|arguments|body_arguments|query_arguments
        Request.query_params|path_params|headers|cookies|json|body|form|query|match_info|post|text|url
        *Handler.get_argument|get_arguments|get_query_argument|get_body_argument|get_cookie|path_args
        *HTTPRequestHandler.path|headers|rfile|requestline cgi.FieldStorage
    # Django keeps only the last segment of an upload's name, and the server sets these variables.
    - { match: request.FILES, weak_for: path }
    - { match: "META.REMOTE_ADDR|SERVER_PORT|SERVER_PROTOCOL|REQUEST_METHOD FILES.*.size", weak_for: all }
    - { match: sys.argv, own_items: 1, origin: arguments, given_by: &arguments the program's arguments }
    - { match: ArgumentParser.parse_args, origin: arguments, given_by: *arguments }
    - { match: os.environ os.getenv, origin: environment }
    - { match: django.conf.settings Flask|current_app.config, origin: settings }
    - { match: os.listdir os.scandir.name, origin: listing }
    - match: ZipFile.namelist ZipFile.infolist.filename tarfile.open.getnames|name tarfile.open.getmembers.name ZipInfo.filename TarInfo.name
      given_by: an archive that the program reads
    - match: input raw_input sys.stdin
      given_by: standard input

  sinks:
    - class: sql
      match: sqlite3|psycopg|psycopg2.connect.execute|executemany|executescript sqlite3|psycopg|psycopg2.connect.cursor.execute|executemany|executescript
      syntax: standard_sql
      arguments: 0 sql query
      bound: 1 vars params
      checked: "doc: PEP 249; sqlite3 and psycopg, `Cursor.execute`"
    - class: sql
      match: pymysql|MySQLdb|connector.connect.cursor.execute|executemany
      syntax: mysql
      arguments: 0 query operation
      bound: 1 args params
      checked: "doc: PEP 249; PyMySQL, `Cursor.execute`"
    - class: sql
      match: >-
        cursor|connect|connection|session|engine|create_engine|Session|Connection|Cursor.execute|executemany|executescript
        objects.raw *.RawSQL|exec_driver_sql|execute_sql sqlalchemy|sql|expression.text|literal_column psycopg2.extensions.AsIs
      arguments: 0 sql query statement raw_query
      bound: 1 params parameters
      data: output_field using
      checked: "doc: PEP 249; Django, Performing raw SQL queries; SQLAlchemy, `text`; psycopg2, `AsIs`"
    - { class: sql, match: pandas.read_sql|read_sql_query, arguments: 0 sql, bound: params, data: 1 con index_col parse_dates chunksize, checked: "doc: pandas, `read_sql`" }
    - class: sql
      match: "*.execute|executemany|executescript|raw|query|fetch|fetchrow|fetchval|mogrify"
      arguments: 0 sql query statement
      bound: 1.. keywords
      loose: true
      checked: "doc: PEP 249; asyncpg, `Connection.fetch`"
    - { class: sql, match: "*.extra", arguments: 0 1 select where tables order_by, bound: params select_params, loose: true, checked: "doc: Django, `QuerySet.extra`" }
    - class: nosql
      match: "*.find|find_one|find_one_and_update|update_one|update_many|delete_one|delete_many|count_documents|aggregate"
      arguments: 0 filter pipeline
      shape: query
      loose: true
      checked: "doc: PyMongo, `Collection`"
    - class: command
      match: os.system|popen|popen2|popen3 subprocess|commands.getoutput|getstatusoutput asyncio.create_subprocess_shell *.exec_command
      arguments: 0 cmd command
      data: stdout stderr timeout encoding errors
      amended_by: "*"
      checked: "doc: the standard library, `os.system` and `subprocess`; Paramiko, `SSHClient.exec_command`"
    - class: command
      match: subprocess.run|call|check_call|check_output|Popen
      arguments: 0 args
      data: stdout stderr timeout check capture_output text encoding errors universal_newlines bufsize close_fds
      amended_by: "*"
      shape: argv
      checked: "doc: the standard library, `subprocess.Popen`"
    - class: command
      match: os.execl|execlp|execv|execvp|execve|posix_spawn pty.spawn asyncio.create_subprocess_exec
      arguments: 0..
      data: stdout stderr
      amended_by: "*"
      shape: argv
      checked: "doc: the standard library, `os.execl` and `asyncio.create_subprocess_exec`"
    - { class: command, match: os.spawnl|spawnv, arguments: 1.., shape: argv, checked: "doc: the standard library, `os.spawnl`" }
    - { class: code, match: eval exec execfile compile, checked: "doc: built-in functions" }
    - { class: code, match: __import__ importlib.import_module, syntax: any, checked: "doc: the standard library, `importlib`" }
    - class: template
      match: "*.render_template_string"
      arguments: 0 source
      data: keywords
      checked: "run: Flask 3.1"
    - { class: template, match: "*.from_string jinja2|template|mako.Template", arguments: 0 source template_string, checked: "doc: Jinja, `Template`, whose keywords set its syntax" }
    - class: path
      match: >-
        open io|codecs|aiofiles|tarfile|gzip|bz2|lzma|shelve|Image.open os.remove|unlink|stat|lstat|readlink|truncate *.send_file zipfile.ZipFile
        os.path.exists|isfile|isdir|getsize|getmtime pandas.read_csv|read_excel|read_json|read_parquet
      arguments: 0 file path name filename path_or_file
      data: 1 2 3 mode encoding errors newline mimetype media_type as_attachment download_name headers max_age
      checked: "doc: the standard library, `open` and `os`; Flask, `send_file`"
    - { class: path, match: "*.FileResponse", arguments: 0 path, data: filename media_type headers as_attachment, checked: "doc: Starlette, `FileResponse`" }
    - class: path
      match: os.open|rmdir|removedirs|mkdir|makedirs|listdir|scandir|walk|chmod|chown|chdir shutil.rmtree glob.glob|iglob
      arguments: 0 path name
      data: 1 2 mode exist_ok ignore_errors
      folder: true
      checked: "doc: the standard library, `os` and `shutil`"
    - class: path
      match: "*.send_from_directory"
      arguments: 0 directory
      data: 1 path filename mimetype as_attachment download_name max_age
      folder: true
      checked: "source: werkzeug/utils.py, which joins the second argument with `safe_join`"
    - { class: path, match: os.rename|renames|replace|link|symlink shutil.copy|copy2|copyfile|copytree|move|unpack_archive, arguments: 0 1 src dst, folder: true, checked: "doc: the standard library, `shutil`" }
    - { class: path, match: "*.read_text|read_bytes|write_text|write_bytes Path|resolve|joinpath.open|unlink|touch|exists|is_file|is_dir|stat", arguments: receiver, data: all, checked: "doc: the standard library, `pathlib`" }
    - { class: path, match: Path|resolve|joinpath.iterdir|mkdir|rmdir, arguments: receiver, data: all, folder: true, checked: "doc: the standard library, `pathlib`" }
    - { class: path, match: "*.extractall", arguments: receiver, unproven: the names in an archive are not known, checked: "doc: the standard library, `tarfile`" }
    - { class: path, match: "*.save", arguments: 0 dst, loose: true, checked: "doc: Werkzeug, `FileStorage.save`" }
    - { class: path, match: path.join pathlib.Path *.joinpath, arguments: result, builds: true, loose: true, checked: "doc: the standard library, `os.path` and `pathlib`" }
    - { class: xss, match: Markup.format html.format_html, arguments: result, checked: "doc: MarkupSafe, String Formatting; Django, `format_html`" }
    - { class: xss, match: "*.mark_safe|Markup|SafeString", shape: text, default_type: document, checked: "doc: MarkupSafe, `Markup`; Django, `mark_safe`" }
    - class: xss
      match: "*.make_response|HTMLResponse flask.Response"
      arguments: 0 content response
      data: 1 2 status status_code headers
      media: 3 4 mimetype content_type media_type
      amended_by: data|set_data|response|body|write
      shape: text
      checked: "doc: Flask, `Response`; Starlette, Responses"
    - class: xss
      match: "*.HttpResponse|HttpResponseBadRequest|HttpResponseNotFound|HttpResponseForbidden"
      arguments: 0 content
      data: 2 status headers
      media: 1 content_type
      amended_by: content|write|writelines
      shape: text
      checked: "doc: Django, `HttpResponse`"
    - { class: xss, match: RequestHandler.write|finish wfile.write, shape: text, writes: true, checked: "doc: Tornado, `RequestHandler.write`; `http.server`" }
    - { class: xss, match: "*.render_template_string", arguments: 0 source, syntax: any, shape: text, checked: "doc: Flask, `render_template_string`" }
    - { class: xss, match: web.Response, arguments: text body, data: status headers, media: content_type, default_type: plain, checked: "doc: aiohttp, `web.Response`" }
    - { class: ssrf, match: httpx.Client|AsyncClient aiohttp.ClientSession, arguments: base_url, data: &request_data [data json params headers cookies auth timeout verify files content stream], builds: true, checked: "doc: HTTPX, Clients" }
    - class: ssrf
      match: >-
        requests|httpx|Session|session|Client|AsyncClient|ClientSession.get|post|put|patch|delete|head
        *.urlopen|urlretrieve urllib.request.Request urllib2.Request AsyncHTTPClient.fetch
      arguments: 0 url
      data: [1, *request_data]
      checked: "doc: Requests, Developer Interface; the standard library, `urllib.request`"
    - { class: ssrf, match: requests|httpx|Session|PoolManager.request, arguments: 1 url, data: [0 method, *request_data], checked: "doc: Requests, `request`" }
    - { class: ssrf, match: client.HTTPConnection|HTTPSConnection, arguments: 0 host, syntax: host, data: timeout, checked: "doc: the standard library, `http.client`" }
    - { class: redirect, match: shortcuts.redirect, arguments: 0 to, data: 1.. keywords, replaced_by: Location|location|LOCATION, amended_by: set|add|update|setdefault, checked: "doc: Django, `redirect`, which gives its other arguments to `reverse`" }
    - class: redirect
      match: "*.redirect|HttpResponseRedirect|HttpResponsePermanentRedirect|RedirectResponse|HTTPFound"
      arguments: 0 url location redirect_to
      data: 1 code status_code
      replaced_by: Location|location|LOCATION
      amended_by: set|add|update|setdefault
      checked: "doc: Flask, `redirect`; Django, `HttpResponseRedirect`; Starlette, `RedirectResponse`"
    - { class: ldap, match: "*.search_s|search_st|search_ext_s", arguments: 2 filterstr, read_as: { ldap_name: 0 base }, data: 1 scope, checked: "doc: python-ldap, `search_s`" }
    - { class: ldap, match: "*.search", arguments: 1 search_filter, read_as: { ldap_name: 0 search_base }, data: search_scope, loose: true, checked: "doc: ldap3, The SEARCH operation" }
    - { class: xpath, match: "*.xpath etree.XPath|ETXPath", data: receiver keywords, checked: "doc: lxml, XPath, whose keywords are variables" }
    - { class: xpath, match: "*.find|findall|findtext|iterfind", data: receiver, loose: true, checked: "doc: the standard library, `ElementTree`" }
    - class: xxe
      match: lxml.etree.parse|fromstring|XML sax.parse|parseString make_parser.parse pulldom.parse|parseString
      needs_in_file: resolve_entities=True feature_external_ges load_dtd=True
      checked: "doc: the standard library, XML vulnerabilities; lxml, Parsers"
    - class: deserialisation
      match: pickle|cPickle|_pickle|dill|marshal.load|loads jsonpickle.decode yaml.unsafe_load|unsafe_load_all
      checked: "doc: the standard library, `pickle`; PyYAML"
    - { class: deserialisation, match: torch.load, arguments: 0 f, data: 1 map_location, needs_in_file: weights_only=False, unproven: "it may name a file, whose content is not known", checked: "doc: PyTorch, `torch.load`" }
    - { class: deserialisation, match: joblib.load pandas.read_pickle, unproven: "it names a file, whose content is not known", checked: "doc: joblib, Persistence" }
    - class: deserialisation
      match: yaml.load|load_all
      arguments: 0 stream
      data: 1 Loader
      loader:
        argument: 1 Loader
        safe: yaml.SafeLoader|CSafeLoader|BaseLoader|CBaseLoader
        unsafe: yaml.Loader|CLoader|UnsafeLoader|CUnsafeLoader
        extended_by: add_constructor add_multi_constructor
      checked: "source: yaml/loader.py and yaml/constructor.py of PyYAML 6"
    - { class: regex, match: re.compile|match|search|fullmatch|sub|findall|finditer|split, data: 1.., checked: "doc: the standard library, `re`" }
    - class: log
      match: logging|getLogger.debug|info|warning|warn|error|critical *.debug|info|warning|error|critical
      arguments: 0..
      shape: format
      checked: "doc: the standard library, `logging`"
    - { class: log, match: logging|getLogger.exception, arguments: 0.., shape: format, unproven: it also writes the exception, checked: "doc: the standard library, `logging`" }
    - { class: header, match: "*.send_header", arguments: 0 1, checked: "source: http/server.py, which checks neither" }
    - { class: header, match: RequestHandler.set_header|add_header, arguments: 1, refuses: "\r\n", checked: "run: Tornado 6.6" }
    - { class: header, match: "*.set_header|add_header", arguments: 1, unconfirmed: some libraries refuse a newline in a header, checked: "run: Werkzeug 3.1 refuses one, and `wsgiref` does not" }
    - { class: header, match: "headers.*", assigned: true, unconfirmed: most libraries refuse a newline in a header, checked: "source: werkzeug/datastructures/headers.py; Django, `BadHeaderError`" }
    - { class: trust, match: "session.*", assigned: true, checked: "doc: Flask, Sessions" }

  renderers:
    - { match: flask.render_template, template: 0, context: keywords }
    - { match: shortcuts.render response.TemplateResponse, template: 1 template_name, context: 2 context }
    - { match: loader.render_to_string Jinja2Templates.TemplateResponse, template: 0 name, context: 1 context }
    - { match: get_template.render, template: receiver, context: 0 keywords }

  sanitisers:
    - { match: int float uuid.UUID decimal.Decimal ipaddress.IPv4Address datetime.datetime.strptime, classes: all, rejects: true, checked: "doc: the standard library" }
    - { match: "bool abs round ord hash complex *.hexdigest|timestamp|total_seconds uuid.uuid1|uuid4 secrets.token_hex|token_urlsafe random.randint django.middleware.csrf.get_token", classes: all, checked: "doc: the standard library" }
    - { match: base64.b64encode, holds: "A-Za-z0-9+/=", reversible: true, checked: "run: bench/libraries.py" }
    - { match: base64.urlsafe_b64encode, holds: "A-Za-z0-9=_-", reversible: true, checked: "run: bench/libraries.py" }
    - { match: urllib.parse.quote urllib.quote, escapes: percent, except: "_.-~/", optional: /, checked: "run: bench/libraries.py" }
    - { match: urllib.parse.quote_plus urllib.quote_plus, holds: "A-Za-z0-9_.~%+-", reversible: true, checked: "run: bench/libraries.py" }
    - { match: urllib.parse.urlencode urllib.urlencode, holds: "A-Za-z0-9_.~%+=&-", reversible: true, data: doseq, checked: "run: bench/libraries.py" }
    - { match: "*.urlencode", holds: "A-Za-z0-9_.~%+=&-", from: receiver, reversible: true, checked: "source: django/http/request.py, `QueryDict.urlencode`" }
    - { match: html.escape, escapes: entity, only: "<>&'\"", optional: "'\"", checked: "run: bench/libraries.py" }
    - match: markupsafe|flask.escape markupsafe|flask.Markup.escape django.utils.html.escape|conditional_escape tornado.escape.xhtml_escape
      escapes: entity
      only: "<>&'\""
      checked: "run: bench/libraries.py"
    - { match: cgi.escape xml.sax.saxutils.escape, escapes: entity, only: "<>&", checked: "run: bench/libraries.py" }
    - match: bleach|nh3.clean
      classes: xss
      options: tags strip strip_comments a abbr b blockquote br code em h1 h2 h3 h4 hr i li ol p pre span strong u ul
      checked: "doc: Bleach, Sanitizing text fragments"
    - { match: shlex|pipes.quote, escapes: requote, only: "'", wraps: "'", bare: "a-zA-Z0-9_@%+=:,./-", checked: "run: bench/libraries.py" }
    - { match: werkzeug.utils.secure_filename werkzeug.secure_filename, classes: path, holds: "A-Za-z0-9_.-", checked: "run: bench/libraries.py" }
    - { match: django.utils.text.get_valid_filename, classes: path, holds: "A-Za-z0-9_.-", checked: "run: bench/libraries.py" }
    - { match: django.utils.text.slugify, holds: "a-z0-9_-", checked: "run: bench/libraries.py" }
    - { match: flask.url_for django.urls.reverse, classes: redirect, weakens: all, from: all, unless: _scheme, checked: "doc: Flask, `url_for`; Django, `reverse`" }
    - { match: re.escape, classes: regex, escapes: backslash, only: "()[]{}?*+-|^$\\.&~# \t\n\r", checked: "run: bench/libraries.py" }
    - { match: ldap.filter.escape_filter_chars ldap3.utils.conv.escape_filter_chars, escapes: ldap, only: "\\*()\0", checked: "run: bench/libraries.py" }
    - { match: psycopg|psycopg2.sql.Literal, classes: sql, checked: "doc: psycopg, `sql`" }
    - { match: psycopg|psycopg2.sql.Identifier, classes: sql, from: all, checked: "doc: psycopg, `sql`" }

  guards:
    - { match: os.path.isabs, test: absolute, checked: "doc: the standard library, `os.path`" }
    - { match: "*.isdigit|isnumeric|isdecimal", subject: receiver, holds: 0-9, checked: "run: bench/libraries.py" }
    - { match: "*.isalnum|isalpha", subject: receiver, holds: A-Za-z0-9, checked: "run: bench/libraries.py" }
    - { match: "*.isidentifier", subject: receiver, holds: A-Za-z0-9_, checked: "run: bench/libraries.py" }
    - { match: re.fullmatch, test: matches, subject: 1, against: 0, flags: 2 flags, anchored: whole, checked: "doc: the standard library, `re`" }
    - { match: re.match, test: matches, subject: 1, against: 0, flags: 2 flags, anchored: start, checked: "doc: the standard library, `re`" }
    - { match: re.search, test: matches, subject: 1, against: 0, flags: 2 flags, checked: "doc: the standard library, `re`" }
    - { match: "*.fullmatch", test: matches, against: receiver, anchored: whole, checked: "doc: the standard library, `re.Pattern`" }
    - { match: "*.match", test: matches, against: receiver, anchored: start, checked: "doc: the standard library, `re.Pattern`" }
    - { match: "*.search", test: matches, against: receiver, checked: "doc: the standard library, `re.Pattern`" }
    - { match: "*.startswith", test: prefix, subject: receiver, against: 0, checked: "doc: the standard library, `str`" }
    - { match: "*.endswith", test: suffix, subject: receiver, against: 0, checked: "doc: the standard library, `str`" }
    - { match: "*.is_relative_to", test: below, subject: receiver, against: 0, checked: "doc: the standard library, `pathlib`" }
    - { match: "*.relative_to", test: below, subject: receiver, against: 0, rejects: true, checked: "doc: the standard library, `pathlib`" }
    - { match: django.utils.http.url_has_allowed_host_and_scheme|is_safe_url, classes: redirect, data: require_https, fixed: 1 allowed_hosts, checked: "source: django/utils/http.py" }

  propagators:
    - match: >-
        str bytes bytearray unicode os.fspath sqlalchemy|sql|expression.text sql.SQL extensions.AsIs io.BytesIO|StringIO *.mark_safe|Markup
      effect: convert
      from: 0
    - { match: "*.encode|getvalue|absolute|as_posix", effect: convert, from: receiver }
    - match: zip textwrap.dedent path.expanduser|dirname *.read|readline|readlines|zfill|ljust|rjust|center|getfirst shlex.split
    - { match: "*.strftime|isoformat", from: 0 }
    - { match: loader.get_template, from: 0 }
    - { match: request.Request, from: 0 url }
    - { match: os.path.splitext|split posixpath.splitext|split, effect: path_parts, from: 0 }
    - { match: Path|PurePath.name|stem, effect: last_segment, from: receiver }
    - { match: Path|PurePath.suffix, effect: extension, from: receiver }
    - { match: "*.splitlines", from: receiver, refuses: "\r\n" }
    - { match: "*.strip|lstrip|rstrip|removeprefix|removesuffix", effect: trim, from: receiver }
    - { match: "*.lower|upper|title|capitalize|casefold|swapcase", effect: recase, from: receiver }
    # Since 3.9 an IPv6 address may have a scope, which is any text.
    - { match: ipaddress.ip_address|IPv6Address, refuses: / }
    - { match: re.compile, effect: pattern, from: 0, flags: 1 flags }
    - { match: path.join pathlib.Path|PurePath|PosixPath *.joinpath, effect: path, restarts: true }
    - { match: security|utils|flask.safe_join, effect: confine }
    - { match: path.normpath|abspath|realpath, effect: normalise, from: 0 }
    - { match: "*.resolve", effect: normalise, from: receiver }
    - { match: path.basename, effect: last_segment, from: 0 }
    - { match: path.relpath, effect: relative, from: 1 start 0 }
    - { match: path.commonpath, effect: common_root, from: 0 }
    - { match: parse.urljoin, effect: url }
    - { match: shlex.join, effect: shell_words, from: 0 }
    - { match: "*.join", effect: join, from: 0 receiver }
    - { match: html.format_html, effect: format, style: braces, escapes_values: true }
    - { match: "*.format", effect: format, style: braces }
    - { match: "*.format_map|substitute" }
    - { match: json.dump, effect: quote, from: 0, fills: 1 }
    - { match: pickle.dump, effect: decode, from: 0, fills: 1 }
    - { match: json.dumps repr, effect: quote, from: 0 }
    - { match: "json.loads|load ast.literal_eval yaml.safe_load parse|urlparse.urlparse|urlsplit|parse_qs|parse_qsl *Error *Exception Exception ExceptionGroup", effect: parse }
    - { match: "*.unquote|unquote_plus", effect: percent_decode, from: 0 }
    - { match: "*.decode base64.b64decode|urlsafe_b64decode html.unescape bytes.fromhex chr", effect: decode }
    - { match: re.sub, effect: replace, from: 2 1, against: 0, takes_pattern: true, count: 3 count, flags: 4 flags }
    - { match: "*.sub", effect: replace, from: 1 0, against: receiver, takes_pattern: true, count: 2 count }
    - { match: "*.replace", effect: replace, from: receiver 1, against: 0, count: 2 count }
    - { match: re.split, effect: split, from: 1, against: 0, takes_pattern: true, first_only: true }
    - { match: "*.split|rsplit", effect: split, from: receiver, against: 0, count: 1 maxsplit }
    - { match: "*.partition|rpartition", effect: split, from: receiver, against: 0, first_only: true }
    - { match: any, effect: any, from: 0 }
    - { match: asyncio.run|create_task|ensure_future|wait_for, effect: same, from: 0 }
    - { match: functools.wraps, effect: wrap }
    - { match: typing.cast, effect: same, from: 1 }
    - { match: getattr, effect: part }
    - { match: setattr, effect: set_part }
    - { match: asyncio.gather, effect: items }
    - { match: iter list tuple set frozenset sorted reversed collections.deque queue.Queue, effect: collect }
    - { match: array.array, effect: collect, from: 1 }
    - { match: dict collections.OrderedDict|defaultdict types.SimpleNamespace, effect: map }
    - { match: range xrange, effect: range }
    - { match: next map filter enumerate copy.copy|deepcopy, effect: method }
    - { match: "threading.Thread multiprocessing.Process *.submit|run_in_executor|to_thread", effect: invoke }
    - { match: threading.Timer, effect: later }

  trusted: >-
    __file__ __name__ os.getcwd|getpid|name tempfile.gettempdir|mkdtemp|mkstemp NamedTemporaryFile|TemporaryDirectory.name Path.home|cwd
    Flask|current_app.root_path|instance_path|static_folder sys.executable|platform time.time datetime.now|utcnow timezone.now
  harmless: "len isinstance hasattr id print callable *.count|index|rfind path.exists|isfile|isdir|getsize"
  inert: flask.jsonify|flash *.JsonResponse|JSONResponse|bindparams|set_cookie|fetchall|fetchone|fetchmany|commit|close
  replies: flask.jsonify *.JsonResponse|JSONResponse
  row_reads: >-
    get|all|filter|filter_by|exclude|first|last|latest|earliest|one|one_or_none|order_by|select_related|prefetch_related|only|distinct|limit|offset|count|exists
    query|select|where|execute|exec|scalar|scalars|scalar_one|scalar_one_or_none|get_or_404|first_or_404|get_object_or_404
  row_writes: create|update|save
  remote_variables: HTTP_*|QUERY_STRING|PATH_INFO|PATH_TRANSLATED|REQUEST_URI|CONTENT_TYPE|REMOTE_USER|REMOTE_HOST|SSH_ORIGINAL_COMMAND|GITHUB_HEAD_REF
  separators: os|path.sep
  responses: RequestHandler|*HTTPRequestHandler
  markup: markupsafe|flask.Markup|escape Markup.format|join
  environment_writes:
    environ: 'environ(\[(["'']KEY["'']|[^\]"'']*)\] *= *[^=\s"'']|\.update|\.setdefault\(["'']KEY["''], *[^\s"''])'
    putenv: putenv
    config: 'config(\[(["'']KEY["'']|[^\]"'']*)\] *=|\.update\().*\b(request|session|form|data)\b|\n +\w+ = \w+\.config\n(?s:.*)\] = request'
    settings: 'settings\.KEY *=[^=]|setattr\(settings'
  converted: int|float|bool|Decimal|UUID|UUID1|UUID4|date|datetime|time|PositiveInt|NonNegativeInt|StrictInt|conint
  exits: sys.exit os._exit exit quit flask|flask_restful.abort
  validators: "*valid*|is_*|check*|assert*|verify*|ensure*|*allow*|*safe*|match*|*clean*"
  constraints: int|float|bool|UUID|Literal|pattern|regex|constr|date|datetime|EmailStr|HttpUrl|IPvAnyAddress
  scalar_types: int|float|bool

  containers:
    append: append add put put_nowait write
    prepend: appendleft
    extend: extend update
    insert: insert setdefault
    get: get getone
    get_all: getlist getall
    remove: remove discard
    pop: pop
    shift: popleft next __next__ get_nowait
    any: popitem result
    clear: clear
    keys: keys
    values: values
    entries: items enumerate
    copy: copy union
    deep_copy: deepcopy
    same: to_dict dict
    each: map
    filter: filter
    reverse: reverse
    shuffle: sort
