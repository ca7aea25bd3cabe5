"""Compose a new entry from what a user gives: check it, write its text, and name its file."""

import os
import re
import unicodedata
from itertools import count
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import MEMORY, is_own_file
from bmad_plus.base.text import digest, fold, key, one_line, printable, shorten
from bmad_plus.formats.markdown import as_body
from bmad_plus.language import dates
from bmad_plus.language.labels import DATE_LABELS, STATUS_LABELS, bare_label
from bmad_plus.notes import fields, status
from bmad_plus.notes.entry import ARCHIVED, Entry, NoteType, Shape, Status
from bmad_plus.secrets import secrets

FIELDS: dict[str, tuple[str, ...]] = {
    NoteType.DECISION.value: ("Context", "Decision", "Rationale", "Consequences", "Status"),
    NoteType.LESSON.value: ("Context", "Impact", "Lesson"),
    NoteType.PATTERN.value: ("Problem", "Shape", "Trade-off", "Status"),
}
_FIRST_STATUS: dict[str, str] = {NoteType.DECISION: Status.ACTIVE, NoteType.PATTERN: Status.CANDIDATE}
_TITLE_LIMIT = 300
_CITED_LENGTH = 200

_LONGEST_SLUG, _LONGEST_SLUG_OF_A_NOTE = 80, 50
_TAG_LENGTH = 6


class Draft(NamedTuple):
    kind: str
    title: str
    body: str = ""
    fields: tuple[tuple[str, str], ...] = ()
    supersedes: str | None = None
    allow_secret: bool = False
    files: tuple[str, ...] = ()  # from the project's root
    keywords: tuple[str, ...] = ()
    is_pinned: bool = False


def check_text(texts: list[str], allow_secret: bool) -> None:
    """Refuse text that is too long or that holds a likely secret."""
    if sum(len(text.encode("utf-8", "replace")) for text in texts) > files.INPUT_LIMIT:
        raise BmadError(
            f"The text is over the limit of {files.describe_size(files.INPUT_LIMIT)}. Shorten it."
        )
    secrets.refuse("\n".join(texts), allow_secret)


def check(draft: Draft) -> None:
    labelled = (f"{name}: {value}" for name, value in draft.fields)
    check_text([draft.title, draft.body, *labelled, *draft.files, *draft.keywords], draft.allow_secret)
    check_title(draft.title)


def check_title(title: str) -> None:
    if not key(title) or len(one_line(title)) > _TITLE_LIMIT:
        raise BmadError(
            f"A title needs a word, and at most {_TITLE_LIMIT} characters. Details go in the body."
        )


def title_text(title: str) -> str:
    """Escape a title, so that it cannot archive its entry, open a comment or close its heading."""
    text = ARCHIVED.sub(lambda mark: f"\\{mark[0]}", one_line(title)).replace("<!--", "<\\!--")
    return re.sub(r"(?<!\S)#+$", r"\\\g<0>", text)


def entry_text(draft: Draft, day: str, old: Entry | None) -> str:
    """Return the entry's Markdown from its title on. `old` is the entry that it supersedes."""
    title = title_text(draft.title)
    body = as_body(printable(draft.body).strip("\n").rstrip())
    lines = (
        f"- **{name}**: {as_body(printable(value).strip(), '  ')}".rstrip()
        for name, value in _fields(draft, body, day, old)
    )
    heading = title if draft.kind == NoteType.PATTERN else f"{day} — {title}"
    below = "\n\n".join(filter(None, [body, "\n".join(lines)]))
    return f"{heading}\n{below}".rstrip()


def cited(entry: Entry, by: str) -> str:
    """Return the words by which a Supersedes field names this entry, in a note of the type `by`."""
    is_section = entry.shape == Shape.SECTION
    name = ARCHIVED.sub("", entry.ref) if is_section else f"{entry.date or ''} {entry.title}".strip()
    is_found_by_title = entry.type == by or NoteType.OTHER in (entry.type, by)
    if is_found_by_title and is_own_file(entry.source_file) and entry.shape != Shape.ROW:
        return name
    return f"{shorten(name, _CITED_LENGTH)} (id {entry.id})"  # nothing else will say that it is superseded


def field_name(name: str, kind: str) -> str:
    """Check a field's name. One that is usual in this kind of note gets its usual spelling."""
    if not re.fullmatch(r"[^\W\d_][\w '’/-]{0,39}", name.strip()):
        raise BmadError(f"{name[:50]!r} cannot name a field. Use a few plain words, as in Rationale=...")
    return next((one for one in FIELDS.get(kind, ()) if one.lower() == name.strip().lower()), name.strip())


def slug(title: str, longest: int = _LONGEST_SLUG) -> str:
    return hyphenated(secrets.mask(title)).encode()[:longest].decode(errors="ignore").strip("-")


def hyphenated(text: str) -> str:
    """Join a text's words with hyphens. Only Latin letters lose their accents: other scripts need theirs."""
    letters = []
    for letter in unicodedata.normalize("NFC", text).lower():
        plain = fold(letter)
        if plain.isascii():
            letters.append(re.sub(r"[^a-z0-9+]", " ", plain))
        else:
            letters.append(letter if unicodedata.category(letter)[0] in "LMN" else " ")
    return "-".join("".join(letters).split())


def tag(*parts: str) -> str:
    """Return a suffix for a file's name. It comes from content, so two branches never pick the same."""
    return digest(*parts)[:_TAG_LENGTH]


def own_file(kind: str, day: str | None, title: str, text: str) -> str:
    """Return the path, from the project's root, for an entry that gets a file of its own.

    A file's name can give an entry a type and a date, so this one suggests no wrong one.
    """
    if kind not in FIELDS:
        return f"{MEMORY}/notes/note-{tag(text)}.md"
    words = slug(title, _LONGEST_SLUG_OF_A_NOTE)
    parts = (day, words if day or not dates.iso(words) else None, tag(text))
    return f"{MEMORY}/{kind}s/{'-'.join(filter(None, parts))}.md"


def own_file_title(source_file: str) -> str:
    """Return the title for an entry's own file, under which the entry reads as it would in a log."""
    return f"# {source_file.split('/')[-2].capitalize()}\n"


def free(root: Path, source_file: str) -> str:
    """Return the file's name, with a number added if the name is taken."""
    stem = source_file.removesuffix(".md")
    names = (source_file if number == 1 else f"{stem}-{number}.md" for number in count(1))
    return next(name for name in names if not os.path.lexists(root / name))


def _fields(draft: Draft, body: str, day: str, old: Entry | None) -> list[tuple[str, str]]:
    """Return the user's fields and the tool's, with the usual ones first and in their usual order."""
    usual = FIELDS[draft.kind]
    given = [(field_name(name, draft.kind), value) for name, value in draft.fields]
    labels = {bare_label(name) for name, _ in given}
    has_status = labels & STATUS_LABELS or status.facts(body).status
    if draft.kind in _FIRST_STATUS and not has_status:
        given.append(("Status", _FIRST_STATUS[draft.kind]))
    if draft.kind == NoteType.PATTERN and not labels & DATE_LABELS:
        given.append(("Date", day))
    if draft.files:
        given.append((fields.FILES, fields.files_value(list(draft.files))))
    if draft.keywords:
        given.append((fields.KEYWORDS, one_line(", ".join(draft.keywords))))
    if draft.is_pinned:
        given.append((fields.PINNED, "yes"))
    if old:
        given.append(("Supersedes", cited(old, draft.kind)))
    return sorted(given, key=lambda field: usual.index(field[0]) if field[0] in usual else len(usual))
