"""The questions of `install`, through a real pseudo-terminal."""

import json
import os

import pytest
import yaml

from support import DOWN, ENTER, MEMORY, Terminal, cli, commit, git, read, write

QUESTIONS = ["Assistants", "Brain", "Install with these"]


def options():
    return json.loads(read(".bmad/manifest.json"))["options"]


def has_a_file_for_each_note():
    return yaml.safe_load(read(f"{MEMORY}/config.yaml")).get("layout") == "file-per-note"


def press_enter(*arguments, **env):
    wizard = Terminal("install", *arguments, **env)
    for question in QUESTIONS:
        wizard.answer(question, ENTER)
    return wizard.finish()


def test_enter_three_times_gives_hooks_and_works_out_the_user(brain):
    commit()
    git("config", "user.name", "Zoé")
    assert press_enter(LC_ALL="", LC_MESSAGES="fr_FR.UTF-8").code == 0
    assert options()["hooks"]
    assert not has_a_file_for_each_note()
    identity = yaml.safe_load(read(brain / "identity.yaml"))
    assert (identity["user_name"], identity["communication_language"]) == ("Zoé", "French")


@pytest.mark.parametrize(
    "sign",
    [
        ["remote", "add", "origin", "../elsewhere"],
        ["commit", "--allow-empty", "-m", "Hers", "--author", "Other <other@example.test>"],
    ],
)
def test_a_shared_repository_gets_the_teams_setup(sign):
    commit()
    git(*sign)
    assert press_enter().code == 0
    assert has_a_file_for_each_note()


def test_each_line_of_the_summary_can_be_changed(brain):
    commit()
    wizard = Terminal("install", "--tools", "cursor").answer("Brain", ENTER)
    wizard.answer("Cancel", DOWN + ENTER).answer("Hooks: off", DOWN * 2 + ENTER)
    wizard.answer("a merge driver", DOWN + ENTER).answer("Cancel", DOWN * 3 + ENTER)
    wizard.answer("Your name", "\x15Ana" + ENTER).answer("Italian", DOWN + ENTER)
    assert wizard.answer("Ana, French", ENTER).finish().code == 0
    assert options() == {"hooks": False, "mcp": False, "merge_driver": True}
    assert yaml.safe_load(read(brain / "identity.yaml"))["user_name"] == "Ana"


@pytest.mark.parametrize("is_on", [False, True])
def test_a_second_install_suggests_the_earlier_choices(is_on):
    flags = ["--hooks", "--mcp"] if is_on else ["--no-hooks", "--no-mcp"]
    cli("install", "-y", "--tools", "codex-cli", *flags)
    assert press_enter().code == 0
    assert options() == {"hooks": is_on, "mcp": is_on, "merge_driver": False}


def test_codex_gets_the_server_that_it_needs_to_save_a_note():
    write(".codex/config.toml")
    assert press_enter(PATH="").code == 0
    assert "bmad-plus" in read(".codex/config.toml")


@pytest.mark.parametrize("command", [["install", "-y"], ["doctor"]])
def test_without_the_server_codex_is_said_to_need_it(command):
    cli("install", "-y", "--tools", "codex-cli")
    assert "install --mcp" in cli(*command).out
    cli("install", "-y", "--mcp")
    assert "install --mcp" not in cli(*command).out


@pytest.mark.parametrize("last", QUESTIONS)
def test_ctrl_c_at_any_question_leaves_nothing(home, last):
    wizard = Terminal("install")
    for question in QUESTIONS[: QUESTIONS.index(last)]:
        wizard.answer(question, ENTER)
    done = wizard.answer(last, "\x03").finish()
    assert done.code == 130
    assert "Traceback" not in done.out
    assert os.listdir() == os.listdir(home) == []


def test_cancel_leaves_nothing(home):
    wizard = Terminal("install", "--tools", "none", "--no-brain").answer("Cancel", DOWN * 2 + ENTER)
    assert wizard.finish().code == 0
    assert os.listdir() == os.listdir(home) == []
