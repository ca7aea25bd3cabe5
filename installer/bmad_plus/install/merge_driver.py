"""Register the notes' merge driver. Git keeps its command in each clone's own configuration."""

from typing import NamedTuple

from bmad_plus.base import git
from bmad_plus.base.patterns import regex
from bmad_plus.base.workspace import Workspace
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.planner import ItemAction, ItemReason, PlanItem

NAME = "bmad-memory"
CONFIG = ".git/config"
_KEY = f"merge.{NAME}.driver"
# Git takes whatever is left in %A as the result. So the tool merges a copy, which counts only if both
# its exit code and its answer say that it finished. In every other case git's own merge runs.
_COMMAND = " ".join(
    (
        'set -f; IFS=:; safe=; for d in $PATH; do case "$d" in /*) safe="$safe:$d";; esac; done;',
        'unset IFS; PATH="${safe#:}"; copy=%A.bmad;',
        'answer=$(exec </dev/null 2>/dev/null; cp %A "$copy"',
        '&& bmad-plus --json memory merge %O "$copy" %B --name %P);',
        'case "$?$answer" in',
        """0{*'"conflicts": 0'*) mv -f "$copy" %A && exit 0;;""",
        """1{*'"conflicts": '[1-9]*) mv -f "$copy" %A && exit 1;;""",
        'esac; rm -f "$copy";',
        'echo "bmad-plus could not merge" %P "by entry, so git merges it by line." >&2;',
        "git merge-file -L ours -L base -L theirs --marker-size=%L %A %O %B || exit 1",
    )
)
# A command of any other shape is the user's own, and stays.
_OURS = regex(r"(?:^|then |&& )bmad-plus (?:--json )?memory merge ")


class DriverPlan(NamedTuple):
    change: ItemReason | None = None
    obstacle: str = ""  # why git's configuration cannot be made as it should be

    @property
    def items(self) -> list[PlanItem]:
        return [PlanItem(CONFIG, ItemAction.UPDATED, self.change)] if self.change else []


def has_merge_driver(workspace: Workspace) -> bool:
    return _configured(workspace) is not None


def plan_merge_driver(workspace: Workspace, old: Manifest, new: Manifest, may_add: bool = True) -> DriverPlan:
    is_wanted = new.options.get("merge_driver")
    if not is_wanted and not old.options.get("merge_driver"):
        return DriverPlan()
    command = _configured(workspace)
    if command is not None:
        if not is_wanted:
            return DriverPlan(ItemReason.DRIVER_REMOVED)
        return DriverPlan(ItemReason.DRIVER_RENEWED if _is_outdated(command) else None)
    refusal = git.refusal(workspace.root)
    if not is_wanted:
        return DriverPlan(
            obstacle=f"The merge driver stays in git's configuration. {refusal}" if refusal else ""
        )
    if refusal or not git.top_level(workspace.root):
        return DriverPlan(obstacle=_needs_git(refusal))
    return DriverPlan(ItemReason.DRIVER_ADDED if may_add else None)


def apply_merge_driver(workspace: Workspace, planned: DriverPlan) -> None:
    if planned.obstacle:
        workspace.warn(planned.obstacle)
    elif planned.change is ItemReason.DRIVER_REMOVED:
        git.run(workspace.root, "config", "--local", "--remove-section", f"merge.{NAME}")
    elif planned.change:
        written = git.run(workspace.root, "config", "--local", "--replace-all", _KEY, _COMMAND)
        if written is None:
            workspace.warn(_needs_git(git.refusal(workspace.root)))


def _configured(workspace: Workspace) -> str | None:
    command = git.run(workspace.root, "config", "--local", _KEY)
    return command and command.strip()


def _is_outdated(command: str | None) -> bool:
    return command is not None and command != _COMMAND and bool(_OURS.search(command))


def _needs_git(refusal: str | None) -> str:
    return f"The merge driver needs git and a repository. {refusal or 'Install again once you have both.'}"
