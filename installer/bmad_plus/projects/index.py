"""The cards as they are on disk."""

from pathlib import Path

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain.detect import global_path, path_hash
from bmad_plus.projects import moves
from bmad_plus.projects.card import Card, read_card
from bmad_plus.projects.project import Project


class Index:
    def __init__(self, workspace: Workspace, only: Path | None = None) -> None:
        self.folder = global_path(workspace) / "projects"
        self.cards: list[Card] = []
        self.broken: set[Path] = set()
        stem = path_hash(only) if only else "*"
        for file in sorted(self.folder.glob(f"{stem}.y*ml")):
            try:
                self.cards.append(read_card(file))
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
