"""A pack's update leaves a working skill, whatever happens around it."""

import os
import shutil
from pathlib import Path

import pytest

from support import Terminal, cli, data, edit, git, read, tree, write
from upstream import SKILLS, TIDY, add, page, skill, skill_text


@pytest.fixture
def source():
    files = {
        "SKILL.md": skill_text("tidy", "Follow [the list](a%20list.md) and run `bin/run.py`.\n"),
        "a list.md": page("the list") + "See data/.\n",
        "data/logo.png": b"\x89PNG\0",
        "bin/run.py": "import helper\n",
        "bin/helper.py": "pass\n",
        "unused.md": "Old.\n",
    }
    add(skill("../tidy", files))
    return Path("../tidy").resolve()


def rewrite(source, name="tidy", files=None):
    shutil.rmtree(source)
    skill(source, {"SKILL.md": skill_text(name, "Use your judgement.\n"), **(files or {})})


@pytest.mark.parametrize("name", ["tidy", "neat"])
@pytest.mark.parametrize("renamed", [{}, {"checks.md": page("the list")}], ids=["dropped", "renamed"])
@pytest.mark.parametrize("side", ["--mine", "--theirs"])
def test_files_stay_while_the_users_text_refers_to_them(source, name, renamed, side):
    needed = {*tree(TIDY), *renamed} - {"unused.md"}
    edit(f"{TIDY}/SKILL.md", "Follow", "Always follow")
    rewrite(source, name, renamed)
    assert "still refers to it" in cli("pack", "update", "-y", code=1).out
    assert set(tree(f"{SKILLS}/{name}")) == needed
    cli("resolve", side)
    assert data("pack", "update", "-y")["changed"] is False
    assert set(tree(f"{SKILLS}/{name}")) == (needed if side == "--mine" else {"SKILL.md", *renamed})


@pytest.mark.parametrize(
    "meanwhile", ["pack remove tidy", "uninstall -y", "undo", "pack add ../other/tidy --adopt -y"]
)
@pytest.mark.parametrize("waiting", ["pack update", "pack add ../tidy"])
def test_a_waiting_command_does_not_undo_another(source, waiting, meanwhile):
    skill("../other/tidy")
    rewrite(source)
    terminal = Terminal(*waiting.split()).answer("(y/N)", "")
    cli(*meanwhile.split())
    before = tree()
    done = terminal.answer("", "y").finish()
    assert (done.code, tree()) == (1, before)
    assert "meanwhile" in done.out


def test_a_waiting_uninstall_does_not_take_a_pack_that_it_never_showed(source):
    terminal = Terminal("uninstall").answer("(y/N)", "")
    add(skill("../neat"))
    assert terminal.answer("", "y").finish().code == 1
    assert Path(f"{SKILLS}/neat/SKILL.md").exists()


def test_a_file_written_during_the_question_moves_with_its_skill(source):
    rewrite(source, "neat")
    terminal = Terminal("pack", "update").answer("(y/N)", "")
    write(f"{TIDY}/mine.md", "Mine.\n")
    assert terminal.answer("", "y").finish().code == 0
    assert read(f"{SKILLS}/neat/mine.md") == "Mine.\n"


def test_a_rename_that_was_cut_short_still_moves_the_users_files(source):
    write(f"{TIDY}/mine.md", "Mine.\n")
    rewrite(source, "neat")
    os.mkdir(obstacle := ".bmad/.manifest.json.bmad-tmp")
    cli("pack", "update", "-y", code=1)
    os.rmdir(obstacle)
    cli("pack", "update", "-y")
    assert set(tree(SKILLS)) == {"neat/SKILL.md", "neat/mine.md"}


def test_a_patch_leaves_out_what_git_ignores(source):
    git("init", "-q")
    write(".gitignore", ".env\n")
    write(f"{TIDY}/.env", "KEY=hunter2\n")
    write(f"{TIDY}/mine.md", "Mine.\n")
    patch = cli("pack", "diff").out
    assert "Mine." in patch
    assert "hunter2" not in patch
