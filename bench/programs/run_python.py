"""Runs a generated Flask program. Its framework and sinks are stubs that only record what they are given."""

import builtins
import html
import json
import posixpath
import re
import shlex
import urllib.parse
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace as Stub
from typing import Any

Request = dict[str, str]
PURE = {"html": html, "json": json, "re": re, "shlex": shlex, "urllib.parse": urllib}


def run(program: str, requests: list[Request]) -> list[str]:
    """Each distinct text that the sink got."""
    got: dict[str, None] = {}
    handlers: list[Callable[[], object]] = []
    request = Stub()
    result = Stub(read=str, fetchall=list)

    def record(text: str, *_: object) -> Stub:
        got[text] = None
        return result

    database: Stub = Stub(execute=record, cursor=lambda: database)
    modules = PURE | {
        "flask": Stub(
            Flask=lambda name: Stub(route=lambda path, methods: handlers.append),
            Response=lambda response, mimetype: record("".join(response)),
            make_response=record,
            redirect=lambda location, code=302: record(location),
            request=request,
        ),
        "logging": Stub(warning=lambda text, *values: record(text % values if values else text)),
        "os": Stub(system=record, path=Stub(basename=posixpath.basename, normpath=posixpath.normpath)),
        "sqlite3": Stub(connect=lambda name: database),
        "subprocess": Stub(run=lambda args, shell, check: record(args)),
    }
    replaced: dict[str, Any] = {
        "__import__": lambda name, *_: modules[name],
        "open": lambda file, mode="r": record(file),
    }
    exec(program, {"__name__": "program", "__builtins__": vars(builtins) | replaced})
    for parameters in requests:
        request.args = request.form = parameters
        # A guard refuses with this error; any other is a fault of the generator.
        with suppress(ValueError):
            handlers[0]()
    return list(got)
