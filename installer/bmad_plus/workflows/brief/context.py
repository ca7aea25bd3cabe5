"""The brief's state of things, from `context.md` and its like."""

from collections.abc import Iterator
from itertools import filterfalse

from bmad_plus.base.text import shorten
from bmad_plus.catalogue import overviews, remembered
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.catalogue.sources import is_own
from bmad_plus.formats.markdown import scan
from bmad_plus.language import vocabulary
from bmad_plus.notes.entry import Level, NoteType
from bmad_plus.workflows import sections
from bmad_plus.workflows.brief import knowledge, priorities
from bmad_plus.workflows.brief.priorities import Line, Priority, Topic, ranked

_SHOWN = {
    "identity": (Priority.IDENTITY, Topic.PROJECT),
    "focus": (Priority.FOCUS, Topic.FOCUS),
    "next": (Priority.STEPS_IN_CONTEXT, Topic.NEXT_STEPS),
    "questions": (Priority.QUESTIONS, Topic.QUESTIONS),
    "issues": (Priority.ISSUES, Topic.ISSUES),
}
_SAID_ONCE = ("focus", "next")
_BORROWED_LENGTH = 400


def lines(catalogue: Catalogue, has_steps: bool) -> Iterator[Line]:
    def points_of(source_file: str) -> dict[str, list[str]]:
        markdown = scan(catalogue.masked_text(Level.PROJECT, source_file))
        return {name: sections.points(markdown, name) for name in _SHOWN}

    files = overviews.context_files(catalogue)
    by_file = remembered.each(catalogue, "context", files, points_of)
    for name, (priority, topic) in _SHOWN.items():
        own = [text for file, points in by_file.items() if is_own(file) for text in points[name]]
        yield from ranked(priority, topic, own)
        # A memory bank stands in until the project has a focus and next steps of its own.
        if name not in _SAID_ONCE or not (own or (name == "next" and has_steps)):
            for file in filterfalse(is_own, by_file):
                texts = (f"{shorten(text, _BORROWED_LENGTH)} ({file})" for text in by_file[file][name])
                yield from ranked(priority, topic, texts)
    entries = catalogue.entries(Filters(NoteType.CONTEXT, level=Level.PROJECT))
    entries = [entry for entry in entries if entry.source_file in files]
    others = [knowledge.summary(entry) for entry in entries if not vocabulary.section_of(entry.ref)]
    yield from ranked(priorities.OTHER_CONTEXT, Topic.PROJECT, others)
    if not overviews.has_current_notes(catalogue):
        yield Line(Priority.NO_NOTES, Topic.PROJECT, "No notes yet.")
    elif not files:
        yield Line(Priority.CARD, Topic.PROJECT, "context.md is not filled in yet.")
