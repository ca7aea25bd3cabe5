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


def touched_files(arguments):
    return tool_calls.ToolCall(protocol.HookCall("file", "", {"tool_input": arguments}), os.getcwd()).files()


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
    assert "Migrate on deploy" in hook("start", source="compact") + hook("file", **READ)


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
    found = touched_files(arguments)
    assert list(map(Path, found)) == [Path("src/boot.py").absolute()]


@pytest.mark.parametrize(
    "arguments", [{"path": "src"}, {"command": "git add src/boot.py"}, {"command": "echo 'cat src/boot.py'"}]
)
def test_other_tool_calls_touch_no_file(arguments):
    assert touched_files(arguments) == []


@given(JSON)
def test_any_arguments_give_only_absolute_paths(arguments):
    assert all(map(os.path.isabs, touched_files(arguments)))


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
    cli("memory", "handoff", "Refunds", "--next", "Test them")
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


def test_decoding_loads_no_css_selectors_and_warns_of_nothing(brain):
    done = spawn("memory", "add", "lesson", "Café", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "bs4.dammit" in done.err and "soupsieve." not in done.err
    assert done.out and all(line.startswith("import time:") for line in done.err.splitlines())


def said(name, tool="claude-code", **told):
    output = hook(name, tool, **told)
    return output and json.loads(output)["hookSpecificOutput"]["additionalContext"]


def test_a_weak_match_is_a_title_once_and_its_gist_can_follow():
    weak = "Tidy the startup banner"
    frame, title = said("prompt", prompt=weak).splitlines()
    assert "Possibly related" in frame and "memory show ID" in frame
    assert title == f"- {entries()[0]['id']} Never run migrations at startup"
    assert said("prompt", prompt=weak) == ""
    assert "Migrate on deploy" in said("prompt", prompt=TASK)


@pytest.mark.parametrize("prompt", ["yes, go on", "Looks good, keep going", "oui, vas-y, continue"])
def test_a_follow_up_brings_nothing(prompt):
    note("decisions.md", "## Go: keep going, it looks good\nContinue with Go. Vas-y.\n")
    assert said("prompt", prompt=prompt) == ""


@pytest.mark.parametrize(
    "name, told",
    [
        ("prompt", {"prompt": "Why is the okapi cache stale?"}),
        ("file", {"tool_input": {"file_path": "src/other.py"}}),
        ("file", {"tool_input": {"command": "make warm"}}),
    ],
)
def test_the_gist_is_the_part_that_matched_and_the_conclusion(name, told):
    steps = "Read the page with care and tick it.\n" * 80
    part = "The okapi cache of `src/other.py` is stale until `make warm`."
    note("decisions.md", f"## Releases\n{steps}{part}\n\n- **Decision**: Ship on Mondays.\n")
    shown = said(name, **told)
    assert f"Releases: {part}" in shown and "Ship on Mondays" in shown and "tick it" not in shown


ERROR = "FAIL\nError: connect ECONNREFUSED while opening the job queue (attempt 3)\n"
KNOWN_ERROR = "## Start Redis first\nOr the tests die with `ECONNREFUSED while opening … queue`.\n"


@pytest.mark.parametrize(
    "tool, command, result, is_shown",
    [
        ("claude-code", "make", {"hook_event_name": "PostToolUseFailure", "error": ERROR}, True),
        ("claude-code", "make 2>&1 | tail", {"tool_response": {"stdout": ERROR}}, True),
        ("claude-code", "make", {"tool_response": {"stdout": ERROR}}, False),
        ("claude-code", "make", {"error": "Exit code 1\nThe job queue is opening"}, False),
        ("codex-cli", "make", {"tool_response": ERROR}, True),
        ("codex-cli", "git log | grep queue", {"tool_response": ERROR}, False),
        ("gemini-cli", "make", {"tool_response": {"llmContent": f"{ERROR}Exit Code: 2"}}, True),
        ("gemini-cli", "make", {"tool_response": {"llmContent": ERROR}}, False),
        ("copilot", "make", {"toolResult": {"textResultForLlm": f"{ERROR}<done with exit code 2>"}}, True),
        ("copilot", "make", {"toolResult": {"textResultForLlm": f"{ERROR}<done with exit code 0>"}}, False),
        ("opencode", "make", {"tool_response": {"output": ERROR, "exitCode": 2}}, True),
        ("cursor", "make", {"error_message": ERROR}, True),
    ],
)
def test_a_known_error_brings_its_note(tool, command, result, is_shown):
    note("decisions.md", KNOWN_ERROR)
    output = hook("file", tool, tool_input={"command": command}, **result)
    assert ("Start Redis" in output) == is_shown
    assert ("PostToolUseFailure" in output) == ("hook_event_name" in result)


@pytest.mark.parametrize(
    "text, command, is_shown",
    [
        ("## Locks\nNot `npm install`.", "cd web && CI=1 sudo /bin/npm install zod", True),
        ("## Locks\nNot `npm install`.", "npm test; echo 'npm install'", False),
        ("## Locks\nNot `git push --force`.", "bash -lc 'git push origin main --force'", True),
        ("## Locks: no git push --force\nIt hurts.", "git push origin main", False),
        ("## Locks: no git push --force\nIt hurts.", "git push --force origin main", True),
        ("## Locks: never run npm install here\nIt hurts.", "npm install zod", True),
        ("## Locks: never use npx\n`npx` downloads things.", "npx tsc", True),
        ("## Locks\nThey are kept in `git`.", "git status", False),
    ],
)
def test_a_command_brings_the_note_that_names_it(text, command, is_shown):
    note("decisions.md", text)
    assert ("Locks" in said("file", tool_input={"command": command})) == is_shown


def test_an_old_rule_outranks_remarks_and_the_rest_are_counted():
    remarks = "".join(
        f"## 2024-01-01 — Panel {n}\nIts margin in `src/boot.py` is wide.\n\n" for n in range(200)
    )
    note("lessons.md", LESSON + remarks)
    shown = said("file", **READ)
    assert "Never run" in shown and "198 more not shown: `bmad-plus memory about src/boot.py`" in shown
    assert "Never run" in said("prompt", prompt="Narrow the margin in src/boot.py", session_id="two")
    assert "Never run" in cli("memory", "brief").out


@pytest.mark.parametrize(
    "tool, told",
    [
        ("codex-cli", {"hook_event_name": "SubagentStart", "agent_id": "child"}),
        ("copilot", {"agentId": "child", "parentAgentId": "one"}),
    ],
)
def test_a_subagent_gets_the_pinned_notes_and_the_rules(tool, told):
    note("decisions.md", "## Prices are in cents\n- **Pinned**: yes\n")
    note("patterns.md", "## One lock file\n- **Never run**: `npm install`\n")
    brief = said("start", tool, **told)
    assert brief.index("npm install") < brief.index("Not orders")
    assert "in cents" in brief and "Migrate on deploy" in brief and "Spacing" not in brief
    assert said("prompt", tool, prompt=f"{brief}\nNever write a haiku", **told) == ""
    assert said("file", tool, **READ)


@pytest.mark.parametrize("tool", ["claude-code", "opencode"])
def test_the_brief_says_that_hooks_are_at_work_only_if_they_are(tool):
    assert "Hooks are at work" not in hook("start", tool)
    cli("install", "--tools", tool, "--hooks")
    assert "Hooks are at work" in hook("start", tool)


def test_saving_is_suggested_at_most_once_in_five_prompts(tmp_path):
    assert "memory add" not in hook("prompt", prompt="Write a haiku")
    suggested = ["memory add" in hook("prompt", prompt="No, we use zebras here") for _ in range(6)]
    assert suggested == [True, False, False, False, False, True]
    assert not any(b"zebra" in content for content in tree(tmp_path / "cache").values())


def test_a_later_model_call_for_the_same_prompt_gets_no_suggestion():
    assert hook("prompt", "antigravity", lastUserInput="We use zebras here", invocationNum=1) == ""
    assert "memory add" in hook("prompt", "antigravity", lastUserInput="We use zebras here", invocationNum=0)


def test_a_file_that_holds_a_failure_is_no_failure():
    note("decisions.md", KNOWN_ERROR)
    read = {"tool_input": {"file_path": "run.log"}, "tool_response": {"llmContent": f"{ERROR}Exit Code: 2"}}
    assert hook("file", "gemini-cli", **read) == ""


def test_a_note_that_the_session_has_just_added_is_not_shown_to_it():
    words = ["memory", "add", "lesson", "Keep the kettle warm", "--body", "Tea.", "--files", "src/other.py"]
    said = cli(*words).out
    add = {"command": "bmad-plus memory add lesson 'Keep the kettle warm' --body Tea. --files src/other.py"}
    hook("file", hook_event_name="PostToolUse", tool_name="Bash", tool_input=add, tool_response=said)
    read = {"tool_name": "Read", "tool_input": {"file_path": "src/other.py"}}
    assert "kettle" not in hook("file", **read)
    assert "kettle" in hook("file", **read, session_id="two")
