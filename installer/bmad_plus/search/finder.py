"""Ask the index for the entries that are worth scoring, and for what it holds about them."""

import os
import re
import sqlite3
from collections import defaultdict
from datetime import date, timedelta
from typing import NamedTuple

from bmad_plus.notes.entry import Entry
from bmad_plus.search.cache import POSITION_BITS
from bmad_plus.search.periods import DAYS_TO_REPORT
from bmad_plus.search.question import Question

_PASSAGES_READ = 40
_RECENT_EVENT_DAYS = 90
_IN_PERIOD = "AND e.date BETWEEN ? AND ?"


class Filters(NamedTuple):
    type: str | None = None
    since: str | None = None
    level: str | None = None
    with_archived: bool = False


class Facts(NamedTuple):
    """What scoring needs to know of an entry."""

    number: int
    id: str
    type: str
    date: str | None
    status: str | None
    shape: str
    replaced_by: int | None
    title_terms: str
    length: int


def holds(text: str, literal: str) -> bool:
    """Whether the text has this very term, and not just as part of a longer word."""
    before = r"(?<!\w)" if literal[0].isalnum() else ""
    after = r"(?!\w)" if literal[-1].isalnum() else ""
    return re.search(before + re.escape(literal) + after, text.lower()) is not None


class Finder:
    def __init__(self, database: sqlite3.Connection, filters: Filters) -> None:
        self._database = database
        tests = {"e.type = ?": filters.type, "e.date >= ?": filters.since, "e.level = ?": filters.level}
        tests["e.status IS NOT ?"] = None if filters.with_archived else "archived"
        given = {test: value for test, value in tests.items() if value}
        self._condition, self._values = " AND ".join(given) or "1", list(given.values())

    def candidates(self, question: Question, today: date, count: int) -> dict[int, list[int]]:
        """Entries by number, each with the rows of its passages that matched."""
        found: dict[int, list[int]] = defaultdict(list)
        days = []
        if period := question.period:
            margin = timedelta(0 if question.is_browsing else DAYS_TO_REPORT)
            days = [str(period.first), str(period.last + margin)]
        if question.words:
            any_word = " OR ".join(f'"{term}"' for word in question.words for term in word.variants)
            rows = self._matching(any_word, "", [], count)
            # Each group gets its own places, so that a crowd of one kind cannot push out another.
            groups = [(_IN_PERIOD, days)] if days else []
            if len(rows) == count and any(kind == "event" for _, kind in rows):
                recently = str(today - timedelta(_RECENT_EVENT_DAYS))
                groups += [
                    ("AND e.type != 'event'", []),
                    ("AND e.type = 'event' AND e.date >= ?", [recently]),
                ]
            for test, values in groups:
                rows += self._matching(any_word, test, values, count)
            for row, _ in rows:
                found[row >> POSITION_BITS].append(row)
        others = []
        if question.is_browsing:
            of_kinds = f" AND e.type IN ({','.join('?' * len(question.kinds))})" * bool(question.kinds)
            others = self._numbers(_IN_PERIOD * bool(days) + of_kinds, [*days, *question.kinds], count)
        for literal in question.literals:
            test = "AND instr(lower((SELECT text FROM texts WHERE number = e.number)), ?)"
            others += [n for n in self._numbers(test, [literal], 10 * count) if holds(self.text(n), literal)]
        return {number: [] for number in others} | found

    def _matching(self, any_word: str, test: str, values: list[str], count: int) -> list[tuple[int, str]]:
        return self._database.execute(
            "SELECT passages.rowid, e.type FROM passages "
            f"CROSS JOIN entries e ON e.number = passages.rowid >> {POSITION_BITS} "
            f"WHERE passages MATCH ? AND {self._condition} {test} "
            "ORDER BY bm25(passages), e.date DESC, e.id LIMIT ?",
            [any_word, *self._values, *values, count],
        ).fetchall()

    def _numbers(self, test: str, values: list[str], count: int) -> list[int]:
        sql = f"SELECT number FROM entries e WHERE {self._condition} {test} ORDER BY date DESC, id LIMIT ?"
        return [row[0] for row in self._database.execute(sql, [*self._values, *values, count])]

    def facts(self, number: int) -> Facts | None:
        sql = f"SELECT {', '.join(Facts._fields)} FROM entries e WHERE number = ? AND {self._condition}"
        row = self._database.execute(sql, [number, *self._values]).fetchone()
        return Facts(*row) if row else None

    def text(self, number: int) -> str:
        return str(self._database.execute("SELECT text FROM texts WHERE number = ?", (number,)).fetchone()[0])

    def passages(self, number: int, matched: list[int]) -> dict[int, list[str]]:
        """Terms by passage. Of a huge entry, only the start and what lies around the best matches."""
        first = number << POSITION_BITS
        ranges = [(first, first + _PASSAGES_READ)]
        ranges += [(row - 1, row + 1) for row in matched[:_PASSAGES_READ] if row > first + _PASSAGES_READ]
        sql = "SELECT rowid, body FROM passages WHERE rowid BETWEEN ? AND ?"
        rows = sorted(row for bounds in ranges for row in self._database.execute(sql, bounds))
        return {row - first: body.split() for row, body in rows}

    def entry(self, facts: Facts) -> Entry:
        level, source_file, line, ref, successor = self._database.execute(
            "SELECT e.level, f.source_file, e.line, e.ref, "
            "(SELECT id FROM entries WHERE number = e.replaced_by) "
            "FROM entries e JOIN files f ON f.number = e.file WHERE e.number = ?",
            (facts.number,),
        ).fetchone()
        return Entry(
            id=facts.id,
            type=facts.type,
            level=level,
            source_file=os.fsdecode(source_file),
            line=line,
            ref=ref,
            title=ref,
            text=self.text(facts.number),
            date=facts.date,
            status=facts.status,
            shape=facts.shape,
            replaced_by=successor,
        )
