"""Make and keep the passages' vectors, and weigh their nearness to a question against a score by words.

All projects share the vectors' file, which outlives the catalogues because it is slow to fill. It holds no
text: a vector is filed under digests of its passage and its model. docs/meaning.md has the results.
"""

import hashlib
import heapq
import math
import os
import sqlite3
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from bmad_plus.base.errors import BmadError, explain
from bmad_plus.base.text import one_line
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import fulltext
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.notes.entry import Shape
from bmad_plus.search.meaning import choice, model
from bmad_plus.sources.sources import SourceGroup

if TYPE_CHECKING:
    from bmad_plus.search.meaning.encoder import Encoder, Vector


Result = TypeVar("Result")
_SETUP = """
PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY;
CREATE TABLE IF NOT EXISTS vectors (
    passage BLOB, model TEXT, origin BLOB, vector BLOB, checksum INTEGER, PRIMARY KEY (passage, model));
"""
_BUSY_SECONDS = 5
_KEYS_AT_ONCE = 500
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")
_EVERYTHING = Filters(with_archived=True)
_BRAIN = b"brain"
_KEY_BYTES = 16
_READ_AT_ONCE = 2000
_SAVED_AT_ONCE = 16  # what an interruption can lose
MOST_EMBEDDED_BY_A_SEARCH = 40
_QUESTION_CHARACTERS = 2000
_WEIGHT = 0.6  # words have 1
# Something is always nearest. Below this, it is no reason to show a note that shares no word.
_FAINTEST = 0.15
# Among a handful of notes, a slight difference must not pass for a great one.
_LEAST_SPREAD = 0.02
_NEAREST = 30


class Text(NamedTuple):
    number: int
    is_in_brain: bool
    shape: str
    title: str
    text: str


def searchable_texts(catalogue: Catalogue, filters: Filters) -> Iterator[Text]:
    """Yield the text of each entry that a search may return. Call it inside `Catalogue.read_snapshot`."""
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
        """Return the stored vectors by key. A damaged vector is left out, and so is made again."""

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
        """Store vectors by key, each with its origin: the project or the brain that it was made for."""
        rows = [(key, model, origin, vector, zlib.crc32(vector)) for key, (origin, vector) in made.items()]
        self._run(
            lambda connection: connection.executemany("REPLACE INTO vectors VALUES (?, ?, ?, ?, ?)", rows)
        )

    def keep_only(self, keys: Collection[bytes], is_spared: Callable[[bytes], bool]) -> int:
        """Remove every model's vectors for other keys, unless their origin is spared. Return how many."""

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


class Piece(NamedTuple):
    """An entry's title, or one of its passages."""

    entry: int
    passage: int
    text: str
    key: bytes
    origin: bytes


class Progress(NamedTuple):
    passages: int
    embedded: int


def pieces(catalogue: Catalogue, filters: Filters) -> Iterator[Piece]:
    project = os.fsencode(catalogue.workspace.root)
    for entry in searchable_texts(catalogue, filters):
        texts = list(enumerate(fulltext.split_passages(entry.text)))
        if entry.shape in (Shape.FILE, Shape.SECTION):  # another's title is only the start of its text
            texts.append((0, entry.title))
        for passage, written in texts:
            if text := one_line(written):
                key = hashlib.sha256(text.encode()).digest()[:_KEY_BYTES]
                yield Piece(entry.number, passage, text, key, _BRAIN if entry.is_in_brain else project)


def stored(catalogue: Catalogue, filters: Filters, model: str) -> Iterator[list[tuple[Piece, bytes | None]]]:
    """Yield each piece with its vector, in batches, so that a large memory is never held whole."""
    store, remaining = Vectors(catalogue.workspace), pieces(catalogue, filters)
    while batch := list(islice(remaining, _READ_AT_ONCE)):
        found = store.load(model, [piece.key for piece in batch])
        yield [(piece, found.get(piece.key)) for piece in batch]


def fill(catalogue: Catalogue, model: str, encode: Callable[[str], bytes]) -> Progress:
    """Embed the pieces that have no vector. Each batch is saved, so a second run resumes the first."""

    def survey() -> tuple[int, list[Piece]]:
        keys: set[bytes] = set()
        waiting: dict[bytes, Piece] = {}
        for batch in stored(catalogue, _EVERYTHING, model):
            keys |= {piece.key for piece, _ in batch}
            waiting |= {piece.key: piece for piece, vector in batch if vector is None}
        return len(keys), list(waiting.values())

    total, waiting = catalogue.read_snapshot(survey)
    store = Vectors(catalogue.workspace)
    for start in range(0, len(waiting), _SAVED_AT_ONCE):
        catalogue.workspace.progress("Embedding passages", total - len(waiting) + start, total)
        batch = waiting[start : start + _SAVED_AT_ONCE]
        store.save(model, {piece.key: (piece.origin, encode(piece.text)) for piece in batch})
    return Progress(total, len(waiting))


def forget(catalogue: Catalogue) -> int:
    """Remove, leaving no trace, the vectors of all text that the notes no longer hold. Returns how many.

    That covers a redacted passage's earlier versions too. Those that were made for another project stay.
    The catalogue must have every group open, or the vectors of the others would have to be made again.
    """
    if not path_for(catalogue.workspace).is_file():
        return 0
    project = os.fsencode(catalogue.workspace.root)

    @cache
    def is_another_projects(origin: bytes) -> bool:
        return origin not in (project, _BRAIN) and os.path.isdir(origin)

    keys = catalogue.read_snapshot(lambda: {piece.key for piece in pieces(catalogue, _EVERYTHING)})
    return Vectors(catalogue.workspace).keep_only(keys, is_another_projects)


class Nearness(NamedTuple):
    value: float  # of its nearest piece: 1 for the same meaning, and about 0 for an unrelated text
    passage: int


class UnavailableError(BmadError):
    """The search must do with words. The message says why, and what to do."""


def nearness(catalogue: Catalogue, filters: Filters, question: str) -> dict[int, Nearness]:
    """Return how near each entry is to the question in meaning, by entry number."""
    try:
        model.require()
    except BmadError as error:
        raise UnavailableError(f"{error} `bmad-plus memory embed --off` ends this notice.") from None
    try:
        return _Comparison(catalogue, question).run(filters)
    except UnavailableError:
        raise
    except (BmadError, OSError, ImportError) as error:
        cause = f"A library does not load: {error}." if isinstance(error, ImportError) else explain(error)
        raise UnavailableError(f"{cause} Run `bmad-plus memory embed` to set it up again.") from None


class _Comparison:
    def __init__(self, catalogue: Catalogue, question: str) -> None:
        if (chosen := choice.read()) is None:
            raise UnavailableError("No model is chosen. `bmad-plus memory embed` sets one up.")
        self._catalogue, self._question = catalogue, question[:_QUESTION_CHARACTERS]
        self._choice, self._model = chosen, chosen.model()
        self._found: dict[int, Nearness] = {}

    def run(self, filters: Filters) -> dict[int, Nearness]:
        if not self._question.strip():
            return {}
        waiting: list[Piece] = []
        for batch in stored(self._catalogue, filters, self._choice.digest):
            waiting += [piece for piece, vector in batch if vector is None]
            if len({piece.key for piece in waiting}) > MOST_EMBEDDED_BY_A_SEARCH:
                raise UnavailableError(
                    "Many passages here have no vector yet. `bmad-plus memory embed` makes them."
                )
            self._compare([(piece, vector) for piece, vector in batch if vector])
        if waiting:
            self._compare(self._embedded(waiting))
        return self._found

    def _embedded(self, waiting: list[Piece]) -> list[tuple[Piece, bytes]]:
        distinct = {piece.key: piece for piece in waiting}
        made = {key: (piece.origin, self._encoder.passage(piece.text)) for key, piece in distinct.items()}
        with suppress(BmadError):  # a cache that cannot be written only costs time
            Vectors(self._catalogue.workspace).save(self._choice.digest, made)
        return [(piece, made[piece.key][1]) for piece in waiting]

    @cached_property
    def _encoder(self) -> "Encoder":
        from bmad_plus.search.meaning.encoder import for_questions

        return for_questions(self._model, self._choice.digest)

    @cached_property
    def _asked(self) -> "Vector":
        return self._encoder.question(self._question)

    def _compare(self, batch: list[tuple[Piece, bytes]]) -> None:
        from bmad_plus.search.meaning.encoder import cosines

        baseline = self._choice.baseline
        for (piece, _), cosine in zip(
            batch, cosines(self._asked, [vector for _, vector in batch]), strict=True
        ):
            near = Nearness((cosine - baseline) / (1 - baseline), piece.passage)
            self._found[piece.entry] = max(near, self._found.get(piece.entry, near))


def nearest(nearness: Mapping[int, Nearness], limit: int) -> list[int]:
    """Return the entries that are worth scoring for their meaning."""
    best = heapq.nlargest(max(limit, _NEAREST), nearness, key=nearness.__getitem__)
    return [number for number in best if nearness[number].value >= _FAINTEST]


def points(nearness: Mapping[int, Nearness], by_words: Mapping[int, float]) -> dict[int, float]:
    """Return what meaning adds to each score. The totals rank as a weighted sum of two z-scores would."""
    # Squared, since a strong likeness says far more than the vague one that most notes have.
    by_meaning = {number: max(near.value, 0) ** 2 for number, near in nearness.items()}
    word_spread = _spread([by_words.get(number, 0) for number in nearness]) or 1
    scale = _WEIGHT * word_spread / max(_spread(by_meaning.values()), _LEAST_SPREAD)
    return {number: scale * by_meaning.get(number, 0) for number in by_words}


def _spread(values: Collection[float]) -> float:
    """The standard deviation. The `statistics` module is slow to import."""
    mean = math.fsum(values) / len(values)
    return math.sqrt(math.fsum((value - mean) ** 2 for value in values) / len(values))
