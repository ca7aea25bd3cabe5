"""`pack add --adopt`, and the skills that the tool does not manage."""

import shutil
from pathlib import Path

import pytest

from bmad_plus.packs.pack import PackFile
from support import cli, data, edit, git, read, tree, write
from upstream import TIDY, add, listed, release, repository, skill, url

CLAUDES = ".claude/skills/tidy"


def old_copy_in(*folders):
    """Copy the first version, then release two more."""
    source = repository()
    for folder in folders:
        shutil.copytree(source, folder)
    edit(source / "SKILL.md", "Rule 9 of", "New rule of")
    (source / "run.sh").unlink()
    release()
    (source / "guide.md").rename(source / "manual.md")
    write(source / "logo.png", b"\0new")
    release()
    return source


@pytest.mark.parametrize("origin", [url, lambda: "../origin", lambda: "../origin/skills/tidy"])
@pytest.mark.parametrize("folder", [TIDY, CLAUDES])
def test_an_old_version_is_no_edit(origin, folder):
    source = old_copy_in(folder)
    before = tree()
    add(origin(), "--adopt")
    assert tree(TIDY) == tree(f"{CLAUDES}/") == tree(source)
    cli("undo")
    assert tree() == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("folder", [TIDY, CLAUDES])
def test_a_copy_saved_on_windows_gives_the_same_text(folder, encoding):
    source = old_copy_in(folder)
    entry = Path(folder, "SKILL.md")
    write(entry, read(entry).replace("Rule 1 of", "My rule of").replace("\n", "\r\n").encode(encoding))
    add(url(), "--adopt")
    for place in (TIDY, CLAUDES):
        text = PackFile(Path(place, "SKILL.md").read_bytes()).text
        assert text == read(source / "SKILL.md").replace("Rule 1 of", "My rule of")


def test_what_the_tool_mends_on_the_way_in_is_no_edit():
    source = skill("../all/tidy")
    write("../all/terms.md", "Terms.\n")
    edit(source / "SKILL.md", "Rule 1 of", "See [the terms](../terms.md) of")
    shutil.copytree(source, TIDY)
    add("../all", "--adopt")
    assert listed("tidy")["edited"] == []


def test_an_old_version_is_found_after_the_skill_has_moved():
    old_copy_in(TIDY)
    git("mv", "skills", "all", cwd="../origin")
    release()
    add(url(), "--adopt")
    assert tree(TIDY) == tree("../origin/all/tidy")


@pytest.mark.parametrize("folder", [TIDY, CLAUDES])
def test_edits_to_an_old_version_are_merged_for_every_assistant(folder):
    source = old_copy_in(folder)
    edit(f"{folder}/SKILL.md", "Rule 1 of", "My rule of")
    edit(f"{folder}/guide.md", "Rule 1 of", "My rule of")
    write(f"{folder}/ours.md", "Ours.\n")
    add(url(), "--adopt")
    for name in ("SKILL.md", "manual.md"):
        assert read(f"{TIDY}/{name}") == read(source / name).replace("Rule 1 of", "My rule of")
    assert tree(TIDY) == tree(f"{CLAUDES}/")
    assert listed("tidy")["edited"] == ["SKILL.md", "manual.md", "ours.md"]
    assert not data("pack", "update")["changed"]


def test_edits_in_two_folders_are_joined_or_else_wait_as_a_conflict():
    source = skill("../tidy", {"guide.md": "One\n"})
    for number, folder in enumerate((TIDY, CLAUDES)):
        shutil.copytree(source, folder)
        edit(f"{folder}/SKILL.md", f"Rule {number * 5} of", f"Mine {number} of")
        write(f"{folder}/guide.md", f"Guide {number}\n")
    write(f"{CLAUDES}/.env", "KEY=1\n")
    assert f"conflict  {CLAUDES}/guide.md" in add(source, "--adopt", code=1).out
    assert read(f"{TIDY}/SKILL.md") == read(f"{CLAUDES}/SKILL.md")
    assert read(f"{TIDY}/SKILL.md").count("Mine") == 2
    assert [read(f"{folder}/guide.md") for folder in (TIDY, CLAUDES)] == ["Guide 0\n", "Guide 1\n"]
    assert not Path(TIDY, ".env").exists()


def test_doctor_names_the_skills_that_only_some_assistants_see():
    add(skill("../tidy"), "--tools", "codex-cli,copilot")
    for folder in (".claude/skills/one", ".agents/skills/two", ".claude/skills/both", ".agents/skills/both"):
        skill(folder)
    found = [finding for finding in data("doctor")["findings"] if finding["check"] == "skills"]
    assert [finding["message"] for finding in found] == [
        "Codex CLI cannot see the skill .claude/skills/one.",
        "Claude Code cannot see the skill .agents/skills/two.",
    ]
    assert ".agents/skills/one" in found[0]["remedy"]


@pytest.mark.parametrize("is_ignored", [False, True])
def test_a_later_edit_in_the_adopted_copy_reaches_every_assistant_unless_git_ignores_it(is_ignored):
    git("init", "-q")
    write(".gitignore", ".claude/\n" if is_ignored else "")
    source = old_copy_in(CLAUDES)
    add(url(), "--adopt")
    for rule in (1, 5):
        edit(f"{CLAUDES}/SKILL.md", f"Rule {rule} of", "My rule of")
        edit(source / "SKILL.md", f"Rule {rule + 2} of", "Their rule of")
        release()
        cli("pack", "update", "-y")
    assert [read(f"{folder}/SKILL.md").count("Their rule") for folder in (TIDY, CLAUDES)] == [2, 2]
    assert [read(f"{f}/SKILL.md").count("My rule") for f in (TIDY, CLAUDES)] == [0 if is_ignored else 2, 2]
    assert not data("pack", "update")["changed"]


def test_an_old_version_with_linked_files_is_no_edit():
    source = repository()
    write("../origin/terms.md", "Old terms.\n")
    edit(source / "SKILL.md", "Rule 1 of", "See [the terms](../../terms.md) of")
    release()
    add(url())
    shutil.rmtree(".bmad")
    write("../origin/terms.md", "New terms.\n")
    edit(source / "SKILL.md", "Rule 2 of", "New rule of")
    release()
    add(url(), "--adopt")
    assert listed("tidy")["edited"] == []
