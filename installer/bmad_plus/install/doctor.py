"""Check an installation, and give a remedy for each problem."""

import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple

from bmad_plus.assistants import table
from bmad_plus.assistants.assistant import Assistant, HookEvent, HookSwitch
from bmad_plus.assistants.settings_text import fallback_file, read_setting
from bmad_plus.assistants.table import ASSISTANTS, CLAUDE_CODE, COPILOT_SERVERS
from bmad_plus.base import files, git, programs, trust
from bmad_plus.base.errors import BmadError, OutOfReachError, UntrustedLinkError
from bmad_plus.base.paths import LOCAL, MANIFEST, MEMORY, RECORDS
from bmad_plus.base.text import plural
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect
from bmad_plus.brain.detect import LINK
from bmad_plus.evidence import runs
from bmad_plus.install import backups, guard_trial, operations, ownership, plan_memory
from bmad_plus.install.manifest import Manifest, read_manifest
from bmad_plus.install.plan import ItemAction, ItemReason, PlanItem, once_per_cause
from bmad_plus.install.target import InstallTarget
from bmad_plus.install.tree import Tree
from bmad_plus.install.wanted import Request
from bmad_plus.packs import builtin
from bmad_plus.packs.pack import SKILLS

MCP_REMEDY = (
    "From the tool's source folder, run `pipx install --force '.[mcp]'` "
    "or `uv tool install --force '.[mcp]'`."
)
_UPDATE = "Run `bmad-plus update`."
_INSTALL_HOOKS = "Run `bmad-plus install --hooks`."
_OUTDATED = "has an update waiting."
_MOST_OUTDATED_NAMED, _MOST_IGNORED_NAMED = 3, 8


class Verdict(StrEnum):
    OK = auto()
    NOTE = auto()
    PROBLEM = auto()


class Diagnosis(NamedTuple):
    level: Verdict
    check: str
    message: str
    remedy: str = ""


OK, NOTE, PROBLEM = Verdict.OK, Verdict.NOTE, Verdict.PROBLEM


def examine(target: InstallTarget, guard_count: int) -> Iterator[Diagnosis]:
    """Yield the result of every check. Without a usable manifest, that is the only one."""
    try:
        manifest, problems = read_manifest(Tree(target))
    except BmadError as error:
        yield Diagnosis(PROBLEM, "manifest", f"{target.manifest} cannot be used.", str(error))
        return
    if problems:
        for problem in problems:
            yield Diagnosis(PROBLEM, "manifest", problem, "Run `bmad-plus install` to repair it.")
    elif backups.is_pending(target):
        remedy = "Run it again, or `bmad-plus undo`."
        yield Diagnosis(PROBLEM, "manifest", "The last command was interrupted.", remedy)
    elif manifest.is_empty and target.is_personal:
        yield Diagnosis(
            NOTE, "manifest", "You have no personal skill.", "`bmad-plus pack add SOURCE` adds one."
        )
    elif manifest.is_empty:
        yield Diagnosis(PROBLEM, "manifest", f"There is no {target.manifest}.", "Run `bmad-plus install`.")
    else:
        yield from _check_installation(target, manifest)
    if not target.is_personal:
        yield from _check_guards(target.workspace, manifest, guard_count)


def summarised(diagnoses: list[Diagnosis]) -> list[Diagnosis]:
    """Put many outdated files in one line. After an upgrade of the tool, most files are outdated."""
    outdated = [diagnosis for diagnosis in diagnoses if diagnosis.message.endswith(_OUTDATED)]
    if len(outdated) <= _MOST_OUTDATED_NAMED:
        return diagnoses
    others = [diagnosis for diagnosis in diagnoses if diagnosis not in outdated]
    return [*others, outdated[0]._replace(message=f"{len(outdated)} files have an update waiting.")]


def hindrances(workspace: Workspace, manifest: Manifest) -> Iterator[Diagnosis]:
    """Yield what keeps the installation from an assistant or a teammate, though its files are in order."""
    if ignored := _ignored_by_git(workspace.root, manifest):
        named = ", ".join(ignored[:_MOST_IGNORED_NAMED]) + (", …" if ignored[_MOST_IGNORED_NAMED:] else "")
        message = f"git ignores what a teammate's clone needs: {named}."
        yield Diagnosis(NOTE, "git", message, f"Unless you want that, {git.FIND_THE_RULE}")
    chosen = [ASSISTANTS[tool] for tool in manifest.assistants]
    for assistant in chosen if manifest.options["hooks"] else ():
        switch = assistant.hook_switch
        if switch and (file := _file_that_disables_hooks(workspace, assistant, switch)):
            key = ".".join(switch.keys)
            message = f"{assistant.name} runs no hook: `{key}` in {file} switches them all off."
            remedy = "Remove that setting, or run `bmad-plus install --no-hooks`."
            yield Diagnosis(PROBLEM, "hooks", message, remedy)
    for assistant in chosen if HookEvent.PROMPT in manifest.hook_events else ():
        for path in _rival_prompt_hooks(workspace, assistant):
            message = f"{path} has a prompt hook too. When both print text, Copilot CLI keeps only one."
            remedy = "The file whose name sorts first wins, so rename yours if its text must always arrive."
            yield Diagnosis(NOTE, "hooks", message, remedy)
    for assistant in chosen if "AGENTS.md" in manifest.created else ():
        if name := _hidden_fallback(workspace, assistant):
            message = f"{assistant.name} reads {name} only where there is no AGENTS.md, which now exists."
            yield Diagnosis(PROBLEM, "assistants", message, f'Add the line "Also read {name}." to AGENTS.md.')
    if CLAUDE_CODE in chosen and COPILOT_SERVERS in manifest.shared_files:
        yield Diagnosis(
            PROBLEM,
            "mcp",
            "Claude Code has no server: it reads only .mcp.json, "
            "which would hide .github/mcp.json from Copilot.",
            "That file is not copied, as it is ignored by git, unreadable or may hold a secret. "
            f"Rename it to .mcp.json, which both read. {_UPDATE}",
        )


def missing_server(manifest: Manifest) -> Iterator[Diagnosis]:
    """Yield a note if an assistant cannot save a note, for want of the MCP server."""
    names = table.needing_server(manifest.assistants)
    if names and builtin.MEMORY_PACK in manifest.packs and not manifest.options["mcp"]:
        message = f"{names} must ask before it saves a note, as its sandbox makes .agents/ read-only."
        remedy = "`bmad-plus install --mcp` lets it save one unasked."
        yield Diagnosis(NOTE, "mcp", message, remedy if has_mcp_extra() else f"{MCP_REMEDY} Then {remedy}")


def check_command(workspace: Workspace) -> Diagnosis:
    """Say whether hooks and assistants can find the command, and if not, the one step that is left."""
    if programs.find("bmad-plus", workspace.env):
        return Diagnosis(OK, "command", "bmad-plus is on PATH.")
    folder = Path(sys.argv[0]).absolute().parent
    there = {"PATH": str(folder)}
    if programs.find("python", there) or not programs.find("bmad-plus", there):
        # A virtual environment's folder on PATH would also replace the user's Python.
        remedy = "From the tool's source folder, run `pipx install '.[mcp]'`, then `pipx ensurepath`."
    else:
        remedy = f"Start your assistant from a new terminal. If that does not do it, add {folder} to PATH."
    return Diagnosis(NOTE, "command", "bmad-plus is not on PATH yet, so no hook can run.", remedy)


def has_mcp_extra() -> bool:
    return importlib.util.find_spec("mcp") is not None


def _check_installation(target: InstallTarget, manifest: Manifest) -> Iterator[Diagnosis]:
    workspace = target.workspace
    try:
        pending = operations.update(target, Request(), dry_run=True).items
    except OutOfReachError as error:
        yield Diagnosis(PROBLEM, "links", "A link is in the way of the installation.", str(error))
        return
    packs = ", ".join(manifest.pack_names)
    yield Diagnosis(OK, "manifest", f"Packs {packs}, from bmad-plus {manifest.tool_version}.")
    # What an update would do to a file says what is wrong with it.
    items = once_per_cause([item for item in pending if item.path != target.manifest])
    found = [_diagnose_file(item, item.path in manifest.shared_files) for item in items]
    yield from found or [Diagnosis(OK, "files", "All installed files are in place.")]
    if not target.is_personal:
        yield from _check_repository(workspace, pending)
    if builtin.MEMORY_PACK in manifest.packs:
        yield _check_brain(workspace)
    for tool in manifest.assistants:
        yield _check_assistant(workspace, ASSISTANTS[tool], manifest, pending)
    if not target.is_personal:
        yield from _check_other_skills(workspace, manifest)
        yield from _check_machine(workspace, manifest)


def _diagnose_file(item: PlanItem, was_set_up: bool) -> Diagnosis:
    """Word one item of the update. `was_set_up` says that the tool had put a block or setting in the file."""
    path = item.path
    if item.action is ItemAction.CONFLICT:
        return Diagnosis(PROBLEM, "conflicts", f"{path} has a conflict waiting.", "Run `bmad-plus resolve`.")
    if item.action is ItemAction.SKIPPED:
        return Diagnosis(PROBLEM, "files", f"{path} is not set up.", f"{item.detail}\n{item.snippet}".strip())
    if item.action is ItemAction.RESTORED or (item.action is ItemAction.CREATED and was_set_up):
        return Diagnosis(PROBLEM, "files", f"{path} is missing.", _UPDATE)
    if item.reason is ItemReason.BLOCK_ADDED and was_set_up:
        return Diagnosis(PROBLEM, "files", f"{path} has lost its block.", _UPDATE)
    if item.reason is ItemReason.SETTING_ADDED and was_set_up:
        return Diagnosis(PROBLEM, "files", f"{path} has lost its {' and '.join(item.names)}.", _UPDATE)
    if item.action is ItemAction.KEPT:
        return Diagnosis(NOTE, "files", f"{path} has local edits.", "Nothing to do: updates keep them.")
    return Diagnosis(NOTE, "files", f"{path} {_OUTDATED}", _UPDATE)


def _check_repository(workspace: Workspace, pending: list[PlanItem]) -> Iterator[Diagnosis]:
    """Yield what came with the repository and is not trusted."""
    reported = {item.detail for item in pending}
    for folder in (MEMORY, RECORDS, runs.FOLDER, LOCAL):
        for error in _untrusted_links(workspace.root / folder):
            if str(error) not in reported:
                reported.add(str(error))
                yield Diagnosis(PROBLEM, "links", error.cause, error.remedy)
    if refusal := git.refusal(workspace.root):
        yield Diagnosis(NOTE, "git", "git cannot answer here, so handoffs list no commits or files.", refusal)
    if git.tracks(workspace.root / LOCAL):
        message = f"git tracks files in {LOCAL}/, which belongs to one machine. They are ignored."
        yield Diagnosis(NOTE, "local files", message, f"Run `git rm -r {LOCAL}`, and commit.")


def _check_brain(workspace: Workspace) -> Diagnosis:
    link = workspace.root / LINK
    if git.tracks(link):
        remedy = f"Run `git rm --cached {LINK}`, then `bmad-plus brain link`."
        return Diagnosis(PROBLEM, "brain", f"git tracks {LINK}, which holds one machine's path.", remedy)
    if os.path.lexists(link) and detect.linked(workspace) is None:
        remedy = detect.brain_problem(workspace) or "Run `bmad-plus brain link`."
        return Diagnosis(PROBLEM, "brain", f"{LINK} cannot be followed.", remedy)
    if brain := detect.in_use(workspace):
        return Diagnosis(OK, "brain", f"Brain: {brain.path} ({brain.type}), because {brain.reason}.")
    return Diagnosis(NOTE, "brain", "No brain is linked.", "Run `bmad-plus brain link` if you want one.")


def _check_assistant(
    workspace: Workspace, assistant: Assistant, manifest: Manifest, pending: list[PlanItem]
) -> Diagnosis:
    """Say whether the assistant finds every skill, and the instructions."""
    skipped = {item.path for item in pending if item.action is ItemAction.SKIPPED}
    unfinished = skipped | {item.path for item in pending if item.reason is ItemReason.BLOCK_ADDED}
    needed = _needed_files(workspace, assistant, manifest)
    absent = [path for path in needed if not os.path.isfile(workspace.root / path)]
    absent += [path for path in (*needed, assistant.overriding_file or "") if path in unfinished]
    if not absent:
        return Diagnosis(OK, "assistants", f"{assistant.name} can see the skill.")
    path, folder, remedy = absent[0], os.path.dirname(absent[0]), _UPDATE
    if ownership.is_skill_folder(folder) and os.path.isfile(workspace.root / folder):
        remedy = f"Delete the file {folder}, a link that git could not make. {_UPDATE}"
    elif path in skipped or folder in skipped:
        remedy = f"Mend what is reported above. {_UPDATE}"
    return Diagnosis(PROBLEM, "assistants", f"{assistant.name} cannot see the skill: {path}.", remedy)


def _check_other_skills(workspace: Workspace, manifest: Manifest) -> Iterator[Diagnosis]:
    """Yield each skill that the tool does not manage, and that only some of the project's assistants see."""
    rows, seen = [ASSISTANTS[tool] for tool in manifest.assistants], {}
    for row in rows:
        folders = (row.skills_folder or SKILLS, *row.other_skills_folders)
        entries = (entry for folder in folders for entry in workspace.root.glob(f"{folder}/*/SKILL.md"))
        seen[row.id] = {entry.parent.name: entry.parent for entry in entries if entry.is_file()}
    managed = {*map(builtin.skill_name, manifest.packs), *manifest.added}
    found = {name: place for skills in seen.values() for name, place in skills.items() if name not in managed}
    for name, place in sorted(found.items()):
        if blind := [row for row in rows if name not in seen[row.id]]:
            path = place.relative_to(workspace.root).as_posix()
            needed = " and ".join(sorted({f"{row.skills_folder or SKILLS}/{name}" for row in blind}))
            message = f"{' and '.join(row.name for row in blind)} cannot see the skill {path}."
            remedy = (
                f"Link or copy it to {needed}. "
                f"If it has an origin, `bmad-plus pack add ORIGIN --skill {name} --adopt` shares it."
            )
            yield Diagnosis(NOTE, "skills", message, remedy)


def _needed_files(workspace: Workspace, assistant: Assistant, manifest: Manifest) -> list[str]:
    folder = assistant.skills_folder or SKILLS
    if manifest.is_personal:
        own = assistant.personal_skills_folder(workspace) or workspace.root / SKILLS
        folder = own.as_posix().removeprefix(f"{workspace.root.as_posix()}/")
    skills = [*map(builtin.skill_name, manifest.packs), *(p.skill for p in manifest.added_packs if p.files)]
    needed = [f"{folder}/{skill}/SKILL.md" for skill in skills]
    if manifest.packs or any(pack.instructions for pack in manifest.added_packs):
        needed += filter(None, (assistant.rules_file or "AGENTS.md", assistant.importing_file))
    return needed


def _check_machine(workspace: Workspace, manifest: Manifest) -> Iterator[Diagnosis]:
    """Yield what each user must see to on their own machine."""
    options = manifest.options
    for approval in table.approvals(manifest.assistants, options["hooks"], options["mcp"]):
        yield Diagnosis(NOTE, "approvals", approval, "Only you can do this, once, in the assistant.")
    yield from hindrances(workspace, manifest)
    yield from missing_server(manifest)
    yield check_command(workspace)
    if options["mcp"] and not has_mcp_extra():
        message = "The MCP server is registered, but the mcp extra is missing."
        yield Diagnosis(PROBLEM, "mcp", message, MCP_REMEDY)
    if options["merge_driver"] and plan_memory.configured_driver(workspace) is None:
        message = "This clone has no merge driver yet."
        yield Diagnosis(NOTE, "merge driver", message, "Run `bmad-plus install`.")


def _ignored_by_git(root: Path, manifest: Manifest) -> list[str]:
    """Return the shared files and folders that git ignores, with those that later notes will go in."""
    paths = [MANIFEST, *manifest.shared_files, *manifest.links]
    paths += [path for path in manifest.files if path.endswith("/SKILL.md")]
    if builtin.MEMORY_PACK in manifest.packs:
        kinds = ("decisions", "lessons", "patterns")
        notes = ["context.md", "config.yaml", "sessions/*.md", *(f"{kind}.md" for kind in kinds)]
        paths += [f"{MEMORY}/{name}" for name in (*notes, *(f"{kind}/*.md" for kind in kinds))]
    ignored = git.ignored(root, [*paths, ownership.IGNORE_FILE])
    if ownership.IGNORE_FILE in ignored:  # no pattern aims at that file, so the whole folder is ignored
        ignored = {f"{MEMORY}/" if path.startswith(MEMORY) else path for path in ignored}
    return sorted(ignored)


def _file_that_disables_hooks(workspace: Workspace, assistant: Assistant, switch: HookSwitch) -> str | None:
    """Return the name of the settings file that switches hooks off. The first that has the key decides."""
    folder, personal = assistant.folder, switch.files[-1]
    places = {f"{folder}/{name}": workspace.root / folder / name for name in switch.files}
    if home := assistant.home_folder(workspace):
        is_moved = workspace.env.get(assistant.home_variable)
        places[str(home / personal) if is_moved else f"~/{folder}/{personal}"] = home / personal
    for name, path in places.items():
        if isinstance(value := read_setting(path, switch.keys), bool):
            return name if value is switch.off else None
    return None


def _hidden_fallback(workspace: Workspace, assistant: Assistant) -> str | None:
    """Return a file of instructions that the user's own settings name, and that AGENTS.md hides.

    The install leaves this to the user, since one machine's settings must not change a team's files.
    """
    if not (assistant.fallbacks and (home := assistant.home_folder(workspace))):
        return None
    name = fallback_file(workspace.root, home / Path(assistant.fallbacks.path).name, assistant.fallbacks)
    with suppress(BmadError):
        if name and name not in (files.read_text(workspace.root / "AGENTS.md", files.INPUT_LIMIT) or name):
            return name
    return None


def _rival_prompt_hooks(workspace: Workspace, assistant: Assistant) -> Iterator[str]:
    """Yield the user's files with a prompt hook, if the assistant keeps the text of only one."""
    if events := assistant.rival_prompt_events:
        ours = workspace.root / assistant.hooks[HookEvent.PROMPT].path
        for path in sorted(ours.parent.glob("*.json")):
            if path != ours and any(read_setting(path, ("hooks", event)) for event in events):
                yield path.relative_to(workspace.root).as_posix()


def _untrusted_links(top: Path) -> Iterator[UntrustedLinkError]:
    """Yield the refusal of each link that is not followed, on the way to the folder or in it."""
    inside = files.walk(top) if trust.is_trusted(top) else ()
    for place in (str(top), *(entry.path for _, entry in inside if trust.is_link(entry))):
        try:
            trust.check_links(place)
        except UntrustedLinkError as error:
            yield error


def _check_guards(workspace: Workspace, manifest: Manifest, count: int) -> Iterator[Diagnosis]:
    """Yield whether guards reach each assistant. That they do not is a problem only once a note guards."""
    if HookEvent.GUARD not in manifest.hook_events:
        if count:
            message = f"No hook enforces the {plural(count, 'guard')}, so assistants are only told the rules."
            yield Diagnosis(NOTE, "guards", message, _INSTALL_HOOKS)
        return
    level = PROBLEM if count else NOTE
    for assistant in (ASSISTANTS[tool] for tool in manifest.assistants):
        if HookEvent.GUARD not in (*assistant.hooks, *assistant.plugin_parts):
            yield Diagnosis(NOTE, "guards", f"{assistant.name} has no hook that can refuse a call.")
        elif not guard_trial.is_intact(workspace, assistant):
            message = f"{assistant.name}'s guard hook is missing or was edited, so it was not tried."
            yield Diagnosis(level, "guards", message, f"Remove any edit of it. {_INSTALL_HOOKS}")
        elif guard_trial.refuses(workspace, assistant):
            yield Diagnosis(OK, "guards", f"{assistant.name}'s guard hook refused a trial command.")
        else:
            message = f"{assistant.name}'s guard hook let a trial command through."
            yield Diagnosis(level, "guards", message, "Put this version of bmad-plus first on PATH.")
