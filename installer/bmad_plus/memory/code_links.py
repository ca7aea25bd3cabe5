"""Give entries the paths that they are about, and how the code has drifted from them.

Working that out runs git, so the result is kept until git's state or one of those files changes.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from bmad_plus.base import git
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.database import checksum
from bmad_plus.catalogue.memo import Slot, memo
from bmad_plus.catalogue.queries import ANCHORS
from bmad_plus.guards import rule
from bmad_plus.notes import references
from bmad_plus.notes.entry import CodeLinks, Entry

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
    if not named:
        return entry
    from bmad_plus.memory.drift import Resolver

    return entry._replace(code=Resolver(catalogue.workspace, {entry: named}).resolve()[entry])


def renames(catalogue: Catalogue) -> dict[str, str]:
    """Return the present name of each renamed file that a note names.

    One memo lasts while the notes do. The other spares asking git again when a new note names nothing lost.
    """
    workspace = catalogue.workspace
    root, purpose = workspace.checkout, f"renames, found in {workspace.time_budget_seconds} seconds"
    state = _git_state(root)

    def ask_git(missing: list[tuple[str, str | None]]) -> dict[str, str]:
        from bmad_plus.memory.repository import History

        history = History(workspace, missing)
        removed = {history.removed.meant_by(name, "") for name, _ in missing}
        return {old: new for old in removed if old and (new := history.new_name(old))}

    def find() -> object:
        missing = [(name, day) for name, day in queries.named_paths(catalogue) if _stamp(root, name) == "-"]
        inputs = f"{state} {checksum(missing)}"
        return missing and memo(catalogue, purpose, lambda: ask_git(missing), file=".git", inputs=inputs)

    return dict(memo(catalogue, purpose, find, inputs=state)) if state else {}


def _attach(catalogue: Catalogue, entries: list[Entry]) -> list[Entry]:
    by_number = queries.named_by(catalogue, (entry.indexed.number for entry in entries))
    named = {entry: by_number[entry.indexed.number] for entry in entries if entry.indexed.number in by_number}
    root = catalogue.workspace.checkout
    state = _git_state(root)

    def inputs(entry: Entry, found: Iterable[str]) -> str:
        targets = sorted(set(map(references.fixed_start, (*found, *(name for name, _ in named[entry])))))
        return ascii(f"{root} {state} {entry.status} {' '.join(_stamp(root, name) for name in targets)}")

    slots = {entry: Slot(catalogue, ANCHORS, entry=entry.indexed.number) for entry in named}
    links, samples = {}, {}
    for entry, slot in slots.items():
        kept_inputs, kept = slot.read()
        if kept and kept_inputs == inputs(entry, kept[0]):
            links[entry] = CodeLinks(*map(tuple, kept[:-1]))
        elif kept:  # matching a glob is slow, and the file that it matched before is mostly still there
            samples.update(kept[-1])
    if due := {entry: paths for entry, paths in named.items() if entry not in links}:
        from bmad_plus.memory.drift import Resolver  # a warm hook needs none

        resolver = Resolver(catalogue.workspace, due)
        resolver.repository.samples = samples
        for entry, found in resolver.resolve().items():
            links[entry] = found
            # A new file anywhere may bring a glob back, which no stamp would show.
            if state and resolver.is_complete and not any(map(references.is_glob, found.drift)):
                own_samples = {name: samples[name] for name in found.paths if name in samples}
                slots[entry].write(inputs(entry, found.paths), [*found, own_samples])
    return [entry._replace(code=links[entry]) if entry in links else entry for entry in entries]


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
