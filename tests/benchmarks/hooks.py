"""The prompt and file hooks, when they speak and when they are silent."""

import json
import subprocess
import time
from itertools import count
from uuid import uuid4

import corpus
from timing import measure

SOURCE_FILES = 200
PROMPTS = {
    "a note": "Set the lock wait of the ledger migration",
    "nothing": "Please make the footer links blue",
}
FILES = {"a note": "src/module0.py", "nothing": "src/module1.py"}
LESSON = [
    "lesson",
    "The ledger migration needs a lock wait",
    "--body",
    "See `wait_for_lock` in src/module0.py, or it says `could not obtain the lock`.",
]


def run(bench, tool):
    project = bench.scratch / "hooks"
    (project / "src").mkdir(parents=True)
    corpus.write_notes(project, 1_000)
    for number in range(SOURCE_FILES):
        (project / "src" / f"module{number}.py").write_text("def wait_for_lock(): ...\n")
    subprocess.check_output([tool, "memory", "add", *LESSON], cwd=project, env=bench.env)
    corpus.commit_all(project, bench.env)
    time.sleep(3)  # the index reads a file again while its time is too recent to trust
    for answer, prompt in PROMPTS.items():
        _row(bench, tool, project, "prompt", answer, {"prompt": prompt})
    for answer, path in FILES.items():
        _row(bench, tool, project, "file", answer, {"tool_name": "Read", "tool_input": {"file_path": path}})
    _guards(bench, tool, project)
    failure = {"tool_input": {"command": "make"}, "error": "Compiling\n" * 500 + "could not obtain the lock"}
    _row(bench, tool, project, "file", "a known error", failure)
    numbers = count()

    def add():
        title = f"Lesson {next(numbers)}"
        subprocess.check_output([tool, "memory", "add", "lesson", title], cwd=project, env=bench.env)

    _row(bench, tool, project, "prompt", "a note", {"prompt": PROMPTS["a note"]}, add)
    read = {"tool_name": "Read", "tool_input": {"file_path": FILES["a note"]}}
    _row(bench, tool, project, "file", "a note", read, add)
    _add_branches(project, bench.env)
    subprocess.check_output([tool, "memory", "brief"], cwd=project, env=bench.env)  # indexes the branches
    _row(bench, tool, project, "prompt", "a note", {"prompt": PROMPTS["a note"]}, where=", 300 branches")
    _row(bench, tool, project, "file", "a note", read, where=", 300 branches")
    _in_a_large_repository(bench, tool)


def _add_branches(project, env):
    """Make 300 branches, of which 20 have a lesson that awaits review."""

    def git(*arguments):
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "gc.auto=0"]
        subprocess.check_output(["git", *author, *arguments], cwd=project, env=env)

    git("commit", "-qam.")
    for number in range(300):
        git("branch", f"work/{number}")
    for number in range(20):
        git("switch", "-q", f"work/{number}")
        with open(project / ".agents/memory/lessons.md", "a", encoding="utf-8") as file:
            file.write(f"\n### 2026-01-05 — Zebra rule {number}\n\nMind the stripes.\n")
        git("commit", "-qam.")
    git("switch", "-q", "work/299")
    time.sleep(3)


def _guards(bench, tool, project):
    command = {"tool_input": {"command": "cd src && npm install 2>&1 | tail"}}
    edit = {"tool_input": {"file_path": "src/module0.py", "old_string": "...", "new_string": "print(1)"}}
    _row(bench, tool, project, "guard", "nothing", command, where=", no guard")
    bans = ["run**: `npm install|ci`", "edit**: `dist/`", "add**: `/\\bprint\\(/`", "create**: `*.lock`"] * 5
    notes = (f"### 2026-01-05 — Guard {n}\n- **Never {ban}\n" for n, ban in enumerate(bans))
    (project / ".agents/memory/guards.md").write_text("\n".join(notes), encoding="utf-8")
    time.sleep(3)
    _row(bench, tool, project, "guard", "a note", command, where=", 20 guards, a command")
    _row(bench, tool, project, "guard", "a note", edit, where=", 20 guards, an edit")
    (project / ".agents/memory/guards.md").unlink()


def _in_a_large_repository(bench, tool):
    project, given, sessions = bench.scratch / "large", bench.scratch / "event", count()
    (project / ".agents/memory").mkdir(parents=True)
    for module in range(50):
        (project / f"src/m{module}").mkdir(parents=True)
        for number in range(1_000):
            (project / f"src/m{module}/f{number}.py").touch()
    notes = (f"## 2026-01-05 — Rule of module {n}\n- **Files**: `**/m{n}/*.py`\n" for n in range(50))
    (project / ".agents/memory/lessons.md").write_text("\n".join(notes), encoding="utf-8")
    corpus.commit_all(project, bench.env)
    event = {"prompt": "Tidy src/m7/f1.py", "tool_name": "Read", "tool_input": {"file_path": "src/m7/f1.py"}}

    def commit():
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "gc.auto=0"]
        subprocess.check_call(["git", *author, "commit", "-qm.", "--allow-empty"], cwd=project, env=bench.env)
        given.write_text(json.dumps(event | {"session_id": f"large {next(sessions)}", "cwd": str(project)}))

    for hook in ("start", "prompt", "file"):
        command = [tool, "hook", hook, "--tool", "claude-code"]
        result = measure(command, bench.env, project, bench.runs, before=commit, stdin=given)
        bench.row(f"`hook {hook}`, 50,000 files and 50 notes on globs, after a commit", "8 F", result)


def _row(bench, tool, project, hook, answer, event, add=None, where=""):
    command, given = [tool, "hook", hook, "--tool", "claude-code"], bench.scratch / "event"

    def new_session():
        if add:
            add()
        given.write_text(json.dumps(event | {"session_id": uuid4().hex, "cwd": str(project)}))

    new_session()
    said = subprocess.check_output(command, cwd=project, env=bench.env, input=given.read_bytes())
    if bool(said) != (answer != "nothing"):
        raise SystemExit(f"hook {hook} should have shown {answer}.")
    result = measure(command, bench.env, project, bench.runs, before=new_session, stdin=given)
    guard = "1.8 F" if said else "1.2 F"
    target = {"prompt": "1.6 F, 30 MiB", "file": "1.3 F, 30 MiB", "guard": guard}[hook]
    moment = ", right after an `add`" if add else ""
    bench.row(f"`hook {hook}` showing {answer}, 1,000 entries{where}{moment}", target, result)
