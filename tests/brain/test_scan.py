import hashlib
import os
import shutil
import time
from pathlib import Path

import pytest
import yaml

from bmad_plus import __version__
from support import WINDOWS, cli, commit, data, edit, git, read, tree, write


def ago(days):
    return time.time() - days * 86_400


def scanned(*flags):
    return {os.path.relpath(card["path"]): card for card in data("scan", *flags)["projects"]}


def test_status_follows_real_activity():
    for name, days in (("fresh", 29), ("paused", 30), ("still", 180), ("old", 181)):
        os.utime(write(f"{name}/go.mod"), (ago(days),) * 2)
    write("origin/a.txt")
    write("origin/build/make.sh")
    commit(cwd="origin", when=ago(730))
    for name in ("clone", "edited", "committed", "packed", "deleted", "built"):
        git("clone", "--no-local", "origin", name)
    write("edited/a.txt", "changed")
    write("built/build/make.sh", "changed")
    os.remove("deleted/a.txt")
    commit(cwd="committed")
    git("gc", cwd="packed")
    git("worktree", "add", "../worktree", cwd="origin")
    by_status = {}
    for name, card in scanned().items():
        by_status.setdefault(card["status"], set()).add(name)
    assert by_status == {
        "active": {"fresh", "edited", "committed", "deleted", "built"},
        "paused": {"paused", "still"},
        "archived": {"old", "origin", "clone", "packed", "worktree"},
    }
    assert scanned("--active-days", 31)["paused"]["status"] == "active"


def test_what_counts_as_a_project():
    commit()
    write("package.json", "{}")
    write("shop/requirements.txt", "Django==5")
    write("shop/package.json", '{"dependencies": {"vue": "3"}}')
    write("mono/package.json", '{"workspaces": ["packages/*"]}')
    write("mono/packages/api/go.mod")
    write("a/app/App.csproj")
    write("b/app/package.json", "{broken")
    write("b/app/.agents/other.md")
    for skipped in ("node_modules/x", ".hidden/x", "vendor/x", "1/2/3/4/5"):
        write(f"{skipped}/go.mod")
    write("env/pyvenv.cfg")
    write("env/lib/setup.py")
    cli("install", "-d", "notes", "--no-brain")
    assert {name: (card["stack"], card["bmad_installed"]) for name, card in scanned().items()} == {
        "shop": ("Python, Django, Node.js, Vue", False),
        "mono": ("Node.js, Go", False),
        "a/app": (".NET", False),
        "b/app": ("Node.js", False),
        "notes": ("Unknown", True),
    }
    assert "1/2/3/4/5" in scanned("--depth", 5)


def test_nothing_is_written_without_consent(home, brain, tmp_path):
    write("a/go.mod")
    write("b/go.mod")
    write(tmp_path / "_brain/INDEX.md")
    assert "--only" in cli("scan").out
    assert os.listdir(home) == []
    cli("scan", "-y", "--dry-run")
    cli("scan", "--only", "nonsense", code=1)
    assert os.listdir(home) == []
    drive, rest = os.path.splitdrive(os.path.abspath("a"))
    name = hashlib.sha256(f"{drive.lower()}{rest}".encode()).hexdigest()[:8]
    assert str(Path("~/.bmad-plus/brain")) in cli("scan", "--only", name).out
    assert os.listdir(brain / "projects") == [f"{name}.yaml"]
    assert {"identity.yaml", "lessons.md"} < set(tree(brain))
    assert os.listdir(tmp_path / "_brain") == ["INDEX.md"]


def test_a_card_keeps_the_users_edits_through_a_rescan_a_move_and_a_loss(brain):
    write("shop/go.mod")
    commit(cwd="shop")
    cli("scan", "-y")
    (card,) = brain.glob("projects/*")
    edit(card, 'notes: ""', "notes: For the bakery # mine\nowner: me")
    edit(card, 'status: "active"', "status: paused")
    write("shop/Cargo.toml")
    Path("clients").mkdir()
    os.rename("shop", "clients/bakery")
    cli("scan", "-y")
    (card,) = brain.glob("projects/*")
    values = yaml.safe_load(read(card))
    assert [values[name] for name in ("notes", "owner", "status", "stack")] == [
        "For the bakery",
        "me",
        "paused",
        "Rust, Go",
    ]
    assert "# mine" in read(card)
    assert read(brain / "projects-index.md").count("bakery |") == 2
    shutil.rmtree("clients")
    cli("scan", "-y")
    assert "missing" in read(brain / "projects-index.md")
    assert [c["notes"] for c in data("brain", "projects", "--status", "missing")["projects"]] == [
        "For the bakery"
    ]


def test_notes_follow_their_projects_when_a_path_is_reused(brain):
    for name in ("a", "b"):
        write(f"{name}/{name}.txt")
        commit(cwd=name)
    for card in data("scan", "-y")["projects"]:
        path = brain / f"projects/{card['hash']}.yaml"
        edit(path, 'notes: ""', f"notes: about {card['name']}")
        edit(path, "packs_installed: []", "packs_installed:\n  # my comment\n  - other")
    os.rename("a", "old")
    os.rename("b", "a")
    cards = scanned("-y")
    assert {name: card["notes"] for name, card in cards.items()} == {"a": "about b", "old": "about a"}
    assert sorted(tree(brain / "projects")) == sorted(f"{card['hash']}.yaml" for card in cards.values())
    assert all(b"# my comment" in content for content in tree(brain / "projects").values())


def test_a_node_card_follows_only_a_project_that_could_be_its_own(brain):
    write(brain / "projects/1.yaml", "path: /media/usb/client/api\nstack: Go\nnotes: theirs\n")
    write(brain / "projects/2.yaml", f"path: {os.getcwd()}/shop\nstack: Go\nnotes: ours\n")
    for name in ("api", "shop"):
        write(f"new/{name}/go.mod")
    assert [card["notes"] for card in scanned("-y").values()] == ["", "ours"]


def test_an_edit_inside_the_overviews_table_is_kept(brain):
    write("a/go.mod")
    cli("scan", "-y")
    edit(brain / "projects-index.md", "| Go |", "| Go, call Bob |")
    for name in ("b", "c"):
        write(f"{name}/go.mod")
        cli("scan", "-y")
    assert read(brain / "projects-index.md").count("call Bob") == 1


def test_a_broken_card_is_left_and_keeps_its_row(brain):
    write("shop/go.mod")
    cli("scan", "-y")
    card = write(next(brain.glob("projects/*")), "notes: [oops")
    assert data("scan", "-y")["indexed"] == []
    assert read(card) == "notes: [oops"
    assert "| shop |" in read(brain / "projects-index.md")


@pytest.mark.skipif(WINDOWS, reason="needs links, and names that Windows forbids")
def test_odd_names_and_links_are_survived(brain):
    names = ["pipe|name", "`tick`\x7f\uffff", "new\nline", os.fsdecode(b"caf\xe9")]
    for name in names:
        write(f"{name}/go.mod")
    os.symlink(".", "loop")
    os.symlink("nowhere", "dangling")
    for _ in range(2):
        answer = data("scan", "-y")
        assert len(answer["projects"]) == len(list(brain.glob("projects/*"))) == 4
        assert len(answer["skipped"]) == 1
    assert [card["status"] for card in data("brain", "projects")["projects"]] == ["active"] * 4
    assert sum(line.startswith("|") for line in read(brain / "projects-index.md").splitlines()) == 6


def test_no_program_that_a_repository_names_is_run(tmp_path):
    write("repo/.gitattributes", "* filter=mark\n")
    write("repo/.agents/memory/context.md", "one")
    commit(cwd="repo", when=ago(400))
    program = write(tmp_path / "mark", f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n")
    program.chmod(0o755)
    for setting in ("core.fsmonitor", "filter.mark.clean", "core.pager", "gpg.program"):
        git("config", setting, program, cwd="repo")
    write("repo/.agents/memory/context.md", "two")
    assert scanned()["repo"]["status"] == "active"
    cli("memory", "brief", cwd="repo")
    assert not (tmp_path / "ran").exists()
    git("status", cwd="repo")
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize("flags", ["nowhere", "--depth x", "--depth -1", "--active-days 200"])
def test_a_bad_argument_is_an_error(flags):
    done = cli("scan", *flags.split(), code=None)
    assert done.code
    assert done.err


def test_brain_projects_shows_version_and_last_handoff(installed, brain):
    write(".agents/memory/sessions/2031-01-02-x.md", "# Work\nText.\n")
    write(
        brain / "projects/own.yaml", f"path: {brain}\nname: by hand\nstack:\n  language: Go\nstatus: paused\n"
    )
    write(brain / "projects/bad.yaml", "a: &a [*a]")
    done = cli("brain", "projects")
    assert "2031-01-02" in done.out
    assert __version__ in done.out
    assert "by hand" in done.out
    assert "bad.yaml" in done.err


def test_a_staged_edit_and_a_commit_on_another_branch_are_activity():
    for name in ("staged", "branched", "idle"):
        write(f"{name}/a.txt")
        commit(cwd=name, when=ago(730))
    write("staged/a.txt", "changed")
    git("add", "a.txt", cwd="staged")
    git("switch", "-c", "topic/new", cwd="branched")
    commit(cwd="branched")
    git("switch", "-", cwd="branched")
    assert {name for name, card in scanned().items() if card["status"] == "active"} == {"staged", "branched"}


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_clean_repository_is_read_without_git_and_left_as_it_is(monkeypatch, is_packed):
    write("repo/src/a.txt")
    commit(cwd="repo", when=ago(730))
    if is_packed:
        git("gc", cwd="repo")
    before = tree(Path("repo/.git"))
    monkeypatch.setenv("PATH", "")
    assert scanned()["repo"]["status"] == "archived"
    assert tree(Path("repo/.git")) == before


@pytest.mark.parametrize("damaged", ["index", "HEAD", "packed-refs"])
def test_a_damaged_repository_is_still_listed(damaged):
    write("repo/a.txt")
    commit(cwd="repo")
    write(f"repo/.git/{damaged}", "damaged")
    assert scanned()["repo"]["status"] == "active"


def test_a_moved_card_whose_new_name_is_taken_is_not_overwritten(brain):
    for name in ("a", "b"):
        write(f"{name}/{name}.txt")
        commit(cwd=name)
    for card in data("scan", "-y")["projects"]:
        edit(brain / f"projects/{card['hash']}.yaml", 'notes: ""', f"notes: about {card['name']}")
    os.rename("a", "old")
    os.rename("b", "a")
    write(brain / f"projects/{scanned()['old']['hash']}.yaml", "notes: [oops")
    cli("scan", "-y", code=None)
    assert {name: card["notes"] for name, card in scanned().items()} == {"a": "about b", "old": "about a"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_dependencies_are_found_in_any_encoding(encoding):
    write("shop/requirements.txt", "Django==5\r\n# café, not flask\r\n".encode(encoding))
    assert scanned()["shop"]["stack"] == "Python, Django"
