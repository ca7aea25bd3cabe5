"""Facts about many entries at once, mostly without their text: files, headlines, paths and handoffs."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, partial
from typing import Any, NamedTuple

from bmad_plus.base.text import composed
from bmad_plus.catalogue.catalogue import IN_FILE_ORDER, Catalogue, Filters
from bmad_plus.catalogue.database import IS_LISTED, among
from bmad_plus.catalogue.memo import memo
from bmad_plus.guards.rule import BANS, is_guard
from bmad_plus.notes.entry import KNOWLEDGE, RETIRED, Entry, Level, NoteType, Shape, Status
from bmad_plus.notes.references import Mention, MentionKind, NamedPath, covers_any, glob_patterns
from bmad_plus.sources.sources import SourceGroup, level_of

ANCHORS = "anchors"  # the purpose of the memo that holds the files to which an entry's paths lead
IS_CURRENT = f"{IS_LISTED} AND NOT e.is_imported AND coalesce(e.status, '') NOT IN {among(RETIRED)}"
_IN_NOTES = f"e.part = '{SourceGroup.NOTES}'"
_HEADLINE = "e.number, e.part, f.name, e.line, e.type, e.title, e.date, e.status, e.id, e.reviewed"
_WITH_FILES = "FROM entries e JOIN files f ON f.number = e.file"
_IS_ABOUT_CODE = f"{IS_CURRENT} AND e.type NOT IN ('{NoteType.SESSION}', '{NoteType.EVENT}')"


class FileFacts(NamedTuple):
    level: Level
    name: str
    digest: str
    size: int
    saved_at: float
    entries: int
    archived: int
    newest: str | None


class Headline(NamedTuple):
    """Enough of an entry to choose it and to name it."""

    number: int
    level: Level
    source_file: str
    line: int
    type: str
    title: str
    date: str | None
    status: str | None
    id: str
    reviewed: str | None


class SessionFacts(NamedTuple):
    number: int
    source_file: str
    date: str | None
    shape: str
    saved_at: float
    instant: float | None
    sequence: int | None
    branch: str | None  # None if it has no such key, and empty if it was written on no branch
    status: str | None

    @property
    def is_current(self) -> bool:
        return self.status not in RETIRED


def readable_files(catalogue: Catalogue) -> list[FileFacts]:
    rows = catalogue.rows(
        f"""SELECT f.part, f.name, f.digest, f.size, f.saved_at, count(e.number),
            count(CASE e.status WHEN '{Status.ARCHIVED}' THEN 1 END), max(e.date)
        FROM files f LEFT JOIN entries e ON e.file = f.number AND {IS_LISTED}
        WHERE f.part IN {among(catalogue.groups)} AND f.digest != ''
        GROUP BY f.number ORDER BY f.part = '{SourceGroup.BRAIN}', f.name"""
    )
    return [FileFacts(level_of(part), os.fsdecode(name), *rest) for part, name, *rest in rows]


def entry_counts(catalogue: Catalogue) -> list[tuple[str, str, int]]:
    """Count the entries of each type in each of the project's files."""
    rows = catalogue.rows(
        f"SELECT f.name, e.type, count(*) {_WITH_FILES} "
        f"WHERE {_IN_NOTES} AND {IS_LISTED} GROUP BY f.name, e.type"
    )
    return [(os.fsdecode(name), kind, count) for name, kind, count in rows]


def context_files(catalogue: Catalogue) -> dict[str, str]:
    """Return the project's files that tell its state, each with the digest of its content."""
    rows = catalogue.rows(
        f"SELECT DISTINCT f.name, f.digest {_WITH_FILES} "
        f"WHERE {_IN_NOTES} AND e.type = '{NoteType.CONTEXT}' AND {IS_LISTED} ORDER BY f.name"
    )
    return {os.fsdecode(name): digest for name, digest in rows if not os.path.isabs(name)}


def current_headings(catalogue: Catalogue, *types: NoteType) -> list[Headline]:
    return _current(catalogue, f"e.type IN {among(types)}")


def pinned(catalogue: Catalogue) -> list[Headline]:
    return _current(catalogue, "e.is_pinned")


def perhaps_guards(catalogue: Catalogue) -> list[Entry]:
    """Return the entries, retired ones too, that have the words of a guard's field."""
    fields = " OR ".join(f"t.text LIKE '%{name.replace(' ', '_')}%'" for name in BANS)
    return catalogue.where(f"(t.columns LIKE '%never%' OR t.text LIKE '%never%' AND ({fields}))")


def listed(catalogue: Catalogue, filters: Filters) -> list[Entry]:
    """Return the entries to list. An introduction is none, but whatever refuses must be seen."""
    condition = f"({IS_LISTED} OR t.text LIKE '%never%') AND {filters.condition}"
    found = catalogue.where(condition, filters._asdict())
    return [entry for entry in found if entry.shape != Shape.LOOSE or is_guard(entry)]


def projects_own_copies(catalogue: Catalogue) -> set[int]:
    """Return the brain's entries of which the project kept a copy. The copy says if they hold here."""
    rows = catalogue.rows(
        f"""SELECT e.number FROM entries e WHERE e.part = '{SourceGroup.BRAIN}'
        AND (e.type, e.title, coalesce(e.date, '')) IN (
            SELECT type, title, coalesce(date, '') FROM entries
            WHERE part = '{SourceGroup.NOTES}' AND status IS NOT '{Status.ARCHIVED}')"""
    )
    return {number for (number,) in rows}


def has_current_notes(catalogue: Catalogue) -> bool:
    groups = {SourceGroup.NOTES, SourceGroup.BRANCHES}.intersection(catalogue.groups)
    sql = f"SELECT 1 FROM entries e WHERE e.part IN {among(groups)} AND {IS_CURRENT} LIMIT 1"
    return bool(catalogue.rows(sql))


def current_mentions(catalogue: Catalogue) -> list[tuple[Headline, Mention]]:
    rows = catalogue.rows(
        f"SELECT m.kind, m.target, m.written, m.offset, {_HEADLINE} "
        "FROM mentions m CROSS JOIN entries e ON e.number = m.entry JOIN files f ON f.number = e.file "
        f"WHERE {catalogue.in_scope} AND {IS_CURRENT} {IN_FILE_ORDER}, m.rowid"
    )
    return [(_headline(*row[4:]), Mention(MentionKind(row[0]), *row[1:4])) for row in rows]


def names(catalogue: Catalogue) -> set[str]:
    """Return every heading, title and file name by which a note may be linked to."""
    rows = catalogue.rows(
        f"SELECT e.title, t.ref FROM entries e JOIN texts t ON t.entry = e.number WHERE {catalogue.in_scope}"
    )
    stems = (os.path.splitext(os.path.basename(file.name))[0] for file in readable_files(catalogue))
    return {*stems, *(name for row in rows for name in row)}


def replacements(catalogue: Catalogue) -> set[tuple[str, str]]:
    """Return the id of each superseded entry, with that of the entry that replaces it."""
    sql = "SELECT e.id, n.id FROM entries e JOIN entries n ON n.number = e.replaced_by"
    return set(catalogue.rows(f"{sql} WHERE {catalogue.in_scope}"))


def named_by(catalogue: Catalogue, numbers: Iterable[int]) -> dict[int, list[NamedPath]]:
    found = defaultdict(list)
    wanted = ", ".join(map(str, numbers))
    sql = f"SELECT entry, target, is_listed FROM paths WHERE entry IN ({wanted}) ORDER BY rowid"
    for number, target, is_listed in catalogue.rows(sql):
        found[number].append(NamedPath(target, bool(is_listed)))
    return found


def naming_any(catalogue: Catalogue) -> list[Entry]:
    """Return the current notes that name a path. A handoff only lists what it touched, and is left out."""
    return catalogue.where(f"{_IS_ABOUT_CODE} AND e.number IN (SELECT entry FROM paths)")


def named_paths(catalogue: Catalogue) -> list[tuple[str, str | None]]:
    """Return each path that the project's current notes name, with the date of the oldest such note."""
    return catalogue.rows(
        "SELECT p.target, min(e.date) FROM paths p JOIN entries e ON e.number = p.entry "
        f"WHERE p.leaf != '*' AND {_IN_NOTES} AND {_IS_ABOUT_CODE} GROUP BY p.target"
    )


def covers(catalogue: Catalogue, number: int, pattern: str, paths: list[str]) -> bool:
    """Do `covers_any` for a path that an entry names, keeping its glob's translation as a memo."""

    @cache
    def translate(glob: str) -> list[str]:
        return list(memo(catalogue, f"glob {glob!a}", partial(glob_patterns, glob), entry=number))

    return covers_any(pattern, paths, translate)


def perhaps_naming(catalogue: Catalogue, path: str) -> list[Entry]:
    """Return the notes that name the file, a folder above it or a glob that fits, or whose anchors do."""
    leaves, wanted = composed(path).lower().split("/"), [composed(path)]
    globs = catalogue.rows("SELECT entry, target FROM paths WHERE leaf = '*'")
    by_glob = ", ".join(str(number) for number, glob in globs if covers(catalogue, number, glob, wanted))
    by_leaf = f"SELECT entry FROM paths WHERE leaf IN ({', '.join('?' for _ in leaves)})"
    by_anchor = "SELECT subject FROM memos WHERE purpose = ? AND instr(value, ?)"
    condition = f"{_IS_ABOUT_CODE} AND (e.number IN ({by_leaf} UNION {by_anchor}) OR e.number IN ({by_glob}))"
    return catalogue.where(condition, [*leaves, ANCHORS, json.dumps(path)])


def rules(catalogue: Catalogue) -> dict[int, int]:
    """Return the firmness of each entry that is worded as a rule, by its number."""
    return dict(catalogue.rows("SELECT number, firmness FROM entries WHERE firmness"))


def quotes_under(catalogue: Catalogue, words: Iterable[str]) -> list[tuple[int, str, str]]:
    """Return the quotes that are stored under these words, each after its note's number and title."""
    return catalogue.rows(
        "SELECT e.number, e.title, q.quote FROM quotes q CROSS JOIN entries e ON e.number = q.entry "
        f"WHERE q.word IN (SELECT value FROM json_each(?)) AND {catalogue.in_scope} AND {IS_CURRENT}",
        (json.dumps(list(words)),),
    )


def titled_with(catalogue: Catalogue, text: str) -> list[tuple[int, str]]:
    """Return the number and title of each current note whose title has the text."""
    return catalogue.rows(
        "SELECT e.number, e.title FROM entries e WHERE instr(lower(e.title), lower(?)) "
        f"AND e.type IN {among(KNOWLEDGE)} AND {catalogue.in_scope} AND {IS_CURRENT}",
        (text,),
    )


def sessions(catalogue: Catalogue) -> list[SessionFacts]:
    """Return the handoffs inside the project, archived ones too. A folder outside may tell of other work."""
    rows = catalogue.rows(
        f"""SELECT e.number, f.name, e.date, e.shape, f.saved_at, e.instant, e.sequence, e.branch, e.status
        FROM entries e JOIN files f ON f.number = e.file
        WHERE {_IN_NOTES} AND e.type = '{NoteType.SESSION}' AND {IS_LISTED}
        AND NOT e.is_imported AND lower(CAST(f.name AS TEXT)) NOT LIKE '%/readme.md' {IN_FILE_ORDER}"""
    )
    found = (SessionFacts(number, os.fsdecode(name), *rest) for number, name, *rest in rows)
    return [facts for facts in found if not os.path.isabs(facts.source_file)]


def _current(catalogue: Catalogue, condition: str) -> list[Headline]:
    rows = catalogue.rows(
        f"SELECT {_HEADLINE} {_WITH_FILES} "
        f"WHERE {catalogue.in_scope} AND {condition} AND {IS_CURRENT} {IN_FILE_ORDER}"
    )
    return [_headline(*row) for row in rows]


def _headline(number: int, part: str, name: bytes, *rest: Any) -> Headline:
    return Headline(number, level_of(part), os.fsdecode(name), *rest)
