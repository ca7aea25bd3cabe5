"""Open the search index. It is only a cache: whatever is wrong with it, the question is still answered."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from bmad_plus.base import memo
from bmad_plus.base.text import digest
from bmad_plus.notes.store import Store

# A passage's row number is its entry's number, followed by this many bits for its position.
POSITION_BITS = 20
_BUSY_SECONDS = 0.5
_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (
    number INTEGER PRIMARY KEY, level TEXT, source_file BLOB, stamp TEXT, digest TEXT, size INTEGER,
    warning TEXT);
CREATE TABLE IF NOT EXISTS entries (
    number INTEGER PRIMARY KEY, file INTEGER, digest TEXT, id TEXT, type TEXT, level TEXT, line INTEGER,
    date TEXT, status TEXT, shape TEXT, replaced_by INTEGER, claims TEXT, names TEXT, title_terms TEXT,
    length INTEGER, ref TEXT);
CREATE TABLE IF NOT EXISTS texts (number INTEGER PRIMARY KEY, text TEXT);
CREATE INDEX IF NOT EXISTS entries_by_file ON entries (file);
CREATE INDEX IF NOT EXISTS claimants ON entries (number) WHERE claims IS NOT NULL;
CREATE TABLE IF NOT EXISTS words (word TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS totals (notes INTEGER, passages INTEGER, mean_length REAL);
CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5 (title, body, tokenize = "ascii tokenchars '+#'");
INSERT INTO passages (passages, rank) VALUES ('automerge', 16);
CREATE VIRTUAL TABLE IF NOT EXISTS frequencies USING fts5vocab (passages, row);
"""
Result = TypeVar("Result")


def _path(store: Store) -> Path:
    return store.workspace.cache / f"{digest(str(store.workspace.root), str(store.brain))}.sqlite"


def _expected_version() -> int:
    return int(memo.code_stamp()[:7], 16)


def _prepared(database: sqlite3.Connection) -> sqlite3.Connection:
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version == 0:
        database.executescript(
            f"BEGIN IMMEDIATE; {_SCHEMA} PRAGMA user_version = {_expected_version()}; COMMIT;"
        )
    elif version != _expected_version():
        raise sqlite3.DatabaseError("another version wrote this index")
    database.executescript("PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY")
    return database


def _connect(place: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(place, timeout=_BUSY_SECONDS, isolation_level=None, uri=isinstance(place, str))


def using(store: Store, work: Callable[[sqlite3.Connection], Result]) -> Result:
    """Work on the cached index; failing that on a rebuilt one, on a copy in memory, or from nothing."""
    path = _path(store)
    for _ in range(2):
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if path.exists() and not path.is_file():
                break
            with closing(_connect(path)) as database:
                return work(_prepared(database))
        except OSError:
            break
        except (sqlite3.Error, ValueError, TypeError, LookupError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_READONLY")):
                break
            with suppress(OSError):
                path.unlink()
    with (
        suppress(sqlite3.Error, OSError, ValueError, TypeError, LookupError),
        closing(_connect(":memory:")) as copy,
    ):
        if path.is_file():
            with closing(_connect(f"{path.as_uri()}?mode=ro")) as original:
                original.execute("BEGIN")
                # This fails if the index is locked, where a backup would wait for ever.
                original.execute("SELECT * FROM totals")
                original.backup(copy)
            return work(_prepared(copy))
    with closing(_connect(":memory:")) as database:
        return work(_prepared(database))
