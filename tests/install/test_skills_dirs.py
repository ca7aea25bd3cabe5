"""`install --skills-dir`, for assistants that have no row of their own."""

import json
import os
from pathlib import Path

import pytest

from bmad_plus.install import wanted
from support import MEMORY, PACK, cli, edit, read, tree, write

KIRO = ".kiro/skills"
MANIFEST = ".bmad/manifest.json"


@pytest.fixture(params=["links", "copies"])
def links_or_copies(request, monkeypatch):
    if request.param == "copies":
        monkeypatch.setattr(wanted, "can_link", lambda root: False)


def remembered():
    return json.loads(read(MANIFEST)).get("skills_dirs")


def test_the_folders_get_every_skill_and_are_remembered(links_or_copies, tmp_path):
    write(f"{KIRO}/mine/SKILL.md", "Mine\n")
    before = tree()
    cli("install", "--tools", "codex-cli", "--skills-dir", KIRO)
    cli("install", "--skills-dir", "tools/my agent/Agent-Skills")
    write(tmp_path / "lint/SKILL.md", "---\nname: lint\ndescription: Tidy the code.\n---\nRun the linter.\n")
    cli("pack", "add", tmp_path / "lint", "-y")
    cli("update", "--check")
    cli("doctor")
    for folder in (KIRO, "tools/my agent/Agent-Skills"):
        assert read(f"{folder}/pack-memory/SKILL.md") == read(f"{PACK}/SKILL.md")
        assert "Run the linter" in read(f"{folder}/lint/SKILL.md")
    cli("uninstall", "-y")
    assert tree(without=[".bmad", MEMORY]) == before
    assert not Path("tools").exists()


def test_none_stops_the_sharing_and_undo_brings_it_back(links_or_copies):
    cli("install", "--tools", "codex-cli", "--skills-dir", KIRO)
    before = tree()
    cli("install", "--skills-dir", "none")
    assert not Path(".kiro").exists()
    assert remembered() is None
    cli("undo", "-y")
    assert tree() == before


def test_every_spelling_is_one_folder():
    spellings = [f"./{KIRO}/", ".kiro\\skills", os.path.abspath(KIRO), f"src/../{KIRO}", ".agents/skills"]
    cli("install", "--tools", "none", *(f"--skills-dir={name}" for name in spellings))
    assert remembered() == [KIRO]


@pytest.mark.parametrize(
    "name",
    [
        "../skills",
        "~/.kiro/skills",
        "",
        ".",
        "src",
        ".git/skills",
        ".bmad/skills",
        f"{MEMORY}/skills",
        f"{PACK}/skills",
    ],
)
def test_a_folder_that_cannot_hold_skills_is_refused_before_anything_is_written(name):
    assert ".kiro/skills" in cli("install", "--skills-dir", name, code=1).err
    assert tree("..", without=["cache"]) == {}


@pytest.mark.parametrize("name", ["../skills", ".git/skills", "src", 7])
def test_a_cloned_manifest_cannot_name_such_a_folder(name):
    cli("install", "--tools", "codex-cli")
    edit(MANIFEST, '"packs"', f'"skills_dirs": [{json.dumps(name)}], "packs"')
    assert "cannot own" in cli("update", code=1).err
    cli("install")
    assert not Path(str(name)).exists()
