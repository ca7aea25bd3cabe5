"""Find entries that say the same thing, without comparing all pairs.

The result depends only on the notes as they are now, never on the order in which they were indexed.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import chain, islice
from typing import NamedTuple

from bmad_plus.base.text import digest, key, words
from bmad_plus.catalogue import fulltext, queries
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.catalogue.memo import memo
from bmad_plus.language import terms
from bmad_plus.language.words import (
    CHANGES,
    GENERALITIES,
    LIGHT_VERB_STEMS,
    NEGATING_CHARACTERS,
    NEGATING_PREFIXES,
    NEGATIONS,
    OPPOSITES,
    PIVOTS,
)
from bmad_plus.notes import fields
from bmad_plus.notes.entry import KNOWLEDGE, Entry, NoteType

DUPLICATE, ALIKE = 0.6, 0.45
_FEWEST_TERMS = 5
_MUCH_THE_SAME_TITLE, _MUCH_THE_SAME_SENTENCE = 0.5, 0.4
_TITLE_SHARE = 0.4
_MOST_SENTENCES = 40
_LONGEST_BODY = 6000
_RAREST_TERMS, _MOST_HOLDERS, _MOST_CANDIDATES = 8, 200, 12
_SAME_SUBJECT, _ONE_SIGN_ALONE, _SAME_FILE, _TELLING_BODY = 0.42, 0.85, 0.12, 3
_GIVEN_UP = 0.3
_SEARCHED_TERMS, _SHORTLISTED_PASSAGES, _SIMILAR_SHOWN = 12, 25, 3
_FEWEST_PASSAGES = 20  # among fewer, a word's count says little of how common it is
_SHORTEST_NEGATED_WORD = 4


class Repeats(NamedTuple):
    alike: list[tuple[Entry, Entry]]
    groups: list[list[Entry]]  # of duplicates, each with the one to keep first


class Similar(NamedTuple):
    """A current entry on the subject of a new one."""

    entry: Entry
    is_repeated: bool  # the new one says the same


class Profile:
    """An entry reduced to the terms that it uses. With a catalogue, the terms are kept as a memo."""

    def __init__(self, entry: Entry, analyzer: terms.Analyzer, catalogue: Catalogue | None = None) -> None:
        self.entry, self._analyzer = entry, analyzer

        def analyze() -> list[str]:
            return [" ".join(self._terms(text)) for text in (entry.title, self._body)]

        found = memo(catalogue, "terms", analyze, entry=entry.indexed.number) if catalogue else analyze()
        self.title, self.body = (frozenset(joined.split()) for joined in found)
        self.terms = self.title | self.body

    @cached_property
    def _body(self) -> str:
        return fields.content(self.entry.body[:_LONGEST_BODY])

    @cached_property
    def language(self) -> str:
        return terms.language_of(f"{self.entry.title} {self._body}")

    def _terms(self, text: str) -> frozenset[str]:
        return frozenset(self._analyzer.terms(text, self.language)) - LIGHT_VERB_STEMS

    @cached_property
    def sentences(self) -> list[tuple[list[str], frozenset[str]]]:
        parts = [self.entry.title, *re.split(r"[.!?;。]\s|\n", self._body)][:_MOST_SENTENCES]
        return [(words(part), found) for part in parts if (found := self._terms(part))]


class _Topic(Profile):
    """A profile that also says what the entry is about, whichever side it takes."""

    def __init__(self, entry: Entry, analyzer: terms.Analyzer, language: str | None = None) -> None:
        if language:
            self.language = language
        super().__init__(entry, analyzer)
        marks = fields.read_marks(entry.body[:_LONGEST_BODY])
        self.files, self.keywords = set(marks.files), self._terms(marks.keywords)
        self.subject = self.title - self._terms(" ".join(NEGATIONS | GENERALITIES))
        self.opening = self._terms(entry.title.partition(" ")[0])


def find(catalogue: Catalogue) -> Repeats:
    """Find the entries that are alike within the project, and within the brain."""

    def compare(numbers: list[int]) -> object:
        alike = list(pairs(make_profiles(catalogue.numbered(numbers), catalogue)))
        found = [pair[:2] for pair in alike], _duplicate_groups(alike)
        return [[[one.entry.indexed.number for one in group] for group in groups] for groups in found]

    def compare_each_kind() -> list[object]:
        """Only entries of one level and type are alike, so an edit leaves the other kinds' memos valid."""
        versions = {(file.level, file.name): file.digest for file in queries.readable_files(catalogue)}
        kinds: dict[str, dict[int, object]] = defaultdict(dict)
        for one in queries.current_headings(catalogue, *KNOWLEDGE):
            kinds[f"{one.level} {one.type}"][one.number] = one.id, versions.get((one.level, one.source_file))
        return [
            memo(catalogue, "repeats", partial(compare, list(stamps)), file=kind, inputs=digest(str(stamps)))
            for kind, stamps in kinds.items()
        ]

    def read() -> Repeats:
        kinds = memo(catalogue, "repeats", compare_each_kind)
        alike = [pair for found, _ in kinds for pair in found]
        entries = {entry.indexed.number: entry for entry in catalogue.numbered(set(chain(*alike)))}
        return Repeats(
            [(entries[first], entries[second]) for first, second in alike],
            [[entries[number] for number in group] for _, groups in kinds for group in groups],
        )

    return catalogue.read_snapshot(read)


def of_new_entry(catalogue: Catalogue, entry: Entry) -> list[Similar]:
    """Find the current entries on a new entry's subject, whether they agree with it or not, closest first."""
    return catalogue.read_snapshot(lambda: _on_its_subject(catalogue, entry)) if entry.is_current else []


def _on_its_subject(catalogue: Catalogue, entry: Entry) -> list[Similar]:
    analyzer, finder = terms.Analyzer(), fulltext.Finder(catalogue, Filters(level=entry.level))
    new = _Topic(entry, analyzer)
    found = catalogue.numbered(_shortlist(finder, new, analyzer.stems(*words(entry.title))))
    # One stemmer reads both, or a name such as "yarn" would differ between English and French.
    others = [_Topic(other, analyzer, new.language) for other in found if other.id != entry.id]
    counts = finder.passages_by_term(sorted(new.title.union(*(other.title for other in others))))
    total = finder.totals().passages + _FEWEST_PASSAGES

    def weigh(term: str) -> float:
        return math.log(total / max(counts.get(term, 0), 2))  # a shared word is in two passages at least

    rated = {}
    for other in others:
        is_duplicate = _likeness(other, new) >= DUPLICATE
        is_namesake = key(other.entry.title) == key(entry.title)
        closeness = is_duplicate + is_namesake + _closeness(new, other, weigh)
        is_rival = _is_another_choice(new, other) or _gives_up(new, other, weigh)
        if closeness >= _SAME_SUBJECT or is_rival:
            is_repeated = is_duplicate or not (is_rival or _disagree(other, new))
            rated[Similar(other.entry, is_repeated)] = closeness
    return sorted(rated, key=rated.__getitem__, reverse=True)[:_SIMILAR_SHOWN]


def _shortlist(finder: fulltext.Finder, new: _Topic, stems: list[str]) -> list[int]:
    """Return an entry's namesakes, and what its title and its rarest words find. `add` cannot read all."""
    counts = finder.passages_by_term(sorted(new.terms | new.keywords))
    # The entry may be indexed already, and a word that it alone holds finds nothing.
    shared = [term for term in counts if counts[term] > bool(new.entry.indexed.number)]
    rarest = sorted(shared, key=counts.__getitem__)[:_SEARCHED_TERMS]
    group = fulltext.Group(types=frozenset(KNOWLEDGE), is_current=True)
    numbers = {
        hit.number
        for searched in filter(None, (sorted(new.title.union(new.keywords, stems)), rarest))
        for hit in finder.hits(searched, group, _SHORTLISTED_PASSAGES)
    }
    return sorted(numbers.union(finder.titled(new.entry.title, group, _SIMILAR_SHOWN + 1)))


def _closeness(one: _Topic, other: _Topic, weigh: Callable[[str], float]) -> float:
    """Rate how far two entries have one subject, by what each says of the other's title and by all words."""

    def covered(titled: _Topic, by: _Topic) -> float:
        # A long text holds many words by chance.
        found = dict.fromkeys(by.body, min(1, _TELLING_BODY / math.sqrt(len(by.terms) or 1)))
        found |= dict.fromkeys(by.title | by.keywords, 1)
        whole = sum(map(weigh, titled.subject))
        return sum(weigh(term) * found.get(term, 0) for term in titled.subject) / (whole or 1)

    titles = (covered(one, other) + covered(other, one)) / 2
    first, second = (profile.subject | profile.body | profile.keywords for profile in (one, other))
    texts = len(first & second) / math.sqrt(len(first) * len(second) or 1)
    has_same_file = bool(one.files & other.files)
    return max((titles + texts) / 2, max(titles, texts) * _ONE_SIGN_ALONE) + _SAME_FILE * has_same_file


def _is_another_choice(one: _Topic, other: _Topic) -> bool:
    """Whether two titles name one topic and differ in a choice, as "Indent with tabs" and "with spaces"."""
    shared = one.subject & other.subject
    rests = sorted(len(profile.subject - shared) for profile in (one, other))
    # A choice of two words needs a surer topic: several words, or the one that opens both titles.
    is_sure = len(shared) > 1 or one.opening == other.opening == shared
    return bool(shared) and (rests == [1, 1] or (rests == [1, 2] and is_sure))


def _gives_up(new: _Topic, old: _Topic, weigh: Callable[[str], float]) -> bool:
    """Whether a new entry announces a change, and names much of an old title, as in "Leave Heroku"."""
    named = sum(map(weigh, old.subject & new.subject))
    is_change = not CHANGES.isdisjoint(words(new.entry.title))
    return is_change and named > _GIVEN_UP * sum(map(weigh, old.subject))


def make_profiles(entries: list[Entry], catalogue: Catalogue | None = None) -> list[Profile]:
    analyzer = terms.Analyzer()
    return [
        Profile(entry, analyzer, catalogue)
        for entry in entries
        if entry.type in KNOWLEDGE and entry.is_current
    ]


def pairs(
    profiles: list[Profile], is_relevant: Callable[[Profile, Profile], bool] = lambda *_: True
) -> Iterator[tuple[Profile, Profile, float]]:
    """Yield the alike entries of one type, with their likeness. A pair keeps the order of `profiles`."""
    for kind in KNOWLEDGE:
        of_kind = [profile for profile in profiles if profile.entry.type == kind]
        compared = set[tuple[int, int]]()
        for one, ranked in _candidates(of_kind):
            found = ((one, other) if one < other else (other, one) for other in ranked if other != one)
            wanted = (pair for pair in found if is_relevant(of_kind[pair[0]], of_kind[pair[1]]))
            compared.update(islice(wanted, _MOST_CANDIDATES))
        for first, second in sorted(compared):
            if value := _likeness(of_kind[first], of_kind[second]):
                yield of_kind[first], of_kind[second], value


def _candidates(profiles: list[Profile]) -> Iterator[tuple[int, list[int]]]:
    """Yield each position twice: with its namesakes, and with those that share most of its rarest terms."""
    namesakes, holders = defaultdict(list), defaultdict(list)
    for position, profile in enumerate(profiles):
        namesakes[key(profile.entry.title)].append(position)
        for term in profile.terms:
            holders[term].append(position)
    yield from ((position, group) for group in namesakes.values() for position in group if len(group) > 1)
    shared = sorted((len(found), term) for term, found in holders.items() if len(found) > 1)
    rarity = {term: place for place, (_, term) in enumerate(shared)}
    for position, profile in enumerate(profiles):
        rarest = sorted(rarity.keys() & profile.terms, key=rarity.__getitem__)[:_RAREST_TERMS]
        hits = Counter(chain.from_iterable(holders[term][:_MOST_HOLDERS] for term in rarest))
        yield position, sorted(hits, key=hits.__getitem__, reverse=True)


def _duplicate_groups(alike: list[tuple[Profile, Profile, float]]) -> Iterator[list[Profile]]:
    """Group the duplicates. A group has its richest entry first, and then those that duplicate it."""
    neighbours = defaultdict(set)
    for first, second, value in alike:
        if value >= DUPLICATE:
            neighbours[first].add(second)
            neighbours[second].add(first)
    richness = {one: (len(one.terms), len(one.entry.text), one.entry.date or "") for one in neighbours}
    free = set(neighbours)
    for keeper in sorted(neighbours, key=richness.__getitem__, reverse=True):
        group = [keeper] if keeper in free else []
        free.discard(keeper)
        for member in group:  # it grows meanwhile
            joining = {other for other in neighbours[member] & free if _likeness(keeper, other) >= DUPLICATE}
            group += joining
            free -= joining
        if copies := group[1:]:
            yield [keeper, *sorted(copies, key=lambda copy: (copy.entry.source_file, copy.entry.line))]


def _overlap(first: frozenset[str], second: frozenset[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared) if shared else 0


def _likeness(first: Profile, second: Profile) -> float:
    """Rate how alike two entries are, from 0 to 1. Entries that share words but disagree get 0."""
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
    for said, found in first.sentences if second.sentences else ():
        answer, its_terms = max(second.sentences, key=lambda other: _overlap(found, other[1]))
        is_close = _overlap(found, its_terms) >= _MUCH_THE_SAME_SENTENCE
        if is_close and (_contradict(said, answer) or _contradict(answer, said)):
            return True
    return False


def _contradict(one: list[str], other: list[str]) -> bool:
    """Tell whether a sentence says the opposite of another that shares most of its words. Ask both ways."""
    own, others = set(one) - set(other), set(other) - set(one)
    is_negated = NEGATIONS.isdisjoint(other) and not NEGATIONS.isdisjoint(one)
    has_negating_mark = any(
        mark in "".join(one) and mark not in "".join(other) for mark in NEGATING_CHARACTERS
    )
    has_opposites = any(pair & own and pair & others for pair in OPPOSITES)  # "enable" and "disable"
    long_words = (word for word in own if len(word) >= _SHORTEST_NEGATED_WORD)  # "safe" and "unsafe"
    has_prefix = any(prefix + word in others for word in long_words for prefix in NEGATING_PREFIXES)
    has_other_numbers = all(any(word[0].isdigit() for word in side) for side in (own, others))
    has_other_letter = all(len("".join(side)) == 1 for side in (own, others))  # "plan A" and "plan B"
    if any((is_negated, has_negating_mark, has_opposites, has_prefix, has_other_numbers, has_other_letter)):
        return True
    for pivot in PIVOTS.intersection(one, other):  # "tabs over spaces" and "spaces over tabs"
        (chosen, declined), (others_chosen, others_declined) = _sides(one, pivot), _sides(other, pivot)
        if chosen & others_declined and declined & others_chosen:
            return True
    return False


def _sides(words: list[str], pivot: str) -> tuple[set[str], set[str]]:
    before, after = set(words[: words.index(pivot)]), set(words[words.index(pivot) :])
    return before - after, after - before
