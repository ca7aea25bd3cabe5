"""What the `pack` commands share: their flags, and the look before anything changes."""

from collections.abc import Sequence

import click

from bmad_plus.base.workspace import Workspace
from bmad_plus.cli.ui import options, outcomes, reviews
from bmad_plus.cli.ui.console import Console, tilde
from bmad_plus.install.apply import nearest_project
from bmad_plus.install.plan import InstallPlan
from bmad_plus.packs.review import PackReview


def _answers(_context: click.Context, _option: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    answers = {}
    for pair in given:
        name, is_split, value = options.text(pair).partition("=")
        if not (name and is_split):
            raise click.BadParameter("Write it as KEY=VALUE.")
        answers[name] = value
    return answers


data = click.option(
    "--data",
    "answers",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_answers,
    help="Answer one of the pack's questions. Repeatable.",
)


def project(console: Console, must_exist: bool = True) -> Workspace:
    """The nearest project, or this folder: packs need no installation before them."""
    return nearest_project(console.workspace(must_exist=must_exist))


def preview(
    console: Console, workspace: Workspace, reviewed: list[PackReview], plan: InstallPlan, is_agreed: bool
) -> None:
    for review in reviewed:
        reviews.show(console, review)
        console.say()
    heading = "Would change in" if plan.is_changed and not is_agreed else "In"
    if plan.steps:
        console.say(f"{heading} {tilde(workspace, workspace.root)}:", "bold")
    outcomes.show(console, workspace, plan, in_full=not is_agreed, dry_run=not is_agreed)


def as_json(
    workspace: Workspace, reviewed: list[PackReview], plan: InstallPlan, dry_run: bool
) -> dict[str, object]:
    return outcomes.as_json(workspace, plan, dry_run) | {"review": [reviews.as_json(r) for r in reviewed]}
