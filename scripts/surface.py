"""Prints each name that a program can rely on: flags, variables, fields, values, routes and tools."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import Any


def run(*words: str) -> str:
    return subprocess.run([sys.argv[1], *words], check=True, capture_output=True, text=True).stdout


def command_line(*words: str) -> Iterator[str]:
    usage = run(*words, "-h")
    names = re.findall(r"^ +(?:-\w, )?(--[\w-]+)", usage, re.MULTILINE) + re.findall(
        r"EVLOCK_\w+(?==)", usage
    )
    yield from (" ".join(["evlock", *words, name]) for name in names if name != "--help")
    listed = usage.partition("Commands:\n")[2].partition("\n\n")[0]
    for command in re.findall(r"^  (\w+)", listed, re.MULTILINE):
        if command != "help":
            yield from command_line(*words, command)


def fields(document: Any, schema: Any, path: str, seen: set[str]) -> Iterator[str]:
    """A type that `seen` holds has been listed under another path."""
    if not isinstance(schema, dict):
        return
    if (reference := schema.get("$ref")) and (name := reference.rpartition("/")[2]) not in seen:
        seen.add(name)
        types = document.get("$defs") or document["components"]["schemas"]
        yield from fields(document, types[name], path, seen)
    values = [*schema.get("enum", []), schema.get("const")]
    yield from (f"{path}={value}" for value in values if value is not None)
    for name, field in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from fields(document, field, f"{path}.{name}", seen)
    for part in [schema.get("items"), *schema.get("oneOf", []), *schema.get("anyOf", [])]:
        yield from fields(document, part, path, seen)


def surface() -> Iterator[str]:
    yield from command_line()
    shared: set[str] = set()
    for name in ["verdict", "verification", "validation", "manifest", "record"]:
        schema = json.loads(run("schema", name))
        shared |= {schema["title"], *schema.get("$defs", [])}
    listed = run("schema", "-h").partition("possible values:")[2].partition("]")[0]
    for name in re.findall(r"\w+", listed):
        schema = json.loads(run("schema", name))
        yield from fields(schema, schema, name, set())
    for tool in json.loads(run("schema", "mcp"))["tools"]:
        for side in ["input", "output"]:
            schema = tool[f"{side}Schema"]
            yield from fields(schema, schema, f"mcp {tool['name']} {side}", set(shared))
    api = json.loads(run("schema", "openapi"))
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            yield f"{method} {path}"
            for side, body in [
                ("request", operation.get("requestBody", {})),
                *operation["responses"].items(),
            ]:
                for content in body.get("content", {}).values() if side != "4XX" else []:
                    yield from fields(api, content["schema"], f"{method} {path} {side}", set(shared))


if __name__ == "__main__":
    print("\n".join(sorted(set(surface()))))
