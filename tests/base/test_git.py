"""Git and other programs: missing, old, refusing, or planted in the project."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from bmad_plus.base import git as asking
from support import MEMORY, cli, commit, git, spawn, write

REAL_GIT = shutil.which("git")
PLANTED = "#!/bin/sh\n: > ran\n"


@pytest.fixture
def wrap_git(tmp_path, monkeypatch):
    def wrap(line):
        write(tmp_path / "bin/git", f'#!/bin/sh\n{line}\nexec {REAL_GIT} "$@"\n').chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")

    return wrap


@pytest.fixture
def disown(wrap_git):
    return lambda: wrap_git("export GIT_TEST_ASSUME_DIFFERENT_OWNER=1")


@pytest.mark.parametrize(
    "steps",
    [
        [],
        ["update-index --index-version 4"],
        ["update-index --skip-worktree docs/one.md"],
        ["update-index --split-index"],
        ["sparse-checkout set --cone --sparse-index src"],
    ],
)
@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_the_index_says_what_a_refusing_git_tracks(disown, steps, hashes):
    git("init", "-q", f"--object-format={hashes}")
    names = ["docs/one.md", f"docs/one{'g' * 200}.md", "docs/é.md", "src/one.py"]
    for name in names:
        write(name)
    commit()
    for step in steps:
        git(*step.split())
    disown()
    assert [name for name in names if not asking.tracks(Path(name).absolute())] == []
    assert asking.tracks(Path("src").absolute())
    is_in_doubt = steps == ["update-index --index-version 4"]
    assert asking.tracks(Path("src/one.md").absolute()) == is_in_doubt


def test_a_worktree_has_its_own_index(disown, tmp_path):
    write("kept.md")
    commit()
    git("worktree", "add", "-q", "../tree")
    disown()
    assert asking.tracks(tmp_path / "tree/kept.md")
    assert not asking.tracks(tmp_path / "tree/other.md")


def test_with_a_damaged_index_everything_counts_as_tracked():
    commit()
    write(".git/index", "damaged")
    assert asking.tracks(Path.cwd() / "any.md")
    assert "git cannot read" in asking.refusal(Path.cwd())


def test_a_folder_that_poses_as_a_repository_hides_nothing():
    for name, text in {"HEAD": "ref: refs/heads/x\n", "objects/x": "", "refs/x": "", "note.md": ""}.items():
        write(f"inner/{name}", text)
    commit()
    assert asking.tracks(Path("inner/note.md").absolute())


def test_git_says_why_it_cannot_answer(disown, monkeypatch):
    assert asking.refusal(Path.cwd()) is None
    commit()
    assert asking.refusal(Path.cwd()) is None
    cli("install", "--tools", "none")
    disown()
    assert "safe.directory" in cli("doctor").out
    assert "safe.directory" in cli("install", "--merge-driver").err
    monkeypatch.setenv("PATH", "")
    assert "not installed" in asking.refusal(Path.cwd())


@pytest.mark.parametrize(
    ("name", "is_old", "changed"),
    [("plain", True, ["a.txt"]), ("a=b", True, None), ("a=b", False, ["a.txt"])],
)
def test_no_filter_runs(wrap_git, name, is_old, changed):
    write(".gitattributes", f"*.txt filter={name}\n")
    write("a.txt", "one")
    commit()
    git("config", f"filter.{name}.clean", ": > ../ran; cat")
    write("a.txt", "two")
    if is_old:
        wrap_git("unset GIT_CONFIG_COUNT")
    assert asking.uncommitted(Path.cwd()) == changed
    assert not Path("../ran").exists()


@pytest.mark.parametrize("entry", [".", "", "tools"])
def test_no_program_of_the_project_is_run(entry):
    commit()
    for name in ("git", "tools/git"):
        write(name, PLANTED).chmod(0o755)
    env = {"PATH": f"{entry}:{os.environ['PATH']}"}
    assert spawn("install", "--tools", "none", "--merge-driver", env=env).code == 0
    assert spawn("memory", "handoff", "Work", env=env).code == 0
    assert list(Path().rglob("ran")) == []


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_opencode_plugin_runs_no_program_of_the_project(tmp_path):
    cli("install", "--tools", "opencode", "--hooks")
    write(f"{MEMORY}/lessons.md", "## 2031-01-01 — Count the till twice\nAt closing.\n")
    write("bmad-plus", PLANTED).chmod(0o755)
    plugin = shutil.copy(".opencode/plugins/bmad-plus.js", tmp_path / "plugin.mjs")
    script = f"""
        const hooks = await (await import("{plugin}")).BmadPlusMemory({{ directory: process.cwd() }})
        const output = {{ system: [] }}
        await hooks["experimental.chat.system.transform"]({{ sessionID: "1" }}, output)
        console.log(output.system[0])"""
    env = os.environ | {"PATH": f".:{os.environ['PATH']}"}
    shown = subprocess.check_output(["node", "--input-type=module", "-e", script], env=env, encoding="utf-8")
    assert "Count the till twice" in shown
    assert not Path("ran").exists()
