"""Tell which card belongs to which project, after a move and across machines.

Each path has a card of its own, so that two machines never write one file. The cards of one project are
grouped when they are shown. Following a move and grouping both go by `_likeness`.
"""

from collections import defaultdict
from enum import IntEnum
from pathlib import Path

from bmad_plus.base import git, paths
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.text import words
from bmad_plus.base.workspace import Workspace, machine_mark
from bmad_plus.brain.cards import Card, CardValues, Projects, listed_under, read_card
from bmad_plus.brain.detect import global_path, path_hash
from bmad_plus.brain.project import mark
from bmad_plus.brain.stacks import stack_text

_FEWEST_MARKS_WITHOUT_GIT = 2


class _Likeness(IntEnum):
    """The evidence that two cards describe one project, weakest first."""

    NONE = 0
    NAME = 1
    FOLDER = 2
    REPOSITORY = 3


class Index:
    """The cards in the global brain. With `only`, just the card of that folder is read."""

    def __init__(self, workspace: Workspace, only: Path | None = None) -> None:
        self.folder = global_path(workspace) / "projects"
        self.machine = machine_mark(workspace.home)
        self.cards: list[Card] = []
        self.broken: set[Path] = set()
        stem = path_hash(only) if only else "*"
        for file in sorted(self.folder.glob(f"{stem}.y*ml")):
            try:
                self.cards.append(read_card(file))
            except UnreadableError as error:
                self.broken.add(file)
                workspace.warn(f"{error} The card is skipped, and left as it is.")
        self.by_path = {paths.on_disk(card.folder): card for card in self.cards if card.values.get("path")}

    def file_for(self, folder: Path) -> Path:
        return self.folder / f"{path_hash(folder)}.yaml"

    def match(self, projects: Projects) -> dict[Path, Card]:
        """Return each project's card by the project's path, even if the project has moved."""
        in_place = {path: self.by_path[path] for path in projects if path in self.by_path}
        in_doubt = {
            path: found
            for path, found in projects.items()
            if path not in in_place or _is_replaced(in_place[path], found)
        }
        # A card that another machine shares never counts as moved, though its folder is not here.
        orphans = [
            card
            for path, card in self.by_path.items()
            if path in in_doubt or (card.is_gone and not self.is_shared(card))
        ]
        moved = _moves(orphans, in_doubt)
        # A card stays with its path unless its own project was found elsewhere, so no path has two.
        while True:
            taken = {card.file for card in moved.values()}
            staying = {path: card for path, card in in_place.items() if card.file not in taken}
            if staying.keys().isdisjoint(moved):
                return staying | moved
            moved = {path: card for path, card in moved.items() if path not in staying}

    def is_shared(self, card: Card) -> bool:
        """Tell whether another machine has the project at the card's path."""
        return any(other != self.machine for other in card.machines)

    def is_elsewhere(self, card: Card) -> bool:
        """Tell whether the project's folder is not here, but another machine has it."""
        return card.is_gone and self.is_shared(card)


def first_commits(folder: Path) -> list[str]:
    """Return a mark for each root commit, in the form of the `git-` fingerprints. Full clones share them."""
    listed = git.run(folder, "--git-dir=.git", "rev-list", "--max-parents=0", "HEAD", "--") or ""
    return [mark("git", commit.encode()) for commit in listed.split()]


def repository_marks(folder: Path) -> set[str]:
    """Return marks of which a project shares some with its worktrees and clones, even shallow ones."""
    top = git.top_level(folder) or folder
    first = git.run(folder, "rev-list", "--max-parents=0", "HEAD", "--") or ""
    origin = git.run(folder, "config", "remote.origin.url") or ""
    places = [str(top), *first.split(), origin.strip().removeprefix("file://")]
    return {f"{place} {folder.relative_to(top)}" for place in places if place}  # a monorepo holds many


def groups(cards: list[CardValues]) -> list[list[CardValues]]:
    """Group the cards by project. Two clones on one machine stay two projects."""
    found: list[list[CardValues]] = []
    by_clue: dict[str, list[list[CardValues]]] = defaultdict(list)
    for card in sorted(cards, key=lambda card: (bool(card.get("missing_since")), str(card.get("path")))):
        # Only the groups that share a clue are looked at, so that not every pair is compared.
        clues = [*sorted(_marks(card, "origin-", "git-")), f"name {_name(card)}", f"path {card.get('path')}"]
        near = [group for clue in clues for group in by_clue[clue] if _belongs_in(group, card)]
        group = max(near, key=lambda group: _name(group[0]) == _name(card), default=None)
        if group is None:
            found.append(group := [])
        group.append(card)
        for clue in clues:
            by_clue[clue].append(group)
    return found


def are_twins(first: CardValues, second: CardValues) -> bool:
    """Tell whether two cards describe one project on different machines."""
    return _are_of_different_machines(first, second) and _likeness(first, second) is not _Likeness.NONE


def freshest(group: list[CardValues]) -> CardValues:
    """Return the card of the copy that changed last. Every machine picks the same one."""
    return max(group, key=lambda card: (not card.get("missing_since"), str(card.get("last_modified") or "")))


def _likeness(card: CardValues, other: CardValues) -> _Likeness:
    """Return the best evidence that `other` is the project which the card describes."""
    shared, has_same_name = _marks(card) & _marks(other), _name(card) == _name(other)
    if _marks(card, "origin-") & shared:
        return _Likeness.REPOSITORY
    if _marks(card, "git-") & shared:
        # Projects that were cloned from one template share a history too, but not an origin.
        has_other_origin = _marks(card, "origin-") and _marks(other, "origin-")
        is_same_folder = has_same_name or _marks(card, "folder-", "name-") & shared
        return _Likeness.NONE if has_other_origin and not is_same_folder else _Likeness.REPOSITORY
    if _marks(card, "git-") and _marks(other, "git-"):
        return _Likeness.NONE
    if len(shared) >= _FEWEST_MARKS_WITHOUT_GIT and not _marks(card, "git-"):
        return _Likeness.FOLDER
    return _Likeness.NAME if has_same_name else _Likeness.NONE


def _marks(card: CardValues, *kinds: str) -> set[str]:
    """Return a card's fingerprints and first commits: those with these prefixes, or else all."""
    marks = [*listed_under(card, "fingerprints"), *listed_under(card, "first_commits")]
    return {one for one in marks if one.startswith(kinds or "")}


def _name(card: CardValues) -> str:
    """Return the name that the scan found, whatever the user has made of it."""
    detected = card.get("detected")
    return str((detected if isinstance(detected, dict) else card).get("name")).casefold()


def _belongs_in(group: list[CardValues], card: CardValues) -> bool:
    if any(card.get("path") and card["path"] == other.get("path") for other in group):
        return True  # a copy that a sync left after a conflict
    is_apart = all(_are_of_different_machines(card, other) for other in group)
    return is_apart and any(are_twins(card, other) for other in group)


def _are_of_different_machines(first: CardValues, second: CardValues) -> bool:
    ours, theirs = set(listed_under(first, "machines")), set(listed_under(second, "machines"))
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def _is_replaced(card: Card, found: CardValues) -> bool:
    """Tell whether the card's path now holds something other than the repository that it describes."""
    return bool(_marks(card.values, "git-")) and _likeness(card.values, found) < _Likeness.REPOSITORY


def _moves(orphans: list[Card], projects: Projects) -> dict[Path, Card]:
    """Pair cards with the projects that they may describe, the surest pairs first."""
    by_clue, pairs = defaultdict(list), []
    for card in orphans:
        for clue in listed_under(card.values, "fingerprints") or [f"called-{card.folder.name}"]:
            by_clue[clue].append(card)
    for path, found in projects.items():
        clues = (*found["fingerprints"], f"called-{path.name}")
        for card in (card for clue in clues for card in by_clue[clue]):
            shared = _marks(found).intersection(listed_under(card.values, "fingerprints"))
            likeness = _likeness(card.values, found)
            if likeness >= _Likeness.FOLDER or (not shared and _fits_node_card(card, path, found["stack"])):
                pairs.append(((likeness, len(shared)), path, card))
    moved, taken = {}, set()
    for _, path, card in sorted(pairs, key=lambda pair: pair[0], reverse=True):
        if path not in moved and card.file not in taken:
            moved[path] = card
            taken.add(card.file)
    return moved


def _fits_node_card(card: Card, folder: Path, stack: str) -> bool:
    """Tell whether a card of the Node tool, which has no fingerprints, may be that of a folder of its name.

    If the card's parent folder is missing too, the project may only be on a disk that is not mounted.
    """
    known = set(words(stack_text(card.values.get("stack")))) - {"unknown"}
    is_nearby = card.folder.parent.is_dir() or card.folder.parent.name == folder.parent.name
    return is_nearby and (not known or not known.isdisjoint(words(stack)))
