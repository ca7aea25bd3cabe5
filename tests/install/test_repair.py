"""`install` repairs a manifest that is damaged, lost or in conflict."""

import json
import os
from pathlib import Path

import pytest

from support import (
    MEMORY,
    PACK,
    cli,
    commit,
    data,
    git,
    read,
    tree,
    write,
)

MANIFEST = ".bmad/manifest.json"


def test_a_manifest_in_conflict_is_repaired_with_both_branches_choices():
    cli("install", "--tools", "codex-cli")
    commit()
    for branch, flags in (("theirs", "codex-cli,claude-code --hooks"), ("ours", "codex-cli,cursor --mcp")):
        git("checkout", "-b", branch, "main")
        cli("install", "--tools", *flags.split())
        commit()
    git("merge", "theirs", check=False)
    repaired = data("install")
    assert repaired["tools"] == ["claude-code", "codex-cli", "cursor"]
    assert sum(repaired["options"].values()) == 2
    cli("uninstall", "-y")
    assert tree(without=[".git", ".bmad", MEMORY]) == {}


@pytest.mark.parametrize("damage", [lambda: write(MANIFEST, "{bad"), lambda: os.remove(MANIFEST)])
def test_a_repaired_manifest_still_knows_its_hooks(damage):
    write(".claude/settings.json", '{"model": "x"}')
    cli("install", "--tools", "claude-code", "--hooks")
    damage()
    cli("install")
    cli("uninstall", "-y")
    assert read(".claude/settings.json") == '{"model": "x"}'
    assert not Path("AGENTS.md").exists()


def owning(path, content):
    return lambda text: json.dumps((m := json.loads(text)) | {"files": m["files"] | {path: content}})


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: "",
        lambda text: "[]",
        lambda text: text.replace('  "packs"', '<<<<<<< ours\n=======\n  "x": 1,\n>>>>>>> theirs\n  "packs"'),
        lambda text: json.dumps(json.loads(text) | {"files": 3, "settings": [1], "created": ["src", "../x"]}),
        owning("../outside.txt", "precious"),
        owning(f"{PACK}/../../../src/main.py", "precious"),
        owning("src/main.py", "precious"),
        owning(f"{MEMORY}/lessons.md", "precious"),
    ],
)
def test_a_bad_manifest_causes_no_loss_and_install_repairs_it(installed, damage):
    precious = [write(name, "precious") for name in ("../outside.txt", "src/main.py", f"{MEMORY}/lessons.md")]
    write(MANIFEST, damage(read(MANIFEST)))
    before = tree()
    for command in (["update"], ["uninstall", "-y"], ["doctor"]):
        assert "bmad-plus install" in "".join(cli(*command, code=1)[1:])
    assert tree() == before
    cli("install", "--tools", "claude-code")
    cli("doctor")
    cli("uninstall", "-y")
    assert [read(path) for path in precious] == ["precious"] * 3
