"""List a project's files as git would: tracked or new, and not ignored. It works without git too."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bmad_plus.base import files, git, trust
from bmad_plus.base.errors import UnreadableError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

DEPENDENCY_FOLDERS = frozenset(
    {
        ".git",
        "node_modules",
        "bower_components",
        ".venv",
        "venv",
        "site-packages",
        "__pycache__",
        ".tox",
        ".cache",
    }
)
_MOST_FILES_WALKED = 200_000


def known_to_git(folder: Path) -> list[str]:
    """Empty without git, or if an outer repository ignores the whole folder."""
    return git.names(folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard") or []


def names(root: Path) -> list[str]:
    """From the root, with `/`. A tracked file is listed even if it has been deleted."""
    return known_to_git(root) or list(islice(walk(root, "", DEPENDENCY_FOLDERS), _MOST_FILES_WALKED))


def walk(root: Path, prefix: str, skipped: Collection[str]) -> Iterator[str]:
    """The files and folders under a prefix, going by the `.gitignore` files alone."""
    rules: dict[Path, GitIgnoreSpec | None] = {}

    def is_ignored(path: Path, suffix: str) -> bool:
        for folder in path.relative_to(root).parents:
            if folder not in rules:
                rules[folder] = _rules(root / folder / ".gitignore")
            if own := rules[folder]:
                verdict = own.check_file(path.relative_to(root / folder).as_posix() + suffix).include
                if verdict is not None:
                    return verdict
        return False

    for folder, subfolders, file_names in os.walk(root / prefix):
        subfolders[:] = [n for n in subfolders if n not in skipped and not is_ignored(Path(folder, n), "/")]
        found = (Path(folder, name) for name in (*file_names, *subfolders))
        yield from (path.relative_to(root).as_posix() for path in found if not is_ignored(path, ""))
        subfolders[:] = [name for name in subfolders if not trust.is_link(Path(folder, name))]  # junctions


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
