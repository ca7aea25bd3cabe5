"""Work out, in memory, what saving some projects does to the cards."""

from datetime import date
from pathlib import Path

from bmad_plus.base import atomic
from bmad_plus.projects import refresh, twins
from bmad_plus.projects.card import Card, CardValues, blank_card
from bmad_plus.projects.index import Index
from bmad_plus.projects.project import Project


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
        values = refresh.refreshed(project, card, self._today)
        values["machines"] = sorted({*card.machines, self._index.machine})
        # This starts git, so it is done only where it is needed.
        if self._foreign and project.has_git and not values.get("first_commits"):
            values["first_commits"] = twins.first_commits(project)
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
                self._set(card, refresh.marked_missing(card, self._today, self._index.machine))

    def _from_twin(self, values: CardValues) -> CardValues:
        twin = next((card for card in self._foreign if twins.are_twins(card.values, values)), None)
        return refresh.users_own(twin) if twin else {}

    def _is_taken(self, file: Path) -> bool:
        return file in self.rows or file in self._index.broken

    def _set(self, card: Card, values: CardValues) -> None:
        self.rows[card.file] = values
        rewrite = card.rewrite(values)
        if rewrite:
            self.rewrites[card.file] = rewrite
