import os

import pytest

from support import MEMORY, cli, commit, data, edit, entries, git, note, read, tree, write

LESSON = "## 2031-01-01 Pin the base image\nBuilds broke when the latest tag moved.\n"


def proposals(**options):
    return data("memory", "consolidate", **options)["proposals"]


def test_consolidate_keeps_the_richest_and_changes_nothing_unasked():
    note("lessons.md", f"{LESSON}\n{LESSON.replace('01-01', '01-02')}Use a digest instead.\n")
    before = tree(without=())
    (proposal,) = proposals()
    assert tree(without=()) == before
    cli("memory", "consolidate", "--apply", proposal["id"])
    assert "digest" in entries()[0]["text"]
    assert (len(entries()), len(entries("--all"))) == (1, 2)
    assert proposals() == []


def test_an_approval_lapses_when_the_entry_changes():
    note("lessons.md", f"{LESSON}\n{LESSON}")
    (proposal,) = proposals()
    edit(f"{MEMORY}/lessons.md", "moved.", "moved twice.")
    assert "changed since" in cli("memory", "consolidate", "--apply", proposal["id"], code=1).err
    assert len(entries()) == 2


@pytest.mark.parametrize(
    "first, second",
    [
        ("Always run migrations at startup", "Never run migrations at startup"),
        ("Prefer tabs over spaces in source files", "Prefer spaces over tabs in source files"),
        ("Enable the query cache in production", "Disable the query cache in production"),
        ("Send order emails synchronously", "Send order emails asynchronously"),
        ("Indent all source files with tabs", "Indent all source files with spaces"),
        ("The request timeout is 30 seconds", "The request timeout is 60 seconds"),
        ("Lancer les migrations au démarrage", "Ne pas lancer les migrations au démarrage"),
    ],
)
def test_opposites_are_not_duplicates(first, second):
    note(
        "decisions.md",
        "".join(f"## {title}\nThe team agreed on this after the outage.\n\n" for title in (first, second)),
    )
    assert proposals() == []


def test_a_name_of_one_letter_tells_two_lessons_apart():
    note("lessons.md", "".join(f"## Write the driver in {name}\nIt is fast enough.\n\n" for name in "CR"))
    assert proposals() == []


def test_a_lesson_that_another_project_shares_is_offered_to_the_brain(installed, brain, tmp_path):
    cli("install", "-d", tmp_path / "blog")
    write(tmp_path / "blog" / MEMORY / "lessons.md", f"{LESSON}Private detail.\n")
    note("lessons.md", LESSON)
    (proposal,) = proposals()
    assert proposal["kind"] == "promote"
    assert "Private" not in str(proposal)
    cli("memory", "consolidate", "--apply", proposal["id"])
    assert "Pin the base image" in read(brain / "lessons.md")
    assert entries() == []


@pytest.mark.parametrize("copy", [("worktree", "add"), ("clone", ".")])
def test_a_worktree_or_a_clone_is_no_other_project(installed, brain, tmp_path, copy):
    note("lessons.md", LESSON)
    commit()
    git(*copy, tmp_path / "second")
    cli("install", "-d", tmp_path / "second")
    assert proposals() == []


def test_another_verb_makes_no_other_decision():
    note(
        "decisions.md",
        "".join(f"## {verb} Tailwind\nWe style components with it.\n" for verb in ("Use", "Adopt")),
    )
    assert len(proposals()) == 1
    note(
        "decisions.md",
        "## Log format\nLogs are JSON.\n## Log format\nLogs are text, since JSON was unreadable.\n",
    )
    note(
        "lessons.md",
        "".join(f"## Retry {w} calls\nAlways retry failed {w} calls.\n" for w in ("payment", "email")),
    )
    assert proposals() == []


def test_many_proposals_are_applied_in_one_write(monkeypatch):
    statuses = ["superseded" if number % 5 == 0 else "active" for number in range(200)]
    note("decisions.md", "".join(f"## Rule {n}\n- **Status**: {s}\n\n" for n, s in enumerate(statuses)))
    ids, written, replace = ",".join(proposal["id"] for proposal in proposals()), [], os.replace
    monkeypatch.setattr(os, "replace", lambda old, new: (written.append(new.name), replace(old, new)))
    cli("memory", "consolidate", "--apply", ids)
    assert written.count("decisions.md") == 1
    assert [entry["status"] for entry in entries("--all")] == ["active"] * 160 + ["archived"] * 40
