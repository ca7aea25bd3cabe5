"""`config.yaml` reads the same however it is typed or saved."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmad_plus.base.errors import BmadError
from bmad_plus.sources import config
from bmad_plus.sources.config import Listed
from support import MEMORY, cli, data, entries, note, read, write

CLEAN = "sources:\n  - docs/adr\n  - path: notes/tips.md\n    type: lesson\n"
CONFIG = f"{MEMORY}/config.yaml"


@pytest.fixture(autouse=True)
def sources():
    write("docs/adr/0001-queues.md", "# 1. Use queues\n\n## Status\n\nAccepted\n\n## Decision\n\nQueues.\n")
    write("notes/tips.md", "## Pin the image\nBuilds broke.\n")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("lesson", "Lessons."),
        CLEAN.replace("lesson", "ｌｅｓｓｏｎ"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n").rstrip(),
        f"---\n# ours\n{CLEAN}\n\n",
        "sources:\n\t- docs/adr\n\t- path: notes/tips.md\n\t  type: lesson\n",
        "sources:\n\t- docs/adr\n\t- path: notes/tips.md\n\t\ttype: lesson\n",
        CLEAN.replace("\n", " \t\n"),
        "Sources :\n- ./docs/adr/\n- Path: notes\\tips.md\n  Type: Lessons\n",
        'sources:\n  -docs/adr\n  - path:"notes\\tips.md"\n    type:lesson # mine\n',
        "sources:\n  * “docs/adr”\n  * notes/tips.md: lesson\n",
        "sources: [docs/adr, {path: notes/tips.md, type: lesson}]\n",
        "sources:\n  docs/adr:\n  notes/tips.md:\n    type: lesson\n",
    ],
)
def test_it_reads_the_same_and_can_still_be_changed(content):
    note("config.yaml", content)
    assert cli("memory", "list").err == ""
    assert [entry["type"] for entry in entries()] == ["decision", "lesson"]
    write("more/x.md", "## More\nText.\n")
    cli("memory", "sources", "add", "more")
    cli("memory", "sources", "remove", "docs/adr")
    assert [entry["type"] for entry in entries()] == ["other", "lesson"]


def test_a_path_is_found_in_another_case_or_unicode_form():
    write("Décisions/a.md", "## Use queues\nPeaks.\n")
    note("config.yaml", "sources: [de\u0301cisions]\n")
    assert [entry["sourceFile"] for entry in entries()] == ["Décisions/a.md"]


def test_comments_and_other_keys_stay():
    note("config.yaml", "# ours\nsources:\n  # why\n  - docs/adr # old\n\nname: shop # mine\n")
    cli("memory", "sources", "add", "notes/tips.md")
    cli("memory", "sources", "remove", "docs/adr")
    assert read(CONFIG) == "# ours\nsources:\n  # why\n# old\n  - notes/tips.md\n\nname: shop # mine\n"


@pytest.mark.parametrize(
    "path", ["../private", "docs/../../private", "OUTSIDE", "~/private", "C:\\x", "link"]
)
def test_a_path_that_leaves_the_project_is_refused(tmp_path, home, path):
    for folder in (tmp_path, home):
        write(folder / "private/diary.md", "## Salary\nConfidential.\n")
    os.symlink(tmp_path / "private", "link")
    note("config.yaml", f"sources:\n  - {path.replace('OUTSIDE', str(tmp_path / 'private'))}\n  - docs/adr\n")
    assert "not inside the project" in cli("memory", "list").err
    assert [entry["ref"] for entry in entries()] == ["1. Use queues"]
    assert data("memory", "status")["errors"] == 1


@pytest.mark.parametrize("content, cause", [("sources: [", "not valid YAML"), ("sorces: docs", "'sorces'")])
def test_a_mistake_is_named_and_stops_nothing(content, cause):
    note("config.yaml", content)
    note("lessons.md", "## Own\nText.\n")
    done = cli("memory", "list")
    assert cause in done.err
    assert "Own" in done.out


def test_a_broken_file_is_not_overwritten():
    note("config.yaml", "sources: [")
    cli("memory", "sources", "add", "docs/adr", code=1)
    assert read(CONFIG) == "sources: ["


PIECES = [
    "sources:",
    "name: x",
    "- ",
    "path: ",
    "type: ",
    "a/b",
    "lesson",
    "[",
    "]",
    ",",
    "#",
    '"',
    "*a",
    "&a ",
]
texts = st.lists(st.sampled_from([*PIECES, " ", "  ", "\t", ": ", "|", "\n", "\n", "\n", "\r\n"])).map(
    "".join
)
paths = (
    st.text("ab /#:'\"-é{", min_size=1)
    .map(lambda name: f"x{name}x".replace("  ", " "))
    .map(config.normal_path)
)


@given(texts, paths)
def test_a_source_is_added_to_any_text_or_the_edit_is_refused(content, path):
    before = config.parse(content)
    try:
        changed = config.with_sources(content, [*before.sources, Listed(path)], "\n")
    except BmadError:
        return
    assert Listed(path) in config.parse(changed).sources
    assert config.parse(changed).values == before.values


@given(paths)
def test_any_path_can_be_the_first_source(path):
    assert config.parse(config.with_sources("", [Listed(path, "lesson")], "\n")).sources == [
        Listed(path, "lesson")
    ]
