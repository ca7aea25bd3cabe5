"""Turn a note file's text into entries."""

from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.text import shorten
from bmad_plus.formats.markdown import scan
from bmad_plus.language import dates
from bmad_plus.notes import ids
from bmad_plus.notes.entry import NO_HINTS, Entry, Hints, Level, NoteType, Shape
from bmad_plus.notes.items import Span
from bmad_plus.notes.reader import file_type
from bmad_plus.notes.reader.entries import EntryMaker
from bmad_plus.notes.reader.headings import NoteDocument
from bmad_plus.notes.reader.outline import Outline, find_loose_text
from bmad_plus.secrets.secrets import mask

_TITLE_LENGTH = 180
# Each line costs memory, however short it is. So a file may have more lines only if they hold text.
LINE_LIMIT = 1_000_000
_CHARACTERS_PER_LINE = 12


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
    _check_line_count(text, source_file)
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
    note_type = file_type.type_of(source_file, level, markdown, hints)
    maker = EntryMaker(markdown, source_file, level, note_type)
    outline = Outline(NoteDocument(markdown, note_type, source_file, hints.split))
    is_untyped = note_type == NoteType.OTHER or (not outline.spans and note_type != NoteType.SESSION)
    if is_untyped and not hints.type and file_type.mentions_sessions(source_file, level, markdown):
        # A note about sessions is cut as a handoff is, because its entries' ids depend on that.
        outline = Outline(NoteDocument(markdown, NoteType.SESSION, source_file, hints.split))
    spans = outline.spans
    if with_loose:
        loose = find_loose_text(markdown, spans, outline.samples)
        spans = sorted([*spans, *loose], key=lambda span: span.start)
    return ids.made_unique([maker.entry(span) for span in spans])


def lines_of_section(text: str, present: list[Entry], wanted: str) -> range:
    """Return the lines, counted from 1, of the section that would have the `wanted` id as an entry."""
    markdown, starts = scan(text), {entry.line for entry in present if entry.shape == Shape.SECTION}
    maker = EntryMaker(markdown, present[0].source_file, present[0].level, NoteType.OTHER)
    for node in NoteDocument(markdown, NoteType.OTHER, "").root.walk():
        span = Span(node.start, node.end, Shape.SECTION, node.heading)
        if node.heading and node.start + 1 not in starts and maker.entry(span).id == wanted:
            return range(node.start + 1, node.end + 1)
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


def _check_line_count(text: str, name: str) -> None:
    limit = max(LINE_LIMIT, len(text) // _CHARACTERS_PER_LINE)
    if len(text) > limit and text.count("\n") + text.count("\r") - text.count("\r\n") > limit:
        raise UnreadableError(f"{name} is over the limit of {limit:,} lines. Split or shorten it.")
