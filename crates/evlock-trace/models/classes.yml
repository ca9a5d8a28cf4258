# How a finding names its kind. A word matches at the start of a word of the finding, in lower case
# and with punctuation as spaces; end it with a space to match the whole word.
classes:
  - name: nosql
    sink: a database query
    cwe: [943]
    words: [nosql, mongo, "operator injection"]
    kin: code sql
    metacharacters: "'\"`;(){}$|&"
  - name: sql
    sink: an SQL statement
    cwe: [89, 564]
    words: ["sql ", "sqli ", "hql ", "jpql ", "raw query"]
    kin: nosql
    metacharacters: "'\"`;()\\= "
    safe_without: true
  - name: command
    sink: a command line
    cwe: [77, 78, 88]
    words: ["command injection", "os command", "shell injection", "shell command", "command execution", "cmdi ", "cmd injection", "shell true"]
    kin: code template deserialisation
    metacharacters: ";&|`$()<>'\"\n "
    safe_without: true
  - name: template
    sink: a template's source
    cwe: [1336]
    words: ["template injection", "ssti "]
    kin: code
    metacharacters: "{}$%<#"
    safe_without: true
  - name: code
    sink: code to run
    cwe: [94, 95, 96, 470, 917]
    words: ["code injection", "eval ", "code execution", "rce ", "expression injection", "expression language", "spel "]
    kin: command template deserialisation nosql
    metacharacters: "()[]`;'\"=."
  - name: path
    sink: a file path
    cwe: [22, 23, 24, 35, 36, 73, 98]
    words: ["path traversal", "directory traversal", "file inclusion", "lfi ", "arbitrary file", "path injection", "path manipulation", "zip slip"]
    metacharacters: "/\\."
    safe_without: true
    prefix_defends: true
  - name: xss
    sink: HTML
    cwe: [79, 80, 83, 87, 116]
    words: ["xss ", "cross site scripting", "html injection", "script injection"]
    metacharacters: "<>'\"&:("
    safe_without: true
  - name: ssrf
    sink: a URL to request
    cwe: [918]
    words: ["ssrf ", "server side request forgery"]
    metacharacters: "/:@."
    needs_start: true
    prefix_defends: true
  - name: redirect
    sink: a URL to redirect to
    cwe: [601]
    words: ["open redirect", "unvalidated redirect", "url redirect"]
    metacharacters: "/:@\\."
    safe_without: true
    needs_start: true
    prefix_defends: true
  - name: ldap
    sink: an LDAP filter
    cwe: [90]
    words: [ldap]
    metacharacters: "()*\\&|=,"
    safe_without: true
  - name: xpath
    sink: an XPath expression
    cwe: [91, 643, 652]
    words: [xpath]
    metacharacters: "'\"[]()=|/ "
    safe_without: true
  - name: xxe
    sink: XML whose entities it resolves
    cwe: [611, 776, 827]
    words: ["xxe ", "external entit"]
    metacharacters: "<&!"
    never_refuted: true
  - name: deserialisation
    sink: serialised objects
    cwe: [502]
    words: [deseriali, unpickl, "pickle ", "yaml load"]
    kin: code
  - name: regex
    sink: a regular expression
    cwe: [624, 625, 730, 1333]
    words: ["redos ", "regex injection", "regular expression", "non literal regexp"]
    metacharacters: "()*+{|"
    safe_without: true
    only_if_claimed: true
    never_refuted: true
  - name: log
    sink: a log entry
    cwe: [117]
    words: ["log injection", "log forging"]
    metacharacters: "\r\n"
    safe_without: true
    only_if_claimed: true
  - name: header
    sink: a response header
    cwe: [93, 113, 644]
    words: ["header injection", "response splitting", "crlf "]
    kin: log
    metacharacters: "\r\n"
    safe_without: true
    only_if_claimed: true
  - name: trust
    sink: a value for the session
    cwe: [501]
    words: ["trust boundary"]
    only_if_claimed: true

data_flow:
  cwe: [20, 74, 707]
  words: [injection, taint, "user input", "untrusted ", "user controlled", "attacker controlled", unsanit, "user supplied"]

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
  cwe: [16, 119, 120, 121, 122, 125, 190, 200, 208, 209, 215, 250, 256, 259, 269, 276, 284, 285, 287, 295, 306, 307, 311, 312, 319, 321, 326, 327, 328,
    330, 338, 345, 346, 347, 352, 359, 362, 367, 377, 384, 415, 416, 434, 489, 521, 522, 532, 598, 602, 613, 614, 639, 640, 693, 732, 770, 787, 798, 840,
    841, 862, 863, 916, 922, 942, 1004, 1021, 1104, 1275, 1321]
  words: [authoriz, authoris, "missing auth", "no auth", "broken auth", "auth bypass", "access control", "idor ", "direct object", ownership, "hardcoded", "hard coded",
    "csrf ", "cross site request", "weak ", "md5 ", "sha1 ", "rate limit", "race condition", "mass assignment", privilege, "plaintext", "plain text password",
    "information disclosure", "sensitive ", "cors ", "prototype pollution", "business logic", "timing "]

not_data_flow: ["partial executable path", "consider possible security implications", "autoescape", "debug true", "debug enabled"]
