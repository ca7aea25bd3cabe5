"""The projects that `--all` means."""

import os

from bmad_plus.base.workspace import Workspace
from bmad_plus.install.start import is_installed


def projects(here: Workspace) -> list[Workspace]:
    from bmad_plus.brain.identity import Index

    index = Index(here)
    indexed = [card for card in index.cards if card.folder.is_absolute() and not index.is_elsewhere(card)]
    for card in indexed:
        if card.values.get("bmad_installed") and not os.access(card.folder, os.X_OK):
            here.warn(f"{card.folder} is skipped: it cannot be reached. If it moved, scan its new place.")
    folders = sorted({card.folder for card in indexed})
    return [here._replace(root=folder) for folder in folders if is_installed(folder)]
