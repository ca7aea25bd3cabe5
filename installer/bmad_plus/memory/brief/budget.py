"""Fit the brief's lines into a number of bytes, leaving out the least urgent and saying so."""

from collections import Counter
from collections.abc import Callable, Iterable
from enum import IntEnum, StrEnum, auto
from typing import NamedTuple

from bmad_plus.base.text import inline, plural, shorten

DEFAULT_BUDGET, SUBAGENT_BUDGET, SMALLEST_BUDGET = 8000, 2000, 200
_LONGEST_LINE = 600
_USUAL_SHARE = 5
_SHORT_NOTICE = len("\nLeft out to fit: 1000000 lines.\n")
_SHORTEST_CUT = 20
_ESSENTIALS_THAT_MUST_FIT = 5


class Topic(StrEnum):
    """The brief's sections, in the order shown."""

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
    """The order in which lines get room."""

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
    RULES = auto()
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
    MORE_RULES = auto()
    TITLES = auto()
    COMMITS = auto()
    THE_REST = auto()

    @property
    def is_essential(self) -> bool:
        """Whether such a line, as the first of its section, is cut short rather than dropped."""
        return self < Priority.LAST_HANDOFF


class Line(NamedTuple):
    priority: Priority
    topic: Topic
    text: str
    position: int = 0  # in its list; at one priority, the lists take turns
    note_id: str | None = None
    gist: Callable[[], str] | None = None  # while the text is a title; worked out only if there is room
    is_standing: bool = False  # a rule, which holds whatever the task

    def in_full(self) -> "Line":
        return self._replace(text=inline(self.gist()), gist=None) if self.gist else self


class Brief(NamedTuple):
    text: str
    omitted: dict[str, int]  # how many lines of each topic it lacks
    shown: list[str]  # the ids of the notes that it tells in full, and not by their titles alone


Shares = dict[Priority, int]  # how many lines of a list get each priority


def rank_lines(
    shares: Shares | Priority, topic: Topic, texts: Iterable[str], beyond: Priority = Priority.THE_REST
) -> list[Line]:
    """Make a line of each text. The first get the priorities in `shares`, and the rest get `beyond`."""
    if isinstance(shares, Priority):
        shares = {shares: _USUAL_SHARE}
    priorities = iter([priority for priority, count in shares.items() for _ in range(count)])
    return [
        Line(next(priorities, beyond), topic, shorten(text, _LONGEST_LINE), position)
        for position, text in enumerate(texts)
    ]


def fit(opening: str, lines: list[Line], unlisted: Counter[Topic], budget: int) -> Brief:
    """Return the brief that fits the budget. `unlisted` counts the lines that were not even offered."""
    by_need = _in_order_of_need(lines, budget)
    totals = Counter(line.topic for line in by_need) + unlisted
    room = budget - len(opening.encode())
    kept = _most_urgent(by_need, room - _SHORT_NOTICE)
    # The notice names the topics only if that costs no essential line.
    detailed = _most_urgent(by_need, room - len(_notice(totals)))
    essentials = [line for line in kept if line.priority.is_essential]
    is_detailed = len(kept) < totals.total() and detailed and detailed[: len(essentials)] == essentials
    kept = detailed if is_detailed else kept
    omitted = totals - Counter(line.topic for line in kept)
    if not omitted:
        kept, notice = _with_gists(kept, room - len(_sections(kept).encode())), ""
    else:
        notice = (
            _notice(omitted) if is_detailed else f"\nLeft out to fit: {plural(omitted.total(), 'line')}.\n"
        )
    shown = [line.note_id for line in kept if line.note_id and not line.gist]
    counts = {str(topic): omitted[topic] for topic in Topic if omitted[topic]}
    return Brief(opening + _sections(kept) + notice, counts, shown)


def _sections(lines: list[Line]) -> str:
    texts = {topic: "".join(f"- {line.text}\n" for line in lines if line.topic == topic) for topic in Topic}
    return "".join(f"\n## {topic}\n{text}" for topic, text in texts.items() if text)


def _with_gists(lines: list[Line], room: int) -> list[Line]:
    """Replace titles by gists, as far as the room that is left allows."""
    filled = []
    for line in lines:
        fuller = line.in_full()
        growth = len(fuller.text.encode()) - len(line.text.encode())
        filled.append(fuller if growth <= room else line)
        room -= growth if growth <= room else 0
    return filled


def _in_order_of_need(lines: list[Line], budget: int) -> list[Line]:
    """Sort the lines and drop repeats. Shorten them if the essential ones would take over half."""
    unique: dict[tuple[Topic, str], Line] = {}
    for line in sorted(lines, key=lambda line: (line.priority, line.position)):
        # Whatever a line was made from, a file's name included, it must not be able to start another.
        unique.setdefault((line.topic, line.text.lower()), line._replace(text=inline(line.text)))
    by_need = list(unique.values())
    if sum(len(line.text.encode()) for line in by_need if line.priority.is_essential) <= budget // 2:
        return by_need
    longest = max(budget // _ESSENTIALS_THAT_MUST_FIT, 3 * _SHORTEST_CUT)
    return [line._replace(text=shorten(line.text, longest)) for line in by_need]


def _notice(omitted: Counter[Topic]) -> str:
    details = ", ".join(f"{topic.lower()} ({omitted[topic]})" for topic in Topic if omitted[topic])
    return f"\nLeft out to fit: {details}.\n"


def _most_urgent(by_need: list[Line], room: int) -> list[Line]:
    kept, opened = [], set()
    for line in by_need:
        frame = len("- \n") + (0 if line.topic in opened else len(f"\n## {line.topic}\n"))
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
