"""Where and when a command runs: the project, the user and the time, resolved once and passed down."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import git, paths, trust
from bmad_plus.base.errors import BmadError, UntrustedLinkError
from bmad_plus.base.paths import LOCAL, MEMORY, RECORDS, home_folder, is_project
from bmad_plus.base.text import digest

_MARK_LENGTH = 8
_MACHINE_ID_FILE = Path("/etc/machine-id")


def _ignore(*_: object) -> None:
    return None


class Workspace(NamedTuple):
    root: Path
    home: Path | None
    env: Mapping[str, str]
    now: datetime
    warn: Callable[[str], None] = _ignore
    progress: Callable[[str, int, int], None] = _ignore
    start: Path | None = None  # the folder from which the project was found
    time_budget_seconds: float | None = None  # how long a hook waits for slow work

    @property
    def memory(self) -> Path:
        return self.root / MEMORY

    @property
    def records(self) -> Path:
        return self.root / RECORDS

    @property
    def local(self) -> Path:
        return self.root / LOCAL

    @property
    def today(self) -> date:
        return self.now.date()

    @property
    def timestamp(self) -> str:
        return self.now.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    @property
    def cache(self) -> Path:
        if os.path.isabs(chosen := self.env.get("XDG_CACHE_HOME", "")):
            return Path(chosen, "bmad-plus")
        if self.home and sys.platform == "linux":  # spares the hooks the import below
            return self.home / ".cache" / "bmad-plus"
        from platformdirs import user_cache_path

        return user_cache_path("bmad-plus", appauthor=False)

    @property
    def checkout(self) -> Path:
        """The folder being worked in: the project, or a git worktree that uses the project's notes."""
        inner, outer = git.top_level(self.start or self.root), git.top_level(self.root)
        if inner and outer and inner != outer and _is_worktree_of(inner, outer):
            return inner / self.root.relative_to(outer)
        return self.root

    def enclosing(self) -> Iterator[Path]:
        """Yield this folder and those above it, stopping before the home folder if in a repository."""
        top = git.top_level(self.root)
        for folder in (self.root, *self.root.parents):
            is_above_repository = top is not None and folder in top.parents
            if is_above_repository and self.home and self.home.is_relative_to(folder):
                return
            yield folder

    def project(self) -> "Workspace":
        """Return the workspace of the nearest folder, from this one up, that has notes or an installation."""
        for folder in self.enclosing():
            if is_project(folder):
                return self._replace(root=folder, start=self.root)
        raise BmadError(
            f"No memory found in {self.root} or above it. "
            "Run `bmad-plus install --packs memory` in your project, or name the project with -d."
        )

    def project_or_here(self) -> "Workspace":
        try:
            return self.project()
        except BmadError:
            return self

    def may_follow(self, path: Path | str) -> bool:
        """Whether the path passes `trust.check_links`. If not, the user is told how to allow the link."""
        try:
            trust.check_links(path)
        except UntrustedLinkError as error:
            self.warn(str(error))
            return False
        return True

    @contextmanager
    def locked(self, unless: bool = False, local: str = LOCAL) -> Iterator[None]:
        """Hold the write lock in the folder `local`. A dry run passes `unless`, as locking writes a file."""
        if unless:
            yield
            return
        from bmad_plus.base import atomic, locks  # a hook writes nothing

        folder = self.root / local
        trust.check_links(folder / "lock")
        folder.mkdir(parents=True, exist_ok=True)
        with locks.on_file(folder / "lock"):
            if not (folder / ".gitignore").exists():
                atomic.write(folder / ".gitignore", b"*\n")
            yield


def open_workspace(directory: str | None, *, must_exist: bool = True) -> Workspace:
    root = paths.on_disk(Path(os.path.expanduser(directory or ".")))
    if not root.is_dir() and (must_exist or root.exists()):
        raise BmadError(f"{root} is not a folder. Check the path.")
    return Workspace(root, home_folder(), dict(os.environ), datetime.now().astimezone())


def project_at(folder: str) -> Workspace | None:
    """Return the project around a folder that an assistant names, or None for any bad name."""
    with suppress(BmadError, OSError, ValueError):
        return open_workspace(folder).project()
    return None


@cache
def machine_mark(home: Path | None) -> str:
    """Return a short id for this user on this machine.

    It is derived, since a sync could copy a stored id. A host name would change with the network.
    """
    identity = ""
    with suppress(OSError, ValueError):
        identity = _MACHINE_ID_FILE.read_text(encoding="ascii").strip()
    if home and not identity:
        with suppress(OSError):
            info = home.stat()
            identity = f"{info.st_ino} {getattr(info, 'st_birthtime', '')}"
    return digest("bmad-plus", identity, str(home))[:_MARK_LENGTH]


def _is_worktree_of(worktree: Path, repository: Path) -> bool:
    own = git.own_folder(worktree)
    return own is not None and paths.real(own).parent == paths.real(repository / ".git" / "worktrees")
