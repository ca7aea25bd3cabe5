"""The lessons that this user saved on other branches, as one source for each branch.

A lesson is the user's if its lines come from commits that they made on that branch in this clone, or are not
yet committed in its worktree. The reflog says so: an author's name alone is whatever a pull request claims.
Git holds the only copy. What was found is kept with a stamp of git's files, so a warm hook starts no git.
"""

import codecs
import os
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from bmad_plus.base import atomic, files, git, paths
from bmad_plus.base.branches import Branches
from bmad_plus.base.errors import TooSlowError, UnreadableError
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.text import one_line
from bmad_plus.base.workspace import Workspace
from bmad_plus.notes.entry import Entry, NoteType, Shape
from bmad_plus.sources.listing import SETTLING_SECONDS, SUFFIXES, FoundFiles, ListedFile
from bmad_plus.sources.sources import Source, SourceGroup

_WITHHELD = "bmad-plus-withheld"  # in git's folder: checksums of the lessons that a redaction could not reach
_NO_LESSONS = (".", "sessions", "decisions", "patterns", "context")  # how the names of other notes begin
_NOTES = [MEMORY, *(f":(exclude){MEMORY}/{start}*" for start in _NO_LESSONS)]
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
    lines: dict[str, Counter[bytes]]  # by their sign: added, removed, or only shown around those


class _Work:
    """What the user wrote on one branch."""

    def __init__(self) -> None:
        self.new_lines: set[bytes] = set()
        self.seen_lines: set[bytes] = set()  # a patch may show a usual line as unchanged
        self.times: list[int] = []
        self.contents: dict[str, bytes] = {}
        self.lessons: dict[str, dict[str, Entry]] = {}  # by file and mark


class Memo(Protocol):
    """A value that the catalogue keeps, with a stamp of what it was made from."""

    def read(self) -> tuple[str | None, Any]: ...

    def write(self, inputs: str, value: object) -> Any: ...


class OtherBranches:
    """The kind of source that reads a branch: from its worktree if it has one, else from its last commit."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._branches = workspace, Branches(workspace.root)
        self._reader = BranchReader(workspace)
        self._shown: dict[str, dict[str, list[str]]] = {}  # by branch and file, the marks of its lessons

    def sources(self, shown: Memo, written: Memo) -> list[Source]:
        """Return a source for each branch that has lessons to show. The memos keep the reader's results."""
        shared, own = self._branches.shared_folder, git.own_folder(self._workspace.root)
        if shared is None or own is None:
            return []
        logs = files.walk(shared / "logs/refs/heads")
        reflogs = {name: _stamp(entry.path) for name, entry in logs if not entry.is_dir()}
        reflogs.pop(self._branches.current, None)
        reftable = _stamp(shared / "reftable/tables.list")
        worktrees = {str(root): _worktree_stamp(root) for root in self._other_worktrees(shared)}
        if not (reflogs or reftable or worktrees):
            return []
        settings = self._settings_stamp(shared)
        head = f"{_stamp(own / 'HEAD')} {_stamp(own / 'logs/HEAD')}"
        stamp = _checksum(f"{settings} {head} {reftable} {reflogs} {worktrees}")
        kept_stamp, self._shown = shown.read()
        if kept_stamp != stamp:
            found = self._reader.written(written.read()[1] or {}, settings, reflogs, worktrees)
            self._shown = self._reader.awaiting_review(found)
            if self._reader.is_complete:
                written.write("", found)
                shown.write(stamp, self._shown)
        root = self._workspace.memory
        return [
            Source(f"{branch}:{MEMORY}", root, SourceGroup.BRANCHES, kind=self, branch=branch)
            for branch in self._shown
        ]

    def list_files(self, source: Source, found: FoundFiles) -> Iterator[ListedFile]:
        for name, marks in self._shown[source.branch].items():
            shown = f"{source.branch}:{name}"
            yield ListedFile(source, shown, shown, " ".join(marks), size=0, saved_at=0)

    def read(self, source: Source, name: str) -> bytes:
        return self._reader.work_on(source.branch).contents.get(source.name_in_git(name), b"")

    def lessons(self, source: Source, name: str) -> list[Entry]:
        """Return the entries to show of a listed file. Its other entries are the team's, or a stranger's."""
        name = source.name_in_git(name)
        lessons = self._reader.work_on(source.branch).lessons.get(name, {})
        return [lesson for mark, lesson in lessons.items() if mark in self._shown[source.branch][name]]

    def _other_worktrees(self, shared: Path) -> Iterator[Path]:
        """Yield the project's root in each other worktree."""
        root = self._workspace.root
        top = git.top_level(root) or root
        markers = [shared] if paths.real(shared).name == ".git" else []
        for pointer in sorted(shared.glob("worktrees/*/gitdir")):
            with suppress(OSError):
                markers.append(pointer.parent / os.fsdecode(pointer.read_bytes().strip()))
        tops = (paths.real(marker).parent for marker in markers)
        return (other / root.relative_to(top) for other in tops if other != paths.real(top))

    def _settings_stamp(self, shared: Path) -> str:
        """Return a stamp of what says who the user is, and which lessons are withheld."""
        env, home = self._workspace.env, self._workspace.home or shared
        users = env.get("GIT_CONFIG_GLOBAL") or home / ".gitconfig"
        second = Path(env.get("XDG_CONFIG_HOME") or home / ".config", "git/config")
        stamps = map(_stamp, (shared / "config", shared / _WITHHELD, users, second))
        return _checksum(f"{env.get('GIT_AUTHOR_EMAIL')} {list(stamps)}")


class BranchReader:
    """Asks git which lessons the user wrote on each branch."""

    def __init__(self, workspace: Workspace) -> None:
        self.is_complete = True  # false once git has failed, and then no result may be kept
        self._workspace, self._branches = workspace, Branches(workspace.root)
        self._deadline = time.monotonic() + (workspace.time_budget_seconds or _SECONDS_FOR_GIT)
        self._work: dict[str, _Work] = {}
        self._spans: dict[str, Any] = {}  # of each file's last version, as branches mostly share their text
        self._withheld_file = (self._branches.shared_folder or workspace.local) / _WITHHELD

    def written(
        self, earlier: dict[str, Any], settings: str, reflogs: dict[str, str], worktrees: dict[str, str]
    ) -> dict[str, Any]:
        """Return the marks of the lessons on each other branch. One is read only if its stamps changed."""
        stamps = {
            branch: _checksum(f"{settings} {tip} {reflogs.get(branch)} {worktrees.get(str(tip.root))}")
            for branch, tip in self._tips.items()
            if one_line(branch) != self._branches.current
        }
        written = {name: one for name, one in earlier.items() if one["stamp"] == stamps.get(name)}
        for branch, work in self._read([branch for branch in stamps if branch not in written]).items():
            marks = {
                name: [mark for mark, one in lessons.items() if _checksum(one.text) not in self._withheld]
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

    def work_on(self, branch: str) -> _Work:
        return self._read([branch])[branch]

    def holding(self, is_in: Callable[[str], object]) -> Iterator[tuple[str, Entry]]:
        """Yield each branch and lesson, the current branch's too, whose text or file name passes a test."""
        for branch, work in self._read(list(self._tips)).items():
            for name, lessons in work.lessons.items():
                yield from ((branch, one) for one in lessons.values() if is_in(f"{name}\n{one.text}"))

    def withhold(self, lessons: list[Entry]) -> None:
        """Leave these lessons out in every worktree, for as long as their text stays as it is."""
        if lessons:
            sums = self._withheld | {_checksum(lesson.text) for lesson in lessons}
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
                work.contents.update(dict.fromkeys(patch.files, b""))
        self._fill_contents({branch: work for branch, work in due.items() if branch in self._tips})
        for work in due.values():
            found = {name: self._own_lessons(work, name) for name in sorted(work.contents)}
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

    def _fill_contents(self, due: dict[str, _Work]) -> None:
        """Read the files in which the user wrote. What a worktree has besides its commit is theirs too."""
        on_disk = {branch: _note_files(root) for branch in due if (root := self._tips[branch].root)}
        objects = {
            (branch, name): f"{self._tips[branch].commit}:./{name}"
            for branch, work in due.items()
            for name in on_disk.get(branch) or work.contents
        }
        committed = git.blobs(self._workspace.root, set(objects.values()), self._seconds_left())
        if committed is None:
            self._fail()
            return
        for (branch, name), blob in objects.items():
            work, content = due[branch], committed.get(blob, b"")
            if (found := on_disk.get(branch)) is not None:
                before, content = _lines(content), b""
                with suppress(UnreadableError, KeyError):
                    content = files.read_bytes(Path(found[name])) or b""
                work.new_lines.update(added := _lines(content) - before)
                work.seen_lines.update(added)
            work.contents[name] = content

    def _own_lessons(self, work: _Work, name: str) -> dict[str, Entry]:
        """Return the user's lessons in a file, by their marks: checksums of the first line, and of it all."""
        if work.new_lines.isdisjoint(_lines(work.contents[name])):
            return {}
        from bmad_plus.notes.reader import incremental, parse

        self._seconds_left()
        try:
            document = files.decode(work.contents[name], name)
        except UnreadableError:
            return {}
        parser = partial(parse.parse, source_file=name)
        reading = incremental.read(document.text, self._spans.get(name, []), parser)
        self._spans[name], lessons = reading.spans, {}
        for span in reading.spans:
            lines = _lines(document.text[span.start : span.end].encode(document.encoding, "replace"))
            first = next(iter(lines), b"")
            if first in work.new_lines and work.seen_lines.issuperset(lines):
                entry = reading.entry_at(span)
                if entry.type == NoteType.LESSON and entry.shape != Shape.LOOSE:
                    lessons[f"{_checksum(first)}:{_checksum((entry.line, entry.status, entry.text))}"] = entry
        return lessons

    def _settled(self, since: int) -> set[str]:
        """Return checksums of the lines that this branch has had, and of those that a trunk has dropped.

        A lesson that starts with one awaits no review, even if its branch lives on after a squash.
        """
        history = ("-m", "--first-parent", f"--max-age={since}")
        settled = {line for patch in self._patches(*history, "HEAD") for line in patch.lines["+"]}
        balance = Counter[bytes]()
        trunks = [_HEADS + name for name in self._branches.trunks if name in self._tips]
        for patch in self._patches(*history, trunks[0]) if trunks else ():
            balance.update(patch.lines["+"])
            balance.subtract(patch.lines["-"])
        return set(map(_checksum, settled.union(line for line, times in balance.items() if times <= 0)))

    def _patches(self, *arguments: str) -> Iterator[_Patch]:
        printed = self._git("log", *_PLAIN_PATCH, *arguments, "--", *_NOTES)
        for commit in f"\n{printed}".split("\n\0")[1:]:
            header, *rows = commit.split("\n")
            selector, action, *_, author, committer, moment = header.split("\x01")
            branch = selector.rpartition("@{")[0].removeprefix(_HEADS)
            patch = _Patch(
                branch, action, author.lower(), committer.lower(), int(moment), set(), defaultdict(Counter)
            )
            for row in rows:
                if row.startswith(f"+++ b/{MEMORY}/") and row.rstrip().lower().endswith(SUFFIXES):
                    patch.files.add(row.removeprefix("+++ b/").rstrip())
                else:
                    patch.lines[row[:1]].update(_lines(row[1:].encode("utf-8", "surrogateescape")))
            yield patch

    def _git(self, *arguments: str) -> str:
        printed = git.run(self._workspace.root, *arguments, seconds=self._seconds_left())
        if printed is None:
            self._fail()
        return printed or ""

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


def _note_files(root: Path) -> dict[str, str] | None:
    """Map names to paths for a worktree's files that may hold lessons. None if git's copy must be used."""
    folder, own = root / MEMORY, git.own_folder(root)
    is_merging = own and any(os.path.exists(own / name) for name in ("MERGE_HEAD", "CHERRY_PICK_HEAD"))
    if is_merging or not folder.is_dir() or paths.real(folder) != paths.real(root) / MEMORY:
        return None
    others = tuple(f"{folder}{os.sep}{start}" for start in _NO_LESSONS)
    return {
        f"{MEMORY}/{name}": entry.path
        for name, entry in files.walk(folder, skip=lambda entry: entry.path.startswith(others))
        if entry.is_file(follow_symlinks=False) and name.lower().endswith(SUFFIXES)
    }


def _lines(content: bytes) -> Counter[bytes]:
    """Count the lines of a file or a patch. Git cuts UTF-16 at any byte, so NULs and marks are left out."""
    lines = content.translate(None, b"\0\xfe\xff").replace(codecs.BOM_UTF8, b"").splitlines()
    return Counter(filter(None, map(bytes.strip, lines)))


def _checksum(value: object) -> str:
    data = ascii(value).encode()
    return f"{zlib.crc32(data):x}{len(data):x}"


def _worktree_stamp(root: Path) -> str:
    own, found = git.own_folder(root), _note_files(root)
    stamps = found and {name: _stamp(path) + _unsettled_content(path) for name, path in found.items()}
    return _checksum(f"{own and _stamp(own / 'HEAD')} {stamps}")


def _unsettled_content(path: str) -> str:
    """Return a checksum of a file that is so new that it could change again and keep its time."""
    with suppress(OSError, UnreadableError):
        if abs(time.time() - os.stat(path).st_ctime) < SETTLING_SECONDS:
            return str(zlib.crc32(files.read_bytes(Path(path)) or b""))
    return ""


def _stamp(path: Path | str) -> str:
    try:
        info = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{info.st_mtime_ns} {info.st_ctime_ns} {info.st_size} {info.st_ino}"
