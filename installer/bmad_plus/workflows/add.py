"""Add a decision, a lesson or a pattern; archive an entry."""

import re
from contextlib import suppress
from typing import NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.places import MEMORY
from bmad_plus.base.text import key, one_line, printable
from bmad_plus.formats.markdown import as_body
from bmad_plus.language import vocabulary
from bmad_plus.notes import fields, secrets, selection
from bmad_plus.notes.entry import ARCHIVED, RETIRED, Entry, Level, Shape
from bmad_plus.notes.parse import parse
from bmad_plus.notes.store import Store
from bmad_plus.workflows import changes, similar

FIELDS = {
    "decision": ("Context", "Decision", "Rationale", "Consequences", "Status"),
    "lesson": ("Context", "Impact", "Lesson"),
    "pattern": ("Problem", "Shape", "Trade-off", "Status"),
}
_FIRST_STATUS = {"decision": "active", "pattern": "candidate"}
_TITLE_LIMIT = 300


class Draft(NamedTuple):
    kind: str
    title: str
    body: str = ""
    fields: tuple[tuple[str, str], ...] = ()
    supersedes: str | None = None
    allow_secret: bool = False


class Added(NamedTuple):
    entry: Entry
    is_new: bool
    similar: list[Entry]
    superseded: Entry | None

    def as_json(self) -> dict[str, object]:
        return {
            "entry": self.entry.as_json(),
            "added": self.is_new,
            "similar": [
                {"id": e.id, "ref": secrets.masked(e).ref, "sourceFile": e.source_file, "line": e.line}
                for e in self.similar
            ],
            "superseded": self.superseded and self.superseded.id,
        }


def check_text(texts: list[str], allow_secret: bool) -> None:
    if sum(len(text.encode("utf-8", "replace")) for text in texts) > files.INPUT_LIMIT:
        raise BmadError(
            f"The text is over the limit of {files.describe_size(files.INPUT_LIMIT)}. Shorten it."
        )
    secrets.refuse("\n".join(texts), allow_secret)


def add(notes: Store, draft: Draft, dry_run: bool = False) -> Added:
    check_text(
        [draft.title, draft.body, *(f"{name}: {value}" for name, value in draft.fields)], draft.allow_secret
    )
    if not key(draft.title) or len(one_line(draft.title)) > _TITLE_LIMIT:
        raise BmadError(
            f"A title needs a word, and at most {_TITLE_LIMIT} characters. Details go in the body."
        )
    with notes.workspace.locked(unless=dry_run):
        known = Store(notes.workspace).entries()
        old = _to_supersede(known, draft)
        entry, is_new = _write(notes, draft, old, dry_run)
        if not dry_run and old and old.shape != Shape.ROW and fields.facts(old.body).status not in RETIRED:
            with suppress(changes.UnsafeEditError):  # the new entry's Supersedes field retires it anyway
                changes.set_status(notes, old, "superseded")
    alike = _near_duplicates(entry, [e for e in known if e is not old]) if is_new else []
    return Added(entry, is_new, alike, old)


def _write(notes: Store, draft: Draft, old: Entry | None, dry_run: bool) -> tuple[Entry, bool]:
    """Into the usual file, or into a second one if that would change how the first is read."""
    usual, second = (f"{MEMORY}/{draft.kind}s{suffix}.md" for suffix in ("", "-2"))
    try:
        return _write_into(notes, usual, draft, old, dry_run)
    except changes.UnsafeEditError:
        written = _write_into(notes, second, draft, old, dry_run)
    notes.workspace.warn(
        f"{usual} reads as one record, or has an open code fence or comment, so the entry is in {second}."
    )
    return written


def _write_into(
    notes: Store, source_file: str, draft: Draft, old: Entry | None, dry_run: bool
) -> tuple[Entry, bool]:
    workspace = notes.workspace
    path = changes.writable_path(notes, Level.PROJECT, source_file)
    blank = changes.blank_note(workspace, f"{draft.kind}s.md")
    text = _entry_text(draft, workspace.today.isoformat(), old)
    results = []

    def change(document: files.Document) -> str:
        for entry in parse(document.text, source_file):
            if _is_attempt(entry, document.text, draft, old):
                results.append((entry, False))
                return document.source
        source, entry = changes.appended(document, text, source_file, Level.PROJECT, workspace.today)
        results.append((entry, True))
        return source

    if dry_run:
        change(files.Document(files.read_text(path) or blank))
    else:
        files.edit(path, change, blank)
    return results[-1]


def _is_attempt(entry: Entry, file_text: str, draft: Draft, old: Entry | None) -> bool:
    """Whether this very draft wrote the entry, perhaps on another day."""
    if _heading(draft, entry.date or "") != entry.ref:
        return False
    if entry.status != fields.facts(entry.body).status:  # it was retired since, by its place in the file
        return False
    return changes.written_text(file_text, entry) == _entry_text(draft, entry.date or "", old)


def _to_supersede(known: list[Entry], draft: Draft) -> Entry | None:
    if draft.supersedes is None:
        return None
    # On a retry the new entry exists too, and its title may well contain the same words.
    retried = [e for e in known if e.claims and e.is_current and e.id != draft.supersedes and _says(e, draft)]
    candidates = [entry for entry in known if entry.type in similar.KINDS and entry not in retried]
    matches = selection.matching(candidates, draft.supersedes)
    # Of several versions under one title, a retry means the last that was retired.
    preferred = (
        [e for e in matches if not e.is_current][-1:] if retried else [e for e in matches if e.is_current]
    )
    return selection.only(preferred or matches, draft.supersedes)


def _says(entry: Entry, draft: Draft) -> bool:
    text = re.sub(r"\n+- \*\*Supersedes\*\*: .*", "", changes.untagged(entry.text))
    return text.lstrip("#").strip() == _entry_text(draft, entry.date or "", None)


def _entry_text(draft: Draft, today: str, old: Entry | None) -> str:
    """The entry, from its title on."""
    template = {name.lower(): name for name in FIELDS[draft.kind]}
    given = [(template.get(name.strip().lower(), _field_name(name)), value) for name, value in draft.fields]
    body = as_body(printable(draft.body).strip("\n").rstrip())
    labels = {vocabulary.label(name) for name, _ in given}
    if (
        draft.kind in _FIRST_STATUS
        and not labels & vocabulary.STATUS_LABELS
        and not fields.facts(body).status
    ):
        given.append(("Status", _FIRST_STATUS[draft.kind]))
    if draft.kind == "pattern" and not labels & vocabulary.DATE_LABELS:
        given.append(("Date", today))
    if old:
        name = (
            ARCHIVED.sub("", old.ref)
            if old.shape == Shape.SECTION
            else f"{old.date or ''} {old.title}".strip()
        )
        given.append(("Supersedes", secrets.mask(name)))
    order = list(template.values())
    given.sort(key=lambda field: order.index(field[0]) if field[0] in order else len(order))
    lines = "\n".join(
        f"- **{name}**: {as_body(printable(value).strip(), '  ')}".rstrip() for name, value in given
    )
    return "\n".join([_heading(draft, today), "\n\n".join(filter(None, [body, lines]))]).rstrip()


def _heading(draft: Draft, today: str) -> str:
    title = ARCHIVED.sub(lambda mark: f"\\{mark[0]}", one_line(draft.title)).replace("<!--", "<\\!--")
    title = re.sub(r"(?<!\S)#+$", r"\\\g<0>", title)
    return title if draft.kind == "pattern" else f"{today} — {title}"


def _field_name(name: str) -> str:
    if not re.fullmatch(r"[^\W\d_][\w '’/-]{0,39}", name.strip()):
        raise BmadError(f"{name[:50]!r} cannot name a field. Use a few plain words, as in Rationale=...")
    return name.strip()


def _near_duplicates(entry: Entry, known: list[Entry]) -> list[Entry]:
    if not entry.is_current:
        return []
    new, *others = similar.profiles([entry, *(other for other in known if other.type == entry.type)])
    name = key(entry.title)
    return [
        other.entry
        for other in others
        if key(other.entry.title) == name or similar.likeness(new, other) >= similar.DUPLICATE
    ][:5]


def archive(notes: Store, wanted: str) -> tuple[Entry, bool]:
    """The entry, and whether this call archived it."""
    with notes.workspace.locked():
        entry = selection.select(Store(notes.workspace).entries(), wanted)
        if not entry.is_archived:
            changes.archive(notes, entry)
            moved = (found for found in Store(notes.workspace).entries() if found.id == entry.id)
            return next(moved, entry), True
    return entry, False
