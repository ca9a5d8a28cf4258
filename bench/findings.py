"""Code findings as the tracing benchmarks hold them, and one `evlock check` for many of them."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Command, evlock

DECIDED = ("supported", "refuted")


@dataclass(frozen=True)
class Region:
    """The rest of a scanner's place. Columns count characters from 1, and the end is exclusive."""

    column: int
    end_line: int
    end_column: int


@dataclass(frozen=True)
class Finding:
    file: str
    line: int
    cwe: str
    region: Region | None = None
    rule: str = ""
    entry_points: tuple[str, ...] = ()

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


def read_sarif(path: Path) -> list[Finding]:
    """The results whose rule has a CWE tag."""
    findings = []
    for run in json.loads(path.read_text())["runs"]:
        cwes = {
            rule["id"]: tag.split(":")[0]
            for rule in run["tool"]["driver"]["rules"]
            for tag in reversed(rule.get("properties", {}).get("tags", []))
            if tag.startswith("CWE-")
        }
        for result in run["results"]:
            place, rule = result["locations"][0]["physicalLocation"], result["ruleId"]
            at = place["region"]
            region = None
            if "startColumn" in at and "endColumn" in at:
                region = Region(at["startColumn"], at.get("endLine", at["startLine"]), at["endColumn"])
            if rule in cwes:
                file = place["artifactLocation"]["uri"]
                findings.append(Finding(file, at["startLine"], cwes[rule], region, rule))
    return findings


def read_plain(path: Path) -> list[Finding]:
    findings = []
    for item in json.loads(path.read_text()):
        file, line = item["location"].rsplit(":", 1)
        findings.append(Finding(file, int(line), item["cwe"], None, "", tuple(item.get("entry_points", ()))))
    return findings


def as_plain(findings: Sequence[Finding]) -> list[Any]:
    return [
        {
            "finding_id": f"F-{number}",
            "location": finding.place,
            "cwe": finding.cwe,
            "evidence": "Untrusted input reaches this call",
            "reasoning": finding.cwe,
            "entry_points": finding.entry_points,
        }
        for number, finding in enumerate(findings)
    ]


def as_sarif(findings: Sequence[Finding]) -> Any:
    def result(finding: Finding) -> Any:
        region = {"startLine": finding.line}
        if at := finding.region:
            region |= {"startColumn": at.column, "endLine": at.end_line, "endColumn": at.end_column}
        place = {"artifactLocation": {"uri": finding.file}, "region": region}
        return {
            "ruleId": finding.rule,
            "message": {"text": finding.rule},
            "locations": [{"physicalLocation": place}],
        }

    cwes = {finding.rule: finding.cwe for finding in findings}
    rules = [{"id": rule, "properties": {"tags": [cwe]}} for rule, cwe in cwes.items()]
    run = {"tool": {"driver": {"name": "scanner", "rules": rules}}, "results": list(map(result, findings))}
    return {"version": "2.1.0", "runs": [run]}


def judge(findings: Sequence[Finding], repo: Path) -> list[Any]:
    """One claim for each finding, in order. A scanner's findings go as SARIF, since only that has columns."""
    if not findings:
        return []
    with tempfile.TemporaryDirectory() as scratch:
        listed, bundle = Path(scratch, "findings.json"), Path(scratch, "bundle")
        listed.write_text(json.dumps(as_sarif(findings) if findings[0].rule else as_plain(findings)))
        command: Command = [evlock(), "check", listed, "--repo", repo, "--out", bundle, "--format", "json"]
        done = subprocess.run(command, capture_output=True)
    if done.returncode != 0:
        raise SystemExit(f"evlock exited with {done.returncode} on {repo}: {done.stderr.decode()}")
    claims: list[Any] = json.loads(done.stdout)["claims"]
    for finding, claim in zip(findings, claims, strict=True):
        if "location" in claim and claim["location"]["source"] != finding.file:
            raise SystemExit(f"the claims on {repo} are not in the order of their findings")
    return claims
