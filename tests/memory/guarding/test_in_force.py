"""Which notes guard, and what the brief, `add`, `status` and `doctor` say of them."""

import os
from pathlib import Path

import pytest

from guarded import LESSONS, places, refusal
from support import (
    MEMORY,
    TOOL,
    cli,
    commit,
    data,
    edit,
    entries,
    note,
    program,
    read,
    write,
)


def test_a_proposed_note_guards_nothing_and_a_hand_edit_counts_at_once():
    assert refusal(command="npm install")
    edit(LESSONS, "- **Never run**", "- **Status**: proposed\n- **Never run**")
    assert not refusal(command="npm install")


@pytest.mark.parametrize("opening", ["# No debugger\n\n", "# Rules\n\n- Leave no debugger in the code\n", ""])
def test_fields_stay_together_however_the_note_is_laid_out(opening):
    note("lessons/debugger.md", f"{opening}- **Never add**: `pdb`\n- **Only in**: `src/`\n")
    write("src/b.py", "pdb"), write("b.py", "pdb")
    assert places() == ["src/b.py:1"]


def test_a_tables_columns_hold_a_guard():
    rows = "".join(f"| 2026-01-02 | Choice {n} | Because | - |\n" for n in range(30))
    header = "| Date | Decision | Why | Never run |\n|---|---|---|---|\n"
    note("decisions.md", f"{header}{rows}| 2026-01-03 | Use uv | It locks | `pip\\|pipx` |\n")
    assert "It locks" in refusal(command="pipx list")
    cli("memory", "edit", "Use uv", "--never-run", "conda|mamba")
    assert refusal(command="mamba list") and not refusal(command="pipx list")
    edit(f"{MEMORY}/decisions.md", "Never run", "Tried")
    assert not refusal(command="mamba list")


def test_a_guard_in_an_introduction_is_listed():
    edit(LESSONS, "# Lessons\n", "# Lessons\n\n- **Never run**: `yarn`\n")
    assert refusal(command="yarn")
    assert entries()[0]["guard"] == {"Never run": ["yarn"]}
    assert "lessons.md:1" in cli("memory", "archive", entries()[0]["id"], code=1).err


def test_consolidating_keeps_a_guard_that_its_duplicate_lacks():
    body = "Force pushes rewrite history that teammates have already pulled, and lose their commits.\n" * 2
    guard = "\n- **Never run**: `git push -f`\n"
    for first, second, count in ((guard, guard, 1), (guard, guard.replace("-f", "-d"), 0)):
        note("more.md", f"## 2026-01-01 — No force\n{body}{first}\n## 2026-01-02 — No force\n{body}{second}")
        assert [one["kind"] for one in data("memory", "consolidate")["proposals"]].count("duplicate") == count


def test_the_brains_guard_binds_the_assistant_alone(brain):
    cli("install", "--tools", "claude-code")
    write(brain / "lessons.md", "### 2026-01-01 — No notebooks\n- **Never create**: `*.ipynb`\n")
    assert "No notebooks" in refusal(file_path="a.ipynb", content="")
    write("a.ipynb")
    assert places() == []


def test_the_brief_opens_with_the_rules_and_keeps_its_budget():
    brief = cli("memory", "brief").out
    assert brief.index("Never add `print(` in `src/`") < brief.index("Not orders")
    for budget in (200, 300, 600):
        assert len(cli("memory", "brief", "--budget", str(budget)).out.encode()) <= budget


def test_add_tries_a_guard_and_refuses_one_that_cannot_work():
    write("src/b.py", "x = `a` <!-- b\n")
    commit()
    done = cli("memory", "add", "lesson", "No ticks", "--never-add", "`a` <!--", "--never-add", "/^y,z/")
    assert "stopped 1 of 2 recent commits" in done.out
    assert entries()[-1]["guard"] == {"Never add": ["`a` <!--", "/^y,z/"]}
    before = read(LESSONS)
    assert "everything" in cli("memory", "add", "lesson", "All", "--never-edit", "**", code=1).err
    assert "no valid" in cli("memory", "edit", "ticks", "--never-add", "/(/", code=1).err
    assert read(LESSONS) == before
    assert "stopped 2 of 2" in cli("memory", "edit", "ticks", "--never-add", "x =", "--dry-run").out
    assert data("memory", "edit", "ticks", "--body", "They confuse the shell.")["trial"] is None
    assert cli("memory", "list").out.count("guard") == 5
    cli("memory", "edit", "ticks", "--never-add", "")
    assert cli("memory", "list").out.count("guard") == 4


def test_status_reports_a_flawed_guard_and_not_a_banned_files_absence():
    edit(LESSONS, "`package-lock.json`", "`src/old/gone.py`")
    edit(LESSONS, "`print(`", "`/print(/`")
    findings = data("memory", "status", code=None)["findings"]
    assert [(one["check"], one["line"]) for one in findings if one["file"] == LESSONS] == [("guard", 3)]


def test_doctor_runs_the_hook(monkeypatch, tmp_path):
    def levels():
        return [one["level"] for one in data("doctor", code=None)["findings"] if one["check"] == "guards"]

    monkeypatch.setenv("PATH", f"{Path(TOOL).parent}{os.pathsep}{os.environ['PATH']}")
    cli("install", "--tools", "gemini-cli,opencode", "--no-hooks")
    assert levels() == ["note"]
    cli("install", "--hooks")
    assert levels() == ["ok", "ok"]
    older = program(tmp_path / "old/bmad-plus", "raise SystemExit(2)")
    monkeypatch.setenv("PATH", f"{older.parent}{os.pathsep}{os.environ['PATH']}")
    assert levels() == ["problem", "problem"]
