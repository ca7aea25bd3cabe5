"""The entries of some sources, as they are on disk now, with their secrets masked."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bmad_plus.base import files
from bmad_plus.base.paths import CONFIG
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import database
from bmad_plus.catalogue.database import IS_LISTED, Database, Values, among
from bmad_plus.catalogue.memo import Slot, memo
from bmad_plus.catalogue.refresh import refresh
from bmad_plus.notes import naming
from bmad_plus.notes.entry import Entry, Indexed, Level, NoteType, Shape, Status
from bmad_plus.sources import sources
from bmad_plus.sources.branch_lessons import BranchReader
from bmad_plus.sources.config import Config, read_config
from bmad_plus.sources.listing import FileProblem, ProblemKind
from bmad_plus.sources.sources import Scope, Source, SourceGroup, all_listed, level_of

if TYPE_CHECKING:
    from bmad_plus.catalogue.indexing import FileReader

# Each column has the name of the field of `Entry` or `Indexed` that it fills.
_ENTRY = f"""
    SELECT e.number, e.id, e.type, e.part AS level, f.name AS source_file, e.line, t.ref, e.title, t.text,
        e.date, e.status, e.shape, (SELECT id FROM entries WHERE number = e.replaced_by) AS replaced_by,
        e.shared_id, e.content_digest, t.is_masked, t.checksum, e.is_pinned, e.reviewed, t.columns,
        CASE e.part WHEN '{SourceGroup.BRANCHES}' THEN e.branch END AS branch
    FROM entries e JOIN files f ON f.number = e.file JOIN texts t ON t.entry = e.number"""
IN_FILE_ORDER = f"ORDER BY e.part = '{SourceGroup.BRAIN}', e.part = '{SourceGroup.BRANCHES}', f.name, e.line"
_NAME_LENGTH = 60


class Filters(NamedTuple):
    type: str | None = None
    since: str | None = None
    level: str | None = None
    with_archived: bool = False
    status: str | None = None

    @property
    def condition(self) -> str:
        """An SQL condition on the entry `e`. Its named parameters are the fields of these filters."""
        tests = {
            "e.type = :type": self.type,
            "e.date >= :since": self.since,
            f"(e.part = '{SourceGroup.BRAIN}') = (:level = '{Level.BRAIN}')": self.level,
            "e.status = :status": self.status,
            f"e.status IS NOT '{Status.ARCHIVED}'": not (self.with_archived or self.status),
        }
        return " AND ".join(test for test, is_given in tests.items() if is_given) or "1"


def path_for(workspace: Workspace, variant: str = "") -> Path:
    """Return the catalogue's file, named after the project's path. A clash would only cost a new index."""
    name = "".join(letter for letter in workspace.root.name if letter.isascii() and letter.isalnum())
    place = f"{workspace.root}\0{variant}"
    return workspace.cache / f"{name[:_NAME_LENGTH]}-{database.checksum(place):08x}{len(place):x}.sqlite"


class Catalogue(Database):
    def __init__(
        self, workspace: Workspace, scope: Scope, variant: str | None = "", is_quiet: bool = False
    ) -> None:
        """A project has one stored catalogue for each `variant`. With None, nothing is stored.

        Unless `scope` names the sources of the project's notes, all of them are read.
        """
        super().__init__(None if variant is None else path_for(workspace, variant))
        self.workspace, self.is_quiet = workspace, is_quiet
        self._given_scope, self._scope = scope, scope
        self._problems: list[FileProblem] = []
        self._warned: set[FileProblem] = set()

    def cover(self, scope: Scope) -> None:
        """Read these sources from now on, in place of those that were given before."""
        if scope != self._given_scope:
            self._given_scope = scope
            self.look_again()

    @property
    def groups(self) -> list[SourceGroup]:
        return sorted({SourceGroup.NOTES, *self._given_scope})

    @property
    def in_scope(self) -> str:
        """SQL that holds for each entry `e` that may be shown."""
        return f"e.part IN {among(self.groups)} AND NOT e.is_imported"

    @property
    def scope(self) -> Scope:
        return self.read_snapshot(lambda: self._scope)

    @property
    def config(self) -> Config:
        """The project's settings. They are kept as a memo, so that a hook need not load the YAML library."""

        def kept(read: Callable[[], Config], content: bytes) -> Any:
            inputs = f"{len(content)} {database.checksum(content)}"  # not a digest: hashlib is slow to load
            return memo(self, "config", read, file=CONFIG, inputs=inputs)

        return read_config(self.workspace, kept)

    @property
    def project_name(self) -> str:
        return self.config.values.get("name") or self.workspace.root.name

    def _refresh(self) -> None:
        self._scope, self._problems = self._given_scope, []
        if SourceGroup.NOTES not in self._scope:
            listed, problems = all_listed(self.workspace, self.config)
            self._scope = {SourceGroup.NOTES: [*sources.own(self.workspace), *listed]} | self._scope
            self._problems = [
                FileProblem(Level.PROJECT, CONFIG, problem, kind=ProblemKind.MALFORMED)
                for problem in problems
            ]
        if SourceGroup.BRANCHES in self._scope and self.config.reads_other_branches:
            self._scope = self._scope | {SourceGroup.BRANCHES: self._other_branches()}
        self._problems += refresh(self.connection, self.workspace, self._scope)
        for problem in self._problems:
            if not self.is_quiet and problem not in self._warned:
                self._warned.add(problem)
                self.workspace.warn(problem.warning)

    def _other_branches(self) -> list[Source]:
        reader, slot = BranchReader(self.workspace), Slot(self, "lessons", file=".git")
        if (stamp := reader.stamp()) is None:
            return []
        kept_stamp, survey = slot.read()
        if kept_stamp != stamp:
            survey = reader.survey(survey or {})
            if reader.is_complete:
                slot.write(stamp, survey)
        return reader.sources(survey)

    def index_changes(self) -> None:
        """Index at once what was just written, so that the next hook need not."""
        self.look_again()
        self.read_snapshot(lambda: None)

    def problems(self) -> list[FileProblem]:
        return self.read_snapshot(lambda: self._problems)

    def where(self, condition: str, values: Values = ()) -> list[Entry]:
        """Return the entries in scope that meet an SQL condition. Only this package writes such SQL."""
        return self._select(f"{self.in_scope} AND {condition}", values)

    def _select(self, condition: str, values: Values) -> list[Entry]:
        def read() -> list[Entry]:
            cursor = self.connection.execute(f"{_ENTRY} WHERE {condition} {IN_FILE_ORDER}", values)
            names = [column[0] for column in cursor.description]
            return [_entry(dict(zip(names, row, strict=True))) for row in cursor]

        return self.read_snapshot(read)

    def entries(self, filters: Filters) -> list[Entry]:
        return self.where(f"{IS_LISTED} AND {filters.condition}", filters._asdict())

    def numbered(self, numbers: Iterable[int]) -> list[Entry]:
        """Return the entries with these numbers, in the order given."""
        wanted = list(numbers)
        entries = self.where(f"e.number IN ({', '.join(map(str, wanted))})")
        found = {entry.indexed.number: entry for entry in entries}
        return [found[number] for number in wanted if number in found]

    def in_file(self, level: str, source_file: str) -> list[Entry]:
        in_level = Filters(level=level, with_archived=True)
        condition = f"e.file IN (SELECT number FROM files WHERE name = :name) AND {in_level.condition}"
        values = in_level._asdict() | {"name": os.fsencode(source_file)}
        return self.where(f"{IS_LISTED} AND {condition}", values)

    def with_id(self, entry_id: str) -> Entry | None:
        return next(iter(self.where("e.id = ?", (entry_id,))), None)

    def matching(self, wanted: str, is_candidate: Callable[[Entry], bool]) -> list[Entry]:
        """Return the entries that an id, or part of a title, may name."""
        values = naming.clues(wanted)
        condition = """(e.id = :text OR e.number IN (
            SELECT number FROM entries WHERE substr(id, 1, length(:prefix)) = :prefix
            UNION SELECT entry FROM names WHERE instr(spoken, :text) OR instr(spoken, :words)))"""
        # An entry that was imported is shown as its copy, but its own id still names it.
        by_id = f"e.part IN {among(set(self.groups) - {SourceGroup.BRANCHES})} AND e.id = :text"
        for test in (by_id, f"{self.in_scope} AND {condition}"):
            if found := naming.matching(list(filter(is_candidate, self._select(test, values))), wanted):
                return found
        if not naming.could_be_an_id(wanted):
            return []
        return naming.once_known_as(list(filter(is_candidate, self.where("1"))), wanted, self.unmasked_text)

    def unsettled_claims(self) -> Iterator[tuple[Entry, str, list[Entry]]]:
        """Yield each entry whose "Supersedes" retires nothing, with that claim and the entries it fits."""
        sql = "SELECT entry, unsettled FROM claims WHERE unsettled != '[]'"
        for number, unsettled in self.rows(sql):
            for entry in self.where(f"e.number = {number}"):
                yield from ((entry, claim, self.numbered(fits)) for claim, fits in json.loads(unsettled))

    def source_of(self, level: str, source_file: str) -> Source:
        sources = (source for part in self.scope.values() for source in part if source.level == level)
        return max((s for s in sources if s.holds(source_file)), key=lambda source: len(source.name))

    def path_of(self, level: str, source_file: str) -> Path:
        """Return where a file belongs. Only a source on disk has it there, so read it by `unmasked_text`."""
        return self.source_of(level, source_file).path_of(source_file)

    def unmasked_text(self, level: str, source_file: str) -> str:
        source = self.source_of(level, source_file)
        return files.decode(source.read(source_file), str(source.path_of(source_file))).text

    def masked_text(self, level: str, source_file: str) -> str:
        from bmad_plus.secrets import secrets

        return secrets.mask(self.unmasked_text(level, source_file))

    def reader(self, level: str, source_file: str) -> "FileReader":
        """Return a parser for versions of one file, which is quick where they match the catalogued one."""
        from bmad_plus.catalogue.indexing import FileReader

        source = self.source_of(level, source_file)
        return self.read_snapshot(lambda: FileReader(self.connection, source, source_file))


def _entry(row: dict[str, Any]) -> Entry:
    database.verify(row.pop("checksum"), *(row[name] for name in database.CHECKED_FIELDS))
    row.update(type=NoteType(row["type"]), shape=Shape(row["shape"]), level=level_of(row["level"]))
    row.update(source_file=os.fsdecode(row["source_file"]))
    row.update(columns=tuple(row["columns"].split("|")) if row["columns"] else ())
    row.update(is_masked=bool(row["is_masked"]), is_pinned=bool(row["is_pinned"]))
    indexed = Indexed(*map(row.pop, Indexed._fields))
    return Entry(**row, indexed=indexed)
