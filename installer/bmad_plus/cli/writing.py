"""`memory add`, `memory archive` and `memory handoff`."""

from collections.abc import Callable

import click

from bmad_plus import files
from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.cli.options import Function
from bmad_plus.memory import add as adding
from bmad_plus.memory import handoff as handoffs
from bmad_plus.notes.entry import Entry
from bmad_plus.notes.secrets import masked
from bmad_plus.notes.store import Store
from bmad_plus.text import shorten


def _named(console: Console, entry: Entry) -> str:
    return f'"{shorten(masked(entry).title, 80)}" ({entry.id}, {console.path(entry.place)})'


def _field(value: str) -> tuple[str, str]:
    name, separator, content = options.text(value).partition("=")
    if not separator:
        raise click.BadParameter("Write it as NAME=VALUE.")
    return name, content


@options.command('bmad-plus memory add lesson "Pin the base image" --field "Impact=Builds broke"')
@click.argument("kind", type=click.Choice(list(adding.FIELDS), case_sensitive=False))
@click.argument("title", type=options.text)
@click.option(
    "--body", type=options.text, default="", help="Free text, or `-` to read it from standard input."
)
@click.option(
    "--field", "fields", type=_field, multiple=True, metavar="NAME=VALUE", help="A field. Repeatable."
)
@click.option("--supersedes", type=options.text, metavar="ENTRY", help="The entry that this one replaces.")
@options.allow_secret
@options.dry_run
def add(
    console: Console,
    kind: str,
    title: str,
    body: str,
    fields: tuple[tuple[str, str], ...],
    supersedes: str | None,
    allow_secret: bool,
    dry_run: bool,
) -> None:
    """Add a dated decision, lesson or pattern.

    \b
    The usual fields:
      decision  Context, Decision, Rationale, Consequences, Status
      lesson    Context, Impact, Lesson
      pattern   Problem, Shape, Trade-off, Status
    """
    workspace = console.project()
    if body == "-":
        body = files.decode(options.read_input("-"), "Standard input").text
    added = adding.add(
        Store(workspace), adding.Draft(kind, title, body, fields, supersedes, allow_secret), dry_run
    )
    console.data(added.as_json())
    verb = "Already there:" if not added.is_new else "Would add" if dry_run else "Added"
    console.say(f"{verb} {_named(console, added.entry)}.")
    if added.superseded:
        console.say(f"It supersedes {_named(console, added.superseded)}.")
    for other in added.similar:
        console.say(f"A similar entry exists: {_named(console, other)}.", "yellow")


@options.command('bmad-plus memory archive "Sessions live in Redis"')
@click.argument("entry", type=options.text)
def archive(console: Console, entry: str) -> None:
    """Mark an entry [ARCHIVED] and move it to the end of its file."""
    found, is_done_now = adding.archive(Store(console.project()), entry)
    console.data({"entry": masked(found).as_json(), "archived": is_done_now})
    console.say(f"{'Archived' if is_done_now else 'Already archived:'} {_named(console, found)}.")


def _items(flag: str, description: str) -> Callable[[Function], Function]:
    return click.option(flag, type=options.text, multiple=True, help=description)


@options.command('bmad-plus memory handoff "checkout retries" --tested "Charges retry" --next "Refunds"')
@click.argument("topic", type=options.text)
@_items("--changed", "Something that changed.")
@_items("--developed", "Work that is written, but not tested.")
@_items("--tested", "Work that was tested, and how.")
@_items("--released", "Work that has shipped.")
@_items("--pending", "Work that is waiting.")
@_items("--decision", "A decision that was made.")
@_items("--question", "An open question.")
@_items("--next", "A next step. The first is where the next session starts.")
@click.option("--focus", type=options.text, help="The new Current Focus. The old one moves to the handoff.")
@click.option("--agent", type=options.text, default="Zecher", help="Who writes it. Default: Zecher.")
@options.allow_secret
@options.dry_run
def handoff(
    console: Console,
    topic: str,
    focus: str | None,
    agent: str,
    allow_secret: bool,
    dry_run: bool,
    **items: tuple[str, ...],
) -> None:
    """Write the session's handoff, and update context.md.

    Repeat a flag for each item. Files modified come from git.
    """
    report = handoffs.Report(
        topic,
        changed=list(items["changed"]),
        states={state: list(items[state]) for state in handoffs.STATES},
        decisions=list(items["decision"]),
        questions=list(items["question"]),
        next_steps=list(items["next"]),
        focus=focus,
        agent=agent,
        allow_secret=allow_secret,
    )
    written = handoffs.write(Store(console.project()), report, dry_run)
    console.data({**written._asdict(), "dryRun": dry_run})
    wrote, updated = ("Would write", "update") if dry_run else ("Wrote", "updated")
    others = ", ".join(map(console.path, written.updated))
    console.say(f"{wrote} {console.path(written.file)}, and {updated} {others}.")
    if dry_run:
        console.say(f"\n{written.text.rstrip()}")
