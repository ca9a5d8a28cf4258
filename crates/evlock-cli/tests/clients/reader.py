"""Uses report pages in real headless Chromium: reader.py EVLOCK SCENARIO PAGE..."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright


def visible(page):
    return page.locator(".claim:visible")


def focused(page):
    return page.locator(":focus")


def check(page):
    total = visible(page).count()
    page.get_by_role("button", name="refuted").click()
    expect(visible(page)).to_have_count(1)
    expect(page.get_by_role("status")).to_have_text(f"1 of {total} match")
    page.keyboard.press("Space")
    expect(visible(page)).to_have_count(total)

    page.keyboard.press("/")
    page.keyboard.type("sql B608-7c")
    expect(visible(page)).to_have_count(1)
    page.keyboard.press("Enter")
    page.keyboard.press("n")
    expect(focused(page).locator("mark")).to_have_text("self.path")
    for _ in range(visible(page).locator(".path > li").count()):
        page.keyboard.press("n")
    expect(focused(page)).to_contain_text("takes an SQL statement")
    page.keyboard.press("p")
    expect(focused(page)).to_contain_text("assigned to statement")
    page.keyboard.press("Tab")
    expect(focused(page)).to_contain_text("dismissals.yml")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(visible(page).locator(".custody li:visible")).to_have_count(7)


def many(page):
    expect(visible(page)).to_have_count(100)
    page.get_by_label("Search claims").fill("number-149 <&>")
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(visible(page).locator("mark")).to_have_text("line_149 = '<b>'")
    page.get_by_label("Search claims").fill("")
    page.get_by_role("button", name="Show more").click()
    expect(visible(page)).to_have_count(150)
    page.keyboard.press("j")
    page.keyboard.press("j")
    expect(focused(page)).to_contain_text("number-1 ")


def backlog(page):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    expect(page.get_by_role("status")).to_have_text("124, in 123 groups by sink; the first 100 are shown")
    visible(page).nth(99).locator("summary").first.focus()
    page.keyboard.press("j")
    expect(page.locator("#claim-101 > summary")).to_be_focused()

    page.get_by_role("heading", name="What the refutations assume").click()
    page.locator(".topic:visible").first.click()
    expect(visible(page)).to_contain_text("refuted")
    page.go_back()
    page.get_by_label("Search claims").fill("twin:&")
    page.reload()
    expect(visible(page)).to_have_count(1)
    page.goto(page.url.split("#")[0] + "#claim=twin%3A%26")
    expect(page.locator(".claim[open] > summary:focus .what i").first).to_have_text("2 findings")
    group = page.locator(".claim:has(.members li + li)")
    fingerprint = group.locator(".undismissed").last.text_content()
    group.get_by_role("button", name="Copy").click()
    expect(group.get_by_role("button")).to_have_text("Copied 2 entries")
    Path("dismissals.yml").write_text(page.evaluate("navigator.clipboard.readText()"))
    page.get_by_label("Search claims").fill(fingerprint)
    expect(visible(page)).to_have_count(1)

    page.get_by_label("Search claims").fill("long")
    visible(page).locator("summary").first.click()
    assert page.url.endswith("#claim=long&q=long")
    expect(visible(page).locator(".gap")).to_contain_text("steps left out")
    assert int(visible(page).locator(".path > li").last.get_attribute("data-number")) > 40
    page.go_back()
    expect(visible(page)).not_to_have_attribute("open", "")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("details:not([open], .custody):visible").count() == 0


def triage(page):
    expect(page.locator("h1")).to_have_text("Reproduced")
    expect(page.locator(".run .command").first).not_to_be_empty()
    first, second = (page.locator(".run").nth(number).bounding_box() for number in (0, 1))
    assert first["y"] == second["y"] and first["x"] < second["x"]
    expect(page.locator(".document[open]")).to_contain_text("Draft reply")


def case(page):
    expect(page.locator(".pending")).to_contain_text("isolate host")
    expect(page.locator(".timeline li").first).to_contain_text("Overdue invoice")
    assert page.locator(".graph path.short").count() > 0
    page.get_by_label("Search claims").fill("nothing like this")
    page.locator(".graph a", has_text="executed-1").click()
    expect(visible(page).locator(".notes")).to_contain_text("Prefetch")
    page.get_by_role("heading", name="Transcript").click()
    expect(page.locator(".document pre")).to_contain_text("claim action-1")


def ask(page):
    expect(page.locator(".lead")).to_have_text("session")
    expect(page.locator("mark").first).to_be_visible()


def markup(page):
    page.evaluate("document.querySelector('#more').click()")
    page.evaluate("document.querySelectorAll('details').forEach((details) => { details.open = true })")
    expect(page.locator("main")).to_contain_text("<img id=x")
    assert page.locator("img, #x, a:not([href^='#'])").count() == 0 and page.locator("script").count() == 1


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    for path in sys.argv[3:]:
        page, faults, address = browser.new_page(), [], Path(path).resolve().as_uri()
        page.on("console", faults.append)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        requests = []
        page.on("request", requests.append)
        page.goto(address)
        globals()[sys.argv[2]](page)
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert not faults and {request.url for request in requests} == {address}, (faults, requests)
