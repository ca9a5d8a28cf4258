"""Finds the truth of shapes by running them with markers."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from programs import run_python
from programs.contexts import WORD, markers
from programs.lexers import leaves
from programs.render import render
from programs.run_python import Request
from programs.shapes import Shape

WRONG = {("unsafe", "refuted"), ("constant", "supported")}


@dataclass(frozen=True)
class Truth:
    # "unsafe", "constant", or "held": no marker got out, which proves nothing and allows any verdict.
    name: str
    witness: str = ""


def requests(shape: Shape) -> list[Request]:
    texts = "".join(text for step in shape.steps for text in step.texts.values())
    return [
        {"q": value, "note": marker, "mode": mode}
        for marker in markers(shape.context.kind)
        for value in ((marker, "alpha", "") if "@note" in texts else (marker,))
        for mode in ("ab" if "@mode" in texts else "a")
        # Twice in a row, a request finds what it left in a shared variable.
        for _ in range(2)
    ]


def sink_texts(shapes: Sequence[Shape], language: str, node: str) -> list[list[str]]:
    if language != "javascript":
        return [run_python.run(render(shape, "python", 0).text, requests(shape)) for shape in shapes]
    jobs = "".join(json.dumps([render(shape, language, 0).text, requests(shape)]) + "\n" for shape in shapes)
    command = [node, str(Path(__file__).with_name("run_node.js"))]
    output = subprocess.run(command, input=jobs, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def truth(shape: Shape, got: list[str]) -> Truth:
    if shape.constant:
        if any(WORD in text for text in got):
            raise SystemExit(f"a marker passed these steps: {[step.name for step in shape.steps]}")
        return Truth("constant")
    escaped = [text for text in got if leaves(shape.context, text)]
    return Truth("unsafe", min(escaped, key=len)) if escaped else Truth("held")


def truths(shapes: Sequence[Shape], language: str, node: str) -> list[Truth]:
    return [truth(*pair) for pair in zip(shapes, sink_texts(shapes, language, node), strict=True)]
