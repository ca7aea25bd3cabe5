"""`pack add`, `list` and `remove`, with plain skills."""

import json
import os
import shutil
from pathlib import Path

import pytest

from bmad_plus.packs import builtin
from support import ENTER, MEMORY, Terminal, cli, commit, data, edit, git, read, spawn, tree, write
from upstream import LOGO, SKILLS, TIDY, add, executables, listed, repository, skill, skill_text, url


def test_a_skill_comes_byte_for_byte_with_its_modes():
    odd = {
        "{{ name }}.md.jinja": "{% broken",
        "empty": "",
        "dos.md": "a\r\nb\n",
        "old.txt": b"caf\xe9 au lait\n",
    }
    source = skill(repository(), odd | {"wide.md": "é\n".encode("utf-16"), "pack-it/été.md": "\ufeffx"})
    add("../origin")
    assert tree(TIDY) == tree(source)
    assert executables(TIDY) == {"run.sh"}
    assert os.readlink(".claude/skills/tidy") == "../../.agents/skills/tidy"
    shutil.rmtree(TIDY)
    cli("update")
    assert tree(TIDY) == tree(source, without=["logo.png"])


def test_plain_skills_load_only_the_libraries_that_they_need():
    repository()
    done = spawn("pack", "add", "../origin", "-y", env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert Path(TIDY, "SKILL.md").exists()
    assert "bmad_plus.packs.review" in loaded
    unneeded = "copier jinja2 plumbum importlib_resources questionary rich tomlkit dulwich".split()
    assert loaded.isdisjoint([*unneeded, "bmad_plus.catalogue.database"])  # an older filelock loads sqlite3


def test_without_the_memory_pack_there_are_no_notes_and_no_brain(home):
    repository()
    add(url())
    cli("update")
    cli("doctor")
    assert os.listdir(".agents") == ["skills"]
    assert os.listdir(SKILLS) == ["tidy"]
    assert not Path("AGENTS.md").exists()
    assert all(path.startswith(".bmad-plus/pack-folders/") for path in tree(home))
    cli("install")
    assert Path(MEMORY, "lessons.md").exists()
    assert listed("tidy")["edited"] == []


def test_nothing_comes_without_consent(home):
    repository()
    shown = cli("pack", "add", "../origin", code=1).out
    assert "--yes" in shown
    assert f"{TIDY}/logo.png" in shown
    assert data("pack", "add", "../origin", code=1)["review"][0]["scripts"] == ["run.sh"]
    assert os.listdir() == os.listdir(home) == []


def test_a_dry_run_lists_exactly_what_the_real_run_does():
    repository()
    planned = data("pack", "add", "../origin", "--dry-run")
    assert os.listdir() == []
    assert data("pack", "add", "../origin", "-y") == planned | {"dryRun": False}
    assert {step["path"] for step in planned["files"]} == set(tree())
    assert data("pack", "add", "../origin")["changed"] is False


def test_the_record_has_the_commit_but_no_binary_and_no_path(tmp_path):
    repository()
    add(tmp_path / "origin")
    assert listed("tidy")["commit"] == git("rev-parse", "HEAD", cwd="../origin").strip()
    stored = b"".join(tree(".bmad", without=["local"]).values())
    assert len(stored) < len(LOGO) / 2
    assert str(tmp_path).encode() not in stored


def test_a_folder_with_uncommitted_work_has_no_commit():
    write(repository() / "draft.md", "Not committed\n")
    add("../origin")
    assert listed("tidy")["commit"] is None


def test_the_manifest_is_of_the_new_format_only_while_a_pack_is_added(installed):
    repository()
    before = tree()
    add("../origin")
    assert json.loads(read(".bmad/manifest.json"))["format"] == 2
    cli("pack", "remove", "tidy")
    assert tree() == before


@pytest.mark.parametrize("command", [["undo"], ["uninstall", "-y"], ["pack", "remove", "tidy"]])
def test_it_leaves_without_a_trace(command):
    repository()
    add("../origin")
    cli(*command)
    assert os.listdir() == [".bmad"]
    assert os.listdir(".bmad") == ["local"]


def test_remove_keeps_edits_and_undo_brings_the_rest_back():
    repository()
    add("../origin")
    edit(f"{TIDY}/guide.md", "Rule 1 ", "My rule ")
    write(f"{TIDY}/mine.md", "mine")
    before = tree()
    cli("pack", "remove", "tidy")
    assert set(tree()) == {f"{TIDY}/guide.md", f"{TIDY}/mine.md"}
    cli("undo")
    assert tree() == before
    assert executables(TIDY) == {"run.sh"}


@pytest.mark.parametrize("place", [TIDY, ".claude/skills/tidy"])
def test_the_users_folder_is_refused_then_adopted(place):
    shutil.copytree(repository(), place)
    edit(f"{place}/guide.md", "Rule 1 ", "My rule ")
    before = tree()
    assert "--adopt" in add("../origin", code=1).err
    assert tree() == before
    add("../origin", "--adopt")
    edit("../origin/skills/tidy/guide.md", "Rule 9 ", "New rule ")
    cli("pack", "update", "-y")
    assert "My rule" in read(f"{place}/guide.md")
    assert "New rule" in read(f"{place}/guide.md")


def test_another_packs_name_is_refused():
    repository()
    add("../origin")
    assert "pack remove tidy" in add(skill("../other/tidy"), code=1).err
    assert "built-in" in add(skill("../other/pack-memory"), code=1).err


def test_adding_keeps_the_projects_assistants_and_its_older_built_in_packs(next_pack):
    cli("install", "--tools", "cursor", "--hooks")
    edit(next_pack() / "skill/SKILL.md", "## Always", "## At all times")
    add(repository())
    assert "At all times" not in read(f"{SKILLS}/pack-memory/SKILL.md")
    assert data("update")["tools"] == ["claude-code", "cursor"]
    assert "At all times" in read(f"{SKILLS}/pack-memory/SKILL.md")


def test_a_pack_comes_and_goes_without_touching_the_other_choices():
    commit()
    cli("install", "--tools", "all", "--hooks", "--mcp", "--merge-driver")
    before = tree()
    add(repository())
    assert [path for path in before if tree()[path] != before[path]] == [".bmad/manifest.json"]
    cli("pack", "remove", "tidy")
    assert tree() == before


def test_an_assistant_added_offline_gets_a_whole_copy_where_links_fail(monkeypatch):
    cli("pack", "add", repository(), "--tools", "none", "-y")
    shutil.rmtree("../origin")

    def refuse(*_, **__):
        raise PermissionError(1, "no links here")

    monkeypatch.setattr(os, "symlink", refuse)
    cli("update", "--tools", "claude-code")
    assert tree(".claude/skills/tidy") == tree(TIDY)
    cli("update", "--check")


def test_list_gives_edits_and_the_cost_of_a_prompt(installed):
    add(repository())
    edit(f"{TIDY}/guide.md", "Rule 1 ", "My rule ")
    write(f"{TIDY}/SKILL.md", skill_text("tidy").replace("\n", "\r\n"))
    assert listed("tidy")["edited"] == ["guide.md"]
    assert listed("tidy")["contextBytes"] == len("tidyUse it for tidy work.")
    assert listed("memory")["origin"] == "built-in"


@pytest.mark.parametrize("source", ["../origin", "https://example.invalid/a.git", "owner/repo"])
def test_install_points_a_source_to_pack_add(source):
    assert "pack add" in cli("install", "--packs", source, code=2).err


def test_on_a_terminal_it_asks_which_skills_and_then_for_consent():
    for name in ("one", "two"):
        skill(f"../origin/{name}")
    done = Terminal("pack", "add", "../origin").answer("Which skills?", f" {ENTER}").answer("Add one?", "y")
    assert done.finish().code == 0
    assert os.listdir(SKILLS) == ["one"]


def test_a_plain_skill_loads_nothing_heavy():
    done = spawn("pack", "add", repository(), "-y", env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert done.code == 0
    assert loaded.isdisjoint({"copier", "questionary", "rich"})


def test_packs_added_on_two_branches_are_both_kept_by_the_repair():
    add(skill("../origin/base"))
    commit()
    for name in ("theirs", "ours"):
        git("checkout", "-b", name, "main")
        add(skill(f"../origin/{name}"))
        commit()
    git("merge", "theirs", check=False)
    assert "bmad-plus install" in cli("pack", "list", code=1).err
    assert data("install")["packs"] == ["base", "ours", "theirs"]
    assert not Path(MEMORY).exists()


@pytest.mark.parametrize("damage", [os.remove, write])
def test_an_added_pack_does_not_make_the_repair_of_a_lost_manifest_drop_the_rest(damage):
    cli("install", "-y", "--tools", "claude-code", "--hooks", "--mcp")
    add(skill("../origin/base"))
    before = tree(without=[".bmad"])
    damage(".bmad/manifest.json")
    repaired = data("install", "-y")
    assert (repaired["packs"], repaired["tools"]) == (["core", "memory", "base"], ["claude-code"])
    assert tree(without=[".bmad"]) == before


@pytest.mark.parametrize(
    "damage",
    [
        {"files": {"../../../src/main.py": {"text": "precious"}}},
        {"bases": {"src/main.py": {"text": "precious"}}},
        {"folders": ["src"], "files": {"main.py": {"text": "precious"}}},
        {"files": {"a": 3}},
        {"answers": []},
    ],
)
def test_a_bad_record_causes_no_loss(installed, damage):
    add(repository())
    record = ".bmad/packs/tidy.json"
    write(record, json.dumps(json.loads(read(record)) | damage))
    write("src/main.py", "precious")
    before = tree(TIDY)
    assert "is damaged" in cli("pack", "remove", "tidy", code=1).err
    cli("install")
    cli("uninstall", "-y")
    assert read("src/main.py") == "precious"
    assert tree(TIDY) == before


def test_every_built_in_packs_name_is_reserved():
    assert set(builtin.available()) <= builtin.reserved_names()


def test_a_disk_without_links_gets_a_copy_at_the_first_add(monkeypatch):
    real, project = os.symlink, os.getcwd()

    def refuse_here(target, place, **options):
        if str(place).startswith(project):
            raise PermissionError(1, "no links here")
        real(target, place, **options)

    monkeypatch.setattr(os, "symlink", refuse_here)
    add(source := repository())
    assert tree(".claude/skills/tidy") == tree(source)


def test_an_edit_made_while_the_question_waits_is_merged():
    add(source := repository())
    edit(source / "guide.md", "Rule 9 ", "New rule ")
    terminal = Terminal("pack", "update").answer("Update?", "")
    edit(f"{TIDY}/guide.md", "Rule 1 ", "My rule ")
    assert terminal.answer("(y/N)", "y").finish().code == 0
    assert read(f"{TIDY}/guide.md") == read(source / "guide.md").replace("Rule 1 ", "My rule ")
