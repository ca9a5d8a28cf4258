"""Measures `bundle verify` beside openssl, sha256sum and hashdeep, with a warm cache.

On a processor with SHA instructions it measures again without them, as far as a variable can hide them.
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import evlock, processor

SHAPES = {
    "50,000 of 4 KiB": (50_000, 4 << 10),
    "1,000 of 1 MiB": (1000, 1 << 20),
    "one of 1 GiB": (1, 1 << 30),
}
# With its arguments in one batch, xargs would start only one process.
PEERS = {
    "openssl": "xargs -a ../list -P2 -n {batch} openssl dgst -sha256",
    "sha256sum": "sha256sum --quiet -c ../sums",
    "hashdeep": "hashdeep -c sha256 -r .",
}
WITHOUT_SHA = {"EVLOCK_SHA": "avx2", "OPENSSL_ia32cap": ":~0x20000000"}


def seconds(command: str, folder: Path, variables: dict[str, str], code: int = 0) -> float:
    times = []
    for _ in range(1 if command.startswith(("sha256sum", "hashdeep")) else 5):
        started = time.perf_counter()
        ran = subprocess.run(
            command, shell=True, cwd=folder, env=os.environ | variables, stdout=subprocess.DEVNULL
        )
        times.append(time.perf_counter() - started)
        if ran.returncode != code:
            raise SystemExit(f"{command} exited with {ran.returncode}")
    return statistics.median(times)


def seal(folder: Path, count: int, size: int) -> Path:
    """Finding documents, each of which cites up to a hundred files of random bytes."""
    (folder / "findings").mkdir()
    (folder / "evidence").mkdir()
    for first in range(0, count, 100):
        paths = [f"evidence/{number}.bin" for number in range(first, min(count, first + 100))]
        for path in paths:
            with (folder / path).open("wb") as file:
                file.writelines(random.randbytes(min(size, 1 << 20)) for _ in range(max(1, size >> 20)))
        metadata = json.dumps({"evidence_manifest": [{"path": path} for path in paths]})
        (folder / f"findings/{first}.md").write_text(f"---\n{metadata}\n---\n")
    subprocess.run(
        [evlock(), "check", "findings", "--out", "bundle"], cwd=folder, check=True, capture_output=True
    )
    shutil.rmtree(folder / "evidence")
    files = json.loads((folder / "bundle/manifest.json").read_text())["files"]
    (folder / "list").write_text("".join(f"{file['path']}\n" for file in files))
    (folder / "sums").write_text("".join(f"{file['sha256']}  {file['path']}\n" for file in files))
    return folder / "bundle"


def main() -> None:
    flags = set(Path("/proc/cpuinfo").read_text().split()) & {"sha_ni", "avx2", "avx512f"}
    print(f"{processor()}, with {', '.join(sorted(flags))}")
    print(f"| Files | Instructions | {' | '.join(PEERS)} | File stage | Times as fast | All seven links |")
    for name, (count, size) in SHAPES.items():
        with tempfile.TemporaryDirectory() as scratch:
            bundle = seal(Path(scratch), count, size)
            for label, variables in [("all", {}), ("no SHA", WITHOUT_SHA)][
                : 1 + ("sha_ni" in flags and count > 1)
            ]:
                batch = min(2000, max(1, count // 8))
                theirs = [seconds(peer.format(batch=batch), bundle, variables) for peer in PEERS.values()]
                stage = seconds(f"'{evlock()}' bundle verify . --files-only", bundle, variables, code=3)
                whole = seconds(f"'{evlock()}' bundle verify .", bundle, variables)
                cells = [f"{taken:.2f} s" for taken in (*theirs, stage)]
                print(
                    f"| {name} | {label} | {' | '.join(cells)} | {min(theirs) / stage:.1f} | {whole:.2f} s |"
                )


if __name__ == "__main__":
    main()
