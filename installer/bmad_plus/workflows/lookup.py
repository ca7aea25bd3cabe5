"""Find the one entry that a user names."""

from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.notes import entry
from bmad_plus.notes.entry import Entry, Level, Shape


def listed(catalogue: Catalogue, wanted: str) -> Entry:
    """One of those that `memory list` shows."""
    return entry.only(catalogue.matching(wanted, lambda entry: entry.shape != Shape.LOOSE), wanted)


def anything(catalogue: Catalogue, wanted: str) -> Entry:
    """Whatever recall can return. Of two with one title, the project's comes before the brain's."""
    matches = catalogue.matching(wanted, lambda _: True)
    if len({entry.id for entry in matches}) == 1:  # a merge can leave an event twice in the journal
        return matches[0]
    own = [entry for entry in matches if entry.level == Level.PROJECT]
    are_namesakes = len({entry.title for entry in matches}) == 1
    return entry.only(own if own and are_namesakes else matches, wanted)
