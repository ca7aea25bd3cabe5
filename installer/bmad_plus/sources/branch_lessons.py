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
from typing import Any

from bmad_plus.base import files, git, paths
from bmad_plus.base.branches import HEADS, Branches
from bmad_plus.base.errors import TooSlowError, UnreadableError
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.text import one_line
from bmad_plus.base.workspace import Workspace
from bmad_plus.notes.entry import Entry, NoteType, Shape
from bmad_plus.sources.listing import SUFFIXES, is_settled, stamp_of
from bmad_plus.sources.sources import Source, SourceGroup

_WITHHELD = "bmad-plus-withheld"  # in git's folder: checksums of the lessons that a redaction could not reach
_NO_LESSONS = (".", "sessions", "decisions", "patterns", "context")  # how the names of other notes begin
_NOTES = [MEMORY, *(f":(exclude){MEMORY}/{start}*" for start in _NO_LESSONS)]
_SECONDS_FOR_GIT = 60
_MOST_NAMED = 50  # more branches might not fit on a command line
_MADE_HERE = ("commit", "cherry-pick", "revert")  # how the reflog's message begins
_PLAIN_PATCH = """--patch --unified=3 --text --relative --no-renames --no-color --no-ext-diff --no-textconv
    --root --ignore-missing --src-prefix=a/ --dst-prefix=b/
    --format=%x00%gD%x01%gs%x01%ae%x01%ce%x01%ct""".split()


class _Patch:
    """What a commit did to the files of lessons. Only a walk of the reflog tells `branch` and `action`."""

    def __init__(self, printed: str) -> None:
        header, *rows = printed.split("\n")
        selector, self.action, *_, self.author, self.committer, self.time = header.split("\x01")
        self.branch = selector.rpartition("@{")[0].removeprefix(HEADS)
        self.files = set[str]()
        self.lines = defaultdict[str, Counter[bytes]](Counter)  # by their sign: "+", "-" or " "
        for row in rows:
            if row.startswith(f"+++ b/{MEMORY}/") and row.rstrip().lower().endswith(SUFFIXES):
                self.files.add(row.removeprefix("+++ b/").rstrip())
            else:
                self.lines[row[:1]].update(_lines(row[1:].encode("utf-8", "surrogateescape")))


class _Branch:
    """A branch, and what the user wrote on it. `root` is the project in its worktree, if it has one."""

    def __init__(self, commit: str = "", root: Path | None = None) -> None:
        self.commit, self.root, self.is_read = commit, root, False
        self.new_lines: set[bytes] = set()
        self.seen_lines: set[bytes] = set()  # a patch may show a usual line as unchanged
        self.times: list[int] = []
        self.contents: dict[str, bytes] = {}
        self.lessons: dict[str, dict[str, Entry]] = {}  # by file and mark


class BranchReader:
    """Reads the user's lessons on each branch: from its worktree if it has one, else from its last commit."""

    def __init__(self, workspace: Workspace) -> None:
        self.is_complete = True  # false once git has failed, and then no survey may be kept
        self.shown: dict[str, dict[str, list[str]]] = {}  # by branch and file, the marks of its lessons
        self._workspace, self._root, self._repository = workspace, workspace.root, Branches(workspace.root)
        self._shared = self._repository.shared_folder or workspace.local
        self._below_top = self._root.relative_to(git.top_level(self._root) or self._root)
        self._deadline = time.monotonic() + (workspace.time_budget_seconds or _SECONDS_FOR_GIT)
        self._spans: dict[str, Any] = {}  # of each file's last version, as branches mostly share their text

    def stamp(self) -> str | None:
        """Return a value that changes whenever a survey would, without starting git. None outside git."""
        own, shared = git.own_folder(self._root), self._shared
        if own is None:
            return None
        refs = {name: _stamp(ref.path) for name, ref in files.walk(shared / HEADS)}
        others = (shared / "packed-refs", shared / "reftable/tables.list", own / "HEAD", own / "logs/HEAD")
        worktrees = [_worktree_stamp(root) for root in self._other_worktrees()]
        return _checksum((self._settings_stamp, refs, list(map(_stamp, others)), worktrees))

    def survey(self, earlier: dict[str, Any]) -> dict[str, Any]:
        """Return the marks of each other branch's lessons by file: all as "own", the unmerged as "shown".

        A branch is read only if it has changed since the `earlier` survey.
        """
        others = (name for name in self._branches if one_line(name) != self._repository.current)
        stamps = {name: self._branch_stamp(name) for name in others}
        found = {name: one for name, one in earlier.items() if one["stamp"] == stamps.get(name)}
        for name, branch in self._read([name for name in stamps if name not in found]).items():
            own = {
                file: [mark for mark, one in lessons.items() if _checksum(one.text) not in self._withheld]
                for file, lessons in branch.lessons.items()
            }
            found[name] = {"stamp": stamps[name], "own": own, "since": min(branch.times, default=None)}
        times = [one["since"] for one in found.values() if one["own"] and one["since"] is not None]
        settled = self._settled(min(times)) if times else set()
        for one in found.values():
            one["shown"] = {}
            for file, marks in one["own"].items():
                if waiting := [mark for mark in marks if mark.partition(":")[0] not in settled]:
                    one["shown"][file] = waiting
        return found

    def sources(self, survey: dict[str, Any]) -> list[Source]:
        """Return a source for each branch of a survey that has lessons to show."""
        self.shown = {name: one["shown"] for name, one in survey.items() if one["shown"]}
        root, group = self._workspace.memory, SourceGroup.BRANCHES
        return [Source(f"{name}:{MEMORY}", root, group, branch=name, reader=self) for name in self.shown]

    def content(self, name: str, file: str) -> bytes:
        return self._read([name]).get(name, _Branch()).contents.get(file, b"")

    def lessons(self, name: str, file: str) -> list[Entry]:
        """Return the entries to show of a branch's file. The others are the team's, or a stranger's."""
        own = self._read([name]).get(name, _Branch()).lessons.get(file, {})
        return [lesson for mark, lesson in own.items() if mark in self.shown[name][file]]

    def holding(self, is_in: Callable[[str], object]) -> Iterator[tuple[str, Entry]]:
        """Yield each branch and lesson, the current branch's too, whose text or file name passes a test."""
        for name, branch in self._read(list(self._branches)).items():
            for file, lessons in branch.lessons.items():
                yield from ((name, one) for one in lessons.values() if is_in(f"{file}\n{one.text}"))

    def withhold(self, lessons: list[Entry]) -> None:
        """Leave these lessons out in every worktree, for as long as their text stays as it is."""
        from bmad_plus.base import atomic  # a hook only reads

        if lessons:
            sums = self._withheld | {_checksum(lesson.text) for lesson in lessons}
            atomic.write(self._shared / _WITHHELD, "\n".join(sorted(sums)).encode())

    @cached_property
    def _withheld(self) -> set[str]:
        return set((files.read_text(self._shared / _WITHHELD) or "").split())

    @cached_property
    def _settings_stamp(self) -> list[str]:
        """A stamp of what says who the user is, and which lessons are withheld."""
        env, home = self._workspace.env, self._workspace.home or self._shared
        users = env.get("GIT_CONFIG_GLOBAL") or home / ".gitconfig"
        second = Path(env.get("XDG_CONFIG_HOME") or home / ".config", "git/config")
        settings = (self._shared / "config", self._shared / _WITHHELD, users, second)
        return [env.get("GIT_AUTHOR_EMAIL", ""), *map(_stamp, settings)]

    def _branch_stamp(self, name: str) -> str:
        branch, reflog = self._branches[name], _stamp(self._shared / "logs" / HEADS / name)
        worktree = branch.root and _worktree_stamp(branch.root)
        return _checksum((self._settings_stamp, branch.commit, reflog, worktree))

    def _other_worktrees(self) -> Iterator[Path]:
        """Yield the project's root in each other worktree."""
        markers = [self._shared] if paths.real(self._shared).name == ".git" else []
        for pointer in sorted(self._shared.glob("worktrees/*/gitdir")):
            with suppress(OSError):
                markers.append(pointer.parent / os.fsdecode(pointer.read_bytes().strip()))
        roots = (paths.real(marker).parent / self._below_top for marker in markers)
        return (root for root in roots if root != self._root)

    @cached_property
    def _branches(self) -> dict[str, _Branch]:
        listed = self._git("for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", HEADS)
        rows = (line.split(" ", 2) for line in listed.split("\n") if line.startswith(HEADS))
        return {
            ref.removeprefix(HEADS): _Branch(commit, paths.real(Path(top)) / self._below_top if top else None)
            for ref, commit, top in rows
        }

    def _read(self, names: list[str]) -> dict[str, _Branch]:
        """Return these branches with their lessons. Git runs as often for many as for one."""
        wanted = {name: self._branches[name] for name in names if name in self._branches}
        if due := {name: branch for name, branch in wanted.items() if not branch.is_read}:
            self._read_commits(due)
            self._read_files(list(due.values()))
        for branch in due.values():
            found = {file: self._own_lessons(branch, file) for file in sorted(branch.contents)}
            branch.lessons = {file: lessons for file, lessons in found.items() if lessons}
            branch.is_read = True
        return wanted

    def _read_commits(self, due: dict[str, _Branch]) -> None:
        """Gather the lines and the files that the user committed in this clone."""
        configured = git.run(self._root, "config", "user.email") or ""
        emails = f"{configured} {self._workspace.env.get('GIT_AUTHOR_EMAIL', '')}".lower().split()
        refs = [HEADS + name for name in due] if len(due) <= _MOST_NAMED else ["--branches"]
        for patch in self._patches("--walk-reflogs", *refs):
            is_users = patch.author.lower() in (emails or [patch.committer.lower()])
            if is_users and patch.action.startswith(_MADE_HERE) and (branch := due.get(patch.branch)):
                branch.new_lines.update(patch.lines["+"] - patch.lines["-"])
                branch.seen_lines.update(patch.lines["+"], patch.lines[" "])
                branch.times.append(int(patch.time))
                branch.contents.update(dict.fromkeys(patch.files, b""))

    def _read_files(self, due: list[_Branch]) -> None:
        """Read the files in which the user wrote. What a worktree has besides its commit is theirs too."""
        on_disk = {branch: _note_files(branch.root) for branch in due if branch.root}
        objects = {
            (branch, file): f"{branch.commit}:./{file}"
            for branch in due
            for file in on_disk.get(branch) or branch.contents
        }
        committed = git.blobs(self._root, set(objects.values()), self._seconds_left())
        if committed is None:
            self._fail()
            return
        for (branch, file), blob in objects.items():
            content = committed.get(blob, b"")
            if (found := on_disk.get(branch)) is not None:
                before, content = _lines(content), b""
                with suppress(UnreadableError, KeyError):
                    content = files.read_bytes(Path(found[file])) or b""
                branch.new_lines.update(added := _lines(content) - before)
                branch.seen_lines.update(added)
            branch.contents[file] = content

    def _own_lessons(self, branch: _Branch, file: str) -> dict[str, Entry]:
        """Return the user's lessons in a file, by their marks: checksums of the first line, and of it all."""
        if branch.new_lines.isdisjoint(_lines(branch.contents[file])):
            return {}
        from bmad_plus.notes.reader import incremental, parse

        self._seconds_left()
        try:
            document = files.decode(branch.contents[file], file)
        except UnreadableError:
            return {}
        parser = partial(parse.parse, source_file=file)
        reading = incremental.read(document.text, self._spans.get(file, []), parser)
        self._spans[file], lessons = reading.spans, {}
        for span in reading.spans:
            lines = _lines(document.text[span.start : span.end].encode(document.encoding, "replace"))
            first = next(iter(lines), b"")
            if first in branch.new_lines and branch.seen_lines.issuperset(lines):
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
        trunks = [HEADS + name for name in self._repository.trunks if name in self._branches]
        for patch in self._patches(*history, trunks[0]) if trunks else ():
            balance.update(patch.lines["+"])
            balance.subtract(patch.lines["-"])
        return set(map(_checksum, settled.union(line for line, times in balance.items() if times <= 0)))

    def _patches(self, *arguments: str) -> Iterator[_Patch]:
        printed = self._git("log", *_PLAIN_PATCH, *arguments, "--", *_NOTES)
        return map(_Patch, f"\n{printed}".split("\n\0")[1:])

    def _git(self, *arguments: str) -> str:
        printed = git.run(self._root, *arguments, seconds=self._seconds_left())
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


def _worktree_stamp(root: Path) -> object:
    own, found = git.own_folder(root), _note_files(root)
    return root, own and _stamp(own / "HEAD"), found and [(name, _note_stamp(found[name])) for name in found]


def _note_stamp(path: str) -> object:
    """Return a file's stamp, or a checksum if it is so new that it could change again and keep its time."""
    with suppress(OSError, UnreadableError):
        info = os.stat(path)
        return stamp_of(info) if is_settled(info) else zlib.crc32(files.read_bytes(Path(path)) or b"")
    return None


def _stamp(path: Path | str) -> str:
    try:
        return stamp_of(os.stat(path))
    except (OSError, ValueError):
        return ""
