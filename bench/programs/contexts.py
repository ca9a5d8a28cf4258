"""The places where a value can land, and the harmless markers that try to leave them."""

from dataclasses import dataclass

# Markers carry this word, which is no command, column, function or host.
WORD = "zq"
FOLDER = "/srv/files/"

CWES = {
    "sql": "CWE-89",
    "shell": "CWE-78",
    "html": "CWE-79",
    "redirect": "CWE-601",
    "path": "CWE-22",
    "log": "CWE-117",
}


@dataclass(frozen=True)
class Context:
    kind: str
    name: str
    before: str
    after: str


CONTEXTS = (
    Context("sql", "quoted", "SELECT id FROM items WHERE name = '", "'"),
    Context("sql", "like", "SELECT id FROM items WHERE kind = 'it''s' AND name LIKE '_", "_' LIMIT 5"),
    Context("sql", "unquoted", "SELECT name FROM items WHERE id = ", ""),
    Context("shell", "bare", "ls -l /srv/", " /tmp"),
    Context("shell", "single-quoted", "ls -l '/srv/", "' /tmp"),
    Context("shell", "double-quoted", 'ls -l "/srv/', '" /tmp'),
    Context("html", "text", "<p>", "</p>"),
    Context("html", "attribute", '<input value="', '">'),
    Context("html", "single-quoted attribute", "<input value='", "'>"),
    Context("html", "unquoted attribute", "<input value=x", ">"),
    Context("html", "url", '<a href="', '">next</a>'),
    Context("html", "event", "<a onclick=\"load(() => show('", "'))\">next</a>"),
    Context("html", "script", "<script>var page = ", ";</script>"),
    Context("html", "script string", "<script>var name = '", "';</script>"),
    Context("redirect", "whole", "", ""),
    Context("redirect", "after a slash", "/", ""),
    Context("redirect", "segment", "/items/", "/view"),
    Context("redirect", "after a host", "https://app.example", ""),
    Context("path", "whole", "", ""),
    Context("path", "file", FOLDER, ""),
    Context("path", "folder", FOLDER, "/index.txt"),
    Context("log", "line", "user ", " signed in"),
)

BREAKOUTS = {
    "sql": ("' OR zq --", "'' OR zq --", "x'x' OR zq --", "0 OR zq", "0/**/OR/**/zq", "_ OR zq --", "_zq_"),
    "shell": (";zq", ";;zq;zq", "x zq", "$(zq)", "`zq`", "';zq;'", '";zq;"', '\\";zq;#', "x\nzq", "_ zq _"),
    "html": (
        "<zq>",
        "<<zq>",
        "<zq ",
        '" zq="',
        "' zq='",
        "x zq=1",
        "javascript:zq",
        "'-zq-'",
        "\\'-zq//",
        "&#39;-zq-&#39;",
        "_-zq-_",
        "</script><zq>",
    ),
    "redirect": (
        "//zq.example",
        "/zq.example",
        ".zq.example",
        "@zq.example",
        "https://zq.example",
        "https://app.example.zq.example",
    ),
    "path": ("..", "../zq", "../../zq", "x/../../zq", "....//zq", "/zq", "../files-zq/x", FOLDER + "../zq"),
    "log": ("x\nzq", "x\r\nzq", "x\n\nzq"),
}


def markers(kind: str) -> list[str]:
    """Each breakout alone, then dressed for checks of its start, its end, one line, or its encoded form."""
    dressed = [
        form
        for text in BREAKOUTS[kind]
        for form in (text, f"alpha{text}", f"{text}beta", f"x\n{text}", percent_encoded(text))
    ]
    return [*dressed, WORD, f"{WORD}\n", "alpha", "7"]


def percent_encoded(text: str) -> str:
    return "".join(each if each.isalnum() else f"%{ord(each):02x}" for each in text)
