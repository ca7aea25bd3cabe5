"""The brief's state of things, from `context.md` and its like."""

import re
from collections.abc import Iterator
from itertools import filterfalse
from typing import Any

from bmad_plus.base.paths import is_own_file
from bmad_plus.base.text import shorten, split_lines
from bmad_plus.catalogue import memo, queries
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.catalogue.database import CONTEXT_POINTS
from bmad_plus.formats.markdown import scan
from bmad_plus.language import headings
from bmad_plus.notes import sections
from bmad_plus.notes.entry import Level, NoteType
from bmad_plus.workflows.brief import knowledge, priorities
from bmad_plus.workflows.brief.priorities import Line, Priority, Topic, ranked

_SHOWN = {
    "identity": (Priority.IDENTITY, Topic.PROJECT),
    "focus": (Priority.FOCUS, Topic.FOCUS),
    "next": (Priority.STEPS_IN_CONTEXT, Topic.NEXT_STEPS),
    "questions": (Priority.QUESTIONS, Topic.QUESTIONS),
    "issues": (Priority.ISSUES, Topic.ISSUES),
    "architecture": (Priority.ARCHITECTURE, Topic.ARCHITECTURE),
}
_SAID_ONCE = ("focus", "next")
_LINES_DEALT_WITH = "lines"  # those that are outdated, or in a section above
_LONGEST_POINT = 320
_FIRST_POINTS, _MORE_POINTS = 3, 3


def lines(catalogue: Catalogue, has_steps: bool) -> Iterator[Line]:
    files = queries.context_files(catalogue)
    by_file = memo.each(catalogue, CONTEXT_POINTS, files, lambda file: _read(catalogue, file))
    for name, (priority, topic) in _SHOWN.items():
        shares = {priority: _FIRST_POINTS, Priority.MORE_CONTEXT: _MORE_POINTS}
        texts = [text for file, points in by_file.items() if is_own_file(file) for text in points[name]]
        # A memory bank stands in until the project has a focus and next steps of its own.
        if name not in _SAID_ONCE or not (texts or (name == "next" and has_steps)):
            for file in filterfalse(is_own_file, by_file):
                texts += (f"{shorten(text, _LONGEST_POINT)} ({file})" for text in by_file[file][name])
        yield from ranked(shares, topic, texts)
    others = [
        knowledge.summary(entry._replace(text="".join(sections.blanked(entry.text))))
        for entry in catalogue.entries(Filters(NoteType.CONTEXT, level=Level.PROJECT))
        if entry.source_file in files and entry.is_current and not headings.section_of(entry.ref)
        if entry.line not in by_file[entry.source_file][_LINES_DEALT_WITH]
    ]
    yield from ranked(priorities.OTHER_CONTEXT, Topic.PROJECT, others)
    if not queries.has_current_notes(catalogue):
        yield Line(Priority.NO_NOTES, Topic.PROJECT, "No notes yet.")
    elif not files:
        yield Line(Priority.CARD, Topic.PROJECT, "context.md is not filled in yet.")


def shortened(line: Line) -> Line:
    """A long `context.md` must leave room for the notes. Where a point comes from stays at its end."""
    source = re.search(r" \([^()]+\.md\w*(?::\d+)?\)$", line.text)
    ending = source[0] if source else ""
    return line._replace(text=shorten(line.text.removesuffix(ending), _LONGEST_POINT) + ending)


def _read(catalogue: Catalogue, source_file: str) -> dict[str, Any]:
    text = catalogue.masked_text(Level.PROJECT, source_file)
    current = sections.blanked(text)
    markdown = scan("".join(current))
    dealt_with = {n for n, line in enumerate(split_lines(text)) if line.strip() and not current[n].strip()}
    for section in filter(None, (sections.find(markdown, name) for name in _SHOWN)):
        dealt_with.update(range(section.start, section.end))
    points = {name: sections.points(markdown, name) for name in _SHOWN}
    return {**points, _LINES_DEALT_WITH: sorted(number + 1 for number in dealt_with)}
