"""Plan what the memory needs: its first notes, `config.yaml`, the link to a brain and git's merge driver.

The files are the user's from then on, so no update or uninstall removes them.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files, git, paths, trust
from bmad_plus.base.errors import OutOfReachError, UnreadableError
from bmad_plus.base.paths import CONTEXT, MEMORY
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import digest, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect, setup
from bmad_plus.brain.detect import Brain
from bmad_plus.brain.setup import Identity
from bmad_plus.formats.markdown import scan
from bmad_plus.install import ownership
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.planner import ItemAction, ItemReason, PlanItem, Planner, encode, skipped
from bmad_plus.install.tree import Tree
from bmad_plus.install.wanted import MERGE_DRIVER, Request
from bmad_plus.notes.entry import Entry, NoteLayout
from bmad_plus.packs import builtin
from bmad_plus.packs.pack import Pack, PackFile, text_file
from bmad_plus.sources import config
from bmad_plus.sources.config import Listed

SESSIONS = f"{MEMORY}/sessions"
GIT_CONFIG = ".git/config"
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


class GlobalBrain(NamedTuple):
    """What the global brain needs for the project's link to lead somewhere."""

    identity: Identity
    missing: list[Path]
    link_files: list[str]


class DriverPlan(NamedTuple):
    change: ItemReason | None = None
    obstacle: str = ""  # why git's configuration cannot be made as it should be

    @property
    def items(self) -> list[PlanItem]:
        return [PlanItem(GIT_CONFIG, ItemAction.UPDATED, self.change)] if self.change else []


def plan_seeds(planner: Planner, seeds: dict[str, PackFile]) -> None:
    """Write each seed where nothing is yet."""
    for path, seed in seeds.items():
        if paths.namesake(planner.tree.root / path):  # such as `Lessons.md`, which serves as well
            continue
        if problem := ownership.path_problem(planner.tree.root, path):
            planner.items.append(skipped(path, problem))
        elif not planner.tree.exists(path):
            planner.stage(path, seed.data)


def with_due_seeds(tree: Tree, new: Manifest, pack: Pack, earlier: Pack | None) -> Pack:
    """Return an added pack with only the starter entries that the project has never had.

    Where a seed's name is taken, they get a file of their own, so that no note of the user's is rewritten.
    """
    given, due = set(earlier.provenance.seeded if earlier else ()), dict[str, PackFile]()
    for path, seed in pack.seeds.items() if builtin.MEMORY_PACK in new.packs else ():
        text = seed.text or ""
        entries = _entries(text, path)
        marks = [f"{path}#{digest(entry.title)[:8]}" for entry in entries]
        if path in given and not any(mark.startswith(f"{path}#") for mark in given):
            given.update(marks)  # an older record names only the file
        taken = {*due, *(name for other in new.added.values() for name in other.seeds)}
        present = {_identity(entry) for entry in _entries_near(tree, path)}
        known = [
            e for e, mark in zip(entries, marks, strict=True) if mark in given or _identity(e) in present
        ]
        stem = f"{path.removesuffix('.md')}-{pack.name}"
        names = chain([path, f"{stem}.md"], (f"{stem}-{number}.md" for number in count(2)))
        free = next(name for name in names if name not in taken and not _is_taken(tree, name))
        if len(known) < len(entries) or (not entries and path not in given and free == path):
            for entry in reversed(known):
                text = text[: entry.start] + text[entry.end :]
            due[free] = text_file(text) if known else seed
        given.update([path, *marks])
    return pack._replace(seeds=due, provenance=pack.provenance._replace(seeded=sorted(given)))


def plan_ignore_file(planner: Planner) -> None:
    """Make git ignore the link to the brain, which holds a path of this machine."""
    try:
        content = planner.tree.data(ownership.IGNORE_FILE) or b""
    except OutOfReachError as error:
        planner.items.append(skipped(ownership.IGNORE_FILE, error))
        return
    if {b".brain-link", b"/.brain-link"}.isdisjoint(content.split()):
        gap = b"\n" if content and not content.endswith(b"\n") else b""
        planner.stage(ownership.IGNORE_FILE, content + gap + b".brain-link\n")


def plan_sessions_folder(planner: Planner) -> str | None:
    """Plan the empty folder for handoffs. Return what is in the way, if anything."""
    problem = ownership.path_problem(planner.tree.root, SESSIONS)
    if problem is None and not os.path.lexists(planner.tree.root / SESSIONS):
        planner.tree.empty_folders.append(SESSIONS)
    return problem


def plan_config(planner: Planner, request: Request) -> None:
    """Plan `config.yaml`. An install that only sets up a clone adds nothing, so `git status` stays clean."""
    changes_the_packs = planner.new.render_digest != planner.old.render_digest
    if not (changes_the_packs or request.layout):
        return
    workspace = planner.tree.target.workspace
    path = config.path_of(workspace).relative_to(workspace.root).as_posix()
    try:
        before = planner.tree.data(path)
        document = files.decode(before or b"", path)
        source = _config_text(workspace, document, request, changes_the_packs)
        if source != document.text:
            planner.stage(path, encode(path, document, source))
    except UnreadableError as error:
        if request.layout:
            raise
        planner.items.append(skipped(path, error))


def plan_brain(planner: Planner, request: Request) -> tuple[Brain | None, GlobalBrain | None]:
    """Stage the link. Return the linked brain and, if that is the global one, what it still needs."""
    workspace = planner.tree.target.workspace
    choice = request.brain or setup.default_choice(workspace)
    link_files = setup.wanted_files(workspace, choice)
    at_home = None
    if choice.brain and detect.is_at_home(workspace, choice.brain):
        missing = setup.files_to_complete(workspace, request.identity)
        at_home = GlobalBrain(request.identity, missing, [*link_files])
    for path, content in link_files.items():
        planner.stage(path, content)
    return choice.brain, at_home


def plan_merge_driver(workspace: Workspace, old: Manifest, new: Manifest, may_add: bool = True) -> DriverPlan:
    """Plan the driver's command, which git keeps in each clone's own configuration."""
    is_wanted = new.options.get("merge_driver")
    if not is_wanted and not old.options.get("merge_driver"):
        return DriverPlan()
    command = configured_driver(workspace)
    if command is not None:
        if not is_wanted:
            return DriverPlan(ItemReason.DRIVER_REMOVED)
        is_outdated = command != _DRIVER_COMMAND and _OUR_DRIVER.search(command)
        return DriverPlan(ItemReason.DRIVER_RENEWED if is_outdated else None)
    refusal = git.refusal(workspace.root)
    if not is_wanted:
        return DriverPlan(
            obstacle=f"The merge driver stays in git's configuration. {refusal}" if refusal else ""
        )
    if refusal or not git.top_level(workspace.root):
        return DriverPlan(obstacle=_needs_git(refusal))
    return DriverPlan(ItemReason.DRIVER_ADDED if may_add else None)


def apply_merge_driver(workspace: Workspace, planned: DriverPlan) -> None:
    if planned.obstacle:
        workspace.warn(planned.obstacle)
    elif planned.change is ItemReason.DRIVER_REMOVED:
        git.run(workspace.root, "config", "--local", "--remove-section", f"merge.{MERGE_DRIVER}")
    elif planned.change:
        written = git.run(workspace.root, "config", "--local", "--replace-all", _DRIVER_KEY, _DRIVER_COMMAND)
        if written is None:
            workspace.warn(_needs_git(git.refusal(workspace.root)))


def configured_driver(workspace: Workspace) -> str | None:
    command = git.run(workspace.root, "config", "--local", _DRIVER_KEY)
    return command and command.strip()


def _config_text(workspace: Workspace, document: files.Document, request: Request, may_name: bool) -> str:
    source, newline = document.text, document.newline
    values = config.parse(source).values
    if request.layout and request.layout != (values.get("layout") or NoteLayout.LOG):
        source = config.with_value(source, "layout", request.layout.value, newline)
    if (may_name or source != document.text) and not values.get("name"):
        source = config.with_value(source, "name", _first_name(workspace), newline)
    if request.sources:
        source = config.with_sources(source, [Listed(path) for path in request.sources], newline)
    return source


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


def _entries_near(tree: Tree, name: str) -> Iterator[Entry]:
    """Yield the entries of the notes whose names start as a seed's does."""
    for path in tree.files_in(MEMORY):
        if path.casefold().startswith(f"{MEMORY}/{name.removesuffix('.md')}".casefold()):
            with suppress(UnreadableError):
                yield from _entries(to_lf(tree.text(path)), name)


def _identity(entry: Entry) -> tuple[str | None, str]:
    return entry.date, entry.title if entry.date else entry.text


def _is_taken(tree: Tree, name: str) -> bool:
    place = tree.root / MEMORY / name
    return os.path.lexists(place) or paths.namesake(place) is not None
