"""A note says so when its code has moved on, until someone confirms it."""

import time
from datetime import date, timedelta

import pytest

from support import MEMORY, cli, commit, data, edit, entries, git, note, read, write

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
