"""Turn a note file's text into entries, of the type that its front matter, folders, name or title give."""

import re
from collections.abc import Callable

from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import MEMORY, RECORDS
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import key, shorten
from bmad_plus.formats.markdown import Markdown, scan
from bmad_plus.language import dates, headings
from bmad_plus.language.lists import grouped, phrases
from bmad_plus.language.words import WORDS
from bmad_plus.notes import ids
from bmad_plus.notes.entry import NO_HINTS, Entry, Hints, Level, NoteType, Shape
from bmad_plus.notes.items import Span
from bmad_plus.notes.reader.entries import EntryMaker
from bmad_plus.notes.reader.headings import NoteDocument
from bmad_plus.notes.reader.outline import Outline
from bmad_plus.secrets.secrets import mask

_TITLE_LENGTH = 180
# Each line costs memory, however short it is. So a file may have more lines only if they hold text.
LINE_LIMIT = 1_000_000
_CHARACTERS_PER_LINE = 12

_FOLDERS = grouped(WORDS.folders)
_CONTEXT_FILES = phrases(WORDS.context_files)
_ABSOLUTE = regex(r"/|\\\\|[A-Za-z]:[/\\]")
# The folders above one of these are about the code, as in packages/session/docs/.
_ROOTS_OF_NOTES = ("memory", "memories", "memory bank", "doc", "docs")


def masked(entry: Entry) -> Entry:
    """Return the entry with the likely secrets in its text and title masked."""
    if (text := mask(entry.text)) == entry.text:
        return entry
    if entry.ref in text and entry.title in text:
        return entry._replace(text=text)
    # A title may be cut short, and a cut secret has lost its shape.
    title = shorten(text.lstrip("#-*+| ").partition("\n")[0], _TITLE_LENGTH)
    return entry._replace(text=text, ref=title, title=title)


def parse(
    text: str, source_file: str, level: str = Level.PROJECT, with_loose: bool = False, hints: Hints = NO_HINTS
) -> list[Entry]:
    """Return a file's entries. `with_loose` adds the text between them, which is searched but not listed."""
    limit = max(LINE_LIMIT, len(text) // _CHARACTERS_PER_LINE)
    if len(text) > limit and text.count("\n") + text.count("\r") - text.count("\r\n") > limit:
        raise UnreadableError(f"{source_file} is over the limit of {limit:,} lines. Split or shorten it.")
    entries = _parse(text, source_file, level, with_loose, hints)
    if not dates.reads_two_ways(text) or (is_day_first := dates.is_day_first(text)) is None:
        return entries
    # Only dates and claims come from this second reading, so an id does not depend on other entries' dates.
    dotted = _parse(dates.with_dots(text, is_day_first), source_file, level, with_loose, hints)
    settled = {entry.start: entry for entry in dotted}
    pairs = ((entry, settled.get(entry.start, entry)) for entry in entries)
    return [entry._replace(date=other.date, claims=other.claims) for entry, other in pairs]


def with_unclear_dates(text: str, source_file: str) -> list[Entry]:
    """Return the entries that have no date because theirs reads two ways, and the file does not settle it."""
    if not dates.reads_two_ways(text):
        return []
    dated = {entry.start for entry in parse(dates.with_dots(text, True), source_file) if entry.date}
    return [entry for entry in parse(text, source_file) if not entry.date and entry.start in dated]


def _parse(text: str, source_file: str, level: str, with_loose: bool, hints: Hints) -> list[Entry]:
    markdown = scan(text)
    name = _FileName(source_file, level, markdown)
    note_type = hints.type or name.type(hints.usual_type)
    maker = EntryMaker(markdown, source_file, level, note_type)
    outline = Outline(NoteDocument(markdown, note_type, source_file, hints.split))
    is_untyped = note_type == NoteType.OTHER or (not outline.spans and note_type != NoteType.SESSION)
    if is_untyped and not hints.type and name.mentions_sessions():
        # A note about sessions is cut as a handoff is, because its entries' ids depend on that.
        outline = Outline(NoteDocument(markdown, NoteType.SESSION, source_file, hints.split))
    spans = sorted([*outline.spans, *outline.loose_text()]) if with_loose else outline.spans
    return ids.made_unique(map(maker.entry, spans))


def lines_of_section(text: str, present: list[Entry], wanted: str) -> range:
    """Return the lines, counted from 1, of the section or item that would have the `wanted` id."""
    markdown, starts = scan(text), {entry.line for entry in present if entry.shape == Shape.SECTION}
    maker = EntryMaker(markdown, present[0].source_file, present[0].level, NoteType.OTHER)
    for node in NoteDocument(markdown, NoteType.OTHER, "").root.walk():
        spans = list(node.own_items) if node.is_a_copy else []  # a copy's dated list was once its entries
        if node.heading and node.start + 1 not in starts:
            spans.append(Span(node.start, node.end, Shape.SECTION, node.heading))
        for span in spans:
            if maker.entry(span).id == wanted:
                return range(span.start + 1, span.end + 1)
    return range(0)


def told_apart(text: str, present: list[Entry]) -> str:
    """Tag a new entry, given from its title on, if it would otherwise change a namesake's id."""
    taken = {entry.shared_id or entry.id for entry in present}
    while present:
        markdown = scan(f"### {text}")
        maker = EntryMaker(markdown, present[0].source_file, present[0].level, NoteType.OTHER)
        if maker.entry(Span(0, len(markdown.lines), Shape.SECTION, markdown.headings[0])).id not in taken:
            break
        text = ids.with_tag(text)
    return text


class _FileName:
    """A file's name and those of its folders that may say something about its type."""

    def __init__(self, source_file: str, level: str, markdown: Markdown) -> None:
        is_absolute = _ABSOLUTE.match(source_file)
        # Of an absolute path, only the last two folders count.
        *folders, name = re.split(r"[/\\]", source_file)[-3:] if is_absolute else source_file.split("/")
        self._markdown, self._name = markdown, name
        # In a folder of the tool's, every subfolder was named to sort notes.
        is_in_the_brain = level == Level.BRAIN and not is_absolute
        self._is_own = is_in_the_brain or source_file.startswith((f"{MEMORY}/", f"{RECORDS}/"))
        roots = [n for n, folder in enumerate(folders) if key(folder) in _ROOTS_OF_NOTES and not self._is_own]
        self._folders = folders[max(roots, default=0) :][::-1]  # the nearest first

    def type(self, usual: NoteType | None) -> NoteType:
        if named := self._named_type(headings.type_of_place):
            return NoteType(named)
        sections = (headings.section_of(heading.text) for heading in self._markdown.headings)
        if self.mentions_sessions() and {"changes", "next"}.issubset(sections):
            return NoteType.SESSION
        is_in_a_bank = not self._is_own or "memory bank" in map(key, self._folders)
        if is_in_a_bank and " ".join(headings.name_words(self._name.rpartition(".")[0])) in _CONTEXT_FILES:
            return NoteType.CONTEXT
        return usual or (NoteType.SESSION if dates.leading(self._name) else NoteType.OTHER)

    def mentions_sessions(self) -> bool:
        """Whether the file is named after sessions, as a handoff is but also `session-cookies.md`."""
        return self._named_type(headings.type_named) == NoteType.SESSION

    def _named_type(self, type_in: Callable[[str], str | None]) -> str | None:
        markdown, name = self._markdown, self._name
        by_folder = next(filter(None, map(type_in, self._folders)), None)
        if not self._is_own and not by_folder:
            by_folder = next(filter(None, map(_FOLDERS.get, map(key, self._folders))), None)
        elif not self._is_own and headings.is_only_a_collection(name) and headings.names_knowledge(name):
            # `src/session/DECISIONS.md` holds decisions, not handoffs.
            by_folder = headings.type_of_place(name) or by_folder
        if by_folder == NoteType.SESSION:  # a handoff may be about anything
            return by_folder
        title = markdown.headings[0].text if markdown.headings and markdown.headings[0].level == 1 else ""
        by_title = type_in(title) if headings.names_collection(title, is_title=True) else None
        return headings.type_named(markdown.front.get("type", "")) or by_folder or type_in(name) or by_title
