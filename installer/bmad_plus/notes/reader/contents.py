"""Tell which bullets, rows and paragraphs are entries, and which only explain or index the file."""

import re

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import key, words
from bmad_plus.formats.markdown import Markdown, table_cells
from bmad_plus.language import boilerplate, dates, headings
from bmad_plus.language.lists import phrases
from bmad_plus.language.words import WORDS
from bmad_plus.notes import fields, items, status
from bmad_plus.notes.entry import NUMBERED, NoteType, Split
from bmad_plus.notes.items import Span
from bmad_plus.notes.reader.headings import HeadingNode, NoteDocument

_FILE_LABELS = phrases(WORDS.file_labels)
_BOLD_OPENING = regex(r"\*\*([^*\n]{3,200})\*\*(:?)")
_SHORTEST_TITLE = 4
_FEWEST_WORDS_IN_A_TITLE = 3


def own_items(node: HeadingNode, document: NoteDocument) -> list[Span]:
    """Return the entries in a group's own text, above its first subheading."""
    if document.split == Split.BULLETS:
        return node.own_items
    if document.split or document.type == NoteType.CONTEXT:
        return []
    found = node.own_items
    first_item = found[0].start if found else node.own_end
    if node is document.root and (plain := _plain_paragraphs(document, first_item)):
        return [*plain, *found]
    titled = titled_paragraphs(node)
    if titled and titled[0].start < first_item:
        return titled
    if not node.children and node is not document.top:
        return found
    is_announced = node.introduction.rstrip().rstrip("*").endswith((":", "："))
    if found and node.children and is_announced and not items.is_dated(found[0].first_line):
        return []  # instructions, between a line such as "Each entry has:" and the entries
    # What `add` appends to a list must not turn any of it into an introduction.
    has_sections = any(not child.is_written_by_add for child in node.children)
    return [span for span in found if not _is_about_the_file(span.first_line, has_sections)]


def opens_with_a_bold_sentence(text: str) -> bool:
    bold = _BOLD_OPENING.match(text)
    if bold is None or fields.is_field(text):
        return False
    parts = words(bold[1])
    return len(parts) >= _FEWEST_WORDS_IN_A_TITLE and (bold[1].endswith(".") or headings.is_sentence(parts))


def titled_paragraphs(node: HeadingNode) -> list[Span]:
    """Return the entries that have a bold line, a bold sentence or a code in place of a heading."""
    markdown = node.markdown
    paragraphs = items.paragraph_starts(markdown, items.lines_of(markdown, node.start, node.own_end))
    starts = [n for n in paragraphs if _opens_with_a_title(markdown.lines[n])]
    if len(starts) < 2 or all(_heads_a_list(markdown, start) for start in starts):
        return []
    return items.cut_at(markdown, starts, node.own_end)


def without_contents_lines(spans: list[Span]) -> list[Span]:
    """Leave out the bullets and rows that repeat an entry's heading: they are a table of contents."""
    if all(span.heading for span in spans):
        return spans
    titles = set()
    for heading in (span.heading for span in spans if span.heading):
        title = dates.without_date(heading.text, dates.find_date(heading.text))
        titles |= {key(title), key(NUMBERED.sub("", title, count=1)), _code_key(title)}
    titles.discard("")
    return [span for span in spans if span.heading or not _is_contents(span.first_line, titles)]


def _is_about_the_file(line: str, has_sections: bool) -> bool:
    """Whether a bullet is like "Owner: us" or, above sections, "Newest first" or a legend of statuses."""
    text = items.unmarked(line)
    label = fields.label_of(text)
    bold = _BOLD_OPENING.match(text)
    is_a_legend = status.is_bare(bold[1] if bold else label or "")
    return label in _FILE_LABELS or (has_sections and (is_a_legend or boilerplate.describes_the_file(text)))


def _opens_with_a_title(line: str) -> bool:
    text = items.unmarked(line) if items.is_archived(line) else line
    if items.BULLET.match(line) or line[0] in "|>":
        return False
    bold = _BOLD_OPENING.match(text)
    if headings.has_code(text) and (bold or re.match(r"\S+(?: \S+)?(?::| [-–—])", text)):
        return True
    if bold is None or bold[2] or bold[1].endswith((":", "：")) or headings.part_named(bold[1]):
        return False
    is_alone = not text[bold.end() :].strip() and len(words(bold[1])) >= _FEWEST_WORDS_IN_A_TITLE
    return (is_alone and not headings.asks(bold[1])) or opens_with_a_bold_sentence(text)


def _heads_a_list(markdown: Markdown, start: int) -> bool:
    """Whether a bold line is only the topic of the plain bullets below it."""
    line = markdown.lines[start]
    below = next((other for other in markdown.lines[start + 1 : start + 3] if other.strip()), "")
    is_listed = items.BULLET.match(below) is not None and not fields.opens_field(below)
    return is_listed and not headings.has_code(line) and not opens_with_a_bold_sentence(line)


def _plain_paragraphs(document: NoteDocument, end: int) -> list[Span]:
    """Return the paragraphs of a `lessons.md` with no title, which has no introduction either."""
    if document.title or document.type == NoteType.OTHER:
        return []
    markdown = document.markdown
    plain = items.cut_at(markdown, items.paragraph_starts(markdown, items.lines_of(markdown, 0, end)), end)
    are_sentences = all(_last_line(markdown, span).endswith(".") for span in plain)
    return plain if len(plain) > 1 and are_sentences else []


def _last_line(markdown: Markdown, span: Span) -> str:
    """Return the last line that the entry's writer wrote, above the fields that the tool added."""
    lines = (line.rstrip() for line in reversed(markdown.lines[span.start : span.end]))
    return next((line for line in lines if line and not fields.is_added(line)), "")


def _is_contents(line: str, titles: set[str]) -> bool:
    cells = table_cells(items.unmarked(line))
    if line.startswith("|") and _code_key(cells[0]) in titles:
        return True
    return any(key(cell) in titles for cell in cells if len(cell) >= _SHORTEST_TITLE)


def _code_key(text: str) -> str:
    """Return one key for "ADR-007: Tabs" and "ADR 7", and nothing for text that has no code."""
    found = NUMBERED.match(text)
    return f"{key(found[1] or '')}#{found[2]}" if found and headings.has_code(text) else ""
