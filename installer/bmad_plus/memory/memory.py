"""The one door to a project's notes, for the command line, the hooks and the MCP server.

Whatever comes out has its likely secrets masked, since a model may read it. `replies` shapes it as JSON.
Each method imports its own workflow: start-up is most of what a command costs.

Find the one entry that a user names.

Turn the paths that a user or an assistant gives into paths from the project's root.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from bmad_plus.base import paths, preferences
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import shorten
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue.catalogue import Catalogue, Filters, open_catalogue
from bmad_plus.notes import entry
from bmad_plus.notes.entry import Entry, Level, NoteType, Shape
from bmad_plus.sources import sources
from bmad_plus.sources.config import Config, read_config
from bmad_plus.sources.sources import SourceGroup

if TYPE_CHECKING:
    from bmad_plus.brain.detect import Brain
    from bmad_plus.memory.add import Added
    from bmad_plus.memory.brief.budget import Brief
    from bmad_plus.memory.browse import Overview
    from bmad_plus.memory.consolidate import Proposal
    from bmad_plus.memory.edit import Correction, Edited, Opened
    from bmad_plus.memory.export import Export
    from bmad_plus.memory.handoffs.write import Report, Written
    from bmad_plus.memory.importing import Copy, Import
    from bmad_plus.memory.manage_sources import Described
    from bmad_plus.memory.promote import Promotion
    from bmad_plus.memory.redact.plan import Redaction
    from bmad_plus.memory.reminders import Reminder
    from bmad_plus.memory.status.entries import Health
    from bmad_plus.notes.compose import Draft
    from bmad_plus.search.meaning.vectors import Progress
    from bmad_plus.search.recall import Answer


def _has_chosen_a_model() -> bool:
    try:
        return bool(preferences.read().get("model"))
    except UnreadableError:
        return True  # perhaps: the search then says what is wrong, and answers by words


class Memory:
    """One command's session with a project's notes. Nothing is read until it is asked for."""

    def __init__(self, workspace: Workspace, portfolio: Brain | None = None) -> None:
        """`portfolio` stands in for the project's own brain."""
        self.workspace, self._portfolio = workspace, portfolio
        self._catalogue: Catalogue | None = None
        self._opened_for: object = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the catalogue. The next call of `catalogue` opens it again."""
        if self._catalogue:
            self._catalogue.database.close()
        self._catalogue = None

    @cached_property
    def config(self) -> Config:
        return read_config(self.workspace)

    def catalogue(self, *more: SourceGroup, is_quiet: bool = False) -> Catalogue:
        """Return the catalogue of the project's notes, and of `more`.

        The session has one connection, so asking for other groups closes the catalogue returned before.
        """
        if self._catalogue is None or self._opened_for != (more, is_quiet):
            self.close()
            self._catalogue, self._opened_for = self._open(*more, is_quiet=is_quiet), (more, is_quiet)
        return self._catalogue

    def everyday_catalogue(self) -> Catalogue:
        """Return the catalogue for briefs and reminders. It leaves out a brain that can be a whole vault."""
        from bmad_plus.brain.detect import GLOBAL

        is_vault = self.brain and self.brain.type != GLOBAL
        return self.catalogue() if is_vault else self.catalogue(SourceGroup.BRAIN)

    @contextmanager
    def locked(self, unless: bool = False) -> Iterator[None]:
        """Hold the project's write lock, and see whatever was written before it was taken."""
        with self.workspace.locked(unless):
            if self._catalogue:
                self._catalogue.look_again()
            yield

    @cached_property
    def brain(self) -> Brain | None:
        from bmad_plus.brain import detect

        return self._portfolio or detect.in_use(self.workspace)

    def _open(self, *more: SourceGroup, is_quiet: bool = False) -> Catalogue:
        """The project's notes, and the other parts that are named."""
        scope: sources.Scope = {}
        if SourceGroup.JOURNAL in more:
            scope |= sources.of_journal(self.workspace)
        if SourceGroup.BRAIN in more:
            scope |= sources.of_brain(self.brain and self.brain.path)
        return open_catalogue(
            self.workspace, scope, str(self._portfolio.path) if self._portfolio else "", is_quiet
        )

    def _open_unasked(self) -> Catalogue:
        """For what is shown unasked. A portfolio brain can be a whole vault, and is left out."""
        from bmad_plus.brain.detect import GLOBAL

        return self._open() if self.brain and self.brain.type != GLOBAL else self._open(SourceGroup.BRAIN)

    def brief(self, budget: int, shown: Collection[str] = ()) -> Brief:
        """Of the notes whose ids are in `shown`, it gives only the titles."""
        from bmad_plus.base import git, meanwhile

        wait_for_git = meanwhile.start(lambda: git.state(self.workspace.checkout))
        from bmad_plus.memory.brief.compose import compose

        in_git = wait_for_git()  # before the catalogue, which may fork
        with self._open_unasked() as catalogue:
            return compose(catalogue, self.brain, in_git, budget, shown)

    def for_prompt(self, prompt: str, shown: Collection[str]) -> list[Reminder]:
        from bmad_plus.memory import reminders

        with self._open_unasked() as catalogue:
            return catalogue.read_snapshot(lambda: reminders.for_prompt(catalogue, prompt, shown))

    def for_files(self, files: list[str], shown: Collection[str]) -> list[Reminder]:
        from bmad_plus.memory import reminders

        with self._open_unasked() as catalogue:
            return catalogue.read_snapshot(lambda: reminders.for_files(catalogue, files, shown))

    def prepare(self) -> None:
        """Do now the slow work that a hook does not wait for."""
        from bmad_plus.catalogue import queries

        with self._open_unasked() as catalogue:
            _with_paths(catalogue, queries.naming_any(catalogue))

    def paths_from_root(self, given: Iterable[str]) -> list[str]:

        return [checked(self.workspace, path) for path in given]

    def changed_files(self, ref: str | None) -> list[str]:
        from bmad_plus.memory import reminders

        return reminders.changed_files(self.workspace, ref)

    def about(self, paths: list[str]) -> list[Entry]:
        from bmad_plus.memory import reminders

        with self._open_unasked() as catalogue:
            return reminders.notes_on(catalogue, paths)

    def recall(
        self,
        query: str,
        limit: int,
        filters: Filters,
        evidence_about: list[str] | None = None,
        with_meaning: bool | None = None,
    ) -> Answer:
        """With `evidence_about`, receipts count: those about these paths, or all if it names none.

        Unless `with_meaning` says otherwise, meaning counts if the user has chosen a model.
        """
        from bmad_plus.search.recall import recall

        if with_meaning is None:
            with_meaning = _has_chosen_a_model()
        labels = None
        if evidence_about is not None:
            from bmad_plus.evidence import receipts

            labels = receipts.labels(self.workspace, evidence_about)
        with self._open(SourceGroup.JOURNAL, SourceGroup.BRAIN) as catalogue:
            answer = recall(catalogue, query, limit, filters, labels, with_meaning)
            entries = _with_paths(catalogue, [result.entry for result in answer.results])
        results = [
            result._replace(entry=entry) for result, entry in zip(answer.results, entries, strict=True)
        ]
        if events := [result.entry for result in results if result.entry.type == NoteType.EVENT]:
            from bmad_plus.evidence import journal

            records = journal.records_of(self.workspace, events)
            results = [result._replace(event=records.get(result.entry.id)) for result in results]
        return answer._replace(results=results)

    def embed(self, model: str, encode: Callable[[str], bytes]) -> Progress:
        from bmad_plus.search.meaning import vectors

        with self._open(SourceGroup.JOURNAL, SourceGroup.BRAIN) as catalogue:
            return vectors.fill(catalogue, model, encode)

    def forget_vectors(self) -> int:
        """Call it after a redaction. It removes the vectors of all text that the notes no longer hold."""
        from bmad_plus.search.meaning import vectors

        with self._open(SourceGroup.JOURNAL, SourceGroup.BRAIN, is_quiet=True) as catalogue:
            return vectors.forget(catalogue)

    def entries(self, filters: Filters) -> list[Entry]:
        if filters.status:
            from bmad_plus.notes import status

            filters = filters._replace(status=status.of_field(filters.status) or filters.status)
        with self._open() if filters.level == Level.PROJECT else self._open(SourceGroup.BRAIN) as catalogue:
            return catalogue.read_snapshot(lambda: _with_paths(catalogue, catalogue.entries(filters)))

    def patterns_to_score(self) -> list[Entry]:
        """The project's patterns, once any score that a crash left behind has followed its new title."""
        from bmad_plus.memory import attempts

        if attempts.load(self.workspace, "edit"):
            from bmad_plus.memory import edit

            with self.workspace.locked(), self._open() as catalogue:
                edit.finish_retitling(catalogue)
        return self.entries(Filters(NoteType.PATTERN, level=Level.PROJECT, with_archived=True))

    def show(self, wanted: str) -> Entry:

        with self._open(SourceGroup.JOURNAL, SourceGroup.BRAIN) as catalogue:
            return catalogue.read_snapshot(lambda: _with_paths(catalogue, [anything(catalogue, wanted)]))[0]

    def last_handoff(self) -> Entry | None:
        from bmad_plus.memory.handoffs import history

        with self._open() as catalogue:
            handoff = history.last_handoff(catalogue)
        return handoff.entry if handoff else None

    def overview(self) -> Overview:
        from bmad_plus.memory import browse

        with self._open(SourceGroup.BRAIN) as catalogue:
            return browse.gather(catalogue, self.brain)

    def status(self) -> Health:
        from bmad_plus.brain import detect
        from bmad_plus.memory.status import entries

        if self._portfolio is None:  # with no warning, since the report says what is wrong with it
            self.brain = detect.choose(self.workspace)[0]
        with self._open(SourceGroup.BRAIN, is_quiet=True) as catalogue:
            return entries.examine(catalogue, self.brain)

    def add(self, draft: Draft, dry_run: bool = False) -> Added:
        from bmad_plus.memory import code_links
        from bmad_plus.memory.add import add
        from bmad_plus.notes.reader import parse

        with self._open() as catalogue:
            added = add(catalogue, draft, dry_run)
            return added._replace(entry=code_links.of_unsaved(catalogue, parse.masked(added.entry)))

    def archive(self, wanted: str) -> tuple[Entry, bool]:
        from bmad_plus.memory.archive import archive

        with self._open() as catalogue:
            entry, is_done_now = archive(catalogue, wanted)
            return _with_paths(catalogue, [entry])[0], is_done_now

    def restore(self, wanted: str) -> tuple[Entry, bool]:
        from bmad_plus.memory.archive import restore

        with self._open() as catalogue:
            entry, is_done_now = restore(catalogue, wanted)
            return _with_paths(catalogue, [entry])[0], is_done_now

    def edit(self, wanted: str, request: Correction, dry_run: bool = False) -> Edited:
        from bmad_plus.memory import code_links, edit

        with self._open() as catalogue:
            edited = edit.edit(catalogue, wanted, request, dry_run)
            return edited._replace(entry=code_links.of_unsaved(catalogue, edited.entry))

    def for_the_editor(self, wanted: str) -> Opened:
        """The one thing that comes out unmasked. It is for the user's editor, and is never printed."""
        from bmad_plus.memory import edit

        with self._open() as catalogue:
            return edit.for_the_editor(catalogue, wanted)

    def redaction(self, text: str) -> Redaction:
        """What redacting the text would do. Nothing is written."""
        from bmad_plus.memory.redact import erase, plan

        return plan.prepare(self.workspace, self.brain, erase.Secret(text))

    def redact(self, text: str) -> Redaction:
        from bmad_plus.memory.redact import erase, plan

        return plan.redact(self.workspace, self.brain, erase.Secret(text), self.forget_vectors)

    def confirm(self, wanted: list[str], dry_run: bool = False) -> list[Entry]:
        from bmad_plus.memory.archive import confirm

        with self._open() as catalogue:
            return _with_paths(catalogue, confirm(catalogue, wanted, dry_run))

    def handoff(self, report: Report, dry_run: bool = False) -> Written:
        from bmad_plus.memory.handoffs import write
        from bmad_plus.secrets import secrets

        with self._open() as catalogue:
            written = write.write(catalogue, report, dry_run)
        return written._replace(text=secrets.mask(written.text))

    def proposals(self) -> list[Proposal]:
        from bmad_plus.memory import consolidate

        with self._open(SourceGroup.BRAIN) as catalogue:
            found = consolidate.audit(catalogue, self.brain)
            entries = iter(_with_paths(catalogue, [entry for one in found for entry in one.entries]))
        return [one._replace(entries=[next(entries) for _ in one.entries]) for one in found]

    def consolidate(self, ids: list[str], dry_run: bool = False) -> list[Proposal]:
        from bmad_plus.memory import consolidate

        with self._open(SourceGroup.BRAIN) as catalogue:
            return consolidate.apply(catalogue, self.brain, ids, dry_run)

    def promotion(self, wanted: str, to: str | None, keep: bool, allow_secret: bool) -> Promotion:
        """What promoting an entry would do. Nothing is written."""
        from bmad_plus.memory import note_file, promote

        with self._open() as catalogue:
            (entry,) = _with_paths(catalogue, [listed(catalogue, wanted)])
            if not keep:
                note_file.check_changeable(catalogue, entry)
            return promote.prepare(catalogue, entry, self.brain, to, allow_secret)

    def promote(self, promotion: Promotion, keep: bool) -> None:
        from bmad_plus.memory import promote

        with self.workspace.locked(), self._open(SourceGroup.BRAIN) as catalogue:
            promote.apply(catalogue, [promotion], keep)

    def sources(self) -> list[Described]:
        from bmad_plus.memory.manage_sources import in_use

        with self._open() as catalogue:
            return in_use(catalogue)

    def suggested_sources(self) -> list[Described]:
        from bmad_plus.memory.manage_sources import suggested

        return suggested(self.workspace)

    def add_source(self, path: str, kind: str | None = None, entries: str | None = None) -> str:
        """Returns its name."""
        from bmad_plus.memory.manage_sources import add, name_of
        from bmad_plus.sources.config import Listed

        name = name_of(self.workspace, path)
        add(self.workspace, self.brain, Listed(name, kind, entries))
        return name

    def remove_source(self, path: str) -> str:
        from bmad_plus.memory.manage_sources import remove

        return remove(self.workspace, path)

    def importable(self, path: str, only: list[str], kind: str | None, allow_secret: bool) -> Import:
        from bmad_plus.memory import importing

        with self._open() as catalogue:
            return importing.prepare(catalogue, path, only, kind, allow_secret)

    def import_entries(self, copies: list[Copy]) -> list[Copy]:
        from bmad_plus.memory import importing

        with self._open() as catalogue:
            return importing.apply(catalogue, copies)

    def export(self) -> Export:
        from bmad_plus.memory import export

        with self._open(SourceGroup.BRAIN) as catalogue:
            return export.compose(catalogue, self.brain)

    def export_to(self, output: Path | None) -> tuple[Path, Export]:
        from bmad_plus.memory import export

        path = export.place(self.workspace, self.brain, output)
        composed = self.export()
        export.write(self.workspace, path, composed)
        return path, composed


def _with_paths(catalogue: Catalogue, entries: list[Entry]) -> list[Entry]:
    from bmad_plus.memory import code_links

    return code_links.attach(catalogue, entries)


def listed(catalogue: Catalogue, wanted: str) -> Entry:
    """One of those that `memory list` shows."""
    return entry.only(catalogue.matching(wanted, lambda entry: entry.shape != Shape.LOOSE), wanted)


def anything(catalogue: Catalogue, wanted: str) -> Entry:
    """Whatever recall can return. Of two with one title, the project's comes before the brain's."""
    matches = catalogue.matching(wanted, lambda _: True)
    if len({entry.id for entry in matches}) == 1:  # a merge can leave an event twice in the journal
        return matches[0]
    own = [entry for entry in matches if entry.level == Level.PROJECT]
    are_namesakes = len({entry.title for entry in matches}) == 1
    return entry.only(own if own and are_namesakes else matches, wanted)


def from_root(workspace: Workspace, given: str, start: Path | None = None) -> str | None:
    """None if it lies outside. A relative path starts in the current folder, or else at the root."""
    root, written = workspace.checkout, given.replace("\\", "/")
    path = (start or workspace.start or root) / written
    if not _exists(path) and _exists(root / written):
        path = root / written
    plain = Path(os.path.normpath(path))
    for place in (plain, paths.real(plain.parent) / plain.name):
        if place.is_relative_to(root):
            return place.relative_to(root).as_posix()
    return None


def _exists(path: Path) -> bool:
    """For a glob, whether the folder in which it starts does."""
    return os.path.lexists(re.sub(r"[^/\\]*[*?{].*", "", str(path)))


def absent(workspace: Workspace, given: Iterable[str]) -> list[str]:
    return [path for path in for_a_note(workspace, given) if not _exists(workspace.checkout / path)]


def checked(workspace: Workspace, given: str) -> str:
    path = None if "\0" in given else from_root(workspace, given)
    if path is None:
        raise BmadError(
            f"{shorten(given, 200)} is outside the project. Give a path inside {workspace.checkout}."
        )
    return path


def for_a_note(workspace: Workspace, given: Iterable[str]) -> list[str]:
    """Each value is one path, or several with commas between them."""
    paths = []
    for value in given:
        is_one = os.path.lexists(workspace.checkout / value.replace("\0", ""))
        for part in [value] if is_one else re.split(r",(?![^{}]*\})", value):
            if re.search(r"[`\x00-\x1f]", part.strip()):
                raise BmadError(f"{part!r} cannot be written in a note. Name its folder instead.")
            if part.strip():
                paths.append(checked(workspace, part.strip()))
    return ["**" if path == "." else path for path in paths]
