"""Plan the files that the tool owns whole: create, merge, move and drop them, and keep the user's edits."""

import os
import posixpath
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from urllib.parse import unquote

from bmad_plus.base import git, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import to_lf
from bmad_plus.install import ownership
from bmad_plus.install.manifest import secret_paths
from bmad_plus.install.planner import FileConflict, ItemAction, ItemReason, Planner, clean_merge, encode
from bmad_plus.install.tree import FileBytes, Tree
from bmad_plus.packs import diff
from bmad_plus.packs.pack import ENTRY, GITIGNORE, SKILLS, Pack, PackFile, below, ignoring, text_file


def plan_files(planner: Planner, wanted: dict[str, PackFile], copied: dict[str, str]) -> None:
    """Plan each wanted or installed file. `copied` maps each copy of a skill to that skill's folder."""
    reported = len(planner.items)
    concerned = planner.paths_to_plan(wanted, planner.bases)
    _plan_each(planner, [path for path in concerned if ownership.skill_folder_of(path) not in copied], wanted)
    _keep_referred_to(planner, wanted)
    for folder, skill in copied.items():
        copy = {f"{folder}/{path}": file for path, file in _skill_copy(planner.tree, skill, wanted).items()}
        earlier = [path for path in concerned if ownership.skill_folder_of(path) == folder]
        _plan_each(planner, sorted({*copy, *earlier}), copy)
    _keep_referred_to(planner, wanted)
    planner.items[reported:] = sorted(planner.items[reported:], key=lambda item: item.path)


def plan_adoption(
    planner: Planner, pack: Pack, versions: Mapping[str, diff.Files], wanted: Collection[str]
) -> None:
    """Give the files that are there a base, from the version that they have, so that the rest are edits."""
    folders = ownership.folders_of(pack.skill, wanted)
    for folder in folders:
        version = pack._replace(files=versions.get(folder, pack.files))
        planner.bases |= {
            path: file for path, file in version.files_in(folder).items() if planner.tree.exists(path)
        }
    _plan_moves(planner, pack, pack, wanted)
    for folder in folders:
        if folder != pack.folder:
            _share_edits(planner, folder, pack)


def plan_next_version(planner: Planner, earlier: Pack, pack: Pack, wanted: Collection[str]) -> None:
    """Gather the edits in a skill's copies, and move its files. Edits that git ignores stay one user's."""
    for folder in (f"{place}/{earlier.skill}" for place in planner.old.shared_with):
        if (entry := f"{folder}/{ENTRY}") in planner.bases and not git.ignored(planner.tree.root, [entry]):
            _share_edits(planner, folder, earlier)
    _plan_moves(planner, earlier, pack, wanted)


def plan_secret_files(planner: Planner, wanted: dict[str, PackFile]) -> None:
    """Keep each file that holds a secret answer out of git, for as long as the file is there.

    Call it after the files are planned, since an edited file can outlive its pack and its ignore rules.
    """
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


def is_unedited(base: PackFile, data: bytes) -> bool:
    """Whether the data is still the base. Other line ends, or another encoding, are no edit."""
    mine = PackFile(data)
    return mine.has_bytes_of(base) or (base.text is not None and mine.text == base.text)


def _plan_each(planner: Planner, paths: list[str], wanted: dict[str, PackFile]) -> None:
    # What goes is planned first, since a folder may take a file's place, or a file a folder's.
    for path in sorted(paths, key=lambda path: path in wanted):
        with planner.skipping_unreadable(path, planner.bases, planner.new.files):
            if path in wanted:
                _update_file(planner, path, planner.bases.get(path), wanted[path])
            else:
                _drop_file(planner, path, planner.bases[path])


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


def _update_file(planner: Planner, path: str, base: PackFile | None, theirs: PackFile) -> None:
    """Create, merge or replace a file. Its base becomes the new version, unless a conflict stays open."""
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
        planner.report(path, ItemAction.SKIPPED, ItemReason.ONLY_IN_ORIGIN)
    else:
        planner.tree.write(path, FileBytes(data, theirs.is_executable))
        planner.report(path, ItemAction.CREATED if base is None else ItemAction.RESTORED)


def _bytes_of(planner: Planner, path: str, file: PackFile) -> bytes | None:
    """Return a file's bytes. If only a digest was kept, a copy can take them from the skill's own file."""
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
    """Merge a text file, in the encoding and line ends that the user saved. Return whether it is settled."""
    document, their_document = planner.tree.document(path), theirs.document
    assert document is not None and their_document is not None
    base_text = base.text if base else None
    result = planner.reconcile(path, base_text, to_lf(document.text), to_lf(their_document.text))
    is_saved_alike = (document.newline, document.bom) == (their_document.newline, their_document.bom)
    if result.text == theirs.text and is_saved_alike and not document.is_encoding_guessed:
        planner.tree.put(path, their_document.encode(their_document.text))
    elif result.text is not None:
        planner.tree.put(path, encode(path, document, result.text.replace("\n", document.newline)))
    return result.is_settled


def _choose_whole(planner: Planner, path: str, base: PackFile | None, data: bytes, theirs: PackFile) -> bool:
    """Keep or replace a file that cannot be merged by lines. Return whether it is settled."""
    mine = PackFile(data)
    if mine.has_bytes_of(theirs):
        return True
    if base is not None and base.has_bytes_of(theirs):
        planner.report(path, ItemAction.KEPT, ItemReason.EDITED)
        return True
    if theirs.data is None:
        planner.report(path, ItemAction.SKIPPED, ItemReason.ONLY_IN_ORIGIN)
        return False
    if base is not None and is_unedited(base, data):
        planner.tree.put(path, theirs.data)
        planner.report(path, ItemAction.UPDATED)
        return True
    was, ours, new = (f"binary file {file.digest}\n" if file else "" for file in (base, mine, theirs))
    result = planner.settle(FileConflict(path, was, ours, new, is_binary=True), data)
    if result.text is not None:
        planner.tree.put(path, theirs.data)
    return result.is_settled


def _follow_mode(planner: Planner, path: str, base: PackFile | None, theirs: PackFile) -> None:
    """Change a file's mode only if the pack has changed it."""
    state = planner.tree.read(path)
    was_executable = base is not None and base.is_executable
    if not isinstance(state, FileBytes) or theirs.is_executable in (was_executable, state.is_executable):
        return
    planner.tree.write(path, state._replace(is_executable=theirs.is_executable))
    if not planner.items or planner.items[-1].path != path:
        planner.report(path, ItemAction.UPDATED, ItemReason.MODE_CHANGED)


def _plan_moves(planner: Planner, earlier: Pack, pack: Pack, wanted: Collection[str]) -> None:
    """Move files, with their edits, to their names in a pack's new version, before any merge."""
    if earlier.skill == pack.skill and all(path in planner.bases for path in pack.files_in(pack.folder)):
        return  # no name is new
    for old_folder in ownership.folders_of(earlier.skill, planner.bases):
        new_folder = f"{old_folder.removesuffix(earlier.skill)}{pack.skill}"
        bases = below(old_folder, planner.bases)
        if not bases or not any(path in wanted for path in pack.files_in(new_folder)):
            continue
        moves = diff.renamed_files(bases, pack.files)
        if old_folder != new_folder:  # a renamed skill takes all its files along, the user's too
            present = [path.removeprefix(f"{old_folder}/") for path in planner.tree.files_in(old_folder)]
            moves = {path: path for path in (*bases, *present)} | moves
        for source, target in sorted(moves.items()):
            with suppress(UnreadableError):  # it stays, and is reported when its own turn comes
                path, new_path = f"{old_folder}/{source}", f"{new_folder}/{source}"
                if source in bases and new_path not in wanted and (state := planner.tree.read(path)):
                    planner.departed[new_path] = state, bases[source]
                _move(planner, path, f"{new_folder}/{target}", wanted)


def _share_edits(planner: Planner, folder: str, pack: Pack) -> None:
    """Carry the edits in an assistant's own copy into the skill's folder, which each copy then follows.

    Edits that clash with those in the skill's folder stay where they are, and show as a conflict.
    """
    tree, bases = planner.tree, below(folder, planner.bases)
    for name in sorted({*bases, *_added_by_hand(tree, folder, bases)}):
        copy, path, base = f"{folder}/{name}", f"{pack.folder}/{name}", bases.get(name)
        with suppress(UnreadableError):  # it is reported when its own turn comes
            edited, shared = tree.read(copy), tree.data(path)
            if not isinstance(edited, FileBytes) or (base and is_unedited(base, edited.data)):
                continue
            own_base, mine = planner.bases.get(path), PackFile(*edited)
            if shared is None or (own_base and is_unedited(own_base, shared)):
                tree.write(path, edited)
                planner.bases |= {path: base} if base else {}
            elif base and (merged := _joined_edits(path, base.text, PackFile(shared).text, mine.text)):
                tree.put(path, merged.encode())
            else:
                continue
            if base:
                planner.bases[copy] = mine
            if tree.data(path) != shared:
                planner.report(path, ItemAction.MERGED, ItemReason.EDITS_FROM, folder)


def _joined_edits(path: str, base: str | None, first: str | None, second: str | None) -> str | None:
    if base is None or first is None or second is None or first == second:
        return None
    return clean_merge(path, base, first, second)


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
    """Whether both paths name one file, as they can on a disk that ignores case."""
    with suppress(OSError):
        return os.path.samefile(planner.tree.root / first, planner.tree.root / second)
    return False


def _keep_referred_to(planner: Planner, wanted: dict[str, PackFile]) -> None:
    """Put back each dropped or renamed file that the user's version of the skill refers to.

    The file keeps its base, so that it goes once nothing refers to it.
    """
    tree = planner.tree
    for folder in sorted(set(filter(None, map(ownership.skill_folder_of, planner.departed)))):
        shipped = below(folder, wanted)
        pages = sorted(tree.files_in(folder)) if shipped else []
        for page in pages:  # grows, since a file that is kept may refer to others
            text = _lines_of_user(planner, page, wanted.get(page))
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
                    referrer = page.removeprefix(f"{folder}/")
                    planner.report(path, ItemAction.KEPT, ItemReason.REFERRED_TO, referrer)
                    pages.append(path)
    planner.departed.clear()


def _lines_of_user(planner: Planner, path: str, theirs: PackFile | None) -> str:
    """Return the lines of a file that the pack's new version lacks, with URL escapes undone."""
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


def _skill_copy(tree: Tree, skill: str, wanted: dict[str, PackFile]) -> dict[str, PackFile]:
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
    names = {path.removeprefix(f"{skill}/") for path in tree.files_in(skill)} - shipped.keys()
    visible = [name for name in names if "/." not in f"/{name}"]
    if git.top_level(tree.root) is None:
        return visible
    return [name for name in visible if git.would_add(tree.root / skill / name)]
