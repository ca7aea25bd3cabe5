"""`memory` and `mem` are one group, which helps whoever tries another word."""

import pytest

from support import cli, data, note, spawn


@pytest.fixture(autouse=True)
def lessons():
    note("lessons.md", "".join(f"## Cache lesson {number}\nList the keys.\n" for number in range(5)))


@pytest.mark.parametrize("command", ["recall cache", "list", "brief", "outcomes", ""])
def test_both_names_give_the_same(command):
    assert data("mem", *command.split()) == data("memory", *command.split())


@pytest.mark.parametrize("command", ["recall cache", "list", "add lesson Keys --body Expire"])
def test_a_command_on_notes_does_not_load_the_installer(command):
    done = spawn("memory", *command.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.code == 0
    assert "bmad_plus.cli.options" in done.err
    assert "bmad_plus.install" not in done.err


def test_help_is_in_sections():
    titles = [line for line in cli("mem", "--help").out.splitlines() if line.endswith(":")]
    assert titles == [
        "Options:",
        "Daily:",
        "Read:",
        "Correct:",
        "Tend:",
        "Journal, evidence and plumbing:",
        "Example:",
    ]


@pytest.mark.parametrize(
    "words",
    ["mem --limit 3 recall cache", "mem --limit=3 --all recall cache", "mem -d . --limit 3 recall list"],
)
def test_options_may_come_before_the_action(words):
    assert data(*words.split())["count"] == 3


def test_an_options_value_is_not_taken_for_the_action():
    written = data("mem", "--agent", "list", "--task", "write", "write", "--outcome", "success")["written"]
    assert (written["agent"], written["task"]) == ("list", "write")


def test_an_unknown_option_before_the_action_is_named():
    assert "--limits" in cli("mem", "--limits", "3", "recall", "cache", code=2).err


@pytest.mark.parametrize(
    "words, meant",
    [
        ("memory search", "recall"),
        ("mem find", "recall"),
        ("memory remove", "archive"),
        ("memory delete", "archive"),
        ("memory Forget", "archive"),
        ("memory unarchive", "restore"),
        ("memory change", "edit"),
        ("memory lst", "list"),
        ("recall", "memory recall"),
        ("search", "memory recall"),
        ("upgrade", "update"),
    ],
)
def test_a_command_is_suggested_by_meaning(words, meant):
    assert f"Did you mean '{meant}'" in cli(*words.split(), code=2).err
