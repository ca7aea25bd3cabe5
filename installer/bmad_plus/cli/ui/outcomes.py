"""Show a plan or its outcome: by file, as a diff, or as JSON."""

import io
import sys
from collections import Counter
from collections.abc import Iterator

from bmad_plus.base.paths import MANIFEST, PACK_RECORDS
from bmad_plus.base.text import plural, split_lines, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.cli.ui import steps as wording
from bmad_plus.cli.ui import streams
from bmad_plus.cli.ui.console import Console, tilde
from bmad_plus.install.ownership import SECRET_BASES, skill_folder_of
from bmad_plus.install.plan import InstallPlan
from bmad_plus.install.planner import ItemAction, PlanItem, once_per_cause
from bmad_plus.install.tree import State, Symlink
from bmad_plus.packs.pack import SKILLS, PackFile

_COLOURS = {ItemAction.CONFLICT: "red", ItemAction.SKIPPED: "yellow", ItemAction.KEPT: "dim"}
_WORTH_GROUPING = 5
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def as_json(workspace: Workspace, outcome: InstallPlan, dry_run: bool) -> dict[str, object]:
    return {
        "project": str(workspace.root),
        "dryRun": dry_run,
        "changed": outcome.is_changed,
        "packs": outcome.manifest.pack_names,
        "tools": outcome.manifest.assistants,
        "options": outcome.manifest.options,
        "files": [wording.as_json(step) for step in outcome.steps],
        "conflicts": [conflict.path for conflict in outcome.conflicts],
    }


def brain_json(outcome: InstallPlan) -> dict[str, object]:
    return {
        "brain": outcome.brain and outcome.brain.as_json(),
        "brainFiles": [str(path) for path in outcome.brain_files],
    }


def show(
    console: Console, workspace: Workspace, outcome: InstallPlan, in_full: bool, dry_run: bool = False
) -> None:
    steps = list(once_per_cause(outcome.steps))
    lines = [(step, wording.detail(step)) for step in steps] if in_full else _grouped(steps)
    for step, detail in lines:
        path, action, snippet = step.path, step.action, step.snippet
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
    if folders := outcome.folders_with_new_copies:
        console.tell(
            f"No link could be made, so {' and '.join(folders)} gets copies of the skills. "
            f"Edit them in {SKILLS}: `bmad-plus update` carries your edits over."
        )
    if outcome.replaces_node_pack:
        console.say("This project came from the Node tool. Its memory pack is backed up and replaced;")
        console.say("`bmad-plus undo` brings it back. The notes and _bmad/ are untouched.")
    conflicts = plural(len(outcome.conflicts), "conflict")
    if outcome.conflicts and dry_run and outcome.is_changed:
        console.say(f"That would leave {conflicts}, to settle afterwards with `bmad-plus resolve`.", "red")
    elif outcome.conflicts:
        console.say(f"{conflicts} waiting. Run `bmad-plus resolve`.", "red")


def _grouped(steps: list[PlanItem]) -> Iterator[tuple[PlanItem, str]]:
    """One line for the files of a pack that came or went together."""
    # A folder in which something stays is not removed, so its files are listed one by one.
    staying = {skill_folder_of(step.path) for step in steps if step.action is ItemAction.KEPT}

    def group(step: PlanItem) -> PlanItem:
        folder = skill_folder_of(step.path)
        is_plain = step.action in (ItemAction.CREATED, ItemAction.REMOVED)
        if is_plain and step.path.startswith(SKILLS) and folder not in staying:
            return PlanItem(f"{folder}/", step.action)
        return step

    sizes, shown = Counter(map(group, steps)), set()
    for step in steps:
        whole = group(step)
        if sizes[whole] < _WORTH_GROUPING:
            yield step, wording.detail(step)
        elif whole not in shown:
            shown.add(whole)
            yield whole, plural(sizes[whole], "file")


def diff(outcome: InstallPlan) -> str:
    records = (MANIFEST, PACK_RECORDS, SECRET_BASES)
    changes = [change for change in outcome.changes if not change.path.startswith(records)]
    parts = [difference(_text(c.before), _text(c.after), f"a/{c.path}", f"b/{c.path}") for c in changes]
    parts += [
        difference(
            c.base, c.theirs, f"{c.path} (as installed)", f"{c.path} (new, in conflict with your edit)"
        )
        for c in outcome.conflicts
    ]
    return "".join(parts)


def _text(state: State) -> str:
    if isinstance(state, Symlink):
        return f"link to {state.target}\n"
    if state is None:
        return ""
    file = PackFile(state.data)
    return f"binary file {file.digest}\n" if file.text is None else file.text


def difference(before: str, after: str, old_name: str, new_name: str) -> str:
    from difflib import unified_diff

    lines = unified_diff(split_lines(to_lf(before)), split_lines(to_lf(after)), old_name, new_name)
    return "".join(line.removesuffix("\n") + "\n" for line in lines)


def show_diff(console: Console, text: str) -> None:
    for line in split_lines(text):
        console.say(line.removesuffix("\n"), _DIFF_COLOURS.get(line[0], ""))


def show_patch(console: Console, text: str) -> None:
    """Into a pipe or a file it goes byte for byte, or git could not apply it."""
    if console.as_json or streams.is_terminal(sys.stdout):
        show_diff(console, text)
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.buffer.write(text.encode("utf-8", "surrogateescape"))
    else:
        sys.stdout.write(text)
