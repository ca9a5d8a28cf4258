"""What the benchmarks share: the release binary, and measuring one process."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

PROJECT = Path(__file__).resolve().parent.parent
Command = Sequence[str | Path]
STATUSES = ("supported", "refuted", "neither")


@dataclass(frozen=True)
class Cost:
    cpu: float
    elapsed: float
    memory_mib: float


@cache
def built(*target: str) -> Path:
    """Builds a release target, and gives its executable."""
    command = ["cargo", "build", "--release", "--quiet", "--message-format", "json", *target]
    output = subprocess.run(command, cwd=PROJECT, check=True, stdout=subprocess.PIPE, text=True).stdout
    return Path(next(filter(None, (json.loads(line).get("executable") for line in output.splitlines()))))


def evlock() -> Path:
    """The binary that `EVLOCK` names, or else a fresh release build."""
    return Path(os.environ["EVLOCK"]) if "EVLOCK" in os.environ else built("--bin", "evlock")


def measure(command: Command, folder: Path) -> Cost:
    """Runs a command that must succeed. Its peak memory includes that of the fork from Python."""
    started = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        raise SystemExit(f"{command} exited with {child.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1024)


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(
        statistics.median(cost.cpu for cost in costs),
        statistics.median(cost.elapsed for cost in costs),
        max(cost.memory_mib for cost in costs),
    )


def measure_check(arguments: Command, folder: Path) -> Cost:
    """Measures `evlock check`, and leaves its bundle as `folder/bundle`."""
    shutil.rmtree(folder / "bundle", ignore_errors=True)
    return measure([evlock(), "check", *arguments, "--out", "bundle"], folder)


def check(*arguments: str | Path) -> Any:
    """The verdict of `evlock check`, after its bundle has verified from another folder."""
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Path(scratch, "bundle")
        command: Command = [evlock(), "check", *arguments, "--out", bundle, "--format", "json"]
        output = subprocess.run(command, check=True, capture_output=True).stdout
        measure([evlock(), "bundle", "verify", bundle], Path(scratch))
        return json.loads(output)


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next(line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    return f"{name}, {os.cpu_count()} cores"


def case_status(statuses: Sequence[str]) -> str:
    """A case is supported if any of its findings is, and refuted only if all are."""
    if "supported" in statuses:
        return "supported"
    return "refuted" if set(statuses) == {"refuted"} else "neither"


def tally(name: str, cases: dict[str, tuple[bool, str]], list_misses: bool) -> None:
    """Prints how the true and the false cases came out."""
    for truth, wanted in ((True, "supported"), (False, "refuted")):
        statuses = {case: status for case, (real, status) in cases.items() if real == truth}
        counts = Counter(statuses.values())
        shares = [f"{counts[each]} {each} ({counts[each] / len(statuses):.1%})" for each in STATUSES]
        print(f"{name}, {len(statuses)} {str(truth).lower()} cases: {', '.join(shares)}")
        for case, status in statuses.items():
            if list_misses and status != wanted:
                print(f"  {case}: {status}")
