"""The names in a Python file that are only ever local variables or parameters, with their offsets."""

import ast
import re
from collections import defaultdict
from functools import cache
from itertools import accumulate
from pathlib import Path

from rewriting.source import ENCODING, Source

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


@cache
def keywords(repo: Path) -> set[str]:
    """A parameter that some call in the repository may name has to keep its name."""
    texts = (file.read_text(ENCODING) for file in repo.rglob("*.py") if file.is_file())
    return {name for text in texts for name in re.findall(r"[(,]\s*(\w+)=(?!=)", text)}


def bound(function: ast.AST) -> set[str]:
    names, pending = set(), list(ast.iter_child_nodes(function))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        if not isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            pending += ast.iter_child_nodes(node)
    return names


def local_names(source: Source, repo: Path) -> dict[str, list[int]]:
    try:
        tree = ast.parse(source.text.encode(ENCODING))
    except SyntaxError:
        return {}
    lines = [0, *accumulate(len(line) + 1 for line in source.text.split("\n"))]
    offsets: dict[str, list[int]] = defaultdict(list)
    fixed = {"self", "cls"}

    def visit(node: ast.AST, scope: set[str]) -> None:
        if isinstance(node, ast.Name | ast.arg):
            name = node.id if isinstance(node, ast.Name) else node.arg
            offset = lines[node.lineno - 1] + node.col_offset
            offsets[name].append(offset)
            passed_by_name = isinstance(node, ast.arg) and name in keywords(repo)
            if name not in scope or passed_by_name or not source.text.startswith(name, offset):
                fixed.add(name)
        elif isinstance(node, ast.Global | ast.Nonlocal):
            fixed.update(node.names)
        else:
            # Imports, definitions, handlers and patterns bind names that have no node of their own.
            fixed.update(getattr(node, field, None) or "" for field in ("name", "asname", "rest"))
        if isinstance(node, FUNCTIONS):
            if any(isinstance(each, ast.Call) for each in getattr(node, "decorator_list", ())):
                # A route's pattern names the parameters of its view.
                fixed.update(argument.arg for argument in node.args.args)
            scope = scope | bound(node)
        for child in ast.iter_child_nodes(node):
            visit(child, set() if isinstance(node, ast.ClassDef) else scope)

    visit(tree, set())
    return {name: found for name, found in offsets.items() if name not in fixed}
