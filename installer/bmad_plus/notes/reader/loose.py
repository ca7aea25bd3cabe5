"""The text that belongs to no entry, such as an introduction. It is searched, but not listed."""

from collections.abc import Iterator
from itertools import pairwise

from bmad_plus.formats.markdown import CODE, HEADING, TEXT, Markdown
from bmad_plus.language import dates, headings
from bmad_plus.notes import fields
from bmad_plus.notes.entry import Shape
from bmad_plus.notes.items import Span


def around(markdown: Markdown, spans: list[Span], samples: list[range]) -> Iterator[Span]:
    """The text that no entry or sample covers, cut at headings."""
    is_free = [kind in (TEXT, CODE, HEADING) for kind in markdown.kinds]
    by_line = {heading.line: heading for heading in markdown.headings}
    bounds = {0, *by_line, len(is_free)}
    for taken in (*(range(span.start, span.end) for span in spans), *samples):
        is_free[taken.start : taken.stop] = [False] * len(taken)
        bounds.update((taken.start, taken.stop))
    for start, end in pairwise(sorted(bounds)):
        if not any(is_free[start:end]):
            continue
        numbers = [number for number in range(start, end) if is_free[number]]
        first, last = numbers[0], numbers[-1] + 1
        heading = by_line.get(first)
        if not fields.says_nothing(markdown.visible(first, last)) or (heading and _is_telling(heading.text)):
            yield Span(first, last, Shape.LOOSE, heading)


def _is_telling(heading: str) -> bool:
    """Whether a heading with nothing under it is worth finding, unlike a template's section names."""
    label = headings.bare_label(heading)
    if label in headings.FIELD_LABELS or label in headings.SECTIONS or "YYYY" in heading:
        return False
    title = dates.without_date(heading, dates.find_date(heading[: dates.MOST_READ]))
    return len(title) > 1 and not headings.names_collection(heading, is_title=True)
