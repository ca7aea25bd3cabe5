import json
import os
import sys
from pathlib import Path

import pytest

from support import MEMORY, cli, commit, data, edit, git, note, read, write

STORE, RECEIPTS = "src/cache/store.py", ".bmad/memory/outcomes.ndjson"
LESSON = "## 2031-01-01 — Cache invalidation\nClear the key on write.\n"


def create(run="change", **check):
    check = {"id": "unit", "command": sys.executable, "args": ["tests/check.py"], "timeoutMs": 30000} | check
    task = {
        "id": "fix",
        "objective": "Clear",
        "scope": ["src/cache"],
        "artifacts": [STORE],
        "resources": ["tests/check.py"],
        "checks": [check],
    }
    return cli(
        "nexus",
        "create",
        "--plan",
        write("../plan.json", json.dumps({"id": run, "tasks": [task]})),
        code=None,
    )


def accept():
    cli("nexus", "verify", "change", "fix")
    cli("nexus", "accept", "change", "fix")


def observe(code=0, heading="Cache invalidation", **changes):
    memory = {"file": f"{MEMORY}/lessons.md", "heading": heading}
    observation = {
        "runId": "change",
        "taskId": "fix",
        "memory": memory,
        "scope": ["src/cache"],
        "interpretation": "Applied.",
    }
    return data(
        "mem", "observe", "--input", write("../seen.json", json.dumps(observation | changes)), code=code
    )


def reasons(**options):
    return [receipt["reason"] for receipt in data("mem", "outcomes", "--all", **options)["results"]]


def ranked(*flags):
    return {
        r["ref"][-12:]: (r["score"], r.get("evidence"))
        for r in data("mem", "recall", "key", *flags)["results"]
    }


@pytest.fixture(autouse=True)
def project():
    note("lessons.md", f"{LESSON}\n## Other lesson\nRotate the key.\n")
    write(STORE, "CLEARS = True\n")
    write(
        "tests/check.py", "import sys\nsys.path.insert(0, 'src/cache')\nimport store\nassert store.CLEARS\n"
    )
    write(".gitignore", "build/\n")
    commit()


@pytest.fixture
def receipt():
    create()
    accept()
    return observe()["written"]["id"]


@pytest.mark.parametrize(
    "path, old, reason",
    [(STORE, "CLEARS", "code changed"), (f"{MEMORY}/lessons.md", "Clear the", "note changed")],
)
def test_the_whole_story(path, old, reason):
    write(STORE, "CLEARS = False\n")
    create()
    assert "AssertionError" in cli("nexus", "verify", "change", "fix", code=1).out
    cli("nexus", "accept", "change", "fix", code=1)
    write(STORE, "CLEARS = True\n")
    cli("nexus", "verify", "change", "fix")
    assert "not accepted" in observe(code=1)["error"]
    cli("nexus", "accept", "change", "fix")
    plain = ranked()
    observe()
    assert data("mem", "outcomes")["count"] == 1
    assert "does not show" in cli("mem", "outcomes").out
    assert ranked() == plain
    assert not Path(".bmad/memory/journal.ndjson").exists()
    boosted = (pytest.approx(plain["invalidation"][0] * 1.25, rel=1e-4), "verified")
    assert ranked("--ranking", "evidence") == {
        "invalidation": boosted,
        "Other lesson": (plain["Other lesson"][0], "unverified"),
    }
    assert ranked("--ranking", "evidence", "--context-scope", "docs")["invalidation"] == (
        plain["invalidation"][0],
        "out of scope",
    )
    edit(path, old, f"{old} ,")
    assert ranked("--ranking", "evidence")["invalidation"] == (ranked()["invalidation"][0], reason)
    assert data("mem", "outcomes")["count"] == 0
    assert reasons() == [reason]


def test_a_change_after_the_verification_blocks_acceptance():
    create()
    cli("nexus", "verify", "change", "fix")
    write("src/cache/new.py")
    assert "src/cache/new.py" in cli("nexus", "accept", "change", "fix", code=1).err
    assert "stale (src/cache/new.py" in cli("nexus", "inspect").out


def test_a_wrong_plan_can_be_replaced_until_a_task_is_accepted():
    assert "shell" in create(args=["-c", "import store"], shell=True).err
    cli("nexus", "verify", "change", "fix", code=1)
    assert "--replace" in create(args=["-c", "import store"], env={"PYTHONPATH": "src/cache"}).err
    cli("nexus", "create", "--plan", "../plan.json", "--replace")
    accept()
    assert "accepted" in cli("nexus", "create", "--plan", "../plan.json", "--replace", code=1).err


def test_a_weakened_check_is_refused():
    create()
    write("tests/check.py", "pass")
    assert "tests/check.py" in cli("nexus", "verify", "change", "fix", code=1).err


def test_only_verify_runs_a_check_with_no_shell_and_a_masked_bounded_tail():
    code = "import sys; open('ran', 'w'); print('x' * 99999, 'ghp_' + 'aB3' * 12, sys.argv[1])"
    create(args=["-c", code, "$HOME; echo"])
    for command in (["nexus", "inspect"], ["nexus", "accept", "change", "fix"], ["mem", "outcomes"]):
        cli(*command, code=None)
    assert not Path("ran").exists()
    output = data("nexus", "verify", "change", "fix")["verification"]["checks"][0]["output"]
    assert len(output) <= 4000
    assert output.endswith("[masked GitHub token] $HOME; echo\n")
    assert os.getcwd() not in read(".bmad/nexus/change.json")


@pytest.mark.parametrize(
    "flaw", [{"cwd": "../elsewhere"}, {"cwd": "/etc"}, {"args": "text"}, {"timeoutMs": 0}, {"run": "../up"}]
)
def test_a_flawed_plan_is_refused(flaw):
    assert create(**flaw).code == 1
    assert not Path(".bmad/nexus").exists()


def test_observe_refuses_with_the_reason(receipt):
    assert "already has a receipt" in observe(code=1)["error"]
    accept()
    assert "No section" in observe(code=1, heading="Nothing")["error"]
    assert "beyond" in observe(code=1, scope=["src"])["error"]
    assert "unknown" in observe(code=1, supersedes=["abc"])["error"]
    note("lessons.md", LESSON + LESSON.replace("01-01", "01-02"))
    assert "Several" in observe(code=1)["error"]
    write(STORE, "changed")
    assert "stale" in observe(code=1, heading="2031-01-02 — Cache invalidation")["error"]
    assert read(RECEIPTS).count("\n") == 1


def test_a_contradiction_holds_until_one_side_is_superseded(receipt):
    accept()
    observe(contradicts=[receipt])
    assert reasons() == ["contradicted"] * 2
    accept()
    observe(supersedes=[receipt])
    assert reasons() == ["superseded", None, None]
    assert ranked("--ranking", "evidence")["invalidation"][0] == pytest.approx(
        ranked()["invalidation"][0] * 1.25, rel=1e-4
    )


def test_one_bad_line_hides_no_other_receipt(receipt):
    line = read(RECEIPTS)
    write(RECEIPTS, line.replace("Applied", "Caused") + '{"torn\n{"id": "from-node", "memory": 3}\n' + line)
    assert reasons() == ["altered", "source unavailable", None]
    assert "from-node" in cli("mem", "outcomes", "--all").out


def test_evidence_survives_a_crlf_clone_build_output_and_new_entries(receipt, tmp_path):
    commit()
    git("clone", "-c", "core.autocrlf=true", ".", clone := tmp_path / "clone")
    write(clone / "src/cache/build/out.o")
    cli("memory", "add", "lesson", "Unrelated", cwd=clone)
    assert "\r\n" in read(clone / STORE)
    assert reasons(cwd=clone) == [None]
