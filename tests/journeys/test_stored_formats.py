"""A project as each released format stored it must open whole. Never edit the files in tests/data."""

import json
import os
from pathlib import Path

import pytest

from support import PACK, ROOT, cli, data, entries, read, recalled, write


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/data/format-*.json")), ids=lambda path: path.stem)
def test_a_stored_project_opens_and_upgrades(path):
    stored = json.loads(read(path))
    for name, text in stored["files"].items():
        write(name, text)
    for name, target in stored["links"].items():
        Path(name).parent.mkdir(exist_ok=True)
        os.symlink(target, name)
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
