"""The type of a file's entries, from its front matter, its folders, its name or its title."""

from collections.abc import Callable

from bmad_plus.formats.markdown import Markdown
from bmad_plus.language import dates, vocabulary
from bmad_plus.notes.entry import NoteType
from bmad_plus.notes.hints import Hints


def type_of(source_file: str, markdown: Markdown, hints: Hints) -> NoteType:
    if hints.type:
        return hints.type
    if named := _named_type(source_file, markdown, vocabulary.type_of_place):
        return NoteType(named)
    if mentions_sessions(source_file, markdown) and _reports_work(markdown):
        return NoteType.SESSION
    if hints.usual_type:
        return hints.usual_type
    return NoteType.SESSION if dates.leading(source_file.rpartition("/")[2]) else NoteType.OTHER


def _named_type(source_file: str, markdown: Markdown, type_in: Callable[[str], str | None]) -> str | None:
    *folders, name = source_file.split("/")
    by_folder = next(filter(None, map(type_in, reversed(folders))), None)
    if by_folder == NoteType.SESSION:  # a handoff may be about anything
        return by_folder
    title = markdown.headings[0].text if markdown.headings and markdown.headings[0].level == 1 else ""
    by_title = type_in(title) if vocabulary.names_collection(title) else None
    return vocabulary.type_named(markdown.front.get("type", "")) or by_folder or type_in(name) or by_title


def mentions_sessions(source_file: str, markdown: Markdown) -> bool:
    """True of a handoff, and also of `session-cookies.md`."""
    return _named_type(source_file, markdown, vocabulary.type_named) == NoteType.SESSION


def _reports_work(markdown: Markdown) -> bool:
    return {"changes", "next"} <= {vocabulary.section_of(heading.text) for heading in markdown.headings}
