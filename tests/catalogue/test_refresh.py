import os
import sqlite3

import pytest

from bmad_plus.catalogue import indexing
from support import MEMORY, cli, data, edit, note, read, recalled, tree, write

NOTES = {
    "Authentication": "We chose server-side sessions because tokens could not be revoked.",
    "Plus": "The engine is written in C++.",
    "Sharp": "The editor is written in C#.",
}


@pytest.fixture
def notes():
    note("lessons.md", "".join(f"## {title}\n{text}\n\n" for title, text in NOTES.items()))


def test_a_hand_edit_shows_at_once_even_with_the_same_size_and_time(notes):
    path = f"{MEMORY}/lessons.md"
    before, stamp = tree(without=()), os.stat(path)
    assert recalled("engine") == ["Plus"]
    assert tree(without=()) == before
    edit(path, "engine", "walrus")
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert (recalled("engine"), recalled("walrus")) == ([], ["Plus"])
    os.remove(path)
    assert recalled("walrus") == []


def test_only_what_changed_is_indexed_again(notes, monkeypatch):
    recalled("engine")
    indexed, original = [], indexing.Writer.add
    monkeypatch.setattr(
        indexing.Writer, "add", lambda *given: (indexed.append(given[3].ref), original(*given))
    )
    note("lessons.md", "## New\nA walrus.\n\n" + read(f"{MEMORY}/lessons.md"))
    assert data("mem", "recall", "revoked")["results"][0]["line"] == 4
    assert indexed == ["New"]


@pytest.mark.parametrize("trouble", ["garbage", "cut", "outdated", "locked", "unwritable"])
def test_no_state_of_the_cache_fails_a_query(notes, tmp_path, monkeypatch, trouble):
    recalled("engine")
    (path,) = (tmp_path / "cache/bmad-plus").glob("*.sqlite")
    other = sqlite3.connect(path, isolation_level=None)
    if trouble in ("garbage", "cut"):
        write(path, b"garbage" * 999 if trouble == "garbage" else path.read_bytes()[:9000])
    elif trouble == "unwritable":
        monkeypatch.setenv("XDG_CACHE_HOME", str(write(tmp_path / "a file")))
    else:
        other.execute("PRAGMA user_version = 1" if trouble == "outdated" else "BEGIN EXCLUSIVE")
    edit(f"{MEMORY}/lessons.md", "engine", "walrus")
    assert recalled("walrus") == ["Plus"]
    other.close()


def test_a_mistake_in_the_ranking_does_not_delete_the_catalogue(notes, tmp_path, monkeypatch):
    recalled("engine")
    before = tree(tmp_path / "cache")
    monkeypatch.setenv("BMAD_PLUS_DEBUG", "1")
    monkeypatch.setattr("bmad_plus.search.scorer.Scorer.match", lambda *_: int("a mistake"))
    monkeypatch.setattr("pathlib.Path.unlink", None)
    with pytest.raises(ValueError, match="a mistake"):
        cli("mem", "recall", "engine")
    assert tree(tmp_path / "cache").keys() == before.keys()


@pytest.mark.parametrize("remove", [os.remove, lambda path: edit(path, " is zanzibarquokka", "")])
def test_text_that_is_deleted_by_hand_leaves_the_cache(notes, tmp_path, remove):
    path = note("context.md", "## Known Issues\n- The door code is zanzibarquokka\n")
    for command in (["memory", "brief"], ["memory", "status"]):
        cli(*command)
    assert any(b"quokka" in content for content in tree(tmp_path / "cache").values())
    remove(path)
    cli("memory", "list")
    assert not any(b"quokka" in content for content in tree(tmp_path / "cache").values())
