"""Accuracy on a labelled table of alerts or of CVEs. Exits with 1 if a real finding is refuted."""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

from findings import DECIDED, judge
from labels import rows_by_checkout


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="real-apps.csv or cves.csv")
    parser.add_argument("copies", type=Path, help="a folder of work trees, each at OWNER/NAME/COMMIT")
    parser.add_argument("--misses", action="store_true", help="list each wrong or open row, as TSV")
    arguments = parser.parse_args()

    counts: dict[str, Counter[str]] = defaultdict(Counter)
    outcomes: Counter[str] = Counter()
    misses, real_refuted = [], 0
    for checkout, rows in rows_by_checkout(arguments.table, arguments.copies).items():
        for row, claim in zip(rows, judge([row.finding for row in rows], checkout), strict=True):
            status = claim["status"] if claim["status"] in DECIDED else "open"
            wanted = "supported" if row.real else "refuted"
            outcome = {wanted: "right", "open": "open"}.get(status, "wrong")
            counts[row.label][status] += 1
            outcomes[outcome] += 1
            real_refuted += row.real and status == "refuted"
            if outcome != "right":
                place, reason = (row.name, row.finding.place, row.finding.cwe), claim["reason"].split()
                misses.append((outcome, row.label, claim["status"], *place, " ".join(reason)))

    print("label\tsupported\trefuted\topen")
    for label, count in sorted(counts.items()):
        print(label, count["supported"], count["refuted"], count["open"], sep="\t")
    print(f"{outcomes['right']} right, {outcomes['open']} open, {outcomes['wrong']} wrong")
    if arguments.misses:
        print("\noutcome\tlabel\tstatus\tname\tplace\tcwe\treason")
        for miss in sorted(misses, key=lambda miss: (miss[0] != "wrong", miss)):
            print(*miss, sep="\t")
    return 1 if real_refuted else 0


if __name__ == "__main__":
    raise SystemExit(main())
