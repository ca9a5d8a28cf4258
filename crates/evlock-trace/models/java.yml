# Java. Types go by their simple names. docs/reference/tracing.md describes the format.
java:
  handlers:
    # Spring and JAX-RS.
    - marked: >-
        RequestParam|PathVariable|RequestBody|RequestHeader|CookieValue|ModelAttribute|RequestPart|MatrixVariable
        QueryParam|PathParam|FormParam|HeaderParam|CookieParam|MatrixParam|BeanParam|FormDataParam
    - annotation: "*Mapping|POST|PUT|PATCH"
      inputs_from: 0
      unless_marked: >-
        *ServletRequest|*WebRequest|*HttpRequest|ServerRequest|Request|*Response|*Session|Model|ModelMap|Map|Principal|Authentication|*User|UserDetails|BindingResult|Errors|Locale|Pageable
        RedirectAttributes|*Writer|OutputStream|*Builder|*Context|UriInfo|SessionStatus
    - { annotation: ResponseBody, returns_html: true }
    - { annotation: "*Mapping", file_names: "@RestController", returns_html: true }
    - { function: main, inputs_from: 0 }

  sources:
    - { match: HttpServletRequest.getHeader|getHeaders|getHeaderNames|getQueryString, lacks: "\r\n" }
    - match: >-
        HttpServletRequest|ServletRequest|WebRequest|NativeWebRequest|MultipartHttpServletRequest.getParameter|getParameterValues|getParameterMap|getParameterNames|getHeader|getHeaders|getHeaderNames|getCookies|getQueryString|getPathInfo|getInputStream|getReader|getPart|getParts|getFile
        MultipartFile.getOriginalFilename|getInputStream|getBytes UriInfo.getQueryParameters|getPathParameters|getPath
        HttpExchange.getRequestURI|getRequestBody|getRequestHeaders
    - { match: HttpServletRequest.getRequestURI|getRequestURL, weak_for: redirect ssrf, lacks: "\r\n" }
    - { match: System.getenv, origin: environment }
    - { match: System.getProperty Environment.getProperty|getRequiredProperty, origin: settings }
    - { match: File.list File.listFiles.getName, origin: listing }
    - match: ZipEntry|JarEntry|ArchiveEntry|ZipArchiveEntry|TarArchiveEntry|getNextEntry|getNextJarEntry|getNextTarEntry|getNextZipEntry.getName
      given_by: an archive that the program reads
    - match: System.in
      given_by: standard input

  sinks:
    - class: sql
      match: >-
        Statement|createStatement.execute|executeQuery|executeUpdate|executeLargeUpdate|addBatch *.prepareStatement|prepareCall|nativeSQL
        JdbcTemplate|JdbcOperations|NamedParameterJdbcTemplate.query|queryForObject|queryForList|queryForMap|queryForRowSet|queryForLong|queryForInt|queryForStream|update|execute
        *.createNativeQuery|createSQLQuery EntityManager|Session|getCurrentSession|openSession.createQuery
      data: 1..
      checked: "doc: the JDK, `java.sql`; Spring, `JdbcTemplate`; Jakarta Persistence, `EntityManager`"
    - { class: sql, match: JdbcTemplate|JdbcOperations|NamedParameterJdbcTemplate.batchUpdate, checked: "doc: Spring, `JdbcTemplate`, where further arguments may be statements too" }
    - class: sql
      match: "*.execute|executeQuery|executeUpdate|query|queryForList|queryForObject|createQuery|rawQuery|execSQL"
      bound: 1..
      loose: true
      checked: "doc: the JDK, `java.sql`; Android, `SQLiteDatabase`"
    - { class: nosql, match: BasicDBObject|Document.parse BasicQuery, checked: "doc: MongoDB's Java driver, `Document.parse`" }
    # The environment can choose what a program loads.
    - { class: command, match: Runtime|getRuntime.exec, shape: argv, read_as: { any: 1 }, amended_by: "*", checked: "doc: the JDK, `Runtime.exec`" }
    - class: command
      match: ProcessBuilder ProcessBuilder.command
      arguments: 0..
      amended_by: "*"
      keeps_list: true
      shape: argv
      checked: "doc: the JDK, `ProcessBuilder`"
    - { class: command, match: CommandLine.parse, syntax: program, amended_by: "*", checked: "doc: Commons Exec, `CommandLine`" }
    - class: code
      match: ScriptEngine|getEngineByName.eval GroovyShell.evaluate|parse *.parseExpression Ognl.getValue|parseExpression MVEL.eval
      checked: "doc: the JDK, `javax.script`; Spring, SpEL; Groovy; OGNL; MVEL"
    - { class: code, match: Class.forName InitialContext|Context.lookup, syntax: any, checked: "doc: the JDK, `Class.forName` and JNDI" }
    - { class: template, match: Velocity|VelocityEngine.evaluate, arguments: 3, data: 1 2, checked: "doc: Velocity, `evaluate`" }
    - { class: template, match: Template, arguments: 1 2, data: 0, checked: "doc: FreeMarker, `Template`" }
    - { class: path, match: File Paths.get Path.of *.resolve, arguments: result, builds: true, checked: "doc: the JDK, `File` and `Path`" }
    - class: path
      match: >-
        FileInputStream FileOutputStream FileReader FileWriter RandomAccessFile ZipFile JarFile
        MultipartFile|FilePart.transferTo *.getRequestDispatcher ImageIO.read
        Files.readAllBytes|readString|readAllLines|lines|write|writeString|newInputStream|newOutputStream|newBufferedReader|newBufferedWriter|newByteChannel|createFile|exists|size|isRegularFile|probeContentType
        FileChannel.open
        FileUtils.readFileToString|readFileToByteArray|readLines|writeStringToFile|writeByteArrayToFile|write|openInputStream|openOutputStream
      data: 1.. receiver
      checked: "doc: the JDK, `java.io` and `Files`; Commons IO, `FileUtils`"
    - { class: path, match: FileSystemResource PathResource, arguments: all, checked: "doc: Spring, Resources" }
    - { class: path, match: UrlResource, when: 0 *.toUri|toURI, checked: "doc: Spring, Resources" }
    - { class: path, match: UrlResource, arguments: all, syntax: any, checked: "run: JDK 17, where a file's URL is decoded" }
    - { class: path, match: Files.copy, when: 0 Path Paths.get Path.of *.resolve|toPath|normalize, arguments: 0 1, data: 2.., checked: "doc: the JDK, `Files.copy`" }
    - class: path
      match: >-
        Files.delete|deleteIfExists|createDirectory|createDirectories|list|walk|newDirectoryStream
        FileUtils.deleteDirectory|deleteQuietly|forceDelete|cleanDirectory|forceMkdir FileSystemUtils.deleteRecursively
      data: 1..
      folder: true
      checked: "doc: the JDK, `Files`; Commons IO, `FileUtils`"
    - class: path
      match: File|toFile.exists|delete|mkdir|mkdirs|list|listFiles|createNewFile
      arguments: receiver
      folder: true
      checked: "doc: the JDK, `File`"
    # What is copied may be a stream, and not a path.
    - { class: path, match: Files.copy FileUtils.copyInputStreamToFile|copyToFile, arguments: 1, data: 2.., checked: "doc: the JDK, `Files.copy`" }
    - { class: path, match: Files.move|createSymbolicLink|createLink FileUtils.copyFile|copyDirectory|moveFile|moveDirectory|copyFileToDirectory, arguments: 0 1, data: 2.., folder: true, checked: "doc: the JDK, `Files.move`" }
    - { class: xss, match: getWriter|JspWriter.printf|format, arguments: all, shape: format, writes: true, checked: "doc: the JDK, `PrintWriter`" }
    - class: xss
      match: >-
        getWriter|JspWriter.print|println|write|append getWriter|JspWriter.append|printf|format.append|print|println|write
        getWriter.append.append.append|print|println|write HttpServletResponse.getOutputStream.write|print|println
      data: 1 2
      writes: true
      checked: "doc: the JDK, `PrintWriter`, whose `append` returns the writer"
    - { class: xss, match: PrintWriter.print|println|write|printf|format|append, arguments: all, shape: text, writes: true, loose: true, checked: "doc: the JDK, `PrintWriter`" }
    - { class: xss, match: ResponseEntity.ok ResponseEntity.*.body ResponseEntity.*.*.body, shape: text, loose: true, checked: "doc: Spring, `ResponseEntity`" }
    - { class: ssrf, match: URL.openConnection|openStream|getContent toURL.openConnection|openStream, arguments: receiver, checked: "doc: the JDK, `URL`" }
    - { class: ssrf, match: RestTemplate.getForObject|getForEntity|delete|headForHeaders, data: 1, checked: "doc: Spring, `RestTemplate`, whose last arguments fill the URL" }
    - { class: ssrf, match: RestTemplate.postForObject|postForEntity, data: 1 2, checked: "doc: Spring, `RestTemplate`" }
    - { class: ssrf, match: RestTemplate.exchange, data: 1 2 3, checked: "doc: Spring, `RestTemplate`" }
    - class: ssrf
      match: HttpGet HttpPost HttpPut Jsoup.connect HttpRequest.newBuilder newBuilder.uri Request.Builder.url WebClient.create
      amended_by: setURI|uri|url|proxy
      checked: "doc: the JDK, `java.net.http`; Apache HttpClient; jsoup; OkHttp"
    - { class: ssrf, match: Socket, arguments: 0 1, syntax: host, checked: "doc: the JDK, `Socket`" }
    - { class: ssrf, match: URL, arguments: result, builds: true, loose: true, checked: "doc: the JDK, `URL`" }
    - { class: redirect, match: "*.sendRedirect RedirectView Response.seeOther|temporaryRedirect", checked: "doc: Jakarta Servlet, `sendRedirect`; Spring, `RedirectView`" }
    - { class: redirect, match: HttpServletResponse.setHeader|addHeader, header: Location, arguments: 1, checked: "doc: RFC 9110" }
    - { class: redirect, prefix: "redirect:", unless_in_file: "@RestController", checked: "doc: Spring MVC, Redirecting" }
    - { class: ldap, match: "*DirContext|*LdapContext|LdapTemplate.search", arguments: 1, read_as: { ldap_name: 0 }, data: 2.., checked: "doc: the JDK, `DirContext.search`, which escapes its filter's arguments" }
    - { class: xpath, match: XPath|newXPath.evaluate|compile, data: 1.. receiver, checked: "doc: the JDK, `XPath`" }
    - { class: xpath, match: "*.selectNodes|selectSingleNode", data: receiver, checked: "doc: dom4j, `Node`, whose second argument is XPath too" }
    - class: xxe
      match: >-
        DocumentBuilder|newDocumentBuilder|SAXParser|newSAXParser|XMLReader.parse SAXReader.read SAXBuilder.build
        *.createXMLStreamReader|createXMLEventReader Unmarshaller|createUnmarshaller.unmarshal
      unless_in_file: disallow-doctype-decl external-general-entities ACCESS_EXTERNAL SUPPORT_DTD SUPPORTING_EXTERNAL_ENTITIES FEATURE_SECURE_PROCESSING
      checked: "doc: the JDK, the JAXP Security Guide"
    - class: deserialisation
      match: ObjectInputStream|XMLDecoder.readObject|readUnshared
      arguments: receiver
      unless_in_file: setObjectInputFilter resolveClass
      checked: "doc: the JDK, `ObjectInputStream`"
    - class: deserialisation
      match: Yaml.load|loadAll
      data: receiver
      loader: { argument: receiver, safe: SafeConstructor, unsafe: Constructor, extended_by: yamlConstructors }
      checked: "doc: SnakeYAML, `SafeConstructor`"
    - { class: deserialisation, match: XStream.fromXML SerializationUtils.deserialize, unless_in_file: allowTypes, checked: "doc: XStream, Security Aspects" }
    - { class: regex, match: Pattern.compile|matches, data: 1, checked: "doc: the JDK, `Pattern`" }
    - { class: log, match: Logger|getLogger|log|logger|LOG|LOGGER.info|warn|warning|error|debug|trace|severe|fine|log, arguments: all, shape: format, style: message, checked: "doc: SLF4J, `Logger`" }
    - class: header
      match: HttpServletResponse.setHeader|addHeader Cookie
      arguments: 1
      unconfirmed: most containers refuse or replace a newline in a header
      checked: "doc: Jakarta Servlet, `HttpServletResponse`, which promises neither"
    - { class: trust, match: HttpSession|getSession.setAttribute|putValue, arguments: 0 1, checked: "doc: Jakarta Servlet, `HttpSession`" }

  renderers:
    - { match: "*.getRequestDispatcher", template: 0 }

  sanitisers:
    - match: >-
        Integer|Long|Short|Byte|Double|Float.parseInt|parseLong|parseShort|parseByte|parseDouble|parseFloat|valueOf UUID.fromString BigDecimal BigInteger
        LocalDate|LocalDateTime|Instant.parse
      classes: all
      rejects: true
      package: java.
      checked: "doc: the JDK"
    - { match: "Boolean.parseBoolean|valueOf Math.* UUID.randomUUID *.hashCode|intValue|longValue", classes: all, package: java., checked: "doc: the JDK" }
    - { match: "DigestUtils.*Hex Hex.encodeHexString", classes: all, package: org.apache. org.springframework., checked: "doc: Commons Codec" }
    - { match: Base64.encodeBase64|encodeBase64String Base64.getEncoder|getUrlEncoder.encode|encodeToString, holds: "A-Za-z0-9+/=_-", reversible: true, package: java. org.apache., checked: "run: bench/libraries.py" }
    - { match: URLEncoder.encode ESAPI.encoder.encodeForURL, holds: "A-Za-z0-9_.*%+-", reversible: true, data: 1, package: java. org.owasp., checked: "run: bench/libraries.py" }
    - { match: ESAPI.encoder.encodeForHTML Encoder.encodeForHTML, escapes: entity, except: ",.-_ ", package: org.owasp., checked: "run: bench/libraries.py" }
    - { match: ESAPI.encoder.encodeForHTMLAttribute Encoder.encodeForHTMLAttribute, escapes: entity, except: ",.-_", package: org.owasp., checked: "run: bench/libraries.py" }
    - { match: ESAPI.encoder.encodeForXPath Encoder.encodeForXPath, escapes: entity, except: ",.-_ ", package: org.owasp., checked: "run: bench/libraries.py" }
    - { match: ESAPI.encoder.encodeForJavaScript Encoder.encodeForJavaScript, escapes: hex, except: ",._", package: org.owasp., checked: "run: bench/libraries.py" }
    - match: HtmlUtils.htmlEscape Encode.forHtml StringEscapeUtils.escapeXml|escapeXml10|escapeXml11
      escapes: entity
      only: "<>&'\""
      data: 1
      package: org.springframework. org.owasp. org.apache.
      checked: "run: bench/libraries.py"
    - { match: StringEscapeUtils.escapeHtml|escapeHtml3|escapeHtml4, escapes: entity, only: "<>&\"", package: org.apache., checked: "run: bench/libraries.py" }
    - { match: Encode.forHtmlContent, escapes: entity, only: "<>&", package: org.owasp., checked: "run: bench/libraries.py" }
    - { match: Encode.forHtmlAttribute, escapes: entity, only: "<&'\"", package: org.owasp., checked: "run: bench/libraries.py" }
    - { match: Encode.forUriComponent, escapes: percent, except: "-._~", package: org.owasp., checked: "run: bench/libraries.py" }
    - { match: Encode.forJavaScript, weakens: xss, package: org.owasp., checked: "doc: OWASP Java Encoder, which leaves `<` and `>`" }
    - { match: Jsoup.clean PolicyFactory.sanitize, classes: xss, options: none basic basicWithImages simpleText relaxed, package: org.jsoup. org.owasp., checked: "doc: jsoup, `Jsoup.clean`; OWASP Java HTML Sanitizer" }
    - { match: ESAPI.encoder.encodeForSQL|encodeForOS Encoder.encodeForSQL|encodeForOS, weakens: sql command, from: 1, data: 0, checked: "doc: ESAPI, `Encoder`, where the codec decides" }
    - { match: StringEscapeUtils.escapeSql, escapes: double, only: "'", package: org.apache., checked: "run: bench/libraries.py" }
    - { match: ESAPI.encoder.encodeForLDAP Encoder.encodeForLDAP LdapEncoder.filterEncode, escapes: ldap, only: "\\*()\0", package: org.owasp. org.springframework., checked: "run: bench/libraries.py" }
    - { match: ESAPI.encoder.encodeForDN Encoder.encodeForDN LdapEncoder.nameEncode, escapes: backslash, only: "\\,+\"<>;", package: org.owasp. org.springframework., checked: "run: bench/libraries.py" }
    - { match: Pattern.quote, classes: regex, package: java., checked: "doc: the JDK, `Pattern`" }

  guards:
    - { match: Objects|StringUtils.equals, test: equals, against: 1, package: java. org.apache., checked: "doc: the JDK; Commons Lang" }
    - { match: "*.equals|equalsIgnoreCase|contentEquals", test: equals, subject: receiver, against: 0, checked: "doc: the JDK, `String`" }
    - { match: "*.contains|containsKey|indexOf", test: contains, against: receiver, checked: "doc: the JDK, `String` and `Collection`" }
    - { match: Pattern.matches, test: matches, subject: 1, against: 0, anchored: whole, package: java., checked: "doc: the JDK, `Pattern`" }
    - { match: "*.matches", test: matches, subject: receiver, against: 0, anchored: whole, checked: "doc: the JDK, `String` and `Matcher`" }
    - { match: Matcher.find *.matcher.find, test: matches, checked: "doc: the JDK, `Matcher`" }
    - { match: Path.startsWith *.normalize|toRealPath|toPath|toAbsolutePath.startsWith, test: below, subject: receiver, against: 0, checked: "doc: the JDK, `Path`" }
    - { match: "*.startsWith", test: prefix, subject: receiver, against: 0, checked: "doc: the JDK, `String`" }
    - { match: "*.endsWith", test: suffix, subject: receiver, against: 0, checked: "doc: the JDK, `String`" }
    - { match: StringUtils.isNumeric NumberUtils.isDigits Character.isDigit, holds: 0-9, package: java. org.apache., checked: "run: bench/libraries.py" }
    - { match: StringUtils.isAlphanumeric|isAlpha Character.isLetterOrDigit|isLetter, holds: A-Za-z0-9, package: java. org.apache., checked: "run: bench/libraries.py" }
    - { match: StringUtils.isEmpty, test: empty, checked: "doc: Commons Lang; Spring" }
    - { match: "*.isEmpty", test: empty, subject: receiver, checked: "doc: the JDK" }

  propagators:
    - { match: Arrays.toString|deepToString }
    - { match: String.valueOf|copyValueOf Objects.toString Character.toString|valueOf String IOUtils.toString|toByteArray StreamUtils.copyToString, effect: convert, from: 0 }
    - match: "*.intern|getBytes|toCharArray|toString|toPath|toFile|toURI|toUri|toURL|toAbsolutePath|getAbsolutePath|getAbsoluteFile File.getPath"
      effect: convert
      from: receiver
    - match: >-
        *.matcher StringUtils.defaultString|join InputSource StringReader StreamSource Scanner
        ByteArrayInputStream InputStreamReader BufferedReader BufferedInputStream ObjectInputStream XMLDecoder DataInputStream
        *.charAt|chars|nextToken|getPath|getParentFile|getHost StringTokenizer
    - { match: "*.readAllBytes|lines|repeat", from: receiver }
    # A date's pattern copies the text that it has in quotes.
    - { match: SimpleDateFormat DateTimeFormatter.ofPattern, from: 0 }
    - { match: SimpleDateFormat|DateTimeFormatter|ofPattern.format, from: receiver }
    - { match: StringUtils.trim|strip, effect: trim, from: 0 }
    - { match: "*.trim|strip", effect: trim, from: receiver }
    - { match: StringUtils.lowerCase|upperCase, effect: recase, from: 0 }
    - { match: "*.toLowerCase|toUpperCase", effect: recase, from: receiver }
    - { match: Pattern.compile, effect: pattern, from: 0, flags: 1 }
    - { match: "*.substring|subSequence|asString|asText", from: receiver }
    - { match: "*.getResource", from: 0 }
    - { match: "*.getClaim|getHeaderClaim|getString|optString", effect: part }
    - { match: File Paths.get Path.of, effect: path }
    - { match: "*.resolve FileUtils.resolveFile", effect: path, restarts: true }
    - { match: Path|get|of|resolve|toPath|toAbsolutePath.normalize *.toRealPath|getCanonicalPath|getCanonicalFile, effect: normalise, from: receiver }
    - { match: FilenameUtils.getName|getBaseName, effect: last_segment, from: 0 }
    - { match: File.getName Path|get|of.getFileName, effect: last_segment, from: receiver }
    - { match: FilenameUtils.getExtension, effect: extension, from: 0 }
    - { match: Stream.concat, effect: collect }
    - { match: URL, effect: convert }
    - { match: URI URI.create, effect: convert, refuses: "<>\" \n\r\\`{}|" }
    - { match: "*.readLine|nextLine", from: receiver, refuses: "\r\n" }
    - { match: "*.concat", effect: concat }
    - { match: String.join, effect: join, from: 1.. 0 }
    - { match: MessageFormat.format, effect: format, style: message }
    - { match: String.format *.formatted, effect: format }
    - { match: "JWT.decode ObjectMapper.readValue|readTree Gson.fromJson JSONObject JSON.parseObject *Exception *Error", effect: parse, from: 0 }
    - { match: URLDecoder.decode, effect: percent_decode, from: 0 }
    - { match: "Base64.decodeBase64 getDecoder|getUrlDecoder.decode StringEscapeUtils.unescapeHtml|unescapeHtml4 HtmlUtils.htmlUnescape", effect: decode, from: 0 }
    - { match: StringUtils.replace, effect: replace, from: 0 2, against: 1, count: 3 }
    - { match: "*.replace", effect: replace, from: receiver 1, against: 0 }
    - { match: "*.replaceAll", effect: replace, from: receiver 1, against: 0, takes_pattern: true }
    - { match: "*.replaceFirst", effect: replace, from: receiver 1, against: 0, takes_pattern: true, first_only: true }
    - { match: "*.split", effect: split, from: receiver, against: 0, takes_pattern: true, count: 1 }
    - match: Objects.requireNonNull Optional.of|ofNullable CompletableFuture.completedFuture Collections.unmodifiableList|unmodifiableMap|unmodifiableSet|synchronizedList|list Arrays.stream
      effect: same
      from: 0
    - { match: StringBuilder StringBuffer StringWriter AtomicReference List|Set|Stream.of Collections.singletonList|singleton, effect: items }
    - { match: Arrays.asList, effect: items }
    - match: >-
        ArrayList LinkedList Vector Stack ArrayDeque *Queue *Deque HashSet LinkedHashSet TreeSet CopyOnWriteArrayList List|Set|Arrays.copyOf
      effect: collect
      from: 0
    - { match: StringJoiner, effect: collect }
    - { match: HashMap LinkedHashMap TreeMap Hashtable ConcurrentHashMap Map.of Collections.singletonMap, effect: map }
    - { match: System.arraycopy, from: 0, fills: 2 }
    - { match: "CompletableFuture.supplyAsync|runAsync *.submit", effect: invoke }

  trusted: HttpServletRequest.getContextPath System.currentTimeMillis|nanoTime|lineSeparator File.pathSeparator|createTempFile Files.createTempDirectory|createTempFile Instant|LocalDate|LocalDateTime.now
  harmless: "*.length|size|lastIndexOf|compareTo|exists|isFile|isDirectory|lastModified|hasNext|hasMoreElements|hasMoreTokens|isPresent|countTokens|getFD out|err.println|print"
  inert: "*.setParameter|setString|setInt|setLong|setObject|setMaxResults|setFirstResult|getResultList|getSingleResult|flush|close XPathExpression|compile.evaluate"
  row_reads: find|findById|findAll|getReference|getOne|get|orElse|orElseThrow|stream|iterator|next|getContent
  row_writes: save|saveAll|saveAndFlush|persist|merge
  remote_variables: HTTP_*|QUERY_STRING|PATH_INFO|PATH_TRANSLATED|REQUEST_URI|CONTENT_TYPE|REMOTE_USER|REMOTE_HOST|SSH_ORIGINAL_COMMAND|GITHUB_HEAD_REF
  environment_writes: { setProperty: 'System\.setProperty\(("KEY"|\w)' }
  separators: File.separator|separatorChar
  responses: HttpServletResponse|ServletResponse
  assertions: Preconditions.checkArgument|checkState Validate.isTrue Assert.isTrue|state
  exits: System.exit
  validators: "*valid*|*Valid*|is*|check*|assert*|verify*|ensure*|*allow*|*Allow*|*afe*|*Match*|require*"
  constraints: Pattern|Email|Digits|UUID|SafeHtml
  scalar_types: int|long|short|boolean|Integer|Long|Short|Boolean|UUID|BigDecimal|BigInteger|LocalDate|LocalDateTime|Instant|Date|LocalTime|OffsetDateTime|ZonedDateTime|Year|YearMonth|Duration|Direction

  containers:
    append: add addLast addElement offer offerLast push append write
    prepend: addFirst offerFirst
    extend: addAll putAll
    insert: insert replace putIfAbsent
    get: get getOrDefault elementAt getFirst getProperty
    put: put set setProperty
    remove: remove
    pop: pop removeLast pollLast
    shift: poll pollFirst removeFirst take
    first: getKey element firstElement peekFirst
    last: getValue getLast lastElement peekLast
    any: next nextElement peek orElse orElseThrow findFirst findAny join
    clear: clear
    keys: keySet keys
    values: values elements
    entries: entrySet
    copy: clone
    same: stream iterator listIterator toArray toList collect distinct
    text: toString substring
    contains: contains containsKey indexOf
    some: anyMatch
    each: map forEach flatMap allMatch noneMatch
    filter: filter
    then: thenRun thenApply thenAccept thenCompose ifPresent
    shuffle: reverse sort sorted delete deleteCharAt setLength removeIf
