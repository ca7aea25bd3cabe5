"""Hash the files in a scope so that the result survives a clone, a move and a CRLF checkout."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from bmad_plus.base import files, git
from bmad_plus.base.errors import BmadError
from bmad_plus.base.places import MEMORY

# Running checks or keeping records changes these, and they are never the work itself.
_NEVER_WORK = frozenset(
    {".git", ".bmad", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"}
)
# As git does, take a file for binary if a NUL is among its first bytes.
_SNIFFED_BYTES = 8000


def take(root: Path, scope: list[str]) -> dict[str, str]:
    names: set[str] = set()
    for path in scope:
        if not files.real(root / path).is_relative_to(root):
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
    known = git.names(
        files.real(root / folder), "ls-files", "-z", "--cached", "--others", "--exclude-standard"
    )
    if not known:  # no git, or an outer repository that ignores this whole project
        yield from _walk(root, prefix)
        return
    for name in known:
        path = root / folder / name
        is_submodule = path.is_dir() and not path.is_symlink()
        if is_submodule:
            yield from _listed(root, prefix + name.rstrip("/"))
        else:
            yield prefix + name


def _walk(root: Path, prefix: str) -> Iterator[str]:
    """List files as git would, from the `.gitignore` files alone."""
    from pathspec import GitIgnoreSpec

    rules: dict[Path, GitIgnoreSpec] = {}

    def is_ignored(path: Path, suffix: str) -> bool:
        for folder in path.relative_to(root).parents:
            if folder not in rules:
                rules[folder] = GitIgnoreSpec.from_lines(
                    (files.read_text(root / folder / ".gitignore") or "").splitlines()
                )
            verdict = rules[folder].check_file(path.relative_to(root / folder).as_posix() + suffix).include
            if verdict is not None:
                return verdict
        return False

    for folder, subfolders, names in os.walk(root / prefix):
        subfolders[:] = [
            n for n in subfolders if n not in _NEVER_WORK and not is_ignored(Path(folder, n), "/")
        ]
        found = (Path(folder, name) for name in (*names, *subfolders))
        yield from (path.relative_to(root).as_posix() for path in found if not is_ignored(path, ""))


def _hash(root: Path, path: Path) -> str | None:
    if path.is_symlink() and (files.leaves(path, root) or not path.is_file()):
        return hashlib.sha256(os.fsencode(os.readlink(path))).hexdigest()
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
