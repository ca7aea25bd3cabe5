"""Find the entry that an id, or part of a title, names."""

import re
from collections.abc import Callable

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import key, shorten
from bmad_plus.notes import ids, secrets
from bmad_plus.notes.entry import ARCHIVED, Entry, Shape

_CANDIDATES_SHOWN = 10
_ID = re.compile(r"[0-9a-f]{10}")


def select(entries: list[Entry], wanted: str) -> Entry:
    return only(matching(entries, wanted), wanted)


def matching(entries: list[Entry], wanted: str) -> list[Entry]:
    """The entries with this id, or else with these words in their title."""
    name = key(wanted)
    titled = [entry for entry in entries if entry.shape != Shape.LOOSE]
    tiers: tuple[Callable[[], list[Entry]], ...] = (
        lambda: [entry for entry in entries if entry.id == wanted.strip()],
        lambda: [e for e in titled if wanted.strip() in (e.ref, e.title)],
        lambda: [e for e in titled if name and name in (key(e.title), key(ARCHIVED.sub("", e.ref)))],
        lambda: [e for e in titled if name and name in key(e.ref) + " " + key(e.title)],
        lambda: [entry for entry in entries if len(wanted) >= 4 and entry.id.startswith(wanted)],
        lambda: _once_known_as(titled, wanted.strip()),
    )
    matches = next(filter(None, (tier() for tier in tiers)), [])
    # An archived copy does not make the entry that is still in use ambiguous.
    return [entry for entry in matches if not entry.is_archived] or matches


def _once_known_as(entries: list[Entry], wanted: str) -> list[Entry]:
    if not _ID.fullmatch(wanted):
        return []
    return [entry for entry in entries if wanted in ids.former(entry)]


def only(matches: list[Entry], wanted: str) -> Entry:
    if len(matches) == 1:
        return matches[0]
    if not matches:
        raise BmadError(f"No entry matches '{shorten(wanted, 80)}'. See `bmad-plus memory list --all`.")
    listed = "".join(
        f"\n  {e.id}  {shorten(secrets.masked(e).ref, 70)}  ({e.place})" for e in matches[:_CANDIDATES_SHOWN]
    )
    raise BmadError(f"{len(matches)} entries match '{shorten(wanted, 80)}'. Give one of their ids:{listed}")
