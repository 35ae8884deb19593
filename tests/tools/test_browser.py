"""Each page of the web station in Chromium, at a desk and on a phone. It leaves screenshots in the test's folder."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from passline_plugins.records.database import Database
from passline_tools.web.accounts import Accounts
from records import AWKWARD, disc_station
from servers import serving
from stations import Running
from support import DISC, needs, picture, write

OFFLINE = ["--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
expect.set_options(timeout=40_000)


@pytest.fixture(scope="module")
def browser():
    needs(shutil.which("chromium"), "install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[*OFFLINE, "--disable-gpu", "--disable-quic"]
        )


class Visit:
    def __init__(self, browser, url, size):
        self.page = page = browser.new_page(viewport=size, is_mobile=size["width"] < 500)
        self.url, self.size, self.faults = url, size, []
        page.on("pageerror", self.faults.append)
        page.on("dialog", self.faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and self.faults.append(message))
        page.on("request", lambda request: request.url.startswith((url, "blob:")) or self.faults.append(request))

    def sign_in(self, name):
        self.page.goto(self.url)
        self.look("login")
        self.page.get_by_label("Name").fill(name)
        self.page.get_by_label("Password").fill("correct horse")
        self.press("Sign in")

    def press(self, name):
        self.page.locator("a, button").get_by_text(name, exact=True).click()

    def sees(self, selector, text):
        expect(self.page.locator(selector).first).to_contain_text(text)

    def look(self, name):
        """The page fits the screen, every picture has loaded, and nothing was asked of another site."""
        self.page.wait_for_load_state()
        self.page.screenshot(path=f"{name}.png", full_page=True)
        broken = "[...document.images].filter(image => !image.hidden && image.complete && !image.naturalWidth).length"
        seen = self.page.evaluate(f"[document.documentElement.scrollWidth, {broken}]")
        assert (seen, self.faults) == ([self.size["width"], 0], [])


@pytest.mark.parametrize("size", [{"width": 1440, "height": 900}, {"width": 375, "height": 740}], ids=["desk", "phone"])
def test_a_day_at_the_station(browser, size):
    disc_station(camera="loop: true, every: 700 ms")
    Path("disc.yaml").rename("recipe.yaml")
    accounts = Accounts(Database(Path("records")))
    for name, role in ("wen", "worker"), ("mia", "manager"):
        accounts.add(name, role, "correct horse")
    with serving() as (url, server):
        visit = Visit(browser, url, size)
        visit.sign_in("wen")
        operate(visit)
        measure(visit)
        visit.press("Sign out")
        visit.sign_in("mia")
        manage(visit)
        visit.press("Line")
        visit.sees("#verdict", "STOPPED")
        visit.page.wait_for_load_state()  # or the script that notices is never fetched
        server.kill()
        visit.sees("#verdict", "NO DATA")
        visit.page.close()


def operate(visit):
    page = visit.page
    visit.sees("#verdict", "STOPPED")
    page.get_by_label("Next lot").fill("L 7")
    visit.press("Start lot")
    visit.sees("#state", "L 7")
    with Running() as station:
        visit.sees("#verdict", "PASS")
        visit.sees("#verdict.FAIL", "needs")
        visit.sees("#rejects", "diameter is 39.6 mm")
        verdict = "document.querySelector('#verdict strong')"
        size, bottom = page.evaluate(f"[{verdict}.offsetHeight, {verdict}.getBoundingClientRect().bottom]")
        assert size > visit.size["width"] / 10 and bottom < visit.size["height"]
        visit.look("operator")
        station.stop()
    visit.sees("#verdict", "STOPPED")


def measure(visit):
    def send(photo):
        page.set_input_files("[name=photo]", photo)
        page.get_by_label("fixed camera").check()
        visit.look("measure")
        page.locator("button.primary").click()

    page = visit.page
    expect(page.get_by_role("link", name="Quality")).to_have_count(0)
    visit.press("Measure")
    page.get_by_label("Machine").fill("刮研机 3")
    page.get_by_label("Workpiece").fill(AWKWARD)
    send(write("dark.jpg", picture(ground=3)))
    visit.sees(".verdict", "ERROR")
    visit.sees("main", "Give the part more light")
    visit.press("Same workpiece")
    send(DISC / "samples/5-oval.jpg")
    visit.sees(".verdict.FAIL", f"{AWKWARD} · 刮研机 3")
    visit.sees(".brief", "missed")
    visit.look("result")


def manage(visit):
    page = visit.page
    visit.press("Parts")
    page.get_by_label("Workpiece").fill(AWKWARD)
    page.get_by_label("Verdict").select_option("FAIL")
    visit.press("Search")
    expect(page.locator("h1")).to_have_text("1 part")
    visit.look("parts")
    page.locator("tbody a").click()
    page.get_by_label("Note").fill(AWKWARD)
    visit.press("Dispute")
    visit.sees(".heading", "Disputed")
    visit.sees("h1", "FAIL")
    visit.sees("form.card table", AWKWARD)
    visit.look("part")
    with page.expect_download() as download:
        visit.press("PDF report")
    assert download.value.path().read_bytes().startswith(b"%PDF")

    visit.press("Quality")
    page.get_by_label("Lot").fill("L 7")
    visit.press("Search")
    page.wait_for_url("**lot=L+7**")
    visit.press("roundness (%)")
    visit.sees("main", "roundness (%): the latest")
    expect(page.locator(".chart img")).to_have_count(3)
    visit.look("quality")
