"""Judge a change by the guards, and ask git for it: the working tree, the index, a branch or past commits."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from bmad_plus.base import files, git
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import MANIFEST, PACK_RECORDS, is_own_file
from bmad_plus.base.text import shorten, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.guards import breaches, rule
from bmad_plus.guards.breaches import Breach, Change
from bmad_plus.guards.rule import ADD, BANS, CREATE, EDIT, ONLY_IN, WITHOUT, Guard, Rule
from bmad_plus.memory.guarding import in_force
from bmad_plus.notes.entry import Entry, Level
from bmad_plus.sources.listing import SUFFIXES
from bmad_plus.sources.sources import SourceGroup

Changes = dict[str, Change]  # by path
_Blobs = dict[str, list[str]]  # git's names for each file's old and new content

_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--relative", "--ignore-submodules=all")
_SECONDS = 60
_Answer = TypeVar("_Answer")


class Trial(NamedTuple):
    commits: int
    stopped: int


class ChangeReader:
    """Asks git how files have changed. Only those for which `is_wanted` holds are read."""

    def __init__(self, root: Path, is_wanted: Callable[[str], bool]) -> None:
        self._root, self._is_wanted = root, is_wanted

    def commit(self, name: str) -> str:
        """Return the hash of a commit such as HEAD, or nothing if there is none."""
        return (git.run(self._root, "rev-parse", "-q", "--verify", name) or "").strip()

    def base(self, ref: str | None = None) -> str:
        """Return the commit at which this branch left `ref`, or HEAD, or else the empty tree."""
        if ref is None:
            return self.commit("HEAD") or self._ask("hash-object", "-t", "tree", "--stdin").strip()
        self._ask("rev-parse")
        start = re.sub(r"\.{2,3}(HEAD)?$", "", ref)  # `main..HEAD` means the same as `main`
        if base := git.run(self._root, "merge-base", "--end-of-options", start, "HEAD"):
            return base.strip()
        raise BmadError(
            f"git knows no branch or commit '{shorten(ref, 80)}' that shares history with this one. "
            "In CI, fetch the whole history."
        )

    def staged(self, base: str, index: str | None = None) -> Changes:
        """Return what the index changes. `index` is the file that git names to its hooks."""
        return self._read([self._in_index(base, index)])[0]

    def in_working_tree(self, base: str) -> Changes:
        """Return what the files on disk change, new ones included."""
        uncommitted = filter(self._is_wanted, self._sure(git.uncommitted(self._root)))
        blobs = {path: f"{base}:./{path}" for path in sorted({*self._in_index(base), *uncommitted})}
        old = self._sure(git.blobs(self._root, set(blobs.values()), _SECONDS))
        return _changes((path, old.get(blobs[path]), bytes_on_disk(self._root / path)) for path in blobs)

    def apart_from_a_merge(self, changes_since: Callable[[str], Changes], base: str) -> list[Change]:
        """Return the changes since `base`, less what a merge in progress brings from the other branch."""
        ours, other = changes_since(base), self.commit("MERGE_HEAD")
        if not other:
            return list(ours.values())
        theirs = changes_since(other)
        return [
            Change(path, "\n".join(filter(None, (before, theirs[path].before))) or before, after)
            for path, before, after in ours.values()
            if path in theirs
        ]

    def recent_commits(self) -> list[Changes]:
        """Return the changes of each of the latest commits, apart from merges."""
        flags = (f"-{git.COMMITS_READ}", "--no-merges", "--root", "--format=tformat:/commit/", *_RAW)
        commits = (git.run(self._root, "log", *flags, "--", ".") or "").split("/commit/\0")
        return self._read(list(map(self._parse_raw, commits[1:])))  # no file's name ends in a slash

    def _in_index(self, base: str, index: str | None = None) -> _Blobs:
        flags = ("--cached", "--ita-invisible-in-index", *_RAW)
        return self._parse_raw(self._ask("diff-index", *flags, base, "--", index=index))

    def _parse_raw(self, output: str) -> _Blobs:
        items = output.split("\0")
        pairs = zip(items[::2], items[1::2], strict=False)
        return {path: facts.split()[2:4] for facts, path in pairs if self._is_wanted(path)}

    def _read(self, commits: list[_Blobs]) -> list[Changes]:
        names = {name for commit in commits for pair in commit.values() for name in pair}
        read = self._sure(git.blobs(self._root, names, _SECONDS)).get  # a name of all zeros is no file
        return [_changes((path, read(old), read(new)) for path, (old, new) in one.items()) for one in commits]

    def _ask(self, *arguments: str, index: str | None = None) -> str:
        return self._sure(git.run(self._root, *arguments, index=index))

    def _sure(self, answer: _Answer | None) -> _Answer:
        """Return what git answered, or say why it did not. A check that cannot run must not pass."""
        if answer is None:
            raise BmadError(f"Guards need git to see a change. {git.why_unanswered(self._root)}")
        return answer


def check(
    catalogue: Catalogue, ref: str | None, is_staged: bool
) -> tuple[list[Guard], list[Breach], list[Guard]]:
    """Judge the working tree or the index. Return the guards, the breaches and the guards that it retires."""
    workspace, guards = catalogue.workspace, in_force.guards(catalogue)
    for entry in queries.perhaps_guards(catalogue):
        for flaw in rule.of_entry(entry).flaws:
            workspace.warn(f"{entry.place}: {flaw}")
    repository = ChangeReader(
        workspace.checkout, lambda path: _is_note(catalogue, path) or breaches.concerns(guards, path)
    )
    index = workspace.env.get("GIT_INDEX_FILE")  # under `git commit -a`, a temporary one
    staged = partial(repository.staged, index=index and os.path.abspath(index))
    since = staged if is_staged else repository.in_working_tree
    found = repository.apart_from_a_merge(since, repository.base(ref))
    broken = sorted(judge(catalogue, guards, found), key=lambda one: (one.path, one.line))
    return guards, broken, list(_retired(catalogue, guards, found))


def trial(catalogue: Catalogue, found: Rule) -> Trial | None:
    """Count the recent commits that a rule would have stopped. None unless it is about files."""
    if found.keys().isdisjoint((EDIT, CREATE, ADD)):
        return None
    guards = [Guard("no id yet", "", "", "The new guard", found)]
    commits = ChangeReader(catalogue.workspace.checkout, partial(breaches.concerns, guards)).recent_commits()
    return Trial(len(commits), sum(any(judge(catalogue, guards, one.values())) for one in commits))


def judge(
    catalogue: Catalogue, guards: list[Guard], changes: Iterable[Change], is_whole: bool = True
) -> list[Breach]:
    """Return the breaches in some changes. The tool's own notes never count, nor does any note's text.

    In a whole commit, nor does what the tool installed: a skill may well quote what a guard bans.
    """
    counted = {one.path: one for one in changes if not is_own_file(one.path)}
    for path, before, after in counted.values():
        if _is_note(catalogue, path):
            counted[path] = Change(path, before and "", after and "")
    found = list(breaches.of_changes(guards, list(counted.values()), catalogue.workspace.warn, is_whole))
    if not (found and is_whole):
        return found
    installed = _installed(catalogue.workspace)
    return [one for one in found if not _is_installed(one, counted[one.path].after, installed.get(one.path))]


def bytes_on_disk(path: Path) -> bytes | None:
    """Return a file's content as git would store it. One that cannot be read has no lines to judge."""
    if os.path.islink(path):
        return os.fsencode(os.readlink(path))
    with suppress(UnreadableError):
        return files.read_bytes(path) if os.path.isfile(path) else None
    return b"\0"


def _changes(versions: Iterable[tuple[str, bytes | None, bytes | None]]) -> Changes:
    """Return a change for each file whose old and new content differ. A binary file has no lines."""
    found = {}
    for path, *contents in versions:
        texts = [None if data is None else to_lf(files.decode_any(data).text) for data in contents]
        if texts[0] != texts[1]:
            found[path] = Change(path, *("" if text and "\0" in text else text for text in texts))
    return found


def _installed(workspace: Workspace) -> dict[str, str]:
    """Return the text that the tool wrote into each file, by the manifest."""
    from bmad_plus.install.manifest import read_manifest  # slow to load, and seldom needed
    from bmad_plus.install.target import InstallTarget
    from bmad_plus.install.tree import Tree

    with suppress(BmadError):
        manifest, _ = read_manifest(Tree(InstallTarget(workspace)))
        return {path: file.text or "" for path, file in manifest.files.items()} | manifest.blocks
    return {}


def _is_installed(breach: Breach, text: str | None, installed: str | None) -> bool:
    if breach.path == MANIFEST or breach.path.startswith(f"{PACK_RECORDS}/"):
        return True
    if installed is None or text is None:
        return False
    if breach.field == ADD:
        return text.split("\n")[breach.line - 1] in installed.split("\n")
    return breach.field == CREATE or text == installed


def _is_note(catalogue: Catalogue, path: str) -> bool:
    sources = catalogue.scope[SourceGroup.NOTES] if path.lower().endswith(SUFFIXES) else []
    return any(source.holds(path) for source in sources)


def _retired(catalogue: Catalogue, guards: list[Guard], found: list[Change]) -> Iterator[Guard]:
    """Yield the guards that held before the change, and of which some pattern no longer does."""
    from bmad_plus.notes.reader import parse  # the hook reads no note

    notes = [change for change in found if _is_note(catalogue, change.path)]

    def entries(path: str, text: str | None) -> list[Entry]:
        return list(map(parse.masked, catalogue.reader(Level.PROJECT, path).parse(text))) if text else []

    before = {entry.id: entry for one in notes for entry in entries(one.path, one.before)}
    new_ids = {entry.id for one in notes for entry in entries(one.path, one.after)} - before.keys()
    for entry in queries.perhaps_guards(catalogue):  # a note in another file may supersede one
        if entry.replaced_by in new_ids and entry.id not in new_ids:
            before.setdefault(entry.id, entry._replace(status=None))
        elif entry.replaced_by and entry.replaced_by not in new_ids:
            before.pop(entry.id, None)
    kept = {ban for guard in guards for ban in _bans(guard.rule)}
    for guard in filter(None, map(in_force.as_guard, before.values())):
        if not kept.issuperset(_bans(guard.rule)):
            yield guard


def _bans(found: Rule) -> list[tuple[str, ...]]:
    limits = (*sorted(found.get(ONLY_IN, ())), "", *sorted(found.get(WITHOUT, ())))
    return [(name, pattern, *limits) for name in BANS for pattern in found.get(name, ())]
