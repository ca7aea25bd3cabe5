"""Where packs come from, and what a source may not do."""

import os
import shutil
from pathlib import Path

import pytest

from bmad_plus.packs import listing
from support import WINDOWS, cli, commit, data, edit, git, read, spawn, tree, write
from upstream import (
    SKILLS,
    TIDY,
    add,
    git_server,
    listed,
    move_to_a_teammate,
    release,
    repository,
    skill,
    skill_text,
    url,
)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with git_server(tmp_path, "me:s3cret-token") as address:
        yield address


def test_a_private_server_is_reached_with_the_users_credentials(server):
    source, remote = repository(), f"http://{server}/origin"
    add(f"http://me:s3cret-token@{server}/origin")
    assert listed("tidy")["origin"] == remote
    assert not any(b"s3cret" in content for content in tree(".bmad", without=()).values())
    edit(source / "guide.md", "Rule 9 ", "New rule ")
    release()
    refused = spawn("pack", "update", "-y")
    assert refused.code == 1
    assert f"{remote} cannot be fetched" in refused.err
    git("config", "--global", "credential.helper", "!printf 'username=me\\npassword=s3cret-token\\n' #")
    cli("pack", "update", "-y")
    assert tree(TIDY) == tree(source)


@pytest.mark.parametrize("key", ["credential.helper", "credential.http://{}.helper"])
def test_no_helper_is_given_a_password_from_the_url(server, home, key):
    repository()
    git("config", "--global", key.format(server), "store")
    add(f"http://me:s3cret-token@{server}/origin")
    assert not any(b"s3cret" in content for content in tree(home, without=()).values())


@pytest.mark.parametrize("setting", ["GIT_ASKPASS", "SSH_ASKPASS", "core.askPass"])
def test_no_password_dialog_opens_unattended(server, tmp_path, monkeypatch, setting):
    repository()
    dialog = write(tmp_path / "dialog", f"#!/bin/sh\n: > {tmp_path.as_posix()}/asked\n")
    dialog.chmod(0o755)
    if setting.isupper():
        monkeypatch.setenv(setting, str(dialog))
    else:
        git("config", "--global", setting, dialog)
    add(f"http://{server}/origin", code=1)
    assert not (tmp_path / "asked").exists()


@pytest.mark.parametrize("key", ["protocol.allow", "protocol.file.allow"])
def test_a_protocol_that_the_user_forbids_is_not_used(key):
    repository()
    git("config", "--global", key, "never")
    assert "not allowed" in add(url(), code=1).err


@pytest.mark.parametrize(
    "rest", ["wrong-token@{}/origin", "s3cret-token@{}/absent", "s3cret-token@{}/origin#v9"]
)
def test_a_failure_shows_no_token(server, rest):
    repository()
    assert "token" not in add(f"http://me:{rest.format(server)}", code=1).err
    assert os.listdir() == []


@pytest.mark.parametrize(
    "source",
    [
        "team/origin#old/line",
        "team/origin/skills/tidy#v1",
        "https://github.com/team/origin/tree/old/line/skills/tidy",
        "https://github.com/team/origin/blob/v1/skills/tidy/SKILL.md",
        "git@github.com:team/origin#v1",
        "../origin#v1",
        "../origin/skills/tidy#old/line",
        "../origin.bundle#v1",
        "../bare#v1",
        "../origin#{short}",
        "team/origin#{full}",
    ],
)
def test_every_way_to_name_a_version(tmp_path, source):
    for prefix in ("https://github.com/team/", "git@github.com:team/"):
        git("config", "--global", "--add", f"url.{tmp_path.as_uri()}/.insteadOf", prefix)
    folder = repository()
    first, wanted = git("rev-parse", "HEAD", cwd=folder).strip(), tree(folder)
    git("branch", "old/line", cwd=folder)
    edit(folder / "guide.md", "Rule 9 ", "New rule ")
    release()
    git("bundle", "create", "../origin.bundle", "--all", cwd="../origin")
    git("clone", "-q", "--bare", "../origin", "../bare")
    add(source.format(short=first[:8], full=first))
    cli("pack", "update")
    assert tree(TIDY) == wanted
    assert listed("tidy")["commit"] == first


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["./absent"], "not a folder"),
        ([""], "not a folder"),
        (["../home"], "holds no skill"),
        (["../origin/skills/tidy/guide.md"], "not a folder or a git bundle"),
        (["../origin", "--ref", "v9"], "no branch, tag or commit 'v9'"),
        (["../origin", "--ref", "abcdef12"], "no branch, tag or commit"),
        (["../origin#v1", "--ref", "main"], "only one"),
        (["../origin", "--ref=--upload-pack=touch ran"], "not the name of a branch"),
        (["../origin", "--skill", "other"], "It offers: tidy"),
        (["../origin", "--data", "team=x"], "no questions"),
        (["--", "--upload-pack=touch ran"], "not a folder"),
        (["ext::sh -c touch% ran"], "not a folder"),
        (["ssh://-oProxyCommand=false/x"], "not a URL that packs come from"),
    ],
)
def test_a_bad_source_is_named_and_changes_nothing(home, arguments, cause):
    repository()
    assert cause in cli("pack", "add", "-y", *arguments, code=1).err
    assert os.listdir() == os.listdir(home) == []


def test_no_hook_filter_or_submodule_runs(tmp_path, monkeypatch):
    source, mark = repository(), tmp_path / "ran"
    write(source / ".gitattributes", "* filter=loud\n")
    release()
    git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},skills/tidy/vendor", cwd="../origin")
    git("commit", "-qm", "Vendor", cwd="../origin")
    for hook in ("post-checkout", "reference-transaction"):
        write(tmp_path / "hooks" / hook, f"#!/bin/sh\n: > {mark}\n").chmod(0o755)
    git("config", "--global", "core.hooksPath", tmp_path / "hooks")
    git("config", "--global", "filter.loud.smudge", f"tee {mark}")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "nowhere"))
    assert "vendor is left out: it is a submodule" in add(url()).out
    assert not mark.exists()
    assert tree(TIDY) == tree(source)


@pytest.mark.parametrize("through_git", [False, True])
def test_a_link_is_followed_only_inside_the_origin(tmp_path, through_git):
    source = skill(repository(), {"docs/a.md": "A\n"})
    write("../private.md", "private")
    links = {
        "same.md": "guide.md",
        "more": "docs",
        "up.md": "../../../private.md",
        "out": tmp_path,
        "loop": ".",
    }
    for name, target in links.items():
        os.symlink(target, source / name)
    release()
    warnings = data("pack", "add", url() if through_git else "../origin", "-y")["review"][0]["warnings"]
    assert {warning["path"] for warning in warnings} == {"up.md", "out", "loop"}
    assert set(tree(TIDY)) == {
        "SKILL.md",
        "guide.md",
        "logo.png",
        "run.sh",
        "docs/a.md",
        "same.md",
        "more/a.md",
    }
    assert read(f"{TIDY}/more/a.md") == "A\n"


@pytest.mark.parametrize("name", ["..\\..\\x.md", "a\nb.md", "\u202egnp.md", ".GIT/config"])
def test_a_file_name_that_is_not_safe_is_refused(name):
    if WINDOWS and ("\\" in name or "\n" in name):
        pytest.skip("Windows can have no such name")
    assert "not safe to write" in add(skill("../tidy", {name: "x"}), code=1).err


def test_a_pack_past_a_limit_is_refused(monkeypatch):
    os.truncate(write(skill("../tidy") / "big.bin"), 100 * 2**20)
    assert "100 MiB" in add("../tidy", code=1).err
    monkeypatch.setattr(listing, "MOST_FILES", 1)
    assert "2 files" in add("../tidy", code=1).err


def test_a_clone_cannot_make_an_update_read_a_folder_outside(monkeypatch):
    add(skill("../tidy"))
    write(f"{TIDY}/mine.md", "mine")
    write("../tidy/private.md", "private")
    move_to_a_teammate(monkeypatch, trusts_origins=False)
    assert "not chosen on this machine" in cli("pack", "update", "-y", code=1).err
    add("../tidy")
    cli("pack", "update")
    assert set(tree(TIDY)) == {"SKILL.md", "mine.md", "private.md"}


@pytest.mark.parametrize("origin", ["../origin", "../origin#main", "../bare", "../origin.bundle", "{url}"])
def test_a_clone_cannot_make_an_update_read_a_repository_on_this_machine(monkeypatch, origin):
    repository()
    git("bundle", "create", "../origin.bundle", "--all", cwd="../origin")
    git("clone", "-q", "--bare", "../origin", "../bare")
    add(origin := origin.format(url=url()))
    move_to_a_teammate(monkeypatch, trusts_origins=False)
    for flag in ("-y", "--check", "--ref=v1"):
        assert "not chosen on this machine" in cli("pack", "update", flag, code=1).err
    add(origin)
    cli("pack", "update")


@pytest.mark.parametrize("origin", ["private/tidy", "bare"])
def test_a_clone_cannot_choose_an_ignored_folder_or_a_repository_in_the_project(monkeypatch, origin):
    repository()
    write(".gitignore", "private/\n")
    skill("private/tidy")
    git("clone", "-q", "--bare", "../origin", "bare")
    commit()
    add(origin)
    cli("pack", "update")
    move_to_a_teammate(monkeypatch, trusts_origins=False)
    skill("private/tidy", {"clients.md": "private"})
    write("bare/refs/.keep")
    assert "not chosen on this machine" in cli("pack", "update", "-y", code=1).err


def test_adding_another_pack_is_no_consent_to_a_record_that_it_rewrites(monkeypatch):
    git("init", "-q")
    write(".gitignore", "private/\n")
    add(skill("private/tidy"))
    edit(".bmad/packs/tidy.json", '"origin":', '"stray": 1, "origin":')
    move_to_a_teammate(monkeypatch, trusts_origins=False)
    skill("private/tidy", {"clients.md": "private"})
    assert ".bmad/packs/tidy.json" in add(skill("../other")).out
    assert "not chosen on this machine" in cli("pack", "update", "tidy", "-y", code=1).err


def test_a_file_url_that_an_earlier_release_added_here_still_updates(home, monkeypatch):
    source = repository()
    with monkeypatch.context() as earlier:
        earlier.setattr("bmad_plus.packs.address._in_file_url", lambda _: None)
        add(url())
    assert url() in Path(".bmad/packs/tidy.json").read_text()
    commit()
    shutil.rmtree(home / ".bmad-plus/pack-folders")
    write(source / "new.md", "new")
    release()
    cli("pack", "update", "-y")
    assert tree(TIDY) == tree(source)
    shutil.rmtree(".bmad/local/backups")
    cli("pack", "update", "--check")
    add(url())
    assert url() not in Path(".bmad/packs/tidy.json").read_text()
    write(source / "draft.md", "not committed")
    cli("pack", "update", "--check")


@pytest.mark.parametrize(
    "rules", [".gitignore", "skills/tidy/.gitignore", ".git/info/exclude", "../home/.config/git/ignore"]
)
def test_what_the_origin_ignores_never_comes(monkeypatch, rules):
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    source = repository()
    write(f"../origin/{rules}", ".env\nkeys/\nguide.md\n")
    write(source / ".env", "MARK")
    (source / "empty").mkdir()
    warnings = data("pack", "add", source, "-y")["review"][0]["warnings"]
    assert [warning["path"] for warning in warnings] == [".env"]
    cli("pack", "check", source)
    write(source / "keys/a.txt", "MARK")
    write(source / "new.md", "new")
    os.symlink(".env", source / "link")
    cli("pack", "update", "-y")
    assert {"guide.md", "new.md"} <= set(tree(TIDY))  # one is tracked in spite of the rule
    assert "MARK" not in str(tree(without=()))


@pytest.mark.parametrize("place", ["no repository", "inner repository", "ignored folder"])
def test_a_folders_own_rules_hold_wherever_it_lies(place):
    write("../origin/.gitignore", "tidy/\n" if place == "ignored folder" else "")
    if place != "no repository":
        release()
    source = skill("../origin/tidy", {".gitignore": ".env\n!\nodd\\\n", ".env": "MARK", "a/.env": "MARK"})
    if place == "inner repository":
        commit(cwd=source)
    add(source if place == "ignored folder" else "../origin")
    assert set(tree(TIDY)) == {"SKILL.md", ".gitignore"}


@pytest.mark.parametrize("rules", [".env\n", ".env\n.agents/\n.claude/\n"])
def test_the_record_holds_no_file_that_the_project_ignores(rules):
    write(".gitignore", rules)
    commit()
    add(skill("../tidy", {".env": "MARK"}))
    assert data("pack", "update")["changed"] is False
    commit()
    assert read(f"{TIDY}/.env") == "MARK"
    assert "MARK" not in git("log", "-p")


def test_a_pack_kept_in_the_project_is_not_outdated_by_a_commit():
    skill("packs/tidy")
    commit()
    add("packs/tidy")
    commit()
    assert data("pack", "update")["changed"] is False


def test_real_skills_are_found_anywhere_and_decoys_are_not():
    for folder in ("skills/plain", "skills/test/by-topic", "skills/.curated/hidden", "src/deep", "old/zoo"):
        skill(f"../origin/{folder}")
    for decoy in (
        "template",
        "tests/skills/sample",
        "skills/plain/examples/inner",
        "node_modules/x",
        ".claude/plain",
    ):
        skill(f"../origin/{decoy}")
    os.symlink("skills", "../origin/again")
    write("../origin/copier.yml", "name: a template of something else\n")
    write("../origin/.claude-plugin/plugin.json", '{"skills": ["./old/zoo"]}')
    assert add("../origin", code=1).err.endswith(": zoo, hidden, plain, by-topic, deep.\n")
    add("../origin", "--skill", "*")
    assert sorted(os.listdir(SKILLS)) == ["by-topic", "deep", "hidden", "plain", "zoo"]


@pytest.mark.parametrize("name", ["folder", "declared"])
def test_a_skill_is_chosen_by_either_name_and_installed_by_the_declared_one(name):
    skill("../origin/other")
    write("../origin/folder/SKILL.md", skill_text("declared"))
    assert "unlike its folder" in add("../origin", "--skill", name).out
    assert os.listdir(SKILLS) == ["declared"]


def test_two_skills_of_one_name_are_told_apart_by_folder():
    skill("../origin/a/tidy")
    write("../origin/b/tidy/SKILL.md", "---\nname: tidy\ndescription: Another.\n---\n")
    assert "a/tidy or b/tidy" in add("../origin", "--skill", "tidy", code=1).err
    add("../origin", "--skill", "b/tidy")
    assert "Another" in read(f"{TIDY}/SKILL.md")


def test_a_skill_at_the_top_without_front_matter_takes_its_repositorys_name():
    write("../My Skill/SKILL.md", "# Just prose\n")
    commit(cwd="../My Skill")
    assert "no front matter" in add("../My Skill").out
    assert set(tree(SKILLS)) == {"my-skill/SKILL.md"}
    assert not Path(SKILLS, "my-skill/.git").exists()
