"""Notes that are read where they are."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support import MEMORY, cli, commit, data, entries, git, note, read, recalled, set_home, tree, write

ADR = "# 1. Use queues\n\nDate: 2020-02-01\n\n## Status\n\nAccepted\n\n## Decision\n\nOrders go to a queue.\n"
LESSON = "## Pin the image\nBuilds broke.\n"
FEEDBACK = "---\nname: no-mocks\ndescription: Test on a real database\n"
FEEDBACK += "metadata:\n  type: feedback\n---\n\nMocks hid a bug.\n"


def suggested():
    return [
        os.path.relpath(source["path"]).replace(os.sep, "/")
        for source in data("memory", "sources")["suggested"]
    ]


@pytest.fixture
def adr(memory):
    write("docs/adr/0001-queues.md", ADR)
    cli("memory", "sources", "add", "docs/adr")


@pytest.fixture
def claudes(home):
    folder = home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", os.getcwd()) / "memory"
    write(folder / "MEMORY.md", "# Memory\n\n- [No mocks](no-mocks.md): test on a real database\n")
    return write(folder / "no-mocks.md", FEEDBACK).parent


@pytest.mark.parametrize("in_git", [True, False])
def test_the_usual_places_are_found_and_no_others(memory, in_git):
    folders = [
        ".ai/memory",
        ".learnings",
        ".serena/memories",
        "Docs/Decisions",
        "choices",
        "learnings",
        "packages/a/doc/adr",
    ]
    for name in (*(f"{folder}/0001-x.md" for folder in folders), "LEARNINGS.md", "tasks/lessons.md"):
        write(name, ADR)
    write(".adr-dir", "choices\n")
    for name in (
        "node_modules/x/docs/adr/0001-x.md",
        "tests/fixtures/adr/0001-x.md",
        "core/e2e-tests/docs/adr/0001-x.md",
        "SampleApp/docs/adr/0001-x.md",
        "course/lessons/0001-x.md",
        "ignored/adr/0001-x.md",
        "empty/adr/README.md",
        "empty/adr/0000-template.md",
        ".claude/memory/CLAUDE.md",
        "docs/guide.md",
    ):
        write(name, ADR)
    write(".gitignore", "ignored/\n")
    if in_git:
        commit()
    assert suggested() == sorted([*folders, "LEARNINGS.md", "tasks/lessons.md"])


def test_every_reader_sees_a_source(adr):
    write("docs/adr/README.md", "# Records\n\nWe keep a queue of them here.\n")
    write("docs/adr/0002-email-template.md", ADR.replace("1. Use queues", "2. One template"))
    first, _ = entries()
    assert (first["level"], first["sourceFile"], first["type"]) == (
        "project",
        "docs/adr/0001-queues.md",
        "decision",
    )
    assert len(recalled("queue")) == 2
    assert "Orders go to a queue" in cli("memory", "brief").out
    assert "docs/adr/" in cli("memory", "status").out
    (source,) = data("memory", "sources")["sources"]
    assert (source["path"], source["type"], source["entries"]) == (os.path.abspath("docs/adr"), "decision", 2)


def test_no_command_edits_a_source(adr, brain):
    brain.mkdir(parents=True)
    write("docs/adr/0002-copy.md", ADR)
    before, name = tree("docs"), entries()[0]["id"]
    for command in (["archive", name], ["promote", name, "-y"]):
        assert "docs/adr/0001-queues.md" in cli("memory", *command, code=1).err
    cli("memory", "promote", name, "-y", "--keep")
    cli("memory", "add", "lesson", "Call directly", "--supersedes", name)
    cli("memory", "handoff", "topic", "--focus", "New")
    assert data("memory", "show", name)["entry"]["status"] == "superseded"
    assert data("memory", "consolidate")["proposals"] == []
    assert tree("docs") == before


def test_an_outside_folder_is_stored_for_this_user_alone(memory, claudes, monkeypatch, tmp_path):
    assert suggested() == [Path(os.path.relpath(claudes)).as_posix()]
    cli("memory", "sources", "add", claudes)
    assert [(entry["ref"], entry["level"]) for entry in entries()] == [("no-mocks", "project")]
    assert tree() == {}
    assert suggested() == []
    set_home(monkeypatch, tmp_path)
    assert entries() == []


def test_a_worktree_is_offered_the_memories_of_both_assistants(claudes, home, tmp_path):
    note("lessons.md", LESSON)
    commit()
    git("worktree", "add", tmp_path / "tree")
    write(home / ".gemini/projects.json", json.dumps({"projects": {str(tmp_path / "tree"): "tree-1"}}))
    geminis = write(home / ".gemini/tmp/tree-1/memory/MEMORY.md", LESSON).parent
    offered = data("memory", "sources", cwd=tmp_path / "tree")["suggested"]
    assert [source["path"] for source in offered] == [str(claudes), str(geminis)]


def test_a_missing_source_is_a_warning_and_can_be_removed(adr):
    shutil.rmtree("docs")
    assert "docs/adr is missing" in cli("memory", "brief").err
    assert data("memory", "status", "--check")["errors"] == 0
    cli("memory", "sources", "remove", "docs/adr")
    assert cli("memory", "brief").err == ""


@pytest.mark.parametrize("path", ["notes.md", f"{MEMORY}/lessons.md"])
def test_the_user_settles_what_an_entry_is(memory, path):
    write(path, "# Tips\n\n## Builds\n- Pin the image\n- Cache the layers\n\n## Tests\n- No mocks\n")
    for split, count in (("headings", 2), ("bullets", 3), ("file", 1)):
        cli("memory", "sources", "add", path, "--entries", split)
        assert len(entries()) == count


@pytest.mark.parametrize("path", ["nowhere", ".", "..", "main.py", MEMORY])
def test_a_bad_source_is_refused(memory, path):
    write("main.py")
    cli("memory", "sources", "add", path, code=1)
    assert not Path(MEMORY, "config.yaml").exists()


def test_a_source_past_the_limit_is_skipped_by_name(adr, monkeypatch):
    monkeypatch.setattr("bmad_plus.sources.listing.FILE_LIMIT", 0)
    assert "over the limit" in cli("memory", "list").err


def test_a_memory_bank_stands_in_until_the_project_has_its_own_state(memory):
    write(
        "memory-bank/activeContext.md",
        "# Active\n\n## Current Focus\nBank focus\n\n## Next Steps\n- Bank step\n",
    )
    cli("memory", "sources", "add", "memory-bank")
    assert "Bank focus" in cli("memory", "brief").out
    assert "Bank step" in cli("memory", "brief").out
    cli("memory", "handoff", "topic", "--focus", "Own focus", "--next", "Own step")
    assert "Bank" not in cli("memory", "brief").out


def test_an_import_needs_consent_and_shows_the_entry_once(memory, claudes, home):
    cli("memory", "sources", "add", claudes)
    (original,) = entries()
    assert original["id"] in cli("memory", "import", claudes, code=1).out
    assert tree() == {}
    cli("memory", "import", claudes, "--only", original["id"])
    (copy,) = entries()
    assert copy["sourceFile"].startswith(MEMORY)
    assert "Mocks hid a bug" in copy["text"]
    assert str(home) not in copy["text"]
    assert len(recalled("mocks")) == 1
    assert data("memory", "import", claudes, "-y")["imported"] == []


def test_an_import_names_the_file_that_it_really_wrote(memory):
    note("lessons.md", "# Lessons\n\n## Cache\nDéjà vu.\n".encode("cp1252"))
    done = cli("memory", "import", write("a/lessons.md", "## Crème\nIt moved.\n"), "-y")
    assert f"into {MEMORY}/lessons-2.md" in done.out
    assert "not valid UTF-8" in done.err
    reply = data("memory", "import", write("b/lessons.md", "## Caffè\nTests drift.\n"), "-y")
    assert [entry["target"] for entry in reply["entries"]] == [f"{MEMORY}/lessons-2.md"]


@pytest.mark.parametrize("opener", ["```sh", "<!-- later"])
def test_an_import_leaves_no_block_open_in_the_log(memory, opener):
    write("old/lessons.md", f"# Lessons\n\n## Pin images\nRun this:\n{opener}\ndocker pull x\n")
    cli("memory", "import", "old/lessons.md", "-y")
    added = data("memory", "add", "lesson", "Next", "--body", "```sh\nls\n```\n<!-- seen -->")
    assert added["entry"]["sourceFile"].endswith("/lessons.md")
    assert "docker pull x" in cli("memory", "show", "Pin images").out


def test_an_import_keeps_dates_and_statuses_and_leaves_secrets_out(memory, tmp_path):
    write(tmp_path / "old/decisions.md", "## 2020-01-01 Use Redis\nStatus: superseded\n\n## Tabs\nWide.\n")
    write(tmp_path / "old/lessons.md", f"- 2020-03-03: Log in with ghp_{'aB3' * 12}\n- 2020-03-04: Rest\n")
    write(tmp_path / "old/adr/0001-queues.md", ADR)
    assert "likely secret" in cli("memory", "import", tmp_path / "old", "-y").err
    assert [(entry["type"], entry["date"], entry["status"]) for entry in entries()] == [
        ("decision", "2020-02-01", "active"),
        ("decision", "2020-01-01", "superseded"),
        ("decision", None, None),
        ("lesson", "2020-03-04", None),
    ]


@pytest.mark.parametrize("layout", ["log", "file-per-note"])
def test_an_imported_entry_stays_one_entry_whatever_its_title_and_its_list(memory, layout):
    note("config.yaml", f"layout: {layout}\n")
    sections = {
        "Current Focus": "The oven.",
        "Recent Changes": "- 2020-01-02: Lit it\n- 2020-01-01: Built it",
        "Problem": "No bread in town.",
        "Open Questions": "- Gas or wood?",
    }
    write("bank/context.md", "".join(f"## {title}\n\n{text}\n\n" for title, text in sections.items()))
    cli("memory", "import", "bank", "-y")
    assert sorted(entry["ref"] for entry in entries()) == sorted(sections)


def test_the_id_that_a_copys_dated_item_once_had_leads_to_the_copy():
    text = "# Lessons\n\n### Context\n- 2026-01-02: Moved to queues\n- 2026-01-05: Dropped redis\n"
    note("lessons/context-3d9453.md", f"{text}\n- **Imported from**: old/context.md (deda8ba946)\n")
    assert "Moved to queues" in cli("memory", "show", "1b5b9fab3a").out  # as 0.2 printed it


def test_an_export_goes_into_another_project_and_adds_nothing_to_its_own(memory, tmp_path):
    cli("memory", "add", "lesson", "Fences", "--body", "```md\n### Not an entry\n```")
    cli("memory", "add", "decision", "Use Redis")
    cli("memory", "add", "decision", "Use SQL", "--supersedes", "Redis")
    cli("memory", "handoff", "retries", "--next", "Refunds")
    exported = data("memory", "export", "-o", tmp_path / "all.md")["file"]
    assert data("memory", "import", exported, "-y")["imported"] == []
    other = write(tmp_path / "blog" / MEMORY / ".keep").parents[2]
    counts = [len(data("memory", "import", exported, "-y", cwd=other)["imported"]) for _ in range(2)]
    assert counts == [len(entries()), 0]
    assert [e["status"] for e in entries("--type", "decision", cwd=other)] == ["superseded", "active"]
    assert "Refunds" in cli("memory", "brief", cwd=other).out
    assert "### Not an entry" in read(other / MEMORY / "lessons.md")
