"""Find the notes about some files, a task or a shell call, and the few that a hook shows unasked."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from enum import IntEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bmad_plus.base import git
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import MEMORY, parent_folders
from bmad_plus.base.text import composed, encodable, one_line, shorten
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.memo import memo
from bmad_plus.memory import code_links
from bmad_plus.memory.memory import Memory
from bmad_plus.memory.typed_paths import from_root
from bmad_plus.notes import quotes, references
from bmad_plus.notes.entry import Entry, Level, NoteType

if TYPE_CHECKING:
    from bmad_plus.search.relevance import Relevance

# With more files than this, going through all the notes once is faster than looking each file up.
_MOST_LOOKED_UP = 20
_LASTING_SECTIONS = ("architecture", "issues")
_MOST_USEFUL_FIRST = (NoteType.LESSON, NoteType.DECISION, NoteType.PATTERN, NoteType.OTHER, NoteType.CONTEXT)
_MOST_AT_ONCE = 3
_LONGEST_TITLE = 120
_MOST_READ_FOR_PATHS = 4000


class PathMatch(IntEnum):
    SAME_PATH = auto()
    INSIDE_IT = auto()  # the note is about a file in the folder that was asked for
    AROUND_IT = auto()  # the note is about a folder or a glob that holds the file


class Closeness(NamedTuple):
    """How closely a note's path fits a file. The lowest is the most specific."""

    match: PathMatch
    shallowness: int
    is_guessed: bool


class Reminder(NamedTuple):
    entry: Entry
    gist: str | None  # None for a weak match, which gets only its title


class Reminders(NamedTuple):
    best: Sequence[Reminder] = ()
    more: int = 0  # how many others there are
    files: Sequence[str] = ()  # those that the others are about; with none, `recall` finds them


def for_prompt(memory: Memory, prompt: str, shown: Collection[str]) -> Reminders:
    """Return the best notes for a prompt. Those in `shown` keep their places, so no weaker one moves up."""
    catalogue = memory.everyday_catalogue()
    strong, weak, relevance = for_task(catalogue, prompt)
    ranked, best = strong + weak, []
    first = [entry for entry in ranked[:_MOST_AT_ONCE] if entry.id not in shown]
    for entry in code_links.attach(catalogue, [entry for entry in first if entry in strong]):
        passages = relevance.passages.get(entry.indexed.number)
        best.append(Reminder(entry, _gist(catalogue, entry, relevance.worth, passages)))
    best += [Reminder(entry, None) for entry in first if entry in weak]
    return Reminders(best, sum(entry.id not in shown for entry in ranked[_MOST_AT_ONCE:]))


def for_tool_call(
    memory: Memory, given: list[str], commands: list[list[str]], error: str, shown: Collection[str]
) -> Reminders:
    """Return the notes that quote an error or a command, then those on some files, apart from `shown`."""
    catalogue, files = memory.everyday_catalogue(), _in_project(memory.workspace, given)
    quoted = catalogue.read_snapshot(lambda: _quoting(catalogue, commands, error))
    quoting = _without_copies(catalogue, catalogue.numbered(quoted)) if quoted else []
    # Those in `shown` keep their places, or a command that is run often would bring three more each time.
    first = [entry for entry in quoting[:_MOST_AT_ONCE] if entry.id not in shown]
    on_files = worth_showing(catalogue, files, {*shown, *(entry.id for entry in quoting)}) if files else []
    best = [
        Reminder(entry, _gist_around(catalogue, entry, quoted[entry.indexed.number]))
        for entry in (code_links.attach(catalogue, first) if first else ())
    ]
    for entry in on_files[: _MOST_AT_ONCE - len(first)]:
        mentioned = (path for path in files if path in entry.code.paths and not entry.code.listed_paths)
        best.append(Reminder(entry, _gist_around(catalogue, entry, os.path.basename(next(mentioned, "")))))
    more = sum(entry.id not in shown for entry in quoting) + len(on_files) - len(best)
    return Reminders(best, more, files if len(on_files) + len(first) > _MOST_AT_ONCE else [])


def for_task(catalogue: Catalogue, task: str) -> "tuple[list[Entry], list[Entry], Relevance]":
    """Return the strong matches for a task, the weak ones, and how they were rated.

    A note on a file that the task names is strong. Among strong matches, rules come before remarks.
    """
    from bmad_plus.search.relevance import FOR_A_GIST, FOR_A_TITLE, bearing_on  # not for the file hook

    workspace = catalogue.workspace
    named = [path.target.lstrip("@") for path in references.find_paths(task[:_MOST_READ_FOR_PATHS], ())]
    files = [path for path in _in_project(workspace, named) if os.path.isfile(workspace.checkout / path)]
    by_file = {entry.indexed.number: entry for entry in (worth_showing(catalogue, files) if files else ())}
    relevance = bearing_on(catalogue, task)
    by_words = [n for n, strength in relevance.strengths.items() if strength >= FOR_A_TITLE]
    found = [*by_file.values(), *catalogue.numbered(n for n in by_words if n not in by_file)]
    rules = queries.rules(catalogue) if found else {}
    strongest = max(by_words, key=relevance.strengths.__getitem__, default=None)

    def order(entry: Entry) -> tuple[bool, bool, int, float]:
        number = entry.indexed.number
        strength = relevance.strengths.get(number, 0)
        is_strong = number in by_file or strength >= FOR_A_GIST
        return is_strong, number == strongest, rules.get(number, 0) if is_strong else 0, strength

    found = _without_copies(catalogue, sorted(found, key=order, reverse=True))
    count = sum(order(entry)[0] for entry in found)
    return found[:count], found[count:], relevance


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
            places = {place for file in files for place in (*parent_folders(file), file)}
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
        raise BmadError(f"--changed needs git. {git.why_unanswered(root)}")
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
        found = {_closeness(catalogue, entry, path, wanted, in_order) for path in entry.code.paths}
        if is_unasked:
            found.discard(Closeness(PathMatch.AROUND_IT, -1, is_guessed=True))
        if closest := min(filter(None, found), default=None):
            closeness[entry] = closest
    newest_first = sorted(closeness, key=lambda entry: (entry.date or "", entry.line), reverse=True)
    rules = queries.rules(catalogue) if len(closeness) > 1 else {}

    def order(entry: Entry) -> tuple[bool, Closeness, bool, int, int, int]:
        firmness = rules.get(entry.indexed.number, 0)
        return (
            is_unasked and not (firmness or entry.indexed.is_pinned),  # there is room for only a few
            closeness[entry],
            entry.level == Level.BRAIN,
            -firmness,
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
        return Closeness(PathMatch.SAME_PATH, 0, is_guessed)
    if not wanted.isdisjoint((".", *parent_folders(f"{references.fixed_start(path)}/"))):
        return Closeness(PathMatch.INSIDE_IT, 0, is_guessed)
    if not queries.covers(catalogue, entry.indexed.number, path, in_order):
        return None
    return Closeness(PathMatch.AROUND_IT, -references.depth_of(path), is_guessed)


def _between(root: Path, commits: str) -> list[str] | None:
    return git.names(root, "diff", "-z", "--name-only", "--no-renames", "--relative", commits, "--")


def _quoting(catalogue: Catalogue, commands: list[list[str]], error: str) -> dict[int, str]:
    """Map the numbers of the notes that quote the error or a command to that quote, the best note first."""
    if not (commands or error):
        return {}
    output = quotes.words_of(error)
    spaced, typed = f" {' '.join(output)} ", quotes.words_of(" ".join(map(" ".join, commands)))
    found = []
    for number, title, quote in queries.quotes_under(catalogue, {*output, *typed}):
        if any(quotes.names_command(quote, command) for command in commands):
            # A program's name alone is a topic, unless the note is about it.
            if " " in quote or quote.lower() in title.lower():
                found.append((False, number, quote))
        elif quotes.is_error_in(quote, spaced):
            found.append((True, number, quote))
    for opening in {encodable(" ".join(command[:2])) for command in commands if len(command) > 1}:
        for number, title in queries.titled_with(catalogue, opening):  # it may have no backticks
            named = re.search(rf"(?i)(?<![\w-]){re.escape(opening)}(?![\w-])(?: --?\w[\w-]*)*", title)
            if named and any(quotes.names_command(named[0], command) for command in commands):
                found.append((False, number, named[0]))
    rules = queries.rules(catalogue) if found else {}
    found.sort(key=lambda one: (one[0], rules.get(one[1], 0), len(one[2]), one[1]), reverse=True)
    best: dict[int, str] = {}
    for _, number, quote in found:
        best.setdefault(number, quote)
    return best


def _gist(
    catalogue: Catalogue, entry: Entry, worth: Callable[[str], float], passages: list[int] | None
) -> str:
    """Return the note's title and the part that matched, or its usual gist if that matches as well."""
    from bmad_plus.search import scorer

    gist, conclusion = _summary(catalogue, entry)
    part = scorer.matching_part(entry, worth, passages) if passages else ""
    if worth(part) <= worth(gist.removeprefix(f"{entry.title}: ")):
        return gist
    matched = f"{shorten(entry.title, _LONGEST_TITLE)}: {part}"
    return matched if conclusion in part else f"{matched} / {conclusion}"


def _gist_around(catalogue: Catalogue, entry: Entry, words: str) -> str:
    """Return the gist for a match on some words of the note's own, such as a quote or a file's name."""
    gist, _ = _summary(catalogue, entry)
    if words in gist:
        return gist
    from bmad_plus.catalogue import fulltext  # most calls of the file hook search nothing

    passages = [n for n, text in enumerate(fulltext.split_passages(entry.text)) if words in text]
    return _gist(catalogue, entry, lambda text: words in text, passages)


def _summary(catalogue: Catalogue, entry: Entry) -> list[str]:
    """Return the note's usual gist, and its conclusion."""

    def read() -> list[str]:
        from bmad_plus.notes.gist import conclusion, make_gist  # slow to load for a hook, hence the memo

        return [make_gist(entry), one_line(conclusion(entry))]

    return list(memo(catalogue, "gist", read, entry=entry.indexed.number))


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
