"""Which notes the brief spends its room on."""

import pytest

from support import cli, commit, note, write

OLD = "## 2020-01-01 — Keep every line of the image\n- **Lesson**: Builds broke; see `Dockerfile`.\n\n"
WHY = "It was learned at some cost, and there is a good deal more to say about it than its title does. "


@pytest.fixture
def crowded():
    write("Dockerfile", "FROM scratch\n")
    for kind in ("lesson", "decision"):
        recent = "".join(f"## 2024-01-01 — Spacing {kind} number {n} of many\n{WHY}\n\n" for n in range(150))
        note(f"{kind}s.md", (OLD if kind == "lesson" else "") + recent)
    commit()


def brief(*flags):
    return cli("memory", "brief", *flags).out


@pytest.mark.parametrize(
    "act",
    [
        lambda: cli("memory", "handoff", "Tidy", "--next", "Drop what is unneeded in Dockerfile"),
        lambda: note("context.md", "## Current Focus\nRemoving lines from the image\n"),
        lambda: write("Dockerfile", "FROM nothing\n"),
    ],
)
def test_an_old_note_that_bears_on_the_work_comes_before_the_newest(crowded, act):
    assert "Keep every line" not in brief()
    act()
    assert "Builds broke" in brief()
    assert "Keep every line" in brief("--budget", "900")


def test_a_pinned_note_comes_first(crowded):
    note("patterns.md", "## 2019-01-01 — Ask before a deploy\nAlways.\n- **Pinned**: yes\n")
    assert brief("--budget", "400").split("\n## ")[1].startswith("Pinned\n- 2019-01-01 Ask before a deploy")


def test_a_long_context_leaves_room_for_ten_lessons(crowded):
    headings = (
        "Project Identity",
        "Current Focus",
        "Next Steps",
        "Open Questions",
        "Known Issues",
        "Architecture",
    )
    points = "".join(f"- Point {n}. {'Much text goes here. ' * 40}\n" for n in range(12))
    note("context.md", "".join(f"## {heading}\n{points}\n" for heading in headings))
    assert brief().count("Spacing lesson") >= 10


def test_many_notes_get_titles_and_few_get_their_gists(crowded):
    assert brief().count("Spacing") > 80
    assert brief("--budget", "80000").count("learned at some cost") == 300


@pytest.mark.parametrize(
    "outdated",
    [
        "## Archive — 2026-07-13\nStop firing.\n### Next steps\n- Stop firing.\n",
        "## [ARCHIVED] Known Issues\n- Stop firing.\n",
        "## Archive Sam — 2026-03-13\nStop firing.\n",
        "## Archive Sam\nStop firing.\n",
        "## Archive Kenji\nStop firing.\n",
        "## Archive Oliver — 2026-03-13\nStop firing.\n",
        "## Archive précédente\nStop firing.\n",
        "## Known Issues\n- [ARCHIVED] Stop firing.\n- ~~Stop firing.~~\n### Archived\n- Stop firing.\n",
        "## Known Issues\n<<<<<<< Stop\n- Ours\n||||||| base\n- Stop.\n=======\n- Theirs\n>>>>>>> Stop\n",
    ],
)
def test_what_no_longer_holds_is_not_the_state_of_things(outdated):
    note("context.md", f"## Architecture Notes\n- One kiln.\n\n## Archive Format\nA tarball.\n\n{outdated}")
    shown = brief()
    assert "One kiln." in shown
    assert "A tarball." in shown
    assert "Stop" not in shown
    assert "====" not in shown


@pytest.mark.parametrize(
    "topic",
    [
        "Archive Uploader",
        "Archive Validator",
        "Archive Endpoints",
        "Archive Sync",
        "Archives Page",
        "Archive Uploader (2026)",
        "Archived orders page",
    ],
)
def test_a_topic_that_starts_like_an_archive_is_the_state_of_things(topic):
    note("context.md", f"## Current Focus\nRefunds.\n\n## {topic}\nIt retries twice.\n")
    assert "It retries twice." in brief()


def test_a_row_is_shown_with_its_topic(memory):
    note("decisions.md", "| # | Topic | Decision |\n|---|---|---|\n| 1 | Who opens | The manager |\n")
    assert "Who opens: The manager" in cli("memory", "brief").out
