"""Install, update, resolve, uninstall and undo: each one a view of the same plan."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files, git
from bmad_plus.base.errors import BmadError, UnreadableError, explain
from bmad_plus.base.places import LOCAL, MANIFEST, MEMORY, NODE_MANIFEST, is_project
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect, link
from bmad_plus.brain.detect import Brain
from bmad_plus.brain.home import Identity
from bmad_plus.install import (
    assistants,
    backups,
    layout,
    manifest,
    mergedriver,
    ownership,
    reach,
    recovery,
    strays,
    wants,
)
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.planner import CREATED, REMOVED, REPLACED, SKIPPED, UPDATED, Conflict, Planner, Step
from bmad_plus.install.render import render
from bmad_plus.install.tree import Change, Tree, check_writable, write_state
from bmad_plus.packs import builtin
from bmad_plus.projects import registration
from bmad_plus.projects.project import Installed

_REPAIR = "Run `bmad-plus install` to repair it."


class Request(NamedTuple):
    """What the user asked for. None means: as before, or the default."""

    packs: list[str] | None = None
    tools: list[str] | None = None
    hooks: bool | None = None
    mcp: bool | None = None
    merge_driver: bool | None = None
    brain: link.Choice | None = None
    identity: Identity = Identity()


@dataclass
class Outcome:
    manifest: Manifest
    steps: list[Step]
    conflicts: list[Conflict]
    changes: list[Change]
    adopted: bool = False
    brain: Brain | None = None
    brain_files: list[Path] = field(default_factory=list)

    @property
    def is_changed(self) -> bool:
        return bool(self.changes) or any(step.path == mergedriver.CONFIG for step in self.steps)


class _Run:
    """One pass over a project: read its state, plan, and apply."""

    def __init__(self, workspace: Workspace, command: str) -> None:
        self.workspace, self.command = workspace, command
        _check_own_folders(workspace)
        self.tree, self.interrupted = backups.starting_point(workspace)
        self.old, self.problems = _read_manifest(self.tree)
        self.is_installed = self.tree.exists(MANIFEST)
        self.is_from_node = os.path.isfile(workspace.root / NODE_MANIFEST)
        was_installed = self.is_installed or recovery.take_bases(self.tree, self.old)
        self.adopts = self.is_from_node and not was_installed
        if self.problems or (not was_installed and recovery.has_traces(self.tree)):
            recovery.rediscover(self.tree, self.old)

    def require_installation(self) -> None:
        if self.problems:
            raise BmadError(f"{self.problems[0]} {_REPAIR}")
        if not self.is_installed:
            raise BmadError(f"The packs are not installed in {self.workspace.root}. Run `bmad-plus install`.")

    def plan(self, request: Request, settle: Callable[[Conflict], str | None] | None = None) -> Planner:
        new = self._choices(request)
        has_notes = os.path.isdir(self.workspace.memory) and MEMORY not in self.interrupted.new_folders
        seeded = (
            []
            if self.adopts and self.command == "update"
            else [p for p in new.packs if p not in self.old.packs]
        )
        seeded += ["memory"] * (self.command == "install" and not has_notes and "memory" in new.packs)
        rendered = render(self.workspace, new.packs, self.old, seeded)
        new.render_digest = rendered.digest
        # A pack without SKILL.md is the Node tool's; one with it is ours, and may hold edits.
        from_node = [f"{builtin.skill_path(pack)}/" for pack in new.packs if self.adopts]
        replaceable = tuple(folder for folder in from_node if not self.tree.exists(f"{folder}SKILL.md"))
        planner = Planner(self.tree, self.old, new, settle, replaceable)
        planner.plan(layout.wanted(self.tree, new, self.old, rendered))
        return planner

    def _choices(self, request: Request) -> Manifest:
        chosen = {builtin.CORE, *self.old.packs, *(request.packs or ([] if self.old.packs else ["memory"]))}
        tools = request.tools if request.tools is not None else default_tools(self.workspace, self.old)
        asked = {name: getattr(request, name) for name in manifest.OPTIONS}
        options = {
            name: self.old.options.get(name, False) if on is None else on for name, on in asked.items()
        }
        return Manifest(
            packs=sorted(chosen), assistants=[t for t in assistants.ASSISTANTS if t in tools], options=options
        )

    def finish(self, planner: Planner, dry_run: bool) -> Outcome:
        new, leaving = planner.new, self.command == "uninstall"
        planner.steps += strays.steps(self.workspace.root, self.old, new)
        new_folders = planner.new_folders(self.interrupted.new_folders)
        new.created += [folder for folder in new_folders if not folder.startswith((MEMORY, ".bmad"))]
        owned = [*new.files, *new.blocks, *new.links, *(record["path"] for record in new.settings)]
        spent = [made for made in new.created if not any(f"{path}/".startswith(f"{made}/") for path in owned)]
        new.created = sorted(set(new.created) - set(spent))
        # A checkout may have changed the manifest's line ends, which is no reason to rewrite it.
        if leaving or self.problems or not self.is_installed or _differs(self.old, new):
            _stage(planner, MANIFEST, None if leaving else new.dump())
        # `update --check` and `doctor` must work where they could not write, as in a sandbox.
        for change in self.tree.writes() if self.command in ("install", "uninstall") or not dry_run else ():
            check_writable(self.workspace.root, change)
        if not dry_run:
            record = backups.Record(self.command, self.tree.changes(), new_folders)
            if MEMORY in new_folders:
                record.new_folders.append(f"{MEMORY}/sessions")
            backups.apply(self.workspace, self.tree, record, self.interrupted, spent)
        adopted = any(step.action == REPLACED for step in planner.steps)
        changes = [
            change for change in self.tree.changes() if not change.path.startswith(f"{LOCAL}/earlier/")
        ]
        return Outcome(new, planner.steps, planner.conflicts, changes, adopted)


def _check_own_folders(workspace: Workspace) -> None:
    for path in (MANIFEST, backups.FOLDER):
        reach.check(workspace.root, path)
    for path in (MEMORY, os.path.dirname(builtin.skill_path(builtin.CORE))):
        reach.refuse_dangling(workspace.root, path)


def _differs(old: Manifest, new: Manifest) -> bool:
    """A new version number alone is not worth a change."""
    return replace(new, tool_version=old.tool_version).dump() != old.dump()


def _read_manifest(tree: Tree) -> tuple[Manifest, list[str]]:
    state = tree.read(MANIFEST)
    return manifest.parse(state) if isinstance(state, bytes) else (Manifest(), [])


def installed_manifest(workspace: Workspace) -> tuple[Manifest, list[str]]:
    return _read_manifest(Tree(workspace.root))


def is_installed(folder: Path) -> bool:
    return os.path.isfile(folder / MANIFEST)


def undoable(workspace: Workspace) -> Workspace:
    """The nearest project, which after an uninstall may be known only by its backups."""
    for folder in workspace.enclosing():
        if is_project(folder) or os.path.isdir(folder / LOCAL):
            return workspace._replace(root=folder)
    return workspace


def default_tools(workspace: Workspace, old: Manifest) -> list[str]:
    """Those chosen before, else those in use here, else all of them."""
    if old.packs:
        return old.assistants
    try:
        from_node = (files.read_json(workspace.root / NODE_MANIFEST) or {}).get("ides")
    except UnreadableError:
        from_node = None
    known = [tool for tool in assistants.ASSISTANTS if isinstance(from_node, list) and tool in from_node]
    return known or assistants.detected(workspace) or [t for t in assistants.ASSISTANTS if t != "antigravity"]


def _stage(planner: Planner, path: str, content: bytes | None) -> None:
    before = planner.tree.read(path)
    if before != content:
        planner.tree.write(path, content)
        planner.steps.append(
            Step(path, REMOVED if content is None else CREATED if before is None else UPDATED)
        )


def _stage_ignore_file(planner: Planner) -> None:
    try:
        state = planner.tree.read(ownership.IGNORE_FILE)
    except reach.OutOfReachError as error:
        planner.steps.append(Step(ownership.IGNORE_FILE, SKIPPED, str(error)))
        return
    content = state if isinstance(state, bytes) else b""
    if not {b".brain-link", b"/.brain-link"} & set(content.split()):
        gap = b"\n" if content and not content.endswith(b"\n") else b""
        _stage(planner, ownership.IGNORE_FILE, content + gap + b".brain-link\n")


def _stage_brain(
    workspace: Workspace, planner: Planner, request: Request, dry_run: bool
) -> tuple[Brain | None, list[Path]]:
    choice = request.brain or link.default_choice(workspace)
    link_files = link.wanted_files(workspace, choice)
    added = link.prepare(workspace, choice.brain, request.identity, dry_run)
    for path, content in link_files.items():
        _stage(planner, path, content)
    return choice.brain, added


def _register(workspace: Workspace, outcome: Outcome, dry_run: bool) -> None:
    if outcome.brain and detect.is_at_home(workspace, outcome.brain):
        installed = Installed(outcome.manifest.packs, outcome.manifest.tool_version)
        try:
            outcome.brain_files = sorted(
                {*outcome.brain_files, *registration.register(workspace, installed, dry_run)}
            )
        except (OSError, BmadError) as error:
            workspace.warn(f"The project's card was not written. {explain(error)}")


def install(workspace: Workspace, request: Request, dry_run: bool = False) -> Outcome:
    _check_own_folders(workspace)
    installed_manifest(workspace)  # refuses a newer installation before anything is written
    with workspace.locked(unless=dry_run):
        run = _Run(workspace, "install")
        for problem in run.problems:
            workspace.warn(f"{problem} It is rebuilt; `bmad-plus undo` brings the old one back.")
        planner = run.plan(request)
        planner.steps += mergedriver.steps(workspace, run.old, planner.new)
        brain, brain_files, is_linked = None, list[Path](), True
        if "memory" in planner.new.packs:
            _stage_ignore_file(planner)
            try:
                brain, brain_files = _stage_brain(workspace, planner, request, dry_run)
            except (OSError, BmadError) as error:
                is_linked = False
                workspace.warn(
                    f"No brain was linked, and the project's own memory works without. {explain(error)}"
                )
        outcome = run.finish(planner, dry_run)
        outcome.brain, outcome.brain_files = brain, brain_files
        if not dry_run:
            if "memory" in planner.new.packs:
                _make_sessions_folder(workspace)
            mergedriver.sync(workspace, run.old, planner.new)
        _register(workspace, outcome, dry_run)
        if not is_linked:  # commands still find one by themselves
            outcome.brain = detect.in_use(workspace)
        return outcome


def _make_sessions_folder(workspace: Workspace) -> None:
    if trouble := reach.trouble(workspace.root, f"{MEMORY}/sessions"):
        workspace.warn(trouble)
    elif not os.path.lexists(workspace.memory / "sessions"):
        (workspace.memory / "sessions").mkdir(exist_ok=True)


def update(workspace: Workspace, request: Request, dry_run: bool = False) -> Outcome:
    outcome = _update(workspace, request, dry_run=True)
    if dry_run or not (outcome.is_changed or request.merge_driver or backups.was_interrupted(workspace)):
        return outcome
    with workspace.locked():
        return _update(workspace, request, dry_run=False)


def _update(workspace: Workspace, request: Request, dry_run: bool) -> Outcome:
    run = _Run(workspace, "update")
    if not run.adopts:
        run.require_installation()
    planner = run.plan(request)
    if "memory" in planner.new.packs and "memory" not in run.old.packs:
        _stage_ignore_file(planner)
    outcome = run.finish(planner, dry_run)
    # A fresh clone has no driver, and `update --check` must pass there.
    may_add = request.merge_driver is not None or bool(outcome.changes)
    outcome.steps += mergedriver.steps(workspace, run.old, planner.new, may_add)
    if not dry_run:
        mergedriver.sync(workspace, run.old, planner.new)
    return outcome


def resolve(workspace: Workspace, answers: dict[Conflict, str], dry_run: bool = False) -> Outcome:
    """Settle conflicts with the given texts. One that has changed since it was shown stays open."""
    with workspace.locked(unless=dry_run):
        run = _Run(workspace, "resolve")
        run.require_installation()
        return run.finish(run.plan(Request(), answers.get), dry_run)


def uninstall(workspace: Workspace, dry_run: bool = False) -> Outcome:
    with workspace.locked(unless=dry_run):
        run = _Run(workspace, "uninstall")
        run.require_installation()
        planner = Planner(run.tree, run.old, Manifest())
        planner.plan(wants.nothing())
        recovery.leave_bases(planner, always=run.is_from_node)  # or it would be adopted a second time
        planner.steps += mergedriver.steps(workspace, run.old, planner.new)
        outcome = run.finish(planner, dry_run)
        if not dry_run:
            mergedriver.sync(workspace, run.old, planner.new)
        return outcome


def undo(workspace: Workspace, dry_run: bool = False) -> backups.Undone:
    preview = backups.undo(workspace, dry_run=True)
    if dry_run:
        return _with_git_config(workspace, preview)
    with workspace.locked():
        before = installed_manifest(workspace)[0]
        undone = backups.undo(workspace, dry_run=False)
        mergedriver.sync(workspace, before, installed_manifest(workspace)[0])
        return _with_git_config(workspace, undone)


def _with_git_config(workspace: Workspace, undone: backups.Undone) -> backups.Undone:
    """The merge driver comes and goes with its attributes file."""
    has_driver = ownership.ATTRIBUTES_FILE in (*undone.restored, *undone.removed)
    if has_driver and git.top_level(workspace.root):
        return undone._replace(restored=[*undone.restored, mergedriver.CONFIG])
    return undone


def link_brain(workspace: Workspace, request: Request, dry_run: bool = False) -> Outcome:
    _check_own_folders(workspace)
    with workspace.locked(unless=dry_run):
        tree = Tree(workspace.root)
        current = _read_manifest(tree)[0]
        planner = Planner(tree, current, Manifest())
        _stage_ignore_file(planner)
        brain, brain_files = _stage_brain(workspace, planner, request, dry_run)
        outcome = Outcome(current, planner.steps, [], tree.changes(), brain=brain, brain_files=brain_files)
        for change in [] if dry_run else tree.writes():
            write_state(workspace.root, change.path, change.after)
        _register(workspace, outcome, dry_run)
        return outcome
