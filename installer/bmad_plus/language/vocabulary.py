"""The words by which people label their notes, in lower case without accents."""

import re
from functools import lru_cache
from itertools import pairwise

from bmad_plus.base.text import key, words
from bmad_plus.language import dates
from bmad_plus.language.known import READ
from bmad_plus.language.lists import grouped, phrases

STATUS_LABELS = phrases(lists.status_labels for lists in READ)
DATE_LABELS = phrases(lists.date_labels for lists in READ)
SUCCESSOR_LABELS = phrases(lists.successor_labels for lists in READ)
UPKEEP_LABELS = phrases(lists.upkeep_labels for lists in READ)
# An entry of any shape may be given these, so they have no say in how a file is cut or dated.
ADDED_LABELS = UPKEEP_LABELS | phrases(lists.index_labels for lists in READ)
# What the tool notes when it files an entry away.
REMARK_LABELS = UPKEEP_LABELS | SUCCESSOR_LABELS | phrases(lists.filing_labels for lists in READ)
# These say nothing about an entry's content.
FILING_LABELS = STATUS_LABELS | DATE_LABELS | REMARK_LABELS
TELLING_LABELS = (FILING_LABELS | phrases(lists.field_labels for lists in READ)) - ADDED_LABELS
FIELD_LABELS = TELLING_LABELS | ADDED_LABELS
SECTIONS = grouped(lists.sections for lists in READ)
NOTHING = phrases(lists.nothing for lists in READ)

COLLECTIONS = grouped(lists.many_entries for lists in READ)
_TYPES = {
    name: kind
    for name, kind in (grouped(lists.one_entry for lists in READ) | COLLECTIONS).items()
    if kind != "other"
}
_HANDOFF_WORDS = phrases(lists.handoffs for lists in READ)
_HANDOFF_COMPANIONS = phrases(lists.beside_handoffs for lists in READ)
_ABOUT_HANDOFFS = phrases(lists.about_handoffs for lists in READ)
# A line that the widespread memory-bank templates leave in every file.
TEMPLATE_STAMP = "log of updates made"


@lru_cache(maxsize=1024)
def label(text: str) -> str:
    """A heading or field name without its numbering and decoration."""
    return key(text[:120]).lstrip("0123456789 ")


def section_of(heading: str) -> str | None:
    parts = label(heading).split()
    # A remark may follow the name, as in "Next steps (in order)".
    return (
        SECTIONS.get(" ".join(parts))
        or SECTIONS.get(" ".join(parts[:3]))
        or SECTIONS.get(" ".join(parts[:2]))
    )


def name_words(name: str) -> list[str]:
    return words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]))


def type_named(name: str) -> str | None:
    return next((_TYPES[word] for word in name_words(name) if word in _TYPES), None)


def type_of_place(name: str) -> str | None:
    """The type that a file's or folder's name gives. "session-cookies" is about sessions, and is none."""
    named = type_named(name)
    if named != "session":
        return named
    others = [word for word in name_words(name) if _TYPES.get(word) != "session"]
    if dates.find(name) or all(word in _HANDOFF_COMPANIONS or word.isdigit() for word in others):
        return named
    if other_type := type_named(" ".join(others)):
        return other_type
    parts = name_words(name)
    is_numbered = any(_TYPES.get(word) == "session" and after.isdigit() for word, after in pairwise(parts))
    is_handoff = not _HANDOFF_WORDS.isdisjoint(parts) and _ABOUT_HANDOFFS.isdisjoint(parts)
    return named if is_numbered or is_handoff else None


def is_generic(heading: str) -> bool:
    """A heading such as "Decision", whose real title is on the next line."""
    return label(heading) in _TYPES
