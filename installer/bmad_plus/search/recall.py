"""Answer a question: the catalogue finds candidates, and their words, dates and statuses order them."""

import re
from datetime import date, timedelta
from itertools import pairwise
from typing import NamedTuple

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import encodable, fold
from bmad_plus.catalogue import fulltext
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.catalogue.fulltext import EntryFacts, Finder, Group
from bmad_plus.language import terms
from bmad_plus.language.dates import DAYS_TO_REPORT, Period
from bmad_plus.notes.entry import RETIRED, Entry, NoteType, Shape, Status
from bmad_plus.search import scorer
from bmad_plus.search.question import Question
from bmad_plus.search.scorer import Match, Scorer

QUERY_LIMIT = 10_000
_RECENT_EVENT_DAYS = 90
_LITERALS_CHECKED_PER_PLACE = 10  # most entries that hold a literal hold it inside a longer word
_EXACT_WORD_WEIGHT, _EXACT_PAIR_WEIGHT = 0.15, 0.2
_DATE_BOOST = 1.0
_EVENT_HALF_LIFE_DAYS = 30
_FEWEST_CANDIDATES, _CANDIDATES_PER_RESULT = 120, 3
_RESCORED_BY_WORDING = 25  # how many of the best candidates
_EVIDENCE_FACTOR = 1.25
_RETIRED_FACTOR = 0.6
_LOOSE_FACTOR = 0.7
_SYMBOL_FACTOR = 1.5
_ASKED_FOR_FACTOR = 1.3
_JUST_BELOW = 0.95


class Result(NamedTuple):
    entry: Entry
    score: float
    excerpt: str
    evidence: str | None
    is_by_meaning_alone: bool
    event: dict[str, object] | None = None  # the record of a journal event


class Answer(NamedTuple):
    results: list[Result]
    has_notes: bool
    corrections: dict[str, str]
    unmatched: list[str]
    is_hybrid: bool
    why_not_hybrid: str | None  # if meaning was wanted


class _Candidate:
    """An entry being ranked. `factor` is what its date, type and status multiply any points by."""

    def __init__(self, match: Match, factor: float) -> None:
        self.facts, self.passage, self.has_words = match.facts, match.passage, match.score > 0
        self.factor, self.score, self.is_by_meaning_alone = factor, (match.score or 1) * factor, False


def recall(
    catalogue: Catalogue,
    query: str,
    limit: int,
    filters: Filters,
    evidence: dict[str, str] | None,
    with_meaning: bool,
) -> Answer:
    """Return the best entries for a query. `evidence` labels entries by id, and lifts the verified ones."""
    if len(query) > QUERY_LIMIT:
        raise BmadError(f"The query is over the limit of {QUERY_LIMIT:,} characters. Shorten it.")
    query = encodable(query).replace("\0", " ")
    return catalogue.read_snapshot(
        lambda: _Search(catalogue, query, filters).answer(limit, evidence, with_meaning)
    )


class _Search:
    def __init__(self, catalogue: Catalogue, query: str, filters: Filters) -> None:
        self._catalogue, self._query, self._filters = catalogue, query, filters
        self._finder, self._today = Finder(catalogue, filters), catalogue.workspace.today
        self._analyzer = terms.Analyzer()
        self._question = Question(self._finder, query, self._today, self._analyzer)
        self._scorer = Scorer(self._finder, self._question.words)
        self._candidates: dict[int, _Candidate] = {}

    def answer(self, limit: int, evidence: dict[str, str] | None, with_meaning: bool) -> Answer:
        asked, count = self._question, max(_FEWEST_CANDIDATES, _CANDIDATES_PER_RESULT * limit)
        for number, passages in _candidates(self._finder, asked, self._today, count).items():
            self._add(number, passages)
        for candidate in self._best_first()[:_RESCORED_BY_WORDING]:
            text = fulltext.around_passage(self._finder.text(candidate.facts.number), candidate.passage)
            candidate.score += candidate.factor * _wording_points(asked.wording, text)
        why_not = self._add_meaning(limit) if with_meaning else None
        matches = self._best_first()
        self._put_replacements_first()
        if evidence:
            for candidate in matches:
                if evidence.get(candidate.facts.id) == "verified":
                    candidate.score *= _EVIDENCE_FACTOR
            self._put_replacements_first()
        entries = self._catalogue.numbered(candidate.facts.number for candidate in self._best_first()[:limit])
        results, has_notes = (
            [self._result(entry, evidence) for entry in entries],
            self._finder.totals().notes > 0,
        )
        return Answer(
            results, has_notes, asked.corrections, asked.unmatched, with_meaning and not why_not, why_not
        )

    def _add_meaning(self, limit: int) -> str | None:
        """Add the entries that are near in meaning, and the points for it. Or else return why not."""
        from bmad_plus.search.meaning import vectors  # a search by words alone loads nothing of `meaning`

        try:
            nearness = vectors.nearness(self._catalogue, self._filters, self._query)
        except vectors.UnavailableError as error:
            return str(error)
        if (
            not nearness
            or self._question.is_browsing
            or (self._question.literals and not self._question.words)
        ):
            return None
        for number in vectors.nearest(nearness, limit):
            passage = nearness[number].passage
            if (near := self._add(number, [passage])) and not near.has_words:
                near.score, near.passage, near.is_by_meaning_alone = 0, passage, True
        by_words = {number: candidate.score for number, candidate in self._candidates.items()}
        for number, points in vectors.points(nearness, by_words).items():
            self._candidates[number].score += self._candidates[number].factor * points
        return None

    def _best_first(self) -> list[_Candidate]:
        found = self._candidates.values()
        return sorted(found, key=lambda one: (one.score, one.facts.date or "", one.facts.id), reverse=True)

    def _add(self, number: int, passages: list[int]) -> _Candidate | None:
        """Score an entry and return it, unless it is a candidate already or the filters leave it out."""
        if number in self._candidates or not (match := self._scorer.match(number, passages)):
            return None
        return self._candidates.setdefault(number, _Candidate(match, self._factor(match.facts)))

    def _factor(self, facts: EntryFacts) -> float:
        factor = _date_factor(facts.date, self._question.period)
        if self._question.symbols:
            text = self._finder.text(facts.number)
            factor *= _SYMBOL_FACTOR ** sum(_holds(text, symbol) for symbol in self._question.symbols)
        if facts.type == NoteType.EVENT and facts.date:  # notes do not fade: that makes answers worse
            age = max((self._today - date.fromisoformat(facts.date)).days, 0)
            factor *= 0.5 ** (age / _EVENT_HALF_LIFE_DAYS)
        if facts.type in self._question.types:
            factor *= _ASKED_FOR_FACTOR
        if facts.status in RETIRED:
            factor *= _RETIRED_FACTOR
        if facts.shape == Shape.LOOSE:
            factor *= _LOOSE_FACTOR
        return factor

    def _put_replacements_first(self) -> None:
        """Rank a replacement above the entry that it supersedes, even if it uses other words."""
        for old in self._best_first():
            chain = {old.facts.number}
            while (number := old.facts.replaced_by) and number not in chain:
                if unmatched := self._add(number, []):
                    unmatched.score = 0
                if (new := self._candidates.get(number)) is None:
                    break
                new.score = max(new.score, old.score / _JUST_BELOW)
                chain.add(number)
                old = new
            if old.facts.status == Status.SUPERSEDED and not old.facts.replaced_by:  # none is named
                others = self._candidates.values()
                if later := [other.score for other in others if _could_replace(other.facts, old.facts)]:
                    old.score = min(old.score, _JUST_BELOW * max(later))

    def _result(self, entry: Entry, evidence: dict[str, str] | None) -> Result:
        candidate, language = self._candidates[entry.indexed.number], terms.language_of(entry.text)
        literals = [*self._question.symbols, *self._question.literals]

        def worth(sentence: str) -> float:
            exact = sum(_holds(sentence, literal) for literal in literals)
            return self._scorer.worth(self._analyzer.terms(sentence, language)) + exact

        if candidate.is_by_meaning_alone:  # no word points to a sentence, so the passage's start is shown
            excerpt = scorer.excerpt(
                entry, fulltext.split_passages(entry.text)[candidate.passage], lambda _: 0
            )
        else:
            excerpt = scorer.excerpt(entry, fulltext.around_passage(entry.text, candidate.passage), worth)
        label = None if evidence is None else evidence.get(entry.id, "unverified")
        return Result(entry, candidate.score, excerpt, label, candidate.is_by_meaning_alone)


def _could_replace(new: EntryFacts, old: EntryFacts) -> bool:
    is_later = new.date is None or new.date >= (old.date or "")
    return new.type == old.type and new.status not in RETIRED and is_later


def _holds(text: str, literal: str) -> bool:
    """Whether the text has this very term, and not just as part of a longer word."""
    before = r"(?<!\w)" if literal[0].isalnum() else ""
    after = r"(?!\w)" if literal[-1].isalnum() else ""
    return re.search(before + re.escape(literal) + after, text.lower()) is not None


def _candidates(finder: Finder, question: Question, today: date, count: int) -> dict[int, list[int]]:
    """Return the numbers of the entries worth scoring, each with its passages that matched."""
    found: dict[int, list[int]] = {}
    in_period = Group()
    if question.period:
        margin = timedelta(0 if question.is_browsing else DAYS_TO_REPORT)
        in_period = Group(str(question.period.first), str(question.period.last + margin))
    if question.is_browsing:
        group = in_period._replace(types=frozenset(map(NoteType, question.types)))
        found = {number: [] for number in finder.newest(group, count)}
    for literal in question.literals:
        for number in finder.newest(Group(), _LITERALS_CHECKED_PER_PLACE * count, holding=literal):
            if _holds(finder.text(number), literal):
                found[number] = []
    if not question.words:
        return found
    terms = [term for word in question.words for term in word.variants]
    hits = finder.hits(terms, Group(), count)
    # Each group gets its own places, so that a crowd of one kind cannot push out another.
    groups = [in_period] if question.period else []
    if len(hits) == count and any(hit.type == NoteType.EVENT for hit in hits):
        recently = str(today - timedelta(_RECENT_EVENT_DAYS))
        groups.append(Group(types=frozenset(NoteType) - {NoteType.EVENT}))
        groups.append(Group(first_day=recently, types=frozenset({NoteType.EVENT})))
    for group in groups:
        hits += finder.hits(terms, group, count)
    return found | fulltext.passages_by_entry(hits)


def _wording_points(wording: list[tuple[str, float]], text: str) -> float:
    """Score what stemming and stop words hide: the very words of the question, and their order."""
    written = terms.tokens(fold(text))
    present, neighbours = set(written), set(pairwise(written))
    exact = sum(weight for word, weight in dict(wording).items() if word in present)
    pairs = {(a, b): max(left, right) for (a, left), (b, right) in pairwise(wording) if (a, b) in neighbours}
    return _EXACT_WORD_WEIGHT * exact + _EXACT_PAIR_WEIGHT * sum(pairs.values())


def _date_factor(day: str | None, period: Period | None) -> float:
    """Lift an entry written in the period or near it, above all soon after: events are reported late."""
    if day is None or period is None:
        return 1
    written = date.fromisoformat(day)
    if period.first <= written <= period.last:
        return 1 + _DATE_BOOST
    days_off = (written - period.last).days if written > period.last else 3 * (period.first - written).days
    return 1 + _DATE_BOOST * 0.8 * float(0.5 ** (days_off / DAYS_TO_REPORT))
