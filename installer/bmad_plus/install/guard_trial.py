"""Try an assistant's guard hook, to see that it really refuses a command."""

import json
import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from bmad_plus.assistants import settings_text
from bmad_plus.assistants.assistant import Assistant, HookEvent
from bmad_plus.base import atomic, files, programs
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.workspace import Workspace

_TRIAL_TITLE = "A trial of the guard hook"
_TRIAL_NOTE = f"### 2026-01-01 — {_TRIAL_TITLE}\n- **Never run**: `guarded`\n"
_WAIT = 10  # seconds, as long as an assistant waits for a hook


def is_intact(workspace: Workspace, assistant: Assistant) -> bool:
    """Whether the hook is as the tool wrote it. Another command could come with a clone, and is never run."""
    setting = assistant.hooks.get(HookEvent.GUARD)
    name = setting.path if setting else assistant.plugin_file or ""
    with suppress(BmadError, ValueError):
        text = files.read_text(workspace.root / name) or ""
        if setting is None:
            return assistant.plugin_text([HookEvent.GUARD]).strip() in text.replace("\r\n", "\n")
        return bool(settings_text.current(text, setting) == setting.value)
    return False


def refuses(workspace: Workspace, assistant: Assistant) -> bool:
    """Run the hook as the assistant would, in a scratch project that has one guard."""
    command = [programs.find("bmad-plus", workspace.env) or "", "hook", "guard", "--tool", assistant.id]
    if os.name == "posix" and (setting := assistant.hooks.get(HookEvent.GUARD)):
        command = ["/bin/sh", "-c", setting.value.get("hooks", [setting.value])[0]["command"]]
    with tempfile.TemporaryDirectory() as folder, suppress(OSError, subprocess.TimeoutExpired):
        atomic.write(Path(folder, MEMORY, "lessons.md"), _TRIAL_NOTE.encode())
        sent = json.dumps({"cwd": folder, "tool_input": {"command": "true && guarded"}}).encode()
        env = {**workspace.env, "PATH": programs.search_path(workspace.env), "XDG_CACHE_HOME": folder}
        done = subprocess.run(command, input=sent, cwd=folder, env=env, capture_output=True, timeout=_WAIT)
        return _TRIAL_TITLE.encode() in done.stdout
    return False
