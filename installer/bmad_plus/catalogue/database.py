"""The catalogue's SQLite file and its tables. It is only a cache: whatever is wrong with it, work goes on.

Text is stored with its secrets masked, and is wiped from the file when it is deleted.
"""

import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self, TypeVar

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError
from bmad_plus.notes.entry import Shape

# A passage's row number is its entry's number, followed by this many bits for its position.
POSITION_BITS = 20
# A memo's subject is an entry's number, a file's name as `ascii` quotes it, or this.
ALL_NOTES = ""
# The fields of an entry that its checksum covers.
CHECKED_FIELDS = ("id", "type", "shape", "date", "title", "ref", "text")
IS_LISTED = (
    f"e.shape != '{Shape.LOOSE}'"  # SQL: the entry `e` is more than loose text, such as an introduction
)
_TABLES = """
CREATE TABLE IF NOT EXISTS files (
    number INTEGER PRIMARY KEY, part TEXT, name BLOB, stamp TEXT, digest TEXT, size INTEGER, saved_at REAL,
    problem TEXT);
CREATE TABLE IF NOT EXISTS layouts (file INTEGER PRIMARY KEY, spans TEXT, checksum INTEGER);
CREATE TABLE IF NOT EXISTS entries (
    number INTEGER PRIMARY KEY, file INTEGER, part TEXT, line INTEGER, content_digest TEXT,
    id TEXT, type TEXT, shared_id TEXT, shape TEXT, date TEXT, title TEXT,
    own_status TEXT, status TEXT, replaced_by INTEGER, length INTEGER, passage_count INTEGER,
    instant REAL, sequence INTEGER, branch TEXT, is_pinned INTEGER, reviewed TEXT, firmness INTEGER,
    is_imported INTEGER DEFAULT 0);
CREATE INDEX IF NOT EXISTS entries_by_file ON entries (file);
CREATE INDEX IF NOT EXISTS entries_by_id ON entries (id);
CREATE TABLE IF NOT EXISTS names (entry INTEGER PRIMARY KEY, spoken TEXT, cited TEXT);
CREATE TABLE IF NOT EXISTS origins (entry INTEGER PRIMARY KEY, fingerprint TEXT, is_copy INTEGER);
CREATE TABLE IF NOT EXISTS claims (entry INTEGER PRIMARY KEY, claims TEXT, unsettled TEXT);
CREATE TABLE IF NOT EXISTS texts (
    entry INTEGER PRIMARY KEY, ref TEXT, searched_title TEXT, text TEXT, is_masked INTEGER, checksum INTEGER,
    columns TEXT);
CREATE TABLE IF NOT EXISTS mentions (entry INTEGER, kind TEXT, target TEXT, written TEXT, offset INTEGER);
CREATE INDEX IF NOT EXISTS mentions_by_entry ON mentions (entry);
CREATE TABLE IF NOT EXISTS paths (entry INTEGER, target TEXT, leaf TEXT, is_listed INTEGER);
CREATE INDEX IF NOT EXISTS paths_by_entry ON paths (entry);
CREATE INDEX IF NOT EXISTS paths_by_leaf ON paths (leaf);
CREATE TABLE IF NOT EXISTS quotes (entry INTEGER, quote TEXT, word TEXT);
CREATE INDEX IF NOT EXISTS quotes_by_entry ON quotes (entry);
CREATE INDEX IF NOT EXISTS quotes_by_word ON quotes (word);
CREATE TABLE IF NOT EXISTS memos (
    subject BLOB, purpose TEXT, inputs TEXT, value TEXT, checksum INTEGER, PRIMARY KEY (subject, purpose));
CREATE TABLE IF NOT EXISTS words (word TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS totals (
    part TEXT, entries INTEGER, notes INTEGER, passages INTEGER, length INTEGER);
CREATE VIRTUAL TABLE IF NOT EXISTS passages USING fts5 (title, body, tokenize = "ascii tokenchars '+#'");
INSERT INTO passages (passages, rank) VALUES ('automerge', 16);
CREATE VIRTUAL TABLE IF NOT EXISTS frequencies USING fts5vocab (passages, row);
"""
Result = TypeVar("Result")
Values = Sequence[object] | Mapping[str, object]
_BUSY_SECONDS = 0.5
_BUSY_OR_READ_ONLY = ("SQLITE_BUSY", "SQLITE_READONLY", "SQLITE_CANTOPEN")


class DamagedError(sqlite3.DatabaseError):
    """What the catalogue holds is not what this version of the tool wrote."""


def checksum(*texts: object) -> int:
    return zlib.crc32("\0".join(map(str, texts)).encode("utf-8", "surrogatepass"))


def verify(stored: object, *texts: object) -> None:
    """Raise DamagedError unless the texts have this checksum. SQLite does not notice a changed byte."""
    if stored != checksum(*texts):
        raise DamagedError("a stored text has changed")


def among(values: Iterable[str]) -> str:
    """Return an SQL list of the tool's own words, such as groups or types. Never pass users' text."""
    return "({})".format(", ".join(f"'{value}'" for value in values))


class Database:
    """One connection, opened at the first use. A subclass says in `_refresh` how to bring it up to date."""

    def __init__(self, path: Path | None) -> None:
        self._path = path or Path()
        # The ways to get a connection, from the best to the one that always works. One that fails is dropped.
        self._ways: list[Callable[[Path], sqlite3.Connection]] = [_new_in_memory]
        if path and (os.path.isfile(path) or not os.path.exists(path)):
            self._ways = [_stored, _stored, _copy_in_memory, _new_in_memory]
        self._connection: sqlite3.Connection | None = None
        self._is_fresh = self._is_working = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection, self._is_fresh = None, False

    @property
    def connection(self) -> sqlite3.Connection:
        """The connection, for use within `read_snapshot`."""
        if self._connection is None:
            self._connection = self._ways[0](self._path)
            _prepare(self._connection)
        return self._connection

    def look_again(self) -> None:
        """Check the files for changes before the next read."""
        self._is_fresh = False

    def read_snapshot(self, work: Callable[[], Result]) -> Result:
        """Do the work on one unchanging view of the notes.

        If the file fails, the work starts again on a new one or in memory, so it must write no note.
        """
        if self._is_working:
            return work()
        while True:
            try:
                return self._attempt(work)
            except sqlite3.DatabaseError as error:
                is_our_mistake = isinstance(error, sqlite3.ProgrammingError | sqlite3.IntegrityError)
                if is_our_mistake or len(self._ways) == 1:
                    raise
                self._fall_back(error)

    def rows(self, sql: str, values: Values = ()) -> list[Any]:
        return self.read_snapshot(lambda: self.connection.execute(sql, values).fetchall())

    def save(self, sql: str, values: Values) -> None:
        """Store a row that can be worked out again. It is dropped if the file is busy or read-only."""

        def work() -> None:
            try:
                self.connection.execute(sql, values)
            except sqlite3.OperationalError as error:
                if not _is_busy_or_read_only(error):
                    raise

        self.read_snapshot(work)

    def _refresh(self) -> None:
        raise NotImplementedError

    def _attempt(self, work: Callable[[], Result]) -> Result:
        connection = self.connection
        try:
            self._is_working = True
            if not self._is_fresh:
                self._refresh()
                self._is_fresh = True
            connection.execute("BEGIN")
            result = work()
            connection.execute("COMMIT")
            return result
        finally:
            self._is_working = False
            connection.rollback()

    def _fall_back(self, error: sqlite3.DatabaseError) -> None:
        self.close()
        del self._ways[0]
        if self._ways[0] is _stored and _is_busy_or_read_only(error):
            del self._ways[0]
        elif self._ways[0] is _stored:  # its second try is on a new file
            with suppress(OSError):
                self._path.unlink()


def _stored(path: Path) -> sqlite3.Connection:
    with suppress(OSError):  # SQLite then says that it cannot open the file
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)


def _copy_in_memory(path: Path) -> sqlite3.Connection:
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=_BUSY_SECONDS, uri=True)) as original:
        original.execute("BEGIN")
        original.execute("SELECT * FROM totals")  # fails if the file is locked, where a backup would hang
        copy = _new_in_memory(path)
        original.backup(copy)
    return copy


def _new_in_memory(_: Path) -> sqlite3.Connection:
    return sqlite3.connect(":memory:", isolation_level=None)


def _is_busy_or_read_only(error: sqlite3.DatabaseError) -> bool:
    return str(getattr(error, "sqlite_errorname", "")).startswith(_BUSY_OR_READ_ONLY)


def _prepare(connection: sqlite3.Connection) -> None:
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
    """Return a number that any upgrade of the tool or the stemmer changes, so that a new catalogue is made.

    The stemmer is known by its file, since it has reported one version for releases that stem differently.
    """
    found = files.walk(Path(__file__).parent.parent, skip=lambda entry: entry.name == "__pycache__")
    paths = [entry.path for _, entry in found if entry.is_file()]
    if (stemmer := find_spec("Stemmer")) and stemmer.origin:
        paths.append(stemmer.origin)
    return checksum([(info.st_size, info.st_mtime_ns) for info in map(os.stat, paths)]) >> 1 or 1
