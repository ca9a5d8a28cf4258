"""Accuracy and cost on Semgrep's findings in OWASP BenchmarkJava, beside only parsing the same files."""

import argparse
import csv
import json
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import built, case_status, check, evlock, measure, median, processor, tally

CATEGORIES = {
    "sqli": 89,
    "cmdi": 78,
    "pathtraver": 22,
    "xss": 79,
    "ldapi": 90,
    "xpathi": 643,
    "trustbound": 501,
}


def accuracy(sarif: Path, checkout: Path, list_misses: bool) -> None:
    with (checkout / "expectedresults-1.2.csv").open() as rows:
        labels = {
            row[0]: (CATEGORIES[row[1]], row[2] == "true") for row in csv.reader(rows) if row[1] in CATEGORIES
        }
    statuses = defaultdict(list)
    for claim in check(sarif, "--repo", checkout)["claims"]:
        case = Path(claim["location"]["source"]).stem
        if case in labels and f"CWE-{labels[case][0]}" in claim.get("cwe", []):
            statuses[case].append(claim["status"])
    tally(
        "OWASP",
        {case: (labels[case][1], case_status(found)) for case, found in statuses.items()},
        list_misses,
    )


def cost(sarif: Path, checkout: Path) -> None:
    log = json.loads(sarif.read_text())
    results = log["runs"][0]["results"]
    paths = {result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for result in results}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "files").write_text("\n".join(str(checkout / path) for path in sorted(paths)))
        peer, pairs = built("--example", "parse_only"), []
        for run in range(5):
            ours = measure([evlock(), "check", sarif, "--repo", checkout, "--out", f"all-{run}"], folder)
            pairs.append((ours, measure([peer, "files"], folder)))
        ours, parsing = (median(costs) for costs in zip(*pairs, strict=True))
        print(
            f"{len(results)} findings: {ours.cpu:.2f} s CPU, {ours.elapsed:.2f} s elapsed, "
            f"{ours.memory_mib:.0f} MiB"
        )
        print(
            f"parsing their {len(paths)} files: {parsing.cpu:.2f} s CPU; "
            f"ours is {ours.cpu / parsing.cpu:.2f} times that"
        )

        log["runs"][0]["results"] = results[:: len(results) // 10][:10]
        (folder / "ten.sarif").write_text(json.dumps(log))
        ten = measure([evlock(), "check", "ten.sarif", "--repo", checkout, "--out", "ten"], folder)
        read, there = len(list((folder / "ten/evidence").iterdir())), len(list(checkout.rglob("*.java")))
        print(f"10 findings: {ten.cpu:.2f} s CPU; {read} of {there} files opened for parsing or quoting")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sarif", type=Path)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--misses", action="store_true", help="list each miss, and skip the timing")
    arguments = parser.parse_args()
    accuracy(arguments.sarif, arguments.checkout, arguments.misses)
    if not arguments.misses:
        print(processor())
        cost(arguments.sarif.resolve(), arguments.checkout.resolve())


if __name__ == "__main__":
    main()
