"""How the assistants differ: which one runs a hook, what its events mean, and how it reads the answer."""

import json
import sys
from contextlib import suppress
from enum import Enum, auto

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.text import json_text
from bmad_plus.base.workspace import Workspace
from bmad_plus.serve.hooks import FILE, PROMPT, START
from bmad_plus.serve.hooks.event import Event

CLAUDE, CODEX, GEMINI = "claude-code", "codex-cli", "gemini-cli"
COPILOT, CURSOR, ANTIGRAVITY = "copilot", "cursor", "antigravity"
_NESTED = "hookSpecificOutput"
# The keys that carry the text. Any other assistant gets plain text.
_KEYS = {
    CLAUDE: (_NESTED,),
    CODEX: (_NESTED,),
    GEMINI: (_NESTED,),
    COPILOT: (_NESTED, "additionalContext"),  # VS Code reads the first, and the CLI the second
    CURSOR: ("additional_context",),
}
_EVENT_NAMES = {START: "SessionStart", PROMPT: "UserPromptSubmit", FILE: "PostToolUse"}
_GEMINIS_EVENT_NAMES = {**_EVENT_NAMES, PROMPT: "BeforeAgent", FILE: "AfterTool"}
SUBAGENT_START = "SubagentStart"


class Occasion(Enum):
    """Why the start hook was called."""

    NEW_SESSION = auto()
    CONTEXT_LOST = auto()
    CONTEXT_KEPT = auto()
    COMPACTION_AHEAD = auto()  # and no start will follow it
    NONE = auto()


# Gemini drops what hooks have added to the prompts, and Codex keeps even the first brief.
_ON_RESUMING = {GEMINI: Occasion.CONTEXT_LOST, CODEX: Occasion.CONTEXT_KEPT}


def running(tool: str, event: Event, workspace: Workspace) -> str:
    """Copilot and Cursor also run the hooks that are registered for Claude Code."""
    if tool != CLAUDE:
        return tool
    told = event.values
    if "cursor_version" in told:
        return CURSOR
    is_copilot = "sessionId" in told or "timestamp" in told  # in its CLI or in VS Code; Claude sends neither
    return COPILOT if is_copilot or "COPILOT_PROJECT_DIR" in workspace.env else CLAUDE


def occasion_of(host: str, event: Event) -> Occasion:
    if trigger := event.text("trigger"):
        # Gemini says "auto" before every request.
        return Occasion.NONE if host == GEMINI and trigger != "manual" else Occasion.COMPACTION_AHEAD
    if event.values.get("invocationNum"):
        return Occasion.NONE  # Antigravity has no start event, but numbers its model calls from 0
    source = event.text("source")
    if source == "resume":
        return _ON_RESUMING.get(host, Occasion.NEW_SESSION)
    return Occasion.CONTEXT_LOST if source in ("compact", "clear") else Occasion.NEW_SESSION


def unannounced_compression(host: str, event: Event) -> str | None:
    """A name for the last one that came with no event of its own."""
    if host != GEMINI or not event.session:
        return None
    from bmad_plus.serve.hooks import gemini

    return gemini.last_compression(event)


def has_own_hook(workspace: Workspace, host: str, hook: str) -> bool:
    from bmad_plus.install.assistants import ASSISTANTS

    with suppress(UnreadableError):
        settings = workspace.root / ASSISTANTS[host].hook_settings[0].path
        return f"bmad-plus hook {hook}" in (files.read_text(settings, files.INPUT_LIMIT) or "")
    return False


def answer(host: str, hook: str, event: Event, text: str) -> str:
    if not text or host not in (*_KEYS, ANTIGRAVITY):
        return text.rstrip()
    shaped = _shaped(host, hook, event, text)
    # All in ASCII on Windows, where PowerShell may decode it in the console's code page.
    return json.dumps(shaped) if sys.platform == "win32" else json_text(shaped)


def _shaped(host: str, hook: str, event: Event, text: str) -> dict[str, object]:
    if host == ANTIGRAVITY:
        return {"injectSteps": [{"ephemeralMessage": text}]}
    if host == CURSOR and hook == PROMPT:
        return {"continue": True, "additional_context": text}
    name = (_GEMINIS_EVENT_NAMES if host == GEMINI else _EVENT_NAMES)[hook]
    if event.name == SUBAGENT_START:
        name = SUBAGENT_START
    nested = {"hookEventName": name, "additionalContext": text}
    return {key: nested if key == _NESTED else text for key in _KEYS[host]}
