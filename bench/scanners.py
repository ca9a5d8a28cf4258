"""Counts the findings of scanners' reports with evlock, and with a few lines of Python for each tool.

Usage: scanners.py SCANS
SCANS is `unittests/scans` of DefectDojo, which has a folder of samples for each tool.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from harness import evlock


def under(value: Any, *keys: str) -> int:
    """How many items lie, at any depth, in lists with one of these keys, and are not groups of results."""
    if isinstance(value, list):
        return sum(under(item, *keys) for item in value)
    if not isinstance(value, dict):
        return 0
    lists = [value[key] for key in keys if isinstance(value.get(key), list)]
    own = sum("Kind" not in item for one in lists for item in one)
    return own + under(list(value.values()), *keys)


def listed(*keys: str) -> Callable[[str], int]:
    return lambda text: under(json.loads(text), *keys)


def items(text: str) -> int:
    try:
        whole = json.loads(text)
    except json.JSONDecodeError:
        return sum(bool(line.strip()) for line in text.splitlines())
    return 1 if isinstance(whole, dict) else len(whole or [])


def elements(name: str) -> Callable[[str], int]:
    return lambda text: len(ElementTree.fromstring(text).findall(f".//{name}"))


COUNTERS: dict[str, Callable[[str], int]] = {
    "anchore_grype": listed("matches"),
    "bandit": listed("results"),
    "burp": elements("issue"),
    "burp_api": listed("issue_events"),
    "burp_dastardly": elements("failure"),
    "gitleaks": items,
    "gosec": listed("Issues"),
    "nmap": elements("port"),
    "nuclei": items,
    "osv_scanner": listed("vulnerabilities"),
    "trivy": listed("Vulnerabilities", "Misconfigurations", "Secrets", "Licenses"),
    "trufflehog": items,
    "trufflehog3": items,
    "zap": elements("alertitem"),
}


def main() -> None:
    outcomes: Counter[str] = Counter()
    statuses: Counter[str] = Counter()
    for tool, count in COUNTERS.items():
        for sample in sorted(Path(sys.argv[1], tool).iterdir()):
            with tempfile.TemporaryDirectory() as scratch:
                declared = ["--empty-as", tool] if tool in ("nuclei", "gitleaks") else []
                command = [str(evlock()), "check", str(sample), *declared, "--format", "json", "--out", "b"]
                done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
                if done.returncode == 0:
                    subprocess.run(
                        [evlock(), "bundle", "verify", "b"], cwd=scratch, capture_output=True, check=True
                    )
            verdict = json.loads(done.stdout or "{}")
            if not verdict or sample.stat().st_size == 0 and verdict["inputs"][0].get("scan_failure"):
                outcome, remark = "refused", done.stderr.strip() or verdict["warnings"][0]
            else:
                ours, theirs = len(verdict["claims"]), count(sample.read_text())
                outcome, remark = ("agree", "") if ours == theirs else ("differ", f"{ours}, and not {theirs}")
                statuses.update(f"{tool} {claim['status']}" for claim in verdict["claims"])
            outcomes[outcome] += 1
            if remark:
                print(f"{tool}/{sample.name}: {remark[:200]}")
    print(dict(outcomes), dict(statuses), sep="\n")


if __name__ == "__main__":
    main()
