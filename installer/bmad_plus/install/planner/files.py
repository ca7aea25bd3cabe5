"""Plan the files that the tool owns whole."""

import posixpath

from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.text import to_lf
from bmad_plus.install import ownership
from bmad_plus.install.disk import FileBytes
from bmad_plus.install.planner import copies, merge, references
from bmad_plus.install.planner.state import Planner, encode
from bmad_plus.install.steps import FileConflict, StepAction, StepReason
from bmad_plus.packs.pack import SKILLS, PackFile


def plan(planner: Planner, wanted: dict[str, PackFile], copied: dict[str, str]) -> None:
    """`copied` names each folder that is a copy of a skill, and that skill's folder."""
    reported = len(planner.steps)
    concerned = planner.concerned(wanted, planner.bases)
    _plan_each(planner, [path for path in concerned if ownership.skill_folder_of(path) not in copied], wanted)
    references.keep_needed(planner, wanted)
    for folder, skill in copied.items():
        copy = {
            f"{folder}/{path}": file for path, file in copies.of_skill(planner.tree, skill, wanted).items()
        }
        earlier = [path for path in concerned if ownership.skill_folder_of(path) == folder]
        _plan_each(planner, sorted({*copy, *earlier}), copy)
    references.keep_needed(planner, wanted)
    planner.steps[reported:] = sorted(planner.steps[reported:], key=lambda step: step.path)


def _plan_each(planner: Planner, paths: list[str], wanted: dict[str, PackFile]) -> None:
    # What goes is planned first, since a folder may take a file's place, or a file a folder's.
    for path in sorted(paths, key=lambda path: path in wanted):
        with planner.skipping_trouble(path, planner.bases, planner.new.files):
            if path in wanted:
                _bring(planner, path, planner.bases.get(path), wanted[path])
            else:
                _drop(planner, path, planner.bases[path])


def is_unedited(base: PackFile, data: bytes) -> bool:
    """Other line ends, or another encoding, are no edit."""
    mine = PackFile(data)
    return mine.has_bytes_of(base) or (base.text is not None and mine.text == base.text)


def _drop(planner: Planner, path: str, base: PackFile) -> None:
    data = planner.tree.data(path)
    if data is None:
        return
    if is_unedited(base, data):
        planner.departed[path] = planner.tree.read(path), base
        planner.tree.remove(path)
        planner.report(path, StepAction.REMOVED)
        return
    planner.report(path, StepAction.KEPT, StepReason.EDITED_AND_DROPPED)
    if ownership.skill_folder_of(path) is None:  # its assistant may be chosen again
        planner.new.files[path] = base


def _bring(planner: Planner, path: str, base: PackFile | None, theirs: PackFile) -> None:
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
        planner.report(path, StepAction.SKIPPED, StepReason.NOT_AT_HAND)
    else:
        planner.tree.write(path, FileBytes(data, theirs.is_executable))
        planner.report(path, StepAction.CREATED if base is None else StepAction.RESTORED)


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
    result = merge.reconcile(planner, path, base_text, to_lf(document.text), to_lf(their_document.text))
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
        planner.report(path, StepAction.KEPT, StepReason.EDITED)
        return True
    if theirs.data is None:
        planner.report(path, StepAction.SKIPPED, StepReason.NOT_AT_HAND)
        return False
    if base is not None and is_unedited(base, data):
        planner.tree.put(path, theirs.data)
        planner.report(path, StepAction.UPDATED)
        return True
    conflict = FileConflict(path, _label(base), _label(mine), _label(theirs), is_binary=True)
    result = merge.settle(planner, conflict, data)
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
    if not planner.steps or planner.steps[-1].path != path:
        planner.report(path, StepAction.UPDATED, StepReason.MODE_CHANGED)
