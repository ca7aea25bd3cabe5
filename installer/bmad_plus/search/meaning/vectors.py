"""Make and keep the passages' vectors, and weigh their nearness to a question against a score by words.

All projects share the vectors' file, which outlives the catalogues because it is slow to fill. It holds no
text: a vector is filed under digests of its passage and its model. docs/performance.md has results.
"""

import hashlib
import heapq
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from bmad_plus.base.errors import BmadError, explain
from bmad_plus.base.text import one_line
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import fulltext
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.notes.entry import Shape
from bmad_plus.search.meaning import choice, model
from bmad_plus.sources.sources import SourceGroup

Result = TypeVar("Result")
_SETUP = """
PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY;
CREATE TABLE IF NOT EXISTS vectors (
    passage BLOB, model TEXT, origin BLOB, vector BLOB, checksum INTEGER, PRIMARY KEY (passage, model));
"""
_BUSY_SECONDS = 5
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")
_EVERYTHING = Filters(with_archived=True)
_BRAIN = b"brain"
_KEY_BYTES = 16
_READ_AT_ONCE = 900  # an old SQLite takes at most 999 values in a query
_SAVED_AT_ONCE = 16  # what an interruption can lose
_MOST_EMBEDDED_BY_A_SEARCH = 40
_QUESTION_CHARACTERS = 2000
_MEANING_WEIGHT = 0.6  # words have 1
# Something is always nearest. Below this, it is no reason to show a note that shares no word.
_LEAST_NEARNESS = 0.15
# Among a handful of notes, a slight difference must not pass for a great one.
_LEAST_SPREAD = 0.02
_FEWEST_CANDIDATES = 30


class Piece(NamedTuple):
    """An entry's title, or one of its passages."""

    entry: int
    passage: int
    text: str
    key: bytes
    origin: bytes  # the project or the brain that it is embedded for


class Progress(NamedTuple):
    passages: int
    embedded: int


class Nearness(NamedTuple):
    value: float  # of the entry's nearest piece: 1 for the same meaning, and about 0 for an unrelated text
    passage: int


class UnavailableError(BmadError):
    """The search must make do with words. The message says why, and what to do."""


def path_for(workspace: Workspace) -> Path:
    return workspace.cache / "vectors.sqlite"


def fill(catalogue: Catalogue, model_digest: str, encode: Callable[[str], bytes]) -> Progress:
    """Embed the pieces that have no vector. Each batch is saved, so a second run resumes the first."""

    def survey() -> dict[bytes, Piece | None]:
        batches = _with_vectors(catalogue, _EVERYTHING, model_digest)
        return {piece.key: None if vector else piece for batch in batches for piece, vector in batch}

    by_key = catalogue.read_snapshot(survey)
    total, waiting = len(by_key), list(filter(None, by_key.values()))
    for start in range(0, len(waiting), _SAVED_AT_ONCE):
        catalogue.workspace.progress("Embedding passages", total - len(waiting) + start, total)
        batch = waiting[start : start + _SAVED_AT_ONCE]
        _save(catalogue.workspace, model_digest, [(piece, encode(piece.text)) for piece in batch])
    return Progress(total, len(waiting))


def forget(catalogue: Catalogue) -> int:
    """Remove, leaving no trace, the vectors of all text that the notes no longer hold. Return how many.

    That covers a redacted passage's earlier versions too. Those that were made for another project stay.
    The catalogue must have every group open, or the vectors of the others would have to be made again.
    """
    if not path_for(catalogue.workspace).is_file():
        return 0
    keys = catalogue.read_snapshot(lambda: {piece.key for piece in _pieces(catalogue, _EVERYTHING)})

    @cache
    def is_another_project(origin: bytes) -> bool:
        return origin not in (os.fsencode(catalogue.workspace.root), _BRAIN) and os.path.isdir(origin)

    def delete(connection: sqlite3.Connection) -> int:
        stored = connection.execute("SELECT rowid, passage, origin FROM vectors").fetchall()
        gone = [(row,) for row, key, origin in stored if key not in keys and not is_another_project(origin)]
        connection.executemany("DELETE FROM vectors WHERE rowid = ?", gone)
        connection.commit()
        connection.execute("VACUUM")  # the inner pages of an index can keep a deleted key
        return len(gone)

    return _in_store(catalogue.workspace, delete)


def nearness(catalogue: Catalogue, filters: Filters, question: str) -> dict[int, Nearness]:
    """Return how near each entry is to the question in meaning, by entry number."""
    try:
        model.require()
    except BmadError as error:
        raise UnavailableError(f"{error} `bmad-plus memory embed --off` ends this notice.") from None
    try:
        return _compare(catalogue, filters, question[:_QUESTION_CHARACTERS])
    except UnavailableError:
        raise
    except (BmadError, OSError, ImportError) as error:
        cause = f"A library does not load: {error}." if isinstance(error, ImportError) else explain(error)
        raise UnavailableError(f"{cause} Run `bmad-plus memory embed` to set it up again.") from None


def nearest(nearness: Mapping[int, Nearness], limit: int) -> list[int]:
    """Return the entries that are worth scoring for their meaning."""
    best = heapq.nlargest(max(limit, _FEWEST_CANDIDATES), nearness, key=nearness.__getitem__)
    return [number for number in best if nearness[number].value >= _LEAST_NEARNESS]


def points(nearness: Mapping[int, Nearness], by_words: Mapping[int, float]) -> dict[int, float]:
    """Return what meaning adds to each score. The totals rank as a weighted sum of two z-scores would."""
    import numpy as np

    # Squared, since a strong likeness says far more than the vague one that most notes have.
    by_meaning = {number: max(near.value, 0) ** 2 for number, near in nearness.items()}
    word_spread = float(np.std([by_words.get(number, 0) for number in nearness])) or 1
    scale = _MEANING_WEIGHT * word_spread / max(float(np.std([*by_meaning.values()])), _LEAST_SPREAD)
    return {number: scale * by_meaning.get(number, 0) for number in by_words}


def _compare(catalogue: Catalogue, filters: Filters, question: str) -> dict[int, Nearness]:
    """Compare the question with each piece. A few pieces that have no vector yet are embedded on the way."""
    if (chosen := choice.read()) is None:
        raise UnavailableError("No model is chosen. `bmad-plus memory embed` sets one up.")
    chosen_model = chosen.model()
    found: dict[int, Nearness] = {}
    asked, embedded = None, set[bytes]()
    for batch in _with_vectors(catalogue, filters, chosen.digest) if question.strip() else ():
        waiting = {piece.key: piece for piece, vector in batch if not vector}
        embedded |= waiting.keys()
        if len(embedded) > _MOST_EMBEDDED_BY_A_SEARCH:
            raise UnavailableError(
                "Many passages here have no vector yet. `bmad-plus memory embed` makes them."
            )
        # Only now, so that a project with no vectors does not wait for the model to load.
        from bmad_plus.search.meaning.encoder import cosines, for_questions

        encoder = for_questions(chosen_model, chosen.digest)
        asked = encoder.question(question) if asked is None else asked
        if made := {key: encoder.passage(piece.text) for key, piece in waiting.items()}:
            with suppress(BmadError):  # a cache that cannot be written only costs time
                _save(catalogue.workspace, chosen.digest, zip(waiting.values(), made.values(), strict=True))
        similarities = cosines(asked, [vector or made[piece.key] for piece, vector in batch])
        for (piece, _), cosine in zip(batch, similarities, strict=True):
            near = Nearness((cosine - chosen.baseline) / (1 - chosen.baseline), piece.passage)
            found[piece.entry] = max(near, found.get(piece.entry, near))
    return found


def _pieces(catalogue: Catalogue, filters: Filters) -> Iterator[Piece]:
    """Yield the pieces of each entry that a search may return. Call it inside `Catalogue.read_snapshot`."""
    project = os.fsencode(catalogue.workspace.root)
    for number, group, shape, title, whole in fulltext.texts(catalogue, filters):
        texts = list(enumerate(fulltext.split_passages(whole)))
        if shape in (Shape.FILE, Shape.SECTION):  # the title of any other entry is only the start of its text
            texts.append((0, title))
        for passage, written in texts:
            if text := one_line(written):
                key = hashlib.sha256(text.encode()).digest()[:_KEY_BYTES]
                yield Piece(number, passage, text, key, _BRAIN if group == SourceGroup.BRAIN else project)


def _with_vectors(
    catalogue: Catalogue, filters: Filters, model_digest: str
) -> Iterator[list[tuple[Piece, bytes | None]]]:
    """Yield each piece with its vector, in batches, so that a large memory is never held whole."""
    remaining = _pieces(catalogue, filters)
    while batch := list(islice(remaining, _READ_AT_ONCE)):
        found = _load(catalogue.workspace, model_digest, batch)
        yield [(piece, found.get(piece.key)) for piece in batch]


def _load(workspace: Workspace, model_digest: str, pieces: list[Piece]) -> dict[bytes, bytes]:
    """Return the stored vectors by key. A damaged vector is left out, and so is made again."""
    sql = (
        "SELECT passage, CAST(vector AS BLOB), checksum FROM vectors "
        f"WHERE model = ? AND passage IN ({', '.join('?' * len(pieces))})"
    )
    if not path_for(workspace).is_file():
        return {}
    values = (model_digest, *(piece.key for piece in pieces))
    rows = _in_store(workspace, lambda connection: connection.execute(sql, values).fetchall())
    return {key: vector for key, vector, checksum in rows if vector and zlib.crc32(vector) == checksum}


def _save(workspace: Workspace, model_digest: str, made: Iterable[tuple[Piece, bytes]]) -> None:
    rows = [(piece.key, model_digest, piece.origin, vector, zlib.crc32(vector)) for piece, vector in made]
    sql = "REPLACE INTO vectors VALUES (?, ?, ?, ?, ?)"
    _in_store(workspace, lambda connection: connection.executemany(sql, rows))


def _in_store(workspace: Workspace, work: Callable[[sqlite3.Connection], Result]) -> Result:
    """Do the work in one transaction on the vectors' file. A damaged file is replaced by an empty one."""
    path = path_for(workspace)

    def attempt() -> Result:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as connection, connection:
            connection.executescript(_SETUP)
            return work(connection)

    try:
        try:
            return attempt()
        except sqlite3.DatabaseError as error:
            if not str(getattr(error, "sqlite_errorname", "")).startswith(_DAMAGED):
                raise
            path.unlink(missing_ok=True)
            return attempt()
    except (sqlite3.DatabaseError, OSError) as error:
        raise BmadError(
            f"The vectors in {path} cannot be used: {error}. Check that folder's permissions and free space."
        ) from None
