"""Where no link can be made, as on most Windows machines, an assistant gets a copy of each skill."""

import os
from pathlib import Path

import pytest

from support import PACK, cli, commit, data, edit, read, tree, write

COPY = ".claude/skills/pack-memory"
AGENT = "zecher-agent.md"


@pytest.fixture
def said(monkeypatch):
    """What the install said."""

    def refuse(*_, **__):
        raise PermissionError("No links here")

    monkeypatch.setattr(os, "symlink", refuse)
    return cli("install", "--tools", "claude-code").out


def test_the_copy_is_announced_once(said):
    assert said.count(".claude/skills gets copies") == 1
    assert "copies" not in cli("install").out


def test_an_update_carries_edits_and_added_files_to_the_copy(said):
    edit(f"{PACK}/{AGENT}", "## 1. Scan", "## 1. My scan")
    write(f"{PACK}/ours/style.md", "Be brief.\n")
    assert f"{COPY}/{AGENT} has an update waiting" in cli("doctor").out
    cli("update")
    assert tree(COPY) == tree(PACK)
    assert data("update")["changed"] is False
    os.remove(f"{PACK}/ours/style.md")
    cli("update")
    assert tree(COPY) == tree(PACK)


def test_edits_on_both_sides_and_a_new_version_are_all_kept(said, next_pack):
    edit(f"{PACK}/{AGENT}", "## 1. Scan", "## 1. My scan")
    write(f"{COPY}/{AGENT}", read(f"{COPY}/{AGENT}") + "\nFor Claude alone.\n")
    edit(next_pack() / "skill" / AGENT, "## 7. Promote", "## 7. Share")
    cli("update")
    assert read(f"{COPY}/{AGENT}") == read(f"{PACK}/{AGENT}") + "\nFor Claude alone.\n"


def test_a_conflict_is_settled_once(said, next_pack):
    edit(f"{PACK}/{AGENT}", "## 1. Scan", "## 1. My scan")
    edit(next_pack() / "skill" / AGENT, "## 1. Scan", "## 1. New scan")
    assert data("update", code=1)["conflicts"] == [f"{PACK}/{AGENT}"]
    cli("resolve", "--theirs")
    assert tree(COPY) == tree(PACK)


def test_an_added_packs_copy_follows_too(said):
    skill = write("../tidy/SKILL.md", "---\nname: tidy\ndescription: Tidy up.\n---\nSweep.\n").parent
    cli("pack", "add", skill, "-y")
    edit(".agents/skills/tidy/SKILL.md", "Sweep", "Mop")
    cli("update")
    assert "Mop" in read(".claude/skills/tidy/SKILL.md")
    assert data("update")["changed"] is False


def test_what_git_ignores_reaches_neither_the_copy_nor_the_manifest(said):
    write(".gitignore", "private.md\n")
    commit()
    for name in ("private.md", ".env"):
        write(f"{PACK}/{name}", "Not for the team")
    assert data("update")["changed"] is False


def test_uninstall_removes_the_copy_and_keeps_the_edit(said):
    edit(f"{PACK}/{AGENT}", "## 1. Scan", "## 1. My scan")
    cli("update")
    cli("uninstall", "-y")
    assert not Path(COPY).exists()
    assert "My scan" in read(f"{PACK}/{AGENT}")


def test_a_link_that_became_a_text_file_is_named_with_its_remedy():
    write(COPY, f"../../{PACK}")
    assert f"git checkout -- {COPY}" in cli("install", "--tools", "claude-code").out
    assert read(COPY) == f"../../{PACK}"
    os.remove(COPY)
    cli("update")
    assert Path(COPY, "SKILL.md").is_file()
