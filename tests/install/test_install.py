import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support import (
    MEMORY,
    PACK,
    WINDOWS,
    cli,
    commit,
    data,
    entries,
    git,
    needs_links,
    note,
    read,
    set_home,
    spawn,
    tree,
    write,
)

START = "<!-- bmad-plus:start -->"


def test_the_block_is_short_and_says_how_to_save(installed):
    assert "bmad-plus memory add" in read("AGENTS.md")
    assert len(read("AGENTS.md").split()) < 150


def test_install_creates_the_pack_the_notes_and_a_brain(brain):
    done = cli("install", "--packs", "memory", "--name", 'Zoé: "Z" 🚀', "--lang", "fr")
    pages = {"SKILL.md", "memory-orchestrator.md", "zecher-agent.md", "shared/memory-protocol.md"}
    assert pages < set(tree(PACK))
    assert len(tree(f"{PACK}/templates")) == 6
    assert Path(".agents/skills/pack-core/SKILL.md").is_file()
    assert Path(MEMORY, "sessions").is_dir()
    assert {"decisions.md", "lessons.md", "patterns.md", "context.md"} < set(tree(MEMORY))
    assert entries("--all", "--scope", "all") == []
    identity = yaml.safe_load(read(brain / "identity.yaml"))
    assert (identity["user_name"], identity["communication_language"]) == ('Zoé: "Z" 🚀', "French")
    assert str(Path("~/.bmad-plus/brain")) in done.out
    assert "où en étions-nous" in done.out
    assert not any("Zoé".encode() in content for content in tree().values() if isinstance(content, bytes))


@pytest.mark.parametrize("pack", ["memory", "core"])
def test_the_skills_are_valid(installed, pack):
    subprocess.run(
        [sys.executable, "-m", "skills_ref.cli", "validate", f".agents/skills/pack-{pack}"], check=True
    )


def test_a_second_run_changes_no_byte(home):
    cli("install", "--tools", "all", "--hooks", "--mcp")
    before = tree(without=()), tree(home)
    assert cli("install").err == ""
    assert (tree(without=()), tree(home)) == before


def test_a_teammates_clone_stays_clean(tmp_path, monkeypatch):
    write("CLAUDE.md", "# Ours\n")
    commit()
    cli("install", "--tools", "all", "--hooks", "--mcp", "--merge-driver")
    commit()
    assert str(tmp_path) not in git("grep", "-h", "")
    git("clone", ".", tmp_path / "other name")
    set_home(monkeypatch, write(tmp_path / "home2/.keep").parent)
    cli("install", "-d", tmp_path / "other name")
    assert git("status", "--porcelain", cwd=tmp_path / "other name") == ""


def test_an_awkward_folder_name_stays_text(tmp_path, brain):
    name = "Été '2026' {{x}} #1" if WINDOWS else 'Été "2026": {{x}} #1'
    cli("install", "-d", tmp_path / name)
    front = read(tmp_path / name / MEMORY / "decisions.md").split("---")[1]
    assert yaml.safe_load(front)["project"] == name
    assert yaml.safe_load(read(next(brain.glob("projects/*"))))["name"] == name


@pytest.mark.parametrize("env", [{"PATH": ""}, {"GIT_DIR": "/nowhere"}, {"LC_ALL": "C", "PYTHONUTF8": "0"}])
def test_the_environment_cannot_break_the_render(home, env):
    write(home / ".gitconfig", "[broken")
    write(home / ".config/copier/settings.yml")
    assert spawn("install", env=env).code == 0
    assert "où en étions-nous" in read(f"{PACK}/SKILL.md")


def test_existing_notes_are_never_overwritten():
    for name in ("decisions.md", "context.md", "sessions/old.md"):
        note(name, "mine")
    cli("install")
    assert {read(f"{MEMORY}/{name}") for name in ("decisions.md", "context.md", "sessions/old.md")} == {
        "mine"
    }


@pytest.mark.parametrize(
    "flags, hint", [(["-p", "memroy"], "memory"), (["--tools", "claude"], "claude-code")]
)
def test_an_unknown_name_suggests_the_nearest_and_writes_nothing(home, flags, hint):
    assert f"Did you mean '{hint}'" in cli("install", *flags, code=2).err
    assert os.listdir() == os.listdir(home) == []


def test_a_dry_run_lists_exactly_what_the_real_run_does(home):
    flags = ("install", "--tools", "all", "--hooks", "--provision-python")
    planned = data(*flags, "--dry-run")
    assert os.listdir() == os.listdir(home) == []
    assert data(*flags) == planned | {"dryRun": False}
    assert {step["path"] for step in planned["files"]} == set(tree())
    assert set(planned["brainFiles"]) == {str(home / name) for name in tree(home, [".bmad-plus/lock"])}


def test_tools_none_touches_no_instruction_file():
    cli("install", "--tools", "none")
    assert sorted(os.listdir()) == [".agents", ".bmad"]


@pytest.mark.parametrize(
    "original",
    [
        b"# Title\r\n\r\nText\r\n",
        b"\xef\xbb\xbf# Title\n\nNo final newline",
        b"# Only a title",
        f"{START}\nA lone marker, then my text\n".encode(),
        f"```\n{START}\nsample\n<!-- bmad-plus:end -->\n```\n".encode(),
        "# Café\n".encode("utf-16"),
        "# Café\n\ntexte\n".encode("cp1252"),
        b"---\ntitle: x\n---\n\n\n",
        b"",
    ],
)
def test_every_byte_outside_the_block_stays(original):
    write("AGENTS.md", original)
    cli("install", "--tools", "codex-cli")
    assert b"pack-memory" in Path("AGENTS.md").read_bytes().replace(b"\0", b"")
    assert data("install")["changed"] is False
    cli("uninstall", "-y")
    assert Path("AGENTS.md").read_bytes() == original


def test_the_block_is_short_and_near_the_top():
    write("AGENTS.md", "# Title\n\n" + "Rule.\n" * 9000)
    cli("install", "--tools", "codex-cli")
    lines = read("AGENTS.md").splitlines()
    assert lines.index(START) == 2
    assert lines.index("<!-- bmad-plus:end -->") < 2 + 15


def test_no_instruction_file_hides_another():
    write("AGENTS.md", "Ours\n")
    cli("install", "--tools", "all")
    assert not Path("CLAUDE.md").exists()
    assert "@AGENTS.md" in read("GEMINI.md")
    other = write("../other/CLAUDE.md", "Ours\n").parent
    cli("install", "--tools", "all", cwd=other)
    assert json.loads(read(other / "opencode.json")) == {"instructions": ["CLAUDE.md"]}


@pytest.mark.parametrize(
    "link, target", [("CLAUDE.md", "AGENTS.md"), ("AGENTS.md", "CLAUDE.md"), ("GEMINI.md", "AGENTS.md")]
)
def test_linked_instruction_files_stay_linked_and_get_one_block(link, target):
    write(target, "# Ours\n")
    os.symlink(target, link)
    before = tree()
    cli("install", "--tools", "all")
    assert os.readlink(link) == target
    assert read(target).count(START) == 1
    assert "@AGENTS" not in read(target)
    cli("uninstall", "-y")
    assert tree(without=[".bmad", MEMORY]) == before


@pytest.mark.parametrize(
    "link, target", [(".claude/skills", ".agents/skills"), (".agents/skills", ".claude/skills")]
)
def test_one_skills_folder_may_be_a_link_to_the_other(link, target):
    write(f"{target}/theirs/SKILL.md", "theirs")
    Path(link).parent.mkdir()
    os.symlink(f"../{target}", link)
    before = tree()
    cli("install", "--tools", "claude-code")
    assert "Zecher" in read(".claude/skills/pack-memory/SKILL.md")
    assert not Path(PACK).is_symlink()
    cli("doctor")
    cli("uninstall", "-y")
    assert tree(without=[".bmad", MEMORY]) == before


@needs_links
def test_claude_gets_a_relative_link(installed):
    assert os.readlink(".claude/skills/pack-memory") == "../../.agents/skills/pack-memory"


def test_claude_gets_a_copy_where_links_fail(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(1, "no links here")

    monkeypatch.setattr(os, "symlink", refuse)
    cli("install", "--tools", "claude-code")
    assert tree(".claude/skills/pack-memory") == tree(PACK) != {}


def test_a_file_link_that_leaves_the_project_is_not_written_through(tmp_path):
    os.symlink(write(tmp_path / "outside.md", "private"), "AGENTS.md")
    assert "leaves the project" in cli("install", "--tools", "codex-cli").out
    assert read(tmp_path / "outside.md") == "private"


def test_a_synced_agents_folder_stays_a_link(tmp_path):
    os.symlink(write(tmp_path / "synced/.keep").parent, ".agents")
    cli("install", "--tools", "claude-code")
    cli("memory", "add", "lesson", "Through the link")
    assert Path(".agents").is_symlink()
    assert "Through the link" in read(tmp_path / "synced/memory/lessons.md")
    assert "Zecher" in read(".claude/skills/pack-memory/SKILL.md")


def test_it_also_runs_as_a_module():
    assert subprocess.check_output([sys.executable, "-m", "bmad_plus", "--version"]).startswith(
        b"bmad-plus 0."
    )
