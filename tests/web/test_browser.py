"""The app as a person uses it, in Chromium."""

import csv
import os
import re
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from resight.web.guard import Access
from resight.web.server import create_app, listening, server_of
from resight.workflows.app.workbench import Workbench

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
MARKUP = "<script>alert(1)</script><img src=x>"


@pytest.fixture
def page(catalog, chromium, tiny_siglip):
    if chromium is None:
        assert not os.environ.get("RESIGHT_REQUIRE_CHROMIUM"), "There is no Chromium on PATH."
        pytest.skip("There is no Chromium on PATH.")
    expect.set_options(timeout=30_000)
    bench = Workbench(catalog, tiny_siglip)
    with listening("127.0.0.1", 0) as listener, bench, sync_playwright() as playwright:
        server, home = server_of(create_app(bench, Access())), f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page, faults = browser.new_page(base_url=home), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda request: request.url.startswith(home) or faults.append(request.url))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        yield page
        browser.close()
        server.should_exit = True
        thread.join()
    assert faults == []


def press(page, key, told):
    """Press a key once the page is ready for it, and wait for the message about what it did."""
    expect(page.locator("body:not(:has(dialog)) [aria-busy]")).to_have_count(0)
    page.keyboard.press(key)
    expect(page.locator("#toast")).to_contain_text(re.compile(told))
    expect(page.locator("[aria-busy]")).to_have_count(0)


def test_a_catalogue_is_built_in_the_browser(page, catalog, coat, tmp_path):
    (folder := tmp_path / "card" / "100CANON").mkdir(parents=True)
    for animal in range(3):
        for shot in range(3):
            (folder / f"{animal}-{shot}.jpg").write_bytes(coat(animal, shot))
    (folder / "notes.jpg").write_text("no picture")
    page.goto("/")
    page.get_by_role("main").get_by_role("link", name="Add photos").click()
    page.locator("input[webkitdirectory]").set_input_files(folder.parent)
    expect(page.get_by_text("not a picture of a known kind")).to_be_visible()
    page.get_by_label("Nothing: the photos have no names").check()
    page.get_by_role("button", name="Add 9 photos").click()

    page.get_by_role("link", name="Name the groups").click()
    expect(page.get_by_role("heading", name="Group 1 of 3")).to_be_visible()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("x")
    press(page, "n", r"Named sightings \d, \d 'N0001'")

    left_out = catalog.sightings().groupby(lambda row: row // 3).filter(lambda rows: rows["identity"].any())
    page.goto(f"/#/review?sighting={left_out['sighting'][left_out['identity'].isna()].item()}")
    candidate = page.locator(".pane").last
    expect(candidate).to_contain_text("N0001")
    press(page, "d", "is not 'N0001'")
    expect(candidate).to_contain_text("No candidate is left")
    press(page, "u", "Undid")
    expect(candidate).to_contain_text("N0001")
    press(page, "s", r"Named sighting \d 'N0001'")
    press(page, "k", "Skipped")
    page.keyboard.press("f")
    page.get_by_role("textbox", name="Name").fill(MARKUP)
    press(page, "Enter", "a new individual")
    expect(page.locator(".strip")).to_contain_text(MARKUP)  # the queue follows the decision
    for number in range(3, 8):
        press(page, "n", f"'N000{number}'")
    expect(page.get_by_text("Nothing waits for review")).to_be_visible()

    page.keyboard.type("gi")
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    page.keyboard.press("m")
    page.get_by_role("textbox", name="Name").fill("N0003")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Are these one animal?")).to_be_visible()
    press(page, "Enter", "Merged")
    expect(page.get_by_role("heading", name="N0003")).to_be_visible()
    assert len(catalog.individuals()) == 6
    press(page, "u", "Undid .* Merged")
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()

    page.get_by_role("button", name="Enlarge").click()
    page.get_by_role("button", name="Edit box").click()
    page.locator(".boxing").drag_to(
        page.locator(".boxing"), source_position={"x": 400, "y": 100}, target_position={"x": 800, "y": 400}
    )
    page.get_by_role("button", name="Save box").click()
    expect(page.locator("#toast")).to_contain_text("Changed the box")

    page.get_by_role("link", name="Overview").click()
    page.get_by_role("button", name="Table").first.click()
    page.get_by_label("File").select_option("csv")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    names = sorted(row["identity"] for row in rows)
    assert names == [MARKUP, *["N0001"] * 3, *(f"N000{number}" for number in range(3, 8))]
    assert [row["identity"] for row in rows if row["bbox"]] == [MARKUP]

    page.get_by_role("link", name="Search").click()
    page.get_by_label("Description").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".hits .tile")).to_have_count(9)
    page.reload()  # the description comes back from the address
    expect(page.get_by_label("Description")).to_have_value(MARKUP)
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()

    for tab, title in (("Checks", "Likely duplicates"), ("History", "Changed the box")):
        page.get_by_role("link", name=tab).click()
        expect(page.get_by_role("main").get_by_text(title)).to_be_visible()
    page.goto("/docs")
    expect(page.get_by_text("/api/decisions/merge")).to_be_visible()


def test_a_stale_tab_is_told_and_moves_on(filled, page, catalog):
    page.goto("/#/review?sighting=10")
    expect(page.locator(".pane").last).to_contain_text("Ann")
    catalog.name([10], "Bob")
    press(page, "s", "changed since you saw it")
    expect(page.get_by_role("heading", name=re.compile("Sighting 1[123]"))).to_be_visible()
    assert catalog.sightings()["identity"][9] == "Bob"
