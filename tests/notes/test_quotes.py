import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmad_plus.notes import quotes


def is_known(text, output):
    words = quotes.words_of(output)
    stored = [quote for quote in quotes.find_quotes(text) if quotes.lookup_word(quote) in words]
    return any(quotes.is_error_in(quote, f" {' '.join(words)} ") for quote in stored)


@pytest.mark.parametrize(
    "text, output",
    [
        ('It says "database is locked".', "sqlite3.OperationalError: Database is\n locked"),
        ("Il dit « connexion refusée par le serveur ».", "Erreur : connexion refusée par le serveur"),
        ("```\n$ make\nfatal: bad object HEAD\n```\n", "\x1b[31mfatal\x1b[0m: bad object HEAD"),
        ("- **Error**: no space left on device", "cp: No space left on device"),
        ("`Cannot find module '<name>' from`", "Cannot find module 'zod/mini' from a.js"),
        ("`the lock of the ledger timed out after 30 s`", "the lock of the ledger timed out after 45 s"),
        ("`ERR_PNPM_OUTDATED_LOCKFILE`", " ERR_PNPM_OUTDATED_LOCKFILE  Cannot install"),
    ],
)
def test_a_quoted_error_is_recognised(text, output):
    assert is_known(text, output)


@pytest.mark.parametrize(
    "text, output",
    [
        ("The database is locked at night.", "database is locked"),
        ("`TypeError`, `not found` and `src/app/models.py`", "src/app/models.py: TypeError: not found"),
        ("`failed with status code 429`", "failed with status code 500"),
        ("`ECONNREFUSED 127.0.0.1:5432`", "ECONNREFUSED 127.0.0.1:6379"),
    ],
)
def test_a_topic_or_another_error_is_not(text, output):
    assert not is_known(text, output)


@given(st.text("ab1 `\"'\n>…<{}$é"), st.text())
def test_any_quote_can_be_matched(text, output):
    assert is_known(text, output) in (True, False)
    assert not any(quotes.names_command(quote, ["other"]) for quote in quotes.find_quotes(text))
