"""A program's shape in no language: a source, steps that the value passes, a format, and a sink.

The tables in `parts/` give each part's text in each language that has it. The Java and Go texts do to
the markers what the Python text does, and so share its truth. `render` describes the placeholders.
"""

import random
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from programs.contexts import CONTEXTS, Context

LANGUAGES = ("python", "javascript", "java", "go")


@dataclass(frozen=True, eq=False)
class Part:
    name: str
    texts: dict[str, str]
    # The kinds of sink that it is, or is meant to defend; none means all.
    kinds: tuple[str, ...]
    # "constant": it gives one of a few constants. "dead": nothing after it runs. "input": it adds input.
    effect: str
    repeats: bool
    replies: bool


def read_parts(*tables: str) -> list[Part]:
    return [
        Part(
            name,
            {language: row[language] for language in LANGUAGES if language in row},
            tuple(row.get("kinds", ())),
            row.get("effect", ""),
            row.get("repeats", False),
            row.get("replies", False),
        )
        for table in tables
        for name, row in tomllib.loads((Path(__file__).parent / f"parts/{table}.toml").read_text()).items()
    ]


SOURCES, FORMATS, SINKS = read_parts("sources"), read_parts("formats"), read_parts("sinks")
FLOWS = read_parts("containers", "loops", "calls", "branches")
HANDOFFS = read_parts("handoffs")
DEFENCES = read_parts("guards", "filters")


@dataclass(frozen=True)
class Shape:
    source: Part
    steps: tuple[Part, ...]
    format: Part
    inline: bool
    sink: Part
    context: Context

    @property
    def constant(self) -> bool:
        """Whether, for any request at all, the sink gets only values from a fixed set."""
        effects = [step.effect for step in self.steps if step.effect]
        # A function that reads the request may be a handler itself, whether or not it is called.
        if effects[-1:] == ["input"] and any(step in HANDOFFS for step in self.steps):
            return False
        return "dead" in effects or effects[-1:] == ["constant"]

    def simpler(self) -> Iterator["Shape"]:
        for index in range(len(self.steps)):
            yield replace(self, steps=self.steps[:index] + self.steps[index + 1 :])
        sink = next(sink for sink in SINKS if sink.kinds == self.sink.kinds)
        plain = replace(self, source=SOURCES[0], format=FORMATS[0], inline=True)
        yield from (shape for shape in (plain, replace(self, sink=sink)) if shape != self)


def draw(dice: random.Random, language: str) -> Shape:
    def pick(parts: list[Part]) -> Part:
        return dice.choice([part for part in parts if language in part.texts])

    context = dice.choice(CONTEXTS)
    sink = pick([sink for sink in SINKS if context.kind in sink.kinds])
    flows = [flow for flow in FLOWS if not (flow.repeats and sink.replies)]
    # One constant step hides all before it, so most draws leave those out.
    carrying = [flow for flow in flows if flow.effect in ("", "input")]
    meant = [defence for defence in DEFENCES if context.kind in defence.kinds]
    general = [defence for defence in DEFENCES if not defence.kinds]
    steps = [pick(dice.choice((flows, carrying))) for _ in range(dice.randint(0, 4))]
    for _ in range(dice.choice((0, 1, 1, 1, 2))):
        steps.append(pick(dice.choice((meant, meant, general, general, DEFENCES))))
    steps += [pick(HANDOFFS) for _ in range(0 if sink.replies else dice.choice((0, 0, 1, 2)))]
    dice.shuffle(steps)
    return Shape(pick(SOURCES), tuple(steps), pick(FORMATS), dice.random() < 0.5, sink, context)


def generate(language: str, count: int, seed: int) -> list[Shape]:
    """Distinct shapes. A smaller count gives the first of those that a larger one does."""
    dice = random.Random(f"{language} {seed}")
    shapes: dict[Shape, None] = {}
    while len(shapes) < count:
        shapes[draw(dice, language)] = None
    return list(shapes)
