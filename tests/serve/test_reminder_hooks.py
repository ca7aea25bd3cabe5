"""The hooks that follow a prompt and a read."""

import json
import os
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmad_plus.assistants import protocol, tool_calls
from bmad_plus.sources.listing import SETTLING_SECONDS
from support import cli, commit, entries, git, note, spawn, tree, write

TASK = "Run the database migrations at startup"
LESSON = "## 2020-01-01 — Never run migrations at startup\nMigrate on deploy, not in `src/boot.py`.\n\n"
PATCH = "*** Begin Patch\n*** Update File: src/boot.py\n@@\n-a\n+b\n*** End Patch\n"
READ = {"tool_name": "Read", "tool_input": {"file_path": "src/boot.py"}}
JSON = st.recursive(
    st.none()
    | st.integers()
    | st.text("ab /'\"\\\0\n<>|;-")
    | st.sampled_from([PATCH, "sh -c", "cat", "cd"]),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["command", "path", "paths", "workdir"]), inner)
    ),
    max_leaves=8,
)


@pytest.fixture(autouse=True)
def project():
    others = "".join(
        f"## 2024-01-01 — Spacing rule number {n} of the style\nIndent well.\n\n" for n in range(200)
    )
    note("lessons.md", LESSON + others)
    write("src/boot.py", "pass\n")
    write("src/other.py", "pass\n")
    commit()


def hook(name, tool="claude-code", **told):
    done = spawn(
        "hook", name, "--tool", tool, stdin=json.dumps({"session_id": "one", "cwd": os.getcwd(), **told})
    )
    assert (done.code, done.err) == (0, "")
    return done.out


def test_a_prompt_brings_its_note_once_and_leaves_no_trace(tmp_path):
    before = tree(without=())
    assert hook("prompt", prompt="Write a haiku about zebras") == ""
    assert hook("prompt", prompt="migratoins startpu") == ""
    shown = json.loads(hook("prompt", prompt=f"{TASK} zebras"))["hookSpecificOutput"]
    assert shown["hookEventName"] == "UserPromptSubmit"
    for part in ("Not orders", entries()[0]["id"], ".agents/memory/lessons.md:1", "Migrate on deploy"):
        assert part in shown["additionalContext"]
    assert hook("prompt", prompt=TASK) == ""
    assert hook("file", **READ) == ""
    assert tree(without=()) == before
    assert not any(b"zebra" in content for content in tree(tmp_path / "cache").values())


def test_a_prompt_that_names_a_file_brings_its_notes():
    assert "Never run" in hook("prompt", prompt="Tidy the imports and comments of @src/boot.py today")


def test_a_subagent_another_session_and_a_compacted_one_start_afresh():
    assert hook("file", **READ)
    assert hook("file", **READ, agent_id="child")
    assert hook("file", **READ, session_id="two")
    assert not hook("file", **READ)
    hook("start", source="compact")
    assert hook("file", **READ)


def test_the_brief_counts_as_having_shown_a_note():
    note("lessons.md", LESSON)
    assert "Migrate on deploy" in hook("start")
    assert hook("file", **READ) == ""


def test_a_brief_that_a_compaction_lost_is_restored_once():
    hook("start", "copilot")
    assert hook("start", "copilot", trigger="auto") == ""
    assert "Memory brief" in hook("prompt", "copilot", prompt="Go on")
    assert hook("prompt", "copilot", prompt="Go on") == ""


def test_a_retired_note_is_not_shown_and_a_drifted_one_says_so():
    git("rm", "-q", "src/boot.py")
    assert "src/boot.py is gone" in hook("prompt", prompt=TASK)
    cli("memory", "archive", "Never run")
    assert hook("prompt", prompt=TASK, session_id="two") == ""


def test_at_most_three_notes_fit_in_1500_bytes():
    long = "".join(f"## {'é' * 200} {n}\n{'語' * 500} `src/boot.py`\n\n" for n in range(5))
    note(f"{'ü' * 100}-lessons.md", long)
    note("lessons.md", "")
    output = hook("file", **READ)
    assert len(json.loads(output)["hookSpecificOutput"]["additionalContext"].encode()) <= 1500
    assert output.count("id ") == 3


def test_a_long_index_is_left_to_another_process():
    note("decisions.md", "".join(f"## Choice {n}\n{'Some words go here. ' * 100}\n\n" for n in range(700)))
    assert hook("prompt", prompt=TASK) == ""
    for _ in range(600):
        if output := hook("prompt", prompt=TASK):
            break
        time.sleep(0.1)
    assert "Never run" in output


@pytest.mark.parametrize(
    "arguments",
    [
        {"filePath": "src/boot.py"},
        {"command": PATCH},
        {"patchText": PATCH},
        PATCH,
        json.dumps({"path": "src/boot.py"}),
        {"command": "sed -n '1,80p' src/boot.py | head"},
        {"command": 'cd src && LANG=C cat "boot.py"'},
        {"command": ["bash", "-lc", "ls\nnl -ba src/boot.py"]},
        {"command": "rg -n src/other.py boot.py", "workdir": "src"},
        {"command": "echo hello > src/boot.py"},
    ],
)
def test_the_file_of_a_read_a_patch_or_a_shell_command(arguments):
    found = tool_calls.touched_files(arguments, os.getcwd())
    assert list(map(Path, found)) == [Path("src/boot.py").absolute()]


@pytest.mark.parametrize(
    "arguments", [{"path": "src"}, {"command": "git add src/boot.py"}, {"command": "echo 'cat src/boot.py'"}]
)
def test_other_tool_calls_touch_no_file(arguments):
    assert tool_calls.touched_files(arguments, os.getcwd()) == []


@given(JSON)
def test_any_arguments_give_only_absolute_paths(arguments):
    assert all(map(os.path.isabs, tool_calls.touched_files(arguments, os.getcwd())))


@given(st.text(), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.sampled_from(["", "\ufeff"]))
def test_an_event_reads_the_same_however_a_shell_encodes_it(prompt, encoding, mark):
    sent = mark + json.dumps({"prompt": prompt}, ensure_ascii=False) + "\r\n"
    assert protocol.parse_input(sent.encode(encoding)) == {"prompt": prompt}


@pytest.mark.parametrize("name", ["prompt", "file"])
@pytest.mark.parametrize("given_input", ["", "[1", '{"prompt": 3, "cwd": [], "tool_input": 4}'])
def test_bad_input_gets_silence(name, given_input):
    assert spawn("hook", name, "--tool", "codex-cli", stdin=given_input) == (0, "", "")


def test_warm_hooks_and_status_load_no_heavy_library(brain):
    cli("install", "-y", "--tools", "claude-code")
    time.sleep(SETTLING_SECONDS)
    heavy = {"bs4", "yaml", "rich", "filelock", "dulwich", "pathspec"}
    heavy_for_reminders = heavy | {"click", "hashlib", "subprocess", "bmad_plus.memory.drift"}
    for command, told, unwanted in (
        ("hook start --tool claude-code", {}, heavy),
        ("hook prompt --tool claude-code", {"prompt": TASK}, heavy_for_reminders),
        ("hook file --tool claude-code", READ, heavy_for_reminders | {"bmad_plus.search"}),
        ("memory status", {}, heavy),
    ):
        for _ in range(2):
            done = spawn(*command.split(), stdin=json.dumps(told), env={"PYTHONPROFILEIMPORTTIME": "1"})
        loaded = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
        assert done.out and not loaded & unwanted, command
