"""Tell this clone's own files in `.bmad/local/` from those that arrived with the project, which are data."""

import os
from pathlib import Path, PurePosixPath

from bmad_plus.base import git, links

_OWN = "own-"


def has_arrived(path: Path) -> bool:
    """The tool makes no link there, and git ignores what it writes."""
    if not os.path.lexists(path):
        return False
    return links.is_link(path) or not links.is_trusted(path) or links.was_unpacked(path) or git.tracks(path)


def own_name(root: Path, name: str) -> str:
    """Where this clone keeps a local file: under its usual name, unless one that arrived has taken it."""
    path = PurePosixPath(name)
    while has_arrived(root / path):
        path = path.with_name(_OWN + path.name)
    return str(path)


def usual_name(name: str) -> str:
    path = PurePosixPath(name)
    while path.name.startswith(_OWN) and path.name != _OWN:
        path = path.with_name(path.name.removeprefix(_OWN))
    return str(path)


def ignored(root: Path, path: Path) -> str:
    """The sentence that says why a file that arrived has no effect."""
    reason = git.refusal(root)
    said = f"{path.relative_to(root).as_posix()} came with the repository or an archive, so it is ignored."
    return f"{said} {reason}" if reason else said
