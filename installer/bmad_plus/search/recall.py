"""Answer a question: the catalogue finds candidates, and the scorer orders them."""

from typing import TYPE_CHECKING, NamedTuple

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import encodable
from bmad_plus.catalogue import indexing
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.catalogue.fulltext import Finder, Indexed
from bmad_plus.language import terms
from bmad_plus.notes.entry import RETIRED, Entry, NoteType, Shape, Status
from bmad_plus.search import candidates, excerpt, question, rank
from bmad_plus.search.scorer import Scorer

if TYPE_CHECKING:
    from bmad_plus.meaning.compare import Nearness

QUERY_LIMIT = 10_000
_FEWEST_CANDIDATES, _CANDIDATES_PER_RESULT = 120, 3
_READ_CLOSELY = 25
_VERIFIED = "verified"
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
    is_by_meaning_alone: bool = False
    event: dict[str, object] | None = None  # the record of a journal event


class Answer(NamedTuple):
    results: list[Result]
    has_notes: bool
    corrections: dict[str, str]
    unmatched: list[str]
    is_hybrid: bool = False
    why_not_hybrid: str | None = None  # if meaning was wanted


class _Candidate:
    def __init__(self, facts: Indexed, score: float, factor: float, passage: int, has_words: bool) -> None:
        self.facts, self.score, self.factor, self.passage = facts, score, factor, passage
        self.has_words, self.is_by_meaning_alone = has_words, False


def recall(
    catalogue: Catalogue,
    query: str,
    limit: int,
    filters: Filters,
    evidence: dict[str, str] | None = None,
    with_meaning: bool = False,
) -> Answer:
    """`evidence` labels entries by id; given, it turns on ranking by evidence."""
    if len(query) > QUERY_LIMIT:
        raise BmadError(f"The query is over the limit of {QUERY_LIMIT:,} characters. Shorten it.")
    query = encodable(query).replace("\0", " ")

    def search(nearness: "dict[int, Nearness]") -> Answer:
        return _Search(catalogue, query, filters).answer(limit, evidence, nearness)

    if not with_meaning:
        return catalogue.steadily(lambda: search({}))
    from bmad_plus.meaning import compare

    try:
        fused = catalogue.steadily(lambda: search(compare.nearness(catalogue, filters, query)))
    except compare.UnavailableError as error:
        return catalogue.steadily(lambda: search({}))._replace(why_not_hybrid=str(error))
    return fused._replace(is_hybrid=True)


class _Search:
    def __init__(self, catalogue: Catalogue, query: str, filters: Filters) -> None:
        self._catalogue, self._today = catalogue, catalogue.workspace.today
        self._finder = Finder(catalogue, filters)
        self._totals = self._finder.totals()
        self._analyzer = terms.Analyzer()
        self._question = question.understand(self._finder, query, self._today, self._analyzer)
        self._scorer = Scorer(self._question.words, self._totals.mean_length)
        self._candidates: dict[int, _Candidate] = {}

    def answer(self, limit: int, evidence: dict[str, str] | None, nearness: "dict[int, Nearness]") -> Answer:
        count = max(_FEWEST_CANDIDATES, _CANDIDATES_PER_RESULT * limit)
        for number, matched in candidates.find(self._finder, self._question, self._today, count).items():
            if scored := self._scored(number, matched):
                self._candidates[number] = scored
        matches = self._best_first()
        for candidate in matches[:_READ_CLOSELY]:
            text = indexing.around(self._finder.text(candidate.facts.number), candidate.passage)
            candidate.score += candidate.factor * rank.wording_points(self._question.wording, text)
        is_literal = self._question.literals and not self._question.words
        if nearness and not (is_literal or self._question.is_browsing):
            self._add_meaning(nearness, limit)
            matches = self._best_first()
        self._put_replacements_first()
        if evidence:
            for candidate in matches:
                if evidence.get(candidate.facts.id) == _VERIFIED:
                    candidate.score *= _EVIDENCE_FACTOR
            self._put_replacements_first()
        best = self._best_first()[:limit]
        entries = self._catalogue.numbered(candidate.facts.number for candidate in best)
        results = [self._result(entry, evidence) for entry in entries]
        return Answer(results, bool(self._totals.notes), self._question.corrections, self._question.unmatched)

    def _add_meaning(self, nearness: "dict[int, Nearness]", limit: int) -> None:
        from bmad_plus.search import fusion

        for number in fusion.nearest(nearness, limit):
            passage = nearness[number].passage
            if number not in self._candidates and (near := self._scored(number, [passage])):
                if not near.has_words:
                    near.score, near.passage, near.is_by_meaning_alone = 0, passage, True
                self._candidates[number] = near
        by_words = {number: candidate.score for number, candidate in self._candidates.items()}
        for number, points in fusion.points(nearness, by_words).items():
            self._candidates[number].score += self._candidates[number].factor * points

    def _best_first(self) -> list[_Candidate]:
        return sorted(self._candidates.values(), key=_order, reverse=True)

    def _scored(self, number: int, matched: list[int]) -> _Candidate | None:
        if (facts := self._finder.indexed(number)) is None:
            return None
        found = self._finder.terms(number, matched)
        body: list[str] = []
        starts = {}
        for passage, passage_terms in found.by_passage.items():
            starts[passage] = len(body)
            body += passage_terms
        match = self._scorer.match(found.title, body, facts.length)
        best_passage = max(passage for passage, start in starts.items() if start <= match.position)
        factor = self._factor(facts)
        return _Candidate(facts, (match.score or 1) * factor, factor, best_passage, match.score > 0)

    def _factor(self, facts: Indexed) -> float:
        factor = rank.date_factor(facts.date, self._question.period)
        if self._question.symbols:
            text = self._finder.text(facts.number)
            factor *= _SYMBOL_FACTOR ** sum(
                candidates.holds(text, symbol) for symbol in self._question.symbols
            )
        if facts.type == NoteType.EVENT:
            factor *= rank.age_factor(facts.date, self._today)
        if facts.type in self._question.kinds:
            factor *= _ASKED_FOR_FACTOR
        if facts.status in RETIRED:
            factor *= _RETIRED_FACTOR
        if facts.shape == Shape.LOOSE:
            factor *= _LOOSE_FACTOR
        return factor

    def _put_replacements_first(self) -> None:
        """Whoever finds a superseded entry must see what replaced it, even if that uses other words."""
        for candidate in self._best_first():
            last = self._raise_successors(candidate)
            if last.facts.status == Status.SUPERSEDED and not last.facts.replaced_by:  # none is named
                others = self._candidates.values()
                if later := [other.score for other in others if _could_replace(other.facts, last.facts)]:
                    last.score = min(last.score, _JUST_BELOW * max(later))

    def _raise_successors(self, old: _Candidate) -> _Candidate:
        """Returns the last in the chain."""
        chain = {old.facts.number}
        while (number := old.facts.replaced_by) and number not in chain:
            if number not in self._candidates:
                if (unmatched := self._scored(number, [])) is None:
                    break
                unmatched.score = 0
                self._candidates[number] = unmatched
            new = self._candidates[number]
            new.score = max(new.score, old.score / _JUST_BELOW)
            chain.add(number)
            old = new
        return old

    def _result(self, entry: Entry, evidence: dict[str, str] | None) -> Result:
        candidate, language = self._candidates[entry.number], terms.language_of(entry.text)
        literals = [*self._question.symbols, *self._question.literals]

        def worth(sentence: str) -> float:
            exact = sum(candidates.holds(sentence, literal) for literal in literals)
            return self._scorer.worth(self._analyzer.terms(sentence, language)) + exact

        label = None if evidence is None else evidence.get(entry.id, "unverified")
        if candidate.is_by_meaning_alone:
            return Result(entry, candidate.score, excerpt.opening(entry, candidate.passage), label, True)
        return Result(entry, candidate.score, excerpt.of(entry, candidate.passage, worth), label)


def _order(candidate: _Candidate) -> tuple[float, str, str]:
    return candidate.score, candidate.facts.date or "", candidate.facts.id


def _could_replace(new: Indexed, old: Indexed) -> bool:
    is_later = new.date is None or new.date >= (old.date or "")
    return new.type == old.type and new.status not in RETIRED and is_later
