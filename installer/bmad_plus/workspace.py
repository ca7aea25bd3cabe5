"""Where a command runs: resolved once, then passed down."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple

from bmad_plus import files, locks
from bmad_plus.errors import BmadError

MEMORY = ".agents/memory"
MANIFEST = ".bmad/manifest.json"
NODE_MANIFEST = "_bmad/.bmad-plus-install.json"
RECORDS = ".bmad/memory"
JOURNAL = f"{RECORDS}/journal.ndjson"
LOCAL = ".bmad/local"


def _ignore(*_: object) -> None:
    return None


class Workspace(NamedTuple):
    root: Path
    home: Path | None
    env: Mapping[str, str]
    now: datetime
    warn: Callable[[str], None] = _ignore
    progress: Callable[[str, int, int], None] = _ignore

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
        if self.home and sys.platform == "linux":  # spares every search the import below
            return self.home / ".cache" / "bmad-plus"
        from platformdirs import user_cache_path

        return user_cache_path("bmad-plus", appauthor=False)

    def project(self) -> "Workspace":
        """The workspace of the nearest folder, from this one up, that has notes or an installation."""
        for folder in (self.root, *self.root.parents):
            if is_project(folder):
                return self._replace(root=folder)
        raise BmadError(
            f"No memory found in {self.root} or above it. "
            "Run `bmad-plus install --packs memory` in your project, or name the project with -d."
        )

    def project_or_here(self) -> "Workspace":
        try:
            return self.project()
        except BmadError:
            return self

    @contextmanager
    def locked(self, unless: bool = False) -> Iterator[None]:
        """Hold the project's write lock. A dry run passes `unless`, since locking writes a file."""
        if unless:
            yield
            return
        self.local.mkdir(parents=True, exist_ok=True)
        with locks.on_file(self.local / "lock"):
            if not (self.local / ".gitignore").exists():
                files.write(self.local / ".gitignore", b"*\n")
            yield


def is_project(folder: Path) -> bool:
    markers = (MANIFEST, NODE_MANIFEST)
    return os.path.isdir(folder / MEMORY) or any(os.path.isfile(folder / name) for name in markers)


def open_workspace(directory: str | None, *, must_exist: bool = True) -> Workspace:
    root = files.real(Path(os.path.expanduser(directory or ".")))
    if not root.is_dir() and (must_exist or root.exists()):
        raise BmadError(f"{root} is not a folder. Check the path.")
    home = os.environ.get("USERPROFILE" if sys.platform == "win32" else "HOME", "")
    known_home = files.real(Path(home)) if os.path.isabs(home) else None
    return Workspace(root, known_home, dict(os.environ), datetime.now().astimezone())
