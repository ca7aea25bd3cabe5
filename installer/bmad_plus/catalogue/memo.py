"""Keep the result of slow work in the catalogue, for as long as what it was made from stays the same.

A memo has one of three scopes: an entry, a file, or all notes. It is deleted as soon as its scope changes, so
it may quote masked notes. Its value must be what JSON can hold, so tuples come back as lists.
"""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from bmad_plus.base.text import encodable
from bmad_plus.catalogue import database
from bmad_plus.catalogue.database import MemoScope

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
        self._database = catalogue.database
        if entry is not None:
            self._key = (MemoScope.ENTRY, str(entry), purpose)
        elif file is not None:
            self._key = (MemoScope.FILE, ascii(file), purpose)
        else:
            self._key = (MemoScope.ALL_NOTES, " ".join(catalogue.groups), purpose)

    def read(self) -> tuple[str | None, Any]:
        """Return the kept inputs and value, or None twice."""
        sql = "SELECT inputs, value, checksum FROM memos WHERE scope = ? AND subject = ? AND purpose = ?"
        for inputs, text, checksum in self._database.rows(sql, self._key):
            database.verify(checksum, text)
            return inputs, json.loads(text)
        return None, None

    def write(self, inputs: str, value: object) -> Any:
        """Keep the value, and return it as `read` will."""
        text = json.dumps(value)
        row = (*self._key, encodable(inputs), text, database.checksum(text))
        self._database.save("REPLACE INTO memos VALUES (?, ?, ?, ?, ?, ?)", [row])
        return json.loads(text)


def one(catalogue: "Catalogue", purpose: str, inputs: str, compute: Callable[[], Any]) -> Any:
    return each(catalogue, purpose, {"": inputs}, lambda _: compute())[""]


def each(
    catalogue: "Catalogue", purpose: str, inputs: dict[str, str], compute: Callable[[str], Any]
) -> dict[str, Any]:
    """A value for each name. `inputs` holds a digest of what each depends on. Other names are forgotten."""

    def work() -> dict[str, Any]:
        sql = "SELECT name, inputs, value, checksum FROM remembered WHERE purpose = ?"
        stored = {name: rest for name, *rest in catalogue.database.rows(sql, (purpose,))}
        values, new_rows = {}, []
        for name, current in inputs.items():
            old_inputs, text, checksum = stored.pop(encodable(name), (None, "", 0))
            if old_inputs == current:
                database.verify(checksum, text)
            else:
                text = json.dumps(compute(name))
                new_rows.append((purpose, encodable(name), current, text, database.checksum(text)))
            values[name] = [] if text == "[]" else json.loads(text)  # the first is by far the most usual
        catalogue.database.save("REPLACE INTO remembered VALUES (?, ?, ?, ?, ?)", new_rows)
        forgotten = [(purpose, name) for name in stored]
        catalogue.database.save("DELETE FROM remembered WHERE purpose = ? AND name = ?", forgotten)
        return values

    return catalogue.read_snapshot(work)


def until_a_change(catalogue: "Catalogue", name: str, inputs: str, compute: Callable[[], Any]) -> Any:
    """For what depends on all the notes."""
    inputs = f"{' '.join(catalogue.groups)} {inputs}"
    old_inputs, value = some(catalogue, database.OVERVIEWS, [name]).get(name, (None, None))
    if old_inputs != inputs:
        value = compute()
        keep(catalogue, database.OVERVIEWS, {name: (inputs, value)})
    return value


def some(catalogue: "Catalogue", purpose: str, names: list[str]) -> dict[str, tuple[str, Any]]:
    """What `keep` was given for some names: the inputs, and the value."""
    sql = "SELECT inputs, value, checksum FROM remembered WHERE purpose = ? AND name = ?"
    found = {}
    for name in names:
        for inputs, text, checksum in catalogue.database.rows(sql, (purpose, name)):
            database.verify(checksum, text)
            found[name] = inputs, json.loads(text)
    return found


def keep(catalogue: "Catalogue", purpose: str, values: dict[str, tuple[str, Any]]) -> None:
    texts = {name: (inputs, json.dumps(value)) for name, (inputs, value) in values.items()}
    rows = [(purpose, name, inputs, text, database.checksum(text)) for name, (inputs, text) in texts.items()]
    catalogue.database.save("REPLACE INTO remembered VALUES (?, ?, ?, ?, ?)", rows)
