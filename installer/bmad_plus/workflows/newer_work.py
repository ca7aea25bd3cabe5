"""The commits and the edits that the last handoff does not cover."""

import os
from contextlib import suppress
from typing import NamedTuple

from bmad_plus.base import git
from bmad_plus.base.workspace import Workspace
from bmad_plus.workflows.timeline import SAME_TIME_SECONDS, Handoff
from bmad_plus.workflows.tool_files import ToolFiles


class NewerWork(NamedTuple):
    recent: list[git.Commit]
    commits: list[git.Commit]  # those that the handoff does not cover
    uncommitted: list[str]
    edited: list[str]  # the uncommitted files that it does not cover
    refusal: str | None  # why git could not say


def uncovered_commits(
    workspace: Workspace, recent: list[git.Commit], handoff: Handoff | None
) -> list[git.Commit]:
    commits, tools = [], ToolFiles(workspace.root)
    for commit in recent:
        if handoff and _is_covered(workspace, commit, handoff, recent):
            break
        if not (commit.files and all(name in tools for name in commit.files)):
            commits.append(commit)
    return commits


def since(workspace: Workspace, handoff: Handoff | None, state: git.State | None = None) -> NewerWork:
    from bmad_plus.secrets import secrets

    commits, changed = state or git.state(workspace.checkout)
    recent = [commit._replace(subject=secrets.mask(commit.subject)) for commit in commits]
    refusal = None
    if changed is None and git.top_level(workspace.checkout):
        refusal = git.refusal(workspace.checkout) or "git could not list the changed files."
    tools = ToolFiles(workspace.root)
    uncommitted = [name for name in changed or [] if name not in tools]
    edited = [name for name in uncommitted if not handoff or _is_newer(workspace, name, handoff)]
    return NewerWork(recent, uncovered_commits(workspace, recent, handoff), uncommitted, edited, refusal)


def _is_covered(workspace: Workspace, commit: git.Commit, handoff: Handoff, recent: list[git.Commit]) -> bool:
    """Whether the handoff was written at this commit, or went into git with it."""
    base = handoff.markdown.front.get("commit", "")
    if base and any(other.hash.startswith(base) for other in recent):
        touching = [other for other in recent if handoff.entry.source_file in other.files]
        return commit.hash.startswith(base) or (
            touching[-1:] == [commit] and _is_listed(workspace, commit, handoff)
        )
    return commit.time <= handoff.written_at


def _is_listed(workspace: Workspace, commit: git.Commit, handoff: Handoff) -> bool:
    tools = ToolFiles(workspace.root)
    names = [name for name in commit.files if name not in tools]
    has_true_times = abs(handoff.saved_at - handoff.written_at) < SAME_TIME_SECONDS  # not so after a clone
    is_edited_since = has_true_times and any(_is_newer(workspace, name, handoff) for name in names)
    return not is_edited_since and all(name in handoff.entry.text for name in names)


def _is_newer(workspace: Workspace, name: str, handoff: Handoff) -> bool:
    with suppress(OSError):
        return os.lstat(workspace.checkout / name).st_mtime > min(handoff.saved_at, handoff.written_at + 1)
    return name not in handoff.entry.text  # a deletion has no time
