"""Prove, for `doctor`, that each registered guard hook refuses a command."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bmad_plus.assistants import settings_text
from bmad_plus.assistants.assistant import Assistant, HookEvent
from bmad_plus.assistants.table import ASSISTANTS
from bmad_plus.base import atomic, files, programs
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.text import plural
from bmad_plus.base.workspace import Workspace
from bmad_plus.install.doctor import NOTE, OK, PROBLEM, Diagnosis
from bmad_plus.install.manifest import read_manifest
from bmad_plus.install.target import InstallTarget
from bmad_plus.install.tree import Tree
from bmad_plus.memory.guarding import in_force
from bmad_plus.memory.memory import Memory

_TITLE = "A trial of the guard hook"
_NOTE = f"### 2026-01-01 — {_TITLE}\n- **Never run**: `guarded`\n"
_SECONDS = 10  # as long as an assistant waits
_INSTALL = "Run `bmad-plus install --hooks`."


def diagnoses(memory: Memory) -> Iterator[Diagnosis]:
    """Yield whether guards reach each assistant. That they do not is a problem only once a note guards."""
    workspace = memory.workspace
    try:
        manifest, _ = read_manifest(Tree(InstallTarget(workspace)))
    except BmadError:
        return  # the check of the manifest says so
    count = len(in_force.guards(memory.everyday_catalogue()))
    if HookEvent.GUARD not in manifest.hook_events:
        if count:
            message = (
                f"No hook enforces the {plural(count, 'guard')}, so an assistant is only told the rules."
            )
            yield Diagnosis(NOTE, "guards", message, _INSTALL)
        return
    level = PROBLEM if count else NOTE
    for assistant in (ASSISTANTS[tool] for tool in manifest.assistants):
        if HookEvent.GUARD not in (*assistant.hooks, *assistant.plugin_parts):
            yield Diagnosis(NOTE, "guards", f"{assistant.name} has no hook that can refuse a call.")
        elif not _is_registered(workspace, assistant):
            message = f"{assistant.name}'s guard hook is missing or was edited, so it was not tried."
            yield Diagnosis(level, "guards", message, f"Remove any edit of it. {_INSTALL}")
        elif _fires(workspace, assistant):
            yield Diagnosis(OK, "guards", f"{assistant.name}'s guard hook refused a trial command.")
        else:
            message = f"{assistant.name}'s guard hook let a trial command through."
            yield Diagnosis(level, "guards", message, "Put this version of bmad-plus first on PATH.")


def _is_registered(workspace: Workspace, assistant: Assistant) -> bool:
    """Whether the hook is as the tool wrote it. Another command could come with a clone, and is never run."""
    setting = assistant.hooks.get(HookEvent.GUARD)
    with suppress(BmadError, ValueError):
        text = (
            files.read_text(workspace.root / (setting.path if setting else assistant.plugin_file or "")) or ""
        )
        if setting is None:
            return assistant.plugin_text([HookEvent.GUARD]).strip() in text.replace("\r\n", "\n")
        return bool(settings_text.current(text, setting) == setting.value)
    return False


def _fires(workspace: Workspace, assistant: Assistant) -> bool:
    """Run the hook as the assistant would, in a scratch project that has one guard."""
    command = [programs.find("bmad-plus", workspace.env) or "", "hook", "guard", "--tool", assistant.id]
    if os.name == "posix" and (setting := assistant.hooks.get(HookEvent.GUARD)):
        command = ["/bin/sh", "-c", setting.value.get("hooks", [setting.value])[0]["command"]]
    with tempfile.TemporaryDirectory() as folder, suppress(OSError, subprocess.TimeoutExpired):
        atomic.write(Path(folder, MEMORY, "lessons.md"), _NOTE.encode())
        sent = json.dumps({"cwd": folder, "tool_input": {"command": "true && guarded"}}).encode()
        env = {**workspace.env, "PATH": programs.search_path(workspace.env), "XDG_CACHE_HOME": folder}
        done = subprocess.run(command, input=sent, cwd=folder, env=env, capture_output=True, timeout=_SECONDS)
        return _TITLE.encode() in done.stdout
    return False
