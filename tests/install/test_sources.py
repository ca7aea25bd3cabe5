"""A first install makes the notes that a project already has count."""

import os
import re
from pathlib import Path

import pytest

from support import DOWN, ENTER, MEMORY, Terminal, cli, commit, data, entries, git, read, tree, write

ADR = "# 1. Use queues\n\nDate: 2031-02-01\n\n## Status\n\nAccepted\n\n## Decision\n\nMind the walrus.\n"
LAYOUTS = {
    "doc/adr/0001-queues.md": ADR,
    "memory-bank/activeContext.md": "# Active Context\n\n## Current Focus\n\nMind the walrus.\n",
    ".claude/memory/tusks.md": "---\nname: Mind the walrus\ndescription: It bites\n---\n\nIt bit twice.\n",
    ".ai/memory/decisions.md": "# Decisions\n\n## 2031-02-01: Queues\nMind the walrus.\n",
    ".serena/memories/style.md": "# Mind the walrus\n\nIt bites.\n",
    "tasks/lessons.md": "# Lessons\n\n- Mind the walrus.\n- Feed the seal.\n",
}


@pytest.mark.parametrize("path", LAYOUTS)
def test_the_first_brief_knows_the_project(path):
    write(path, LAYOUTS[path])
    commit()
    assert re.search(r"\(\d entr(y|ies)\)", cli("install", "-y", "--tools", "none").out)
    assert "Mind the walrus" in cli("memory", "brief").out
    assert os.getcwd() not in read(f"{MEMORY}/config.yaml")
    assert git("diff", "--name-only") == ""


def test_a_dry_run_lists_the_config_and_undo_takes_it_back():
    write("doc/adr/0001-queues.md", ADR)
    before, planned = tree(), data("install", "--dry-run")
    assert data("install") == planned | {"dryRun": False}
    cli("undo")
    assert tree() == before


def test_an_existing_installation_is_only_told(next_pack):
    write("doc/adr/0001-queues.md", ADR)
    assert "doc/adr" not in cli("install", "--no-sources").out
    assert "memory sources add doc/adr" in cli("install").out
    write(next_pack() / "skill/new.md", "New.\n")
    assert "memory sources add doc/adr" in cli("update").out
    assert entries() == []


@pytest.fixture
def claudes(home):
    slug = re.sub("[^A-Za-z0-9]", "-", os.getcwd())
    write(home / ".claude/projects" / slug / "memory/private.md", "## Private\nText.\n")
    write("doc/adr/0001-queues.md", ADR)


def test_yes_never_takes_a_place_outside(claudes):
    assert len(data("install", "-y")["suggested"]) == 1
    assert [entry["ref"] for entry in entries()] == ["1. Use queues"]


def test_the_wizard_asks_which_to_read(claudes):
    wizard = Terminal("install", "-p", "memory", "--tools", "none", "--no-brain", "--no-merge-driver")
    wizard.answer("for 1 more", DOWN + ENTER).answer("where they are?", f" {DOWN} {ENTER}")
    assert wizard.answer("Install with these", ENTER).finish().code == 0
    assert [entry["ref"] for entry in entries()] == ["Private"]
    assert "claude" not in "".join(read(path) for path in Path(MEMORY).glob("*.yaml"))
