"""Holds claims to a real OpenSearch of two nodes. Run it through scripts/test-cluster."""

import base64
import http.server
import json
import os
import signal
import ssl
import subprocess
import tempfile
import threading
import unittest
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

FIRST, SECOND = os.environ["OPENSEARCH_NODES"].split()
EVLOCK = os.environ["EVLOCK"]
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
START = datetime(2026, 3, 1, tzinfo=UTC)
DAY = {"after": "2026-03-02T00:00:00Z", "before": "2026-03-02T23:59:00Z"}
COVERAGE = "host,kind,from,until\n" + "".join(
    f"{host},executed,2026-01-01,2027-01-01\n" for host in ("ws-1", "busy")
).replace("-01-01", "-01-01T00:00:00Z")
PASSWORD = "correct horse"


def ask(method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
    request = urllib.request.Request(FIRST + path, body, {"content-type": "application/json"}, method=method)
    try:
        with OPENER.open(request) as answer:
            return answer.status, answer.read()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read()


def event(host: str, minute: float, image: str, command: str = "") -> dict[str, Any]:
    data = {"Image": f"C:\\Tools\\{image}", "CommandLine": f"{image} {command}"}
    provider = "Microsoft-Windows-Sysmon"
    return {
        "@timestamp": (START + timedelta(minutes=minute)).isoformat(),
        "winlog": {
            "computer_name": host,
            "provider_name": provider,
            "channel": f"{provider}/Operational",
            "event_id": "1",
            "event_data": data,
        },
    }


def load(index: str, documents: list[dict[str, Any]], mappings: dict[str, Any], replicas: int = 0) -> None:
    settings = {"number_of_shards": 3, "number_of_replicas": replicas}
    assert (
        ask(
            "PUT",
            f"/{index}?wait_for_active_shards=all",
            json.dumps({"settings": settings, "mappings": mappings}).encode(),
        )[0]
        == 200
    )
    lines = "".join(
        f'{{"index":{{"_id":"{index}-{number}"}}}}\n{json.dumps(one)}\n'
        for number, one in enumerate(documents)
    )
    assert not json.loads(ask("POST", f"/{index}/_bulk?refresh=true", lines.encode())[1])["errors"]


EVENTS = [
    *(
        event(host, minute, "cron.exe")
        for host in ("WS-1.corp.example", "ws-17")
        for minute in range(0, 3 * 1440, 2)
    ),
    event("WS-1.corp.example", 1500, "evil.exe"),
    event("ws-1", 1501, "evil.exe"),
    event("ws-1", 1502, "cmd.exe", "x" * 2000 + " Hidden.EXE"),
    event("ws-17", 1503, "other.exe"),
]
KEYWORDS = {
    "dynamic_templates": [
        {"all": {"match_mapping_type": "string", "mapping": {"type": "keyword", "ignore_above": 1024}}}
    ]
}
ANALYSED = {
    "dynamic_templates": [
        {"all": {"match_mapping_type": "string", "mapping": {"type": "text", "analyzer": "stop"}}}
    ]
}
CUT = {
    "dynamic_templates": [
        {"all": {"match_mapping_type": "string", "mapping": {"type": "keyword", "ignore_above": 6}}}
    ]
}
MAPPINGS: dict[str, dict[str, Any]] = {
    "dynamic": {},
    "keywords": KEYWORDS,
    "analysed": ANALYSED,
    "cut": CUT,
    "unindexed": {"dynamic": False},
}
CLAIMS: list[tuple[str, dict[str, Any]]] = [
    ("supported", {"type": "executed", "host": "ws-1", "name": "EVIL.exe"}),
    ("unsupported", {"type": "executed", "host": "ws-1", "name": "other.exe"}),
    ("supported", {"type": "executed", "host": "ws-1", "name": "evil.exe", "count": 2}),
    ("supported", {"type": "executed", "host": "ws-1", "name": "cron.exe", "count": 720, **DAY}),
    ("supported", {"type": "absent", "of": "executed", "host": "ws-1", "name": "other.exe", **DAY}),
    ("refuted", {"type": "absent", "of": "executed", "host": "ws-1", "name": "evil.exe", **DAY}),
    ("unsupported", {"type": "absent", "of": "executed", "host": "ws-1", "name": "hidden.exe", **DAY}),
]
EXPECTED = [status for status, _ in CLAIMS]


def setUpModule() -> None:
    for name, mappings in MAPPINGS.items():
        load(name, EVENTS, mappings)
    load("replicated", EVENTS, KEYWORDS, replicas=1)
    load("busy", [event("busy", minute, "cron.exe") for minute in range(-50_000, 5000)], KEYWORDS)


Answer = tuple[int, bytes]


@contextmanager
def front(intercept: Callable[[Any], Answer | None], certificate: Path | None = None) -> Iterator[str]:
    """A proxy before the first node. `intercept` may answer in its place."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def answer(self) -> None:
            self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
            status, body = intercept(self) or ask(self.command, self.path, self.body or None)
            self.send_response(status)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_DELETE = answer

        def log_message(self, *_: Any) -> None:
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "case").mkdir()
        (self.folder / "case/coverage.csv").write_text(COVERAGE)
        self.runs = 0

    def evlock(self, *arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
        environment = {**os.environ, "EVLOCK_CACHE": str(self.folder / "cache"), **variables}
        return subprocess.run(
            [EVLOCK, *arguments], cwd=self.folder, env=environment, text=True, capture_output=True
        )

    def judged(self, claims: list[tuple[str, dict[str, Any]]], *flags: str, **variables: str) -> list[str]:
        self.runs += 1
        self.bundle = self.folder / f"bundle-{self.runs}"
        (self.folder / "claims.json").write_text(json.dumps([claim for _, claim in claims]))
        run = self.evlock(
            "case",
            "run",
            "case",
            "--claims",
            "claims.json",
            "--out",
            str(self.bundle),
            "--format",
            "json",
            *flags,
            **variables,
        )
        self.assertTrue(run.stdout, run.stderr)
        verified = self.evlock("bundle", "verify", str(self.bundle))
        self.assertEqual(verified.returncode, 0, verified.stdout + verified.stderr)
        return [claim["status"] for claim in json.loads(run.stdout)["claims"]]

    def hits(self) -> list[Any]:
        return [
            json.loads(line)
            for line in (self.bundle / "original/cluster-hits.jsonl").read_text().splitlines()
        ]


class Healthy(Case):
    def test_any_mapping_gives_the_statuses_that_files_give(self) -> None:
        for index in MAPPINGS:
            with self.subTest(index):
                self.assertEqual(self.judged(CLAIMS, "--opensearch", FIRST, "--index", index), EXPECTED)
        (self.folder / "case/events.jsonl").write_text("\n".join(map(json.dumps, EVENTS)))
        self.assertEqual(self.judged(CLAIMS), EXPECTED)

    def test_only_candidates_come_back(self) -> None:
        self.judged(CLAIMS, "--opensearch", FIRST, "--index", "dynamic")
        self.assertEqual(
            {hit["_source"]["winlog"]["computer_name"] for hit in self.hits()}, {"ws-1", "WS-1.corp.example"}
        )
        self.assertEqual(self.judged(CLAIMS[:1], "--opensearch", FIRST, "--index", "dynamic"), ["supported"])
        self.assertEqual(len(self.hits()), 2)
        absence = [("", {**CLAIMS[4][1], "host": "busy"})]
        self.assertEqual(
            self.judged(absence, "--opensearch", FIRST, "--index", "busy,keywords"), ["supported"]
        )
        self.assertEqual(len(self.hits()), 3 * 1440)

    def test_a_search_needs_no_folder_and_a_claim_can_cite_what_it_finds(self) -> None:
        found = self.evlock(
            "case",
            "query",
            "evil",
            "--host",
            "ws-1",
            "--opensearch",
            FIRST,
            "--index",
            "keywords",
            "--format",
            "json",
        )
        first = json.loads(found.stdout)[0]["fields"]["alias"]
        claims = [
            ("", {"type": "executed", "name": name, "evidence": first}) for name in ("evil.exe", "cron.exe")
        ]
        self.assertEqual(
            self.judged(claims, "--opensearch", FIRST, "--index", "keywords"), ["supported", "unsupported"]
        )

    def test_it_waits_when_told_to_and_passes_over_a_node_that_is_gone(self) -> None:
        asked: list[str] = []

        def busy(request: Any) -> Answer | None:
            asked.append(f"{request.command} {request.path.split('?')[0]}")
            return (429, b"{}") if len(asked) % 4 == 1 else None

        with front(lambda _: None) as gone:
            pass
        with front(busy) as address:
            self.assertEqual(
                self.judged(CLAIMS, "--opensearch", gone, "--opensearch", address, "--index", "keywords"),
                EXPECTED,
            )
        reading = {
            "GET /keywords/_field_caps",
            "POST /keywords/_search/point_in_time",
            "POST /_search",
            "DELETE /_search/point_in_time",
        }
        self.assertEqual(set(asked), reading)

    def test_a_page_that_lacks_a_hit_shows_no_absence_and_no_exact_count(self) -> None:
        def hiding(request: Any) -> Answer | None:
            status, body = ask(request.command, request.path, request.body or None)
            page = json.loads(body)
            if "hits" in page:
                page["hits"]["hits"] = [hit for hit in page["hits"]["hits"] if "evil" not in json.dumps(hit)]
            return status, json.dumps(page).encode()

        with front(hiding) as address:
            self.assertEqual(
                self.judged(CLAIMS[3:6], "--opensearch", address, "--index", "keywords"), ["unsupported"] * 3
            )

    def test_tls_is_verified_and_credentials_are_not_recorded(self) -> None:
        certificate = self.folder / "front.pem"
        names = [
            "-subj",
            "/CN=front",
            "-addext",
            "subjectAltName=IP:127.0.0.1",
            "-addext",
            "basicConstraints=CA:FALSE",
        ]
        files = ["-out", str(certificate), "-keyout", str(certificate.with_suffix(".key"))]
        subprocess.run(
            ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", *names, *files],
            check=True,
            capture_output=True,
        )
        secret = base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
        login = {"EVLOCK_OPENSEARCH_USER": "ann", "EVLOCK_OPENSEARCH_PASSWORD": PASSWORD}
        with front(
            lambda request: None if request.headers["authorization"] == f"Basic {secret}" else (401, b""),
            certificate,
        ) as address:
            flags = ["--opensearch", address, "--index", "keywords"]
            self.assertIn("SSL_CERT_FILE", self.evlock("case", "query", *flags, **login).stderr)
            self.assertIn(
                "refuses the credentials",
                self.evlock("case", "query", *flags, SSL_CERT_FILE=str(certificate)).stderr,
            )
            self.assertEqual(
                self.judged(CLAIMS[:1], *flags, SSL_CERT_FILE=str(certificate), **login), ["supported"]
            )
        kept = b"".join(path.read_bytes() for path in self.bundle.rglob("*") if path.is_file())
        self.assertFalse(PASSWORD.encode() in kept or secret.encode() in kept)

    def test_refusals_name_their_cause(self) -> None:
        for address, index, cause in [
            (FIRST, "nothing-*", "no index matches"),
            (FIRST.replace("//", "//ann:hunter2@"), "keywords", "may hold no credentials"),
        ]:
            refused = self.evlock("case", "query", "--opensearch", address, "--index", index)
            self.assertIn(cause, refused.stderr)
            self.assertNotIn("hunter2", refused.stderr)
        load("shut", EVENTS[:1], {})
        ask("POST", "/shut/_close")
        self.assertIn(
            "closed", self.evlock("case", "query", "--opensearch", FIRST, "--index", "keywords,shu*").stderr
        )


class WithANodeThatDies(Case):
    """It runs last, by its name."""

    def test_replicas_carry_on_and_lost_shards_show_no_absence(self) -> None:
        pages: list[bytes] = []

        def killing(request: Any) -> None:
            pages.extend([request.body] * (b"search_after" in request.body))
            if pages == [request.body]:
                os.kill(int(os.environ["OPENSEARCH_PIDS"].split()[1]), signal.SIGKILL)

        with front(killing) as address:
            self.assertEqual(
                self.judged(CLAIMS, "--opensearch", address, "--opensearch", SECOND, "--index", "replicated"),
                EXPECTED,
            )
        self.assertEqual(json.loads(ask("GET", "/_cluster/health")[1])["number_of_nodes"], 1)
        claims = [("", {"type": "executed", "host": "ws-1", "name": "cron.exe"}), CLAIMS[4]]
        self.assertEqual(
            self.judged(claims, "--opensearch", FIRST, "--index", "keywords"), ["supported", "unsupported"]
        )
        self.assertIn("not_all_fetched", (self.bundle / "verdict.json").read_text())


if __name__ == "__main__":
    unittest.main()
