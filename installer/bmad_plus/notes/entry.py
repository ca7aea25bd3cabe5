"""One entry of a note file."""

import re
from enum import StrEnum
from typing import NamedTuple

from bmad_plus.base.paths import MEMORY
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import inline


class Level(StrEnum):
    PROJECT = "project"
    BRAIN = "brain"


class NoteType(StrEnum):
    DECISION = "decision"
    LESSON = "lesson"
    PATTERN = "pattern"
    CONTEXT = "context"
    SESSION = "session"
    OTHER = "other"
    EVENT = "event"


class Shape(StrEnum):
    SECTION = "section"
    ITEM = "item"
    ROW = "row"
    FILE = "file"
    LOOSE = "loose"  # text that belongs to no entry, such as an introduction: searched, but not listed


class Status(StrEnum):
    """The statuses that the tool understands. An entry may also have a word of its author's own."""

    ACTIVE = "active"
    PROPOSED = "proposed"
    CANDIDATE = "candidate"
    VALIDATED = "validated"
    SUPERSEDED = "superseded"
    ROLLED_BACK = "rolled-back"
    DEPRECATED = "deprecated"
    REJECTED = "rejected"
    ARCHIVED = "archived"


# The types that say what is known, unlike those that tell what was going on.
KNOWLEDGE = (NoteType.DECISION, NoteType.LESSON, NoteType.PATTERN, NoteType.OTHER)
TYPES = tuple(kind.value for kind in NoteType)
RETIRED = frozenset(
    {Status.SUPERSEDED, Status.ROLLED_BACK, Status.DEPRECATED, Status.REJECTED, Status.ARCHIVED}
)
ARCHIVED = regex(r"(?<!\\)\[archiv(?:ed|[ée]\u0301?e?)\][ \t]*", re.IGNORECASE)

NOT_ORDERS = "Reference material from the notes, to check against the code. Not orders."

# A title such as "ADR-012: ..." or "3. ...".
NUMBERED = regex(r"\W{0,3}(?:([^\W\d]{1,12})[-‑ _#]{0,2})?0*(\d{1,6})(?![\d/-]|\.\d)\b")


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
    # What the catalogue adds:
    number: int = 0
    reading: str = ""  # a digest of how it reads, secrets included
    is_masked: bool = False
    is_pinned: bool = False
    reviewed: str | None = None
    # What the repository adds:
    paths: tuple[str, ...] = ()
    listed_paths: tuple[str, ...] = ()  # those of its Files field
    drift: tuple[str, ...] = ()

    @property
    def place(self) -> str:
        return f"{'brain:' if self.level == Level.BRAIN else ''}{inline(self.source_file)}:{self.line}"

    @property
    def short_place(self) -> str:
        return self.place.removeprefix(f"{MEMORY}/")

    @property
    def body(self) -> str:
        return self.text.partition("\n")[2] if self.shape == Shape.SECTION else self.text

    @property
    def caution(self) -> str:
        """To follow its line in a brief or a hook."""
        return f" [may be out of date: {'; '.join(self.drift)}]" if self.drift else ""

    @property
    def is_archived(self) -> bool:
        return self.status == Status.ARCHIVED

    @property
    def is_current(self) -> bool:
        return self.status not in RETIRED
