"""The vectors' file. All projects share it, and it outlives the catalogues, as it is slow to fill.

It holds no text: a vector is filed under a digest of its passage, and of the model that made it.
"""

import sqlite3
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, TypeVar

from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.sources.sources import SourceGroup

Result = TypeVar("Result")
_SETUP = """
PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY;
CREATE TABLE IF NOT EXISTS vectors (
    passage BLOB, model TEXT, origin BLOB, vector BLOB, checksum INTEGER, PRIMARY KEY (passage, model));
"""
_BUSY_SECONDS = 5
_KEYS_AT_ONCE = 500
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")


class Text(NamedTuple):
    number: int
    is_in_brain: bool
    shape: str
    title: str
    text: str


def texts(catalogue: Catalogue, filters: Filters) -> Iterator[Text]:
    """Those of the entries that a search may return. Read them inside `Catalogue.steadily`."""
    sql = (
        f"SELECT e.number, e.part = '{SourceGroup.BRAIN}', e.shape, e.title, t.text FROM entries e "
        f"JOIN texts t ON t.entry = e.number WHERE {catalogue.in_scope} AND {filters.condition}"
    )
    return map(
        Text._make, catalogue.database.run(lambda connection: connection.execute(sql, filters._asdict()))
    )


def path_for(workspace: Workspace) -> Path:
    return workspace.cache / "vectors.sqlite"


class Vectors:
    def __init__(self, workspace: Workspace) -> None:
        self._path = path_for(workspace)

    def load(self, model: str, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """One that is damaged is left out, and so is made again."""

        def work(connection: sqlite3.Connection) -> dict[bytes, bytes]:
            found = {}
            for start in range(0, len(keys), _KEYS_AT_ONCE):
                some = keys[start : start + _KEYS_AT_ONCE]
                sql = (
                    "SELECT passage, CAST(vector AS BLOB), checksum FROM vectors "
                    f"WHERE model = ? AND passage IN ({', '.join('?' * len(some))})"
                )
                for key, vector, checksum in connection.execute(sql, (model, *some)):
                    if vector and zlib.crc32(vector) == checksum:
                        found[key] = vector
            return found

        return self._run(work) if self._path.is_file() else {}

    def save(self, model: str, made: Mapping[bytes, tuple[bytes, bytes]]) -> None:
        """Each vector comes with its origin: the place whose notes it was made for."""
        rows = [(key, model, origin, vector, zlib.crc32(vector)) for key, (origin, vector) in made.items()]
        self._run(
            lambda connection: connection.executemany("REPLACE INTO vectors VALUES (?, ?, ?, ?, ?)", rows)
        )

    def keep_only(self, keys: Collection[bytes], is_spared: Callable[[bytes], bool]) -> int:
        """Remove the others, of every model, unless their origin is spared. Returns how many went."""

        def work(connection: sqlite3.Connection) -> int:
            stored = connection.execute("SELECT rowid, passage, origin FROM vectors").fetchall()
            gone = [(row,) for row, key, origin in stored if key not in keys and not is_spared(origin)]
            connection.executemany("DELETE FROM vectors WHERE rowid = ?", gone)
            connection.commit()
            connection.execute("VACUUM")  # the inner pages of an index can keep a deleted key
            return len(gone)

        return self._run(work) if self._path.is_file() else 0

    def _run(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        try:
            try:
                return self._attempt(work)
            except sqlite3.DatabaseError as error:
                if not str(getattr(error, "sqlite_errorname", "")).startswith(_DAMAGED):
                    raise
                self._path.unlink(missing_ok=True)
                return self._attempt(work)
        except (sqlite3.DatabaseError, OSError) as error:
            raise BmadError(
                f"The vectors in {self._path} cannot be used: {error}. "
                "Check that folder's permissions and free space."
            ) from None

    def _attempt(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(self._path, timeout=_BUSY_SECONDS)) as connection, connection:
            connection.executescript(_SETUP)
            return work(connection)
