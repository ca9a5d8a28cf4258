"""Measures the peak memory of checking and verifying a large backlog, and how soon a larger is refused."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from growth import HANDLER, HEAD
from harness import evlock, measure, processor

COUNT = 100_000
IN_A_FILE = 20


def plain(folder: Path, count: int) -> None:
    (folder / "app.py").write_text("x = 1\n")
    with (folder / "scan.json").open("w") as scan:
        for number in range(count):
            finding = {"finding_id": f"F{number}", "location": "app.py:1", "evidence": "x", "reasoning": "y"}
            scan.write(json.dumps(finding) + "\n")


def traced(folder: Path, count: int) -> None:
    """Written result by result, since this process's memory counts towards its child's."""
    rule = {"id": "python.flask.security.injection.tainted-sql-string", "properties": {"tags": ["CWE-89"]}}
    head, tail = json.dumps({"runs": [{"tool": {"driver": {"rules": [rule]}}, "results": ["@"]}]}).split(
        '"@"'
    )
    with (folder / "scan.json").open("w") as scan:
        for number in range(count):
            path, index = f"f{number // IN_A_FILE}.py", number % IN_A_FILE
            if index == 0:
                (folder / path).write_text(HEAD + "".join(map(HANDLER.format, range(IN_A_FILE))))
            place = {"artifactLocation": {"uri": path}, "region": {"startLine": 7 + index * 3}}
            message = {
                "text": "User input is used to build an SQL string. Use a parameterised query instead."
            }
            result = {"ruleId": rule["id"], "message": message, "locations": [{"physicalLocation": place}]}
            scan.write(("," if number else head) + json.dumps(result))
        scan.write(tail)


def main() -> None:
    print(processor())
    print("| Findings | `check` | `bundle verify` | `check --baseline` |\n|---|--:|--:|--:|")
    inputs: list[tuple[str, Callable[[Path, int], None]]] = [("plain", plain), ("SARIF, all traced", traced)]
    for name, make in inputs:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            make(folder, COUNT)
            check = ["check", "scan.json", "--repo", ".", "--out"]
            commands = (
                [*check, ".out"],
                ["bundle", "verify", ".out"],
                [*check, ".next", "--baseline", ".out"],
            )
            costs = [measure([evlock(), *command], folder) for command in commands]
            cells = " | ".join(f"{cost.memory_mib:.0f} MiB, {cost.elapsed:.1f} s" for cost in costs)
            print(f"| {COUNT:,}, {name} | {cells} |")
    with tempfile.TemporaryDirectory() as scratch:
        plain(Path(scratch), 10 * COUNT)
        started = time.perf_counter()
        code = subprocess.run([evlock(), "check", "scan.json"], cwd=scratch, capture_output=True).returncode
        print(f"\n{10 * COUNT:,} findings: exit {code} in {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    main()
