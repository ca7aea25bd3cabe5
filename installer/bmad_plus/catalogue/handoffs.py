"""The project's handoffs without their text, and what each one opens and closes."""

import json
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from bmad_plus.catalogue import schema
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.remembered import one
from bmad_plus.notes.entry import RETIRED, Entry, NoteType, Shape
from bmad_plus.sources.sources import SourceGroup


class SessionFacts(NamedTuple):
    number: int
    source_file: str
    date: str | None
    shape: str
    saved_at: float
    instant: float | None
    sequence: int | None
    branch: str | None  # None if it has no such key, and empty if it was written on no branch
    status: str | None

    @property
    def is_current(self) -> bool:
        return self.status not in RETIRED


def sessions(catalogue: Catalogue) -> list[SessionFacts]:
    """Those inside the project, archived ones included. A folder outside it may tell of other work."""
    rows = catalogue.database.rows(
        f"""SELECT e.number, f.name, e.date, e.shape, f.saved_at, e.instant, e.sequence, e.branch, e.status
        FROM entries e JOIN files f ON f.number = e.file
        WHERE e.part = '{SourceGroup.NOTES}' AND e.type = '{NoteType.SESSION}' AND e.shape != '{Shape.LOOSE}'
        AND NOT e.is_imported AND lower(CAST(f.name AS TEXT)) NOT LIKE '%/readme.md'"""
    )
    found = (SessionFacts(number, os.fsdecode(name), *rest) for number, name, *rest in rows)
    return [facts for facts in found if not os.path.isabs(facts.source_file)]


def remembered(catalogue: Catalogue, purpose: str, inputs: str, compute: Callable[[], Any]) -> Any:
    """Keep a result of all the handoffs. It may quote them, since it goes whenever a note changes."""
    # A file's time places a handoff that was written by hand, and can change while its text does not.
    ((times,),) = catalogue.database.rows(
        f"SELECT total(saved_at) FROM files WHERE part = '{SourceGroup.NOTES}'"
    )
    return one(catalogue, f"{schema.OF_HANDOFFS} {purpose}", f"{times!r} {inputs}", compute)


def agendas(catalogue: Catalogue, numbers: list[int], read: Callable[[Entry], Any]) -> list[Any]:
    """What `read` makes of each entry, as JSON holds it. It is kept for as long as the entry is."""

    def work() -> list[Any]:
        stored = {
            row[0]: row for row in catalogue.database.rows("SELECT entry, value, checksum FROM agendas")
        }
        new_rows = []
        for entry in catalogue.numbered(number for number in numbers if number not in stored):
            text = json.dumps(read(entry))
            stored[entry.number] = (entry.number, text, schema.checksum(text))
            new_rows.append(stored[entry.number])
        catalogue.database.save("REPLACE INTO agendas VALUES (?, ?, ?)", new_rows)
        texts = []
        for _, text, checksum in map(stored.__getitem__, numbers):
            schema.verify(checksum, text)
            texts.append(text)
        return list(json.loads(f"[{','.join(texts)}]"))

    return catalogue.steadily(work)
