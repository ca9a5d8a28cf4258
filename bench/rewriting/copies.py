"""Judges edited code in a copy of its repository, with as many variants in each run as do not meet."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from findings import Finding, Region, judge

from rewriting.source import ENCODING, read


@dataclass(frozen=True, order=True)
class Edit:
    """It keeps the number of lines, and overlaps no other edit."""

    start: int
    end: int
    text: str


Edits = tuple[Edit, ...]


@dataclass(frozen=True)
class Variant:
    finding: Finding
    # Every file that the verdict read, with no edits where it must stay as it is.
    files: dict[str, Edits]


def edited(text: str, edits: Edits) -> str:
    for edit in sorted(edits, reverse=True):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text


def moved(offset: int, edits: Edits) -> int:
    """An offset within an edit goes to the edit's start."""
    offset = next((edit.start for edit in edits if edit.start < offset < edit.end), offset)
    return offset + sum(len(edit.text) - (edit.end - edit.start) for edit in edits if edit.end <= offset)


def relocated(variant: Variant, repo: Path) -> Finding:
    finding, edits = variant.finding, variant.files.get(variant.finding.file)
    if not finding.region or not edits:
        return finding
    before = read(repo / finding.file).text
    after = edited(before, edits)

    def place(line: int, column: int) -> tuple[int, int]:
        offset = moved(sum(len(each) + 1 for each in before.split("\n")[: line - 1]) + column - 1, edits)
        return after.count("\n", 0, offset) + 1, offset - after.rfind("\n", 0, offset)

    line, column = place(finding.line, finding.region.column)
    end = place(finding.region.end_line, finding.region.end_column)
    return replace(finding, line=line, region=Region(column, *end))


def rounds(variants: Sequence[Variant]) -> list[tuple[dict[str, Edits], list[int]]]:
    planned: list[tuple[dict[str, Edits], list[int]]] = []
    for index, variant in enumerate(variants):
        for files, members in planned:
            if all(files.get(file, edits) == edits for file, edits in variant.files.items()):
                files.update(variant.files)
                members.append(index)
                break
        else:
            planned.append((dict(variant.files), [index]))
    return planned


def judge_variants(variants: Sequence[Variant], repo: Path) -> list[Any]:
    if not variants:
        return []
    claims: dict[int, Any] = {}
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, "repo")
        shutil.copytree(repo, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        for files, members in rounds(variants):
            changed = [file for file, edits in files.items() if edits]
            for file in changed:
                # A link would lead the edit out of the copy.
                (copy / file).unlink()
                (copy / file).write_bytes(edited(read(repo / file).text, files[file]).encode(ENCODING))
            findings = [relocated(variants[index], repo) for index in members]
            claims.update(zip(members, judge(findings, copy), strict=True))
            for file in changed:
                shutil.copyfile(repo / file, copy / file)
    return [claims[index] for index in range(len(variants))]
