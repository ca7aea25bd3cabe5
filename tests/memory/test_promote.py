import os

import pytest

from support import MEMORY, cli, commit, data, edit, entries, git, note, read, tree, write

LESSON = "## 2031-01-01 Pin the base image\nBuilds broke when the latest tag moved.\n"


def test_promote_shows_then_moves_with_a_pointer(installed, brain):
    note("lessons.md", LESSON)
    before = tree(), tree(brain)
    preview = cli("memory", "promote", "pin", code=1).out
    assert all(part in preview for part in ("latest tag", os.path.join("brain", "lessons.md"), "-y"))
    assert (tree(), tree(brain)) == before
    cli("memory", "promote", "pin", "--keep", "-y")
    assert len(entries()) == 1
    cli("memory", "promote", "pin", "-y")
    (shared,), (archived,) = entries("--scope", "brain"), entries("--all")
    assert "**Origin**: shop" in shared["text"]
    assert shared["date"] == "2031-01-01"
    assert archived["status"] == "archived"
    assert "Promoted to" in archived["text"]


def test_a_portfolio_brain_is_written_only_where_the_user_says(tmp_path):
    vault = write(tmp_path / "_brain/INDEX.md", "# Index\n").parent
    note("lessons.md", LESSON)
    assert "INDEX.md" in cli("memory", "brief").out
    assert "--to" in cli("memory", "promote", "pin", "-y", code=1).err
    cli("memory", "promote", "pin", "-y", "--to", "../escape.md", code=1)
    cli("memory", "promote", "pin", "-y", "--to", "tech/docker.md")
    assert set(tree(vault)) == {"INDEX.md", "tech/docker.md"}


def test_texts_that_differ_only_in_a_symbol_are_different(installed, brain):
    cli("memory", "add", "lesson", "Pool size", "--body", "Keep it > 10")
    cli("memory", "promote", "Pool", "-y", "--keep")
    assert cli("memory", "brief").out.count("Pool size") == 1
    edit(f"{MEMORY}/lessons.md", "> 10", "< 10")
    cli("memory", "promote", "Pool", "-y")
    assert "< 10" in read(brain / "lessons.md")
    cli("memory", "handoff", "one", "--focus", "retries != 3")
    assert (
        "!= 3"
        in data("memory", "handoff", "update README", "--focus", "retries == 3", "--next", "Docs")["text"]
    )
    assert "- Docs" in cli("memory", "brief").out


def test_promote_drops_no_entry_as_a_repeat(installed, brain):
    note("lessons.md", "## 2031-01-01 Export\nData: first\n\n## 2031-02-02 Export\nData: second\n")
    for entry in entries() * 2:
        cli("memory", "promote", entry["id"], "-y", "--keep")
    assert read(brain / "lessons.md").count("Data: ") == 2


@pytest.mark.parametrize(
    "is_tracked, has_remote, flags, stays",
    [
        (True, True, [], True),
        (True, True, ["--move"], False),
        (True, False, [], False),
        (False, True, [], False),
    ],
)
def test_a_note_that_the_team_shares_is_copied(installed, brain, is_tracked, has_remote, flags, stays):
    note("lessons/pin.md" if is_tracked else "other.md", LESSON if is_tracked else "")
    commit()
    note("lessons/pin.md", LESSON)
    if has_remote:
        git("remote", "add", "team", "../team.git")
    cli("memory", "promote", "pin", "--keep", "--move", "-y", code=2)
    for last in ("--dry-run", "-y"):
        assert data("memory", "promote", "pin", *flags, last)["keep"] == stays
    assert "latest tag" in read(brain / "lessons.md")
    assert len(entries()) == stays


def test_a_section_with_a_dated_list_is_promoted_as_one_entry(memory, tmp_path):
    (tmp_path / "brain").mkdir()
    cli("brain", "link", tmp_path / "brain", "-y")
    note("context.md", "## Recent Changes\n\n- 2020-01-02: Lit it\n- 2020-01-01: Built it\n")
    cli("memory", "promote", "Recent Changes", "--to", "notes.md", "--keep", "-y")
    promoted = data("memory", "list", "--scope", "brain")["entries"]
    assert [entry["ref"] for entry in promoted] == ["Recent Changes"]
