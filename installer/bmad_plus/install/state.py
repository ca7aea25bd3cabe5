"""The packs that a project should hold, as values.

What a run starts from: the project's files, and what its manifest says that the tool owns.

What the user asked for, completed by what they chose before and by the defaults.
"""

import os
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bmad_plus.assistants import table
from bmad_plus.assistants.table import ASSISTANTS, HookEvent
from bmad_plus.base import paths
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import MANIFEST, MEMORY, NODE_MANIFEST, PACK_RECORDS
from bmad_plus.base.text import inline, yaml_string
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import setup
from bmad_plus.brain.setup import Identity
from bmad_plus.install import backups, manifest, ownership, recovery
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.tree import Tree
from bmad_plus.packs import builtin
from bmad_plus.packs.pack import SKILLS, Pack, below

if TYPE_CHECKING:
    from bmad_plus.notes.entry import NoteLayout


def as_installed(names: list[str], old: Manifest) -> list[Pack]:
    """The built-in packs, with the text that the manifest keeps of them."""
    return _core_last(
        [builtin.with_files(name, below(builtin.skill_path(name), old.files)) for name in names]
    )


def up_to_date(workspace: Workspace, new: Manifest, old: Manifest, seeded: Collection[str]) -> list[Pack]:
    """The built-in packs as this version ships them. It notes their digest in `new`."""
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


def _core_last(packs: list[Pack]) -> list[Pack]:
    """Its line ends the built-in part of the instructions."""
    return sorted(packs, key=lambda pack: pack.name == builtin.CORE)


class Installation:
    def __init__(self, workspace: Workspace) -> None:
        check_own_folders(workspace)
        self.workspace = workspace
        self.tree, self.interrupted = backups.starting_point(workspace)
        self.old, self.problems = read_manifest(self.tree)
        self.is_installed = self.tree.exists(MANIFEST)
        self.is_from_node = os.path.isfile(workspace.root / NODE_MANIFEST)
        self._has_built_ins = bool(self.old.packs) or (bool(self.problems) and not self.old.added)
        self._was_installed = self._has_built_ins or recovery.has_left_bases(self.tree)
        self.adopts = self.is_from_node and not self._was_installed

    def recover(self) -> None:
        """Learn what an uninstall left, and what a lost or damaged manifest no longer says."""
        if not self._has_built_ins:
            recovery.take_bases(self.tree, self.old)
        if self.problems or not self.is_installed:
            records = (self.workspace.root / PACK_RECORDS).glob("*.json")
            unnamed = {path.stem for path in records} - self.old.added.keys()
            _read_added(self.tree, self.old, sorted(filter(ownership.may_be_added, unnamed)))
        if self.problems or (not self._was_installed and recovery.has_traces(self.tree)):
            recovery.rediscover(self.tree, self.old)

    @property
    def has_notes(self) -> bool:
        return os.path.isdir(self.workspace.memory) and MEMORY not in self.interrupted.new_folders

    def require_sound_manifest(self) -> None:
        if self.problems:
            raise BmadError(f"{self.problems[0]} Run `bmad-plus install` to repair it.")

    def require_installation(self) -> None:
        self.require_sound_manifest()
        if not self.is_installed:
            raise BmadError(f"The packs are not installed in {self.workspace.root}. Run `bmad-plus install`.")


def check_own_folders(workspace: Workspace) -> None:
    for path in (MANIFEST, PACK_RECORDS, backups.FOLDER):
        ownership.check_writable_path(workspace.root, path)
    for path in (MEMORY, SKILLS):
        ownership.refuse_dangling(workspace.root, path)


def read_manifest(tree: Tree) -> tuple[Manifest, list[str]]:
    data = tree.data(MANIFEST)
    if data is None:
        return Manifest(), []
    found, names, problems = manifest.parse(data)
    return found, [*problems, *_read_added(tree, found, names)]


def _read_added(tree: Tree, found: Manifest, names: list[str]) -> list[str]:
    """A pack whose record cannot be read is no longer managed, and its files stay."""
    if not names:
        return []
    from bmad_plus.install import manifest, recovery

    problems = []
    for name in names:
        path = ownership.record_of(name)
        try:
            data = tree.data(path)
            if data is None:
                raise UnreadableError(f"{path} is missing.")
            if b"\n<<<<<<<" in data:
                problems.append(f"{path} holds git conflict markers.")
                data = recovery.our_side(data)
            found.added[name], owned = manifest.parse_record(name, data)
            found.files |= owned
        except UnreadableError as error:
            problems.append(f"{error} Unless git brings it back, {name} needs `bmad-plus pack add --adopt`.")
            found.links = {p: to for p, to in found.links.items() if ownership.skill_of(p) != name}
    manifest.restore_secret_digests(tree, found)
    return problems


def installed_manifest(workspace: Workspace) -> tuple[Manifest, list[str]]:
    return read_manifest(Tree(workspace.root))


def is_installed(folder: Path) -> bool:
    return os.path.isfile(folder / MANIFEST)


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
    listed = recovery.listed(workspace.root, "ides")
    return [tool for tool in ASSISTANTS if tool in listed]


def hook_events(request: Request, old: Manifest, new: Manifest) -> list[str]:
    """`--hooks` asks for every event. Without it, an installation keeps those that it has."""
    if not new.options["hooks"]:
        return []
    kept = (HookEvent.START, *old.hook_events)
    return [event.value for event in HookEvent if request.hooks or event in kept]
