"""Choose the entries that are worth scoring."""

import re
from collections import defaultdict
from datetime import date, timedelta

from bmad_plus.catalogue.fulltext import Finder, Group
from bmad_plus.language.dates import DAYS_TO_REPORT
from bmad_plus.notes.entry import NoteType
from bmad_plus.search.question import Question

_RECENT_EVENT_DAYS = 90
_LITERALS_CHECKED_PER_PLACE = 10  # most of those that hold one do so inside a longer word


def holds(text: str, literal: str) -> bool:
    """Whether the text has this very term, and not just as part of a longer word."""
    before = r"(?<!\w)" if literal[0].isalnum() else ""
    after = r"(?!\w)" if literal[-1].isalnum() else ""
    return re.search(before + re.escape(literal) + after, text.lower()) is not None


def find(finder: Finder, question: Question, today: date, count: int) -> dict[int, list[int]]:
    """Entries by number, each with its passages that matched."""
    found: dict[int, list[int]] = {}
    if question.is_browsing:
        group = _period(question)._replace(types=frozenset(map(NoteType, question.kinds)))
        found = {number: [] for number in finder.newest(group, count)}
    for literal in question.literals:
        for number in finder.newest(Group(), _LITERALS_CHECKED_PER_PLACE * count, holding=literal):
            if holds(finder.text(number), literal):
                found[number] = []
    return found | _by_words(finder, question, today, count) if question.words else found


def _by_words(finder: Finder, question: Question, today: date, count: int) -> dict[int, list[int]]:
    terms = [term for word in question.words for term in word.variants]
    hits = finder.hits(terms, Group(), count)
    # Each group gets its own places, so that a crowd of one kind cannot push out another.
    groups = [_period(question)] if question.period else []
    if len(hits) == count and any(hit.type == NoteType.EVENT for hit in hits):
        recently = str(today - timedelta(_RECENT_EVENT_DAYS))
        groups.append(Group(types=frozenset(NoteType) - {NoteType.EVENT}))
        groups.append(Group(first_day=recently, types=frozenset({NoteType.EVENT})))
    for group in groups:
        hits += finder.hits(terms, group, count)
    found = defaultdict(list)
    for hit in hits:
        found[hit.number].append(hit.passage)
    return found


def _period(question: Question) -> Group:
    if question.period is None:
        return Group()
    margin = timedelta(0 if question.is_browsing else DAYS_TO_REPORT)
    return Group(str(question.period.first), str(question.period.last + margin))
