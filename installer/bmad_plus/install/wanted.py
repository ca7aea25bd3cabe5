"""Turn the user's choices into what a target should hold. The planner decides how to get there."""

import errno
import os
import posixpath
import tempfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.assistants import settings_text, table
from bmad_plus.assistants.assistant import Assistant, HookEvent, Setting
from bmad_plus.assistants.table import (
    ALTERNATIVE_FILES,
    ASSISTANTS,
    COPILOT_SERVERS,
    KEEP_CLAUDE_VISIBLE,
    SERVER,
    SHARED_SERVERS,
)
from bmad_plus.base import files, git, paths, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.text import inline, json_text, yaml_string
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import setup
from bmad_plus.brain.setup import Identity
from bmad_plus.formats import managed_block
from bmad_plus.formats.markdown import TEXT, scan
from bmad_plus.install import installation, manifest, ownership
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.target import InstallTarget
from bmad_plus.install.tree import Tree
from bmad_plus.notes.entry import NoteLayout
from bmad_plus.packs import builtin
from bmad_plus.packs.pack import SKILLS, Pack, PackFile, below, text_file
from bmad_plus.secrets import secrets

MERGE_DRIVER = "bmad-memory"
NO_SKILLS_DIR = "none"
SKIP = "skip"  # in place of the tools: leave them as they are, and look for none
_SERVERS = "mcpServers"
_OUR_OPENCODE_KEYS = {"instructions", "mcp"}


class WantedBlock(NamedTuple):
    text: str
    creates_file: bool = True


@dataclass
class Wanted:
    """What a target should hold, by path."""

    files: dict[str, PackFile] = field(default_factory=dict)
    blocks: dict[str, WantedBlock] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    settings: list[Setting] = field(default_factory=list)
    seeds: dict[str, PackFile] = field(default_factory=dict)  # written once, and never updated or removed
    copies: dict[str, str] = field(default_factory=dict)  # folders that stand in for a link, with their skill


class Request(NamedTuple):
    """The user's choices. None keeps the earlier choice, or else takes the default."""

    packs: list[str] | None = None
    tools: list[str] | None = None
    hooks: bool | None = None
    mcp: bool | None = None
    merge_driver: bool | None = None
    brain: setup.BrainChoice | None = None
    identity: Identity = Identity()
    sources: tuple[str, ...] = ()  # for a new config.yaml, from the project's root
    layout: NoteLayout | None = None
    skills_dirs: tuple[str, ...] = ()  # as `skills_dir` returns them; they join those chosen before


def chosen_manifest(target: InstallTarget, request: Request, old: Manifest, sets_up: bool) -> Manifest:
    """Return a manifest that has the choices and owns nothing yet. `sets_up` adds the default packs."""
    packs = {*old.packs, *(request.packs or ())}
    if sets_up and not (packs or target.is_personal):
        packs.add(builtin.MEMORY_PACK)
    if packs:
        packs.add(builtin.CORE)
    tools = default_tools(target.workspace, old) if request.tools is None else request.tools
    if tools == [SKIP]:
        tools = old.assistants
    options = {}
    for name in manifest.OPTIONS:
        asked = getattr(request, name)
        options[name] = old.options.get(name, False) if asked is None else asked
    chosen = [tool for tool in ASSISTANTS if tool in tools]
    new = Manifest(packs=sorted(packs), assistants=chosen, options=options, added=dict(old.added))
    new.hook_events = _hook_events(request, old, new)
    new.skills_dirs = _skills_dirs(request.skills_dirs, old)
    if target.is_personal:
        new.is_personal, new.skills_dirs = True, personal_skills_dirs(target, chosen, old)
    return new


def personal_skills_dirs(target: InstallTarget, tools: Collection[str], old: Manifest) -> list[str]:
    """Return the assistants' folders that need the personal skills: from the home folder, or else absolute.

    Earlier ones stay while they exist, since a home variable may be set in one shell and not in the next.
    """
    found = {folder for folder in old.skills_dirs if (target.root / folder).parent.is_dir()}
    for place in filter(None, (ASSISTANTS[tool].personal_skills_folder(target.workspace) for tool in tools)):
        whole = Path(os.path.normpath(place)).as_posix()
        names = (whole.removeprefix(f"{target.root.as_posix()}/"), whole)
        if name := next((name for name in names if ownership.is_skills_dir(name, is_personal=True)), None):
            found.add(name)
        else:
            target.workspace.warn(f"{place} gets no skills: a folder above it is named `skills` too.")
    return sorted(found - {SKILLS})


def default_tools(workspace: Workspace, old: Manifest) -> list[str]:
    """Return the assistants chosen before, else those in use here, else the usual ones."""
    if not old.is_empty:
        return old.assistants
    usual = [row.id for row in ASSISTANTS.values() if row.is_default]
    from_node = installation.node_summary(workspace.root).assistants
    return [tool for tool in ASSISTANTS if tool in from_node] or table.detected(workspace) or usual


def skills_dir(workspace: Workspace, name: str) -> str:
    """Return a typed folder of skills as a path from the project's root, or refuse the folder."""
    if name == NO_SKILLS_DIR:
        return name
    place = Path(os.path.normpath(workspace.root / os.path.expanduser(name.replace("\\", "/"))))
    if not place.is_relative_to(workspace.root):  # it may be the project, by another name
        place = paths.real(place)
    if not place.is_relative_to(workspace.root):
        raise BmadError(f"{inline(name)} is outside the project. Name a folder in it, such as .kiro/skills.")
    folder = place.relative_to(workspace.root).as_posix()
    if not ownership.is_skills_dir(folder):
        raise BmadError(
            f"'{inline(name)}' cannot hold skills. Name a folder such as .kiro/skills: one with \"skill\" in "
            f"its own name and in none above it, outside .git, .bmad and {MEMORY}."
        )
    return folder


def named_link(workspace: Workspace, name: str) -> Path:
    """Find a link by its path from the root, as messages give it, or from here, as a shell completes it."""
    for link in (workspace.root / name, Path(name).absolute()):
        if trust.is_link(link):
            return link
    raise BmadError(f"{name} is not a link, so there is nothing to allow. Check the path.")


def installed_manifest(workspace: Workspace) -> tuple[Manifest, list[str]]:
    """Return the project's manifest as it is on disk, and what is wrong with it."""
    return manifest.read_manifest(Tree(InstallTarget(workspace)))


def installed_built_ins(names: list[str], old: Manifest) -> list[Pack]:
    """Return the named built-in packs, with the text that the manifest keeps of them."""
    packs = [builtin.with_files(name, below(builtin.skill_path(name), old.files)) for name in names]
    return _core_last(packs)


def shipped_built_ins(
    workspace: Workspace, new: Manifest, old: Manifest, seeded: Collection[str]
) -> list[Pack]:
    """Return the built-in packs as this version ships them, and note their digest in `new`."""
    if not new.packs:
        new.render_digest = old.render_digest
        return []
    packs = installed_built_ins(new.packs, old)
    new.render_digest = builtin.render_digest(packs)
    if seeded or new.render_digest != old.render_digest:
        answers = {"project": yaml_string(workspace.root.name), "date": workspace.today.isoformat()}
        packs = [builtin.rendered(name, answers, with_seeds=name in seeded) for name in new.packs]
        new.render_digest = builtin.render_digest(packs)
    return _core_last(packs)


def wanted_state(tree: Tree, new: Manifest, old: Manifest, packs: list[Pack]) -> Wanted:
    """Return what the packs, and the assistants and options chosen in `new`, ask for."""
    result, settings = Wanted(), []
    chosen = [ASSISTANTS[tool] for tool in new.assistants]
    for pack in packs:
        result.files.update(pack.files_in(pack.folder))
        result.seeds.update({f"{MEMORY}/{path}": seed for path, seed in pack.seeds.items()})
        for folder in new.shared_with if pack.files else ():
            _share_skill(tree, result, old, pack, folder)
    if new.options["merge_driver"]:
        result.blocks[ownership.ATTRIBUTES_FILE] = WantedBlock(f"*.md merge={MERGE_DRIVER}\n")
    instructions = "\n".join(pack.instructions for pack in packs if pack.instructions)
    if chosen and instructions:
        _want_instructions(tree, result, chosen, instructions)
        if hidden := _hidden_fallbacks(tree, old):
            result.blocks["AGENTS.md"] = WantedBlock(f"{instructions}\nAlso read and follow {hidden}.\n")
        if _hides_claude_file(tree, old) and _uses_opencode(tree, new, old):
            settings.append(_in_existing_file(tree, KEEP_CLAUDE_VISIBLE))
    for assistant in chosen if new.hook_events else ():
        settings += assistant.hooks_need
        settings += _hook_settings(assistant, new, old)
        if assistant.plugin_file:
            result.files[assistant.plugin_file] = text_file(assistant.plugin_text(new.hook_events))
    if new.options["mcp"]:
        settings += _server_settings(tree, new, old)
    for setting in settings:
        if setting not in result.settings:  # assistants share some files
            result.settings.append(setting)
    return result


def is_last_copy(tree: Tree, setting: Setting) -> bool:
    """Whether a server that we copied has left Copilot's file. The user may have moved it on purpose."""
    is_copy = setting.path == SHARED_SERVERS and setting.keys[-1] != SERVER
    return is_copy and setting.keys[-1] not in (_copilot_servers(tree) or {})


def _hook_settings(assistant: Assistant, new: Manifest, old: Manifest) -> list[Setting]:
    """Return an assistant's hooks. A manifest may list the subagent event for another assistant's sake."""
    hooks = {event: setting for event, setting in assistant.hooks.items() if event in new.hook_events}
    installed = {(setting.path, setting.keys) for setting in map(manifest.recorded_setting, old.settings)}
    present = {event for event, setting in hooks.items() if (setting.path, setting.keys) in installed}
    if present and HookEvent.SUBAGENT not in present and set(new.hook_events) <= set(old.hook_events):
        hooks.pop(HookEvent.SUBAGENT, None)
    return list(hooks.values())


def _hook_events(request: Request, old: Manifest, new: Manifest) -> list[str]:
    """Return every event for `--hooks`. Without the flag, an installation keeps the events that it has."""
    if not new.options["hooks"]:
        return []
    kept = (HookEvent.START, *old.hook_events)
    return [event.value for event in HookEvent if request.hooks or event in kept]


def _skills_dirs(given: tuple[str, ...], old: Manifest) -> list[str]:
    kept = [] if NO_SKILLS_DIR in given else old.skills_dirs
    return sorted(folder for folder in {*kept, *given} if folder.lower() not in (SKILLS, NO_SKILLS_DIR))


def _core_last(packs: list[Pack]) -> list[Pack]:
    """Put the core pack last, so that its instruction follows the other built-in packs'."""
    return sorted(packs, key=lambda pack: pack.name == builtin.CORE)


def _share_skill(tree: Tree, result: Wanted, old: Manifest, pack: Pack, folder: str) -> None:
    """Link the skill into an assistant's own folder, or copy it where a link cannot work."""
    source, path = pack.folder, f"{folder}/{pack.skill}"
    place, real_source = tree.root / path, paths.real(tree.root / source)
    if paths.real(place.parent) / place.name == real_source:  # one skills folder is a link to the other
        return
    target = posixpath.relpath(f"/{source}", f"/{folder}")
    leads_there = paths.real(paths.real(place.parent) / target) == real_source
    if tree.target.is_personal and not leads_there:  # no clone needs this link to be relative
        target, leads_there = (tree.root / source).as_posix(), True
    is_copy = place.is_dir() or any(name.startswith(f"{path}/") for name in old.files)
    if trust.is_link(place) or place.is_file() or (not is_copy and leads_there and can_link(tree)):
        result.links[path] = target
    else:
        result.files.update(pack.files_in(path))
        result.copies[path] = source


@lru_cache(maxsize=1)
def can_link(tree: Tree) -> bool:
    """Whether the target's disk takes links. A dry run on a new project can only try the temporary folder."""
    local = tree.root / tree.target.local
    try:
        with tempfile.TemporaryDirectory(dir=local if os.access(local, os.W_OK) else None) as folder:
            os.symlink(".", Path(folder, "probe"), target_is_directory=True)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO):
            raise
        return False
    return True


def _want_instructions(tree: Tree, result: Wanted, chosen: list[Assistant], text: str) -> None:
    result.blocks["AGENTS.md"] = WantedBlock(text)
    tree.name("AGENTS.md")  # so that the files linked to it go by its name
    for assistant in chosen:
        if assistant.rules_file:
            result.files[assistant.rules_file] = text_file(text)
        if assistant.importing_file and _needs_import(tree, assistant.importing_file):
            result.blocks[assistant.importing_file] = WantedBlock("@AGENTS.md\n")
        overriding = assistant.overriding_file
        if overriding and not _is_agents_file(tree, overriding):
            result.blocks[overriding] = WantedBlock(text, creates_file=False)


def _needs_import(tree: Tree, path: str) -> bool:
    """Whether an assistant's own file does not yet import AGENTS.md, outside our block."""
    if _is_agents_file(tree, path):
        return False
    try:
        text = tree.text(path)
    except UnreadableError:
        return True
    markdown = scan(managed_block.remove(text, managed_block.MARKDOWN))
    prose = (line.strip() for line, kind in zip(markdown.lines, markdown.kinds, strict=True) if kind == TEXT)
    return {"@AGENTS.md", "@./AGENTS.md"}.isdisjoint(prose)


def _is_agents_file(tree: Tree, path: str) -> bool:
    return paths.real(tree.root / path) == paths.real(tree.root / "AGENTS.md")


def _hides_claude_file(tree: Tree, old: Manifest) -> bool:
    """Whether an AGENTS.md that the tool makes would hide the user's CLAUDE.md from OpenCode."""
    is_separate = (tree.root / "CLAUDE.md").is_file() and not _is_agents_file(tree, "CLAUDE.md")
    return is_separate and _makes_agents_file(tree, old)


def _hidden_fallbacks(tree: Tree, old: Manifest) -> str:
    """Name the files that the project has assistants read only until the tool makes an AGENTS.md."""
    lists = [row.fallbacks for row in ASSISTANTS.values() if row.fallbacks and _makes_agents_file(tree, old)]
    names = (settings_text.fallback_file(tree.root, tree.root / found.path, found) for found in lists)
    return " and ".join(filter(None, names))


def _makes_agents_file(tree: Tree, old: Manifest) -> bool:
    return "AGENTS.md" in old.created or not tree.exists("AGENTS.md")


def _uses_opencode(tree: Tree, new: Manifest, old: Manifest) -> bool:
    """Whether the project uses OpenCode. This machine's programs must not change a team's shared files."""
    if "opencode" in new.assistants:
        return True
    return any(
        _has_keys_of_users(tree, sign) if sign in old.created else os.path.exists(tree.root / sign)
        for sign in ASSISTANTS["opencode"].signs
    )


def _has_keys_of_users(tree: Tree, path: str) -> bool:
    with suppress(UnreadableError):
        if os.path.isfile(tree.root / path):
            return bool(files.parse_json(tree.data(path) or b"", path).keys() - _OUR_OPENCODE_KEYS)
    return False


def _in_existing_file(tree: Tree, setting: Setting) -> Setting:
    """Point a setting at the file that the user has, such as `opencode.jsonc` for `opencode.json`."""
    for alternative, usual in ALTERNATIVE_FILES.items():
        if setting.path == usual and tree.exists(alternative) and not tree.exists(usual):
            return setting._replace(path=alternative)
    return setting


def _server_settings(tree: Tree, new: Manifest, old: Manifest) -> list[Setting]:
    """Return our server for each assistant, and copies of Copilot's own if our .mcp.json would hide them."""
    ours = [setting for tool in new.assistants for setting in ASSISTANTS[tool].mcp]
    if tree.exists(SHARED_SERVERS):
        is_ours = SHARED_SERVERS in old.created and any(setting.path == SHARED_SERVERS for setting in ours)
    else:
        is_ours = "claude-code" in new.assistants  # it reads no other file
    theirs = _servers_to_copy(tree) if is_ours else None
    if theirs is None:
        return [_in_existing_file(tree, setting) for setting in ours]
    placed = [s if s.path == SHARED_SERVERS else _in_existing_file(tree, s) for s in ours]
    return placed + [Setting(SHARED_SERVERS, (_SERVERS, name), server) for name, server in theirs.items()]


def _servers_to_copy(tree: Tree) -> dict[str, Any] | None:
    """Return Copilot's servers, or None if they may be private: a copy and its record go into git."""
    servers = _copilot_servers(tree)
    if not servers:
        return servers
    place = tree.root / COPILOT_SERVERS
    is_ignored = git.top_level(tree.root) is not None and not git.would_add(place)
    return None if is_ignored or secrets.find(json_text(servers, 1)) else servers


def _copilot_servers(tree: Tree) -> dict[str, Any] | None:
    """Return the user's servers in Copilot's file, or None if the file cannot be understood."""
    try:
        data = tree.data(COPILOT_SERVERS)
        values = files.parse_json(data, COPILOT_SERVERS) if data and data.strip() else {}
    except UnreadableError:
        return None
    servers = values.get(_SERVERS, values)  # Copilot also takes them with no key around
    if not (isinstance(servers, dict) and all(isinstance(server, dict) for server in servers.values())):
        return None
    return {name: server for name, server in servers.items() if name != SERVER}
