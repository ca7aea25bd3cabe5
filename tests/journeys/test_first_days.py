"""What a newcomer reads must be true, and said once."""

import os

import pytest

from support import briefed, cli, commit, data, edit, write


def add_lesson(*flags):
    return cli("memory", "add", "lesson", "Lock the till", "--body", "Two sales raced.", *flags)


def test_the_brief_gives_what_a_note_says_without_its_marks(memory):
    write("src/till.py")
    add_lesson("--files", "src/till.py", "--keywords", "mutex")
    assert "Lock the till: Two sales raced. (" in briefed("Lessons")[0]


def test_a_mistyped_file_is_pointed_out(memory):
    write("src/till.py")
    assert add_lesson("--files", "src/till.py", "--files", "src/*.py").err == ""
    assert "src/til.py does not exist" in cli("memory", "edit", "till", "--files", "src/til.py").err
    assert "src/tll.py does not exist" in cli("memory", "add", "lesson", "Other", "--files", "src/tll.py").err


def test_a_file_that_is_gone_is_reported_once(memory):
    write("src/till.py", "lock = 1\n")
    add_lesson("--files", "src/till.py")
    commit()
    os.remove("src/till.py")
    commit()
    findings = data("memory", "status")["findings"]
    assert [finding["check"] for finding in findings if "till.py" in finding["message"]] == ["drift"]


def test_a_preview_does_not_send_the_user_to_a_conflict_that_is_not_there_yet():
    write("tidy/SKILL.md", "---\nname: tidy\ndescription: Use it to tidy.\n---\nSweep.\n")
    cli("pack", "add", "./tidy", "-y")
    edit(".agents/skills/tidy/SKILL.md", "Sweep", "Mop")
    edit("tidy/SKILL.md", "Sweep", "Dust")
    assert "would leave 1 conflict" in cli("pack", "update", "--check", code=1).out
    assert "1 conflict waiting" in cli("pack", "update", "-y", code=1).out


def test_an_install_inside_another_project_says_so(memory):
    write("src/till.py")
    assert "inside the project" in cli("install", "--dry-run", cwd="src").err
    assert "inside the project" not in cli("install", "--dry-run").err


@pytest.mark.parametrize("command", ["add lesson Other", "edit till --pin", "confirm till", "promote till"])
def test_json_tells_a_dry_run_from_a_real_one(installed, command):
    add_lesson()
    assert data("memory", *command.split(), "--dry-run")["dryRun"] is True
