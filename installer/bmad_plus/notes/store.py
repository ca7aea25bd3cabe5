"""Find and read the note files of a project or a brain. One bad file never stops the others."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files, links
from bmad_plus.base.errors import UnreadableError, UntrustedLinkError
from bmad_plus.base.memo import Memo
from bmad_plus.base.places import MEMORY, RECORDS
from bmad_plus.base.text import inline, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.notes.entry import Entry, Level

_SUFFIXES = (".md", ".markdown", ".mdx")
_OTHER_PROJECTS_NOTES = re.compile(r"[/\\]\.(?:agents|bmad)[/\\]memory(?:[/\\]|$)")


class NoteFile(NamedTuple):
    level: str
    source_file: str
    path: str
    info: os.stat_result

    @property
    def stamp(self) -> str:
        return f"{self.info.st_mtime_ns} {self.info.st_ctime_ns} {self.info.st_size} {self.info.st_ino}"


class Note(NamedTuple):
    file: NoteFile
    text: str
    entries: list[Entry]


class Trouble(NamedTuple):
    level: str
    source_file: str
    message: str
    remedy: str
    is_skipped: bool = True

    @property
    def warning(self) -> str:
        return inline(f"{self.message} {'It is skipped. ' if self.is_skipped else ''}{self.remedy}").strip()


Report = Callable[[Trouble], None]


class Store(NamedTuple):
    """The notes that one project can see."""

    workspace: Workspace
    brain: Path | None = None

    def warn_of(self, trouble: Trouble) -> None:
        self.workspace.warn(trouble.warning)

    def root(self, level: str) -> Path:
        return self.brain if level == Level.BRAIN and self.brain else self.workspace.root

    def list_files(self, report: Report) -> Iterator[NoteFile]:
        seen: set[tuple[int, int]] = set()
        for folder in (MEMORY, RECORDS):
            yield from self._walk(
                Level.PROJECT, f"{self.workspace.root}/{folder}", f"{folder}/", seen, report
            )
        if self.brain:
            found = self._walk(Level.BRAIN, str(self.brain), "", seen, report)
            yield from (file for file in found if file.source_file != "projects-index.md")

    def _walk(
        self, level: str, top: str, prefix: str, seen: set[tuple[int, int]], report: Report
    ) -> Iterator[NoteFile]:
        pending, file_links = [(top, prefix)] if _may_follow(level, top, prefix, report) else [], []
        while pending:
            folder, prefix = pending.pop()
            for entry in _listing(level, folder, prefix, seen, report):
                name = entry.name
                if name.startswith(".") or name == "node_modules":
                    continue
                is_link = entry.is_symlink()
                if is_link and not _may_follow(level, entry.path, prefix + name, report):
                    continue
                if os.path.isdir(entry) if is_link else entry.is_dir():
                    if not self._is_foreign(level, entry):
                        pending.insert(0 if is_link else len(pending), (entry.path, f"{prefix}{name}/"))
                elif name.lower().endswith(_SUFFIXES):
                    if is_link:
                        file_links.append((entry, prefix))
                    else:
                        yield from _regular(level, entry, prefix, seen, report)
        for entry, prefix in file_links:  # last, so that a file is known by its own name
            if self.leads_outside(Path(entry.path)) or self._is_foreign(level, entry):
                message = f"{entry.path} is a link that leaves the project and the brain."
                report(Trouble(level, prefix + entry.name, message, "Copy the file in instead."))
            else:
                yield from _regular(level, entry, prefix, seen, report)

    def leads_outside(self, path: Path) -> bool:
        roots = (self.workspace.root, self.workspace.memory, *filter(None, [self.brain]))
        return files.leaves(path, *roots)

    def _is_foreign(self, level: str, entry: os.DirEntry[str]) -> bool:
        """A brain that links to a project's own notes must not show them to other projects."""
        return (
            level == Level.BRAIN
            and entry.is_symlink()
            and bool(_OTHER_PROJECTS_NOTES.search(os.path.realpath(entry)))
        )

    def notes(
        self, report: Report | None = None, with_loose: bool = False, memo: Memo | None = None
    ) -> list[Note]:
        report = report or self.warn_of
        found = []
        for file in self.list_files(report):
            try:
                document = files.decode(files.read_bytes(Path(file.path)) or b"", file.path)
                entries = _entries(file, document.text, with_loose, memo)
            except UnreadableError as error:
                report(Trouble(file.level, file.source_file, str(error), ""))
                continue
            except MemoryError:
                message = f"{file.path} is too large for the memory that is free."
                report(Trouble(file.level, file.source_file, message, "Split it."))
                continue
            if document.has_stray_bytes:
                report(legacy_encoding(file))
            found.append(Note(file, document.text, entries))
        return sorted(found, key=lambda note: (note.file.level != Level.PROJECT, note.file.source_file))

    def entries(self, with_loose: bool = False) -> list[Entry]:
        return entries_of(self.notes(with_loose=with_loose))


def _entries(file: NoteFile, text: str, with_loose: bool, memo: Memo | None) -> list[Entry]:
    def parsed() -> list[Entry]:
        from bmad_plus.notes.parse import parse  # a search or brief of unchanged notes never needs it

        return parse(text, file.source_file, file.level, with_loose)

    def without_text() -> list[Entry] | None:
        from bmad_plus.notes import secrets

        # A title could carry a secret into the cache.
        return None if secrets.find(text) else [entry._replace(text="") for entry in parsed()]

    inputs = ("entries", file.level, file.source_file, str(with_loose), text)
    if memo is None or (rows := memo.get(inputs, without_text)) is None:
        return parsed()
    return [
        entry._replace(text=to_lf(text[entry.start : entry.end]).rstrip(), claims=tuple(entry.claims))
        for entry in map(Entry._make, rows)
    ]


def legacy_encoding(file: NoteFile) -> Trouble:
    message = f"{file.path} is not valid UTF-8 and is read as Windows-1252."
    return Trouble(file.level, file.source_file, message, "Save it as UTF-8.", is_skipped=False)


def entries_of(notes: list[Note]) -> list[Entry]:
    from bmad_plus.notes.replacement import mark_replaced

    return mark_replaced([entry for note in notes for entry in note.entries])


def _may_follow(level: str, path: str, source_file: str, report: Report) -> bool:
    try:
        links.check(path)
    except UntrustedLinkError as error:
        report(Trouble(level, source_file, error.cause, error.remedy))
        return False
    return True


def _listing(
    level: str, folder: str, prefix: str, seen: set[tuple[int, int]], report: Report
) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder)) if _is_new(os.stat(folder), seen) else []
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        report(Trouble(level, prefix, f"{folder}: {error.strerror}.", "Check its permissions."))
        return []


def _is_new(info: os.stat_result, seen: set[tuple[int, int]]) -> bool:
    identity = (info.st_dev, info.st_ino)
    is_new = identity not in seen or not info.st_ino  # some file systems give no inode
    seen.add(identity)
    return is_new


def _regular(
    level: str, entry: os.DirEntry[str], prefix: str, seen: set[tuple[int, int]], report: Report
) -> Iterator[NoteFile]:
    try:
        info = os.stat(entry.path)
    except OSError as error:
        report(Trouble(level, prefix + entry.name, f"{entry.path}: {error.strerror}.", "Mend or remove it."))
        return
    if not stat.S_ISREG(info.st_mode):
        report(Trouble(level, prefix + entry.name, f"{entry.path} is not a regular file.", "Move it away."))
    elif _is_new(info, seen):
        yield NoteFile(level, prefix + entry.name, entry.path, info)
