"""The page as a person uses it, in Chromium. The browser is offline, and resolves no name."""

import os
import shutil
from pathlib import Path

import pytest

from support import cli, note, write

DECISIONS = """\
## 2031-01-05 — Sessions live in Redis
Quick to set up.

## 2031-02-10 — Sessions live in Postgres
Redis **evicted** them. See [the lesson](lessons.md).

- **Supersedes**: Sessions live in Redis
- **Files**: `src/sessions.py`
"""
LESSONS = """\
## 2031-03-01 — L'été change les horaires
Read `src/gone.py`.

## [ARCHIVED] 2030-12-01 — Staging is reset on Mondays
No longer.
"""
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 340, "height": 640}
driver = pytest.importorskip("playwright.sync_api")
expect = driver.expect
expect.set_options(timeout=15_000)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        assert not os.environ.get("REQUIRE_BROWSER"), "No Chromium is on PATH."
        pytest.skip("needs Chromium")
    with driver.sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def browse(browser):
    """Call it to write the page and open it. The test fails on any error, dialog or request."""
    contexts, troubles = [], []

    def open_page(viewport=WIDE, **settings):
        path = Path("../page.html").resolve()
        cli("memory", "browse", "-o", path)
        contexts.append(browser.new_context(viewport=viewport, offline=True, **settings))
        page = contexts[-1].new_page()
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda trouble: troubles.append(trouble))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or troubles.append(request))
        page.goto(path.as_uri())
        assert troubles == []
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert troubles == []


@pytest.fixture
def notes():
    note("decisions.md", DECISIONS)
    note("lessons.md", LESSONS)
    write("src/sessions.py")
    write("docs/adr/0001-holds.md", "# Hold seats for ten minutes\n\nDate: 2031-01-20\n\nThen free them.\n")
    cli("memory", "sources", "add", "docs/adr")


def titles(page):
    return page.locator("#list .title:visible")


def test_the_timeline_is_searched_and_filtered(browse, notes):
    page = browse()
    expect(page.locator("#list h2 bdi")).to_have_text(
        ["March 2031", "February 2031", "January 2031", "December 2030"]
    )
    page.get_by_label("Search the notes").fill("ETE horaire")
    expect(page.locator("#list mark")).to_have_text(["été", "horaire"])
    page.get_by_label("Search the notes").fill("redis")
    expect(titles(page)).to_have_text(["Sessions live in Redis", "Sessions live in Postgres"])
    page.get_by_label("Status").select_option("in force")
    expect(titles(page)).to_have_text(["Sessions live in Postgres"])
    page.get_by_label("Type", exact=True).select_option("lesson")
    expect(page.locator("#list")).to_have_text("Nothing matches.")
    page.get_by_role("button", name="Clear").click()
    page.get_by_label("Source").select_option("docs/adr")
    expect(titles(page)).to_have_text(["Hold seats for ten minutes"])


def test_the_other_views(browse, notes):
    cli("memory", "handoff", "seats", "--next", "Price the `cabins`", "--question", "Who approves?")
    page = browse()
    for view, expected in {
        "Replaced": ["Sessions live in Postgres", "Sessions live in Redis"],
        "Files": ["Sessions live in Postgres"],
        "Open steps": ["Price the cabins", "Who approves?"],
        "Health": ["src/gone.py"],
    }.items():
        page.get_by_role("navigation").get_by_text(view).click()
        expect(titles(page)).to_contain_text(expected)
    page.get_by_role("navigation").get_by_text("Files").click()
    page.locator("summary", has_text="memory/lessons.md").click()
    page.get_by_text("Staging is reset").click()
    expect(page.locator("#reader .markdown")).to_have_text("No longer.")


def test_links_lead_between_entries_and_back(browse, notes):
    page = browse()
    page.locator("a.row", has_text="Quick to set up").click()
    page.locator("#reader aside", has_text="Replaced by").get_by_role("link").click()
    expect(page.locator("#reader strong").first).to_have_text("evicted")
    page.get_by_role("link", name="the lesson", exact=True).click()
    expect(page.locator("#reader h2")).to_have_text("L'été change les horaires")
    page.go_back()
    page.reload()
    expect(page.locator("#reader h2")).to_have_text("Sessions live in Postgres")


def test_it_works_by_keyboard(browse, notes):
    page = browse()
    page.keyboard.type("/sessions")
    for key in ("ArrowDown", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#reader h2")).to_have_text("Sessions live in Redis")
    expect(page.locator("#reader")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.locator("a.row").last).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("#reader aside a")).to_be_focused()
    for key in ("Escape", "Escape"):
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text("5 entries")
    page.keyboard.press("2")
    expect(page.get_by_role("status")).to_have_text("1 entry replaced")


def test_a_narrow_screen_shows_one_pane_at_a_time(browse, notes):
    note("patterns.md", f"## 2032-01-01 — {'long' * 60}\n```\n{'wide ' * 80}\n```\n")
    page = browse(NARROW)
    overflows = "(id) => document.querySelector(id).scrollWidth > innerWidth"
    expect(page.locator("#reader")).to_be_hidden()
    page.locator("a.row").first.click()
    expect(page.locator("#list")).to_be_hidden()
    assert [pane for pane in ("html", "#list", "#reader") if page.evaluate(overflows, pane)] == []
    page.get_by_text("Back to the list").click()
    expect(page.locator("a.row").first).to_be_focused()


@pytest.mark.parametrize("scheme, other", [("light", "Dark theme"), ("dark", "Light theme")])
def test_it_follows_the_systems_theme_until_told_otherwise(browse, notes, scheme, other):
    page = browse(color_scheme=scheme)
    is_light = "getComputedStyle(document.body).backgroundColor === 'rgb(255, 255, 255)'"
    assert page.evaluate(is_light) == (scheme == "light")
    page.get_by_role("button", name=other).click()
    assert page.evaluate(is_light) == (scheme == "dark")


def test_notes_stay_text_and_nothing_is_loaded(browse):
    markup = "</script><!-- <script>alert(1)</script> <img src=x.png onerror=alert(2)> {{script}} $& -->"
    body = f"Then {markup}\n\n![chart](https://example.invalid/a.png) [run](javascript:alert(3))"
    note("<b>odd&.md", f"## A <img src=y.png> title\n{body}\n- **Files**: `__proto__`\n")
    page = browse()
    page.get_by_label("Search the notes").fill("(<img [")
    page.get_by_label("Search the notes").fill("<img")
    expect(page.locator("#reader h2")).to_have_text("A <img src=y.png> title")
    expect(page.locator("#reader .markdown")).to_contain_text(markup)
    expect(page.locator("#reader .markdown a")).to_have_text(["Image: chart"])
    page.get_by_role("navigation").get_by_text("Files").click()
    expect(page.locator("#list summary code")).to_have_text(["__proto__", ".agents/memory/<b>odd&.md"])
    expect(page.locator("img")).to_have_count(0)


def test_no_notes(browse, memory):
    expect(browse().locator("#list")).to_contain_text("No notes yet")


def test_ten_thousand_entries_are_drawn_as_they_are_needed(browse):
    note("lessons.md", "".join(f"## Lesson {n}\nOn w{n}x, w{n * 7}y.\n\n" for n in range(10_000)))
    page = browse()
    expect(page.get_by_role("status")).to_have_text("10,000 entries")
    drawn = page.locator("a.row").count()
    assert drawn < 200
    page.locator("a.row").last.scroll_into_view_if_needed()
    expect(page.locator("a.row").nth(drawn)).to_be_attached()
    page.get_by_label("Search the notes").fill("w17x")
    expect(titles(page)).to_have_text(["Lesson 17"])
