"""Add, replace and remove added packs, with the same planner as everything else."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from bmad_plus.base import trust
from bmad_plus.base.errors import BmadError, ChangedMeanwhileError
from bmad_plus.base.workspace import Workspace
from bmad_plus.install import apply, backups, ownership, plan_files, state
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.plan import InstallPlan, Operation, compare, conclude
from bmad_plus.install.planner import ItemAction, Planner
from bmad_plus.install.state import Installation, Request
from bmad_plus.install.wanted import Wanted, wanted_state
from bmad_plus.packs import address, builtin
from bmad_plus.packs.pack import SKILLS, Pack

_AT_REST = (ItemAction.KEPT, ItemAction.CONFLICT, ItemAction.SKIPPED)


class IncomingPack(NamedTuple):
    pack: Pack
    replaces: str | None = None  # the installed pack of which it is a version, whatever its name now


class PackChange(NamedTuple):
    operation: Operation
    arriving: tuple[IncomingPack, ...] = ()
    leaving: tuple[str, ...] = ()
    tools: list[str] | None = None  # assistants to add
    adopts: bool = False
    seen: Mapping[str, Pack] = {}  # the added packs when the command began


def carry_out(workspace: Workspace, change: PackChange, previewed: InstallPlan) -> InstallPlan:
    """Plan again under the lock, since anything may have changed while the user read the preview."""
    if not (previewed.is_changed or backups.was_interrupted(workspace)):
        return previewed
    with workspace.locked():
        return apply.carry_out(workspace, plan(workspace, change))


def plan(workspace: Workspace, change: PackChange) -> InstallPlan:
    start = Installation(workspace)
    start.require_sound_manifest()
    old = start.old
    _check_unchanged(change, old)
    new = state.choose(workspace, Request(tools=_tools(old, change.tools)), old, sets_up=False)
    new.render_digest = old.render_digest
    for name in (*change.leaving, *(arrival.replaces for arrival in change.arriving)):
        new.added.pop(name or "", None)
    for arrival in change.arriving:
        _check_name(start, new, arrival, change.adopts)
        new.added[arrival.pack.name] = _with_due_seeds(arrival, old)
    # The built-in packs stay as they are: `update` is the command that changes them.
    packs = [*state.as_installed(new.packs, old), *new.added_packs]
    wanted = wanted_state(start.tree, new, old, packs)
    planner = Planner(start.tree, old, new)
    for arrival in change.arriving:
        if arrival.replaces in old.added:
            plan_files.plan_moves(planner, old.added[arrival.replaces], arrival.pack, wanted.files)
        elif change.adopts:
            _adopt(planner, arrival.pack, wanted)
    compare(planner, wanted)
    _leave_out_other_packs(planner, change)
    return conclude(change.operation, start, planner)


def _check_unchanged(change: PackChange, old: Manifest) -> None:
    """Refuse to undo what another command has done to a pack since this one began."""
    successors = {arrival.replaces: arrival.pack for arrival in change.arriving if arrival.replaces}
    for name in (*change.leaving, *successors):
        now = old.added.get(name)
        if now is None or not any(
            pack
            and (pack.origin, pack.provenance.path, pack.provenance.ref)
            == (now.origin, now.provenance.path, now.provenance.ref)
            and pack.has_content_of(now)
            for pack in (change.seen.get(name), successors.get(name))
        ):
            deed = "changed" if now else "removed"
            raise ChangedMeanwhileError(
                f"Another command {deed} {name} meanwhile, so this one changed nothing."
            )


def _tools(old: Manifest, asked: list[str] | None) -> list[str] | None:
    return None if asked is None else [*old.assistants, *asked]


def _check_name(start: Installation, new: Manifest, arrival: IncomingPack, adopts: bool) -> None:
    name = arrival.pack.name
    if name in builtin.reserved_names():
        raise BmadError(f"The name '{name}' is a built-in pack's. Rename the skill in a copy.")
    if name in new.added:
        origin = address.without_credentials(new.added[name].origin)
        raise BmadError(
            f"The name '{name}' is taken by the pack from {origin}. Run `bmad-plus pack remove {name}`, "
            "or `pack add` with --adopt to merge this one into it."
        )
    if name == arrival.replaces:
        return
    for folder in sorted(f"{place}/{name}" for place in (SKILLS, *new.shared_with)):
        if _is_free(start, folder, arrival.pack):
            continue
        if trust.is_link(start.workspace.root / folder) or not os.path.isdir(start.workspace.root / folder):
            raise BmadError(f"The name '{name}' is taken: {folder} is a link or a file. Move it away.")
        if arrival.replaces:
            raise BmadError(f"{arrival.replaces} is now named '{name}', but {folder} is taken. Move it away.")
        if not adopts:
            raise BmadError(
                f"The name '{name}' is taken by {folder}, which the tool does not manage. Move it away, "
                "or give --adopt to take it over and keep its differences as your edits."
            )


def _is_free(start: Installation, folder: str, pack: Pack) -> bool:
    """An assistant's link to the skill's own folder is just what the tool would make."""
    root = start.workspace.root
    if folder != pack.folder and os.path.realpath(root / folder) == os.path.realpath(root / pack.folder):
        return True
    return start.tree.is_free(folder)


def _with_due_seeds(arrival: IncomingPack, old: Manifest) -> Pack:
    """Each seed comes once, so that a note which someone deleted stays deleted."""
    pack, earlier = arrival.pack, old.added.get(arrival.replaces or "")
    seeded = earlier.provenance.seeded if earlier else []
    has_memory = builtin.MEMORY_PACK in old.packs
    due = {path: seed for path, seed in pack.seeds.items() if has_memory and path not in seeded}
    return pack._replace(seeds=due, provenance=pack.provenance._replace(seeded=sorted({*seeded, *due})))


def _adopt(planner: Planner, pack: Pack, wanted: Wanted) -> None:
    """With the pack itself for a base, whatever differs is the user's edit."""
    for folder in ownership.folders_of(pack.skill, wanted.files):
        for path, file in pack.files_in(folder).items():
            if path in wanted.files and planner.tree.exists(path):
                planner.bases[path] = file


def _leave_out_other_packs(planner: Planner, change: PackChange) -> None:
    """Their edits and conflicts are no news of this command."""
    names = {*change.leaving, *(name for a in change.arriving for name in (a.pack.name, a.replaces) if name)}
    concerned = {None, *names}
    planner.items = [
        item
        for item in planner.items
        if item.action not in _AT_REST or ownership.skill_of(item.path) in concerned
    ]
    planner.conflicts = [c for c in planner.conflicts if ownership.skill_of(c.path) in concerned]
