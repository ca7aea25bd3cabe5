"""`memory embed`."""

import click

from bmad_plus.base.text import plural
from bmad_plus.base.workspace import Workspace
from bmad_plus.cli import options, prompts
from bmad_plus.cli.console import Console, tilde
from bmad_plus.memory.memory import Memory
from bmad_plus.search.meaning import choice, vectors
from bmad_plus.search.meaning.model import DEFAULT, Download

_MEGABYTE = 1_000_000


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
    if off:
        if model is not None:
            raise click.UsageError("Give --model or --off, not both.")
        _turn_off(console)
        return
    workspace = console.project()
    sizes = []

    def ask(download: Download) -> None:
        _ask(console, workspace, download, yes)
        sizes.append(download.size)

    chosen, encoder = choice.choose(workspace, model, ask)
    try:
        with Memory(workspace) as memory:
            done = vectors.fill(memory.whole_catalogue(), chosen.digest, encoder.passage)
    except KeyboardInterrupt:
        console.tell("What is embedded so far is kept. Run `bmad-plus memory embed` to go on.")
        raise
    console.data({"model": chosen.name, "downloadedBytes": sum(sizes)} | done._asdict())
    console.say(f"Embedded {plural(done.embedded, 'new passage')}, of {done.passages:,} in all.")
    console.say(f"Recall now matches by meaning too, with {tilde(workspace, chosen.name)}.")


def _ask(console: Console, workspace: Workspace, wanted: Download, yes: bool) -> None:
    size = f"{max(wanted.size / _MEGABYTE, 0.1):,.1f} MB"
    console.say(f"This downloads {wanted.name} ({size}) from {wanted.address}")
    console.say(f"into {tilde(workspace, wanted.cache)}. Your notes stay on this machine.")
    if not yes:
        prompts.require_consent(console, "Download it?", {"model": wanted.name, "bytes": wanted.size})


def _turn_off(console: Console) -> None:
    was_on = choice.drop()
    console.data({"model": None, "changed": was_on})
    if was_on:
        console.say("Recall matches words alone again. The model and the vectors are kept for next time.")
    else:
        console.say("Recall already matches words alone.")
