"""`memory edit`."""

from typing import Any

import click

from bmad_plus.base import atomic, files
from bmad_plus.base.errors import BmadError, explain
from bmad_plus.cli import options, prompts
from bmad_plus.cli.commands.memory import entry_argument, open_memory
from bmad_plus.cli.console import Console, difference, piped_text
from bmad_plus.cli.show_notes import named, say_guard
from bmad_plus.memory.edit import Correction, Edited, open_draft
from bmad_plus.memory.edit import edit as edit_entry
from bmad_plus.memory.memory import Memory
from bmad_plus.memory.typed_paths import warn_of_absent


@options.command('bmad-plus memory edit "base image" --field "Impact=Builds broke twice" --pin')
@entry_argument
@click.option("--title", type=options.text, help="A new title. The entry's id changes with it.")
@click.option("--body", type=options.text, help="New free text, or `-` to read it from standard input.")
@click.option(
    "--field",
    "fields",
    type=options.field,
    multiple=True,
    metavar="NAME=VALUE",
    help="Set a field, or remove it with an empty value. Repeatable.",
)
@options.texts("--files", "The files that it is about, in place of the old ones. Repeatable.", "PATH")
@options.texts("--keywords", "Other words to find it by, in place of the old ones.", "WORDS")
@click.option("--pin/--no-pin", "is_pinned", default=None, help="Show it in every brief, or stop doing so.")
@options.guard_fields
@options.allow_secret
@options.dry_run
def edit(console: Console, entry: str, body: str | None, dry_run: bool, **given: Any) -> None:
    """Correct an entry. With no flag, it opens in your editor."""
    parts = {name: value for name, value in given.items() if value != ()}  # a repeatable flag may be absent
    correction = Correction(body=piped_text() if body == "-" else body, **parts)
    if correction.is_empty and (dry_run or not prompts.has_editor(console)):
        raise click.UsageError(
            "Say what to change, with --title, --body, --field, --files, --keywords, --pin or the like. "
            "The editor needs a terminal or $EDITOR, and cannot go with --dry-run."
        )
    memory = open_memory(console)
    if correction.is_empty:
        edited = _in_the_editor(console, memory, entry, correction.allow_secret)
    else:
        edited = edit_entry(memory, entry, correction, dry_run)
    console.data(edited.as_json() | {"dryRun": dry_run})
    if edited.is_changed:
        console.diff(difference(f"{edited.previous.text}\n", f"{edited.entry.text}\n", "Before", "After"))
        console.say(f"{'Would edit' if dry_run else 'Edited'} {named(console, edited.entry)}.")
    else:
        console.say(f"Nothing to change in {named(console, edited.entry)}.")
    if edited.entry.id != edited.previous.id:
        verb = "would be" if dry_run else "is now"
        console.say(f"Its id {verb} {edited.entry.id}, in place of {edited.previous.id}.")
    if edited.earlier_text:
        console.say(f"The earlier text is kept in {console.path(edited.earlier_text)}", "dim")
    if edited.changes_a_guard:
        say_guard(console, memory.workspace, edited.entry, edited.trial)
    warn_of_absent(memory.workspace, correction.files or ())


def _in_the_editor(console: Console, memory: Memory, wanted: str, allow_secret: bool) -> Edited:
    entry_id, opened_on, name = open_draft(memory, wanted)
    draft = memory.workspace.root / name
    try:
        prompts.open_editor(memory.workspace, draft)
        text = files.read_text(draft, files.INPUT_LIMIT) or ""
        correction = Correction(text=text, opened_on=opened_on, allow_secret=allow_secret)
        edited = edit_entry(memory, entry_id, correction)
    except (BmadError, OSError) as error:
        raise BmadError(
            f"{explain(error)}\nYour text is kept in {console.path(name)}. "
            "The same command opens it again, unless the entry has changed."
        ) from None
    atomic.remove(draft)
    return edited
