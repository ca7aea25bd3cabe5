"""The catalogue's tables. Text is stored with its secrets masked, and is wiped when it is deleted."""

import os
import sqlite3
import zlib
from collections.abc import Iterable
from functools import cache

from bmad_plus.base.errors import BmadError

# A passage's row number is its entry's number, followed by this many bits for its position.
POSITION_BITS = 20
# The purposes in `remembered` that the writer clears.
ANCHORS, GISTS = "anchors", "gists"  # when their entry goes
OVERVIEWS = "overviews"  # at any change
OF_HANDOFFS = "handoffs:"  # at any change; this is how those purposes begin
CONTEXT_POINTS = "context"  # when a word leaves the notes, since they quote them
_TABLES = """
CREATE TABLE IF NOT EXISTS files (
    number INTEGER PRIMARY KEY, part TEXT, name BLOB, stamp TEXT, digest TEXT, size INTEGER, saved_at REAL,
    trouble TEXT);
CREATE TABLE IF NOT EXISTS layouts (file INTEGER PRIMARY KEY, places TEXT, checksum INTEGER);
CREATE TABLE IF NOT EXISTS entries (
    number INTEGER PRIMARY KEY, file INTEGER, part TEXT, line INTEGER, reading TEXT, id TEXT, type TEXT,
    shared_id TEXT, shape TEXT, date TEXT, title TEXT,
    own_status TEXT, status TEXT, replaced_by INTEGER, length INTEGER,
    instant REAL, sequence INTEGER, branch TEXT, is_pinned INTEGER, reviewed TEXT,
    is_compared INTEGER DEFAULT 0, is_imported INTEGER DEFAULT 0);
CREATE INDEX IF NOT EXISTS entries_by_file ON entries (file);
CREATE INDEX IF NOT EXISTS entries_by_id ON entries (id);
CREATE TABLE IF NOT EXISTS names (entry INTEGER PRIMARY KEY, spoken TEXT, cited TEXT);
CREATE TABLE IF NOT EXISTS origins (entry INTEGER PRIMARY KEY, fingerprint TEXT, is_copy INTEGER);
CREATE TABLE IF NOT EXISTS claims (entry INTEGER PRIMARY KEY, claims TEXT);
CREATE TABLE IF NOT EXISTS agendas (entry INTEGER PRIMARY KEY, value TEXT, checksum INTEGER);
CREATE TABLE IF NOT EXISTS texts (
    entry INTEGER PRIMARY KEY, ref TEXT, text TEXT, is_masked INTEGER, checksum INTEGER);
CREATE TABLE IF NOT EXISTS mentions (entry INTEGER, kind TEXT, target TEXT, written TEXT, offset INTEGER);
CREATE INDEX IF NOT EXISTS mentions_by_entry ON mentions (entry);
CREATE TABLE IF NOT EXISTS paths (entry INTEGER, target TEXT, leaf TEXT, is_listed INTEGER);
CREATE INDEX IF NOT EXISTS paths_by_entry ON paths (entry);
CREATE INDEX IF NOT EXISTS paths_by_leaf ON paths (leaf);
CREATE TABLE IF NOT EXISTS alike (first INTEGER, second INTEGER, likeness REAL, PRIMARY KEY (first, second));
CREATE INDEX IF NOT EXISTS alike_by_second ON alike (second);
CREATE TABLE IF NOT EXISTS remembered (
    purpose TEXT, name TEXT, inputs TEXT, value TEXT, checksum INTEGER, PRIMARY KEY (purpose, name));
CREATE TABLE IF NOT EXISTS words (word TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS totals (notes INTEGER, passages INTEGER, mean_length REAL);
CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5 (title, body, tokenize = "ascii tokenchars '+#'");
INSERT INTO passages (passages, rank) VALUES ('automerge', 16);
CREATE VIRTUAL TABLE IF NOT EXISTS frequencies USING fts5vocab (passages, row);
"""
# The packages whose code decides what is stored.


class DamagedError(sqlite3.DatabaseError):
    """What the catalogue holds is not what this version of the tool wrote."""


def checksum(*texts: object) -> int:
    return zlib.crc32("\0".join(map(str, texts)).encode("utf-8", "surrogatepass"))


def verify(stored: object, *texts: object) -> None:
    """SQLite does not notice a changed byte in a value, and a wrong note must never be shown."""
    if stored != checksum(*texts):
        raise DamagedError("a stored text has changed")


def prepare(connection: sqlite3.Connection) -> None:
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version == 0:
        _create(connection)
    elif version != _version():
        raise DamagedError("another version wrote it")
    connection.executescript(
        "PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON"
    )


def _create(connection: sqlite3.Connection) -> None:
    try:
        connection.executescript(f"BEGIN IMMEDIATE; {_TABLES} PRAGMA user_version = {_version()}; COMMIT;")
    except sqlite3.OperationalError as error:
        if "fts5" not in str(error):
            raise
        raise BmadError(
            "This Python's SQLite was built without FTS5, which reading the notes needs. Install bmad-plus "
            "with another Python, such as one from python.org or from `uv python install`."
        ) from None


@cache
def _version() -> int:
    """Differs after any upgrade of the tool, so that no catalogue outlives the code that made it."""
    package = os.path.dirname(os.path.dirname(__file__))
    pending, stamps = [package], []
    while pending:
        for entry in os.scandir(pending.pop()):
            if entry.name.endswith(".py"):
                stamps.append(f"{entry.name} {entry.stat().st_size} {entry.stat().st_mtime_ns}")
            elif entry.name != "__pycache__" and entry.is_dir():
                pending.append(entry.path)
    return checksum(*sorted(stamps)) >> 1 or 1


def among(values: Iterable[str]) -> str:
    """An SQL list of the tool's own words, such as parts or types. Never for users' text."""
    return "({})".format(", ".join(f"'{value}'" for value in values))
