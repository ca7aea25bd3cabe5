"""Keep the result of slow work in the catalogue, for as long as what it was made from stays the same.

A memo has one of three scopes: an entry, a file, or all notes. It is deleted as soon as its scope changes, so
it may quote masked notes. Its value must be what JSON can hold, so tuples come back as lists.
"""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bmad_plus.base.text import encodable
from bmad_plus.catalogue import database

if TYPE_CHECKING:
    from bmad_plus.catalogue.catalogue import Catalogue


def memo(
    catalogue: "Catalogue",
    purpose: str,
    compute: Callable[[], Any],
    *,
    entry: int | None = None,
    file: str | None = None,
    inputs: str = "",
) -> Any:
    """Return what `compute` returns, and call it only if no result is kept.

    The scope is the entry with the number `entry`, the file named `file`, or else all notes. `inputs` stands
    for whatever else the result depends on, such as the digest of a file that holds no notes.
    """
    slot = Slot(catalogue, purpose, entry=entry, file=file)

    def kept_or_computed() -> Any:
        kept_inputs, value = slot.read()
        return value if kept_inputs == inputs else slot.write(inputs, compute())

    return catalogue.read_snapshot(kept_or_computed)


class Slot:
    """The place of one memo. Use it directly only to compute many results in one batch."""

    def __init__(
        self, catalogue: "Catalogue", purpose: str, *, entry: int | None = None, file: str | None = None
    ) -> None:
        self._catalogue = catalogue
        self._key: tuple[int | str, str] = (database.ALL_NOTES, f"{purpose} in {' '.join(catalogue.groups)}")
        if entry is not None:
            self._key = (entry, purpose)
        elif file is not None:
            self._key = (ascii(file), purpose)

    def read(self) -> tuple[str | None, Any]:
        """Return the kept inputs and value, or None twice."""
        sql = "SELECT inputs, value, checksum FROM memos WHERE subject = ? AND purpose = ?"
        for inputs, text, checksum in self._catalogue.rows(sql, self._key):
            database.verify(checksum, text)
            return inputs, json.loads(text)
        return None, None

    def write(self, inputs: str, value: object) -> Any:
        """Keep the value, and return it as `read` will."""
        text = json.dumps(value)
        row = (*self._key, encodable(inputs), text, database.checksum(text))
        self._catalogue.save("REPLACE INTO memos VALUES (?, ?, ?, ?, ?)", row)
        return json.loads(text)
