"""Parse note files, and add and remove their entries in the catalogue's tables. Secrets are masked here."""

import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import encodable
from bmad_plus.catalogue import database
from bmad_plus.catalogue.database import IS_LISTED, POSITION_BITS, DamagedError, among
from bmad_plus.catalogue.fulltext import any_term, split_passages
from bmad_plus.formats.markdown import scan
from bmad_plus.guards import rule
from bmad_plus.language import terms
from bmad_plus.language.words import firmness
from bmad_plus.notes import fields, handoff, ids, naming, quotes, references, supersedes
from bmad_plus.notes.entry import KNOWLEDGE, RETIRED, Entry, NoteType, Shape, Status
from bmad_plus.notes.reader import incremental, parse
from bmad_plus.notes.reader.incremental import EntrySpan, Reading
from bmad_plus.notes.supersedes import Target
from bmad_plus.secrets import secrets
from bmad_plus.sources import listing
from bmad_plus.sources.listing import ListedFile
from bmad_plus.sources.sources import Source, SourceGroup

_PAGE_CACHE_KIB = 16 * 1024
_FEWEST_SPANS_KEPT = 20  # a file with fewer entries is quickly parsed whole
_TABLES_BY_ENTRY = ("texts", "names", "claims", "mentions", "origins", "paths", "quotes")
_ID = regex(r" \(id ([0-9a-f]{10})\)")
_TARGET = "e.number, e.type, e.part, e.file, e.date"


class FileReader:
    """Parses versions of one file. It keeps where the entries stood, and parses only what changed."""

    def __init__(self, connection: sqlite3.Connection, source: Source, name: str) -> None:
        self.name, self._source = source.name_in_git(name), source
        self._spans: list[EntrySpan] = []
        sql = "SELECT spans, checksum FROM layouts JOIN files ON number = file WHERE part = ? AND name = ?"
        for spans, checksum in connection.execute(sql, (source.group, os.fsencode(name))):
            database.verify(checksum, spans)
            self._spans = list(map(EntrySpan._make, json.loads(spans)))

    def read(self, text: str) -> Reading:
        reading = incremental.read(text, self._spans, self.parse)
        self._spans = reading.spans
        return reading

    def parse(self, text: str) -> list[Entry]:
        source = self._source
        if source.is_foreign and listing.is_list_of_links(self.name.rpartition("/")[2], text):
            return []
        return parse.parse(text, self.name, source.level, with_loose=True, hints=source.hints)


class Writer:
    """Changes the catalogue within the caller's transaction. Call `finish` last."""

    def __init__(self, connection: sqlite3.Connection, progress: Callable[[int], None]) -> None:
        """`progress` gets the size of each entry that is added."""
        self._connection, self._execute, self._progress = connection, connection.execute, progress
        self._analyzer = terms.Analyzer()
        self._removed_terms: set[str] = set()
        self._removed = terms.Analyzer()  # gathers the words of removed entries
        connection.execute(f"PRAGMA cache_size = -{_PAGE_CACHE_KIB}")

    def add(
        self, file_number: int, file: ListedFile, unmasked: Entry, content_digest: str | None = None
    ) -> None:
        entry = parse.masked(unmasked)
        # A file's name can hold bytes that are no text, and a title can come from it.
        entry = entry._replace(ref=encodable(entry.ref), title=encodable(entry.title))
        marks = fields.read_marks(entry.text)
        searched_title = encodable(f"{_searched_title(entry)} {marks.keywords}")
        title_terms, *passages = _analyze(self._analyzer, searched_title, entry.text)
        front = scan(entry.text).front if entry.type == NoteType.SESSION else {}
        order = handoff.order_of(front) if front else None
        row = self._insert(
            "entries",
            file=file_number,
            part=file.source.group,
            line=entry.line,
            content_digest=content_digest or incremental.content_digest_of(unmasked),
            id=entry.id,
            shared_id=entry.shared_id,
            type=entry.type,
            shape=entry.shape,
            date=entry.date,
            title=entry.title,
            own_status=entry.status,
            status=entry.status,
            length=sum(map(len, passages)),
            passage_count=len(passages),
            instant=order.instant if order else None,
            sequence=order.sequence if order else None,
            branch=file.source.branch or handoff.branch_of(front),
            is_pinned=marks.is_pinned,
            reviewed=marks.reviewed,
            firmness=firmness(entry.title, entry.text),
        )
        self._insert(
            "texts",
            entry=row,
            ref=entry.ref,
            searched_title=searched_title,
            text=entry.text,
            columns=secrets.mask("|".join(entry.columns)) if entry.columns else "",
            is_masked=entry.text != unmasked.text,
            checksum=database.checksum(*(getattr(entry, name) for name in database.CHECKED_FIELDS)),
        )
        for position, body in enumerate(passages):
            title = "" if position else " ".join(title_terms)
            self._insert(
                "passages", rowid=(row << POSITION_BITS) + position, title=title, body=" ".join(body)
            )
        self._add_references(row, entry, file.source, marks.files)
        self._progress(len(entry.text))

    def _add_references(self, row: int, entry: Entry, source: Source, listed_paths: tuple[str, ...]) -> None:
        """Store what the entry is called, and what it names: other entries, its original, links and paths."""
        cited = encodable("\n".join(supersedes.names(entry)))
        self._insert("names", entry=row, spoken=naming.searchable_names(entry), cited=cited)
        if entry.claims:
            self._insert("claims", entry=row, claims=secrets.mask("\n".join(entry.claims)))
        if source.is_foreign:
            self._insert("origins", entry=row, fingerprint=ids.fingerprint(entry.text), is_copy=False)
        elif source.is_writable and (original := ids.copied_from(entry.text)):
            self._insert("origins", entry=row, fingerprint=original, is_copy=True)
        prose = rule.without_fields(entry.text)  # a guard may name a file so that it never exists
        for mention in references.find_mentions(prose):
            self._insert("mentions", entry=row, **mention._asdict())
        for path in references.find_paths(prose, listed_paths):
            self._insert("paths", entry=row, target=path.target, leaf=path.leaf, is_listed=path.is_listed)
        for quote in quotes.find_quotes(entry.text) if entry.type in KNOWLEDGE else ():
            self._insert("quotes", entry=row, quote=quote, word=quotes.lookup_word(quote))

    def replace_notes(self, file_number: int, file: ListedFile, text: str) -> None:
        """Index a file's new text. Entries that read as before keep their rows."""
        reading = FileReader(self._connection, file.source, file.name).read(text)
        old = defaultdict(list)
        sql = "SELECT content_digest, number, line FROM entries WHERE file = ?"
        for known, entry, line in self._execute(sql, (file_number,)):
            old[known].append((entry, line))
        for place in reading.spans:
            if old[place.content_digest]:
                entry, line = old[place.content_digest].pop()
                if line != place.line:
                    self._execute("UPDATE entries SET line = ? WHERE number = ?", (place.line, entry))
            elif place.start in reading.entries:
                self.add(file_number, file, reading.entries[place.start], place.content_digest)
            else:
                raise DamagedError("an entry is missing")
        for gone in old.values():
            for entry, _ in gone:
                self._remove(entry)
        self._keep_spans(file_number, reading.spans)

    def clear(self, file_number: int) -> None:
        sql = "SELECT number FROM entries WHERE file = ?"
        for (entry,) in self._execute(sql, (file_number,)).fetchall():
            self._remove(entry)
        self._keep_spans(file_number, [])

    def finish(self) -> None:
        self._connection.executemany("INSERT OR IGNORE INTO words VALUES (?)", zip(self._analyzer.words))
        self._wipe_removed_terms()
        self._drop_removed_words()
        self._hide_what_was_imported()
        _link_replacements(self._connection)
        self._execute("DELETE FROM totals")
        sums = f"count(*), sum({IS_LISTED}), sum(passage_count), sum(length)"
        self._execute(f"INSERT INTO totals SELECT part, {sums} FROM entries e GROUP BY part")

    def _insert(self, table: str, **values: object) -> int:
        sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        return self._execute(sql, tuple(values.values())).lastrowid or 0

    def _keep_spans(self, file_number: int, spans: list[EntrySpan]) -> None:
        self._execute("DELETE FROM layouts WHERE file = ?", (file_number,))
        if len(spans) >= _FEWEST_SPANS_KEPT:
            text = json.dumps(spans, separators=(",", ":"))
            self._insert("layouts", file=file_number, spans=text, checksum=database.checksum(text))

    def _remove(self, entry: int) -> None:
        self._removed_terms.update(*self._terms_of(entry, self._removed))
        self._execute("DELETE FROM memos WHERE subject = ?", (entry,))
        self._execute("DELETE FROM entries WHERE number = ?", (entry,))
        for table in _TABLES_BY_ENTRY:
            self._execute(f"DELETE FROM {table} WHERE entry = ?", (entry,))
        bounds = (entry << POSITION_BITS, (entry + 1) << POSITION_BITS)
        self._execute("DELETE FROM passages WHERE rowid >= ? AND rowid < ?", bounds)

    def _hide_what_was_imported(self) -> None:
        """Hide each entry of another tool's source, or of another branch, of which there is a nearer copy."""
        self._execute("UPDATE entries SET is_imported = 0 WHERE is_imported")
        self._execute(
            "UPDATE entries SET is_imported = 1 WHERE number IN (SELECT entry FROM origins "
            "WHERE NOT is_copy AND fingerprint IN (SELECT fingerprint FROM origins WHERE is_copy))"
        )
        self._execute(
            "UPDATE entries SET is_imported = 1 WHERE part = ?1 AND EXISTS (SELECT 1 FROM entries other "
            "WHERE other.id = entries.id AND (other.part != ?1 OR other.branch < entries.branch))",
            (SourceGroup.BRANCHES,),
        )

    def _wipe_removed_terms(self) -> None:
        """Compact the search index if a term left the notes. It would linger, and may be a password."""
        sql = "SELECT 1 FROM passages WHERE passages MATCH ? LIMIT 1"
        if not all(self._execute(sql, (any_term([term]),)).fetchone() for term in self._removed_terms):
            self._execute("INSERT INTO passages (passages) VALUES ('optimize')")

    def _drop_removed_words(self) -> None:
        """Delete the words that no entry has any more, so that no typo is mended to one of them."""
        remaining, seen = self._analyzer, set()
        sql = f"SELECT rowid >> {POSITION_BITS} FROM passages WHERE passages MATCH ?"
        for word in self._removed.words - remaining.words:
            for (entry,) in self._execute(sql, (any_term(remaining.stems(word)),)):
                if word in remaining.words:
                    break
                if entry not in seen:
                    seen.add(entry)
                    self._terms_of(entry, remaining)
        gone = self._removed.words - remaining.words
        self._connection.executemany("DELETE FROM words WHERE word = ?", zip(gone))

    def _terms_of(self, entry: int, analyzer: terms.Analyzer) -> list[list[str]]:
        """Analyze a stored entry again, which also leaves its words with the analyzer."""
        row = self._execute("SELECT searched_title, text FROM texts WHERE entry = ?", (entry,)).fetchone()
        return _analyze(analyzer, *row) if row else []


def _analyze(analyzer: terms.Analyzer, title: str, text: str) -> list[list[str]]:
    """Return the terms of an entry's title, and then those of each of its passages."""
    language = terms.language_of(text)
    return [analyzer.terms(part, language) for part in (title, *split_passages(text))]


def _searched_title(entry: Entry) -> str:
    """Return the title to index. A bullet or a row has none: its title is only the start of its text."""
    if entry.shape == Shape.FILE:
        stem = entry.source_file.rpartition("/")[2].rpartition(".")[0]
        return f"{entry.title} {stem}"
    return entry.title if entry.shape == Shape.SECTION else ""


def _link_replacements(connection: sqlite3.Connection) -> None:
    """Link each entry to its successor, whichever of the two says so, and mark it as superseded."""
    connection.execute(
        "UPDATE entries SET replaced_by = NULL, status = own_status WHERE replaced_by IS NOT NULL"
    )
    claimants = connection.execute(
        f"SELECT {_TARGET}, c.claims FROM claims c JOIN entries e ON e.number = c.entry "
        "JOIN files f ON f.number = e.file ORDER BY f.name, e.line"
    ).fetchall()
    retired = connection.execute(
        f"SELECT {_TARGET}, t.text FROM entries e JOIN texts t ON t.entry = e.number "
        f"WHERE e.own_status IN {among((Status.SUPERSEDED, Status.DEPRECATED))}"
    )
    # The date is left out, since it would rule out every later entry.
    succeeded = {
        Target(*target)._replace(date=None): said
        for (*target, text) in retired
        if (said := supersedes.successor_claims(text))
    }
    if not claimants and not succeeded:
        return
    by_name = defaultdict(list)
    sql = f"""SELECT {_TARGET}, n.cited FROM names n JOIN entries e ON e.number = n.entry
        JOIN files f ON f.number = e.file WHERE n.cited != '' AND NOT e.is_imported ORDER BY f.name, e.line"""
    for *target, names in connection.execute(sql):
        for name in names.split("\n"):
            by_name[name].append(Target(*target))
    for target, said in succeeded.items():
        if new := next(supersedes.replaced(target, said, by_name.__getitem__), None):
            connection.execute("UPDATE entries SET replaced_by = ? WHERE number = ?", (new, target.id))
    update = (
        f"UPDATE entries SET replaced_by = ?, status = CASE WHEN own_status IN {among(RETIRED)} "
        f"THEN own_status ELSE '{Status.SUPERSEDED}' END WHERE number = ? AND part = ?"
    )
    for number, kind, group, file, day, claims in claimants:
        old, in_words = [], []
        for claim in claims.split("\n"):
            # The tool adds the old entry's id to a claim if it cannot edit that entry.
            if (cited := _ID.search(claim)) and by_name[cited[1]]:
                old += [target[0] for target in by_name[cited[1]]]
            else:
                in_words.append(_ID.sub("", claim))
        fits = dict(supersedes.resolve(Target(number, kind, group, file, day), in_words, by_name.__getitem__))
        old += [fitting[0].id for fitting in fits.values() if len(fitting) == 1]
        unsettled = json.dumps(_unsettled(fits))
        connection.execute("UPDATE claims SET unsettled = ? WHERE entry = ?", (unsettled, number))
        connection.executemany(update, [(number, other, group) for other in old if other != number])


def _unsettled(fits: dict[str, list[Target]]) -> list[tuple[str, list[str | int]]]:
    """Return the claims that fit no entry or several. A wrapped one is read two ways, and counts once."""
    firsts = [claim for claim in fits if not any(claim.startswith(f"{other} ") for other in fits)]
    settled = [claim for claim, fitting in fits.items() if len(fitting) == 1]
    left = (claim for claim in firsts if not any(other.startswith(claim) for other in settled))
    return [(claim, [target.id for target in fits[claim]]) for claim in left]
