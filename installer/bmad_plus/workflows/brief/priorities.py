"""What a brief holds: its sections in the order shown, and its lines in the order in which they get room."""

from collections.abc import Iterable
from enum import IntEnum, StrEnum, auto
from typing import NamedTuple

from bmad_plus.base.text import shorten

_LONGEST_LINE = 600


class Topic(StrEnum):
    PROJECT = "Project"
    FOCUS = "Current focus"
    LAST_HANDOFF = "Last handoff"
    NEXT_STEPS = "Next steps"
    NEWER_WORK = "Work since the last handoff"
    QUESTIONS = "Open questions"
    ISSUES = "Known issues"
    OTHER_BRANCHES = "Open on other branches"
    DECISIONS = "Active decisions"
    LESSONS = "Lessons"
    PREFERENCES = "User preferences"
    COMMITS = "Recent commits"
    MORE = "See also"


class Priority(IntEnum):
    """The first are the last to be left out."""

    FIRST_STEPS = auto()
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
    IDENTITY = auto()
    ISSUES = auto()
    OTHER_BRANCHES = auto()
    POINTERS = auto()
    PREFERENCES = auto()
    CARD = auto()
    WHAT_CHANGED = auto()
    NEWEST_DECISIONS = auto()
    OTHER_CONTEXT = auto()
    STACK_PREFERENCES = auto()
    COMMITS = auto()
    THE_REST = auto()

    @property
    def is_essential(self) -> bool:
        """The first such line of a section is cut short rather than dropped."""
        return self < Priority.LAST_HANDOFF


# How many lines of a list get each priority. Those beyond are THE_REST.
Shares = dict[Priority, int]
STEPS: Shares = {Priority.FIRST_STEPS: 2, Priority.MORE_STEPS: 8}
LESSONS: Shares = {Priority.FIRST_LESSON: 1, Priority.MORE_LESSONS: 2}
DECISIONS: Shares = {Priority.NEWEST_DECISIONS: 5}
COMMITS: Shares = {Priority.COMMITS: 10}
PREFERENCES: Shares = {Priority.PREFERENCES: 8}
OTHER_CONTEXT: Shares = {Priority.OTHER_CONTEXT: 4}
_USUAL_SHARE = 5


class Line(NamedTuple):
    priority: Priority
    topic: Topic
    text: str
    position: int = 0  # in its list; at one priority, the lists take turns


def ranked(shares: Shares | Priority, topic: Topic, texts: Iterable[str]) -> list[Line]:
    """The first few lines of a list matter more than the rest of it."""
    if isinstance(shares, Priority):
        shares = {shares: _USUAL_SHARE}
    priorities = iter([priority for priority, count in shares.items() for _ in range(count)])
    return [
        Line(next(priorities, Priority.THE_REST), topic, shorten(text, _LONGEST_LINE), position)
        for position, text in enumerate(texts)
    ]
