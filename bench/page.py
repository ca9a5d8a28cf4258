"""Opens a report of 10,000 traced findings in headless Chromium: scripts/python bench/page.py"""

import json
import shutil
import statistics
import tempfile
from pathlib import Path

from harness import measure_check, processor
from playwright.sync_api import Page, sync_playwright

HANDLER = """
@app.route("/{0}")
def handler_{0}():
    name = {1}(request.args["name"])
    db.execute("SELECT * FROM t{0} WHERE name = " + str(name))
"""
HEAD = "import sqlite3\nfrom flask import Flask, request\napp = Flask('a')\ndb = sqlite3.connect('a')\n"
# From the action to the frame after it.
TIMED = """async (action) => {
    const started = performance.now();
    eval(action);
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - started;
}"""
SEARCH = """{{
    const box = document.querySelector('#search');
    box.value = '{}';
    box.dispatchEvent(new Event('input'));
}}"""
ACTIONS = {
    "first search": SEARCH.format("f99.py"),
    "opening a late claim": "document.querySelector('.claim:not([hidden]) summary').click()",
    "clearing it": SEARCH.format(""),
    "filtering by status": "document.querySelector('.tile.refuted').click()",
}


def timings(page: Page, report: Path) -> dict[str, float]:
    page.goto(report.as_uri())
    loaded = page.evaluate("performance.getEntriesByType('navigation')[0].domContentLoadedEventEnd")
    painted = page.wait_for_function("performance.getEntriesByName('first-contentful-paint')[0]?.startTime")
    times = {"first paint": painted.json_value(), "ready": loaded}
    return times | {name: page.evaluate(TIMED, action) for name, action in ACTIONS.items()}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch)
        for file in range(500):
            handlers = (HANDLER.format(number, "int" if number % 2 else "str") for number in range(20))
            (folder / f"f{file}.py").write_text(HEAD + "".join(handlers))
        findings = [
            {
                "title": f"SQL injection {number}",
                "cwe": 89,
                "location": f"f{number // 20}.py:{9 + number % 20 * 5}",
            }
            for number in range(10_000)
        ]
        (folder / "findings.json").write_text(json.dumps(findings))
        measure_check(["findings.json", "--repo", "."], folder)
        report = folder / "bundle/report.html"
        summary = json.loads((folder / "bundle/verdict.json").read_text())["summary"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        runs = [timings(browser.new_page(bypass_csp=True), report) for _ in range(5)]
        print(f"{processor()}; Chromium {browser.version}; {summary}; {report.stat().st_size >> 20} MiB")
    print(", ".join(f"{name} {statistics.median(run[name] for run in runs):.0f} ms" for name in runs[0]))


if __name__ == "__main__":
    main()
