"""Plan the files that the tool owns whole.

Decide between three versions of one text: as it was installed, as it is now, and as it is wanted.

Carry files to the new names that a pack gave them, edits and all, before anything is merged.

What an assistant's copy of a skill should hold: the skill as it stands, with the user's edits.

Plan the links from an assistant's own folder to the skills.

Plan the marked blocks in files that are the user's.

Keep a file that a pack dropped or renamed, while the user's version of the skill refers to it.

Keep each file that holds a secret answer out of git, for as long as the file is there.
"""

import os
import posixpath
import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote

from bmad_plus.base import git, paths, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import to_lf
from bmad_plus.formats import managed_block
from bmad_plus.install import ownership
from bmad_plus.install.manifest import secret_paths
from bmad_plus.install.planner import (
    FileConflict,
    ItemAction,
    ItemReason,
    PlanItem,
    Planner,
    encode,
)
from bmad_plus.install.tree import FileBytes, Symlink, Tree
from bmad_plus.install.wanted import WantedBlock
from bmad_plus.packs import diff
from bmad_plus.packs.pack import GITIGNORE, SKILLS, Pack, PackFile, below, ignoring, text_file


def skill_copy(tree: Tree, skill: str, wanted: dict[str, PackFile]) -> dict[str, PackFile]:
    """By path in the skill's folder. The skill's own files have been planned."""
    shipped = below(skill, wanted)
    found = dict(shipped)
    for path in {*shipped, *_added_by_hand(tree, skill, shipped)}:
        with suppress(UnreadableError):
            data = tree.data(f"{skill}/{path}")
            if data is not None and (edited := _if_edited(shipped.get(path), PackFile(data))):
                found[path] = edited
    return found


def _if_edited(shipped: PackFile | None, mine: PackFile) -> PackFile | None:
    """Other line ends are no edit. The copy's base goes into the manifest, which keeps only text."""
    is_executable = shipped is not None and shipped.is_executable
    if shipped is not None and mine.has_bytes_of(shipped):
        return None
    if shipped is not None and shipped.text is None:
        return mine._replace(is_executable=is_executable)
    if mine.text is None or (shipped is not None and mine.text == shipped.text):
        return None
    return text_file(mine.text)._replace(is_executable=is_executable)


def _added_by_hand(tree: Tree, skill: str, shipped: dict[str, PackFile]) -> list[str]:
    """Without what is hidden or ignored by git, such as `.env`: the manifest would publish its text."""
    if ownership.path_problem(tree.root, f"{skill}/SKILL.md"):
        return []
    names = {path.removeprefix(f"{skill}/") for path in tree.files_in(skill)} - shipped.keys()
    visible = [name for name in names if "/." not in f"/{name}"]
    if git.top_level(tree.root) is None:
        return visible
    return [name for name in visible if git.would_add(tree.root / skill / name)]


_TELLING_LENGTH = 30  # a shorter line may be in two unrelated files by chance


class Reconciled(NamedTuple):
    text: str | None  # what to write, if anything
    is_settled: bool = True  # if not, the next merge starts from the old base again


def reconcile(planner: Planner, path: str, base: str | None, mine: str | None, theirs: str) -> Reconciled:
    if mine == theirs:
        return Reconciled(None)
    if mine is None:
        planner.report(path, ItemAction.CREATED if base is None else ItemAction.RESTORED)
        return Reconciled(theirs)
    if mine == base:
        planner.report(path, ItemAction.UPDATED)
        return Reconciled(theirs)
    if base == theirs or (base is None and _only_adds_to(theirs, mine)):
        planner.report(path, ItemAction.KEPT, ItemReason.EDITED)
        return Reconciled(None)
    if base is None and path.startswith(planner.node_folders) and not _is_derived_from(theirs, mine):
        planner.keep_copy(path, mine.encode())
        planner.report(path, ItemAction.REPLACED, ItemReason.FROM_NODE)
        return Reconciled(theirs)
    if base is not None and (merged := _clean_merge(path, base, mine, theirs)) is not None:
        planner.report(path, ItemAction.MERGED, ItemReason.EDITS_MERGED)
        return Reconciled(None if merged == mine else merged)
    return settle(planner, FileConflict(path, base or "", mine, theirs), mine.encode())


def settle(planner: Planner, conflict: FileConflict, my_data: bytes) -> Reconciled:
    text = planner.settle(conflict)
    if text is None:
        planner.conflicts.append(conflict)
        planner.report(conflict.path, ItemAction.CONFLICT, ItemReason.UNSETTLED)
        return Reconciled(None, is_settled=False)
    if text == conflict.mine:
        planner.report(conflict.path, ItemAction.KEPT, ItemReason.SETTLED)
        return Reconciled(None)
    if text == conflict.theirs:
        planner.keep_copy(conflict.path, my_data)
        planner.report(conflict.path, ItemAction.UPDATED, ItemReason.SETTLED)
    else:
        planner.report(conflict.path, ItemAction.MERGED, ItemReason.SETTLED)
    return Reconciled(text)


def _is_derived_from(theirs: str, mine: str) -> bool:
    lines = {line for line in theirs.splitlines() if len(line) > _TELLING_LENGTH}
    return len(lines.intersection(mine.splitlines())) > len(lines) / 2


def _only_adds_to(theirs: str, mine: str) -> bool:
    lines = iter(mine.splitlines())
    return all(line in lines for line in theirs.splitlines())


def _clean_merge(path: str, base: str, mine: str, theirs: str) -> str | None:
    """A merge by lines that breaks the YAML of two sound files is not clean."""
    from bmad_plus.formats import diff3, yaml

    merged = diff3.merge_file(path, base, mine, theirs)
    if merged.conflicts:
        return None
    were_sound = all(yaml.is_sound(_yaml_part(path, side)) for side in (mine, theirs))
    if were_sound and not yaml.is_sound(_yaml_part(path, merged.text)):
        return None
    return merged.text


def _yaml_part(path: str, text: str) -> str:
    """The YAML in a file, with template slots made into plain words."""
    if not path.endswith((".yaml", ".yml")):
        text = text.removeprefix("---\n").partition("\n---")[0] if text.startswith("---\n") else ""
    return text.replace("{{", "").replace("}}", "")


def keep_needed(planner: Planner, wanted: dict[str, PackFile]) -> None:
    """Put such files back with their bases, so that they go once nothing refers to them."""
    tree = planner.tree
    for folder in sorted(set(filter(None, map(ownership.skill_folder_of, planner.departed)))):
        shipped = below(folder, wanted)
        pages = sorted(tree.files_in(folder)) if shipped else []
        for page in pages:  # grows, since a file that is kept may refer to others
            text = _own_text(planner, page, wanted.get(page))
            for path in sorted(planner.departed) if text else ():
                name = path.removeprefix(f"{folder}/")
                is_displaced = any(
                    f"{name}/".startswith(f"{new}/") or new.startswith(f"{name}/") for new in shipped
                )
                if name == path or is_displaced or tree.exists(path):
                    continue
                spellings = {name, posixpath.relpath(f"/{path}", posixpath.dirname(f"/{page}"))}
                if any(_refers_to(text, page, spelling, shipped) for spelling in spellings):
                    state, planner.new.files[path] = planner.departed.pop(path)
                    tree.write(path, state)
                    planner.unreport(path)
                    planner.report(
                        path, ItemAction.KEPT, ItemReason.REFERRED_TO, page.removeprefix(f"{folder}/")
                    )
                    pages.append(path)
    planner.departed.clear()


def _own_text(planner: Planner, path: str, theirs: PackFile | None) -> str:
    """Return the lines of a file that the pack's new version lacks."""
    with suppress(UnreadableError):
        their_lines = set(((theirs and theirs.text) or "").splitlines())
        lines = (PackFile(planner.tree.data(path)).text or "").splitlines()
        return unquote("\n".join(line for line in lines if line not in their_lines))
    return ""


def _refers_to(text: str, page: str, name: str, shipped: dict[str, PackFile]) -> bool:
    """Whether the text has the path or that of a folder above it. A script may leave out the suffix."""
    for longer in (path for path in shipped if path.endswith(f"/{name}")):
        text = text.replace(longer, "")
    stem, suffix = posixpath.splitext(name)
    forms = [
        re.escape(name),
        *(f"{re.escape(name[: slash.end()])}(?![.]?\\w)" for slash in re.finditer(r"(?<!\.)/", name)),
    ]
    if suffix != ".md" and page.endswith(suffix):
        forms.append(re.escape(stem).replace("/", "[./]"))
    return re.search(rf"(?<![\w-])(?:{'|'.join(forms)})(?![\w-])", text) is not None


def plan_files(planner: Planner, wanted: dict[str, PackFile], copied: dict[str, str]) -> None:
    """`copied` names each folder that is a copy of a skill, and that skill's folder."""
    reported = len(planner.items)
    concerned = planner.concerned(wanted, planner.bases)
    _plan_each(planner, [path for path in concerned if ownership.skill_folder_of(path) not in copied], wanted)
    keep_needed(planner, wanted)
    for folder, skill in copied.items():
        copy = {f"{folder}/{path}": file for path, file in skill_copy(planner.tree, skill, wanted).items()}
        earlier = [path for path in concerned if ownership.skill_folder_of(path) == folder]
        _plan_each(planner, sorted({*copy, *earlier}), copy)
    keep_needed(planner, wanted)
    planner.items[reported:] = sorted(planner.items[reported:], key=lambda item: item.path)


def _plan_each(planner: Planner, paths: list[str], wanted: dict[str, PackFile]) -> None:
    # What goes is planned first, since a folder may take a file's place, or a file a folder's.
    for path in sorted(paths, key=lambda path: path in wanted):
        with planner.skipping_trouble(path, planner.bases, planner.new.files):
            if path in wanted:
                _bring_file(planner, path, planner.bases.get(path), wanted[path])
            else:
                _drop_file(planner, path, planner.bases[path])


def is_unedited(base: PackFile, data: bytes) -> bool:
    """Other line ends, or another encoding, are no edit."""
    mine = PackFile(data)
    return mine.has_bytes_of(base) or (base.text is not None and mine.text == base.text)


def _drop_file(planner: Planner, path: str, base: PackFile) -> None:
    data = planner.tree.data(path)
    if data is None:
        return
    if is_unedited(base, data):
        planner.departed[path] = planner.tree.read(path), base
        planner.tree.remove(path)
        planner.report(path, ItemAction.REMOVED)
        return
    planner.report(path, ItemAction.KEPT, ItemReason.EDITED_AND_DROPPED)
    if ownership.skill_folder_of(path) is None:  # its assistant may be chosen again
        planner.new.files[path] = base


def _bring_file(planner: Planner, path: str, base: PackFile | None, theirs: PackFile) -> None:
    data = planner.tree.data(path)
    if data is None:
        _create(planner, path, base, theirs)
        is_settled = True
    elif _can_merge_lines(data, base, theirs):
        is_settled = _merge_text(planner, path, base, theirs)
    else:
        is_settled = _choose_whole(planner, path, base, data, theirs)
    if is_settled:
        _follow_mode(planner, path, base, theirs)
        planner.new.files[path] = theirs
    elif base is not None:
        planner.new.files[path] = base


def _create(planner: Planner, path: str, base: PackFile | None, theirs: PackFile) -> None:
    if ownership.skill_folder_of(path) and not planner.tree.is_free(path):
        raise UnreadableError(f"{path} has a file or a folder of yours in its way. Move that away.")
    data = _bytes_of(planner, path, theirs)
    if data is None:
        planner.report(path, ItemAction.SKIPPED, ItemReason.NOT_AT_HAND)
    else:
        planner.tree.write(path, FileBytes(data, theirs.is_executable))
        planner.report(path, ItemAction.CREATED if base is None else ItemAction.RESTORED)


def _bytes_of(planner: Planner, path: str, file: PackFile) -> bytes | None:
    """An assistant's copy of a binary file can be made from the skill's own."""
    folder = ownership.skill_folder_of(path)
    if file.data is not None or folder is None:
        return file.data
    data = planner.tree.data(SKILLS + path.removeprefix(posixpath.dirname(folder)))
    return data if data is not None and PackFile(data).has_bytes_of(file) else None


def _can_merge_lines(data: bytes, base: PackFile | None, theirs: PackFile) -> bool:
    mine = PackFile(data)
    if mine.has_bytes_of(theirs) or (base is not None and mine.has_bytes_of(base)):
        return False  # nothing to merge, and the pack's very bytes are wanted
    return theirs.text is not None and (base is None or base.text is not None)


def _merge_text(planner: Planner, path: str, base: PackFile | None, theirs: PackFile) -> bool:
    document, their_document = planner.tree.document(path), theirs.document
    assert document is not None and their_document is not None
    base_text = base.text if base else None
    result = reconcile(planner, path, base_text, to_lf(document.text), to_lf(their_document.text))
    is_saved_alike = (document.newline, document.bom) == (their_document.newline, their_document.bom)
    if result.text == theirs.text and is_saved_alike and not document.has_stray_bytes:
        planner.tree.put(path, their_document.encode(their_document.source))
    elif result.text is not None:
        planner.tree.put(path, encode(path, document, result.text.replace("\n", document.newline)))
    return result.is_settled


def _choose_whole(planner: Planner, path: str, base: PackFile | None, data: bytes, theirs: PackFile) -> bool:
    mine = PackFile(data)
    if mine.has_bytes_of(theirs):
        return True
    if base is not None and base.has_bytes_of(theirs):
        planner.report(path, ItemAction.KEPT, ItemReason.EDITED)
        return True
    if theirs.data is None:
        planner.report(path, ItemAction.SKIPPED, ItemReason.NOT_AT_HAND)
        return False
    if base is not None and is_unedited(base, data):
        planner.tree.put(path, theirs.data)
        planner.report(path, ItemAction.UPDATED)
        return True
    conflict = FileConflict(path, _label(base), _label(mine), _label(theirs), is_binary=True)
    result = settle(planner, conflict, data)
    if result.text is not None:
        planner.tree.put(path, theirs.data)
    return result.is_settled


def _label(file: PackFile | None) -> str:
    return "" if file is None else f"binary file {file.digest}\n"


def _follow_mode(planner: Planner, path: str, base: PackFile | None, theirs: PackFile) -> None:
    """The mode on disk stays, unless the pack has changed it."""
    state = planner.tree.read(path)
    was_executable = base is not None and base.is_executable
    if not isinstance(state, FileBytes) or theirs.is_executable in (was_executable, state.is_executable):
        return
    planner.tree.write(path, state._replace(is_executable=theirs.is_executable))
    if not planner.items or planner.items[-1].path != path:
        planner.report(path, ItemAction.UPDATED, ItemReason.MODE_CHANGED)


def plan_moves(planner: Planner, earlier: Pack, pack: Pack, wanted: Collection[str]) -> None:
    for old_folder in ownership.folders_of(earlier.skill, planner.bases):
        new_folder = f"{old_folder.removesuffix(earlier.skill)}{pack.skill}"
        bases = below(old_folder, planner.bases)
        if not bases or not any(path in wanted for path in pack.files_in(new_folder)):
            continue
        moves = diff.find(bases, pack.files)
        if old_folder != new_folder and not ownership.path_problem(
            planner.tree.root, f"{old_folder}/SKILL.md"
        ):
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
        planner.report(source, ItemAction.REMOVED, ItemReason.MOVED_TO, target)
        planner.report(target, ItemAction.RENAMED, ItemReason.MOVED_FROM, source)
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


def plan_links(planner: Planner, wanted: dict[str, str]) -> None:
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


def _leads_to(planner: Planner, path: str, target: str) -> bool:
    state = planner.tree.read(path)
    if isinstance(state, FileBytes):  # where links are switched off, git checks one out as a file
        return state.data == target.encode()
    return state == Symlink(target)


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


def plan_blocks(planner: Planner, wanted: dict[str, WantedBlock]) -> None:
    for path in planner.concerned(wanted, planner.old.blocks):
        with planner.skipping_trouble(path, planner.old.blocks, planner.new.blocks):
            if path in wanted:
                _bring_block(planner, path, wanted[path])
            else:
                _drop_block(planner, path, planner.old.blocks[path])


def _drop_block(planner: Planner, path: str, base: str) -> None:
    document, markers = planner.tree.document(path), managed_block.markers_for(path)
    source = document.source if document else ""
    mine = managed_block.get(source, markers)
    if mine == base:
        planner.store_shared(path, document, managed_block.remove(source, markers))
        action = ItemAction.UPDATED if planner.tree.exists(path) else ItemAction.REMOVED
        planner.report(path, action, ItemReason.BLOCK_REMOVED)
    elif mine is not None:
        planner.report(path, ItemAction.KEPT, ItemReason.BLOCK_EDITED)
        planner.new.blocks[path] = base


def _bring_block(planner: Planner, path: str, block: WantedBlock) -> None:
    document, markers = planner.tree.document(path), managed_block.markers_for(path)
    base = planner.old.blocks.get(path)
    if document or block.creates_file:
        source, newline = (document.source, document.newline) if document else ("", "\n")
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


def plan_secret_files(planner: Planner, wanted: dict[str, PackFile]) -> None:
    """Runs after the files are planned, since an edited one can outlive its pack and the pack's rules."""
    tree, current = planner.tree, secret_paths(planner.new)
    for path in sorted(current | planner.secrets):
        folder = ownership.skill_folder_of(path)
        data = None if ownership.path_problem(tree.root, path) else tree.data(path)
        if data is None or (path not in current and path in wanted and is_unedited(wanted[path], data)):
            continue
        if any(change.path == path for change in tree.changes()) and git.tracks(tree.root / path):
            raise BmadError(
                f"{path} would hold a secret answer, and git tracks it. "
                "Take it out of git with `git rm --cached`, then try again."
            )
        place = f"{folder}/{GITIGNORE}"
        rules = tree.data(place) or b""
        if (complete := ignoring(rules, [path.removeprefix(f"{folder}/")])) != rules:
            planner.unreport(place)
            planner.stage(place, complete)
