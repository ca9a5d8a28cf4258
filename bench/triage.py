"""Triages long-fixed bugs at their affected and fixed versions, and times a triage beside bare bubblewrap.

Usage: triage.py [CJSON_CHECKOUT]. The packages come from their registries, through npm, pip and cargo.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import PROJECT, Command, evlock, measure, processor

REPORTS = PROJECT / "bench/reports"
PACKAGES = (
    ("npm", "minimist", "1.2.5", "1.2.6"),
    ("npm", "ini", "1.3.5", "1.3.6"),
    ("npm", "adm-zip", "0.4.7", "0.4.11"),
    ("pip", "jinja2", "3.1.2", "3.1.3"),
    ("pip", "sqlparse", "0.4.4", "0.5.0"),
    ("pip", "zipp", "3.19.0", "3.19.1"),
    ("cargo", "yaml-rust", "0.4.0", "0.4.1"),
)
CJSON_FIXES = (("cjson-minify", "a43fa56"), ("cjson-object", "3ef4e4e"))
ROUNDS = 15


def run(command: Command, folder: Path) -> str:
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def install(registry: str, name: str, version: str, scratch: Path) -> tuple[Path, Path]:
    """Gives the package's folder, and the one that holds its dependencies."""
    folder = scratch / f"{name}-{version}"
    folder.mkdir()
    if registry == "npm":
        run(["npm", "install", "--ignore-scripts", "--prefix", folder, f"{name}@{version}"], folder)
        dependencies = folder / "node_modules"
    elif registry == "pip":
        pip: Command = [sys.executable, "-m", "pip", "install", "--no-compile", "--target"]
        run([*pip, "target", "--no-deps", f"{name}=={version}"], folder)
        run([*pip, "dependencies", "markupsafe"], folder)
        return folder / "target", folder / "dependencies"
    else:
        run(["cargo", "init", "--lib", "--name", "holder", "--vcs", "none"], folder)
        run(["cargo", "add", f"{name}@={version}"], folder)
        run(["cargo", "vendor"], folder)
        target = Path(shutil.move(folder / "vendor" / name, scratch / f"{name}-{version}-source"))
        # Both versions are built with the one folder.
        run(["cargo", "vendor", "--no-delete", "--versioned-dirs", scratch / "crates"], target)
        return target, scratch / "crates"
    return Path(shutil.move(dependencies / name, folder / "target")), dependencies


def triage(report: str, arguments: Command, scratch: Path) -> str:
    bundle = Path(tempfile.mkdtemp(dir=scratch))
    command: Command = [evlock(), "triage", REPORTS / f"{report}.md", *arguments]
    if report == "zipp":  # It waits for an endless loop.
        command = [*command, "--timeout", "5s"]
    verdict: Any = json.loads(run([*command, "--out", bundle, "--format", "json"], scratch))
    run([evlock(), "bundle", "verify", bundle], scratch)
    if verdict["verdict"] == "INCONCLUSIVE":
        print(verdict["claims"][0]["reason"], (bundle / "run.log").read_text()[:2000], file=sys.stderr)
    return str(verdict["verdict"]) + (f", tier {verdict['tier']}" if verdict["tier"] else "")


def row(report: str, affected: Command, fixed: Command, compare: str | Path, scratch: Path) -> None:
    form = "block" if "rrs:" in (REPORTS / f"{report}.md").read_text() else "prose"
    cells = [triage(report, each, scratch) for each in (affected, [*affected, "--compare", compare], fixed)]
    print(f"| {report} | {form} | {' | '.join(cells)} |", flush=True)


def overhead(target: Path, label: str, scratch: Path) -> None:
    """Three runs and the control, beside four runs of the same command under bubblewrap alone."""
    report = scratch / "timed.md"
    report.write_text("```sh\nsleep 0.1\n```\n\nIt crashes.\n")
    system = [part for top in ("/usr", "/bin", "/lib", "/lib64") for part in ("--ro-bind-try", top, top)]
    bare: Command = ["bwrap", "--unshare-all", *system, "--ro-bind", target, "/work", "sh", "-c", "sleep 0.1"]
    whole, runs = [], []
    for _ in range(ROUNDS):
        out = tempfile.mkdtemp(dir=scratch)
        whole.append(measure([evlock(), "triage", report, "--repo", target, "--out", out], scratch).elapsed)
        runs.append(sum(measure(bare, scratch).elapsed for _ in range(4)))
    ours, theirs = statistics.median(whole), statistics.median(runs)
    print(
        f"{label}: triage {ours * 1000:.0f} ms, bare bubblewrap {theirs * 1000:.0f} ms, "
        f"{ours / theirs:.2f} times"
    )


def main() -> None:
    print(processor())
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["EVLOCK_CACHE"] = str(scratch / "cache")
        print("| Report | Form | Affected | With --compare | Fixed |\n|---|---|---|---|---|")
        for registry, package, *versions in PACKAGES:
            (old, deps), (new, _) = (install(registry, package, version, scratch) for version in versions)
            row(package, ["--repo", old, "--deps", deps], ["--repo", new, "--deps", deps], new, scratch)
        for checkout in sys.argv[1:]:
            for report, fix in CJSON_FIXES:
                at: Command = ["--repo", Path(checkout).resolve(), "--ref"]
                row(report, [*at, f"{fix}~"], [*at, fix], fix, scratch)
        overhead(PROJECT / "examples/triage/affected", "the example", scratch)
        for checkout in sys.argv[1:]:
            overhead(Path(checkout).resolve(), "cJSON", scratch)


if __name__ == "__main__":
    main()
