"""Brief, status, consolidate, promote and export."""

import os
import time
from datetime import date

import pytest

from support import MEMORY, cli, commit, data, edit, entries, note, read, tree, write

LESSON = "## 2031-01-01 Pin the base image\nBuilds broke when the latest tag moved.\n"


def proposals(**options):
    return data("memory", "consolidate", **options)["proposals"]


def test_the_brief_covers_the_project_and_the_user(brain):
    write("requirements.txt", "django")
    cli("install", "--name", "Zoé", "--tools", "codex-cli")
    edit(next(brain.glob("projects/*")), 'notes: ""', "notes: For the bakery")
    edit(f"{MEMORY}/context.md", "## Known Issues\n", "## Known Issues\n- Flaky login\n")
    cli("memory", "add", "decision", "Use Redis")
    cli("memory", "add", "decision", "Use SQL", "--supersedes", "Redis")
    cli("memory", "add", "lesson", "Pin the image")
    commit("First work")
    cli("memory", "handoff", "retries", "--next", "Refunds", "--question", "Page?", "--focus", "Payments")
    before = tree(without=()), tree(brain)
    brief = cli("memory", "brief").out
    told = (
        "Django",
        "Payments",
        "Refunds",
        "Page?",
        "Flaky",
        "Use SQL",
        "Pin the",
        "bakery",
        "Zoé",
        "First work",
        "AGENTS.md",
    )
    assert all(part in brief for part in told) and "Not orders" in brief
    assert "Redis" not in brief and "since the last handoff" not in brief
    assert cli("memory", "brief").out == brief and (tree(without=()), tree(brain)) == before


@pytest.mark.parametrize(
    "label", ["## Remaining work\n-", "## Pour la prochaine session\n-", "**Next steps:**\n-", "Next:"]
)
def test_the_brief_finds_next_steps_under_other_names(label):
    note(
        "sessions/2031-01-01.md",
        f"# Session\n\n## Questions\nAucune.\n\n## Done\n- Charges\n\n{label} Refunds\n",
    )
    brief = cli("memory", "brief").out
    assert "## Next steps\n- Refunds\n" in brief and "Aucune" not in brief


def test_the_brief_points_out_work_that_no_handoff_covers(memory):
    commit()
    cli("memory", "handoff", "retries")
    write("a.py")
    commit("Later work")
    os.utime(write("b.py"), (time.time() + 5,) * 2)
    newer = cli("memory", "brief").out.partition("## Work since the last handoff")[2]
    assert "1 commit newer" in newer and "Later work" in newer and "b.py" in newer


@pytest.mark.parametrize("budget", [300, 600, 2000, 8000])
def test_the_brief_keeps_its_budget_and_the_essentials(budget):
    note(
        "lessons.md",
        "".join(f"## 2030-01-{n % 28 + 1:02} Leçon {n}\n{'é ' * 50}\n\n" for n in range(200)) + LESSON,
    )
    cli("memory", "handoff", "retries", "--next", "Refunds")
    brief = cli("memory", "brief", "--budget", budget).out
    assert len(brief.encode()) <= budget and all(
        part in brief for part in ("Refunds", "Pin the base", "Left out")
    )


def test_brief_and_status_see_an_edit_whatever_state_their_cache_is_in(tmp_path):
    note("lessons.md", LESSON)
    for word in ("first", "other", "third"):
        note("lessons.md", f"{LESSON}\n## The {word} one\n[link]({word}.md)\n")
        assert word in cli("memory", "brief").out and word in cli("memory", "status").out
        for cached in (tmp_path / "cache/bmad-plus").iterdir():
            write(cached, cached.read_bytes().replace(b"Pin", b"Bin"))
        assert "Pin the" in cli("memory", "brief").out


def test_status_finds_each_kind_of_trouble(installed, brain):
    assert data("memory", "--check")["findings"] == []
    os.remove(f"{MEMORY}/patterns.md")
    note(
        "decisions.md",
        "## 2020-01-01 Old\nStatus: active\nSee [this](gone.md) and `src/gone.py`.\n"
        "<<<<<<< a\n=======\n>>>>>>> b\n",
    )
    note("lessons.md", f"{LESSON}\n{LESSON.replace('01-01', '02-01')}\n## Key\nghp_{'aB3' * 12}\n```\n")
    note("big.md", "words " * 50_000)
    note("sessions/2020-01-01-old.md", "# Old\nText.\n")
    write(brain / "identity.yaml", "a: [")
    write("a.py")
    commit()
    findings = data("memory", "status", "--check", code=1)["findings"]
    assert all(finding["remedy"] for finding in findings)
    assert {(f["check"], f["file"].rpartition("/")[2], f["line"]) for f in findings} == {
        ("missing", "patterns.md", 1),
        ("old decision", "decisions.md", 1),
        ("dead link", "decisions.md", 3),
        ("conflict", "decisions.md", 4),
        ("duplicate", "lessons.md", 1),
        ("recurring lesson", "lessons.md", 4),
        ("secret", "lessons.md", 8),
        ("malformed", "lessons.md", 9),
        ("oversized", "big.md", 1),
        ("old handoff", "2020-01-01-old.md", 1),
        ("malformed", "identity.yaml", 1),
    }
    assert f"{MEMORY}/decisions.md:4" in cli("memory", "status").out


def test_advice_alone_passes_the_check():
    note(
        "decisions.md",
        "## 2020-01-01 Old\nStatus: active\n`Node.js/Express.js`, `example.com/a.js`, f[0](x)\n",
    )
    assert {f["check"] for f in data("memory", "status", "--check")["findings"]} == {
        "missing",
        "old decision",
    }


def test_consolidate_keeps_the_richest_and_changes_nothing_unasked():
    note("lessons.md", f"{LESSON}\n{LESSON.replace('01-01', '01-02')}Use a digest instead.\n")
    before = tree(without=())
    (proposal,) = proposals()
    assert tree(without=()) == before
    cli("memory", "consolidate", "--apply", proposal["id"])
    assert "digest" in entries()[0]["text"] and (len(entries()), len(entries("--all"))) == (1, 2)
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


def test_a_lesson_that_another_project_shares_is_offered_to_the_brain(installed, brain, tmp_path):
    cli("install", "-d", tmp_path / "blog")
    write(tmp_path / "blog" / MEMORY / "lessons.md", f"{LESSON}Private detail.\n")
    note("lessons.md", LESSON)
    (proposal,) = proposals()
    assert proposal["kind"] == "promote" and "Private" not in str(proposal)
    cli("memory", "consolidate", "--apply", proposal["id"])
    assert "Pin the base image" in read(brain / "lessons.md") and entries() == []


def test_promote_shows_then_moves_with_a_pointer(installed, brain):
    note("lessons.md", LESSON)
    before = tree(), tree(brain)
    preview = cli("memory", "promote", "pin", code=1).out
    assert (
        all(part in preview for part in ("latest tag", "brain/lessons.md", "-y"))
        and (tree(), tree(brain)) == before
    )
    cli("memory", "promote", "pin", "--keep", "-y")
    assert len(entries()) == 1
    cli("memory", "promote", "pin", "-y")
    (shared,), (archived,) = entries("--scope", "brain"), entries("--all")
    assert "**Origin**: shop" in shared["text"] and shared["date"] == "2031-01-01"
    assert archived["status"] == "archived" and "Promoted to" in archived["text"]


def test_a_portfolio_brain_is_written_only_where_the_user_says(tmp_path):
    vault = write(tmp_path / "_brain/INDEX.md", "# Index\n").parent
    note("lessons.md", LESSON)
    assert (
        "INDEX.md" in cli("memory", "brief").out
        and "--to" in cli("memory", "promote", "pin", "-y", code=1).err
    )
    cli("memory", "promote", "pin", "-y", "--to", "../escape.md", code=1)
    cli("memory", "promote", "pin", "-y", "--to", "tech/docker.md")
    assert set(tree(vault)) == {"INDEX.md", "tech/docker.md"}


def test_export_is_whole_and_warns_about_git(installed):
    text = "## Fences\n````md\n```\ncode\n```\n````\n"
    note("lessons.md", text)
    commit()
    assert "git would pick up" in cli("memory", "export", cwd=".agents").err
    exported = read(f"bmad-brain-export-{date.today()}.md")
    assert (
        f"`````markdown\n{text}`````\n" in exported
        and "identity.yaml" in exported
        and "### projects/" in exported
    )
    cli("memory", "export", "--output", write("README.md", "Mine"), code=1)
    assert read("README.md") == "Mine"
    assert data("memory", "export")["file"].endswith(f"{date.today()}.md")
    edit(f"bmad-brain-export-{date.today()}.md", "## Brain", "My remark")
    assert data("memory", "export")["file"].endswith("-2.md")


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
