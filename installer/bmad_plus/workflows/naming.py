"""Name the files of handoffs, and of entries that have one of their own."""

import os
import re
import unicodedata
from itertools import count
from pathlib import Path

from bmad_plus.base.paths import MEMORY
from bmad_plus.base.text import digest, fold
from bmad_plus.language import dates
from bmad_plus.notes.entry import NoteType
from bmad_plus.secrets import secrets

_LONGEST_SLUG, _LONGEST_SLUG_OF_A_NOTE = 80, 50
_TAG_LENGTH = 6
_WITH_A_FOLDER = (NoteType.DECISION, NoteType.LESSON, NoteType.PATTERN)


def slug(title: str, longest: int = _LONGEST_SLUG) -> str:
    return hyphenated(secrets.mask(title)).encode()[:longest].decode(errors="ignore").strip("-")


def hyphenated(text: str) -> str:
    """Latin letters lose their accents. In other scripts the marks are part of the word."""
    letters = []
    for letter in unicodedata.normalize("NFC", text).lower():
        plain = fold(letter)
        if plain.isascii():
            letters.append(re.sub(r"[^a-z0-9+]", " ", plain))
        else:
            letters.append(letter if unicodedata.category(letter)[0] in "LMN" else " ")
    return "-".join("".join(letters).split())


def tag(*parts: str) -> str:
    """From content and not from a count, so that two branches never give different files one name."""
    return digest(*parts)[:_TAG_LENGTH]


def of_note(kind: str, day: str | None, title: str, text: str) -> str:
    """From the project's root. A name can give an entry a type and a date, so it suggests no wrong one."""
    if kind not in _WITH_A_FOLDER:
        return f"{MEMORY}/notes/note-{tag(text)}.md"
    words = slug(title, _LONGEST_SLUG_OF_A_NOTE)
    parts = (day, words if day or not dates.iso(words) else None, tag(text))
    return f"{MEMORY}/{kind}s/{'-'.join(filter(None, parts))}.md"


def opening_of(source_file: str) -> str:
    """What stands above the entry in a file of its own, so that it reads as it would in a log."""
    return f"# {source_file.split('/')[-2].capitalize()}\n"


def free(root: Path, source_file: str) -> str:
    stem = source_file.removesuffix(".md")
    names = (source_file if number == 1 else f"{stem}-{number}.md" for number in count(1))
    return next(name for name in names if not os.path.lexists(root / name))
