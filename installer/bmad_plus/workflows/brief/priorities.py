"""What a brief holds: its sections in the order shown, and its lines in the order in which they get room."""

from collections.abc import Callable, Iterable
from enum import IntEnum, StrEnum, auto
from typing import NamedTuple

from bmad_plus.base.text import inline, shorten

_LONGEST_LINE = 600


class Topic(StrEnum):
    PROJECT = "Project"
    PINNED = "Pinned"
    FOCUS = "Current focus"
    LAST_HANDOFF = "Last handoff"
    NEXT_STEPS = "Next steps"
    RELEVANT = "Notes that bear on this work"
    NEWER_WORK = "Work since the last handoff"
    QUESTIONS = "Open questions"
    ISSUES = "Known issues"
    ARCHITECTURE = "Architecture notes"
    OTHER_BRANCHES = "Open on other branches"
    DECISIONS = "Active decisions"
    LESSONS = "Lessons"
    PATTERNS = "Patterns"
    OTHER_NOTES = "Other notes"
    PREFERENCES = "User preferences"
    COMMITS = "Recent commits"
    MORE = "See also"


class Priority(IntEnum):
    """The first are the last to be left out."""

    FIRST_STEPS = auto()
    PINNED = auto()
    MOST_RELEVANT = auto()
    FIRST_LESSON = auto()
    MORE_STEPS = auto()
    MORE_LESSONS = auto()
    NO_NOTES = auto()
    STEPS_IN_CONTEXT = auto()
    LAST_HANDOFF = auto()
    FOCUS = auto()
    NEWER_WORK = auto()
    QUESTIONS = auto()
    NAME = auto()
    MORE_PINNED = auto()
    LESSON_TITLES = auto()
    MORE_RELEVANT = auto()
    IDENTITY = auto()
    ISSUES = auto()
    NEWEST_DECISIONS = auto()
    ARCHITECTURE = auto()
    OTHER_BRANCHES = auto()
    POINTERS = auto()
    PREFERENCES = auto()
    CARD = auto()
    WHAT_CHANGED = auto()
    OTHER_NOTES = auto()
    MORE_CONTEXT = auto()
    OTHER_CONTEXT = auto()
    STACK_PREFERENCES = auto()
    COMMITS = auto()
    TITLES = auto()
    THE_REST = auto()

    @property
    def is_essential(self) -> bool:
        """The first such line of a section is cut short rather than dropped."""
        return self < Priority.LAST_HANDOFF


# How many lines of a list get each priority.
Shares = dict[Priority, int]
STEPS: Shares = {Priority.FIRST_STEPS: 2, Priority.MORE_STEPS: 8}
LESSONS: Shares = {Priority.FIRST_LESSON: 1, Priority.MORE_LESSONS: 2, Priority.LESSON_TITLES: 7}
PINNED: Shares = {Priority.PINNED: 5, Priority.MORE_PINNED: 15}
RELEVANT: Shares = {Priority.MOST_RELEVANT: 3, Priority.MORE_RELEVANT: 7}
OTHER_NOTES: Shares = {Priority.OTHER_NOTES: 3}
DECISIONS: Shares = {Priority.NEWEST_DECISIONS: 5}
COMMITS: Shares = {Priority.COMMITS: 10}
PREFERENCES: Shares = {Priority.PREFERENCES: 8}
OTHER_CONTEXT: Shares = {Priority.OTHER_CONTEXT: 4}
_USUAL_SHARE = 5
LONGEST_SHARE = sum(PINNED.values())
TOLD_IN_FULL = (Topic.PINNED, Topic.RELEVANT)


class Note(NamedTuple):
    id: str
    full_text: Callable[[], str]  # worked out only if there is room for more than its title


class Line(NamedTuple):
    priority: Priority
    topic: Topic
    text: str
    position: int = 0  # in its list; at one priority, the lists take turns
    note: Note | None = None
    is_in_full: bool = False

    def in_full(self) -> "Line":
        if self.note is None or self.is_in_full:
            return self
        return self._replace(text=inline(self.note.full_text()), is_in_full=True)


def ranked(
    shares: Shares | Priority, topic: Topic, texts: Iterable[str], beyond: Priority = Priority.THE_REST
) -> list[Line]:
    """The first few lines of a list matter more than the rest of it."""
    if isinstance(shares, Priority):
        shares = {shares: _USUAL_SHARE}
    priorities = iter([priority for priority, count in shares.items() for _ in range(count)])
    return [
        Line(next(priorities, beyond), topic, shorten(text, _LONGEST_LINE), position)
        for position, text in enumerate(texts)
    ]
