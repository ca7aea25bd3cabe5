"""What a search asks of the catalogue: terms, the passages that hold them, and facts for scoring."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.catalogue.database import POSITION_BITS, DamagedError, among
from bmad_plus.catalogue.queries import IS_CURRENT
from bmad_plus.notes.entry import KNOWLEDGE, Entry, NoteType

_PASSAGE_CHARACTERS = 800
_PASSAGES_READ = 40
_PASSAGES_WITH_ENTRIES = f"FROM passages CROSS JOIN entries e ON e.number = passages.rowid >> {POSITION_BITS}"


class Totals(NamedTuple):
    notes: int = 0
    entries: int = 0
    passages: int = 0
    mean_length: float = 0


class Group(NamedTuple):
    """A narrowing of the filters, by day, type and status."""

    first_day: str | None = None
    last_day: str | None = None
    types: frozenset[NoteType] = frozenset()
    is_current: bool = False
    is_rule: bool = False


class Hit(NamedTuple):
    number: int
    passage: int
    type: str


class EntryFacts(NamedTuple):
    """What scoring needs to know of an entry."""

    number: int
    id: str
    type: str
    date: str | None
    status: str | None
    shape: str
    replaced_by: int | None
    length: int


class Terms(NamedTuple):
    title: list[str]
    by_passage: dict[int, list[str]]


class Finder:
    """Searches the entries that pass some filters. Use it within one `Catalogue.read_snapshot`."""

    def __init__(self, catalogue: Catalogue, filters: Filters) -> None:
        self._rows = catalogue.rows
        self._condition, self._values = f"{catalogue.in_scope} AND {filters.condition}", filters._asdict()
        self._in_groups = f"part IN {among(catalogue.groups)}"
        self._has_other_groups = bool(self._rows(f"SELECT 1 FROM totals WHERE NOT {self._in_groups}"))

    def totals(self) -> Totals:
        sql = "SELECT sum(notes), sum(entries), sum(passages), total(length) / sum(entries) FROM totals"
        (row,) = self._rows(f"{sql} WHERE {self._in_groups}")
        return Totals(*row) if row[1] else Totals()

    def passages_by_term(self, terms: list[str]) -> dict[str, int]:
        """Count the passages that hold each term. A term that none holds is left out."""
        if not self._has_other_groups:
            sql = "SELECT doc FROM frequencies WHERE term = ?"
            return {term: count for term in terms for (count,) in self._rows(sql, (term,))}
        # What an earlier command indexed besides, such as the journal, must not change a word's weight.
        sql = f"SELECT count(*) {_PASSAGES_WITH_ENTRIES} WHERE passages MATCH ? AND {self._in_groups}"
        return {term: count for term in terms for (count,) in self._rows(sql, (any_term([term]),)) if count}

    def entries_with(self, terms: list[str]) -> int:
        """Count the entries that hold any of the terms."""
        sql = f"SELECT count(DISTINCT e.number) {_PASSAGES_WITH_ENTRIES} WHERE passages MATCH ?"
        return int(self._rows(f"{sql} AND {self._in_groups}", (any_term(terms),))[0][0])

    def terms_starting(self, start: str, most: int) -> list[str]:
        sql = "SELECT term FROM frequencies WHERE term >= ? AND term < ? LIMIT ?"
        return [term for (term,) in self._rows(sql, (start, f"{start}~", most))]

    def words_of_length(self, shortest: int, longest: int) -> list[str]:
        sql = "SELECT word FROM words WHERE length(word) BETWEEN ? AND ?"
        return [word for (word,) in self._rows(sql, (shortest, longest))]

    def hits(self, terms: list[str], group: Group, most: int) -> list[Hit]:
        """Return the best passages that hold any of the terms."""
        rows = self._rows(
            f"SELECT passages.rowid, e.type {_PASSAGES_WITH_ENTRIES} "
            f"WHERE passages MATCH :terms AND {self._within(group)} "
            "ORDER BY bm25(passages), e.date DESC, e.id LIMIT :most",
            self._values | group._asdict() | {"terms": any_term(terms), "most": most},
        )
        return [Hit(row >> POSITION_BITS, row % (1 << POSITION_BITS), kind) for row, kind in rows]

    def newest(self, group: Group, most: int, holding: str = "") -> list[int]:
        has_text = "instr(lower((SELECT text FROM texts WHERE entry = e.number)), :text)"
        return self._newest(group, most, has_text if holding else "1", holding)

    def titled(self, title: str, group: Group, most: int) -> list[int]:
        """Return the newest entries of this title, even one that has no word to search for."""
        return self._newest(group, most, "title = :text COLLATE NOCASE", title)

    def _newest(self, group: Group, most: int, condition: str, text: str) -> list[int]:
        rows = self._rows(
            f"SELECT number FROM entries e WHERE {self._within(group)} AND {condition} "
            "ORDER BY date DESC, id LIMIT :most",
            self._values | group._asdict() | {"text": text, "most": most},
        )
        return [number for (number,) in rows]

    def _within(self, group: Group) -> str:
        tests = {
            self._condition: True,
            "e.date >= :first_day": group.first_day,
            "e.date <= :last_day": group.last_day,
            f"e.type IN {among(group.types)}": group.types,
            IS_CURRENT: group.is_current,
            "e.firmness": group.is_rule,
        }
        return " AND ".join(test for test, is_given in tests.items() if is_given)

    def facts(self, number: int) -> EntryFacts | None:
        """Return the facts of an entry, or None if the filters leave it out."""
        columns = ", ".join(EntryFacts._fields)
        sql = f"SELECT {columns} FROM entries e WHERE number = :number AND {self._condition}"
        rows = self._rows(sql, self._values | {"number": number})
        return EntryFacts(*rows[0]) if rows else None

    def text(self, number: int) -> str:
        rows = self._rows("SELECT text FROM texts WHERE entry = ?", (number,))
        if not rows:
            raise DamagedError("an entry has no text")
        return str(rows[0][0])

    def terms(self, number: int, matched: list[int]) -> Terms:
        """Return an entry's terms. Of a huge entry, read only the start and what is near `matched`."""
        first = number << POSITION_BITS
        ranges = [(0, _PASSAGES_READ)]
        ranges += [
            (passage - 1, passage + 1) for passage in matched[:_PASSAGES_READ] if passage > _PASSAGES_READ
        ]
        sql = "SELECT rowid, title, body FROM passages WHERE rowid BETWEEN ? AND ?"
        rows = sorted(row for start, end in ranges for row in self._rows(sql, (first + start, first + end)))
        if not rows:
            raise DamagedError("an entry has no passage")
        return Terms(rows[0][1].split(), {row - first: body.split() for row, _, body in rows})


def comparable(catalogue: Catalogue) -> list[Entry]:
    """Return the current entries of the types that can duplicate each other."""
    return catalogue.where(f"e.type IN {among(KNOWLEDGE)} AND {IS_CURRENT}")


def texts(catalogue: Catalogue, filters: Filters) -> Iterator[tuple[int, str, str, str, str]]:
    """Yield each entry's number, group, shape, title and text. Call it inside `Catalogue.read_snapshot`."""
    sql = (
        "SELECT e.number, e.part, e.shape, e.title, t.text FROM entries e JOIN texts t ON t.entry = e.number "
        f"WHERE {catalogue.in_scope} AND {filters.condition}"
    )
    return catalogue.connection.execute(sql, filters._asdict())


def passages_by_entry(hits: list[Hit]) -> dict[int, list[int]]:
    found: dict[int, list[int]] = {}
    for hit in hits:
        found.setdefault(hit.number, []).append(hit.passage)
    return found


def any_term(terms: Iterable[str]) -> str:
    """Return the FTS5 query for passages that hold any of the terms."""
    return " OR ".join(f'"{term}"' for term in terms)


def split_passages(text: str) -> list[str]:
    """Cut a long entry into passages, which are searched one by one."""
    found, start = [], 0
    while len(text) - start > _PASSAGE_CHARACTERS * 1.25:
        earliest, latest = start + _PASSAGE_CHARACTERS // 2, start + _PASSAGE_CHARACTERS
        breaks = (text.rfind(mark, earliest, latest) for mark in ("\n", ". ", "。", " "))
        end = next((place for place in breaks if place >= 0), latest) + 1
        found.append(text[start:end])
        start = end
    return [*found, text[start:]]


def around_passage(text: str, passage: int) -> str:
    """Return the text of a passage and of its two neighbours."""
    return "".join(
        split_passages(text[: (passage + 4) * _PASSAGE_CHARACTERS])[max(passage - 1, 0) : passage + 2]
    )
