# Python. docs/tracing.md describes the format.
python:
  handlers:
    # Flask. The text that a view returns is sent as HTML.
    - { annotation: route, inputs_from: 0, returns_html: true }
    # FastAPI, and Flask's short forms.
    - annotation: get|post|put|patch|delete|api_route|websocket
      inputs_from: 0
      unless_marked: Depends|Security|Request|Response|Session|BackgroundTasks|WebSocket|request
    # Django and aiohttp.
    - { parameters: request, types: request, inputs_from: 1, routed_elsewhere: true }
    # Tornado and Flask's class views.
    - { base: "*Handler|MethodView|Resource", function: get|post|put|patch|delete, inputs_from: 0 }
    # Graphene.
    - { function: "resolve_*|mutate", parameters: info, inputs_from: 1 }
    - { function: "resolve_*|mutate", parameters: "* info", inputs_from: 2 }

  sources:
    - match: request.json|get_json|data|body
      structured: true
    - { match: request.url|full_path|path|base_url|path_info|get_full_path|build_absolute_uri|uri, weak_for: redirect ssrf }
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
    - match: sys.argv ArgumentParser.parse_args
      given_by: the program's arguments
    - match: input raw_input sys.stdin
      given_by: standard input

  sinks:
    - class: sql
      match: >-
        cursor|cur|connect|connection|conn|db|session|engine|database.execute|executemany|executescript
        objects.raw *.RawSQL|exec_driver_sql|execute_sql sqlalchemy|sql.text pandas.read_sql|read_sql_query
      arguments: 0 sql query statement
    - { class: sql, match: "*.execute|executemany|executescript|raw|query|fetch|fetchrow|fetchval|mogrify", loose: true }
    - { class: sql, match: "*.extra", arguments: select where tables order_by, loose: true }
    - class: nosql
      match: "*.find|find_one|find_one_and_update|update_one|update_many|delete_one|delete_many|count_documents|aggregate"
      shape: query
      loose: true
    - class: command
      match: os.system|popen|popen2|popen3 subprocess|commands.getoutput|getstatusoutput asyncio.create_subprocess_shell *.exec_command
      arguments: 0 cmd command
    - { class: command, match: subprocess.run|call|check_call|check_output|Popen, arguments: 0 args, unsure: executable env input stdin, shape: argv }
    - { class: command, match: os.execl|execlp|execv|execvp|spawnl|spawnv asyncio.create_subprocess_exec, arguments: 0.., shape: argv }
    - { class: code, match: eval exec execfile compile __import__ importlib.import_module }
    - class: template
      match: "*.render_template_string|from_string jinja2|template|mako.Template"
      arguments: 0 source
    - class: path
      match: >-
        open io|codecs|os|aiofiles|tarfile|gzip.open os.remove|unlink|rmdir|mkdir|makedirs|listdir|chmod shutil.rmtree
        *.send_file|send_from_directory|FileResponse zipfile.ZipFile
      arguments: 0 file path
    - { class: path, match: os.rename|replace shutil.copy|copy2|copyfile|move, arguments: 0 1 }
    - { class: path, match: "*.read_text|read_bytes|write_text|write_bytes|extractall Path.open|unlink|iterdir", arguments: receiver }
    - { class: path, match: "*.save", loose: true }
    - class: xss
      match: >-
        *.mark_safe|Markup|SafeString|make_response|HttpResponse|HTMLResponse|HttpResponseBadRequest flask.Response
        RequestHandler.write|finish wfile.write
      arguments: 0 content
      shape: text
    - { class: xss, match: "*.render_template_string", arguments: 0 source, unsure: all, shape: text }
    - { class: xss, match: web.Response, arguments: text body, needs_in_file: text/html }
    - class: ssrf
      match: >-
        requests|httpx|Session|session|Client|AsyncClient|ClientSession.get|post|put|patch|delete|head
        *.urlopen|urlretrieve urllib.request.Request urllib2.Request client.HTTPConnection|HTTPSConnection AsyncHTTPClient.fetch
      arguments: 0 url
      unsure: proxies proxy
    - { class: ssrf, match: requests|httpx|Session|PoolManager.request, arguments: 1 url, unsure: proxies proxy }
    - { class: redirect, match: "*.redirect|HttpResponseRedirect|HttpResponsePermanentRedirect|RedirectResponse|HTTPFound", arguments: 0 url location }
    - { class: ldap, match: "*.search_s|search_st|search_ext_s", arguments: 0 2 filterstr }
    - { class: ldap, match: "*.search", arguments: 0 1 search_base search_filter, loose: true }
    - { class: xpath, match: "*.xpath etree.XPath|ETXPath" }
    - { class: xpath, match: "*.find|findall|findtext|iterfind", loose: true }
    - class: xxe
      match: lxml.etree.parse|fromstring|XML sax.parse|parseString make_parser.parse pulldom.parse|parseString
      needs_in_file: resolve_entities=True feature_external_ges load_dtd=True
    - class: deserialisation
      match: pickle|cPickle|_pickle|dill|marshal|joblib.load|loads jsonpickle.decode yaml.unsafe_load|unsafe_load_all pandas.read_pickle
    - { class: deserialisation, match: yaml.load|load_all, unless: Safe BaseLoader FullLoader }
    - { class: regex, match: re.compile|match|search|fullmatch|sub|findall|finditer|split }
    - { class: log, match: logging|logger|log|LOGGER|getLogger.debug|info|warning|error|critical|exception, arguments: all }
    - { class: header, match: "*.send_header|set_header|add_header", arguments: 1 }
    - { class: header, match: "headers.*", assigned: true }
    - { class: trust, match: "session.*", assigned: true }

  sanitisers:
    - { match: int float uuid.UUID decimal.Decimal datetime.strptime, classes: all, rejects: true }
    - { match: ipaddress.ip_address|IPv4Address|ip_network, classes: all, weakens: redirect, rejects: true }
    - { match: "bool abs round ord hash complex hashlib.* *.hexdigest uuid.uuid4 secrets.token_hex random.randint", classes: all }
    - { match: base64.b64encode|urlsafe_b64encode, classes: sql command xss, weakens: all, reversible: true }
    - { match: parse|urllib.quote|quote_plus|urlencode, classes: xss header log, weakens: all, reversible: true }
    - { match: html|markupsafe|flask.escape html.conditional_escape bleach|nh3.clean escape.xhtml_escape, classes: xss, unless: [quote=, '"script"', "'script'", onerror, onclick] }
    # `format_html` escapes its arguments, and not its template.
    - { match: cgi|saxutils.escape html.format_html, weakens: xss }
    - { match: shlex|pipes.quote shlex.join, classes: command }
    - { match: "path.basename *.secure_filename|safe_join|get_valid_filename", classes: path }
    - { match: "*.url_for urls.reverse", classes: redirect, weakens: all }
    - { match: re.escape, classes: regex, weakens: all }
    - { match: "*.escape_filter_chars", classes: ldap }
    - { match: sql.Identifier|Literal, classes: sql }
    - { match: json.dumps repr, weakens: all }

  guards:
    - { match: "*.isdigit|isnumeric|isdecimal", subject: receiver, classes: all }
    - { match: "*.isalnum|isalpha|isidentifier", subject: receiver, classes: sql command xss path ldap xpath log header template redirect }
    - { match: re.fullmatch, test: matches, subject: 1, against: 0, anchored: whole }
    - { match: re.match, test: matches, subject: 1, against: 0, anchored: start }
    - { match: re.search, test: matches, subject: 1, against: 0 }
    - { match: "*.fullmatch", test: matches, against: receiver, anchored: whole }
    - { match: "*.match", test: matches, against: receiver, anchored: start }
    - { match: "*.search", test: matches, against: receiver }
    - { match: "*.startswith|is_relative_to", test: prefix, subject: receiver, against: 0 }
    - { match: "*.url_has_allowed_host_and_scheme|is_safe_url", classes: redirect }

  propagators:
    - match: >-
        str zip bytes bytearray unicode re.compile textwrap.dedent sqlalchemy|sql.text sql.SQL io.BytesIO|StringIO path.abspath|realpath|expanduser|dirname|splitext|split
        *.lower|upper|title|capitalize|casefold|swapcase|encode|read|readline|readlines|splitlines|resolve|absolute|zfill|ljust|rjust|center|getvalue|getfirst
        *.mark_safe|Markup request.Request
    - { match: "*.strip|lstrip|rstrip|removeprefix|removesuffix", from: receiver }
    - { match: path.join pathlib.Path|PurePath *.joinpath parse.urljoin, effect: concat }
    - { match: path.normpath, effect: normalise }
    - { match: "*.join" }
    - { match: "*.format|format_map|substitute", effect: format }
    - { match: "json.loads|load ast.literal_eval yaml.safe_load parse|urlparse.urlparse|urlsplit|parse_qs|parse_qsl *Error *Exception Exception ExceptionGroup", effect: parse }
    - { match: "*.decode|unquote|unquote_plus base64.b64decode|urlsafe_b64decode html.unescape bytes.fromhex", effect: decode }
    - { match: re.sub, effect: replace, from: 2 1, against: 0 }
    - { match: "*.sub", effect: replace, from: 1 0, against: receiver }
    - { match: "*.replace", effect: replace, from: receiver 1, against: 0 }
    - { match: shlex.split, effect: copy }
    - { match: "*.split|rsplit|partition|rpartition", effect: split, from: receiver, against: 0 }
    - { match: asyncio.run|create_task|ensure_future|wait_for, effect: same, from: 0 }
    - { match: functools.wraps, effect: wrap }
    - { match: typing.cast, effect: same, from: 1 }
    - { match: getattr, effect: part }
    - { match: setattr, effect: set_part }
    - { match: asyncio.gather, effect: items }
    - { match: iter list tuple set frozenset sorted reversed collections.deque queue.Queue array.array, effect: collect }
    - { match: dict collections.OrderedDict|defaultdict types.SimpleNamespace, effect: map }
    - { match: range xrange, effect: range }
    - { match: next map filter enumerate copy.copy|deepcopy, effect: method }
    - { match: "threading.Thread multiprocessing.Process *.submit|run_in_executor|to_thread", effect: invoke }
    - { match: threading.Timer, effect: later }

  trusted: __file__ __name__ os.getcwd|sep|linesep|name tempfile.gettempdir|mkdtemp settings.BASE_DIR|MEDIA_ROOT|STATIC_ROOT sys.executable time.time
  harmless: "len isinstance hasattr type id print callable *.endswith|count|index|rfind path.exists|isfile|isdir|getsize"
  exits: sys.exit os._exit exit quit flask|flask_restful.abort
  validators: "*valid*|is_*|check*|assert*|verify*|ensure*|*allow*|*safe*|match*|*clean*"
  constraints: int|float|bool|UUID|Literal|pattern|regex|constr|date|datetime|EmailStr|HttpUrl|IPvAnyAddress
  scalar_types: int|float|bool

  containers:
    append: append add put put_nowait write
    prepend: appendleft
    extend: extend update
    insert: insert setdefault
    get: get getlist getone
    remove: remove discard
    pop: pop
    shift: popleft next __next__ get_nowait
    any: popitem result
    clear: clear
    keys: keys
    values: values
    entries: items enumerate
    copy: copy deepcopy union
    same: to_dict dict
    each: map
    filter: filter
    reverse: reverse
    shuffle: sort
