"""With default settings, no command puts private text where git picks it up."""

import json
import os
import shlex
import sys
from pathlib import Path

from bmad_plus.assistants.own_files import claude_slug
from reference import commands
from support import MEMORY, cli, commit, git, note, read, spawn, tree, write
from upstream import git_server, repository, skill, skill_text, url

MARK = "zebrafinch"
LESSON = "## 2031-01-01 — Pin the image\nBuilds broke when the tag moved.\n"
# Every command, in an order in which each has work to do. Flags give only consent and what is required.
JOURNEY = """
    install -y
    install --hooks -y
    brain link
    brain show
    scan .. -y
    brain projects
    pack add {folder} -y
    pack add ../deploy --data token={mark}-answer -y
    pack add http://ann:{mark}-token@{server}/origin --skill tidy -y
    pack list
    pack diff
    pack update notes -y
    pack update deploy --data token={mark}-renewed -y
    pack new ours
    pack check ours
    update
    resolve
    doctor
    memory add lesson "Clear the cache" --body "On each write, in src/cache.py."
    memory add pattern "Outbox table"
    memory add lesson "Leave the cache" --never-run "rm cache" --never-add "SIZE = 0"
    memory edit "Clear the cache" --body "On every write."
    memory confirm "Clear the cache"
    memory archive "Clear the cache"
    memory restore "Clear the cache"
    memory sources add {root}/docs
    memory import {outside} -y
    memory brief
    memory recall image
    memory about src/cache.py
    memory list
    memory show "Clear the cache"
    memory browse
    memory browse -o page.html
    memory status
    memory learn -y
    memory learn --done
    memory consolidate
    memory promote "Pin the image" -y
    memory export
    memory embed --off
    memory merge docs/guide.md docs/guide.md docs/guide.md
    memory write --agent dev --task "Fix the cache"
    memory reinforce --pattern "Outbox table" --ci pass
    nexus create --plan ../plan.json
    nexus verify change fix
    nexus accept change fix
    nexus inspect
    memory observe --input ../seen.json
    memory outcomes
    hook start --tool claude-code
    hook prompt --tool claude-code
    hook file --tool claude-code
    hook guard --tool claude-code
    guard
    mcp
    memory handoff cache --next "Measure it"
    memory redact - -y
    pack remove notes
    undo -y
    uninstall -y
"""
STEPS = [line.strip() for line in JOURNEY.strip().splitlines()]


def plant(brain):
    write(brain / "identity.yaml", f"user_name: {MARK}-name\nrules:\n  - Never: {MARK}-rule\n")
    write(brain / "lessons.md", f"## Clear the cache of {MARK}\nPin the image, says {MARK}-brain.\n")
    write(".gitignore", ".env\nprivate/\n")
    write(".env", f"NAME={MARK}-ignored\n")
    write(f"private/{MARK}.md", f"## Cache\n{MARK}-ignored\n")
    write("src/cache.py", "SIZE = 1\n")
    write("docs/guide.md", "## Deploy on Mondays\nSupport is in.\n")
    write("check.py", "import os\nprint('Checked in', os.getcwd())\n")
    note("lessons.md", LESSON)
    commit()
    git("remote", "add", "origin", f"https://ann:{MARK}-remote@example.invalid/shop.git")

    write(skill("../notes") / ".gitignore", ".env\n")
    commit(cwd="../notes")
    write("../notes/.env", f"NAME={MARK}-source\n")
    write("../deploy/copier.yml", "token:\n  type: str\n  secret: true\n  default: ''\n")
    write("../deploy/skill/SKILL.md", skill_text("deploy"))
    write("../deploy/skill/access.md.jinja", "Sign in with {{ token }}\n")
    write("../elsewhere/old.md", "## 2030-01-01 — Test the restore\nIt failed once.\n")

    check = {"id": "unit", "command": Path(sys.executable).name, "args": ["check.py"], "timeoutMs": 30000}
    task = {"id": "fix", "objective": "Clear", "scope": ["src"], "artifacts": ["src/cache.py"]}
    task |= {"resources": ["check.py"], "checks": [check]}
    write("../plan.json", json.dumps({"id": "change", "tasks": [task]}))
    seen = {"runId": "change", "taskId": "fix", "scope": ["src"], "interpretation": "Applied."}
    seen["memory"] = {"file": f"{MEMORY}/patterns.md", "heading": "Outbox table"}
    write("../seen.json", json.dumps(seen))


def plant_prompts(home):
    """Write a past session of this project, and return its file."""
    said = {"type": "user", "cwd": os.getcwd(), "timestamp": "2031-01-01T10:00:00Z"}
    lines = [said | {"message": {"content": f"Never clear cache {n}, {MARK}-prompt"}} for n in range(60)]
    path = home / ".claude/projects" / claude_slug(Path.cwd()) / "past.jsonl"
    return write(path, "".join(f"{json.dumps(line)}\n" for line in lines))


def run(words):
    if words[0] == "hook":
        event = {"session_id": MARK, "cwd": os.getcwd(), "prompt": f"Clear the cache for {MARK}-prompt"}
        event["tool_input"] = {"file_path": os.path.abspath("src/cache.py")}
        if words[1] == "guard":
            event |= {"tool_name": "Bash", "tool_input": {"command": f"rm cache {MARK}-prompt"}}
        done = spawn(*words, stdin=json.dumps(event))
        assert done.code == 0
        assert words[1] != "guard" or "Leave the cache" in done.out
    elif words[0] == "mcp":
        assert spawn(*words).code == 0
    else:
        done = cli(*words, stdin="Measure it")
        assert words != ["memory", "learn", "-y"] or done.out.count(f"{MARK}-prompt") == 60


def staged_with(*marks):
    git("add", "-A")
    patterns = [part for mark in marks for part in ("-e", mark)]
    by_name = [name for name in git("ls-files").splitlines() if MARK in name]
    links = [name for name, content in tree().items() if isinstance(content, str) and os.path.isabs(content)]
    return by_name + links + git("grep", "--cached", "-ilF", *patterns, check=False).splitlines()


def test_the_journey_has_every_command():
    assert [
        name for name, _ in commands() if not any(f"{step} ".startswith(f"{name} ") for step in STEPS)
    ] == []


def test_no_command_hands_git_anything_private(brain, home, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("bmad_plus.cli.prompts.open_browser", lambda *_: False)
    plant(brain)
    transcript = plant_prompts(home)
    repository()
    places = {"root": Path.cwd(), "folder": tmp_path / "notes", "outside": tmp_path / "elsewhere/old.md"}
    leaks = {}
    with git_server(tmp_path, f"ann:{MARK}-token") as server:
        for step in STEPS:
            if step.startswith("pack update"):
                for folder in (tmp_path / "notes", tmp_path / "deploy/skill"):
                    write(folder / "SKILL.md", read(folder / "SKILL.md") + "One more rule.\n")
            run([word.format(mark=MARK, server=server, **places) for word in shlex.split(step)])
            # An absolute path holds the name of the folder above the project, however it is spelled.
            for name in staged_with(MARK, f"{tmp_path.parent.name}/", f"{tmp_path.parent.name}\\"):
                leaks.setdefault(name, step)
    assert leaks == {}
    stored = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in stored if f"{MARK}-prompt".encode() in path.read_bytes()] == [transcript]


def test_a_file_address_stays_out_of_git(tmp_path):
    repository()
    commit()
    cli("pack", "add", url(), "-y")
    assert staged_with(f"{tmp_path.parent.name}/") == []
