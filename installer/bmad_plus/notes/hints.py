"""What the owner of a note file knows about it, and its text may not say."""

from enum import StrEnum
from typing import NamedTuple

from bmad_plus.notes.entry import NoteType


class Split(StrEnum):
    """How a user says that a file is cut into entries."""

    FILE = "file"
    HEADINGS = "headings"
    BULLETS = "bullets"


class Hints(NamedTuple):
    type: NoteType | None = None  # holds whatever the file and its path say
    usual_type: NoteType | None = None  # holds if they say nothing
    split: Split | None = None


NO_HINTS = Hints()
