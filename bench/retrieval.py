"""Recall at 5 on brandonstarxel/chunking_evaluation, beside bm25s on the same passages.

    python bench/retrieval.py CHECKOUT      (needs bm25s and PyStemmer)

Recall is the share of a question's labelled bytes that its five passages cover, averaged over the questions.
"""

import csv
import hashlib
import importlib
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import built, evlock, measure, median, processor

Span = tuple[str, int, int]
NONSENSE = ("zorblax frumious quux", "What is the wibble of a snark's flibbertigibbet?", "xq7 zz9 plural z")


def recall(labels: list[list[Span]], found: list[list[Span]]) -> float:
    def covered(label: Span, spans: list[Span]) -> int:
        return sum(
            max(0, min(label[2], end) - max(label[1], start)) for doc, start, end in spans if doc == label[0]
        )

    shares = [
        sum(covered(label, spans) for label in wanted) / sum(end - start for _, start, end in wanted)
        for wanted, spans in zip(labels, found, strict=True)
    ]
    return statistics.mean(shares)


def by_bm25s(texts: list[str], questions: list[str], stemmer: Any) -> tuple[list[list[int]], float]:
    bm25s, started = importlib.import_module("bm25s"), time.perf_counter()
    index = bm25s.BM25()
    index.index(bm25s.tokenize(texts, stemmer=stemmer, show_progress=False), show_progress=False)
    asked = bm25s.tokenize(questions, stemmer=stemmer, show_progress=False)
    return index.retrieve(asked, k=5, show_progress=False)[0].tolist(), time.perf_counter() - started


def main() -> None:
    table = next(Path(sys.argv[1]).resolve().rglob("questions_df.csv"))
    folder = table.parent / "corpora"
    files = {path.name: path.read_bytes() for path in sorted(folder.iterdir())}
    texts = {name: content.decode() for name, content in files.items()}
    with table.open(newline="") as lines:
        rows = list(csv.DictReader(lines))
    questions = [row["question"] for row in rows]

    def in_bytes(name: str, span: Any) -> Span:
        return (
            name,
            len(texts[name][: span["start_index"]].encode()),
            len(texts[name][: span["end_index"]].encode()),
        )

    labels = [
        [in_bytes(row["corpus_id"] + ".md", span) for span in json.loads(row["references"])] for row in rows
    ]
    with tempfile.TemporaryDirectory() as scratch:
        spec, bundle = Path(scratch, "spec.json"), Path(scratch, "bundle")
        spec.write_text(json.dumps({"questions": [*questions, *NONSENSE]}))
        costs = []
        for _ in range(5):
            shutil.rmtree(bundle, ignore_errors=True)
            costs.append(
                measure([evlock(), "ask", "--spec", spec, "--corpus", folder, "--out", bundle], folder)
            )
        measure([evlock(), "bundle", "verify", bundle], folder)
        claims = json.loads((bundle / "verdict.json").read_text())["claims"]
        example = [str(built("--package", "evlock-corpus", "--example", "passages")), str(spec), *files]
        alone = [json.loads(subprocess.check_output(example, cwd=folder)) for _ in range(5)]

    found: list[list[Span]] = [[] for _ in (*questions, *NONSENSE)]
    for claim in claims:
        span = claim["supports"][0]
        if hashlib.sha256(files[span["source"]][span["start"] : span["end"]]).hexdigest() != span["sha256"]:
            raise SystemExit(f"{claim['id']} does not cite the bytes that it says")
        found[int(claim["id"].split("-")[0][1:]) - 1].append((span["source"], span["start"], span["end"]))
    passages: list[Span] = [(doc, start, end) for doc, start, end in alone[0]["passages"]]
    print(f"{processor()}; {len(questions)} questions, {len(passages)} passages, {len(claims)} spans checked")
    print(
        f"evlock: recall {recall(labels, found[: len(questions)]):.4f}; "
        f"{statistics.median(run['seconds'] for run in alone):.3f} s to read and retrieve, "
        f"{median(costs).elapsed:.3f} s with every claim checked and sealed; "
        f"{sum(not spans for spans in found[: len(questions)])} real and "
        f"{sum(not spans for spans in found[len(questions) :])} of {len(NONSENSE)} nonsense got no claim"
    )
    passage_texts = [files[doc][start:end].decode() for doc, start, end in passages]
    for name, stemmer in (
        ("bm25s", None),
        ("bm25s, stemmed", importlib.import_module("Stemmer").Stemmer("english")),
    ):
        runs = [by_bm25s(passage_texts, questions, stemmer) for _ in range(5)]
        theirs = [[passages[number] for number in numbers] for numbers in runs[0][0]]
        print(
            f"{name}: recall {recall(labels, theirs):.4f}; {statistics.median(run[1] for run in runs):.3f} s"
        )


if __name__ == "__main__":
    main()
