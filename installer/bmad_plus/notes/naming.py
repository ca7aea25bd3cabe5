"""Tell which entries a user means by an id, a title or a part of either."""

import re
from collections.abc import Callable
from itertools import groupby

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import encodable, key, shorten
from bmad_plus.notes.entry import ARCHIVED, Entry, NoteType, Shape

_CANDIDATES_SHOWN = 10
_SHORTEST_PREFIX = 4


def searchable_names(entry: Entry) -> str:
    """Return the text in which the catalogue looks for `clues`. The title's words are a line of their own."""
    if not _is_titled(entry):
        return ""
    words, ref_words = key(entry.title), key(entry.ref)
    names = [words, f"{ref_words} {words}"]
    if entry.is_archived:
        names.append(key(ARCHIVED.sub("", entry.ref)))
    if not (words and ref_words):
        names += [entry.ref, entry.title]
    return "\n{}\n".format("\n".join(names))


def clues(wanted: str) -> dict[str, str | None]:
    """Return the strings by which the catalogue narrows down the candidates for `matching`."""
    text = encodable(wanted.strip())
    return {
        "text": text or None,
        "words": key(text) or None,
        "prefix": text if len(text) >= _SHORTEST_PREFIX else None,
    }


def matching(entries: list[Entry], wanted: str) -> list[Entry]:
    """Return the entries with this id, or else with this title, these words in it, or this start of an id."""
    text, name = wanted.strip(), key(wanted)
    titled = [entry for entry in entries if _is_titled(entry)]
    tiers: tuple[Callable[[], list[Entry]], ...] = (
        lambda: [entry for entry in entries if entry.id == text],
        lambda: [e for e in titled if text in (e.ref, e.title)],
        lambda: [e for e in titled if name and name in (key(e.title), key(ARCHIVED.sub("", e.ref)))],
        lambda: [e for e in titled if name and name in f"{key(e.ref)} {key(e.title)}"],
        lambda: [entry for entry in entries if len(text) >= _SHORTEST_PREFIX and entry.id.startswith(text)],
    )
    return _in_use_first(next(filter(None, (tier() for tier in tiers)), []))


def could_be_an_id(wanted: str) -> bool:
    return re.fullmatch("[0-9a-f]{10}", wanted.strip()) is not None


def once_known_as(entries: list[Entry], wanted: str, text_of: Callable[[str, str], str]) -> list[Entry]:
    """Return the entries that may have had this id, or that hold the text of the section that had it.

    `text_of` reads a file, given its level and its name.
    """
    from bmad_plus.notes import ids  # which loads the word lists, and which no hook needs
    from bmad_plus.notes.reader.parse import lines_of_section

    titled, wanted = list(filter(_is_titled, entries)), wanted.strip()
    if found := [entry for entry in titled if wanted in ids.former_ids(entry)]:
        return _in_use_first(found)
    for (level, file), group in groupby(titled, lambda entry: (entry.level, entry.source_file)):
        own = list(group)
        if lines := lines_of_section(text_of(level, file), own, wanted):
            return [e for e in own if e.line < lines.stop and lines.start <= e.line + e.text.count("\n")]
    return []


def only(matches: list[Entry], wanted: str) -> Entry:
    """Return the single match, or raise an error that lists the candidates."""
    if len(matches) == 1:
        return matches[0]
    if not matches:
        raise BmadError(f"No entry matches '{shorten(wanted, 80)}'. See `bmad-plus memory list --all`.")
    listed = "".join(f"\n  {e.id}  {shorten(e.ref, 70)}  ({e.place})" for e in matches[:_CANDIDATES_SHOWN])
    raise BmadError(f"{len(matches)} entries match '{shorten(wanted, 80)}'. Give one of their ids:{listed}")


def _is_titled(entry: Entry) -> bool:
    return entry.shape != Shape.LOOSE and entry.type != NoteType.EVENT


def _in_use_first(matches: list[Entry]) -> list[Entry]:
    """Leave out archived matches if there are others, so that an old copy causes no ambiguity."""
    return [entry for entry in matches if not entry.is_archived] or matches
