"""Plan how assistants get to see the packs: a link or a copy of each skill, and blocks of instructions."""

from contextlib import suppress

from bmad_plus.base import git, paths, trust
from bmad_plus.base.errors import UnreadableError
from bmad_plus.formats import managed_block
from bmad_plus.install import ownership
from bmad_plus.install.planner import (
    ItemAction,
    ItemReason,
    PlanItem,
    Planner,
    reconcile,
)
from bmad_plus.install.tree import FileBytes, Symlink, Tree
from bmad_plus.install.wanted import WantedBlock
from bmad_plus.packs.pack import PackFile, below, text_file


def plan_links(planner: Planner, wanted: dict[str, str]) -> None:
    """Plan the links from the assistants' own folders to the skills."""
    for path in sorted(wanted.keys() | planner.old.links.keys()):
        place = planner.tree.root / path
        if place.is_dir() and not trust.is_link(place):
            continue
        with planner.skipping_trouble(path, planner.old.links, planner.new.links):
            if path in wanted:
                _bring_link(planner, path, wanted[path])
            elif _leads_to(planner, path, planner.old.links[path]):
                planner.tree.remove(path)
                planner.report(path, ItemAction.REMOVED)


def _bring_link(planner: Planner, path: str, target: str) -> None:
    place = planner.tree.root / path
    if planner.tree.read(path) is None:
        planner.tree.write(path, Symlink(target))
        action = ItemAction.RESTORED if path in planner.old.links else ItemAction.CREATED
        planner.report(path, action, ItemReason.LINK)
        planner.new.links[path] = target
    elif _leads_to(planner, path, planner.old.links.get(path, target)):
        planner.new.links[path] = target
        if isinstance(planner.tree.read(path), FileBytes):
            planner.report(path, ItemAction.SKIPPED, ItemReason.LINK_IS_A_FILE)
    elif paths.real(place) != paths.real(place.parent / target):
        planner.report(path, ItemAction.SKIPPED, ItemReason.PLACE_TAKEN)
    elif path in planner.old.links:  # such as a junction that stands in for it on this machine
        planner.new.links[path] = planner.old.links[path]


def _leads_to(planner: Planner, path: str, target: str) -> bool:
    state = planner.tree.read(path)
    if isinstance(state, FileBytes):  # where links are switched off, git checks one out as a file
        return state.data == target.encode()
    return state == Symlink(target)


def skill_copy(tree: Tree, skill: str, wanted: dict[str, PackFile]) -> dict[str, PackFile]:
    """Return what a copy of the skill should hold, by path in it: the skill with the user's edits.

    Call it after the skill's own files are planned.
    """
    shipped = below(skill, wanted)
    found = dict(shipped)
    for path in {*shipped, *_added_by_hand(tree, skill, shipped)}:
        with suppress(UnreadableError):
            data = tree.data(f"{skill}/{path}")
            if data is not None and (edited := _if_edited(shipped.get(path), PackFile(data))):
                found[path] = edited
    return found


def _if_edited(shipped: PackFile | None, mine: PackFile) -> PackFile | None:
    """Return the user's version of a file, or None if it is no edit, as with other line ends.

    A copy's base goes into the manifest, which keeps only text.
    """
    is_executable = shipped is not None and shipped.is_executable
    if shipped is not None and mine.has_bytes_of(shipped):
        return None
    if shipped is not None and shipped.text is None:
        return mine._replace(is_executable=is_executable)
    if mine.text is None or (shipped is not None and mine.text == shipped.text):
        return None
    return text_file(mine.text)._replace(is_executable=is_executable)


def _added_by_hand(tree: Tree, skill: str, shipped: dict[str, PackFile]) -> list[str]:
    """List the user's own files in a skill, but no hidden or ignored one: the manifest would publish it."""
    if ownership.path_problem(tree.root, f"{skill}/SKILL.md"):
        return []
    names = {path.removeprefix(f"{skill}/") for path in tree.files_in(skill)} - shipped.keys()
    visible = [name for name in names if "/." not in f"/{name}"]
    if git.top_level(tree.root) is None:
        return visible
    return [name for name in visible if git.would_add(tree.root / skill / name)]


def plan_blocks(planner: Planner, wanted: dict[str, WantedBlock]) -> None:
    """Plan the marked blocks in files that belong to the user."""
    for path in planner.concerned(wanted, planner.old.blocks):
        with planner.skipping_trouble(path, planner.old.blocks, planner.new.blocks):
            if path in wanted:
                _bring_block(planner, path, wanted[path])
            else:
                _drop_block(planner, path, planner.old.blocks[path])


def _bring_block(planner: Planner, path: str, block: WantedBlock) -> None:
    document, markers = planner.tree.document(path), managed_block.markers_for(path)
    base = planner.old.blocks.get(path)
    if document or block.creates_file:
        source, newline = (document.text, document.newline) if document else ("", "\n")
        mine = managed_block.get(source, markers)
        result = reconcile(planner, path, base, mine, block.text)
        if result.text is not None:
            planner.store_shared(path, document, managed_block.put(source, result.text, markers, newline))
        if document and mine is None:
            planner.items[-1] = PlanItem(path, ItemAction.UPDATED, ItemReason.BLOCK_ADDED)
        if result.is_settled:
            base = block.text
    if base is not None:
        planner.new.blocks[path] = base


def _drop_block(planner: Planner, path: str, base: str) -> None:
    document, markers = planner.tree.document(path), managed_block.markers_for(path)
    source = document.text if document else ""
    mine = managed_block.get(source, markers)
    if mine == base:
        planner.store_shared(path, document, managed_block.remove(source, markers))
        action = ItemAction.UPDATED if planner.tree.exists(path) else ItemAction.REMOVED
        planner.report(path, action, ItemReason.BLOCK_REMOVED)
    elif mine is not None:
        planner.report(path, ItemAction.KEPT, ItemReason.BLOCK_EDITED)
        planner.new.blocks[path] = base
