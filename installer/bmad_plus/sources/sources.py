"""The sources of a project: its own folders, those in `config.yaml`, and those that this user added.

A source is a place with notes, such as the project's memory folder, an ADR folder, the journal or the brain.
"""

import os
import time
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, NamedTuple

from bmad_plus.base import files, paths, preferences, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import CONFIG, JOURNAL, MEMORY, RECORDS
from bmad_plus.base.workspace import Workspace
from bmad_plus.notes.entry import NO_HINTS, Hints, Level, NoteType, Split
from bmad_plus.sources.config import Config, Listed, read_config

if TYPE_CHECKING:
    from bmad_plus.sources.branch_lessons import BranchReader

USERS_KEY = "sources"  # in the user's preferences


class SourceGroup(StrEnum):
    """Sources that are read together. A command opens only the groups that it needs."""

    NOTES = "notes"
    JOURNAL = "journal"
    BRAIN = "brain"
    BRANCHES = "branches"  # this user's lessons on other branches, so never what a team or CI may go by


def level_of(group: str) -> Level:
    return Level.BRAIN if group == SourceGroup.BRAIN else Level.PROJECT


class Source(NamedTuple):
    name: str  # how the names of its files begin: a path from the project's root, or a full one
    root: Path  # the folder or the single file where its notes belong
    group: SourceGroup = SourceGroup.NOTES
    is_writable: bool = False
    hints: Hints = NO_HINTS
    is_listed: bool = False  # a user added it, so a warning is due if it is missing
    branch: str = ""  # the other branch that has its files. Their names then read as in git: `BRANCH:PATH`.
    reader: "BranchReader | None" = None  # reads that branch, whose files are not on disk

    @property
    def level(self) -> Level:
        return level_of(self.group)

    @property
    def is_foreign(self) -> bool:
        """Whether it holds the project's notes in a layout that is not the tool's."""
        return self.group == SourceGroup.NOTES and not self.is_writable

    @property
    def parse_settings_key(self) -> str:
        """The settings that decide, besides a file's bytes, how the file is parsed."""
        if self.group == SourceGroup.JOURNAL:
            return f"{time.tzname} {time.timezone}"
        return f"{self.name} {self.hints}" if self.is_listed else ""

    def holds(self, source_file: str) -> bool:
        return not self.name or f"{source_file}/".startswith(f"{self.name}/")

    def path_of(self, source_file: str) -> Path:
        """Return where a file belongs. Use the path to write or to follow links, and `read` to read."""
        return self.root / source_file.removeprefix(self.name).lstrip("/")

    def name_in_git(self, source_file: str) -> str:
        return source_file.partition(":")[2] if self.branch else source_file

    def read(self, source_file: str) -> bytes:
        """Return a file's content, which is empty if there is no such file. It may raise UnreadableError."""
        if self.reader:
            return self.reader.content(self.branch, self.name_in_git(source_file))
        limit = files.NO_LIMIT if self.group == SourceGroup.JOURNAL else files.NOTE_LIMIT
        return files.read_bytes(self.path_of(source_file), limit) or b""


Scope = dict[SourceGroup, list[Source]]


def own(workspace: Workspace) -> list[Source]:
    """Return the two folders in which the tool keeps the project's notes."""
    return [Source(name, workspace.root / name, is_writable=True) for name in (MEMORY, RECORDS)]


def of_journal(workspace: Workspace) -> Scope:
    return {SourceGroup.JOURNAL: [Source(JOURNAL, workspace.root / JOURNAL, SourceGroup.JOURNAL)]}


def of_brain(folder: Path | None) -> Scope:
    return {SourceGroup.BRAIN: [Source("", folder, SourceGroup.BRAIN)] if folder else []}


def all_listed(workspace: Workspace, config: Config | None = None) -> tuple[list[Source], list[str]]:
    """Return the usable sources that someone named, and what is wrong with the others."""
    config = config or read_config(workspace)
    found, problems = [], list(config.problems)
    for listed in config.sources:
        try:
            found.append(listed_source(workspace, listed._replace(path=_inside(workspace, listed.path))))
        except BmadError as error:
            problems.append(str(error))
    try:
        found += [listed_source(workspace, listed) for listed in users_own(workspace, preferences.read())]
    except UnreadableError as error:
        problems.append(f"{error} The sources that you added outside the project are not read.")
    return list({one.name: one for one in found}.values()), problems


def users_own(workspace: Workspace, values: dict[str, Any]) -> Iterator[Listed]:
    """Yield the sources outside the project that the user's preferences, `values`, name for it."""
    by_project = values.get(USERS_KEY)
    items = by_project.get(str(workspace.root)) if isinstance(by_project, dict) else None
    for item in items if isinstance(items, list) else ():
        if isinstance(item, dict) and os.path.isabs(path := str(item.get("path"))):
            kind, entries = item.get("type"), item.get("entries")
            yield Listed(
                path, kind if kind in list(NoteType) else None, entries if entries in list(Split) else None
            )


def listed_source(workspace: Workspace, listed: Listed) -> Source:
    from bmad_plus.sources import discovery  # most projects list no source

    hints = Hints(
        type=NoteType(listed.type) if listed.type else None,
        usual_type=discovery.type_of(listed.path),
        split=Split(listed.entries) if listed.entries else None,
    )
    is_own = paths.is_own_file(listed.path)
    return Source(listed.path, workspace.root / listed.path, is_writable=is_own, hints=hints, is_listed=True)


def _inside(workspace: Workspace, path: str) -> str:
    """Return the path from the root. One that leaves it is refused, since a clone brings `config.yaml`."""
    if Path(path).is_relative_to(workspace.root):
        path = Path(path).relative_to(workspace.root).as_posix()
    written = PureWindowsPath(path)
    is_inside = not (
        written.anchor or path.startswith("~") or "\0" in path or {"..", ".git"} & set(written.parts)
    )
    if is_inside and path != ".":
        spelled = paths.found_under(workspace.root, path)
        stays = paths.is_own_file(spelled) or trust.stays_in(workspace.root, workspace.root / spelled)
        if stays and ".git" not in spelled.split("/"):
            return spelled
    raise BmadError(
        f"{CONFIG} names {path}, which is not inside the project, so it is not read. Remove it there. "
        "To read an outside folder on this machine, run `bmad-plus memory sources add PATH`."
    )
