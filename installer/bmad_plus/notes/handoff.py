"""Read a handoff: its branch, its place in time, and the steps and questions that it opens and closes."""

import unicodedata
from enum import StrEnum
from typing import NamedTuple

from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import one_line, parse_time, shorten
from bmad_plus.formats.markdown import as_body, scan, with_comments_shown
from bmad_plus.notes import fields, sections
from bmad_plus.notes.entry import Entry, NoteLayout

_LONGEST_SEQUENCE = 8
_ENDED = regex(r"(?i)\[(done|dropped|answered)\] (.+)")
_CITING = regex(r"(?i)(.+) \(opened in (.+\.(?:md|markdown|mdx))\)")
_OPENS_AS_SETTLED = regex(r"(?i)^(?=\[(?:[x ]|done|dropped|answered)\]|~~)")
_OPENS_A_SLOT = regex(r"(?=[\[<]|\{\{|(?<=[*_])\()")
_TICKED = regex(r"(?m)^( ?(?:[-*+•]|\d{1,4}[.)])[ \t]+)\[[xX]\] ")

# A step or question: its kind, identity, text and the file that opened it. The catalogue stores it as JSON.
Item = tuple[str, str, str, str]


class HandoffOrder(NamedTuple):
    instant: float
    sequence: int


class Kind(StrEnum):
    STEP = "step"
    QUESTION = "question"


class Ending(StrEnum):
    """How a step or a question is closed."""

    DONE = "done"
    DROPPED = "dropped"
    ANSWERED = "answered"

    @property
    def kind(self) -> Kind:
        return Kind.QUESTION if self == Ending.ANSWERED else Kind.STEP


SECTION_OF = {Kind.STEP: "next", Kind.QUESTION: "questions"}


class HandoffItems(NamedTuple):
    opened: list[Item]
    closed: list[Item]
    focus: list[str]
    leaves_context: bool  # whether it was written in the layout that leaves `context.md` alone


def branch_of(front: dict[str, str]) -> str | None:
    """Return the branch in a handoff's front matter, or None if it has no such key."""
    return one_line(front["branch"]).removeprefix("refs/heads/") if "branch" in front else None


def order_of(front: dict[str, str]) -> HandoffOrder | None:
    """Return what handoffs are sorted by, or None for one that the tool did not write."""
    sequence, written = front.get("sequence", ""), parse_time(front.get("time"))
    if written is None or not sequence.isdecimal() or len(sequence) > _LONGEST_SEQUENCE:
        return None
    # `after` is the time of the handoff before it, given where that lay ahead of the writer's clock.
    after = parse_time(front.get("after")) or written
    return HandoffOrder(max(written, after).timestamp(), int(sequence))


def identity(text: str) -> str:
    """Return a form in which a step equals its repetition. Signs count: `a != b` is not `a == b`."""
    plain = unicodedata.normalize("NFC", text).casefold().replace("\\", "").replace("’", "'")
    return " ".join(plain.split()).rstrip(". ")


def as_open(text: str) -> str:
    """Escape a new step or question, so that it cannot read as hidden, unfilled, closed or carried."""
    escaped = _OPENS_AS_SETTLED.sub(r"\\", with_comments_shown(text.strip()))
    if fields.says_nothing(escaped):
        escaped = _OPENS_A_SLOT.sub(r"\\", escaped)
    is_listed = sections.paragraphs(scan(f"- {as_body(one_line(escaped))}"), 0, 1)
    if escaped and not is_listed:
        raise BmadError(
            f"Nothing was written: '{shorten(text, 60)}' would never be listed as open. "
            "Say it in words, or leave it out if there is none."
        )
    return f"{escaped[:-1]}\\)" if _split_citation(one_line(text))[1] else escaped


def name_of(source_file: str) -> str:
    return one_line(source_file.rpartition("/")[2])


def citing(text: str, origin: str) -> str:
    """Return a step's text, followed by the name of the handoff that opened it."""
    return f"{text} (opened in {origin})"


def read_items(entry: Entry) -> HandoffItems:
    """Return the steps and questions that a handoff opens and closes. A ticked box counts as done."""
    text = sections.without_conflict_markers(entry.text)
    markdown, name = scan(_TICKED.sub(r"\1[done] ", text)), name_of(entry.source_file)
    opened, closed = [], {}
    for line in sections.paragraphs(markdown, 0, len(markdown.lines)):
        if ended := _ENDED.match(line):
            closed[line] = _item(Ending(ended[1].lower()).kind, ended[2], name)
    for kind, section in SECTION_OF.items():
        for line in sections.points(markdown, section):
            if ended := _ENDED.match(line):
                closed[line] = _item(kind, ended[2], name)
            else:
                opened.append(_item(kind, line, name))
    leaves_context = markdown.front.get("layout") == NoteLayout.FILE_PER_NOTE
    return HandoffItems(opened, list(closed.values()), sections.points(markdown, "focus"), leaves_context)


def _split_citation(line: str) -> tuple[str, str]:
    """Return a line's own text, and the file that it cites, if any."""
    found = _CITING.fullmatch(line) if line.endswith(")") else None
    return (found[1], found[2]) if found else (line, "")


def _item(kind: Kind, line: str, origin: str) -> Item:
    text, cited = _split_citation(line)
    return kind, identity(text), text, cited or origin
