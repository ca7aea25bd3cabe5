"""Bring the index up to date with the files. Only entries that changed are indexed again."""

import hashlib
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bmad_plus import files
from bmad_plus.errors import UnreadableError
from bmad_plus.evidence import journal, records
from bmad_plus.notes import replacement, secrets
from bmad_plus.notes.entry import FILE, LOOSE, PROJECT, SECTION, Entry
from bmad_plus.notes.parse import parse
from bmad_plus.notes.store import NoteFile, Store, legacy_encoding
from bmad_plus.recall import passages, terms
from bmad_plus.recall.cache import POSITION_BITS
from bmad_plus.text import printable
from bmad_plus.workspace import JOURNAL

# File times are coarse: a file written this recently could change again and keep its stamp.
_SETTLING_NANOSECONDS = 2_500_000_000
_PAGE_CACHE_KIB = 16 * 1024


class _Indexed(NamedTuple):
    number: int
    stamp: str
    digest: str
    size: int
    warning: str


def _digest(data: bytes) -> str:
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()[:20]


def _indexed(database: sqlite3.Connection) -> dict[tuple[str, bytes], _Indexed]:
    rows = database.execute("SELECT level, source_file, number, stamp, digest, size, warning FROM files")
    return {(row[0], row[1]): _Indexed(*row[2:]) for row in rows}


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
        for name in due:
            self._update_file(present[name], indexed.get(name))
        if self._has_changes:
            self._database.executemany("INSERT OR IGNORE INTO words VALUES (?)", zip(self._analyzer.words))
            self._link_replacements()
            self._count()

    def _update_file(self, file: NoteFile, old: _Indexed | None) -> None:
        if old is None:
            added = self._database.execute(
                "INSERT INTO files (level, source_file) VALUES (?, ?)",
                (file.level, os.fsencode(file.source_file)),
            )
            old = _Indexed(added.lastrowid or 0, "", "", 0, "")
        is_journal = (file.level, file.source_file) == (PROJECT, JOURNAL)
        warnings: list[str] = []
        try:
            data = (
                files.read_bytes(Path(file.path), records.NO_LIMIT if is_journal else files.NOTE_LIMIT) or b""
            )
            digest = _digest(data)
            if digest == old.digest:
                warnings.append(old.warning)
            elif is_journal:
                self._update_journal(file, data, old, warnings)
            else:
                document = files.decode(data, file.path)
                warnings += [legacy_encoding(file).warning] * document.has_stray_bytes
                self._replace_entries(
                    old.number, parse(document.text, file.source_file, file.level, with_loose=True)
                )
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
        has_grown = head.endswith(b"\n") and b"\0" not in head[:4] and _digest(head) == old.digest
        if not has_grown:
            head = b""
            self._replace_entries(old.number, [])
        warnings += [old.warning] * has_grown
        for line, event in records.parse(
            data[len(head) :], file.path, warnings.append, head.count(b"\n") + 1
        ):
            self._add(old.number, journal.as_entry(event, line), "")

    def _replace_entries(self, file: int, entries: Iterable[Entry]) -> None:
        self._has_changes = True
        old = defaultdict(list)
        for number, digest, line in self._database.execute(
            "SELECT number, digest, line FROM entries WHERE file = ?", (file,)
        ):
            old[digest].append((number, line))
        for entry in entries:
            digest = _digest(f"{entry.id} {entry.type} {entry.date} {entry.shape} {entry.text}".encode())
            if not old.get(digest):
                self._add(file, entry, digest)
            elif (kept := old[digest].pop(0))[1] != entry.line:
                self._database.execute("UPDATE entries SET line = ? WHERE number = ?", (entry.line, kept[0]))
        for number, _ in (gone for group in old.values() for gone in group):
            self._database.execute("DELETE FROM entries WHERE number = ?", (number,))
            self._database.execute("DELETE FROM texts WHERE number = ?", (number,))
            bounds = (number << POSITION_BITS, (number + 1) << POSITION_BITS)
            self._database.execute("DELETE FROM passages WHERE rowid >= ? AND rowid < ?", bounds)

    def _add(self, file: int, entry: Entry, digest: str) -> None:
        self._has_changes = True
        # Masked here, so that neither the cache nor a cut excerpt can hold a secret.
        entry = secrets.masked(entry)
        text, ref, title = entry.text, entry.ref, entry.title
        language = terms.language_of(text)
        if entry.shape == FILE:
            title += " " + entry.source_file.rpartition("/")[2].rpartition(".")[0]
        title_terms = (
            " ".join(self._analyzer.terms(title, language)) if entry.shape in (SECTION, FILE) else ""
        )
        bodies = [self._analyzer.terms(passage, language) for passage in passages.split(text)]
        described = (entry.id, entry.type, entry.level, entry.line, entry.date, entry.status, entry.shape)
        linked = ("\n".join(entry.claims) or None, "\n".join(replacement.names(entry)))
        number = self._database.execute(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?, ?, ?, ?)",
            (
                file,
                digest,
                *described,
                *linked,
                title_terms,
                sum(map(len, bodies)),
                ref.encode("utf-8", "replace").decode(),
            ),
        ).lastrowid
        self._database.execute("INSERT INTO texts VALUES (?, ?)", (number, text))
        first = (number or 0) << POSITION_BITS
        rows = [(first + n, "" if n else title_terms, " ".join(body)) for n, body in enumerate(bodies)]
        self._database.executemany("INSERT INTO passages (rowid, title, body) VALUES (?, ?, ?)", rows)
        self._done += len(text)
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
            (LOOSE,),
        )
