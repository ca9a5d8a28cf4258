"""The operands of a sink call in which raw input does harm. This knows nothing of evlock's models.

A bound SQL parameter, a mode, a status or a callback is none of them. An unlisted callee has none.
"""

import re
from collections.abc import Iterator

from rewriting.source import Source

FIRST = """
    query execute executeQuery executeUpdate executeLargeUpdate addBatch batchUpdate prepareStatement
    prepareCall queryForList queryForLong queryForInt queryForMap queryForObject queryForRowSet Query QueryRow
    Exec Raw text system popen run exec execSync spawn eval compile evaluate send write print println
    make_response Response HttpResponse mark_safe HTML sendRedirect open readFile readFileSync readdir
    sendFile createReadStream FileInputStream FileOutputStream ReadFile OpenFile Open
"""
SECOND = "Fprint Fprintf WriteString QueryContext QueryRowContext ExecContext search"
POSITIONS = dict.fromkeys(FIRST.split(), 0) | dict.fromkeys(SECOND.split(), 1) | {"Redirect": 2}
EVERY = "File get join resolve Join setAttribute putValue log warning Print Printf".split()
FIRST_TEXT = "format printf redirect".split()
COMMANDS = "ProcessBuilder command Command CommandContext".split()
KEYWORDS = "args file location response".split()
NO_TEXT = re.compile(r"\d+|(java\.util\.)?(Locale|Level)\.\w+|\w+\.Context\(\)|ctx")
BINDS_LOOSER = {"?", "if", "=>", "->", "||", "&&", "or", "and", "%", "==", "==="}


def harmful_arguments(source: Source, opener: int) -> list[range]:
    callee, arguments = source.word(opener - 1), source.split(source.inside(opener), ",")
    named = [each for each in arguments if source.language == "python" and source.word(each[0] + 1) == "="]
    plain = [each for each in arguments if each not in named]
    texts = [each for each in plain if not NO_TEXT.fullmatch("".join(map(source.word, each)))]
    if callee in POSITIONS:
        chosen = plain[POSITIONS[callee] :][:1]
    elif callee in EVERY:
        chosen = texts
    elif callee in FIRST_TEXT:
        chosen = texts[:1]
    elif callee in COMMANDS:
        chosen = texts[:1] + [each for each in texts if source.word(each[0] - 2) == '"-c"']
    else:
        return []
    return chosen + [each[2:] for each in named if source.word(each[0]) in KEYWORDS]


def pieces(source: Source, argument: range) -> Iterator[range]:
    """The terms of a concatenation, and the holes of a template."""
    level = source.level(argument)
    if BINDS_LOOSER.isdisjoint(map(source.word, level)):
        yield from source.split(argument, "+")
        for index in level:
            if source.word(index).endswith("${"):
                end = next(after for after in level if after > index)
                yield range(index + 1, end)


def operands(source: Source, call: range, only_the_start: bool) -> list[range]:
    """Of a URL, only the start chooses the host."""
    found = []
    for opener in source.level(call):
        if source.word(opener) == "(":
            for argument in harmful_arguments(source, opener):
                found.append(argument)
                found += [
                    piece
                    for piece in pieces(source, argument)
                    if not only_the_start or piece.start == argument.start
                ]
    return list(dict.fromkeys(found))
