"""Find the notes about some files or a task, and the few that a hook shows unasked."""

import os
from collections.abc import Collection
from enum import IntEnum, auto
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import git
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.text import composed, encodable, shorten
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.memo import memo
from bmad_plus.memory import code_links
from bmad_plus.memory.memory import Memory
from bmad_plus.memory.typed_paths import from_root
from bmad_plus.notes import references
from bmad_plus.notes.entry import Entry, Level, NoteType

# With more files than this, going through all the notes once is faster than looking each file up.
_MOST_LOOKED_UP = 20
_LASTING_SECTIONS = ("architecture", "issues")
_MOST_USEFUL_FIRST = (NoteType.LESSON, NoteType.DECISION, NoteType.PATTERN, NoteType.OTHER, NoteType.CONTEXT)
_MOST_AT_ONCE = 3
_MOST_READ_FOR_PATHS = 4000


class Match(IntEnum):
    SAME_PATH = auto()
    INSIDE_IT = auto()  # the note is about a file in the folder that was asked for
    AROUND_IT = auto()  # the note is about a folder or a glob that holds the file


class Closeness(NamedTuple):
    """How closely a note's path fits a file. The lowest is the most specific."""

    match: Match
    shallowness: int
    is_guessed: bool


class Reminder(NamedTuple):
    entry: Entry
    gist: str


def for_prompt(memory: Memory, prompt: str, shown: Collection[str]) -> list[Reminder]:
    """Return the best notes for a prompt. Those in `shown` keep their places, so no weaker one moves up."""
    from bmad_plus.search.relevance import FOR_A_PROMPT  # the file hook loads no search

    catalogue = memory.everyday_catalogue()
    best = [
        entry for entry in for_task(catalogue, prompt, FOR_A_PROMPT)[:_MOST_AT_ONCE] if entry.id not in shown
    ]
    return [_reminder(catalogue, entry) for entry in code_links.attach(catalogue, best)]


def for_files(memory: Memory, given: list[str], shown: Collection[str]) -> list[Reminder]:
    """Return the most specific notes on some files, apart from those in `shown`."""
    catalogue, files = memory.everyday_catalogue(), _in_project(memory.workspace, given)
    best = worth_showing(catalogue, files, shown)[:_MOST_AT_ONCE] if files else []
    return [_reminder(catalogue, entry) for entry in best]


def for_task(catalogue: Catalogue, task: str, least_strength: float) -> list[Entry]:
    """Return the notes that share a task's words or name its files. Those that do both come first."""
    from bmad_plus.search import relevance

    workspace = catalogue.workspace
    named = [path.target.lstrip("@") for path in references.find_paths(task[:_MOST_READ_FOR_PATHS], ())]
    files = [path for path in _in_project(workspace, named) if os.path.isfile(workspace.checkout / path)]
    by_file = worth_showing(catalogue, files) if files else []
    strengths = {one.number: one.strength for one in relevance.bearing_on(catalogue, task)}
    strong = [number for number, strength in strengths.items() if strength >= least_strength]
    of_files = {entry.indexed.number for entry in by_file}
    found = [*by_file, *catalogue.numbered(number for number in strong if number not in of_files)]

    def order(entry: Entry) -> tuple[bool, float]:
        strength = strengths.get(entry.indexed.number, 0)
        return entry.indexed.number in of_files and strength >= least_strength, strength

    return _without_copies(catalogue, sorted(found, key=order, reverse=True))


def notes_on(catalogue: Catalogue, asked: list[str]) -> list[Entry]:
    """Return the current notes on files and folders named from the root, the most specific first."""
    return catalogue.read_snapshot(
        lambda: _ranked(catalogue, queries.naming_any(catalogue), asked, is_unasked=False)
    )


def worth_showing(catalogue: Catalogue, files: list[str], shown: Collection[str] = ()) -> list[Entry]:
    """Return the notes on some files, without those that only mention a top-level folder."""

    def work() -> list[Entry]:
        if len(files) > _MOST_LOOKED_UP:
            found = queries.naming_any(catalogue)
        else:
            places = {place for file in files for place in _with_folders(file)}
            former = [old for old, new in code_links.renames(catalogue).items() if new in places]
            names = map(encodable, (*files, *former))
            found = [entry for name in names for entry in queries.perhaps_naming(catalogue, name)]
        new = [entry for entry in dict.fromkeys(found) if entry.id not in shown]
        return _ranked(catalogue, new, files, is_unasked=True)

    return catalogue.read_snapshot(work)


def changed_files(workspace: Workspace, ref: str | None) -> list[str]:
    """List the changed files of the working tree, and with `ref`, those changed since that commit.

    If the current branch is behind `ref` or level with it, `ref` is taken as the branch under review.
    """
    root = workspace.checkout
    if (names := git.uncommitted(root)) is None:
        cause = git.refusal(root) if git.top_level(root) else f"{root} is not in a git repository."
        raise BmadError(f"--changed needs git. {cause or 'It could not list the changed files.'}")
    if ref is None:
        return names
    committed = None
    if not ref.startswith("-") and "\0" not in ref:
        committed = _between(root, ref if ".." in ref else f"{ref}...HEAD")
    if committed is None:
        raise BmadError(
            f"git knows no branch or commit '{shorten(ref, 80)}' that shares history with this one."
        )
    if not committed and ".." not in ref:
        committed = _between(root, f"HEAD...{ref}") or []
    return list(dict.fromkeys([*names, *committed]))


def prepare(memory: Memory) -> None:
    """Index the notes and resolve their paths, so that later hooks find both done."""
    catalogue = memory.everyday_catalogue()
    code_links.attach(catalogue, queries.naming_any(catalogue))


def _ranked(catalogue: Catalogue, entries: list[Entry], asked: list[str], is_unasked: bool) -> list[Entry]:
    closeness, wanted = {}, set(map(composed, asked))
    in_order = sorted(wanted)
    for entry in code_links.attach(catalogue, list(filter(_is_lasting, entries))):
        found = [
            one for path in entry.code.paths if (one := _closeness(catalogue, entry, path, wanted, in_order))
        ]
        if is_unasked:
            found = [one for one in found if one != Closeness(Match.AROUND_IT, -1, is_guessed=True)]
        if found:
            closeness[entry] = min(found)
    newest_first = sorted(closeness, key=lambda entry: (entry.date or "", entry.line), reverse=True)

    def order(entry: Entry) -> tuple[Closeness, bool, int, int]:
        is_shared = entry.level == Level.BRAIN
        return (
            closeness[entry],
            is_shared,
            len(entry.code.paths),
            _MOST_USEFUL_FIRST.index(NoteType(entry.type)),
        )

    return sorted(newest_first, key=order)


def _is_lasting(entry: Entry) -> bool:
    """Whether an entry holds lasting knowledge. Most of `context.md` names files only in passing."""
    if entry.type != NoteType.CONTEXT:
        return True
    from bmad_plus.language import headings

    return headings.section_of(entry.ref) in _LASTING_SECTIONS


def _closeness(
    catalogue: Catalogue, entry: Entry, path: str, wanted: set[str], in_order: list[str]
) -> Closeness | None:
    """Return how well a note's path fits the nearest of the wanted paths, which are also given sorted."""
    is_guessed, path = path not in entry.code.listed_paths, composed(path)
    if path in wanted:
        return Closeness(Match.SAME_PATH, 0, is_guessed)
    if not wanted.isdisjoint((".", *_with_folders(references.fixed_start(path)))):
        return Closeness(Match.INSIDE_IT, 0, is_guessed)
    if not queries.covers(catalogue, entry.indexed.number, path, in_order):
        return None
    return Closeness(Match.AROUND_IT, -references.depth_of(path), is_guessed)


def _with_folders(path: str) -> list[str]:
    return list(accumulate(path.split("/"), "{}/{}".format))


def _between(root: Path, commits: str) -> list[str] | None:
    return git.names(root, "diff", "-z", "--name-only", "--no-renames", "--relative", commits, "--")


def _reminder(catalogue: Catalogue, entry: Entry) -> Reminder:
    def make_gist() -> str:
        from bmad_plus.notes import sections  # slow to load for a hook, hence the memo

        return sections.make_gist(entry)

    return Reminder(entry, memo(catalogue, "gist", make_gist, entry=entry.indexed.number))


def _without_copies(catalogue: Catalogue, entries: list[Entry]) -> list[Entry]:
    """Drop the brain's copies of the project's notes, and any text that is there a second time."""
    has_brain = any(entry.level == Level.BRAIN for entry in entries)
    copies = queries.projects_own_copies(catalogue) if has_brain else set()
    first: dict[str, Entry] = {}
    for entry in entries:
        if entry.indexed.number not in copies:
            first.setdefault(entry.text.strip(), entry)
    return list(first.values())


def _in_project(workspace: Workspace, given: list[str]) -> list[str]:
    paths = (from_root(workspace, path) for path in given if "\0" not in path)
    return [path for path in paths if path and not path.startswith(f"{MEMORY}/")]
