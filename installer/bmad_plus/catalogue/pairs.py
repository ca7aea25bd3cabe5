"""Which entries were found alike, and which are worth comparing. The comparing is done above this layer."""

from collections.abc import Iterable

from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.catalogue.finder import Finder
from bmad_plus.catalogue.overviews import IS_CURRENT
from bmad_plus.catalogue.schema import POSITION_BITS, among
from bmad_plus.notes.entry import KNOWLEDGE, Entry, Level
from bmad_plus.sources.sources import SourceGroup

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
