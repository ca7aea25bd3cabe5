"""Guards as a user meets them: in git, before a tool call, in the brief, and while saving one."""

import json
import os
from pathlib import Path

import pytest

from support import (
    MEMORY,
    TOOL,
    cli,
    commit,
    data,
    edit,
    entries,
    git,
    note,
    program,
    read,
    spawn,
    tree,
    write,
)

LESSONS = f"{MEMORY}/lessons.md"
GUARDS = """# Lessons

### 2026-03-01 — Use the logger
Prints get lost in production.

- **Never add**: `print(`
- **Only in**: `src/`

### 2026-03-02 — Migrations are frozen
- **Never edit**: `db/`

### 2026-03-03 — Use pnpm
- **Lesson**: npm writes a second lockfile.
- **Never run**: `npm install`
- **Never create**: `package-lock.json`

### 2026-03-04 — The French page follows
- **Never edit**: `/en.txt`
- **Without**: `/fr.txt`
"""


@pytest.fixture(autouse=True)
def project():
    note("lessons.md", GUARDS)
    for name in ("db/1.sql", "en.txt", "fr.txt"):
        write(name, "one\n")
    write("src/a.py", "print(0)\nx = 1\n")
    commit()


def places(*arguments, **options):
    return [
        f"{one['file']}:{one['line']}" for one in data("guard", *arguments, code=None, **options)["breaches"]
    ]


def hook(tool="claude-code", **sent):
    done = spawn("hook", "guard", "--tool", tool, stdin=json.dumps(sent), env={"BMAD_PLUS_DEBUG": "1"})
    assert done.code == 0, done.err
    return done.out


def refusal(**given):
    said = hook(session_id="s", cwd=os.getcwd(), tool_input=given)
    return said and json.loads(said)["hookSpecificOutput"]["permissionDecisionReason"]


def test_the_working_tree_the_index_and_a_branch_are_told_apart():
    git("checkout", "-qb", "work")
    write("src/b.py", "print(1)\n")
    commit()
    write("src/a.py", "print(0)\nprint(2)\n")
    git("add", "-A")
    write("src/é d.py", "\nprint(3)\r\n".encode("utf-16"))
    before = tree(without=())
    assert places("--staged") == ["src/a.py:2"]
    assert places(cwd="db") == ["src/a.py:2", "src/é d.py:2"]
    assert places("main") == ["src/a.py:2", "src/b.py:1", "src/é d.py:2"]
    assert tree(without=()) == before
    out = cli("guard", "--staged", code=1).out
    assert "src/a.py:2: Use the logger" in out and "Prints get lost in production." in out


def test_a_renamed_file_has_no_new_lines_but_a_frozen_one_may_not_move():
    git("mv", "src/a.py", "src/b.py")
    git("mv", "db/1.sql", "db/2.sql")
    assert places() == places("--staged") == ["db/1.sql:1"]


def test_what_the_tool_installs_never_counts_but_what_a_user_adds_to_it_does():
    note("more.md", "## 2026-01-01 — Quiet\n- **Never add**: `memory`\n- **Never create**: `*.md`\n")
    cli("install", "--tools", "codex-cli")
    assert places() == []
    commit()
    assert "stopped 0 of" in cli("memory", "add", "lesson", "No", "--never-add", "memory brief").out
    write("AGENTS.md", "Mind the memory.\n" + read("AGENTS.md"))
    assert places() == ["AGENTS.md:1"]


@pytest.mark.parametrize("ref", ["HEAD~1..HEAD", "HEAD~1...HEAD", "HEAD~1.."])
def test_a_range_up_to_head_is_checked_as_its_start_is(ref):
    note("more.md", "## 2026-01-01 — Quiet\n- **Never add**: `noise`\n")
    commit()
    write("a.txt", "noise\n")
    commit()
    assert places(ref) == ["a.txt:1"]


def test_a_check_that_cannot_run_fails():
    assert "no branch or commit 'nowhere'" in cli("guard", "nowhere", code=1).err


def test_a_git_hook_sees_what_commit_all_takes():
    os.chmod(
        write(".git/hooks/pre-commit", f"#!/bin/sh\nexec '{Path(TOOL).as_posix()}' guard --staged\n"), 0o755
    )
    write("db/1.sql", "two\n")
    git("commit", "-am", "Change", check=False)
    assert places() == ["db/1.sql:1"]  # so it is still uncommitted


def test_a_merge_does_not_answer_for_the_other_branch():
    git("checkout", "-qb", "other")
    write("db/1.sql", "two\n"), write("src/a.py", "print(5)\n")
    commit()
    git("checkout", "-q", "main")
    write("b.txt")
    commit()
    git("merge", "--no-commit", "other")
    assert places("--staged") == []
    write("src/a.py", "print(5)\nprint(6)\n")
    assert places() == ["src/a.py:2"]


@pytest.mark.parametrize("how", ["archive", "supersede", "delete", "narrow"])
def test_a_guard_that_the_change_retires_is_named(how):
    write("db/1.sql", "two\n")
    match how:
        case "archive":
            cli("memory", "archive", "frozen")
        case "supersede":
            cli("memory", "add", "decision", "Squash the schema", "--supersedes", "frozen")
        case "delete":
            edit(LESSONS, "- **Never edit**: `db/`", "No more.")
        case "narrow":
            cli("memory", "edit", "frozen", "--never-edit", "db/0.sql")
    assert [one["title"] for one in data("guard")["retired"]] == ["Migrations are frozen"]
    commit()
    cli("memory", "edit", "logger", "--title", "Log it")
    assert data("guard")["retired"] == []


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


@pytest.mark.parametrize(
    ("command", "is_refused"),
    [
        ("rm -r db", True),
        ("for f in db/*.sql; do perl -pi -e s/a/b/ $f; done", True),
        ("cp en.txt db/1.sql", True),
        ("perl -0pi -e 's/a/b/' db/1.sql", True),
        ("yq -i .a=1 db/1.sql", True),
        ("wget -qO db/1.sql x", True),
        ("sed -i 's/x = 1/print(1)/' src/a.py", True),
        ("sed -i 's/print(/log(/' src/a.py; cd src; sed -i 's|y|print(1)|' ../en.txt", False),
        ("mv db/1.{sql,old}", True),
        ('cd src; cd "$(git rev-parse --show-toplevel)"; rm db/1.sql', True),
        ("cd src && printf '%s\\n' a 'print(1)' | tee -a a.py", True),
        ("cat <<E | tee src/c.py\nprint(1)\nE", True),
        ("mkdir -p web; : > web/package-lock.json", True),
        ("dd if=/dev/zero of=db/1.sql count=1", True),
        ("dd if=db/1.sql of=copy.sql", False),
        ("truncate -s 0 db/1.sql", True),
        ("truncate -s 0 package-lock.json", True),
        ("truncate -r db/1.sql a.log", False),
        ("install -m 644 en.txt db/1.sql", True),
        ("install -m 644 db/1.sql a.sql; install -d a db/1.sql", False),
        ("rsync -at en.txt db/1.sql", True),
        ("rsync -an en.txt db/1.sql; rsync -a db/ backup; rsync en.txt host:package-lock.json", False),
        ("rsync -a --exclude db/1.sql src db; cp -n en.txt db/1.sql", False),
        ("find . -name '*.sql' -delete", True),
        ("find db -type f -exec rm {} +", True),
        ("find . -type d -name db -exec rm -rf {} +", True),
        ("find . -name '*.sql' -exec sed -i 's/one/two/' {} \\;", True),
        ("find . -type f -exec sed -i 's/x = 1/x = 2/' {} +", False),
        ("find . -name '*.sql' -not -path './db/*' -delete", False),
        ("find . -maxdepth 1 -name '*.sql' -delete; find db -type d -delete", False),
        ("find db -mtime +9 -delete; find db -empty -delete; find db -name '*.bak' -delete", False),
        ("find db -exec grep -q x {} \\; -delete; find db -type f -exec cp {} backup/ \\;", False),
        ("sed -i '1i print(1)' src/a.py", True),
        ("sed -i -e 's/y/z/' -e '/x/a\\    print(1)' src/a.py", True),
        ("sed -i '2s/1/print(1)/' src/a.py", True),
        ("sed -i '/print(/d' src/a.py; sed -i '/print(/a pass' src/a.py", False),
        ("cat <<'E' 2>&1 >src/b.py; ls\n# it's\nprint(1)\nE", True),
        ("cat > src/b.py <<< 'print(1)'", True),
        ("find db -type f -print0 | xargs -0 rm", True),
        ("find db -type f | grep bak | xargs rm; find db | xargs wc; git rm -n db/1.sql", False),
        ("grep -rl one . | xargs sed -i 's/one/two/'", True),
        ("grep -rlZ --include='*.sql' -e one | xargs -0 rm", True),
        ("rg -l 'x = 1' src | xargs sed -i 's/x = 1/print(1)/'", True),
        ("git grep -l one | xargs perl -pi -e 's/one/two/'", True),
        ("grep -rl absent . | xargs sed -i 's/one/two/'", False),
        ("grep -rl --include='*.py' one . | xargs rm; grep -rl --exclude-dir=db one . | xargs rm", False),
        ("grep -rL one db | xargs rm; grep -rl one db | xargs wc; grep -l one db | xargs rm", False),
        ("{ echo 'print(1)'; echo pass; } > src/b.py", True),
        ("(cd db && echo 'print(1)' && ls) >> src/a.py", True),
        ("for n in 'print(1)' pass; do echo $n; done > src/b.py", True),
        ("if true; then echo 'print(1)'; fi > src/b.py", True),
        ("while read a; do ls; done > db/1.sql", True),
        ("{ echo 'print(1)' | wc; a=$(echo 'print(1)'); echo 'print(1)' > en.txt; } > src/b.py", False),
        ("{ echo 'print(1)' >&2; } > src/b.py; { echo 'print(1)'; } 2> src/b.py", False),
        ("echo 'print(1)' 2> src/b.py; echo 'print(1)' > src/b.py > en.txt", False),
        ("(cd db; ls) > 1.sql", False),
        ("sed -i 's/y/z/; s/= 1/= print(1)/' src/a.py", True),
        ("cat - > ../draft <<E\nprint(1)\nE\nmv ../draft src/b.py", True),
        ("git apply <<E\n--- a/src/a.py\n+++ b/src/a.py\n@@ -2 +2 @@\n-x = 1\n+print(1)\nE", True),
        ("patch -p1 <<E\n--- a/src/a.py\n+++ b/src/a.py\n@@ -1,2 +1 @@\n print(0)\n-x = 1\nE", False),
        ("git apply --check <<E\n--- a/db/1.sql\n+++ b/db/1.sql\n@@ -1 +1 @@\n-one\n+two\nE", False),
        ("find . -type f -exec sed -i 's/gone/new/' {} +; find db -exec sed -i '/gone/d' {} +", False),
        ("find db src -type f -exec sed -i 's/ *$//' {} +", False),
        ("ruby -Ilib db/1.sql", False),
        ("ruby -Ilib -pi -e 'x' db/1.sql", True),
        ('t=$(mktemp); sort db/1.sql > "$t" && mv "$t" db/1.sql', True),
        ('for f in db/*.sql; do mv "$f" "${f%.sql}.old"; done', True),
        ('cp "$SOURCE" package-lock.json', True),
        ('cp db/1.sql "$BACKUP"; cp "$SOURCE" db; mv "$A" "$B"; mv gone/* db/1.sql', False),
        ("rm db/[0-9].sql", True),
        ("echo 'print(1)' > src/[id].py", True),
        ("sed -i 's/x = 1/x = 2/' */*", False),
        ("sed -i 's/one/two/' */*", True),
        ("cp en.txt db/ && cp -r db /tmp/backup", False),
        ("docker run --rm alpine rm -r db", False),
        ("mv src lib && mv lib/a.py lib/b.py", False),
        ("(cd db; ls); echo > 1.sql", False),
        ("git rm --cached db/1.sql; sed -n p db/1.sql; touch db/1.sql", False),
        ("cp src/a.py b.py; echo two >> en.txt", False),
        ("echo two >> en.txt; git commit -am x", True),
        ("echo two | tee -a en.txt fr.txt; git add . && git commit -m x", False),
    ],
)
def test_shell_writes(command, is_refused):
    assert bool(refusal(command=command)) == is_refused


def test_a_folder_from_outside_is_copied_file_by_file(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("new") / "1.sql", "two").parent.as_posix()
    assert refusal(command=f"rsync -a {folder}/ db") and refusal(command=f"cp -r {folder}/. db")
    assert not refusal(command=f"rsync -a {folder} db")


@pytest.mark.parametrize("place", [".worktrees/side", "../side"])
def test_a_file_is_judged_in_the_checkout_that_holds_it(place):
    write(".gitignore", ".worktrees/\n")
    git("worktree", "add", "-q", place)
    assert "(src/b.py:1)" in refusal(file_path=f"{place}/src/b.py", content="print(1)")
    assert refusal(command=f"cd {place} && rm db/1.sql")
    assert not refusal(command=f"mv {place}/src/a.py {place}/src/b.py")
    write(f"{place}/en.txt", "two\n")
    assert "French" in refusal(command=f"git -C {place} commit -am x")
    assert not refusal(command="git commit -am x")
    assert not refusal(command=f"rm -rf {place}") and not refusal(command=f"mv {place} ../other")
    back = {"file_path": os.path.abspath("db/1.sql"), "content": "two"}
    assert hook(cwd=os.path.abspath(place), tool_input=back)


def test_a_clone_that_git_does_not_track_may_be_removed_but_not_the_project():
    git("clone", "-q", ".", "scratch")
    assert not refusal(command="rm -rf scratch")
    assert refusal(command='rm -rf "$PWD"')


def test_a_commit_is_judged_by_what_it_would_hold():
    write("src/new.py", "print(1)\n"), write("en.txt", "two\n"), write("fr.txt", "deux\n")
    assert not refusal(command="git commit -am x")
    assert "src/new.py:1" in refusal(command="cd src && git add . && git commit -m x")
    assert "French" in refusal(command="git commit -m x en.txt")
    git("add", "en.txt")
    assert "French" in refusal(command="git commit -m x")
    assert not refusal(command="git add fr.txt && git commit -m x")


def test_an_edit_is_judged_by_its_whole_lines():
    assert not refusal(file_path="src/a.py", old_string="print(0)\nx = 1", new_string="print(0)\nx = 2")
    assert not refusal(file_path="db/1.sql")
    said = refusal(file_path="src/a.py", edits=[{"old_string": "= 1", "new_string": "= print(1)"}])
    for part in ("Use the logger", "Prints get lost", entries()[0]["id"], "src/a.py:2", "ask the user"):
        assert part in said


def test_a_link_leads_to_a_frozen_file_but_may_itself_be_removed():
    os.symlink("db/1.sql", "latest")
    assert refusal(file_path="latest", content="two")
    assert not refusal(command="rm latest")


def test_a_patch():
    patch = "*** Begin Patch\n*** Update File: src/a.py\n{}@@\n print(0)\n-x = 1\n+{}\n*** End Patch"
    assert not refusal(command=patch.format("*** Move to: src/b.py\n", "npm install"))
    assert refusal(patchText=patch.format("", "print(1)"))
    assert refusal(command=f"apply_patch <<'E'\n{patch.format('', 'print(1)')}\nE")


def test_a_session_may_mend_the_file_that_it_made_until_git_tracks_it():
    assert not refusal(file_path="db/2.sql", content="a")
    write("db/2.sql", "a")
    assert not refusal(file_path="db/2.sql", content="b")
    commit()
    assert refusal(file_path="db/2.sql", content="b")


def test_a_session_may_fill_in_a_file_that_a_program_has_just_made():
    note("more.md", "## 2026-01-01 — Generated\n- **Never edit**: `*.gen`\n- **Never create**: `*.gen`\n")
    write(".gitignore", "*.log\n")
    os.utime(write("db/earlier.sql", "a"), (0, 0))
    assert not refusal(command="make migration")
    for name in ("db/1.sql", "db/2.sql", "db/a.log", "a.gen"):
        write(name, "a")
    assert not refusal(file_path="db/2.sql", content="b")
    for name in ("db/1.sql", "db/earlier.sql", "db/a.log", "a.gen"):
        assert refusal(file_path=name, content="b"), name
    assert refusal(command="rm db/2.sql")


@pytest.mark.parametrize(
    ("tool", "keys"),
    [
        ("codex-cli", ["hookSpecificOutput"]),
        ("gemini-cli", ["decision", "reason"]),
        ("copilot", ["hookSpecificOutput", "permissionDecision", "permissionDecisionReason"]),
        ("cursor", ["permission", "agent_message", "user_message"]),
    ],
)
def test_each_assistant_gets_its_own_shape_or_silence(tool, keys):
    said = hook(tool, toolArgs=json.dumps({"command": "npm install"}))
    assert list(json.loads(said)) == keys and '"deny"' in said
    assert hook(tool, tool_input={"command": "ls"}) == ""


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
