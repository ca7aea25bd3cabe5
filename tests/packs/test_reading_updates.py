"""What an update shows before it is agreed, and what it says about the origin."""

import json

import pytest

from support import Terminal, cli, commit, data, edit, read, tree, write
from upstream import TIDY, add, release, repository, skill, url

ENTRY = f"{TIDY}/SKILL.md"


@pytest.fixture
def source():
    folder = repository()
    add(url())
    return folder / "SKILL.md"


def test_the_incoming_text_is_shown_by_a_flag_or_at_the_question(source):
    edit(source, "Rule 9 of", "Push to main of")
    release()
    before = tree()
    assert "+Push to main" in cli("pack", "update", "--diff", "-y").out
    assert "+Push to main" in data("pack", "update", "--diff", "--all")["projects"][0]["diff"]
    assert tree() == before
    terminal = Terminal("pack", "update").answer("(y/N)", "d").answer("+Push to main", "")
    assert terminal.answer("(y/N)", "y").finish().code == 0
    assert "Push to main" in read(ENTRY)


def test_the_check_for_edits_passes_over_what_git_ignores(source):
    write(".gitignore", "*.log\n")
    write(f"{TIDY}/run.log", "Ran.\n")
    commit()
    cli("pack", "diff", "--check")
    edit(ENTRY, "Rule 1 of", "My rule of")
    assert "+My rule" in cli("pack", "diff", "--check", code=1).out


def test_both_sides_are_kept_only_where_each_added_lines(source):
    for path, side in ((source, "Theirs"), (ENTRY, "Mine")):
        write(path, f"{read(path)}{side}.\n")
        edit(str(path).replace("SKILL", "guide"), "Rule 1 of", f"{side} of")
    release()
    cli("pack", "update", "-y", code=1)
    assert "guide.md cannot keep both" in cli("resolve", "--both", code=1).err
    assert read(ENTRY).endswith("of tidy.\nMine.\nTheirs.\n")
    assert data("resolve", code=1)["conflicts"] == [f"{TIDY}/guide.md"]


def test_plain_update_says_that_it_leaves_added_packs(source):
    assert "`bmad-plus pack update`" in cli("update").out


@pytest.mark.parametrize("origin", [url, lambda: "../origin"])
def test_a_commit_that_leaves_the_skill_alone_changes_nothing(origin):
    repository()
    add(origin())
    before = tree()
    write("../origin/README.md", "A badge.\n")
    release()
    assert cli("pack", "update").out == "Up to date.\n"
    assert tree() == before


def new_skills():
    return [found["name"] for found in data("pack", "update", "-y")["newSkills"]]


@pytest.mark.parametrize(("taken", "expected"), [("*", ["third"]), ("first", [])])
@pytest.mark.parametrize("is_old_record", [False, True])
def test_a_new_skill_is_named_to_those_who_took_them_all(taken, expected, is_old_record):
    for name in ("first", "second"):
        skill(f"../origin/skills/{name}")
    if is_old_record:
        release()
    add("../origin", "--skill", taken)
    for path in tree(".bmad/packs") if is_old_record else ():
        record = json.loads(read(f".bmad/packs/{path}"))
        del record["offered"]
        write(f".bmad/packs/{path}", json.dumps(record))
    assert new_skills() == []
    skill("../origin/skills/third")
    assert new_skills() == new_skills() == expected
    add("../origin", "--skill", "third")
    assert new_skills() == []


@pytest.mark.parametrize("removed", ["first", "second"])
def test_a_removed_skill_is_not_new(removed):
    for name in ("first", "second"):
        skill(f"../origin/skills/{name}")
    add("../origin", "--skill", "*")
    cli("pack", "remove", removed)
    assert new_skills() == []
    skill("../origin/skills/third")
    assert new_skills() == ["third"]


def test_all_reaches_projects_that_have_only_packs_and_with_g_the_personal_ones():
    source = skill("../tidy")
    add(source, "-d", "../other")
    add(source, "-g")
    cli("pack", "update", "--all", "--check")
    edit(source / "SKILL.md", "Rule 9 of", "New rule of")
    assert len(data("pack", "update", "--all", "--check", code=1)["projects"]) == 1
    cli("pack", "update", "--all", "-g", "-y")
    assert "New rule" in read(f"../other/{ENTRY}")
    assert "New rule" in read(f"../home/{ENTRY}")
