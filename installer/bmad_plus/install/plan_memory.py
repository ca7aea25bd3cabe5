"""Plan what the memory needs: its first notes, `config.yaml`, the link to a brain and git's merge driver.

The files are the user's from then on, so no update or uninstall removes them.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain, count

from bmad_plus.base import files, git, paths, trust
from bmad_plus.base.errors import BmadError, OutOfReachError, UnreadableError, explain
from bmad_plus.base.paths import CONTEXT, MEMORY
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import digest, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect, setup
from bmad_plus.brain.setup import BrainChoice, Identity
from bmad_plus.formats.markdown import scan
from bmad_plus.install import ownership, tree
from bmad_plus.install.plan import InstallPlan, ItemAction, ItemReason, Operation
from bmad_plus.notes.entry import Entry, NoteLayout
from bmad_plus.packs import builtin
from bmad_plus.packs.pack import Pack, PackFile, text_file
from bmad_plus.sources import config
from bmad_plus.sources.config import Listed

SESSIONS = f"{MEMORY}/sessions"
GIT_CONFIG = ".git/config"
MERGE_DRIVER = "bmad-memory"
_DRIVER_KEY = f"merge.{MERGE_DRIVER}.driver"
# Git takes whatever is left in %A as the result. So the tool merges a copy, which counts only if both
# its exit code and its answer say that it finished. In every other case git's own merge runs.
_DRIVER_COMMAND = " ".join(
    (
        'set -f; IFS=:; safe=; for d in $PATH; do case "$d" in /*) safe="$safe:$d";; esac; done;',
        'unset IFS; PATH="${safe#:}"; copy=%A.bmad;',
        'answer=$(exec </dev/null 2>/dev/null; cp %A "$copy"',
        '&& bmad-plus --json memory merge %O "$copy" %B --name %P);',
        'case "$?$answer" in',
        """0{*'"conflicts": 0'*) mv -f "$copy" %A && exit 0;;""",
        """1{*'"conflicts": '[1-9]*) mv -f "$copy" %A && exit 1;;""",
        'esac; rm -f "$copy";',
        'echo "bmad-plus could not merge" %P "by entry, so git merges it by line." >&2;',
        "git merge-file -L ours -L base -L theirs --marker-size=%L %A %O %B || exit 1",
    )
)
# A command of any other shape is the user's own, and stays.
_OUR_DRIVER = regex(r"(?:^|then |&& )bmad-plus (?:--json )?memory merge ")


def plan_seeds(plan: InstallPlan, seeds: Mapping[str, PackFile]) -> None:
    """Write each starter note where nothing is yet. A file such as `Lessons.md` serves as well."""
    for name, seed in seeds.items():
        path = f"{MEMORY}/{name}"
        if paths.namesake(plan.tree.root / path):
            continue
        if problem := ownership.path_problem(plan.tree.root, path):
            plan.skip(path, problem)
        elif not plan.tree.exists(path):
            plan.stage(path, seed.data)


def with_due_seeds(plan: InstallPlan, pack: Pack, earlier: Pack | None) -> Pack:
    """Return an added pack with only the starter entries that the project has never had.

    Where a seed's name is taken, they get a file of their own, so that no note of the user's is rewritten.
    """
    given, due = set(earlier.provenance.seeded if earlier else ()), dict[str, PackFile]()
    for path, seed in pack.seeds.items() if builtin.MEMORY_PACK in plan.new.packs else ():
        text, stem = seed.text or "", path.removesuffix(".md")
        entries = [(entry, f"{path}#{digest(entry.title)[:8]}") for entry in _entries(text, path)]
        marks = [mark for _, mark in entries]
        if path in given and not any(mark.startswith(f"{path}#") for mark in given):
            given.update(marks)  # an older record names only the file
        alike = (name for name in plan.tree.names_in(MEMORY) if name.casefold().startswith(stem.casefold()))
        notes = (to_lf(plan.tree.text(f"{MEMORY}/{name}")) for name in alike)
        present = {_identity(entry) for note in notes for entry in _entries(note, path)}
        known = [entry for entry, mark in entries if mark in given or _identity(entry) in present]
        taken = {*due, *(name for other in plan.new.added.values() for name in other.seeds)}
        names = chain([path, f"{stem}-{pack.name}.md"], (f"{stem}-{pack.name}-{n}.md" for n in count(2)))
        free = next(name for name in names if name not in taken and _is_free(plan.workspace, name))
        if len(known) < len(entries) or (not entries and path not in given and free == path):
            for entry in reversed(known):
                text = text[: entry.start] + text[entry.end :]
            due[free] = text_file(text) if known else seed
        given.update([path, *marks])
    return pack._replace(seeds=due, provenance=pack.provenance._replace(seeded=sorted(given)))


def plan_ignore_file(plan: InstallPlan) -> None:
    """Make git ignore the link to the brain, which holds a path of this machine."""
    try:
        content = plan.tree.data(ownership.IGNORE_FILE) or b""
    except OutOfReachError as error:
        plan.skip(ownership.IGNORE_FILE, error)
        return
    if {b".brain-link", b"/.brain-link"}.isdisjoint(content.split()):
        gap = b"\n" if content and not content.endswith(b"\n") else b""
        plan.stage(ownership.IGNORE_FILE, content + gap + b".brain-link\n")


def plan_sessions_folder(plan: InstallPlan) -> None:
    """Plan the empty folder for handoffs."""
    if problem := ownership.path_problem(plan.tree.root, SESSIONS):
        plan.workspace.warn(problem)
    elif not os.path.lexists(plan.tree.root / SESSIONS):
        plan.tree.empty_folders.append(SESSIONS)


def plan_config(plan: InstallPlan, layout: NoteLayout | None, sources: Sequence[str]) -> None:
    """Plan `config.yaml`. An install that only sets up a clone adds nothing, so `git status` stays clean."""
    changes_the_packs = plan.new.render_digest != plan.old.render_digest
    if not (changes_the_packs or layout):
        return
    path = config.path_of(plan.workspace).relative_to(plan.tree.root).as_posix()
    try:
        document = plan.tree.document(path)
        text, newline, values = document.text, document.newline, config.parse(document.text).values
        if layout and layout != (values.get("layout") or NoteLayout.LOG):
            text = config.with_value(text, "layout", layout.value, newline)
        if (changes_the_packs or text != document.text) and not values.get("name"):
            text = config.with_value(text, "name", _first_name(plan.workspace), newline)
        if sources:
            text = config.with_sources(text, list(map(Listed, sources)), newline)
        if text != document.text:
            plan.stage(path, plan.tree.encoded(path, text))
    except UnreadableError as error:
        if layout:
            raise
        plan.skip(path, error)


def plan_brain(plan: InstallPlan, choice: BrainChoice | None, identity: Identity) -> list[str] | None:
    """Stage the link to a brain. For the global one, return the link's files for `complete_brain`."""
    choice = choice or setup.default_choice(plan.workspace)
    link_files = setup.wanted_files(plan.workspace, choice)
    is_global = choice.brain and detect.is_at_home(plan.workspace, choice.brain)
    missing = setup.files_to_complete(plan.workspace, identity) if is_global else []
    for path, content in link_files.items():
        plan.stage(path, content)
    plan.brain, plan.brain_files = choice.brain, missing
    return list(link_files) if is_global else None


def complete_brain(plan: InstallPlan, link_files: list[str], identity: Identity, dry_run: bool) -> None:
    """Make the global brain's missing files, or else take the link back. Then write the card."""
    from bmad_plus.brain import card_writer, project  # slow to load, and only an install needs them

    workspace = plan.workspace
    try:
        if not dry_run and (plan.brain_files or not (detect.global_path(workspace) / "projects").is_dir()):
            with setup.locked(workspace):
                setup.complete(workspace, identity)
    except (OSError, BmadError) as error:
        for change in plan.tree.writes():
            if change.path in link_files:
                tree.write(plan.target, change.reversed())
        if plan.operation is Operation.LINK_BRAIN:
            raise
        plan.items = [item for item in plan.items if item.path not in link_files]
        go_on_without_brain(plan, error)
        return
    try:
        installed = project.Installed(plan.new.packs, plan.new.tool_version)
        plan.brain_files = sorted({*plan.brain_files, *card_writer.register(workspace, installed, dry_run)})
    except (OSError, BmadError) as error:
        workspace.warn(f"The project's card was not written. {explain(error)}")


def go_on_without_brain(plan: InstallPlan, error: Exception) -> None:
    plan.workspace.warn(f"No brain was linked, and the project's own memory works without. {explain(error)}")
    plan.brain, plan.brain_files = detect.in_use(plan.workspace), []  # a brain may be found without a link


def plan_merge_driver(plan: InstallPlan, may_add: bool = True) -> None:
    """Plan the driver's command, which git keeps in each clone's own configuration."""
    root, is_wanted = plan.tree.root, plan.new.options.get("merge_driver")
    if not (is_wanted or plan.old.options.get("merge_driver")):
        return
    if (command := configured_driver(plan.workspace)) is not None:
        if not is_wanted:
            plan.driver_change = ItemReason.DRIVER_REMOVED
        elif command != _DRIVER_COMMAND and _OUR_DRIVER.search(command):
            plan.driver_change = ItemReason.DRIVER_RENEWED
    elif (refusal := git.refusal(root)) and not is_wanted:
        plan.driver_obstacle = f"The merge driver stays in git's configuration. {refusal}"
    elif is_wanted and (refusal or not git.top_level(root)):
        plan.driver_obstacle = _needs_git(refusal)
    elif is_wanted and may_add:
        plan.driver_change = ItemReason.DRIVER_ADDED
    if plan.driver_change:
        plan.report(GIT_CONFIG, ItemAction.UPDATED, plan.driver_change)


def apply_merge_driver(plan: InstallPlan) -> None:
    root = plan.tree.root
    if plan.driver_obstacle:
        plan.workspace.warn(plan.driver_obstacle)
    elif plan.driver_change is ItemReason.DRIVER_REMOVED:
        git.run(root, "config", "--local", "--remove-section", f"merge.{MERGE_DRIVER}")
    elif plan.driver_change:
        written = git.run(root, "config", "--local", "--replace-all", _DRIVER_KEY, _DRIVER_COMMAND)
        if written is None:
            plan.workspace.warn(_needs_git(git.refusal(root)))


def configured_driver(workspace: Workspace) -> str | None:
    command = git.run(workspace.root, "config", "--local", _DRIVER_KEY)
    return command and command.strip()


def _first_name(workspace: Workspace) -> str:
    """Return the project's name: the one in notes from an earlier install, or else the folder's."""
    with suppress(UnreadableError):
        text = files.read_text(workspace.root / CONTEXT, within=trust.Area("the project", workspace.root))
        name = scan(text or "").front.get("project", "")
        if name[:1].isalnum():  # a template's placeholder is no name
            return name
    return workspace.root.name


def _needs_git(refusal: str | None) -> str:
    return f"The merge driver needs git and a repository. {refusal or 'Install again once you have both.'}"


def _entries(text: str, name: str) -> list[Entry]:
    """Return a note's entries. Text with no entry in it counts as one."""
    from bmad_plus.notes.reader.parse import parse  # slow to load, and few packs have seeds

    return parse(text, f"{MEMORY}/{name}") or parse(text, f"{MEMORY}/{name}", with_loose=True)


def _identity(entry: Entry) -> tuple[str | None, str]:
    return entry.date, entry.title if entry.date else entry.text


def _is_free(workspace: Workspace, name: str) -> bool:
    return not os.path.lexists(paths.match_case(workspace.memory / name))
