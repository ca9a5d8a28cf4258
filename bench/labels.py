"""Reads the two labelled sets: alerts on production apps, and CVEs before and after their fixes."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from findings import Finding, Region


@dataclass(frozen=True)
class Row:
    name: str
    label: str
    real: bool
    finding: Finding


def alert(row: dict[str, str]) -> Iterator[tuple[str, Row]]:
    region = None
    if row["column"]:
        region = Region(int(row["column"]), int(row["end_line"]), int(row["end_column"]))
    finding = Finding(row["file"], int(row["line"]), row["cwe"], region, row["rule"])
    yield row["commit"], Row(row["repo"], row["label"], row["label"] == "real", finding)


def cve(row: dict[str, str]) -> Iterator[tuple[str, Row]]:
    """Some input still gets through a partial fix, so it is real. A sink that is gone has no place."""
    for state, label in (("vulnerable", f"vulnerable, {row['entry']}"), ("fixed", f"{row['fix']} fix")):
        if file := row[f"{state}_file"]:
            line, entry_points = int(row[f"{state}_line"]), tuple(row["entry_points"].split())
            finding = Finding(file, line, f"CWE-{row['cwe']}", entry_points=entry_points)
            yield row[f"{state}_commit"], Row(row["cve"], label, label != "whole fix", finding)


def rows_by_checkout(table: Path, copies: Path) -> dict[Path, list[Row]]:
    """Each commit's work tree is `copies/OWNER/NAME/COMMIT`."""
    rows = defaultdict(list)
    with table.open(newline="") as lines:
        for line in csv.DictReader(lines):
            for commit, row in (cve if "cve" in line else alert)(line):
                rows[copies / line["repo"] / commit].append(row)
    if missing := [str(checkout) for checkout in rows if not checkout.is_dir()]:
        raise SystemExit(f"{table} needs these work trees: {', '.join(missing)}")
    return rows
