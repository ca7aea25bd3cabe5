"""Carry files to the new names that a pack gave them, edits and all, before anything is merged."""

import os
from collections.abc import Collection
from contextlib import suppress

from bmad_plus.base import trust
from bmad_plus.base.errors import UnreadableError
from bmad_plus.install import ownership, reach
from bmad_plus.install.planner.files import is_unedited
from bmad_plus.install.planner.state import Planner
from bmad_plus.install.steps import StepAction, StepReason
from bmad_plus.packs import diff
from bmad_plus.packs.pack import Pack, below


def plan(planner: Planner, earlier: Pack, pack: Pack, wanted: Collection[str]) -> None:
    for old_folder in ownership.folders_of(earlier.skill, planner.bases):
        new_folder = f"{old_folder.removesuffix(earlier.skill)}{pack.skill}"
        bases = below(old_folder, planner.bases)
        if not bases or not any(path in wanted for path in pack.files_in(new_folder)):
            continue
        moves = diff.find(bases, pack.files)
        if old_folder != new_folder and not reach.trouble(planner.tree.root, f"{old_folder}/SKILL.md"):
            present = planner.tree.files_in(old_folder)
            moves = {
                path: path for path in (*bases, *(p.removeprefix(f"{old_folder}/") for p in present))
            } | moves
        for source, target in sorted(moves.items()):
            with suppress(UnreadableError):  # it stays, and is reported when its own turn comes
                path, new_path = f"{old_folder}/{source}", f"{new_folder}/{source}"
                if source in bases and new_path not in wanted and (state := planner.tree.read(path)):
                    planner.departed[new_path] = state, bases[source]
                _move(planner, path, f"{new_folder}/{target}", wanted)


def _move(planner: Planner, source: str, target: str, wanted: Collection[str]) -> None:
    tree, base = planner.tree, planner.bases.get(source)
    data = tree.data(source)
    if data is None or trust.is_link(tree.root / source):
        return
    if base is not None and target not in wanted and is_unedited(base, data):
        return  # the pack dropped it
    if tree.is_free(target, once_gone=[source]):
        state = tree.read(source)
        tree.remove(source)
        tree.write(target, state)
        planner.report(source, StepAction.REMOVED, StepReason.MOVED_TO, target)
        planner.report(target, StepAction.RENAMED, StepReason.MOVED_FROM, source)
    elif not _is_one_file(planner, source, target):
        return
    if source in planner.secrets:
        planner.secrets.add(target)
    if base is not None:
        planner.bases[target] = planner.bases.pop(source)


def _is_one_file(planner: Planner, first: str, second: str) -> bool:
    """As on a disk that ignores case."""
    with suppress(OSError):
        return os.path.samefile(planner.tree.root / first, planner.tree.root / second)
    return False
