"""A project as each released format stored it must open whole. Never edit the files in tests/data."""

import json
import os
from pathlib import Path

import pytest

from support import (
    PACK,
    ROOT,
    briefed,
    cli,
    commit,
    data,
    edit,
    entries,
    needs_links,
    read,
    recalled,
    tree,
    write,
)


def unpack(name):
    stored = json.loads(read(ROOT / "tests/data" / name))
    for name, text in stored["files"].items():
        write(name, text)
    for name, target in stored["links"].items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        os.symlink(target, name)
    return stored


def test_a_stored_project_opens_and_upgrades():
    stored = unpack("format-1.json")
    assert cli("update").err == ""
    assert "Zecher" in read(f"{PACK}/SKILL.md")
    cli("doctor")
    assert [{key: entry[key] for key in ("id", "ref", "date", "status")} for entry in entries()] == stored[
        "entries"
    ]
    assert "Refunds" in cli("memory", "brief").out
    assert len(recalled("walrus")) == 1
    assert data("mem", "outcomes")["count"] == 1
    assert "accepted" in cli("nexus", "inspect").out
    assert [proposal["kind"] for proposal in data("memory", "consolidate")["proposals"]] == ["validate"]
    assert data("mem", "reinforce", "--pattern", "Outbox table", "--eval", "1")["next"]["updates"] == 4
    cli("uninstall", "-y")
    assert (read("AGENTS.md"), read(".claude/settings.json")) == ("# Ours\n", '{"model": "mine"}\n')


def test_a_stored_project_with_added_packs_opens_and_merges():
    """It has a template with an answer, and a plain skill with an edit, a binary file and a conflict."""
    unpack("format-2.json")
    skill = ".agents/skills/tidy"
    assert [pack["name"] for pack in data("pack", "list")["packs"]] == ["rules", "tidy"]
    assert data("update", code=1)["conflicts"] == [f"{skill}/logo.png"]
    cli("resolve", "--theirs")
    assert read(f"{skill}/logo.png") == "\0new"
    write("packs/tidy/guide.md", "One\nTwo\nThree\nFour, at last\n")
    write("packs/rules/skill/team.md.jinja", "{{ team }}\n")
    cli("pack", "update", "-y")
    assert read(f"{skill}/guide.md") == "One, mine\nTwo\nThree\nFour, at last\n"
    assert read(".agents/skills/rules/team.md") == "Night shift\n"
    cli("uninstall", "-y")
    assert set(tree(without=["packs", ".bmad/local"])) == {f"{skill}/guide.md"}


@needs_links
def test_stored_personal_skills_open_and_merge(home, tmp_path):
    """All the skills of a folder, with an edit, shared with an assistant whose home is elsewhere."""
    stored = json.loads(read(ROOT / "tests/data/personal.json").replace("{top}", tmp_path.as_posix()))
    for name, text in stored["files"].items():
        write(tmp_path / name, text)
    for name, target in stored["links"].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        os.symlink(target, tmp_path / name)
    assert [pack["edited"] for pack in data("pack", "list")["personal"]] == [["guide.md"]]
    write(home / "packs/tidy/guide.md", "One\nTwo\nThree\nFour\n")
    write(home / "packs/neat/SKILL.md", "---\nname: neat\ndescription: Be neat.\n---\n")
    assert data("pack", "update", "-g", "-y")["newSkills"] == [{"name": "neat", "origin": "~/packs"}]
    assert read(tmp_path / "claude/skills/tidy/guide.md") == "One, mine\nTwo\nThree\nFour\n"
    for _ in range(2):
        cli("undo", "-g")
    assert os.listdir(tmp_path / "claude") == [".keep"]


@pytest.fixture
def second_release(tmp_path):
    """Two merged branches, both layouts, every hook, and a source outside that the user's settings name."""
    stored = unpack("release-0.2.0.json")
    for name, text in stored["outside"].items():
        for folder in ("shop", "jottings"):
            text = text.replace(f'"{{top}}/{folder}"', json.dumps(str(tmp_path / folder)))
        write(name, text)
    commit()
    return stored


@needs_links
def test_notes_of_the_second_release_keep_their_ids_and_fields(second_release):
    stored = second_release["entries"]
    inside = [entry for entry in entries() if not os.path.isabs(entry["sourceFile"])]
    assert [{key: entry[key] for key in stored[0]} for entry in inside] == stored
    assert recalled("humid", "--type", "lesson") == ["The receipt printer jams on humid days."]
    assert recalled("verrou") == ["2026-12-25 — Lock the till"]
    assert data("memory", "show", "Lock the till")["entry"]["drift"] == []
    assert data("memory", "import", "../old.md", "-y")["imported"] == []
    added = data("memory", "add", "lesson", "Close the drawer")["entry"]
    assert added["sourceFile"].startswith(".agents/memory/lessons/")


@needs_links
def test_steps_of_the_second_release_are_still_open_or_closed(second_release):
    def points(heading):
        return [line.partition(" (")[0] for line in briefed(heading)]

    assert points("Next steps") == ["Count the stock", "Refund to a card", "Print receipts"]
    assert points("Open on other branches") == []  # that branch was merged, and is not in this repository
    assert points("Open questions") == ["Which printer?"]
    assert points("Current focus") == ["Checkout"]


@needs_links
def test_an_installation_of_the_second_release_upgrades_and_uninstalls(second_release):
    assert data("update")["conflicts"] == []
    assert data("doctor")["problems"] == 0
    events = json.loads(read(".claude/settings.json"))["hooks"]
    assert {"SessionStart", "UserPromptSubmit", "PostToolUse", "SubagentStart"} <= set(events)
    others = (".codex/hooks.json", ".github/hooks/bmad-plus.json")
    assert not any("ubagentStart" in read(name) for name in others)  # the user has not asked for these
    cli("install", "--hooks", "-y")
    cli("update")
    assert all("ubagentStart" in read(name) for name in others)
    cli("uninstall", "-y")
    left = set(tree(without=[".git", ".bmad/local", ".agents/memory", "docs", "src"]))
    assert left == {"AGENTS.md", ".claude/settings.json"}
    assert read("AGENTS.md") == "# Ours\n"
    assert read(".claude/settings.json") == '{"model": "mine"}\n'


@pytest.mark.parametrize(
    "after",
    [
        "license: MIT\n",
        "# Zecher, keeper of the project's memory\n",
        "the language of those already there.\n",
        "`bmad-plus memory promote ENTRY` |\n",
        "## Always\n\n",
        "is worse than none.\n",
        "before you change code.\n",
    ],
)
def test_a_line_added_to_the_second_releases_skill_is_merged(second_release, after):
    edit(f"{PACK}/SKILL.md", after, f"{after}team: ours\n")
    cli("update")
    merged = read(f"{PACK}/SKILL.md")
    assert "team: ours" in merged
    assert "shared/guards.md" in merged
