"""Decide what redacting a secret does to each file. Nothing is written, and no result holds the secret."""

import os
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import atomic, files
from bmad_plus.base.errors import BmadError, explain
from bmad_plus.base.text import json_text
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain.detect import Brain
from bmad_plus.evidence import receipts
from bmad_plus.notes.reader.parse import parse
from bmad_plus.sources.listing import SUFFIXES
from bmad_plus.workflows.redact import caches, places
from bmad_plus.workflows.redact.contents import Cleaner
from bmad_plus.workflows.redact.forms import Secret
from bmad_plus.workflows.redact.places import Candidate, PlaceKind

SIZE_LIMIT = 1024 * files.MIB


class Action(StrEnum):
    REPLACE = "replace"
    DELETE = "delete"  # it can be made again
    LEAVE = "leave"  # it is not the tool's to edit
    REVIEW = "review"  # it has something that resembles the secret, which stays
    FAIL = "fail"  # it cannot be read or written


class Occurrence(NamedTuple):
    path: Path
    kind: PlaceKind
    action: Action
    shown: str  # the path as it is afterwards, or at least without the secret
    lines: tuple[int, ...] = ()
    new_name: str | None = None
    problem: str = ""


class Redaction(NamedTuple):
    places: list[Occurrence]
    lapsing_receipts: list[str]

    @property
    def changes(self) -> list[Occurrence]:
        return [place for place in self.places if place.action in (Action.REPLACE, Action.DELETE)]

    @property
    def new_names(self) -> dict[Path, str]:
        return {place.path: place.new_name for place in self.changes if place.new_name}


def prepare(workspace: Workspace, brain: Brain | None, secret: Secret) -> Redaction:
    candidates = places.candidates(workspace, brain)
    new_names = dict(_read_notes(secret, candidates))
    cleaner = Cleaner(secret, new_names)
    found: list[Occurrence] = []
    for done, candidate in enumerate(candidates):
        workspace.progress("Searching files", done, len(candidates))
        found += _places(secret, cleaner, candidate, new_names.get(candidate.path))
    is_found = any(place.action not in (Action.FAIL, Action.REVIEW) for place in found)
    if caches.all_files(workspace) and (is_found or caches.hold(workspace, secret)):
        found.append(Occurrence(workspace.cache, PlaceKind.CACHE, Action.DELETE, str(workspace.cache)))
    return Redaction(found, list(_lapsing(workspace, cleaner)) if is_found else [])


def _places(
    secret: Secret, cleaner: Cleaner, candidate: Candidate, new_name: str | None
) -> Iterator[Occurrence]:
    path, kind = candidate
    shown = str(path.with_name(new_name)) if new_name else cleaner.without(str(path))
    try:
        data = files.read_bytes(path, SIZE_LIMIT) or b""
        cleaned = cleaner.clean(data, path.name)
        if cleaned.data != data or new_name:
            action = _action(candidate, cleaned.is_text)
            lines = () if action == Action.DELETE else tuple(cleaned.lines)
            yield Occurrence(path, kind, action, shown, lines, new_name if action == Action.REPLACE else None)
            if action == Action.DELETE:
                return
        if cleaned.doubtful_lines or (_is_own_note(candidate) and secret.resembles_name(Path(shown).stem)):
            yield Occurrence(path, kind, Action.REVIEW, shown, cleaned.doubtful_lines)
    except (BmadError, OSError) as error:
        yield Occurrence(path, kind, Action.FAIL, shown, problem=cleaner.without(explain(error)))


def _action(candidate: Candidate, is_text: bool) -> Action:
    path, kind = candidate
    if kind in (PlaceKind.PAGE, PlaceKind.TEMPORARY):
        return Action.DELETE
    # Other bytes in its place would ruin a picture, or an editor's own file, that lies among the notes.
    is_attachment = not (is_text or _is_note(path) or kind in (PlaceKind.BACKUP, PlaceKind.RECORD))
    if kind in (PlaceKind.SOURCE, PlaceKind.USERS) or is_attachment:
        return Action.LEAVE
    atomic.check_writable(path)
    return Action.REPLACE


def _is_own_note(candidate: Candidate) -> bool:
    return candidate.kind in (PlaceKind.NOTE, PlaceKind.BRAIN) and _is_note(candidate.path)


def _is_note(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


def _read_notes(secret: Secret, candidates: list[Candidate]) -> Iterator[tuple[Path, str]]:
    """Show each note to the secret, and yield a new name for each whose name was made from it."""
    taken: set[Path] = set()
    for path, _ in filter(_is_own_note, candidates):
        text = ""
        with suppress(BmadError):  # it is reported with the places
            text = files.read_text(path) or ""
        secret.learn_lead_ins(text)
        if (stem := secret.out_of_name(path.stem, text)) != path.stem:
            endings = ("" if number == 1 else f"-{number}" for number in count(1))
            names = (path.with_name(f"{stem}{ending}{path.suffix}") for ending in endings)
            free = next(name for name in names if name not in taken and not os.path.lexists(name))
            taken.add(free)
            yield path, free.name


def _lapsing(workspace: Workspace, cleaner: Cleaner) -> Iterator[str]:
    """The receipts that count now, and whose own text or whose note is about to change."""
    try:
        counting = [judged for judged in receipts.evaluate(workspace) if judged.lapse is None]
    except BmadError:
        return  # the file that cannot be read is among the places
    for receipt, entry_id, _ in counting:
        name = receipt["memory"]["file"]
        entries = parse(files.read_text(workspace.root / name) or "", name)
        texts = [json_text(receipt), *(entry.text for entry in entries if entry.id == entry_id)]
        if any(cleaner.without(text) != text for text in texts):
            yield receipt["id"]
