"""Show a plan or its outcome: by file, as a diff or as JSON, with its brain and what is left to the user."""

import io
import sys
from collections import Counter
from collections.abc import Iterator
from difflib import unified_diff

import click

from bmad_plus.assistants import table
from bmad_plus.base.text import plural, split_lines, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect
from bmad_plus.brain.detect import Brain
from bmad_plus.brain.setup import BrainChoice
from bmad_plus.cli.console import Console, is_terminal, tilde
from bmad_plus.install import doctor
from bmad_plus.install.ownership import skill_folder_of
from bmad_plus.install.plan import InstallPlan
from bmad_plus.install.planner import ItemAction, ItemReason, PlanItem, once_per_cause
from bmad_plus.install.tree import State, Symlink
from bmad_plus.packs.pack import PackFile

_DETAILS = {
    ItemReason.NONE: "",
    ItemReason.EDITED: "your edits",
    ItemReason.EDITS_MERGED: "with your edits",
    ItemReason.EDITED_AND_DROPPED: "no longer managed, but you edited it",
    ItemReason.REFERRED_TO: "your {names} still refers to it",
    ItemReason.NOT_OURS: "not written by the tool",
    ItemReason.FROM_NODE: "the Node tool's copy is backed up",
    ItemReason.UNSETTLED: "your file is unchanged",
    ItemReason.SETTLED: "conflict settled",
    ItemReason.TROUBLE: "{cause}",
    ItemReason.NOT_AT_HAND: "Only its origin has this file. Run `bmad-plus pack update`.",
    ItemReason.MOVED_FROM: "from {names}",
    ItemReason.MOVED_TO: "now {names}",
    ItemReason.MODE_CHANGED: "its mode",
    ItemReason.BLOCK_ADDED: "block added",
    ItemReason.BLOCK_REMOVED: "block removed",
    ItemReason.BLOCK_EDITED: "you edited the block",
    ItemReason.LINK: "link",
    ItemReason.LINK_IS_A_FILE: (
        "git checked this link out as a text file, so the assistant cannot see the skill. "
        "Turn links on: on Windows that takes Developer Mode. Then run `git config core.symlinks true`, "
        "delete the file, and run `git checkout -- {path}`. "
        "Or delete it and run `bmad-plus update` for a copy, which git shows as a change."
    ),
    ItemReason.PLACE_TAKEN: "Something else is there. Move it away, then install again.",
    ItemReason.SETTING_ADDED: "{names} added",
    ItemReason.SETTING_RENEWED: "{names} rewritten",
    ItemReason.SETTING_REMOVED: "{names} removed",
    ItemReason.SETTING_EDITED: "you edited {names}",
    ItemReason.SETTING_IS_USERS: "your own {names}",
    ItemReason.ADD_BY_HAND: "It cannot be edited safely ({clause}). Add this to it yourself:",
    ItemReason.REMOVE_BY_HAND: "It cannot be edited safely ({clause}). Remove this from it yourself:",
    ItemReason.DRIVER_ADDED: "merge driver added",
    ItemReason.DRIVER_RENEWED: "merge driver renewed",
    ItemReason.DRIVER_REMOVED: "merge driver removed",
}
_COLOURS = {ItemAction.CONFLICT: "red", ItemAction.SKIPPED: "yellow", ItemAction.KEPT: "dim"}
_WORTH_GROUPING = 5
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def item_detail(item: PlanItem) -> str:
    names = _in_words(item.names)
    return _DETAILS[item.reason].format(
        path=item.path, names=names, cause=item.cause, clause=item.cause.rstrip(".")
    )


def plan_json(workspace: Workspace, outcome: InstallPlan, dry_run: bool) -> dict[str, object]:
    return {
        "project": str(workspace.root),
        "dryRun": dry_run,
        "changed": outcome.is_changed,
        "packs": outcome.manifest.pack_names,
        "tools": outcome.manifest.assistants,
        "options": outcome.manifest.options,
        "files": [_item_json(item) for item in outcome.items],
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
    """Print the plan's items. Unless `in_full`, a pack's files that come or go together share a line."""
    items = list(once_per_cause(outcome.items))
    lines = (
        [(item, item_detail(item)) for item in items] if in_full else _grouped(items, outcome.target.skills)
    )
    for item, detail in lines:
        path, action, snippet = item.path, item.action, item.snippet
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
            f"Edit them in {outcome.target.skills}: `bmad-plus update` carries your edits over."
        )
    if outcome.replaces_node_pack:
        console.say("This project came from the Node tool. Its memory pack is backed up and replaced;")
        console.say("`bmad-plus undo` brings it back. The notes and _bmad/ are untouched.")
    conflicts = plural(len(outcome.conflicts), "conflict")
    if outcome.conflicts and dry_run and outcome.is_changed:
        console.say(f"That would leave {conflicts}, to settle afterwards with `bmad-plus resolve`.", "red")
    elif outcome.conflicts:
        console.say(f"{conflicts} waiting. Run `bmad-plus resolve`.", "red")


def diff(outcome: InstallPlan) -> str:
    records = (outcome.target.manifest, outcome.target.records, outcome.target.secret_digests)
    changes = [change for change in outcome.changes if not change.path.startswith(records)]
    parts = [difference(_text(c.before), _text(c.after), f"a/{c.path}", f"b/{c.path}") for c in changes]
    parts += [
        difference(
            c.base, c.theirs, f"{c.path} (as installed)", f"{c.path} (new, in conflict with your edit)"
        )
        for c in outcome.conflicts
    ]
    return "".join(parts)


def difference(before: str, after: str, old_name: str, new_name: str) -> str:
    lines = unified_diff(split_lines(to_lf(before)), split_lines(to_lf(after)), old_name, new_name)
    return "".join(line.removesuffix("\n") + "\n" for line in lines)


def show_diff(console: Console, text: str) -> None:
    for line in split_lines(text):
        console.say(line.removesuffix("\n"), _DIFF_COLOURS.get(line[0], ""))


def show_patch(console: Console, text: str) -> None:
    """Print a patch. Into a pipe or a file it goes byte for byte, or git could not apply it."""
    if console.as_json or is_terminal(sys.stdout):
        show_diff(console, text)
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.buffer.write(text.encode("utf-8", "surrogateescape"))
    else:
        sys.stdout.write(text)


def say_approvals(console: Console, workspace: Workspace, outcome: InstallPlan) -> list[str]:
    """Say what the user must still approve or mend in their assistants, and return the approvals."""
    installed = outcome.manifest
    needed = table.approvals(installed.assistants, installed.options["hooks"], installed.options["mcp"])
    if needed:
        console.say("\nOnly you can approve these, once:", "bold")
        console.say("\n".join(f"  {approval}" for approval in needed))
    if installed.options["mcp"] and not doctor.has_mcp_extra():
        console.warn(f"The MCP server cannot start until you add the mcp extra. {doctor.MCP_REMEDY}")
    for hindrance in doctor.hindrances(workspace, installed):
        console.warn(f"{hindrance.message} {hindrance.remedy}")
    return needed


def chosen_brain(workspace: Workspace, path: str | None, no_brain: bool) -> BrainChoice | None:
    if path is not None and no_brain:
        raise click.UsageError("Name a brain or give --no-brain, not both.")
    if path is not None:
        return BrainChoice(detect.named(workspace, path), True)
    return BrainChoice(None, True) if no_brain else None


def say_brain(console: Console, workspace: Workspace, brain: Brain | None) -> None:
    if brain is None:
        console.say("Brain: none. `bmad-plus brain link` links one.")
    else:
        console.say(f"Brain: {tilde(workspace, brain.path)} ({brain.type}), because {brain.reason}.")


def warn_if_overruled(console: Console, workspace: Workspace, linked: Brain | None) -> None:
    """Warn if commands will use another brain than the one just linked."""
    used = detect.in_use(workspace)
    if used and used.path != (linked and linked.path):
        console.warn(f"{used.path} is used for now, because {used.reason}.")


def _in_words(names: tuple[str, ...]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def _item_json(item: PlanItem) -> dict[str, str]:
    return {"path": item.path, "action": item.action, "detail": item_detail(item), "snippet": item.snippet}


def _grouped(items: list[PlanItem], skills: str) -> Iterator[tuple[PlanItem, str]]:
    """Yield each line's item and detail, with one line for a skill's files that came or went together."""
    # A folder in which something stays is not removed, so its files are listed one by one.
    staying = {skill_folder_of(item.path) for item in items if item.action is ItemAction.KEPT}

    def group(item: PlanItem) -> PlanItem:
        folder = skill_folder_of(item.path)
        is_plain = item.action in (ItemAction.CREATED, ItemAction.REMOVED)
        if is_plain and item.path.startswith(skills) and folder not in staying:
            return PlanItem(f"{folder}/", item.action)
        return item

    sizes, shown = Counter(map(group, items)), set()
    for item in items:
        whole = group(item)
        if sizes[whole] < _WORTH_GROUPING:
            yield item, item_detail(item)
        elif whole not in shown:
            shown.add(whole)
            yield whole, plural(sizes[whole], "file")


def _text(state: State) -> str:
    if isinstance(state, Symlink):
        return f"link to {state.target}\n"
    if state is None:
        return ""
    file = PackFile(state.data)
    return f"binary file {file.digest}\n" if file.text is None else file.text
