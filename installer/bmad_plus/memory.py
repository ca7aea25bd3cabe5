"""The one door to a project's notes, for the command line, the hooks and the MCP server.

Whatever comes out has its likely secrets masked, since a model may read it. `replies` shapes it as JSON.
Each method imports its own workflow: start-up is most of what a command costs.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from bmad_plus.base import preferences
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue.catalogue import Catalogue, Filters, open_catalogue
from bmad_plus.notes.entry import Entry, Level, NoteType
from bmad_plus.sources import sources
from bmad_plus.sources.sources import SourceGroup

if TYPE_CHECKING:
    from bmad_plus.brain.detect import Brain
    from bmad_plus.notes.compose import Draft
    from bmad_plus.search.meaning.vectors import Progress
    from bmad_plus.search.recall import Answer
    from bmad_plus.workflows.add import Added
    from bmad_plus.workflows.brief.budget import Brief
    from bmad_plus.workflows.consolidate import Proposal
    from bmad_plus.workflows.edit.entries import Edited, Opened
    from bmad_plus.workflows.edit.request import Correction
    from bmad_plus.workflows.export import Export
    from bmad_plus.workflows.handoff.report import Report
    from bmad_plus.workflows.handoff.writing import Written
    from bmad_plus.workflows.health.checkup import Health
    from bmad_plus.workflows.importing import Copy, Import
    from bmad_plus.workflows.moments import Reminder
    from bmad_plus.workflows.overview import Overview
    from bmad_plus.workflows.promote import Promotion
    from bmad_plus.workflows.redact.plan import Redaction
    from bmad_plus.workflows.sources import Described


def _has_chosen_a_model() -> bool:
    try:
        return bool(preferences.read().get("model"))
    except UnreadableError:
        return True  # perhaps: the search then says what is wrong, and answers by words


class Memory:
    def __init__(self, workspace: Workspace, portfolio: Brain | None = None) -> None:
        """`portfolio` stands in for the project's own brain."""
        self.workspace, self._portfolio = workspace, portfolio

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
        from bmad_plus.workflows.brief.compose import compose

        in_git = wait_for_git()  # before the catalogue, which may fork
        with self._open_unasked() as catalogue:
            return compose(catalogue, self.brain, in_git, budget, shown)

    def for_prompt(self, prompt: str, shown: Collection[str]) -> list[Reminder]:
        from bmad_plus.workflows import moments

        with self._open_unasked() as catalogue:
            return catalogue.steadily(lambda: moments.for_prompt(catalogue, prompt, shown))

    def for_files(self, files: list[str], shown: Collection[str]) -> list[Reminder]:
        from bmad_plus.workflows import moments

        with self._open_unasked() as catalogue:
            return catalogue.steadily(lambda: moments.for_files(catalogue, files, shown))

    def prepare(self) -> None:
        """Do now the slow work that a hook does not wait for."""
        from bmad_plus.catalogue import queries

        with self._open_unasked() as catalogue:
            _with_paths(catalogue, queries.naming_any(catalogue))

    def paths_from_root(self, given: Iterable[str]) -> list[str]:
        from bmad_plus.workflows import given_paths

        return [given_paths.checked(self.workspace, path) for path in given]

    def changed_files(self, ref: str | None) -> list[str]:
        from bmad_plus.workflows.code import about

        return about.changed_files(self.workspace, ref)

    def about(self, paths: list[str]) -> list[Entry]:
        from bmad_plus.workflows.code import about

        with self._open_unasked() as catalogue:
            return about.notes_on(catalogue, paths)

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
            return catalogue.steadily(lambda: _with_paths(catalogue, catalogue.entries(filters)))

    def patterns_to_score(self) -> list[Entry]:
        """The project's patterns, once any score that a crash left behind has followed its new title."""
        from bmad_plus.workflows import attempts

        if attempts.load(self.workspace, "edit"):
            from bmad_plus.workflows.edit import entries

            with self.workspace.locked(), self._open() as catalogue:
                entries.finish_retitling(catalogue)
        return self.entries(Filters(NoteType.PATTERN, level=Level.PROJECT, with_archived=True))

    def show(self, wanted: str) -> Entry:
        from bmad_plus.workflows import lookup

        with self._open(SourceGroup.JOURNAL, SourceGroup.BRAIN) as catalogue:
            return catalogue.steadily(lambda: _with_paths(catalogue, [lookup.anything(catalogue, wanted)]))[0]

    def last_handoff(self) -> Entry | None:
        from bmad_plus.workflows import timeline

        with self._open() as catalogue:
            handoff = timeline.last_handoff(catalogue)
        return handoff.entry if handoff else None

    def overview(self) -> Overview:
        from bmad_plus.workflows import overview

        with self._open(SourceGroup.BRAIN) as catalogue:
            return overview.gather(catalogue, self.brain)

    def status(self) -> Health:
        from bmad_plus.brain import detect
        from bmad_plus.workflows.health import checkup

        if self._portfolio is None:  # with no warning, since the report says what is wrong with it
            self.brain = detect.choose(self.workspace)[0]
        with self._open(SourceGroup.BRAIN, is_quiet=True) as catalogue:
            return checkup.examine(catalogue, self.brain)

    def add(self, draft: Draft, dry_run: bool = False) -> Added:
        from bmad_plus.notes.reader import parse
        from bmad_plus.workflows.add import add
        from bmad_plus.workflows.code import anchors

        with self._open() as catalogue:
            added = add(catalogue, draft, dry_run)
            return added._replace(entry=anchors.of_unsaved(catalogue, parse.masked(added.entry)))

    def archive(self, wanted: str) -> tuple[Entry, bool]:
        from bmad_plus.workflows.archive import archive

        with self._open() as catalogue:
            entry, is_done_now = archive(catalogue, wanted)
            return _with_paths(catalogue, [entry])[0], is_done_now

    def restore(self, wanted: str) -> tuple[Entry, bool]:
        from bmad_plus.workflows.archive import restore

        with self._open() as catalogue:
            entry, is_done_now = restore(catalogue, wanted)
            return _with_paths(catalogue, [entry])[0], is_done_now

    def edit(self, wanted: str, request: Correction, dry_run: bool = False) -> Edited:
        from bmad_plus.workflows.code import anchors
        from bmad_plus.workflows.edit import entries

        with self._open() as catalogue:
            edited = entries.edit(catalogue, wanted, request, dry_run)
            return edited._replace(entry=anchors.of_unsaved(catalogue, edited.entry))

    def for_the_editor(self, wanted: str) -> Opened:
        """The one thing that comes out unmasked. It is for the user's editor, and is never printed."""
        from bmad_plus.workflows.edit import entries

        with self._open() as catalogue:
            return entries.for_the_editor(catalogue, wanted)

    def redaction(self, text: str) -> Redaction:
        """What redacting the text would do. Nothing is written."""
        from bmad_plus.workflows.redact import forms, plan

        return plan.prepare(self.workspace, self.brain, forms.Secret(text))

    def redact(self, text: str) -> Redaction:
        from bmad_plus.workflows.redact import apply, forms

        return apply.redact(self.workspace, self.brain, forms.Secret(text), self.forget_vectors)

    def confirm(self, wanted: list[str], dry_run: bool = False) -> list[Entry]:
        from bmad_plus.workflows.confirm import confirm

        with self._open() as catalogue:
            return _with_paths(catalogue, confirm(catalogue, wanted, dry_run))

    def handoff(self, report: Report, dry_run: bool = False) -> Written:
        from bmad_plus.secrets import secrets
        from bmad_plus.workflows.handoff import writing

        with self._open() as catalogue:
            written = writing.write(catalogue, report, dry_run)
        return written._replace(text=secrets.mask(written.text))

    def proposals(self) -> list[Proposal]:
        from bmad_plus.workflows import consolidate

        with self._open(SourceGroup.BRAIN) as catalogue:
            found = consolidate.audit(catalogue, self.brain)
            entries = iter(_with_paths(catalogue, [entry for one in found for entry in one.entries]))
        return [one._replace(entries=[next(entries) for _ in one.entries]) for one in found]

    def consolidate(self, ids: list[str], dry_run: bool = False) -> list[Proposal]:
        from bmad_plus.workflows import consolidate

        with self._open(SourceGroup.BRAIN) as catalogue:
            return consolidate.apply(catalogue, self.brain, ids, dry_run)

    def promotion(self, wanted: str, to: str | None, keep: bool, allow_secret: bool) -> Promotion:
        """What promoting an entry would do. Nothing is written."""
        from bmad_plus.workflows import changes, lookup, promote

        with self._open() as catalogue:
            (entry,) = _with_paths(catalogue, [lookup.listed(catalogue, wanted)])
            if not keep:
                changes.check_changeable(catalogue, entry)
            return promote.prepare(catalogue, entry, self.brain, to, allow_secret)

    def promote(self, promotion: Promotion, keep: bool) -> None:
        from bmad_plus.workflows import promote

        with self.workspace.locked(), self._open(SourceGroup.BRAIN) as catalogue:
            promote.apply(catalogue, [promotion], keep)

    def sources(self) -> list[Described]:
        from bmad_plus.workflows.sources import in_use

        with self._open() as catalogue:
            return in_use(catalogue)

    def suggested_sources(self) -> list[Described]:
        from bmad_plus.workflows.sources import suggested

        return suggested(self.workspace)

    def add_source(self, path: str, kind: str | None = None, entries: str | None = None) -> str:
        """Returns its name."""
        from bmad_plus.sources.config import Listed
        from bmad_plus.workflows.sources import add, name_of

        name = name_of(self.workspace, path)
        add(self.workspace, self.brain, Listed(name, kind, entries))
        return name

    def remove_source(self, path: str) -> str:
        from bmad_plus.workflows.sources import remove

        return remove(self.workspace, path)

    def importable(self, path: str, only: list[str], kind: str | None, allow_secret: bool) -> Import:
        from bmad_plus.workflows import importing

        with self._open() as catalogue:
            return importing.prepare(catalogue, path, only, kind, allow_secret)

    def import_entries(self, copies: list[Copy]) -> list[Copy]:
        from bmad_plus.workflows import importing

        with self._open() as catalogue:
            return importing.apply(catalogue, copies)

    def export(self) -> Export:
        from bmad_plus.workflows import export

        with self._open(SourceGroup.BRAIN) as catalogue:
            return export.compose(catalogue, self.brain)

    def export_to(self, output: Path | None) -> tuple[Path, Export]:
        from bmad_plus.workflows import export

        path = export.place(self.workspace, self.brain, output)
        composed = self.export()
        export.write(self.workspace, path, composed)
        return path, composed


def _with_paths(catalogue: Catalogue, entries: list[Entry]) -> list[Entry]:
    from bmad_plus.workflows.code import anchors

    return anchors.attach(catalogue, entries)
