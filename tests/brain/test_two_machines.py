"""One brain on two machines, each of which is a home folder here."""

import os
import shutil
from pathlib import Path

import pytest

from support import cli, commit, data, edit, git, read, set_home, write

BRAIN = ".bmad-plus/brain"


@pytest.fixture
def machines(tmp_path, monkeypatch):
    def go_to(name):
        """The other machine's files are out of reach meanwhile."""
        for other in ("desk", "laptop"):
            if (tmp_path / other).exists():
                os.rename(tmp_path / other, tmp_path / f".{other}")
        (tmp_path / f".{name}").mkdir(exist_ok=True)
        os.rename(tmp_path / f".{name}", tmp_path / name)
        set_home(monkeypatch, tmp_path / name)
        return tmp_path / name

    return go_to


def listed():
    return {(p["name"], p["status"], p["elsewhere"]) for p in data("brain", "projects")["projects"]}


def project(folder, origin=None):
    write(folder / "go.mod", folder.name)
    commit(cwd=folder)
    if origin:
        git("remote", "add", "origin", origin, cwd=folder)


def share(home, tmp_path):
    (tmp_path / "synced").mkdir(exist_ok=True)
    (home / BRAIN).parent.mkdir()
    (home / BRAIN).symlink_to(tmp_path / "synced")


@pytest.mark.parametrize("way", ["git", "synced"])
def test_a_project_is_listed_once_and_none_is_missing(tmp_path, machines, way):
    desk = machines("desk")
    project(desk / "dev/api")
    project(desk / "dev/blog")
    commit("Later", cwd=desk / "dev/api")
    git("clone", "--bare", desk / "dev/api", tmp_path / "api.git")
    if way == "synced":
        share(desk, tmp_path)
    cli("scan", desk, "-y")
    card = next(file for file in (desk / BRAIN).glob("projects/*") if "dev/api" in read(file))
    edit(card, 'notes: ""', "notes: For the bakery")
    if way == "git":
        commit(cwd=desk / BRAIN)
        git("clone", "--bare", desk / BRAIN, tmp_path / "brain.git")

    laptop = machines("laptop")
    share(laptop, tmp_path) if way == "synced" else git("clone", tmp_path / "brain.git", laptop / BRAIN)
    git("clone", tmp_path / "api.git", laptop / "code/backend")
    before = read(laptop / BRAIN / "projects" / card.name)
    cli("scan", tmp_path, "-y")
    cli("install", "--tools", "none", cwd=laptop / "code/backend")
    assert listed() == {("backend", "active", False), ("blog", "active", True)}
    assert read(laptop / BRAIN / "projects" / card.name) == before
    assert read(laptop / BRAIN / "projects-index.md").count("| active |") == 2
    assert "For the bakery" in cli("memory", "brief", cwd=laptop / "code/backend").out
    if way == "git":
        commit(cwd=laptop / BRAIN)
        git("push", cwd=laptop / BRAIN)

    machines("desk")
    if way == "git":
        git("pull", tmp_path / "brain.git", cwd=desk / BRAIN)
    assert cli("update", "--all", "-y").err == ""
    shutil.rmtree(desk / "dev/blog")
    cli("scan", desk, "-y")
    assert listed() == {("api", "active", False), ("blog", "missing", False)}


@pytest.mark.parametrize(
    "origin, count",
    [
        ("https://example.invalid/Team/api", 1),
        ("ssh://git@example.invalid:22/team/api.git", 1),
        ("x:other", 2),
    ],
)
def test_an_origin_is_known_in_any_spelling(tmp_path, machines, origin, count):
    for name, url in (("desk", "git@example.invalid:team/api.git"), ("laptop", origin)):
        home = machines(name)
        share(home, tmp_path)
        project(home / name, url)
        cli("scan", home, "-y")
    assert len(listed()) == count


def test_a_path_that_both_machines_have_is_missing_only_when_both_lose_it(tmp_path, machines):
    project(tmp_path / "dev/api")
    for name in ("desk", "laptop"):
        share(machines(name), tmp_path)
        cli("scan", tmp_path / "dev", "-y")
    shutil.rmtree(tmp_path / "dev/api")
    cli("scan", tmp_path / "dev", "-y")
    assert listed() == {("api", "active", True)}
    machines("desk")
    cli("scan", tmp_path / "dev", "-y")
    assert listed() == {("api", "missing", False)}


@pytest.mark.parametrize("path", ["/Users/nobody/api", "C:\\dev\\api"])
def test_a_scan_leaves_an_older_card_of_another_system_as_it_is(brain, path):
    text = f"path: '{path}'\nname: api\nstatus: paused\n"
    card = write(brain / "projects/0a1b2c3d.yaml", text)
    write("api/go.mod")
    cli("scan", "-y")
    assert read(card) == text
    assert listed() == {("api", "missing", False), ("api", "active", False)}


def test_a_scan_adds_the_machine_to_an_older_card(tmp_path, machines):
    desk = machines("desk")
    share(desk, tmp_path)
    project(desk / "api")
    write(desk / BRAIN / "projects/0a1b2c3d.yaml", f"path: '{desk / 'api'}'\nname: api\n")
    cli("scan", desk, "-y")
    share(machines("laptop"), tmp_path)
    assert listed() == {("api", "active", True)}


def test_a_card_follows_a_project_that_got_a_new_name_and_a_new_remote(brain):
    project(Path("api"), "git@example.invalid:team/api.git")
    cli("scan", "-y")
    edit(next(brain.glob("projects/*")), 'notes: ""', "notes: mine")
    os.rename("api", "backend")
    git("remote", "set-url", "origin", "git@example.invalid:team/backend.git", cwd="backend")
    assert [card["notes"] for card in data("scan", "-y")["projects"]] == ["mine"]


def test_two_clones_on_one_machine_stay_two(tmp_path):
    project(tmp_path / "dev/api")
    git("clone", tmp_path / "dev/api", tmp_path / "dev/copy")
    cli("scan", tmp_path / "dev", "-y")
    assert len(listed()) == 2
