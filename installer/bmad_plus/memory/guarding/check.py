"""Check a change in git against the project's guards, and try a new guard on the recent commits."""

import os
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.guards import breaches, rule
from bmad_plus.guards.breaches import Breach, Change
from bmad_plus.guards.rule import BANS, ONLY_IN, RUN, WITHOUT, Guard, Rule
from bmad_plus.memory.guarding import changes, in_force
from bmad_plus.memory.memory import Memory
from bmad_plus.notes.entry import Entry, Level
from bmad_plus.notes.reader import parse


class Verdict(NamedTuple):
    guards: list[Guard]
    breaches: list[Breach]
    retired: list[Guard]  # by this very change, wholly or in part


class Trial(NamedTuple):
    commits: int
    stopped: int


def check(memory: Memory, ref: str | None, is_staged: bool) -> Verdict:
    """Judge the working tree or the index. Only the project's notes count, so that CI agrees with a clone."""
    workspace, catalogue = memory.workspace, memory.catalogue()
    root, guards = workspace.checkout, in_force.guards(catalogue)
    for entry in queries.perhaps_guards(catalogue):
        for flaw in rule.of_entry(entry).flaws:
            workspace.warn(f"{entry.place}: {flaw}")

    def wanted(path: str) -> bool:
        return in_force.is_note(catalogue, path) or any(breaches.concerns(one.rule, path) for one in guards)

    if is_staged:  # under `git commit -a`, what will be committed is in a temporary index
        index = workspace.env.get("GIT_INDEX_FILE")
        since = partial(changes.staged, root, wanted=wanted, index=index and os.path.abspath(index))
    else:
        since = partial(changes.in_working_tree, root, wanted=wanted)
    found = changes.apart_from_a_merge(root, since, changes.base_of(root, ref))
    broken = sorted(in_force.judge(catalogue, guards, found), key=lambda one: (one.path, one.line))
    return Verdict(guards, broken, list(_retired(catalogue, guards, found)))


def trial(catalogue: Catalogue, text: str) -> Trial | None:
    """Count the recent commits that a note would have stopped. None unless it has a rule about files."""
    found = rule.read(text).rule
    if found.keys().isdisjoint(set(BANS) - {RUN}):
        return None
    guard = Guard("no id yet", "", "", "The new guard", found)
    commits = changes.recent_commits(catalogue.workspace.checkout, partial(breaches.concerns, found))
    return Trial(len(commits), sum(any(in_force.judge(catalogue, [guard], one)) for one in commits))


def _retired(catalogue: Catalogue, guards: list[Guard], found: list[Change]) -> Iterator[Guard]:
    """Yield the guards that held before the change, and of which some pattern no longer does."""
    notes = [change for change in found if in_force.is_note(catalogue, change.path)]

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
