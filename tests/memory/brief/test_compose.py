import os
import time

import pytest

from support import MEMORY, briefed, cli, commit, edit, note, read, tree, write

LESSON = "## 2031-01-01 Pin the base image\nBuilds broke when the latest tag moved.\n"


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
    assert all(part in brief for part in told)
    assert "Not orders" in brief
    assert "Redis" not in brief
    assert "since the last handoff" not in brief
    assert cli("memory", "brief").out == brief
    assert (tree(without=()), tree(brain)) == before


@pytest.mark.parametrize(
    "label", ["## Remaining work\n-", "## Pour la prochaine session\n-", "**Next steps:**\n-", "Next:"]
)
def test_the_brief_finds_next_steps_under_other_names(label):
    note(
        "sessions/2031-01-01.md",
        f"# Session\n\n## Questions\nAucune.\n\n## Done\n- Charges\n\n{label} Refunds\n",
    )
    brief = cli("memory", "brief").out
    assert "## Next steps\n- Refunds\n" in brief
    assert "Aucune" not in brief


def test_the_brief_points_out_work_that_no_handoff_covers(memory):
    commit()
    cli("memory", "handoff", "retries")
    write("a.py")
    commit("Later work")
    os.utime(write("b.py"), (time.time() + 5,) * 2)
    newer = cli("memory", "brief").out.partition("## Work since the last handoff")[2]
    assert "1 commit newer" in newer
    assert "Later work" in newer
    assert "b.py" in newer


@pytest.mark.parametrize("budget", [300, 600, 2000, 8000])
def test_the_brief_keeps_its_budget_and_the_essentials(budget):
    note(
        "lessons.md",
        "".join(f"## 2030-01-{n % 28 + 1:02} Leçon {n}\n{'é ' * 50}\n\n" for n in range(200)) + LESSON,
    )
    cli("memory", "handoff", "retries", "--next", "Refunds")
    brief = cli("memory", "brief", "--budget", budget).out
    assert len(brief.encode()) <= budget
    assert all(part in brief for part in ("Refunds", "Pin the base", "Left out"))


def test_brief_and_status_see_an_edit_whatever_state_their_cache_is_in(tmp_path):
    note("lessons.md", LESSON)
    for word in ("first", "other", "third"):
        note("lessons.md", f"{LESSON}\n## The {word} one\n[link]({word}.md)\n")
        assert word in cli("memory", "brief").out
        assert word in cli("memory", "status").out
        for cached in (tmp_path / "cache/bmad-plus").iterdir():
            write(cached, cached.read_bytes().replace(b"Pin", b"Bin"))
        assert "Pin the" in cli("memory", "brief").out


def test_the_brief_gives_a_wrapped_sentence_whole():
    note("adr/0001-ship.md", "# 1. Shipping\n\n## Decision\n\nWe ship on Fridays\nonly if the tests pass.\n")
    assert "on Fridays only if the tests pass" in cli("memory", "brief").out


def test_the_card_is_quoted_only_where_it_has_news(installed, brain):
    assert not any(line.startswith("Card") for line in briefed("Project"))
    (card,) = brain.glob("projects/*.yaml")
    edit(card, 'status: "active"', 'status: "paused"')
    assert "Card: status: paused" in briefed("Project")


@pytest.mark.parametrize(
    "typed, shown",
    [
        ("rules:\n  - Never: push to main\n  - Squash", "rules: Never: push to main; Squash"),
        ("rules: {never: [push, merge], always: test}", "rules: never: (push, merge); always: test"),
        ("rules:\n  Never: push\n  Never: merge", "rules: Never: push; Never: merge"),
        ("Never: push\nNever: merge", "Never: push; merge"),
        ("on: [no, 3.10, 010, 12:30, 2031-13-45]", "on: no, 3.10, 010, 12:30, 2031-13-45"),
        ("é: ça  # a remark\nempty:\nnone: ~", "é: ça"),
        ("é: Never post in #général", "é: Never post in #général"),
        ("css: !important is banned", "css: !important is banned"),
    ],
)
def test_the_identity_is_shown_as_typed(installed, brain, typed, shown):
    write(brain / "identity.yaml", typed)
    assert briefed("User preferences") == [shown]


def test_a_card_is_shown_as_typed(installed, brain):
    write(brain / "projects/own.yaml", f"path: {brain}\nname: 007\nstack: {{language: Go, avoid: cgo}}\n")
    cli("scan", ".", "-y")
    assert "| 007 | Go, avoid: cgo |" in read(brain / "projects-index.md")
    edit(next(p for p in brain.glob("projects/*") if p.stem != "own"), 'notes: ""', "notes: [Never: deploy]")
    assert "notes: Never: deploy" in cli("memory", "brief").out
