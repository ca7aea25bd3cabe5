"""Fit lines into a number of bytes, leaving out the least urgent and saying so.

What a brief holds: its sections in the order shown, and its lines in the order in which they get room.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from enum import IntEnum, StrEnum, auto
from typing import NamedTuple

from bmad_plus.base.text import inline, plural, shorten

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


_SHORT_NOTICE = len("\nLeft out to fit: 1000000 lines.\n")
_SHORTEST_CUT = 20
_ESSENTIALS_THAT_MUST_FIT = 5


class Brief(NamedTuple):
    text: str
    omitted: dict[str, int]  # how many lines of each topic it lacks
    shown: list[str]  # the ids of the notes that it tells in full, and not by their titles alone


def fit(opening: str, lines: list[Line], unlisted: Counter[Topic], budget: int) -> Brief:
    """`unlisted` counts lines never offered."""
    ranked = _in_order_of_need(lines, budget)
    totals = Counter(line.topic for line in ranked) + unlisted
    room = budget - len(opening.encode())
    kept = _most_urgent(ranked, room - _SHORT_NOTICE)
    # The notice names the topics only if that costs no essential line.
    detailed = _most_urgent(ranked, room - len(_notice(totals)))
    essentials = [line for line in kept if line.priority.is_essential]
    names_topics = len(kept) < totals.total() and bool(detailed) and detailed[: len(essentials)] == essentials
    if names_topics:
        kept = detailed
    omitted = totals - Counter(line.topic for line in kept)
    if not omitted:
        kept = _filled_out(kept, room)
    parts = [opening]
    for topic in Topic:
        if texts := [f"- {line.text}\n" for line in kept if line.topic == topic]:
            parts += [_heading(topic), *texts]
    if omitted and names_topics:
        parts.append(_notice(omitted))
    elif omitted:
        parts.append(f"\nLeft out to fit: {plural(omitted.total(), 'line')}.\n")
    shown = [line.note.id for line in kept if line.note and line.is_in_full]
    return Brief("".join(parts), {str(topic): omitted[topic] for topic in Topic if omitted[topic]}, shown)


def _filled_out(lines: list[Line], room: int) -> list[Line]:
    """With room to spare after all the titles, notes get their gists."""
    room -= sum(len(_heading(topic)) for topic in {line.topic for line in lines})
    room -= sum(len(f"- {line.text}\n".encode()) for line in lines)
    filled = []
    for line in lines:
        fuller = line.in_full()
        growth = len(fuller.text.encode()) - len(line.text.encode())
        filled.append(fuller if growth <= room else line)
        room -= growth if growth <= room else 0
    return filled


def _in_order_of_need(lines: list[Line], budget: int) -> list[Line]:
    unique: dict[tuple[Topic, str], Line] = {}
    for line in sorted(lines, key=lambda line: (line.priority, line.position)):
        # Whatever a line was made from, a file's name included, it must not be able to start another.
        unique.setdefault((line.topic, line.text.lower()), line._replace(text=inline(line.text)))
    ranked = list(unique.values())
    if sum(len(line.text.encode()) for line in ranked if line.priority.is_essential) <= budget // 2:
        return ranked
    longest = max(budget // _ESSENTIALS_THAT_MUST_FIT, 3 * _SHORTEST_CUT)
    return [line._replace(text=shorten(line.text, longest)) for line in ranked]


def _heading(topic: Topic) -> str:
    return f"\n## {topic}\n"


def _notice(omitted: Counter[Topic]) -> str:
    details = ", ".join(f"{topic.lower()} ({omitted[topic]})" for topic in Topic if omitted[topic])
    return f"\nLeft out to fit: {details}.\n"


def _most_urgent(ranked: list[Line], room: int) -> list[Line]:
    kept, opened = [], set()
    for line in ranked:
        frame = len("- \n") + (0 if line.topic in opened else len(_heading(line.topic)))
        text = line.text.encode()
        if frame + len(text) > room:
            length = room - frame - len("…".encode())
            if line.priority.is_essential and line.topic not in opened and length >= _SHORTEST_CUT:
                kept.append(line._replace(text=text[:length].decode(errors="ignore") + "…"))
            break
        kept.append(line)
        opened.add(line.topic)
        room -= frame + len(text)
    return kept


DEFAULT_BUDGET, SMALLEST_BUDGET = 8000, 200
