"""Add and remove entries in the catalogue's tables."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable

from bmad_plus.base import files
from bmad_plus.catalogue import layouts, rows, supersession
from bmad_plus.catalogue.parallel import Prepared
from bmad_plus.catalogue.schema import (
    ANCHORS,
    CONTEXT_POINTS,
    GISTS,
    OF_HANDOFFS,
    OVERVIEWS,
    POSITION_BITS,
    DamagedError,
)
from bmad_plus.language import terms
from bmad_plus.notes import ids
from bmad_plus.notes.entry import Entry, Shape
from bmad_plus.notes.reader import incremental
from bmad_plus.sources.listing import ListedFile

_PAGE_CACHE_KIB = 16 * 1024
_MOST_TERMS_CHECKED = 2000
_TABLES_BY_ENTRY = ("texts", "names", "claims", "mentions", "origins", "agendas", "paths")


def _insertion(table: str, *columns: str) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' for _ in columns)})"


_ADD_ENTRY = _insertion("entries", "file", "part", *rows.EntryRow._fields)
_ADD_TEXT = _insertion("texts", "entry", *rows.TextRow._fields)
_ADD_NAMES = _insertion("names", "entry", "spoken", "cited")
_ADD_CLAIMS = _insertion("claims", "entry", "claims")
_ADD_ORIGIN = _insertion("origins", "entry", "fingerprint", "is_copy")
_ADD_MENTION = _insertion("mentions", "entry", "kind", "target", "written", "offset")
_ADD_PATH = _insertion("paths", "entry", "target", "leaf", "is_listed")
_ADD_PASSAGE = _insertion("passages", "rowid", "title", "body")


class Writer:
    def __init__(
        self, connection: sqlite3.Connection, progress: Callable[[str, int, int], None], bytes_due: int
    ) -> None:
        self._connection, self._progress = connection, progress
        self._bytes_done, self._bytes_due = 0, bytes_due
        self._analyzer = terms.Analyzer()
        self._removed_terms: set[str] = set()
        connection.execute(f"PRAGMA cache_size = -{_PAGE_CACHE_KIB}")

    def add(self, number: int, file: ListedFile, entry: Entry, reading: str | None = None) -> None:
        self._insert(number, file, rows.of(entry, reading or incremental.reading_of(entry), self._analyzer))

    def add_prepared(self, number: int, file: ListedFile, prepared: Prepared) -> None:
        self._analyzer.words |= prepared.words
        for made in prepared.rows:
            self._insert(number, file, made)
        layouts.save(self._connection, number, prepared.layout)

    def replace_notes(self, number: int, file: ListedFile, text: str) -> None:
        """Entries that read as before keep their rows."""
        reading = layouts.FileReader(file.source, file.name, layouts.load(self._connection, number)).read(
            text
        )
        old = defaultdict(list)
        sql = "SELECT reading, number, line FROM entries WHERE file = ?"
        for known, entry, line in self._connection.execute(sql, (number,)):
            old[known].append((entry, line))
        moves = []
        for place in reading.places:
            if old[place.reading]:
                entry, line = old[place.reading].pop()
                if line != place.line:
                    moves.append((place.line, entry))
            elif place.start in reading.entries:
                self.add(number, file, reading.entries[place.start], place.reading)
            else:
                raise DamagedError("an entry is missing")
        self._connection.executemany("UPDATE entries SET line = ? WHERE number = ?", moves)
        for gone in old.values():
            for entry, _ in gone:
                self._remove(entry)
        layouts.save(self._connection, number, layouts.dump(reading.places))

    def clear(self, number: int) -> None:
        for (entry,) in self._connection.execute(
            "SELECT number FROM entries WHERE file = ?", (number,)
        ).fetchall():
            self._remove(entry)
        layouts.save(self._connection, number, "")

    def finish(self) -> None:
        self._connection.executemany("INSERT OR IGNORE INTO words VALUES (?)", zip(self._analyzer.words))
        self._wipe_removed_terms()
        self._hide_what_was_imported()
        supersession.link(self._connection)
        self._connection.execute("DELETE FROM remembered WHERE purpose = ?", (OVERVIEWS,))
        self._connection.execute("DELETE FROM remembered WHERE purpose GLOB ?", (f"{OF_HANDOFFS}*",))
        self._connection.execute("DELETE FROM totals")
        self._connection.execute(
            "INSERT INTO totals "
            "SELECT total(shape != ?), (SELECT count(*) FROM passages_docsize), avg(length) FROM entries",
            (Shape.LOOSE,),
        )

    def _insert(self, number: int, file: ListedFile, made: rows.Rows) -> None:
        execute = self._connection.execute
        entry = execute(_ADD_ENTRY, (number, file.source.part.value, *made.entry)).lastrowid or 0
        execute(_ADD_TEXT, (entry, *made.text))
        execute(_ADD_NAMES, (entry, made.spoken_names, made.cited_names))
        if made.claims:
            execute(_ADD_CLAIMS, (entry, made.claims))
        if file.source.is_foreign:
            execute(_ADD_ORIGIN, (entry, ids.fingerprint(made.text.text), False))
        elif made.copied_from and file.source.is_writable:
            execute(_ADD_ORIGIN, (entry, made.copied_from, True))
        for mention in made.mentions:
            execute(_ADD_MENTION, (entry, *mention))
        for path in made.paths:
            execute(_ADD_PATH, (entry, path.target, path.leaf, path.is_listed))
        for position, body in enumerate(made.passages):
            execute(
                _ADD_PASSAGE,
                ((entry << POSITION_BITS) + position, "" if position else made.title_terms, body),
            )
        self._bytes_done += len(made.text.text)
        self._progress("Indexing notes (KiB)", self._bytes_done // files.KIB, self._bytes_due // files.KIB)

    def _remove(self, entry: int) -> None:
        execute = self._connection.execute
        its_id = "SELECT id FROM entries WHERE number = ?"
        execute(
            f"DELETE FROM remembered WHERE purpose IN (?, ?) AND name = ({its_id})", (ANCHORS, GISTS, entry)
        )
        execute("DELETE FROM entries WHERE number = ?", (entry,))
        execute("DELETE FROM alike WHERE first = :entry OR second = :entry", {"entry": entry})
        for table in _TABLES_BY_ENTRY:
            execute(f"DELETE FROM {table} WHERE entry = ?", (entry,))
        own = "FROM passages WHERE rowid >= ? AND rowid < ?"
        bounds = (entry << POSITION_BITS, (entry + 1) << POSITION_BITS)
        for title, body in execute(f"SELECT title, body {own}", bounds).fetchall():
            self._removed_terms.update(f"{title} {body}".split())
        execute(f"DELETE {own}", bounds)

    def _hide_what_was_imported(self) -> None:
        self._connection.execute("UPDATE entries SET is_imported = 0 WHERE is_imported")
        self._connection.execute(
            "UPDATE entries SET is_imported = 1 WHERE number IN (SELECT entry FROM origins "
            "WHERE NOT is_copy AND fingerprint IN (SELECT fingerprint FROM origins WHERE is_copy))"
        )

    def _wipe_removed_terms(self) -> None:
        """A word that someone deleted may be a password, and the search index would keep it for a while."""
        execute = self._connection.execute
        gone = self._removed_terms
        if len(gone) <= _MOST_TERMS_CHECKED:
            gone = {term for term in gone if not self._is_indexed(term)}
        else:
            gone = gone - {term for (term,) in execute("SELECT term FROM frequencies")}
        if not gone:
            return
        execute("INSERT INTO passages (passages) VALUES ('optimize')")
        execute("DELETE FROM remembered WHERE purpose = ?", (CONTEXT_POINTS,))
        starts = {term[:2] for term in gone}
        for (word,) in execute("SELECT word FROM words").fetchall():
            if word.replace("y", "i")[:2] in starts or word[:2] in starts:
                stems = {self._analyzer.stem(word, language) for language in terms.LANGUAGES}
                if stems & gone and not any(self._is_indexed(stem) for stem in stems - gone):
                    execute("DELETE FROM words WHERE word = ?", (word,))

    def _is_indexed(self, term: str) -> bool:
        sql = "SELECT 1 FROM passages WHERE passages MATCH ? LIMIT 1"
        return self._connection.execute(sql, (f'"{term}"',)).fetchone() is not None
