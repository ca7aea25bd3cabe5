"""The part of a note that a receipt cites: an entry, or a heading inside one."""

from collections.abc import Iterator
from typing import NamedTuple

from bmad_plus.base import files, trust
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import key, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import records
from bmad_plus.formats.markdown import scan
from bmad_plus.language import dates
from bmad_plus.notes.entry import ARCHIVED, Entry
from bmad_plus.notes.reader.parse import parse

_HEADING_MARKS = regex(r"^#+ ")
_SEARCHED_FOR_A_DATE = 300  # characters of a heading


class Citable(NamedTuple):
    names: tuple[str, ...]  # its whole heading, then shorter ways to name it
    entry_id: str
    digest: str


def in_file(workspace: Workspace, file: str) -> list[Citable]:
    """The file's entries, then the headings inside them, such as the parts of a handoff."""
    path = workspace.root / file
    if trust.leaves(path, workspace.root, workspace.memory):
        return []
    entries = parse(files.read_text(path) or "", file)
    found = []
    for entry in entries:
        names = (entry.ref, ARCHIVED.sub("", entry.ref), entry.title)
        found.append(Citable(names, entry.id, _digest(entry.text)))
    for entry in entries:
        found += _inner_headings(entry)
    return found


def named(parts: list[Citable], heading: str) -> list[Citable]:
    wanted = key(_HEADING_MARKS.sub("", heading))
    if not wanted:
        return []
    return [part for part in parts if wanted in map(key, part.names)]


def _inner_headings(entry: Entry) -> Iterator[Citable]:
    markdown = scan(entry.text)
    starts = [*(heading.line for heading in markdown.headings), len(markdown.lines)]
    for heading, end in zip(markdown.headings, starts[1:], strict=True):
        if heading.text == entry.ref:
            continue
        undated = dates.without_date(heading.text, dates.find_date(heading.text[:_SEARCHED_FOR_A_DATE]))
        text = "".join(markdown.lines[heading.line : end])
        yield Citable((heading.text, undated), entry.id, _digest(text))


def _digest(text: str) -> str:
    """Line endings and trailing spaces are no edit."""
    return records.digest([line.rstrip() for line in to_lf(text).rstrip().split("\n")])
