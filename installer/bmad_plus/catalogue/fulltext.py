"""Which entries were found alike, and which are worth comparing. The comparing is done above this layer.

What a search asks of the catalogue: terms, the passages that hold them, and facts for scoring.
"""

from collections.abc import Iterable
from typing import NamedTuple

from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.catalogue.database import POSITION_BITS, DamagedError, among
from bmad_plus.catalogue.queries import IS_CURRENT
from bmad_plus.notes.entry import KNOWLEDGE, Entry, Level, NoteType
from bmad_plus.sources.sources import SourceGroup

_PASSAGES_READ = 40


class Totals(NamedTuple):
    notes: int = 0
    passages: int = 0
    mean_length: float = 0


class Group(NamedTuple):
    """A narrowing of the filters, by day, type and status."""

    first_day: str | None = None
    last_day: str | None = None
    types: frozenset[NoteType] = frozenset()
    is_current: bool = False


class Hit(NamedTuple):
    number: int
    passage: int
    type: str


class Indexed(NamedTuple):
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
    def __init__(self, catalogue: Catalogue, filters: Filters) -> None:
        self._rows = catalogue.database.rows
        self._condition, self._values = f"{catalogue.in_scope} AND {filters.condition}", filters._asdict()

    def totals(self) -> Totals:
        rows = self._rows("SELECT notes, passages, coalesce(mean_length, 0) FROM totals")
        return Totals(*rows[0]) if rows else Totals()

    def passages_by_term(self, terms: list[str]) -> dict[str, int]:
        """How many passages hold each term, if any do."""
        sql = "SELECT doc FROM frequencies WHERE term = ?"
        return {term: count for term in terms for (count,) in self._rows(sql, (term,))}

    def terms_starting(self, start: str, most: int) -> list[str]:
        sql = "SELECT term FROM frequencies WHERE term >= ? AND term < ? LIMIT ?"
        return [term for (term,) in self._rows(sql, (start, f"{start}~", most))]

    def words_of_length(self, shortest: int, longest: int) -> list[str]:
        sql = "SELECT word FROM words WHERE length(word) BETWEEN ? AND ?"
        return [word for (word,) in self._rows(sql, (shortest, longest))]

    def hits(self, terms: list[str], group: Group, most: int) -> list[Hit]:
        """The best passages that hold any of the terms."""
        rows = self._rows(
            "SELECT passages.rowid, e.type FROM passages "
            f"CROSS JOIN entries e ON e.number = passages.rowid >> {POSITION_BITS} "
            f"WHERE passages MATCH :terms AND {self._within(group)} "
            "ORDER BY bm25(passages), e.date DESC, e.id LIMIT :most",
            self._values
            | group._asdict()
            | {"terms": " OR ".join(f'"{term}"' for term in terms), "most": most},
        )
        return [Hit(row >> POSITION_BITS, row % (1 << POSITION_BITS), kind) for row, kind in rows]

    def newest(self, group: Group, most: int, holding: str = "") -> list[int]:
        has_text = (
            "AND instr(lower((SELECT text FROM texts WHERE entry = e.number)), :text)" if holding else ""
        )
        rows = self._rows(
            f"SELECT number FROM entries e WHERE {self._within(group)} {has_text} "
            "ORDER BY date DESC, id LIMIT :most",
            self._values | group._asdict() | {"text": holding, "most": most},
        )
        return [number for (number,) in rows]

    def _within(self, group: Group) -> str:
        tests = {
            self._condition: True,
            "e.date >= :first_day": group.first_day,
            "e.date <= :last_day": group.last_day,
            f"e.type IN {among(group.types)}": group.types,
            IS_CURRENT: group.is_current,
        }
        return " AND ".join(test for test, is_given in tests.items() if is_given)

    def indexed(self, number: int) -> Indexed | None:
        """None if the filters leave it out."""
        sql = (
            f"SELECT {', '.join(Indexed._fields)} FROM entries e WHERE number = :number AND {self._condition}"
        )
        rows = self._rows(sql, self._values | {"number": number})
        return Indexed(*rows[0]) if rows else None

    def text(self, number: int) -> str:
        rows = self._rows("SELECT text FROM texts WHERE entry = ?", (number,))
        if not rows:
            raise DamagedError("an entry has no text")
        return str(rows[0][0])

    def terms(self, number: int, matched: list[int]) -> Terms:
        """Of a huge entry, only the start and what lies around the passages that matched."""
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


_IS_COMPARABLE = f"e.type IN {among(KNOWLEDGE)} AND {IS_CURRENT}"
_RAREST_TERMS, _MOST_NEIGHBOURS, _MOST_TERMS_COUNTED = 8, 24, 200
Pair = tuple[int, int, float]


def comparable(catalogue: Catalogue) -> list[Entry]:
    return catalogue.where(_IS_COMPARABLE)


def waiting(catalogue: Catalogue) -> list[int]:
    """The entries that have not been compared with the others yet."""
    sql = f"SELECT number FROM entries e WHERE NOT is_compared AND {catalogue.in_scope} AND {_IS_COMPARABLE}"
    return [number for (number,) in catalogue.database.rows(sql)]


def neighbours(catalogue: Catalogue, entry: Entry, terms: Iterable[str], title_words: str) -> list[Entry]:
    """Current entries of its type and level that share its title or its rarest terms."""
    rows = catalogue.database.rows
    counts = Finder(catalogue, Filters()).passages_by_term(sorted(terms)[:_MOST_TERMS_COUNTED])
    own = 1 if entry.number else 0
    rarest = sorted((term for term in counts if counts[term] > own), key=counts.__getitem__)[:_RAREST_TERMS]
    is_kin = f"e.part = :part AND e.type = :type AND e.number != :number AND {IS_CURRENT}"
    values = {
        "part": SourceGroup.BRAIN if entry.level == Level.BRAIN else SourceGroup.NOTES,
        "type": entry.type,
        "number": entry.number,
        "title": f"\n{title_words}\n",
        "terms": " OR ".join(f'"{term}"' for term in rarest),
        "most": _MOST_NEIGHBOURS,
    }
    found = rows(
        "SELECT e.number FROM names n CROSS JOIN entries e ON e.number = n.entry "
        f"WHERE instr(n.spoken, :title) AND {is_kin} LIMIT :most",
        values,
    )
    if rarest:
        found += rows(
            "SELECT e.number FROM passages "
            f"CROSS JOIN entries e ON e.number = passages.rowid >> {POSITION_BITS} "
            f"WHERE passages MATCH :terms AND {is_kin} ORDER BY bm25(passages) LIMIT :most",
            values,
        )
    return catalogue.where(f"e.number IN ({', '.join(str(number) for (number,) in found)})")


def save(catalogue: Catalogue, compared: list[int], pairs: list[Pair]) -> None:
    catalogue.database.save("REPLACE INTO alike VALUES (?, ?, ?)", pairs)
    catalogue.database.save("UPDATE entries SET is_compared = 1 WHERE number = ?", zip(compared))


def stored(catalogue: Catalogue) -> list[Pair]:
    is_wanted = f"SELECT 1 FROM entries e WHERE {catalogue.in_scope} AND {IS_CURRENT} AND e.number"
    return catalogue.database.rows(
        f"SELECT * FROM alike WHERE EXISTS ({is_wanted} = first) AND EXISTS ({is_wanted} = second)"
    )
