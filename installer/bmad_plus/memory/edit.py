"""Rewrite one entry where it stands. The edit is read back first, and the earlier text is kept.

What a user wants changed in an entry, and the entry's text with those changes.

Keep "Supersedes" true when the entry that it names gets another title.
"""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import atomic, files, trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import LOCAL
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import digest, key, line_end, one_line, printable, shorten, split_lines, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.refresh import FileReader
from bmad_plus.evidence import scores
from bmad_plus.language import headings
from bmad_plus.memory import attempts, memory, note_file
from bmad_plus.notes import compose, fields, rewording, splice, status, supersedes
from bmad_plus.notes.entry import Entry, NoteType
from bmad_plus.notes.reader import parse
from bmad_plus.notes.reader.incremental import EntrySpan
from bmad_plus.notes.supersedes import replacement_claims
from bmad_plus.secrets import secrets

_FIELD = "Supersedes"
_TITLE_SHOWN = 60


def cite_both(catalogue: Catalogue, old: Entry, new: Entry) -> None:
    """Before the edit, so that the link holds whether or not the edit is then made."""
    successor = catalogue.with_id(old.replaced_by) if old.replaced_by else None
    if successor is None or (old.id, old.ref) == (new.id, new.ref):
        return
    citation = compose.cited(new)
    if not _names(citation, successor, new):
        citation = f"{citation} (id {new.id})"
    claims = replacement_claims(successor.text)
    is_the_tools = compose.cited(old) in claims
    if citation in claims or (not is_the_tools and any(_names(claim, successor, new) for claim in claims)):
        return

    def citing(block: str, found: Entry, newline: str) -> str:
        return splice.with_field(block, found, _FIELD, citation, newline)

    try:
        note_file.apply(catalogue, [note_file.rewriting(successor, citing)])
    except (BmadError, OSError):
        raise BmadError(
            f"{successor.place} says that it supersedes this entry, by its title, and cannot be changed "
            f"to follow. Nothing was changed. Add a line `{_FIELD}: {citation}` there, then try again."
        ) from None


def drop_old_citation(catalogue: Catalogue, successor_id: str | None, old: str, new: str) -> None:
    """After the edit. Only the line that the tool wrote goes: a sentence of someone's own stays."""
    successor = catalogue.with_id(successor_id) if successor_id else None
    stale = f"- **{_FIELD}**: {old}"
    if successor is None or old == new or stale not in successor.text:
        return

    def without_it(block: str, *_: object) -> str:
        return "".join(line for line in split_lines(block) if line.strip() != stale)

    with suppress(note_file.UnsafeEditError):
        note_file.apply(catalogue, [note_file.rewriting(successor, without_it)])


def _names(claim: str, successor: Entry, entry: Entry) -> bool:
    claimant = successor._replace(claims=(claim,))
    found, _ = supersedes.mark_replaced([entry._replace(claims=(), replaced_by=None), claimant])
    return found.replaced_by is not None or f"(id {entry.id})" in claim


def warn_of_changes(catalogue: Catalogue, before: set[tuple[str, str]], old: Entry, new: Entry) -> None:
    """A new title or body can also end a link that it made, or fit what another entry says it replaces."""
    renamed = {old.id: new.id}
    expected = {(renamed.get(older, older), renamed.get(newer, newer)) for older, newer in before}
    now = queries.replacements(catalogue)
    for links, verb in ((expected - now, "no longer supersedes"), (now - expected, "now supersedes")):
        for ids in sorted(links):
            older, newer = map(catalogue.with_id, ids)
            if older and newer:
                catalogue.workspace.warn(f"{_named(newer)} {verb} {_named(older)}.")


def _named(entry: Entry) -> str:
    return f"'{shorten(entry.title, _TITLE_SHOWN)}' ({entry.place})"


_MASK = regex(r"\[masked [^\[\]\n]+\]")


class Correction(NamedTuple):
    """None leaves a part as it is, and an empty value removes it."""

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

    @property
    def status(self) -> str | None:
        given = [value for name, value in self.fields if headings.bare_label(name) in headings.STATUS_LABELS]
        return given[-1] if given else None


def check(request: Correction) -> None:
    named = [f"{name}: {value}" for name, value in request.fields]
    given = [request.title, request.body, *named, *(request.files or ()), *(request.keywords or ())]
    compose.check_text(list(filter(None, given)), request.allow_secret)
    if request.title is not None:
        compose.check_title(request.title)
    if request.text is not None:
        compose.check_text([request.text], allow_secret=True)
        if not request.text.strip():
            raise BmadError("The text is empty. To retire an entry, use `bmad-plus memory archive`.")


def applied(request: Correction, block: str, entry: Entry, newline: str) -> str:
    if request.text is not None:
        return printable(request.text).strip("\n").rstrip().replace("\n", newline) + line_end(block)
    if request.body is not None:
        block = rewording.with_body(block, entry, request.body, newline)
    for name, value in _values(request, entry):
        block = rewording.with_value(block, entry, name, value, newline, _synonyms(name))
    if request.title is not None and compose.title_text(request.title) != entry.title:
        block = rewording.with_title(block, entry, compose.title_text(request.title), newline)
    return block


def _values(request: Correction, entry: Entry) -> list[tuple[str, str]]:
    spelled = {name.lower(): name for name in compose.FIELDS.get(entry.type, ())}
    values = [(spelled.get(n.strip().lower()) or compose.field_name(n), value) for n, value in request.fields]
    if request.files is not None:
        values.append((fields.FILES, fields.files_value(list(request.files))))
    if request.keywords is not None:
        values.append((fields.KEYWORDS, one_line(", ".join(filter(None, request.keywords)))))
    if request.is_pinned is not None:
        values.append((fields.PINNED, "yes" if request.is_pinned else ""))
    return values


def _synonyms(name: str) -> set[str]:
    """A note in French says "Statut", and must not gain a second status beside that one."""
    label = headings.bare_label(name)
    return set(headings.STATUS_LABELS) if label in headings.STATUS_LABELS else fields.synonyms(label)


def check_secrets(request: Correction, before: str, after: str) -> None:
    """A secret that the entry already held stops no edit, and its mask must never replace it."""
    if Counter(_MASK.findall(after)) - Counter(_MASK.findall(before)):
        raise BmadError(
            "The text holds a [masked …] mark, which the tool shows in a secret's place, so nothing was "
            "written. Leave that part out, or erase the secret with `bmad-plus memory redact`."
        )
    if not request.allow_secret and (new := _secrets_in(after) - _secrets_in(before)):
        raise secrets.refusal(min(new)[0])


def _secrets_in(text: str) -> set[tuple[str, str]]:
    text = to_lf(text)
    return {(found.kind, text[found.start : found.end]) for found in secrets.find(text)}


def check_outcome(request: Correction, old: Entry, new: Entry) -> None:
    """Refuse an edit that would not read back as it was meant."""
    if request.title is not None:
        wanted, got = key(request.title), key(new.title)
        is_shortened = bool(got) and got in wanted  # a bullet is titled by its first sentence alone
        if not (is_shortened or wanted in key(new.ref)):
            raise rewording.needs_the_editor(old, "title")
    if request.status and new.status != status.of_field(request.status) and not new.is_archived:
        raise rewording.needs_the_editor(old, "status")
    read = fields.read_marks(new.text)
    if request.is_pinned is not None and read.is_pinned != request.is_pinned:
        raise rewording.needs_the_editor(old, "pin")
    if request.files == () and read.files:
        raise rewording.needs_the_editor(old, "files")


_TAG_LENGTH = 8


class Edited(NamedTuple):
    entry: Entry
    previous: Entry
    is_changed: bool
    earlier_text: str | None = None  # the file that keeps it, from the project's root


class Opened(NamedTuple):
    """An entry for the user's editor, so with its secrets: a mask would be saved in their place."""

    id: str
    text: str
    draft: Path


class _Version(NamedTuple):
    source: str  # of the whole file
    old: Entry
    new: Entry


def for_the_editor(catalogue: Catalogue, wanted: str) -> Opened:
    """The draft outlives a refused edit, and is taken up again for as long as the entry is unchanged."""
    workspace = catalogue.workspace
    with workspace.locked():
        entry = _changeable(catalogue, wanted)
        text = catalogue.unmasked_text(entry.level, entry.source_file)
        found = _as_it_stands(catalogue.reader(entry.level, entry.source_file), text, entry)[0]
        own = to_lf(text[found.start : found.end])
        draft = workspace.root / _local_name(workspace, "drafts", entry, own)
        if not (files.read_text(draft) or "").strip():
            atomic.write(draft, own.encode("utf-8", "replace"))
    return Opened(entry.id, own, draft)


def edit(catalogue: Catalogue, wanted: str, asked: Correction, dry_run: bool = False) -> Edited:
    workspace = catalogue.workspace
    if asked.files is not None:
        asked = asked._replace(files=tuple(memory.for_a_note(workspace, asked.files)))
    check(asked)
    with workspace.locked(unless=dry_run):
        command = digest(wanted, repr(asked))
        if not dry_run and (finished := finish_retitling(catalogue)).get("command") == command:
            wanted = finished["id"]  # the old title names it no more
        entry = _changeable(catalogue, wanted)
        path = note_file.writable_path(catalogue, entry.level, entry.source_file)
        reader = catalogue.reader(entry.level, entry.source_file)
        document = files.decode(files.read_bytes(path) or b"", path)
        planned = _version(reader, document, entry, asked)
        document.encode(planned.source)  # whatever can be refused is refused before anything is written
        is_changed = planned.source != document.source
        if dry_run or not is_changed:
            return Edited(parse.masked(planned.new) if is_changed else entry, entry, is_changed)
        old, new = planned.old._replace(replaced_by=entry.replaced_by), planned.new
        replacements = queries.replacements(catalogue)
        earlier_text = _keep(workspace, document, planned)
        if (old.id, old.ref) != (new.id, new.ref):
            facts = {
                "command": command,
                "id": new.id,
                "headings": [old.ref, new.ref],
                "is_pattern": old.type == NoteType.PATTERN,
                "citations": [old.replaced_by, compose.cited(old), compose.cited(new)],
            }
            attempts.save(workspace, "edit", facts)
        cite_both(catalogue, old, new)
        atomic.edit(path, lambda current: _version(reader, current, entry, asked).source)
        catalogue.look_again()
        finish_retitling(catalogue)
        warn_of_changes(catalogue, replacements, old, new)
        return Edited(catalogue.with_id(new.id) or parse.masked(new), entry, True, earlier_text)


def finish_retitling(catalogue: Catalogue) -> dict[str, Any]:
    """Make the citation and the score follow the last new title, even after a crash.

    Returns the record of that edit, which is empty unless the title was written. The caller holds the lock.
    """
    facts = attempts.load(catalogue.workspace, "edit")
    entry = catalogue.with_id(facts["id"]) if facts else None
    is_written = entry is not None and entry.ref == secrets.mask(facts["headings"][1])
    if is_written:
        drop_old_citation(catalogue, *facts["citations"])
        if facts["is_pattern"]:
            scores.rename(catalogue.workspace, *facts["headings"])
    attempts.forget(catalogue.workspace, "edit")
    return facts if is_written else {}


def _changeable(catalogue: Catalogue, wanted: str) -> Entry:
    entry = memory.listed(catalogue, wanted)
    note_file.check_changeable(catalogue, entry)
    return entry


def _as_it_stands(reader: FileReader, text: str, entry: Entry) -> tuple[Entry, list[EntrySpan]]:
    """The entry with its offsets and its secrets, and the places of all the file's entries."""
    reading = reader.read(text)
    places = note_file.listed(reading)
    for place in places:
        if place.content_digest == entry.content_digest:
            found = reading.entries.get(place.start) or next(
                parsed for parsed in reader.parse(text) if parsed.start == place.start
            )
            return found._replace(is_masked=entry.is_masked), places
    raise note_file.UnsafeEditError(f"{entry.place} has changed meanwhile, and is left as it is. Look again.")


def _version(reader: FileReader, document: files.Document, entry: Entry, asked: Correction) -> _Version:
    old, before = _as_it_stands(reader, document.text, entry)
    old_text = document.text[old.start : old.end]
    if asked.opened_on is not None and asked.opened_on != to_lf(old_text):
        raise BmadError(f"{entry.place} has changed since the editor opened, and is left as it is.")
    block = applied(asked, document.source[old.start : old.end], old, document.newline)
    check_secrets(asked, old_text, block)
    changed = document._replace(source=splice.replace(document.source, old, block))
    new = _read_back(reader, changed.text, old, before)
    if asked.text is None and not asked.status and new.is_current and not old.is_current:
        # The old title or body said that it was retired, and it still is.
        block = splice.with_status(block, old, old.status or "", document.newline)
        changed = document._replace(source=splice.replace(document.source, old, block))
        new = _read_back(reader, changed.text, old, before)
    check_outcome(asked, old, new)
    return _Version(changed.source, old, new)


def _read_back(reader: FileReader, text: str, old: Entry, before: list[EntrySpan]) -> Entry:
    """The edited entry, provided that it is still one entry and that the others read as they did."""
    reading = reader.read(text)
    after = note_file.listed(reading)
    position = next(number for number, place in enumerate(before) if place.start == old.start)
    if len(after) != len(before):
        raise note_file.UnsafeEditError(
            f"The new text of {old.place} would not be read as one entry, so it is left as it is. "
            "Keep its first line's form, and make any heading inside it a smaller one."
        )
    name = after[position].name
    if name != before[position].name and any(place.name == name for place in before):
        raise BmadError(f"Another entry of that day in {old.source_file} has this title. Choose another.")
    for number, (was, now) in enumerate(zip(before, after, strict=True)):
        only_loses_a_namesake = was.name == before[position].name and was.text_sum == now.text_sum
        if number != position and was.content_digest != now.content_digest and not only_loses_a_namesake:
            raise note_file.UnsafeEditError(
                f"Changing {old.place} would change how its neighbours are read, so it is left as it is."
            )
    start = after[position].start
    return reading.entries.get(start) or next(found for found in reader.parse(text) if found.start == start)


def _keep(workspace: Workspace, document: files.Document, planned: _Version) -> str | None:
    """Save the earlier text, which git may not have yet, unless all its lines stay and in their order."""
    text = document.source[planned.old.start : planned.old.end]
    end = planned.old.end + len(planned.source) - len(document.source)
    remaining = iter(planned.source[planned.old.start : end].splitlines())
    if all(line in remaining for line in text.splitlines()):
        return None
    name = _local_name(workspace, "edited", planned.old, text)
    atomic.write(workspace.root / name, document.encode(text) if document.has_stray_bytes else text.encode())
    return name


def _local_name(workspace: Workspace, folder: str, entry: Entry, text: str) -> str:
    return trust.own_name(workspace.root, f"{LOCAL}/{folder}/{entry.id}-{digest(text)[:_TAG_LENGTH]}.md")
