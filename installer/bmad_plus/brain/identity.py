"""The cards as they are on disk.

Tell which card belongs to which project, when projects have moved or swapped places.

Know one project under the paths that it has on several machines.

Each path has a card of its own, so that two machines do not write one file. They are joined when shown.
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from bmad_plus.base import git, paths
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.text import digest, words
from bmad_plus.base.workspace import Workspace, machine_mark
from bmad_plus.brain.cards import Card, CardValues, listed_under, read_card
from bmad_plus.brain.detect import global_path, path_hash
from bmad_plus.brain.project import MARK_LENGTH, Project
from bmad_plus.brain.stacks import stack_text

# A shared git history outweighs any number of the other marks.
_SAME_HISTORY = 10
_FEWEST_MARKS_WITHOUT_HISTORY = 2
_UNLIKE, _BARELY_ALIKE = 0, 1


class _Resemblance(NamedTuple):
    likeness: int
    path: Path
    card: Card


def follow(cards: dict[Path, Card], projects: list[Project]) -> dict[Path, Card]:
    """Cards by the path of their project. They are given by the path that they name."""
    in_place = {project.path: cards[project.path] for project in projects if project.path in cards}
    seekers = [p for p in projects if p.path not in in_place or _is_another(in_place[p.path], p)]
    doubted = {project.path for project in seekers}
    adrift = [card for path, card in cards.items() if path in doubted or card.is_gone]
    moved = _best_pairs(_resemblances(adrift, seekers))
    # A card stays with its path unless its own project was found elsewhere, so no path has two.
    while True:
        taken = {card.file for card in moved.values()}
        staying = {path: card for path, card in in_place.items() if card.file not in taken}
        if staying.keys().isdisjoint(moved):
            return staying | moved
        moved = {path: card for path, card in moved.items() if path not in staying}


def _resemblances(adrift: list[Card], seekers: list[Project]) -> Iterator[_Resemblance]:
    by_mark = defaultdict(list)
    for card in adrift:
        for mark in card.fingerprints or [f"called-{card.folder.name}"]:
            by_mark[mark].append(card)
    for project in seekers:
        for mark in (*project.fingerprints, f"called-{project.path.name}"):
            for card in by_mark.get(mark, ()):
                yield _Resemblance(_likeness(card, project), project.path, card)


def _best_pairs(resemblances: Iterator[_Resemblance]) -> dict[Path, Card]:
    """The surest first, with each path and each card used once."""
    pairs: dict[Path, Card] = {}
    taken = set()
    for likeness, path, card in sorted(resemblances, key=lambda found: -found.likeness):
        if likeness != _UNLIKE and path not in pairs and card.file not in taken:
            pairs[path] = card
            taken.add(card.file)
    return pairs


def _git_marks(marks: list[str]) -> set[str]:
    return {mark for mark in marks if mark.startswith("git-")}


def _is_another(card: Card, project: Project) -> bool:
    known = _git_marks(card.fingerprints)
    return bool(known) and known.isdisjoint(project.fingerprints)


def _likeness(card: Card, project: Project) -> int:
    """How surely the card describes this project."""
    if not card.fingerprints:
        return _BARELY_ALIKE if _fits_node_card(card, project) else _UNLIKE
    shared = [mark for mark in card.fingerprints if mark in project.fingerprints]
    if _git_marks(shared):
        return _SAME_HISTORY + len(shared)
    if _git_marks(card.fingerprints) or len(shared) < _FEWEST_MARKS_WITHOUT_HISTORY:
        return _UNLIKE
    return len(shared)


def _fits_node_card(card: Card, project: Project) -> bool:
    """The Node tool's cards have little more than a name. A missing parent may be an unmounted disk."""
    stack = set(words(stack_text(card.values.get("stack")))) - {"unknown"}
    is_nearby = card.folder.parent.is_dir() or card.folder.parent.name == project.path.parent.name
    return is_nearby and (not stack or not stack.isdisjoint(words(project.stack)))


_PARTS_OF_A_HOME = 3  # as in /home/me


class Index:
    def __init__(self, workspace: Workspace, only: Path | None = None) -> None:
        self.folder = global_path(workspace) / "projects"
        self.machine, self._home = machine_mark(workspace.home), workspace.home
        self.cards: list[Card] = []
        self.broken: set[Path] = set()
        stem = path_hash(only) if only else "*"
        for file in sorted(self.folder.glob(f"{stem}.y*ml")):
            try:
                self.cards.append(read_card(file))
            except UnreadableError as error:
                self.broken.add(file)
                workspace.warn(f"{error} The card is skipped, and left as it is.")
        self._by_path = {paths.on_disk(card.folder): card for card in self.cards if card.values.get("path")}

    def file_for(self, folder: Path) -> Path:
        return self.folder / f"{path_hash(folder)}.yaml"

    def card_at(self, folder: Path) -> Card | None:
        return self._by_path.get(folder)

    def match(self, projects: list[Project]) -> dict[Path, Card]:
        """Each project's card, following those that have moved."""
        paths = {project.path for project in projects}
        # Another machine's card has not moved, though its path leads nowhere here.
        ours = {p: card for p, card in self._by_path.items() if p in paths or not self.is_shared(card)}
        return follow(ours, projects)

    def is_shared(self, card: Card) -> bool:
        """Whether another machine has the project at the card's path."""
        return any(other != self.machine for other in card.machines)

    def is_elsewhere(self, card: Card) -> bool:
        """Whether its project is on another machine, and so is not missing from this one."""
        if not card.is_gone:
            return False
        if card.machines:
            return self.is_shared(card)
        # An earlier version's card. Its path tells, if it is of another system or another home folder.
        if not card.folder.is_absolute():
            return PureWindowsPath(card.folder).is_absolute() or str(card.folder).startswith("\\")
        is_at_home = self._home is not None and card.folder.is_relative_to(self._home)
        return not is_at_home and not os.path.isdir(Path(*card.folder.parts[:_PARTS_OF_A_HOME]))


def first_commits(project: Project) -> list[str]:
    """Marks that every full clone shares, made as those of a repository's first recorded commit are."""
    listed = git.run(project.path, "--git-dir=.git", "rev-list", "--max-parents=0", "HEAD", "--")
    return [f"git-{digest(commit)[:MARK_LENGTH]}" for commit in (listed or "").split()]


def groups(cards: list[CardValues]) -> list[list[CardValues]]:
    """Each project's cards. Two clones on one machine stay two projects."""
    found: list[list[CardValues]] = []
    by_clue: dict[str, list[list[CardValues]]] = defaultdict(list)
    for card in sorted(cards, key=lambda card: (bool(card.get("missing_since")), str(card.get("path")))):
        clues = _clues(card)
        near = [group for clue in clues for group in by_clue[clue] if _fits(card, group)]
        group = max(near, key=lambda group: _name(group[0]) == _name(card), default=None)
        if group is None:
            found.append(group := [])
        group.append(card)
        for clue in clues:
            by_clue[clue].append(group)
    return found


def are_twins(first: CardValues, second: CardValues) -> bool:
    return _is_same(first, second) and _may_be_apart(first, second)


def freshest(group: list[CardValues]) -> CardValues:
    """The same on every machine."""
    return max(group, key=lambda card: (not card.get("missing_since"), str(card.get("last_modified") or "")))


def _clues(card: CardValues) -> list[str]:
    return [*sorted(_origins(card) | _history(card)), f"name {_name(card)}", f"path {card.get('path')}"]


def _fits(card: CardValues, group: list[CardValues]) -> bool:
    if any(card.get("path") and card["path"] == other.get("path") for other in group):
        return True  # a copy that a sync left after a conflict
    return all(_may_be_apart(card, other) for other in group) and any(
        _is_same(card, other) for other in group
    )


def _may_be_apart(first: CardValues, second: CardValues) -> bool:
    """Whether they can be of two machines. A card from before machines were recorded names none."""
    ours, theirs = set(listed_under(first, "machines")), set(listed_under(second, "machines"))
    if ours and theirs:
        return ours.isdisjoint(theirs)
    return bool(ours or theirs) and _home_of(first) != _home_of(second)


def _home_of(card: CardValues) -> list[str]:
    """Enough of the path to tell `/home/me` from `/Users/me`."""
    return str(card.get("path")).replace("\\", "/").split("/")[:3]


def _is_same(first: CardValues, second: CardValues) -> bool:
    if _origins(first) & _origins(second):
        return True
    has_same_name = _name(first) == _name(second)
    if _history(first) & _history(second):
        # Projects that were cloned from one template share a history too, but not an origin.
        return has_same_name or not (_origins(first) and _origins(second))
    return has_same_name and not (_history(first) and _history(second))


def _name(card: CardValues) -> str:
    detected = card.get("detected")
    return str((detected if isinstance(detected, dict) else card).get("name")).casefold()


def _origins(card: CardValues) -> set[str]:
    return {mark for mark in listed_under(card, "fingerprints") if mark.startswith("origin-")}


def _history(card: CardValues) -> set[str]:
    marks = [*listed_under(card, "fingerprints"), *listed_under(card, "first_commits")]
    return {mark for mark in marks if mark.startswith("git-")}
