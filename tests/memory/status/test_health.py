import os

import pytest

from support import MEMORY, PACK, cli, commit, data, needs_links, note, write

LESSON = "## 2031-01-01 Pin the base image\nBuilds broke when the latest tag moved.\n"


def test_status_finds_each_kind_of_trouble(installed, brain):
    assert data("memory", "--check")["findings"] == []
    os.remove(f"{MEMORY}/patterns.md")
    note(
        "decisions.md",
        "## 2020-01-01 Old\nStatus: active\nSee [this](gone.md) and `src/gone.py`.\n"
        "<<<<<<< a\n=======\n>>>>>>> b\n",
    )
    note("lessons.md", f"{LESSON}\n{LESSON.replace('01-01', '02-01')}\n## Key\nghp_{'aB3' * 12}\n```\n")
    note("big.md", "words " * 50_000)
    note("sessions/2020-01-01-old.md", "# Old\nText.\n")
    write(brain / "identity.yaml", "a: [")
    write("a.py")
    commit()
    findings = data("memory", "status", "--check", code=1)["findings"]
    assert all(finding["remedy"] for finding in findings)
    assert {(f["check"], f["file"].rpartition("/")[2], f["line"]) for f in findings} == {
        ("missing", "patterns.md", 1),
        ("old decision", "decisions.md", 1),
        ("dead link", "decisions.md", 3),
        ("conflict", "decisions.md", 4),
        ("duplicate", "lessons.md", 1),
        ("recurring lesson", "lessons.md", 4),
        ("secret", "lessons.md", 8),
        ("malformed", "lessons.md", 9),
        ("oversized", "big.md", 1),
        ("old handoff", "2020-01-01-old.md", 1),
        ("malformed", "identity.yaml", 1),
    }
    assert f"{MEMORY}/decisions.md:4" in cli("memory", "status").out


def test_advice_alone_passes_the_check():
    note(
        "decisions.md",
        "## 2020-01-01 Old\nStatus: active\n`Node.js/Express.js`, `example.com/a.js`, f[0](x)\n",
    )
    assert {f["check"] for f in data("memory", "status", "--check")["findings"]} == {
        "missing",
        "old decision",
    }


@pytest.mark.parametrize(
    "path", [f"{PACK}/SKILL.md", pytest.param(".claude/skills/pack-memory", marks=needs_links)]
)
def test_status_says_that_the_skill_is_missing(installed, path):
    os.remove(path)
    assert [(f["check"], f["file"]) for f in data("memory", "status")["findings"]] == [("skill", path)]


def test_a_brain_that_has_moved_is_reported_once():
    write("../shared/lessons.md")
    cli("install", "--tools", "none", "--brain", "../shared")
    os.rename("../shared", "../moved")
    assert "".join(cli("memory", "status")[1:]).count("The linked brain is not at") == 1


@pytest.mark.parametrize(
    "line, said",
    [
        ("Supersedes 2031-01-01", "fits 2 entries"),
        ("Supersedes ADR-9\nfor good", "fits no entry"),
        ("Supersedes 2031-01-01 — Redis", None),
        ("Replaces the old cache.", None),
        ("Date: 02/01/2031", "day first or month first"),
    ],
)
def test_a_claim_or_a_date_that_cannot_be_settled_is_reported(installed, line, said):
    note("decisions.md", f"## 2031-01-01 Redis\nFast.\n\n## 2031-01-01 Tabs\nShort.\n\n## Postgres\n{line}\n")
    findings = data("memory", "status")["findings"]
    assert [said in finding["message"] for finding in findings] == ([True] if said else [])
