"""What keeps a registered hook or server from an assistant, though our own files are in order."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.assistants.table import ASSISTANTS, COPILOT_SERVERS, PROMPT, HookSwitch
from bmad_plus.base import files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.formats import jsonc
from bmad_plus.install.manifest import Manifest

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
