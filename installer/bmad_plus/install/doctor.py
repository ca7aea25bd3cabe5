"""Check an installation. The wording and the remedies are in `cli/ui/diagnoses.py`.

What keeps a registered hook or server from an assistant, though our own files are in order.
"""

import importlib.util
import os
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.assistants import table
from bmad_plus.assistants.table import ASSISTANTS, COPILOT_SERVERS, PROMPT, Assistant, HookSwitch
from bmad_plus.base import files, git, programs
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import LOCAL, MANIFEST, MEMORY, RECORDS
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect
from bmad_plus.evidence import runs
from bmad_plus.formats import jsonc
from bmad_plus.install import backups, merge_driver, operations, ownership
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.planner import ItemAction, ItemReason, PlanItem, once_per_cause
from bmad_plus.install.state import Request, installed_manifest
from bmad_plus.packs import builtin
from bmad_plus.packs.pack import SKILLS

_COPILOT_PROMPT_EVENTS = ("userPromptSubmitted", "UserPromptSubmit")


class HooksOff(NamedTuple):
    assistant: str
    file: str
    key: str


def hooks_switched_off(workspace: Workspace, installed: Manifest) -> Iterator[HooksOff]:
    for assistant in (ASSISTANTS[tool] for tool in installed.assistants):
        switch = assistant.hook_switch
        if installed.options["hooks"] and switch and (file := _file_that_switches_off(workspace, switch)):
            yield HooksOff(assistant.name, file, ".".join(switch.keys))


def rival_prompt_hooks(workspace: Workspace, installed: Manifest) -> Iterator[str]:
    """The user's files with a prompt hook for Copilot, which keeps the text of only one."""
    if "copilot" not in installed.assistants or PROMPT not in installed.hook_events:
        return
    ours = workspace.root / ASSISTANTS["copilot"].hooks[PROMPT].path
    for path in sorted(ours.parent.glob("*.json")):
        values = _settings_in(path)
        hooks = values.get("hooks") if isinstance(values, dict) else None
        if path != ours and isinstance(hooks, dict) and any(map(hooks.get, _COPILOT_PROMPT_EVENTS)):
            yield path.relative_to(workspace.root).as_posix()


def claude_lacks_server(installed: Manifest) -> bool:
    """The server went into Copilot's file, as that could not be copied."""
    is_elsewhere = any(record["path"] == COPILOT_SERVERS for record in installed.settings)
    return is_elsewhere and "claude-code" in installed.assistants


def _file_that_switches_off(workspace: Workspace, switch: HookSwitch) -> str | None:
    """The first file that sets the switch decides."""
    for name, path in _places(workspace, switch).items():
        value: Any = _settings_in(path)
        for key in switch.keys:
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, bool):
            return name if value is switch.off else None
    return None


def _places(workspace: Workspace, switch: HookSwitch) -> dict[str, Path]:
    places = {f"{switch.folder}/{name}": workspace.root / switch.folder / name for name in switch.files}
    name = switch.files[-1]
    if moved := workspace.env.get(switch.folder_variable):
        places[str(Path(moved, name))] = Path(moved, name)
    elif workspace.home:
        places[f"~/{switch.folder}/{name}"] = workspace.home / switch.folder / name
    return places


def _settings_in(path: Path) -> object:
    with suppress(BmadError, ValueError, RecursionError):
        text = files.read_text(path, files.INPUT_LIMIT) or ""
        return tomllib.loads(text) if path.suffix == ".toml" else jsonc.parse(text).value
    return None


class Symptom(Enum):
    MANIFEST_UNUSABLE = auto()
    MANIFEST_DAMAGED = auto()
    INTERRUPTED = auto()
    NOT_INSTALLED = auto()
    INSTALLED = auto()
    LINK_IN_THE_WAY = auto()
    LINK_UNTRUSTED = auto()
    GIT_REFUSES = auto()
    LOCAL_FILES_TRACKED = auto()
    FILES_IN_PLACE = auto()
    CONFLICT = auto()
    NOT_SET_UP = auto()
    MISSING = auto()
    BLOCK_LOST = auto()
    SETTING_LOST = auto()
    EDITED = auto()
    OUTDATED = auto()
    BRAIN_LINK_TRACKED = auto()
    BRAIN_LINK_BROKEN = auto()
    BRAIN_LINK_UNCLEAR = auto()
    BRAIN_IN_USE = auto()
    NO_BRAIN = auto()
    SKILL_VISIBLE = auto()
    SKILL_MISSING = auto()
    SKILL_SKIPPED = auto()
    SKILL_LINK_IS_A_FILE = auto()
    APPROVAL_NEEDED = auto()
    HOOKS_OFF = auto()
    ONLY_START_HOOK = auto()
    RIVAL_PROMPT_HOOK = auto()
    CLAUDE_LACKS_SERVER = auto()
    ON_PATH = auto()
    NOT_ON_PATH = auto()
    NO_MCP_EXTRA = auto()
    NO_MERGE_DRIVER = auto()


class Diagnosis(NamedTuple):
    symptom: Symptom
    facts: tuple[str, ...] = ()  # they fill the slots of its wording
    step: PlanItem | None = None


def _found(symptom: Symptom, *facts: object) -> Diagnosis:
    return Diagnosis(symptom, tuple(map(str, facts)))


def has_mcp_extra() -> bool:
    return importlib.util.find_spec("mcp") is not None


def examine(workspace: Workspace) -> list[Diagnosis]:
    try:
        manifest, problems = installed_manifest(workspace)
    except BmadError as error:
        return [_found(Symptom.MANIFEST_UNUSABLE, error)]
    if problems:
        return [_found(Symptom.MANIFEST_DAMAGED, problem) for problem in problems]
    if backups.was_interrupted(workspace):
        return [_found(Symptom.INTERRUPTED)]
    if manifest.is_empty:
        return [_found(Symptom.NOT_INSTALLED)]
    try:
        pending = operations.update(workspace, Request(), dry_run=True).steps
    except ownership.OutOfReachError as error:
        return [_found(Symptom.LINK_IN_THE_WAY, error)]
    found = [_found(Symptom.INSTALLED, ", ".join(manifest.pack_names), manifest.tool_version)]
    found += list(_files(pending, manifest)) or [_found(Symptom.FILES_IN_PLACE)]
    found += _arrivals(workspace, pending)
    if builtin.MEMORY_PACK in manifest.packs:
        found.append(_brain(workspace))
    found += [_sight(workspace, table.ASSISTANTS[tool], manifest, pending) for tool in manifest.assistants]
    return [*found, *_machine(workspace, manifest)]


def _arrivals(workspace: Workspace, pending: list[PlanItem]) -> Iterator[Diagnosis]:
    """What came with the repository, and is not obeyed."""
    named = {step.cause for step in pending}
    for error in ownership.untrusted_links(workspace.root, [MEMORY, RECORDS, runs.FOLDER, LOCAL]):
        if str(error) not in named:
            yield _found(Symptom.LINK_UNTRUSTED, error.cause, error.remedy)
    if refusal := git.refusal(workspace.root):
        yield _found(Symptom.GIT_REFUSES, refusal)
    if git.tracks(workspace.root / LOCAL):
        yield _found(Symptom.LOCAL_FILES_TRACKED)


def _files(pending: list[PlanItem], manifest: Manifest) -> Iterator[Diagnosis]:
    shared = {*manifest.blocks, *(record["path"] for record in manifest.settings)}
    for step in once_per_cause(pending):
        symptom = _symptom_of(step, step.path in shared)
        if symptom is not Symptom.OUTDATED or step.path != MANIFEST:
            yield Diagnosis(symptom, (step.path, " and ".join(step.names)), step)


def _symptom_of(step: PlanItem, was_set_up: bool) -> Symptom:
    if step.action is ItemAction.CONFLICT:
        return Symptom.CONFLICT
    if step.action is ItemAction.SKIPPED:
        return Symptom.NOT_SET_UP
    if step.action is ItemAction.RESTORED or (step.action is ItemAction.CREATED and was_set_up):
        return Symptom.MISSING
    if step.reason is ItemReason.BLOCK_ADDED and was_set_up:
        return Symptom.BLOCK_LOST
    if step.reason is ItemReason.SETTING_ADDED and was_set_up:
        return Symptom.SETTING_LOST
    return Symptom.EDITED if step.action is ItemAction.KEPT else Symptom.OUTDATED


def _brain(workspace: Workspace) -> Diagnosis:
    link = workspace.root / detect.LINK
    if git.tracks(link):
        return _found(Symptom.BRAIN_LINK_TRACKED)
    if os.path.lexists(link) and detect.linked(workspace) is None:
        trouble = detect.brain_problem(workspace)
        return _found(Symptom.BRAIN_LINK_BROKEN, trouble) if trouble else _found(Symptom.BRAIN_LINK_UNCLEAR)
    if brain := detect.in_use(workspace):
        return _found(Symptom.BRAIN_IN_USE, brain.path, brain.type, brain.reason)
    return _found(Symptom.NO_BRAIN)


def _sight(
    workspace: Workspace, assistant: Assistant, manifest: Manifest, pending: list[PlanItem]
) -> Diagnosis:
    """Whether the assistant finds every skill, and the instructions."""
    skipped = {step.path for step in pending if step.action is ItemAction.SKIPPED}
    unfinished = skipped | {step.path for step in pending if step.reason is ItemReason.BLOCK_ADDED}
    needed = _needed_files(assistant, manifest)
    absent = [path for path in needed if not os.path.isfile(workspace.root / path)]
    absent += [path for path in (*needed, assistant.overriding_file or "") if path in unfinished]
    if not absent:
        return _found(Symptom.SKILL_VISIBLE, assistant.name)
    path, folder = absent[0], os.path.dirname(absent[0])
    if ownership.is_skill_folder(folder) and os.path.isfile(workspace.root / folder):
        return _found(Symptom.SKILL_LINK_IS_A_FILE, assistant.name, path, folder)
    symptom = Symptom.SKILL_MISSING if skipped.isdisjoint((path, folder)) else Symptom.SKILL_SKIPPED
    return _found(symptom, assistant.name, path)


def _needed_files(assistant: Assistant, manifest: Manifest) -> list[str]:
    folder = assistant.skills_folder or SKILLS
    skills = [*map(builtin.skill_name, manifest.packs), *(p.skill for p in manifest.added_packs if p.files)]
    needed = [f"{folder}/{skill}/SKILL.md" for skill in skills]
    if not (manifest.packs or any(pack.instructions for pack in manifest.added_packs)):
        return needed
    needed.append(assistant.rules_file or "AGENTS.md")
    if assistant.importing_file:
        needed.append(assistant.importing_file)
    return needed


def hindrances(workspace: Workspace, manifest: Manifest) -> Iterator[Diagnosis]:
    """What the user must mend before an assistant gets its hooks or its server."""
    for switched_off in hooks_switched_off(workspace, manifest):
        yield _found(Symptom.HOOKS_OFF, *switched_off)
    for path in rival_prompt_hooks(workspace, manifest):
        yield _found(Symptom.RIVAL_PROMPT_HOOK, path)
    if claude_lacks_server(manifest):
        yield _found(Symptom.CLAUDE_LACKS_SERVER)


def _machine(workspace: Workspace, manifest: Manifest) -> Iterator[Diagnosis]:
    options = manifest.options
    for approval in table.approvals(manifest.assistants, options["hooks"], options["mcp"]):
        yield _found(Symptom.APPROVAL_NEEDED, approval)
    yield from hindrances(workspace, manifest)
    if manifest.has_only_start_hook:
        yield _found(Symptom.ONLY_START_HOOK)
    yield _found(Symptom.ON_PATH if programs.find("bmad-plus", workspace.env) else Symptom.NOT_ON_PATH)
    if options["mcp"] and not has_mcp_extra():
        yield _found(Symptom.NO_MCP_EXTRA)
    if options["merge_driver"] and not merge_driver.has_merge_driver(workspace):
        yield _found(Symptom.NO_MERGE_DRIVER)
