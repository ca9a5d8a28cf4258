"""Records exchanges with curl and Chromium on 127.0.0.1, and checks true and near-miss findings.

Usage: exchanges.py [--megabytes N]
It fails if a true finding is not established or a near miss passes. With --megabytes it also measures
a HAR file of that size, beside jq.
"""

import argparse
import gzip
import html
import json
import shutil
import subprocess
import tempfile
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, quote, urlsplit

from harness import check, measure, measure_check, median, processor
from playwright.sync_api import sync_playwright

Entry = dict[str, object]
PROBE = "<x-probe a='1'>"
PAGES = {
    "/text": "<p>{raw}</p>",
    "/escaped": "<p>{escaped}</p>",
    "/attribute": '<input value="{raw}">',
    "/script": '<script>var a = "{raw}";</script>',
    "/comment": "<!-- {raw} -->",
    "/title": "<title>{raw}</title>",
    "/zipped": "<p>{raw}</p>",
    "/chunked": "<p>{raw}</p>",
    "/silent": "<p>No results</p>",
}
HEADERS = {
    "/guarded": [
        ("X-Frame-Options", "DENY"),
        ("Content-Security-Policy", "default-src 'self'; script-src 'self' 'unsafe-inline'"),
    ],
    "/cookies": [
        ("Set-Cookie", "theme=Secure; Path=/HttpOnly"),
        ("Set-Cookie", "pref=1; HttpOnly; SameSite=Lax"),
    ],
    "/away": [("Location", "//localhost:{port}/plain")],
    "/admin": [("Location", "/plain?from=http://elsewhere.example/")],
    "/cors": [("Access-Control-Allow-Origin", "{origin}"), ("Access-Control-Allow-Credentials", "true")],
    "/cors-any": [("Access-Control-Allow-Origin", "*"), ("Access-Control-Allow-Credentials", "true")],
    "/cors-bare": [("Access-Control-Allow-Origin", "{origin}")],
}
STATUSES = {"/away": 302, "/admin": 302, "/denied": 403}
ORIGIN = {"Origin": "https://other.example"}
ANN, BOB = ({"Authorization": f"Bearer token-of-{name}"} for name in ("ann", "bob"))
VISITS: list[tuple[str, dict[str, str]]] = [
    *((f"{path}?q={quote(PROBE)}", {}) for path in PAGES),
    *((path, {}) for path in ("/guarded", "/cookies", "/away", "/admin", "/denied")),
    *((path, ORIGIN) for path in ("/cors", "/cors-any", "/cors-bare")),
    *((path, user) for path in ("/order", "/me") for user in (ANN, BOB)),
]


class Site(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        sent = parse_qs(address.query).get("q", [""])[0]
        page = PAGES.get(address.path, '<p>Order 7: {{"role":"admin"}}</p>')
        text = page.format(raw=sent, escaped=html.escape(sent))
        body = (text + (self.headers["Authorization"][-3:] if address.path == "/me" else "")).encode()
        self.send_response(STATUSES.get(address.path, 200))
        self.send_header("Content-Type", "text/html")
        for name, value in HEADERS.get(address.path, []):
            self.send_header(
                name, value.format(port=self.connection.getsockname()[1], origin=self.headers["Origin"])
            )
        if address.path == "/zipped":
            body = gzip.compress(body)
            self.send_header("Content-Encoding", "gzip")
        if address.path == "/chunked":
            body = b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (body[:8], body[8:], b""))
            self.send_header("Transfer-Encoding", "chunked")
        else:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object, **__: object) -> None:
        pass


def record(site: str, evidence: Path) -> None:
    for name, flags in {"verbose.txt": ["--compressed"], "undecoded.txt": ["--raw"]}.items():
        with (evidence / name).open("wb") as transcript:
            for path, headers in VISITS:
                given = [f"-H{name}: {value}" for name, value in headers.items()]
                command = ["curl", "-svL", "--noproxy", "*", *flags, *given, site + path]
                subprocess.run(command, stdout=transcript, stderr=transcript, check=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        context = browser.new_context(record_har_path=evidence / "chromium.har")
        for path, headers in VISITS:
            page = context.new_page()
            page.set_extra_http_headers(headers)
            page.goto(site + path)
        context.close()


def fact(path: str, kind: str, **fields: object) -> Entry:
    return {"exchange": f"GET {path}", "facts": [{"type": kind, **fields}]}


def pairs() -> list[tuple[Entry, Entry]]:
    """Each true finding, with one that is nearly the same and false."""
    policy = "Content-Security-Policy"

    def reflected(path: str, context: str) -> Entry:
        return fact(path, "reflected", probe=PROBE, context=context)

    def says(sentence: str) -> Entry:
        return {"supports": sentence}

    def quoted(path: str, side: str, text: str) -> Entry:
        return {"exchange": path, "side": side, "quote": text}

    return [
        (fact("/denied", "status", status=403), fact("/denied", "status", status=200)),
        (fact("/admin", "status", status=302), fact("/admin", "status", status=200)),
        (fact("/guarded", "no_credentials"), fact("/order", "no_credentials")),
        (
            fact("/text", "no_header", name="X-Frame-Options"),
            fact("/guarded", "no_header", name="x-frame-options"),
        ),
        (
            fact("/guarded", "header", name="X-Frame-Options", value="DENY"),
            fact("/guarded", "header", name="X-Frame-Options", value="SAMEORIGIN"),
        ),
        (fact("/cors", "header", name="Origin", side="request"), fact("/cors", "header", name="Origin")),
        (
            fact("/guarded", "directive", header=policy, directive="script-src 'unsafe-inline'"),
            fact("/guarded", "directive", header=policy, directive="default-src 'unsafe-inline'"),
        ),
        (
            fact("/guarded", "no_directive", header=policy, directive="frame-ancestors"),
            fact("/guarded", "no_directive", header=policy, directive="script-src"),
        ),
        (
            fact("/cookies", "no_cookie_flag", cookie="theme", flag="HttpOnly"),
            fact("/cookies", "no_cookie_flag", cookie="pref", flag="HttpOnly"),
        ),
        (
            fact("/cookies", "cookie_flag", cookie="pref", flag="SameSite=Lax"),
            fact("/cookies", "cookie_flag", cookie="theme", flag="Secure"),
        ),
        (reflected("/text", "text"), reflected("/escaped", "text")),
        (reflected("/attribute", "attribute"), reflected("/attribute", "text")),
        (reflected("/script", "script"), reflected("/text", "script")),
        (reflected("/comment", "comment"), reflected("/comment", "text")),
        (reflected("/title", "raw_text"), reflected("/title", "text")),
        (reflected("/zipped", "text"), reflected("/silent", "text")),
        (reflected("/chunked", "text"), fact("/chunked", "reflected", probe="<x-other>")),
        (fact("/cors", "origin_reflected"), fact("/cors-any", "origin_reflected")),
        (
            fact("/cors-bare", "no_header", name="Access-Control-Allow-Credentials"),
            fact("/cors-bare", "origin_reflected"),
        ),
        (fact("/away", "redirect_leaves_host", to="localhost"), fact("/admin", "redirect_leaves_host")),
        (fact("/order", "same_body"), fact("/me", "same_body")),
        (says("GET /denied answered HTTP 403"), says("GET /denied answered HTTP 200")),
        (says("/text has no `X-Frame-Options` header"), says("/guarded has no `X-Frame-Options` header")),
        (says(f"/chunked reflects `{PROBE}`"), says(f"/silent reflects `{PROBE}`")),
        (quoted("/order", "response", '{"role":"admin"}'), quoted("/order", "request", '{"role":"admin"}')),
        (quoted("/zipped", "response", f"<p>{PROBE}"), quoted("/escaped", "response", f"<p>{PROBE}")),
    ]


def write_finding(root: Path, name: str, path: str, entry: Entry) -> None:
    matter = {"id": name, "evidence_manifest": [{"path": f"evidence/{path}", **entry}]}
    (root / "findings" / f"{name}.md").write_text(f"---\n{json.dumps(matter)}\n---\n")


def accuracy(root: Path) -> bool:
    wanted = {}
    for recording in sorted(path.name for path in (root / "evidence").iterdir()):
        for number, (true, false) in enumerate(pairs()):
            for kind, entry in (("true", true), ("near", false)):
                name = f"{kind}-{number}-{recording}"
                write_finding(root, name, recording, entry)
                wanted[name] = (
                    "unsupported" if kind == "near" else "supported" if "facts" in entry else "cited"
                )
    claims = check(root / "findings", "--root", root)["claims"]
    counts = Counter((claim["id"].split("-")[0], claim["status"]) for claim in claims)
    print(", ".join(f"{count} {kind}: {status}" for (kind, status), count in sorted(counts.items())))
    wrong = [claim for claim in claims if claim["status"] != wanted[claim["id"]]]
    for claim in wrong:
        print(f"  {claim['id']} is {claim['status']}: {claim['reason']}")
    return not wrong and len(claims) == len(wanted)


def speed(root: Path, megabytes: int) -> None:
    """Chromium's entries again and again, each with a page of 20 kB. The quote is sought in all of them."""
    har = json.loads((root / "evidence/chromium.har").read_text())
    entry, page = har["log"]["entries"][0], '<div class="row"><a href="/item/7">An item</a></div>\n' * 380
    with (root / "evidence/large.har").open("w") as large:
        large.write(f'{{"log": {{"creator": {json.dumps(har["log"]["creator"])}, "entries": [')
        while large.tell() < megabytes * 10**6:
            entry["request"]["url"] = f"http://127.0.0.1/item/{large.tell()}"
            entry["response"]["content"]["text"] = page
            large.write(json.dumps(entry, indent=2) + ",")
        large.write(json.dumps(har["log"]["entries"][1:])[1:] + "}}")
    typed = [true for true, _ in pairs()[:3]]
    quoted: Entry = {"quote": "<p>No results</p>"}
    for title, entries in (("3 typed facts", typed), ("and a quote", [*typed, quoted])):
        shutil.rmtree(root / "findings")
        (root / "findings").mkdir()
        for number, finding in enumerate(entries):
            write_finding(root, f"large-{number}", "large.har", finding)
        ours = median([measure_check(["findings", "--fail-on", "unsupported"], root) for _ in range(3)])
        theirs = median([measure(["jq", "empty", "evidence/large.har"], root) for _ in range(3)])
        print(f"{megabytes} MB, {title}: {ours.cpu:.2f} s, {ours.memory_mib:.0f} MiB; jq {theirs.cpu:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int)
    megabytes = parser.parse_args().megabytes
    print(processor())
    with tempfile.TemporaryDirectory() as scratch, ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        root = Path(scratch)
        for folder in ("evidence", "findings"):
            (root / folder).mkdir()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        record(f"http://127.0.0.1:{server.server_port}", root / "evidence")
        server.shutdown()
        is_right = accuracy(root)
        if megabytes:
            speed(root, megabytes)
    raise SystemExit(0 if is_right else 1)


if __name__ == "__main__":
    main()
