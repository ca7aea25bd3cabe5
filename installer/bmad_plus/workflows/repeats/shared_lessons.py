"""Find the entries that another of the user's projects has too, and that the brain lacks."""

from collections import defaultdict
from collections.abc import Iterator

from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain.identity import Index
from bmad_plus.catalogue import fulltext
from bmad_plus.catalogue.catalogue import Catalogue, open_catalogue
from bmad_plus.notes.entry import Entry, Level, NoteType
from bmad_plus.search import similar


def find(catalogue: Catalogue) -> dict[Entry, set[str]]:
    """Each with the names of those projects. Their own entries are never shown."""
    theirs = list(_entries_of_other_projects(catalogue.workspace))
    if not theirs:
        return {}
    profiles = similar.make_profiles([*fulltext.comparable(catalogue), *(entry for _, entry in theirs)])
    project_of = dict(zip(profiles[-len(theirs) :], (name for name, _ in theirs), strict=True))

    def is_ours(profile: similar.Profile) -> bool:
        return profile.entry.level == Level.PROJECT and profile not in project_of

    seen_in, in_brain = defaultdict(set), set()
    for ours, other, _ in similar.pairs(
        profiles, lambda first, second: is_ours(first) and not is_ours(second)
    ):
        if other in project_of:
            seen_in[ours.entry].add(project_of[other])
        else:
            in_brain.add(ours.entry)
    return {
        entry: projects
        for entry, projects in seen_in.items()
        if entry not in in_brain and entry.type != NoteType.OTHER and not entry.is_masked
    }


def _entries_of_other_projects(workspace: Workspace) -> Iterator[tuple[str, Entry]]:
    try:
        index = Index(workspace)
    except BmadError:
        return
    for card in index.cards:
        other = workspace._replace(root=card.folder)
        if (
            card.folder.is_absolute()
            and other.memory.is_dir()
            and other.memory.resolve() != workspace.memory.resolve()
        ):
            with open_catalogue(other, {}, is_quiet=True) as catalogue:
                yield from ((str(card.values.get("name")), entry) for entry in fulltext.comparable(catalogue))
