"""What a plan says about each file. The wording is in `cli/ui/steps.py`."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, StrEnum, auto
from typing import NamedTuple

_MANY_FILES = 3


class StepAction(StrEnum):
    CREATED = auto()
    UPDATED = auto()
    MERGED = auto()
    RESTORED = auto()
    REMOVED = auto()
    KEPT = auto()
    CONFLICT = auto()
    SKIPPED = auto()
    REPLACED = auto()
    RENAMED = auto()


class StepReason(Enum):
    NONE = auto()
    EDITED = auto()
    EDITS_MERGED = auto()
    EDITED_AND_DROPPED = auto()
    REFERRED_TO = auto()
    NOT_OURS = auto()
    FROM_NODE = auto()
    UNSETTLED = auto()
    SETTLED = auto()
    TROUBLE = auto()
    NOT_AT_HAND = auto()
    MOVED_FROM = auto()
    MOVED_TO = auto()
    MODE_CHANGED = auto()
    BLOCK_ADDED = auto()
    BLOCK_REMOVED = auto()
    BLOCK_EDITED = auto()
    LINK = auto()
    LINK_IS_A_FILE = auto()
    PLACE_TAKEN = auto()
    SETTING_ADDED = auto()
    SETTING_RENEWED = auto()
    SETTING_REMOVED = auto()
    SETTING_EDITED = auto()
    SETTING_IS_USERS = auto()
    ADD_BY_HAND = auto()
    REMOVE_BY_HAND = auto()
    DRIVER_ADDED = auto()
    DRIVER_RENEWED = auto()
    DRIVER_REMOVED = auto()


class Step(NamedTuple):
    path: str
    action: StepAction
    reason: StepReason = StepReason.NONE
    names: tuple[str, ...] = ()  # the settings, or other files, that it is about
    cause: str = ""  # the message of the error that made the planner skip it
    snippet: str = ""


class FileConflict(NamedTuple):
    """For a binary file, each side is a line that tells it from the others."""

    path: str
    base: str
    mine: str
    theirs: str
    is_binary: bool = False


def skipped(path: str, cause: object) -> Step:
    return Step(path, StepAction.SKIPPED, StepReason.TROUBLE, cause=str(cause))


def once_per_cause(steps: list[Step]) -> Iterator[Step]:
    """One link can put many files out of reach. They become one step, for the folder that they share."""
    paths_by_cause = defaultdict(list)
    for step in steps:
        if step.reason is StepReason.TROUBLE:
            paths_by_cause[step.cause].append(step.path)
    for step in steps:
        paths = paths_by_cause[step.cause] if step.reason is StepReason.TROUBLE else []
        if len(paths) < _MANY_FILES:
            yield step
        elif step.path == paths[0]:
            yield step._replace(path=f"{posixpath.commonpath(paths) or '.'}/")
