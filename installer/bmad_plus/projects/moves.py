"""Tell which card belongs to which project, when projects have moved or swapped places."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base.text import words
from bmad_plus.projects.card import Card
from bmad_plus.projects.overview import stack_text
from bmad_plus.projects.project import Project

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


def _history(marks: list[str]) -> set[str]:
    return {mark for mark in marks if mark.startswith("git-")}


def _is_another(card: Card, project: Project) -> bool:
    known = _history(card.fingerprints)
    return bool(known) and known.isdisjoint(project.fingerprints)


def _likeness(card: Card, project: Project) -> int:
    """How surely the card describes this project."""
    if not card.fingerprints:
        return _BARELY_ALIKE if _fits_node_card(card, project) else _UNLIKE
    shared = [mark for mark in card.fingerprints if mark in project.fingerprints]
    if _history(shared):
        return _SAME_HISTORY + len(shared)
    if _history(card.fingerprints) or len(shared) < _FEWEST_MARKS_WITHOUT_HISTORY:
        return _UNLIKE
    return len(shared)


def _fits_node_card(card: Card, project: Project) -> bool:
    """The Node tool's cards have little more than a name. A missing parent may be an unmounted disk."""
    stack = set(words(stack_text(card.values.get("stack")))) - {"unknown"}
    is_nearby = card.folder.parent.is_dir() or card.folder.parent.name == project.path.parent.name
    return is_nearby and (not stack or not stack.isdisjoint(words(project.stack)))
