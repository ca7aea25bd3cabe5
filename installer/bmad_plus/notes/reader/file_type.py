"""Work out the type of a file's entries from its front matter, its folders, its name or its title."""

import re
from collections.abc import Callable

from bmad_plus.base.paths import MEMORY, RECORDS
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import key
from bmad_plus.formats.markdown import Markdown
from bmad_plus.language import dates, headings
from bmad_plus.language.lists import grouped, phrases
from bmad_plus.language.words import WORDS
from bmad_plus.notes.entry import Hints, Level, NoteType

_FOLDERS = grouped(WORDS.folders)
_CONTEXT_FILES = phrases(WORDS.context_files)
_ABSOLUTE = regex(r"/|\\\\|[A-Za-z]:[/\\]")
_FOLDERS_READ = 2  # the last ones of an absolute path
# The folders above one of these are about the code, as in packages/session/docs/.
_ROOTS_OF_NOTES = ("memory", "memories", "memory bank", "doc", "docs")


def type_of(source_file: str, level: str, markdown: Markdown, hints: Hints) -> NoteType:
    if hints.type:
        return hints.type
    if named := _named_type(source_file, level, markdown, headings.type_of_place):
        return NoteType(named)
    if mentions_sessions(source_file, level, markdown) and _reports_work(markdown):
        return NoteType.SESSION
    folders, name = _split_path(source_file, level)
    is_in_a_bank = not _is_in_own_folder(source_file, level) or "memory bank" in map(key, folders)
    if is_in_a_bank and " ".join(headings.name_words(name.rpartition(".")[0])) in _CONTEXT_FILES:
        return NoteType.CONTEXT
    return hints.usual_type or (NoteType.SESSION if dates.leading(name) else NoteType.OTHER)


def mentions_sessions(source_file: str, level: str, markdown: Markdown) -> bool:
    """Whether the file is named after sessions, as a handoff is but also `session-cookies.md`."""
    return _named_type(source_file, level, markdown, headings.type_named) == NoteType.SESSION


def _is_in_own_folder(source_file: str, level: str) -> bool:
    """Whether the file is in a folder of the tool's, where every subfolder was named to sort notes."""
    return source_file.startswith((f"{MEMORY}/", f"{RECORDS}/")) or (
        level == Level.BRAIN and not _ABSOLUTE.match(source_file)
    )


def _split_path(source_file: str, level: str) -> tuple[list[str], str]:
    """Return the folders that may say something about the type, and the file's name."""
    if _ABSOLUTE.match(source_file):
        *folders, name = re.split(r"[/\\]", source_file)
        folders = folders[-_FOLDERS_READ:]
    else:
        *folders, name = source_file.split("/")
    if _is_in_own_folder(source_file, level):
        return folders, name
    roots = [n for n, folder in enumerate(folders) if key(folder) in _ROOTS_OF_NOTES]
    return folders[max(roots, default=0) :], name


def _named_type(
    source_file: str, level: str, markdown: Markdown, type_in: Callable[[str], str | None]
) -> str | None:
    folders, name = _split_path(source_file, level)
    by_folder = next(filter(None, map(type_in, reversed(folders))), None)
    if not _is_in_own_folder(source_file, level):
        by_folder = _outside_own_notes(by_folder, folders, name)
    if by_folder == NoteType.SESSION:  # a handoff may be about anything
        return by_folder
    by_front = headings.type_named(markdown.front.get("type", ""))
    return by_front or by_folder or type_in(name) or _by_title(markdown, type_in)


def _outside_own_notes(by_folder: str | None, folders: list[str], name: str) -> str | None:
    """Return the type in other folders: `src/session/DECISIONS.md` holds decisions, not handoffs."""
    if by_folder and headings.is_only_a_collection(name) and headings.names_knowledge(name):
        return headings.type_of_place(name) or by_folder
    return by_folder or next(filter(None, (_FOLDERS.get(key(folder)) for folder in reversed(folders))), None)


def _by_title(markdown: Markdown, type_in: Callable[[str], str | None]) -> str | None:
    if not markdown.headings or markdown.headings[0].level != 1:
        return None
    title = markdown.headings[0].text
    return type_in(title) if headings.names_collection(title, is_title=True) else None


def _reports_work(markdown: Markdown) -> bool:
    return {"changes", "next"} <= {headings.section_of(heading.text) for heading in markdown.headings}
