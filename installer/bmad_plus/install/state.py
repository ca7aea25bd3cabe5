"""What the user asked for, completed by their earlier choices and the defaults."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from bmad_plus.assistants import table
from bmad_plus.assistants.assistant import HookEvent
from bmad_plus.assistants.table import ASSISTANTS
from bmad_plus.base import paths, trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.text import inline, yaml_string
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import setup
from bmad_plus.brain.setup import Identity
from bmad_plus.install import installation, manifest, ownership
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.target import InstallTarget
from bmad_plus.install.tree import Tree
from bmad_plus.notes.entry import NoteLayout
from bmad_plus.packs import builtin
from bmad_plus.packs.pack import SKILLS, Pack, below

NO_SKILLS_DIR = "none"
SKIP = "skip"  # in place of the tools: leave them as they are, and look for none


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
    skills_dirs: tuple[str, ...] = ()  # from `skills_dir`; they join those chosen before


def choose(workspace: Workspace, request: Request, old: Manifest, sets_up: bool) -> Manifest:
    """Return a manifest that has the choices and owns nothing yet. `sets_up` adds the default packs."""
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
    new.hook_events = _hook_events(request, old, new)
    new.skills_dirs = _skills_dirs(request.skills_dirs, old)
    return new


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


def default_tools(workspace: Workspace, old: Manifest) -> list[str]:
    """Return the assistants chosen before, else those in use here, else the usual ones."""
    if not old.is_empty:
        return old.assistants
    usual = [row.id for row in ASSISTANTS.values() if row.is_default]
    from_node = installation.node_summary(workspace.root).assistants
    return [tool for tool in ASSISTANTS if tool in from_node] or table.detected(workspace) or usual


def named_link(workspace: Workspace, name: str) -> Path:
    """Find a link by its path from the root, as messages give it, or from here, as a shell completes it."""
    for link in (workspace.root / name, Path(name).absolute()):
        if trust.is_link(link):
            return link
    raise BmadError(f"{name} is not a link, so there is nothing to allow. Check the path.")


def installed_manifest(workspace: Workspace) -> tuple[Manifest, list[str]]:
    """Return the project's manifest as it is on disk, and what is wrong with it."""
    return installation.read_manifest(Tree(InstallTarget(workspace)))


def as_installed(names: list[str], old: Manifest) -> list[Pack]:
    """Return the named built-in packs, with the text that the manifest keeps of them."""
    return _core_last(
        [builtin.with_files(name, below(builtin.skill_path(name), old.files)) for name in names]
    )


def up_to_date(workspace: Workspace, new: Manifest, old: Manifest, seeded: Collection[str]) -> list[Pack]:
    """Return the built-in packs as this version ships them, and note their digest in `new`."""
    if not new.packs:
        new.render_digest = old.render_digest
        return []
    packs = as_installed(new.packs, old)
    new.render_digest = builtin.render_digest(packs)
    if seeded or new.render_digest != old.render_digest:
        answers = {"project": yaml_string(workspace.root.name), "date": workspace.today.isoformat()}
        packs = [builtin.rendered(name, answers, with_seeds=name in seeded) for name in new.packs]
        new.render_digest = builtin.render_digest(packs)
    return _core_last(packs)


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
