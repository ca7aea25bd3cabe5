"""`memory handoff`."""

from collections.abc import Callable

import click

from bmad_plus.cli.ui import options
from bmad_plus.cli.ui.console import Console
from bmad_plus.cli.ui.options import Function
from bmad_plus.memory import Memory
from bmad_plus.workflows import handoff as handoffs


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
    written = Memory(console.project()).handoff(report, dry_run)
    console.data({**written._asdict(), "dryRun": dry_run})
    wrote, updated = ("Would write", "update") if dry_run else ("Wrote", "updated")
    others = ", ".join(map(console.path, written.updated))
    console.say(f"{wrote} {console.path(written.file)}, and {updated} {others}.")
    if dry_run:
        console.say(f"\n{written.text.rstrip()}")
