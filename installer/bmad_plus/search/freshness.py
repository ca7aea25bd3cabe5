"""Check at each search whether the index still describes the files."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress

from bmad_plus.base import links
from bmad_plus.base.places import JOURNAL
from bmad_plus.notes.entry import Level
from bmad_plus.notes.store import NoteFile, Store


def _sources(store: Store) -> Iterator[NoteFile]:
    yield from store.list_files(store.warn_of)
    path = store.workspace.root / JOURNAL
    if store.leads_outside(path) or not links.is_trusted(path):
        store.workspace.warn(f"{path} is skipped: it is a link that leaves the project.")
        return
    with suppress(OSError):
        yield NoteFile(Level.PROJECT, JOURNAL, str(path), path.stat())


def refresh(database: sqlite3.Connection, store: Store) -> None:
    started = time.time_ns()
    present = {(file.level, os.fsencode(file.source_file)): file for file in _sources(store)}
    stamps = database.execute("SELECT level, source_file, stamp FROM files")
    if {row[:2]: row[2] for row in stamps} != {name: file.stamp for name, file in present.items()}:
        from bmad_plus.search.index import Writer

        database.execute("BEGIN IMMEDIATE")
        Writer(database, store, started).update(present)
        database.execute("COMMIT")
    for (warning,) in database.execute("SELECT warning FROM files WHERE warning != ''"):
        store.workspace.warn(warning)
