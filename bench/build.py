"""Times a clean release build beside a fully optimised one, and then runs the same jobs with both."""

import argparse
import os
import random
import shutil
import tempfile
import tomllib
from collections.abc import Sequence
from pathlib import Path

from growth import JOBS
from harness import PROJECT, measure, processor

RUNS = 7


def full_optimisation() -> list[str]:
    tuned = tomllib.loads((PROJECT / "Cargo.toml").read_text())["profile"]["release"]["package"]
    settings = ['lto="fat"', "opt-level=3", *(f"package.{name}.opt-level=3" for name in tuned)]
    return [f"--config=profile.release.{setting}" for setting in settings]


def build(name: str, flags: Sequence[str], folder: Path) -> None:
    with tempfile.TemporaryDirectory() as target:
        cost = measure(["cargo", "build", "--release", "--locked", "--target-dir", target, *flags], PROJECT)
        shutil.copy(Path(target, "release/evlock"), folder / name)
    print(f"{name}: {cost.elapsed:.0f} s, {cost.cpu:.0f} s of CPU", flush=True)


def compare(name: str, binaries: Sequence[Path], job: Sequence[str | Path], folder: Path) -> None:
    """The least CPU of each, taken in turns, so that a busy spell costs both alike."""
    least = [float("inf")] * len(binaries)
    for _ in range(RUNS):
        for at, binary in enumerate(binaries):
            for made in (".out", ".cache/cases"):
                shutil.rmtree(folder / made, ignore_errors=True)
            least[at] = min(least[at], measure([binary, *job, "--out", ".out"], folder).cpu)
    print(f"| {name} | {least[0]:.2f} s | {least[1]:.2f} s | {least[0] / least[1] - 1:+.0%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the binaries; one that is there is not built again")
    parser.add_argument("jobs", nargs="*", help="further jobs, each the arguments of evlock in one string")
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    binaries = [arguments.folder.resolve() / name for name in ("release", "full")]
    print(processor(), flush=True)
    for binary, flags in zip(binaries, ([], full_optimisation()), strict=True):
        if not binary.exists():
            build(binary.name, flags, arguments.folder)
    os.environ["EVLOCK"] = str(binaries[0])
    random.seed(8)
    print("| Job | Release | Full | Change |")
    for name, make, usual in JOBS:
        with tempfile.TemporaryDirectory() as scratch:
            # A triage's time is its sandbox's.
            if "triage" not in name:
                compare(name, binaries, make(Path(scratch), 3 * usual), Path(scratch))
    for job in arguments.jobs:
        with tempfile.TemporaryDirectory() as scratch:
            compare(job, binaries, job.split(), Path(scratch))


if __name__ == "__main__":
    main()
