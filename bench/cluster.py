"""Loads a fleet's events into OpenSearch, and holds the same claims to the cluster and to one host's file.

Usage: scripts/with-opensearch python3 bench/cluster.py [--events N]
The events are generated: Winlogbeat's shape, for 100 hosts over 30 days.
"""

import argparse
import json
import os
import tempfile
import urllib.request
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from harness import evlock, measure, processor

HOSTS = 100
SECONDS = 30 * 86_400
START = datetime(2026, 3, 1, tzinfo=UTC)
INDEX = "fleet"
HOST = "ws-7"
DAY = {"after": "2026-03-10T00:00:00Z", "before": "2026-03-11T00:00:00Z"}
CLAIMS: list[dict[str, Any]] = [
    {"type": "executed", "host": HOST, "name": "tool-11.exe", **DAY},
    {"type": "executed", "host": HOST, "name": "tool-999.exe"},
    {"type": "executed", "host": HOST, "name": "tool-11.exe", "count": {"at_least": 10}, **DAY},
    {"type": "executed", "host": HOST, "name": "tool-11.exe", "count": {"at_most": 5000}},
    {"type": "absent", "of": "executed", "host": HOST, "name": "tool-999.exe", **DAY},
    {"type": "absent", "of": "executed", "host": HOST, "name": "tool-11.exe", **DAY},
]


def events(count: int, step: int = 1, first: int = 0) -> Iterator[str]:
    for number in range(first, count, step):
        image = f"tool-{number // HOSTS % 97}.exe"
        winlog = {
            "computer_name": f"ws-{number % HOSTS}.corp.example",
            "provider_name": "Microsoft-Windows-Sysmon",
            "event_id": "1",
            "record_id": number // HOSTS,
            "event_data": {"Image": f"C:\\Tools\\{image}", "CommandLine": f"{image} --job {number % 1000}"},
        }
        time = START + timedelta(seconds=number * SECONDS // count)
        yield json.dumps({"@timestamp": time.isoformat(), "winlog": winlog})


def ask(method: str, address: str, body: str) -> Any:
    request = urllib.request.Request(
        address, body.encode(), {"content-type": "application/json"}, method=method
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        return json.load(answer)


def load(node: str, count: int) -> None:
    keywords = {"strings": {"match_mapping_type": "string", "mapping": {"type": "keyword"}}}
    settings = {"number_of_shards": 2, "number_of_replicas": 0, "refresh_interval": -1}
    ask(
        "PUT",
        f"{node}/{INDEX}",
        json.dumps({"settings": settings, "mappings": {"dynamic_templates": [keywords]}}),
    )
    lines = (f'{{"index":{{}}}}\n{event}\n' for event in events(count))
    while batch := "".join(islice(lines, 20_000)):
        if ask("POST", f"{node}/{INDEX}/_bulk?filter_path=errors", batch)["errors"]:
            raise SystemExit("the cluster refused some events")
    ask("POST", f"{node}/{INDEX}/_refresh", "")


def judge(name: str, flags: list[str], work: Path) -> list[str]:
    command = ["case", "run", "case", "--claims", "claims.json", "--cache", "cache", "--out", name]
    cost = measure([evlock(), *command, *flags], work)
    measure([evlock(), "bundle", "verify", name], work)
    statuses = [claim["status"] for claim in json.loads((work / name / "verdict.json").read_text())["claims"]]
    print(f"{name}: {cost.elapsed:.1f} s, {cost.memory_mib:.0f} MiB; {', '.join(statuses)}")
    return statuses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=5_000_000)
    count, node = parser.parse_args().events, os.environ["OPENSEARCH_NODES"].split()[0]
    load(node, count)
    print(f"{processor()}; {count} events")
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        (work / "case").mkdir()
        coverage = f"host,kind,from,until\n{HOST},executed,2026-03-01T00:00:00Z,2026-04-01T00:00:00Z\n"
        (work / "case/coverage.csv").write_text(coverage)
        (work / "claims.json").write_text(json.dumps(CLAIMS))
        from_cluster = judge("cluster", ["--opensearch", node, "--index", INDEX], work)
        with (work / "cluster/original/cluster-hits.jsonl").open() as hits:
            print(
                "fetched:",
                dict(Counter(json.loads(hit)["_source"]["winlog"]["computer_name"] for hit in hits)),
            )
        with (work / "case/events.jsonl").open("w") as file:
            file.writelines(event + "\n" for event in events(count, HOSTS, first=7))
        print("the statuses", "agree" if judge("files", [], work) == from_cluster else "DIFFER")


if __name__ == "__main__":
    main()
