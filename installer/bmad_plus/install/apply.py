"""Carry a plan out: the project's files first, then git's configuration, and the brain last."""

from bmad_plus.base.errors import BmadError, explain
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect, setup
from bmad_plus.install import backups, disk, mergedriver
from bmad_plus.install.plan import InstallPlan, Operation
from bmad_plus.install.planner.brain import GlobalBrain


def check(workspace: Workspace, plan: InstallPlan) -> None:
    """Fail before anything is written."""
    disk.check_writable(workspace.root, plan.tree.writes())


def carry_out(workspace: Workspace, plan: InstallPlan, dry_run: bool = False) -> InstallPlan:
    check(workspace, plan)
    if not dry_run:
        _write_project(workspace, plan)
        mergedriver.apply(workspace, plan.driver)
    if plan.global_brain and not dry_run:
        _complete_brain(workspace, plan, plan.global_brain)
    if plan.global_brain:
        plan.brain_files = plan.global_brain.missing
        _register(workspace, plan, dry_run)
    return plan


def _write_project(workspace: Workspace, plan: InstallPlan) -> None:
    writes = plan.tree.writes()
    backup = backups.Backup(plan.operation, plan.tree.changes(), plan.new_folders)
    if writes and plan.interrupted is not None:
        backups.begin(workspace, backup, plan.interrupted)
    for folder in plan.tree.empty_folders:
        (workspace.root / folder).mkdir(parents=True, exist_ok=True)
    for change in writes:
        disk.write(workspace.root, change)
    disk.remove_empty(workspace.root, plan.spent_folders)
    if plan.interrupted is not None:
        backups.complete(workspace, backup, is_as_begun=not plan.interrupted.changes)


def _complete_brain(workspace: Workspace, plan: InstallPlan, wanted: GlobalBrain) -> None:
    try:
        if wanted.missing or not (detect.global_path(workspace) / "projects").is_dir():
            with setup.locked(workspace):
                setup.complete(workspace, wanted.identity)
    except (OSError, BmadError) as error:
        for change in plan.tree.writes():
            if change.path in wanted.link_files:  # it would lead nowhere
                disk.write(workspace.root, change.reversed())
        if plan.operation is Operation.LINK_BRAIN:
            raise
        plan.steps = [step for step in plan.steps if step.path not in wanted.link_files]
        go_on_without_brain(workspace, plan, error)


def go_on_without_brain(workspace: Workspace, plan: InstallPlan, error: Exception) -> None:
    workspace.warn(f"No brain was linked, and the project's own memory works without. {explain(error)}")
    plan.brain, plan.global_brain = detect.in_use(workspace), None  # commands still find one by themselves


def _register(workspace: Workspace, plan: InstallPlan, dry_run: bool) -> None:
    from bmad_plus.brain import card_writer, project

    installed = project.Installed(plan.manifest.packs, plan.manifest.tool_version)
    try:
        plan.brain_files = sorted({*plan.brain_files, *card_writer.register(workspace, installed, dry_run)})
    except (OSError, BmadError) as error:
        workspace.warn(f"The project's card was not written. {explain(error)}")
