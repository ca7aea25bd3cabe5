"""Preview and save the global brain's project cards, and `projects-index.md`, their overview.

The overview is one table in a managed block, so the user may write around it.
"""

import os
from contextlib import nullcontext
from pathlib import Path

from bmad_plus.base import atomic, files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import digest, split_lines, table_cell
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import cards, identity, project, setup
from bmad_plus.brain.cards import Card, CardValues, Projects
from bmad_plus.brain.detect import global_path
from bmad_plus.brain.identity import Index
from bmad_plus.brain.project import CardStatus
from bmad_plus.brain.stacks import stack_text
from bmad_plus.formats import managed_block
from bmad_plus.notes import splice

FILE_NAME = "projects-index.md"
_COLUMNS = ("Project", "Stack", "Status", "BMAD+", "Last change", "Path")
_NOTICE = "<!-- Made from the cards"
_BOOKKEEPING = ("detected", "fingerprints", "machines", "first_commits")


def cells(card: CardValues) -> dict[str, str]:
    """Return a card's row in the overview, by column."""
    installed = card.get("bmad_version") or ("yes" if card.get("bmad_installed") else "no")
    status = CardStatus.MISSING if card.get("missing_since") else card.get("status")
    day = str(card.get("last_modified") or "")[: len("YYYY-MM-DD")]
    values = (card.get("name"), stack_text(card.get("stack")), status, installed, day, card.get("path"))
    return {column: str(value or "") for column, value in zip(_COLUMNS, values, strict=True)}


def public(values: CardValues) -> CardValues:
    """Return a card's values without the keys that only the tool reads."""
    return {name: value for name, value in values.items() if name not in _BOOKKEEPING}


def has_index(workspace: Workspace) -> bool:
    try:
        return os.path.isdir(global_path(workspace) / "projects")
    except BmadError:
        return False


def preview(workspace: Workspace, projects: Projects) -> Projects:
    """Return each project's card as it would be written."""
    matched = Index(workspace).match(projects) if has_index(workspace) else {}
    return {path: public(cards.refreshed(found, matched.get(path))) for path, found in projects.items()}


def save(
    workspace: Workspace, projects: Projects, edits: Projects, scanned: Path | None, dry_run: bool
) -> tuple[list[str], list[Path]]:
    """Write these projects' cards and the overview. Return the ids that are indexed, and the changed files.

    `edits` are what the user has just typed. The projects that are gone from under `scanned` are marked.
    """
    written = list(setup.missing_files(workspace, setup.Identity()))

    def attempt() -> list[str]:
        draft = _Draft(workspace, projects)
        indexed = [found["hash"] for path, found in projects.items() if draft.add(path, edits.get(path, {}))]
        if scanned:
            draft.mark_missing(scanned)
        table = _overview_rewrite(global_path(workspace), [row for row in draft.rows.values() if row])
        written.extend([*draft.rewrites, table.path] if table else draft.rewrites)
        if not dry_run:
            setup.complete(workspace, setup.Identity())
            _rename(draft.renames)
            if table:  # first, since an install that finds its card in place writes neither
                atomic.write_over(*table)
            atomic.write_many_over(list(draft.rewrites.values()))
        return indexed

    with nullcontext() if dry_run else setup.locked(workspace):
        return atomic.retrying(attempt), list(dict.fromkeys(written))


def register(workspace: Workspace, installed: project.Installed, dry_run: bool) -> list[Path]:
    """Write the project's own card in the global brain, unless it already says what is installed."""
    root = workspace.root
    index = Index(workspace, only=root)
    card = index.by_path.get(root)
    is_known_here = card and index.machine in card.machines and not card.values.get("missing_since")
    if card and is_known_here and card.values.get("packs_installed") == installed.packs:
        return []
    found = project.describe(workspace, root, project.Thresholds()) | installed.as_json()
    return save(workspace, {root: found}, {}, None, dry_run)[1]


class _Draft:
    """What saving some projects would do to the cards, worked out before anything is written."""

    def __init__(self, workspace: Workspace, projects: Projects) -> None:
        self._index = index = Index(workspace)
        self._today, self._projects, self._matched = workspace.today, projects, index.match(projects)
        moved = {c.file: path for path, c in self._matched.items() if c is not index.by_path.get(path)}
        # The overview's rows, by the file that each card will be in.
        self.rows = {card.file: card.values for card in index.cards if card.file not in moved}
        self.renames: dict[Path, Path] = {}
        for file, path in moved.items():
            wanted = index.file_for(path)
            spare = wanted.with_stem(f"{wanted.stem}-{file.stem}")  # another card may need the old name
            self.renames[file] = spare if self._is_taken(wanted) else wanted
        self.rewrites: dict[Path, atomic.Rewrite] = {}
        # The cards of projects that only other machines have.
        self._foreign = [c for c in index.cards if c.is_foreign(index.machine) or index.is_elsewhere(c)]

    def add(self, path: Path, edits: CardValues) -> bool:
        """Renew a project's card, or start one. Return False if another file is in the way."""
        found = self._projects[path]
        if card := self._matched.get(path):
            card = card._replace(file=self.renames.get(card.file, card.file))
        else:
            card = Card(self._index.file_for(path), None, files.Document(""), {})
            if self._is_taken(card.file):  # the file is left alone, but the project keeps its row
                self.rows.setdefault(card.file, public(found))
                return False
        values = cards.refreshed(found, card)
        values["machines"] = sorted({*card.machines, self._index.machine})
        # Finding the first commits starts git, and they matter only once another machine has cards.
        if self._foreign and found["has_git"] and not values.get("first_commits"):
            values["first_commits"] = identity.first_commits(path)
        if not card.values:
            twin = next((other for other in self._foreign if identity.are_twins(other.values, values)), None)
            values |= cards.user_values(twin) if twin else {}
        self._set(card, values | edits)
        return True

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
        if rewrite := card.rewrite(values):
            self.rewrites[card.file] = rewrite


def _overview_rewrite(brain: Path, cards: list[CardValues]) -> atomic.Rewrite | None:
    """Return the change that brings the overview up to date, or None if it needs none."""
    path = brain / FILE_NAME
    before = files.read_bytes(path)
    document = files.decode(before, path) if before else files.Document("# Projects\n\n")
    rows = sorted(map(_row, identity.groups(cards)), key=lambda row: row[0].lower())
    table = "".join(f"| {' | '.join(row)} |\n" for row in (_COLUMNS, ["---"] * len(_COLUMNS), *rows))
    if document.is_encoding_guessed:  # Markdown's numeric entities are right in any encoding
        table = table.encode("ascii", "xmlcharrefreplace").decode()
    after = managed_block.put(document.text, _with_notice(table), managed_block.MARKDOWN, document.newline)
    if edits := _edited_lines(managed_block.get(document.text, managed_block.MARKDOWN) or "", table):
        kept = f"Edited in the table, and moved here to be kept:\n\n{edits}"
        after = splice.append(after, kept, document.newline)
    return None if after == document.text else atomic.Rewrite(path, before, document.encode(after))


def _row(group: list[CardValues]) -> list[str]:
    """Join the cards of one project into one row, with the project's path on each machine."""
    present = [card for card in group if not card.get("missing_since")] or group
    paths = dict.fromkeys(str(card.get("path") or "") for card in present)
    return list(map(table_cell, cells(identity.freshest(group) | {"path": ", ".join(paths)}).values()))


def _with_notice(table: str) -> str:
    """Put a notice above the table. It holds the table's hash, so that a later edit can be noticed."""
    advice = "Edit those, or write outside this block."
    return f"{_NOTICE} in projects/. {advice} {digest(table)[:8]} -->\n\n{table}"


def _edited_lines(block: str, new_table: str) -> str:
    """Return the lines of an edited table that the new table would drop."""
    if block == _with_notice(block.partition("\n\n")[2]):
        return ""
    made = set(split_lines(new_table))
    dropped = (line for line in split_lines(block) if line.strip() and line not in made)
    return "".join(line for line in dropped if not line.startswith(_NOTICE))


def _rename(renames: dict[Path, Path]) -> None:
    """Rename cards by way of temporary names, since one may take the name that another gives up."""
    aside = {old: old.with_stem(f"{old.stem}-{os.urandom(4).hex()}") for old in renames}
    for old in renames:
        files.move(old, aside[old])
    for old, new in renames.items():
        files.move(aside[old], new)
