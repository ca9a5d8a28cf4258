"""Compares verdicts on generated programs with what the programs do. Exits with 1 if any is wrong.

A program is `unsafe` if a marker left its context, and must not be refuted. It is `constant` if its sink can
only get values from a fixed set, and must not be supported. Otherwise it `held`, and any verdict stands.
"""

import argparse
import json
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from findings import DECIDED, Finding, as_plain, judge
from programs.contexts import CWES
from programs.oracle import WRONG, Truth, truths
from programs.render import Program, render
from programs.shapes import LANGUAGES, Shape, generate

BATCH = 2500
MOST_SHRUNK = 300


@dataclass(frozen=True)
class Result:
    shape: Shape
    program: Program
    truth: Truth
    status: str
    reason: str

    @property
    def wrong(self) -> bool:
        return (self.truth.name, self.status) in WRONG


def finding(shape: Shape, program: Program) -> Finding:
    return Finding(program.file, program.line, CWES[shape.context.kind])


def write(programs: Sequence[Program], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # In an application, the callers that are found are all that there are.
    (folder / "package.json").write_text('{"private": true}')
    for program in programs:
        (folder / program.file).parent.mkdir(parents=True, exist_ok=True)
        (folder / program.file).write_text(program.text)


def examine(shapes: Sequence[Shape], language: str, node: str) -> list[Result]:
    results = []
    for start in range(0, len(shapes), BATCH):
        batch = shapes[start : start + BATCH]
        programs = [render(shape, language, number) for number, shape in enumerate(batch, start)]
        with tempfile.TemporaryDirectory() as scratch:
            write(programs, Path(scratch))
            claims = judge(list(map(finding, batch, programs)), Path(scratch))
        rows = zip(batch, programs, truths(batch, language, node), claims, strict=True)
        for shape, program, truth, claim in rows:
            results.append(Result(shape, program, truth, claim["status"], claim["reason"]))
    return results


def shrink(wrong: list[Result], language: str, node: str) -> list[Result]:
    """Simplifies each program for as long as its verdict stays wrong in the same way."""
    smallest = []
    while wrong:
        shapes = list(dict.fromkeys(shape for result in wrong for shape in result.shape.simpler()))
        still = {result.shape: result for result in examine(shapes, language, node) if result.wrong}
        smaller = []
        for result in wrong:
            options = (still[shape] for shape in result.shape.simpler() if shape in still)
            if found := next((option for option in options if option.status == result.status), None):
                smaller.append(found)
            else:
                smallest.append(result)
        wrong = smaller
    return smallest


def show_faults(wrong: list[Result], examples: int) -> None:
    groups = defaultdict(list)
    for result in wrong:
        groups[result.status, " + ".join(step.name for step in result.shape.steps)].append(result)
    for rank, ((status, steps), group) in enumerate(sorted(groups.items(), key=lambda item: -len(item[1]))):
        shapes = [result.shape for result in group]
        places = sorted({f"{each.context.kind} {each.context.name} ({each.sink.name})" for each in shapes})
        print(f"  {len(group)} wrongly {status}: {steps or 'no steps'}; in {', '.join(places)}")
        if rank < examples:
            least = min(group, key=lambda result: len(result.program.text))
            witness = f"; the sink got {least.truth.witness!r}" if least.truth.witness else ""
            print(f"    line {least.program.line}: {least.reason}{witness}")
            print(*(f"    | {line}" for line in least.program.text.splitlines() if line), sep="\n")


def show_counts(language: str, results: list[Result]) -> None:
    decided = sum(result.status in DECIDED for result in results)
    print(f"{language}: {len(results)} programs, {decided} decided, {sum(r.wrong for r in results)} wrong")
    for truth in ("unsafe", "constant", "held"):
        counts = Counter(result.status for result in results if result.truth.name == truth)
        print(f"  {counts.total()} {truth}: {counts['supported']} supported, {counts['refuted']} refuted")


def keep(results: list[Result], folder: Path) -> None:
    write([result.program for result in results], folder)
    findings = [finding(result.shape, result.program) for result in results]
    (folder / "findings.json").write_text(json.dumps(as_plain(findings), indent=1))
    with (folder / "results.tsv").open("w") as table:
        print("place\ttruth\tstatus\tcontext\tparts\twitness\treason", file=table)
        for result, found in zip(results, findings, strict=True):
            shape, truth = result.shape, result.truth
            parts = " ".join(part.name for part in (*shape.steps, shape.format, shape.sink))
            context, reason = f"{shape.context.kind} {shape.context.name}", " ".join(result.reason.split())
            row = (found.place, truth.name, result.status, context, parts, json.dumps(truth.witness), reason)
            print(*row, sep="\t", file=table)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=20_000, help="programs in each language")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--language", choices=LANGUAGES, action="append", help="may be repeated")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write the programs and results here")
    parser.add_argument("--examples", type=int, default=3, help="wrong programs to print in each language")
    parser.add_argument("--node", default="node", help="the Node.js to run programs with")
    arguments = parser.parse_args()

    everything = []
    for language in arguments.language or LANGUAGES:
        results = examine(generate(language, arguments.count, arguments.seed), language, arguments.node)
        everything += results
        show_counts(language, results)
        wrong = sorted((result for result in results if result.wrong), key=lambda r: len(r.shape.steps))
        if len(wrong) > MOST_SHRUNK:
            print(f"  of the {MOST_SHRUNK} shortest that are wrong:")
        show_faults(shrink(wrong[:MOST_SHRUNK], language, arguments.node), arguments.examples)
    if arguments.keep:
        keep(everything, arguments.keep)
    return 1 if any(result.wrong for result in everything) else 0


if __name__ == "__main__":
    raise SystemExit(main())
