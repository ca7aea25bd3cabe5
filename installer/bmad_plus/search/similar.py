"""Find entries that say the same thing, without comparing all pairs.

Whether two sentences that share most of their words say opposite things.

Find the catalogue's entries that say the same thing. Each is compared once, and the result is kept.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

from bmad_plus.base.text import digest, key, words
from bmad_plus.catalogue import fulltext, memo
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.language import terms
from bmad_plus.language.words import (
    LIGHT_VERB_STEMS,
    NEGATING_CHARACTERS,
    NEGATING_PREFIXES,
    NEGATIONS,
    OPPOSITES,
    PIVOTS,
)
from bmad_plus.notes import fields
from bmad_plus.notes.entry import KNOWLEDGE, Entry, NoteType

if TYPE_CHECKING:
    from bmad_plus.language.terms import Analyzer


_SHORTEST_NEGATED_WORD = 4
Words = list[str]


def exists(first: Words, second: Words) -> bool:
    return any(sign(first, second) or sign(second, first) for sign in _SIGNS)


def _only_one_is_negated(one: Words, other: Words) -> bool:
    if not NEGATIONS.isdisjoint(one) and NEGATIONS.isdisjoint(other):
        return True
    return any(mark in "".join(one) and mark not in "".join(other) for mark in NEGATING_CHARACTERS)


def _use_opposite_words(one: Words, other: Words) -> bool:
    """As "enable" and "disable" are, or "safe" and "unsafe"."""
    own, others = set(one) - set(other), set(other) - set(one)
    if any(pair & own and pair & others for pair in OPPOSITES):
        return True
    long_words = (word for word in own if len(word) >= _SHORTEST_NEGATED_WORD)
    return any(prefix + word in others for word in long_words for prefix in NEGATING_PREFIXES)


def _give_other_numbers(one: Words, other: Words) -> bool:
    own, others = ({word for word in words if word[0].isdigit()} for words in (one, other))
    return bool(own - others and others - own)


def _prefer_the_reverse(one: Words, other: Words) -> bool:
    """As in "tabs over spaces" and "spaces over tabs"."""
    for pivot in PIVOTS.intersection(one, other):
        (chosen, declined), (others_chosen, others_declined) = _sides(one, pivot), _sides(other, pivot)
        if chosen & others_declined and declined & others_chosen:
            return True
    return False


def _sides(words: Words, pivot: str) -> tuple[set[str], set[str]]:
    before, after = set(words[: words.index(pivot)]), set(words[words.index(pivot) :])
    return before - after, after - before


_SIGNS = (_only_one_is_negated, _use_opposite_words, _give_other_numbers, _prefer_the_reverse)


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
        if exists(said, closest[0]):
            return True
    return False


def make_profiles(entries: list[Entry]) -> list[Profile]:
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


# With more waiting, comparing all the entries in one pass is faster than searching for each one's neighbours.
_MOST_COMPARED_ONE_BY_ONE = 40
_SIMILAR_SHOWN = 5


class Repeats(NamedTuple):
    alike: list[tuple[Entry, Entry]]
    groups: list[list[Entry]]  # of duplicates, each with the one to keep first


def of_new_entry(catalogue: Catalogue, entry: Entry) -> list[Entry]:
    """Its namesakes and near duplicates, among the entries that were there before it."""
    from bmad_plus.language.terms import Analyzer

    if not entry.is_current:
        return []
    found = _compared_with_neighbours(catalogue, entry, Analyzer())
    alike = [other for other, value in found if value >= DUPLICATE or key(other.title) == key(entry.title)]
    return [other for other in alike if other.id != entry.id][:_SIMILAR_SHOWN]


def find(catalogue: Catalogue) -> Repeats:
    return catalogue.read_snapshot(lambda: _find(catalogue))


def _find(catalogue: Catalogue) -> Repeats:
    waiting = fulltext.waiting(catalogue)
    new = _compare(catalogue, waiting) if waiting else []
    fulltext.save(catalogue, waiting, new)
    found = sorted({*fulltext.stored(catalogue), *new})
    if not found:
        return Repeats([], [])
    entries = {e.number: e for e in catalogue.numbered({number for pair in found for number in pair[:2]})}
    alike = [(entries[first], entries[second], value) for first, second, value in found]

    def grouped() -> list[list[int]]:

        profiles = {profile.entry.number: profile for profile in make_profiles(list(entries.values()))}
        groups = duplicate_groups([(profiles[a], profiles[b], value) for a, b, value in found])
        return [[entry.number for entry in group] for group in groups]

    inputs = digest(str(found), *(entry.content_digest for entry in entries.values()))
    groups = memo.one(catalogue, f"duplicates in {catalogue.in_scope}", inputs, grouped)
    return Repeats([pair[:2] for pair in alike], [[entries[number] for number in group] for group in groups])


def _compare(catalogue: Catalogue, waiting: list[int]) -> list[fulltext.Pair]:
    from bmad_plus.language.terms import Analyzer

    if len(waiting) > _MOST_COMPARED_ONE_BY_ONE:
        profiles = make_profiles(fulltext.comparable(catalogue))
        alike = pairs(profiles, lambda first, second: first.entry.level == second.entry.level)
        found = [(first.entry, second.entry, value) for first, second, value in alike]
    else:
        analyzer = Analyzer()
        found = [
            (other, entry, value)
            for entry in catalogue.numbered(waiting)
            for other, value in _compared_with_neighbours(catalogue, entry, analyzer)
            if value
        ]
    by_numbers = {(min(a.number, b.number), max(a.number, b.number)): value for a, b, value in found}
    return [(*numbers, value) for numbers, value in by_numbers.items()]


def _compared_with_neighbours(
    catalogue: Catalogue, entry: Entry, analyzer: "Analyzer"
) -> Iterator[tuple[Entry, float]]:

    own = Profile(entry, analyzer)
    for other in fulltext.neighbours(catalogue, entry, own.terms, key(entry.title)):
        # The likeness is not quite symmetric, and the result must not depend on which one is new.
        first, second = sorted(
            [own, Profile(other, analyzer)], key=lambda p: (p.entry.source_file, p.entry.line)
        )
        yield other, likeness(first, second)
