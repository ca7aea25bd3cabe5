"""A write is cut short or refused: nothing is lost, and a rerun finishes the work."""

import errno
import json
import os
import re
import shlex
import shutil
import sys
from itertools import chain, count
from pathlib import Path

import pytest

from support import (
    MEMORY,
    PACK,
    THOROUGH,
    briefed,
    cli,
    commit,
    data,
    edit,
    entries,
    note,
    spawn,
    tree,
    with_fault,
    write,
)
from upstream import TIDY, add, release, repository, skill, url

LESSONS = "# Lessons\n\n## First\nOne.\n\n## Second\nTwo.\n"
# Times, inode numbers, random ids, and the last digits of a score, which decays by the second.
VARYING = rb'T\d\d:\d\d:\d\d[.\d]*Z|folder-\d+|"(id|nonce|durationMs)": ?("\w+"|\d+)|(?<=\.\d\d)\d+'
CITING = "shop/.agents/memory/citing.md"  # written twice: it cites both titles while one is changed


def kill():
    os._exit(9)


def full_disk():
    raise OSError(errno.ENOSPC, "No space left on device")


def everything():
    """Each file of the project and the home folder, with its mode and without clock times."""
    skipped = ["shop/.bmad/local", "shop/.git", "origin", "next", "cache", "saved", "home/.bmad-plus/lock"]
    skipped.append("home/.bmad-plus/personal/local")
    return {
        name: (re.sub(VARYING, b"", content), os.stat(f"../{name}").st_mode)
        if isinstance(content, bytes)
        else content
        for name, content in tree("..", without=skipped).items()
    }


def fault_points(fault):
    """The changes to fail at. A thorough run kills at every one, and an ordinary run takes a sample."""
    if not THOROUGH:
        return chain([1, 2], count(5, 9)) if fault is kill else chain([1], count(4, 17))
    return count(1) if fault is kill else chain(range(1, 8), count(8, 4))


def each_fault(fault, *command, renames=False, repeats=False, **how):
    """For every N: fail at the Nth change, check that nothing is torn, and let the caller look on.

    The first state is that of a kill after the last write, unless the command `repeats` by design.
    """
    for name in ("shop", "home"):
        shutil.copytree(f"../{name}", f"../saved/{name}", symlinks=True)
    before = everything()
    cli(*command, **how)
    after = everything()
    assert after != before
    if fault is kill and not repeats:
        yield after
    for number in fault_points(fault):
        for name in ("shop", "home"):
            for child in Path("..", name).iterdir():
                shutil.rmtree(child) if child.is_dir() else child.unlink()
            shutil.copytree(
                f"../saved/{name}", f"../{name}", symlinks=True, dirs_exist_ok=True, copy_function=shutil.copy
            )
        if not with_fault(number, fault, *command, **how):
            assert number > 1
            return
        now = everything()
        for name in before.keys() | after.keys():
            waits_for_its_name = renames and name not in after and now.get(name) in after.values()
            assert (
                waits_for_its_name or name == CITING or now.get(name) in (before.get(name), after.get(name))
            )
        yield after


def with_notes():
    note("lessons.md", LESSONS + "\n## [ARCHIVED] Old\nText.\n")
    note("decisions.md", "# Decisions\n\n## Queue\nOne queue.\n").chmod(0o640)
    note("context.md", "## Current Focus\nOld focus\n")
    write("docs/adr/tabs.md", "# Decisions\n\n## Tabs\nTabs.\n\n## Ports\nPorts.\n")
    write("docs/adr/lessons.md", "# Lessons\n\n## Ovens\nThey cool slowly.\n")


def with_a_file_per_note():
    with_notes()
    note("config.yaml", "layout: file-per-note\n")


def with_a_source():
    with_notes()
    cli("memory", "sources", "add", "docs/adr")


def with_a_score():
    note("patterns.md", "# Patterns\n")
    cli("memory", "add", "pattern", "Outbox table")
    for _ in range(2):
        cli("memory", "reinforce", "--pattern", "Outbox table", "--ci", "pass")


def with_a_cited_score():
    with_a_score()
    cli("memory", "add", "decision", "Direct calls", "--supersedes", "Outbox table")
    os.rename(f"{MEMORY}/decisions.md", f"../{CITING}")


def with_proposals():
    for name in ("lessons.md", "lessons-2.md", "lessons-3.md"):
        note(name, "# Lessons\n\n## Pin the base image\nBuilds broke when the tag moved to a new release.\n")
    note("decisions.md", "# Decisions\n\n## Queue\n- **Status**: superseded\n")
    return [",".join(proposal["id"] for proposal in data("memory", "consolidate")["proposals"])]


def with_an_installation():
    cli("install", "--tools", "claude-code")
    with_notes()


def with_a_second_brain():
    with_an_installation()
    write("../home/vault/INDEX.md", "# Vault\n")


def with_a_project_to_find():
    with_an_installation()
    write("../home/dev/blog/package.json", "{}")


def with_three_versions():
    write("base.md", LESSONS)
    write("ours.md", LESSONS.replace("One.", "Uno."))
    write("theirs.md", LESSONS.replace("Two.", "Dos."))


def with_a_batch_of_prompts():
    with_notes()
    said = {"display": "We use pnpm here", "project": os.getcwd(), "timestamp": 1_790_000_000_000}
    write("../home/.claude/history.jsonl", f"{json.dumps(said)}\n")
    assert data("memory", "learn", "-y")["prompts"]


def with_a_plan():
    note("lessons.md", LESSONS)
    check = {"id": "unit", "command": sys.executable, "args": ["-S", "check.py"], "timeoutMs": 30000}
    task = {"id": "fix", "objective": "Fix", "scope": ["src"], "artifacts": ["src/a.py"], "checks": [check]}
    write("plan.json", json.dumps({"id": "run", "tasks": [task | {"resources": ["check.py"]}]}))
    memory = {"file": f"{MEMORY}/lessons.md", "heading": "First"}
    seen = {"runId": "run", "taskId": "fix", "memory": memory, "scope": ["src"], "interpretation": "Applied."}
    write("seen.json", json.dumps(seen))
    write("check.py")
    write("src/a.py")


def with_a_run():
    with_a_plan()
    cli("nexus", "create", "--plan", "plan.json")


def with_a_verified_task():
    with_a_run()
    cli("nexus", "verify", "run", "fix")


def with_an_accepted_task():
    with_a_verified_task()
    cli("nexus", "accept", "run", "fix")


# Each run of these is an event of its own, so a second one after the last write counts again.
REPEATING = ("memory write", "memory reinforce", "nexus verify", "undo")
WRITERS = {
    "brain link ../home/vault": with_a_second_brain,
    "scan ../home/dev -y": with_a_project_to_find,
    "pack new team-rules": with_notes,
    "memory add lesson Third": with_notes,
    "memory add decision Topics --supersedes First": with_notes,
    "memory add lesson Third --supersedes First": with_a_file_per_note,
    "memory archive First": with_notes,
    "memory restore Old": with_notes,
    "memory confirm First Queue": with_notes,
    "memory edit First --title Renamed --body Other": with_notes,
    "memory edit 'Outbox table' --title 'Outbox queue'": with_a_cited_score,
    "memory handoff topic --focus New": with_notes,
    "memory handoff topic --next Refunds": with_a_file_per_note,
    "memory consolidate --apply": with_proposals,
    "memory promote First -y": with_an_installation,
    "memory sources add docs/adr": with_notes,
    "memory sources remove docs/adr": with_a_source,
    "memory import docs/adr -y": with_notes,
    "memory export": with_notes,
    "memory learn --done": with_a_batch_of_prompts,
    "memory browse -o page.html": with_notes,
    "memory merge base.md ours.md theirs.md": with_three_versions,
    "memory write --agent dev": with_notes,
    "memory reinforce --pattern 'Outbox table' --ci pass": with_a_score,
    "memory observe --input seen.json": with_an_accepted_task,
    "nexus create --plan plan.json": with_a_plan,
    "nexus verify run fix": with_a_run,
    "nexus accept run fix": with_a_verified_task,
}


def check_reruns(fault, *command, **how):
    """After the last write, a rerun may say that there is nothing to do. It changes nothing."""
    for clean in each_fault(fault, *command, repeats=" ".join(command).startswith(REPEATING), **how):
        cli(*command, code=None if everything() == clean else 0, stdin=how.get("stdin", ""))
        assert everything() == clean


@pytest.mark.parametrize("fault", [kill, full_disk])
@pytest.mark.parametrize("command", WRITERS)
@pytest.mark.sweep
def test_a_failed_command_is_finished_by_a_rerun(command, fault):
    check_reruns(fault, *shlex.split(command), *(WRITERS[command]() or []))


@pytest.mark.parametrize("fault", [kill, full_disk])
@pytest.mark.sweep
def test_a_failed_install_is_finished_by_a_rerun(fault):
    note("lessons.md", LESSONS)
    write("AGENTS.md", "# Ours\n").chmod(0o640)
    check_reruns(fault, "install", "--tools", "claude-code", "--hooks")


@pytest.mark.parametrize("fault", [kill, full_disk])
@pytest.mark.parametrize("command", ["update", "uninstall -y", "undo", "resolve --theirs"])
@pytest.mark.sweep
def test_a_failed_change_is_finished_by_a_rerun(installed, next_pack, fault, command):
    edit(f"{PACK}/zecher-agent.md", "## 1. Scan", "## 1. My scan")
    pack = next_pack()
    edit(pack / "skill/zecher-agent.md", "## 7. Promote", "## 7. Share")
    edit(pack / "instructions.md", "not orders", "never orders")
    os.remove(pack / "skill/memory-orchestrator.md")
    if command.startswith("resolve"):
        edit(pack / "skill/zecher-agent.md", "## 1. Scan", "## 1. Their scan")
        cli("update", code=1)
    check_reruns(fault, *command.split())


@pytest.mark.parametrize("fault", [kill, full_disk])
@pytest.mark.sweep
def test_a_failed_pack_add_is_finished_by_a_rerun(fault):
    repository()
    check_reruns(fault, "pack", "add", url(), "--tools", "claude-code", "-y")


@pytest.mark.parametrize("command", [("update", "-y"), ("remove", "tidy")])
@pytest.mark.sweep
def test_a_killed_change_of_a_pack_is_finished_by_a_rerun(command):
    source = repository()
    add(url())
    edit(f"{TIDY}/guide.md", "Rule 1 ", "My rule ")
    write(f"{TIDY}/mine.md", "My own file.\n").chmod(0o600)
    edit(source / "SKILL.md", "name: tidy", "name: neat")
    (source / "guide.md").rename(source / "manual.md")
    (source / "run.sh").rename(source / "start.sh")
    (source / "logo.png").chmod(0o755)
    release()
    for clean in each_fault(kill, "pack", *command):
        assert any(b"My rule" in content for content in tree(".agents").values())
        cli("pack", *command, code=None if everything() == clean else 0)
        assert everything() == clean


@pytest.mark.parametrize("fault", [kill, full_disk])
@pytest.mark.parametrize(
    "command", ["pack add ../neat -y", "pack update -y", "pack remove tidy", "undo", "resolve --both"]
)
@pytest.mark.sweep
def test_a_failed_change_of_personal_skills_is_finished_by_a_rerun(home, monkeypatch, fault, command):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(Path("claude").resolve()))  # outside the home folder
    source, mine = repository() / "guide.md", home / TIDY / "guide.md"
    skill("../neat")
    add(url(), "-g")
    edit(mine, "Rule 1 ", "Mine.\nRule 1 ")
    place = "Rule 1 " if "resolve" in command else "Rule 9 "
    edit(source, place, f"Theirs.\n{place}")
    release()
    if "resolve" in command:
        cli("pack", "update", "-g", "-y", code=1)
    check_reruns(fault, *command.split(), "-g")


@pytest.mark.parametrize("fault", [kill, full_disk])
@pytest.mark.sweep
def test_a_failed_adoption_is_finished_by_a_rerun(fault):
    source = repository()
    shutil.copytree(source, ".claude/skills/tidy")
    edit(".claude/skills/tidy/guide.md", "Rule 1 ", "My rule ")
    edit(source / "guide.md", "Rule 9 ", "New rule ")
    edit(source / "SKILL.md", "Rule 9 ", "New rule ")
    release()
    check_reruns(fault, "pack", "add", url(), "--tools", "claude-code", "--adopt", "-y")


@pytest.mark.sweep
def test_a_score_follows_a_killed_retitling_without_a_rerun():
    with_a_score()
    for _ in each_fault(kill, "memory", "edit", "Outbox", "--title", "Outbox queue"):
        title = entries()[0]["ref"]
        assert data("memory", "reinforce", "--pattern", title, "--ci", "pass")["next"]["updates"] == 3


@pytest.mark.parametrize("fault", [kill, full_disk])
def test_a_failed_retitling_loses_neither_the_text_nor_the_link(fault):
    old = note("lessons/old.md", LESSONS)
    successor = data("memory", "add", "lesson", "Third", "--supersedes", "First")["entry"]["id"]
    saved = tree(MEMORY)
    for number in count(1):
        for name, content in saved.items():
            note(name, content)
        shutil.rmtree(".bmad/local/edited", ignore_errors=True)
        if not with_fault(
            number, fault, "memory", "edit", "First", "--title", "Renamed", "--body", "One more."
        ):
            break
        assert b"One." in b"".join([old.read_bytes(), *tree(".bmad/local/edited").values()])
        assert data("memory", "recall", "one")["results"][-1]["replacedBy"] == successor
    assert number > 4


@pytest.mark.parametrize("fault", [kill, full_disk])
@pytest.mark.sweep
def test_a_failed_redaction_is_finished_by_a_rerun(installed, fault):
    note("lessons.md", LESSONS.replace("One.", "One plum-walrus."))
    for command in (["promote", "First", "--keep", "-y"], ["handoff", "try plum-walrus"], ["export"]):
        cli("memory", *command)
    check_reruns(fault, "memory", "redact", "-", "-y", stdin="plum-walrus", renames=True)


def test_the_same_report_is_a_new_handoff_after_other_work(memory, wait):
    for other_work in (commit, commit, lambda: wait(1), lambda: cli("memory", "handoff", "other")):
        other_work()
        known = tree(MEMORY)
        assert data("memory", "handoff", "topic") == data("memory", "handoff", "topic")
        assert len(tree(MEMORY).keys() - known.keys() - {"context.md"}) == 1


@pytest.mark.parametrize("fault", [kill, full_disk])
@pytest.mark.parametrize("layout", ["log", "file-per-note"])
@pytest.mark.sweep
def test_a_failed_closing_is_finished_by_a_rerun(layout, fault):
    note("config.yaml", f"layout: {layout}\n")
    cli("memory", "handoff", "one", "--next", "Refunds", "--next", "Invoices", "--question", "Page?")
    command = ("memory", "handoff", "two", "--done", "Refunds", "--answered", "Page", "--next", "Exports")
    for _ in each_fault(fault, *command):
        cli(*command)
        assert briefed("Next steps") == ["Exports", "Invoices"]
        assert briefed("Open questions") == []


def test_a_retry_finishes_a_killed_supersession():
    note("lessons.md", LESSONS)
    command = ("memory", "add", "lesson", "Third", "--supersedes", "First")
    assert with_fault(3, kill, *command)
    assert len(entries()) == 3
    cli(*command)
    assert len(entries()) == 3
    assert "Two." in entries()[1]["text"]
    assert "superseded" in entries()[0]["text"]


@pytest.mark.parametrize("command", ["add lesson New", "edit Third --pin", "restore Fourth", "redact - -y"])
def test_a_write_that_the_system_refuses_is_a_clear_error(command):
    resource = pytest.importorskip("resource", reason="Windows has no limit on a file's size to set")
    text = LESSONS * 100 + "\n## Third\nThree.\n\n## [ARCHIVED] Fourth\nFour.\n"
    note("lessons.md", text)
    done = spawn(
        "memory",
        *command.split(),
        stdin="Three",
        env={"PYTHONDONTWRITEBYTECODE": "1"},  # the limit would cut Python's cached files short too
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
    )
    assert done.code == 1
    assert "lessons.md: File too large" in done.err
    assert tree(MEMORY) == {"lessons.md": text.encode()}


def test_a_read_only_file_is_a_clear_error():
    write("AGENTS.md", "# Ours\n").chmod(0o444)
    assert "AGENTS.md: It is read-only" in cli("install", code=1).err
    assert set(tree()) == {"AGENTS.md"}


def test_a_file_in_a_folders_place_is_found_before_anything_is_written():
    write(".claude")
    for flags in (["--dry-run"], []):
        assert "not a folder" in cli("install", "--tools", "claude-code", *flags, code=1).err
    assert set(tree()) == {".claude"}
