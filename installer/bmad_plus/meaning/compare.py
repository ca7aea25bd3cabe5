"""How near each entry is to a question, in meaning."""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from bmad_plus.base.errors import BmadError, explain
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.catalogue.vectors import Vectors
from bmad_plus.meaning import choice, extra, index
from bmad_plus.meaning.index import Piece

if TYPE_CHECKING:
    from bmad_plus.meaning.encoder import Encoder, Vector

MOST_EMBEDDED_BY_A_SEARCH = 40
_QUESTION_CHARACTERS = 2000


class Nearness(NamedTuple):
    value: float  # of its nearest piece: 1 for the same meaning, and about 0 for an unrelated text
    passage: int


class UnavailableError(BmadError):
    """The search must do with words. The message says why, and what to do."""


def nearness(catalogue: Catalogue, filters: Filters, question: str) -> dict[int, Nearness]:
    """By entry number."""
    try:
        extra.require()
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
        for batch in index.stored(self._catalogue, filters, self._choice.digest):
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
        from bmad_plus.meaning.encoder import for_questions

        return for_questions(self._model, self._choice.digest)

    @cached_property
    def _asked(self) -> "Vector":
        return self._encoder.question(self._question)

    def _compare(self, batch: list[tuple[Piece, bytes]]) -> None:
        from bmad_plus.meaning.encoder import cosines

        baseline = self._choice.baseline
        for (piece, _), cosine in zip(
            batch, cosines(self._asked, [vector for _, vector in batch]), strict=True
        ):
            near = Nearness((cosine - baseline) / (1 - baseline), piece.passage)
            self._found[piece.entry] = max(near, self._found.get(piece.entry, near))
