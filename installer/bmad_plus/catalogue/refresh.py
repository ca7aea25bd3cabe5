"""Bring the catalogue up to date with the sources' files, each time that it is opened.

A file with the same stamp is not read, and a file with the same digest is not decoded. Only a change of
content loads the note reader, which a hook has no time for.
"""

import json
import os
import sqlite3
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import TooSlowError, UnreadableError
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue.database import ALL_NOTES, DamagedError, among
from bmad_plus.sources.listing import FileProblem, FoundFiles, ListedFile, ProblemKind
from bmad_plus.sources.sources import Scope, SourceGroup, level_of

if TYPE_CHECKING:
    from bmad_plus.catalogue.indexing import Writer


_BYTES_PER_SECOND = 2 * files.MIB  # roughly what indexing manages
_REREADING_IS_FASTER_BY = 16  # text that is indexed already is only compared
FileKey = tuple[str, bytes]  # a file's group and name


def refresh(connection: sqlite3.Connection, workspace: Workspace, scope: Scope) -> list[FileProblem]:
    """Index the files that changed, and return what is wrong with any file."""
    found = FoundFiles(workspace, scope)
    present = {(file.source.group.value, os.fsencode(file.name)): file for file in found.files}
    stored = connection.execute(f"SELECT part, name, stamp FROM files WHERE part IN {among(scope)}")
    stamps = {key: file.stamp for key, file in present.items()}
    if None in stamps.values() or stamps != {(part, name): stamp for part, name, stamp in stored}:
        connection.execute("BEGIN IMMEDIATE")
        _Update(connection, workspace).run(scope, present)
        connection.execute("COMMIT")
    sql = f"SELECT part, name, problem FROM files WHERE problem IS NOT NULL AND part IN {among(scope)}"
    for part, name, problem in connection.execute(f"{sql} ORDER BY part DESC, name"):
        try:
            message, remedy, kind = json.loads(problem)
        except ValueError:
            raise DamagedError("a stored warning has changed") from None
        level, file = level_of(part), os.fsdecode(name)
        found.problems.append(FileProblem(level, file, message, remedy, ProblemKind(kind)))
    return found.problems


class _Stored(NamedTuple):
    """A row of the table `files`."""

    number: int
    stamp: str | None = None
    digest: str = ""
    size: int = 0
    problem: str | None = None
    saved_at: float = 0


class _Update:
    def __init__(self, connection: sqlite3.Connection, workspace: Workspace) -> None:
        self._connection, self._workspace = connection, workspace
        self._has_written = False
        self._bytes_done = self._bytes_due = 0

    @cached_property
    def _writer(self) -> "Writer":
        """The writer is loaded only if some content changed: often a file only has a new time."""
        from bmad_plus.catalogue.indexing import Writer

        self._has_written = True
        return Writer(self._connection, self._count_progress)

    def _count_progress(self, size: int) -> None:
        self._bytes_done += size
        self._check_time_budget(self._bytes_done)
        done, due = self._bytes_done // files.KIB, self._bytes_due // files.KIB
        self._workspace.progress("Indexing notes (KiB)", done, due)

    def _check_time_budget(self, bytes_to_index: int) -> None:
        seconds = self._workspace.time_budget_seconds
        if seconds and bytes_to_index > seconds * _BYTES_PER_SECOND:
            raise TooSlowError

    def run(self, scope: Scope, present: dict[FileKey, ListedFile]) -> None:
        sql = f"SELECT part, name, {', '.join(_Stored._fields)} FROM files WHERE part IN {among(scope)}"
        stored = {(row[0], row[1]): _Stored(*row[2:]) for row in self._connection.execute(sql)}
        stamps = {key: old.stamp for key, old in stored.items()}
        due = {key: file for key, file in present.items() if not file.stamp or file.stamp != stamps.get(key)}
        gone = stored.keys() - present.keys()
        self._bytes_due = sum(file.size for file in due.values())
        old_bytes = sum(stored[key].size for key in due if key in stored)
        difference = abs(self._bytes_due - old_bytes) + sum(stored[key].size for key in gone)
        self._check_time_budget(difference + old_bytes // _REREADING_IS_FASTER_BY)
        for key in gone:
            self._writer.clear(stored[key].number)
            self._forget_memos(os.fsdecode(key[1]))
            self._connection.execute("DELETE FROM files WHERE number = ?", (stored[key].number,))
        for key, file in due.items():
            if key not in stored:
                added = self._connection.execute("INSERT INTO files (part, name) VALUES (?, ?)", key)
                stored[key] = _Stored(added.lastrowid or 0)
            self._update_file(file, stored[key])
        if self._has_written:
            self._writer.finish()

    def _forget_memos(self, name: str) -> None:
        self._connection.execute("DELETE FROM memos WHERE subject IN (?, ?)", (ALL_NOTES, ascii(name)))

    def _update_file(self, file: ListedFile, old: _Stored) -> None:
        try:
            new = self._read(file, old)
        except (UnreadableError, MemoryError) as error:
            self._writer.clear(old.number)
            message = str(error) or f"{file.path} is too large for the memory that is free. Split it."
            new = _Stored(old.number, problem=_problem_json(message))
        new = new._replace(stamp=file.stamp, saved_at=file.saved_at)
        if (new.digest, new.saved_at) != (old.digest, old.saved_at):  # a time can order handoffs
            self._forget_memos(file.name)
        if new != old:
            self._connection.execute(
                "UPDATE files SET stamp = :stamp, digest = :digest, size = :size, saved_at = :saved_at, "
                "problem = :problem WHERE number = :number",
                new._asdict(),
            )

    def _read(self, file: ListedFile, old: _Stored) -> _Stored:
        source = file.source
        if source.reader:
            self._writer.clear(old.number)
            for lesson in source.reader.lessons(source.branch, source.name_in_git(file.name)):
                self._writer.add(old.number, file, lesson)
            return _Stored(old.number, digest=file.stamp or "")
        data = source.read(file.name)
        new = _Stored(old.number, digest=file.digest_of(data), size=len(data))
        if new.digest == old.digest:
            return old
        if source.group == SourceGroup.JOURNAL:
            return new._replace(problem=self._read_journal(file, data, old))
        document = files.decode(data, file.path)
        self._writer.replace_notes(old.number, file, document.text)
        if document.is_encoding_guessed:
            message = f"{file.path} is not valid UTF-8 and is read as Windows-1252."
            return new._replace(problem=_problem_json(message, "Save it as UTF-8.", ProblemKind.ENCODING))
        return new

    def _read_journal(self, file: ListedFile, data: bytes, old: _Stored) -> str | None:
        """Index the journal, or only its new lines if it has only grown. Return its problem."""
        from bmad_plus.evidence import journal

        head = data[: old.size]
        is_utf16 = b"\0" in head[:4]
        has_grown = head.endswith(b"\n") and not is_utf16 and file.digest_of(head) == old.digest
        if not has_grown:
            head = b""
            self._writer.clear(old.number)
        warnings: list[str] = []
        first_line = head.count(b"\n") + 1
        for line, event in journal.parse(data[len(head) :], file.path, warnings.append, first_line):
            self._writer.add(old.number, file, journal.as_entry(event, line))
        if warnings:
            return _problem_json(warnings[-1], kind=ProblemKind.MALFORMED)
        return old.problem if has_grown else None


def _problem_json(message: str, remedy: str = "", kind: ProblemKind = ProblemKind.UNREADABLE) -> str:
    return json.dumps([message, remedy, kind])
