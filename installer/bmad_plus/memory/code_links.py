"""Give entries the paths that they are about, and how the code has drifted from them.

Working that out runs git, so the result is kept until git's state or one of those files changes.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from bmad_plus.base import git
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.database import checksum
from bmad_plus.catalogue.memo import Slot, memo
from bmad_plus.catalogue.queries import ANCHORS
from bmad_plus.guards import rule
from bmad_plus.notes import references
from bmad_plus.notes.entry import CodeLinks, Entry
from bmad_plus.notes.references import NamedPath

if TYPE_CHECKING:
    from bmad_plus.memory.drift import Resolver

_SECONDS_FOR_GIT = 20
_CHANGED_BY_ANY_COMMIT = ("index", "HEAD", "logs/HEAD", "shallow", "reftable/tables.list")


def attach(catalogue: Catalogue, entries: list[Entry]) -> list[Entry]:
    """Return the entries with their paths and their drift."""
    return catalogue.read_snapshot(lambda: _attach(catalogue, entries))


def of_unsaved(catalogue: Catalogue, entry: Entry) -> Entry:
    """Do the same for an entry that the catalogue has not seen."""
    from bmad_plus.notes import fields  # a warm hook parses no note

    marks = fields.read_marks(entry.text)
    entry = entry._replace(indexed=entry.indexed._replace(is_pinned=marks.is_pinned, reviewed=marks.reviewed))
    named = references.find_paths(rule.without_fields(entry.text), marks.files)
    return _linked(entry, *_resolver(catalogue, {entry: named}).resolve()[entry]) if named else entry


def renames(catalogue: Catalogue) -> dict[str, str]:
    """Return the present name of each renamed file that a note names.

    One memo lasts while the notes do. The other spares asking git again when a new note names nothing lost.
    """
    workspace = catalogue.workspace
    root, seconds = workspace.checkout, workspace.time_budget_seconds or _SECONDS_FOR_GIT
    state, purpose = _git_state(root), f"renames, found in {seconds} seconds"

    def ask_git(missing: dict[str, str | None]) -> dict[str, str]:
        from bmad_plus.memory.repository import History, first_day

        since = min(first_day(day, workspace.today) for day in missing.values())
        history = History(root, set(missing), since, seconds)
        removed = {history.removed.meant_by(name, "") for name in missing}
        return {old: new for old in removed if old and (new := history.new_name(old))}

    def find() -> object:
        missing = {name: day for name, day in queries.named_paths(catalogue) if _stamp(root, name) == "-"}
        inputs = f"{state} {checksum(missing)}"
        return missing and memo(catalogue, purpose, lambda: ask_git(missing), file=".git", inputs=inputs)

    return dict(memo(catalogue, purpose, find, inputs=state)) if state else {}


def _attach(catalogue: Catalogue, entries: list[Entry]) -> list[Entry]:
    named = queries.named_by(catalogue, (entry.indexed.number for entry in entries))
    root = catalogue.workspace.checkout
    state = _git_state(root)

    def inputs(entry: Entry, found: list[NamedPath]) -> str:
        targets = sorted({references.fixed_start(name) for name, _ in (*named[entry.indexed.number], *found)})
        return ascii(f"{root} {state} {entry.status} {' '.join(_stamp(root, name) for name in targets)}")

    slots = {
        entry: Slot(catalogue, ANCHORS, entry=entry.indexed.number)
        for entry in entries
        if entry.indexed.number in named
    }
    linked, earlier_samples = {}, {}
    for entry, slot in slots.items():
        kept_inputs, kept = slot.read()
        if kept and kept_inputs == inputs(entry, kept[0]):
            linked[entry] = _linked(entry, *kept[:-1])
        elif kept:
            earlier_samples.update(kept[-1])
    if due := {entry: named[entry.indexed.number] for entry in slots if entry not in linked}:
        resolver = _resolver(catalogue, due)
        # Matching a glob is slow, and the file that it matched before a commit is mostly still there.
        samples = resolver.repository.samples
        samples.update(earlier_samples)
        for entry, result in resolver.resolve().items():
            linked[entry] = _linked(entry, *result)
            # A new file anywhere may bring a glob back, which no stamp would show.
            if state and resolver.is_complete and not any(map(references.is_glob, result.drift)):
                own_samples = {name: samples[name] for name, _ in result.paths if name in samples}
                slots[entry].write(inputs(entry, result.paths), [*result, own_samples])
    return [linked.get(entry, entry) for entry in entries]


def _resolver(catalogue: Catalogue, named: dict[Entry, list[NamedPath]]) -> "Resolver":
    from bmad_plus.memory.drift import Resolver  # a warm hook needs none

    workspace = catalogue.workspace
    seconds = workspace.time_budget_seconds or _SECONDS_FOR_GIT
    return Resolver(workspace.checkout, named, workspace.today, seconds)


def _linked(entry: Entry, found: list[NamedPath], drift: list[str], unchecked: list[str]) -> Entry:
    listed = tuple(target for target, is_listed in found if is_listed)
    if entry.indexed.branch:  # it tells of that branch's code, which is not here to compare
        drift, unchecked = [], []
    paths = tuple(target for target, _ in found)
    return entry._replace(code=CodeLinks(paths, listed, tuple(drift), tuple(unchecked)))


def _stamp(folder: Path, name: str) -> str:
    with suppress(OSError, ValueError):
        info = os.lstat(os.path.join(folder, name))
        return f"{info.st_mtime_ns}.{info.st_ctime_ns}.{info.st_size}"
    return "-"


def _git_state(root: Path) -> str | None:
    """Return a stamp that any commit or checkout changes. None outside git, where nothing is kept."""
    folder = git.own_folder(root)
    if folder is None:
        return None
    return " ".join(_stamp(folder, name) for name in _CHANGED_BY_ANY_COMMIT)
