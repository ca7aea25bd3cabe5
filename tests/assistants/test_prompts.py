import pytest

from bmad_plus.assistants.own_files import users_words


@pytest.mark.parametrize(
    "prompt",
    [
        "<task-notification>\n<status>completed</status>\n</task-notification>\nRead the output file.",
        '<subagent_notification>{"status": "done"}</subagent_notification>',
        "<system_reminder>\nIt was cut short",
        "<command-name>/clear</command-name>\n  <command-args></command-args>",
        '<teammate-message teammate_id="a">Done</teammate-message>',
        "This session is being continued from a previous conversation that ran out of context.",
        "<system-reminder>Be brief.</system-reminder>\n[Request interrupted by user for tool use]",
    ],
)
def test_what_the_program_wrote_is_no_prompt(prompt):
    assert users_words(prompt) == ""


@pytest.mark.parametrize(
    "prompt",
    [
        "<hook_context>A note</hook_context>\n\nUse pnpm",
        "<ide_opened_file>a.py is open</ide_opened_file>Use pnpm <system-reminder>x</system-reminder>",
        "Use pnpm\n--- Content from referenced files ---\nContent from @a.py:",
    ],
)
def test_what_the_program_added_is_taken_off(prompt):
    assert users_words(prompt) == "Use pnpm"


@pytest.mark.parametrize(
    "prompt", ["Why does <system-reminder> show up here?", "<my-button>Pay</my-button>", "if a < b: stop"]
)
def test_the_users_own_markup_stays(prompt):
    assert users_words(prompt) == prompt
