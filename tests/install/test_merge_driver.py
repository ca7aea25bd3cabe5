"""However the driver fails, the result is git's own merge."""

import os
from pathlib import Path

import pytest

from support import MEMORY, cli, commit, data, git, read, write

NOTE, KEY = f"{MEMORY}/decisions.md", "merge.bmad-memory.driver"
RELEASED = (
    "if command -v bmad-plus >/dev/null 2>&1; then bmad-plus memory merge %O %A %B --name %P; "
    "else git merge-file %A %O %B; fi"
)
FAILURES = {
    "cannot start": "#!/gone/python\n",
    "crashes": "#!/bin/sh\necho Traceback >&2; exit 1\n",
    "reports an error": """#!/bin/sh\necho '{"error": "No."}'; exit 1\n""",
    "is killed while it writes": '#!/bin/sh\necho torn > "$5"; kill -9 $$\n',
    "is killed after its answer": """#!/bin/sh\necho '{"conflicts": 0}'; kill -9 $$\n""",
    "is another program": "#!/bin/sh\necho Usage\n",
}


@pytest.fixture
def registered():
    commit()
    cli("install", "--tools", "none", "--merge-driver")
    commit()


@pytest.fixture
def branches(registered):
    git("checkout", "-qb", "side")
    cli("memory", "add", "decision", "Ship on Mondays")
    commit()
    git("checkout", "-q", "main")
    cli("memory", "add", "decision", "Price in cents")
    commit()


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failing_driver_leaves_both_sides(branches, tmp_path, monkeypatch, failure):
    write(tmp_path / "bin/bmad-plus", FAILURES[failure]).chmod(0o755)
    others = [folder for folder in os.get_exec_path() if not Path(folder, "bmad-plus").exists()]
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "bin"), *others]))
    git("merge", "side", check=False)
    assert "Ship on Mondays" in read(NOTE)
    assert "Price in cents" in read(NOTE)
    assert "<<<<<<< ours" in read(NOTE)
    assert git("status", "--porcelain") == f"UU {NOTE}\n"


def test_the_driver_runs_no_program_of_the_project(branches, monkeypatch):
    write("bmad-plus", "#!/bin/sh\n: > ran\n").chmod(0o755)
    monkeypatch.setenv("PATH", f".::{os.environ['PATH']}")
    git("merge", "side")
    assert not Path("ran").exists()
    assert "Ship on Mondays" in read(NOTE)


@pytest.mark.parametrize("command", ["install", "update"])
def test_an_earlier_command_is_renewed(registered, command):
    current = git("config", KEY)
    git("config", KEY, RELEASED)
    assert data(command, "--dry-run")["changed"]
    assert git("config", KEY).strip() == RELEASED
    assert "merge driver renewed" in cli(command).out
    assert git("config", KEY) == current
    assert not data(command)["changed"]


def test_a_command_of_the_users_own_stays(registered):
    git("config", KEY, "my-merge %O %A %B")
    cli("install")
    assert git("config", KEY) == "my-merge %O %A %B\n"


def test_a_fresh_clone_has_no_update_pending(registered):
    git("clone", "-q", ".", "../clone")
    assert not data("update", "--check", cwd="../clone")["changed"]
