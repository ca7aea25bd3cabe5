"""The few notes worth showing unasked: for a task put in words, or for the files that are being worked on.

The current notes about some files, the most specific first.
"""

import os
from collections.abc import Collection
from enum import IntEnum, auto
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import git
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.text import encodable, shorten
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import memo, queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.database import GISTS
from bmad_plus.memory import code_links
from bmad_plus.memory.memory import Memory, from_root
from bmad_plus.notes import references
from bmad_plus.notes.entry import Entry, Level, NoteType

# With more files than this, going through all the notes once is faster than looking each file up.
_MOST_LOOKED_UP = 20
_LASTING_SECTIONS = ("architecture", "issues")
_MOST_USEFUL_FIRST = (NoteType.LESSON, NoteType.DECISION, NoteType.PATTERN, NoteType.OTHER, NoteType.CONTEXT)


class Bearing(IntEnum):
    SAME_PATH = auto()
    INSIDE_IT = auto()  # the note is about a file in the folder that was asked for
    AROUND_IT = auto()  # the note is about a folder or a glob that holds the file


class Closeness(NamedTuple):
    """The lowest is the most specific."""

    bearing: Bearing
    shallowness: int
    is_guessed: bool


def notes_on(memory: Memory | Catalogue, asked: list[str]) -> list[Entry]:
    """`asked` holds files and folders, from the project's root."""
    catalogue = _catalogue(memory)
    return catalogue.read_snapshot(
        lambda: _ranked(catalogue, queries.naming_any(catalogue), asked, is_unasked=False)
    )


def worth_showing(catalogue: Catalogue, files: list[str], shown: Collection[str] = ()) -> list[Entry]:
    """The same, quickly, to show unasked. It leaves out a note that only mentions a top-level folder."""

    def work() -> list[Entry]:
        if len(files) > _MOST_LOOKED_UP:
            found = queries.naming_any(catalogue)
        else:
            found = [entry for file in files for entry in queries.perhaps_naming(catalogue, encodable(file))]
        new = [entry for entry in dict.fromkeys(found) if entry.id not in shown]
        return _ranked(catalogue, new, files, is_unasked=True)

    return catalogue.read_snapshot(work)


def _ranked(catalogue: Catalogue, entries: list[Entry], asked: list[str], is_unasked: bool) -> list[Entry]:
    closeness = {}
    for entry in code_links.attach(catalogue, list(filter(_is_lasting, entries))):
        found = [one for path in entry.paths for one in _closeness(entry, path, asked)]
        if is_unasked:
            found = [one for one in found if one != Closeness(Bearing.AROUND_IT, -1, is_guessed=True)]
        if found:
            closeness[entry] = min(found)
    newest_first = sorted(closeness, key=lambda entry: (entry.date or "", entry.line), reverse=True)

    def order(entry: Entry) -> tuple[Closeness, bool, int, int]:
        is_shared = entry.level == Level.BRAIN
        return closeness[entry], is_shared, len(entry.paths), _MOST_USEFUL_FIRST.index(NoteType(entry.type))

    return sorted(newest_first, key=order)


def _is_lasting(entry: Entry) -> bool:
    """Most of context.md only tells what went on, and names files in passing."""
    if entry.type != NoteType.CONTEXT:
        return True
    from bmad_plus.language import headings

    return headings.section_of(entry.ref) in _LASTING_SECTIONS


def _closeness(entry: Entry, path: str, asked: list[str]) -> list[Closeness]:
    is_guessed, start = path not in entry.listed_paths, references.fixed_start(path)
    found = []
    for wanted in asked:
        if path == wanted:
            found.append(Closeness(Bearing.SAME_PATH, 0, is_guessed))
        elif wanted == "." or f"{start}/".startswith(f"{wanted}/"):
            found.append(Closeness(Bearing.INSIDE_IT, 0, is_guessed))
        elif references.covers(path, wanted):
            # A glob narrows its folder down, so it counts as one level deeper.
            narrowing = [part for part in path.split("/") if part.strip("*")]
            found.append(Closeness(Bearing.AROUND_IT, -len(narrowing), is_guessed))
    return found


def changed_files(workspace: Workspace, ref: str | None) -> list[str]:
    """Those of the working tree, and with `ref`, those that changed since the work left that commit.

    If the current branch is behind `ref` or level with it, `ref` is the branch under review.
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


def _between(root: Path, commits: str) -> list[str] | None:
    return git.names(root, "diff", "-z", "--name-only", "--no-renames", "--relative", commits, "--")


MOST_AT_ONCE = 3
_MOST_READ_FOR_PATHS = 4000
_START_COMPARED = 80


class Reminder(NamedTuple):
    entry: Entry
    gist: str


def for_prompt(memory: Memory | Catalogue, prompt: str, shown: Collection[str]) -> list[Reminder]:
    """Notes that were shown keep their places, so that saying a thing again brings up nothing weaker."""
    from bmad_plus.search.relevance import FOR_A_PROMPT

    catalogue = _catalogue(memory)
    best = for_task(catalogue, prompt, FOR_A_PROMPT)[:MOST_AT_ONCE]
    return _reminders(
        catalogue, code_links.attach(catalogue, [entry for entry in best if entry.id not in shown])
    )


def for_files(memory: Memory | Catalogue, given: list[str], shown: Collection[str]) -> list[Reminder]:
    catalogue = _catalogue(memory)
    files = _in_project(catalogue.workspace, given)
    return _reminders(catalogue, worth_showing(catalogue, files, shown)[:MOST_AT_ONCE]) if files else []


def prepare(memory: Memory) -> None:
    catalogue = memory.everyday_catalogue()
    code_links.attach(catalogue, queries.naming_any(catalogue))


def _catalogue(memory: Memory | Catalogue) -> Catalogue:
    return memory if isinstance(memory, Catalogue) else memory.everyday_catalogue()


def _reminders(catalogue: Catalogue, entries: list[Entry]) -> list[Reminder]:
    """Gists are remembered, since loading what reads a note's fields is a good part of a hook's time."""
    gists = memo.some(catalogue, GISTS, [entry.id for entry in entries])
    if due := [entry for entry in entries if gists.get(entry.id, ("",))[0] != entry.content_digest]:
        from bmad_plus.notes import sections

        new = {entry.id: (entry.content_digest, sections.make_gist(entry)) for entry in due}
        memo.keep(catalogue, GISTS, new)
        gists |= new
    return [Reminder(entry, gists[entry.id][1]) for entry in entries]


def for_task(catalogue: Catalogue, task: str, least_strength: float) -> list[Entry]:
    """By its words, and by the files that it names. A note that is found both ways comes first."""
    from bmad_plus.notes import references
    from bmad_plus.search import relevance

    workspace = catalogue.workspace
    named = [path.target.lstrip("@") for path in references.find_paths(task[:_MOST_READ_FOR_PATHS], ())]
    files = [path for path in _in_project(workspace, named) if os.path.isfile(workspace.checkout / path)]
    by_file = worth_showing(catalogue, files) if files else []
    strengths = {one.number: one.strength for one in relevance.bearing_on(catalogue, task)}
    strong = [number for number, strength in strengths.items() if strength >= least_strength]
    of_files = {entry.number for entry in by_file}
    found = [*by_file, *catalogue.numbered(number for number in strong if number not in of_files)]

    def order(entry: Entry) -> tuple[bool, float]:
        strength = strengths.get(entry.number, 0)
        return entry.number in of_files and strength >= least_strength, strength

    return _without_twins(sorted(found, key=order, reverse=True))


def _without_twins(entries: list[Entry]) -> list[Entry]:
    """A note that was copied to the brain is there twice."""
    first: dict[tuple[str, str | None, str], Entry] = {}
    for entry in entries:
        first.setdefault((entry.title, entry.date, entry.body.strip()[:_START_COMPARED]), entry)
    return list(first.values())


def _in_project(workspace: Workspace, given: list[str]) -> list[str]:
    paths = (from_root(workspace, path) for path in given if "\0" not in path)
    return [path for path in paths if path and not path.startswith(f"{MEMORY}/")]
