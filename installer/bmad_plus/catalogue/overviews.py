"""Facts about many entries at once, without their text."""

import os
from typing import NamedTuple

from bmad_plus.catalogue.catalogue import IN_FILE_ORDER, Catalogue
from bmad_plus.catalogue.schema import among
from bmad_plus.notes.entry import RETIRED, Level, NoteType, Shape, Status
from bmad_plus.notes.references import Mention, MentionKind
from bmad_plus.sources.sources import SourceGroup, level_of

IS_CURRENT = (
    f"e.shape != '{Shape.LOOSE}' AND NOT e.is_imported AND coalesce(e.status, '') NOT IN {among(RETIRED)}"
)
_HEADING = "e.number, e.part, f.name, e.line, e.type, e.title, e.date, e.status, e.id, e.reviewed"
_WITH_FILES = "FROM entries e JOIN files f ON f.number = e.file"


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


def readable_files(catalogue: Catalogue) -> list[FileFacts]:
    rows = catalogue.database.rows(
        f"""SELECT f.part, f.name, f.digest, f.size, f.saved_at, count(e.number),
            count(CASE e.status WHEN '{Status.ARCHIVED}' THEN 1 END), max(e.date)
        FROM files f LEFT JOIN entries e ON e.file = f.number AND e.shape != '{Shape.LOOSE}'
        WHERE f.part IN {among(catalogue.scope)} AND f.digest != ''
        GROUP BY f.number ORDER BY f.part = '{SourceGroup.BRAIN}', f.name"""
    )
    return [FileFacts(level_of(part), os.fsdecode(name), *rest) for part, name, *rest in rows]


def entry_counts(catalogue: Catalogue) -> list[tuple[str, str, int]]:
    """How many entries of each type the project's files have."""
    rows = catalogue.database.rows(
        f"SELECT f.name, e.type, count(*) {_WITH_FILES} "
        f"WHERE e.part = '{SourceGroup.NOTES}' AND e.shape != '{Shape.LOOSE}' GROUP BY e.file, e.type"
    )
    return [(os.fsdecode(name), kind, count) for name, kind, count in rows]


def context_files(catalogue: Catalogue) -> dict[str, str]:
    """The project's files that tell its state, each with the digest of its content."""
    rows = catalogue.database.rows(
        f"SELECT DISTINCT f.name, f.digest {_WITH_FILES} "
        f"WHERE e.part = '{SourceGroup.NOTES}' AND e.type = '{NoteType.CONTEXT}' AND e.shape != '{Shape.LOOSE}' "
        "ORDER BY f.name"
    )
    return {os.fsdecode(name): digest for name, digest in rows if not os.path.isabs(name)}


def current_headings(catalogue: Catalogue, *types: NoteType) -> list[Headline]:
    return _current(catalogue, f"e.type IN {among(types)}")


def pinned(catalogue: Catalogue) -> list[Headline]:
    return _current(catalogue, "e.is_pinned")


def _current(catalogue: Catalogue, condition: str) -> list[Headline]:
    rows = catalogue.database.rows(
        f"SELECT {_HEADING} {_WITH_FILES} "
        f"WHERE {catalogue.in_scope} AND {condition} AND {IS_CURRENT} {IN_FILE_ORDER}"
    )
    names = {name: os.fsdecode(name) for name in {row[2] for row in rows}}
    return [Headline(number, level_of(part), names[name], *rest) for number, part, name, *rest in rows]


def projects_own_copies(catalogue: Catalogue) -> set[int]:
    """The brain's entries of which the project kept a copy. That copy says whether they still hold here."""
    rows = catalogue.database.rows(
        f"""SELECT e.number FROM entries e WHERE e.part = '{SourceGroup.BRAIN}'
        AND (e.type, e.title, coalesce(e.date, '')) IN (
            SELECT type, title, coalesce(date, '') FROM entries
            WHERE part = '{SourceGroup.NOTES}' AND status IS NOT '{Status.ARCHIVED}')"""
    )
    return {number for (number,) in rows}


def has_current_notes(catalogue: Catalogue) -> bool:
    sql = f"SELECT 1 FROM entries e WHERE e.part = '{SourceGroup.NOTES}' AND {IS_CURRENT} LIMIT 1"
    return bool(catalogue.database.rows(sql))


def current_mentions(catalogue: Catalogue) -> list[tuple[Headline, Mention]]:
    rows = catalogue.database.rows(
        f"SELECT m.kind, m.target, m.written, m.offset, {_HEADING} "
        "FROM mentions m CROSS JOIN entries e ON e.number = m.entry JOIN files f ON f.number = e.file "
        f"WHERE {catalogue.in_scope} AND {IS_CURRENT} {IN_FILE_ORDER}, m.rowid"
    )
    return [
        (
            Headline(number, level_of(part), os.fsdecode(name), *rest),
            Mention(MentionKind(kind), target, written, offset),
        )
        for kind, target, written, offset, number, part, name, *rest in rows
    ]


def names(catalogue: Catalogue) -> set[str]:
    """Every heading, title and file name by which a note may be linked to."""
    rows = catalogue.database.rows(
        f"SELECT e.title, t.ref FROM entries e JOIN texts t ON t.entry = e.number WHERE {catalogue.in_scope}"
    )
    stems = (os.path.splitext(os.path.basename(file.name))[0] for file in readable_files(catalogue))
    return {*stems, *(name for row in rows for name in row)}


def replacements(catalogue: Catalogue) -> set[tuple[str, str]]:
    """The id of each superseded entry, with that of the entry that replaces it."""
    sql = "SELECT e.id, n.id FROM entries e JOIN entries n ON n.number = e.replaced_by"
    return set(catalogue.database.rows(f"{sql} WHERE {catalogue.in_scope}"))
