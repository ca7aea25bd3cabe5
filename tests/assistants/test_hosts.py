"""The registered hooks, run as each assistant runs them: in its shells, or as OpenCode's plugin."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from bmad_plus.assistants.table import ASSISTANTS
from support import TOOL, cli, note, spawn, write

OLD_LESSON = (
    "### 2020-01-05 — Keep the vacuum step\n- **Files**: purge.sql\n- **Lesson**: The disk filled up.\n"
)
SHELLS = {"sh": ["-c"], "pwsh": ["-NoProfile", "-NonInteractive", "-Command"], "cmd": None}
# The shells in which an assistant may run its command, on one system or another.
RUNS = [
    *((tool, "command", "sh") for tool, assistant in ASSISTANTS.items() if assistant.hooks),
    *(
        (tool, "command", "pwsh")
        for tool in ("claude-code", "gemini-cli", "copilot", "cursor", "antigravity")
    ),
    ("antigravity", "command", "cmd"),
    ("codex-cli", "commandWindows", "pwsh"),
    ("codex-cli", "commandWindows", "cmd"),
]
DRIVER = """
import * as plugin from "./plugin.mjs"
const made = await Promise.all(Object.values(plugin).map((make) => make({ directory: process.cwd() })))
const on = Object.assign({}, ...made)
const request = { system: ["Be brief."] }
await on["experimental.chat.system.transform"]({ sessionID: "one" }, request)
const { writeFileSync } = await import("node:fs")
writeFileSync(".agents/memory/lessons.md", process.argv[2])
const message = { message: { id: "m" }, parts: [{ id: "p", type: "text", text: "Shorten purge.sql" }] }
await on["chat.message"]({ sessionID: "one" }, message)
const result = { output: "DELETE" }
const call = { sessionID: "other", tool: "read", args: { filePath: "purge.sql" } }
await on["tool.execute.after"](call, result)
console.log(JSON.stringify({ ...request, ...result, parts: message.parts.map((part) => part.text) }))
"""


def in_shell(shell, command, event, has_tool):
    program = shutil.which(shell)
    if not program:
        pytest.skip(f"{shell} is not installed")
    folders = [folder for folder in os.get_exec_path() if not shutil.which("bmad-plus", path=folder)]
    path = os.pathsep.join([os.path.dirname(TOOL), *folders] if has_tool else folders)
    line = [program, *SHELLS[shell], command] if SHELLS[shell] else f'"{program}" /c "{command}"'
    env = os.environ | {"PATH": path, "POWERSHELL_TELEMETRY_OPTOUT": "1"}
    return subprocess.run(line, env=env, input=json.dumps(event).encode(), capture_output=True, timeout=120)


def hook(name, tool, **event):
    return spawn("hook", name, "--tool", tool, stdin=json.dumps(event)).out


@pytest.mark.parametrize(("tool", "key", "shell"), RUNS)
def test_a_command_works_in_its_assistants_shells_with_and_without_the_tool(tool, key, shell, tmp_path):
    write(tmp_path / "café/.agents/memory/lessons.md", OLD_LESSON)
    registered = ASSISTANTS[tool].hooks["start"].value
    command, event = registered.get("hooks", [registered])[0][key], {"cwd": str(tmp_path / "café")}
    present = in_shell(shell, command, event, has_tool=True)
    assert present.returncode == 0
    assert "Keep the vacuum step" in str(json.loads(present.stdout))
    absent = in_shell(shell, command, event, has_tool=False)
    assert (absent.returncode, absent.stdout) == (0, b"")
    if tool == "gemini-cli":  # the one that shows the errors of a hook that succeeded
        assert absent.stderr == b""


def test_vs_code_is_not_taken_for_claude_code():
    cli("install", "--tools", "claude-code,copilot", "--hooks")
    event = {"session_id": "s", "transcript_path": "t.jsonl", "source": "new"}
    assert hook("start", "claude-code", **event, timestamp="2026-03-01T10:00:00Z") == ""
    assert hook("start", "claude-code", **event)


def test_antigravity_gets_the_brief_before_its_first_model_call_only():
    note("lessons.md", OLD_LESSON)
    (step,) = json.loads(hook("start", "antigravity", conversationId="c", invocationNum=0))["injectSteps"]
    assert "Keep the vacuum step" in step["ephemeralMessage"]
    assert hook("start", "antigravity", conversationId="c", invocationNum=1) == ""


def test_cursor_is_told_to_go_on_with_the_prompt():
    note("lessons.md", OLD_LESSON)
    write("purge.sql")
    assert json.loads(hook("prompt", "cursor", prompt="Shorten purge.sql"))["continue"] is True


def test_gemini_gets_the_brief_again_after_each_compression_in_its_transcript():
    note("lessons.md", OLD_LESSON)
    reply = "Got it. Thanks for the additional context!"
    transcript = write("../chat.jsonl")
    session = {"session_id": "s", "transcript_path": str(transcript)}

    def prompt_after(speaker, text):
        line = json.dumps({"type": speaker, "content": [{"text": text}]}, separators=(",", ":"))
        write(transcript, f"{transcript.read_text()}{line}\n")
        return hook("prompt", "gemini-cli", **session, prompt="Go on")

    hook("start", "gemini-cli", **session)
    assert prompt_after("user", reply) == ""
    for _ in range(2):
        assert "Memory brief" in prompt_after("gemini", reply)
        assert prompt_after("gemini", "Done.") == ""
    hook("start", "gemini-cli", **session, source="resume")
    assert prompt_after("gemini", "Done.") == ""


@pytest.fixture
def lesson_outside_the_brief():
    newer = (f"### 2021-03-04 — Margin rule {number}\nKeep it even.\n" for number in range(400))
    note("lessons.md", "".join([OLD_LESSON, *newer]))
    write("purge.sql")


def test_a_restored_brief_does_not_displace_the_notes_of_the_file_that_was_read(lesson_outside_the_brief):
    hook("start", "copilot", sessionId="s", trigger="auto")
    text = json.loads(hook("file", "copilot", sessionId="s", toolArgs={"path": "purge.sql"}))[
        "additionalContext"
    ]
    assert "Memory brief" in text
    assert "vacuum" in text
    assert len(text.encode()) < 9500


def test_gemini_gets_a_prompts_note_again_after_a_resume_has_dropped_it(lesson_outside_the_brief):
    for source in ("startup", "resume"):
        assert "vacuum" not in hook("start", "gemini-cli", session_id="s", source=source)
        assert "vacuum" in hook("prompt", "gemini-cli", session_id="s", prompt="Shorten purge.sql")


@pytest.fixture
def plugin():
    """Call it to drive the plugin as OpenCode would."""
    if not (node := shutil.which("node")):
        pytest.skip("node is not installed")
    cli("install", "--tools", "opencode", "--hooks")
    write("purge.sql")
    write("../plugin.mjs", Path(".opencode/plugins/bmad-plus.js").read_bytes())
    command = [node, write("../driver.mjs", DRIVER), OLD_LESSON]
    return lambda **env: json.loads(subprocess.check_output(command, env=os.environ | env, timeout=120))


def test_opencodes_plugin_adds_notes_and_no_second_system_message(plugin):
    seen = plugin()
    (system,) = seen["system"]
    assert system.startswith("Be brief.\n\n#")
    assert "Keep the vacuum step" in seen["parts"][1]
    assert seen["output"].startswith("DELETE\n\n")
    assert "Keep the vacuum step" in seen["output"]


def test_opencodes_plugin_changes_nothing_without_the_tool(plugin):
    assert plugin(PATH="") == {"system": ["Be brief."], "output": "DELETE", "parts": ["Shorten purge.sql"]}
