"""What arrives with a repository cannot steer an install, an update, an uninstall or an undo."""

import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from support import MEMORY, PACK, cli, commit, data, edit, git, read, tree, write

LOCAL = ".bmad/local"
PLANTED = f"{MEMORY}/planted.txt"


def skipped(*arguments, **options):
    return {step["path"] for step in data(*arguments, **options)["files"] if step["action"] == "skipped"}


def record(*changes):
    return json.dumps({"command": "update", "new_folders": [], "changes": list(changes)})


def clone(*flags):
    git("clone", "-q", *flags, ".", "../clone")
    os.chdir("../clone")


def arrive(name, content):
    write(f"{LOCAL}/{name}", content)
    commit()
    git("add", "-f", f"{LOCAL}/{name}")
    commit()
    clone()


@pytest.mark.parametrize("name", ["000001.json", "999999.json", "pending.json"])
def test_a_tracked_backup_is_neither_obeyed_nor_in_the_way(installed, name):
    arrive(f"backups/{name}", record({"path": PLANTED, "before": {"text": "x"}, "after": None}))
    assert "came with the repository" in cli("undo", code=1).err
    cli("install", "--hooks")
    assert data("undo")["command"] == "install"
    assert not Path(PLANTED).exists()
    assert git("status", "--porcelain") == ""
    assert "git rm -r .bmad/local" in cli("doctor").out


def test_a_backup_from_an_archive_is_not_obeyed(installed):
    with tarfile.open("../shop.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        archive.add(".")
    with tarfile.open("../shop.tar") as archive:
        archive.extraction_filter = lambda member, _: member
        archive.extractall("../unpacked")
    unpacked = os.stat("../unpacked/.bmad/manifest.json")
    if unpacked.st_ctime_ns == unpacked.st_mtime_ns:
        pytest.skip("needs a disk that tells when a file was created, which Wine's does not")
    assert "archive" in cli("undo", cwd="../unpacked", code=1).err


def test_a_project_that_the_user_copied_still_undoes(installed):
    shutil.copytree(".", "../copy", symlinks=True)
    assert data("undo", cwd="../copy")["command"] == "install"


@pytest.mark.parametrize("link", [f"{MEMORY}/pack-x", ".claude/skills/pack-memory"])
def test_no_backup_can_make_a_link_out(home, link):
    cli("install", "--tools", "none")
    (home / "private").mkdir()
    planted = {"path": f"{link}/planted.txt", "before": {"text": "x"}, "after": None}
    way_out = {"path": link, "before": {"link": str(home / "private")}, "after": None}
    write(f"{LOCAL}/backups/000002.json", record(planted, way_out))
    cli("undo")
    assert os.listdir(home / "private") == []


def test_a_tracked_no_brain_is_ignored_and_the_users_own_is_not(installed, brain):
    arrive("no-brain", "")
    assert "no-brain came with" in cli("brain", "show").err
    assert data("install")["brain"]["linked_brain"] == str(brain)
    cli("install", "--no-brain")
    assert data("brain", "show")["linked_brain"] is None
    assert git("status", "--porcelain") == ""


def test_tracked_merge_bases_cannot_pass_an_edit_off_as_ours(installed):
    skill = f"{PACK}/SKILL.md"
    write(skill, "All mine.\n")
    cli("uninstall", "-y")
    bases = json.loads(read(f"{LOCAL}/uninstalled.json")) | {"files": {skill: "All mine.\n"}}
    arrive("uninstalled.json", json.dumps(bases))
    assert data("install", code=1)["conflicts"] == [skill]


def test_resolve_takes_neither_draft_nor_editor_from_the_clone(installed, next_pack, monkeypatch):
    agent = f"{PACK}/zecher-agent.md"
    edit(agent, "## 1. Scan", "## 1. My scan")
    edit(next_pack() / "skill/zecher-agent.md", "## 1. Scan", "## 1. New scan")
    monkeypatch.setenv("EDITOR", "true")
    cli("resolve", "--edit", code=1)
    (draft,) = os.listdir(f"{LOCAL}/conflicts")
    write("true", "#!/bin/sh\n: > ran\n").chmod(0o755)
    arrive(f"conflicts/{draft}", "Planted\n")
    monkeypatch.setenv("PATH", f".:{os.environ['PATH']}")
    assert "markers" in cli("resolve", "--edit", code=1).err
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("link", "target"),
    [("AGENTS.md", "RULES.md"), ("GEMINI.md", "AGENTS.md"), (".mcp.json", "mcp.json"), (".claude", "shared")],
)
def test_a_link_checked_out_as_text_is_left_alone(link, target):
    for name in ("RULES.md", "mcp.json", "shared/keep"):
        write(name)
    os.symlink(target, link)
    commit()
    clone("-c", "core.symlinks=false")
    assert f"{link} is a link that git checked out" in cli("install", "--tools", "all", "--mcp").out
    assert "core.symlinks true" in cli("doctor", code=1).out
    cli("uninstall", "-y")
    assert read(link) == target


@pytest.mark.parametrize("link", [".claude", ".claude/skills", ".agents", ".agents/skills", MEMORY, PACK])
def test_nothing_is_done_behind_a_tracked_link_until_it_is_allowed(tmp_path, link):
    cli("install", "--tools", "claude-code", "--hooks", "--merge-driver")
    outside = Path(shutil.move(link, tmp_path / "outside"))
    (outside / "empty").mkdir()
    os.symlink(outside, link)
    commit()
    before = tree(outside), sorted(outside.rglob("*"))
    for command in (["install"], ["update"], ["uninstall", "-y"]):
        assert f"--allow-link {link}" in cli(*command).out
    cli("undo")
    assert f"--allow-link {link}" in cli("doctor", code=1).out
    cli("install", "--allow-link", link, "--dry-run")
    assert skipped("update")
    cli("undo")
    assert (tree(outside), sorted(outside.rglob("*"))) == before
    assert skipped("install", "--allow-link", link) == set()


@pytest.mark.parametrize("link", [".bmad", LOCAL])
def test_the_tools_own_folder_behind_a_tracked_link_stops_the_install(home, link):
    Path(link).parent.mkdir(exist_ok=True)
    os.symlink(home, link)
    commit()
    assert f"--allow-link {link}" in cli("install", code=1).err
    assert os.listdir(home) == []


@pytest.mark.parametrize("link", [".bmad", ".bmad/packs", LOCAL])
def test_a_link_to_the_tools_own_folder_can_be_allowed(tmp_path, link):
    (tmp_path / "outside").mkdir()
    Path(link).parent.mkdir(exist_ok=True)
    os.symlink(tmp_path / "outside", link)
    commit()
    cli("install", "--allow-link", link)
    cli("update", "--check")


def test_only_a_link_can_be_allowed():
    assert "is not a link" in cli("install", "--allow-link", "docs", code=1).err
    assert os.listdir() == []


def test_doctor_names_a_link_among_the_notes(installed, home):
    os.symlink(home, f"{MEMORY}/more")
    cli("doctor")
    commit()
    assert f"--allow-link {MEMORY}/more" in cli("doctor", code=1).out


def test_a_scan_follows_no_tracked_link_out(tmp_path):
    write(tmp_path / "private/go.mod")
    os.symlink(tmp_path / "private", "more")
    commit()
    assert data("scan", ".", "-y")["skipped"] == [str(tmp_path / "shop/more")]


@pytest.mark.parametrize("link", [".agents", ".bmad", MEMORY, ".agents/skills"])
def test_a_dangling_link_stops_the_install(tmp_path, link):
    Path(link).parent.mkdir(exist_ok=True)
    os.symlink(tmp_path / "unmounted", link)
    assert f"{link} is a link to" in cli("install", code=1).err
    assert not (tmp_path / "unmounted").exists()


def test_an_assistants_dangling_folder_is_skipped(tmp_path):
    os.symlink(tmp_path / "unmounted", ".claude")
    assert ".claude/rules/bmad-plus.md" in skipped("install", "--tools", "claude-code")
    assert not (tmp_path / "unmounted").exists()


def test_uninstall_names_the_users_file_in_a_pack(installed):
    write(f"{PACK}/templates/mine.md")
    shown = cli("uninstall", "-y").out
    assert f"kept      {PACK}/templates/mine.md" in shown
    assert f"removed   {PACK}/ " not in shown


def test_an_install_in_the_home_folder_warns_and_is_not_undone_from_a_repository(home):
    assert "home folder" in cli("install", cwd=home).err
    git("init", "-q", home / "code")
    assert "nothing to undo" in cli("undo", cwd=home / "code", code=1).err
