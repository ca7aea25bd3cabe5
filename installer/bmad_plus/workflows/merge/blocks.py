"""Cut a note into the named blocks that a merge compares. Put end to end, they give the note back."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from bmad_plus.base.text import key
from bmad_plus.formats.markdown import scan
from bmad_plus.notes.entry import Entry, Level, Shape
from bmad_plus.notes.parse import parse


class Name(NamedTuple):
    label: str
    number: int  # among the blocks that share the label


class Block(NamedTuple):
    """An entry, or the text between two entries."""

    lead: str  # the blank lines and separators above it
    text: str
    entry: Entry | None = None
    group: str = ""  # the heading that it stands under

    @property
    def place(self) -> tuple[bool, str]:
        return self.entry is not None and self.entry.is_archived, self.group


Blocks = dict[Name, Block]
END = Name("the end", 0)


def split(text: str, file: str, is_context: bool) -> Blocks:
    if text and not text.endswith("\n"):
        text += "\n"
    entries = _sections(text) if is_context else parse(text, file)
    blocks = {}
    seen: Counter[str] = Counter()
    for label, block in _labelled(text, entries):
        blocks[Name(label, seen[label])] = block
        seen[label] += 1
    return blocks


def _labelled(text: str, entries: list[Entry]) -> Iterator[tuple[str, Block]]:
    place, group = 0, ""
    for entry in [*entries, None]:
        lead, between, gap = _around_words(text[place : entry.start if entry else len(text)])
        if between:
            lines = between.split("\n")
            yield "the top" if place == 0 else f"text {key(lines[0])}", Block(lead, between)
            group = next((line for line in reversed(lines) if line.startswith("##")), group)
        if entry is None:
            yield END.label, Block(gap, "")
        else:
            label = "the file" if entry.shape == Shape.FILE else f"entry {entry.date} {key(entry.title)}"
            yield label, Block(gap, text[entry.start : entry.end], entry, group)
            place = entry.end


def _around_words(gap: str) -> tuple[str, str, str]:
    """The blank lines and separators above some text, the text, and those below it."""
    lines = gap.split("\n")
    worded = [number for number, line in enumerate(lines) if line.strip(" \t-*_")]
    if not worded:
        return "", "", gap
    above = "".join(f"{line}\n" for line in lines[: worded[0]])
    between = "".join(f"{line}\n" for line in lines[worded[0] : worded[-1] + 1])
    return above, between, gap[len(above) + len(between) :]


def _sections(text: str) -> list[Entry]:
    """Every section of a context file, empty ones included, so that both sides' additions to one meet."""
    markdown = scan(text)
    offsets = [0, *accumulate(map(len, markdown.lines))]
    starts = [offsets[heading.line] for heading in markdown.headings]
    found = []
    path: dict[int, str] = {}
    for heading, (start, end) in zip(markdown.headings, pairwise([*starts, len(text)]), strict=True):
        path = {level: title for level, title in path.items() if 1 < level < heading.level}
        path[heading.level] = heading.text
        section = Entry(
            id="",
            type="context",
            level=Level.PROJECT,
            source_file="",
            line=heading.line,
            ref=heading.text,
            title=" / ".join(path.values()),
            text="",
            date=None,
            status=None,
            shape=Shape.SECTION,
            start=start,
            end=start + len(text[start:end].rstrip("\n")) + 1,
        )
        found.append(section)
    return found
