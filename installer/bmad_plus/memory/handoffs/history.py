"""Put the handoffs in order, and find the commits and edits that the last one does not cover."""

import os
from contextlib import suppress
from datetime import datetime, time
from functools import cached_property
from itertools import takewhile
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
    session: SessionFacts
    entry: Entry
    front: dict[str, str]

    @property
    def written_at(self) -> float:
        """The time in its front matter if it has one, since a clone resets the files' times."""
        if stated := parse_time(self.front.get("time")):
            return stated.timestamp()
        if self.entry.date is None:
            return self.session.saved_at
        end_of_day = datetime.combine(datetime.fromisoformat(self.entry.date), time.max)
        return min(self.session.saved_at, end_of_day.timestamp())


def last_handoff(catalogue: Catalogue) -> Handoff | None:
    """Return the last handoff of any branch."""
    return catalogue.read_snapshot(lambda: last_among(catalogue, sessions(catalogue)))


def last_among(catalogue: Catalogue, among: list[SessionFacts]) -> Handoff | None:
    """Return the last of some handoffs. One written by hand is placed by its day and its file's time."""

    def read(session: SessionFacts, entry: Entry) -> Handoff:
        # The memo spares a warm hook the loading of the YAML library.
        front = memo(catalogue, "front matter", lambda: scan(entry.text).front, entry=session.number)
        return Handoff(session, entry, front)

    current = [one for one in among if one.is_current]
    last_timed = max((one for one in current if one.instant is not None), key=_order, default=None)
    last_day = max(map(_day, current), default="")
    chosen = [one for one in current if one.instant is None and _day(one) == last_day]
    if last_timed:
        chosen = [one for one in chosen if _follows(one, last_timed)] or [last_timed]
    entries = catalogue.numbered(one.number for one in chosen)
    return max(map(read, chosen, entries), key=_place_in_its_day, default=None)


def still_counting(catalogue: Catalogue, among: list[SessionFacts]) -> list[SessionFacts]:
    """Return the handoffs whose steps are carried, oldest first.

    A handoff that names no branch replaces those of its kind before it, unless it was written by hand
    after the first handoff that names one.
    """
    named = [one for one in among if one.branch is not None]
    unnamed = [one for one in among if one.branch is None]
    first = min(named, key=_order, default=None)
    kept = {one for one in unnamed if first and one.instant is None and _follows(one, first)}
    if last := last_among(catalogue, [one for one in unnamed if one not in kept]):
        kept = {one for one in kept if last.session.instant is None or _follows(one, last.session)}
        kept.add(last.session)
    return sorted([*named, *kept], key=_order)


def _follows(by_hand: SessionFacts, other: SessionFacts) -> bool:
    return (_day(by_hand), by_hand.saved_at) > (_day(other), other.saved_at + _SAME_TIME_SECONDS)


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


class NewerWork:
    """What was done since a handoff. A merge is no work, and nor are the files that the tool wrote."""

    def __init__(self, workspace: Workspace, handoff: Handoff | None) -> None:
        self._root, self._checkout, self.handoff = workspace.root, workspace.checkout, handoff
        self.recent = git.log(self._checkout)
        newer = list(takewhile(lambda commit: not self._is_covered(commit), self.recent))
        empty = [commit.hash for commit in newer if not commit.files]  # git lists no file for a merge
        merges = empty and git.run(self._checkout, "rev-list", "--no-walk", "--merges", *empty, "--")
        self.commits = []
        for commit in newer:
            own = self._own(commit.files)
            if own or (commit.hash in empty and commit.hash not in (merges or "")):
                self.commits.append(commit._replace(files=own))

    @cached_property
    def _changed(self) -> list[str] | None:
        return git.uncommitted(self._checkout)

    @cached_property
    def uncommitted(self) -> list[str]:
        return self._own(self._changed or [])

    @property
    def edited(self) -> list[str]:
        """The uncommitted files that the handoff does not cover."""
        return [name for name in self.uncommitted if not self.handoff or self._is_newer(name, self.handoff)]

    @cached_property
    def refusal(self) -> str | None:
        """Why git cannot say what has changed."""
        has_failed = self._changed is None and git.top_level(self._checkout)
        return git.why_unanswered(self._checkout) if has_failed else None

    @property
    def may_have_new_notes(self) -> bool:
        """False if git has just said that all notes are committed."""
        return self._changed is None or self._checkout != self._root or any(map(is_own_file, self._changed))

    def _is_covered(self, commit: git.Commit) -> bool:
        """Whether the handoff was written at this commit, or went into git with it and tells all of it."""
        if (handoff := self.handoff) is None:
            return False
        base = handoff.front.get("commit")
        if not (base and any(other.hash.startswith(base) for other in self.recent)):
            return commit.time <= handoff.written_at
        touching = [other for other in self.recent if handoff.entry.source_file in other.files]
        has_true_times = abs(handoff.session.saved_at - handoff.written_at) < _SAME_TIME_SECONDS  # no clone
        is_told = touching[-1:] == [commit] and all(
            name in handoff.entry.text and not (has_true_times and self._is_newer(name, handoff))
            for name in self._own(commit.files)
        )
        return is_told or commit.hash.startswith(base)

    def _is_newer(self, name: str, handoff: Handoff) -> bool:
        with suppress(OSError):
            saved_at = min(handoff.session.saved_at, handoff.written_at + 1)
            return os.lstat(self._checkout / name).st_mtime > saved_at
        return name not in handoff.entry.text  # a deletion has no time

    def _own(self, names: list[str]) -> list[str]:
        """Return the names without those of the tool's files."""
        return [name for name in names if not (name.startswith(_TOOL_PREFIXES) or self._is_installed(name))]

    def _is_installed(self, name: str) -> bool:
        """Whether the install wrote a file that is shared with the user, who has not edited it since."""
        if not (name.startswith(_INSTALLED_PREFIXES) and name in self._installed):
            return False
        with suppress(OSError):
            installed_at = os.stat(self._root / MANIFEST).st_mtime
            return os.lstat(self._root / name).st_mtime <= installed_at + _ONE_INSTALL_SECONDS
        return True

    @cached_property
    def _installed(self) -> set[str]:
        with suppress(UnreadableError):
            return set(installed.read_summary(self._root).paths)
        return set()
