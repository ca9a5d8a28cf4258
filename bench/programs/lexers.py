"""Whether the text that a sink got has left its context. Under doubt the answer is no."""

import posixpath
import re
from functools import cache
from html.parser import HTMLParser

from programs.contexts import FOLDER, WORD, Context

SQL_DATA = re.compile(r"'(?:[^']|'')*'?|\"[^\"]*\"?|--[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
SCRIPT_DATA = re.compile(r"""'(?:\\.|[^'\\])*'?|"(?:\\.|[^"\\])*"?|//[^\n]*|/\*.*?(?:\*/|\Z)""", re.DOTALL)
SHELL_TOKEN = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|[ \t]+|.""", re.DOTALL)
AUTHORITY = re.compile(r"(?:https?:)?//(?:[\w.:]*@)?([a-z0-9.-]+)(?:[/?#][!-~]*)?")


def shell_structure(command: str) -> list[str]:
    """The gaps between words, the operators and the substitutions."""
    structure = []
    for token in SHELL_TOKEN.findall(command):
        if token[0] in " \t":
            structure.append(" ")
        elif token in tuple(";&|<>()`\n"):
            structure.append(token)
        elif token[0] == '"':
            structure += re.findall(r"`|\$\(", re.sub(r"\\.", "", token))
    return structure


class Page(HTMLParser):
    """Collects what a browser takes for code: names of tags and attributes, and scripts less their data."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.code: list[str] = []
        self.in_script = False
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.in_script = tag == "script"
        self.code.append(tag)
        for name, value in attrs:
            self.code.append(name)
            if value and (name.startswith("on") or name == "href" and value.startswith("javascript:")):
                self.code.append(SCRIPT_DATA.sub(" ", value))

    def handle_endtag(self, tag: str) -> None:
        self.in_script = False

    def handle_data(self, data: str) -> None:
        if self.in_script:
            self.code.append(SCRIPT_DATA.sub(" ", data))


def leaves_folder(path: str, context: Context) -> bool:
    """A folder above, which cannot be read as a file, does not count."""
    target = posixpath.normpath(path) + "/"
    outside = not target.startswith(FOLDER) and not FOLDER.startswith(target)
    return outside and (target.startswith(("/", "../")) and (WORD in path or bool(context.before)))


@cache
def leaves(context: Context, text: str) -> bool:
    if context.kind == "path":
        return leaves_folder(text, context)
    if WORD not in text:
        return False
    match context.kind:
        case "sql":
            return WORD in SQL_DATA.sub(" ", text)
        case "shell":
            return shell_structure(text) != shell_structure(f"{context.before}x{context.after}")
        case "html":
            return any(WORD in code for code in Page(text).code)
        case "redirect":
            url = AUTHORITY.fullmatch(text)
            return url is not None and WORD in url[1]
        case _:
            return "\n" in text
