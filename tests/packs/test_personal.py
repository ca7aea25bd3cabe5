"""Personal skills: the pack commands with -g."""

import os
import shutil
from pathlib import Path

import pytest

from bmad_plus.install import pack_origins
from support import cli, commit, data, edit, needs_links, read, set_home, tree, write
from upstream import TIDY, add, release, repository, skill, skill_text, url

OWN = ".bmad-plus/personal"


def everything_in(folder):
    """Folders too, but not the backups that let `undo` take a removal back."""
    names = {path.relative_to(folder).as_posix() for path in folder.rglob("*")}
    return {name for name in names if name not in (".bmad-plus", OWN) and not name.startswith(f"{OWN}/local")}


@pytest.mark.parametrize("can_link", [pytest.param(True, marks=needs_links), False])
@pytest.mark.parametrize("claude", ["home/.claude", "home/skill-lab/claude", "outside/claude"])
def test_a_skill_is_added_merged_undone_and_removed(home, tmp_path, monkeypatch, claude, can_link):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / claude))
    monkeypatch.setattr("bmad_plus.install.wanted.can_link", lambda tree: can_link)
    write(tmp_path / claude / "settings.json", "{}")
    source, mine = repository() / "SKILL.md", home / TIDY / "SKILL.md"
    seen = tmp_path / claude / "skills/tidy/SKILL.md"
    before = everything_in(home), everything_in(tmp_path / claude)

    assert "`bmad-plus undo -g`" in add(url(), "-g").out
    assert (read(seen), seen.parent.is_symlink()) == (read(source), can_link)
    assert (home / ".claude").exists() == (claude == "home/.claude")
    edit(mine, "Rule 1 of", "My rule of")
    edit(source, "Rule 9 of", "New rule of")
    release()
    assert "+My rule" in cli("pack", "diff", "-g").out
    cli("pack", "update", "-g", "-y")
    assert read(seen) == read(source).replace("Rule 1 of", "My rule of")
    assert data("doctor", "-g")["problems"] == 0

    cli("undo", "-g")
    assert "New rule" not in read(seen)
    edit(mine, "My rule of", "Rule 1 of")
    cli("pack", "remove", "tidy", "-g")
    assert (everything_in(home), everything_in(tmp_path / claude)) == before
    assert os.listdir() == []
    cli("undo", "-g")
    assert read(seen) == skill_text("tidy")


@pytest.mark.parametrize(
    ("variable", "folder"),
    [("GEMINI_CLI_HOME", ".gemini/skills"), ("COPILOT_HOME", "skills"), ("CODEX_HOME", None)],
)
def test_an_assistant_whose_variable_hides_the_shared_folder_gets_its_own(
    tmp_path, monkeypatch, variable, folder
):
    moved = write(tmp_path / "moved/.keep").parent
    monkeypatch.setenv(variable, str(moved))
    add(skill("../tidy"), "-g", "--tools", "all")
    assert (moved / folder / "tidy/SKILL.md").is_file() if folder else os.listdir(moved) == [".keep"]
    monkeypatch.delenv(variable)
    assert not data("pack", "update", "-g")["changed"]
    cli("pack", "remove", "tidy", "-g")
    assert os.listdir(moved) == [".keep"]


@needs_links
def test_an_assistants_folder_that_is_a_link_gets_a_link(home):
    write(home / "dotfiles/claude/settings.json", "{}")
    (home / ".claude").symlink_to("dotfiles/claude")
    add(skill("../tidy"), "-g")
    assert (home / ".claude/skills/tidy").resolve() == home / TIDY
    cli("undo", "-g")
    assert os.listdir(home / ".claude") == ["settings.json"]


@pytest.mark.parametrize("how", [{"flags": ["-g"], "cwd": "."}, {"flags": [], "cwd": "../home"}])
def test_the_home_folder_becomes_no_project(home, how):
    add(skill("../skill-creator").resolve(), *how["flags"], cwd=how["cwd"])
    (home / "scratch").mkdir()
    assert "No memory found" in cli("doctor", cwd=home / "scratch", code=1).err
    listed = data("pack", "list", cwd=home / "scratch")
    assert (listed["packs"], [pack["name"] for pack in listed["personal"]]) == ([], ["skill-creator"])
    assert data("doctor", "-g")["problems"] == 0


def test_what_only_a_project_can_hold_is_named_and_left_out(home):
    write("../rules/copier.yml", "{}")
    write("../rules/instructions.md", "Be tidy.\n")
    write("../rules/seeds/team.md", "# Team\n")
    assert "has no skill" in add("../rules", "-g", code=1).err
    write("../rules/skill/SKILL.md", skill_text("rules"))
    assert "without its instructions for AGENTS.md and starter notes" in add("../rules", "-g").err
    assert (sorted(os.listdir(home)), os.listdir()) == ([".agents", ".bmad-plus", ".claude"], [])
    assert os.listdir(home / ".agents") == os.listdir(home / ".claude") == ["skills"]


def test_a_project_lists_the_personal_skills_and_names_a_hidden_one():
    add(skill("../tidy"), "-g")
    assert data("pack", "list")["hidden"] == []
    skill(".claude/skills/tidy")
    assert data("pack", "list")["hidden"] == ["tidy"]
    assert "hides" in cli("pack", "list").out


def test_a_conflict_is_settled_with_the_command_that_the_message_gives(home):
    add(skill("../tidy"), "-g")
    edit(home / TIDY / "SKILL.md", "Rule 1 of", "Mine of")
    edit("../tidy/SKILL.md", "Rule 1 of", "Theirs of")
    assert "`bmad-plus resolve -g`" in cli("pack", "update", "-g", "-y", code=1).out
    assert "`bmad-plus resolve -g`" in cli("doctor", "-g", code=1).out
    cli("resolve", "-g", "--theirs")
    assert "Theirs of" in read(home / TIDY / "SKILL.md")


@pytest.mark.parametrize("damage", [os.remove, lambda path: write(path, "{")])
def test_a_damaged_list_is_rebuilt_from_the_records(home, damage):
    add(skill("../tidy"), "-g")
    damage(home / OWN / "manifest.json")
    cli("pack", "update", "-g", "-y")
    assert data("doctor", "-g")["problems"] == 0
    cli("pack", "remove", "tidy", "-g")
    assert tree(home, without=[f"{OWN}/local"]) == {}


def test_a_projects_records_cannot_name_a_folder_outside(tmp_path):
    add(skill("../tidy"))
    outside = skill(tmp_path / "outside/skills/tidy")
    edit(".bmad/manifest.json", '"options"', f'"skills_dirs": ["{outside.parent.as_posix()}"], "options"')
    edit(".bmad/packs/tidy.json", '"folders": [', f'"folders": ["{outside.as_posix()}",')
    cli("pack", "remove", "tidy", code=1)
    cli("install", code=None)
    cli("uninstall", "-y", code=None)
    assert os.listdir(outside) == ["SKILL.md"]


@pytest.mark.parametrize("folder", ["C:/outside/skills/tidy", "C:skills/tidy"])
def test_a_projects_record_cannot_name_a_drive(folder):
    add(skill("../tidy"))
    edit(".bmad/packs/tidy.json", '"folders": [', f'"folders": ["{folder}",')
    assert "damaged" in cli("pack", "remove", "tidy", code=1).err


def test_nothing_is_set_up_by_reading_or_by_a_wrong_call(home, monkeypatch):
    for command in ("pack list", "pack diff", "pack update", "doctor", "resolve"):
        cli(*command.split(), "-g")
    cli("undo", "-g", code=1)
    add(skill("../tidy"), "-g", "-d", ".", code=2)
    assert os.listdir(home) == []
    set_home(monkeypatch, None)
    assert "need a home folder" in add("../tidy", "-g", code=1).err


def test_the_folder_that_d_names_is_the_project():
    add(skill("../tidy"))
    commit()
    Path("sub").mkdir()
    add(skill("../neat"), "-d", "sub")
    assert (os.listdir("sub/.agents/skills"), os.listdir(".agents/skills")) == (["neat"], ["tidy"])
    shutil.rmtree("sub")
    Path("sub").mkdir()
    add("../../neat", cwd="sub")
    assert os.listdir("sub") == []


@needs_links
def test_what_another_installer_left_is_adopted(home):
    source = repository()
    shutil.copytree(source, home / TIDY)
    (home / ".claude/skills").mkdir(parents=True)
    (home / ".claude/skills/tidy").symlink_to(f"../../{TIDY}")
    edit(source / "SKILL.md", "Rule 9 of", "New rule of")
    release()
    assert "--adopt" in add(url(), "-g", code=1).err
    add(url(), "-g", "--adopt")
    assert "New rule" in read(home / ".claude/skills/tidy/SKILL.md")


def test_a_skill_that_another_command_adds_meanwhile_is_kept(monkeypatch):
    reviews = pack_origins.reviews

    def after_a_rival(*arguments):
        monkeypatch.setattr(pack_origins, "reviews", reviews)
        add(skill("../neat"), "-g")
        return reviews(*arguments)

    monkeypatch.setattr(pack_origins, "reviews", after_a_rival)
    add(skill("../tidy"), "-g")
    assert data("doctor", "-g")["findings"][0]["message"].startswith("Packs neat, tidy,")
