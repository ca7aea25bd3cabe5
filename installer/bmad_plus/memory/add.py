"""Add a decision, a lesson or a pattern."""

import re
from contextlib import suppress
from typing import NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import EncodingError
from bmad_plus.base.paths import MEMORY, is_own_file
from bmad_plus.base.programs import quoted
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.guards import rule
from bmad_plus.memory import code_links, note_file
from bmad_plus.memory.guarding.changes import Trial, trial
from bmad_plus.memory.memory import Memory
from bmad_plus.memory.note_file import NoteFile
from bmad_plus.memory.typed_paths import for_a_note
from bmad_plus.notes import compose, naming, splice, status
from bmad_plus.notes.compose import Draft
from bmad_plus.notes.entry import KNOWLEDGE, RETIRED, Entry, Level, NoteLayout, NoteType, Shape, Status
from bmad_plus.notes.reader import parse
from bmad_plus.notes.reader.incremental import EntrySpan
from bmad_plus.search.similar import Similar, of_new_entry
from bmad_plus.sources.sources import SourceGroup


class Added(NamedTuple):
    entry: Entry
    is_new: bool
    similar: list[Similar]
    superseded: Entry | None
    trial: Trial | None  # of its guard, on the recent commits

    def command_to_replace(self, other: Entry) -> str | None:
        """Return the command that lets the added entry supersede another, if that is on this branch."""
        if other.indexed.branch:
            return None
        return f"bmad-plus memory add {self.entry.type} {quoted(self.entry.title)} --supersedes {other.id}"

    @property
    def guard_advice(self) -> str | None:
        """What to do about a lesson that had to be learned again, unless a guard enforces it already."""
        earlier = [one.entry for one in self.similar if one.is_repeated and one.entry.type == NoteType.LESSON]
        has_come_back = earlier or not (self.is_new or self.superseded)
        if (
            self.entry.type != NoteType.LESSON
            or not has_come_back
            or any(map(rule.is_guard, [self.entry, *earlier]))
        ):
            return None
        return (
            "This lesson has come back. If it is about a command or a file, make it a guard: "
            f"`bmad-plus memory edit {self.entry.id} --never-run COMMAND`, or `--never-edit PATH`."
        )


def add(memory: Memory, draft: Draft, dry_run: bool = False) -> Added:
    """Write a draft into the project's notes. Adding the same draft again changes nothing."""
    draft = draft._replace(files=tuple(for_a_note(memory.workspace, draft.files)))
    compose.check(draft)
    text = compose.entry_text(draft, "", None)
    rule.check(text)
    catalogue = memory.catalogue()
    tried = trial(catalogue, rule.read(text).rule)
    with memory.locked(unless=dry_run):
        old = _to_supersede(catalogue, draft)
        if old and (saved := _saved_before(catalogue, draft, old)):
            entry, is_new = _with_claim(catalogue, saved, old, dry_run), False
        else:
            entry, is_new = _write(catalogue, draft, old, dry_run)
        indexed = None if dry_run else catalogue.with_id(entry.id)  # the search must know it, to leave it out
        if old and not dry_run:
            _mark_superseded(catalogue, old)
    similar = of_new_entry(memory.catalogue(SourceGroup.BRANCHES), indexed or entry) if is_new else []
    similar = [other for other in similar if not (old and other.entry.id == old.id)]
    return Added(code_links.of_unsaved(catalogue, parse.masked(entry)), is_new, similar, old, tried)


def _saved_before(catalogue: Catalogue, draft: Draft, old: Entry) -> Entry | None:
    """Return the entry that the draft repeats, in full or by its title alone, with only `supersedes` new."""
    is_title_alone = draft == Draft(draft.kind, draft.title, supersedes=draft.supersedes)

    def is_saved(entry: Entry) -> bool:
        is_other = entry.id != old.id and entry.type == draft.kind
        if not (is_other and entry.is_current and is_own_file(entry.source_file)):
            return False
        if is_title_alone:
            return entry.title == draft.title
        text = note_file.untagged(entry.text).lstrip("#").strip()
        return text == compose.entry_text(draft, entry.date or "", None)

    return next(reversed(catalogue.matching(draft.title, is_saved)), None)


def _with_claim(catalogue: Catalogue, entry: Entry, old: Entry, dry_run: bool) -> Entry:
    """Give a saved entry a Supersedes field, beside any that it has. A second copy of it would be no help."""
    has_claim = f"- **Supersedes**: {compose.cited(old)}" in entry.text.splitlines()
    if dry_run or has_claim or old.replaced_by == entry.id:
        return entry

    def rewritten(block: str, found: Entry, newline: str) -> str:
        return splice.with_field(block, found, "Supersedes", compose.cited(old), newline)

    note_file.apply(catalogue, [note_file.rewriting(entry, rewritten)])
    return catalogue.with_id(entry.id) or entry


def _mark_superseded(catalogue: Catalogue, old: Entry) -> None:
    """Set the old entry's status, for people who read the file. The Supersedes field retires it anyway."""
    can_be_marked = is_own_file(old.source_file) and old.shape != Shape.ROW
    if can_be_marked and status.facts(old.body).status not in RETIRED:
        with suppress(note_file.UnsafeEditError, EncodingError):
            note_file.apply(catalogue, [note_file.setting_status(old, Status.SUPERSEDED)])


def _write(catalogue: Catalogue, draft: Draft, old: Entry | None, dry_run: bool) -> tuple[Entry, bool]:
    """Write the draft into its usual file, or into a second file if the first cannot take it safely."""
    if catalogue.config.layout == NoteLayout.FILE_PER_NOTE:
        return _write_alone(catalogue, draft, old, dry_run)
    usual, second = (f"{MEMORY}/{draft.kind}s{suffix}.md" for suffix in ("", "-2"))
    try:
        return _write_into(catalogue, usual, draft, old, dry_run)
    except note_file.UnsafeEditError:
        reason = "reads as one record, or has an open code fence or comment"
    except EncodingError:
        reason = "is not valid UTF-8"
    written = _write_into(catalogue, second, draft, old, dry_run)
    catalogue.workspace.warn(f"{usual} {reason}, so the entry is in {second}.")
    return written


def _write_alone(catalogue: Catalogue, draft: Draft, old: Entry | None, dry_run: bool) -> tuple[Entry, bool]:
    """Write the draft into a file of its own, unless some file has it already."""
    namesakes = catalogue.matching(draft.title, lambda entry: entry.type == draft.kind)
    for name in {e.source_file for e in namesakes if e.level == Level.PROJECT and is_own_file(e.source_file)}:
        file = NoteFile(catalogue, name)
        if copy := _earlier_copy(file, file.read(), draft, old):
            return copy, False
    today = catalogue.workspace.today.isoformat()
    name = compose.own_file(draft.kind, today, draft.title, compose.entry_text(draft, today, old))
    name = compose.free(catalogue.workspace.root, name)
    return _write_into(catalogue, name, draft, old, dry_run, compose.own_file_title(name))


def _write_into(
    catalogue: Catalogue, name: str, draft: Draft, old: Entry | None, dry_run: bool, opening: str = ""
) -> tuple[Entry, bool]:
    workspace, file = catalogue.workspace, NoteFile(catalogue, name)
    return file.append(
        compose.entry_text(draft, workspace.today.isoformat(), old),
        opening=lambda: opening or note_file.blank_note(workspace, f"{draft.kind}s.md"),
        find_copy=lambda document: _earlier_copy(file, document, draft, old),
        dry_run=dry_run,
    )


def _earlier_copy(file: NoteFile, document: files.Document, draft: Draft, old: Entry | None) -> Entry | None:
    """Return the entry that this very draft wrote, perhaps on another day."""

    def is_same(text: str, span: EntrySpan) -> bool:
        return text == compose.entry_text(draft, span.date or "", old)

    written = file.find_written(document, compose.title_text(draft.title), is_same)
    # An entry that its place in the file has retired, as under "Archive", is written anew.
    return next((entry for entry in written if entry.status == status.facts(entry.body).status), None)


def _to_supersede(catalogue: Catalogue, draft: Draft) -> Entry | None:
    """Return the entry that the draft replaces, if it names one."""
    if draft.supersedes is None:
        return None
    # On a retry the new entry exists too, and its title may well contain the same words.
    retried = catalogue.matching(draft.title, lambda entry: _was_written_by(draft, entry))

    def is_candidate(entry: Entry) -> bool:
        return entry.type in KNOWLEDGE and entry.shape != Shape.LOOSE and entry not in retried

    matches = catalogue.matching(draft.supersedes, is_candidate)
    if not matches:
        from bmad_plus.memory import lookup  # loads all of recall

        lookup.refuse_if_on_another_branch(catalogue.workspace, draft.supersedes)
    if retried:  # of several versions under one title, a retry means the last that was retired
        preferred = [entry for entry in matches if not entry.is_current][-1:]
    else:
        preferred = [entry for entry in matches if entry.is_current]
    return naming.only(preferred or matches, draft.supersedes)


def _was_written_by(draft: Draft, entry: Entry) -> bool:
    """Whether an entry is this superseding draft, as an earlier run wrote it."""
    text, claims = re.subn(r"\n+- \*\*Supersedes\*\*: .*", "", note_file.untagged(entry.text))
    if not claims or not entry.is_current or entry.id == draft.supersedes:
        return False
    return text.lstrip("#").strip() == compose.entry_text(draft, entry.date or "", None)
