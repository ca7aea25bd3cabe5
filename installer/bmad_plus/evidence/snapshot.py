"""Hash the files in a scope so that the result survives a clone, a move and a CRLF checkout."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from bmad_plus.base import files, paths, trust, worktree
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import MEMORY

# Running checks or keeping records changes these, and they are never the work itself.
_NEVER_WORK = frozenset(
    {".git", ".bmad", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"}
)
# As git does, take a file for binary if a NUL is among its first bytes.
_SNIFFED_BYTES = 8000


def take(root: Path, scope: list[str]) -> dict[str, str]:
    names: set[str] = set()
    for path in scope:
        if not paths.real(root / path).is_relative_to(root):
            raise BmadError(f"{path} leads outside the project through a link.")
        if (root / path).is_dir():
            names.update(_listed(root, path))
        else:
            names.add(path)
    hashes = {name: _hash(root, root / name) for name in sorted(names) if _is_work(name, scope)}
    return {name: digest for name, digest in hashes.items() if digest}


def _is_work(name: str, scope: list[str]) -> bool:
    """A note counts only if the scope names that very file."""
    if not _NEVER_WORK.isdisjoint(name.split("/")):
        return False
    return name in scope or not name.startswith(MEMORY)


def differences(recorded: dict[str, str], current: dict[str, str]) -> list[str]:
    return sorted(
        name for name in recorded.keys() | current.keys() if recorded.get(name) != current.get(name)
    )


def _listed(root: Path, folder: str) -> Iterator[str]:
    prefix = "" if folder == "." else f"{folder}/"
    known = worktree.known_to_git(paths.real(root / folder))
    if not known:
        yield from worktree.walk(root, prefix, _NEVER_WORK)
        return
    for name in known:
        path = root / folder / name
        is_submodule = path.is_dir() and not trust.is_link(path)
        if is_submodule:
            yield from _listed(root, prefix + name.rstrip("/"))
        else:
            yield prefix + name


def _hash(root: Path, path: Path) -> str | None:
    if trust.is_link(path) and (trust.leaves(path, root) or not path.is_file()):
        return hashlib.sha256(os.fsencode(trust.target_of(path))).hexdigest()
    if not path.is_file():
        return None
    digest = hashlib.sha256()
    with open(path, "rb") as stream:
        is_binary = b"\0" in stream.peek(_SNIFFED_BYTES)[:_SNIFFED_BYTES]
        while chunk := stream.read(files.MIB):
            if not is_binary:
                chunk += stream.readline(files.MIB)  # so that no chunk ends between CR and LF
                chunk = chunk.replace(b"\r\n", b"\n")
            digest.update(chunk)
    return digest.hexdigest()
