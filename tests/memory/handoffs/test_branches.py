"""Each branch's brief has its own steps."""

import pytest

from bmad_plus.base.workspace import open_workspace
from bmad_plus.memory import browse
from bmad_plus.memory.memory import Memory
from support import briefed, cli, commit, data, git, note, write

OTHERS = "Open on other branches"


@pytest.fixture(autouse=True)
def repository():
    note("config.yaml", "layout: file-per-note\n")
    commit()
    work("Plan", "--focus", "The plan")


def work(step, *flags, branch=None, start=()):
    if branch:
        git("checkout", "-qb", branch, *start)
    written = data("memory", "handoff", "work", "--next", step, *flags)
    commit()
    return written


def test_after_a_merge_a_branch_keeps_its_own_step_and_focus(monkeypatch):
    work("Refunds", "--focus", "Payments", branch="pay")
    monkeypatch.setenv("GIT_AUTHOR_NAME", "Zoé")
    theirs = work("Bounces", "--focus", "Mail", branch="feat/mail", start=["main"])
    git("checkout", "pay")
    git("merge", "feat/mail")
    monkeypatch.setenv("GIT_AUTHOR_NAME", "Test")
    assert 'branch: "feat/mail"' in theirs["text"]
    assert briefed("Next steps") == ["Refunds"]
    assert briefed("Current focus") == ["Payments"]
    assert briefed(OTHERS) == ["Bounces (on feat/mail, by Zoé)", "Plan (on main, by Test)"]
    assert theirs["file"].rpartition("/")[2] not in briefed("Last handoff")[0]


def test_a_merged_step_stays_until_someone_closes_it():
    work("Refunds", branch="pay")
    git("checkout", "main")
    git("merge", "pay")
    assert briefed(OTHERS) == ["Refunds (on pay, by Test)"]
    git("branch", "-d", "pay")
    assert briefed("Next steps") == ["Refunds (on pay)", "Plan"]
    git("checkout", "-b", "next")
    assert briefed("Next steps") == ["Refunds (on pay)", "Plan (on main)"]
    cli("memory", "handoff", "--done", "Refunds")
    assert "Refunds (on pay)" not in briefed("Next steps")


def test_a_finished_branch_leaves_its_steps_to_the_one_that_it_was_merged_into():
    work("Refunds", branch="pay")
    work("Cents", branch="cents")
    git("update-ref", "refs/remotes/origin/cents", "HEAD")
    git("checkout", "pay")
    git("merge", "cents")
    git("branch", "-d", "cents")
    assert briefed("Next steps") == ["Cents (on cents)", "Refunds"]


@pytest.mark.parametrize("layout", ["log", "file-per-note"])
def test_a_teammates_handoff_focus_and_steps_are_said_to_be_theirs(layout, monkeypatch):
    note("config.yaml", f"layout: {layout}\n")
    with monkeypatch.context() as theirs:
        theirs.setenv("GIT_AUTHOR_NAME", "Zoé")
        work("Bounces", "--focus", "Mail")
    assert briefed("Current focus")[-1] == "Mail (by Zoé)"
    assert briefed("Next steps") == ["Bounces (by Zoé)", "Plan"]
    assert ["by Zoé" in line for line in briefed("Last handoff")] == [False, True]


@pytest.mark.parametrize("command", [["checkout", "-b", "top"], ["switch", "-c", "top", "pay"]])
def test_a_new_branch_borrows_from_the_one_it_came_from(command):
    work("Refunds", branch="pay")
    git(*command)
    assert briefed("Next steps") == ["Refunds (on pay)"]
    assert briefed("Current focus") == ["The plan"]


@pytest.mark.parametrize("branch, step", [("stacked", "Refunds (on pay)"), ("fresh", "Plan (on main)")])
def test_another_clone_knows_where_a_branch_came_from(tmp_path, branch, step):
    work("Bounces", branch="mail")
    git("checkout", "main")
    git("merge", "mail")
    git("branch", "fresh")
    work("Refunds", branch="pay")
    git("branch", "stacked")
    git("checkout", "main")
    git("clone", "-b", branch, ".", tmp_path / "clone")
    assert briefed("Next steps", cwd=tmp_path / "clone") == [step]


@pytest.mark.parametrize("branch", [None, "pay"])
def test_a_renamed_branch_keeps_its_steps(branch):
    work("Refunds", branch=branch)
    git("branch", "-m", "renamed")
    assert briefed("Next steps")[0] == "Refunds"


def test_a_worktree_has_its_own_branch(tmp_path):
    git("worktree", "add", "-b", "pay", tmp_path / "pay")
    assert briefed("Next steps", cwd=tmp_path / "pay") == ["Plan (on main)"]
    assert data("memory", "handoff", "work", cwd=tmp_path / "pay")["branch"] == "pay"


def test_a_rebase_in_progress_is_still_on_its_branch():
    write("clash.txt", "main")
    commit()
    git("checkout", "-b", "pay", "HEAD~")
    write("clash.txt", "pay")
    commit()
    git("rebase", "main", check=False)
    assert data("memory", "handoff", "work")["branch"] == "pay"


def test_a_detached_head_shows_the_trunks_steps():
    git("checkout", "--detach")
    assert briefed("Next steps") == ["Plan (on main)"]


def test_closing_a_step_spares_a_namesake_that_was_never_seen():
    work("Update the docs", branch="pay")
    work("Update the docs", branch="mail", start=["main"])
    work("Bounces", "--done", "docs")
    git("checkout", "pay")
    git("merge", "mail")
    assert briefed("Next steps") == ["Update the docs"]


def test_a_step_that_one_branch_repeats_and_another_closes_is_closed():
    work("Bounces", "--done", "Plan", branch="mail")
    work("Plan", "--next", "Refunds", branch="pay", start=["main"])
    git("merge", "mail")
    assert briefed("Next steps") == ["Refunds"]


def test_a_shallow_clone_names_no_wrong_author(tmp_path):
    work("Refunds", branch="pay")
    git("clone", "--depth=1", (tmp_path / "shop").as_uri(), tmp_path / "clone")
    assert briefed(OTHERS, cwd=tmp_path / "clone") == ["Plan (on main)"]


def test_the_door_lists_what_is_open():
    file = work("Refunds", "--question", "Who is paged?", branch="pay")["file"]
    with Memory(open_workspace(None).project()) as memory:
        listed = browse.gather(memory).steps
    assert [(one.kind, one.text, one.branch, one.author, one.is_here) for one in listed] == [
        ("step", "Refunds", "pay", "Test", True),
        ("step", "Plan", "main", "Test", False),
        ("question", "Who is paged?", "pay", "Test", True),
    ]
    assert listed[0].file == file
