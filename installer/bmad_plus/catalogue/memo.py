"""Keep the result of slow work beside the entries, for as long as its inputs stay the same.

A value must be what JSON can hold, and must have no secret in it. Tuples come back as lists.
"""

import json
from collections.abc import Callable
from typing import Any

from bmad_plus.base.text import encodable
from bmad_plus.catalogue import database
from bmad_plus.catalogue.catalogue import Catalogue


def one(catalogue: Catalogue, purpose: str, inputs: str, compute: Callable[[], Any]) -> Any:
    return each(catalogue, purpose, {"": inputs}, lambda _: compute())[""]


def each(
    catalogue: Catalogue, purpose: str, inputs: dict[str, str], compute: Callable[[str], Any]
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


def until_a_change(catalogue: Catalogue, name: str, inputs: str, compute: Callable[[], Any]) -> Any:
    """For what depends on all the notes."""
    inputs = f"{' '.join(catalogue.scope)} {inputs}"
    old_inputs, value = some(catalogue, database.OVERVIEWS, [name]).get(name, (None, None))
    if old_inputs != inputs:
        value = compute()
        keep(catalogue, database.OVERVIEWS, {name: (inputs, value)})
    return value


def some(catalogue: Catalogue, purpose: str, names: list[str]) -> dict[str, tuple[str, Any]]:
    """What `keep` was given for some names: the inputs, and the value."""
    sql = "SELECT inputs, value, checksum FROM remembered WHERE purpose = ? AND name = ?"
    found = {}
    for name in names:
        for inputs, text, checksum in catalogue.database.rows(sql, (purpose, name)):
            database.verify(checksum, text)
            found[name] = inputs, json.loads(text)
    return found


def keep(catalogue: Catalogue, purpose: str, values: dict[str, tuple[str, Any]]) -> None:
    texts = {name: (inputs, json.dumps(value)) for name, (inputs, value) in values.items()}
    rows = [(purpose, name, inputs, text, database.checksum(text)) for name, (inputs, text) in texts.items()]
    catalogue.database.save("REPLACE INTO remembered VALUES (?, ?, ?, ?, ?)", rows)
