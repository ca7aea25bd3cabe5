"""Which bullets and rows of a group are entries, and which only explain or index the file."""

from bmad_plus.base.text import key
from bmad_plus.formats.markdown import Markdown
from bmad_plus.language import dates
from bmad_plus.notes import items
from bmad_plus.notes.entry import NUMBERED, NoteType, Shape
from bmad_plus.notes.items import Span
from bmad_plus.notes.reader.branches import Branch
from bmad_plus.notes.reader.sheet import Sheet

_SHORTEST_TITLE = 4


def own_items(branch: Branch, sheet: Sheet, group_date: str | None) -> list[Span]:
    """The entries in a group's own text."""
    found = items.find(sheet.markdown, branch.start, branch.own_end, group_date)
    if branch is sheet.root and (
        plain := _plain_paragraphs(sheet, found[0].start if found else branch.own_end)
    ):
        return [*plain, *found]
    return [] if _are_instructions(branch, found) else found


def _plain_paragraphs(sheet: Sheet, end: int) -> list[Span]:
    """A `lessons.md` with no title has no introduction either, so its paragraphs are entries."""
    if sheet.title or sheet.type == NoteType.OTHER:
        return []
    plain = items.paragraphs(sheet.markdown, sheet.root.start, end)
    are_sentences = all(sheet.markdown.lines[span.end - 1].rstrip().endswith(".") for span in plain)
    return plain if len(plain) > 1 and are_sentences else []


def _are_instructions(branch: Branch, found: list[Span]) -> bool:
    """Undated bullets between a line such as "Each entry has:" and the first subsection."""
    if not found or not branch.children or items.is_dated(branch.markdown.lines[found[0].start]):
        return False
    introduction = branch.markdown.visible(branch.start, found[0].start).rstrip().rstrip("*")
    return introduction.endswith((":", "："))


def without_index(markdown: Markdown, spans: list[Span]) -> list[Span]:
    """A bullet or a row that repeats an entry's heading is a line of a table of contents."""
    if all(span.shape == Shape.SECTION for span in spans):
        return spans
    titles = set()
    for heading in (span.heading for span in spans if span.heading):
        title = dates.without_date(heading.text, dates.find(heading.text))
        titles |= {key(title), key(NUMBERED.sub("", title, count=1))}
    titles.discard("")
    if not titles:
        return spans
    return [span for span in spans if span.heading or not _repeats(markdown.lines[span.start], titles)]


def _repeats(line: str, titles: set[str]) -> bool:
    cells = items.cells(items.unmarked(line))
    return any(key(cell) in titles for cell in cells if len(cell) >= _SHORTEST_TITLE)
