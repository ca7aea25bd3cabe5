"""Put the handoffs in order, and find the commits and edits that the last one does not cover."""

import os
from contextlib import suppress
from datetime import datetime, time
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import git, installed
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import MANIFEST, MEMORY, is_own_file
from bmad_plus.base.text import parse_time
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.memo import memo
from bmad_plus.catalogue.queries import SessionFacts, sessions
from bmad_plus.formats.markdown import scan
from bmad_plus.notes.entry import Entry, Shape
from bmad_plus.secrets import secrets

_SAME_TIME_SECONDS = 2  # files that one checkout wrote are this close
_TOOL_PREFIXES = (
    f"{MEMORY}/",
    ".bmad/",
    ".agents/skills/pack-",
    ".claude/skills/pack-",
    "bmad-brain-export-",
)
_INSTALLED_PREFIXES = (".", "AGENTS.", "GEMINI.", "opencode.")
_ONE_INSTALL_SECONDS = 5


class Handoff(NamedTuple):
    entry: Entry
    front: dict[str, str]
    saved_at: float

    @property
    def written_at(self) -> float:
        """The time in its front matter if it has one, since a clone resets the files' times."""
        if stated := parse_time(self.front.get("time")):
            return stated.timestamp()
        if self.entry.date is None:
            return self.saved_at
        end_of_day = datetime.combine(datetime.fromisoformat(self.entry.date), time.max)
        return min(self.saved_at, end_of_day.timestamp())


class ToolFiles:
    """The names of the files that the tool wrote, which do not count as a session's work."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def __contains__(self, name: str) -> bool:
        if name.startswith(_TOOL_PREFIXES):
            return True
        return (
            name.startswith(_INSTALLED_PREFIXES)
            and name in self._installed
            and not self._was_edited_since(name)
        )

    @cached_property
    def _installed(self) -> set[str]:
        with suppress(UnreadableError):
            return set(installed.read_summary(self._root).paths)
        return set()

    def _was_edited_since(self, name: str) -> bool:
        with suppress(OSError):
            installed_at = os.stat(self._root / MANIFEST).st_mtime
            return os.lstat(self._root / name).st_mtime > installed_at + _ONE_INSTALL_SECONDS
        return False


class NewerWork(NamedTuple):
    recent: list[git.Commit]
    commits: list[git.Commit]  # those that the handoff does not cover
    uncommitted: list[str]
    edited: list[str]  # the uncommitted files that it does not cover
    refusal: str | None  # why git could not say
    may_have_new_notes: bool  # false if git has just said that all notes are committed


def last_handoff(catalogue: Catalogue) -> Handoff | None:
    """Return the last handoff of any branch."""
    return catalogue.read_snapshot(lambda: last_among(catalogue, sessions(catalogue)))


def last_among(catalogue: Catalogue, among: list[SessionFacts]) -> Handoff | None:
    """Return the last of some handoffs. One written by hand is placed by its day and its file's time."""
    current = [one for one in among if one.is_current]
    last_timed = max((one for one in current if one.instant is not None), key=_order, default=None)
    last_day = max(map(_day, current), default="")
    chosen = [one for one in current if one.instant is None and _day(one) == last_day]
    if last_timed:
        chosen = [one for one in chosen if _follows(one, last_timed)] or [last_timed]
    entries = catalogue.numbered(one.number for one in chosen)
    found = [
        Handoff(entry, _front(catalogue, entry), one.saved_at)
        for entry, one in zip(entries, chosen, strict=True)
    ]
    return max(found, key=_place_in_its_day, default=None)


def still_counting(catalogue: Catalogue, among: list[SessionFacts]) -> list[SessionFacts]:
    """Return the handoffs whose steps are carried, oldest first.

    A handoff that names no branch replaces those of its kind before it, unless it was written by hand
    after the first handoff that names one.
    """
    counted = [one for one in among if one.branch is not None]
    unnamed = [one for one in among if one.branch is None]
    first = min(counted, key=_order, default=None)
    replacing = [one for one in unnamed if one.instant is not None or not (first and _follows(one, first))]
    last = last_among(catalogue, replacing)
    counted += [one for one in replacing if last and one.number == last.entry.indexed.number]
    if len(replacing) < len(unnamed):  # some were written by hand since steps are carried
        barrier = next((one for one in counted if one.branch is None and one.instant is not None), None)
        written_since = set(unnamed).difference(replacing)
        counted += [one for one in written_since if barrier is None or _follows(one, barrier)]
    return sorted(counted, key=_order)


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


def work_since(workspace: Workspace, handoff: Handoff | None) -> NewerWork:
    commits, changed = git.log(workspace.checkout), git.uncommitted(workspace.checkout)
    recent = [commit._replace(subject=secrets.mask(commit.subject)) for commit in commits]
    refusal = None
    if changed is None and git.top_level(workspace.checkout):
        refusal = git.refusal(workspace.checkout) or "git could not list the changed files."
    tools = ToolFiles(workspace.root)
    uncommitted = [name for name in changed or [] if name not in tools]
    edited = [name for name in uncommitted if not handoff or _is_newer(workspace, name, handoff)]
    knows_the_notes = changed is not None and workspace.checkout == workspace.root
    new_notes = not knows_the_notes or any(map(is_own_file, changed or []))
    uncovered = uncovered_commits(workspace, recent, handoff)
    return NewerWork(recent, uncovered, uncommitted, edited, refusal, new_notes)


def _front(catalogue: Catalogue, entry: Entry) -> dict[str, str]:
    """Return a handoff's front matter. The memo spares a warm hook the loading of the YAML library."""
    return dict(memo(catalogue, "front matter", lambda: scan(entry.text).front, entry=entry.indexed.number))


def _follows(by_hand: SessionFacts, other: SessionFacts) -> bool:
    if _day(by_hand) != _day(other):
        return _day(by_hand) > _day(other)
    return by_hand.saved_at > other.saved_at + _SAME_TIME_SECONDS


def _order(session: SessionFacts) -> tuple[float, int, str]:
    if session.instant is not None:
        return session.instant, session.sequence or 0, session.source_file
    with suppress(ValueError, OverflowError, OSError):
        day = datetime.fromisoformat(_day(session))
        start, end = day.timestamp(), datetime.combine(day, time.max).timestamp()
        return min(max(session.saved_at, start), end), 0, session.source_file
    return 0, 0, session.source_file


def _day(session: SessionFacts) -> str:
    """Return a handoff's day. A single, rewritten handoff.md has no date but its file's."""
    if session.date is None and session.shape == Shape.FILE and "/sessions/" not in session.source_file:
        return datetime.fromtimestamp(max(session.saved_at, 0)).date().isoformat()
    return session.date or ""


def _place_in_its_day(handoff: Handoff) -> tuple[float, str, int]:
    stem = handoff.entry.source_file.removesuffix(".md")
    return handoff.written_at // _SAME_TIME_SECONDS, stem, handoff.entry.line


def _is_covered(workspace: Workspace, commit: git.Commit, handoff: Handoff, recent: list[git.Commit]) -> bool:
    """Whether the handoff was written at this commit, or went into git with it."""
    base = handoff.front.get("commit", "")
    if base and any(other.hash.startswith(base) for other in recent):
        touching = [other for other in recent if handoff.entry.source_file in other.files]
        return commit.hash.startswith(base) or (
            touching[-1:] == [commit] and _lists_its_files(workspace, commit, handoff)
        )
    return commit.time <= handoff.written_at


def _lists_its_files(workspace: Workspace, commit: git.Commit, handoff: Handoff) -> bool:
    """Whether the handoff names all the files of a commit, and none of them was edited after it."""
    tools = ToolFiles(workspace.root)
    names = [name for name in commit.files if name not in tools]
    has_true_times = abs(handoff.saved_at - handoff.written_at) < _SAME_TIME_SECONDS  # not so after a clone
    is_edited_since = has_true_times and any(_is_newer(workspace, name, handoff) for name in names)
    return not is_edited_since and all(name in handoff.entry.text for name in names)


def _is_newer(workspace: Workspace, name: str, handoff: Handoff) -> bool:
    with suppress(OSError):
        return os.lstat(workspace.checkout / name).st_mtime > min(handoff.saved_at, handoff.written_at + 1)
    return name not in handoff.entry.text  # a deletion has no time
