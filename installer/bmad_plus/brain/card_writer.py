"""Preview and save the global brain's project cards, and `projects-index.md`, their overview.

The overview is one table in a managed block, so the user may write around it.
"""

import os
from contextlib import nullcontext
from datetime import date
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import atomic, files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import digest, split_lines, table_cell
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import cards, identity, project, setup
from bmad_plus.brain.cards import Card, CardValues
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
_HASH_LENGTH = 8

# What the user typed for each card, by its project's id.
CardEdits = dict[str, dict[str, str]]


class Saved(NamedTuple):
    indexed: list[Project]
    files: list[Path]


def cells(card: CardValues) -> dict[str, str]:
    """Return a card's row in the overview, by column."""
    installed = card.get("bmad_version") or ("yes" if card.get("bmad_installed") else "no")
    status = CardStatus.MISSING if card.get("missing_since") else card.get("status")
    day = str(card.get("last_modified") or "")[: len("YYYY-MM-DD")]
    values = (card.get("name"), stack_text(card.get("stack")), status, installed, day, card.get("path"))
    return {column: str(value or "") for column, value in zip(_COLUMNS, values, strict=True)}


def public(values: CardValues) -> CardValues:
    """Return a card's values without the keys that only the tool reads."""
    return {name: value for name, value in values.items() if name not in cards.BOOKKEEPING}


def has_index(workspace: Workspace) -> bool:
    try:
        return os.path.isdir(global_path(workspace) / "projects")
    except BmadError:
        return False


def preview(workspace: Workspace, projects: list[Project]) -> dict[Path, CardValues]:
    """Return each project's card as it would be written."""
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
    """Write these projects' cards and the overview. Mark the projects that are gone from under `scanned`."""
    written: list[Path] = []

    def attempt() -> list[Project]:
        draft = _Draft(Index(workspace), projects, workspace.today)
        for found in projects:
            draft.add(found, (edits or {}).get(found.hash, {}))
        if scanned:
            draft.mark_missing(scanned)
        table = _overview_rewrite(global_path(workspace), [row for row in draft.rows.values() if row])
        written.extend([*setup.missing_files(workspace, setup.Identity()), *draft.rewrites])
        if table:
            written.append(table.path)
        if not dry_run:
            _write(workspace, draft, table)
        return draft.indexed

    with nullcontext() if dry_run else setup.locked(workspace):
        indexed = atomic.retrying(attempt)
    return Saved(indexed, list(dict.fromkeys(written)))


def register(workspace: Workspace, installed: project.Installed, dry_run: bool) -> list[Path]:
    """Write the project's own card in the global brain, unless it already says what is installed."""
    index = Index(workspace, only=workspace.root)
    card = index.card_at(workspace.root)
    if (
        card
        and card.values.get("packs_installed") == installed.packs
        and index.machine in card.machines
        and not card.values.get("missing_since")
    ):
        return []
    described = project.describe(workspace, workspace.root, project.Thresholds())
    return save(workspace, [described._replace(installed=installed)], dry_run=dry_run).files


class _Draft:
    """What saving some projects would do to the cards, worked out before anything is written."""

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
        # The cards of projects that only other machines have.
        self._foreign = [
            card for card in index.cards if card.is_foreign(index.machine) or index.is_elsewhere(card)
        ]

    def add(self, project: Project, edits: dict[str, str]) -> None:
        """Renew the project's card, or start one. `edits` are the values that the user has just typed."""
        card = self._matched.get(project.path)
        if card:
            card = card._replace(file=self.renames.get(card.file, card.file))
        else:
            card = Card(self._index.file_for(project.path), None, files.Document(""), {})
            if self._is_taken(card.file):  # the file is left alone, but the project keeps its row
                self.rows.setdefault(card.file, project.facts(self._today))
                return
        values = cards.refreshed(project, card, self._today)
        values["machines"] = sorted({*card.machines, self._index.machine})
        # Finding the first commits starts git, and they matter only once another machine has cards.
        if self._foreign and project.has_git and not values.get("first_commits"):
            values["first_commits"] = identity.first_commits(project)
        if self._foreign and not card.values:
            twin = next((other for other in self._foreign if identity.are_twins(other.values, values)), None)
            values |= cards.user_values(twin) if twin else {}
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

    def _is_taken(self, file: Path) -> bool:
        return file in self.rows or file in self._index.broken

    def _set(self, card: Card, values: CardValues) -> None:
        self.rows[card.file] = values
        rewrite = card.rewrite(values)
        if rewrite:
            self.rewrites[card.file] = rewrite


def _overview_rewrite(brain: Path, cards: list[CardValues]) -> atomic.Rewrite | None:
    """Return the change that brings the overview up to date, or None if it needs none."""
    path = brain / FILE_NAME
    before = files.read_bytes(path)
    document = files.decode(before, path) if before else files.Document("# Projects\n\n")
    table = _table([_project_row(group) for group in identity.groups(cards)])
    if document.is_encoding_guessed:  # Markdown's numeric entities are right in any encoding
        table = table.encode("ascii", "xmlcharrefreplace").decode()
    after = managed_block.put(document.text, _with_notice(table), managed_block.MARKDOWN, document.newline)
    edits = _edited_lines(managed_block.get(document.text, managed_block.MARKDOWN) or "", table)
    if edits:
        kept = f"Edited in the table, and moved here to be kept:\n\n{edits}"
        after = splice.append(after, kept, document.newline)
    if after == document.text:
        return None
    return atomic.Rewrite(path, before, document.encode(after))


def _project_row(group: list[CardValues]) -> CardValues:
    """Join the cards of one project into one row, with the project's path on each machine."""
    present = [card for card in group if not card.get("missing_since")] or group
    paths = dict.fromkeys(str(card.get("path") or "") for card in present)
    return identity.freshest(group) | {"path": ", ".join(paths)}


def _table(cards: list[CardValues]) -> str:
    rows = [[table_cell(cell) for cell in cells(card).values()] for card in cards]
    rows.sort(key=lambda row: row[0].lower())
    rule = ["---"] * len(_COLUMNS)
    return "".join(f"| {' | '.join(row)} |\n" for row in (_COLUMNS, rule, *rows))


def _with_notice(table: str) -> str:
    """Put a notice above the table. It holds the table's hash, so that a later edit can be noticed."""
    return _NOTICE.format(digest(table)[:_HASH_LENGTH]) + table


def _edited_lines(block: str, new_table: str) -> str:
    """Return the lines of an edited table that the new table would drop."""
    _, _, old_table = block.partition("\n\n")
    if block == _with_notice(old_table):
        return ""
    made = set(split_lines(new_table))
    return "".join(
        line
        for line in split_lines(block)
        if line.strip() and line not in made and not line.startswith(_NOTICE_START)
    )


def _write(workspace: Workspace, draft: _Draft, table: atomic.Rewrite | None) -> None:
    setup.complete(workspace, setup.Identity())
    _rename(draft.renames)
    if table:  # first, since an install that finds its card in place writes neither
        atomic.write_over(table.path, table.before, table.after)
    atomic.write_many_over(list(draft.rewrites.values()))


def _rename(renames: dict[Path, Path]) -> None:
    """Rename cards by way of temporary names, since one may take the name that another gives up."""
    aside = {old: old.with_stem(f"{old.stem}-{os.urandom(4).hex()}") for old in renames}
    for old in renames:
        files.move(old, aside[old])
    for old, new in renames.items():
        files.move(aside[old], new)
