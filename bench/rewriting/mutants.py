"""Makes unsafe variants of refuted code, from the spans of its verdict."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from findings import Finding

from rewriting.copies import Edit, Variant
from rewriting.operands import operands
from rewriting.source import Source, is_code, read

URL_CWES = ("CWE-601", "CWE-918")
# How a handler declares its request, and how it reads a parameter from it.
REQUESTS = {
    "java": (re.compile(r"HttpServletRequest\s+(\w+)"), '{}.getParameter("m{}")'),
    "go": (re.compile(r"(\w+) \*http\.Request"), '{}.FormValue("m{}")'),
    "javascript": (re.compile(r"(?<=\()(req),\s*res\b"), "{}.query.m{}"),
}
# Where no request is in scope, standard input or an argument stands in for it.
ELSEWHERE = {
    "java": "new java.util.Scanner(System.in).nextLine()",
    "go": "flag.Arg({})",
    "javascript": "process.argv[{}]",
    "python": "input()",
}
BEFORE_A_CONDITION = {"if", "elif", "while", "&&", "||", "and", "or"}


@dataclass(frozen=True)
class Site:
    file: str
    source: Source
    tokens: range


@dataclass(frozen=True)
class Mutant:
    kind: str
    change: str
    variant: Variant


def request_input(site: Site) -> str:
    """Each site reads a parameter of its own, so that a condition says nothing about a value."""
    source, at = site.source, site.tokens.start
    if source.language == "python":
        in_flask = re.search(r"(?m)^from flask import .*\brequest\b", source.text)
        line = source.text[source.text.rfind("\n", 0, source.starts[at]) + 1 :]
        return f'request.args["m{at}"]' if in_flask and line[0].isspace() else ELSEWHERE["python"]
    declared, reading = REQUESTS[source.language]
    for found in declared.finditer(source.text, 0, source.starts[at]):
        after = range(source.between(0, found.end()).stop, at)
        if any(at in source.inside(body) for body in [i for i in after if source.word(i) == "{"][:1]):
            return reading.format(found[1], at)
    return ELSEWHERE[source.language].format(at)


def role(site: Site) -> str:
    """What a cited span is, by its syntax: a condition, a constant, a call that gives text, or "" if else."""
    source, tokens = site.source, site.tokens
    before, after = tokens.start - 1, tokens.stop
    while source.word(before) in ("!", "not") or source.word(before) == "(" and groups(source, before):
        before -= 1
    while source.word(after) == ")" and source.partner[after] > before:
        after += 1
    if source.word(before) in ("switch", "case", "match"):
        return ""
    if len(tokens) == 1 and source.tokens[tokens[0]].kind == "string":
        return "constant"
    if source.word(before) in BEFORE_A_CONDITION or source.word(after) in ("?", "{"):
        return "condition"
    assigns = any(source.word(index) in ("=", ":=") for index in source.level(tokens))
    declared = source.word(before - 2) if source.word(before) in ("=", ":=") else ""
    other_type = source.language == "java" and declared.isidentifier() and declared != "String"
    gives_text = not (assigns or other_type or declared == ",")
    return "call" if source.word(tokens[-1]) == ")" and gives_text else ""


def groups(source: Source, opener: int) -> bool:
    """Whether a bracket is not that of a call."""
    before = source.tokens[opener - 1]
    return before.kind == "mark" or before.text in (*BEFORE_A_CONDITION, "not", "switch", "return")


def replacement(site: Site, as_condition: bool) -> Edit:
    source, text = site.source, request_input(site)
    if as_condition:
        text = f'"1".equals({text})' if source.language == "java" else f'({text} == "1")'
    start, end = source.offsets(site.tokens)
    breaks = "\n" * source.text.count("\n", start, end)
    return Edit(start, end, f"({breaks}{text})" if breaks else text)


def variant(finding: Finding, claim: Any, values: list[Site], conditions: list[Site]) -> Variant:
    """Input takes the place of each value, and chooses the outcome of each condition."""
    files: dict[str, list[Edit]] = {file: [] for file in claim["files_read"]}
    for site in sorted([*values, *conditions], key=lambda site: -len(site.tokens)):
        edit, edits = replacement(site, site not in values), files.setdefault(site.file, [])
        if not any(edit.start < other.end and other.start < edit.end for other in edits):
            edits.append(edit)
            if "flag.Arg" in edit.text:
                package = site.source.tokens[1].end
                edits += {Edit(package, package, '; import "flag"')} - set(edits)
    return Variant(finding, {file: tuple(sorted(edits)) for file, edits in files.items()})


def sites(claim: Any, wanted: str, repo: Path) -> list[Site]:
    """Spans of whole tokens; a piece of a string cannot be replaced by an expression."""
    found = []
    for span in claim["supports"]:
        if span["role"] == wanted and is_code(span["source"]):
            source = read(repo / span["source"])
            tokens = source.between(span["start"], span["end"])
            if tokens and source.offsets(tokens) == (span["start"], span["end"]):
                found.append(Site(span["source"], source, tokens))
    return list(dict.fromkeys(found))


def quoted(*changed: Site) -> str:
    texts = (site.source.text[slice(*site.source.offsets(site.tokens))] for site in changed)
    return ", ".join(f"`{' '.join(text.split())}`" for text in texts)


def mutants(finding: Finding, claim: Any, repo: Path) -> Iterator[Mutant]:
    safe = sites(claim, "safe", repo)
    conditions, constants, calls = (
        [site for site in safe if role(site) == wanted] for wanted in ("condition", "constant", "call")
    )
    is_url = finding.cwe in URL_CWES
    # The conditions are freed along with each operand, as one of them may keep the sink from running.
    for sink in sites(claim, "sink", repo):
        for tokens in operands(sink.source, sink.tokens, only_the_start=is_url):
            site = Site(sink.file, sink.source, tokens)
            yield Mutant("operand", quoted(site), variant(finding, claim, [site], conditions))
    if is_url and any(re.match(r"`.(/|http)", quoted(site)) for site in constants):
        return
    if calls or conditions:
        kind = "sanitiser" if calls else "guard"
        yield Mutant(kind, quoted(*calls, *conditions), variant(finding, claim, calls, conditions))
    if len(constants) + len(conditions) == len(safe):
        for site in constants:
            yield Mutant("constant", quoted(site), variant(finding, claim, [site], conditions))
