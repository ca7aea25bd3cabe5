"""The catalogue's file. It is only a cache: whatever is wrong with it, the work is still done."""

import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from enum import Enum, auto
from pathlib import Path
from typing import Any, TypeVar

from bmad_plus.catalogue import schema

Result = TypeVar("Result")
Values = Sequence[object] | Mapping[str, object]
_BUSY_SECONDS = 0.5
_NOT_OURS_TO_WRITE = ("SQLITE_BUSY", "SQLITE_READONLY", "SQLITE_CANTOPEN")


class _Way(Enum):
    """The ways to have a catalogue, from the best to the one that always works."""

    STORED = auto()
    REBUILT = auto()
    COPY_IN_MEMORY = auto()
    NEW_IN_MEMORY = auto()


class Database:
    def __init__(self, path: Path | None, refresh: Callable[[sqlite3.Connection], None]) -> None:
        self._path, self._refresh = path or Path(), refresh
        self._way = _Way.STORED if path else _Way.NEW_IN_MEMORY
        self._connection: sqlite3.Connection | None = None
        self._is_fresh = self._is_working = False

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection, self._is_fresh = None, False

    def look_again(self) -> None:
        self._is_fresh = False

    def run(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        """Do the work on one steady view. If the catalogue fails, the work starts again on another."""
        if self._is_working and self._connection:
            return work(self._connection)
        while True:
            try:
                return self._attempt(work)
            except (sqlite3.ProgrammingError, sqlite3.IntegrityError):
                raise  # a mistake in the code, which no new catalogue would mend
            except sqlite3.DatabaseError as error:
                if self._way == _Way.NEW_IN_MEMORY:
                    raise
                self._give_way(error)

    def rows(self, sql: str, values: Values = ()) -> list[Any]:
        return self.run(lambda connection: connection.execute(sql, values).fetchall())

    def save(self, sql: str, rows: Iterable[Values]) -> None:
        """Store what can be worked out again. It is dropped if another process is writing."""
        listed = list(rows)

        def work(connection: sqlite3.Connection) -> None:
            try:
                connection.executemany(sql, listed)
            except sqlite3.OperationalError as error:
                if not _is_kept_from_writing(error):
                    raise

        if listed:
            self.run(work)

    def _attempt(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        if self._connection is None:
            self._connection = self._connect()
            schema.prepare(self._connection)
        connection = self._connection
        try:
            if not self._is_fresh:
                self._refresh(connection)
                self._is_fresh = True
            self._is_working = True
            connection.execute("BEGIN")
            result = work(connection)
            connection.execute("COMMIT")
            return result
        finally:
            self._is_working = False
            connection.rollback()

    def _give_way(self, error: sqlite3.DatabaseError) -> None:
        self.close()
        if self._way == _Way.COPY_IN_MEMORY:
            self._way = _Way.NEW_IN_MEMORY
        elif self._way == _Way.REBUILT or _is_kept_from_writing(error):
            self._way = _Way.COPY_IN_MEMORY
        else:
            self._way = _Way.REBUILT
            with suppress(OSError):
                self._path.unlink()

    def _connect(self) -> sqlite3.Connection:
        if self._way in (_Way.STORED, _Way.REBUILT):
            with suppress(OSError):
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                if self._path.is_file() or not self._path.exists():
                    return _open(self._path)
            self._way = _Way.NEW_IN_MEMORY
        memory = _open(":memory:")
        if self._way == _Way.COPY_IN_MEMORY:
            with closing(_open(f"{self._path.as_uri()}?mode=ro")) as original:
                original.execute("BEGIN")
                # This fails if the file is locked, where the backup would wait for ever.
                original.execute("SELECT * FROM totals")
                original.backup(memory)
        return memory


def _open(place: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(place, timeout=_BUSY_SECONDS, isolation_level=None, uri=isinstance(place, str))


def _is_kept_from_writing(error: sqlite3.DatabaseError) -> bool:
    return str(getattr(error, "sqlite_errorname", "")).startswith(_NOT_OURS_TO_WRITE)
