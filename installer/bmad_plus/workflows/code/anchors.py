"""Give entries their paths and their drift. The result is kept until git or one of those files changes."""

import os
from contextlib import suppress
from pathlib import Path

from bmad_plus.base import git
from bmad_plus.catalogue import memo, queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.database import ANCHORS
from bmad_plus.notes.entry import Entry
from bmad_plus.notes.references import NamedPath

_SECONDS_FOR_GIT = 20
_CHANGED_BY_ANY_COMMIT = ("index", "HEAD", "logs/HEAD")


def attach(catalogue: Catalogue, entries: list[Entry]) -> list[Entry]:
    return catalogue.steadily(lambda: _attach(catalogue, entries))


def _attach(catalogue: Catalogue, entries: list[Entry]) -> list[Entry]:
    by_number = queries.named_by(catalogue, (entry.number for entry in entries))
    named = {entry: by_number[entry.number] for entry in entries if entry.number in by_number}
    if not named:
        return entries
    root = catalogue.workspace.checkout
    state = _state_of_git(root)
    stored = memo.some(catalogue, ANCHORS, [entry.id for entry in named]) if state else {}
    done = {}
    for entry in named:
        inputs, (found, drift) = stored.get(entry.id, ("", ([], [])))
        if inputs == _inputs(root, state, entry, [*named[entry], *found]):
            done[entry] = with_paths(entry, [NamedPath(*path) for path in found], drift)
    if due := {entry: listed for entry, listed in named.items() if entry not in done}:
        done |= _resolved(catalogue, due, state)
    return [done.get(entry, entry) for entry in entries]


def of_unsaved(catalogue: Catalogue, entry: Entry) -> Entry:
    """The same for an entry that the catalogue has not seen yet."""
    from bmad_plus.notes import fields, references

    found = fields.read_marks(entry.text)
    entry = entry._replace(is_pinned=found.is_pinned, reviewed=found.reviewed)
    named = references.find_paths(entry.text, found.files)
    return _resolved(catalogue, {entry: named}, state=None)[entry] if named else entry


def with_paths(entry: Entry, found: list[NamedPath], drift: list[str]) -> Entry:
    listed = tuple(path.target for path in found if path.is_listed)
    return entry._replace(paths=tuple(path.target for path in found), listed_paths=listed, drift=tuple(drift))


def _resolved(
    catalogue: Catalogue, named: dict[Entry, list[NamedPath]], state: str | None
) -> dict[Entry, Entry]:
    from bmad_plus.workflows.code.resolve import Resolver

    workspace = catalogue.workspace
    seconds = workspace.patience or _SECONDS_FOR_GIT
    resolver = Resolver(workspace.checkout, named, workspace.today, seconds)
    results = resolver.resolve()
    if state and resolver.is_complete:
        values = {
            entry.id: (_inputs(workspace.checkout, state, entry, [*named[entry], *result.paths]), result)
            for entry, result in results.items()
        }
        memo.keep(catalogue, ANCHORS, values)
    return {entry: with_paths(entry, *result) for entry, result in results.items()}


def _inputs(root: Path, state: str | None, entry: Entry, named: list[NamedPath]) -> str:
    stamps = (_stamp(os.path.join(root, target)) for target in sorted({target for target, _ in named}))
    return ascii(f"{root} {state} {entry.reading} {entry.status} {' '.join(stamps)}")


def _stamp(path: str) -> str:
    with suppress(OSError, ValueError):
        info = os.lstat(path)
        return f"{info.st_mtime_ns}.{info.st_ctime_ns}.{info.st_size}"
    return "-"


def _state_of_git(root: Path) -> str | None:
    """Read without starting git. None outside a repository, where nothing tells that files came or went."""
    folder = git.own_folder(root)
    if folder is None:
        return None
    return " ".join(_stamp(os.path.join(folder, name)) for name in _CHANGED_BY_ANY_COMMIT)
