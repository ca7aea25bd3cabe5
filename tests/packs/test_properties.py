"""Whatever a new version renames, drops or changes, no edit is lost and the rest equals upstream."""

import contextlib
import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from hypothesis import given
from hypothesis import strategies as st

from bmad_plus.packs import diff, review
from bmad_plus.packs.pack import PackFile
from strategies import one_in
from support import cli, data, git, tree, write
from upstream import SKILLS, TIDY, page, skill_text

LINES = 12


class Fate(NamedTuple):
    my_line: int | None
    their_line: int | None
    new_path: str | None  # None if the file is dropped


line = st.none() | st.integers(0, LINES - 1)
fates = st.builds(
    Fate, line, line, st.sampled_from([None, "{}.md", "moved/{}.md", "new-{}.md", "{}.md/in.md"])
)


def version(number, mine=None, theirs=None):
    lines = page(f"topic {number}", LINES).splitlines(keepends=True)
    for place, author in ((mine, "Mine"), (theirs, "Theirs")):
        if place is not None:
            lines[place] = f"{author} in {number}.\n"
    return "".join(lines).encode()


def test_a_copy_follows_a_renamed_skill_in_one_update(monkeypatch):
    def refuse(*_, **__):
        raise OSError("no links here")

    monkeypatch.setattr(os, "symlink", refuse)
    planned = [Fate(0, None, None), Fate(None, 6, "{}.md")]
    test_edits_survive_any_new_version.hypothesis.inner_test(planned, "neat")


@one_in(5)
@given(st.lists(fates, min_size=1, max_size=4), st.sampled_from(["tidy", "neat"]))
def test_edits_survive_any_new_version(planned, new_name):
    with tempfile.TemporaryDirectory(dir="..") as folder, contextlib.chdir(write(f"{folder}/p/.keep").parent):
        write("../source/SKILL.md", skill_text("tidy"))
        for number in range(len(planned)):
            write(f"../source/{number}.md", version(number))
        cli("pack", "add", "../source", "--tools", "claude-code", "-y")
        shutil.rmtree("../source")
        expected, clashes = {"SKILL.md": skill_text(new_name).encode()}, set()
        write("../source/SKILL.md", expected["SKILL.md"])
        for number, (mine, theirs, new_path) in enumerate(planned):
            write(f"{SKILLS}/tidy/{number}.md", version(number, mine))
            if new_path is None:
                expected |= {} if mine is None else {f"{number}.md": version(number, mine)}
                continue
            path = new_path.format(number)
            write(f"../source/{path}", version(number, theirs=theirs))
            if mine is not None and mine == theirs:
                clashes.add(f"{SKILLS}/{new_name}/{path}")
                theirs = None
            expected[path] = version(number, mine, theirs)
        before = tree()
        assert set(data("pack", "update", "-y", code=1 if clashes else 0)["conflicts"]) == clashes
        assert tree(SKILLS) == {f"{new_name}/{path}": text for path, text in expected.items()}
        assert data("pack", "update", "-y", code=None)["changed"] is False
        if tree() != before:
            cli("undo")
        assert tree() == before


# Names that swap, that nest, and that the user may have taken for a file of their own.
names = st.sampled_from(["a.md", "b.md", "c.txt", "a.md/in.md", "sub/a.md", "sub"])
releases = st.dictionaries(names, st.tuples(st.integers(0, 3), line), max_size=4).filter(
    lambda files: not any(other.startswith(f"{name}/") for name in files for other in files)
)
habits = st.sampled_from(["edit", "edit", "edit with CRLF", "add", "delete"])
rounds = st.tuples(st.lists(st.tuples(habits, names, st.integers(0, LINES - 1)), max_size=3), releases)


def publish(files):
    shutil.rmtree("../source", ignore_errors=True)
    write("../source/SKILL.md", skill_text("tidy"))
    for name, (topic, changed) in files.items():
        write(f"../source/{name}", version(topic, theirs=changed))


def work_on(habit, path, place, words):
    if habit == "add" and not path.exists() and not any(folder.is_file() for folder in path.parents):
        write(path, words)
    elif habit == "delete" and path.is_file():
        path.unlink()
    elif habit.startswith("edit") and path.is_file():
        lines = path.read_text().splitlines(keepends=True)
        lines[place : place + 1] = [words]
        write(path, "".join(lines).replace("\n", "\r\n" if "CRLF" in habit else "\n"))


def my_words():
    return sorted(re.findall(rb"My words [\d.]+", b"\n".join(tree(SKILLS).values())))


@one_in(8)
@given(releases, st.lists(rounds, min_size=1, max_size=3))
def test_no_series_of_updates_loses_or_doubles_a_users_line(first, later):
    with tempfile.TemporaryDirectory(dir="..") as folder, contextlib.chdir(write(f"{folder}/p/.keep").parent):
        publish(first)
        cli("pack", "add", "../source", "--tools", "codex-cli", "-y")
        for number, (work, files) in enumerate(later):
            for step, (habit, name, place) in enumerate(work):
                work_on(habit, Path(TIDY, name), place, f"My words {number}.{step}\n")
            publish(files)
            mine, before = my_words(), tree()
            assert "error" not in data("pack", "update", "-y", code=None)
            assert my_words() == mine
            after = tree()
            assert data("pack", "update", "-y", code=None)["changed"] is False
            if after != before:
                cli("undo")
                assert tree() == before
                cli("pack", "update", "-y", code=None)
            cli("resolve", "--mine")
            assert my_words() == mine


pieces = st.sampled_from([b"a\n", b"b\r\n", b"c", b"\r", b"\0", b"\xe9", b"-- x\n", b"\\ y\n", b"\f", b"\n"])
sides = st.none() | st.builds(
    PackFile, st.lists(pieces, max_size=6).map(b"".join), st.booleans(), st.just(""), st.just(False)
)


@one_in(2)
@given(sides, sides, st.sampled_from(["a.md", "a b/é.md", 'say "x".md']))
def test_git_applies_any_patch(old, new, path):
    if old == new:
        return
    with tempfile.TemporaryDirectory(dir="..") as folder:
        if old:
            write(Path(folder, path), old.data).chmod(0o755 if old.is_executable else 0o644)
        git("apply", write("edit.patch", diff.patch(path, old, new)).resolve(), cwd=folder)
        assert tree(folder) == ({path: new.data} if new else {})


words = st.sampled_from(
    ["a", "No", "null", " ", ":", "#", '"', "\\", "é", "\t", "\x85", "1", "'", "-", "[", "\n"]
)


@given(st.lists(words, max_size=5).map("".join))
def test_plain_front_matter_is_judged_as_the_yaml_library_would(value):
    def kinds(first_line):
        text = f"---\n{first_line}name: tidy\ndescription: {value}\n---\n"
        return [found.kind for found in review.format_flaws(text, "tidy")]

    assert kinds("") == kinds("# A comment sends it to the library.\n")
