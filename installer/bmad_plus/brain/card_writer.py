"""Preview and save the global brain's project cards.

Work out, in memory, what saving some projects does to the cards.

`projects-index.md`: the cards as one readable table, in a block that leaves the user's text alone.

Give an installed project its card in the global brain.
"""

import os
from contextlib import nullcontext
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import atomic, files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import digest, split_lines, table_cell
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import cards, identity, project, setup
from bmad_plus.brain.cards import Card, CardValues, blank_card
from bmad_plus.brain.detect import global_path
from bmad_plus.brain.identity import Index
from bmad_plus.brain.project import CardStatus, Project
from bmad_plus.brain.stacks import stack_text
from bmad_plus.formats import managed_block
from bmad_plus.notes import splice

FILE_NAME = "projects-index.md"
_COLUMNS = ("Project", "Stack", "Status", "BMAD+", "Last change", "Path")
_NOTICE = "<!-- Made from the cards in projects/. Edit those, or write outside this block. {} -->\n\n"
_NOTICE_START = "<!-- Made from the cards"
_SEAL_LENGTH = 8


def cells(card: dict[str, Any]) -> dict[str, str]:
    installed = card.get("bmad_version") or ("yes" if card.get("bmad_installed") else "no")
    status = CardStatus.MISSING if card.get("missing_since") else card.get("status")
    day = str(card.get("last_modified") or "")[: len("YYYY-MM-DD")]
    values = (card.get("name"), stack_text(card.get("stack")), status, installed, day, card.get("path"))
    return {column: str(value or "") for column, value in zip(_COLUMNS, values, strict=True)}


def rewrite(brain: Path, cards: list[dict[str, Any]]) -> atomic.Rewrite | None:
    """The file's new content, if it differs from what is there."""
    path = brain / FILE_NAME
    before = files.read_bytes(path)
    document = files.decode(before, path) if before else files.Document("# Projects\n\n")
    table = _table([_joined(group) for group in identity.groups(cards)])
    if document.has_stray_bytes:  # Markdown's numeric entities are right in any encoding
        table = table.encode("ascii", "xmlcharrefreplace").decode()
    after = managed_block.put(document.source, _sealed(table), managed_block.MARKDOWN, document.newline)
    edits = _edited_lines(managed_block.get(document.source, managed_block.MARKDOWN) or "", table)
    if edits:
        kept = f"Edited in the table, and moved here to be kept:\n\n{edits}"
        after = splice.append(after, kept, document.newline)
    if after == document.source:
        return None
    return atomic.Rewrite(path, before, document.encode(after))


def _joined(group: list[dict[str, Any]]) -> dict[str, Any]:
    """One row for a project, with its path on each machine."""
    present = [card for card in group if not card.get("missing_since")] or group
    paths = dict.fromkeys(str(card.get("path") or "") for card in present)
    return identity.freshest(group) | {"path": ", ".join(paths)}


def _table(cards: list[dict[str, Any]]) -> str:
    rows = [[table_cell(cell) for cell in cells(card).values()] for card in cards]
    rows.sort(key=lambda row: row[0].lower())
    rule = ["---"] * len(_COLUMNS)
    return "".join(f"| {' | '.join(row)} |\n" for row in (_COLUMNS, rule, *rows))


def _sealed(table: str) -> str:
    """The table under a notice with its hash, by which an edit shows."""
    return _NOTICE.format(digest(table)[:_SEAL_LENGTH]) + table


def _edited_lines(block: str, new_table: str) -> str:
    _, _, old_table = block.partition("\n\n")
    if block == _sealed(old_table):
        return ""
    made = set(split_lines(new_table))
    return "".join(
        line
        for line in split_lines(block)
        if line.strip() and line not in made and not line.startswith(_NOTICE_START)
    )


class CardsDraft:
    def __init__(self, index: Index, projects: list[Project], today: date) -> None:
        self._index = index
        self._today = today
        self._matched = index.match(projects)
        moved = {card.file: path for path, card in self._matched.items() if card is not index.card_at(path)}
        # The overview's rows, by the file that each card will be in.
        self.rows = {card.file: card.values for card in index.cards if card.file not in moved}
        self.renames: dict[Path, Path] = {}
        for file, path in moved.items():
            wanted = index.file_for(path)
            self.renames[file] = file if self._is_taken(wanted) else wanted
        self.rewrites: dict[Path, atomic.Rewrite] = {}
        self.indexed: list[Project] = []
        self._foreign = [
            card for card in index.cards if card.is_foreign(index.machine) or index.is_elsewhere(card)
        ]

    def add(self, project: Project, edits: dict[str, str]) -> None:
        card = self._matched.get(project.path)
        if card:
            card = card._replace(file=self.renames.get(card.file, card.file))
        else:
            card = blank_card(self._index.file_for(project.path))
            if self._is_taken(card.file):  # the file is left alone, but the project keeps its row
                self.rows.setdefault(card.file, project.facts(self._today))
                return
        values = cards.refreshed(project, card, self._today)
        values["machines"] = sorted({*card.machines, self._index.machine})
        # This starts git, so it is done only where it is needed.
        if self._foreign and project.has_git and not values.get("first_commits"):
            values["first_commits"] = identity.first_commits(project)
        if self._foreign and not card.values:
            values |= self._from_twin(values)
        self._set(card, values | edits)
        self.indexed.append(project)

    def mark_missing(self, scanned: Path) -> None:
        """Mark the cards that no project claimed, and whose folder under `scanned` is gone."""
        for card in self._index.cards:
            is_unclaimed = self.rows.get(card.file) is card.values
            if not is_unclaimed or card.values.get("missing_since") or card.is_foreign(self._index.machine):
                continue
            if card.is_gone and card.folder.is_relative_to(scanned):
                self._set(card, cards.marked_missing(card, self._today, self._index.machine))

    def _from_twin(self, values: CardValues) -> CardValues:
        twin = next((card for card in self._foreign if identity.are_twins(card.values, values)), None)
        return cards.users_own(twin) if twin else {}

    def _is_taken(self, file: Path) -> bool:
        return file in self.rows or file in self._index.broken

    def _set(self, card: Card, values: CardValues) -> None:
        self.rows[card.file] = values
        rewrite = card.rewrite(values)
        if rewrite:
            self.rewrites[card.file] = rewrite


# What the user typed for each card, by its project's id.
CardEdits = dict[str, dict[str, str]]


class Saved(NamedTuple):
    indexed: list[Project]
    files: list[Path]


def public(values: CardValues) -> CardValues:
    return {name: value for name, value in values.items() if name not in cards.BOOKKEEPING}


def has_index(workspace: Workspace) -> bool:
    try:
        return os.path.isdir(global_path(workspace) / "projects")
    except BmadError:
        return False


def preview(workspace: Workspace, projects: list[Project]) -> dict[Path, CardValues]:
    """Each project's card as it would be written."""
    matched = Index(workspace).match(projects) if has_index(workspace) else {}
    return {
        project.path: public(cards.refreshed(project, matched.get(project.path), workspace.today))
        for project in projects
    }


def save(
    workspace: Workspace,
    projects: list[Project],
    edits: CardEdits | None = None,
    scanned: Path | None = None,
    dry_run: bool = False,
) -> Saved:
    """Write these projects' cards and the overview; mark what is gone from under `scanned`."""
    written: list[Path] = []

    def attempt() -> list[Project]:
        draft = _draft(workspace, projects, edits or {}, scanned)
        table = rewrite(global_path(workspace), [row for row in draft.rows.values() if row])
        written.extend(setup.missing_files(workspace, setup.Identity()))
        written.extend(draft.rewrites)
        if table:
            written.append(table.path)
        if not dry_run:
            _write(workspace, draft, table)
        return draft.indexed

    with nullcontext() if dry_run else setup.locked(workspace):
        indexed = atomic.retrying(attempt)
    return Saved(indexed, list(dict.fromkeys(written)))


def _draft(
    workspace: Workspace, projects: list[Project], edits: CardEdits, scanned: Path | None
) -> CardsDraft:
    draft = CardsDraft(Index(workspace), projects, workspace.today)
    for found in projects:
        draft.add(found, edits.get(found.hash, {}))
    if scanned:
        draft.mark_missing(scanned)
    return draft


def _write(workspace: Workspace, draft: CardsDraft, table: atomic.Rewrite | None) -> None:
    setup.complete(workspace, setup.Identity())
    _rename(draft.renames)
    if table:  # first, since an install that finds its card in place writes neither
        atomic.write_over(table.path, table.before, table.after)
    atomic.write_many_over(list(draft.rewrites.values()))


def _rename(renames: dict[Path, Path]) -> None:
    """By way of other names, since one card may take the name that another gives up."""
    aside = {old: old.with_stem(f"{old.stem}-{os.urandom(4).hex()}") for old in renames}
    for old in renames:
        files.move(old, aside[old])
    for old, new in renames.items():
        files.move(aside[old], new)


def register(workspace: Workspace, installed: project.Installed, dry_run: bool) -> list[Path]:
    """Write the project's own card in the global brain, unless it already says what is installed."""
    # These load YAML, which an update has no use for.
    from bmad_plus.brain.identity import Index

    index = Index(workspace, only=workspace.root)
    card = index.card_at(workspace.root)
    if (
        card
        and card.values.get("packs_installed") == installed.packs
        and index.machine in card.machines
        and not card.values.get("missing_since")
    ):
        return []
    described = project.describe(workspace, workspace.root, project.Thresholds())._replace(
        installed=installed
    )
    return save(workspace, [described], dry_run=dry_run).files
