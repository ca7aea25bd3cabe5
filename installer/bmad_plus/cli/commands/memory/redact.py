"""`memory redact`."""

from pathlib import Path

import click

from bmad_plus.base.text import first_of, inline, plural
from bmad_plus.base.workspace import Workspace
from bmad_plus.cli import options, prompts
from bmad_plus.cli.commands.memory import open_memory
from bmad_plus.cli.console import Console, piped_text, tilde
from bmad_plus.install.target import InstallTarget
from bmad_plus.memory.redact import plan
from bmad_plus.memory.redact.erase import MARK, Secret
from bmad_plus.memory.redact.plan import Action, Occurrence, PlaceKind, Redaction

_HEADINGS = {
    Action.REPLACE: (f"To be replaced by {MARK} in:", "bold"),
    Action.DELETE: ("To be deleted, and made again when needed:", "bold"),
    Action.LEAVE: ("The tool may not edit these. Remove it there yourself:", "yellow"),
    Action.REVIEW: ("These lines or file names only resemble it, and stay. Check them yourself:", "yellow"),
    Action.FAIL: ("These cannot be checked or changed:", "red"),
}
_ADVICE = (
    "Change the secret itself. Git's history still holds it if it was ever committed, as may other branches "
    "and clones, exports outside this project, and your assistant's transcripts."
)


@options.command("bmad-plus memory redact\nbmad-plus memory redact - --yes < leaked.txt")
@click.argument("words", nargs=-1, metavar="[-]")
@options.yes
@options.dry_run
def redact(console: Console, words: tuple[str, ...], yes: bool, dry_run: bool) -> None:
    """Erase a secret from all that the tool wrote.

    It asks for the text without showing it, or reads it from standard input with `-`. It lists the
    places before it changes any. This cannot be undone.
    """
    if words not in ((), ("-",)):
        raise click.UsageError(
            "The text cannot be an argument, which your shell's history keeps. "
            "Give none to be asked for it, or `-` to pipe it in."
        )
    if not words and not console.can_ask:
        raise click.UsageError("There is no terminal to ask on. Pipe the text in, and add `-`.")
    memory = open_memory(console)
    secret = Secret(piped_text() if words else prompts.password("The text to erase:"))
    redaction = plan.prepare(memory, secret)
    _show(console, memory.workspace, redaction)
    is_done = bool(redaction.changes) and not dry_run
    if is_done:
        if not yes:
            prompts.require_consent(console, "Erase it? This cannot be undone.", redaction.as_json(False))
        redaction = plan.redact(memory, secret)
    elif not dry_run:  # the text may have been deleted by hand, or by a run that was cut short
        plan.forget_vectors(memory)
    console.data(redaction.as_json(is_done) | {"advice": _ADVICE, "dryRun": dry_run})
    console.say(_verdict(redaction, is_done), "bold")
    console.say(_ADVICE)
    options.fail_if(any(place.action == Action.FAIL for place in redaction.places))


def _show(console: Console, workspace: Workspace, redaction: Redaction) -> None:
    for action, (heading, style) in _HEADINGS.items():
        if listed := [place for place in redaction.places if place.action == action]:
            console.say(heading, style)
            console.say("".join(f"  {_described(console, workspace, place)}\n" for place in listed))
    if lapsing := redaction.lapsing_receipts:
        console.say(f"{plural(len(lapsing), 'receipt')} will no longer count: {', '.join(lapsing)}.")
    backups = workspace.root / InstallTarget(workspace).backups
    if any(place.path.parent == backups for place in redaction.changes):
        console.say(f"What `undo` brings back will have {MARK} in its place.")


def _described(console: Console, workspace: Workspace, place: Occurrence) -> str:
    if place.problem:
        return place.problem
    path = Path(place.shown)
    if path.is_relative_to(workspace.root):
        name = inline(console.path(path.relative_to(workspace.root).as_posix()))
    else:
        name = inline(tilde(workspace, path))
    if place.lines:
        name += ":" + ", ".join(first_of(place.lines, 8))
    if place.kind == PlaceKind.BRANCH:
        return f"{name} (run this on that branch too; until then, no other branch shows the lesson)"
    if place.kind == PlaceKind.CACHE:
        return f"{name} (the search indexes and pages of all your projects)"
    return f"{name} (its new name)" if place.new_name else name


def _verdict(redaction: Redaction, is_done: bool) -> str:
    if all(place.action == Action.REVIEW for place in redaction.places):
        return "The text was not found. It must match exactly, capitals included."
    if not is_done:
        return "Nothing was changed."
    erased = f"Erased from {plural(len(redaction.changes), 'place')}."
    left = len({place.path for place in redaction.places if not place.is_changed})
    return f"{erased} It may still be in {plural(left, 'file')}, listed above." if left else erased
