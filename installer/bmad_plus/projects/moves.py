"""Tell which card belongs to which project, when projects have moved or swapped places."""

from collections import defaultdict
from pathlib import Path

from bmad_plus.base.text import words
from bmad_plus.projects.card import Card
from bmad_plus.projects.overview import stack_text
from bmad_plus.projects.project import Project


def follow(cards: dict[Path, Card], projects: list[Project]) -> dict[Path, Card]:
    """Cards by the path of their project. They are given by the path that they name."""
    in_place = {project.path: cards[project.path] for project in projects if project.path in cards}
    seekers = [p for p in projects if p.path not in in_place or _is_another(in_place[p.path], p)]
    doubted = {project.path for project in seekers}
    adrift = defaultdict(list)
    for path, card in cards.items():
        if path in doubted or card.is_gone:
            for mark in card.fingerprints or [f"called-{card.folder.name}"]:
                adrift[mark].append(card)
    guesses = [
        (likeness, project.path, card)
        for project in seekers
        for mark in (*project.fingerprints, f"called-{project.path.name}")
        for card in adrift.get(mark, ())
        if (likeness := _likeness(card, project))
    ]
    moved: dict[Path, Card] = {}
    taken = set()
    for _, path, card in sorted(guesses, key=lambda guess: -guess[0]):
        if path not in moved and card.file not in taken:
            moved[path] = card
            taken.add(card.file)
    # A card stays with its path unless its own project was found elsewhere, so no path has two.
    while stuck := [path for path in moved if path in in_place and in_place[path].file not in taken]:
        taken -= {moved.pop(path).file for path in stuck}
    return {path: card for path, card in in_place.items() if card.file not in taken} | moved


def _history(marks: list[str]) -> set[str]:
    return {mark for mark in marks if mark.startswith("git-")}


def _is_another(card: Card, project: Project) -> bool:
    known = _history(card.fingerprints)
    return bool(known) and known.isdisjoint(project.fingerprints)


def _likeness(card: Card, project: Project) -> int:
    """How surely the card describes this project; 0 if it does not."""
    if not card.fingerprints:
        # The Node tool's cards have little more than a name. A missing parent may be an unmounted disk.
        stack = set(words(stack_text(card.values.get("stack")))) - {"unknown"}
        is_nearby = card.folder.parent.is_dir() or card.folder.parent.name == project.path.parent.name
        return is_nearby and (not stack or not stack.isdisjoint(words(project.stack)))
    shared = [mark for mark in card.fingerprints if mark in project.fingerprints]
    if _history(shared):
        return 10 + len(shared)
    return len(shared) if len(shared) >= 2 and not _history(card.fingerprints) else 0
