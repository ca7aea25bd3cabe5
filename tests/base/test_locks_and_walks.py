"""The locks, the folder walk and the rule for linked files that all packages share."""

import errno
import shutil
from pathlib import Path

import pytest

from bmad_plus.base import atomic, files, locks, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from support import write


def test_a_folder_lock_keeps_a_second_writer_out_and_puts_no_file_there(monkeypatch):
    monkeypatch.setattr(locks, "_WAIT_SECONDS", 0.05)
    note = write("notes/lessons.md", "old").absolute()
    Path("linked").symlink_to("notes")
    with locks.on_folder(Path("linked")):
        assert list(note.parent.iterdir()) == [note]
        with pytest.raises(BmadError, match="still holds"):
            atomic.edit(note, lambda _: "new")
    atomic.edit(note, lambda _: "new")
    assert note.read_text() == "new"


def test_a_file_system_without_locks_still_keeps_a_second_writer_out(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    monkeypatch.setattr(locks, "_WAIT_SECONDS", 0)
    with locks.on_file(Path("lock")), pytest.raises(BmadError, match="delete that file"):
        locks.on_file(Path("lock")).__enter__()
    assert not Path("lock.held").exists()


def test_a_name_of_the_most_bytes_can_be_written():
    path = Path("決" * 84 + ".md")
    atomic.write(path, b"text")
    assert path.read_bytes() == b"text"


def test_a_walk_lists_links_but_enters_neither_them_nor_skipped_folders():
    for name in ("top/b/c.md", "top/a.md", "top/skipped/d.md", "other/e.md"):
        write(name)
    Path("top/link").symlink_to("../other")
    found = files.walk("top", skip=lambda entry: entry.name == "skipped")
    assert [name for name, _ in found] == ["a.md", "b", "link", "b/c.md"]


def test_a_link_that_the_user_made_is_followed_unless_it_must_stay_in_an_area(tmp_path):
    link, area = Path("link.md").absolute(), trust.Area("the project", Path.cwd())
    link.symlink_to(write(tmp_path / "outside.md", "text"))
    assert files.read_text(link) == "text"
    with pytest.raises(UnreadableError, match="leaves the project"):
        files.read_text(link, within=area)
    with pytest.raises(UnreadableError, match="leaves the project"):
        trust.check_links(link, within=area)


def test_a_walk_reports_a_folder_that_cannot_be_listed_and_goes_on():
    write("top/gone/a.md", "")
    write("top/kept/b.md", "")
    failed, seen = [], []
    for name, _ in files.walk("top", on_error=lambda prefix, error: failed.append(prefix)):
        seen.append(name)
        if name == "gone":
            shutil.rmtree("top/gone")
    assert (failed, seen) == (["gone/"], ["gone", "kept", "kept/b.md"])
