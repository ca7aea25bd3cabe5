"""Recall says what the notes lack."""

import pytest

from support import cli, data, note, recalled


@pytest.fixture(autouse=True)
def notes():
    note(
        "decisions.md",
        "## Mask payment data\nLocks guard the price, in every color, for the whole project.\n",
    )


def test_the_words_that_no_note_has_are_named_before_the_results():
    question = "Which payment Provider did we choose last week?"
    assert data("memory", "recall", question)["unmatched"][0] == "Provider"
    assert cli("memory", "recall", question).out.startswith("No note has 'Provider'")
    assert data("memory", "recall", "what did we decide about masking payments")["unmatched"] == []


@pytest.mark.parametrize("word", ["mocks", "prize", "whale"])
def test_a_real_word_is_no_typo(word):
    answer = data("memory", "recall", word)
    assert answer["results"] == []
    assert answer["unmatched"] == [word]


@pytest.mark.parametrize("word", ["paymnet", "colour", "projet"])
def test_a_typo_or_another_spelling_is_mended_and_that_is_said(word):
    answer = data("memory", "recall", word)
    assert answer["count"] == 1
    assert "was read as" in answer["message"]


def test_keywords_weigh_like_a_title():
    cli("memory", "add", "lesson", "Third one", "--body", "We saw the outage there.")
    cli(
        "memory",
        "add",
        "lesson",
        "Fourth one",
        "--body",
        "We saw much more than that.",
        "--keywords",
        "outage",
    )
    assert "Fourth one" in recalled("outage")[0]
