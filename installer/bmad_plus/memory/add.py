"""Add a decision, a lesson or a pattern."""

import re
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from bmad_plus.base.errors import BmadError, EncodingError
from bmad_plus.base.paths import MEMORY, is_own_file
from bmad_plus.base.programs import quoted
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.guards import rule
from bmad_plus.memory import code_links, note_file, replies
from bmad_plus.memory.guarding.changes import Trial, trial
from bmad_plus.memory.memory import Memory
from bmad_plus.memory.note_file import Appended, NoteFile, rewriting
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
        is_guarded = any(map(rule.is_guard, [self.entry, *earlier]))
        if self.entry.type != NoteType.LESSON or not has_come_back or is_guarded:
            return None
        return (
            "This lesson has come back. If it is about a command or a file, make it a guard: "
            f"`bmad-plus memory edit {self.entry.id} --never-run COMMAND`, or `--never-edit PATH`."
        )

    def as_json(self) -> replies.Json:
        return {
            "entry": replies.entry(self.entry),
            "added": self.is_new,
            "similar": [
                {"id": e.id, "ref": e.ref, "sourceFile": e.source_file, "line": e.line}
                | {"replaceWith": self.command_to_replace(e)}
                for e, _ in self.similar
            ],
            "advice": self.guard_advice,
            "superseded": self.superseded and self.superseded.id,
            "trial": self.trial and self.trial._asdict(),
        }


def add(memory: Memory, draft: Draft, dry_run: bool = False) -> Added:
    """Write a draft into the project's notes. Adding the same draft again changes nothing."""
    draft = draft._replace(files=for_a_note(memory.workspace, draft.files))
    compose.check(draft)
    text = compose.entry_text(draft, "", None)
    rule.check(text)
    catalogue = memory.catalogue()
    tried = trial(catalogue, rule.read(text).rule)
    with memory.locked(unless=dry_run):
        old = _to_supersede(catalogue, draft)
        if old and (saved := _saved_before(catalogue, draft, old)):
            entry, is_new = saved if dry_run else _with_claim(catalogue, saved, old), False
        else:
            entry, is_new = _write(catalogue, draft, old, dry_run)
        indexed = None if dry_run else catalogue.with_id(entry.id)  # the search must know it, to leave it out
        if old and not dry_run:
            _mark_superseded(catalogue, old)
    similar = of_new_entry(memory.catalogue(SourceGroup.BRANCHES), indexed or entry) if is_new else []
    similar = [other for other in similar if not (old and other.entry.id == old.id)]
    return Added(code_links.of_unsaved(catalogue, parse.masked(entry)), is_new, similar, old, tried)


def _write(catalogue: Catalogue, draft: Draft, old: Entry | None, dry_run: bool) -> Appended:
    """Write the draft where the project's layout wants it, unless this very draft is there, of any day."""
    workspace, today = catalogue.workspace, str(catalogue.workspace.today)
    text, log = compose.entry_text(draft, today, old), f"{draft.kind}s.md"

    def is_same(written: str, span: EntrySpan) -> bool:
        return written == compose.entry_text(draft, span.date or "", old)

    def find_copy(file: NoteFile, source: str) -> Entry | None:
        copies = file.find_written(source, compose.title_text(draft.title), is_same)
        # An entry that its place in the file has retired, as under "Archive", is written anew.
        return next((entry for entry in copies if entry.status == status.facts(entry.body).status), None)

    append = partial(NoteFile.append, texts=[text], find_copy=find_copy, dry_run=dry_run)
    if catalogue.config.layout != NoteLayout.FILE_PER_NOTE:
        opening = note_file.blank_note(workspace, log)
        return note_file.to_log(catalogue, f"{MEMORY}/{log}", partial(append, opening=opening))
    namesakes = catalogue.matching(draft.title, lambda entry: entry.type == draft.kind)
    for name in filter(is_own_file, {entry.source_file for entry in namesakes}):
        if copy := find_copy(NoteFile(catalogue, name), catalogue.unmasked_text(Level.PROJECT, name)):
            return copy, False
    name = compose.free(workspace.root, compose.own_file(draft.kind, today, draft.title, text))
    return append(NoteFile(catalogue, name), opening=compose.own_file_title(name))


def _to_supersede(catalogue: Catalogue, draft: Draft) -> Entry | None:
    """Return the entry that the draft replaces, if it names one."""
    if draft.supersedes is None:
        return None

    def is_from_an_earlier_run(entry: Entry) -> bool:
        text, claims = re.subn(r"\n+- \*\*Supersedes\*\*: .*", "", entry.text)
        is_successor = claims > 0 and entry.is_current and entry.id != draft.supersedes
        return is_successor and _says(draft, entry._replace(text=text))

    def is_candidate(entry: Entry) -> bool:
        return entry.type in KNOWLEDGE and entry.shape != Shape.LOOSE and entry not in retried

    # On a retry the new entry exists too, and its title may well contain the same words.
    retried = catalogue.matching(draft.title, is_from_an_earlier_run)
    matches = catalogue.matching(draft.supersedes, is_candidate)
    if not matches:
        from bmad_plus.memory import lookup  # loads all of recall

        lookup.refuse_if_on_another_branch(catalogue.workspace, draft.supersedes)
        for other in catalogue.matching(draft.supersedes, lambda entry: entry.type not in KNOWLEDGE):
            raise BmadError(f"Only a decision, lesson or pattern can be superseded, not {other.place}.")
    if retried:  # of several versions under one title, a retry means the last that was retired
        preferred = [entry for entry in matches if not entry.is_current][-1:]
    else:
        preferred = [entry for entry in matches if entry.is_current]
    return naming.only(preferred or matches, draft.supersedes)


def _saved_before(catalogue: Catalogue, draft: Draft, old: Entry) -> Entry | None:
    """Return the entry that the draft repeats, in full or by its title alone, with only `supersedes` new."""
    is_title_alone = draft == Draft(draft.kind, draft.title, supersedes=draft.supersedes)

    def is_saved(entry: Entry) -> bool:
        is_other = entry.id != old.id and entry.type == draft.kind
        is_same = entry.title == draft.title if is_title_alone else _says(draft, entry)
        return is_other and is_same and entry.is_current and is_own_file(entry.source_file)

    return next(reversed(catalogue.matching(draft.title, is_saved)), None)


def _says(draft: Draft, entry: Entry) -> bool:
    """Whether the entry holds just what the draft would have written on its day."""
    return note_file.as_composed(entry.text) == compose.entry_text(draft, entry.date or "", None)


def _with_claim(catalogue: Catalogue, entry: Entry, old: Entry) -> Entry:
    """Give a saved entry a Supersedes field, beside any that it has. A second copy of it would be no help."""
    citation = compose.cited(old, entry.type)
    if old.replaced_by != entry.id and f"- **Supersedes**: {citation}" not in entry.text.splitlines():
        note_file.apply(catalogue, [rewriting(entry, splice.with_field, "Supersedes", citation)])
    return catalogue.with_id(entry.id) or entry


def _mark_superseded(catalogue: Catalogue, old: Entry) -> None:
    """Set the old entry's status, for people who read the file. The Supersedes field retires it anyway."""
    can_be_marked = is_own_file(old.source_file) and old.shape != Shape.ROW
    if can_be_marked and status.facts(old.body).status not in RETIRED:
        with suppress(note_file.UnsafeEditError, EncodingError):
            note_file.apply(catalogue, [rewriting(old, splice.with_status, Status.SUPERSEDED)])
