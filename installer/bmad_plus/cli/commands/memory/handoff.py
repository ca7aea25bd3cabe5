"""`memory handoff`."""

import click

from bmad_plus.base.text import shorten
from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.memory.handoffs.write import STATES, Report, write
from bmad_plus.memory.memory import Memory
from bmad_plus.notes.handoff import Ending

_CLOSING_FLAGS = {"done": Ending.DONE, "drop": Ending.DROPPED, "answered": Ending.ANSWERED}
_MOST_LISTED, _LONGEST_LISTED = 10, 100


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
def handoff(
    console: Console,
    topic: str | None,
    focus: str | None,
    agent: str,
    allow_secret: bool,
    dry_run: bool,
    **items: tuple[str, ...],
) -> None:
    """Write the session's handoff.

    Repeat a flag for each item. The branch and the files modified come from git. Earlier steps and
    questions stay in the brief until you close them, which needs no TOPIC.
    """
    closes = [(ending, text) for flag, ending in _CLOSING_FLAGS.items() for text in items[flag]]
    if topic is None and not closes:
        raise click.UsageError("Missing argument 'TOPIC'.")
    report = Report(
        topic or "",
        changed=list(items["changed"]),
        states={state: list(items[state]) for state in STATES},
        decisions=list(items["decision"]),
        questions=list(items["question"]),
        next_steps=list(items["next"]),
        focus=focus,
        agent=agent,
        allow_secret=allow_secret,
        closes=closes,
    )
    with Memory(console.project()) as memory:
        written = write(memory, report, dry_run)
    console.data({**written._asdict(), "dryRun": dry_run})
    wrote, updated = ("Would write", "update") if dry_run else ("Wrote", "updated")
    others = "".join(f", and {updated} {console.path(file)}" for file in written.updated)
    console.say(f"{wrote} {console.path(written.file)}{others}.")
    _say_list(console, "Would close:" if dry_run else "Closed:", written.closed)
    _say_list(console, "Still open from earlier, until --done or --drop:", written.carried)
    if dry_run:
        console.say(f"\n{written.text.rstrip()}")


def _say_list(console: Console, heading: str, texts: list[str]) -> None:
    lines = [shorten(text, _LONGEST_LISTED) for text in texts[:_MOST_LISTED]]
    if len(texts) > _MOST_LISTED:
        lines.append(f"and {len(texts) - _MOST_LISTED} more")
    if lines:
        console.say("\n  ".join([heading, *lines]))
