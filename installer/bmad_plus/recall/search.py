"""Answer a question: SQLite finds candidates, and the scorer orders them."""

import os
import re
import sqlite3
from collections import defaultdict
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from bmad_plus.errors import BmadError
from bmad_plus.notes.entry import LOOSE, Entry
from bmad_plus.notes.store import Store
from bmad_plus.notes.vocabulary import RETIRED
from bmad_plus.recall import cache, index, passages, question, rank, terms
from bmad_plus.recall.index import POSITION_BITS

QUERY_LIMIT = 10_000
EVIDENCE_BOOST = 1.25
_CANDIDATES = 150
_PASSAGES_READ = 40
_RETIRED_FACTOR, _LOOSE_FACTOR, _SYMBOL_FACTOR, _JUST_BELOW = 0.6, 0.7, 1.5, 0.95


class Filters(NamedTuple):
    type: str | None = None
    since: str | None = None
    level: str | None = None
    with_archived: bool = False

    def condition(self) -> tuple[str, list[str]]:
        tests = {"e.type = ?": self.type, "e.date >= ?": self.since, "e.level = ?": self.level}
        tests["e.status IS NOT ?"] = None if self.with_archived else "archived"
        given = {test: value for test, value in tests.items() if value}
        return " AND ".join(given) or "1", list(given.values())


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

    @property
    def message(self) -> str | None:
        if self.results:
            return None
        if self.has_notes:
            return "No match. Try other words, in the language of the notes."
        return "No notes yet. `bmad-plus memory add` writes the first."


@dataclass(slots=True)
class _Candidate:
    number: int
    id: str
    type: str
    date: str | None
    status: str | None
    shape: str
    replaced_by: int | None
    title_terms: str
    length: int
    score: float = 0
    passage: int = 0


def recall(
    store: Store, query: str, limit: int, filters: Filters, evidence: dict[str, str] | None = None
) -> Answer:
    """`evidence` labels entries by id; given, it turns on ranking by evidence."""
    if len(query) > QUERY_LIMIT:
        raise BmadError(f"The query is over the limit of {QUERY_LIMIT:,} characters. Shorten it.")
    query = query.encode("utf-8", "replace").decode().replace("\0", " ")

    def work(database: sqlite3.Connection) -> Answer:
        index.refresh(database, store)
        database.execute("BEGIN")  # one steady view, whatever another process indexes meanwhile
        return _Search(database, store, query, filters).answer(limit, evidence)

    return cache.using(store, work)


class _Search:
    def __init__(self, database: sqlite3.Connection, store: Store, query: str, filters: Filters) -> None:
        self._database, self._query, self._today = database, query, store.workspace.today
        self._condition, self._values = filters.condition()
        notes, mean_length = database.execute("SELECT notes, mean_length FROM totals").fetchone() or (0, 0)
        self._has_notes = bool(notes)
        self._analyzer = terms.Analyzer()
        self._question = question.understand(database, query, self._today, self._analyzer)
        self._scorer = rank.Scorer(self._question.words, mean_length)

    def answer(self, limit: int, evidence: dict[str, str] | None) -> Answer:
        candidates = {}
        for number, matched in self._find(max(_CANDIDATES, 3 * limit)).items():
            if candidate := self._candidate(number):
                self._score(candidate, matched)
                candidate.score *= (
                    EVIDENCE_BOOST if evidence and evidence.get(candidate.id) == "verified" else 1
                )
                candidates[number] = candidate
        self._put_replacements_first(candidates, limit)
        ordered = sorted(candidates.values(), key=lambda c: (c.score, c.date or "", c.id), reverse=True)
        return Answer([self._result(candidate, evidence) for candidate in ordered[:limit]], self._has_notes)

    def _find(self, count: int) -> dict[int, list[int]]:
        """Entries worth scoring, each with the rows of its passages that matched."""
        found: dict[int, list[int]] = defaultdict(list)
        period = self._question.period
        in_period = "AND e.date BETWEEN ? AND ?"
        days = (
            [str(period.first), str(period.last + timedelta(0 if self._question.is_only_a_date else 7))]
            if period
            else []
        )
        if self._question.words:
            any_word = " OR ".join(f'"{term}"' for word in self._question.words for term in word.variants)
            # Each group gets its own places, so that a crowd of one kind cannot push out the other.
            groups = [("", []), (in_period, days)] if period else [("", [])]
            for test, values in groups:
                for row, _ in (rows := self._matching(any_word, test, values, count)):
                    found[row >> POSITION_BITS].append(row)
            if len(rows) == count and any(kind == "event" for _, kind in rows):
                for test in (
                    "AND e.type != 'event'",
                    "AND e.type = 'event' AND e.date >= date('now', '-90 days')",
                ):
                    for row, _ in self._matching(any_word, test, [], count):
                        found[row >> POSITION_BITS].append(row)
        if self._question.is_only_a_date:
            found |= {number: [] for number in self._numbers(in_period, days, count) if number not in found}
        for literal in self._literals():
            test = "AND instr(lower((SELECT text FROM texts WHERE number = e.number)), ?)"
            numbers = self._numbers(test, [literal], 10 * count)
            found |= {n: [] for n in numbers if n not in found and self._holds(self._text(n), literal)}
        return found

    def _matching(self, any_word: str, test: str, values: list[str], count: int) -> list[tuple[int, str]]:
        return self._database.execute(
            "SELECT passages.rowid, e.type FROM passages "
            f"CROSS JOIN entries e ON e.number = passages.rowid >> {POSITION_BITS} "
            f"WHERE passages MATCH ? AND {self._condition} {test} ORDER BY bm25(passages), e.id LIMIT ?",
            [any_word, *self._values, *values, count],
        ).fetchall()

    def _numbers(self, test: str, values: list[str], count: int) -> list[int]:
        sql = f"SELECT number FROM entries e WHERE {self._condition} {test} ORDER BY date DESC, id LIMIT ?"
        return [row[0] for row in self._database.execute(sql, [*self._values, *values, count])]

    def _literals(self) -> list[str]:
        """What the index cannot hold: symbols alone, or a question made only of stop words."""
        bare = [symbol for symbol in self._question.symbols if not terms.tokens(symbol)]
        has_terms = self._analyzer.terms(self._query, terms.language_of(self._query))
        return bare or ([] if has_terms or not self._query.strip() else [self._query.strip().lower()])

    @staticmethod
    def _holds(text: str, literal: str) -> bool:
        before, after = (
            (r"(?<!\w)" if literal[0].isalnum() else ""),
            (r"(?!\w)" if literal[-1].isalnum() else ""),
        )
        return re.search(before + re.escape(literal) + after, text.lower()) is not None

    def _candidate(self, number: int) -> _Candidate | None:
        columns = "number, id, type, date, status, shape, replaced_by, title_terms, length"
        sql = f"SELECT {columns} FROM entries e WHERE number = ? AND {self._condition}"
        row = self._database.execute(sql, [number, *self._values]).fetchone()
        return _Candidate(*row) if row else None

    def _text(self, number: int) -> str:
        return str(self._database.execute("SELECT text FROM texts WHERE number = ?", (number,)).fetchone()[0])

    def _score(self, candidate: _Candidate, matched: list[int]) -> None:
        first = candidate.number << POSITION_BITS
        # Of a huge entry, only the passages around the best matches are read.
        ranges = [(first, first + _PASSAGES_READ)]
        ranges += [(row - 1, row + 1) for row in matched[:_PASSAGES_READ] if row > first + _PASSAGES_READ]
        read: dict[int, str] = {}
        for bounds in ranges:
            read.update(
                self._database.execute("SELECT rowid, body FROM passages WHERE rowid BETWEEN ? AND ?", bounds)
            )
        body: list[str] = []
        starts = []
        for row in sorted(read):
            starts.append((len(body), row - first))
            body += read[row].split()
        match = self._scorer.match(candidate.title_terms.split(), body, candidate.length)
        candidate.passage = max(passage for start, passage in starts if start <= match.position)
        candidate.score = (match.score or 1) * rank.date_factor(candidate.date, self._question.period)
        if self._question.symbols:
            text = self._text(candidate.number)
            candidate.score *= _SYMBOL_FACTOR ** sum(
                self._holds(text, symbol) for symbol in self._question.symbols
            )
        if candidate.replaced_by and candidate.status not in RETIRED:
            candidate.status = "superseded"
        candidate.score *= rank.age_factor(candidate.date, self._today) if candidate.type == "event" else 1
        candidate.score *= _RETIRED_FACTOR if candidate.status in RETIRED else 1
        candidate.score *= _LOOSE_FACTOR if candidate.shape == LOOSE else 1

    def _put_replacements_first(self, candidates: dict[int, _Candidate], limit: int) -> None:
        """Whoever finds a superseded entry must see what replaced it, even if that uses other words."""
        for old in sorted(candidates.values(), key=lambda candidate: -candidate.score)[:limit]:
            chain = [old.number]
            while old.replaced_by and old.replaced_by not in chain:
                if (new := candidates.get(old.replaced_by)) is None and (
                    new := self._candidate(old.replaced_by)
                ):
                    self._score(new, [])
                    candidates[new.number], new.score = new, 0
                if new is None:
                    break
                new.score = max(new.score, old.score / _JUST_BELOW)
                chain.append((old := new).number)
            if old.status == "superseded" and not old.replaced_by:  # marked by hand, with no successor named
                later = [
                    other.score
                    for other in candidates.values()
                    if other.type == old.type
                    and other.status not in RETIRED
                    and (other.date or "~") >= (old.date or "")
                ]
                old.score = min(old.score, _JUST_BELOW * max(later, default=old.score / _JUST_BELOW))

    def _result(self, candidate: _Candidate, evidence: dict[str, str] | None) -> Result:
        level, source_file, line, ref, successor = self._database.execute(
            "SELECT e.level, f.source_file, e.line, e.ref, "
            "(SELECT id FROM entries WHERE number = e.replaced_by) "
            "FROM entries e JOIN files f ON f.number = e.file WHERE e.number = ?",
            (candidate.number,),
        ).fetchone()
        text = self._text(candidate.number)
        entry = Entry(
            id=candidate.id,
            type=candidate.type,
            level=level,
            source_file=os.fsdecode(source_file),
            line=line,
            ref=ref,
            title=ref,
            text=text,
            date=candidate.date,
            status=candidate.status,
            shape=candidate.shape,
            replaced_by=successor,
        )
        label = None if evidence is None else evidence.get(candidate.id, "unverified")
        return Result(entry, candidate.score, self._excerpt(entry, candidate.passage), label)

    def _excerpt(self, entry: Entry, passage: int) -> str:
        language, literals = terms.language_of(entry.text), [*self._question.symbols, *self._literals()]

        def worth(sentence: str) -> float:
            exact = sum(self._holds(sentence, literal) for literal in literals)
            return self._scorer.worth(self._analyzer.terms(sentence, language)) + exact

        text = "".join(passages.split(entry.text)[max(passage - 1, 0) : passage + 2])
        # The heading and the front matter are shown already.
        body = re.sub(r"\A---\n.*?\n---\n\s*", "", text, flags=re.DOTALL)
        body = (
            body.partition("\n")[2] if body.startswith("#") and entry.ref in body.partition("\n")[0] else body
        )
        return passages.excerpt(body, worth) or passages.excerpt(text, worth)
