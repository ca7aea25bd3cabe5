"""`memory import`."""

from typing import Any

import click

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import plural, shorten
from bmad_plus.cli import options, prompts
from bmad_plus.cli.commands.memory import open_memory, type_option
from bmad_plus.cli.console import Console
from bmad_plus.cli.show_notes import show_entry
from bmad_plus.memory import importing
from bmad_plus.memory.importing import Copy, Import
from bmad_plus.sources.config import TYPES

_SHOWN_WHOLE = 20


@options.command("bmad-plus memory import ~/notes/deploys.md --only 3fa1c2d9b7", name="import")
@click.argument("path", type=click.Path())
@click.option("--only", multiple=True, metavar="ID,...", help="Import these entries, without asking.")
@type_option(TYPES, "File them all as this type.")
@options.allow_secret
@options.yes
@options.dry_run
def import_entries(
    console: Console, path: str, only: tuple[str, ...], yes: bool, dry_run: bool, **given: Any
) -> None:
    """Copy entries into the project's own notes, once you have seen them.

    PATH is a source, any Markdown file or folder, or a file that `memory export` wrote. Dates and statuses
    are kept, and a second run adds nothing.
    """
    memory, ids = open_memory(console), options.comma_list(only)
    found = importing.prepare(memory, path, ids, **given)
    _report_left_out(console, found)
    has_consent = yes or bool(ids)
    if not has_consent and len(found.copies) <= _SHOWN_WHOLE:
        for copy in found.copies:
            show_entry(console, copy.entry)
            console.say()
    elif found.copies:
        rows = [(e.id, e.type, e.date or "", e.status or "", shorten(e.title, 70)) for e, *_ in found.copies]
        console.table(("Id", "Type", "Date", "Status", "Title"), rows)
    imported = []
    if not found.copies:
        console.say("Nothing to import.")
    elif dry_run:
        console.say(f"Would import {plural(len(found.copies), 'entry')}.")
    else:
        imported = importing.apply(memory, found.copies if has_consent else _chosen(console, found))
        targets = ", ".join(sorted({console.path(copy.target) for copy in imported}))
        console.say(f"Imported {plural(len(imported), 'entry')}{targets and f' into {targets}'}.", "bold")
    console.data(found.as_json(imported) | {"dryRun": dry_run})


def _report_left_out(console: Console, found: Import) -> None:
    remedy = "Remove it there, or pass --allow-secret if it is not one."
    if found.with_secrets and not found.copies and not found.present:
        raise BmadError(
            f"Nothing was imported: {found.with_secrets[0].place} holds a likely secret. {remedy}"
        )
    for entry in found.with_secrets:
        console.warn(f"{entry.place} holds a likely secret, so it is left out. {remedy}")
    if found.present:
        console.say(f"Already in the notes: {plural(len(found.present), 'entry')}.", "dim")


def _chosen(console: Console, found: Import) -> list[Copy]:
    if not console.can_ask:
        console.say("--only ID,ID imports some of them.")
    if not console.can_ask or len(found.copies) == 1:
        prompts.require_consent(console, "Import it? Your team will see it.", found.as_json([]))
        return found.copies
    labels = {copy.entry.id: shorten(copy.entry.title, 70) for copy in found.copies}
    ticked = prompts.tick("Which should your team see?", labels, ())
    return [copy for copy in found.copies if copy.entry.id in ticked]
