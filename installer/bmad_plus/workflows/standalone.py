"""Write an entry out so that it can stand in another file, whatever shape it had in its own."""

from collections.abc import Iterator
from itertools import takewhile, zip_longest

from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import split_lines
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.formats import markdown
from bmad_plus.formats.markdown import as_body, scan
from bmad_plus.language import dates
from bmad_plus.notes import items, splice, status
from bmad_plus.notes.entry import Entry, Shape
from bmad_plus.notes.reader.incremental import reading_of

# Front matter that the new heading and its file say already.
_SAID_ELSEWHERE = regex(r"(?i) *(?:type|metadata) *:[ \w]*$")


def unmasked(catalogue: Catalogue, entry: Entry) -> Entry:
    if not entry.is_masked:
        return entry
    text = catalogue.unmasked_text(entry.level, entry.source_file)
    for found in catalogue.reader(entry.level, entry.source_file).parse(text):
        if reading_of(found) == entry.reading:
            return found._replace(status=entry.status)
    raise BmadError(f"{entry.place} has changed meanwhile. Look again.")


def text_of(catalogue: Catalogue, entry: Entry, origin: tuple[str, str]) -> str:
    """The entry from its title on, with all that its place in the file said of it, and one more field."""
    entry = unmasked(catalogue, entry)
    body = _row_as_fields(catalogue, entry) if entry.shape == Shape.ROW else _body(entry)
    is_section, facts = entry.shape == Shape.SECTION, status.facts(body)
    heading = entry.ref if is_section and entry.title in entry.ref else entry.title
    if entry.date not in (None, dates.iso(heading[:300]), facts.date if is_section else None):
        heading = f"{entry.date} — {heading}"
    block, section = f"{heading}\n{body}".rstrip(), entry._replace(shape=Shape.SECTION)
    if entry.status and entry.status != facts.status:
        block = splice.with_status(block, section, entry.status, "\n")
    return splice.with_field(block, section, *origin, "\n")


def _row_as_fields(catalogue: Catalogue, entry: Entry) -> str:
    above = split_lines(catalogue.unmasked_text(entry.level, entry.source_file))[: entry.line - 1]
    table = list(takewhile(lambda line: "|" in line, reversed(above)))
    cells = zip_longest(
        markdown.table_cells(table[-1]) if table else [], markdown.table_cells(entry.text), fillvalue=""
    )
    return "\n".join(f"- **{name.strip('*') or 'Note'}**: {value}" for name, value in cells if value)


def _body(entry: Entry) -> str:
    markdown = scan(entry.text)
    lines = list(markdown.lines)
    for own in markdown.headings:  # its subheadings would be read as further entries
        lines[own.line] = f"**{own.text}**\n" if own.text != entry.ref else ""
    body = "".join(lines[markdown.body_start :]).strip("\n")
    if entry.shape == Shape.SECTION:
        return body
    front = "".join(_front_matter_as_fields(lines[: markdown.body_start]))
    return as_body(f"{front}\n{items.unmarked(body) if entry.shape == Shape.ITEM else body}".strip())


def _front_matter_as_fields(lines: list[str]) -> Iterator[str]:
    for line in lines:
        if line.strip("-. \n") and not _SAID_ELSEWHERE.match(line):
            yield f"  {line}" if line.startswith((" ", "-")) else f"- {line}"
