"""Reads every SARIF file in the given folders, and counts its results a second way."""

import argparse
import json
import subprocess
from pathlib import Path

from harness import check


def results_in(path: Path) -> int:
    runs = json.loads(path.read_bytes())["runs"] or []
    results = [result for run in runs for result in run.get("results") or []]
    return sum(result.get("kind") not in ("pass", "notApplicable") for result in results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    paths = [path for folder in parser.parse_args().folders for path in sorted(folder.rglob("*"))]
    files = [
        path
        for path in paths
        if path.suffix == ".sarif" or path.suffix == ".json" and b'"runs"' in path.read_bytes()
    ]
    read = findings = 0
    for path in files:
        try:
            total = check(path)["summary"]["total"]
        except subprocess.CalledProcessError as refusal:
            print(f"exit {refusal.returncode}: {refusal.stderr.decode().strip()}")
            continue
        if total != results_in(path):
            print(f"{path}: {total} claims for {results_in(path)} results")
        read += 1
        findings += total
    print(f"{read} of {len(files)} files read, with {findings} findings")


if __name__ == "__main__":
    main()
