"""A project as each released format stored it must open whole. Never edit the files in tests/data."""

import json
import os
from pathlib import Path

from support import PACK, ROOT, cli, data, entries, read, recalled, tree, write


def unpack(name):
    stored = json.loads(read(ROOT / "tests/data" / name))
    for name, text in stored["files"].items():
        write(name, text)
    for name, target in stored["links"].items():
        Path(name).parent.mkdir(exist_ok=True)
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
