"""Link each entry to the one that says it replaces it."""

import sqlite3
from collections import defaultdict
from typing import Any

from bmad_plus.base.patterns import regex
from bmad_plus.catalogue.schema import among
from bmad_plus.notes.entry import RETIRED, Status

_ID = regex(r" \(id ([0-9a-f]{10})\)")
_TARGET = "e.number, e.type, e.part, e.file, e.date"


def link(connection: sqlite3.Connection) -> None:
    connection.execute(
        "UPDATE entries SET replaced_by = NULL, status = own_status WHERE replaced_by IS NOT NULL"
    )
    claimants = connection.execute(
        f"SELECT {_TARGET}, c.claims FROM claims c JOIN entries e ON e.number = c.entry "
        "JOIN files f ON f.number = e.file ORDER BY f.name, e.line"
    ).fetchall()
    if not claimants:
        return
    from bmad_plus.notes.supersedes import Target, replaced

    by_name = defaultdict(list)
    sql = f"SELECT {_TARGET}, n.cited FROM names n JOIN entries e ON e.number = n.entry WHERE n.cited != ''"
    sql += " AND NOT e.is_imported"
    for *target, names in connection.execute(sql):
        for name in names.split("\n"):
            by_name[name].append(target)
    for *claimant, claims in claimants:
        by_id = {claim: _cited_by_id(claim, by_name) for claim in claims.split("\n")}
        by_words = [_ID.sub("", claim) for claim, found in by_id.items() if not found]
        named = replaced(Target(*claimant), by_words, lambda name: map(Target._make, by_name[name]))
        numbers = [*named, *(target[0] for found in by_id.values() for target in found)]
        connection.executemany(
            f"UPDATE entries SET replaced_by = ?, status = CASE WHEN own_status IN {among(RETIRED)} "
            "THEN own_status ELSE ? END WHERE number = ? AND part = ?",
            [
                (claimant[0], Status.SUPERSEDED, number, claimant[2])
                for number in numbers
                if number != claimant[0]
            ],
        )


def _cited_by_id(claim: str, by_name: dict[str, list[list[Any]]]) -> list[list[Any]]:
    """The tool adds the id where it cannot mark the old entry itself."""
    found = _ID.search(claim)
    return by_name[found[1]] if found else []
