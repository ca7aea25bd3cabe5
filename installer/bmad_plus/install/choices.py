"""What the user asked for, completed by what they chose before and by the defaults."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bmad_plus.assistants import table
from bmad_plus.assistants.table import ASSISTANTS, HookEvent
from bmad_plus.base import paths
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.text import inline
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import setup
from bmad_plus.brain.setup import Identity
from bmad_plus.install import manifest, node, ownership
from bmad_plus.install.manifest import Manifest
from bmad_plus.packs import builtin
from bmad_plus.packs.pack import SKILLS

if TYPE_CHECKING:  # it loads the catalogue, which the pack commands have no use for
    from bmad_plus.notes.entry import NoteLayout

NO_SKILLS_DIR = "none"
SKIP = "skip"  # in place of the tools: leave them as they are, and look for none


class Request(NamedTuple):
    """None means: as before, or the default."""

    packs: list[str] | None = None
    tools: list[str] | None = None
    hooks: bool | None = None
    mcp: bool | None = None
    merge_driver: bool | None = None
    brain: setup.BrainChoice | None = None
    identity: Identity = Identity()
    sources: tuple[str, ...] = ()  # for a new config.yaml, from the project's root
    layout: "NoteLayout | None" = None
    skills_dirs: tuple[str, ...] = ()  # from `skills_dir`; they join those chosen before


def choose(workspace: Workspace, request: Request, old: Manifest, sets_up: bool) -> Manifest:
    """A manifest that holds the choices, and owns nothing yet. Only `sets_up` brings the default packs."""
    packs = {*old.packs, *(request.packs or ())}
    if sets_up and not packs:
        packs.add(builtin.MEMORY_PACK)
    if packs:
        packs.add(builtin.CORE)
    tools = default_tools(workspace, old) if request.tools is None else request.tools
    if tools == [SKIP]:
        tools = old.assistants
    options = {}
    for name in manifest.OPTIONS:
        asked = getattr(request, name)
        options[name] = old.options.get(name, False) if asked is None else asked
    chosen = [tool for tool in ASSISTANTS if tool in tools]
    new = Manifest(packs=sorted(packs), assistants=chosen, options=options, added=dict(old.added))
    new.hook_events = hook_events(request, old, new)
    new.skills_dirs = _skills_dirs(request.skills_dirs, old)
    return new


def _skills_dirs(given: tuple[str, ...], old: Manifest) -> list[str]:
    kept = [] if NO_SKILLS_DIR in given else old.skills_dirs
    return sorted(folder for folder in {*kept, *given} if folder.lower() not in (SKILLS, NO_SKILLS_DIR))


def skills_dir(workspace: Workspace, name: str) -> str:
    """From the project's root, with `/`."""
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


def default_tools(workspace: Workspace, old: Manifest) -> list[str]:
    """Those chosen before, else those in use here, else all of them."""
    if not old.is_empty:
        return old.assistants
    usual = [tool for tool in ASSISTANTS if tool != "antigravity"]
    return _tools_from_node(workspace) or table.detected(workspace) or usual


def _tools_from_node(workspace: Workspace) -> list[str]:
    listed = node.listed(workspace.root, "ides")
    return [tool for tool in ASSISTANTS if tool in listed]


def hook_events(request: Request, old: Manifest, new: Manifest) -> list[str]:
    """`--hooks` asks for every event. Without it, an installation keeps those that it has."""
    if not new.options["hooks"]:
        return []
    kept = (HookEvent.START, *old.hook_events)
    return [event.value for event in HookEvent if request.hooks or event in kept]
