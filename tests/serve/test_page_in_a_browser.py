"""The page as a person uses it, in Chromium. The browser is offline, and resolves no name."""

import os
import shutil
from pathlib import Path

import pytest

from support import cli, commit, data, git, note, section, write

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
WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 320, "height": 640}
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

    def open_page(viewport=WIDE, address="", flags=(), **settings):
        path = Path("../page.html").resolve()
        cli("memory", "browse", "-o", path, *flags)
        contexts.append(browser.new_context(viewport=viewport, offline=True, **settings))
        page = contexts[-1].new_page()
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda trouble: troubles.append(trouble))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or troubles.append(request))
        page.goto(path.as_uri() + address)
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
    for tab in page.locator("nav a").all():
        expect(tab).to_be_in_viewport(ratio=1)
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
    markup = "</script><!-- <script>alert(1)</script> <img src=x.png onerror=alert(2)> {{script}} $&"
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


def open_title(page):
    return page.locator("#reader h2")


def search(page):
    return page.get_by_label("Search the notes")


def test_open_steps_are_the_briefs(browse):
    note(
        "context.md", "# Context\n\n## Next steps\n- Price the cabins\n\n## Open questions\n- Who approves?\n"
    )
    page = browse(address="#steps")
    expect(titles(page)).to_have_text(["Price the cabins", "Who approves?"])
    titles(page).last.click()
    expect(open_title(page)).to_have_text("Open questions")
    cli("memory", "handoff", "seats", "--next", "Count the seats", "--question", "Who approves?")
    brief = cli("memory", "brief").out
    expect(titles(browse(address="#steps"))).to_have_text(
        [*section(brief, "Next steps"), *section(brief, "Open questions")]
    )


def test_a_path_finds_what_about_lists(browse, memory):
    subjects = ["a/b", "a/b/*.go", "a/b/c.go", "a/bc", "a/**/*.{go,rs}", "*.go", "a/b/d/*.go", "p/[id]/*.ts"]
    for number, path in enumerate(subjects):
        write(path.replace("*", "x") if "." in path else f"{path}/file")
        cli("memory", "add", "lesson", f"Rule {number}", "--files", path)
    cli("memory", "add", "lesson", "Gone", "--files", "a/b/c.go")
    cli("memory", "archive", "Gone")
    page = browse(address="#files")
    for asked in ("a/b/c.go", "./a/b/", "a/b/d/new.rs", "z/y.go", "p/[id]/q.ts", "a\\b\\c.go"):
        search(page).fill(asked)
        listed = [entry["ref"].partition(" — ")[2] for entry in data("memory", "about", asked)["entries"]]
        assert listed
        expect(titles(page)).to_have_text(listed)


@pytest.mark.parametrize(
    "said",
    [
        "Status: superseded by ADR-0004",
        "## Status\n\nSuperseded by [4. Use queues](0004-use-queues.md)",
        "- Statut : remplacé par l'ADR-4",
        "Status: Superseded\n\n**Superseded by:** Use queues",
    ],
)
def test_a_record_that_names_its_successor_is_linked_both_ways(browse, memory, said):
    write("docs/adr/0001-poll.md", f"# 1. Poll\n\nDate: 2031-01-01\n\n{said}\n\n## Decision\n\nWe poll.\n")
    write("docs/adr/0004-use-queues.md", "# 4. Use queues\n\nDate: 2031-05-01\n\n## Decision\n\nWe queue.\n")
    cli("memory", "sources", "add", "docs/adr")
    page = browse()
    page.locator("#reader aside", has_text="It replaces").get_by_role("link").click()
    expect(page.locator("#reader aside", has_text="Replaced by")).to_contain_text("Use queues")


def test_the_handoffs_of_a_day_are_in_the_briefs_order(browse, memory):
    for topic in ("middle", "zulu", "alpha"):
        cli("memory", "handoff", topic, "--next", f"Go on with {topic}")
    page = browse()
    page.get_by_label("Type", exact=True).select_option("session")
    expect(titles(page)).to_contain_text(["alpha", "zulu", "middle"])


def test_the_address_names_what_a_search_shows_and_back_returns(browse, notes):
    page = browse()
    page.locator("a.row", has_text="Quick to set up").click()
    search(page).press_sequentially("seats")
    expect(open_title(page)).to_have_text("Hold seats for ten minutes")
    copied = "#" + page.url.partition("#")[2]
    page.go_back()
    expect(open_title(page)).to_have_text("Sessions live in Redis")
    expect(search(page)).to_have_value("")
    page.go_forward()
    expect(titles(page)).to_have_text(["Hold seats for ten minutes"])
    expect(open_title(browse(address=copied))).to_have_text("Hold seats for ten minutes")


@pytest.mark.parametrize("viewport", [WIDE, NARROW])
def test_an_unknown_id_is_said(browse, notes, viewport):
    page = browse(viewport, "#timeline/0123456789")
    expect(page.get_by_text("No note in this page has the id 0123456789")).to_be_visible()
    expect(open_title(page)).to_have_count(0)


@pytest.mark.parametrize("view", ["timeline", "files", "health"])
def test_a_link_opens_its_heading_and_shows_its_row(browse, view):
    note("lessons.md", "".join(f"## 2031-01-01 — Café `rule` {n}!\nText {n}.\n\n" for n in range(200)))
    note(
        "decisions.md",
        "## 2032-01-01 — Zebra\n[it](lessons.md#2031-01-01--caf%C3%A9-rule-7) [no](lessons.md#x)\n",
    )
    page = browse()
    search(page).fill("zebra")
    expect(page.locator("#reader .markdown a[href]")).to_have_text(["it"])
    page.get_by_role("link", name="it", exact=True).click()
    for opened in (page, browse(address=f"#{view}/{page.url.rpartition('/')[2]}")):
        expect(open_title(opened)).to_have_text("Café rule 7!")
        expect(opened.locator(".row[aria-current] .title")).to_have_text("Café rule 7!")
        expect(opened.locator(".row[aria-current]")).to_be_in_viewport()


def test_filters_count_each_other_and_hold_after_leaving(browse, notes):
    page = browse()
    page.get_by_label("Type", exact=True).select_option("lesson")
    expect(page.locator("#status option[value='in force']")).to_have_text("in force (1)")
    expect(page.locator("#type option[value='decision']")).to_have_text("decision (3)")
    page.goto("about:blank")
    page.go_back()
    expect(page.get_by_label("Type", exact=True)).to_have_value("lesson")
    expect(titles(page)).to_have_count(2)


def test_search_reads_a_note_as_a_person_does(browse):
    note(
        "lessons.md", "## Cache\nIt isn’t **ever\nsafe** in Redis, or C++.\n\n## Other\nNothing safe here.\n"
    )
    page = browse()
    for asked, marked in {
        "isn't": "isn’t",
        "“ever safe in”": "ever safe in",
        "redis ?": "Redis",
        "(c++)?": "C++",
    }.items():
        search(page).fill(asked)
        expect(titles(page)).to_have_text(["Cache"])
        assert "".join(page.locator("#reader mark").all_inner_texts()) == marked


def test_markdown_is_rendered_everywhere(browse):
    body = "See <!-- hint --> https://example.invalid/a, setup.py and `<!-- x -->`.\n\n- [x] done\n- [ ] due"
    note("lessons.md", f"## 2032-01-01 — A **bold** [title](x.md) <!-- no -->\n{body}\n")
    note("decisions.md", "| Date | Decision | Who cares |\n|-|-|-|\n| 2031-01-02 | Use queues | Ops |\n")
    page = browse()
    for title in (open_title(page), titles(page).first):
        expect(title).to_have_text("A bold title")
    expect(page.locator("#reader .markdown p")).to_have_text(
        "See https://example.invalid/a, setup.py and <!-- x -->."
    )
    expect(page.locator("#reader .markdown a")).to_have_text(["https://example.invalid/a"])
    assert [box.is_checked() for box in page.get_by_role("checkbox").all()] == [True, False]
    titles(page).last.click()
    expect(page.locator("#reader li").last).to_have_text("Who cares: Ops")


def test_a_lesson_of_another_branch_is_labelled_and_never_shared(browse, notes):
    commit()
    git("switch", "-qc", "first")
    cli("memory", "add", "lesson", "The zebra tests need UTC")
    commit()
    git("switch", "-q", "-")
    page = browse(flags=["--include-private"])
    expect(page.locator("a.row", has_text="zebra")).to_contain_text("on branch first")
    expect(browse().locator("#list")).not_to_contain_text("zebra")
