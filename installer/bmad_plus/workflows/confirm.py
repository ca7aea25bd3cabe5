"""Record that someone checked some entries against the code today."""

from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.notes.entry import Entry
from bmad_plus.notes.fields import REVIEWED
from bmad_plus.workflows import changes, lookup


def confirm(catalogue: Catalogue, wanted: list[str], dry_run: bool) -> list[Entry]:
    today = catalogue.workspace.today.isoformat()
    with catalogue.workspace.locked(unless=dry_run):
        entries = list(dict.fromkeys(lookup.listed(catalogue, name) for name in wanted))
        for entry in entries:
            changes.check_changeable(catalogue, entry)
        if not dry_run:
            due = [entry for entry in entries if entry.reviewed != today]
            changes.apply(catalogue, [changes.setting_field(entry, REVIEWED, today) for entry in due])
        return [catalogue.with_id(entry.id) or entry for entry in entries]
