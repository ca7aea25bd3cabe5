"""Tell from its words what a heading, a field's label or a file's name stands for.

All the sets of labels are in lower case and without accents, as `bare_label` gives them.
"""

import re
from functools import lru_cache
from itertools import pairwise

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import key, words
from bmad_plus.language import dates
from bmad_plus.language.lists import grouped, phrases
from bmad_plus.language.words import WORDS

STATUS_LABELS = phrases(WORDS.status_labels)
DATE_LABELS = phrases(WORDS.date_labels)
SUCCESSOR_LABELS = phrases(WORDS.successor_labels)
UPKEEP_LABELS = phrases(WORDS.upkeep_labels)
# An entry of any shape may be given these, so they have no say in how a file is cut or dated.
ADDED_LABELS = UPKEEP_LABELS | phrases(WORDS.index_labels)
# What the tool notes when it files an entry away.
REMARK_LABELS = UPKEEP_LABELS | SUCCESSOR_LABELS | phrases(WORDS.filing_labels)
# These say nothing about an entry's content.
FILING_LABELS = STATUS_LABELS | DATE_LABELS | REMARK_LABELS
# A line or a heading with one of these is a sign of an entry.
ENTRY_LABELS = (FILING_LABELS | phrases(WORDS.field_labels)) - ADDED_LABELS
FIELD_LABELS = ENTRY_LABELS | ADDED_LABELS
SECTIONS = grouped(WORDS.sections)
NOTHING = phrases(WORDS.nothing)

COLLECTIONS = grouped(WORDS.many_entries)
_TYPES = {name: kind for name, kind in (grouped(WORDS.one_entry) | COLLECTIONS).items() if kind != "other"}
_HANDOFF_WORDS = phrases(WORDS.handoffs)
_HANDOFF_COMPANIONS = phrases(WORDS.beside_handoffs)
_ABOUT_HANDOFFS = phrases(WORDS.about_handoffs)
# A line that the widespread memory-bank templates leave in every file.
TEMPLATE_STAMP = "log of updates made"

SAMPLES = phrases(WORDS.sample_headings)
NAVIGATION = phrases(WORDS.navigation_headings)
OPENINGS = phrases(WORDS.opening_headings)
SUMMARIES = phrases(WORDS.summary_headings)
CLOSINGS = phrases(WORDS.closing_headings)
OTHER_DATES = phrases(WORDS.other_dates)
_UNDECIDED = phrases(WORDS.undecided)
CORE_PARTS = phrases(WORDS.core_parts)
_PARTS = CORE_PARTS | ENTRY_LABELS | phrases(WORDS.other_parts)
_OPTIONS = phrases(WORDS.options)
_AMENDMENTS = phrases(WORDS.amendments)
_QUESTION_WORDS = tuple(f"{word} " for word in phrases(WORDS.question_words))
_CONTAINERS = phrases(WORDS.containers)
_QUALIFIERS = phrases(WORDS.qualifiers)
_PREPOSITIONS = phrases(WORDS.prepositions)
_ARTICLES = phrases(WORDS.articles)
_ORDERS = phrases(WORDS.orders)
_VERBS = phrases(WORDS.verbs)
_GATHERINGS = phrases(WORDS.gatherings)
_GUIDE_WORDS = phrases(WORDS.guide_words)
_SELF_WORDS = phrases(WORDS.self_words)
_BESIDE_GUIDE_WORDS = phrases(WORDS.beside_guide_words)
_SLOT_WORDS = phrases(WORDS.slot_words)
_BESIDE_A_SLOT = _SLOT_WORDS | DATE_LABELS | _ARTICLES | _PREPOSITIONS
_BESIDE_NOTHING = phrases(WORDS.so_far) | _SELF_WORDS | COLLECTIONS.keys() | _TYPES.keys()
_SELF_DESCRIPTIONS = phrases(WORDS.self_descriptions)

_KNOWLEDGE_TYPES = ("decision", "lesson", "pattern")
_KNOWLEDGE = frozenset(word for word, kind in COLLECTIONS.items() if kind in _KNOWLEDGE_TYPES)
_SHORTEST_COMPOUNDED = 10
# German and Chinese write "architecture decisions" as one word.
_COMPOUND_ENDINGS = tuple(
    word for word in _KNOWLEDGE if len(word) >= _SHORTEST_COMPOUNDED or word >= "\u3040"
)
_MOST_WORDS_IN_A_NAME = 5
_MOST_WORDS_IN_A_PART = 4
_DESCRIPTION_WITHIN = 160  # characters
_SEPARATOR = verbose(r"\s[-–—|·/]\s | [:：(（]")
_CODE = verbose(r"""\W{0,3} (?:
        [A-Z]{1,6} (?: -[A-Z\d]{1,8} )? [-‑_] \d+  # DEC-12, LRN-20310102-001
      | (?: ADR | RFC | [DL] ) [ ]? \#? \d+        # ADR 12, D3
      | (?P<word> [^\W\d]{2,14} ) [-_ ] \#? \d+    # Lesson 4
    ) \b""")
_UNFILLED_CODE = regex(r"[A-Z]{1,6}-(?=[XNY]{2})")
_PLACEHOLDER_WORD = regex(
    r"[yajг]{4}(?:mmdd)?|mm|dd|jj|tt|gg|мм|дд|hh|ss|x+|n+|id|number|short|brief|here|court|corto|breve"
)


@lru_cache(maxsize=1024)
def bare_label(text: str) -> str:
    """Return a heading or a field's name without its numbering, decoration, capitals and accents."""
    return key(text[:120]).lstrip("0123456789 ")


def section_of(heading: str) -> str | None:
    """Return the section of `context.md` or of a handoff that the heading names, such as "next"."""
    parts = bare_label(heading).split()
    # A remark may follow the name, as in "Next steps (in order)".
    names = (" ".join(parts[:length]) for length in (len(parts), 3, 2))
    return next(filter(None, map(SECTIONS.get, names)), None)


def name_words(name: str) -> list[str]:
    """Return the words of a name, which may be in camel case."""
    return words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]))


def type_named(name: str) -> str | None:
    """Return the type of note that any word of the name stands for."""
    return next((_TYPES[word] for word in name_words(name) if word in _TYPES), None)


def type_of_place(name: str) -> str | None:
    """Return the type that a file's or folder's name gives. "session-cookies" names no handoff."""
    named = type_named(name)
    if named != "session":
        return named
    others = [word for word in name_words(name) if _TYPES.get(word) != "session"]
    if dates.find_date(name) or all(word in _HANDOFF_COMPANIONS or word.isdigit() for word in others):
        return named
    if other_type := type_named(" ".join(others)):
        return other_type
    parts = name_words(name)
    is_numbered = any(_TYPES.get(word) == "session" and after.isdigit() for word, after in pairwise(parts))
    is_handoff = not _HANDOFF_WORDS.isdisjoint(parts) and _ABOUT_HANDOFFS.isdisjoint(parts)
    return named if is_numbered or is_handoff else None


def is_generic(heading: str) -> bool:
    """Whether the heading only names a type, as "Decision" does. The real title is then below it."""
    return bare_label(heading) in _TYPES


def has_code(text: str) -> bool:
    """Whether the text opens with the code of an entry in a series: "ADR-12", "D3" or "Lesson 4"."""
    found = _CODE.match(text)
    return found is not None and (not found["word"] or names_a_type(found["word"]))


def is_sentence(parts: list[str]) -> bool:
    return bool(parts) and (parts[0] in _ORDERS or not _VERBS.isdisjoint(parts))


@lru_cache(maxsize=256)
def names_collection(heading: str, is_title: bool = False) -> bool:
    """Whether a heading names a list, as "Older decisions" does and "Fix the memory leak" does not.

    A file's title is allowed more: "Kiln memory", or "Kiln controller firmware — decision log".
    """
    parts = name_words(heading)
    if not any(word in COLLECTIONS or _is_knowledge(word) for word in parts) or has_code(heading):
        return False
    if not is_title and (len(parts) > _MOST_WORDS_IN_A_NAME or is_sentence(parts)):
        return False
    pieces = _SEPARATOR.split(heading[: dates.MOST_READ])
    return any(_names_a_list(name_words(piece), is_title) for piece in pieces)


def is_only_a_collection(name: str) -> bool:
    """Whether a name is like "Decision log" or `lessons-2`. "Logging conventions" also has a subject."""
    parts = name_words(name)
    lists = [word for word in parts if word in COLLECTIONS or _is_knowledge(word)]
    return bool(lists) and all(word in lists or _is_qualifier(word) for word in parts)


def names_knowledge(text: str) -> bool:
    """Whether the text's opening speaks of decisions, lessons or patterns, in the plural."""
    return any(map(_is_knowledge, name_words(text[:_DESCRIPTION_WITHIN])))


def describes_the_file(text: str) -> bool:
    """Whether the text opens like "This file records what we decide"."""
    opening = f" {key(text[:_DESCRIPTION_WITHIN])} "
    return any(
        f" {phrase} " in opening or (phrase >= "\u3040" and phrase in opening)
        for phrase in _SELF_DESCRIPTIONS
    )


def says_none_yet(text: str) -> bool:
    """Whether a text only keeps a place, as "TBD" and "No decisions yet" do."""
    said = (word for word in words(text[:_DESCRIPTION_WITHIN]) if word not in _BESIDE_NOTHING)
    return " ".join(said) in NOTHING


def is_a_guide(label: str) -> bool:
    """Whether a heading is about writing entries, as "How to add a lesson" is."""
    parts = label.split()
    if _GUIDE_WORDS.isdisjoint(parts):
        return False
    subjects = [word for word in parts if word not in _GUIDE_WORDS and word not in _BESIDE_GUIDE_WORDS]
    own = [word for word in subjects if word in _SELF_WORDS or names_a_type(word)]
    return bool(own) and all(word in own or word in COLLECTIONS for word in subjects)


def is_undecided(heading: str) -> bool:
    """Whether a heading is like "Pending" or "Open decisions", and unlike "Open the kiln at noon"."""
    name = bare_label(heading.partition("(")[0]).split()
    return " ".join(word for word in name if word not in COLLECTIONS and word not in _TYPES) in _UNDECIDED


def names_a_type(word: str) -> bool:
    return type_named(word) in _KNOWLEDGE_TYPES


def is_placeholder(heading: str) -> bool:
    """Whether a heading waits to be filled in, as "ADR-NNN: Title" and "[Date] - [Short title]" do."""
    parts = words(_UNFILLED_CODE.sub("", heading))
    if _SLOT_WORDS.isdisjoint(parts) or "](" in heading:
        return False
    is_marked = (
        re.search(r"[\[<{] | YYYY | AAAA | JJJJ | ГГГГ | \b[XN]{2,}\b", heading, re.VERBOSE) is not None
    )
    return is_marked and all(
        word in _BESIDE_A_SLOT or _PLACEHOLDER_WORD.fullmatch(word) or names_a_type(word) for word in parts
    )


def mentions_gathering(heading: str) -> bool:
    return not _GATHERINGS.isdisjoint(words(heading))


def is_only_an_occasion(heading: str) -> bool:
    """Whether a heading says when and not what, as "Sprint 12" and "March 2031" do."""
    parts = words(heading)
    is_month = dates.YEAR.search(heading) is not None
    if not is_month and _GATHERINGS.isdisjoint(parts):
        return False
    return all(
        word.isdigit() or word in _GATHERINGS or word in _PREPOSITIONS or (is_month and word in dates.MONTHS)
        for word in parts
    )


def asks(heading: str) -> bool:
    """Whether a heading opens with a question word, as "What we tried" does."""
    return heading[:1].isalpha() and f"{bare_label(heading)} ".startswith(_QUESTION_WORDS)


def part_named(heading: str) -> str | None:
    """Return the part of a record that a heading names: "context" for "Context of the move"."""
    label = bare_label(heading)
    if label in _PARTS:
        return label
    if is_an_option(label):
        return "option"
    name, *remark = _SEPARATOR.split(heading, maxsplit=1)
    parts = bare_label(name).split()
    if len(parts) > 1 and parts[0] in _ARTICLES:
        del parts[0]
    if " ".join(parts) in _PARTS:
        return " ".join(parts)
    is_short = 0 < len(parts) <= _MOST_WORDS_IN_A_PART and not remark and not is_sentence(parts)
    return parts[0] if is_short and parts[0] in CORE_PARTS and not has_code(heading) else None


def is_an_option(label: str) -> bool:
    """Whether a label is like "Option B: tabs", and unlike "Option parsing"."""
    first, second, *_ = [*label.split(), "", ""]
    return first in _OPTIONS and (len(second) == 1 or second.isdigit())


def is_an_amendment(title: str) -> bool:
    """Whether a title is like "Update" or "Amendment 2: shorter firings", and unlike "Update the kiln"."""
    name = [word for word in words(_SEPARATOR.split(title, maxsplit=1)[0]) if not word.isdigit()]
    return " ".join(name) in _AMENDMENTS


def _is_knowledge(word: str) -> bool:
    return word in _KNOWLEDGE or word.endswith(_COMPOUND_ENDINGS)


def _names_a_list(parts: list[str], is_title: bool) -> bool:
    if len(parts) > _MOST_WORDS_IN_A_NAME or is_sentence(parts):
        return False
    for position, word in enumerate(parts):
        if position and word in _ARTICLES:  # "Shorten the history"
            return False
        if _is_knowledge(word):
            return True
        if word not in COLLECTIONS:
            continue
        following = [other for other in parts[position + 1 :] if not _is_qualifier(other)]
        ends_the_name = not following or parts[position + 1] in _PREPOSITIONS
        if word not in _CONTAINERS and ends_the_name:
            return True
        if is_title and ends_the_name and _PREPOSITIONS.isdisjoint(parts[:position]):
            return True
    return is_only_a_collection(" ".join(parts))


def _is_qualifier(word: str) -> bool:
    return word in _QUALIFIERS or word.isdigit() or is_generic(word)
