"""List entries, or find one, for showing. Likely secrets are masked, since a model may read them."""

from bmad_plus.evidence import journal, records
from bmad_plus.notes import selection, statuses
from bmad_plus.notes.entry import Entry, Level
from bmad_plus.notes.secrets import masked
from bmad_plus.notes.store import Store


def listed(
    notes: Store, kind: str | None, status: str | None, since: str | None, with_archived: bool
) -> list[Entry]:
    status = status and (statuses.of_field(status) or status)
    return [
        masked(entry)
        for entry in notes.entries()
        if kind in (None, entry.type)
        and (entry.status == status if status else with_archived or not entry.is_archived)
        and (entry.date or "") >= (since or "")
    ]


def find(notes: Store, wanted: str) -> Entry:
    """Anything that recall can return. Of two with one title, the project's comes before the brain's."""
    entries = notes.entries(with_loose=True)
    matches = selection.matching(entries, wanted)
    if not matches:
        events = (
            journal.as_entry(event, line) for line, event in records.read(notes.workspace, journal.FILE_NAME)
        )
        matches = [event for event in events if event.id == wanted][:1]
    own = [entry for entry in matches if entry.level == Level.PROJECT]
    is_namesake = len({entry.title for entry in matches}) == 1
    return masked(selection.only(own if own and is_namesake else matches, wanted))
