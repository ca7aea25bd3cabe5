"""`pack update` and `pack diff`: people's edits outlive each new version."""

import os
import shutil
from pathlib import Path

import pytest

from support import cli, commit, data, edit, git, read, spawn, tree, write
from upstream import (
    LOGO,
    SKILLS,
    TIDY,
    add,
    executables,
    listed,
    move_to_a_teammate,
    page,
    release,
    repository,
    skill,
    url,
)

GUIDE = f"{TIDY}/guide.md"


@pytest.fixture
def source():
    folder = repository()
    add(url())
    return folder


@pytest.mark.parametrize("flags", [[], ["-c", "core.autocrlf=true"]])
def test_a_teammates_clone_merges_a_new_version(source, monkeypatch, flags):
    edit(GUIDE, "Rule 1 ", "My rule ")
    move_to_a_teammate(monkeypatch, *flags)
    cli("pack", "update", "--check")
    edit(source / "guide.md", "Rule 9 ", "New rule ")
    write(source / "logo.png", LOGO[::-1])
    write(source / "new.py", "print()\n")
    (source / "run.sh").chmod(0o644)
    head = release()
    cli("pack", "update", "--check", code=1)
    assert data("pack", "update", code=1)["review"][0]["scripts"] == ["new.py", "run.sh"]
    assert git("status", "--porcelain") == ""
    cli("pack", "update", "-y")
    assert read(GUIDE).splitlines() == read(source / "guide.md").replace("Rule 1 ", "My rule ").splitlines()
    assert Path(TIDY, "logo.png").read_bytes() == LOGO[::-1]
    assert executables(TIDY) == set()
    assert listed("tidy")["commit"] == head


def test_a_tag_stays_even_if_it_moves():
    source = repository()
    add(url(), "--ref", "v1")
    edit(source / "guide.md", "Rule 9 ", "New rule ")
    release("v1")
    assert data("pack", "update", "-y")["changed"] is False
    cli("pack", "update", "tidy", "--ref", "main", "-y")
    edit(source / "guide.md", "Rule 3 ", "Newer rule ")
    release()
    cli("pack", "update", "-y")
    assert tree(TIDY) == tree(source)


def test_a_commit_that_changes_something_else_puts_no_pack_behind(source):
    write("../origin/README.md", "Hello\n")
    release()
    cli("pack", "update", "--check")


def test_edits_follow_a_renamed_file_and_a_renamed_skill(source):
    edit(GUIDE, "Rule 1 ", "My rule ")
    write(f"{TIDY}/notes/mine.md", "mine")
    before = tree()
    renamed = source.rename(source.with_name("neat"))
    edit(renamed / "SKILL.md", "name: tidy", "name: neat")
    write(renamed / "docs/manual.md", page("the guide").replace("Rule 9 ", "New rule "))
    os.remove(renamed / "guide.md")
    release()
    cli("pack", "update", "-y")
    merged = read(renamed / "docs/manual.md").replace("Rule 1 ", "My rule ").encode()
    assert tree(f"{SKILLS}/neat") == tree(renamed) | {"docs/manual.md": merged, "notes/mine.md": b"mine"}
    assert os.listdir(SKILLS) == os.listdir(".claude/skills") == ["neat"]
    assert executables(f"{SKILLS}/neat") == {"run.sh"}
    cli("doctor")
    cli("undo")
    assert tree() == before


def test_edits_follow_a_rename_that_changes_only_the_case(source):
    edit(GUIDE, "Rule 1 ", "My rule ")
    git("mv", "guide.md", "GUIDE.md", cwd=source)
    release()
    cli("pack", "update", "-y")
    assert tree(TIDY).keys() == tree(source).keys()
    assert "My rule" in read(f"{TIDY}/GUIDE.md")


def test_a_file_and_a_folder_may_trade_places(source):
    versions = [tree(source)]
    os.remove(source / "guide.md")
    write(source / "guide.md/part.md", "A part\n")
    for _ in range(2):
        release()
        cli("pack", "update", "-y")
        assert tree(TIDY) == tree(source)
        versions.append(tree(source))
        shutil.rmtree(source / "guide.md", ignore_errors=True)
        write(source / "guide.md", "Whole again\n")
    for version in (versions[1], versions[0]):
        cli("undo")
        assert tree(TIDY) == version


@pytest.mark.parametrize("side", ["--mine", "--theirs"])
@pytest.mark.parametrize(
    "name, mine, theirs", [("guide.md", b"Mine\n", b"Theirs\n"), ("logo.png", b"\0m", b"\0t")]
)
def test_a_conflict_is_settled_in_a_clone_with_the_origin_gone(source, monkeypatch, side, name, mine, theirs):
    path = write(f"{TIDY}/{name}", mine)
    write(source / name, theirs)
    release()
    assert data("pack", "update", "-y", code=1)["conflicts"] == [f"{TIDY}/{name}"]
    assert path.read_bytes() == mine
    shutil.rmtree("../origin")
    move_to_a_teammate(monkeypatch)
    cli("doctor", code=1)
    cli("update", "--diff", code=1)
    cli("resolve", name, side)
    assert path.read_bytes() == (mine if side == "--mine" else theirs)
    cli("update", "--check")
    assert "base64" not in read(".bmad/packs/tidy.json")


def test_missing_files_come_back(source):
    shutil.rmtree(TIDY)
    assert "pack update" in cli("doctor", code=1).out
    cli("pack", "update", "-y")
    assert tree(TIDY) == tree(source)
    assert executables(TIDY) == {"run.sh"}


def test_a_skill_that_left_its_origin_stays_and_stops_no_other(source):
    add(other := skill("../other"))
    write(other / "new.md", "new")
    before = tree(TIDY)
    shutil.rmtree(source)
    skill("../origin/skills/unrelated")
    release()
    assert "tidy is no longer in" in cli("pack", "update", "-y", code=1).err
    assert tree(TIDY) == before
    assert read(f"{SKILLS}/other/new.md") == "new"


def deploy(folder, name, target):
    """One of several skills that differ in a line."""
    write(
        f"../origin/{folder}/SKILL.md",
        f"---\nname: {name}\ndescription: Deploy.\n---\n{page('it')}{target}\n",
    )


@pytest.mark.parametrize("origin", ["url", "repository", "plain folder"])
@pytest.mark.parametrize("name", ["staging", "prod"])
@pytest.mark.parametrize("moved_to", ["b", "c"])
def test_a_deleted_skill_does_not_become_its_sibling(origin, name, moved_to):
    publish = (lambda: None) if origin == "plain folder" else release
    deploy("a", "staging", "Staging")
    deploy("b", name, "Production")
    publish()
    add(url() if origin == "url" else "../origin", "--skill", "a")
    before = tree()
    shutil.rmtree("../origin/a")
    os.rename("../origin/b", f"../origin/{moved_to}")
    publish()
    assert "staging is no longer in" in cli("pack", "update", "-y", code=1).err
    assert tree() == before


@pytest.mark.parametrize("order", [1, -1])
def test_a_lookalike_that_came_in_another_commit_is_no_new_name(order):
    deploy("staging", "staging", "Staging")
    write("../origin/README.md", "Skills\n")
    release()
    add(url())
    for step in [lambda: deploy("prod", "prod", "Production"), lambda: shutil.rmtree("../origin/staging")][
        ::order
    ]:
        step()
        release()
    cli("pack", "update", "-y", code=1)
    assert os.listdir(SKILLS) == ["staging"]


def test_a_sibling_that_takes_the_folder_is_not_installed():
    deploy("a", "staging", "Staging")
    deploy("b", "prod", "Production")
    release()
    add(url(), "--skill", "staging")
    shutil.rmtree("../origin/a")
    os.rename("../origin/b", "../origin/a")
    release()
    cli("pack", "update", "-y", code=1)
    assert os.listdir(SKILLS) == ["staging"]


def test_adding_a_namesake_from_the_same_origin_replaces_nothing():
    deploy("a", "deploy", "Staging")
    write("../origin/b/SKILL.md", "---\nname: deploy\ndescription: To production.\n---\n")
    add("../origin", "--skill", "a")
    assert "is taken" in add("../origin", "--skill", "b", code=1).err


@pytest.mark.parametrize("origin", ["url", "repository", "plain folder"])
def test_a_skill_renamed_twice_beside_its_sibling_is_followed(origin):
    publish = (lambda: None) if origin == "plain folder" else release
    deploy("one", "one", "Staging")
    deploy("prod", "prod", "Production")
    publish()
    add(url() if origin == "url" else "../origin", "--skill", "one")
    write(f"{SKILLS}/one/mine.md", "mine")
    for old, new in (("one", "two"), ("two", "three")):
        shutil.rmtree(f"../origin/{old}")
        deploy(new, new, "Staging")
        publish()
    cli("pack", "update", "-y")
    assert tree(f"{SKILLS}/three") == tree("../origin/three") | {"mine.md": b"mine"}


@pytest.mark.parametrize("tag", ["stable", "refs/heads/stable"])
def test_a_tag_never_stands_in_for_the_followed_branch(tag):
    source = repository()
    git("checkout", "-b", "stable", cwd=source)
    add(url(), "--ref", "stable")
    git("tag", tag, cwd=source)
    write(source / "new.md", "new")
    release()
    cli("pack", "update", "-y")
    assert (read(f"{TIDY}/new.md"), listed("tidy")["ref"]) == ("new", "stable")
    git("branch", "-m", "retired", cwd=source)
    assert "refs/heads/stable" in cli("pack", "update", "-y", code=1).err


def test_a_name_of_both_a_branch_and_a_tag_must_be_given_in_full():
    git("branch", "v1", cwd=repository())
    assert "refs/heads/v1 or refs/tags/v1" in add(url(), "--ref", "v1", code=1).err
    add(url(), "--ref", "refs/tags/v1")


def test_a_branch_named_as_the_pinned_commit_is_not_followed():
    source = repository()
    add(url(), "--ref", "v1")
    write(source / "new.md", "new")
    git("branch", listed("tidy")["commit"], release(), cwd=source)
    assert data("pack", "update", "-y")["changed"] is False


def test_all_updates_each_indexed_project():
    source = repository()
    for name in ("one", "two", "bare"):
        cli("install", "-d", f"../{name}")
    for name in ("one", "two"):
        add(url(), cwd=f"../{name}")
    write(source / "new.md", "new")
    release()
    assert len(data("pack", "update", "--all", code=1)["projects"]) == 2
    cli("pack", "update", "--all", "-y")
    assert tree(f"../one/{TIDY}") == tree(f"../two/{TIDY}") == tree(source)


@pytest.mark.parametrize("origin", [url, lambda: "../origin/skills/tidy"])
def test_the_diff_applies_upstream(origin):
    odd = {"dos.md": "a\r\nb\r\n", 'a "b" é.md': "no newline", "form.md": "a\fb\rc\n\x1b\n", "gone.md": "x\n"}
    source = skill(repository(), odd | {"old.txt": b"caf\xe9 au lait\n"})
    release()
    add(origin())
    assert cli("pack", "diff").out == ""
    edit(GUIDE, "Rule 1 ", "My rule ")
    mine = {"dos.md": "a\r\nc\r\n", 'a "b" é.md': "still none", "logo.png": LOGO[::-1], "new one.md": "new\n"}
    skill(TIDY, mine | {"empty": "", "old.txt": b"th\xe9 au lait\n"})
    os.remove(f"{TIDY}/gone.md")
    Path(TIDY, "run.sh").chmod(0o644)
    git("apply", write("../edits.patch", cli("pack", "diff", "tidy").out).resolve(), cwd="../origin")
    assert tree(source) == tree(TIDY)
    assert executables(source) == set()


def test_the_diff_of_a_crlf_checkout_holds_only_the_edit(source):
    write(GUIDE, read(GUIDE).replace("Rule 1 ", "My rule ").replace("\n", "\r\n"))
    changed = [line for line in spawn("pack", "diff").out.splitlines() if line[0] in "+-"]
    assert changed[2:] == ["-Rule 1 of the guide.", "+My rule of the guide."]


def test_a_record_in_a_git_conflict_is_repaired(source):
    commit()
    for branch in ("theirs", "ours"):
        git("checkout", "-b", branch, "main")
        write(source / f"{branch}.md", branch)
        release()
        cli("pack", "update", "-y")
        commit()
    git("merge", "theirs", check=False)
    assert "conflict markers" in cli("update", code=1).err
    cli("install")
    cli("pack", "update", "--check")
