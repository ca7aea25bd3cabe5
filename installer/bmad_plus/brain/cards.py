"""The global brain's project cards. A rescan refreshes facts and keeps what the user wrote."""

import os
import re
from collections import defaultdict
from contextlib import nullcontext
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus import files
from bmad_plus.brain import home, overview, stacks
from bmad_plus.brain.detect import global_path, path_hash
from bmad_plus.brain.projects import Project, Thresholds
from bmad_plus.errors import BmadError, UnreadableError
from bmad_plus.notes import yamlfile
from bmad_plus.text import words
from bmad_plus.workspace import Workspace

MISSING = "missing"
_EDITABLE = ("name", "stack", "status")
_BOOKKEEPING = ("detected", "fingerprints")


class Card(NamedTuple):
    file: Path
    document: files.Document
    values: dict[str, Any]

    @property
    def folder(self) -> Path:
        # A name that is not UTF-8 is stored with escapes.
        written = str(self.values.get("path", ""))
        restored = re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda found: chr(int(found[1], 16)), written)
        return Path(os.path.expanduser(restored))

    @property
    def is_gone(self) -> bool:
        return not os.path.isdir(self.folder)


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
        self._gone = defaultdict(list)
        for card in self._by_path.values():
            if card.is_gone:
                for mark in _marks(card) or [f"called-{card.folder.name}"]:
                    self._gone[mark].append(card)

    def card_at(self, folder: Path) -> Card | None:
        return self._by_path.get(folder)

    def match(self, projects: list[Project]) -> dict[Path, Card]:
        """Each project's card, following those that have moved."""
        matched = {p.path: card for p in projects if (card := self.card_at(p.path))}
        guesses = [
            (likeness, project.path, card)
            for project in projects
            if project.path not in matched
            for mark in (*project.fingerprints, f"called-{project.path.name}")
            for card in self._gone.get(mark, ())
            if (likeness := _likeness(card, project))
        ]
        taken = set()
        for _, path, card in sorted(guesses, key=lambda guess: -guess[0]):
            if path not in matched and card.file not in taken:
                matched[path] = card
                taken.add(card.file)
        return matched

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


def _marks(card: Card) -> list[str]:
    marks = card.values.get("fingerprints")
    return [str(mark) for mark in marks] if isinstance(marks, list) else []


def _likeness(card: Card, project: Project) -> int:
    """How sure it is that a card whose folder is gone describes this project; 0 if it does not."""
    marks = _marks(card)
    if not marks:  # the Node tool's cards have only a name to go by
        return 1
    shared = [mark for mark in marks if mark in project.fingerprints]
    if any(mark.startswith("git-") for mark in shared):
        return 10 + len(shared)
    had_history = any(mark.startswith("git-") for mark in marks)
    return len(shared) if len(shared) >= 2 and not had_history else 0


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


def save(
    workspace: Workspace,
    projects: list[Project],
    edits: dict[str, dict[str, str]] | None = None,
    scanned: Path | None = None,
    dry_run: bool = False,
) -> list[Path]:
    """Write these projects' cards and the overview; mark what is gone from under `scanned`."""
    with nullcontext() if dry_run else home.locked(workspace):
        index = Index(workspace)
        matched = index.match(projects)
        rows = {card.file: card.values for card in index.cards}
        writes: dict[Path, bytes] = {}
        moves = {}
        for project in projects:
            card, file = matched.get(project.path), index.folder / f"{project.hash}.yaml"
            if file in index.broken or (file in rows and card is None):
                continue
            if card and (index.card_at(project.path) or file in rows):
                file = card.file
            elif card:
                moves[card.file] = file
                del rows[card.file]
            rows[file] = index.refreshed(project, card) | (edits or {}).get(project.hash, {})
            writes |= _changed(file, card, rows[file])
        for card in index.cards:
            is_lost = (
                rows.get(card.file) is card.values and card.is_gone and not card.values.get("missing_since")
            )
            if is_lost and scanned and card.folder.is_relative_to(scanned):
                status = {} if _is_edited(card, "status") else {"status": MISSING}
                rows[card.file] = card.values | status | {"missing_since": workspace.today.isoformat()}
                writes |= _changed(card.file, card, rows[card.file])
        table = overview.changed(index.folder.parent, list(rows.values()))
        new_files = list(home.missing_files(workspace, home.Identity()))
        if not dry_run:
            home.complete(workspace, home.Identity())
            for old, new in moves.items():
                os.rename(old, new)
            files.write_many(table)  # first, since an install that finds its card in place writes neither
            files.write_many(writes)
    return [*new_files, *writes, *table]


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
