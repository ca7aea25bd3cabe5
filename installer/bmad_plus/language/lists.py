"""Read a word list, which holds the phrases of all languages for one idea.

Commas separate phrases. English comes first, and each other language follows under its code, as in
"by, since; fr: par, depuis; de: durch". Letter case and accents do not count.
"""

from collections.abc import Mapping

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import fold

_BETWEEN_PHRASES = regex(r", ?|; [a-z]{2}: ")


def as_written(text: str) -> list[str]:
    """Return the phrases of a list, in order and with their accents."""
    return _BETWEEN_PHRASES.split(" ".join(text.split()))


def phrases(text: str) -> frozenset[str]:
    """Return the phrases of a list, in the form that `text.key` gives."""
    return frozenset(as_written(fold(text).replace("'", " ").replace("-", " ")))


def grouped(table: Mapping[str, str]) -> dict[str, str]:
    """Map each phrase to the name of its group."""
    return {phrase: group for group, text in table.items() for phrase in phrases(text)}


def any_of(text: str) -> str:
    """Return a regular expression that matches any phrase of a list."""
    return "|".join(as_written(text)).replace(" ", r"\s+")
