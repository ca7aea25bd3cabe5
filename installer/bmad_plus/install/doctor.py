"""Check an installation. Each finding comes with its remedy."""

import importlib.util
import os
from collections.abc import Iterator
from typing import NamedTuple

from bmad_plus.base import git, programs
from bmad_plus.base.errors import BmadError
from bmad_plus.base.places import LOCAL, MANIFEST, MEMORY, RECORDS
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect
from bmad_plus.evidence import nexus
from bmad_plus.install import assistants, backups, mergedriver, operations, planner, reach
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.operations import Outcome, Request
from bmad_plus.install.skipped import once_per_cause
from bmad_plus.packs import builtin

OK, NOTE, PROBLEM = "ok", "note", "problem"
MCP_REMEDY = (
    "From the tool's source folder, run `pipx install --force '.[mcp]'` "
    "or `uv tool install --force '.[mcp]'`."
)
PATH_REMEDY = "From the tool's source folder, run `pipx install .` or `uv tool install .`."
_UPDATE = "Run `bmad-plus update`."


class Finding(NamedTuple):
    level: str
    check: str
    message: str
    remedy: str = ""


def has_mcp_extra() -> bool:
    return importlib.util.find_spec("mcp") is not None


def examine(workspace: Workspace) -> list[Finding]:
    try:
        manifest, problems = operations.installed_manifest(workspace)
    except BmadError as error:
        return [Finding(PROBLEM, "manifest", f"{MANIFEST} cannot be used.", str(error))]
    if problems:
        return [
            Finding(PROBLEM, "manifest", problem, "Run `bmad-plus install` to repair it.")
            for problem in problems
        ]
    if backups.was_interrupted(workspace):
        return [
            Finding(
                PROBLEM, "manifest", "The last command was interrupted.", "Run it again, or `bmad-plus undo`."
            )
        ]
    if not manifest.packs:
        return [Finding(PROBLEM, "manifest", f"There is no {MANIFEST}.", "Run `bmad-plus install`.")]
    try:
        pending = operations.update(workspace, Request(), dry_run=True)
    except reach.OutOfReachError as error:
        return [Finding(PROBLEM, "links", "A link is in the way of the installation.", str(error))]
    return [
        Finding(
            OK, "manifest", f"Packs {', '.join(manifest.packs)}, from bmad-plus {manifest.tool_version}."
        ),
        *(list(_files(pending, manifest)) or [Finding(OK, "files", "All installed files are in place.")]),
        *_arrivals(workspace, pending),
        *(_brain(workspace) if "memory" in manifest.packs else ()),
        *_assistants(workspace, manifest, pending),
        *_machine(workspace, manifest),
    ]


def _arrivals(workspace: Workspace, pending: Outcome) -> Iterator[Finding]:
    """What came with the repository, and is not obeyed."""
    named = {step.detail for step in pending.steps}
    for error in reach.untrusted_links(workspace.root, [MEMORY, RECORDS, nexus.FOLDER, LOCAL]):
        if str(error) not in named:
            yield Finding(PROBLEM, "links", error.cause, error.remedy)
    if refusal := git.refusal(workspace.root):
        yield Finding(NOTE, "git", "git cannot answer here, so handoffs list no commits or files.", refusal)
    if git.tracks(workspace.root / LOCAL):
        message = f"git tracks files in {LOCAL}/, which belongs to one machine. They are ignored."
        yield Finding(NOTE, "local files", message, f"Run `git rm -r {LOCAL}`, and commit.")


def _files(pending: Outcome, manifest: Manifest) -> Iterator[Finding]:
    expected = {*manifest.blocks, *(record["path"] for record in manifest.settings)}
    for path, action, detail, snippet in once_per_cause(pending.steps):
        if action == planner.CONFLICT:
            yield Finding(PROBLEM, "conflicts", f"{path} has a conflict waiting.", "Run `bmad-plus resolve`.")
        elif action == planner.SKIPPED:
            yield Finding(PROBLEM, "files", f"{path} is not set up.", f"{detail}\n{snippet}".strip())
        elif action == planner.RESTORED or (action == planner.CREATED and path in expected):
            yield Finding(PROBLEM, "files", f"{path} is missing.", _UPDATE)
        elif detail.endswith(" added") and path in expected:
            yield Finding(PROBLEM, "files", f"{path} has lost its {detail.removesuffix(' added')}.", _UPDATE)
        elif action == planner.KEPT:
            yield Finding(NOTE, "files", f"{path} has local edits.", "Nothing to do: updates keep them.")
        elif path != MANIFEST:
            yield Finding(NOTE, "files", f"{path} has an update waiting.", _UPDATE)


def _brain(workspace: Workspace) -> Iterator[Finding]:
    path, relink = workspace.root / detect.LINK, "Run `bmad-plus brain link`."
    if git.tracks(path):
        remedy = f"Run `git rm --cached {detect.LINK}`, then `bmad-plus brain link`."
        yield Finding(PROBLEM, "brain", f"git tracks {detect.LINK}, which holds one machine's path.", remedy)
    elif os.path.lexists(path) and detect.linked(workspace) is None:
        yield Finding(
            PROBLEM, "brain", f"{detect.LINK} cannot be followed.", detect.trouble(workspace) or relink
        )
    elif brain := detect.in_use(workspace):
        yield Finding(OK, "brain", f"{brain.path} ({brain.type}): {brain.reason}.")
    else:
        yield Finding(NOTE, "brain", "No brain is linked.", f"{relink[:-1]} if you want one.")


def _assistants(workspace: Workspace, manifest: Manifest, pending: Outcome) -> Iterator[Finding]:
    unfinished = {s.path for s in pending.steps if s.action == planner.SKIPPED or s.detail == "block added"}
    for assistant in map(assistants.ASSISTANTS.__getitem__, manifest.assistants):
        folder = assistant.skills_folder or os.path.dirname(builtin.skill_path(builtin.CORE))
        needed = [f"{folder}/pack-{pack}/SKILL.md" for pack in manifest.packs]
        needed += [assistant.rules_file or "AGENTS.md", *filter(None, [assistant.importing_file])]
        absent = [path for path in needed if not os.path.isfile(workspace.root / path)]
        if absent := absent + [path for path in (*needed, assistant.overriding_file) if path in unfinished]:
            message = f"{assistant.name} cannot see the skill: {absent[0]}."
            yield Finding(PROBLEM, "assistants", message, _visibility_remedy(workspace, absent[0], pending))
        else:
            yield Finding(OK, "assistants", f"{assistant.name} can see the skill.")
    for approval in assistants.approvals(
        manifest.assistants, manifest.options["hooks"], manifest.options["mcp"]
    ):
        yield Finding(NOTE, "approvals", approval, "Only you can do this, once, in the assistant.")


def _visibility_remedy(workspace: Workspace, path: str, pending: Outcome) -> str:
    folder = os.path.dirname(path)
    if reach.is_pack_folder(folder) and os.path.isfile(workspace.root / folder):
        return f"Delete the file {folder}, a link that git could not make. {_UPDATE}"
    if any(step.action == planner.SKIPPED and step.path in (path, folder) for step in pending.steps):
        return f"Mend what is reported above. {_UPDATE}"
    return _UPDATE


def _machine(workspace: Workspace, manifest: Manifest) -> Iterator[Finding]:
    if programs.find("bmad-plus", workspace.env):
        yield Finding(OK, "command", "bmad-plus is on PATH.")
    else:
        yield Finding(
            NOTE, "command", "bmad-plus is not on PATH, so assistants work on the notes by hand.", PATH_REMEDY
        )
    if manifest.options["mcp"] and not has_mcp_extra():
        yield Finding(
            PROBLEM, "mcp", "The MCP server is registered, but the mcp extra is missing.", MCP_REMEDY
        )
    if manifest.options["merge_driver"] and not mergedriver.is_registered(workspace):
        yield Finding(NOTE, "merge driver", "This clone has no merge driver yet.", "Run `bmad-plus install`.")
