"""Accuracy on the language-feature cases of alipay/ant-application-security-testing-benchmark.

Each call of a case's sink is one finding. A case with no such call gets one where it names the source.
"""

import argparse
import json
import re
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import case_status, check, tally

SUITES = {"sast-java": "java", "sast-js": "js", "sast-go": "go", "sast-python3": "py"}
CASE = re.compile(r"\w+_[TF](?![A-Za-z])")
SINK = re.compile(
    r"(?<!def )(?<!function )(?<!func )\b(_*taint_sink|exec|SinkUtil\.sink|CmdUtil\.run|doGet|execSql)\("
)
SOURCE = re.compile(r"taint_src|@RequestParam|@PathVariable|@RequestBody|HttpServletRequest \w")


def lines_matching(pattern: re.Pattern[str], files: list[Path], suite: Path) -> list[str]:
    return [
        f"{file.relative_to(suite)}:{number}"
        for file in files
        for number, line in enumerate(file.read_text(errors="replace").split("\n"), 1)
        if pattern.search(line) and not line.lstrip().startswith(("//", "#", "*", "/*"))
    ]


def score(suite: Path, extension: str, list_misses: bool) -> None:
    files = defaultdict(list)
    for file in sorted(suite.rglob(f"*.{extension}")):
        if case := CASE.search(path := str(file.relative_to(suite))):
            files[path[: case.end()]].append(file)
    findings = [
        {"finding_id": f"{number} {place}", "location": place, "verification_hint": "execution_trace"}
        for number, own in enumerate(files.values())
        for place in lines_matching(SINK, own, suite) or lines_matching(SOURCE, own, suite)[:1]
    ]
    with tempfile.NamedTemporaryFile("w", suffix=".json") as listed:
        json.dump(findings, listed)
        listed.flush()
        claims = check(listed.name, "--repo", suite, "--models", Path(__file__).with_name("alipay.yml"))[
            "claims"
        ]
    by_case = defaultdict(list)
    for claim in claims:
        by_case[int(claim["id"].split()[0])].append(claim)
    cases = {}
    for number, case_name in enumerate(files):
        label = f"{case_name} ({by_case[number][0]['reason']})" if by_case[number] else case_name
        cases[label] = (case_name.endswith("T"), case_status([claim["status"] for claim in by_case[number]]))
    tally(suite.name, cases, list_misses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--misses", action="store_true", help="list each miss")
    arguments = parser.parse_args()
    for suite, extension in SUITES.items():
        score(arguments.checkout / suite, extension, arguments.misses)


if __name__ == "__main__":
    main()
