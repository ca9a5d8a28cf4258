"""Pins the labelled spans of brandonstarxel/chunking_evaluation, and refuses each once it is changed."""

import argparse
import csv
import json
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harness import check


def changed(quote: str) -> Iterator[str]:
    """The quote with its first digit changed, and with its middle word changed."""
    if digit := re.search(r"[0-9]", quote):
        yield f"{quote[: digit.start()]}{(int(digit[0]) + 1) % 10}{quote[digit.end() :]}"
    words = list(re.finditer(r"\w+", quote))
    word = words[len(words) // 2]
    yield f"{quote[: word.start()]}{'never' if word[0] != 'never' else 'always'}{quote[word.end() :]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    questions = next(parser.parse_args().checkout.rglob("questions_df.csv"))
    corpora = {path.stem: path.read_bytes().decode() for path in (questions.parent / "corpora").iterdir()}
    with questions.open(newline="") as rows:
        labels = [
            (row["corpus_id"], span) for row in csv.DictReader(rows) for span in json.loads(row["references"])
        ]
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        shutil.copytree(questions.parent / "corpora", root / "evidence")
        (root / "findings").mkdir()
        for number, (corpus, span) in enumerate(labels):
            for variant, quote in enumerate([span["content"], *changed(span["content"])]):
                metadata = {"evidence_manifest": [{"path": f"evidence/{corpus}.md", "quote": quote}]}
                (root / f"findings/{number}-{variant}.md").write_text(f"---\n{json.dumps(metadata)}\n---\n")
        claims = {claim["id"]: claim for claim in check(root / "findings", "--root", root)["claims"]}

    found: Counter[str] = Counter()
    for number, (corpus, span) in enumerate(labels):
        claim = claims.pop(f"{number}-0")
        wanted = tuple(len(corpora[corpus][: span[edge]].encode()) for edge in ("start_index", "end_index"))
        pinned = wanted in [(support["start"], support["end"]) for support in claim["supports"]]
        found[claim["checks"][-1]["code"] if pinned else "missed"] += 1
    accepted = [name for name, claim in claims.items() if claim["status"] != "unsupported"]
    print(f"{len(labels)} labelled spans: {dict(found)}")
    print(f"{len(claims)} changed quotes: {len(accepted)} accepted {accepted or ''}")


if __name__ == "__main__":
    main()
