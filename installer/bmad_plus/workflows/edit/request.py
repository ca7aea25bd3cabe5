"""What a user wants changed in an entry, and the entry's text with those changes."""

from collections import Counter
from typing import NamedTuple

from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import key, line_end, one_line, printable, to_lf
from bmad_plus.language import headings
from bmad_plus.notes import compose, fields, rewording, status
from bmad_plus.notes.entry import Entry
from bmad_plus.secrets import secrets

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
