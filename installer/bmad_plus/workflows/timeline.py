"""The last handoff, and the work that has happened since."""

import os
from contextlib import suppress
from datetime import datetime, time
from typing import NamedTuple

from bmad_plus.base import git
from bmad_plus.base.clock import moment
from bmad_plus.base.places import MEMORY
from bmad_plus.base.workspace import Workspace
from bmad_plus.formats.markdown import Markdown, scan
from bmad_plus.notes.entry import Entry, Level, Shape
from bmad_plus.notes.store import Note

COMMITS_READ = 50
_DAYS_AT_ONE_MOMENT = 3  # time zones span 26 hours


class Handoff(NamedTuple):
    entry: Entry
    markdown: Markdown
    saved_at: float

    @property
    def sequence(self) -> int:
        written = self.markdown.front.get("sequence", "")
        return int(written) if written.isdecimal() and len(written) < 9 else 0

    @property
    def order(self) -> tuple[float, int]:
        """`after` is the time of the handoff before it, given where that lay ahead of the writer's clock."""
        after = moment(self.markdown.front.get("after"))
        return max(self.written_at, after.timestamp() if after else 0), self.sequence

    @property
    def written_at(self) -> float:
        """From its front matter if possible, since a clone resets file times."""
        if stated := moment(self.markdown.front.get("time")):
            return stated.timestamp()
        if self.entry.date is None:
            return self.saved_at
        return min(
            self.saved_at, datetime.combine(datetime.fromisoformat(self.entry.date), time.max).timestamp()
        )


class NewerWork(NamedTuple):
    recent: list[git.Commit]
    commits: list[git.Commit]  # those that the handoff does not cover
    uncommitted: list[str]
    edited: list[str]  # the uncommitted files that it does not cover
    refusal: str | None  # why git could not say


def last_handoff(notes: list[Note]) -> Handoff | None:
    sessions = [
        (note, e)
        for note in notes
        if note.file.level == Level.PROJECT
        for e in note.entries
        if e.type == "session"
    ]
    sessions = [
        (note, entry)
        for note, entry in sessions
        if not entry.is_archived and not entry.source_file.lower().endswith("/readme.md")
    ]

    def day(note: Note, entry: Entry) -> str:
        # A rolling handoff.md has no date but its file's.
        is_rolling = (
            entry.shape == Shape.FILE and entry.date is None and "/sessions/" not in entry.source_file
        )
        return (
            datetime.fromtimestamp(note.file.info.st_mtime).date().isoformat()
            if is_rolling
            else entry.date or ""
        )

    def latest(found: list[tuple[Note, Entry]], days: int) -> list[Handoff]:
        wanted = sorted({day(note, entry) for note, entry in found})[-days:]
        return [
            Handoff(e, scan(e.text), note.file.info.st_mtime) for note, e in found if day(note, e) in wanted
        ]

    # The tool's handoffs state their time and order; one written by hand is placed by its day and its file.
    stating = [(note, entry) for note, entry in sessions if "\nsequence: " in entry.text]
    timed = latest(stating, _DAYS_AT_ONE_MOMENT) + latest([p for p in stating if "\nafter: " in p[1].text], 1)
    numbered = max((h for h in timed if h.sequence), key=lambda h: h.order, default=None)
    by_hand = [h for h in latest(sessions, 1) if not h.sequence]
    if numbered:
        by_hand = [
            h for h in by_hand if h.entry.date != numbered.entry.date or h.saved_at > numbered.saved_at + 2
        ]
    return max(
        by_hand, key=lambda h: (h.written_at // 2, h.entry.source_file[:-3], h.entry.line), default=numbered
    )


def recent_commits(workspace: Workspace) -> list[git.Commit]:
    return git.log(workspace.checkout, COMMITS_READ)


def uncovered_commits(
    workspace: Workspace, recent: list[git.Commit], handoff: Handoff | None
) -> list[git.Commit]:
    commits = []
    for commit in recent:
        if handoff and _is_covered(workspace, commit, handoff, recent):
            break
        if not (commit.files and all(map(is_tool_file, commit.files))):
            commits.append(commit)
    return commits


def newer_work(workspace: Workspace, handoff: Handoff | None) -> NewerWork:
    recent = recent_commits(workspace)
    changed = git.uncommitted(workspace.checkout)
    refusal = git.refusal(workspace.checkout) if changed is None else None
    uncommitted = [name for name in changed or [] if not is_tool_file(name)]
    edited = [name for name in uncommitted if not handoff or _is_newer(workspace, name, handoff)]
    return NewerWork(recent, uncovered_commits(workspace, recent, handoff), uncommitted, edited, refusal)


def is_tool_file(name: str) -> bool:
    return name.startswith((f"{MEMORY}/", ".bmad/", ".agents/skills/pack-", ".claude/skills/pack-"))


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
    names = [name for name in commit.files if not is_tool_file(name)]
    has_true_times = abs(handoff.saved_at - handoff.written_at) < 2  # not so after a clone
    is_edited_since = has_true_times and any(_is_newer(workspace, name, handoff) for name in names)
    return not is_edited_since and all(name in handoff.entry.text for name in names)


def _is_newer(workspace: Workspace, name: str, handoff: Handoff) -> bool:
    with suppress(OSError):
        return os.lstat(workspace.checkout / name).st_mtime > min(handoff.saved_at, handoff.written_at + 1)
    return name not in handoff.entry.text  # a deletion has no time
