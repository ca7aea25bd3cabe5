"""The few notes worth showing unasked: for a task put in words, or for the files that are being worked on."""

import os
from collections.abc import Collection
from typing import NamedTuple

from bmad_plus.base.paths import MEMORY
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import memo
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.database import GISTS
from bmad_plus.notes.entry import Entry
from bmad_plus.workflows import given_paths
from bmad_plus.workflows.code import about, anchors

MOST_AT_ONCE = 3
_MOST_READ_FOR_PATHS = 4000
_START_COMPARED = 80


class Reminder(NamedTuple):
    entry: Entry
    gist: str


def for_prompt(catalogue: Catalogue, prompt: str, shown: Collection[str]) -> list[Reminder]:
    """Notes that were shown keep their places, so that saying a thing again brings up nothing weaker."""
    from bmad_plus.search.relevance import FOR_A_PROMPT

    best = for_task(catalogue, prompt, FOR_A_PROMPT)[:MOST_AT_ONCE]
    return _reminders(
        catalogue, anchors.attach(catalogue, [entry for entry in best if entry.id not in shown])
    )


def for_files(catalogue: Catalogue, given: list[str], shown: Collection[str]) -> list[Reminder]:
    files = _in_project(catalogue.workspace, given)
    return _reminders(catalogue, about.worth_showing(catalogue, files, shown)[:MOST_AT_ONCE]) if files else []


def _reminders(catalogue: Catalogue, entries: list[Entry]) -> list[Reminder]:
    """Gists are remembered, since loading what reads a note's fields is a good part of a hook's time."""
    gists = memo.some(catalogue, GISTS, [entry.id for entry in entries])
    if due := [entry for entry in entries if gists.get(entry.id, ("",))[0] != entry.reading]:
        from bmad_plus.notes import sections

        new = {entry.id: (entry.reading, sections.make_gist(entry)) for entry in due}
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
    by_file = about.worth_showing(catalogue, files) if files else []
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
    paths = (given_paths.from_root(workspace, path) for path in given if "\0" not in path)
    return [path for path in paths if path and not path.startswith(f"{MEMORY}/")]
