"""The start hook, the MCP server, and their entries in the user's settings."""

import asyncio
import fcntl
import json
import os
import subprocess
import tomllib
from pathlib import Path

import mcp
import pytest

from support import MEMORY, TOOL, cli, data, edit, note, read, spawn, tree, write

LESSON = "## Pin the image\nBuilds broke.\n"


def hook(tool, event=None):
    done = spawn("hook", "start", "--tool", tool, stdin=json.dumps(event or {}))
    assert done.code == 0
    return done.out


@pytest.mark.parametrize(
    "tool, keys",
    [
        ("claude-code", ["hookSpecificOutput"]),
        ("codex-cli", ["hookSpecificOutput"]),
        ("gemini-cli", ["hookSpecificOutput"]),
        ("copilot", ["hookSpecificOutput", "additionalContext"]),
        ("cursor", ["additional_context"]),
    ],
)
def test_each_assistant_gets_its_shape_under_its_cap(tool, keys):
    note("lessons.md", LESSON * 2000)
    before, output = tree(without=()), json.loads(hook(tool))
    assert list(output) == keys and tree(without=()) == before
    brief = output[keys[-1]]["additionalContext"] if len(keys) == 1 and tool != "cursor" else output[keys[-1]]
    assert brief == cli("memory", "brief").out and len(brief.encode()) < 9500


@pytest.mark.parametrize(
    "arguments", ["", "nonsense", "start --tool", "start --what x", "start -d /nowhere", "start --tool x"]
)
@pytest.mark.parametrize("stdin", ["", '{"cwd": 3'])
def test_the_hook_always_exits_0(arguments, stdin):
    done = spawn("hook", *arguments.split(), stdin=stdin)
    assert (done.code, done.out) == (0, "")


def test_the_hook_waits_for_no_input_lock_or_bad_file(installed):
    note("lessons.md", LESSON)
    note("context.md", b"\0" * 99)
    write(".bmad/manifest.json", "{")
    with (
        open(".bmad/local/lock") as lock,
        subprocess.Popen(
            [TOOL, "hook", "start", "--tool", "opencode"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as process,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert process.wait(60) == 0 and b"Pin the image" in process.stdout.read()


def test_the_hook_finds_the_project_that_the_event_names(tmp_path):
    write(tmp_path / "blog" / MEMORY / "lessons.md", LESSON)
    assert "Pin the" in hook("cursor", {"workspace_roots": [str(tmp_path / "blog")]})


@pytest.mark.parametrize(
    "host, event", [("copilot", {"timestamp": "x", "session_id": "s"}), ("cursor", {"cursor_version": "2"})]
)
def test_an_assistant_that_reads_two_hook_files_gets_one_brief(host, event):
    cli("install", "--tools", "claude-code", "--hooks")
    assert hook("claude-code", event) == hook(host, event) != ""
    cli("install", "--tools", f"claude-code,{host}")
    assert (
        hook("claude-code", event) == ""
        and hook(host, event)
        and hook("claude-code", {"transcript_path": "t"})
    )


def test_the_registered_hook_spares_a_teammate_without_the_tool():
    cli("install", "--tools", "claude-code", "--hooks")
    command = json.loads(read(".claude/settings.json"))["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    for path, speaks in (("/nowhere", False), (os.environ["PATH"], True)):
        done = subprocess.run(
            ["/bin/sh", "-c", command], env=os.environ | {"PATH": path}, input=b"", capture_output=True
        )
        assert done.returncode == 0 and bool(done.stdout) == speaks


def test_a_plain_install_adds_no_hook_and_no_server():
    cli("install", "--tools", "all")
    assert not [name for name in tree() if name.endswith((".json", ".toml", ".js")) and ".bmad" not in name]


def test_settings_keep_their_comments_and_come_back_as_they_were():
    write(
        ".gemini/settings.json",
        '{\r\n  // mine\r\n  "hooks": {"SessionStart": [{"hooks": []}]}, /* too */\r\n}',
    )
    write(".codex/config.toml", '# mine\n[mcp_servers.other]\ncommand = "x"  # too\n')
    write("opencode.jsonc", "{ // mine\n}")
    cli("install", "--tools", "all")
    before = tree(without=[".bmad"])
    assert "/hooks" in cli("install", "--hooks", "--mcp").out and "/hooks" in cli("doctor").out
    assert all(
        "mine" in read(name) and "bmad-plus" in read(name)
        for name in (".gemini/settings.json", "opencode.jsonc")
    )
    assert tomllib.loads(read(".codex/config.toml")) == {
        "mcp_optional_startup_grace_ms": 5000,
        "mcp_servers": {"other": {"command": "x"}, "bmad-plus": {"command": "bmad-plus", "args": ["mcp"]}},
    }
    cli("install", "--no-hooks", "--no-mcp")
    assert tree(without=[".bmad"]) == before and not Path(".github").exists()


def test_comments_inside_our_settings_outlive_them():
    write(".cursor/hooks.json", hooks := '{"hooks":{"stop":[{"command":"x"}]}}')
    cli("install", "--tools", "codex-cli,gemini-cli,cursor", "--mcp", "--hooks")
    edit(".gemini/settings.json", '"args"', '// inside\n"args"')
    edit(".codex/config.toml", "args", "# inside\nargs")
    cli("uninstall", "-y")
    assert (read(".gemini/settings.json"), read(".codex/config.toml").strip()) == (
        "{}\n// inside\n",
        "# inside",
    )
    assert read(".cursor/hooks.json") == hooks


def test_what_the_user_adds_later_stays():
    cli("install", "--tools", "claude-code", "--hooks")
    edit(".claude/settings.json", "{", '{"model": "x",')
    cli("uninstall", "-y")
    assert json.loads(read(".claude/settings.json")) == {"model": "x"}


@pytest.mark.parametrize("content", ["{broken", '{"hooks": []}', "// comment\n{}", '{"a": 1, "a": 2}'])
def test_a_file_that_cannot_be_edited_safely_is_left_with_a_snippet(content):
    write(".claude/settings.json", content)
    assert '"SessionStart": [' in cli("install", "--tools", "claude-code", "--hooks").out
    assert read(".claude/settings.json") == content


def test_without_the_extra_both_commands_say_how_to_get_it(tmp_path):
    write(tmp_path / "hide/sitecustomize.py", "import sys\nsys.modules['mcp'] = None\n")
    for command in (["mcp"], ["install", "--mcp"]):
        assert "[mcp]" in spawn(*command, env={"PYTHONPATH": str(tmp_path / "hide")}).err


def test_the_server_with_the_sdks_client(memory):
    async def session():
        parameters = mcp.StdioServerParameters(
            command=TOOL, args=["mcp"], env=dict(os.environ), cwd=write("src/deep/x").parent
        )
        async with mcp.Client(parameters) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error == fails, result
                return result.content[0].text

            tools = (await client.list_tools()).tools
            assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
                **dict.fromkeys(("brief", "recall", "show", "status"), True),
                **dict.fromkeys(("add", "handoff"), False),
            }
            added = json.loads(
                await call("add", kind="decision", title="Use queues", fields={"Rationale": "Peaks"})
            )
            assert "Peaks" in await call("show", entry=added["entry"]["id"])
            assert "Builds broke" not in await call("recall", query="image")
            note("lessons.md", LESSON)
            assert (
                json.loads(await call("recall", query="image"))["results"]
                == data("mem", "recall", "image")["results"]
            )
            await call("handoff", topic="retries", tested=["Charges"], next_steps=["Refunds"])
            assert "next_steps" in await call("handoff", fails=True, topic="x", todo=["Lost"])
            assert "Refunds" in await call("brief") and json.loads(await call("status"))["errors"] == 0
            assert "GitHub token" in await call("add", fails=True, kind="lesson", title="ghp_" + "aB3" * 12)
            assert "No entry matches" in await call("show", fails=True, entry="zeppelin")

    asyncio.run(session())
