"""The brief's state of things, from `context.md` and its like."""

from collections.abc import Iterator

from bmad_plus.catalogue import overviews, remembered
from bmad_plus.catalogue.catalogue import Catalogue, Filters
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


def lines(catalogue: Catalogue) -> Iterator[Line]:
    def points_of(source_file: str) -> dict[str, list[str]]:
        markdown = scan(catalogue.masked_text(Level.PROJECT, source_file))
        return {name: sections.points(markdown, name) for name in _SHOWN}

    files = overviews.context_files(catalogue)
    for points in remembered.each(catalogue, "context", files, points_of).values():
        for name, (priority, topic) in _SHOWN.items():
            yield from ranked(priority, topic, points[name])
    entries = catalogue.entries(Filters(NoteType.CONTEXT, level=Level.PROJECT))
    others = [knowledge.summary(entry) for entry in entries if not vocabulary.section_of(entry.ref)]
    yield from ranked(priorities.OTHER_CONTEXT, Topic.PROJECT, others)
    if not overviews.has_current_notes(catalogue):
        yield Line(Priority.NO_NOTES, Topic.PROJECT, "No notes yet.")
    elif not files:
        yield Line(Priority.CARD, Topic.PROJECT, "context.md is not filled in yet.")
