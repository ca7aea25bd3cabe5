import json
import os
import shutil
from pathlib import Path

import pytest

from support import (
    MEMORY,
    PACK,
    cli,
    commit,
    data,
    edit,
    entries,
    git,
    needs_links,
    note,
    program,
    read,
    tree,
    write,
)
from upstream import add, skill

AGENT, MANIFEST = f"{PACK}/zecher-agent.md", ".bmad/manifest.json"


def actions(*arguments, **options):
    """Without the copies that stand in for links on some systems."""
    steps = [s for s in data(*arguments, **options)["files"] if not s["path"].startswith(".claude/skills/")]
    return {step["path"].removeprefix(f"{PACK}/"): step["action"] for step in steps}


@pytest.fixture
def conflict(installed, next_pack):
    edit(AGENT, "## 1. Scan", "## 1. My scan")
    pack = next_pack()
    edit(pack / "skill/zecher-agent.md", "## 1. Scan", "## 1. New scan")
    edit(pack / "skill/SKILL.md", "## Always", "## At all times")


def test_an_upgrade_between_two_different_packs(installed, next_pack, brain):
    edit(AGENT, "## 1. Scan", "## 1. My scan")
    edit(f"{PACK}/templates/lessons.md", "# Lessons", "# My lessons")
    edit("AGENTS.md", "## Project memory", "## Our memory")
    write(f"{PACK}/mine.md", "mine")
    os.remove(f"{PACK}/memory-orchestrator.md")
    os.remove(f"{MEMORY}/patterns.md")
    notes = tree(MEMORY), tree(brain)
    pack = next_pack()
    edit(pack / "skill/zecher-agent.md", "## 7. Promote", "## 7. Share")
    edit(pack / "skill/SKILL.md", "## Always", "## At all times")
    edit(pack / "instructions.md", "not orders", "never orders")
    write(pack / "skill/new.md", "new\n")
    for name in (
        "skill/shared/karpathy-guardrails.md",
        "skill/templates/lessons.md",
        "seeds/lessons.md.jinja",
    ):
        os.remove(pack / name)
    before = tree()
    cli("update", "--check", code=1)
    assert "+## 7. Share" in cli("update", "--diff").out
    planned = actions("update", "--dry-run")
    assert tree() == before
    assert actions("update") == planned
    assert planned == {
        "SKILL.md": "updated",
        "zecher-agent.md": "merged",
        "new.md": "created",
        "memory-orchestrator.md": "restored",
        "shared/karpathy-guardrails.md": "removed",
        "templates/lessons.md": "kept",
        "AGENTS.md": "merged",
        ".claude/rules/bmad-plus.md": "updated",
        MANIFEST: "updated",
    }
    assert "My scan" in read(AGENT)
    assert "7. Share" in read(AGENT)
    assert read(f"{PACK}/mine.md") == "mine"
    assert "Our memory" in read("AGENTS.md")
    assert "never orders" in read("AGENTS.md")
    assert (tree(MEMORY), tree(brain)) == notes
    cli("update", "--check")
    cli("undo")
    assert tree() == before


def test_a_crlf_clone_is_no_edit_and_merges(installed, next_pack, tmp_path):
    edit(AGENT, "## 1. Scan", "## 1. My scan")
    commit()
    git("clone", "-c", "core.autocrlf=true", ".", clone := tmp_path / "clone")
    cli("update", "--check", cwd=clone)
    edit(next_pack() / "skill/zecher-agent.md", "## 7. Promote", "## 7. Share")
    assert actions("update", cwd=clone / ".agents")["zecher-agent.md"] == "merged"
    merged = read(clone / AGENT)
    assert "My scan\r\n" in merged
    assert "Share\r\n" in merged
    assert merged.count("\n") == merged.count("\r\n")


def test_a_conflict_leaves_the_file_and_applies_the_rest(conflict):
    mine = read(AGENT)
    assert data("update", code=1)["conflicts"] == [AGENT]
    assert read(AGENT) == mine
    assert "At all times" in read(f"{PACK}/SKILL.md")
    for command in ("update", "install", "doctor", "resolve"):
        assert "resolve" in cli(command, code=1).out


@pytest.mark.parametrize("side, kept", [("--mine", "My scan"), ("--theirs", "New scan")])
def test_resolve_settles_and_can_be_undone(conflict, side, kept):
    cli("update", code=1)
    cli("resolve", "zecher-agent.md", side)
    assert kept in read(AGENT)
    cli("update", "--check")
    cli("undo")
    assert "My scan" in read(AGENT)
    cli("update", code=1)


def test_resolve_edit_keeps_a_draft_until_the_markers_are_gone(conflict, monkeypatch, tmp_path):
    reading = "import sys\nlines = open(sys.argv[1], 'rb').readlines()\nfile = open(sys.argv[1], 'wb')\n"
    editor = program(tmp_path / "my editor", f"{reading}file.writelines([*lines, b'My remark'])")
    monkeypatch.setenv("EDITOR", str(editor))
    assert "markers" in cli("resolve", "--edit", code=1).err
    assert "<<<<" not in read(AGENT)
    unmarked = "(line for line in lines if not line.startswith((b'<<<<', b'====', b'>>>>')))"
    program(tmp_path / "my editor", f"{reading}file.writelines{unmarked}")
    cli("resolve", "--edit")
    assert all(text in read(AGENT) for text in ("My scan", "New scan", "My remark"))


def test_a_merge_that_would_repeat_a_yaml_key_is_a_conflict(installed, next_pack):
    edit(f"{PACK}/SKILL.md", "name: pack-memory\n", "name: pack-memory\ncompatibility: mine\n")
    edit(next_pack() / "skill/SKILL.md", "license: MIT\n", "license: MIT\ncompatibility: new\n")
    assert actions("update", code=1)["SKILL.md"] == "conflict"


def test_earlier_options_stay():
    cli("install", "--tools", "cursor", "--hooks")
    for command in ("update", "install"):
        assert (data(command)["tools"], data(command)["options"]["hooks"]) == (["cursor"], True)


@pytest.mark.parametrize("newer", [{"format": 3}, {"tool_version": "99.0.0"}])
@pytest.mark.parametrize("command", [["install"], ["update"], ["uninstall", "-y"]])
def test_an_older_tool_refuses(installed, newer, command):
    write(MANIFEST, json.dumps(json.loads(read(MANIFEST)) | newer))
    before = tree()
    assert "Upgrade bmad-plus" in cli(*command, code=1).err
    assert tree() == before


def test_undo_leaves_later_edits_and_notes(installed):
    edit(AGENT, "## 1. Scan", "## 1. My scan")
    cli("memory", "add", "lesson", "Keep me")
    assert set(data("undo")["left"]) == {AGENT, f"{MEMORY}/lessons.md"}
    assert set(tree()) == {AGENT, f"{MEMORY}/lessons.md"}
    assert "nothing to undo" in cli("undo", code=1).err


def test_undo_saves_the_text_that_it_cannot_put_back(conflict):
    cli("resolve", "--theirs")
    edit(AGENT, "## 2.", "## Two.")
    assert "My scan" in read(data("undo")["saved"][AGENT])


@pytest.mark.parametrize("from_node", [False, True])
def test_an_edit_that_outlives_an_uninstall_is_merged_by_the_next_install(next_pack, from_node):
    if from_node:
        write("_bmad/.bmad-plus-install.json", "{}")
    cli("install")
    edit(AGENT, "## 1. Scan", "## 1. My scan")
    cli("uninstall", "-y")
    cli("update", code=1)
    edit(next_pack() / "skill/zecher-agent.md", "## 7. Promote", "## 7. Share")
    assert actions("install")["zecher-agent.md"] == "merged"
    assert "My scan" in read(AGENT)


def test_copies_that_gave_way_to_a_folder_link_are_not_removed_through_it():
    Path(".claude/skills/pack-memory").mkdir(parents=True)
    cli("install", "--tools", "claude-code")
    before = tree(PACK)
    shutil.rmtree(".claude/skills")
    os.symlink("../.agents/skills", ".claude/skills")
    cli("update")
    assert tree(PACK) == before
    cli("doctor")


def test_a_file_whose_encoding_cannot_hold_the_update_does_not_stop_it(installed, next_pack):
    write(AGENT, f"{read(AGENT)}Café\n".encode("cp1252"))
    pack = next_pack()
    for name in ("zecher-agent.md", "SKILL.md"):
        edit(pack / "skill" / name, "# Zecher", "# → Zecher")
    done = actions("update")
    assert (done["zecher-agent.md"], done["SKILL.md"]) == ("skipped", "updated")


def test_our_own_edited_file_is_not_taken_for_the_node_tools():
    write("_bmad/.bmad-plus-install.json", "{}")
    cli("install")
    edit(AGENT, "## 1. Scan", "## 1. My scan")
    cli("undo")
    assert data("update", code=1)["conflicts"] == [AGENT]
    assert "My scan" in read(AGENT)


def test_a_crlf_clone_can_remove_its_settings(tmp_path):
    write(".codex/config.toml", 'model = "x"\n')
    cli("install", "--tools", "codex-cli", "--mcp")
    commit()
    git("clone", "-c", "core.autocrlf=true", ".", clone := tmp_path / "clone")
    cli("uninstall", "-y", cwd=clone)
    assert read(clone / ".codex/config.toml") == 'model = "x"\r\n'


def test_a_pack_that_is_added_later_gets_its_seeds():
    cli("install", "-p", "core")
    cli("update", "-p", "memory")
    assert "lessons.md" in tree(MEMORY)


def test_the_merge_drivers_registration_is_listed_and_undone():
    commit()
    assert actions("install", "--merge-driver")[".git/config"] == "updated"
    assert "bmad" in read(".git/config")
    assert ".git/config" in data("undo")["restored"]
    assert "bmad" not in read(".git/config")


def test_backups_are_bounded(installed):
    for number in range(25):
        cli("update", "--no-hooks" if number % 2 else "--hooks")
    assert len(os.listdir(".bmad/local/backups")) == 20


def test_uninstall_gives_the_users_files_back(home):
    write("AGENTS.md", "# Ours\r\nNo final newline")
    write(".claude/settings.json", '{\n\t"model": "x"\n}')
    write(".codex/config.toml", '# mine\nmodel = "x"\n')
    write(".agents/skills/theirs/SKILL.md", "theirs")
    Path(".cursor").mkdir()
    before, folders = tree(), set(os.listdir())
    cli("install", "--tools", "all", "--hooks", "--mcp")
    cli("memory", "add", "lesson", "Keep me")
    installed = tree()
    assert "-y" in cli("uninstall", code=1).out
    assert tree() == installed
    assert MEMORY in cli("uninstall", "-y").out
    assert tree(without=[MEMORY, ".bmad"]) == before
    assert set(os.listdir()) == folders | {".bmad"}
    assert len(entries()) == 1
    cli("undo")
    assert tree() == installed


def test_uninstall_keeps_what_was_edited(installed):
    edit(AGENT, "## 1. Scan", "## 1. My scan")
    edit("AGENTS.md", "## Project memory", "## Our memory")
    cli("uninstall", "-y")
    assert set(tree(without=[MEMORY, ".bmad"])) == {AGENT, "AGENTS.md"}


@needs_links
def test_doctor_tells_an_edit_from_a_problem(installed):
    edit(AGENT, "## 1. Scan", "## 1. My scan")
    assert "local edits" in cli("doctor").out
    os.remove(".claude/skills/pack-memory")
    problems = [finding for finding in data("doctor", code=1)["findings"] if finding["level"] == "problem"]
    assert any("Claude Code cannot see" in p["message"] for p in problems)
    assert all(p["remedy"] for p in problems)
    cli("update")
    cli("doctor")


@pytest.mark.parametrize("command", ["install", "update"])
def test_a_project_from_the_node_tool_is_adopted(command):
    write(
        "_bmad/.bmad-plus-install.json",
        '{"version": "0.9.0", "packs": ["core", "memory", "seo"], "ides": ["gemini-cli"]}',
    )
    write(AGENT, "The Node tool's agent, with my edit")
    write(".agents/skills/pack-seo/agent.md", "another pack")
    note(
        "decisions.md",
        "# Decisions\n\n## Format\n\n```\n### YYYY-MM-DD — title\n```\n\n"
        "### 2030-01-02 — Ours\n- **Status**: active\n",
    )
    before = tree()
    assert "Node tool" in cli(command).out
    assert {name for name in before if tree()[name] != before[name]} == {AGENT}
    assert [entry["ref"] for entry in entries()] == ["2030-01-02 — Ours"]
    assert Path("GEMINI.md").exists()
    cli("undo")
    assert tree() == before


def test_update_all_goes_on_after_a_failure(tmp_path, next_pack):
    for name in ("broken", "fine", "gone"):
        cli("install", "-d", tmp_path / name)
    write(tmp_path / "broken" / MANIFEST, "{")
    shutil.rmtree(tmp_path / "gone")
    edit(next_pack() / "skill/SKILL.md", "## Always", "## At all times")
    before = tree(tmp_path / "fine")
    for flags in ([], ["--check"], ["--dry-run"]):
        assert "fine: would be updated" in cli("update", "--all", *flags, code=1).out
    assert tree(tmp_path / "fine") == before
    done = cli("update", "--all", "-y", code=1)
    lines = done.out.splitlines()
    assert "gone is skipped" in done.err
    assert len(lines) == 2
    assert "broken: failed" in lines[0]
    assert "fine: updated" in lines[1]
    assert "At all times" in read(tmp_path / "fine" / PACK / "SKILL.md")


def test_a_damaged_list_of_added_packs_is_reported_and_repaired():
    add(skill("../tidy"))
    sound = read(MANIFEST)
    write(MANIFEST, json.dumps(json.loads(sound) | {"added": "tidy"}))
    assert "has no valid 'added'" in cli("update", code=1).err
    cli("install")
    assert json.loads(read(MANIFEST))["added"] == ["tidy"]
    assert read(".claude/skills/tidy/SKILL.md")
