"""Archive an entry."""

from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.notes.entry import Entry
from bmad_plus.workflows import changes, lookup


def archive(catalogue: Catalogue, wanted: str) -> tuple[Entry, bool]:
    """The entry, and whether this call archived it."""
    with catalogue.workspace.locked():
        entry = lookup.listed(catalogue, wanted)
        if entry.is_archived:
            return entry, False
        changes.apply(catalogue, [changes.archiving(entry)])
        return catalogue.with_id(entry.id) or entry, True
