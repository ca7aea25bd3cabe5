"""Which program a check starts, what it is given, and what is kept of it, on every system."""

import json
import os
import sys
import time
from contextlib import nullcontext
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from bmad_plus.evidence import runs
from support import WINDOWS, cli, data, program, read, tree, write

pytestmark = pytest.mark.usefixtures("memory")
BEATING = "import time\nwhile True:\n    print('.', file=open('../beat', 'a'))\n    time.sleep(0.05)\n"
STARTING = """\
import os, subprocess, sys, time
subprocess.Popen([sys.executable, "../beating.py"])
while not os.path.exists("../beat"):
    time.sleep(0.05)
"""


def create(run="run", code=0, **check):
    check = {"id": "unit", "command": sys.executable} | check
    task = {"id": "task", "objective": "Work", "scope": [write("src/a.py").as_posix()], "checks": [check]}
    plan = write("../plan.json", json.dumps({"id": run, "tasks": [task]}))
    return cli("nexus", "create", "--plan", plan, code=code)


def result(**check):
    create(**check)
    return data("nexus", "verify", "run", "task", code=None)["verification"]["checks"][0]


def test_a_name_is_the_first_program_on_path_and_not_the_tools_own(tmp_path, monkeypatch):
    program(tmp_path / "bin/python", "print('the first')")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    assert result(command="python")["output"] == "the first\n"


@pytest.mark.parametrize("how", [{"command": "./bin/lint"}, {"command": "lint", "env": {"PATH": "bin"}}])
def test_a_program_is_found_from_the_checks_folder(how):
    program("web/bin/lint", "print('linted')")
    assert result(cwd="web", **how)["output"] == "linted\n"


@pytest.mark.parametrize(
    "words",
    [
        ["a|b", "x&echo>ran", "two words", "(1)^2", "", "src\\"],
        pytest.param(["50%"], marks=pytest.mark.xfail(WINDOWS, reason="Wine's cmd drops a lone %")),
    ],
)
def test_a_scripts_arguments_stay_text(words):
    program("my tools/show", "import json, sys\nprint(json.dumps(sys.argv[1:]))")
    assert json.loads(result(command="my tools/show", args=words)["output"]) == words


def test_a_child_that_outlives_its_check_is_ended():
    write("../beating.py", BEATING)
    assert result(args=["-c", STARTING])["exitCode"] == 0
    beats = read("../beat")
    time.sleep(0.3)
    assert read("../beat") == beats


def test_the_time_limit_ends_a_check():
    assert result(args=["-c", "import time; time.sleep(600)"], timeoutMs=200)["timedOut"]


def test_a_check_that_survives_its_kill_is_not_waited_for(monkeypatch):
    monkeypatch.setattr("bmad_plus.base.programs._in_a_job", lambda _: nullcontext())
    monkeypatch.setattr("bmad_plus.base.programs.kill", lambda process, with_group: None)
    monkeypatch.setattr("bmad_plus.base.programs._END_SECONDS", 0.1)
    monkeypatch.setattr("bmad_plus.evidence.checks._LAST_OUTPUT_SECONDS", 0.1)
    waiting = "import os, time\nwhile not os.path.exists('../done'): time.sleep(0.1)"
    try:
        assert result(args=["-c", waiting], timeoutMs=200)["timedOut"]
    finally:
        write("../done")


def test_output_in_several_encodings_is_kept_as_text():
    lines = b"".join("Échec du dépôt\n".encode(encoding) for encoding in ("utf-8", "cp1252"))
    output = result(args=["-c", f"import sys; sys.stdout.buffer.write({lines!r})"])["output"]
    assert output == "Échec du dépôt\n" * 2


def test_the_projects_path_is_not_kept():
    code = "import json, pathlib\nhere = pathlib.Path.cwd()\nprint(here.as_posix(), json.dumps(str(here)))"
    assert result(args=["-c", code])["output"] == '. "."\n'


@pytest.mark.parametrize(
    "printed",
    [
        r"D:\my work\shop",
        r"d:\My Work\shop",
        "D:/my work/shop",
        r"D:\\my work\\shop",
        "/d/my work/shop",
        "d%3A/my%20work/shop",
    ],
)
def test_a_drive_path_is_known_in_each_spelling(printed):
    assert runs.folder_pattern(PureWindowsPath(r"D:\my work\shop")).sub(".", f"in {printed}:3") == "in .:3"


def test_a_longer_name_is_another_folder():
    assert not runs.folder_pattern(PurePosixPath("/srv/shop")).search("/srv/shop-old/a.py")


@pytest.mark.parametrize("run", ["nul", "CON", "aux.1", "com1"])
def test_a_run_may_be_called_like_a_windows_device(run):
    create(run)
    assert [found["id"] for found in data("nexus", "inspect")["runs"]] == [run]
    assert list(tree(".bmad/nexus")) == [f"_{run}.json"]


def test_two_runs_cannot_differ_only_in_case():
    create("Fix")
    assert "only in case" in create("fix", code=1).err
    assert os.listdir(Path(".bmad/nexus")) == ["Fix.json"]
