"""Writes a shape as a program.

A part's text reads `@in` and sets `@out`. `@a` to `@d` are its own variables, and `@f`, `@T` and `@U` its
own global names. What stands above a line of `---` goes outside the handler. The later parts go where
`@rest` is, on either side, or else below. `@stop` refuses the request, and `@mode` and `@note` are more of
its parameters. `@open` and `@close` are the context's text as it is written in a string, and `@text` is the
formatted value.
"""

import json
import re
import textwrap
from dataclasses import dataclass

from programs.dialects import DIALECTS
from programs.shapes import Shape

PLACEHOLDER = re.compile(r"@(in|out|[a-dfTU]|stop|mode|note|open|close|text|name)\b")
AT_SINK = "\0"


@dataclass(frozen=True)
class Program:
    file: str
    text: str
    line: int


def fill(text: str, values: dict[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: values[found[1]], text)


def nest(outer: str, slot: str, inner: str) -> str:
    """Puts lines in place of the line that holds only the slot, as deep as it was."""
    return re.sub(f"(?m)^( *){slot}$", lambda found: textwrap.indent(inner, found[1]), outer)


def part_texts(shape: Shape, language: str) -> list[str]:
    texts = [part.texts[language] for part in (shape.source, *shape.steps)]
    formatted, sink = shape.format.texts[language], shape.sink.texts[language]
    if "@text" not in sink:
        return [*texts, sink.replace("@in", AT_SINK + "@in")]
    if "@out" not in formatted:
        formatted = formatted.replace('"@open" + ', '"@open" + ' if shape.context.before else "")
        formatted = formatted.replace(' + "@close"', ' + "@close"' if shape.context.after else "")
        if shape.inline:
            return [*texts, sink.replace("@text", AT_SINK + formatted)]
        formatted = DIALECTS[language].declaration.replace("@text", formatted)
    return [*texts, formatted, sink.replace("@text", AT_SINK + "@in")]


def render(shape: Shape, language: str, number: int) -> Program:
    dialect, name = DIALECTS[language], f"P{number}"
    shared = {
        "name": name,
        "stop": dialect.stop,
        "mode": dialect.parameter.format("mode"),
        "note": dialect.parameter.format("note"),
        "open": json.dumps(shape.context.before)[1:-1],
        "close": json.dumps(shape.context.after)[1:-1],
    }
    tops: list[str] = []
    # The handler, and then each function that the later parts were handed to.
    bodies = ["@rest"]
    for index, text in enumerate(part_texts(shape, language)):
        own = {"in": f"v{index - 1}", "out": f"v{index}"}
        own |= {letter: f"{letter}{index}" for letter in "abcd"}
        own |= {letter: f"{letter}{number}x{index}" for letter in "fTU"}
        top, _, lines = fill(text, shared | own).rpartition("\n---\n")
        is_last = "@rest" in top + lines or AT_SINK in lines
        bodies[-1] = nest(bodies[-1], "@rest", lines if is_last else lines + "\n@rest")
        if top:
            (bodies if "@rest" in top else tops).append(top + "\n")
    text = nest(nest(fill(dialect.frame, shared), "@rest", bodies[0]), "@tops", "\n".join(tops + bodies[1:]))
    used = [line for word, line in dialect.imports.items() if re.search(rf"(?<![\w.]){word}\b[.( ]", text)]
    text = nest(text, "@imports", "\n".join(used))
    line = text.count("\n", 0, text.index(AT_SINK)) + 1
    # Java and Go look for names in a file's whole folder, so folders stay as small as real ones.
    return Program(f"{language}/d{number // 50}/{name}.{dialect.extension}", text.replace(AT_SINK, ""), line)
