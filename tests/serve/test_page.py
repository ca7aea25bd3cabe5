"""The file that `memory browse` writes, and where it writes it."""

import json
import os
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmad_plus.notes.reader.parse import parse
from bmad_plus.serve.page import Markup
from support import WINDOWS, at_once, cli, commit, data, note, program, read, tree, write

LESSONS = "## Café menus\nCache them for an hour.\n\n## Other\nText.\n"


@pytest.fixture(autouse=True)
def lessons():
    note("lessons.md", LESSONS)


@pytest.fixture
def opened(monkeypatch):
    """The file into which a stand-in for the browser writes the address that it was given."""
    log = Path("../opened.txt").resolve()
    source = f"import sys\nprint('noise')\nopen({str(log)!r}, 'w').write(sys.argv[1])\n"
    monkeypatch.setenv("BROWSER", str(program("../browser", source).resolve()))
    monkeypatch.setattr("bmad_plus.cli.prompts._WAIT_SECONDS", 120)
    return log


def notes_in(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', read(path))[1])


def html_of(text):
    return Markup().of_entry(parse(text, "lessons.md")[0])


def test_it_is_written_outside_the_project_and_opened(opened, tmp_path, capfd):
    before = tree(without=[])
    done = data("memory", "browse")
    assert "noise" not in capfd.readouterr().out
    assert done["opened"] is True
    assert read(opened) == Path(done["file"]).as_uri()
    assert Path(done["file"]).is_relative_to(tmp_path / "cache")
    assert WINDOWS or Path(done["file"]).parent.stat().st_mode & 0o077 == 0
    assert tree(without=[]) == before


@pytest.mark.skipif(WINDOWS, reason="Windows would open its default browser")
def test_without_a_browser_it_says_where_the_page_is(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "home"))
    monkeypatch.delenv("BROWSER", raising=False)
    assert "Open it yourself: file://" in cli("memory", "browse").out


def test_an_output_is_only_written_and_never_over_a_users_file(opened):
    for _ in range(2):
        assert data("memory", "browse", "-o", "../notes.html")["entries"] == 2
    assert not opened.exists()
    mine = write("../index.html", "<!doctype html>\nMine")
    assert "not a page that this tool wrote" in cli("memory", "browse", "-o", mine, code=1).err
    assert read(mine) == "<!doctype html>\nMine"


def test_a_page_that_git_would_take_is_pointed_out():
    commit()
    assert ".gitignore" in cli("memory", "browse", "-o", "notes.html", "--include-private").err


def test_a_page_for_sharing_holds_nothing_private_unless_asked(installed, tmp_path):
    write(Path.home() / ".bmad-plus/brain/lessons.md", "## BRAINMARK pays late\nText.\n")
    cli("memory", "sources", "add", write("../diary/week.md", "## DIARYMARK\nText.\n").parent.resolve())
    note("mine.md", "## IGNOREDMARK\nSee [it](gone.md).\n")
    write(".gitignore", "mine.md\n")
    note("lessons.md", f"## Logs\nIn {Path.cwd()}/logs and {Path.home()}/logs.\n")
    note("broken.md", b"\0" * 99)
    commit()
    private = ["BRAINMARK", "DIARYMARK", "IGNOREDMARK", "mine.md", tmp_path.name]
    cli("memory", "browse", "-o", "../all.html", "--include-private")
    assert [mark for mark in private if mark not in read("../all.html")] == []
    cli("memory", "browse", "-o", "../shared.html")
    assert [mark for mark in private if mark in read("../shared.html")] == []
    assert "In ./logs and ~/logs." in read("../shared.html")


def test_notes_that_are_all_kept_out_of_git_can_be_shared():
    write(".gitignore", ".agents/\n")
    commit()
    assert data("memory", "browse", "-o", "../notes.html")["entries"] == 2


def test_several_at_once_leave_one_whole_page():
    assert at_once([["memory", "browse", "-o", "../out/notes.html"]] * 4) == [0] * 4
    assert os.listdir("../out") == ["notes.html"]
    assert len(notes_in("../out/notes.html")["entries"]) == 2


def test_secrets_are_masked():
    token = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
    note("sessions/2031-01-01-keys.md", f"# Use {token}\n\n## Next steps\n- Rotate {token}\n")
    cli("memory", "browse", "-o", "../notes.html")
    assert "a1B2c3" not in read("../notes.html")
    assert "[masked" in notes_in("../notes.html")["steps"][0]["html"]


@pytest.mark.parametrize("encoding, newline", [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
def test_a_note_gives_the_same_page_however_it_was_saved(encoding, newline):
    cli("memory", "browse", "-o", "../clean.html")
    note("lessons.md", LESSONS.replace("\n", newline).encode(encoding))
    cli("memory", "browse", "-o", "../saved.html")
    assert notes_in("../saved.html")["entries"] == notes_in("../clean.html")["entries"]


def test_prose_flows_and_each_field_keeps_its_line():
    html = html_of("## Title\nOne long\nsentence.\n**Owner**: us\nStatus: active\n<!-- a hint -->\n")
    assert html == "<p>One long\nsentence.<br>\n<strong>Owner</strong>: us<br>\nStatus: active</p>\n"


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.found.append((tag, dict(attrs)))


PIECES = [
    "<img src=x onerror=f()>",
    "<script>",
    "![a](",
    "[a](",
    "javascript:f()",
    "https://example.invalid/",
    ")",
]
PIECES += [
    '"',
    "' on='",
    "<",
    ">",
    "`",
    "```",
    "\n",
    "\n\n",
    "| a |\n|--:|\n",
    "[a]: ",
    "[a]",
    "*",
    " ",
    "&#x3c;",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_no_note_makes_a_tag_that_runs_or_loads_anything(text):
    harmless = "p a em strong code pre br hr ul ol li blockquote table thead tbody tr th td h3 h4".split()
    for tag, attributes in Tags(html_of(f"## Title\nText.\n\n{text}")).found:
        assert tag in harmless
        assert attributes.keys() <= {"href", "target", "rel", "data-file", "class"}
        assert attributes.get("href", "https://").startswith("https://")
