# How a finding names its kind. A word matches at the start of a word of the finding, in lower case
# and with punctuation as spaces; end it with a space to match the whole word.
# A class's `words` name the bug. Its `topics` name only the sink or the outcome, as other findings do too.
classes:
  - name: nosql
    sink: a database query
    within: code
    syntax: script
    cwe: [943]
    words: ["nosql injection", "nosqli ", "operator injection", "mongo injection", "mongodb injection"]
    topics: [nosql, mongo]
    kin: code sql
  - name: sql
    sink: an SQL statement
    within: nosql
    syntax: sql
    cwe: [89, 564]
    words: ["sql injection", "sqli ", "inject sql", "inject arbitrary sql", "hql injection", "jpql injection"]
    topics: ["sql ", "hql ", "jpql ", "raw query"]
    kin: nosql
  - name: command
    sink: a command line
    syntax: shell
    cwe: [77, 78, 88]
    words: ["command injection", "command line injection", "shell injection", "cmdi ", "cmd injection", "argument injection", "option injection"]
    topics: ["os command", "shell command", "command execution", "shell true"]
    kin: code template deserialisation
  - name: template
    sink: a template's source
    within: code
    syntax: template
    cwe: [1336]
    words: ["template injection", "ssti "]
    kin: code
  - name: code
    sink: code to run
    syntax: script
    cwe: [94, 95, 96, 470, 706, 917]
    words: ["code injection", "eval injection", "expression injection", "expression language injection", "spel injection"]
    topics: ["eval ", "code execution", "rce ", "expression language", "spel "]
    kin: command template deserialisation nosql
  - name: path
    sink: a file path
    syntax: path
    cwe: [22, 23, 24, 35, 36, 73, 98]
    words: ["path traversal", "directory traversal", "file inclusion", "lfi ", "path injection", "path manipulation", "zip slip"]
    topics: ["arbitrary file"]
  - name: xss
    sink: HTML
    syntax: html
    cwe: [79, 80, 83, 87, 116]
    words: ["xss ", "cross site scripting", "html injection", "script injection"]
  - name: ssrf
    sink: a URL to request
    syntax: request
    cwe: [918]
    words: ["ssrf ", "server side request forgery"]
  - name: redirect
    sink: a URL to redirect to
    syntax: redirect
    cwe: [601]
    words: ["open redirect", "unvalidated redirect"]
    topics: ["url redirect"]
  - name: ldap
    sink: an LDAP filter
    within: nosql
    syntax: ldap_filter
    cwe: [90]
    words: ["ldap injection", "ldap filter injection"]
    topics: [ldap]
  - name: xpath
    sink: an XPath expression
    within: nosql
    syntax: xpath
    cwe: [91, 643, 652]
    words: ["xpath injection"]
    topics: [xpath]
  - name: xxe
    sink: XML whose entities it resolves
    cwe: [611, 776, 827]
    words: ["xxe ", "external entit"]
    never_refuted: true
  - name: deserialisation
    sink: serialised objects
    within: code
    cwe: [502]
    words: ["unsafe deseriali", "insecure deseriali", "untrusted deseriali", "object injection"]
    topics: [deseriali, unpickl, "pickle ", "yaml load"]
    kin: code
  - name: prototype
    sink: the key of an object
    syntax: key
    cwe: [1321]
    words: ["prototype pollution"]
    only_if_claimed: true
  - name: regex
    sink: a regular expression
    cwe: [624, 625, 730, 1333]
    words: ["redos ", "regex injection", "non literal regexp"]
    topics: ["regular expression"]
    only_if_claimed: true
    never_refuted: true
  - name: log
    sink: a log entry
    syntax: line
    cwe: [117]
    words: ["log injection", "log forging"]
    only_if_claimed: true
  - name: header
    sink: a response header
    syntax: line
    cwe: [93, 113, 644]
    words: ["header injection", "response splitting", "crlf injection"]
    topics: ["crlf "]
    kin: log
    only_if_claimed: true
  - name: trust
    sink: a value for the session
    cwe: [501]
    words: ["trust boundary"]
    only_if_claimed: true

data_flow:
  cwe: [20, 74, 707]
  words: [injection, taint, "user input", "untrusted ", "user controlled", "attacker controlled", unsanit, "user supplied"]

# With a topic, one of these claims that input can change the meaning of what the sink is given.
injection: [injection, injectable, "inject ", taint, unsanit, unescap, unparameteri, concatenat, interpolat, "not sanit", "not escap", "not parameteri", "without sanit",
  "without escap", "without parameteri", "no sanit", "no escap", "string formatting", "formatted ", "f string", "template literal", "string built"]
# So does one word from each of these two lists.
input: ["user input", "untrusted ", "user controlled", "attacker controlled", "user supplied", "user provided", "request param", "query param",
  "request body", "from the request", "req query", "req body", "req params", "request args", "request form"]
reaching: [reach, "flows ", "passed ", "passes ", "into ", "built ", "builds ", "used in ", "used as ", "used to build", "ends up"]
# With one of these it may claim more than that, so it is refuted only if it names its class.
asides: ["and ", "but ", "which ", "however ", "although ", "though ", "while ", "before ", "later ", "like ", "flag ", "dash "]

call_site:
  cwe: [369, 476, 628, 683, 685, 686, 687, 690]
  words: ["null pointer", "null deref", "nil pointer", "nil deref", "nonetype", "nullpointer", "divide by zero", "division by zero", "zerodivision",
    "call site", "caller passes", "callers pass", "passes null", "passes none", "passes nil", "called with"]

error:
  cwe: [248, 252, 390, 391, 396, 703, 754, 755, 1069]
  words: [swallow, "empty catch", "empty except", "try except pass", "silently ignor", "silently disc", "silently drop", "silent fail", "ignored error",
    "error is ignored", "errors are ignored", "ignores the error", "unchecked error", "unhandled rejection", "error is dropped", "error is discarded"]

hotpath:
  cwe: [1046, 1049, 1050, 1073, 1176]
  words: ["hot path", hotpath, "hot loop", "n+1", "in a loop", "inside a loop", "inside the loop", "every request", "per request", "each request",
    "every iteration", "each iteration", quadratic]

other:
  cwe: [16, 119, 120, 121, 122, 125, 190, 200, 208, 209, 215, 242, 250, 256, 259, 269, 276, 284, 285, 287, 295, 306, 307, 311, 312, 319, 321, 326, 327, 328,
    330, 338, 345, 346, 347, 352, 359, 362, 367, 377, 384, 415, 416, 434, 489, 521, 522, 532, 598, 602, 613, 614, 639, 640, 676, 693, 732, 770, 787, 798, 840,
    841, 862, 863, 916, 922, 942, 1004, 1021, 1104, 1275]
  words: [authoriz, authoris, "missing auth", "no auth", "broken auth", "auth bypass", "access control", "idor ", "direct object", ownership, "hardcoded", "hard coded",
    "csrf ", "cross site request", "weak ", "md5 ", "sha1 ", "rate limit", "race condition", "mass assignment", privilege, "plaintext", "plain text password",
    "information disclosure", "sensitive ", "cors ", "business logic", "timing ",
    "any user", "another user", "other users", "tenant ", "owner ", permission, unauthenticated, "tls ", "ssl ", certificate, "integrity ", checksum, "signature ",
    timeout, unbounded, "upper bound", "no limit", "size limit", "denial of service", "dos ", "off by one", "infinite loop", deadlock, "toctou ", symlink, leak,
    enumerat, unhashed, unencrypted, cleartext, "never closed", "not closed", "unused ", "an index", "missing index",
    "prompt injection", "csv injection", "formula injection", "dependency injection"]

# Words above, or phrases that begin with one, that also tell what an injection leads to, who can make one, or which parameter it is in.
outcomes: [enumerat, "auth bypass", privilege, "information disclosure", "sensitive ", "any user", "another user", "other users", unauthenticated, permission,
  "denial of service", "dos ", leak, "tenant ", "owner ", timeout, certificate, checksum, "signature ",
  "no authentication is required", "no authentication required", "no authentication is needed", "no authentication needed"]

# An injection of these kinds happens past the call, which may itself be safe.
beyond_sink: ["second order", "stored procedure", "wildcard injection", "wildcard expansion"]

# That code runs often matters to a finding only if it speaks of a cost.
cost: ["hot ", hotpath, "n+1", quadratic, slow, expensive, cost, perform, latency, overhead, wasteful, inefficien, redundant, repeated, cache, hoist, batch,
  block, synchronous, alloc, compil, recompil, recomput, recreat, rebuil, creat, instantiat, construct, concatenat, quer, "round trip", fetch, connect, open,
  "read ", "reads ", reread, load, reload, pars, sort, copie, copy]

not_data_flow: ["partial executable path", "consider possible security implications", "autoescape false", "autoescape disabled", "autoescape to false", "missing autoescape", "incorrect autoescape", "debug true", "debug enabled"]
