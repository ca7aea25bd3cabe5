"""What a handoff's front matter says of its place among the others.

What one handoff opens and closes, and the lines that say so.
"""

import unicodedata
from enum import StrEnum
from typing import NamedTuple

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import one_line, parse_time
from bmad_plus.formats.markdown import scan, with_comments_shown
from bmad_plus.notes import sections
from bmad_plus.notes.entry import Entry, NoteLayout

_LONGEST_SEQUENCE = 8


class HandoffOrder(NamedTuple):
    instant: float
    sequence: int


def branch_of(front: dict[str, str]) -> str | None:
    """None if the key is missing, as it is in handoffs from before steps were carried."""
    return one_line(front["branch"]).removeprefix("refs/heads/") if "branch" in front else None


def order_of(front: dict[str, str]) -> HandoffOrder | None:
    """None for a handoff that the tool did not write."""
    sequence, written = front.get("sequence", ""), parse_time(front.get("time"))
    if written is None or not sequence.isdecimal() or len(sequence) > _LONGEST_SEQUENCE:
        return None
    # `after` is the time of the handoff before it, given where that lay ahead of the writer's clock.
    after = parse_time(front.get("after")) or written
    return HandoffOrder(max(written, after).timestamp(), int(sequence))


class Kind(StrEnum):
    STEP = "step"
    QUESTION = "question"


class Ending(StrEnum):
    DONE = "done"
    DROPPED = "dropped"
    ANSWERED = "answered"

    @property
    def kind(self) -> Kind:
        return Kind.QUESTION if self == Ending.ANSWERED else Kind.STEP


SECTION_OF = {Kind.STEP: "next", Kind.QUESTION: "questions"}
_ENDED = regex(r"(?i)\[(done|dropped|answered)\] (.+)")
_CITING = regex(r"(?i)(.+) \(opened in (.+\.(?:md|markdown|mdx))\)")
_OPENS_AS_SETTLED = regex(r"(?i)^(?=\[(?:[x ]|done|dropped|answered)\]|~~)")
_TICKED = regex(r"(?m)^( ?(?:[-*+•]|\d{1,4}[.)])[ \t]+)\[[xX]\] ")

# A kind, an identity, a text, and the name of the file that opened it. Plain, since a brief reads thousands.
Item = tuple[str, str, str, str]


class HandoffItems(NamedTuple):
    opened: list[Item]
    closed: list[Item]
    focus: list[str]
    leaves_context: bool  # whether it was written in the layout that leaves `context.md` alone


def identity(text: str) -> str:
    """A form under which a step is equal to its repetition. Signs count: `a != b` is not `a == b`."""
    plain = unicodedata.normalize("NFC", text).casefold().replace("\\", "").replace("’", "'")
    return " ".join(plain.split()).rstrip(". ")


def as_open(text: str) -> str:
    """A new step or question, made unable to read as hidden, ticked, struck out, closed or carried."""
    escaped = _OPENS_AS_SETTLED.sub(r"\\", with_comments_shown(text.strip()))
    return f"{escaped[:-1]}\\)" if uncited(one_line(text))[1] else escaped


def name_of(source_file: str) -> str:
    return one_line(source_file.rpartition("/")[2])


def citing(text: str, origin: str) -> str:
    return f"{text} (opened in {origin})"


def uncited(line: str) -> tuple[str, str]:
    """A line's own text, and the file that it cites, if any."""
    found = _CITING.fullmatch(line) if line.endswith(")") else None
    return (found[1], found[2]) if found else (line, "")


def read_items(entry: Entry) -> HandoffItems:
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


def _item(kind: Kind, line: str, origin: str) -> Item:
    text, cited = uncited(line)
    return kind, identity(text), text, cited or origin
