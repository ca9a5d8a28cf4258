"""Makes refuted code unsafe, in copies; it must stop being refuted. Exits with 1 if it does not.

Input takes the place of each operand of the sink in turn, of each constant that the verdict rests on, and of
its guards and sanitisers. A mutant counts as `defended` if its verdict now cites a second defence, if a
freed condition only chose among what is still cited, if any text is harmless where it lands, or if the
reported value reached no sink to begin with.
"""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from findings import judge
from rewriting.copies import edited, judge_variants, moved
from rewriting.inputs import findings_by_repo
from rewriting.mutants import Mutant, Site, mutants, role
from rewriting.source import Source, read

HOLDS_FOR_ANY_TEXT = ("the reply has a type", "whatever it holds", "the ORM only compares")
REACHES_NO_SINK = "no call takes input from here"
OUTCOMES = ("supported", "open", "defended", "fault")


def grounds(claim: Any) -> list[tuple[str, int, int]]:
    spans = (span for span in claim["supports"] if span["role"] == "safe")
    return [(span["source"], span["start"], span["end"]) for span in spans]


def defends(mutant: Mutant, ground: tuple[str, int, int], before: Any, repo: Path) -> bool:
    """Whether a span that the mutant's verdict cites may be a true reason why it is still safe."""
    file, start, end = ground
    edits = mutant.variant.files.get(file, ())
    if any(0 <= start - moved(edit.start, edits) < len(edit.text) for edit in edits):
        return False
    if mutant.kind == "guard":
        return True
    if any(file == source and start == moved(at, edits) for source, at, _ in grounds(before)):
        return False
    if mutant.kind != "operand":
        return True
    # Nothing stands between an operand and its sink, but a second condition may keep the sink from running.
    source = Source(edited(read(repo / file).text, edits), read(repo / file).language)
    tokens = source.between(start, end)
    return bool(tokens) and role(Site(file, source, tokens)) == "condition"


def outcome(mutant: Mutant, before: Any, after: Any, repo: Path) -> str:
    if after["status"] != "refuted":
        return "supported" if after["status"] == "supported" else "open"
    notes = (span.get("note", "") for span in after["supports"])
    is_unused = all(claim["reason"].startswith(REACHES_NO_SINK) for claim in (before, after))
    if is_unused or any(note.startswith(HOLDS_FOR_ANY_TEXT) for note in notes):
        return "defended"
    return "defended" if any(defends(mutant, each, before, repo) for each in grounds(after)) else "fault"


def main() -> int:
    by_repo, _ = findings_by_repo(__doc__)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    refuted = unchanged = 0
    for repo, findings in by_repo.items():
        made = []
        for finding, claim in zip(findings, judge(findings, repo), strict=True):
            if claim["status"] == "refuted":
                own = [(mutant, claim) for mutant in mutants(finding, claim, repo)]
                made += own
                refuted += 1
                unchanged += not own
        claims = judge_variants([mutant.variant for mutant, _ in made], repo)
        for (mutant, before), after in zip(made, claims, strict=True):
            result = outcome(mutant, before, after, repo)
            counts[mutant.kind][result] += 1
            if result == "fault":
                place = repo / mutant.variant.finding.place
                print("fault", mutant.kind, place, mutant.change, after["reason"], sep="\t")
    print(f"{refuted} refuted findings, {unchanged} of them with no mutant")
    for kind, count in sorted(counts.items()):
        print(f"{count.total()} {kind} mutants: {', '.join(f'{count[each]} {each}' for each in OUTCOMES)}")
    return 1 if any(count["fault"] for count in counts.values()) else 0


if __name__ == "__main__":
    raise SystemExit(main())
