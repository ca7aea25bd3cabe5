"""Find entries that say the same thing, without comparing all pairs."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import combinations

from bmad_plus.base.text import key, words
from bmad_plus.language import terms
from bmad_plus.language.words import LIGHT_VERB_STEMS
from bmad_plus.notes import fields
from bmad_plus.notes.entry import KNOWLEDGE, Entry, NoteType
from bmad_plus.workflows.repeats import contradiction

DUPLICATE, ALIKE = 0.6, 0.45
_FEWEST_TERMS = 5
_MUCH_THE_SAME_TITLE, _MUCH_THE_SAME_SENTENCE = 0.5, 0.4
_TITLE_SHARE = 0.4
_MOST_SENTENCES = 40
_RARE_TERMS, _NEIGHBOURS, _LONGEST = 4, 12, 6000


class Profile:
    """An entry reduced to what it says."""

    def __init__(self, entry: Entry, analyzer: terms.Analyzer) -> None:
        self.entry = entry
        self._body = fields.content(entry.body[:_LONGEST])
        self._analyzer, self._language = analyzer, terms.language_of(f"{entry.title} {self._body}")
        self.title = self._terms(entry.title)
        self.body = self._terms(self._body)
        self.terms = self.title | self.body

    def _terms(self, text: str) -> frozenset[str]:
        return frozenset(self._analyzer.terms(text, self._language)) - LIGHT_VERB_STEMS

    @cached_property
    def sentences(self) -> list[tuple[list[str], frozenset[str]]]:
        parts = [self.entry.title, *re.split(r"[.!?;。]\s|\n", self._body)][:_MOST_SENTENCES]
        return [(words(part), found) for part in parts if (found := self._terms(part))]

    @property
    def richness(self) -> tuple[int, int, str]:
        return len(self.terms), len(self.entry.text), self.entry.date or ""


def _overlap(first: frozenset[str], second: frozenset[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared) if shared else 0


def likeness(first: Profile, second: Profile) -> float:
    """From 0 to 1. Entries that share words but disagree get 0."""
    value = _overlap(first.terms, second.terms)
    titles = _overlap(first.title, second.title)
    if titles >= _MUCH_THE_SAME_TITLE and not _is_too_short_to_tell(first, second):
        # A short note is often retold, with more detail, under much the same title.
        contained = len(first.terms & second.terms) / min(len(first.terms), len(second.terms))
        value = max(value, contained * (1 - _TITLE_SHARE + _TITLE_SHARE * titles))
    return 0 if value < ALIKE or _disagree(first, second) else value


def _is_too_short_to_tell(first: Profile, second: Profile) -> bool:
    """A very short decision is contained just as well in one that overturns it."""
    if first.entry.type != NoteType.DECISION or not (first.body and second.body):
        return False
    return min(len(first.terms), len(second.terms)) < _FEWEST_TERMS


def _disagree(first: Profile, second: Profile) -> bool:
    only_first, only_second = first.title - second.terms, second.title - first.terms
    if only_first and only_second and first.title & second.title:
        # "Use Redis" and "Use Postgres", for the same reasons. A lesson's subject comes back in its body.
        is_subject = only_first & first.body and only_second & second.body
        if is_subject or first.entry.type == NoteType.DECISION:
            return True
    swapped = (len(first.terms - second.terms), len(second.terms - first.terms))
    if swapped == (1, 1) and first.entry.type == NoteType.DECISION:
        return True  # the same sentence, with "tabs" for "spaces"
    for said, found in first.sentences:
        closest = max(second.sentences, key=lambda other: _overlap(found, other[1]), default=None)
        if closest is None or _overlap(found, closest[1]) < _MUCH_THE_SAME_SENTENCE:
            continue
        if contradiction.exists(said, closest[0]):
            return True
    return False


def profiles(entries: list[Entry]) -> list[Profile]:
    analyzer = terms.Analyzer()
    return [Profile(entry, analyzer) for entry in entries if entry.type in KNOWLEDGE and entry.is_current]


def pairs(
    found: list[Profile], is_relevant: Callable[[Profile, Profile], bool]
) -> Iterator[tuple[Profile, Profile, float]]:
    """Alike entries of one type. Only those that share a title or their rarest terms are compared."""
    frequency = Counter(term for profile in found for term in profile.terms)
    rarity = {term: place for place, term in enumerate(sorted(frequency, key=lambda t: (frequency[t], t)))}
    shared = {term for term, count in frequency.items() if count > 1}
    buckets: dict[object, list[int]] = defaultdict(list)
    for number, profile in enumerate(found):
        rare = sorted(profile.terms & shared, key=rarity.__getitem__)[:_RARE_TERMS]
        neighbours = set()
        for name in (key(profile.entry.title), profile.terms, *combinations(rare, 2)):
            bucket = buckets[profile.entry.type, name]
            neighbours.update(bucket[-_NEIGHBOURS:])
            bucket.append(number)
        for other in sorted(neighbours):
            if is_relevant(found[other], profile) and (value := likeness(found[other], profile)):
                yield found[other], profile, value


def duplicate_groups(alike: list[tuple[Profile, Profile, float]]) -> list[list[Entry]]:
    """Each group has its richest entry first, and only entries that duplicate that one."""
    neighbours = defaultdict(set)
    for first, second, value in alike:
        are_kin = first.entry.level == second.entry.level and first.entry.type == second.entry.type
        if value >= DUPLICATE and are_kin:
            neighbours[first].add(second)
            neighbours[second].add(first)
    groups, taken = [], set()
    for keeper in sorted(neighbours, key=lambda profile: profile.richness, reverse=True):
        if keeper in taken:
            continue
        members, pending = [], [keeper]
        taken.add(keeper)
        while pending:
            for other in neighbours[pending.pop()] - taken:
                if likeness(keeper, other) >= DUPLICATE:
                    taken.add(other)
                    members.append(other.entry)
                    pending.append(other)
        if members:
            groups.append([keeper.entry, *sorted(members, key=lambda entry: (entry.source_file, entry.line))])
    return groups
