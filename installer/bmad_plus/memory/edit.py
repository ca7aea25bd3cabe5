"""Correct one entry where it stands, and keep its earlier text.

A new title changes the entry's id, so a Supersedes field that cites it and a pattern's score must follow.
"""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

from bmad_plus.base import atomic, files, trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import LOCAL
from bmad_plus.base.text import digest, key, line_end, one_line, printable, shorten, split_lines, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.evidence import scores
from bmad_plus.guards import rule
from bmad_plus.language.labels import DATE_LABELS, STATUS_LABELS, bare_label
from bmad_plus.memory import attempts, code_links, lookup, note_file, replies
from bmad_plus.memory.guarding.changes import Trial, trial
from bmad_plus.memory.memory import Memory
from bmad_plus.memory.note_file import NoteFile, rewriting
from bmad_plus.memory.typed_paths import for_a_note
from bmad_plus.notes import compose, fields, rewording, splice, status, supersedes
from bmad_plus.notes.entry import Entry, Indexed, Level, NoteType
from bmad_plus.notes.reader import parse
from bmad_plus.secrets import secrets

_MASK = re.compile(r"\[masked [^\[\]\n]+\]")


class Correction(NamedTuple):
    """What a user wants changed. None leaves a part as it is, and an empty value removes it."""

    title: str | None = None
    body: str | None = None
    fields: tuple[tuple[str, str], ...] = ()
    files: tuple[str, ...] | None = None
    keywords: tuple[str, ...] | None = None
    is_pinned: bool | None = None
    allow_secret: bool = False
    # From the editor: the entry's whole text, and the text that the editor was opened on.
    text: str | None = None
    opened_on: str | None = None

    @property
    def is_empty(self) -> bool:
        return self._replace(allow_secret=False) == Correction()

    def value_of(self, labels: Collection[str]) -> str | None:
        given = [value for name, value in self.fields if bare_label(name) in labels]
        return given[-1] if given else None


class Edited(NamedTuple):
    entry: Entry
    previous: Entry
    is_changed: bool
    earlier_text: str | None = None  # the file that keeps it, from the project's root
    trial: Trial | None = None  # of its new guard, on the recent commits

    @property
    def changes_a_guard(self) -> bool:
        return rule.of_entry(self.entry).rule != rule.of_entry(self.previous).rule

    def as_json(self) -> replies.Json:
        return {
            "entry": replies.entry(self.entry),
            "edited": self.is_changed,
            "previousId": self.previous.id,
            "earlierText": self.earlier_text,
            "trial": self.trial and self.trial._asdict(),
        }


def edit(memory: Memory, wanted: str, correction: Correction, dry_run: bool = False) -> Edited:
    """Apply a correction to the entry that `wanted` names, and try any new guard on the recent commits."""
    workspace, catalogue = memory.workspace, memory.catalogue()
    correction = correction._replace(files=correction.files and for_a_note(workspace, correction.files))
    _check_correction(correction)
    with memory.locked(unless=dry_run):
        command = digest(wanted, repr(correction))
        if not dry_run and (finished := _finish_retitling(catalogue)).get("command") == command:
            wanted = finished["id"]  # the old title names it no more
        entry, file, document = _open(catalogue, wanted)
        source, old, new = _corrected_file(file, document, entry, correction)
        document.encode(source)  # whatever can be refused is refused before anything is written
        is_changed = source != document.text
        shown, earlier_text = parse.masked(new) if is_changed else entry, None
        if is_changed and not dry_run:
            links = queries.replacements(catalogue)
            earlier_text = _keep_earlier_text(workspace, document, source, old)
            if (old.id, old.ref) != (new.id, new.ref):
                _begin_retitling(catalogue, command, old._replace(replaced_by=entry.replaced_by), new)
            file.edit(lambda current: _corrected_file(file, current, entry, correction)[0])
            _finish_retitling(catalogue)
            _warn_of_changed_links(catalogue, links, {old.id: new.id})
            shown = catalogue.with_id(new.id) or shown
    edited = Edited(code_links.of_unsaved(catalogue, shown), entry, is_changed, earlier_text)
    tried = trial(catalogue, rule.of_entry(shown).rule) if edited.changes_a_guard else None
    return edited._replace(trial=tried)


def open_draft(memory: Memory, wanted: str) -> tuple[str, str, str]:
    """Write an entry into a draft file for the user's editor. Return its id, its text and the draft's name.

    The text is unmasked, or the mask would be saved, so never print it. The draft outlives a refused edit,
    and is taken up again for as long as the entry is unchanged.
    """
    workspace = memory.workspace
    with memory.locked():
        entry, file, document = _open(memory.catalogue(), wanted)
        found = file.unmasked(entry, document.text)
        text = to_lf(document.text[found.start : found.end])
        draft = _local_name(workspace, "drafts", entry, text)
        if not (files.read_text(workspace.root / draft) or "").strip():
            atomic.write(workspace.root / draft, text.encode("utf-8", "replace"))
    return entry.id, text, draft


def patterns_to_score(memory: Memory) -> list[Entry]:
    """Return the project's patterns, once any score that a crash left behind has followed its new title."""
    if attempts.load(memory.workspace, "edit"):
        with memory.locked():
            _finish_retitling(memory.catalogue())
    return lookup.entries(memory, Filters(NoteType.PATTERN, level=Level.PROJECT, with_archived=True))


def _open(catalogue: Catalogue, wanted: str) -> tuple[Entry, NoteFile, files.Document]:
    entry = lookup.listed_entry(catalogue, wanted)
    note_file.check_changeable(catalogue, entry)
    file = NoteFile(catalogue, entry.source_file)
    return entry, file, file.read_for_edit()


def _check_correction(correction: Correction) -> None:
    named = [f"{name}: {value}" for name, value in correction.fields]
    listed = [*(correction.files or ()), *(correction.keywords or ())]
    given = filter(None, [correction.title, correction.body, *named, *listed])
    compose.check_text(list(given), correction.allow_secret)
    if correction.title is not None:
        compose.check_title(correction.title)
    if correction.text is not None:
        compose.check_text([correction.text], allow_secret=True)
        if not correction.text.strip():
            raise BmadError("The text is empty. To retire an entry, use `bmad-plus memory archive`.")


def _corrected_file(
    file: NoteFile, document: files.Document, entry: Entry, correction: Correction
) -> tuple[str, Entry, Entry]:
    """Return the file's source with the entry corrected, and the entry, unmasked, before and after."""
    old = file.unmasked(entry, document.text)._replace(indexed=Indexed(is_masked=entry.indexed.is_masked))
    old_text = document.text[old.start : old.end]
    if correction.opened_on is not None and correction.opened_on != to_lf(old_text):
        raise BmadError(f"{entry.place} has changed since the editor opened, and is left as it is.")
    block = _corrected(correction, old_text, old, document.newline)
    _check_secrets(correction, old_text, block)
    source, new = file.with_text(document, old, block)
    if correction.text is None and (kept := _with_facts(correction, block, old, new, document)) != block:
        source, new = file.with_text(document, old, kept)
    rule.check(rule.text_of(new), rule.text_of(old))
    _check_outcome(correction, old, new)
    return source, old, new


def _with_facts(correction: Correction, block: str, old: Entry, new: Entry, document: files.Document) -> str:
    """Add as fields the status and the date that only the old title or body gave, since they still hold."""
    has_lost_status = not new.status or (new.is_current and not old.is_current)
    if old.status and has_lost_status and correction.value_of(STATUS_LABELS) is None:
        block = splice.with_status(block, old, old.status, document.newline)
    has_lost_date = not new.date and correction.body is not None
    if old.date and has_lost_date and correction.value_of(DATE_LABELS) is None:
        block = splice.with_field_set(block, old, "Date", old.date, document.newline)
    return block


def _corrected(correction: Correction, block: str, entry: Entry, newline: str) -> str:
    """Return an entry's text with the correction applied."""
    if correction.text is not None:
        return printable(correction.text).strip("\n").rstrip().replace("\n", newline) + line_end(block)
    if correction.body is not None:
        block = rewording.with_body(block, entry, correction.body, newline)
    for name, value in _field_values(correction, entry):
        # By any of its labels, so that a note with "Statut" does not gain a "Status" beside it.
        label = bare_label(name)
        labels = set(STATUS_LABELS) if label in STATUS_LABELS else fields.synonyms(label)
        block = rewording.with_value(block, entry, name, value, newline, labels)
    if correction.title is not None and compose.title_text(correction.title) != entry.title:
        block = rewording.with_title(block, entry, compose.title_text(correction.title), newline)
    return block


def _field_values(correction: Correction, entry: Entry) -> list[tuple[str, str]]:
    """Return the name and value of each field to set."""
    values = [(compose.field_name(name, entry.type), value) for name, value in correction.fields]
    if correction.files is not None:
        values.append((fields.FILES, fields.files_value(list(correction.files))))
    if correction.keywords is not None:
        values.append((fields.KEYWORDS, one_line(", ".join(filter(None, correction.keywords)))))
    if correction.is_pinned is not None:
        values.append((fields.PINNED, "yes" if correction.is_pinned else ""))
    return values


def _check_secrets(correction: Correction, before: str, after: str) -> None:
    """Refuse a new secret, and a mask in a secret's place. A secret that was there stops no edit."""
    if Counter(_MASK.findall(after)) - Counter(_MASK.findall(before)):
        raise BmadError(
            "The text holds a [masked …] mark, which the tool shows in a secret's place, so nothing was "
            "written. Leave that part out, or erase the secret with `bmad-plus memory redact`."
        )
    if not correction.allow_secret and (new := _secrets_in(after) - _secrets_in(before)):
        raise secrets.refusal(min(new)[0])


def _secrets_in(text: str) -> set[tuple[str, str]]:
    text = to_lf(text)
    return {(found.kind, text[found.start : found.end]) for found in secrets.find(text)}


def _check_outcome(correction: Correction, old: Entry, new: Entry) -> None:
    """Refuse an edit that would not read back as it was meant."""
    title, marks = key(correction.title or ""), fields.read_marks(new.text)
    is_shortened = key(new.title) and key(new.title) in title  # a bullet is titled by its first sentence
    bans, asked = rule.read(rule.text_of(new)).rule, correction.value_of(STATUS_LABELS)
    holds = {
        "title": title in key(new.ref) or is_shortened,
        "status": not asked or new.status == status.of_field(asked) or new.is_archived,
        "guard": all(bool(value) == (name in bans) for name, value in correction.fields if name in rule.BANS),
        "pin": correction.is_pinned in (None, marks.is_pinned),
        "files": correction.files != () or not marks.files,
    }
    for part, is_as_meant in holds.items():
        if not is_as_meant:
            raise rewording.needs_the_editor(old, part)


def _keep_earlier_text(workspace: Workspace, document: files.Document, source: str, old: Entry) -> str | None:
    """Save the earlier text, which git may not have yet, unless all its lines stay and in their order."""
    text = document.text[old.start : old.end]
    remaining = iter(source[old.start : old.end + len(source) - len(document.text)].splitlines())
    if all(line in remaining for line in text.splitlines()):
        return None
    name = _local_name(workspace, "edited", old, text)
    data = document.encode(text) if document.is_encoding_guessed else text.encode()
    atomic.write(workspace.root / name, data)
    return name


def _local_name(workspace: Workspace, folder: str, entry: Entry, text: str) -> str:
    return trust.own_name(workspace.root, f"{LOCAL}/{folder}/{entry.id}-{digest(text)[:8]}.md")


def _begin_retitling(catalogue: Catalogue, command: str, old: Entry, new: Entry) -> None:
    """Record the edit, and make any successor cite both titles, so that the link holds if the edit fails."""
    successor = catalogue.with_id(old.replaced_by or "")
    cited, citation = (compose.cited(entry, (successor or old).type) for entry in (old, new))
    facts = {
        "command": command,
        "id": new.id,
        "headings": [old.ref, new.ref],
        "is_pattern": old.type == NoteType.PATTERN,
        "citations": [old.replaced_by, cited, citation],
    }
    attempts.save(catalogue.workspace, "edit", facts)
    if successor is None:
        return

    def names_it(claim: str) -> bool:
        pair = [new._replace(claims=(), replaced_by=None), successor._replace(claims=(claim,))]
        return supersedes.mark_replaced(pair)[0].replaced_by is not None or f"(id {new.id})" in claim

    if not names_it(citation):
        citation += f" (id {new.id})"
    claims = supersedes.replacement_claims(successor.text)
    is_by_hand = cited not in claims
    if citation in claims or (is_by_hand and any(map(names_it, claims))):
        return
    try:
        note_file.apply(catalogue, [rewriting(successor, splice.with_field, "Supersedes", citation)])
    except (BmadError, OSError):
        raise BmadError(
            f"{successor.place} says that it supersedes this entry, by its title, and cannot be changed "
            f"to follow. Nothing was changed. Add a line `Supersedes: {citation}` there, then try again."
        ) from None


def _finish_retitling(catalogue: Catalogue) -> dict[str, Any]:
    """Make the citation and the score follow the last new title, even after a crash.

    Returns the record of that edit, which is empty unless the title was written. The caller holds the lock.
    """
    facts = attempts.load(catalogue.workspace, "edit")
    entry = catalogue.with_id(facts["id"]) if facts else None
    is_written = entry and entry.ref == secrets.mask(facts["headings"][1])
    if is_written:
        _drop_old_citation(catalogue, *facts["citations"])
        if facts["is_pattern"]:
            scores.rename(catalogue.workspace, *facts["headings"])
    attempts.forget(catalogue.workspace, "edit")
    return facts if is_written else {}


def _drop_old_citation(catalogue: Catalogue, successor_id: str | None, old: str, new: str) -> None:
    """Remove the tool's citation of the old title. A sentence that someone wrote by hand stays."""
    successor, stale = catalogue.with_id(successor_id or ""), f"- **Supersedes**: {old}"

    def without_it(block: str, *_: object) -> str:
        return "".join(line for line in split_lines(block) if line.strip() != stale)

    if successor and old != new and stale in successor.text:
        with suppress(note_file.UnsafeEditError):
            note_file.apply(catalogue, [rewriting(successor, without_it)])


def _warn_of_changed_links(
    catalogue: Catalogue, before: set[tuple[str, str]], new_ids: dict[str, str]
) -> None:
    """Warn of each Supersedes link that the new title or body has ended or made."""
    expected = {(new_ids.get(older, older), new_ids.get(newer, newer)) for older, newer in before}
    now = queries.replacements(catalogue)
    for links, verb in ((expected - now, "no longer supersedes"), (now - expected, "now supersedes")):
        for ids in sorted(links):
            older, newer = map(catalogue.with_id, ids)
            if older and newer:
                catalogue.workspace.warn(f"{_named(newer)} {verb} {_named(older)}.")


def _named(entry: Entry) -> str:
    return f"'{shorten(entry.title, 60)}' ({entry.place})"
