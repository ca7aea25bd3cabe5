"""Check, each time that the catalogue is opened, whether it still describes the files."""

import json
import os
import sqlite3
import time

from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue.schema import DamagedError, among
from bmad_plus.sources.listing import FileProblem, FoundFiles, ProblemKind
from bmad_plus.sources.sources import Scope, level_of


def refresh(connection: sqlite3.Connection, workspace: Workspace, scope: Scope) -> list[FileProblem]:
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


def _stored_troubles(connection: sqlite3.Connection, scope: Scope) -> list[FileProblem]:
    troubles = []
    sql = f"SELECT part, name, trouble FROM files WHERE trouble IS NOT NULL AND part IN {among(scope)}"
    for part, name, trouble in connection.execute(sql):
        try:
            message, remedy, kind = json.loads(trouble)
        except ValueError:
            raise DamagedError("a stored warning has changed") from None
        troubles.append(FileProblem(level_of(part), os.fsdecode(name), message, remedy, ProblemKind(kind)))
    return troubles
