"""Move or copy an entry to the brain, rewritten so that it stands on its own in another file."""

import os
import re
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import git, paths
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import one_line
from bmad_plus.brain import setup
from bmad_plus.brain.detect import GLOBAL, Brain
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.formats.markdown import as_body, row_as_fields, scan, table_cells, table_headers
from bmad_plus.language import dates
from bmad_plus.memory import code_links, lookup, note_file
from bmad_plus.memory.memory import Memory
from bmad_plus.memory.note_file import NoteFile, unmasked
from bmad_plus.notes import compose, items, splice, status
from bmad_plus.notes.entry import Entry, Level, Shape
from bmad_plus.secrets import secrets
from bmad_plus.sources.sources import SourceGroup

# Front matter that the new heading and its file say already.
_SAID_ELSEWHERE = re.compile(r"(?i) *(?:type|metadata) *:[ \w]*$")


class Promotion(NamedTuple):
    entry: Entry
    brain: Brain
    file: str  # from the brain's root
    keep: bool  # whether the project's copy stays active


def prepare(
    catalogue: Catalogue,
    brain: Brain | None,
    wanted: str,
    to: str | None,
    keep: bool | None,
    allow_secret: bool,
) -> Promotion:
    """Decide what promoting an entry does, and write nothing. If `keep` is None, a team's note is kept."""
    (entry,) = code_links.attach(catalogue, [lookup.listed_entry(catalogue, wanted)])
    if brain is None:
        raise BmadError("No brain is linked to this project. Run `bmad-plus brain link`.")
    if entry.is_archived:
        raise BmadError(f"'{entry.title}' is archived, perhaps because it was promoted already.")
    secrets.refuse(unmasked(catalogue, entry).text, allow_secret)
    if to is None and brain.type != GLOBAL:
        hint = f" Its entry point, {page}, may say where." if (page := brain.entry_point()) else ""
        raise BmadError(f"{brain.path} has a layout of its own: name the file to write with --to FILE.{hint}")
    if to is None and entry.type not in compose.FIELDS:
        raise BmadError("It is no decision, lesson or pattern: name the brain's file with --to FILE.")
    named = brain.path / os.path.expanduser(to or f"{entry.type}s.md")
    target = paths.match_case(Path(os.path.normpath(named)))
    if not target.is_relative_to(brain.path) or target.suffix.lower() != ".md":
        raise BmadError(f"--to must name a Markdown file inside the brain, {brain.path}.")
    keep = is_shared_with_team(catalogue, entry) if keep is None else keep
    if not keep:
        note_file.check_changeable(catalogue, entry)
    return Promotion(entry, brain, target.relative_to(brain.path).as_posix(), keep)


def promote(memory: Memory, promotion: Promotion) -> None:
    with memory.locked():
        apply(memory.catalogue(SourceGroup.BRAIN), [promotion])


def apply(catalogue: Catalogue, promotions: list[Promotion]) -> None:
    """Write the brain first, so that a crash leaves two copies, never none. The caller holds the lock."""
    archivings = []
    for promotion in promotions:
        _copy_to_brain(catalogue, promotion)
        if not promotion.keep:
            pointer = ("Promoted to", f"the brain, {promotion.file}, on {catalogue.workspace.today}")
            archivings.append(note_file.archiving(promotion.entry, pointer))
    note_file.apply(catalogue, archivings)


def is_shared_with_team(catalogue: Catalogue, entry: Entry) -> bool:
    """Whether git tracks the entry's file in a repository with a remote. In doubt, the answer is yes."""
    path = paths.real(catalogue.workspace.root / entry.source_file)
    return entry.level == Level.PROJECT and git.tracks(path) and git.has_remote(path.parent) is not False


def standalone_text(catalogue: Catalogue, entry: Entry, origin: tuple[str, str]) -> str:
    """Return an entry from its title on, with the date and status that its place gave it, and `origin`."""
    entry = unmasked(catalogue, entry)
    body = _body(catalogue, entry)
    is_section, facts = entry.shape == Shape.SECTION, status.facts(body)
    heading = entry.ref if is_section and entry.title in entry.ref else entry.title
    if entry.date not in (None, dates.iso(heading[:300]), facts.date if is_section else None):
        heading = f"{entry.date} — {heading}"
    block, section = f"{heading}\n{body}".rstrip(), entry._replace(shape=Shape.SECTION)
    if entry.status and entry.status != facts.status:
        block = splice.with_status(block, section, entry.status, "\n")
    return splice.with_field(block, section, *origin, "\n")


def _copy_to_brain(catalogue: Catalogue, promotion: Promotion) -> None:
    """Append the entry to the brain's file, unless an earlier promotion has put it there."""
    workspace = catalogue.workspace
    origin = f"{one_line(catalogue.project_name)}, promoted {workspace.today}"
    text = standalone_text(catalogue, promotion.entry, ("Origin", origin))

    def find_copy(file: NoteFile, source: str) -> Entry | None:
        wanted = _without_origin(text)
        return next(file.find_written(source, "", lambda other, _: _without_origin(other) == wanted), None)

    with setup.locked(workspace) if promotion.brain.type == GLOBAL else nullcontext():
        NoteFile(catalogue, promotion.file, Level.BRAIN).append([text], "# Notes\n", find_copy)


def _body(catalogue: Catalogue, entry: Entry) -> str:
    """Return an entry's body in a form that can stand under one heading."""
    if entry.shape == Shape.ROW:
        header = table_headers(catalogue.unmasked_text(entry.level, entry.source_file)).get(entry.line, "")
        return row_as_fields(entry.text, table_cells(header))
    scanned = scan(entry.text)
    lines = list(scanned.lines)
    for own in scanned.headings:  # its subheadings would be read as further entries
        lines[own.line] = f"**{own.text}**\n" if own.text != entry.ref else ""
    for opener in scanned.unclosed:  # it would swallow the entries that follow the copy
        lines[opener] = as_body(lines[opener])
    body = "".join(lines[scanned.body_start :]).strip("\n")
    if entry.shape == Shape.SECTION:
        return body
    front = "".join(
        f"  {line}" if line.startswith((" ", "-")) else f"- {line}"
        for line in lines[: scanned.body_start]
        if line.strip("-. \n") and not _SAID_ELSEWHERE.match(line)
    )
    return as_body(f"{front}\n{items.unmarked(body) if entry.shape == Shape.ITEM else body}".strip())


def _without_origin(text: str) -> str:
    """Return a promoted entry's text without the field that says where and when it was promoted."""
    return re.sub(r"\n+- \*\*Origin\*\*: .*, promoted [\d-]{10}$", "", text.strip())
