"""A source file as tokens: enough to find brackets, names and strings in any of the traced languages."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# One character for each byte, so that offsets are those of a verdict's spans.
ENCODING = "latin-1"
LANGUAGES = {".py": "python", ".java": "java", ".go": "go"}

WORD = r"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*"
QUOTED = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
TRIPLE = r'"""(?:\\.|.)*?"""'
SLASH_COMMENT = r"//[^\n]*|/\*.*?\*/"
SYNTAX = {
    "python": (r"#[^\n]*", rf"[rRbBfF]{{0,2}}(?:{TRIPLE}|'''(?:\\.|.)*?'''|{QUOTED})"),
    "javascript": (SLASH_COMMENT, QUOTED),
    "java": (SLASH_COMMENT, f"{TRIPLE}|{QUOTED}"),
    "go": (SLASH_COMMENT, f"`[^`]*`|{QUOTED}"),
}
TOKEN = {
    language: re.compile(
        rf"(?P<gap>[ \t\r\n]+|{comment})|(?P<string>{string})|(?P<name>{WORD})|(?P<number>\d[\w.]*)"
        r"|(?P<mark>\.\.\.|\?\.|=>|->|::|[:+\-*/|&<>]=|[=!]==?|&&|\|\||\+\+|.)",
        re.DOTALL,
    )
    for language, (comment, string) in SYNTAX.items()
}
TEMPLATE_PIECE = re.compile(r".(?:\\.|[^`$\\]|\$(?!\{))*(?:`|\$\{|\Z)", re.DOTALL)
REGEX = re.compile(r"/(?![/*])(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n\[])+/[a-z]*")
BEFORE_A_REGEX = {"(", ",", "=", ":", "[", "!", "&&", "||", "?", "{", ";", "=>", "return"}


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    start: int
    end: int


class Source:
    def __init__(self, text: str, language: str) -> None:
        self.text, self.language = text, language
        self.tokens: list[Token] = []
        # By index: each bracket's other half, and the bracket that each token stands in (or -1).
        self.partner: dict[int, int] = {}
        self.parent: list[int] = []
        self.scan()
        self.starts = [token.start for token in self.tokens]

    def scan(self) -> None:
        """A piece of a template counts as a bracket: it opens a hole, closes one, or both."""
        at, opened = 0, [-1]
        while at < len(self.text):
            token, index = self.token_at(at, self.word(opened[-1])), len(self.tokens)
            at = token.end
            if token.kind == "gap":
                continue
            if token.kind in ("mark", "template") and token.text[0] in ")]}" and len(opened) > 1:
                opener = opened.pop()
                self.partner[opener], self.partner[index] = index, opener
            self.tokens.append(token)
            self.parent.append(opened[-1])
            if token.kind in ("mark", "template") and token.text[-1] in "([{":
                opened.append(index)

    def token_at(self, at: int, opener: str) -> Token:
        kind, found = "", None
        if self.language == "javascript":
            if self.text[at] == "`" or self.text[at] == "}" and opener.endswith("${"):
                kind, found = "template", TEMPLATE_PIECE.match(self.text, at)
            elif self.word(len(self.tokens) - 1) in BEFORE_A_REGEX:
                kind, found = "regex", REGEX.match(self.text, at)
        if not found:
            found = TOKEN[self.language].match(self.text, at)
            assert found and found.lastgroup
            kind = found.lastgroup
        return Token(kind, found[0], at, found.end())

    def word(self, index: int) -> str:
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""

    def between(self, start: int, end: int) -> range:
        """The tokens that start within these offsets."""
        return range(bisect_left(self.starts, start), bisect_left(self.starts, end))

    def inside(self, opener: int) -> range:
        return range(opener + 1, self.partner.get(opener, len(self.tokens)))

    def level(self, tokens: range) -> list[int]:
        """Those that stand in no bracket which opens among them."""
        return [index for index in tokens if self.parent[index] < tokens.start]

    def split(self, tokens: range, separator: str) -> list[range]:
        cuts = [index for index in self.level(tokens) if self.word(index) == separator]
        bounds = zip([tokens.start - 1, *cuts], [*cuts, tokens.stop], strict=True)
        return [range(after + 1, before) for after, before in bounds if after + 1 < before]

    def offsets(self, tokens: range) -> tuple[int, int]:
        return self.tokens[tokens[0]].start, self.tokens[tokens[-1]].end


def is_code(file: str) -> bool:
    return Path(file).suffix in (*LANGUAGES, ".js", ".mjs", ".cjs", "")


@cache
def read(path: Path) -> Source:
    return Source(path.read_bytes().decode(ENCODING), LANGUAGES.get(path.suffix, "javascript"))
