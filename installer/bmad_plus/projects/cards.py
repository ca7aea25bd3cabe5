"""The global brain's project cards. A rescan refreshes facts and keeps what the user wrote."""

import os
from contextlib import nullcontext
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import words
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import home
from bmad_plus.brain.detect import global_path, path_hash
from bmad_plus.formats import yamlfile
from bmad_plus.projects import moves, overview, stacks
from bmad_plus.projects.card import Card
from bmad_plus.projects.project import Project, Thresholds

MISSING = "missing"
_EDITABLE = ("name", "stack", "status")
_BOOKKEEPING = ("detected", "fingerprints")


def public(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in _BOOKKEEPING}


class Index:
    """The cards as they are on disk."""

    def __init__(self, workspace: Workspace, only: Path | None = None) -> None:
        self._today = workspace.today
        self.folder = global_path(workspace) / "projects"
        self.cards: list[Card] = []
        self.broken: set[Path] = set()
        for file in sorted(self.folder.glob(f"{path_hash(only) if only else '*'}.y*ml")):
            try:
                self.cards.append(_read_card(file))
            except UnreadableError as error:
                self.broken.add(file)
                workspace.warn(f"{error} The card is skipped, and left as it is.")
        self._by_path = {files.real(card.folder): card for card in self.cards if card.values.get("path")}

    def file_for(self, folder: Path) -> Path:
        return self.folder / f"{path_hash(folder)}.yaml"

    def card_at(self, folder: Path) -> Card | None:
        return self._by_path.get(folder)

    def match(self, projects: list[Project]) -> dict[Path, Card]:
        """Each project's card, following those that have moved."""
        return moves.follow(self._by_path, projects)

    def refreshed(self, project: Project, card: Card | None) -> dict[str, Any]:
        facts = project.facts(self._today)
        old = card.values if card else {}
        kept = {name: old[name] for name in _EDITABLE if card and _is_edited(card, name)}
        bookkeeping = {
            "detected": {name: facts[name] for name in _EDITABLE},
            "fingerprints": project.fingerprints,
        }
        return facts | {"notes": ""} | old | facts | kept | bookkeeping | _if_present(old, "missing_since")


def _if_present(old: dict[str, Any], name: str) -> dict[str, None]:
    return {name: None} if name in old else {}


def _read_card(file: Path) -> Card:
    if files.leaves(file, file.parent.parent):
        raise UnreadableError(f"{file} is a link that leaves the brain.")
    return _parsed_card(file, files.read_bytes(file, files.YAML_LIMIT) or b"")


@cache  # a scan reads each card to show it, and again under the lock to write it
def _parsed_card(file: Path, data: bytes) -> Card:
    document = files.decode(data, file)
    return Card(
        file, document._replace(source=document.text), yamlfile.plain(yamlfile.load(document.text, file))
    )


def _is_edited(card: Card, name: str) -> bool:
    value, detected = card.values.get(name), card.values.get("detected")
    if not value or value == MISSING:
        return False
    if isinstance(detected, dict):
        return bool(value != detected.get(name))
    # The Node tool kept no record, so a value is the user's if a scan could not have given it.
    if name == "name":
        return bool(value != card.folder.name)
    if name == "stack":
        return not isinstance(value, str) or not set(words(value)) <= {
            "unknown",
            *words(" ".join(stacks.NAMES)),
        }
    try:
        changed, scanned = (
            date.fromisoformat(str(card.values[k])[:10]) for k in ("last_modified", "last_scanned")
        )
    except (KeyError, ValueError):
        return value not in ("active", "paused", "archived")
    return bool(value != Thresholds().status(changed, scanned))


def has_index(workspace: Workspace) -> bool:
    try:
        return os.path.isdir(global_path(workspace) / "projects")
    except BmadError:
        return False


def preview(workspace: Workspace, projects: list[Project]) -> dict[Path, dict[str, Any]]:
    """Each project's card as it would be written."""
    if not has_index(workspace):
        return {project.path: project.facts(workspace.today) | {"notes": ""} for project in projects}
    index = Index(workspace)
    matched = index.match(projects)
    return {p.path: public(index.refreshed(p, matched.get(p.path))) for p in projects}


class Saved(NamedTuple):
    indexed: list[Project]
    files: list[Path]


def save(
    workspace: Workspace,
    projects: list[Project],
    edits: dict[str, dict[str, str]] | None = None,
    scanned: Path | None = None,
    dry_run: bool = False,
) -> Saved:
    """Write these projects' cards and the overview; mark what is gone from under `scanned`."""
    with nullcontext() if dry_run else home.locked(workspace):
        index = Index(workspace)
        matched = index.match(projects)
        renames = {
            c.file: index.file_for(path) for path, c in matched.items() if c is not index.card_at(path)
        }
        rows = {card.file: card.values for card in index.cards if card.file not in renames}
        renames = {old: old if new in rows or new in index.broken else new for old, new in renames.items()}
        writes: dict[Path, bytes] = {}
        indexed = []
        for project in projects:
            card = matched.get(project.path)
            file = renames.get(card.file, card.file) if card else index.file_for(project.path)
            if card is None and (file in rows or file in index.broken):
                rows.setdefault(
                    file, project.facts(workspace.today)
                )  # its card is left, but it keeps its row
                continue
            rows[file] = index.refreshed(project, card) | (edits or {}).get(project.hash, {})
            writes |= _changed(file, card, rows[file])
            indexed.append(project)
        for card in index.cards:
            is_lost = (
                rows.get(card.file) is card.values and card.is_gone and not card.values.get("missing_since")
            )
            if is_lost and scanned and card.folder.is_relative_to(scanned):
                status = {} if _is_edited(card, "status") else {"status": MISSING}
                rows[card.file] = card.values | status | {"missing_since": workspace.today.isoformat()}
                writes |= _changed(card.file, card, rows[card.file])
        table = overview.changed(index.folder.parent, [values for values in rows.values() if values])
        new_files = list(home.missing_files(workspace, home.Identity()))
        if not dry_run:
            home.complete(workspace, home.Identity())
            _rename(renames)
            files.write_many(table)  # first, since an install that finds its card in place writes neither
            files.write_many(writes)
    return Saved(indexed, [*new_files, *writes, *table])


def _rename(renames: dict[Path, Path]) -> None:
    """By way of other names, since one card may take the name that another gives up."""
    aside = {old: old.with_stem(f"{old.stem}-{os.urandom(4).hex()}") for old in renames}
    for source, target in (*aside.items(), *((aside[old], new) for old, new in renames.items())):
        os.rename(source, target)


def _changed(file: Path, card: Card | None, values: dict[str, Any]) -> dict[Path, bytes]:
    old, document = (card.values, card.document) if card else ({}, files.Document(""))
    updates = {name: value for name, value in values.items() if name not in old or old[name] != value}
    if not updates:
        return {}
    source = yamlfile.set_keys(document.source, updates)
    try:
        return {file: document.encode(source)}
    except BmadError:  # a legacy encoding cannot hold the new values
        return {file: source.encode()}
