"""Show a plan or its outcome: by file, as a diff, or as JSON."""

from collections import Counter
from collections.abc import Iterator

from bmad_plus.base import files
from bmad_plus.base.places import MANIFEST
from bmad_plus.base.text import plural, split_lines, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.cli.ui.console import Console, tilde
from bmad_plus.install import planner
from bmad_plus.install.operations import Outcome
from bmad_plus.install.planner import Step
from bmad_plus.install.skipped import once_per_cause
from bmad_plus.install.tree import Link, State
from bmad_plus.packs import builtin

_COLOURS = {planner.CONFLICT: "red", planner.SKIPPED: "yellow", planner.KEPT: "dim"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def as_json(workspace: Workspace, outcome: Outcome, dry_run: bool) -> dict[str, object]:
    return {
        "project": str(workspace.root),
        "dryRun": dry_run,
        "changed": outcome.is_changed,
        "packs": outcome.manifest.packs,
        "tools": outcome.manifest.assistants,
        "options": outcome.manifest.options,
        "files": [step._asdict() for step in outcome.steps],
        "conflicts": [conflict.path for conflict in outcome.conflicts],
    }


def brain_json(outcome: Outcome) -> dict[str, object]:
    return {
        "brain": outcome.brain and outcome.brain.as_json(),
        "brainFiles": [str(path) for path in outcome.brain_files],
    }


def show(console: Console, workspace: Workspace, outcome: Outcome, in_full: bool) -> None:
    steps = list(once_per_cause(outcome.steps))
    for path, action, detail, snippet in steps if in_full else _grouped(steps):
        colour = _COLOURS.get(action, "green")
        console.parts(
            (f"  {action:<10}", colour),
            (path, ""),
            (f"  ({detail})" if detail and not snippet else "", "dim"),
        )
        if snippet:
            console.say(f"{detail}\n{snippet}")
    for file in outcome.brain_files if in_full else ():
        console.parts((f"  {'written':<10}", "green"), (tilde(workspace, file), ""))
    if outcome.adopted:
        console.say("This project came from the Node tool. Its memory pack is backed up and replaced;")
        console.say("`bmad-plus undo` brings it back. The notes and _bmad/ are untouched.")
    if outcome.conflicts:
        console.say(f"{plural(len(outcome.conflicts), 'conflict')} waiting. Run `bmad-plus resolve`.", "red")


def _grouped(steps: list[Step]) -> Iterator[Step]:
    """One line for the files of a pack that came or went together."""
    folders = [f"{builtin.skill_path(pack)}/" for pack in builtin.available()]

    def group(step: Step) -> tuple[str, str]:
        is_plain = step.action in (planner.CREATED, planner.REMOVED)
        return next((f for f in folders if is_plain and step.path.startswith(f)), step.path), step.action

    # A folder in which something stays is not removed, so its files are listed one by one.
    staying = [step.path for step in steps if step.action == planner.KEPT]
    folders = [folder for folder in folders if not any(path.startswith(folder) for path in staying)]
    sizes, shown = Counter(map(group, steps)), set()
    for step in steps:
        folder, action = group(step)
        if folder == step.path or sizes[folder, action] < 5:
            yield step
        elif (folder, action) not in shown:
            shown.add((folder, action))
            yield Step(folder, action, plural(sizes[folder, action], "file"))


def diff(outcome: Outcome) -> str:
    changes = [change for change in outcome.changes if change.path != MANIFEST]
    parts = [difference(_text(c.before), _text(c.after), f"a/{c.path}", f"b/{c.path}") for c in changes]
    parts += [
        difference(
            c.base, c.theirs, f"{c.path} (as installed)", f"{c.path} (new, in conflict with your edit)"
        )
        for c in outcome.conflicts
    ]
    return "".join(parts)


def _text(state: State) -> str:
    return f"link to {state.target}\n" if isinstance(state, Link) else files.decode(state or b"", "").text


def difference(before: str, after: str, old_name: str, new_name: str) -> str:
    from difflib import unified_diff

    lines = unified_diff(split_lines(to_lf(before)), split_lines(to_lf(after)), old_name, new_name)
    return "".join(line.removesuffix("\n") + "\n" for line in lines)


def show_diff(console: Console, text: str) -> None:
    for line in split_lines(text):
        console.say(line.removesuffix("\n"), _DIFF_COLOURS.get(line[0], ""))
