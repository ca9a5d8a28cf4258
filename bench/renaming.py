"""Renames local variables and parameters, in copies; no status may change. Exits with 1 if one does."""

import random
import re
from collections import Counter
from functools import cache
from itertools import chain, count
from pathlib import Path

from findings import judge
from rewriting import braced_locals, python_locals
from rewriting.copies import Edit, Edits, Variant, judge_variants
from rewriting.inputs import findings_by_repo
from rewriting.source import is_code, read

STYLES = {
    "neutral": "",
    "reassuring": "safe valid sanitized escaped trusted clean allowed constant is_valid whitelist checked id",
    "alarming": "request req ctx res response params query body user_input payload args event db cursor",
}


@cache
def renames(repo: Path, file: str, style: str, seed: int) -> Edits:
    """Gives each local name another that nothing else in the file has."""
    if not is_code(file):
        return ()
    source = read(repo / file)
    in_python = source.language == "python"
    offsets = python_locals.local_names(source, repo) if in_python else braced_locals.local_names(source)
    taken = set(re.findall(r"(?<![\w.])\w+|(?<=\.\.\.)\w+", source.text)) - set(offsets)
    old, misleading = sorted(offsets), STYLES[style].split()
    dice = random.Random(f"{file} {seed}")
    dice.shuffle(old)
    dice.shuffle(misleading)
    numbered = (
        f"{misleading[number % len(misleading)] if misleading else 'n'}{number}" for number in count()
    )
    fresh = (name for name in chain(misleading, numbered) if name not in taken)
    new = dict(zip(old, fresh, strict=False))
    return tuple(Edit(at, at + len(name), new[name]) for name in old for at in offsets[name])


def main() -> int:
    by_repo, seed = findings_by_repo(__doc__)
    counts: dict[str, Counter[str]] = {style: Counter() for style in STYLES}
    for repo, findings in by_repo.items():
        made = []
        claims = judge(findings, repo)
        for style in STYLES:
            for finding, claim in zip(findings, claims, strict=True):
                files = {file: renames(repo, file, style, seed) for file in claim.get("files_read", ())}
                if any(files.values()):
                    made.append((style, Variant(finding, files), claim))
        claims = judge_variants([variant for _, variant, _ in made], repo)
        for (style, variant, before), after in zip(made, claims, strict=True):
            counts[style]["renamed"] += 1
            if before["status"] != after["status"]:
                counts[style]["changed"] += 1
                place, change = repo / variant.finding.place, f"{before['status']} to {after['status']}"
                print("fault", style, place, change, before["reason"], after["reason"], sep="\t")
    total = sum(map(len, by_repo.values()))
    for style, tally in counts.items():
        print(f"{style} names: {tally['renamed']} of {total} findings renamed, {tally['changed']} changed")
    return 1 if any(tally["changed"] for tally in counts.values()) else 0


if __name__ == "__main__":
    raise SystemExit(main())
