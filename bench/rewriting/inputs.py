"""The command line that the checks by rewriting share."""

import argparse
import random
from collections import defaultdict
from pathlib import Path

from findings import Finding, read_plain, read_sarif
from labels import rows_by_checkout


def read_findings(listed: Path, repo: Path) -> list[tuple[Path, Finding]]:
    if listed.suffix == ".csv":
        return [(tree, row.finding) for tree, rows in rows_by_checkout(listed, repo).items() for row in rows]
    return [(repo, finding) for finding in (read_sarif if listed.suffix == ".sarif" else read_plain)(listed)]


def findings_by_repo(description: str | None) -> tuple[dict[Path, list[Finding]], int]:
    """The findings that the command line chose, and its seed."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("findings", type=Path, help="SARIF, a labelled table, or a folder of kept programs")
    parser.add_argument("repo", type=Path, nargs="?", help="the checkout, or the table's folder of copies")
    parser.add_argument("--sample", type=int, metavar="N", help="take only this many of the findings")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if arguments.findings.is_dir():
        found = read_findings(arguments.findings / "findings.json", arguments.findings)
    elif arguments.repo:
        found = read_findings(arguments.findings, arguments.repo)
    else:
        parser.error("these findings need their repo")
    if arguments.sample is not None:
        found = random.Random(arguments.seed).sample(found, min(arguments.sample, len(found)))
    by_repo = defaultdict(list)
    for repo, finding in found:
        by_repo[repo].append(finding)
    return by_repo, arguments.seed
