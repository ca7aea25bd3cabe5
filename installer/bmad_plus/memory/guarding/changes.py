"""Judge a change by the guards, and ask git for it: the working tree, the index, a branch or past commits."""

import os
from collections.abc import Callable, Iterator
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
from bmad_plus.guards.rule import ADD, BANS, CREATE, ONLY_IN, RUN, WITHOUT, Guard, Rule
from bmad_plus.memory.guarding import in_force
from bmad_plus.memory.memory import Memory
from bmad_plus.notes.entry import Entry, Level
from bmad_plus.sources.listing import SUFFIXES
from bmad_plus.sources.sources import SourceGroup

Wanted = Callable[[str], bool]  # whether a file's text is worth reading

_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--relative", "--ignore-submodules=all")
_SECONDS = 60
_Answer = TypeVar("_Answer")


class Verdict(NamedTuple):
    guards: list[Guard]
    breaches: list[Breach]
    retired: list[Guard]  # by this very change, wholly or in part


class Trial(NamedTuple):
    commits: int
    stopped: int


class _Blobs(NamedTuple):
    """A file, with git's names for its old and new content. All zeros stand for no file."""

    path: str
    old: str
    new: str


def check(memory: Memory, ref: str | None, is_staged: bool) -> Verdict:
    """Judge the working tree or the index. Only the project's notes count, so that CI agrees with a clone."""
    workspace, catalogue = memory.workspace, memory.catalogue()
    root, guards = workspace.checkout, in_force.guards(catalogue)
    for entry in queries.perhaps_guards(catalogue):
        for flaw in rule.of_entry(entry).flaws:
            workspace.warn(f"{entry.place}: {flaw}")

    def wanted(path: str) -> bool:
        return _is_note(catalogue, path) or any(breaches.concerns(one.rule, path) for one in guards)

    if is_staged:  # under `git commit -a`, what will be committed is in a temporary index
        index = workspace.env.get("GIT_INDEX_FILE")
        since = partial(staged, root, wanted=wanted, index=index and os.path.abspath(index))
    else:
        since = partial(in_working_tree, root, wanted=wanted)
    found = apart_from_a_merge(root, since, base_of(root, ref))
    broken = sorted(judge(catalogue, guards, found), key=lambda one: (one.path, one.line))
    return Verdict(guards, broken, list(_retired(catalogue, guards, found)))


def trial(catalogue: Catalogue, found: Rule) -> Trial | None:
    """Count the recent commits that a rule would have stopped. None unless it is about files."""
    if found.keys().isdisjoint(set(BANS) - {RUN}):
        return None
    guard = Guard("no id yet", "", "", "The new guard", found)
    commits = _recent_commits(catalogue.workspace.checkout, partial(breaches.concerns, found))
    return Trial(len(commits), sum(any(judge(catalogue, [guard], one)) for one in commits))


def judge(
    catalogue: Catalogue, guards: list[Guard], changes: list[Change], is_whole: bool = True
) -> list[Breach]:
    """Return the breaches in some changes. The tool's own notes never count, nor does any note's text.

    In a whole commit, nor does what the tool installed: a skill may well quote what a guard bans.
    """
    counted = {
        one.path: one._replace(before=one.before and "", after=one.after and "")
        if _is_note(catalogue, one.path)
        else one
        for one in changes
        if not is_own_file(one.path)
    }
    found = list(breaches.of_changes(guards, list(counted.values()), catalogue.workspace.warn, is_whole))
    if not (found and is_whole):
        return found
    installed = _installed(catalogue.workspace)
    return [one for one in found if not _is_installed(one, counted[one.path], installed)]


def _installed(workspace: Workspace) -> dict[str, str]:
    """Return the text that the tool wrote into each file, by the manifest."""
    from bmad_plus.install.manifest import read_manifest  # slow to load, and seldom needed
    from bmad_plus.install.target import InstallTarget
    from bmad_plus.install.tree import Tree

    with suppress(BmadError):
        manifest, _ = read_manifest(Tree(InstallTarget(workspace)))
        return {path: file.text or "" for path, file in manifest.files.items()} | manifest.blocks
    return {}


def _is_installed(breach: Breach, change: Change, installed: dict[str, str]) -> bool:
    if change.path == MANIFEST or change.path.startswith(f"{PACK_RECORDS}/"):
        return True
    if change.path not in installed or change.after is None:
        return False
    if breach.field == ADD:
        return change.after.split("\n")[breach.line - 1] in installed[change.path].split("\n")
    return breach.field == CREATE or change.after == installed[change.path]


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


def base_of(root: Path, ref: str | None) -> str:
    """Return the commit at which this branch left `ref`, or HEAD. Before any commit, it is the empty tree."""
    if ref is None:
        head = git.run(root, "rev-parse", "-q", "--verify", "HEAD")
        return (head or _answer(root, git.run(root, "hash-object", "-t", "tree", "--stdin"))).strip()
    _answer(root, git.run(root, "rev-parse"))
    if base := git.run(root, "merge-base", "--end-of-options", ref, "HEAD"):
        return base.strip()
    raise BmadError(
        f"git knows no branch or commit '{shorten(ref, 80)}' that shares history with this one. "
        "In CI, fetch the whole history."
    )


def staged(root: Path, base: str, wanted: Wanted, index: str | None = None) -> list[Change]:
    """Return what the index changes. `index` is the file that git names to its hooks."""
    return list(_read(root, [one for one in _in_index(root, base, index) if wanted(one.path)]).values())


def in_working_tree(root: Path, base: str, wanted: Wanted) -> list[Change]:
    """Return what the files on disk change, new ones included."""
    names = {*(one.path for one in _in_index(root, base, None)), *_answer(root, git.uncommitted(root))}
    objects = {name: f"{base}:./{name}" for name in sorted(names) if wanted(name)}
    old = _answer(root, git.blobs(root, set(objects.values()), _SECONDS))
    return list(filter(None, (_change(n, old.get(objects[n]), bytes_on_disk(root / n)) for n in objects)))


def apart_from_a_merge(root: Path, changes_since: Callable[[str], list[Change]], base: str) -> list[Change]:
    """Return the changes since `base`, less what a merge in progress brings from the other branch."""
    ours, other = changes_since(base), git.run(root, "rev-parse", "-q", "--verify", "MERGE_HEAD")
    if other is None:
        return ours
    theirs = {change.path: change.before for change in changes_since(other.strip())}
    return [
        one._replace(before="\n".join(filter(None, (one.before, theirs[one.path]))) or one.before)
        for one in ours
        if one.path in theirs
    ]


def _recent_commits(root: Path, wanted: Wanted) -> list[list[Change]]:
    """Return the changes of each of the latest commits, apart from merges."""
    flags = (f"-{git.COMMITS_READ}", "--no-merges", "--root", "--format=tformat:/commit/", *_RAW)
    output = git.run(root, "log", *flags, "--", ".") or ""
    commits = [_parse_raw(one) for one in output.split("/commit/\0")[1:]]  # no file's name ends in a slash
    changes = _read(root, [one for commit in commits for one in commit if wanted(one.path)])
    return [[changes[one] for one in commit if one in changes] for commit in commits]


def bytes_on_disk(path: Path) -> bytes | None:
    """Return a file's content as git would store it. One that cannot be read has no lines to judge."""
    if os.path.islink(path):
        return os.fsencode(os.readlink(path))
    with suppress(UnreadableError):
        return files.read_bytes(path) if os.path.isfile(path) else None
    return b"\0"


def _in_index(root: Path, base: str, index: str | None) -> list[_Blobs]:
    flags = ("--cached", "--ita-invisible-in-index", *_RAW)
    return _parse_raw(_answer(root, git.run(root, "diff-index", *flags, base, "--", index=index)))


def _parse_raw(output: str) -> list[_Blobs]:
    items = output.split("\0")
    return [_Blobs(name, *facts.split()[2:4]) for facts, name in zip(items[::2], items[1::2], strict=False)]


def _read(root: Path, listed: list[_Blobs]) -> dict[_Blobs, Change]:
    names = {name for one in listed for name in (one.old, one.new) if name.strip("0")}
    found = _answer(root, git.blobs(root, names, _SECONDS))
    changes = {one: _change(one.path, found.get(one.old), found.get(one.new)) for one in listed}
    return {one: change for one, change in changes.items() if change}


def _change(path: str, old: bytes | None, new: bytes | None) -> Change | None:
    """Return None if the content is the same. A binary file has no lines."""
    before, after = (None if data is None else to_lf(files.decode_any(data).text) for data in (old, new))
    if before == after:
        return None
    return Change(path, *("" if text and "\0" in text else text for text in (before, after)))


def _answer(root: Path, answer: _Answer | None) -> _Answer:
    """Return what git answered, or say why it did not. A check that cannot run must not pass."""
    if answer is None:
        cause = git.refusal(root) if git.top_level(root) else f"{root} is not in a git repository."
        raise BmadError(f"Guards need git to see a change. {cause or 'It could not list the files.'}")
    return answer
