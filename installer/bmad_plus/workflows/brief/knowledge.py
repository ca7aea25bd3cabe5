"""The brief's decisions and lessons."""

from collections import Counter

from bmad_plus.catalogue import overviews
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.overviews import Heading
from bmad_plus.notes.entry import Entry, Level, NoteType, Status
from bmad_plus.workflows import gist
from bmad_plus.workflows.brief import priorities
from bmad_plus.workflows.brief.priorities import Line, Topic, ranked

_LISTS = (
    (NoteType.LESSON, Topic.LESSONS, priorities.LESSONS),
    (NoteType.DECISION, Topic.DECISIONS, priorities.DECISIONS),
)
_READ_AT_ONCE = 20
_ROOM_FOR_A_DATE = 30


def lines(catalogue: Catalogue, budget: int) -> tuple[list[Line], Counter[Topic]]:
    """Lines for the newest of them, and how many more there are."""
    copies = overviews.projects_own_copies(catalogue)
    found, unlisted = [], Counter[Topic]()
    for kind, topic, shares in _LISTS:
        headings = overviews.current_headings(catalogue, kind)
        in_force = [one for one in headings if one.status != Status.PROPOSED and one.number not in copies]
        texts = _as_many_as_could_fit(catalogue, _newest_first(in_force), budget)
        found += ranked(shares, topic, texts)
        unlisted[topic] = len(in_force) - len(texts)
    return found, unlisted


def summary(entry: Entry) -> str:
    said = gist.of(entry)
    if entry.date and entry.date not in said[:_ROOM_FOR_A_DATE]:
        said = f"{entry.date} {said}"
    return f"{said} ({entry.short_place})"


def _newest_first(headings: list[Heading]) -> list[int]:
    """The project's own before the brain's. An undated entry is taken to follow the one above it."""
    keyed, day, file = [], "", ""
    for heading in headings:
        if heading.date or heading.source_file != file:
            day, file = heading.date or "", heading.source_file
        keyed.append((heading.level == Level.PROJECT, day, heading.line, file, heading.number))
    return [key[-1] for key in sorted(keyed, reverse=True)]


def _as_many_as_could_fit(catalogue: Catalogue, numbers: list[int], budget: int) -> list[str]:
    texts = []
    for start in range(0, len(numbers), _READ_AT_ONCE):
        for entry in catalogue.numbered(numbers[start : start + _READ_AT_ONCE]):
            texts.append(summary(entry))
            budget -= len(texts[-1])
            if budget < 0:
                return texts
    return texts
