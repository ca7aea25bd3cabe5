"""Ask git what has changed, or would be committed, with each file's text before and after."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from bmad_plus.base import files, git
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import shorten, to_lf
from bmad_plus.guards.breaches import Change

Wanted = Callable[[str], bool]  # whether a file's text is worth reading

_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--relative", "--ignore-submodules=all")
_SECONDS = 60
_Answer = TypeVar("_Answer")


class _Blobs(NamedTuple):
    """A file, with git's names for its old and new content. All zeros stand for no file."""

    path: str
    old: str
    new: str


def base_of(root: Path, ref: str | None) -> str:
    """Return the commit at which this branch left `ref`, or HEAD. Before any commit, it is the empty tree."""
    if ref is None:
        head = git.run(root, "rev-parse", "-q", "--verify", "HEAD")
        return (head or _answer(root, git.run(root, "hash-object", "-t", "tree", "--stdin"))).strip()
    _answer(root, git.run(root, "rev-parse"))
    if base := git.run(root, "merge-base", "--end-of-options", ref, "HEAD"):
        return base.strip()
    raise BmadError(
        f"git knows no branch or commit '{shorten(ref, 80)}' that shares history with this one. "
        "In CI, fetch the whole history."
    )


def staged(root: Path, base: str, wanted: Wanted, index: str | None = None) -> list[Change]:
    """Return what the index changes. `index` is the file that git names to its hooks."""
    return list(_read(root, [one for one in _in_index(root, base, index) if wanted(one.path)]).values())


def in_working_tree(root: Path, base: str, wanted: Wanted) -> list[Change]:
    """Return what the files on disk change, new ones included."""
    names = {*(one.path for one in _in_index(root, base, None)), *_answer(root, git.uncommitted(root))}
    objects = {name: f"{base}:./{name}" for name in sorted(names) if wanted(name)}
    old = _answer(root, git.blobs(root, set(objects.values()), _SECONDS))
    return list(filter(None, (_change(n, old.get(objects[n]), bytes_on_disk(root / n)) for n in objects)))


def apart_from_a_merge(root: Path, changes_since: Callable[[str], list[Change]], base: str) -> list[Change]:
    """Return the changes since `base`, less what a merge in progress brings from the other branch."""
    ours, other = changes_since(base), git.run(root, "rev-parse", "-q", "--verify", "MERGE_HEAD")
    if other is None:
        return ours
    theirs = {change.path: change.before for change in changes_since(other.strip())}
    return [
        one._replace(before="\n".join(filter(None, (one.before, theirs[one.path]))) or one.before)
        for one in ours
        if one.path in theirs
    ]


def recent_commits(root: Path, wanted: Wanted) -> list[list[Change]]:
    """Return the changes of each of the latest commits, apart from merges."""
    flags = (f"-{git.COMMITS_READ}", "--no-merges", "--root", "--format=tformat:/commit/", *_RAW)
    output = git.run(root, "log", *flags, "--", ".") or ""
    commits = [_parse_raw(one) for one in output.split("/commit/\0")[1:]]  # no file's name ends in a slash
    changes = _read(root, [one for commit in commits for one in commit if wanted(one.path)])
    return [[changes[one] for one in commit if one in changes] for commit in commits]


def bytes_on_disk(path: Path) -> bytes | None:
    """Return a file's content as git would store it. One that cannot be read has no lines to judge."""
    if os.path.islink(path):
        return os.fsencode(os.readlink(path))
    with suppress(UnreadableError):
        return files.read_bytes(path) if os.path.isfile(path) else None
    return b"\0"


def _in_index(root: Path, base: str, index: str | None) -> list[_Blobs]:
    flags = ("--cached", "--ita-invisible-in-index", *_RAW)
    return _parse_raw(_answer(root, git.run(root, "diff-index", *flags, base, "--", index=index)))


def _parse_raw(output: str) -> list[_Blobs]:
    items = output.split("\0")
    return [_Blobs(name, *facts.split()[2:4]) for facts, name in zip(items[::2], items[1::2], strict=False)]


def _read(root: Path, listed: list[_Blobs]) -> dict[_Blobs, Change]:
    names = {name for one in listed for name in (one.old, one.new) if name.strip("0")}
    found = _answer(root, git.blobs(root, names, _SECONDS))
    changes = {one: _change(one.path, found.get(one.old), found.get(one.new)) for one in listed}
    return {one: change for one, change in changes.items() if change}


def _change(path: str, old: bytes | None, new: bytes | None) -> Change | None:
    """Return None if the content is the same. A binary file has no lines."""
    before, after = (None if data is None else to_lf(files.decode_any(data).text) for data in (old, new))
    if before == after:
        return None
    return Change(path, *("" if text and "\0" in text else text for text in (before, after)))


def _answer(root: Path, answer: _Answer | None) -> _Answer:
    """Return what git answered, or say why it did not. A check that cannot run must not pass."""
    if answer is None:
        cause = git.refusal(root) if git.top_level(root) else f"{root} is not in a git repository."
        raise BmadError(f"Guards need git to see a change. {cause or 'It could not list the files.'}")
    return answer
