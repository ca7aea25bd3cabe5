"""One entry of a note file."""

import re
from typing import Any, NamedTuple

from bmad_plus.text import inline
from bmad_plus.workspace import MEMORY

PROJECT, BRAIN = "project", "brain"
TYPES = ("decision", "lesson", "pattern", "context", "session", "other", "event")
RETIRED = frozenset({"superseded", "rolled-back", "deprecated", "rejected", "archived"})
# LOOSE is text that belongs to no entry, such as an introduction. It is searched, but not listed.
SECTION, ITEM, ROW, FILE, LOOSE = "section", "item", "row", "file", "loose"
ARCHIVED = re.compile(r"(?<!\\)\[archiv(?:ed|[ée]\u0301?e?)\][ \t]*", re.IGNORECASE)

# A title such as "ADR-012: ..." or "3. ...".
NUMBERED = re.compile(r"\W{0,3}(?:([^\W\d]{1,12})[-‑ _#]{0,2})?0*(\d{1,6})(?![\d/-]|\.\d)\b")


class Entry(NamedTuple):
    id: str
    type: str
    level: str
    source_file: str
    line: int
    ref: str
    title: str
    text: str
    date: str | None
    status: str | None
    shape: str
    heading_level: int = 0
    start: int = 0  # offsets in the file's text, for splicing
    end: int = 0
    claims: tuple[str, ...] = ()
    replaced_by: str | None = None
    shared_id: str | None = None  # the id that it would have without its namesakes

    @property
    def place(self) -> str:
        return f"{'brain:' if self.level == BRAIN else ''}{inline(self.source_file)}:{self.line}"

    @property
    def short_place(self) -> str:
        return self.place.removeprefix(f"{MEMORY}/")

    @property
    def body(self) -> str:
        return self.text.partition("\n")[2] if self.shape == SECTION else self.text

    @property
    def is_archived(self) -> bool:
        return self.status == "archived"

    @property
    def is_current(self) -> bool:
        return self.status not in RETIRED

    def as_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "kind": "event" if self.type == "event" else "note",
            "type": self.type,
            "level": self.level,
            "source": self.source_file.rpartition("/")[2],
            "sourceFile": self.source_file,
            "line": self.line,
            "ref": self.ref,
            "text": self.text,
            "date": self.date,
            "status": self.status,
        }
