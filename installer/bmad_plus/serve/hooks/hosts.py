"""Which assistant is running a hook, and the shape in which it reads the answer."""

from contextlib import suppress

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.text import json_text
from bmad_plus.base.workspace import Workspace
from bmad_plus.serve.hooks import FILE, PROMPT, START
from bmad_plus.serve.hooks.event import Event

CLAUDE, CODEX, GEMINI = "claude-code", "codex-cli", "gemini-cli"
_NESTED = "hookSpecificOutput"
# The keys that carry the text. Any other assistant gets plain text.
_KEYS = {
    CLAUDE: (_NESTED,),
    CODEX: (_NESTED,),
    GEMINI: (_NESTED,),
    "antigravity": (_NESTED,),
    "copilot": (_NESTED, "additionalContext"),  # VS Code reads the first, and the CLI the second
    "cursor": ("additional_context",),
}
_EVENT_NAMES = {START: "SessionStart", PROMPT: "UserPromptSubmit", FILE: "PostToolUse"}
_GEMINIS_EVENT_NAMES = {**_EVENT_NAMES, PROMPT: "BeforeAgent", FILE: "AfterTool"}
SUBAGENT_START = "SubagentStart"


def running(tool: str, event: Event, workspace: Workspace) -> str:
    """Copilot and Cursor also run the hooks that are registered for Claude Code."""
    if tool != CLAUDE:
        return tool
    told = event.values
    if "cursor_version" in told:
        return "cursor"
    is_copilot = "sessionId" in told or ("timestamp" in told and "transcript_path" not in told)
    return "copilot" if is_copilot or "COPILOT_PROJECT_DIR" in workspace.env else CLAUDE


def has_own_hook(workspace: Workspace, host: str, hook: str) -> bool:
    from bmad_plus.install.assistants import ASSISTANTS

    with suppress(UnreadableError):
        settings = workspace.root / ASSISTANTS[host].hook_settings[0].path
        return f"bmad-plus hook {hook}" in (files.read_text(settings, files.INPUT_LIMIT) or "")
    return False


def answer(host: str, hook: str, event: Event, text: str) -> str:
    if not text or host not in _KEYS:
        return text.rstrip()
    name = (_GEMINIS_EVENT_NAMES if host == GEMINI else _EVENT_NAMES)[hook]
    if event.name == SUBAGENT_START:
        name = SUBAGENT_START
    nested = {"hookEventName": name, "additionalContext": text}
    return json_text({key: nested if key == _NESTED else text for key in _KEYS[host]})
