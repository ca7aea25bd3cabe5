"""A note says so when its code has moved on, until someone confirms it."""

import time
from datetime import date, timedelta
from pathlib import Path

import pytest

from bmad_plus.memory import repository
from bmad_plus.notes import references
from support import MEMORY, cli, commit, data, edit, entries, git, note, read, spawn, write

DAY = 86_400
CODE = "def retry_charge(order):\n" + "".join(f"    step_{n}(order)\n" for n in range(12))


def days_ago(days):
    return (date.today() - timedelta(days)).isoformat()


@pytest.fixture(autouse=True)
def project():
    write("src/pay.py", CODE)
    note("lessons.md", f"## {days_ago(20)} — Retry once\n`retry_charge` in `src/pay.py` must not loop.\n")
    commit(when=time.time() - 30 * DAY)


def drift():
    return entries("--type", "lesson")[0]["drift"]


CHANGES = {
    "src/pay.py is gone": lambda: git("rm", "-q", "src/pay.py"),
    "src/pay.py was renamed to src/billing.py": lambda: git("mv", "src/pay.py", "src/billing.py"),
    "`retry_charge` is no longer in src/pay.py": lambda: edit("src/pay.py", "retry_charge", "charge_again"),
    "most of src/pay.py was rewritten": lambda: write("src/pay.py", CODE.replace("step_", "stage_")),
}


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("reason", CHANGES)
def test_each_kind_of_drift_is_told_until_the_note_is_confirmed(reason, is_committed):
    assert drift() == []
    CHANGES[reason]()
    if is_committed:
        commit(when=time.time() - 5 * DAY)
    (told,) = drift()
    assert told.startswith(reason)
    cli("memory", "confirm", "Retry once")
    assert drift() == []
    assert f"- **Reviewed**: {days_ago(0)}" in read(f"{MEMORY}/lessons.md")


@pytest.mark.parametrize(
    "new",
    [
        CODE + "    more()\n" * 40,
        CODE.replace("step_3", "other"),
        CODE.replace("    ", "\t").replace("\n", "\r\n"),
    ],
)
def test_an_ordinary_edit_raises_nothing(new):
    write("src/pay.py", new)
    commit()
    assert drift() == []


def test_a_change_before_the_note_raises_nothing():
    write("src/pay.py", CODE.replace("step_", "stage_"))
    commit(when=time.time() - 25 * DAY)
    assert drift() == []


def test_a_change_after_the_review_is_told_again():
    edit(f"{MEMORY}/lessons.md", "loop.\n", f"loop.\n- **Reviewed**: {days_ago(10)}\n")
    git("rm", "-q", "src/pay.py")
    commit(when=time.time() - 5 * DAY)
    assert drift() == ["src/pay.py is gone"]


@pytest.mark.parametrize(
    "command", ["show retry", "recall retry", "list", "brief", "status", "about src/billing.py"]
)
def test_it_shows_wherever_the_note_does(command):
    git("mv", "src/pay.py", "src/billing.py")
    commit()
    assert "was renamed to src/billing.py" in cli("memory", *command.split()).out


def test_old_decisions_are_one_piece_of_advice_that_can_be_answered():
    note(
        "decisions.md",
        "".join(f"## {days_ago(200)} — Choice {n}\n- **Status**: active\n\n" for n in range(30)),
    )

    def old():
        return [one["id"] for one in data("memory", "status")["findings"] if one["check"] == "old decision"]

    shown = cli("memory", "status").out
    assert "30 decisions have not been reviewed" in shown
    assert shown.count("Choice") == 5
    cli("memory", "confirm", *old(), "--dry-run")
    assert len(old()) == 30
    ids = [entry["id"] for entry in entries()]
    cli("memory", "confirm", *old()[1:])
    assert len(old()) == 1
    assert [entry["id"] for entry in entries()] == ids


def test_one_unknown_entry_confirms_none():
    before = read(f"{MEMORY}/lessons.md")
    cli("memory", "confirm", "Retry once", "no such note", code=1)
    assert read(f"{MEMORY}/lessons.md") == before


def findings(check):
    return [one["message"] for one in data("memory", "status")["findings"] if one["check"] == check]


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("reason", CHANGES)
def test_a_change_later_on_the_day_of_a_review_is_told(reason, is_committed):
    cli("memory", "confirm", "Retry once")
    commit()
    CHANGES[reason]()
    if is_committed:
        commit()
    (told,) = drift()
    assert told.startswith(reason)


def test_edits_that_a_review_saw_stay_settled_once_committed_and_later_ones_do_not():
    edit("src/pay.py", "retry_charge", "charge_again")
    cli("memory", "confirm", "Retry once")
    commit()
    assert drift() == []
    git("rm", "-q", "src/pay.py")
    commit()
    assert drift() == ["src/pay.py is gone"]


def test_a_review_whose_commit_was_rewritten_goes_by_its_day():
    edit("src/pay.py", "retry_charge", "charge_again")
    commit()
    cli("memory", "confirm", "Retry once")
    git("commit", "-qam", "Other words", "--amend")
    assert drift() == []


@pytest.mark.parametrize(
    ("field", "after"),
    [("", "`src/money.py`"), ("- **Files**: `src/pay.py:3` (the loop)\n", "`src/money.py:3` (the loop)")],
)
def test_confirming_points_the_note_at_the_new_name_and_leaves_its_prose(field, after):
    edit(f"{MEMORY}/lessons.md", "loop.\n", f"loop.\n{field}")
    git("mv", "src/pay.py", "src/money.py")
    commit()
    cli("memory", "confirm", "Retry once")
    text = read(f"{MEMORY}/lessons.md")
    assert f"- **Files**: {after}\n" in text
    assert "in `src/pay.py` must" in text


@pytest.mark.parametrize("is_committed", [False, True])
def test_the_file_hook_follows_renames_at_once(is_committed):
    git("mv", "src/pay.py", "src/charge.py")
    commit()
    git("mv", "src/charge.py", "src/money.py")
    if is_committed:
        commit()
    call = '{"tool_name": "Read", "tool_input": {"file_path": "src/money.py"}, "session_id": "s"}'
    assert "Retry once" in spawn("hook", "file", "--tool", "claude-code", stdin=call).out


def test_status_says_that_a_changed_file_was_too_large_to_compare():
    write("src/pay.py", CODE * 6000)
    commit(when=time.time() - 25 * DAY)
    assert findings("unchecked") == []
    edit("src/pay.py", "retry_charge", "charge_again")
    assert "src/pay.py has changed" in findings("unchecked")[0]
    cli("memory", "confirm", "Retry once")
    assert findings("unchecked") == []


def test_status_says_where_the_history_was_cut(monkeypatch, tmp_path):
    edit("src/pay.py", "step_1(", "other(")
    commit()
    git("clone", "-q", "--depth", "1", Path.cwd().as_uri(), tmp_path / "shallow")
    assert "this clone is shallow" in cli("memory", "status", cwd=tmp_path / "shallow").out
    monkeypatch.setattr(repository, "_MOST_COMMITS", 1)
    assert "only the last 1 commits" in findings("unchecked")[0]


def test_what_a_sparse_checkout_leaves_out_is_not_gone():
    edit(f"{MEMORY}/lessons.md", "loop.\n", "loop. [It](../../src/pay.py)\n- **Files**: src, src/*.py\n")
    commit()
    git("sparse-checkout", "set", ".agents")
    assert findings("drift") == findings("dead link") == findings("unchecked") == []


@pytest.mark.parametrize("named", ["caf\xe9/menu.py", "caf\xe9", "caf\xe9/*.py"])
def test_an_accent_matches_however_it_is_stored(named):
    write("cafe\u0301/menu.py", CODE)
    note("lessons.md", f"## {days_ago(20)} — Use cents\n- **Files**: `{named}`\n")
    commit()
    assert "Use cents" in cli("memory", "about", "cafe\u0301/menu.py").out
    assert findings("drift") == findings("dead link") == []


def test_gits_settings_change_nothing():
    git("mv", "src/pay.py", "src/money.py")
    commit()
    for name, value in {"log.follow": "true", "diff.orderFile": "none", "color.ui": "always"}.items():
        git("config", name, value)
    assert drift() == ["src/pay.py was renamed to src/money.py"]


def test_globs_are_matched_only_against_likely_files():
    tried = []
    paths = sorted(f"src/m{n % 50}/f{n}.py" for n in range(5000))
    for glob in ("lib/*.py", "**/*.{ts,tsx}", "src/*/f4999.*"):
        references.covers_any(glob, paths, lambda pattern: tried.append(pattern) or [])
    assert tried == ["src/*/f4999.*"] * 3  # for that one file and its two folders


def test_a_note_follows_its_folder():
    note("lessons.md", f"## {days_ago(20)} — Use cents\n- **Files**: `src`\n")
    git("mv", "src", "app")
    commit()
    call = '{"tool_name": "Read", "tool_input": {"file_path": "app/pay.py"}, "session_id": "s"}'
    assert "src was renamed to app" in spawn("hook", "file", "--tool", "claude-code", stdin=call).out


def test_an_ignored_file_that_this_clone_lacks_is_not_gone():
    write(".gitignore", ".env\ndist/\n")
    note("lessons.md", f"## {days_ago(20)} — Use cents\n- **Files**: `.env`, `dist`, `typo.py`\n")
    assert drift() == ["typo.py is gone"]


def test_a_glob_is_matched_again_only_when_the_file_that_it_matched_is_gone(monkeypatch):
    note("lessons.md", f"## {days_ago(20)} — Use cents\n- **Files**: `**/*.py`\n")
    assert drift() == []
    commit()
    with monkeypatch.context() as patch:
        patch.delattr(repository, "first_covered")
        assert drift() == []
    git("rm", "-q", "src/pay.py")
    assert drift() == ["**/*.py is gone"]


@pytest.mark.parametrize(("count", "reported"), [(200, 0), (201, 1)])
def test_status_says_that_a_note_names_more_paths_than_are_read(count, reported):
    note("lessons.md", f"## {days_ago(20)} — Moved\n" + " ".join(f"src/f{n}.py" for n in range(count)))
    assert sum("first 200 paths" in message for message in findings("unchecked")) == reported
