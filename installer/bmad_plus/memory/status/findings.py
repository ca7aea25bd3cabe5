"""What a health check can find."""

from enum import StrEnum
from typing import NamedTuple

from bmad_plus.base.text import inline
from bmad_plus.notes.entry import Level


class Severity(StrEnum):
    ERROR = "error"
    ADVICE = "advice"


class Check(StrEnum):
    UNREADABLE = "unreadable"
    ENCODING = "encoding"
    MISSING = "missing"
    MALFORMED = "malformed"
    CONFLICT = "conflict"
    GUARD = "guard"
    SECRET = "secret"
    OVERSIZED = "oversized"
    DEAD_LINK = "dead link"
    DRIFT = "drift"
    UNCHECKED = "unchecked"
    NOT_IN_GIT = "not in git"
    DUPLICATE = "duplicate"
    RECURRING_LESSON = "recurring lesson"
    OLD_DECISION = "old decision"
    OLD_HANDOFF = "old handoff"
    SKILL = "skill"
    BRAIN = "brain"


class Finding(NamedTuple):
    severity: str  # a Severity
    check: str  # a Check
    level: str
    file: str
    line: int
    message: str
    remedy: str
    id: str | None = None  # of the entry that it is about

    @property
    def place(self) -> str:
        return f"{'brain:' if self.level == Level.BRAIN else ''}{inline(self.file)}:{self.line}"
