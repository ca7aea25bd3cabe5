"""Show a plan or its outcome: by file, as a diff or as JSON."""

from collections import Counter
from collections.abc import Iterator

from bmad_plus.base.text import plural
from bmad_plus.cli.console import Console, difference, tilde
from bmad_plus.install.ownership import skill_folder_of
from bmad_plus.install.plan import InstallPlan, ItemAction, PlanItem, once_per_cause
from bmad_plus.install.tree import State, Symlink
from bmad_plus.packs.pack import SKILLS, PackFile

_COLOURS = {ItemAction.CONFLICT: "red", ItemAction.SKIPPED: "yellow", ItemAction.KEPT: "dim"}
_WORTH_GROUPING = 5  # files


def plan_json(outcome: InstallPlan, dry_run: bool) -> dict[str, object]:
    return {
        "project": str(outcome.target.root),
        "dryRun": dry_run,
        "changed": outcome.is_changed,
        "packs": outcome.new.pack_names,
        "tools": outcome.new.assistants,
        "options": outcome.new.options,
        "files": [
            {"path": item.path, "action": item.action, "detail": item.detail, "snippet": item.snippet}
            for item in outcome.items
        ],
        "conflicts": [conflict.path for conflict in outcome.conflicts],
    }


def show(console: Console, outcome: InstallPlan, in_full: bool, dry_run: bool = False) -> None:
    """Print the plan's items. Unless `in_full`, a pack's files that come or go together share a line."""
    items, advice = list(once_per_cause(outcome.items)), outcome.target.advice
    lines = [(item, item.detail) for item in items] if in_full else _grouped(items)
    for item, detail in lines:
        colour = _COLOURS.get(item.action, "green")
        console.row(item.action, item.path, colour, "" if item.snippet else advice(detail))
        if item.snippet:
            console.say(f"{detail}\n{item.snippet}")
    for file in outcome.brain_files if in_full else ():
        console.row("written", tilde(outcome.workspace, file), "green")
    created = [item.path for item in items if item.action is ItemAction.CREATED]
    skills = [path for path in created if path == f"{skill_folder_of(path)}/SKILL.md"]
    if folders := sorted({path.rsplit("/", 2)[0] for path in skills} - {SKILLS}):
        console.tell(
            f"No link could be made, so {' and '.join(folders)} gets copies of the skills. "
            + advice(f"Edit them in {SKILLS}: `bmad-plus update` carries your edits over.")
        )
    if any(item.action is ItemAction.REPLACED for item in items):
        console.say("This project came from the Node tool. Its memory pack is backed up and replaced;")
        console.say("`bmad-plus undo` brings it back. The notes and _bmad/ are untouched.")
    conflicts, resolve = plural(len(outcome.conflicts), "conflict"), advice("`bmad-plus resolve`")
    if outcome.conflicts and dry_run and outcome.is_changed:
        console.say(f"That would leave {conflicts}, to settle afterwards with {resolve}.", "red")
    elif outcome.conflicts:
        console.say(f"{conflicts} waiting. Run {resolve}.", "red")


def diff(outcome: InstallPlan) -> str:
    """Return what the plan changes as a diff, without the tool's own records, and then each conflict."""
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


def _grouped(items: list[PlanItem]) -> Iterator[tuple[PlanItem, str]]:
    """Yield each line's item and detail, with one line for a skill's files that came or went together."""
    # A folder in which something stays is not removed, so its files are listed one by one.
    staying = {skill_folder_of(item.path) for item in items if item.action is ItemAction.KEPT}

    def group(item: PlanItem) -> PlanItem:
        folder = skill_folder_of(item.path)
        is_plain = item.action in (ItemAction.CREATED, ItemAction.REMOVED)
        if is_plain and item.path.startswith(SKILLS) and folder not in staying:
            return PlanItem(f"{folder}/", item.action)
        return item

    sizes, shown = Counter(map(group, items)), set()
    for item in items:
        whole = group(item)
        if sizes[whole] < _WORTH_GROUPING:
            yield item, item.detail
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
