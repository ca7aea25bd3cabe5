"""List a project's files as git would: tracked or new, and not ignored. It works without git too."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bmad_plus.base import files, git
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import MEMORY

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_DEPENDENCY_FOLDERS = frozenset(
    ".git node_modules bower_components .venv venv site-packages __pycache__ .tox .cache".split()
)
_MOST_FILES_WALKED = 200_000


def known_to_git(folder: Path) -> list[str]:
    """List tracked and new files. Empty without git, or if an outer repository ignores the folder."""
    return git.names(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard") or []


def untracked_notes(root: Path) -> list[str]:
    """List the project's note files that await `git add`, and that `git commit -a` would leave behind."""
    return git.names(root, "ls-files", "-z", "--others", "--exclude-standard", "--", f"{MEMORY}/*.md") or []


def names(root: Path) -> list[str]:
    """List the files by their path from the root, with `/`. A deleted file counts while tracked."""
    return known_to_git(root) or list(islice(walk(root, "", _DEPENDENCY_FOLDERS), _MOST_FILES_WALKED))


def walk(root: Path, prefix: str, skipped: Collection[str]) -> Iterator[str]:
    """Yield the unignored files and folders under a prefix, going by the `.gitignore` files alone."""
    rules: dict[Path, GitIgnoreSpec | None] = {}

    def is_ignored(entry: os.DirEntry[str]) -> bool:
        if entry.is_dir() and entry.name in skipped:
            return True
        path, suffix = Path(entry.path), "/" if entry.is_dir() else ""
        for folder in path.relative_to(root).parents:
            if folder not in rules:
                rules[folder] = _rules(root / folder / ".gitignore")
            if own := rules[folder]:
                verdict = own.check_file(path.relative_to(root / folder).as_posix() + suffix).include
                if verdict is not None:
                    return verdict
        return False

    for _, entry in files.walk(root / prefix, skip=is_ignored):
        yield Path(entry.path).relative_to(root).as_posix()


def _rules(path: Path) -> "GitIgnoreSpec | None":
    try:
        text = files.read_text(path)
    except UnreadableError:
        return None
    if not text:
        return None
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in text.splitlines():
        with suppress(ValueError, re.error):  # git too passes over a line that is no pattern
            patterns += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(patterns)
