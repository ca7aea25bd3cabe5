"""Work out which paths notes are about, and how the code has drifted from each note.

A note has drifted if a file was removed or renamed, lost an identifier that the note names, or was
mostly rewritten.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files, git, trust
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.patterns import verbose
from bmad_plus.base.text import composed, inline, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.memory.repository import History, Repository, first_day
from bmad_plus.notes.entry import CodeLinks, Entry, Level, NoteType
from bmad_plus.notes.references import MOST_GUESSED, TOO_MANY_PATHS, NamedPath, find_paths, is_glob

_FEWEST_LINES = 5  # in a shorter file, one ordinary edit is most of it
_SHORTEST_IDENTIFIER = 4
_LOOKS_LIKE_CODE = verbose(r"""
    (?<![\w/.-]) \.? (?:
        [A-Za-z_]\w* (?=\()                     # retry()
        | _* [A-Za-z][A-Za-z0-9]* _ \w*[^\W_]   # retry_charge, MAX_TRIES
        | [A-Za-z][a-z0-9]+ [A-Z] \w*           # retryCharge
    ) (?![\w/-])
""")
_DEFINES = r"\b(?:def|class|function|func|fn|const|let|var|interface|type|struct|enum|trait)\s+"
_LARGEST_COMPARED = files.MIB
_NO_CODE = (f"{MEMORY}/", ".bmad/", ".agents/skills/pack-memory/")  # as in "see decisions.md"
_IDENTIFIERS_NAMED = 3
_UNCOMMITTED = "working tree"  # stands for the commit of a change that has none yet
_WITH_EDITS = " with edits"


class Version(NamedTuple):
    day: str  # on which the file came to hold this text; empty if that was before all the notes
    commit: str
    text: str


_Versions = dict[str, list[Version] | None]  # of each file, in order; None if it cannot be read


class NoteDates(NamedTuple):
    """When a note last described the code."""

    written: str
    reviewed: str | None
    unseen: frozenset[str] | None = None  # the commits since its review, if that names one of this branch

    def predates(self, day: str, commit: str) -> bool:
        """Whether a change may be news to the note. A review without a commit settles its whole day."""
        if self.unseen is not None:
            return commit in self.unseen
        return day > self.reviewed if self.reviewed else day >= self.written

    def seen_among(self, versions: list[Version]) -> list[Version]:
        """Return the versions that the note may describe: the last before it, and those of its own day."""
        before = [n for n, one in enumerate(versions) if not self.predates(one.day, one.commit)]
        first, *later = versions[max(before, default=0) :]
        return [first, *(one for one in later if one.day == self.written and not self.reviewed)]


def review_value(today: date, head: str, has_edits: bool) -> str:
    """Write a Reviewed field: the day, the commit, and whether the note's files differed from that."""
    return f"{today} at {head[:12]}{_WITH_EDITS if has_edits else ''}" if head else str(today)


class Resolver:
    """Resolves many notes at once, so that git is asked each question once."""

    def __init__(self, workspace: Workspace, named: dict[Entry, list[NamedPath]]) -> None:
        self._workspace, self._root, self._named = workspace, workspace.checkout, named
        self.repository, self._has_git = Repository(self._root), git.top_level(self._root) is not None

    @property
    def is_complete(self) -> bool:
        """False if git was asked and did not answer in time."""
        return "_history" not in vars(self) or self._history.is_known

    def resolve(self) -> dict[Entry, CodeLinks]:
        located = {entry: self._locate(entry) for entry in self._named}
        notes_on = defaultdict(list)
        for entry in filter(_can_drift, located) if self._has_git else ():
            for path in filter(self._is_comparable, located[entry].paths):
                notes_on[path].append(entry)
        versions = self._versions(notes_on) if notes_on else {}
        found = {}
        for entry, links in located.items():
            if entry.indexed.branch:  # it tells of that branch's code, which is not here to compare
                links = links._replace(drift=())
            elif _can_drift(entry):
                own = {path: versions.get(path) for path in links.paths if path in notes_on}
                drift = (*links.drift, *self._changes(entry, own))
                links = links._replace(drift=drift, unchecked=tuple(self._gaps(entry, own)))
            found[entry] = links
        return found

    def _changes(self, entry: Entry, compared: _Versions) -> Iterator[str]:
        for path, versions in compared.items():
            if not (versions and versions[1:]):
                continue
            dates, now = self._dates_of(entry), versions[-1].text
            seen = [version.text for version in dates.seen_among(versions)]
            if gone := _lost_identifiers(_identifiers(entry.text), seen, now):
                names = ", ".join(f"`{name}`" for name in gone[:_IDENTIFIERS_NAMED])
                yield f"{names} {'is' if len(gone) == 1 else 'are'} no longer in {inline(path)}"
            if (entry.date or entry.indexed.reviewed) and _is_rewritten(seen[-1], now):
                yield f"most of {inline(path)} was rewritten after {dates.reviewed or dates.written}"

    def _gaps(self, entry: Entry, compared: _Versions) -> Iterator[str]:
        """Yield what keeps a note's files from being compared in full."""
        since = entry.indexed.reviewed or first_day(entry.date, self._workspace.today)
        if compared and (gap := self._history.gap_since(since)):
            yield gap
        if compared and not self.is_complete:
            yield "git failed, or took too long"
        for path in (path for path in compared if compared[path] is None):
            changes = [(change.day, change.commit) for change in self._history.changes[path] if change.before]
            changes += [(_day_of(self._root / path), _UNCOMMITTED)] if path in self._edited else []
            if any(self._dates_of(entry).predates(*change) for change in changes):
                limit = files.describe_size(_LARGEST_COMPARED)
                yield f"{inline(path)} has changed, and only text of up to {limit} on disk is compared"
        named = self._named[entry]
        listed = tuple(path.target for path in named if path.is_listed)
        is_full = len(named) - len(listed) == MOST_GUESSED
        if is_full and len(find_paths(entry.text, listed, MOST_GUESSED + 1)) > len(named):
            yield TOO_MANY_PATHS

    @cached_property
    def _edited(self) -> set[str]:
        return {path for path in git.uncommitted(self._root) or () if os.path.lexists(self._root / path)}

    def _dates_of(self, entry: Entry) -> NoteDates:
        written, reviewed = first_day(entry.date, self._workspace.today), entry.indexed.reviewed
        if not reviewed or reviewed < (entry.date or ""):
            return NoteDates(written, None)
        review = re.search(rf"{reviewed} at `?([0-9a-f]{{7,64}})\b`?({_WITH_EDITS})?", entry.text)
        commit = review[1] if review and self._has_git else None
        if commit and review and review[2]:  # those edits are taken to be committed with the review
            commit = next(reversed(self._history.commits_after(commit, entry.source_file) or []), None)
        later = self._history.commits_after(commit) if commit else None
        return NoteDates(written, reviewed, None if later is None else frozenset([*later, _UNCOMMITTED]))

    @cached_property
    def _history(self) -> History:
        named = [(path, one.date) for one in filter(_can_drift, self._named) for path, _ in self._named[one]]
        return History(self._workspace, named)

    def _locate(self, entry: Entry) -> CodeLinks:
        """Return the paths that a note is about, with the drift of those that are gone."""
        repository, paths, drift = self.repository, dict[str, bool](), list[str]()
        for name, is_listed in self._named[entry]:
            file = None if is_glob(name) else repository.files.meant_by(name, entry.source_file)
            path, is_tracked = file or name, file is not None or repository.is_folder(name)
            if not is_listed and f"{path}/".startswith(_NO_CODE):
                continue
            if (is_tracked or is_listed) and repository.holds(path):
                names = [path]
            elif _can_drift(entry):
                names = self._follow(entry, NamedPath(path, is_listed), is_tracked, drift)
            else:
                names = [name] if is_listed else []
            paths |= {one: paths.pop(one, is_listed) for one in names}  # listed names come first
        paths.pop(entry.source_file, None)
        listed = tuple(path for path, is_listed in paths.items() if is_listed)
        return CodeLinks(tuple(paths), listed, tuple(dict.fromkeys(drift)))

    def _follow(self, entry: Entry, named: NamedPath, is_tracked: bool, drift: list[str]) -> list[str]:
        """Return the old and new names of a path that is not on disk. Add any news of it to `drift`."""
        path, dates = named.target, self._dates_of(entry)
        removed = path if is_tracked else None
        if removed is None and self._has_git and not is_glob(path):
            removed = self._history.removed.meant_by(path, entry.source_file)
        last = self._history.removals.get(removed) if removed else None
        # A removal from before the note is in the history only for the sake of older notes.
        if removed is None or (last and last.day < dates.written):
            if not named.is_listed:
                return []
            is_reviewed = dates.reviewed and (self._has_git or self._left_on(path) <= dates.reviewed)
            if not (is_reviewed or os.path.isabs(entry.source_file) or path in self._ignored):
                drift.append(f"{inline(path)} is gone")
            return [path]
        day, commit = (last.day, last.commit) if last else (self._left_on(removed), _UNCOMMITTED)
        new_name = self._history.new_name(removed)
        tells_of_it = new_name and day == dates.written and new_name in entry.text
        if dates.predates(day, commit) and not tells_of_it:
            fate = f"was renamed to {inline(new_name)}" if new_name else "is gone"
            drift.append(f"{inline(removed)} {fate}")
        return [removed, new_name] if new_name else [removed]

    @cached_property
    def _ignored(self) -> set[str]:
        """The listed paths that git ignores, such as `.env`. A clone lacks them, yet they are not gone."""
        listed = {path.target for named in self._named.values() for path in named if path.is_listed}
        asked = [f"./{path}{end}" for path in listed if not path.startswith("..") for end in ("", "/")]
        return {path.removeprefix("./").rstrip("/") for path in git.ignored(self._root, asked)}

    def _left_on(self, path: str) -> str:
        """Return the latest day on which a missing file can have gone: when its folder last changed."""
        return _day_of(next(place for place in (self._root / path).parents if os.path.isdir(place)))

    def _is_comparable(self, path: str) -> bool:
        if composed(path) not in self.repository.files.stored or trust.is_link(self._root / path):
            return False
        return os.path.isfile(self._root / path) or self.repository.leaves_out(path)

    def _versions(self, notes_on: dict[str, list[Entry]]) -> dict[str, list[Version]]:
        """Return the texts of each file that can be read, in order, ending with the one on disk."""
        texts = {path: text for path in notes_on if (text := self._text(path)) is not None}
        stages = {path: self._versions_seen(path, notes_on[path]) for path in texts}
        contents = self._history.contents({stage.text for listed in stages.values() for stage in listed})
        versions = {}
        for path, listed in stages.items():
            stored = [one._replace(text=to_lf(contents[one.text])) for one in listed if one.text in contents]
            if stored and stored[-1].text != texts[path]:
                stored.append(Version(_day_of(self._root / path), _UNCOMMITTED, texts[path]))
            versions[path] = stored
        return versions

    def _versions_seen(self, path: str, notes: list[Entry]) -> list[Version]:
        """Return a file's last version, and those that a note can have seen, by name in git."""
        changes = self._history.changes[path]
        first = changes[0].before if changes else f"HEAD:./{path}"
        stages = [Version("", "", first)] if first else []
        stages += [Version(change.day, change.commit, change.after) for change in changes if change.after]
        every = set(map(self._dates_of, notes)) if stages[1:] else ()
        wanted = {*stages[-1:], *(one for dates in every for one in dates.seen_among(stages))}
        return [one for one in stages if one in wanted]

    def _text(self, path: str) -> str | None:
        try:
            content = files.read_bytes(self._root / path, _LARGEST_COMPARED)
        except UnreadableError:
            return None
        return None if content is None or b"\0" in content else to_lf(content.decode("utf-8", "replace"))


def _identifiers(text: str) -> dict[str, bool]:
    """Return the names that a note may take from the code, each with whether it can only be code."""
    spans = re.findall(r"`([^`\n]{1,200})`", text)
    named = dict.fromkeys((span for span in spans if span.isidentifier()), False)
    dotted = " ".join(span.replace(".", " ") for span in spans if "/" not in span and "(" in span)
    named |= dict.fromkeys((name.lstrip(".") for name in _LOOKS_LIKE_CODE.findall(f"{text} {dotted}")), True)
    return {name: is_code for name, is_code in named.items() if len(name) >= _SHORTEST_IDENTIFIER}


def _lost_identifiers(names: dict[str, bool], seen: list[str], now: str) -> list[str]:
    """Return the identifiers that the file had when the note was written, and lacks now."""
    if any(_holds(seen[-1], name) and not _holds(seen[0], name) for name in names):
        seen = seen[-1:]  # the note tells of that day's change, as in "a is now b"
    missing = (name for name in names if not _holds(now, name))
    return [name for name in missing if any(_holds(text, name, names[name]) for text in seen)]


def _holds(text: str, name: str, is_code: bool = True) -> bool:
    """Whether a text has an identifier. A plain word counts only where the text defines it."""
    before = r"(?<!\w)" if is_code else _DEFINES
    return name in text and re.search(rf"{before}{re.escape(name)}(?!\w)", text) is not None


def _is_rewritten(then: str, now: str) -> bool:
    """Whether under half of the lines that a file had are left, layout aside."""
    if then == now:
        return False
    old, new = _lines(then), _lines(now)
    rewrapped = "".join(new)
    left = sum(count for line, count in old.items() if line in new or line in rewrapped)
    return old.total() >= _FEWEST_LINES and 2 * left < old.total()


def _lines(text: str) -> Counter[str]:
    return Counter(filter(None, re.sub(r"[^\w\n]+", "", text).split("\n")))


def _can_drift(entry: Entry) -> bool:
    """Whether to check a note. A handoff tells of the past, and a brain's notes of other projects."""
    return (
        entry.level == Level.PROJECT
        and entry.is_current
        and entry.type not in (NoteType.SESSION, NoteType.EVENT)
    )


def _day_of(path: Path) -> str:
    return datetime.fromtimestamp(max(os.lstat(path).st_mtime, 0)).date().isoformat()
