"""The guard hook checks an assistant's tool call before it runs."""

import json
import os

import pytest

from guarded import hook, refusal
from support import (
    commit,
    entries,
    git,
    note,
    write,
)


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
