"""Decide what redacting a secret does to each file. Nothing is written, and no result holds the secret."""

import os
from collections.abc import Iterator
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError, explain
from bmad_plus.base.text import json_text
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain.detect import Brain
from bmad_plus.catalogue.listing import SUFFIXES
from bmad_plus.evidence import outcomes
from bmad_plus.notes.parse import parse
from bmad_plus.workflows.redact import caches, places
from bmad_plus.workflows.redact.contents import Cleaner
from bmad_plus.workflows.redact.forms import MARK, Secret
from bmad_plus.workflows.redact.places import Candidate, PlaceKind

SIZE_LIMIT = 1024 * files.MIB


class Action(StrEnum):
    REPLACE = "replace"
    DELETE = "delete"  # it can be made again
    LEAVE = "leave"  # it is not the tool's to edit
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
    def new_names(self) -> dict[str, str]:
        return {place.path.name: place.new_name for place in self.changes if place.new_name}


def prepare(workspace: Workspace, brain: Brain | None, secret: Secret) -> Redaction:
    candidates = places.candidates(workspace, brain)
    new_names = dict(_new_names(secret, candidates))
    cleaner = Cleaner(secret, {path.name: name for path, name in new_names.items()})
    found = []
    for done, candidate in enumerate(candidates):
        workspace.progress("Searching files", done, len(candidates))
        if place := _place(cleaner, candidate, new_names.get(candidate.path)):
            found.append(place)
    is_found = any(place.action != Action.FAIL for place in found)
    if caches.all_files(workspace) and (is_found or caches.hold(workspace, secret)):
        found.append(Occurrence(workspace.cache, PlaceKind.CACHE, Action.DELETE, str(workspace.cache)))
    return Redaction(found, list(_lapsing(workspace, cleaner)) if is_found else [])


def _place(cleaner: Cleaner, candidate: Candidate, new_name: str | None) -> Occurrence | None:
    path, kind = candidate
    shown = str(path.with_name(new_name)) if new_name else cleaner.without(str(path))
    try:
        data = files.read_bytes(path, SIZE_LIMIT) or b""
        cleaned = cleaner.clean(data, path.name)
        if cleaned.data == data and not new_name:
            return None
        if kind in (PlaceKind.PAGE, PlaceKind.TEMPORARY):
            return Occurrence(path, kind, Action.DELETE, shown)
        # Other bytes in its place would ruin a picture, or an editor's own file, that lies among the notes.
        is_attachment = not (
            cleaned.is_text or _is_note(path) or kind in (PlaceKind.BACKUP, PlaceKind.RECORD)
        )
        if kind in (PlaceKind.SOURCE, PlaceKind.USERS) or is_attachment:
            return Occurrence(path, kind, Action.LEAVE, shown, tuple(cleaned.lines))
        files.check_writable(path)
    except (BmadError, OSError) as error:
        return Occurrence(path, kind, Action.FAIL, shown, problem=cleaner.without(explain(error)))
    return Occurrence(path, kind, Action.REPLACE, shown, tuple(cleaned.lines), new_name)


def _is_note(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


def _new_names(secret: Secret, candidates: list[Candidate]) -> Iterator[tuple[Path, str]]:
    """For the notes whose name was made from a title or a topic that held the secret."""
    taken: set[Path] = set()
    for path, kind in candidates:
        if kind not in (PlaceKind.NOTE, PlaceKind.BRAIN) or not _is_note(path):
            continue
        stem = secret.out_of_name(path.stem, is_in_file=True)
        if stem != path.stem and not _holds_or_held(secret, path):
            stem = secret.out_of_name(path.stem, is_in_file=False)
        if stem != path.stem:
            endings = ("" if number == 1 else f"-{number}" for number in count(1))
            names = (path.with_name(f"{stem}{ending}{path.suffix}") for ending in endings)
            free = next(name for name in names if name not in taken and not os.path.lexists(name))
            taken.add(free)
            yield path, free.name


def _holds_or_held(secret: Secret, path: Path) -> bool:
    """A run that was cut short leaves the mark in the file, and the secret in its name."""
    try:
        text = files.read_text(path) or ""
    except BmadError:
        return False
    return MARK in text or bool(secret.spans(text))


def _lapsing(workspace: Workspace, cleaner: Cleaner) -> Iterator[str]:
    """The receipts that count now, and whose own text or whose note is about to change."""
    try:
        counting = [judged for judged in outcomes.evaluate(workspace) if judged.lapse is None]
    except BmadError:
        return  # the file that cannot be read is among the places
    for receipt, entry_id, _ in counting:
        name = receipt["memory"]["file"]
        entries = parse(files.read_text(workspace.root / name) or "", name)
        texts = [json_text(receipt), *(entry.text for entry in entries if entry.id == entry_id)]
        if any(cleaner.without(text) != text for text in texts):
            yield receipt["id"]
