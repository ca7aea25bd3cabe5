"""`memory handoff`."""

from typing import Any

import click

from bmad_plus.base.text import first_of, shorten
from bmad_plus.cli import options
from bmad_plus.cli.commands.memory import open_memory
from bmad_plus.cli.console import Console
from bmad_plus.memory.handoffs.write import STATES, Report, write
from bmad_plus.notes.handoff import Ending

_CLOSING_FLAGS = {"done": Ending.DONE, "drop": Ending.DROPPED, "answered": Ending.ANSWERED}


@options.command(
    'bmad-plus memory handoff "checkout retries" --tested "Charges retry" --next "Refunds"\n'
    'bmad-plus memory handoff --done "Refunds"'
)
@click.argument("topic", type=options.text, required=False)
@options.texts("--changed", "Something that changed.")
@options.texts("--developed", "Work that is written, but not tested.")
@options.texts("--tested", "Work that was tested, and how.")
@options.texts("--released", "Work that has shipped.")
@options.texts("--pending", "Work that is waiting.")
@options.texts("--decision", "A decision that was made.")
@options.texts("--question", "An open question.")
@options.texts("--next", "A next step. The first is where the next session starts.")
@options.texts("--done", "Close an earlier step as done. Give enough of its text to be unique.")
@options.texts("--drop", "Close an earlier step that will not be done.")
@options.texts("--answered", "Close an earlier question.")
@click.option("--focus", type=options.text, help="The new current focus. The old one stays in a handoff.")
@click.option("--agent", type=options.text, default="Zecher", help="Who writes it. Default: Zecher.")
@options.allow_secret
@options.dry_run
def handoff(console: Console, topic: str | None, dry_run: bool, **given: Any) -> None:
    """Write the session's handoff.

    Repeat a flag for each item. The branch and the files modified come from git. Earlier steps and
    questions stay in the brief until you close them, which needs no TOPIC.
    """
    closes = [(ending, text) for flag, ending in _CLOSING_FLAGS.items() for text in given.pop(flag)]
    if topic is None and not closes:
        raise click.UsageError("Missing argument 'TOPIC'.")
    states = {state: list(given.pop(state)) for state in STATES}
    changed, decided, asked, steps = (
        list(given.pop(flag)) for flag in ("changed", "decision", "question", "next")
    )
    report = Report(topic or "", changed, states, decided, asked, steps, closes=closes, **given)
    written = write(open_memory(console), report, dry_run)
    console.data({**written._asdict(), "dryRun": dry_run})
    wrote, updated = ("Would write", "update") if dry_run else ("Wrote", "updated")
    others = "".join(f", and {updated} {console.path(file)}" for file in written.updated)
    console.say(f"{wrote} {console.path(written.file)}{others}.")
    _say_list(console, "Would close:" if dry_run else "Closed:", written.closed)
    _say_list(console, "Still open from earlier, until --done or --drop:", written.carried)
    if dry_run:
        console.say(f"\n{written.text.rstrip()}")


def _say_list(console: Console, heading: str, texts: list[str]) -> None:
    if texts:
        console.say("\n  ".join([heading, *(shorten(text, 100) for text in first_of(texts, 10))]))
