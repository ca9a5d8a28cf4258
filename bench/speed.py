"""Start-up cost beside Python's, growth with the number of findings, and memory on large evidence."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import PROJECT, Command, evlock, measure, measure_check, median, processor


def start_up(python: str) -> None:
    shop = PROJECT / "examples/shop"
    validate: Command = [evlock(), "validate", "findings/FIND-001.md"]
    pairs = [(measure(validate, shop), measure([python, "-c", "import yaml"], shop)) for _ in range(50)]
    ours, peer = (median(costs).cpu for costs in zip(*pairs, strict=True))
    print(f"validate: {ours * 1000:.2f} ms CPU; import yaml: {peer * 1000:.2f} ms; 1/{peer / ours:.0f} of it")


def documents(folder: Path, count: int) -> Command:
    (folder / "findings/evidence").mkdir(parents=True)
    for number in range(count):
        evidence = f"findings/evidence/{number}.http"
        (folder / evidence).write_text(f"HTTP/1.1 200 OK\r\n\r\n{'filler ' * 200}order {number}\n")
        entry = {"path": evidence, "quote": f"order {number}", "supports": "It answered HTTP 200"}
        metadata = json.dumps({"id": f"F-{number}", "evidence_manifest": [entry]})
        (folder / f"findings/{number}.md").write_text(f"---\n{metadata}\n---\n")
    return ["findings"]


def scanner_results(folder: Path, count: int) -> Command:
    """Ten findings to a source file."""
    (folder / "repo").mkdir()
    for number in range(count // 10):
        code = "".join(f"def handler_{line}(value):\n    return eval(value)\n" for line in range(10))
        (folder / f"repo/module_{number}.py").write_text(code)
    places = [
        {"artifactLocation": {"uri": f"module_{n // 10}.py"}, "region": {"startLine": n % 10 * 2 + 2}}
        for n in range(count)
    ]
    results = [{"ruleId": "eval", "locations": [{"physicalLocation": place}]} for place in places]
    (folder / "scan.sarif").write_text(json.dumps({"version": "2.1.0", "runs": [{"results": results}]}))
    return ["scan.sarif", "--repo", "repo"]


def growth(write: Callable[[Path, int], Command]) -> None:
    costs = []
    for count in (1000, 10000):
        with tempfile.TemporaryDirectory() as scratch:
            arguments = write(Path(scratch), count)
            runs = [
                measure([evlock(), "check", *arguments, "--out", f".{n}"], Path(scratch)) for n in range(7)
            ]
            costs.append(median(runs))
    small, large = costs
    print(
        f"{write.__name__}: 1,000 take {small.cpu:.3f} s CPU; 10,000 take {large.cpu:.3f} s "
        f"({large.cpu / small.cpu:.1f} times) and {large.memory_mib:.0f} MiB"
    )


def large_evidence() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "findings/evidence").mkdir(parents=True)
        block = b"10.0.0.7 - - GET /index.html 200 512 Mozilla/5.0 (X11; Linux) ok\n"[-64:] * 16384
        with (folder / "findings/evidence/big.log").open("wb") as log:
            log.writelines(block for _ in range(2048))
            log.write(b"the last  line\n")
        for kind, quote in (("exact", "the last  line"), ("normalised", "the last line")):
            entry = {"path": "findings/evidence/big.log", "quote": quote}
            (folder / "findings/f.md").write_text(f"---\n{json.dumps({'evidence_manifest': [entry]})}\n---\n")
            sealed = measure_check(["findings/f.md", "--fail-on", "unsupported"], folder)
            verified = measure([evlock(), "bundle", "verify", "bundle"], folder)
            print(
                f"2 GiB, {kind} quote at its end: "
                f"sealed in {sealed.elapsed:.1f} s and {sealed.memory_mib:.0f} MiB; "
                f"verified in {verified.elapsed:.1f} s and {verified.memory_mib:.0f} MiB"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="a Python that has PyYAML")
    python = parser.parse_args().python
    print(processor())
    start_up(python)
    large_evidence()
    growth(documents)
    growth(scanner_results)


if __name__ == "__main__":
    main()
