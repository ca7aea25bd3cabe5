"""The cards as they are on disk."""

import os
from pathlib import Path, PureWindowsPath

from bmad_plus.base import paths
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.workspace import Workspace, machine_mark
from bmad_plus.brain.detect import global_path, path_hash
from bmad_plus.projects import moves
from bmad_plus.projects.card import Card, read_card
from bmad_plus.projects.project import Project

_PARTS_OF_A_HOME = 3  # as in /home/me


class Index:
    def __init__(self, workspace: Workspace, only: Path | None = None) -> None:
        self.folder = global_path(workspace) / "projects"
        self.machine, self._home = machine_mark(workspace.home), workspace.home
        self.cards: list[Card] = []
        self.broken: set[Path] = set()
        stem = path_hash(only) if only else "*"
        for file in sorted(self.folder.glob(f"{stem}.y*ml")):
            try:
                self.cards.append(read_card(file))
            except UnreadableError as error:
                self.broken.add(file)
                workspace.warn(f"{error} The card is skipped, and left as it is.")
        self._by_path = {paths.on_disk(card.folder): card for card in self.cards if card.values.get("path")}

    def file_for(self, folder: Path) -> Path:
        return self.folder / f"{path_hash(folder)}.yaml"

    def card_at(self, folder: Path) -> Card | None:
        return self._by_path.get(folder)

    def match(self, projects: list[Project]) -> dict[Path, Card]:
        """Each project's card, following those that have moved."""
        paths = {project.path for project in projects}
        # Another machine's card has not moved, though its path leads nowhere here.
        ours = {p: card for p, card in self._by_path.items() if p in paths or not self.is_shared(card)}
        return moves.follow(ours, projects)

    def is_shared(self, card: Card) -> bool:
        """Whether another machine has the project at the card's path."""
        return any(other != self.machine for other in card.machines)

    def is_elsewhere(self, card: Card) -> bool:
        """Whether its project is on another machine, and so is not missing from this one."""
        if not card.is_gone:
            return False
        if card.machines:
            return self.is_shared(card)
        # An earlier version's card. Its path tells, if it is of another system or another home folder.
        if not card.folder.is_absolute():
            return PureWindowsPath(card.folder).is_absolute() or str(card.folder).startswith("\\")
        is_at_home = self._home is not None and card.folder.is_relative_to(self._home)
        return not is_at_home and not os.path.isdir(Path(*card.folder.parts[:_PARTS_OF_A_HOME]))
