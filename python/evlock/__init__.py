"""Runs the evlock binary that came with this package, and returns its verdicts.

Each keyword is one of the command's flags: `fail_on=["supported"]` is `--fail-on=supported`. A verdict is
`verdict.json` as it stands, whose every field `evlock schema verdict` describes.
"""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import files
from pathlib import Path
from typing import Any, Literal, TypedDict, Union

__all__ = [
    "Claim",
    "Error",
    "Result",
    "Span",
    "Status",
    "Verdict",
    "ask",
    "binary",
    "case",
    "check",
    "triage",
    "verify",
]

Status = Literal["supported", "needs_approval", "unsupported", "unverifiable", "cited", "refuted"]
Word = Union[str, "os.PathLike[str]"]
Flag = Union[Word, bool, int, Iterable[Word], None]


class Span(TypedDict):
    source: str
    start: int
    end: int
    line: int
    sha256: str
    role: str


class Claim(TypedDict):
    id: str
    statement: str
    status: Status
    reason: str
    supports: list[Span]
    warnings: list[str]
    not_established: list[str]


class Verdict(TypedDict):
    run_id: str
    kind: str
    claims: list[Claim]
    warnings: list[str]
    summary: dict[str, int]


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    passed: bool
    """False if a claim has a status in `fail_on`."""

    @property
    def claims(self) -> list[Claim]:
        return self.verdict["claims"]


class Error(Exception):
    """An input could not be read (code 2), or the run could not finish (code 3)."""

    def __init__(self, message: str, code: int, output: Any) -> None:
        super().__init__(message)
        self.code = code
        self.output = output
        """What was printed all the same, such as the verdict on the other inputs; or None."""


@cache
def binary() -> Path:
    """The program that this package installed, whatever else is on the PATH."""
    for file in files("evlock") or []:
        if file.parts[-2:] == ("bin", "evlock"):
            return Path(str(file.locate())).resolve()
    raise FileNotFoundError("the evlock package has no binary; install it again")


def _run(command: list[str], inputs: Iterable[Word], flags: dict[str, Flag]) -> tuple[Any, bool]:
    words = [str(binary()), *command, "--format=json"]
    for name, value in flags.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif isinstance(value, (str, os.PathLike)):
            words.append(f"{flag}={os.fspath(value)}")
        elif isinstance(value, Iterable):
            words.extend(f"{flag}={os.fspath(item)}" for item in value)
        elif value is not None and value is not False:
            words.append(f"{flag}={value}")
    words += ["--", *(os.fspath(word) for word in inputs)]
    done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    output = json.loads(done.stdout) if done.stdout.strip() and done.returncode >= 0 else None
    if done.returncode not in (0, 1) or output is None:
        raise Error(done.stderr.decode(errors="replace").strip(), done.returncode, output)
    return output, done.returncode == 0


def check(*inputs: Word, **flags: Flag) -> Result:
    """`evlock check`, as in `check("scan.sarif", repo=".")`."""
    return Result(*_run(["check"], inputs, flags))


def triage(report: Word, **flags: Flag) -> Result:
    """`evlock triage`, as in `triage("report.md", repo=".")`."""
    return Result(*_run(["triage"], [report], flags))


def case(folder: Word, **flags: Flag) -> Result:
    """`evlock case run`, as in `case("incident", claims="claims.yml")`."""
    return Result(*_run(["case", "run"], [folder], flags))


def ask(question: str, **flags: Flag) -> Result:
    """`evlock ask`, as in `ask("How often?", corpus="policies", answer="answer.json")`."""
    return Result(*_run(["ask"], [question], flags))


def verify(bundle: Word, **flags: Flag) -> bool:
    """Whether the bundle is intact. One that can be verified only in part is an `Error`."""
    return _run(["bundle", "verify"], [bundle], flags)[1]
