"""Decide between three versions of one text: as it was installed, as it is now, and as it is wanted."""

from typing import NamedTuple

from bmad_plus.install.planner.state import Planner
from bmad_plus.install.steps import FileConflict, StepAction, StepReason

_TELLING_LENGTH = 30  # a shorter line may be in two unrelated files by chance


class Reconciled(NamedTuple):
    text: str | None  # what to write, if anything
    is_settled: bool = True  # if not, the next merge starts from the old base again


def reconcile(planner: Planner, path: str, base: str | None, mine: str | None, theirs: str) -> Reconciled:
    if mine == theirs:
        return Reconciled(None)
    if mine is None:
        planner.report(path, StepAction.CREATED if base is None else StepAction.RESTORED)
        return Reconciled(theirs)
    if mine == base:
        planner.report(path, StepAction.UPDATED)
        return Reconciled(theirs)
    if base == theirs or (base is None and _only_adds_to(theirs, mine)):
        planner.report(path, StepAction.KEPT, StepReason.EDITED)
        return Reconciled(None)
    if base is None and path.startswith(planner.node_folders) and not _is_derived_from(theirs, mine):
        planner.keep_copy(path, mine.encode())
        planner.report(path, StepAction.REPLACED, StepReason.FROM_NODE)
        return Reconciled(theirs)
    if base is not None and (merged := _clean_merge(path, base, mine, theirs)) is not None:
        planner.report(path, StepAction.MERGED, StepReason.EDITS_MERGED)
        return Reconciled(None if merged == mine else merged)
    return settle(planner, FileConflict(path, base or "", mine, theirs), mine.encode())


def settle(planner: Planner, conflict: FileConflict, my_data: bytes) -> Reconciled:
    text = planner.settle(conflict)
    if text is None:
        planner.conflicts.append(conflict)
        planner.report(conflict.path, StepAction.CONFLICT, StepReason.UNSETTLED)
        return Reconciled(None, is_settled=False)
    if text == conflict.mine:
        planner.report(conflict.path, StepAction.KEPT, StepReason.SETTLED)
        return Reconciled(None)
    if text == conflict.theirs:
        planner.keep_copy(conflict.path, my_data)
        planner.report(conflict.path, StepAction.UPDATED, StepReason.SETTLED)
    else:
        planner.report(conflict.path, StepAction.MERGED, StepReason.SETTLED)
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
