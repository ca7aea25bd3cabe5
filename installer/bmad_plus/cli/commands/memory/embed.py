"""`memory embed`."""

import click

from bmad_plus.base.text import plural
from bmad_plus.cli import options, prompts
from bmad_plus.cli.commands.memory import open_memory
from bmad_plus.cli.console import Console, tilde
from bmad_plus.search.meaning import choice, vectors
from bmad_plus.search.meaning.model import DEFAULT, Download


@options.command("bmad-plus memory embed")
@click.option(
    "--model",
    metavar="NAME|FOLDER",
    help=f"A sentence-embedding model in ONNX form. Default: your last choice, or {DEFAULT}.",
)
@click.option("--off", is_flag=True, help="Go back to searching by words alone.")
@options.yes
def embed(console: Console, model: str | None, off: bool, yes: bool) -> None:
    """Let recall match by meaning too, with a small model that runs on this machine.

    It needs the `semantic` extra. The choice holds for all your projects; run it once in each.
    """
    if off and model is not None:
        raise click.UsageError("Give --model or --off, not both.")
    if off:
        was_on = choice.drop()
        console.data({"model": None, "changed": was_on})
        turned_off = "Recall matches words alone again. The model and the vectors are kept for next time."
        console.say(turned_off if was_on else "Recall already matches words alone.")
        return
    memory, sizes = open_memory(console), []

    def ask(wanted: Download) -> None:
        megabytes = max(wanted.size / 1_000_000, 0.1)
        console.say(f"This downloads {wanted.name} ({megabytes:,.1f} MB) from {wanted.address}")
        console.say(f"into {tilde(memory.workspace, wanted.cache)}. Your notes stay on this machine.")
        if not yes:
            prompts.require_consent(console, "Download it?", {"model": wanted.name, "bytes": wanted.size})
        sizes.append(wanted.size)

    chosen, encoder = choice.choose(memory.workspace, model, ask)
    try:
        done = vectors.fill(memory.whole_catalogue(), chosen.digest, encoder.passage)
    except KeyboardInterrupt:
        console.tell("What is embedded so far is kept. Run `bmad-plus memory embed` to go on.")
        raise
    console.data({"model": chosen.name, "downloadedBytes": sum(sizes)} | done._asdict())
    console.say(f"Embedded {plural(done.embedded, 'new passage')}, of {done.passages:,} in all.")
    console.say(f"Recall now matches by meaning too, with {tilde(memory.workspace, chosen.name)}.")
