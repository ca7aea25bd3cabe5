"""The brief's notes: the pinned ones, those that bear on the work at hand, and then the newest."""

from collections import Counter
from collections.abc import Collection
from functools import partial

from bmad_plus.catalogue import overviews
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.overviews import Heading
from bmad_plus.notes.entry import KNOWLEDGE, Entry, Level, NoteType, Status
from bmad_plus.workflows import gist
from bmad_plus.workflows.brief import priorities
from bmad_plus.workflows.brief.priorities import Line, Note, Priority, Shares, Topic, ranked
from bmad_plus.workflows.code import anchors

_LISTS = (
    (NoteType.LESSON, Topic.LESSONS, priorities.LESSONS),
    (NoteType.DECISION, Topic.DECISIONS, priorities.DECISIONS),
    (NoteType.PATTERN, Topic.PATTERNS, priorities.OTHER_NOTES),
    (NoteType.OTHER, Topic.OTHER_NOTES, priorities.OTHER_NOTES),
)
_FROM_THE_BRAIN_TOO = (NoteType.LESSON, NoteType.DECISION)
_ROOM_FOR_A_DATE = 30
_LEAST_BESIDES_A_TITLE, _LONGEST_TITLE = 12, 120


def lines(
    catalogue: Catalogue, relevant: list[Entry], budget: int, shown: Collection[str]
) -> tuple[list[Line], Counter[Topic]]:
    """Lines for as many as could fit, and how many more there are. Those in `shown` get only a title."""
    copies = overviews.projects_own_copies(catalogue)
    headings = [one for one in overviews.current_headings(catalogue, *KNOWLEDGE) if one.number not in copies]
    pinned = [number for number in _newest_first(overviews.pinned(catalogue)) if number not in copies]
    bearing = [entry.number for entry in relevant if entry.number not in pinned]
    chosen = {*pinned, *bearing}
    lists = [(Topic.PINNED, priorities.PINNED, pinned), (Topic.RELEVANT, priorities.RELEVANT, bearing)]
    for kind, topic, shares in _LISTS:
        listed = [
            one for one in headings if one.type == kind and one.number not in chosen and _is_listed(one)
        ]
        lists.append((topic, shares, _newest_first(listed)))
    offered = _as_many_as_could_fit([numbers for _, _, numbers in lists], headings, budget)
    entries = {entry.number: entry for entry in anchors.attach(catalogue, catalogue.numbered(offered))}
    found, unlisted = [], Counter[Topic]()
    for topic, shares, numbers in lists:
        own = [entries[number] for number in numbers if number in entries]
        found += _lines(topic, shares, own, shown)
        unlisted[topic] = len(numbers) - len(own)
    return found, unlisted


def _is_listed(heading: Heading) -> bool:
    is_near = heading.level == Level.PROJECT or heading.type in _FROM_THE_BRAIN_TOO
    return is_near and heading.status != Status.PROPOSED


def _lines(topic: Topic, shares: Shares, entries: list[Entry], shown: Collection[str]) -> list[Line]:
    found = []
    for entry, line in zip(entries, ranked(shares, topic, [""] * len(entries), Priority.TITLES), strict=True):
        line = line._replace(text=_sentence(entry, gist.title_of(entry, _LONGEST_TITLE)))
        if entry.id not in shown:
            line = line._replace(note=Note(entry.id, partial(summary, entry)))
        found.append(
            line.in_full() if line.priority.is_essential or topic in priorities.TOLD_IN_FULL else line
        )
    return found


def summary(entry: Entry) -> str:
    return _sentence(entry, gist.of(entry))


def _sentence(entry: Entry, said: str) -> str:
    if entry.date and entry.date not in said[:_ROOM_FOR_A_DATE]:
        said = f"{entry.date} {said}"
    status = " [proposed]" if entry.status == Status.PROPOSED else ""
    return f"{said}{status} ({entry.short_place}){gist.caution(entry)}"


def _newest_first(headings: list[Heading]) -> list[int]:
    """The project's own before the brain's. An undated entry is taken to follow the one above it."""
    keyed, day, file = [], "", ""
    for heading in headings:
        if heading.date or heading.source_file != file:
            day, file = heading.date or "", heading.source_file
        keyed.append((heading.level == Level.PROJECT, day, heading.line, file, heading.number))
    return [key[-1] for key in sorted(keyed, reverse=True)]


def _as_many_as_could_fit(lists: list[list[int]], headings: list[Heading], budget: int) -> list[int]:
    """The lists take turns, as they will in the brief. Only these entries are read."""
    titles = {heading.number: heading.title for heading in headings}
    offered = []
    for position in range(max(map(len, lists))):
        for number in (numbers[position] for numbers in lists if position < len(numbers)):
            offered.append(number)
            budget -= _LEAST_BESIDES_A_TITLE + min(len(titles.get(number, "")), _LONGEST_TITLE)
        if budget < 0 and position >= priorities.LONGEST_SHARE:
            break
    return offered
