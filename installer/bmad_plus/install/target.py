"""Where packs are installed, and how a command finds that place."""

import os
import re
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path, PurePosixPath

from bmad_plus.base import atomic, files, trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import LOCAL, MANIFEST, PACK_RECORDS, is_project, user_folder
from bmad_plus.base.text import digest
from bmad_plus.base.workspace import Workspace

_PROJECT = (MANIFEST, PACK_RECORDS, LOCAL)
_PERSONAL = (".bmad-plus/personal/manifest.json", ".bmad-plus/personal/packs", ".bmad-plus/personal/local")
_PACK_PROJECTS = "pack-folders/projects"  # in the user's folder: a file for each project with added packs


class InstallTarget:
    """The places of one installation, as paths from its root: a project, or the home folder if personal."""

    def __init__(self, workspace: Workspace, is_personal: bool = False) -> None:
        self.workspace, self.root, self.is_personal = workspace, workspace.root, is_personal
        # `records` has a file for each added pack. `local` has what stays on this machine.
        self.manifest, self.records, self.local = _PERSONAL if is_personal else _PROJECT
        self.backups = f"{self.local}/backups"
        self.earlier_texts = f"{self.local}/earlier"  # keeps replaced texts for good, since backups expire
        self.left_bases = f"{self.local}/uninstalled.json"  # those of the edited files that an uninstall left
        self.secret_digests = f"{self.local}/pack-secrets.json"  # those that the records withhold from git

    def record_of(self, pack: str) -> str:
        return f"{self.records}/{pack}.json"

    def earlier_text_of(self, path: str, content: bytes) -> str:
        """Return the path at which this replaced content of a file is kept."""
        name = f"{digest(repr(content))[:8]}-{PurePosixPath(path).name}"
        return trust.own_name(self.root, f"{self.earlier_texts}/{name}")

    def advice(self, text: str) -> str:
        """Return a message in which the commands are those for this target."""
        if not self.is_personal:
            return text
        text = re.sub("`bmad-plus (install|update)`", "`bmad-plus pack update`", text)
        return re.sub(r"`bmad-plus (pack \w+|resolve|undo)", r"\g<0> -g", text)

    def locked(self, unless: bool = False) -> AbstractContextManager[None]:
        return self.workspace.locked(unless, self.local)


def personal(here: Workspace) -> InstallTarget:
    """Return the place of the user's own skills. Its records do not make the home folder a project."""
    if here.home is None or not here.home.is_dir():
        raise BmadError("Personal skills need a home folder. Set HOME to an existing folder.")
    return InstallTarget(here._replace(root=here.home), is_personal=True)


def nearest_project(here: Workspace, is_named: bool = False) -> InstallTarget:
    """Return the enclosing project, or else this folder: packs need no installation before them.

    A folder that `is_named` as the project is not left. In the home folder, skills are personal.
    After an uninstall, only its local folder may show that a folder was a project.
    """
    for folder in [here.root] if is_named else here.enclosing():
        if is_project(folder) or os.path.isdir(folder / LOCAL):
            return InstallTarget(here._replace(root=folder))
    return personal(here) if here.root == here.home else InstallTarget(here)


def indexed_projects(here: Workspace) -> list[InstallTarget]:
    """Return the projects that `--all` means: those in the brain's index that have a manifest."""
    from bmad_plus.brain.identity import Index  # slow to load, and only `--all` needs it

    index = Index(here)
    indexed = [card for card in index.cards if card.folder.is_absolute() and not index.is_elsewhere(card)]
    for card in indexed:
        if card.values.get("bmad_installed") and not os.access(card.folder, os.X_OK):
            here.warn(f"{card.folder} is skipped: it cannot be reached. If it moved, scan its new place.")
    return _installed_among(here, (card.folder for card in indexed))


def remember_project(target: InstallTarget) -> None:
    """Note a project for `pack update --all`. The brain's index cannot: packs need no brain."""
    if (folder := user_folder()) and not target.is_personal:
        note = folder / _PACK_PROJECTS / digest(str(target.root))[:16]
        with suppress(OSError):  # as in a sandbox; the packs themselves are in order
            if not note.exists():
                atomic.write(note, os.fsencode(target.root))


def pack_projects(here: Workspace) -> list[InstallTarget]:
    """Return the indexed projects, this one, and those whose packs were added or updated on this machine."""
    folder = user_folder()
    notes = folder.glob(f"{_PACK_PROJECTS}/[!.]*") if folder else ()
    noted = (Path(os.fsdecode(files.read_bytes(note) or b"")) for note in notes)
    return _installed_among(here, (here.root, *noted, *(target.root for target in indexed_projects(here))))


def _installed_among(here: Workspace, roots: Iterable[Path]) -> list[InstallTarget]:
    found = {root for root in roots if root.is_absolute() and os.path.isfile(root / MANIFEST)}
    return [InstallTarget(here._replace(root=root)) for root in sorted(found)]
