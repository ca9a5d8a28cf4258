"""Makes refuted code unsafe, in copies; it must stop being refuted. Exits with 1 if it does not.

Input takes the place of each operand of the sink in turn, of each constant that the verdict rests on, and of
its guards and sanitisers. Only the first kind is unsafe for certain. The others count as `defended` if the
verdict now cites a second defence, or if a freed condition only chose among what is still cited.
"""

from collections import Counter, defaultdict
from typing import Any

from findings import judge
from rewriting.copies import judge_variants, moved
from rewriting.inputs import findings_by_repo
from rewriting.mutants import Mutant, mutants

OUTCOMES = ("supported", "open", "defended", "fault")


def outcome(mutant: Mutant, before: Any, after: Any) -> str:
    if after["status"] != "refuted":
        return "supported" if after["status"] == "supported" else "open"
    files = mutant.variant.files
    known = {
        (span["source"], moved(span["start"], files.get(span["source"], ())))
        for span in before["supports"]
        if span["role"] == "safe"
    }
    cited = {(span["source"], span["start"]) for span in after["supports"] if span["role"] == "safe"}
    freed = {(file, moved(edit.start, edits)) for file, edits in files.items() for edit in edits}
    grounds = {"operand": set(), "guard": cited - freed}.get(mutant.kind, cited - known)
    return "defended" if grounds else "fault"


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
            result = outcome(mutant, before, after)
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
