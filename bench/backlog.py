"""Scans each checkout with Semgrep, checks that scan with evlock, and compares what the two cost."""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from findings import DECIDED
from harness import Command, Cost, measure, measure_check, median, processor


def scan(checkout: Path, rules: Path, output: Path) -> Cost:
    command: Command = ["semgrep", "scan", "--metrics=off", "--disable-version-check", "--config", rules]
    return measure([*command, "--sarif", "--output", output], checkout)


def data_flow_claims(bundle: Path) -> list[Any]:
    claims = json.loads((bundle / "verdict.json").read_text())["claims"]
    return [claim for claim in claims if any(it["check"] == "execution_trace" for it in claim["checks"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", type=Path, help="a folder of Semgrep's rules")
    parser.add_argument("checkouts", type=Path, nargs="+")
    parser.add_argument("--list", type=Path, help="write each data-flow verdict here, as TSV")
    arguments = parser.parse_args()

    print(processor())
    print("| Checkout | Alerts | Data flow | supported | refuted | Semgrep | evlock | Share | Memory |")
    listed = []
    for checkout in (path.resolve() for path in arguments.checkouts):
        with tempfile.TemporaryDirectory() as scratch:
            sarif = Path(scratch, "scan.sarif")
            peer = scan(checkout, arguments.rules.resolve(), sarif)
            own = median([measure_check([sarif, "--repo", checkout], Path(scratch)) for _ in range(3)])
            alerts = sum(len(run["results"]) for run in json.loads(sarif.read_text())["runs"])
            claims = data_flow_claims(Path(scratch, "bundle"))
        statuses = Counter(claim["status"] for claim in claims)
        counts = [alerts, len(claims), *(statuses[status] for status in DECIDED)]
        costs = f"{peer.cpu:.1f} s | {own.cpu:.2f} s | 1/{peer.cpu / own.cpu:.0f} | {own.memory_mib:.0f} MiB"
        print(f"| {checkout} | {' | '.join(map(str, counts))} | {costs} |", flush=True)
        for claim in claims:
            place = f"{checkout}/{claim['location']['source']}:{claim['location']['line']}"
            listed.append(
                f"{claim['status']}\t{place}\t{claim['rule']}\t{' '.join(claim['reason'].split())}\n"
            )
    if arguments.list:
        arguments.list.write_text("".join(listed))


if __name__ == "__main__":
    main()
