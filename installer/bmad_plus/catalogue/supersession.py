"""Link each entry to the one that says it replaces it."""

import sqlite3
from collections import defaultdict

from bmad_plus.catalogue.refresh import among
from bmad_plus.notes.entry import RETIRED, Status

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
    from bmad_plus.notes.replacement import Target, replaced

    by_name = defaultdict(list)
    sql = f"SELECT {_TARGET}, n.cited FROM names n JOIN entries e ON e.number = n.entry WHERE n.cited != ''"
    for *target, names in connection.execute(sql):
        for name in names.split("\n"):
            by_name[name].append(target)
    for *claimant, claims in claimants:
        found = replaced(Target(*claimant), claims.split("\n"), lambda name: map(Target._make, by_name[name]))
        connection.executemany(
            f"UPDATE entries SET replaced_by = ?, status = CASE WHEN own_status IN {among(RETIRED)} "
            "THEN own_status ELSE ? END WHERE number = ?",
            [(claimant[0], Status.SUPERSEDED, number) for number in found],
        )
