"""Check, each time that the catalogue is opened, whether it still describes the files."""

import json
import os
import sqlite3
import time
from collections.abc import Iterable

from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue.listing import FoundFiles, Trouble, TroubleKind
from bmad_plus.catalogue.schema import DamagedError
from bmad_plus.catalogue.sources import Part, Scope
from bmad_plus.notes.entry import Level


def among(values: Iterable[str]) -> str:
    """An SQL list of the tool's own words, such as parts or types. Never for users' text."""
    return "({})".format(", ".join(f"'{value}'" for value in values))


def refresh(connection: sqlite3.Connection, workspace: Workspace, scope: Scope) -> list[Trouble]:
    """Returns what is wrong with the files."""
    started = time.time_ns()
    listing = FoundFiles(workspace, scope)
    present = {(file.source.part.value, os.fsencode(file.name)): file for file in listing.files}
    stored = connection.execute(f"SELECT part, name, stamp FROM files WHERE part IN {among(scope)}")
    stamps = {(part, name): stamp for part, name, stamp in stored}
    if stamps != {name: file.stamp for name, file in present.items()}:
        from bmad_plus.catalogue.update import Update

        connection.execute("BEGIN IMMEDIATE")
        Update(connection, workspace, started).run(scope, present)
        connection.execute("COMMIT")
    return listing.troubles + _stored_troubles(connection, scope)


def _stored_troubles(connection: sqlite3.Connection, scope: Scope) -> list[Trouble]:
    troubles = []
    sql = f"SELECT part, name, trouble FROM files WHERE trouble IS NOT NULL AND part IN {among(scope)}"
    for part, name, trouble in connection.execute(sql):
        try:
            message, remedy, kind = json.loads(trouble)
        except ValueError:
            raise DamagedError("a stored warning has changed") from None
        level = Level.BRAIN if part == Part.BRAIN else Level.PROJECT
        troubles.append(Trouble(level, os.fsdecode(name), message, remedy, TroubleKind(kind)))
    return troubles
