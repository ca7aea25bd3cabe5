"""`resolve`: settle the conflicts that an update left."""

import click

from bmad_plus.base.errors import BmadError
from bmad_plus.cli import options, prompts, show_packs, show_plan
from bmad_plus.cli.console import Console, difference
from bmad_plus.install import operations
from bmad_plus.install.plan import FileConflict
from bmad_plus.install.target import InstallTarget

_SIDES = ("path", "base", "mine", "theirs")
_CHOICES = {
    "Keep my file, with none of the new changes": "mine",
    "Take the new version, with none of my edits": "theirs",
    "Keep the lines that we both added, mine first": "both",
    "Edit the lines that clash, and merge the rest": "edit",
    "Decide later": None,
}
_WAYS_TO_SETTLE = """\
Settle each with `bmad-plus resolve FILE` and one of these:
  --edit    edit the lines that clash, and merge the rest
  --both    keep both, where each side added lines at one place
  --mine    keep your file, with none of the new changes
  --theirs  take the new version, with none of your edits"""


@options.command("bmad-plus resolve zecher-agent.md --mine")
@click.argument("file", required=False, type=click.Path())
@click.option("--mine", is_flag=True, help="Keep your file as it is now.")
@click.option("--theirs", is_flag=True, help="Take the new version whole. `undo` brings yours back.")
@click.option("--both", is_flag=True, help="Keep both sides, where each added lines at one place.")
@click.option("--edit", is_flag=True, help="Merge by hand, in $VISUAL or $EDITOR.")
@show_packs.is_global
@options.dry_run
def resolve(console: Console, file: str | None, is_global: bool, dry_run: bool, **flags: bool) -> None:
    """Settle the conflicts that an update left, or the one in FILE.

    With no flag it shows both sides, and asks on a terminal.
    """
    given = [side for side, is_given in flags.items() if is_given]
    if given[1:]:
        raise click.UsageError("Give only one of --mine, --theirs, --both and --edit.")
    if flags["edit"] and dry_run:
        raise click.UsageError("--edit writes a draft, so it cannot go with --dry-run.")
    target = show_packs.target(console, is_global) if is_global else InstallTarget(console.project())
    outcome = operations.resolve(target, {}, dry_run=True)
    answers = {}
    for conflict in outcome.conflicts if file is None else [operations.conflict_in(outcome, file)]:
        side = given[0] if given else _show_and_ask(console, conflict, dry_run)
        if side == "edit":
            answers[conflict] = _merge_by_hand(console, target, conflict)
        elif side == "both" and (text := conflict.with_both()) is not None:
            answers[conflict] = text
        elif side == "both":
            console.warn(f"{conflict.path} cannot keep both: the sides did more than add lines. Use --edit.")
        elif side:
            answers[conflict] = getattr(conflict, side)
    if answers:
        outcome = operations.resolve(target, answers, dry_run)
        console.say("Would settle:" if dry_run else "Settled:", "bold")
        show_plan.show(console, outcome, in_full=True)
        for draft in [] if dry_run else operations.clear_drafts(outcome, answers):
            console.say(f"Your unused draft stays in {draft.relative_to(target.root)}")
    elif outcome.conflicts:
        console.say(target.advice(_WAYS_TO_SETTLE))
    else:
        console.say("No conflict is waiting.")
    sides = [{name: getattr(conflict, name) for name in _SIDES} for conflict in outcome.conflicts]
    console.data(show_plan.plan_json(outcome, dry_run or not answers) | {"sides": sides})
    options.fail_if(outcome.conflicts)


def _show_and_ask(console: Console, conflict: FileConflict, dry_run: bool) -> str | None:
    console.say(conflict.path, "bold")
    clashes = conflict.merged().conflicts if conflict.base else []
    if not clashes:
        console.diff(difference(conflict.mine, conflict.theirs, "Mine", "Theirs (new)"))
    for clash in clashes:
        for label, lines, colour in (("Mine", clash.mine, "yellow"), ("Theirs (new)", clash.theirs, "green")):
            console.say(f"  {label}:", colour)
            console.say("\n".join(f"    {line}" for line in "".join(lines).splitlines() or ["(removed)"]))
    choices = {label: side for label, side in _CHOICES.items() if side != "both" or conflict.with_both()}
    return prompts.select("Which one?", choices) if console.can_ask and not dry_run else None


def _merge_by_hand(console: Console, target: InstallTarget, conflict: FileConflict) -> str:
    if conflict.is_binary:
        raise BmadError(f"{conflict.path} is not text, so it cannot be merged. Use --mine or --theirs.")
    if not prompts.has_editor(console):
        raise BmadError("--edit needs a terminal or $EDITOR. Or edit the file itself, then use --mine.")
    draft = operations.open_draft(target, conflict)
    prompts.open_editor(target.workspace, draft)
    return operations.read_draft(draft, conflict)
