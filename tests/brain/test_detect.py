import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support import MEMORY, cli, commit, data, git, read, recalled, set_home, tree, write

LINK = f"{MEMORY}/.brain-link"


def linked():
    link = json.loads(read(LINK))
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", link["linked_at"])
    return Path(link["linked_brain"]), link["brain_type"]


def test_the_variable_comes_first(tmp_path, monkeypatch, home):
    write("../_brain/INDEX.md")
    vault = write(tmp_path / "vault/note.md").parent
    monkeypatch.setenv("BMAD_PLUS_BRAIN", str(vault))
    cli("install")
    assert linked() == (vault, "portfolio")
    assert os.listdir(vault) == ["note.md"]
    assert os.listdir(home) == []


def test_a_variable_that_names_nothing_is_warned_of(monkeypatch, brain):
    monkeypatch.setenv("BMAD_PLUS_BRAIN", "/nowhere")
    assert "BMAD_PLUS_BRAIN is ignored" in cli("install").err
    assert linked() == (brain, "bmad-global")


def test_a_brain_folder_above_comes_before_the_global_one(tmp_path, brain):
    write(tmp_path / "_brain/INDEX.md")
    brain.mkdir(parents=True)
    cli("install")
    assert linked() == (tmp_path / "_brain", "portfolio")
    assert tree(brain) == {}
    assert data("brain", "show")["entry_point"] == str(tmp_path / "_brain/INDEX.md")


def test_a_file_named_brain_is_no_brain(brain):
    write("_brain")
    cli("install")
    assert linked() == (brain, "bmad-global")


def test_the_global_brain_is_completed_and_never_overwritten(home, brain):
    write(brain / "identity.yaml", "user_name: Kept\n")
    write(home / ".claude/memory/note.md")
    assert "is kept" in cli("install", "--name", "Other").err
    assert linked() == (brain, "bmad-global")
    assert read(brain / "identity.yaml") == "user_name: Kept\n"
    assert {"decisions.md", "lessons.md", "patterns.md", "stack-preferences.md"} < set(tree(brain))


def test_a_file_in_the_global_brains_place_is_no_brain(home, brain):
    write(brain)
    write(home / ".claude/memory/note.md", "Claude's")
    cli("install")
    assert linked() == (home / ".claude/memory", "claude-memory")
    assert tree(home / ".claude") == {"memory/note.md": b"Claude's"}


def test_an_empty_claude_memory_is_passed_over(home, brain):
    (home / ".claude/memory").mkdir(parents=True)
    cli("install")
    assert linked() == (brain, "bmad-global")
    assert len(list(brain.glob("projects/*.yaml"))) == 1


@pytest.mark.parametrize("trouble", ["unset", "missing", "blocked"])
def test_the_install_finishes_without_a_usable_home(monkeypatch, home, trouble):
    if trouble == "unset":
        set_home(monkeypatch, None)
    elif trouble == "missing":
        home.rmdir()
    else:
        write(home / ".bmad-plus")
    assert "No brain was linked" in cli("install").err
    assert not Path(LINK).exists()
    cli("doctor")


def test_a_reinstall_detects_again_unless_the_user_chose(tmp_path, installed):
    write(tmp_path / "_brain/INDEX.md")
    cli("install")
    assert linked()[0] == tmp_path / "_brain"
    cli("brain", "link", write(tmp_path / "vault/note.md").parent)
    cli("install")
    assert linked()[0] == tmp_path / "vault"
    os.rename(tmp_path / "vault", tmp_path / "unmounted")
    assert "not there now" in cli("install").err
    assert linked()[0] == tmp_path / "vault"
    cli("install", "--no-brain")
    cli("install")
    assert data("brain", "show")["linked_brain"] is None
    cli("brain", "link")
    assert linked()[0] == tmp_path / "_brain"


def test_an_old_link_is_read_and_its_unknown_keys_are_kept(tmp_path):
    vault = write(tmp_path / "vault/note.md").parent
    write(LINK, json.dumps({"linked_brain": str(vault), "extra": 1}))
    assert data("brain", "show")["brain_type"] == "portfolio"
    cli("brain", "link", vault)
    assert json.loads(read(LINK))["extra"] == 1


@pytest.mark.parametrize(
    "content", ['{"linked_brain": "D:\\\\work\\\\_brain"}', "{broken", "[]", '{"linked_brain": 1}']
)
def test_a_useless_link_falls_back_to_detection(installed, brain, content):
    write(LINK, content)
    assert data("brain", "show")["linked_brain"] == str(brain)
    assert "brain link" in cli("doctor", code=1).out


def test_a_link_that_came_with_the_repository_cannot_reach_other_files(home):
    private = write(home / "diary/notes.md", "## Private\nA confidential plan.\n").parent
    write(LINK, json.dumps({"linked_brain": str(private)}))
    assert recalled("confidential") == ["Private"]
    commit()
    assert git("ls-files") == f"{LINK}\n"
    assert recalled("confidential") == []


def test_install_names_the_brain_in_use_when_git_tracks_the_link(installed, brain):
    commit()
    git("add", "-f", LINK)
    assert data("install")["brain"]["linked_brain"] == str(brain)


def test_claudes_memory_is_that_of_the_profile_in_use(home, monkeypatch):
    write(home / ".claude/memory/a.md", "## Hobby\nOak shelves.\n")
    write(home / "work/memory/a.md", "## Job\nSteel shelves.\n")
    cli("install")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "work"))
    assert recalled("shelves") == ["Job"]
    cli("install")
    assert linked() == (home / "work/memory", "claude-memory")


@pytest.mark.parametrize("by_variable", [False, True])
def test_a_moved_global_brain_is_read_and_written_as_one(installed, brain, home, monkeypatch, by_variable):
    synced = shutil.move(brain, home / "synced")
    if by_variable:
        monkeypatch.setenv("BMAD_PLUS_BRAIN", str(synced))
    cli("install", *([] if by_variable else ["--brain", synced]))
    cli("memory", "add", "lesson", "Count the till twice")
    cli("memory", "promote", "Count the till", "-y")
    assert "Count the till twice" in read(synced / "lessons.md")
    assert "Count the till twice" in cli("memory", "brief").out
    assert not brain.exists()


def test_a_brain_folder_in_the_project_never_passes_for_the_global_one(installed, brain):
    shutil.copytree(brain, "_brain")
    cli("install")
    assert data("brain", "show")["brain_type"] == "portfolio"


@pytest.mark.parametrize("command", [["mem", "recall", "till"], ["brain", "show"]])
def test_a_brain_that_is_gone_is_warned_of(tmp_path, command):
    vault = write(tmp_path / "vault/note.md").parent
    cli("install", "--brain", vault)
    vault.rename(tmp_path / "elsewhere")
    assert f"not at {vault}" in cli(*command).err
