"""`memory import`."""

import click

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import plural, shorten
from bmad_plus.cli import options, prompts
from bmad_plus.cli.console import Console
from bmad_plus.cli.show_notes import show_entry
from bmad_plus.memory import importing, replies
from bmad_plus.memory.importing import Copy, Import
from bmad_plus.memory.memory import Memory
from bmad_plus.sources.config import TYPES

_SHOWN_WHOLE = 20


@options.command("bmad-plus memory import ~/notes/deploys.md --only 3fa1c2d9b7", name="import")
@click.argument("path", type=click.Path())
@click.option("--only", multiple=True, metavar="ID,...", help="Import these entries, without asking.")
@click.option(
    "--type", "kind", type=click.Choice(TYPES, case_sensitive=False), help="File them all as this type."
)
@options.allow_secret
@options.yes
@options.dry_run
def import_entries(
    console: Console,
    path: str,
    only: tuple[str, ...],
    kind: str | None,
    allow_secret: bool,
    yes: bool,
    dry_run: bool,
) -> None:
    """Copy entries into the project's own notes, once you have seen them.

    PATH is a source, any Markdown file or folder, or a file that `memory export` wrote. Dates and statuses
    are kept, and a second run adds nothing.
    """
    ids = options.comma_list(only)
    with Memory(console.project()) as memory:
        found = importing.prepare(memory, path, ids, kind, allow_secret)
        _report_left_out(console, found)
        has_consent = yes or bool(ids)
        _show(console, found.copies, is_whole=not has_consent and len(found.copies) <= _SHOWN_WHOLE)
        imported = []
        if found.copies and not dry_run:
            chosen = found.copies if has_consent else _chosen(console, found)
            imported = importing.apply(memory, chosen)
    console.data(replies.imported(found, imported) | {"dryRun": dry_run})
    if not found.copies:
        console.say("Nothing to import.")
    elif dry_run:
        console.say(f"Would import {plural(len(found.copies), 'entry')}.")
    else:
        targets = ", ".join(sorted({console.path(copy.target) for copy in imported}))
        console.say(f"Imported {plural(len(imported), 'entry')}{targets and f' into {targets}'}.", "bold")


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


def _show(console: Console, copies: list[Copy], is_whole: bool) -> None:
    if is_whole:
        for copy in copies:
            show_entry(console, copy.entry)
            console.say()
    elif copies:
        rows = [(e.id, e.type, e.date or "", e.status or "", shorten(e.title, 70)) for e, *_ in copies]
        console.table(("Id", "Type", "Date", "Status", "Title"), rows)


def _chosen(console: Console, found: Import) -> list[Copy]:
    if not console.can_ask:
        console.say("--only ID,ID imports some of them.")
    if not console.can_ask or len(found.copies) == 1:
        prompts.require_consent(console, "Import it? Your team will see it.", replies.imported(found, []))
        return found.copies
    labels = {copy.entry.id: shorten(copy.entry.title, 70) for copy in found.copies}
    ticked = prompts.tick("Which should your team see?", labels, ())
    return [copy for copy in found.copies if copy.entry.id in ticked]
