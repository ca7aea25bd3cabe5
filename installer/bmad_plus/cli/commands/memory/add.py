"""`memory add`."""

from typing import Any

import click

from bmad_plus.cli import options
from bmad_plus.cli.commands.memory import open_memory
from bmad_plus.cli.console import Console, piped_text
from bmad_plus.cli.show_notes import named, say_guard
from bmad_plus.memory.add import add as add_entry
from bmad_plus.memory.typed_paths import warn_of_absent
from bmad_plus.notes import compose


@options.command('bmad-plus memory add lesson "Pin the base image" --field "Impact=Builds broke"')
@click.argument("kind", type=click.Choice(list(compose.FIELDS), case_sensitive=False))
@click.argument("title", type=options.text)
@click.option(
    "--body", type=options.text, default="", help="Free text, or `-` to read it from standard input."
)
@click.option(
    "--field", "fields", type=options.field, multiple=True, metavar="NAME=VALUE", help="A field. Repeatable."
)
@options.texts("--files", "A file, folder or glob that it is about. Repeatable.", "PATH")
@options.texts("--keywords", "Other words that someone might ask with.", "WORDS")
@click.option("--pin", "is_pinned", is_flag=True, help="Show it in every brief.")
@click.option("--supersedes", type=options.text, metavar="ENTRY", help="The entry that this one replaces.")
@options.guard_fields
@options.allow_secret
@options.dry_run
def add(console: Console, body: str, dry_run: bool, **given: Any) -> None:
    """Add a dated decision, lesson or pattern.

    \b
    The usual fields:
      decision  Context, Decision, Rationale, Consequences, Status
      lesson    Context, Impact, Lesson
      pattern   Problem, Shape, Trade-off, Status
    """
    memory = open_memory(console)
    draft = compose.Draft(body=piped_text() if body == "-" else body, **given)
    added = add_entry(memory, draft, dry_run)
    console.data(added.as_json() | {"dryRun": dry_run})
    verb = "Would add" if dry_run else "Added"
    console.say(f"{verb if added.is_new else 'Already there:'} {named(console, added.entry)}.")
    warn_of_absent(memory.workspace, draft.files)
    say_guard(console, memory.workspace, added.entry, added.trial)
    if added.superseded:
        console.say(f"It supersedes {named(console, added.superseded)}.")
    for other, _ in added.similar:
        console.say(f"A similar entry exists: {named(console, other)}.", "yellow")
        how = f"add --supersedes {other.id}" if dry_run else f"run: {added.command_to_replace(other)}"
        if other.indexed.branch:
            console.say(f"  It awaits review on branch {other.indexed.branch}, and counts here already.")
        else:
            console.say(f"  If the new one replaces it, {how}")
    if added.guard_advice and not dry_run:
        console.say(added.guard_advice)
