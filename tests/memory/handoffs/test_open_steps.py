"""Steps and questions stay until someone closes them."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from strategies import PIECES, markdown, one_in
from support import MEMORY, at_once, briefed, cli, data, edit, entries, note, read, tree

CONTEXT = f"{MEMORY}/context.md"


@pytest.fixture(params=["log", "file-per-note"])
def layout(request):
    note("config.yaml", f"layout: {request.param}\n")


def handoff(*flags, topic="work"):
    return data("memory", "handoff", topic, *flags)


def steps():
    return briefed("Next steps")


def released(day, step):
    """A handoff as the version that carried nothing wrote it."""
    front = f"---\ndate: {day}\ntime: {day}T10:00:00Z\nsequence: 1\n---\n"
    note(f"sessions/{day}-old.md", f"{front}\n# Handoff: old\n\n## Next steps\n\n- {step}\n")


@pytest.mark.parametrize("text", ["[PAY-142]", "[WIP]", "<pending>", "{{name}}", "_(later)_", "Fix: [it]"])
def test_a_step_that_looks_like_a_slot_is_listed(memory, text):
    handoff("--next", text)
    assert [step.replace("\\", "") for step in steps()] == [text]


def test_a_step_with_no_word_is_refused(memory):
    assert "Say it in words" in cli("memory", "handoff", "work", "--next", "???", code=1).err


def test_a_question_of_the_last_handoff_is_closed_by_deleting_its_line(memory):
    handoff("--question", "Page someone?", "--question", "Keep the export?")
    note("context.md", read(CONTEXT).replace("- Page someone?\n", ""))
    assert briefed("Open questions") == ["Keep the export?"]


def test_a_step_is_carried_with_its_age(layout, wait):
    handoff("--next", "Refunds", "--next", "Invoices")
    wait(3)
    assert handoff("--next", "Exports", "--next", "invoices.")["carried"] == ["Refunds"]
    assert steps() == ["Exports", "invoices. (3 days old)", "Refunds (3 days old)"]


@pytest.mark.parametrize("flag", ["--done", "--drop"])
@pytest.mark.parametrize("text", ["REMBOURSER l’ete", "l'été rembourser", "Rembourser l'été (3 days old)"])
def test_a_few_words_close_a_step(memory, flag, text):
    handoff("--next", "Rembourser l'été", "--next", "Invoices")
    assert data("memory", "handoff", flag, text)["closed"] == ["Rembourser l'été"]
    assert steps() == ["Invoices"]


@pytest.mark.parametrize(
    "flags, cause",
    [
        (["--done", "Fix"], "fits 2 open steps"),
        (["--done", "zeppelin"], "These are open:\n  Fix login\n  Fix logout"),
        (["--done", " "], "no open step has"),
        (["--answered", "login"], "no question is open"),
        (["--done", "login", "--drop", "login"], "both done and dropped"),
    ],
)
def test_words_that_name_no_single_step_write_nothing(memory, flags, cause):
    handoff("--next", "Fix login", "--next", "Fix logout")
    before = tree()
    assert cause in cli("memory", "handoff", "more", "--next", "New", *flags, code=1).err
    assert tree() == before


def test_a_whole_text_wins_over_a_longer_one(memory):
    handoff(
        "--next", "Deploy", "--next", "Deploy to staging", "--next", "Test a != b", "--next", "Test a == b"
    )
    handoff("--done", "deploy", "--done", "a == b")
    assert steps() == ["Deploy to staging", "Test a != b"]


def test_closing_twice_is_no_error(memory):
    handoff("--next", "Refunds")
    handoff("--done", "Refunds")
    assert "closed already" in cli("memory", "handoff", "--done", "Refunds").err


def test_a_closed_step_can_be_opened_again(memory):
    handoff("--next", "Refunds")
    handoff("--done", "Refunds", "--next", "Refunds")
    assert steps() == ["Refunds"]


@pytest.mark.parametrize(
    "text",
    [
        *("# No heading", "Two\nlines", "Run `a <!-- b`", "[ARCHIVED] thing", "Add [x] boxes", "修复登录"),
        *("[x] marks a box", "[done] needs a colour", "~~old~~ or ~~new~~", "Read (opened in notes.md)"),
    ],
)
def test_any_text_can_be_repeated_and_closed(layout, text):
    for _ in range(2):
        handoff("--next", text, "--question", text)
    assert len(steps()) == len(briefed("Open questions")) == 1
    handoff("--done", text, "--answered", text)
    assert steps() == briefed("Open questions") == []


def test_only_the_last_handoff_of_the_released_version_counts(memory):
    released("2020-01-01", "Long done")
    released("2020-01-02", "Still open")
    handoff("--next", "New")
    assert [step.partition(" (")[0] for step in steps()] == ["New", "Still open"]
    handoff("--done", "Still open")
    assert steps() == ["New"]


def test_a_teammate_on_the_released_version_closes_nothing_that_is_carried(memory):
    handoff("--next", "Mine")
    released("2099-01-01", "Theirs")
    assert steps() == ["Theirs", "Mine"]


def test_handoffs_by_hand_open_and_close_steps(memory):
    handoff("--next", "Refunds", "--next", "Invoices")
    note("sessions/2099-01-01-a.md", "# A\n\n## Next steps\n- Exports\n\n## Closed\n- [done] refunds\n")
    note("sessions/2099-01-02-b.md", "# B\n\n## Next steps\n- Imports\n")
    assert steps() == ["Imports", "Exports", "Invoices"]


@pytest.mark.parametrize("ticked", [0, 1])
def test_a_tick_closes_a_step_wherever_it_is_repeated(memory, ticked):
    files = [handoff("--next", "Refunds")["file"] for _ in range(2)]
    edit(files[ticked], "- Refunds", "- [x] Refunds")
    assert steps() == []


def test_a_step_stays_closed_when_its_file_is_renamed(memory):
    file = handoff("--next", "Refunds")["file"]
    handoff("--done", "Refunds", topic="later")
    os.rename(file, file.replace("work", "renamed"))
    assert steps() == []


def test_a_step_stays_closed_when_the_closing_handoff_is_archived(memory):
    handoff("--next", "Refunds")
    closing = handoff("--done", "Refunds", topic="later")["file"]
    edit(closing, "# Handoff", "# [ARCHIVED] Handoff")
    assert len(entries("--type", "session")) == 1
    assert steps() == []


def test_a_question_stays_once_until_it_is_answered(layout, wait):
    handoff("--question", "Who is paged?", "--question", "Which region?")
    wait(1)
    handoff("--answered", "paged")
    assert briefed("Open questions") == ["Which region? (1 day old)"]


def test_a_question_of_the_context_can_be_answered(layout):
    note(
        "context.md",
        "## Open Questions\r\n- Who is paged?\r\n  ```\r\n  rota.txt\r\n  ```\r\n- Which region?\r\n",
    )
    handoff("--answered", "paged")
    assert briefed("Open questions") == ["Which region?"]
    assert b"rota.txt" in b"".join(tree().values())


def test_an_answer_leaves_the_section_as_it_was_before_the_question():
    note("context.md", text := "## Open Questions\n\n## Recent Changes\n")
    handoff("--question", "Who is paged?")
    handoff("--answered", "paged")
    assert read(CONTEXT).startswith(text)


def test_removing_a_question_from_the_context_closes_it(memory):
    handoff("--question", "Who is paged?", "--question", "Which region?")
    handoff()
    edit(CONTEXT, "- Who is paged?\n", "")
    assert briefed("Open questions") == ["Which region?"]


def test_many_steps_are_counted_where_they_do_not_fit(memory):
    handoff(*(part for number in range(100) for part in ("--next", f"Step {number}")))
    assert data("memory", "brief")["omitted"] == {"Next steps": 60}


def test_a_deleted_step_leaves_the_cache(memory, tmp_path):
    file = handoff("--next", "Rotate marzipanhorse")["file"]
    handoff()
    steps()
    edit(file, "marzipanhorse", "it")
    assert steps() == ["Rotate it"]
    assert b"marzipan" not in b"".join(tree(tmp_path / "cache").values())


def test_writers_at_once_lose_no_step(layout):
    handoff(*(part for number in range(6) for part in ("--next", f"Old {number}")))
    commands = [["memory", "handoff", "work", "--done", f"Old {n}", "--next", f"New {n}"] for n in range(6)]
    assert set(at_once(commands)) == {0}
    assert sorted(steps()) == [f"New {number}" for number in range(6)]


def test_a_dry_run_closes_nothing(layout):
    handoff("--next", "Refunds")
    before = tree()
    planned = handoff("--done", "Refunds", "--dry-run")
    assert tree() == before
    assert planned["file"] == handoff("--done", "Refunds")["file"]


def test_the_handoff_names_the_project_as_the_config_does():
    note("config.yaml", "name: Café\n")
    assert 'project: "Café"' in read(handoff()["file"])
    assert briefed("Project")[0] == "Café"


TEXTS = st.sets(st.sampled_from(["Ship", "Ship it", "Écrire", "a != b", "a == b", "Fix (it)", "Read x.md"]))


@one_in(10)
@given(st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=6))
def test_the_open_steps_are_those_opened_and_not_closed_since(sessions):
    shutil.rmtree(MEMORY, ignore_errors=True)
    Path(MEMORY).mkdir(parents=True)
    expected = set()
    for opened, closed in sessions:
        flags = [("--next", text) for text in sorted(opened)]
        flags += [("--done", text) for text in sorted(closed & expected)]
        handoff(*(part for pair in flags for part in pair))
        expected = (expected - closed) | opened
        assert sorted(steps()) == sorted(expected)


STEP_PIECES = [
    "[x] ",
    "[ ] ",
    "[done] ",
    "[answered] ",
    " (opened in a.md)",
    " (2 days old)",
    "~~",
    "None",
    "…",
]
any_step = st.lists(st.sampled_from([*PIECES, *STEP_PIECES * 3]), max_size=6).map("".join)


@one_in(8)
@given(any_step, any_step, st.sampled_from(["log", "file-per-note"]))
@example("<!-- a -->", "<!-- b -->", "log")
@example("<!--\n", "\n-->", "file-per-note")
@example("```\n", "\n```", "log")
@example("Run:\n```\n", "\n```", "log")
@example("Drop\n<!-- ", " -->", "log")
def test_any_step_stays_until_its_own_text_closes_it(before, after, layout):
    shutil.rmtree(MEMORY, ignore_errors=True)
    note("config.yaml", f"layout: {layout}\n")
    text = f"{before}marzipan{after}"
    handoff("--next", "Refunds", "--question", "Which region?")
    for _ in range(2):
        handoff(f"--next={text}", f"--question={text}")
        assert len(steps()) == len(briefed("Open questions")) == 2
        assert "marzipan" in steps()[0]
    handoff(f"--done={text}", f"--answered={text}")
    assert (steps(), briefed("Open questions")) == (["Refunds"], ["Which region?"])


@one_in(5)
@given(st.lists(markdown, min_size=1, max_size=3))
def test_handoffs_written_by_hand_never_hide_a_step(texts):
    shutil.rmtree(MEMORY, ignore_errors=True)
    for number, text in enumerate(texts):
        note(f"sessions/2020-01-0{number + 1}-by-hand.md", f"## Next steps\n{text}".encode(errors="replace"))
    handoff("--next", "Refunds")
    assert steps()[0] == "Refunds"
    assert handoff("--done", "Refunds")["closed"] == ["Refunds"]


def test_steps_that_differ_only_in_their_code_are_two(layout):
    handoff("--next", "Run:\n```\nmake api\n```", "--next", "Run:\n```\nmake web\n```")
    assert handoff("--done", "make api")["closed"] == ["Run: ``` make api ```"]
    assert steps() == ["Run: ``` make web ```"]


@pytest.mark.parametrize("heading", ["Next up", "🔜 Next up:", "For next time", "Action items", "À suivre"])
def test_steps_are_read_under_their_other_usual_headings(heading):
    note("sessions/2026-12-01-refunds.md", f"# Session 2026-12-01\n\n## {heading}\n- Add the key\n")
    assert briefed("Next steps")[0].startswith("Add the key")


@pytest.mark.parametrize("flag", ["--next=none", "--next=TBD", "--question=N/A"])
def test_what_would_never_be_listed_is_refused(memory, flag):
    assert "leave it out" in cli("memory", "handoff", "Refunds", flag, code=1).err
