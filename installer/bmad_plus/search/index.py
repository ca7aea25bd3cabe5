"""Bring the index up to date with the files. Only entries that changed are indexed again."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.places import JOURNAL
from bmad_plus.base.text import printable
from bmad_plus.evidence import journal, records
from bmad_plus.language import terms
from bmad_plus.notes import replacement
from bmad_plus.notes.entry import Entry, Level, Shape
from bmad_plus.notes.parse import parse
from bmad_plus.notes.store import NoteFile, Store, legacy_encoding
from bmad_plus.search import rows
from bmad_plus.search.cache import POSITION_BITS

# File times are coarse: a file written this recently could change again and keep its stamp.
_SETTLING_NANOSECONDS = 2_500_000_000
_PAGE_CACHE_KIB = 16 * 1024


class _Indexed(NamedTuple):
    number: int
    stamp: str
    digest: str
    size: int
    warning: str


def _indexed(database: sqlite3.Connection) -> dict[tuple[str, bytes], _Indexed]:
    found = database.execute("SELECT level, source_file, number, stamp, digest, size, warning FROM files")
    return {(row[0], row[1]): _Indexed(*row[2:]) for row in found}


class Writer:
    def __init__(self, database: sqlite3.Connection, store: Store, started: int) -> None:
        self._database, self._store, self._started = database, store, started
        self._has_changes = False
        self._done = self._total = 0

    @cached_property
    def _analyzer(self) -> terms.Analyzer:
        return terms.Analyzer()

    def update(self, present: dict[tuple[str, bytes], NoteFile]) -> None:
        indexed = _indexed(self._database)
        for name in indexed.keys() - present.keys():
            self._replace_entries(indexed[name].number, [])
            self._database.execute("DELETE FROM files WHERE number = ?", (indexed[name].number,))
        due = [n for n, file in present.items() if n not in indexed or indexed[n].stamp != file.stamp]
        self._database.execute(f"PRAGMA cache_size = -{_PAGE_CACHE_KIB}")
        self._done, self._total = 0, sum(present[name].info.st_size for name in due) // files.KIB
        new = [name for name in due if name not in indexed and present[name].source_file != JOURNAL]
        new.sort(key=lambda name: -present[name].info.st_size)
        prepared = rows.prepared_elsewhere([present[name] for name in new], self._store.workspace.progress)
        for name in dict.fromkeys(new + due):
            self._update_file(present[name], indexed.get(name), next(prepared, None))
        if self._has_changes:
            self._database.executemany("INSERT OR IGNORE INTO words VALUES (?)", zip(self._analyzer.words))
            self._link_replacements()
            self._count()

    def _update_file(self, file: NoteFile, old: _Indexed | None, prepared: rows.Prepared | None) -> None:
        if old is None:
            added = self._database.execute(
                "INSERT INTO files (level, source_file) VALUES (?, ?)",
                (file.level, os.fsencode(file.source_file)),
            )
            old = _Indexed(added.lastrowid or 0, "", "", 0, "")
        is_journal = (file.level, file.source_file) == (Level.PROJECT, JOURNAL)
        warnings: list[str] = []
        try:
            data = (
                files.read_bytes(Path(file.path), files.NO_LIMIT if is_journal else files.NOTE_LIMIT) or b""
            )
            digest = rows.digest(data)
            if digest == old.digest:
                warnings.append(old.warning)
            elif is_journal:
                self._update_journal(file, data, old, warnings)
            else:
                document = files.decode(data, file.path)
                warnings += [legacy_encoding(file).warning] * document.has_stray_bytes
                if prepared and prepared.digest == digest:
                    self._analyzer.words |= prepared.words
                    self._insert(old.number, prepared.rows)
                else:
                    entries = parse(document.text, file.source_file, file.level, with_loose=True)
                    self._replace_entries(old.number, entries)
        except UnreadableError as error:
            data, digest, warnings = b"", "", [f"{error} It is skipped."]
            self._replace_entries(old.number, [])
        times = (file.info.st_mtime_ns, file.info.st_ctime_ns)
        is_settled = all(abs(self._started - moment) > _SETTLING_NANOSECONDS for moment in times)
        self._database.execute(
            "UPDATE files SET stamp = ?, digest = ?, size = ?, warning = ? WHERE number = ?",
            (
                file.stamp if is_settled else "",
                digest,
                len(data),
                printable("".join(warnings[-1:])),
                old.number,
            ),
        )

    def _update_journal(self, file: NoteFile, data: bytes, old: _Indexed, warnings: list[str]) -> None:
        head = data[: old.size]
        has_grown = head.endswith(b"\n") and b"\0" not in head[:4] and rows.digest(head) == old.digest
        if not has_grown:
            head = b""
            self._replace_entries(old.number, [])
        warnings += [old.warning] * has_grown
        for line, event in records.parse(
            data[len(head) :], file.path, warnings.append, head.count(b"\n") + 1
        ):
            self._add(old.number, journal.as_entry(event, line))

    def _replace_entries(self, file: int, entries: Iterable[Entry]) -> None:
        self._has_changes = True
        old = defaultdict(list)
        for number, digest, line in self._database.execute(
            "SELECT number, digest, line FROM entries WHERE file = ?", (file,)
        ):
            old[digest].append((number, line))
        for entry in entries:
            digest = rows.entry_digest(entry)
            if not old.get(digest):
                self._add(file, entry)
            elif (kept := old[digest].pop(0))[1] != entry.line:
                self._database.execute("UPDATE entries SET line = ? WHERE number = ?", (entry.line, kept[0]))
        for number, _ in (gone for group in old.values() for gone in group):
            self._database.execute("DELETE FROM entries WHERE number = ?", (number,))
            self._database.execute("DELETE FROM texts WHERE number = ?", (number,))
            bounds = (number << POSITION_BITS, (number + 1) << POSITION_BITS)
            self._database.execute("DELETE FROM passages WHERE rowid >= ? AND rowid < ?", bounds)

    def _add(self, file: int, entry: Entry) -> None:
        self._insert(file, [rows.row_of(entry, self._analyzer)])

    def _insert(self, file: int, added: list[rows.Row]) -> None:
        self._has_changes = True
        for row in added:
            sql = "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?, ?, ?, ?)"
            number = self._database.execute(sql, (file, *row.columns)).lastrowid or 0
            self._database.execute("INSERT INTO texts VALUES (?, ?)", (number, row.text))
            self._database.executemany(
                "INSERT INTO passages (rowid, title, body) VALUES (?, ?, ?)",
                [
                    ((number << POSITION_BITS) + n, "" if n else row.title_terms, body)
                    for n, body in enumerate(row.passages)
                ],
            )
            self._done += len(row.text)
            self._store.workspace.progress("Indexing notes (KiB)", self._done // files.KIB, self._total)

    def _link_replacements(self) -> None:
        self._database.execute("UPDATE entries SET replaced_by = NULL WHERE replaced_by IS NOT NULL")
        columns = "number, type, level, file, date"
        claimants = self._database.execute(
            f"SELECT {columns}, claims FROM entries WHERE claims IS NOT NULL"
        ).fetchall()
        by_name = defaultdict(list)
        for *target, names in (
            self._database.execute(f"SELECT {columns}, names FROM entries WHERE names != ''")
            if claimants
            else ()
        ):
            for name in names.split("\n"):
                by_name[name].append(target)
        for *claimant, claims in claimants:
            found = replacement.replaced(
                replacement.Target(*claimant),
                claims.split("\n"),
                lambda name: map(replacement.Target._make, by_name.get(name, ())),
            )
            links = [(claimant[0], number) for number in found]
            self._database.executemany("UPDATE entries SET replaced_by = ? WHERE number = ?", links)

    def _count(self) -> None:
        self._database.execute("DELETE FROM totals")
        self._database.execute(
            "INSERT INTO totals "
            "SELECT total(shape != ?), (SELECT count(*) FROM passages_docsize), avg(length) FROM entries",
            (Shape.LOOSE,),
        )
