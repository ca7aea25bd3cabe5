"""Ask git which lessons this user wrote on each branch.

A lesson is the user's if its lines come from commits that they made on that branch in this clone, or are not
yet committed in its worktree. The reflog says so: an author's name alone is whatever a pull request claims.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import atomic, files, git, paths
from bmad_plus.base.branches import Branches
from bmad_plus.base.errors import TooSlowError, UnreadableError
from bmad_plus.base.text import one_line, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.notes.entry import Entry, NoteType, Shape
from bmad_plus.sources.branch_lessons import LESSONS, WITHHELD, checksum, lesson_files
from bmad_plus.sources.listing import SUFFIXES

_HEADS = "refs/heads/"
_SECONDS_FOR_GIT = 60
_MOST_NAMED = 50  # more branches might not fit on a command line
_MADE_HERE = ("commit", "cherry-pick", "revert")  # how the reflog's message begins
_PLAIN_PATCH = """--patch --unified=3 --text --relative --no-renames --no-color --no-ext-diff --no-textconv
    --root --ignore-missing --src-prefix=a/ --dst-prefix=b/
    --format=%x00%gD%x01%gs%x01%ae%x01%ce%x01%ct""".split()


class _Tip(NamedTuple):
    commit: str
    root: Path | None  # the project in the worktree that has the branch checked out


class _Patch(NamedTuple):
    """What a commit did to the files of lessons."""

    branch: str  # this and `action` are known only in a walk of the reflog
    action: str
    author: str
    committer: str
    time: int
    files: set[str]
    lines: dict[str, Counter[str]]  # by their sign: added, removed, or only shown around those


@dataclass
class _Work:
    """What the user wrote on one branch."""

    new_lines: set[str] = field(default_factory=set)
    seen_lines: set[str] = field(default_factory=set)  # a patch may show a usual line as unchanged
    times: list[int] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)
    lessons: dict[str, list[Entry]] = field(default_factory=dict)


class BranchReader:
    def __init__(self, workspace: Workspace) -> None:
        self.is_complete = True  # false once git has failed, and then no result may be kept
        self._workspace, self._branches = workspace, Branches(workspace.root)
        self._deadline = time.monotonic() + (workspace.time_budget_seconds or _SECONDS_FOR_GIT)
        self._work: dict[str, _Work] = {}
        self._spans: dict[str, Any] = {}  # of each file's last version, as branches mostly share their text
        self._withheld_file = (self._branches.shared_folder or workspace.local) / WITHHELD

    def written(
        self, earlier: dict[str, Any], settings: str, reflogs: dict[str, str], worktrees: dict[str, str]
    ) -> dict[str, Any]:
        """Return the marks of the lessons on each other branch. One is read only if its stamps changed."""
        stamps = {
            branch: checksum(f"{settings} {tip} {reflogs.get(branch)} {worktrees.get(str(tip.root))}")
            for branch, tip in self._tips.items()
            if one_line(branch) != self._branches.current
        }
        written = {name: one for name, one in earlier.items() if one["stamp"] == stamps.get(name)}
        for branch, work in self._read([branch for branch in stamps if branch not in written]).items():
            marks = {
                name: [_mark(lesson) for lesson in lessons if checksum(lesson.text) not in self._withheld]
                for name, lessons in work.lessons.items()
            }
            written[branch] = {
                "stamp": stamps[branch],
                "files": marks,
                "since": min(work.times, default=None),
            }
        return written

    def awaiting_review(self, written: dict[str, Any]) -> dict[str, dict[str, list[str]]]:
        """Return, by branch and file, the marks of those lessons that have not reached this branch."""
        times = [one["since"] for one in written.values() if one["files"] and one["since"] is not None]
        settled = self._settled(min(times)) if times else set()
        shown: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for branch, one in written.items():
            for name, marks in one["files"].items():
                if waiting := [mark for mark in marks if mark.partition(":")[0] not in settled]:
                    shown[branch][name] = waiting
        return shown

    def texts(self, branch: str) -> dict[str, str]:
        return self._read([branch])[branch].texts

    def lessons(self, branch: str, name: str, marks: list[str]) -> list[Entry]:
        return [one for one in self._read([branch])[branch].lessons.get(name, []) if _mark(one) in marks]

    def holding(self, is_in: Callable[[str], object]) -> Iterator[tuple[str, Entry]]:
        """Yield each branch and lesson, the current branch's too, whose text or file name passes a test."""
        for branch, work in self._read(list(self._tips)).items():
            for name, lessons in work.lessons.items():
                yield from ((branch, lesson) for lesson in lessons if is_in(f"{name}\n{lesson.text}"))

    def withhold(self, lessons: list[Entry]) -> None:
        """Leave these lessons out in every worktree, for as long as their text stays as it is."""
        if lessons:
            sums = self._withheld | {checksum(lesson.text) for lesson in lessons}
            atomic.write(self._withheld_file, "\n".join(sorted(sums)).encode())

    @cached_property
    def _withheld(self) -> set[str]:
        return set((files.read_text(self._withheld_file) or "").split())

    @cached_property
    def _tips(self) -> dict[str, _Tip]:
        root = self._workspace.root
        below = root.relative_to(git.top_level(root) or root)
        listed = self._git("for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", _HEADS)
        rows = (line.split(" ", 2) for line in listed.split("\n") if line.startswith(_HEADS))
        return {
            ref.removeprefix(_HEADS): _Tip(commit, paths.real(Path(top)) / below if top else None)
            for ref, commit, top in rows
        }

    def _read(self, branches: list[str]) -> dict[str, _Work]:
        due = {branch: _Work() for branch in branches if branch not in self._work}
        self._work |= due
        for patch in self._own_patches([branch for branch in due if branch in self._tips]):
            if work := due.get(patch.branch):
                work.new_lines.update(patch.lines["+"] - patch.lines["-"])
                work.seen_lines.update(patch.lines["+"], patch.lines[" "])
                work.times.append(patch.time)
                work.texts.update(dict.fromkeys(patch.files, ""))
        self._fill_texts({branch: work for branch, work in due.items() if branch in self._tips})
        for work in due.values():
            found = {name: self._own_lessons(work, name) for name in sorted(work.texts)}
            work.lessons = {name: lessons for name, lessons in found.items() if lessons}
        return {branch: self._work[branch] for branch in branches}

    def _own_patches(self, branches: list[str]) -> Iterator[_Patch]:
        if not branches:
            return
        configured = git.run(self._workspace.root, "config", "user.email") or ""
        emails = set(f"{configured} {self._workspace.env.get('GIT_AUTHOR_EMAIL', '')}".lower().split())
        refs = [_HEADS + branch for branch in branches] if len(branches) <= _MOST_NAMED else ["--branches"]
        for patch in self._patches("--walk-reflogs", *refs):
            if patch.action.startswith(_MADE_HERE) and patch.author in (emails or {patch.committer}):
                yield patch

    def _fill_texts(self, due: dict[str, _Work]) -> None:
        """Read the files in which the user wrote. What a worktree has besides its commit is theirs too."""
        on_disk = {branch: lesson_files(root) for branch in due if (root := self._tips[branch].root)}
        objects = {
            (branch, name): f"{self._tips[branch].commit}:./{name}"
            for branch, work in due.items()
            for name in on_disk.get(branch) or work.texts
        }
        committed = git.contents(self._workspace.root, set(objects.values()), self._seconds_left())
        if committed is None:
            self._fail()
            return
        for (branch, name), blob in objects.items():
            work, text = due[branch], committed.get(blob, "")
            if (found := on_disk.get(branch)) is not None:
                before, text = _lines(text), ""
                with suppress(UnreadableError, KeyError):
                    text = (files.read_bytes(Path(found[name])) or b"").decode("utf-8", "replace")
                work.new_lines.update(added := _lines(text) - before)
                work.seen_lines.update(added)
            work.texts[name] = text.removeprefix("\ufeff")

    def _own_lessons(self, work: _Work, name: str) -> list[Entry]:
        text = work.texts[name]
        if work.new_lines.isdisjoint(_lines(text)):
            return []
        from bmad_plus.notes.reader import incremental, parse

        self._seconds_left()
        reading = incremental.read(text, self._spans.get(name, []), partial(parse.parse, source_file=name))
        self._spans[name] = reading.spans
        spans = (s for s in reading.spans if _first_line(text[s.start : s.end]) in work.new_lines)
        return [
            entry
            for entry in map(reading.entry_at, spans)
            if entry.type == NoteType.LESSON and entry.shape != Shape.LOOSE
            if work.seen_lines.issuperset(_lines(text[entry.start : entry.end]))
        ]

    def _settled(self, since: int) -> set[str]:
        """Return checksums of the lines that this branch has had, and of those that a trunk has dropped.

        A lesson that starts with one awaits no review, even if its branch lives on after a squash.
        """
        history = ("-m", "--first-parent", f"--max-age={since}")
        settled = {line for patch in self._patches(*history, "HEAD") for line in patch.lines["+"]}
        balance = Counter[str]()
        trunks = [_HEADS + name for name in self._branches.trunks if name in self._tips]
        for patch in self._patches(*history, trunks[0]) if trunks else ():
            balance.update(patch.lines["+"])
            balance.subtract(patch.lines["-"])
        return set(map(checksum, settled.union(line for line, times in balance.items() if times <= 0)))

    def _patches(self, *arguments: str) -> Iterator[_Patch]:
        printed = self._git("log", *_PLAIN_PATCH, *arguments, "--", f"{LESSONS}*")
        for commit in f"\n{printed}".split("\n\0")[1:]:
            header, *rows = commit.split("\n")
            selector, action, *_, author, committer, moment = header.split("\x01")
            branch = selector.rpartition("@{")[0].removeprefix(_HEADS)
            patch = _Patch(
                branch, action, author.lower(), committer.lower(), int(moment), set(), defaultdict(Counter)
            )
            for row in rows:
                if row.startswith(f"+++ b/{LESSONS}") and row.rstrip().lower().endswith(SUFFIXES):
                    patch.files.add(row.removeprefix("+++ b/").rstrip())
                else:
                    patch.lines[row[:1]].update(_lines(row[1:]))
            yield patch

    def _git(self, *arguments: str) -> str:
        printed = git.run(self._workspace.root, *arguments, seconds=self._seconds_left())
        if printed is None:
            self._fail()
        return (printed or "").encode("utf-8", "surrogateescape").decode("utf-8", "replace")

    def _fail(self) -> None:
        self.is_complete = False
        self._seconds_left()

    def _seconds_left(self) -> float:
        """Return how long git may take. A hook that runs out of time leaves the work to the indexer."""
        if not self._workspace.time_budget_seconds:
            return _SECONDS_FOR_GIT
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TooSlowError
        return left


def _mark(lesson: Entry) -> str:
    """Return what is kept of a lesson, which is no text: checksums of its first line, and of all of it."""
    return f"{checksum(_first_line(lesson.text))}:{checksum(f'{lesson.line} {lesson.status} {lesson.text}')}"


def _first_line(text: str) -> str:
    return to_lf(text).partition("\n")[0].strip()


def _lines(text: str) -> Counter[str]:
    return Counter(filter(None, map(str.strip, to_lf(text.removeprefix("\ufeff")).split("\n"))))
