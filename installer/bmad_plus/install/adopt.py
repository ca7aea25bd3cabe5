"""Take over a skill that is already there: tell its age from its edits, and give all assistants the edits."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress

from bmad_plus.base import trust
from bmad_plus.base.errors import UnreadableError
from bmad_plus.install import ownership, plan_files
from bmad_plus.install.planner import ItemAction, ItemReason, Planner, clean_merge
from bmad_plus.install.tree import FileBytes, Tree
from bmad_plus.install.wanted import Wanted
from bmad_plus.packs.pack import Pack, PackFile, below

Files = Mapping[str, PackFile]


def closest_versions(
    tree: Tree, pack: Pack, folders: Iterable[str], history: Iterable[Files]
) -> dict[str, Files]:
    """Return the earlier version that each folder was copied from, if it is closer than the pack's own.

    The `history` starts with the newest version, and is read only until each folder has its exact match.
    """
    found = {folder: _lines(files) for folder in folders if (files := _files_in(tree, folder))}
    least = {folder: _distance(lines, _lines(pack.files)) for folder, lines in found.items()}
    closest = {}
    for version in history if any(least.values()) else ():
        for folder, lines in found.items():
            if (distance := _distance(lines, _lines(version))) < least[folder]:
                least[folder], closest[folder] = distance, version
        if not any(least.values()):
            break
    return closest


def plan_adoption(planner: Planner, pack: Pack, versions: Mapping[str, Files], state: Wanted) -> None:
    """Give the files that are there a base, so that each difference from it counts as an edit."""
    folders = ownership.folders_of(pack.skill, state.files)
    for folder in folders:
        version = pack._replace(files=versions.get(folder, pack.files))
        present = {path: file for path, file in version.files_in(folder).items() if planner.tree.exists(path)}
        planner.bases |= present
    plan_files.plan_moves(planner, pack, pack, state.files)
    for folder in folders:
        if folder != pack.folder:
            _share_edits(planner, folder, pack)


def _share_edits(planner: Planner, folder: str, pack: Pack) -> None:
    """Carry the edits in an assistant's own copy into the skill's folder, which each copy then follows.

    Edits that clash with those in the skill's folder stay where they are, and show as a conflict.
    """
    tree, bases = planner.tree, below(folder, planner.bases)
    for name in sorted({*bases, *plan_files.added_by_hand(tree, folder, bases)}):
        copy, path, base = f"{folder}/{name}", f"{pack.folder}/{name}", bases.get(name)
        with suppress(UnreadableError):  # it is reported when its own turn comes
            edited, shared = tree.read(copy), tree.data(path)
            if not isinstance(edited, FileBytes) or (base and plan_files.is_unedited(base, edited.data)):
                continue
            own_base, mine = planner.bases.get(path), PackFile(*edited)
            if shared is None or (own_base and plan_files.is_unedited(own_base, shared)):
                tree.write(path, edited)
                planner.bases |= {path: base} if base else {}
            elif base and (merged := _merged(path, base, PackFile(shared), mine)) is not None:
                tree.put(path, merged.encode())
            else:
                continue
            if base:
                planner.bases[copy] = mine
            if tree.data(path) != shared:
                planner.report(path, ItemAction.MERGED, ItemReason.EDITS_FROM, folder)


def _merged(path: str, base: PackFile, first: PackFile, second: PackFile) -> str | None:
    if base.text is None or first.text is None or second.text is None or first.text == second.text:
        return None
    return clean_merge(path, base.text, first.text, second.text)


def _files_in(tree: Tree, folder: str) -> Files:
    found = {}
    for path in () if trust.is_link(tree.root / folder) else tree.files_in(folder):
        with suppress(UnreadableError):
            if (data := tree.data(path)) is not None:
                found[path.removeprefix(f"{folder}/")] = PackFile(data)
    return found


def _lines(files: Files) -> Counter[tuple[str, str]]:
    """Count each file's lines. A binary or empty file has one, its digest."""
    texts = {path: file.text or file.digest for path, file in files.items()}
    return Counter((path, line) for path, text in texts.items() for line in text.splitlines())


def _distance(first: Counter[tuple[str, str]], second: Counter[tuple[str, str]]) -> int:
    return (first - second).total() + (second - first).total()
