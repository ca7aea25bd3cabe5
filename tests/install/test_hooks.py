"""Registering the hooks, and bringing up to date those of the first release."""

import json
import os
import re
from pathlib import Path

import pytest

from support import MEMORY, cli, data, edit, read, tree, write

MANIFEST = ".bmad/manifest.json"
PLUGIN = ".opencode/plugins/bmad-plus.js"
EVENTS = {
    ".claude/settings.json": (
        "SessionStart UserPromptSubmit PostToolUse PreToolUse PostToolUseFailure SubagentStart"
    ),
    ".codex/hooks.json": "SessionStart UserPromptSubmit PostToolUse PreToolUse SubagentStart",
    ".gemini/settings.json": "SessionStart BeforeAgent AfterTool BeforeTool PreCompress",
    ".github/hooks/bmad-plus.json": (
        "sessionStart userPromptSubmitted postToolUse preToolUse subagentStart preCompact"
    ),
    ".cursor/hooks.json": (
        "sessionStart beforeSubmitPrompt postToolUse preToolUse postToolUseFailure preCompact"
    ),
}
OWN_HOOK = {"hooks": [{"type": "command", "command": "make lint"}]}


def hooks_in(path):
    return json.loads(read(path))["hooks"]


def called(path):
    return re.findall(r"bmad-plus hook (\w+)", read(path))


def problems():
    return [
        check["message"] for check in data("doctor", code=None)["findings"] if check["level"] == "problem"
    ]


def install_as_first_released(tool, path, *others):
    """One start hook that ends in `|| exit 0`, and a manifest that lists no events."""
    cli("install", "--tools", ",".join([tool, *others]))
    command = f"bmad-plus hook start --tool {tool} || exit 0"
    timeout = 10_000 if tool == "gemini-cli" else 10
    hook = {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}
    write(path, json.dumps({"hooks": {"SessionStart": [hook]}}, indent=2) + "\n")
    manifest = json.loads(read(MANIFEST))
    manifest["options"]["hooks"] = True
    manifest["created"] += [path, os.path.dirname(path)]
    place = {"path": path, "keys": ["hooks", "SessionStart"]}
    manifest["settings"] = [place | {"value": hook, "is_item": True, "made": 3, "blank": ""}]
    write(MANIFEST, json.dumps(manifest))


def test_each_assistant_gets_its_events_and_none_at_a_stop():
    cli("install", "--tools", "all", "--hooks")
    assert {path: " ".join(hooks_in(path)) for path in EVENTS} == EVENTS
    assert {frozenset(called(path)) for path in EVENTS} == {frozenset(("start", "prompt", "file", "guard"))}
    assert called(".agents/hooks.json") == ["start", "prompt"]
    assert "tool.execute.after" in read(PLUGIN)
    assert not data("update")["changed"]
    assert problems() == []


@pytest.mark.parametrize("removal", ["install --no-hooks", "update --no-hooks", "undo -y"])
def test_the_users_own_hooks_stay_first_and_come_back_alone(removal):
    write(".claude/settings.json", json.dumps({"hooks": {"PostToolUse": [OWN_HOOK], "Stop": [OWN_HOOK]}}))
    cli("install", "--tools", "all")
    before = tree()
    cli("install", "--hooks")
    assert hooks_in(".claude/settings.json")["PostToolUse"][0] == OWN_HOOK
    cli(*removal.split())
    assert tree() == before


def test_uninstall_leaves_no_empty_settings_whichever_came_first():
    cli("install", "--tools", "all", "--mcp")
    cli("install", "--hooks")
    cli("uninstall", "-y")
    assert tree(without=[".bmad", MEMORY]) == {}


def test_doctor_names_a_lost_hook_and_update_brings_it_back():
    cli("install", "--tools", "claude-code", "--hooks")
    settings = json.loads(read(".claude/settings.json"))
    del settings["hooks"]["PostToolUse"]
    write(".claude/settings.json", json.dumps(settings))
    assert problems() == [".claude/settings.json has lost its hooks.PostToolUse."]
    cli("update")
    assert "file" in called(".claude/settings.json")


def test_hooks_that_could_not_be_written_all_come_once_the_file_is_mended():
    write(".claude/settings.json", "{broken")
    cli("install", "--tools", "claude-code", "--hooks")
    write(".claude/settings.json", "{}")
    cli("update")
    assert len(called(".claude/settings.json")) == 6


@pytest.mark.parametrize("command", ["update", "install"])
def test_a_start_hook_stays_alone_until_hooks_are_asked_for_again(command):
    install_as_first_released("claude-code", ".claude/settings.json", "opencode")
    assert problems() == []
    cli(command)
    assert called(".claude/settings.json") == ["start"]
    assert "||" not in read(".claude/settings.json")
    assert "chat.message" not in read(PLUGIN)
    cli(command, "--hooks")
    assert called(".claude/settings.json") == ["start", "prompt", "file", "guard", "file", "start"]
    assert "chat.message" in read(PLUGIN)
    cli("uninstall", "-y")
    assert tree(without=[".bmad", MEMORY]) == {}


def test_codex_keeps_the_command_and_the_position_that_its_approvals_depend_on():
    path = ".codex/hooks.json"
    install_as_first_released("codex-cli", path)
    (ours,) = hooks_in(path)["SessionStart"]
    write(path, json.dumps({"hooks": {"SessionStart": [ours, OWN_HOOK]}}, indent=4))
    cli("update")
    renewed, own = hooks_in(path)["SessionStart"]
    assert own == OWN_HOOK
    assert renewed["hooks"][0].pop("commandWindows")
    assert renewed == ours


def test_a_comment_inside_an_old_hook_outlives_its_renewal():
    path = ".gemini/settings.json"
    install_as_first_released("gemini-cli", path)
    edit(path, '"type"', '// ask Ops first\n"type"')
    cli("update")
    assert "// ask Ops first" in read(path)
    assert "||" not in read(path)
    assert called(path) == ["start"]


def test_an_edited_hook_is_neither_replaced_nor_doubled():
    install_as_first_released("claude-code", ".claude/settings.json")
    edit(".claude/settings.json", '"timeout": 10', '"timeout": 45')
    cli("update", "--hooks")
    assert [hook["hooks"][0]["timeout"] for hook in hooks_in(".claude/settings.json")["SessionStart"]] == [45]


def test_a_lost_manifest_neither_adds_hooks_nor_forgets_them():
    install_as_first_released("claude-code", ".claude/settings.json")
    cli("update")
    os.remove(MANIFEST)
    cli("install", "--tools", "claude-code")
    assert called(".claude/settings.json") == ["start"]
    assert "||" not in read(".claude/settings.json")
    cli("install", "--tools", "opencode", "--hooks")
    os.remove(MANIFEST)
    cli("install", "--tools", "opencode")
    assert "chat.message" in read(PLUGIN)


def test_a_prompt_hook_that_competes_with_ours_in_copilot_is_named():
    write(".github/hooks/audit.json", '{"hooks": {"sessionEnd": [{"command": "audit"}]}}')
    write(".github/hooks/ticket.json", '{"hooks": {"userPromptSubmitted": [{"command": "ticket"}]}}')
    warning = cli("install", "--tools", "copilot", "--hooks").err
    assert re.findall(r"\.github/\S+", warning) == [".github/hooks/ticket.json"]
    assert "ticket.json" in cli("doctor").out


def test_antigravity_gets_its_own_files():
    cli("install", "--tools", "antigravity", "--hooks", "--mcp")
    assert "bmad-plus" in json.loads(read(".agents/mcp_config.json"))["mcpServers"]
    assert len(json.loads(read(".agents/hooks.json"))["bmad-plus"]["PreInvocation"]) == 2
    assert not Path(".gemini").exists()


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".claude/settings.json", '{"disableAllHooks": true}'),
        (".claude/settings.local.json", '\ufeff{"disableAllHooks": true}\r\n'),
        ("../home/.claude/settings.json", '{"disableAllHooks": true}'),
        (".gemini/settings.json", '{"hooksConfig": {"enabled": false}} // too slow'),
        ("../home/.codex/config.toml", "[features]\nhooks = false\n"),
    ],
)
def test_a_switch_that_turns_all_hooks_off_is_named(path, content):
    write(path, content)
    assert "runs no hook" in cli("install", "--tools", "all", "--hooks").err
    (problem,) = problems()
    assert path.replace("../home", "~") in problem
    cli("install", "--no-hooks")
    assert problems() == []


def test_the_projects_switch_overrules_the_users(home):
    write(home / ".claude/settings.json", '{"disableAllHooks": true}')
    write(".claude/settings.local.json", '{"disableAllHooks": false}')
    cli("install", "--tools", "claude-code", "--hooks")
    assert problems() == []
