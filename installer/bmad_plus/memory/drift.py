"""Work out which paths notes are about, and how the code has drifted from each note.

A note has drifted if a file was removed or renamed, lost an identifier that the note names, or was
mostly rewritten.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files, git, trust
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.patterns import verbose
from bmad_plus.base.text import inline, to_lf
from bmad_plus.memory.repository import History, PathIndex, Repository
from bmad_plus.notes.entry import Entry, Level, NoteType
from bmad_plus.notes.references import NamedPath, is_glob

_FEWEST_LINES = 5  # in a shorter file, one ordinary edit is most of it
_SHORTEST_IDENTIFIER = 4
_MOST_IDENTIFIERS = 40
_LOOKS_LIKE_CODE = verbose(r"""
    (?<![\w/.-]) \.? (?:
        [A-Za-z_]\w* (?=\()                     # retry()
        | _* [A-Za-z][A-Za-z0-9]* _ \w*[^\W_]   # retry_charge, MAX_TRIES
        | [A-Za-z][a-z0-9]+ [A-Z] \w*           # retryCharge
    ) (?![\w/-])
""")
_DEFINES = r"\b(?:def|class|function|func|fn|const|let|var|interface|type|struct|enum|trait)\s+"
_DAYS_BACK_IF_UNDATED = 365
_LARGEST_COMPARED = files.MIB
_NO_CODE = (f"{MEMORY}/", ".bmad/", ".agents/skills/pack-memory/")  # as in "see decisions.md"
_IDENTIFIERS_NAMED = 3


class Version(NamedTuple):
    day: str  # on which the file came to hold this text; empty if that was before all the notes
    text: str


class NoteDates(NamedTuple):
    """When a note last described the code."""

    written: str
    reviewed: str | None

    def predates(self, day: str) -> bool:
        """Whether a change on that day may be news to the note. A review settles its own day's changes."""
        return day > self.reviewed if self.reviewed else day >= self.written


class Resolved(NamedTuple):
    paths: list[NamedPath]
    drift: list[str]


class Resolver:
    """Resolves many notes at once, so that git is asked each question once."""

    def __init__(self, root: Path, named: dict[Entry, list[NamedPath]], today: date, seconds: float) -> None:
        self._root, self._named, self._seconds = root, named, seconds
        self._repository = Repository(root)
        self._has_contents = True
        self._long_ago = (today - timedelta(_DAYS_BACK_IF_UNDATED)).isoformat()

    @property
    def is_complete(self) -> bool:
        """False if git was asked and did not answer in time."""
        return self._has_contents and ("_history" not in vars(self) or self._history.is_known)

    def resolve(self) -> dict[Entry, Resolved]:
        found = {entry: self._locate(entry, named) for entry, named in self._named.items()}
        compared = {
            entry: [path.target for path in resolved.paths if self._is_comparable(path.target)]
            for entry, resolved in found.items()
            if _can_drift(entry) and git.top_level(self._root)
        }
        versions = self._versions({path for paths in compared.values() for path in paths})
        for entry, paths in compared.items():
            for path in filter(versions.__contains__, paths):
                found[entry].drift.extend(self._changes(entry, path, versions[path]))
        return found

    def _dates_of(self, entry: Entry) -> NoteDates:
        is_later = entry.indexed.reviewed and entry.indexed.reviewed >= (entry.date or "")
        return NoteDates(entry.date or self._long_ago, entry.indexed.reviewed if is_later else None)

    @cached_property
    def _history(self) -> History:
        drifting = [entry for entry in self._named if _can_drift(entry)]
        names = {path.target.lstrip("./") for entry in drifting for path in self._named[entry]}
        names |= {path.target for entry in drifting for path in self._named[entry]}
        wanted = {name for name in names if name and not is_glob(name) and not name.startswith("../")}
        since = min(self._dates_of(entry).written for entry in drifting)
        return History(self._root, wanted, date.fromisoformat(max(since, "1971-01-01")), self._seconds)

    @cached_property
    def _removed(self) -> PathIndex:
        committed = (path for path, changes in self._history.changes.items() if changes[-1].after is None)
        return PathIndex({*committed, *self._history.staged_removals()})

    def _locate(self, entry: Entry, named: list[NamedPath]) -> Resolved:
        found, repository = Resolved([], []), self._repository
        for name, is_listed in named:
            path = repository.files.meant_by(name, entry.source_file)
            if path is None and (repository.is_folder(name) or (is_listed and repository.holds(name))):
                path = name
            if not is_listed and f"{path or name}/".startswith(_NO_CODE):
                continue
            if path and repository.holds(path):
                found.paths.append(NamedPath(path, is_listed))
            elif _can_drift(entry):
                self._follow(entry, NamedPath(path or name, is_listed), path is not None, found)
            elif is_listed:
                found.paths.append(NamedPath(name, is_listed))
        unique = {path.target: path for path in reversed(found.paths) if path.target != entry.source_file}
        return Resolved(list(reversed(unique.values())), list(dict.fromkeys(found.drift)))

    def _follow(self, entry: Entry, named: NamedPath, is_tracked: bool, found: Resolved) -> None:
        """Add a path that is not on disk, if the repository once had it, with what became of it."""
        path, dates = named.target, self._dates_of(entry)
        removed = path if is_tracked else None
        if removed is None and git.top_level(self._root) and not is_glob(path):
            removed = self._removed.meant_by(path, entry.source_file)
        if removed is None:
            if named.is_listed:
                found.paths.append(named)
                if not os.path.isabs(entry.source_file) and (
                    not dates.reviewed or dates.predates(self._left_on(path))
                ):
                    found.drift.append(f"{inline(path)} is gone")
            return
        last = [change for change in self._history.changes[removed][-1:] if change.after is None]
        day = last[0].day if last else self._left_on(removed)
        new_name = self._history.new_name(removed, last[0].commit if last else None)
        names = [removed, *filter(None, [new_name])]
        found.paths.extend(NamedPath(name, named.is_listed) for name in names)
        tells_of_it = new_name and day == dates.written and new_name in entry.text
        if dates.predates(day) and not tells_of_it:
            fate = f"was renamed to {inline(new_name)}" if new_name else "is gone"
            found.drift.append(f"{inline(removed)} {fate}")

    def _left_on(self, path: str) -> str:
        """Return the latest day on which a missing file can have gone: when its folder last changed."""
        is_untracked = git.top_level(self._root) and self._repository.files.meant_by(path, "") is None
        if is_untracked and path not in self._history.staged_removals():
            return ""  # long ago, or git would have known it
        folder = next(place for place in (self._root / path).parents if os.path.isdir(place))
        return _day_of(folder)

    def _is_comparable(self, path: str) -> bool:
        place = self._root / path
        return (
            self._repository.files.meant_by(path, "") == path
            and os.path.isfile(place)
            and not trust.is_link(place)
        )

    def _versions(self, paths: set[str]) -> dict[str, list[Version]]:
        """Return the texts of each file that has changed, in order, ending with the one on disk."""
        texts = {path: text for path in paths if (text := self._text(path)) is not None}
        stages: dict[str, list[tuple[str, str]]] = {}
        for path in texts:
            changes = self._history.changes[path]
            first = changes[0].before if changes else f"HEAD:./{path}"
            named = [("", first), *((change.day, change.after) for change in changes)]
            stages[path] = self._versions_seen([(day, name) for day, name in named if name])
        contents = git.contents(
            self._root, {name for listed in stages.values() for _, name in listed}, self._seconds
        )
        if contents is None:
            self._has_contents = False
            return {}
        versions = {}
        for path, listed in stages.items():
            stored = [Version(day, to_lf(contents[name])) for day, name in listed if name in contents]
            if stored and stored[-1].text != texts[path]:
                stored.append(Version(_day_of(self._root / path), texts[path]))
            if len(stored) > 1:
                versions[path] = stored
        return versions

    def _versions_seen(self, stages: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """Keep a file's first and last versions, and those that a note can have seen. It may have many."""
        days = {day for entry in self._named for day in self._dates_of(entry) if day}
        between = [
            (day, name)
            for (day, name), (next_day, _) in pairwise(stages[1:])
            if any(day <= seen <= next_day for seen in days)
        ]
        return [*stages[:1], *between, *stages[1:][-1:]]

    def _text(self, path: str) -> str | None:
        try:
            content = files.read_bytes(self._root / path, _LARGEST_COMPARED)
        except UnreadableError:
            return None
        return None if content is None or b"\0" in content else to_lf(content.decode("utf-8", "replace"))

    def _changes(self, entry: Entry, path: str, versions: list[Version]) -> Iterator[str]:
        dates = self._dates_of(entry)
        if gone := _lost_identifiers(_identifiers(entry.text), versions, dates):
            names = ", ".join(f"`{name}`" for name in gone[:_IDENTIFIERS_NAMED])
            yield f"{names} {'is' if len(gone) == 1 else 'are'} no longer in {inline(path)}"
        if (entry.date or entry.indexed.reviewed) and _is_rewritten(versions, dates):
            yield f"most of {inline(path)} was rewritten after {dates.reviewed or dates.written}"


def _identifiers(text: str) -> dict[str, bool]:
    """Return the names that a note may take from the code, each with whether it can only be code."""
    spans = re.findall(r"`([^`\n]{1,200})`", text)
    named = dict.fromkeys((span for span in spans if span.isidentifier()), False)
    dotted = " ".join(span.replace(".", " ") for span in spans if "/" not in span and "(" in span)
    named |= dict.fromkeys((name.lstrip(".") for name in _LOOKS_LIKE_CODE.findall(f"{text} {dotted}")), True)
    long_enough = [(name, is_code) for name, is_code in named.items() if len(name) >= _SHORTEST_IDENTIFIER]
    return dict(long_enough[:_MOST_IDENTIFIERS])


def _lost_identifiers(names: dict[str, bool], versions: list[Version], dates: NoteDates) -> list[str]:
    """Return the identifiers that the file had when the note was written, and lacks now."""
    now = versions[-1].text
    earlier = [version for version in versions if not dates.predates(version.day)][-1:] or versions[:1]
    same_day = [] if dates.reviewed else [version for version in versions if version.day == dates.written]
    if same_day and any(
        _holds(same_day[-1].text, name) and not _holds(earlier[0].text, name) for name in names
    ):
        earlier, same_day = same_day[-1:], []  # the note tells of that day's change, as in "a is now b"
    return [
        name
        for name, is_code in names.items()
        if not _holds(now, name)
        and any(_holds(version.text, name, is_code) for version in (*earlier, *same_day))
    ]


def _holds(text: str, name: str, is_code: bool = True) -> bool:
    """Whether a text has an identifier. A plain word counts only where the text defines it."""
    before = r"(?<!\w)" if is_code else _DEFINES
    return name in text and re.search(rf"{before}{re.escape(name)}(?!\w)", text) is not None


def _is_rewritten(versions: list[Version], dates: NoteDates) -> bool:
    """Whether under half of the lines that the file had on the note's day are left, layout aside."""
    last_day = dates.reviewed or dates.written
    then = ([version for version in versions if version.day <= last_day] or versions[:1])[-1]
    if then.text == versions[-1].text:
        return False
    old, new = _lines(then.text), _lines(versions[-1].text)
    if old.total() < _FEWEST_LINES:
        return False
    rewrapped = "".join(new)
    left = sum(count if line in new or line in rewrapped else 0 for line, count in old.items())
    return 2 * left < old.total()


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
