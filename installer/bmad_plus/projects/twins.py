"""Know one project under the paths that it has on several machines.

Each path has a card of its own, so that two machines do not write one file. They are joined when shown.
"""

from collections import defaultdict

from bmad_plus.base import git
from bmad_plus.base.text import digest
from bmad_plus.projects.card import CardValues, listed_under
from bmad_plus.projects.project import MARK_LENGTH, Project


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
