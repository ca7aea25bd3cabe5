"""`pack add`."""

import click

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import plural, shorten
from bmad_plus.cli import options, prompts, setup, show_packs, show_plan
from bmad_plus.cli.console import Console
from bmad_plus.install import pack_operations
from bmad_plus.install.plan import check_writable
from bmad_plus.packs import address
from bmad_plus.packs.discovery import EVERY, Offer
from bmad_plus.packs.pack import TemplateAnswers

_LONGEST_DESCRIPTION = 60


@options.command(
    "bmad-plus pack add anthropics/skills --skill skill-creator\nbmad-plus pack add ../team-rules -y"
)
@click.argument("source")
@click.option(
    "--skill",
    "skills",
    multiple=True,
    metavar="NAME",
    help="A skill of the source, or '*' for all. Repeatable.",
)
@click.option("--ref", metavar="REF", help="A branch to follow, or a tag or commit to stay at.")
@show_packs.data
@setup.tools("Assistants to add, by comma, or `all`. Default: the project's, else those found.")
@click.option(
    "--adopt", is_flag=True, help="Take over a folder of that name. Its differences become your edits."
)
@show_packs.is_global
@options.yes
@options.dry_run
def add(
    console: Console,
    source: str,
    skills: tuple[str, ...],
    ref: str | None,
    answers: dict[str, str],
    tools: list[str] | None,
    adopt: bool,
    is_global: bool,
    yes: bool,
    dry_run: bool,
) -> None:
    """Install a skill or a team's pack, after showing what it brings.

    SOURCE is a folder, a git URL, owner/repo or a GitHub folder's URL, and may end in #REF.
    """
    target = show_packs.target(console, is_global, may_be_new=True)
    asked = TemplateAnswers(answers, can_ask=console.can_ask and not yes)

    def choose(offered: list[Offer]) -> list[str]:
        return options.comma_list(skills) or _ask(offered, asked.can_ask)

    planned = pack_operations.plan_add(target, address.parse(source, ref), choose, asked, tools, adopt)
    if dry_run or not yes:
        check_writable(planned.plan)
    names = [review.pack.name for review in planned.reviews]
    subject = names[0] if len(names) == 1 else plural(len(names), "pack")
    show_packs.preview(console, planned.reviews, planned.plan, is_agreed=yes and not dry_run)
    if not dry_run:
        if planned.plan.is_changed and not yes:
            preview, text = show_packs.packs_json(planned, True), show_plan.diff(planned.plan)
            prompts.require_consent(console, f"Add {subject}?", preview, text)
        planned = pack_operations.carry_out(planned, has_waited=not yes)
    if not planned.plan.is_changed:
        console.say("Already added, and up to date.", "bold")
    elif dry_run:
        console.say(f"Would add {subject}.", "bold")
    else:
        show_packs.say_done(console, target, f"Added {subject}")
    console.data(show_packs.packs_json(planned, dry_run))
    options.fail_if(planned.plan.conflicts)


def _ask(offered: list[Offer], can_ask: bool) -> list[str]:
    if len(offered) == 1:
        return [EVERY]
    if not can_ask:
        names = ", ".join(offer.name for offer in offered)
        raise BmadError(
            f"The source has {len(offered)} skills. Choose with --skill NAME, or --skill '*': {names}."
        )
    labels = {
        offer.folder or offer.name: f"{offer.name}  {shorten(offer.description, _LONGEST_DESCRIPTION)}"
        for offer in offered
    }
    ticked = prompts.tick("Which skills?", labels, ())
    if not ticked:
        raise BmadError("No skill was ticked, so nothing was changed.")
    return ticked
