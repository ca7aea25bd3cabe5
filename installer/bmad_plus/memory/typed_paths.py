"""Turn the paths that a user or an assistant types into paths from the project's root."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from bmad_plus.base import paths
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import inline, shorten, spellings
from bmad_plus.base.workspace import Workspace


def from_root(workspace: Workspace, given: str, start: Path | None = None) -> str | None:
    """Return a given path as a path from the project's root, or None if it lies outside.

    A relative path starts in the current folder, or else at the root.
    """
    root, written = workspace.checkout, given.replace("\\", "/")
    path = (start or workspace.start or root) / written
    if not _exists(path) and _exists(root / written):
        path = root / written
    plain = Path(os.path.normpath(path))
    for place in (plain, paths.real(plain.parent) / plain.name):
        if place.is_relative_to(root):
            return place.relative_to(root).as_posix()
    return None


def path_in_project(workspace: Workspace, given: str) -> str:
    """Return a given path as a path from the project's root, or refuse it if it lies outside."""
    path = None if "\0" in given else from_root(workspace, given)
    if path is None:
        raise BmadError(
            f"{shorten(given, 200)} is outside the project. Give a path inside {workspace.checkout}."
        )
    return path


def for_a_note(workspace: Workspace, given: Iterable[str]) -> tuple[str, ...]:
    """Return the paths for a note's Files field. Each value is one path, or several with commas between."""
    found = []
    for value in given:
        is_one = os.path.lexists(workspace.checkout / value.replace("\0", ""))
        parts = [value] if is_one else re.split(r",(?![^{}]*\})", value)
        for part in filter(None, map(str.strip, parts)):
            if re.search(r"[`\x00-\x1f]", part):
                raise BmadError(f"{part!r} cannot be written in a note. Name its folder instead.")
            found.append(path_in_project(workspace, part))
    return tuple("**" if path == "." else path for path in found)


def warn_of_absent(workspace: Workspace, given: Iterable[str]) -> None:
    """Warn of each path for a note that does not exist, since a note with a mistyped path never comes up."""
    for path in for_a_note(workspace, given):
        if not _exists(workspace.checkout / path):
            workspace.warn(
                f"{inline(path)} does not exist. If that is a slip, use `bmad-plus memory edit --files`."
            )


def _exists(path: Path) -> bool:
    """Whether a path exists, or for a glob, the folder in which it starts."""
    return any(map(os.path.lexists, spellings(re.sub(r"[^/\\]*[*?{].*", "", str(path)))))
