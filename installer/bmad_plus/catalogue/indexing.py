"""Add and remove entries in the catalogue's tables.

Turn an entry into what the catalogue stores. Its secrets are masked here, for every reader.

Link each entry to the one that says it replaces it.

Cut a long entry into passages, which are searched one by one.

Share the reading of a large first catalogue between processes.
"""

import os
import sqlite3
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import encodable
from bmad_plus.catalogue import database, refresh
from bmad_plus.catalogue.database import (
    ANCHORS,
    CONTEXT_POINTS,
    GISTS,
    OF_HANDOFFS,
    OVERVIEWS,
    POSITION_BITS,
    DamagedError,
    among,
)
from bmad_plus.formats.markdown import scan
from bmad_plus.language import terms
from bmad_plus.notes import fields, handoff, ids, references, supersedes
from bmad_plus.notes.entry import RETIRED, Entry, NoteType, Shape, Status, spoken_names
from bmad_plus.notes.reader import incremental, parse
from bmad_plus.notes.references import Mention, NamedPath
from bmad_plus.secrets import secrets
from bmad_plus.sources.listing import ListedFile

_PASSAGE_CHARACTERS = 800


def split(text: str) -> list[str]:
    found, start = [], 0
    while len(text) - start > _PASSAGE_CHARACTERS * 1.25:
        earliest, latest = start + _PASSAGE_CHARACTERS // 2, start + _PASSAGE_CHARACTERS
        breaks = (text.rfind(mark, earliest, latest) for mark in ("\n", ". ", "。", " "))
        end = next((place for place in breaks if place >= 0), latest) + 1
        found.append(text[start:end])
        start = end
    return [*found, text[start:]]


def around(text: str, passage: int) -> str:
    """A passage with its neighbours."""
    return "".join(split(text[: (passage + 4) * _PASSAGE_CHARACTERS])[max(passage - 1, 0) : passage + 2])


class EntryRow(NamedTuple):
    line: int
    content_digest: str
    id: str
    shared_id: str | None
    type: str
    shape: str
    date: str | None
    title: str
    own_status: str | None
    status: str | None
    length: int
    instant: float | None
    sequence: int | None
    branch: str | None
    is_pinned: bool
    reviewed: str | None


class TextRow(NamedTuple):
    ref: str
    text: str
    is_masked: bool
    checksum: int


class Rows(NamedTuple):
    entry: EntryRow
    text: TextRow
    spoken_names: str  # what a user may call it
    cited_names: str  # what a Supersedes line may call it
    claims: str
    copied_from: str | None
    mentions: list[Mention]
    paths: list[NamedPath]
    title_terms: str
    passages: list[str]


def make_rows(unmasked: Entry, content_digest: str, analyzer: terms.Analyzer) -> Rows:
    entry = parse.masked(unmasked)
    # A file's name can hold bytes that are no text, and a title can come from it.
    entry = entry._replace(ref=encodable(entry.ref), title=encodable(entry.title))
    language = terms.language_of(entry.text)
    bodies = [analyzer.terms(passage, language) for passage in split(entry.text)]
    front = scan(entry.text).front if entry.type == NoteType.SESSION else {}
    order = handoff.order_of(front) if front else None
    marked = fields.read_marks(entry.text)
    return Rows(
        entry=EntryRow(
            line=entry.line,
            content_digest=content_digest,
            id=entry.id,
            shared_id=entry.shared_id,
            type=str(entry.type),
            shape=str(entry.shape),
            date=entry.date,
            title=entry.title,
            own_status=entry.status and str(entry.status),
            status=entry.status and str(entry.status),
            length=sum(map(len, bodies)),
            instant=order.instant if order else None,
            sequence=order.sequence if order else None,
            branch=handoff.branch_of(front),
            is_pinned=marked.is_pinned,
            reviewed=marked.reviewed,
        ),
        text=TextRow(
            ref=entry.ref,
            text=entry.text,
            is_masked=entry.text != unmasked.text,
            checksum=database.checksum(
                entry.id, entry.type, entry.shape, entry.date, entry.title, entry.ref, entry.text
            ),
        ),
        spoken_names=spoken_names(entry),
        cited_names=encodable("\n".join(supersedes.names(entry))),
        claims=secrets.mask("\n".join(entry.claims)) if entry.claims else "",
        copied_from=ids.copied_from(entry.text),
        mentions=references.find_mentions(entry.text),
        paths=references.find_paths(entry.text, marked.files),
        title_terms=" ".join(analyzer.terms(f"{_searched_title(entry)} {marked.keywords}", language)),
        passages=[" ".join(body) for body in bodies],
    )


def _searched_title(entry: Entry) -> str:
    """A bullet's or a row's title is only the start of its text, which counts already."""
    if entry.shape == Shape.FILE:
        stem = entry.source_file.rpartition("/")[2].rpartition(".")[0]
        return f"{entry.title} {stem}"
    return entry.title if entry.shape == Shape.SECTION else ""


_ID = regex(r" \(id ([0-9a-f]{10})\)")
_TARGET = "e.number, e.type, e.part, e.file, e.date"


def link(connection: sqlite3.Connection) -> None:
    connection.execute(
        "UPDATE entries SET replaced_by = NULL, status = own_status WHERE replaced_by IS NOT NULL"
    )
    claimants = connection.execute(
        f"SELECT {_TARGET}, c.claims FROM claims c JOIN entries e ON e.number = c.entry "
        "JOIN files f ON f.number = e.file ORDER BY f.name, e.line"
    ).fetchall()
    if not claimants:
        return
    from bmad_plus.notes.supersedes import Target, replaced

    by_name = defaultdict(list)
    sql = f"SELECT {_TARGET}, n.cited FROM names n JOIN entries e ON e.number = n.entry WHERE n.cited != ''"
    sql += " AND NOT e.is_imported"
    for *target, names in connection.execute(sql):
        for name in names.split("\n"):
            by_name[name].append(target)
    for *claimant, claims in claimants:
        by_id = {claim: _cited_by_id(claim, by_name) for claim in claims.split("\n")}
        by_words = [_ID.sub("", claim) for claim, found in by_id.items() if not found]
        named = replaced(Target(*claimant), by_words, lambda name: map(Target._make, by_name[name]))
        numbers = [*named, *(target[0] for found in by_id.values() for target in found)]
        connection.executemany(
            f"UPDATE entries SET replaced_by = ?, status = CASE WHEN own_status IN {among(RETIRED)} "
            "THEN own_status ELSE ? END WHERE number = ? AND part = ?",
            [
                (claimant[0], Status.SUPERSEDED, number, claimant[2])
                for number in numbers
                if number != claimant[0]
            ],
        )


def _cited_by_id(claim: str, by_name: dict[str, list[list[Any]]]) -> list[list[Any]]:
    """The tool adds the id where it cannot mark the old entry itself."""
    found = _ID.search(claim)
    return by_name[found[1]] if found else []


_WORTH_SHARING = 8 * files.MIB
_MOST_WORKERS = 4
_PROGRESS_SECONDS = 0.2


class Prepared(NamedTuple):
    """A whole file's rows, good for the content that has this digest."""

    digest: str
    rows: list[Rows]
    layout: str
    words: set[str]


def prepare(
    new_files: list[ListedFile], progress: Callable[[str, int, int], None]
) -> Iterator[Prepared | None]:
    """One result for each file, in order. It ends early where the work is small or cannot be shared."""
    if sum(file.info.st_size for file in new_files) < _WORTH_SHARING or (os.cpu_count() or 1) < 2:
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, wait
    from multiprocessing import get_context

    with suppress(OSError, NotImplementedError, BrokenExecutor):  # a sandbox may forbid processes
        workers = min(os.cpu_count() or 1, _MOST_WORKERS)
        pool = ProcessPoolExecutor(workers, get_context("spawn"), _start_worker)
        try:
            pending = deque(pool.submit(_prepare_all, batch) for batch in _batches(new_files))
            started = time.monotonic()
            while pending:
                while not wait([pending[0]], timeout=_PROGRESS_SECONDS).done:
                    progress("Reading notes for the first time (seconds)", int(time.monotonic() - started), 0)
                yield from pending.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _batches(found: list[ListedFile]) -> list[list[ListedFile]]:
    batches: list[list[ListedFile]] = []
    room = 0
    for file in found:
        if room <= 0:
            batches.append([])
            room = files.MIB
        batches[-1].append(file)
        room -= file.info.st_size
    return batches


def _start_worker() -> None:
    import gc
    import signal

    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C


@cache
def _workers_analyzer() -> terms.Analyzer:
    return terms.Analyzer()


def _prepare_all(batch: list[ListedFile]) -> list[Prepared | None]:
    return [_prepare(file, _workers_analyzer()) for file in batch]


def _prepare(file: ListedFile, analyzer: terms.Analyzer) -> Prepared | None:
    try:
        data = files.read_bytes(Path(file.path)) or b""
        reading = refresh.FileReader(file.source, file.name, []).read(files.decode(data, file.path).text)
    except (UnreadableError, MemoryError):  # the parent finds that too, and reports it
        return None
    made = [
        make_rows(reading.entries[place.start], place.content_digest, analyzer) for place in reading.places
    ]
    words, analyzer.words = analyzer.words, set()
    return Prepared(file.digest_of(data), made, refresh.dump(reading.places), words)


_PAGE_CACHE_KIB = 16 * 1024
_MOST_TERMS_CHECKED = 2000
_TABLES_BY_ENTRY = ("texts", "names", "claims", "mentions", "origins", "agendas", "paths")


def _insertion(table: str, *columns: str) -> str:
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' for _ in columns)})"


_ADD_ENTRY = _insertion("entries", "file", "part", *EntryRow._fields)
_ADD_TEXT = _insertion("texts", "entry", *TextRow._fields)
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

    def add(self, number: int, file: ListedFile, entry: Entry, content_digest: str | None = None) -> None:
        self._insert(
            number,
            file,
            make_rows(entry, content_digest or incremental.content_digest_of(entry), self._analyzer),
        )

    def add_prepared(self, number: int, file: ListedFile, prepared: Prepared) -> None:
        self._analyzer.words |= prepared.words
        for made in prepared.rows:
            self._insert(number, file, made)
        refresh.save(self._connection, number, prepared.layout)

    def replace_notes(self, number: int, file: ListedFile, text: str) -> None:
        """Entries that read as before keep their rows."""
        reading = refresh.FileReader(file.source, file.name, refresh.load(self._connection, number)).read(
            text
        )
        old = defaultdict(list)
        sql = "SELECT content_digest, number, line FROM entries WHERE file = ?"
        for known, entry, line in self._connection.execute(sql, (number,)):
            old[known].append((entry, line))
        moves = []
        for place in reading.places:
            if old[place.content_digest]:
                entry, line = old[place.content_digest].pop()
                if line != place.line:
                    moves.append((place.line, entry))
            elif place.start in reading.entries:
                self.add(number, file, reading.entries[place.start], place.content_digest)
            else:
                raise DamagedError("an entry is missing")
        self._connection.executemany("UPDATE entries SET line = ? WHERE number = ?", moves)
        for gone in old.values():
            for entry, _ in gone:
                self._remove(entry)
        refresh.save(self._connection, number, refresh.dump(reading.places))

    def clear(self, number: int) -> None:
        for (entry,) in self._connection.execute(
            "SELECT number FROM entries WHERE file = ?", (number,)
        ).fetchall():
            self._remove(entry)
        refresh.save(self._connection, number, "")

    def finish(self) -> None:
        self._connection.executemany("INSERT OR IGNORE INTO words VALUES (?)", zip(self._analyzer.words))
        self._wipe_removed_terms()
        self._hide_what_was_imported()
        link(self._connection)
        self._connection.execute("DELETE FROM remembered WHERE purpose = ?", (OVERVIEWS,))
        self._connection.execute("DELETE FROM remembered WHERE purpose GLOB ?", (f"{OF_HANDOFFS}*",))
        self._connection.execute("DELETE FROM totals")
        self._connection.execute(
            "INSERT INTO totals "
            "SELECT total(shape != ?), (SELECT count(*) FROM passages_docsize), avg(length) FROM entries",
            (Shape.LOOSE,),
        )

    def _insert(self, number: int, file: ListedFile, made: Rows) -> None:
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
        execute("DELETE FROM memos WHERE scope = ? AND subject = ?", (database.MemoScope.ENTRY, str(entry)))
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
