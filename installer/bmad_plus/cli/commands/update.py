"""`update`, for one project or for all that are indexed."""

from collections import Counter
from typing import Any

import click

from bmad_plus.base.errors import BmadError, explain
from bmad_plus.base.text import plural
from bmad_plus.cli import options, prompts, setup, show_notes, show_plan
from bmad_plus.cli.console import Console, tilde
from bmad_plus.install import operations
from bmad_plus.install.plan import InstallPlan
from bmad_plus.install.target import InstallTarget, indexed_projects
from bmad_plus.install.wanted import Request
from bmad_plus.packs.builtin import MEMORY_PACK

_ADDED_PACKS = "Added packs were not fetched: `bmad-plus {}` does that."


@options.command("bmad-plus update --diff\nbmad-plus update --all -y")
@setup.choices
@click.option("--all", "everywhere", is_flag=True, help="Update every indexed project that has this tool.")
@click.option("--diff", is_flag=True, help="Show the changes as a diff, and change nothing.")
@click.option("--check", is_flag=True, help="Change nothing, and exit 1 if anything is pending.")
@options.node_language
@options.yes
@options.dry_run
def update(
    console: Console, everywhere: bool, diff: bool, check: bool, yes: bool, dry_run: bool, **choices: Any
) -> None:
    """Bring the packs up to this version, merging your edits.

    On a conflict your file stays as it is, and the exit code is 1 until `resolve` settles it.
    """
    request, dry_run = Request(**choices), dry_run or diff or check
    if everywhere:
        results = _update_all(console, request, dry_run, yes, diff)
        options.fail_if(any(r.get("error") or r["conflicts"] or (check and r["changed"]) for r in results))
        return
    workspace = console.project()
    outcome = operations.update(InstallTarget(workspace), request, dry_run)
    if outcome.is_changed:
        console.say(f"{'Would update' if dry_run else 'Updated'} {tilde(workspace, workspace.root)}:", "bold")
    elif outcome.new.is_empty:
        console.tell(
            "There is nothing of ours to update: the Node tool set this project up, without the memory pack. "
            "`bmad-plus install` adds it."
        )
    elif not outcome.conflicts:
        console.say("Up to date.", "bold")
    show_plan.show(console, outcome, in_full=True, dry_run=dry_run)
    if outcome.is_changed and MEMORY_PACK in outcome.new.packs:
        from bmad_plus.memory import manage_sources  # loads the catalogue

        show_notes.offer_sources(console, workspace, manage_sources.suggested(workspace))
    if outcome.new.added:
        console.say(_ADDED_PACKS.format("pack update"))
    if request.hooks or request.mcp:
        setup.say_approvals(console, outcome)
    console.data(_report(console, outcome, dry_run, diff))
    options.fail_if(outcome.conflicts or (check and outcome.is_changed))


def _report(console: Console, outcome: InstallPlan, dry_run: bool, diff: bool) -> dict[str, object]:
    """Return the outcome as JSON. With `diff`, also print the diff and include it."""
    described = show_plan.plan_json(outcome, dry_run)
    if diff:
        described["diff"] = text = show_plan.diff(outcome)
        console.diff(text)
    return described


def _update_all(
    console: Console, request: Request, dry_run: bool, yes: bool, diff: bool
) -> list[dict[str, object]]:
    projects = indexed_projects(console.workspace())
    if not projects:
        console.say("No indexed project has this tool installed. `bmad-plus scan PATH` indexes projects.")
    must_ask = not (dry_run or yes)
    results = [_update_one(console, project, request, dry_run or must_ask, diff) for project in projects]
    if must_ask and (pending := sum(bool(result["changed"]) for result in results)):
        prompts.require_consent(console, f"Update {plural(pending, 'project')}?", {"projects": results})
        results = [_update_one(console, project, request, False, diff) for project in projects]
    if any((project.root / project.records).is_dir() for project in projects):
        console.say(_ADDED_PACKS.format("pack update --all"))
    console.data({"projects": results})
    return results


def _update_one(
    console: Console, target: InstallTarget, request: Request, dry_run: bool, diff: bool
) -> dict[str, object]:
    place = f"{tilde(target.workspace, target.root)}: "
    try:
        outcome = operations.update(target, request, dry_run)
    except (BmadError, OSError) as error:
        console.parts((place, ""), (f"failed. {explain(error)}", "red"))
        return {"project": str(target.root), "changed": False, "conflicts": [], "error": explain(error)}
    actions = Counter(item.action for item in outcome.items if item.path != outcome.target.manifest)
    details = ", ".join(f"{count} {action}" for action, count in actions.items())
    if outcome.conflicts:
        state = "needs `bmad-plus resolve`"
    elif outcome.is_changed:
        state = "would be updated" if dry_run else "updated"
    else:
        state = "up to date"
    console.parts(
        (place, ""), (state, "red" if outcome.conflicts else "green"), (details and f" ({details})", "dim")
    )
    return _report(console, outcome, dry_run, diff)
