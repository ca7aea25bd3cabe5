"""Which pieces of the notes have a vector, and making those that are missing."""

import hashlib
import os
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from bmad_plus.base.text import one_line
from bmad_plus.catalogue import indexing, vectors
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.catalogue.vectors import Vectors
from bmad_plus.notes.entry import Shape

_EVERYTHING = Filters(with_archived=True)
_BRAIN = b"brain"
_KEY_BYTES = 16
_READ_AT_ONCE = 2000
_SAVED_AT_ONCE = 16  # what an interruption can lose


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
    for entry in vectors.texts(catalogue, filters):
        texts = list(enumerate(indexing.split(entry.text)))
        if entry.shape in (Shape.FILE, Shape.SECTION):  # another's title is only the start of its text
            texts.append((0, entry.title))
        for passage, written in texts:
            if text := one_line(written):
                key = hashlib.sha256(text.encode()).digest()[:_KEY_BYTES]
                yield Piece(entry.number, passage, text, key, _BRAIN if entry.is_in_brain else project)


def stored(catalogue: Catalogue, filters: Filters, model: str) -> Iterator[list[tuple[Piece, bytes | None]]]:
    """Each piece with its vector, in batches, so that a large memory is never held whole."""
    store, remaining = Vectors(catalogue.workspace), pieces(catalogue, filters)
    while batch := list(islice(remaining, _READ_AT_ONCE)):
        found = store.load(model, [piece.key for piece in batch])
        yield [(piece, found.get(piece.key)) for piece in batch]


def fill(catalogue: Catalogue, model: str, encode: Callable[[str], bytes]) -> Progress:
    """Embed all that waits. It is saved as it goes, so that a second run goes on where the first stopped."""

    def survey() -> tuple[int, list[Piece]]:
        keys: set[bytes] = set()
        waiting: dict[bytes, Piece] = {}
        for batch in stored(catalogue, _EVERYTHING, model):
            keys |= {piece.key for piece, _ in batch}
            waiting |= {piece.key: piece for piece, vector in batch if vector is None}
        return len(keys), list(waiting.values())

    total, waiting = catalogue.steadily(survey)
    store = Vectors(catalogue.workspace)
    for start in range(0, len(waiting), _SAVED_AT_ONCE):
        catalogue.workspace.progress("Embedding passages", total - len(waiting) + start, total)
        batch = waiting[start : start + _SAVED_AT_ONCE]
        store.save(model, {piece.key: (piece.origin, encode(piece.text)) for piece in batch})
    return Progress(total, len(waiting))


def forget(catalogue: Catalogue) -> int:
    """Remove, leaving no trace, the vectors of all text that the notes no longer hold. Returns how many.

    That covers a redacted passage's earlier versions too. Those that were made for another project stay.
    The catalogue must have every part open, or the vectors of the others would have to be made again.
    """
    if not vectors.path_for(catalogue.workspace).is_file():
        return 0
    project = os.fsencode(catalogue.workspace.root)

    @cache
    def is_another_projects(origin: bytes) -> bool:
        return origin not in (project, _BRAIN) and os.path.isdir(origin)

    keys = catalogue.steadily(lambda: {piece.key for piece in pieces(catalogue, _EVERYTHING)})
    return Vectors(catalogue.workspace).keep_only(keys, is_another_projects)
