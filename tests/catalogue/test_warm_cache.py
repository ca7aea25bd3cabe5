"""A warm cache gives the same answers as none."""

import json
import os
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import bmad_plus
from bmad_plus.base.workspace import open_workspace
from bmad_plus.catalogue.catalogue import path_for
from bmad_plus.sources import listing
from support import MEMORY, THOROUGH, cli, commit, data, edit, entries, git, note, read, spawn, write

WORDS = """oven ovens cooling cooled bread burns batch timer invoice retry retries billing queue worker
    deploy rollback cache token session schema migration index""".split()
QUESTIONS = (
    ("list", "--all"),
    ("brief",),
    ("status",),
    ("consolidate",),
    ("sources",),
    ("about", "src"),
    ("recall", "oven retry schema"),
    ("recall", "coolimg retriez"),
)


@pytest.fixture(params=[0, 600], ids=["by stamps", "by digests"])
def window(request, monkeypatch):
    monkeypatch.setattr(listing, "SETTLING_SECONDS", request.param)


class Project:
    """Changes a project at random, as its users would."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        write("src/pay.py", "pay()\n" * 30)
        note("lessons.md", f"# Lessons\n\n{self.entry()}{self.entry()}")
        commit()
        git("branch", "other")

    def words(self, count):
        return " ".join(self.random.sample(WORDS, count))

    def entry(self, body=None):
        day = self.random.randint(10, 28)
        return f"### 2026-01-{day} — {self.words(3)}\n{body or self.words(6)}, in `src/pay.py`.\n\n"

    def file(self):
        return self.random.choice(sorted(Path(MEMORY).glob("*.md")))

    def note(self):
        return self.random.choice(entries("--type", "lesson") or [{"id": "none", "ref": "none"}])

    def add(self):
        cli("memory", "add", "lesson", self.words(3), "--body", self.words(6), code=None)

    def archive(self):
        cli("memory", "archive", self.note()["id"], code=None)

    def hand_off(self):
        cli("memory", "handoff", self.words(2), "--next", self.words(3))

    def record_an_event(self):
        cli("mem", "write", "--agent", "dev", "--task", self.words(5), "--outcome", "success")

    def repeat(self):
        path = self.file()
        write(path, f"{read(path)}\n###{read(path).rpartition('###')[2].replace('2026', '2025')}")

    def insert_above(self):
        path = self.file()
        write(path, read(path).replace("###", f"{self.entry()}###", 1))

    def supersede(self):
        """The old entry is in a file of its own, so that it stays indexed when the claim is taken back."""
        old = self.entry()
        note("lessons-old.md", f"# Lessons\n\n{old}")
        claim = f"- **Supersedes**: {old.splitlines()[0].removeprefix('### ')}"
        note("later.md", f"# Lessons\n\n### 2026-02-02 — A fan\n{claim}\n")

    def take_back(self):
        for path in Path(MEMORY).glob("*.md"):
            write(path, read(path).replace("**Supersedes**", "**See**"))

    def reword(self):
        path, (old, new) = self.file(), self.words(2).split()
        write(path, read(path).replace(old, new))

    def replace(self):
        write(self.file(), f"# Lessons\n\n{self.entry()}")

    def rename_notes(self):
        self.file().rename(f"{MEMORY}/lessons-{self.random.randint(1, 3)}.md")

    def rename_code(self):
        commit()
        git("mv", next(Path("src").iterdir()), f"src/pay{self.random.getrandbits(30)}.py")
        commit()

    def change_sources(self):
        write("docs/lessons.md", f"# Lessons\n\n{self.entry()}")
        note("config.yaml", self.random.choice(["sources: [docs]", "sources:\n- docs: decision", "name: x"]))

    def switch_branch(self):
        commit()
        git("switch", "-q", "other" if git("branch", "--show-current").strip() == "main" else "main")

    def changes(self):
        """Every kind of change, in a random order. A replacement is taken back soon after it is made."""
        changes = [self.add, self.archive, self.hand_off, self.record_an_event, self.repeat, self.supersede]
        changes += [self.reword, self.replace, self.rename_notes, self.rename_code, self.change_sources]
        changes += [self.insert_above, self.switch_branch, self.switch_branch]
        self.random.shuffle(changes)
        changes.insert(changes.index(self.supersede) + self.random.randint(1, 2), self.take_back)
        return changes


def answer(question):
    done = cli("--json", "memory", *question, code=None)
    assert done.code in (0, 1), done
    return json.loads(done.out), done.err


def without_cache(ask, *arguments):
    empty = Path("../empty cache").absolute()
    shutil.rmtree(empty, ignore_errors=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(empty))
        return ask(*arguments)


def hook(name, **told):
    """With no session, a hook shows its notes each time."""
    return spawn("hook", name, "--tool", "claude-code", stdin=json.dumps(told)).out


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 8 if THOROUGH else 2))))
def test_after_any_changes_each_reading_command_answers_as_with_no_cache(window, seed):
    project, done = Project(seed), []
    for step, change in enumerate(project.changes(), 1):
        change()
        done.append(change.__name__)
        # Between two full checks only some commands run, so that parts of the cache fall behind.
        some = [QUESTIONS[0], project.random.choice(QUESTIONS[1:])]
        for question in some if step % 5 else QUESTIONS:
            assert answer(question) == without_cache(answer, question), (question, done)


def test_a_note_that_is_current_again_is_compared_with_those_added_meanwhile():
    body = "Bread burns when the oven is not given ten minutes to cool between batches.\n\n"
    path = note("lessons.md", f"# Lessons\n\n### 2026-01-02 — Ovens cool slowly\n{body}")
    answer(["status"])
    later = note("later.md", "# Lessons\n\n### 2026-02-02 — Buy a fan\n- **Supersedes**: Ovens cool slowly\n")
    write(path, f"{read(path)}### 2026-03-02 — Ovens cool very slowly\n{body}")
    answer(["status"])
    later.unlink()
    assert [one["kind"] for one in data("memory", "consolidate")["proposals"]] == ["duplicate"]


def test_a_typo_is_not_mended_to_a_word_that_has_left_the_notes():
    path = note("lessons.md", "## Ovens\nCooling takes long.\n\n## Bread\nIt cooled.\n")
    assert data("memory", "recall", "coolimg")["results"]
    edit(path, "Cooling", "Heating")
    assert data("memory", "recall", "coolimg")["results"] == []


def test_a_journal_that_recall_indexed_does_not_silence_the_prompt_hook():
    note("lessons.md", "## Ovens cool slowly\nBread burns in a hot oven.\n\n## Taxes\nFile them early.\n")
    for number in range(12):
        cli(
            "mem",
            "write",
            "--agent",
            "dev",
            "--task",
            f"Bread burns, ovens cool {number}",
            "--outcome",
            "success",
        )
    prompt = "why does the bread burn while the ovens cool"
    before = hook("prompt", prompt=prompt)
    cli("memory", "recall", "bread")
    assert "Ovens cool slowly" in before
    assert hook("prompt", prompt=prompt) == before


def test_another_stemmer_makes_a_new_catalogue(tmp_path):
    note("lessons.md", "## Internal tools\nThey are small.\n")
    stemmer = (
        "class Stemmer:\n    def __init__(self, *_): pass\n    def stemWord(self, word): return word[:3]\n"
    )
    older = write(tmp_path / "older/Stemmer.py", stemmer).parent
    assert "Internal tools" in spawn("memory", "recall", "internal", env={"PYTHONPATH": str(older)}).out
    assert "Internal tools" in spawn("memory", "recall", "internal").out


def test_a_change_to_any_file_of_the_tool_makes_a_new_catalogue_and_compiling_does_not(tmp_path):
    note("lessons.md", "## Internal tools\nThey are small.\n")
    tool = tmp_path / "tool/bmad_plus"
    shutil.copytree(bmad_plus.__path__[0], tool, ignore=shutil.ignore_patterns("__pycache__"))

    def version():
        assert spawn("memory", "list", env={"PYTHONPATH": str(tool.parent)}).code == 0
        with closing(sqlite3.connect(path_for(open_workspace(None)))) as connection:
            return connection.execute("PRAGMA user_version").fetchone()

    first = version()
    write(tool / "cli/commands/__pycache__/more.pyc", "")
    write(tool / "serve/__pycache__/more.pyc", "")
    assert version() == first
    write(tool / "language/words.txt", "more")
    assert version() != first


def test_a_warm_hook_decodes_nothing_and_loads_no_parser():
    note("config.yaml", "sources: [docs]\n")
    write("docs/lessons.md", "## Ovens cool slowly\nBread burns in a hot oven.\n")
    told = json.dumps({"prompt": "why does the bread burn while the ovens cool"})
    for _ in range(2):
        done = spawn(
            "hook", "prompt", "--tool", "claude-code", stdin=told, env={"PYTHONPROFILEIMPORTTIME": "1"}
        )
    loaded = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert "Ovens cool slowly" in done.out
    assert not loaded & {"yaml", "bs4", "bmad_plus.notes.reader.parse"}
