"""The shape of a row in the table of assistants."""

import os
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum, auto
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base.workspace import Workspace

HookInput = dict[str, Any]  # the JSON object that an assistant sends to a hook


class HookEvent(StrEnum):
    """A moment at which a hook runs. Manifests store these names."""

    START = auto()
    PROMPT = auto()
    FILE = auto()
    GUARD = auto()  # a command or an edit is about to run
    FAILURE = auto()  # a shell command failed, where that is not the event for files
    SUBAGENT = auto()
    COMPACTION = auto()  # the context is about to be summarised, and no start event will follow

    @property
    def command(self) -> str:
        """The `hook` command to register. It tells by its input which of its events has come."""
        if self is HookEvent.FAILURE:
            return HookEvent.FILE
        return HookEvent.START if self in (HookEvent.SUBAGENT, HookEvent.COMPACTION) else self


class Setting(NamedTuple):
    """A value at `keys` in a JSON or TOML file, or one item of the list there."""

    path: str
    keys: tuple[str, ...]
    value: Any
    is_item: bool = False


class HookSwitch(NamedTuple):
    """The assistant's own setting that turns all hooks off."""

    files: tuple[str, ...]  # in its folder, the strongest first; the home folder has only the last
    keys: tuple[str, ...]
    off: bool


class Assistant(NamedTuple):
    id: str
    name: str
    command: str
    signs: tuple[str, ...]  # in the project or the home folder, these show that it is in use
    is_default: bool = True  # whether it is set up when no assistant is detected

    # Its files.
    folder: str = ""  # its settings folder, in the project and in the home folder
    home_variable: str = ""  # names another place for the home settings folder
    below_variable: str = ""  # that folder's path from the place, if the variable names one above it
    skills_folder: str | None = None  # if it does not read .agents/skills
    other_skills_folders: tuple[str, ...] = ()  # where it also finds a project's skills
    moves_shared_skills: bool = False  # with its home variable set, it does not read ~/.agents/skills
    rules_file: str | None = None  # a file of our own that it always loads
    importing_file: str | None = None  # its own instruction file, which must import AGENTS.md
    overriding_file: str | None = None  # read instead of AGENTS.md, where it exists
    fallbacks: Setting | None = None  # the user's list of files to read where there is no AGENTS.md
    find_own_memory: Callable[[Path, Path], Iterable[Path]] | None = None  # given `home_folder` and a project

    # How hooks and the server are registered.
    hook_file: str = ""
    hook_key: str = "hooks"  # in that file, the table of events
    hook_events: Mapping[HookEvent, str] = {}  # its own name for each event, and after a space any matcher
    shape_hook: Callable[[str], dict[str, Any]] = lambda command: {}  # the entry that runs a command
    hooks_need: tuple[Setting, ...] = ()
    plugin_file: str | None = None
    plugin_parts: Mapping[HookEvent, str] = {}  # the files beside this module that make up the plugin
    hook_switch: HookSwitch | None = None
    rival_prompt_events: tuple[str, ...] = ()  # on these events, it keeps only one hook's text
    hook_approval: str = ""
    mcp: tuple[Setting, ...] = ()
    mcp_approval: str = ""
    needs_server: bool = False  # its sandbox makes the notes read-only, and a server runs outside it

    # How it calls a hook, and reads the reply.
    input_names: Mapping[str, str] = {}  # its own keys, each with the usual key that means the same
    is_running_claudes_hook: Callable[[HookInput], bool] = lambda sent: False
    is_false_start: Callable[[HookInput], bool] = lambda sent: False  # the start hook ran, but nothing starts
    find_compaction: Callable[[HookInput], str | None] = lambda sent: None
    keeps_brief_on_resume: bool = False
    loses_notes_on_resume: bool = False  # it drops what hooks have added to the prompts
    shape_reply: Callable[[HookEvent, str], object] | None = None  # None for plain text
    shape_refusal: Callable[[str], object] | None = None  # in a wrong shape, the call runs

    @property
    def hooks(self) -> dict[HookEvent, Setting]:
        settings = {}
        for event, written in self.hook_events.items():
            name, _, matcher = written.partition(" ")
            value = self.shape_hook(f"bmad-plus hook {event.command} --tool {self.id}")
            value = {"matcher": matcher, **value} if matcher else value
            settings[event] = Setting(self.hook_file, (self.hook_key, name), value, is_item=True)
        return settings

    @property
    def hook_settings(self) -> list[Setting]:
        return [*self.hooks_need, *self.hooks.values()]

    def home_folder(self, workspace: Workspace) -> Path | None:
        """Return the folder of the user's own settings for this assistant."""
        if moved := workspace.env.get(self.home_variable):
            folder = Path(os.path.expanduser(moved), self.below_variable)
            return folder if folder.is_absolute() else None  # a project could supply a relative one
        return workspace.home and workspace.home / self.folder

    def personal_skills_folder(self, workspace: Workspace) -> Path | None:
        """Return where it needs a link to each personal skill, or None if it reads ~/.agents/skills."""
        is_moved = self.moves_shared_skills and workspace.env.get(self.home_variable)
        home = self.home_folder(workspace) if self.skills_folder or is_moved else None
        return home and home / "skills"

    def plugin_text(self, events: list[str]) -> str:
        """Return the source of a plugin that handles these events."""
        names = [name for event, name in self.plugin_parts.items() if event in events]
        return "".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)
