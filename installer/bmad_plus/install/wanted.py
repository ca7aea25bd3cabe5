"""Turn the user's choices into what a target should hold. The `plan_` modules decide how to get there."""

import errno
import os
import posixpath
import tempfile
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from bmad_plus.assistants import settings_text, table
from bmad_plus.assistants.assistant import Assistant, HookEvent, Setting
from bmad_plus.assistants.table import (
    ALTERNATIVE_FILES,
    ASSISTANTS,
    COPILOT_SERVERS,
    KEEP_CLAUDE_VISIBLE,
    SHARED_SERVERS,
)
from bmad_plus.base import files, git, paths, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.text import inline, json_text
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import setup
from bmad_plus.brain.setup import Identity
from bmad_plus.formats import managed_block
from bmad_plus.formats.markdown import TEXT, scan
from bmad_plus.install import installation, manifest, ownership, plan_assistants, plan_memory
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.plan import InstallPlan
from bmad_plus.install.plan_files import FilePlanner
from bmad_plus.install.target import InstallTarget
from bmad_plus.install.tree import Tree
from bmad_plus.notes.entry import NoteLayout
from bmad_plus.packs import builtin
from bmad_plus.packs.pack import SKILLS, Pack, PackFile, text_file

NO_SKILLS_DIR = "none"
SKIP = "skip"  # in place of the tools: leave them as they are, and look for none
_AGENTS = "AGENTS.md"
_OUR_OPENCODE_KEYS = {"instructions", "mcp"}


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


class Wanted:
    """What the packs, and the assistants and options that a plan has chosen, ask for, by path."""

    def __init__(self, plan: InstallPlan, built_in: list[Pack]) -> None:
        self.plan, self.tree, self.old, self.new = plan, plan.tree, plan.old, plan.new
        self.files: dict[str, PackFile] = {}
        self.blocks: dict[str, str] = {}
        self.links: dict[str, str] = {}
        self.settings: list[Setting] = []
        self.copies: dict[str, str] = {}  # folders that stand in for a link, with their skill
        self.file_planner = FilePlanner(plan, self.files)
        self._old_folders = ownership.skill_folders(self.old.files)
        self._chosen = [ASSISTANTS[tool] for tool in self.new.assistants]
        self._packs = built_in + self.new.added_packs
        for pack in self._packs:
            self.files.update(pack.files_in(pack.folder))
            for folder in self.new.shared_with if pack.files else ():
                self._share_skill(pack, folder)
        if self.new.options.get("merge_driver"):
            self.blocks[ownership.ATTRIBUTES_FILE] = f"*.md merge={plan_memory.MERGE_DRIVER}\n"
        instructions = "\n".join(pack.instructions for pack in self._packs if pack.instructions)
        if self._chosen and instructions:
            self._add_instructions(instructions)
        for assistant in self._chosen if self.new.hook_events else ():
            self._add_hooks(assistant)
        if self.new.options.get("mcp"):
            self._add_servers()

    def stage(self) -> None:
        """Stage whatever turns the installed state into the wanted one."""
        for pack in self._packs:
            plan_memory.plan_seeds(self.plan, pack.seeds)
        self.file_planner.stage(self.copies)
        plan_assistants.plan_links(self.plan, self.links)
        plan_assistants.plan_blocks(self.plan, self.blocks)
        plan_assistants.plan_settings(self.plan, self.settings)

    def _share_skill(self, pack: Pack, folder: str) -> None:
        """Link the skill into an assistant's own folder, or copy it where a link cannot work."""
        tree, path = self.tree, f"{folder}/{pack.skill}"
        place, source = tree.root / path, tree.real(pack.folder)
        if tree.real(path, follows_link=False) == source:  # one skills folder is a link to the other
            return
        target = posixpath.relpath(f"/{pack.folder}", f"/{folder}")
        leads_there = tree.real(f"{folder}/{target}") == source
        if self.new.is_personal and not leads_there:  # no clone needs this link to be relative
            target, leads_there = (tree.root / pack.folder).as_posix(), True
        is_copy = path in self._old_folders or place.is_dir()
        if trust.is_link(place) or place.is_file() or (not is_copy and leads_there and can_link(tree)):
            self.links[path] = target
        else:
            self.files.update(pack.files_in(path))
            self.copies[path] = pack.folder

    def _add_instructions(self, text: str) -> None:
        self.blocks[_AGENTS] = text
        self.tree.name(_AGENTS)  # so that the files linked to it go by its name
        for assistant in self._chosen:
            importing, overriding = assistant.importing_file, assistant.overriding_file
            if assistant.rules_file:
                self.files[assistant.rules_file] = text_file(text)
            if importing and self._is_separate(importing) and not _imports_agents(self.tree.text(importing)):
                self.blocks[importing] = "@AGENTS.md\n"
            if overriding and self._is_separate(overriding):
                self.blocks[overriding] = text
        if _AGENTS in self.old.created or not self.tree.exists(_AGENTS):
            self._keep_fallbacks_visible()

    def _keep_fallbacks_visible(self) -> None:
        """Point to the files that assistants read only until the tool makes an AGENTS.md."""
        root = self.tree.root
        lists = filter(None, (row.fallbacks for row in ASSISTANTS.values()))
        names = (settings_text.fallback_file(root, root / found.path, found) for found in lists)
        if hidden := " and ".join(filter(None, names)):
            self.blocks[_AGENTS] += f"\nAlso read and follow {hidden}.\n"
        if (root / "CLAUDE.md").is_file() and self._is_separate("CLAUDE.md") and self._uses_opencode():
            self._add_setting(self._in_existing_file(KEEP_CLAUDE_VISIBLE))

    def _is_separate(self, path: str) -> bool:
        """Whether a file of instructions is more than another name for AGENTS.md."""
        return self.tree.real(path) != self.tree.real(_AGENTS)

    def _uses_opencode(self) -> bool:
        """Whether the project uses OpenCode. This machine's programs must not change a team's files."""
        return "opencode" in self.new.assistants or any(map(self._is_users, ASSISTANTS["opencode"].signs))

    def _is_users(self, path: str) -> bool:
        """Whether the user made this file or folder of OpenCode's, or has added keys to the tool's file."""
        if path not in self.old.created:
            return os.path.exists(self.tree.root / path)
        with suppress(UnreadableError):
            return bool(files.parse_json(self.tree.data(path) or b"", path).keys() - _OUR_OPENCODE_KEYS)
        return False

    def _add_hooks(self, assistant: Assistant) -> None:
        """Add an assistant's hooks. A manifest may list the subagent event for another assistant's sake."""
        events = self.new.hook_events
        hooks = {event: setting for event, setting in assistant.hooks.items() if event in events}
        installed = {(setting.path, setting.keys) for setting, _ in self.old.settings}
        present = {event for event, setting in hooks.items() if (setting.path, setting.keys) in installed}
        if present and HookEvent.SUBAGENT not in present and set(events) <= set(self.old.hook_events):
            hooks.pop(HookEvent.SUBAGENT, None)
        for setting in (*assistant.hooks_need, *hooks.values()):
            self._add_setting(setting)
        if assistant.plugin_file:
            self.files[assistant.plugin_file] = text_file(assistant.plugin_text(events))

    def _add_servers(self) -> None:
        """Add our server for each assistant, and copies of Copilot's own if our .mcp.json would hide them."""
        ours = [setting for assistant in self._chosen for setting in assistant.mcp]
        if self.tree.exists(SHARED_SERVERS):
            is_ours = SHARED_SERVERS in self.old.created and any(s.path == SHARED_SERVERS for s in ours)
        else:
            is_ours = "claude-code" in self.new.assistants  # it reads no other file
        theirs = _servers_to_copy(self.tree) if is_ours else None
        for setting in ours:
            stays = theirs is not None and setting.path == SHARED_SERVERS
            self._add_setting(setting if stays else self._in_existing_file(setting))
        for name, server in (theirs or {}).items():
            self._add_setting(Setting(SHARED_SERVERS, ("mcpServers", name), server))

    def _add_setting(self, setting: Setting) -> None:
        if setting not in self.settings:  # assistants share some files
            self.settings.append(setting)

    def _in_existing_file(self, setting: Setting) -> Setting:
        """Point a setting at the file that the user has, such as `opencode.jsonc` for `opencode.json`."""
        for alternative, usual in ALTERNATIVE_FILES.items():
            if setting.path == usual and self.tree.exists(alternative) and not self.tree.exists(usual):
                return setting._replace(path=alternative)
        return setting


def chosen_manifest(target: InstallTarget, request: Request, old: Manifest, sets_up: bool) -> Manifest:
    """Return a manifest that has the choices and owns nothing yet. `sets_up` adds the default packs."""
    new = Manifest(added=dict(old.added), render_digest=old.render_digest, is_personal=target.is_personal)
    packs = {*old.packs, *(request.packs or ())}
    if sets_up and not (packs or target.is_personal):
        packs.add(builtin.MEMORY_PACK)
    new.packs = sorted({*packs, builtin.CORE}) if packs else []
    tools = default_tools(target.workspace, old) if request.tools is None else request.tools
    new.assistants = [tool for tool in ASSISTANTS if tool in (old.assistants if tools == [SKIP] else tools)]
    for name in manifest.OPTIONS:
        asked = getattr(request, name)
        new.options[name] = old.options.get(name, False) if asked is None else asked
    if new.options["hooks"]:  # without `--hooks`, an installation keeps the events that it has
        kept = (HookEvent.START, *old.hook_events)
        new.hook_events = [event.value for event in HookEvent if request.hooks or event in kept]
    if target.is_personal:
        new.skills_dirs = personal_skills_dirs(target, new.assistants, old)
    else:
        folders = {*request.skills_dirs, *([] if NO_SKILLS_DIR in request.skills_dirs else old.skills_dirs)}
        new.skills_dirs = sorted(name for name in folders if name.lower() not in (SKILLS, NO_SKILLS_DIR))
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


def _imports_agents(text: str) -> bool:
    """Whether an assistant's own file imports AGENTS.md, outside our block."""
    markdown = scan(managed_block.remove(text, managed_block.MARKDOWN))
    prose = (line.strip() for line, kind in zip(markdown.lines, markdown.kinds, strict=True) if kind == TEXT)
    return not {"@AGENTS.md", "@./AGENTS.md"}.isdisjoint(prose)


def _servers_to_copy(tree: Tree) -> dict[str, object] | None:
    """Return Copilot's servers, or None if they may be private: a copy and its record go into git."""
    servers = plan_assistants.copilot_servers(tree)
    if not servers:
        return servers
    from bmad_plus.secrets import secrets  # slow to load, and few projects have such servers

    is_ignored = git.top_level(tree.root) and not git.would_add(tree.root / COPILOT_SERVERS)
    return None if is_ignored or secrets.find(json_text(servers, 1)) else servers
