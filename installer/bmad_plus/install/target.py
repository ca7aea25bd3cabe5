"""Where packs are installed, and how a command finds that place."""

import os
from contextlib import AbstractContextManager
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from bmad_plus.base import trust
from bmad_plus.base.paths import LOCAL, MANIFEST, PACK_RECORDS, is_project
from bmad_plus.base.text import digest
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain.identity import Index
from bmad_plus.packs.pack import SKILLS


class InstallTarget(NamedTuple):
    """The places of one installation, as paths from the workspace's root. The defaults are a project's."""

    workspace: Workspace
    manifest: str = MANIFEST
    records: str = PACK_RECORDS  # a file for each added pack
    local: str = LOCAL  # what stays on this machine: the lock, backups and drafts

    @property
    def root(self) -> Path:
        return self.workspace.root

    @property
    def skills(self) -> str:
        """The skills' folder. It has one name below every root, since that is where assistants look."""
        return SKILLS

    @property
    def backups(self) -> str:
        return f"{self.local}/backups"

    @property
    def earlier_texts(self) -> str:
        """The folder that keeps replaced texts for good, since backups expire."""
        return f"{self.local}/earlier"

    @property
    def left_bases(self) -> str:
        """The file that keeps the bases of the edited files that an uninstall left."""
        return f"{self.local}/uninstalled.json"

    @property
    def secret_digests(self) -> str:
        """The file that keeps the digests which the records withhold from git."""
        return f"{self.local}/pack-secrets.json"

    def record_of(self, pack: str) -> str:
        return f"{self.records}/{pack}.json"

    def earlier_text_of(self, path: str, content: bytes) -> str:
        """Return the path at which this replaced content of a file is kept."""
        name = f"{digest(repr(content))[:8]}-{PurePosixPath(path).name}"
        return trust.own_name(self.root, f"{self.earlier_texts}/{name}")

    def locked(self, unless: bool = False) -> AbstractContextManager[None]:
        return self.workspace.locked(unless, self.local)


def nearest_project(here: Workspace) -> InstallTarget:
    """Return the enclosing project, or else this folder: packs need no installation before them.

    After an uninstall, only its local folder may show that a folder was a project.
    """
    found = (folder for folder in here.enclosing() if is_project(folder) or os.path.isdir(folder / LOCAL))
    return InstallTarget(here._replace(root=next(found, here.root)))


def indexed_projects(here: Workspace) -> list[InstallTarget]:
    """Return the projects that `--all` means: those in the brain's index that have a manifest."""
    index = Index(here)
    indexed = [card for card in index.cards if card.folder.is_absolute() and not index.is_elsewhere(card)]
    for card in indexed:
        if card.values.get("bmad_installed") and not os.access(card.folder, os.X_OK):
            here.warn(f"{card.folder} is skipped: it cannot be reached. If it moved, scan its new place.")
    folders = sorted({card.folder for card in indexed if os.path.isfile(card.folder / MANIFEST)})
    return [InstallTarget(here._replace(root=folder)) for folder in folders]
