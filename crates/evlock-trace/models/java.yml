# Java. Types go by their simple names. docs/tracing.md describes the format.
java:
  handlers:
    # Spring and JAX-RS.
    - marked: >-
        RequestParam|PathVariable|RequestBody|RequestHeader|CookieValue|ModelAttribute|RequestPart|MatrixVariable
        QueryParam|PathParam|FormParam|HeaderParam|CookieParam|MatrixParam|BeanParam|FormDataParam
    - annotation: "*Mapping|POST|PUT|PATCH"
      inputs_from: 0
      unless_marked: >-
        *Request|*Response|*Session|Model|ModelMap|Map|Principal|Authentication|*User|UserDetails|BindingResult|Errors|Locale|Pageable
        RedirectAttributes|*Writer|OutputStream|*Builder|*Context|UriInfo|SessionStatus
    - { annotation: ResponseBody, returns_html: true }
    - { function: main, inputs_from: 0 }

  sources:
    - match: >-
        HttpServletRequest|ServletRequest|WebRequest|NativeWebRequest|MultipartHttpServletRequest.getParameter|getParameterValues|getParameterMap|getParameterNames|getHeader|getHeaders|getHeaderNames|getCookies|getQueryString|getPathInfo|getInputStream|getReader|getPart|getParts|getFile
        MultipartFile.getOriginalFilename|getInputStream|getBytes UriInfo.getQueryParameters|getPathParameters|getPath
        HttpExchange.getRequestURI|getRequestBody|getRequestHeaders
    - { match: HttpServletRequest.getRequestURI|getRequestURL, weak_for: redirect ssrf }
    - match: System.in
      given_by: standard input

  sinks:
    - class: sql
      match: >-
        Statement|createStatement.execute|executeQuery|executeUpdate|executeLargeUpdate|addBatch *.prepareStatement|prepareCall|nativeSQL
        JdbcTemplate|JdbcOperations|NamedParameterJdbcTemplate.query|queryForObject|queryForList|queryForMap|queryForRowSet|queryForLong|queryForInt|queryForStream|update|batchUpdate|execute
        *.createNativeQuery|createSQLQuery EntityManager|Session|getCurrentSession|openSession.createQuery
    - { class: sql, match: "*.execute|executeQuery|executeUpdate|query|queryForList|queryForObject|createQuery|rawQuery|execSQL", loose: true }
    - { class: nosql, match: BasicDBObject|Document.parse BasicQuery }
    - { class: command, match: Runtime|getRuntime.exec, shape: argv }
    # The environment can choose what a program loads.
    - { class: command, match: Runtime|getRuntime.exec, arguments: 1 }
    - { class: command, match: ProcessBuilder ProcessBuilder.command, arguments: 0.., shape: argv }
    - { class: command, match: CommandLine.parse }
    - class: code
      match: >-
        ScriptEngine|getEngineByName.eval GroovyShell.evaluate|parse *.parseExpression Ognl.getValue|parseExpression MVEL.eval
        Class.forName InitialContext|Context.lookup
    - { class: template, match: Velocity|VelocityEngine.evaluate, arguments: 3 }
    - { class: template, match: Template, arguments: 1 }
    - { class: path, match: File Paths.get Path.of, arguments: all }
    - class: path
      match: >-
        FileInputStream FileOutputStream FileReader FileWriter RandomAccessFile FileSystemResource ZipFile *.transferTo|getRequestDispatcher
        Files.readAllBytes|readString|readAllLines|lines|write|writeString|newInputStream|newOutputStream|newBufferedReader|newBufferedWriter|delete|deleteIfExists|createFile|createDirectories|list
        FileUtils.readFileToString|readFileToByteArray|writeStringToFile|writeByteArrayToFile
    # What is copied may be a stream, and not a path.
    - { class: path, match: Files.copy, arguments: 1, unsure: 0 }
    - { class: path, match: Files.move, arguments: 0 1 }
    - class: xss
      match: "getWriter|JspWriter.print|println|write|printf|format|append HttpServletResponse.getOutputStream.write|print|println"
      arguments: all
      shape: format
    - { class: xss, match: PrintWriter.print|println|write|printf|format|append ResponseEntity.ok ResponseEntity.*.body, arguments: all, shape: text, loose: true }
    - { class: ssrf, match: URL.openConnection|openStream|getContent toURL.openConnection|openStream, arguments: receiver }
    - class: ssrf
      match: >-
        RestTemplate.getForObject|getForEntity|postForObject|postForEntity|exchange HttpGet HttpPost HttpPut Jsoup.connect
        HttpRequest.newBuilder newBuilder.uri Request.Builder.url WebClient.create Socket
    - { class: redirect, match: "*.sendRedirect RedirectView Response.seeOther|temporaryRedirect" }
    - { class: redirect, prefix: "redirect:" }
    - { class: ssrf, match: URL, loose: true }
    - { class: ldap, match: "*DirContext|*LdapContext|LdapTemplate.search", arguments: 0 1 }
    - { class: xpath, match: XPath|newXPath.evaluate|compile *.selectNodes|selectSingleNode }
    - class: xxe
      match: >-
        DocumentBuilder|newDocumentBuilder|SAXParser|newSAXParser|XMLReader.parse SAXReader.read SAXBuilder.build
        *.createXMLStreamReader|createXMLEventReader Unmarshaller|createUnmarshaller.unmarshal
      unless_in_file: disallow-doctype-decl external-general-entities ACCESS_EXTERNAL SUPPORT_DTD SUPPORTING_EXTERNAL_ENTITIES FEATURE_SECURE_PROCESSING
    - { class: deserialisation, match: ObjectInputStream|XMLDecoder.readObject|readUnshared, arguments: receiver, unless_in_file: setObjectInputFilter resolveClass }
    - { class: deserialisation, match: XStream.fromXML Yaml.load SerializationUtils.deserialize, unless_in_file: SafeConstructor allowTypes }
    - { class: regex, match: Pattern.compile|matches }
    - { class: log, match: Logger|getLogger|log|logger|LOG|LOGGER.info|warn|warning|error|debug|trace|severe|fine|log, arguments: all }
    - { class: header, match: HttpServletResponse.setHeader|addHeader Cookie, arguments: 1 }
    - { class: trust, match: HttpSession|getSession.setAttribute|putValue, arguments: 0 1 }

  sanitisers:
    - match: >-
        Integer|Long|Short|Byte|Double|Float.parseInt|parseLong|parseShort|parseByte|parseDouble|parseFloat|valueOf UUID.fromString BigDecimal BigInteger
        LocalDate|LocalDateTime|Instant.parse
      classes: all
      rejects: true
    - { match: "Boolean.parseBoolean|valueOf Math.* UUID.randomUUID DigestUtils.* *.digest|hashCode|intValue|longValue", classes: all }
    - { match: "Base64.encodeBase64|encodeBase64String getEncoder|getUrlEncoder.encode|encodeToString", classes: sql command xss, weakens: all, reversible: true }
    - { match: URLEncoder.encode *.encodeForURL, classes: xss header log, weakens: all, reversible: true }
    - match: >-
        *.encodeForHTML|encodeForHTMLAttribute|encodeForJavaScript HtmlUtils.htmlEscape StringEscapeUtils.escapeHtml|escapeHtml3|escapeHtml4|escapeXml|escapeXml10
        Encode.forHtml|forHtmlContent|forHtmlAttribute Jsoup.clean PolicyFactory.sanitize
      classes: xss
    # It leaves `<` and `>`, so it is enough only inside a script's string.
    - { match: Encode.forJavaScript, weakens: xss }
    - { match: "*.encodeForSQL StringEscapeUtils.escapeSql", weakens: sql }
    - { match: "*.encodeForLDAP|encodeForDN LdapEncoder.filterEncode", classes: ldap }
    - { match: "*.encodeForXPath", classes: xpath }
    - { match: "*.encodeForOS", classes: command }
    - { match: FilenameUtils.getName|getBaseName File.getName Path|get|of.getFileName, classes: path }
    - { match: StringUtils.cleanPath FilenameUtils.normalize, weakens: path }
    - { match: Pattern.quote, classes: regex }

  guards:
    - { match: Objects|StringUtils.equals, test: equals, against: 1 }
    - { match: "*.equals|equalsIgnoreCase|contentEquals", test: equals, subject: receiver, against: 0 }
    - { match: "*.contains|containsKey|indexOf", test: contains, against: receiver }
    - { match: Pattern.matches, test: matches, subject: 1, against: 0, anchored: whole }
    - { match: "*.matches", test: matches, subject: receiver, against: 0, anchored: whole }
    - { match: Matcher|matcher.find, test: matches }
    - { match: "*.startsWith", test: prefix, subject: receiver, against: 0 }
    - { match: StringUtils.isNumeric NumberUtils.isDigits Character.isDigit, classes: all }
    - { match: StringUtils.isAlphanumeric|isAlpha Character.isLetterOrDigit|isLetter, classes: sql command xss path ldap xpath log header }
    - { match: StringUtils.isEmpty|isBlank, test: empty }
    - { match: "*.isEmpty|isBlank", test: empty, subject: receiver }

  propagators:
    - match: >-
        String String.valueOf|copyValueOf Objects|Arrays.toString Arrays.deepToString Character.toString|valueOf Pattern.compile *.matcher IOUtils.toString|toByteArray StreamUtils.copyToString
        StringUtils.trim|strip|lowerCase|upperCase|defaultString|join InputSource StringReader StreamSource Scanner
        ByteArrayInputStream InputStreamReader BufferedReader BufferedInputStream ObjectInputStream XMLDecoder DataInputStream
        *.trim|strip|toLowerCase|toUpperCase|intern|getBytes|toCharArray|charAt|chars|repeat|toString|readLine|readAllBytes|nextLine|lines|group|nextToken
        *.toPath|toFile|toURI|toURL|normalize|toAbsolutePath|toRealPath|getPath|getAbsolutePath|getCanonicalPath|getAbsoluteFile|getCanonicalFile|getParentFile|getHost
        StringTokenizer
    - { match: "*.substring|subSequence|asString|asText", from: receiver }
    - { match: "*.getResource", from: 0 }
    - { match: "*.getClaim|getHeaderClaim|getString|optString", effect: part }
    - { match: File Paths.get Path.of URL URI URI.create *.concat|resolve, effect: concat }
    - { match: String.join, from: all }
    - { match: String|MessageFormat.format *.formatted, effect: format }
    - { match: "JWT.decode ObjectMapper.readValue|readTree Gson.fromJson JSONObject JSON.parseObject *Exception *Error", effect: parse, from: 0 }
    - { match: "URLDecoder.decode Base64.decodeBase64 getDecoder|getUrlDecoder.decode StringEscapeUtils.unescapeHtml|unescapeHtml4 HtmlUtils.htmlUnescape", effect: decode, from: 0 }
    - { match: "*.replace|replaceAll|replaceFirst", effect: replace, from: receiver 1, against: 0 }
    - { match: "*.split", effect: split, from: receiver, against: 0 }
    - match: Objects.requireNonNull Optional.of|ofNullable CompletableFuture.completedFuture Collections.unmodifiableList|unmodifiableMap|unmodifiableSet|synchronizedList|list Arrays.stream
      effect: same
      from: 0
    - { match: StringBuilder StringBuffer StringJoiner StringWriter AtomicReference List|Set|Stream.of Collections.singletonList|singleton, effect: items }
    - { match: Arrays.asList, effect: items }
    - match: >-
        ArrayList LinkedList Vector Stack ArrayDeque *Queue *Deque HashSet LinkedHashSet TreeSet CopyOnWriteArrayList List|Set|Arrays.copyOf
      effect: collect
      from: 0
    - { match: HashMap LinkedHashMap TreeMap Hashtable ConcurrentHashMap Map.of Collections.singletonMap, effect: map }
    - { match: System.arraycopy, from: 0, fills: 2 }
    - { match: "CompletableFuture.supplyAsync|runAsync *.submit", effect: invoke }

  trusted: System.getProperty|lineSeparator|currentTimeMillis|nanoTime File.separator|separatorChar|pathSeparator Files.createTempDirectory|createTempFile
  harmless: "*.length|size|endsWith|lastIndexOf|compareTo|exists|isFile|isDirectory|hasNext|hasMoreElements|hasMoreTokens|isPresent|countTokens|getFD SimpleDateFormat|DateTimeFormatter.format out|err.println|print"
  exits: System.exit
  validators: "*valid*|*Valid*|is*|check*|assert*|verify*|ensure*|*allow*|*Allow*|*afe*|*Match*|require*"
  constraints: Pattern|Email|Digits|UUID|SafeHtml
  scalar_types: int|long|short|boolean|Integer|Long|Short|Boolean|UUID|BigDecimal|BigInteger|LocalDate|LocalDateTime|Instant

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
    copy: clone subList
    same: stream iterator listIterator toArray toList collect distinct
    text: toString substring
    contains: contains containsKey indexOf
    each: map forEach flatMap anyMatch allMatch noneMatch
    filter: filter
    then: thenRun thenApply thenAccept thenCompose ifPresent
    shuffle: reverse sort sorted delete deleteCharAt setLength removeIf
