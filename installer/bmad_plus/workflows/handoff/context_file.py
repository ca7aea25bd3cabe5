"""What a handoff changes in `context.md`."""

from collections import Counter
from typing import NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import CONTEXT
from bmad_plus.base.text import printable, shorten
from bmad_plus.formats.markdown import BLANK, TEXT, Markdown, as_body, scan
from bmad_plus.notes import handoff, items, sections
from bmad_plus.secrets import secrets
from bmad_plus.workflows.steps.closing import Closing


class ContextUpdate(NamedTuple):
    focus: str | None
    change: str
    questions: list[str]
    closings: list[Closing]


def bullets(texts: list[str]) -> str:
    return "\n".join(f"- {as_body(printable(text).strip(), '  ')}" for text in texts if text.strip())


def updated(document: files.Document, update: ContextUpdate) -> str:
    source, newline = without_closed(document.source, update.closings)[0], document.newline
    if update.focus:
        focus = as_body(printable(update.focus).strip())
        source = sections.take_out(source, "focus")[0]
        source = sections.insert(source, "focus", "Current Focus", focus, newline)
    change = bullets([update.change])
    source = sections.insert(source, "changes", "Recent Changes", change, newline, at_top=True)
    asked = set(map(handoff.identity, sections.points(scan(source), "questions")))
    if questions := bullets([text for text in update.questions if handoff.identity(text) not in asked]):
        source = sections.insert(source, "questions", "Open Questions", questions, newline)
    _check_other_sections(document.text, document._replace(source=source).text)
    return source


def without_closed(source: str, closings: list[Closing]) -> tuple[str, list[str]]:
    """The source without the points that are closed, and those points as they were written."""
    taken = []
    for closing in closings:
        markdown = scan(source)
        section = sections.find(markdown, handoff.SECTION_OF[closing.ending.kind])
        lines = list(markdown.lines)
        for start, end in reversed(_points(markdown, section)) if section else ():
            texts = sections.paragraphs(markdown, start, end, with_code=True)
            said = [handoff.identity(secrets.mask(text)) for text in texts]
            if said == [handoff.identity(closing.text)]:
                taken.append("".join(lines[start:end]))
                del lines[start:end]
                if lines[start - 1].isspace() and not "".join(lines[start : start + 1]).strip():
                    del lines[start - 1]  # or blank lines would pile up
        source = "".join(lines)
    return source, taken


def _points(markdown: Markdown, section: sections.Section) -> list[tuple[int, int]]:
    """The lines of each bullet or paragraph, with what is indented below it."""
    spans: list[tuple[int, int]] = []
    is_open = False
    for number in range(section.start, section.end):
        line, kind = markdown.lines[number], markdown.kinds[number]
        if kind == BLANK:
            continue
        is_wrapped = kind == TEXT and markdown.kinds[number - 1] == TEXT
        if is_open and not items.BULLET.match(line) and (is_wrapped or line[0] in " \t"):
            spans[-1] = (spans[-1][0], number + 1)
        elif is_open := kind == TEXT:
            spans.append((number, number + 1))
    return spans


def _check_other_sections(before: str, after: str) -> None:
    """New text can close a code fence or comment that someone left open, which hides all between."""
    old, new = (Counter(heading.text for heading in scan(text).headings) for text in (before, after))
    if hidden := old - new:
        raise BmadError(
            f"Nothing was written: {CONTEXT} has an open code fence or comment, and the new text would "
            f"hide its section '{shorten(next(iter(hidden)), 60)}'. Close that, then try again."
        )
