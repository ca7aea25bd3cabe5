"""Check, each time that the catalogue is opened, whether it still describes the files.

Bring the catalogue up to date with the files that changed.

Where each file's entries stand, kept so that an edited file need not be parsed whole.
"""

import json
import os
import sqlite3
import time
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import TooSlowError, UnreadableError
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import database
from bmad_plus.catalogue.database import DamagedError, among
from bmad_plus.notes.entry import Entry
from bmad_plus.notes.reader import incremental
from bmad_plus.notes.reader.incremental import EntrySpan, Reading
from bmad_plus.notes.reader.parse import parse
from bmad_plus.sources import listing
from bmad_plus.sources.listing import FileProblem, FoundFiles, ListedFile, ProblemKind
from bmad_plus.sources.sources import Scope, Source, SourceGroup, level_of

if TYPE_CHECKING:
    from bmad_plus.catalogue.indexing import Prepared, Writer


def refresh(connection: sqlite3.Connection, workspace: Workspace, scope: Scope) -> list[FileProblem]:
    """Returns what is wrong with the files."""
    started = time.time_ns()
    listing = FoundFiles(workspace, scope)
    present = {(file.source.part.value, os.fsencode(file.name)): file for file in listing.files}
    stored = connection.execute(f"SELECT part, name, stamp FROM files WHERE part IN {among(scope)}")
    stamps = {(part, name): stamp for part, name, stamp in stored}
    if stamps != {name: file.stamp for name, file in present.items()}:
        connection.execute("BEGIN IMMEDIATE")
        Update(connection, workspace, started).run(scope, present)
        connection.execute("COMMIT")
    return listing.troubles + _stored_troubles(connection, scope)


def _stored_troubles(connection: sqlite3.Connection, scope: Scope) -> list[FileProblem]:
    troubles = []
    sql = f"SELECT part, name, trouble FROM files WHERE trouble IS NOT NULL AND part IN {among(scope)}"
    for part, name, trouble in connection.execute(sql):
        try:
            message, remedy, kind = json.loads(trouble)
        except ValueError:
            raise DamagedError("a stored warning has changed") from None
        troubles.append(FileProblem(level_of(part), os.fsdecode(name), message, remedy, ProblemKind(kind)))
    return troubles


# File times are coarse: a file written this recently could change again and keep its stamp.
_SETTLING_NANOSECONDS = 2_500_000_000
_BYTES_PER_SECOND = 2 * files.MIB  # roughly what indexing manages
_REREADING_IS_FASTER_BY = 16
FileKey = tuple[str, bytes]


class _Stored(NamedTuple):
    number: int
    stamp: str = ""
    digest: str = ""
    size: int = 0
    trouble: str | None = None
    saved_at: float = 0


class Update:
    def __init__(self, connection: sqlite3.Connection, workspace: Workspace, started: int) -> None:
        self._connection, self._workspace, self._started = connection, workspace, started
        self._has_written = False
        self._bytes_due = 0

    @cached_property
    def _writer(self) -> "Writer":
        """Loaded only if some content changed: often a file only has a new time."""
        from bmad_plus.catalogue.indexing import Writer

        self._has_written = True
        return Writer(self._connection, self._progress, self._bytes_due)

    def _progress(self, label: str, kib_done: int, kib_due: int) -> None:
        self._check_time_budget(kib_done * files.KIB)
        self._workspace.progress(label, kib_done, kib_due)

    def _check_time_budget(self, bytes_to_index: int) -> None:
        if (
            self._workspace.time_budget_seconds
            and bytes_to_index > self._workspace.time_budget_seconds * _BYTES_PER_SECOND
        ):
            raise TooSlowError

    def run(self, scope: Scope, present: dict[FileKey, ListedFile]) -> None:
        sql = f"SELECT part, name, {', '.join(_Stored._fields)} FROM files WHERE part IN {among(scope)}"
        stored = {(row[0], row[1]): _Stored(*row[2:]) for row in self._connection.execute(sql)}
        changed = [
            name for name, file in present.items() if name in stored and stored[name].stamp != file.stamp
        ]
        new = [present[name] for name in present if name not in stored]
        self._bytes_due = sum(file.info.st_size for file in (*new, *map(present.__getitem__, changed)))
        gone = stored.keys() - present.keys()
        old_bytes = sum(stored[name].size for name in changed)
        difference = abs(self._bytes_due - old_bytes) + sum(stored[name].size for name in gone)
        self._check_time_budget(difference + old_bytes // _REREADING_IS_FASTER_BY)
        for name in gone:
            self._writer.clear(stored[name].number)
            self._forget_memos(os.fsdecode(name[1]))
            self._connection.execute("DELETE FROM files WHERE number = ?", (stored[name].number,))
        if new:
            self._add_files(new)
        for name in changed:
            self._update_file(present[name], stored[name])
        if self._has_written:
            self._writer.finish()

    def _forget_memos(self, name: str) -> None:
        self._connection.execute(
            "DELETE FROM memos WHERE scope = ? OR (scope = ? AND subject = ?)",
            (database.MemoScope.ALL_NOTES, database.MemoScope.FILE, ascii(name)),
        )

    def _add_files(self, new: list[ListedFile]) -> None:
        from bmad_plus.catalogue import indexing

        new = sorted(new, key=lambda file: (file.source.part == SourceGroup.JOURNAL, -file.info.st_size))
        notes = [file for file in new if file.source.part != SourceGroup.JOURNAL]
        prepared = indexing.prepare(notes, self._workspace.progress)
        for file in new:
            name = (file.source.part.value, os.fsencode(file.name))
            added = self._connection.execute("INSERT INTO files (part, name) VALUES (?, ?)", name)
            self._update_file(file, _Stored(added.lastrowid or 0), next(prepared, None))

    def _update_file(self, file: ListedFile, old: _Stored, prepared: "Prepared | None" = None) -> None:
        try:
            new = self._read(file, old, prepared)
        except (UnreadableError, MemoryError) as error:
            self._writer.clear(old.number)
            message = str(error) or f"{file.path} is too large for the memory that is free. Split it."
            new = _Stored(old.number, trouble=_trouble(message))
        times = (file.info.st_mtime_ns, file.info.st_ctime_ns)
        is_settled = all(abs(self._started - moment) > _SETTLING_NANOSECONDS for moment in times)
        new = new._replace(stamp=file.stamp if is_settled else "")
        if (new.digest, file.info.st_mtime) != (old.digest, old.saved_at):
            self._forget_memos(file.name)
        self._connection.execute(
            "UPDATE files SET stamp = :stamp, digest = :digest, size = :size, saved_at = :saved_at, "
            "trouble = :trouble WHERE number = :number AND (stamp, digest, saved_at, trouble) IS NOT "
            "(:stamp, :digest, :saved_at, :trouble)",
            new._asdict() | {"saved_at": file.info.st_mtime},
        )

    def _read(self, file: ListedFile, old: _Stored, prepared: "Prepared | None") -> _Stored:
        is_journal = file.source.part == SourceGroup.JOURNAL
        data = files.read_bytes(Path(file.path), files.NO_LIMIT if is_journal else files.NOTE_LIMIT) or b""
        new = _Stored(old.number, digest=file.digest_of(data), size=len(data))
        if new.digest == old.digest:
            return old
        if is_journal:
            return new._replace(trouble=self._read_journal(file, data, old))
        document = files.decode(data, file.path)
        if prepared and prepared.digest == new.digest:
            self._writer.add_prepared(old.number, file, prepared)
        else:
            self._writer.replace_notes(old.number, file, document.text)
        if document.has_stray_bytes:
            message = f"{file.path} is not valid UTF-8 and is read as Windows-1252."
            return new._replace(trouble=_trouble(message, "Save it as UTF-8.", ProblemKind.ENCODING))
        return new

    def _read_journal(self, file: ListedFile, data: bytes, old: _Stored) -> str | None:
        """Only its new lines, if it has only grown. Returns its trouble."""
        from bmad_plus.evidence import journal

        head = data[: old.size]
        is_utf16 = b"\0" in head[:4]
        has_grown = head.endswith(b"\n") and not is_utf16 and file.digest_of(head) == old.digest
        if not has_grown:
            head = b""
            self._writer.clear(old.number)
        warnings: list[str] = []
        for line, event in journal.parse(
            data[len(head) :], file.path, warnings.append, head.count(b"\n") + 1
        ):
            self._writer.add(old.number, file, journal.as_entry(event, line))
        if warnings:
            return _trouble(warnings[-1], kind=ProblemKind.MALFORMED)
        return old.trouble if has_grown else None


def _trouble(message: str, remedy: str = "", kind: ProblemKind = ProblemKind.UNREADABLE) -> str:
    return json.dumps([message, remedy, kind])


_FEWEST_WORTH_KEEPING = 20


class FileReader:
    """Reads one file's versions, each with the help of the last."""

    def __init__(self, source: Source, name: str, places: list[EntrySpan]) -> None:
        self.name, self._source, self._places = name, source, places

    def read(self, text: str) -> Reading:
        reading = incremental.read(text, self._places, self.parse)
        self._places = reading.places
        return reading

    def parse(self, text: str) -> list[Entry]:
        source = self._source
        if source.is_foreign and listing.is_list_of_links(self.name.rpartition("/")[2], text):
            return []
        return parse(text, self.name, source.level, with_loose=True, hints=source.hints)


def load_named(connection: sqlite3.Connection, source: Source, name: str) -> list[EntrySpan]:
    sql = "SELECT number FROM files WHERE part = ? AND name = ?"
    row = connection.execute(sql, (source.part, os.fsencode(name))).fetchone()
    return load(connection, row[0]) if row else []


def load(connection: sqlite3.Connection, file: int) -> list[EntrySpan]:
    row = connection.execute("SELECT places, checksum FROM layouts WHERE file = ?", (file,)).fetchone()
    if row is None:
        return []
    database.verify(row[1], row[0])
    return list(map(EntrySpan._make, json.loads(row[0])))


def dump(places: list[EntrySpan]) -> str:
    return json.dumps(places, separators=(",", ":")) if len(places) >= _FEWEST_WORTH_KEEPING else ""


def save(connection: sqlite3.Connection, file: int, dumped: str) -> None:
    if dumped:
        connection.execute("REPLACE INTO layouts VALUES (?, ?, ?)", (file, dumped, database.checksum(dumped)))
    else:
        connection.execute("DELETE FROM layouts WHERE file = ?", (file,))
