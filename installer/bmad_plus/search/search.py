"""Answer a question: the index finds candidates, and the scorer orders them."""

import re
import sqlite3
from typing import Any, NamedTuple

from bmad_plus.base.errors import BmadError
from bmad_plus.catalogue import passages
from bmad_plus.language import terms
from bmad_plus.notes.entry import RETIRED, Entry, Shape
from bmad_plus.notes.store import Store
from bmad_plus.search import cache, freshness, question, rank
from bmad_plus.search.finder import Facts, Filters, Finder, holds

QUERY_LIMIT = 10_000
EVIDENCE_BOOST = 1.25
_CANDIDATES, _READ_CLOSELY = 120, 25
_RETIRED_FACTOR, _LOOSE_FACTOR, _SYMBOL_FACTOR, _JUST_BELOW = 0.6, 0.7, 1.5, 0.95
_ASKED_FOR_FACTOR = 1.3
_FRONT_MATTER = re.compile(r"\A---\n.*?\n---\n\s*", re.DOTALL)
_FILING_LINE = re.compile(r"^- \*\*(?:Status|Supersedes|Date)\*\*:.*", re.MULTILINE)


class Result(NamedTuple):
    entry: Entry
    score: float
    excerpt: str
    evidence: str | None

    def as_json(self) -> dict[str, Any]:
        described = {
            "score": float(f"{self.score:.6g}"),
            "excerpt": self.excerpt,
            "replacedBy": self.entry.replaced_by,
        }
        return self.entry.as_json() | described | ({"evidence": self.evidence} if self.evidence else {})


class Answer(NamedTuple):
    results: list[Result]
    has_notes: bool
    corrections: dict[str, str]

    @property
    def message(self) -> str | None:
        if self.results:
            mended = (
                f"No note has '{word}', so it was read as '{near}'."
                for word, near in self.corrections.items()
            )
            return " ".join(mended) or None
        if self.has_notes:
            return "No match. Try other words, in the language of the notes."
        return "No notes yet. `bmad-plus memory add` writes the first."


class _Candidate:
    def __init__(self, facts: Facts, match: float, factor: float, passage: int) -> None:
        self.facts, self.factor, self.passage = facts, factor, passage
        self.score = match * factor

    @property
    def order(self) -> tuple[float, str, str]:
        return self.score, self.facts.date or "", self.facts.id


def _best(candidates: dict[int, _Candidate], count: int) -> list[_Candidate]:
    return sorted(candidates.values(), key=lambda candidate: candidate.order, reverse=True)[:count]


def recall(
    store: Store, query: str, limit: int, filters: Filters, evidence: dict[str, str] | None = None
) -> Answer:
    """`evidence` labels entries by id; given, it turns on ranking by evidence."""
    if len(query) > QUERY_LIMIT:
        raise BmadError(f"The query is over the limit of {QUERY_LIMIT:,} characters. Shorten it.")
    query = query.encode("utf-8", "replace").decode().replace("\0", " ")

    def work(database: sqlite3.Connection) -> Answer:
        freshness.refresh(database, store)
        database.execute("BEGIN")  # one steady view, whatever another process indexes meanwhile
        return _Search(database, store, query, filters).answer(limit, evidence)

    return cache.using(store, work)


class _Search:
    def __init__(self, database: sqlite3.Connection, store: Store, query: str, filters: Filters) -> None:
        self._finder, self._today = Finder(database, filters), store.workspace.today
        notes, mean_length = database.execute("SELECT notes, mean_length FROM totals").fetchone() or (0, 0)
        self._has_notes = bool(notes)
        self._analyzer = terms.Analyzer()
        self._question = question.understand(database, query, self._today, self._analyzer)
        self._scorer = rank.Scorer(self._question.words, mean_length)

    def answer(self, limit: int, evidence: dict[str, str] | None) -> Answer:
        found = self._finder.candidates(self._question, self._today, max(_CANDIDATES, 3 * limit))
        candidates = {n: scored for n, matched in found.items() if (scored := self._scored(n, matched))}
        for candidate in _best(candidates, _READ_CLOSELY):
            text = passages.around(self._finder.text(candidate.facts.number), candidate.passage)
            candidate.score += candidate.factor * rank.wording_points(self._question.wording, text)
        self._put_replacements_first(candidates)
        if evidence:
            for number in found.keys() & candidates.keys():
                is_verified = evidence.get(candidates[number].facts.id) == "verified"
                candidates[number].score *= EVIDENCE_BOOST if is_verified else 1
            self._put_replacements_first(candidates)
        results = [self._result(best, evidence) for best in _best(candidates, limit)]
        return Answer(results, self._has_notes, self._question.corrections)

    def _scored(self, number: int, matched: list[int]) -> _Candidate | None:
        if (facts := self._finder.facts(number)) is None:
            return None
        if facts.replaced_by and facts.status not in RETIRED:
            facts = facts._replace(status="superseded")
        body: list[str] = []
        starts = {}
        for passage, found in self._finder.passages(number, matched).items():
            starts[passage] = len(body)
            body += found
        match = self._scorer.match(facts.title_terms.split(), body, facts.length)
        best_passage = max(passage for passage, start in starts.items() if start <= match.position)
        return _Candidate(facts, match.score or 1, self._factor(facts), best_passage)

    def _factor(self, facts: Facts) -> float:
        factor = rank.date_factor(facts.date, self._question.period)
        if self._question.symbols:
            text = self._finder.text(facts.number)
            factor *= _SYMBOL_FACTOR ** sum(holds(text, symbol) for symbol in self._question.symbols)
        factor *= rank.age_factor(facts.date, self._today) if facts.type == "event" else 1
        factor *= _ASKED_FOR_FACTOR if facts.type in self._question.kinds else 1
        factor *= _RETIRED_FACTOR if facts.status in RETIRED else 1
        return factor * (_LOOSE_FACTOR if facts.shape == Shape.LOOSE else 1)

    def _put_replacements_first(self, candidates: dict[int, _Candidate]) -> None:
        """Whoever finds a superseded entry must see what replaced it, even if that uses other words."""
        for old in _best(candidates, len(candidates)):
            chain = {old.facts.number}
            while (number := old.facts.replaced_by) and number not in chain:
                if number not in candidates:
                    if (unmatched := self._scored(number, [])) is None:
                        break
                    candidates[number], unmatched.score = unmatched, 0
                new = candidates[number]
                new.score = max(new.score, old.score / _JUST_BELOW)
                chain.add(number)
                old = new
            if old.facts.status == "superseded" and not old.facts.replaced_by:  # no successor is named
                later = [
                    other.score for other in candidates.values() if _could_replace(other.facts, old.facts)
                ]
                old.score = min(old.score, _JUST_BELOW * max(later)) if later else old.score

    def _result(self, candidate: _Candidate, evidence: dict[str, str] | None) -> Result:
        entry = self._finder.entry(candidate.facts)
        label = None if evidence is None else evidence.get(entry.id, "unverified")
        return Result(entry, candidate.score, self._excerpt(entry, candidate.passage), label)

    def _excerpt(self, entry: Entry, passage: int) -> str:
        language, literals = (
            terms.language_of(entry.text),
            [*self._question.symbols, *self._question.literals],
        )

        def worth(sentence: str) -> float:
            exact = sum(holds(sentence, literal) for literal in literals)
            return self._scorer.worth(self._analyzer.terms(sentence, language)) + exact

        text = passages.around(entry.text, passage)
        # The heading, the status and the front matter are shown already.
        body = _FILING_LINE.sub("", _FRONT_MATTER.sub("", text))
        heading, _, rest = body.partition("\n")
        body = rest if heading.startswith("#") and entry.ref in heading else body
        return passages.excerpt(body, worth) or entry.ref


def _could_replace(new: Facts, old: Facts) -> bool:
    return new.type == old.type and new.status not in RETIRED and (new.date or "~") >= (old.date or "")
