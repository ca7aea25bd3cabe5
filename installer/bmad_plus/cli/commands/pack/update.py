"""`pack update`, for one project or for all on this machine."""

import click

from bmad_plus.base import programs
from bmad_plus.base.text import inline, plural
from bmad_plus.cli import options, prompts, show_packs, show_plan
from bmad_plus.cli.console import Console, tilde
from bmad_plus.install import pack_operations
from bmad_plus.install.pack_operations import PackUpdate, UpdateRequest
from bmad_plus.install.target import pack_projects
from bmad_plus.packs import address
from bmad_plus.packs.pack import TemplateAnswers


@options.command("bmad-plus pack update --check\nbmad-plus pack update team-rules --ref v2 -y")
@click.argument("name", required=False)
@click.option("--ref", metavar="REF", help="Move to this branch, tag or commit.")
@show_packs.data
@click.option("--check", is_flag=True, help="Change nothing, and exit 1 if a pack is behind.")
@click.option("--diff", is_flag=True, help="Show the incoming text as a diff, and change nothing.")
@click.option("--all", "everywhere", is_flag=True, help="Update the packs of every project on this machine.")
@show_packs.is_global
@options.yes
@options.dry_run
def update(
    console: Console,
    name: str | None,
    ref: str | None,
    answers: dict[str, str],
    check: bool,
    diff: bool,
    everywhere: bool,
    is_global: bool,
    yes: bool,
    dry_run: bool,
) -> None:
    """Fetch the added packs, or the one named, and merge your edits.

    A branch is followed. A tag or a commit stays until you give --ref.
    """
    dry_run, here = dry_run or check or diff, show_packs.target(console, is_global)
    asked = TemplateAnswers(answers, can_ask=console.can_ask and not (yes or check))
    request = UpdateRequest(name, address.check_ref(ref or ""), asked, everywhere)
    targets = pack_projects(here.workspace) if everywhere else []
    targets += [here] if is_global or not everywhere else []
    updates = pack_operations.plan_updates(targets, request, here.workspace.env)

    def as_json(dry_run: bool) -> dict[str, object]:
        if everywhere:
            return {"projects": [_update_json(one, dry_run, diff) for one in updates]}
        return _update_json(updates[0] if updates else PackUpdate(here), dry_run, diff)

    for one in updates:
        if one.planned and (one.is_changed or one.planned.plan.items):
            show_packs.preview(console, one.news, one.planned.plan, is_agreed=yes and not dry_run)
            if diff:
                console.diff(show_plan.diff(one.planned.plan))
        for origin, name in one.new_skills:
            command = one.target.advice(f"`bmad-plus pack add {programs.quoted(origin)} --skill {name}`")
            place = f"{tilde(here.workspace, one.target.root)}: " if everywhere else ""
            console.say(inline(f"{place}The origin has a new skill, {name}. {command} adds it."), "yellow")
        for error in one.errors:
            _warn(console, one, error)
    pending = sum(one.is_changed for one in updates)
    if pending and not (dry_run or yes):
        question = f"Update {plural(pending, 'project')}?" if everywhere else "Update?"
        text = "".join(show_plan.diff(one.planned.plan) for one in updates if one.planned)
        prompts.require_consent(console, question, as_json(dry_run=True), text)
    for one in [] if dry_run else updates:
        if failure := pack_operations.carry_out_update(one):
            _warn(console, one, failure)
    has_failed, is_behind = any(one.has_failed for one in updates), any(one.is_behind for one in updates)
    if not updates:
        console.say(here.advice("No added pack is there to update. `bmad-plus pack add SOURCE` adds one."))
    elif not dry_run and any(one.is_changed for one in updates):
        show_packs.say_done(console, here, "Updated")
    elif not has_failed:
        console.say("An update is waiting." if is_behind else "Up to date.", "bold")
    console.data(as_json(dry_run))
    options.fail_if(has_failed or (check and is_behind))


def _warn(console: Console, update: PackUpdate, error: str) -> None:
    console.warn(f"{tilde(update.target.workspace, update.target.root)}: {error}")


def _update_json(update: PackUpdate, dry_run: bool, diff: bool) -> dict[str, object]:
    failure = {"error": " ".join(update.errors)} if update.errors else {}
    if update.planned is None:
        return {"project": str(update.target.root), "changed": False, "conflicts": [], **failure}
    text = {"diff": show_plan.diff(update.planned.plan)} if diff else {}
    new = [{"name": name, "origin": origin} for origin, name in update.new_skills]
    return {**show_packs.packs_json(update.planned, dry_run), "newSkills": new, **text, **failure}
