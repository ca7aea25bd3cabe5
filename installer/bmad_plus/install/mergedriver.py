"""Register the notes' merge driver. Git keeps its command in each clone's own configuration."""

import re

from bmad_plus.base import git
from bmad_plus.base.workspace import Workspace
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.planner import UPDATED, Step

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
_OURS = re.compile(r"(?:^|then |&& )bmad-plus (?:--json )?memory merge ")


def _configured(workspace: Workspace) -> str | None:
    command = git.run(workspace.root, "config", "--local", _KEY)
    return command and command.strip()


def _is_outdated(command: str | None) -> bool:
    return command is not None and command != _COMMAND and bool(_OURS.search(command))


def is_registered(workspace: Workspace) -> bool:
    return _configured(workspace) is not None


def steps(workspace: Workspace, old: Manifest, new: Manifest, may_add: bool = True) -> list[Step]:
    """What `sync` will do."""
    is_wanted = bool(new.options.get("merge_driver"))
    if not (is_wanted or old.options.get("merge_driver")) or not git.top_level(workspace.root):
        return []
    command = _configured(workspace)
    if not is_wanted:
        return [] if command is None else [Step(CONFIG, UPDATED, "merge driver removed")]
    if _is_outdated(command):
        return [Step(CONFIG, UPDATED, "merge driver renewed")]
    if command is None and may_add and not git.refusal(workspace.root):
        return [Step(CONFIG, UPDATED, "merge driver added")]
    return []


def sync(workspace: Workspace, old: Manifest, new: Manifest) -> None:
    if new.options.get("merge_driver"):
        command = _configured(workspace)
        is_due = command is None or _is_outdated(command)
        if is_due and git.run(workspace.root, "config", "--local", "--replace-all", _KEY, _COMMAND) is None:
            reason = git.refusal(workspace.root) or "Install again once you have both."
            workspace.warn(f"The merge driver needs git and a repository. {reason}")
    elif old.options.get("merge_driver"):
        removed = git.run(workspace.root, "config", "--local", "--remove-section", f"merge.{NAME}")
        if removed is None and (refusal := git.refusal(workspace.root)):
            workspace.warn(f"The merge driver stays in git's configuration. {refusal}")
