"""`brain link`."""

import click

from bmad_plus.brain import detect
from bmad_plus.brain.setup import BrainChoice, Identity
from bmad_plus.cli import options, prompts, show_plan
from bmad_plus.cli.console import Console
from bmad_plus.cli.show_plan import chosen_brain, say_brain, warn_if_overruled
from bmad_plus.install import operations
from bmad_plus.install.state import Request


@options.command("bmad-plus brain link ~/work/_brain")
@click.argument("path", required=False, type=click.Path())
@options.no_brain
@options.identity
@options.yes
@options.dry_run
def link(
    console: Console,
    path: str | None,
    no_brain: bool,
    name: str | None,
    lang: str | None,
    yes: bool,
    dry_run: bool,
) -> None:
    """Link the project to a brain.

    Without PATH it asks on a terminal, and otherwise detects one again.
    """
    workspace = console.project()
    request = Request(brain=chosen_brain(workspace, path, no_brain), identity=Identity(name, lang))
    if console.can_ask and not yes:
        request = prompts.complete_brain(console, workspace, request)
    request = request._replace(brain=request.brain or BrainChoice(detect.detect(workspace), False))
    outcome = operations.link_brain(workspace, request, dry_run)
    if dry_run:
        console.say("Would change:", "bold")
    show_plan.show(console, workspace, outcome, in_full=dry_run)
    say_brain(console, workspace, outcome.brain)
    if not dry_run:
        warn_if_overruled(console, workspace, outcome.brain)
    console.data(show_plan.plan_json(workspace, outcome, dry_run) | show_plan.brain_json(outcome))
