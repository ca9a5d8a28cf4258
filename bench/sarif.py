"""Reads every SARIF file in the given folders, and counts its results a second way. Then exports each,
validates that against the official schema (this needs jsonschema) and GitHub's rules, and reads it back."""

import argparse
import importlib
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness import Command, check, evlock

KEPT = ("id", "statement", "tool", "rule", "severity", "cwe", "status", "location")


def results_in(path: Path) -> int:
    runs = json.loads(path.read_bytes())["runs"] or []
    results = [result for run in runs for result in run.get("results") or []]
    present = [result for result in results if result.get("baselineState") != "absent"]
    return sum(result.get("kind") not in ("pass", "notApplicable") for result in present)


def github_faults(sarif: Any) -> Iterator[str]:
    for run in sarif["runs"]:
        for rule in run["tool"]["driver"]["rules"]:
            texts = [rule[key]["text"] for key in ("shortDescription", "fullDescription")]
            if not all(0 < len(text) <= 1024 for text in texts) or not rule["help"]["text"]:
                yield f"the descriptions of {rule['id']}"
            if len(rule["properties"]["tags"]) > 20 or len(rule.get("name", "")) > 255:
                yield f"the tags or name of {rule['id']}"
        for result in run["results"]:
            places = [location["physicalLocation"] for location in result["locations"]]
            if (
                not 0 < len(places) <= 1000
                or not result["message"]["text"]
                or not result["partialFingerprints"]
            ):
                yield f"a result of {result['ruleId']}"
            if any(
                ":" in place["artifactLocation"]["uri"] or place["region"]["startLine"] < 1
                for place in places
            ):
                yield f"a location of {result['ruleId']}"


def export_faults(path: Path, flags: Command, verdict: Any, validator: Any) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        command: Command = [evlock(), "check", path, *flags, "--format", "sarif", "--out", f"{scratch}/b"]
        exported = Path(scratch, "exported.sarif")
        exported.write_bytes(subprocess.run(command, check=True, capture_output=True).stdout)
        sarif, again = json.loads(exported.read_bytes()), check(exported, *flags)
    faults = [error.message for error in validator.iter_errors(sarif)] + list(github_faults(sarif))
    for first, second in zip(verdict["claims"], again["claims"], strict=True):
        faults += [
            f"{first['id']} reads back with another {key}"
            for key in KEPT
            if first.get(key) != second.get(key)
        ]
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schema", type=Path, help="sarif-schema-2.1.0.json, from oasis-tcs/sarif-spec")
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--repo", type=Path)
    arguments, jsonschema = parser.parse_args(), importlib.import_module("jsonschema")
    validator = jsonschema.Draft4Validator(json.loads(arguments.schema.read_bytes()))
    flags = ["--repo", arguments.repo] if arguments.repo else []
    paths = [path for folder in arguments.folders for path in sorted(folder.rglob("*"))]
    files = [
        path
        for path in paths
        if path.suffix == ".sarif" or path.suffix == ".json" and b'"runs"' in path.read_bytes()
    ]
    read = findings = sound = 0
    for path in files:
        try:
            verdict = check(path, *flags)
        except subprocess.CalledProcessError as refusal:
            print(f"exit {refusal.returncode}: {refusal.stderr.decode().strip()}")
            continue
        if (total := verdict["summary"]["total"]) != results_in(path):
            print(f"{path}: {total} claims for {results_in(path)} results")
        if faults := export_faults(path, flags, verdict, validator):
            print(f"{path}: {len(faults)} faults in its export, such as: {faults[0][:200]}")
        read, findings, sound = read + 1, findings + total, sound + (not faults)
    print(f"{read} of {len(files)} files read, with {findings} findings; {sound} exports are sound")


if __name__ == "__main__":
    main()
