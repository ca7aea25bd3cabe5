"""The `pack` commands: install other people's skills, keep them current, and make your own."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from bmad_plus.base import paths, programs
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import inline, plural, shorten
from bmad_plus.cli import options, prompts, setup, show_packs, show_plan
from bmad_plus.cli.console import Console, tilde
from bmad_plus.install import pack_edits, pack_operations, pack_origins
from bmad_plus.install.pack_edits import EditedPack
from bmad_plus.install.pack_operations import PackUpdate, UpdateRequest
from bmad_plus.install.plan import check_writable
from bmad_plus.install.target import pack_projects, personal
from bmad_plus.packs import address, builtin, review
from bmad_plus.packs.discovery import EVERY, Offer
from bmad_plus.packs.pack import TemplateAnswers, prompt_bytes

_LONGEST_DESCRIPTION = 60
_WHICH_HIDES = "In Claude Code the personal one hides the project's; in most others the project's hides it."


def _answers(_context: click.Context, _option: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    pairs = [options.text(pair).partition("=") for pair in given]
    if not all(name and is_split for name, is_split, _ in pairs):
        raise click.BadParameter("Write it as KEY=VALUE.")
    return {name: value for name, _, value in pairs}


_data = click.option(
    "--data",
    "answers",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_answers,
    help="Answer one of the pack's questions. Repeatable.",
)


@options.command(
    "bmad-plus pack add anthropics/skills --skill skill-creator\nbmad-plus pack add ../team-rules -y"
)
@click.argument("source")
@click.option(
    "--skill", multiple=True, metavar="NAME", help="A skill of the source, or '*' for all. Repeatable."
)
@click.option("--ref", metavar="REF", help="A branch to follow, or a tag or commit to stay at.")
@_data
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
    skill: tuple[str, ...],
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
        return options.comma_list(skill) or _ask_skills(offered, asked.can_ask)

    planned = pack_operations.plan_add(target, address.parse(source, ref), choose, asked, tools, adopt)
    if dry_run or not yes:
        check_writable(planned.plan)
    reviews = planned.reviews
    subject = reviews[0].pack.name if len(reviews) == 1 else plural(len(reviews), "pack")
    show_packs.preview(console, reviews, planned.plan, is_agreed=yes and not dry_run)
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


def _ask_skills(offered: list[Offer], can_ask: bool) -> list[str]:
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


@options.command("bmad-plus pack update --check\nbmad-plus pack update team-rules --ref v2 -y")
@click.argument("name", required=False)
@click.option("--ref", metavar="REF", help="Move to this branch, tag or commit.")
@_data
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


@options.command("bmad-plus pack list", name="list")
@show_packs.is_global
def list_packs(console: Console, is_global: bool) -> None:
    """List the packs: their origin, your edits, and what they add to every prompt.

    In a project, your personal skills follow.
    """
    target = show_packs.target(console, is_global)
    found, own, twice = pack_edits.edited_packs(target), [], []
    if target.workspace.home and not target.is_personal:
        try:
            home = personal(target.workspace)
            own, twice = pack_edits.edited_packs(home), pack_edits.namesakes(target, home)
        except BmadError as error:
            console.warn(f"Your personal skills are not listed. {error}")
    console.data(
        {"packs": [*map(_listed_json, found)], "personal": [*map(_listed_json, own)], "hidden": twice}
    )
    if found:
        _show_listed(console, found, "~/" if target.is_personal else "")
    else:
        console.say(target.advice("No pack is installed here. `bmad-plus pack add SOURCE` adds one."))
    if own:
        console.say("\nPersonal, for all your projects:", "bold")
        _show_listed(console, own, "~/")
    for name in twice:
        console.say(
            f"{inline(name)} is both this project's skill and a personal one. {_WHICH_HIDES}", "yellow"
        )


def _listed_json(found: EditedPack) -> dict[str, object]:
    return show_packs.origin_json(found.pack) | {
        "folder": found.pack.folder,
        "edited": [edit.path for edit in found.edits if edit.mine],
        "missing": [edit.path for edit in found.edits if not edit.mine],
    }


def _show_listed(console: Console, found: list[EditedPack], root: str) -> None:
    rows, notes = [], []
    for pack, edits in found:
        edited, cost = sum(bool(edit.mine) for edit in edits), f"{prompt_bytes(pack):,} bytes"
        count = plural(edited, "file") if edited else ""
        rows.append((pack.name, pack.origin, show_packs.version(pack), count, cost))
        notes += [("edited" if edit.mine else "missing", f"{pack.folder}/{edit.path}") for edit in edits]
    console.table(("Name", "Origin", "Commit", "Edited", "Context"), rows)
    if notes:
        console.say()
    for label, path in notes:
        console.row(label, inline(root + path))


@options.command("bmad-plus pack diff team-rules > edits.patch")
@click.argument("name", required=False)
@click.option("--check", is_flag=True, help="Exit 1 if you have edited, added or deleted a file.")
@show_packs.is_global
def diff(console: Console, name: str | None, check: bool, is_global: bool) -> None:
    """Print your edits as a patch that `git apply` takes in the pack's own repository.

    Without NAME, it covers every added pack.
    """
    target = show_packs.target(console, is_global)
    found = [one for one in pack_edits.edited_packs(target, name) if name or one.pack.is_added]
    patches = {one.pack.name: pack_edits.as_patch(target, one) for one in found}
    if len({one.pack.origin for one in found if patches[one.pack.name]}) > 1:
        console.warn("These edits are for several repositories. Name one pack to get a patch that applies.")
    patch = "".join(patches.values())
    console.data({"diff": patch, "packs": [{"name": pack, "diff": text} for pack, text in patches.items()]})
    console.patch(patch)
    options.fail_if(check and any(pack_edits.has_edits(target, one) for one in found))


@options.command("bmad-plus pack remove team-rules")
@click.argument("name")
@show_packs.is_global
@options.yes
@options.dry_run
def remove(console: Console, name: str, is_global: bool, yes: bool, dry_run: bool) -> None:
    """Remove an added pack. Files that you edited or added stay, and so do notes."""
    target = show_packs.target(console, is_global)
    planned = pack_operations.plan_removal(target, name)
    (leaving,) = planned.change.leaving
    if dry_run:
        console.say(f"Would remove {leaving}:", "bold")
    else:
        planned = pack_operations.carry_out(planned)
        show_packs.say_done(console, target, f"Removed {leaving}")
    show_plan.show(console, planned.plan, in_full=dry_run)
    console.data(show_plan.plan_json(planned.plan, dry_run))
    options.fail_if(planned.plan.conflicts)


@options.command("bmad-plus pack new team-rules")
@click.argument("name")
@options.yes
@options.dry_run
def new(console: Console, name: str, yes: bool, dry_run: bool) -> None:
    """Start a pack of your own in the folder NAME. It installs as it stands."""
    folder = Path(os.path.abspath(console.workspace().root / os.path.expanduser(name)))
    created = builtin.create_pack(folder, dry_run)
    console.data({"name": folder.name, "path": str(folder), "dryRun": dry_run, "files": created})
    console.say(f"{'Would create' if dry_run else 'Created'} {name}:", "bold")
    for path in created:
        console.say(f"  {path}")
    if not dry_run:
        console.say(f"Write your conventions in it, then run `bmad-plus pack check {programs.quoted(name)}`.")


@options.command("bmad-plus pack check team-rules")
@click.argument("path", type=click.Path())
@_data
def check(console: Console, path: str, answers: dict[str, str]) -> None:
    """Check a pack before you publish it, and exit 1 on a problem.

    It tries a render, applies the Agent Skills rules, looks for dead links, and shows what users will see.
    """
    asked = TemplateAnswers(answers, pack_origins.context(console.workspace()))
    reviewed = review.check_pack(paths.real(Path(os.path.expanduser(path))), asked)
    problems = sum(len(one.flaws) for one in reviewed)
    console.data({"problems": problems, "packs": [*map(show_packs.review_json, reviewed)]})
    for one in reviewed:
        show_packs.show_review(console, one)
    console.say(f"{plural(problems, 'problem')}." if problems else "No problem found.", "bold")
    options.fail_if(problems)
