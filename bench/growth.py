"""Measures each job at a usual size and at ten times that, on input that it makes."""

import json
import random
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import PROJECT, evlock, measure, processor

WORDS = [f"w{number}x" for number in range(20_000)]
HANDLER = '@app.route("/{0}")\ndef handler_{0}():\n    db.execute("SELECT {0} " + request.args["q"])\n'
HEAD = "import sqlite3\nfrom flask import Flask, request\napp = Flask('a')\ndb = sqlite3.connect('a')\n"


def traced_findings(folder: Path, count: int) -> list[str]:
    for file in range(count // 20):
        (folder / f"f{file}.py").write_text(HEAD + "".join(HANDLER.format(number) for number in range(20)))
    findings = [
        {"title": "SQL injection", "cwe": 89, "location": f"f{number // 20}.py:{7 + number % 20 * 3}"}
        for number in range(count)
    ]
    (folder / "findings.json").write_text(json.dumps(findings))
    measure([evlock(), "check", "findings.json", "--repo", ".", "--out", ".base"], folder)
    return ["check", "findings.json", "--repo", ".", "--baseline", ".base"]


def check_of_lines(folder: Path, lines: list[int]) -> list[str]:
    findings = [{"title": "SQL injection", "cwe": 89, "location": f"app.py:{line}"} for line in lines]
    (folder / "findings.json").write_text(json.dumps(findings))
    return ["check", "findings.json", "--repo", "."]


def findings_in_one_file(folder: Path, count: int) -> list[str]:
    (folder / "app.py").write_text(HEAD + "".join(HANDLER.format(number) for number in range(count)))
    return check_of_lines(folder, [7 + number * 3 for number in range(count)])


def repository_files(folder: Path, count: int) -> list[str]:
    """Each of a hundred findings needs the callers of its function, which takes a search of all files."""
    helper = 'def find_{0}(key):\n    db.execute("SELECT " + key)\n'
    (folder / "app.py").write_text(HEAD + "".join(helper.format(number) for number in range(100)))
    for number in range(count):
        names = "".join(f"    {word} = 1\n" for word in random.choices(WORDS, k=300))
        (folder / f"f{number}.py").write_text(f"import app\ndef job():\n{names}    app.find_{number}('1')\n")
    return check_of_lines(folder, [6 + number * 2 for number in range(100)])


def target_files(folder: Path, count: int) -> list[str]:
    shutil.copytree(PROJECT / "examples/triage", folder, dirs_exist_ok=True)
    (folder / "affected/more").mkdir()
    for number in range(count):
        (folder / f"affected/more/{number}.txt").write_text(" ".join(random.choices(WORDS, k=500)))
    return ["triage", "report.md", "--repo", "affected", "--cache", ".cache"]


def reports(folder: Path, count: int) -> list[str]:
    (folder / "reports").mkdir()
    for number in range(count):
        text = (PROJECT / "examples/triage/report.md").read_text()
        (folder / f"reports/{number}.md").write_text(f"{text}\nThis is report {number}.\n")
    return ["triage", "reports", "--repo", str(PROJECT / "examples/triage/affected"), "--cache", ".cache"]


def case_claims(folder: Path, count: int) -> list[str]:
    """Ten records for each claim, fifty claims to a file; every other claim is of the wrong host."""
    (folder / "case").mkdir()
    for file in range(count // 50):
        rows = (
            f"2026-03-02T12:00:00Z,WS-{file},process_start,C:\\a\\p{file}-{row}.exe\n" for row in range(500)
        )
        (folder / f"case/{file}.csv").write_text("timestamp,host,event,image\n" + "".join(rows))
    claims = [
        {
            "type": "executed",
            "host": f"WS-{number // 50 + number % 2}",
            "name": f"p{number // 50}-{number % 50}.exe",
        }
        for number in range(count)
    ]
    (folder / "claims.json").write_text(json.dumps(claims))
    return ["case", "run", "case", "--claims", "claims.json", "--cache", ".cache"]


def documents(folder: Path, count: int) -> list[str]:
    with (folder / "corpus.jsonl").open("w") as corpus:
        for number in range(count):
            text = f"Document {number}. " + " ".join(random.choices(WORDS, k=500))
            corpus.write(json.dumps({"doc_id": str(number), "text": text}) + "\n")
    return ["ask", "w1x w2x w3x", "--corpus", "corpus.jsonl"]


def citations(folder: Path, count: int) -> list[str]:
    documents(folder, count // 2)
    cited = ({"doc_id": str(number // 2), "quote": f"Document {number // 2}."} for number in range(count))
    (folder / "answer.json").write_text(
        json.dumps([{"statement": "It is", "citations": [one]} for one in cited])
    )
    return ["ask", "--answer", "answer.json", "--corpus", "corpus.jsonl"]


JOBS: list[tuple[str, Callable[[Path, int], list[str]], int]] = [
    ("`check`, traced findings against a baseline", traced_findings, 1000),
    ("`check`, traced findings in one file", findings_in_one_file, 200),
    ("`check`, files in the repository", repository_files, 1000),
    ("`triage`, files in the target", target_files, 1000),
    ("`triage`, reports in a folder", reports, 4),
    ("`case run`, claims, with ten records each", case_claims, 2000),
    ("`ask`, documents of 3.7 KB", documents, 3000),
    ("`ask --answer`, citations", citations, 1000),
]


def main() -> None:
    random.seed(8)
    print(f"{processor()}\n| Job | Usual size | Its cost | Ten times that |")
    for name, make, usual in JOBS:
        cells = []
        for count in (usual, 10 * usual):
            with tempfile.TemporaryDirectory() as scratch:
                cost = measure([evlock(), *make(Path(scratch), count), "--out", ".out"], Path(scratch))
                cells.append(f"{cost.cpu:.2f} s, {cost.memory_mib:.0f} MiB")
        print(f"| {name} | {usual:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
