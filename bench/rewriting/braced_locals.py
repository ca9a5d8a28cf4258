"""The names in a Java, JavaScript or Go file that are only ever local variables or parameters.

With no parser this must be cautious: a name that is used anywhere outside the scopes that declare it, or
that could be a key, a field or a label, is left out.
"""

from collections import defaultdict
from collections.abc import Iterator

from rewriting.source import Source

STATEMENTS = {"if", "for", "while", "switch", "synchronized", "try", "with"}
NO_TYPES = {"return", "throw", "new", "case", "else", "instanceof", "yield", "assert", "throws", "extends"}
TYPE_BODIES = {"class", "interface", "enum", "record"}
Scopes = Iterator[tuple[int, range]]


def block_after(source: Source, index: int) -> int | None:
    """The first `{` from here on at the same depth, within the statement."""
    for at in range(index, len(source.tokens)):
        if source.parent[at] == source.parent[index]:
            if source.word(at) == "{":
                return at
            if source.word(at) == ";":
                break
        elif source.parent[at] < source.parent[index]:
            break
    return None


def until_end_of(source: Source, start: int, block: int) -> range:
    return range(start, source.inside(block).stop)


def header(source: Source, block: int) -> list[str]:
    start = block
    while start > 0 and source.word(start - 1) not in (";", "{", "}"):
        start -= 1
    return [source.word(index) for index in range(start, block)]


def java_declarations(source: Source) -> Scopes:
    for index, token in enumerate(source.tokens):
        before, parent = source.tokens[index - 1], source.parent[index]
        typed = before.kind == "name" and before.text not in NO_TYPES or before.text in ("]", "...")
        typed |= before.text == ">" and source.tokens[index - 2].end == before.start
        if token.kind != "name" or not typed or source.word(index + 1) not in ("=", ";", ",", ")", ":"):
            continue
        if source.word(parent) == "(" and source.word(parent - 2) != "record":
            if block := block_after(source, parent):
                yield index, until_end_of(source, index, block)
        elif source.word(parent) == "{" and TYPE_BODIES.isdisjoint(words := header(source, parent)):
            if "new" not in words or words[-1] == "->":
                yield index, until_end_of(source, index, parent)


def javascript_declarations(source: Source) -> Scopes:
    for index, token in enumerate(source.tokens):
        parent, after = source.parent[index], source.inside(index).stop + 1
        if token.text in ("const", "let", "var") and parent >= 0:
            block = block_after(source, parent) if source.word(parent) == "(" else parent
            if block and source.tokens[index + 1].kind == "name":
                yield index + 1, until_end_of(source, parent, block)
        elif token.text == "(" and source.word(after) in ("{", "=>"):
            body = after + (source.word(after) == "=>")
            if source.word(body) == "{" and not STATEMENTS & {source.word(index - 1), source.word(index - 2)}:
                for parameter in source.split(source.inside(index), ","):
                    yield parameter[0], until_end_of(source, index, body)


def go_declarations(source: Source) -> Scopes:
    for index, token in enumerate(source.tokens):
        parent = source.parent[index]
        if token.text == ":=":
            name = index - 1
            yield name, until_end_of(source, name, parent)
            while source.word(name - 1) == ",":
                name -= 2
                yield name, until_end_of(source, name, parent)
        elif token.text == "var" and parent >= 0:
            yield index + 1, until_end_of(source, index, parent)
        elif token.text == "func" and (body := block_after(source, index)):
            if "\n" in source.text[token.end : source.tokens[body].start]:
                continue
            for opener in source.level(range(index, body)):
                parameters = source.split(source.inside(opener), ",") if source.word(opener) == "(" else []
                # A list names all of its parameters or none, and the last that has a name has a type too.
                if parameters and len(last := parameters[-1]) > 1 and source.word(last[1]) != ".":
                    if source.tokens[last[0]].kind == "name" and source.word(last[0]) not in ("map", "func"):
                        yield from ((each[0], until_end_of(source, index, body)) for each in parameters)


DECLARATIONS = {"java": java_declarations, "javascript": javascript_declarations, "go": go_declarations}


def may_be_a_key(source: Source, index: int) -> bool:
    before, after = source.word(index - 1), source.word(index + 1)
    if source.language == "java":
        return after == "("
    if source.word(source.parent[index]) != "{" or before not in ("{", ",", "}"):
        return False
    return after == ":" or source.language == "javascript" and after in (",", "}", "(")


def local_names(source: Source) -> dict[str, list[int]]:
    scopes = defaultdict(list)
    for index, scope in DECLARATIONS[source.language](source):
        if source.tokens[index].kind == "name":
            scopes[source.word(index)].append(scope)
    offsets, fixed = defaultdict(list), {"_", "this"}
    if source.language == "go":
        # In `url, err := url.Parse(text)` the second `url` is still the package.
        fixed |= {token.text[1:-1].split("/")[-1] for token in source.tokens if token.kind == "string"}
    for index, token in enumerate(source.tokens):
        if token.text in scopes and source.word(index - 1) not in (".", "?.", "::"):
            offsets[token.text].append(token.start)
            if may_be_a_key(source, index) or not any(index in scope for scope in scopes[token.text]):
                fixed.add(token.text)
    return {name: found for name, found in offsets.items() if name not in fixed}
