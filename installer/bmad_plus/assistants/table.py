"""The assistants, as rows of data. docs/assistants.md says what was verified for each.

How a hook is written into an assistant's settings, so that it works in that assistant's shells.

Every command exits 0 without the tool, so that a teammate who lacks it can work as usual.
"""

import os
from collections.abc import Mapping
from enum import StrEnum, auto
from typing import Any, NamedTuple

from bmad_plus.base import programs
from bmad_plus.base.workspace import Workspace


class Setting(NamedTuple):
    """A value at `keys` in a JSON or TOML file, or one item of the list there."""

    path: str
    keys: tuple[str, ...]
    value: Any
    is_item: bool = False


_TIMEOUT_SECONDS = 10
_MILLISECONDS_IN_A_SECOND = 1000

# Windows PowerShell 5.1 has no `||`.
_SH_AND_POWERSHELL = "{} ; exit 0"
_SH_AND_CMD = "{} || exit 0"
# To sh and PowerShell the end is a comment. cmd passes the middle on as arguments, which the hooks ignore.
_EVERY_SHELL = "{} ; exit 0 # || exit 0"
# Gemini would show the shell's "not found" at every prompt. `set` silences PowerShell, and is harmless in sh.
# The redirection is to /dev/null in sh, and in PowerShell to an unset variable, which discards.
_SH_AND_POWERSHELL_SILENCED = "set ErrorActionPreference SilentlyContinue; {} 2>${{null-/dev/null}} ; exit 0"


class HookEvent(StrEnum):
    START = auto()
    PROMPT = auto()
    FILE = auto()
    SUBAGENT = auto()
    COMPACTION = auto()

    @property
    def command(self) -> str:
        """The start hook tells a subagent or a compaction by its input."""
        return self if self in (HookEvent.PROMPT, HookEvent.FILE) else HookEvent.START


def _call(tool: str, event: HookEvent) -> str:
    return f"bmad-plus hook {event.command} --tool {tool}"


def _run(command: str, timeout: int = _TIMEOUT_SECONDS) -> dict[str, Any]:
    return {"type": "command", "command": command, "timeout": timeout}


def _item(path: str, name: str, value: dict[str, Any], matcher: str) -> Setting:
    selection = {"matcher": matcher} if matcher else {}
    return Setting(path, ("hooks", name), selection | value, is_item=True)


def claude(event: HookEvent, name: str, matcher: str = "") -> Setting:
    """Copilot and Cursor run these too, in PowerShell on Windows."""
    run = _run(_SH_AND_POWERSHELL.format(_call("claude-code", event)))
    return _item(".claude/settings.json", name, {"hooks": [run]}, matcher)


def codex(event: HookEvent, name: str, matcher: str = "") -> Setting:
    """Changing `command`, the matcher or the time-out cancels the user's approval."""
    call = _call("codex-cli", event)
    run = _run(_SH_AND_CMD.format(call)) | {"commandWindows": _EVERY_SHELL.format(call)}
    return _item(".codex/hooks.json", name, {"hooks": [run]}, matcher)


def gemini(event: HookEvent, name: str, matcher: str = "") -> Setting:
    command = _SH_AND_POWERSHELL_SILENCED.format(_call("gemini-cli", event))
    run = _run(command, _TIMEOUT_SECONDS * _MILLISECONDS_IN_A_SECOND)
    return _item(".gemini/settings.json", name, {"hooks": [run]}, matcher)


def copilot(event: HookEvent, name: str, matcher: str = "") -> Setting:
    run = _run(_SH_AND_POWERSHELL.format(_call("copilot", event)))
    return _item(".github/hooks/bmad-plus.json", name, run, matcher)


def cursor(event: HookEvent, name: str, matcher: str = "") -> Setting:
    run = _run(_SH_AND_POWERSHELL.format(_call("cursor", event)))
    return _item(".cursor/hooks.json", name, run, matcher)


def antigravity(event: HookEvent, name: str) -> Setting:
    run = _run(_EVERY_SHELL.format(_call("antigravity", event)))
    return Setting(".agents/hooks.json", ("bmad-plus", name), run, is_item=True)


def as_first_released(start: Setting, tool: str) -> Setting:
    """The start hook as the first release wrote it, for every assistant alike."""
    command = _SH_AND_CMD.format(_call(tool, HookEvent.START))
    if "hooks" not in start.value:
        return start._replace(value=_run(command))
    return start._replace(value={"hooks": [_run(command, start.value["hooks"][0]["timeout"])]})


SERVER = "bmad-plus"
SHARED_SERVERS, COPILOT_SERVERS = ".mcp.json", ".github/mcp.json"
_STDIO = {"command": "bmad-plus", "args": ["mcp"]}
# Without `alwaysLoad`, Claude Code sends its first request before the server is up. Copilot ignores the key.
_SHARED_SERVER = Setting(SHARED_SERVERS, ("mcpServers", SERVER), {**_STDIO, "alwaysLoad": True})
START, PROMPT, FILE = HookEvent.START, HookEvent.PROMPT, HookEvent.FILE
SUBAGENT, COMPACTION = HookEvent.SUBAGENT, HookEvent.COMPACTION


class HookSwitch(NamedTuple):
    """The assistant's own setting that turns all hooks off."""

    folder: str  # in the project, and in the home folder
    files: tuple[str, ...]  # the strongest first; the home folder has only the last
    keys: tuple[str, ...]
    off: bool
    folder_variable: str = ""  # it moves the one in the home folder


class Assistant(NamedTuple):
    id: str
    name: str
    command: str
    signs: tuple[str, ...]  # in the project or the home folder, these show that it is in use
    skills_folder: str | None = None  # if it does not read .agents/skills
    rules_file: str | None = None  # a file of our own that it always loads
    importing_file: str | None = None  # its own instruction file, which must import AGENTS.md
    overriding_file: str | None = None  # read instead of AGENTS.md, where it exists
    plugin_file: str | None = None
    plugin_parts: Mapping[HookEvent, str] = {}  # the files beside this module that make up the plugin
    hooks: Mapping[HookEvent, Setting] = {}
    hooks_need: tuple[Setting, ...] = ()
    hook_switch: HookSwitch | None = None
    mcp: tuple[Setting, ...] = ()
    hook_approval: str = ""
    mcp_approval: str = ""

    @property
    def hook_settings(self) -> list[Setting]:
        return [*self.hooks_need, *self.hooks.values()]


_ROWS = (
    Assistant(
        "claude-code",
        "Claude Code",
        "claude",
        (".claude", "CLAUDE.md"),
        skills_folder=".claude/skills",
        # Creating CLAUDE.md would hide AGENTS.md from Claude Code. A rules file hides nothing.
        rules_file=".claude/rules/bmad-plus.md",
        hooks={
            START: claude(START, "SessionStart"),
            PROMPT: claude(PROMPT, "UserPromptSubmit"),
            FILE: claude(FILE, "PostToolUse", "Read|Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell"),
            SUBAGENT: claude(SUBAGENT, "SubagentStart"),
        },
        hook_switch=HookSwitch(
            ".claude",
            ("settings.local.json", "settings.json"),
            ("disableAllHooks",),
            True,
            "CLAUDE_CONFIG_DIR",
        ),
        mcp=(_SHARED_SERVER,),
        hook_approval="trust the folder, and start Claude Code at the project's root",
        mcp_approval="approve the bmad-plus server when asked, or with /mcp",
    ),
    Assistant(
        "codex-cli",
        "Codex CLI",
        "codex",
        (".codex",),
        overriding_file="AGENTS.override.md",
        hooks={
            START: codex(START, "SessionStart"),
            PROMPT: codex(PROMPT, "UserPromptSubmit"),
            FILE: codex(FILE, "PostToolUse", "Bash|apply_patch"),
        },
        hook_switch=HookSwitch(".codex", ("config.toml",), ("features", "hooks"), False, "CODEX_HOME"),
        # Codex waits only a second for a server, and `required = true` would stop a teammate without it.
        mcp=(
            Setting(".codex/config.toml", ("mcp_servers", SERVER), _STDIO),
            Setting(".codex/config.toml", ("mcp_optional_startup_grace_ms",), 5000),
        ),
        hook_approval="trust the project, then approve each one with /hooks",
        mcp_approval="trust the project",
    ),
    Assistant(
        "gemini-cli",
        "Gemini CLI",
        "gemini",
        (".gemini", "GEMINI.md"),
        importing_file="GEMINI.md",
        hooks={
            START: gemini(START, "SessionStart"),
            PROMPT: gemini(PROMPT, "BeforeAgent"),
            FILE: gemini(FILE, "AfterTool", "^(read_file|replace|write_file|run_shell_command)$"),
            # With the trigger `auto` it fires before every model call, whether it compresses or not.
            COMPACTION: gemini(COMPACTION, "PreCompress", "manual"),
        },
        hook_switch=HookSwitch(".gemini", ("settings.json",), ("hooksConfig", "enabled"), False),
        mcp=(Setting(".gemini/settings.json", ("mcpServers", SERVER), _STDIO),),
        hook_approval="trust the folder, and start Gemini at the project's root",
        mcp_approval="trust the folder, and allow the tools when asked",
    ),
    Assistant(
        "opencode",
        "OpenCode",
        "opencode",
        (".opencode", "opencode.json", "opencode.jsonc", ".config/opencode"),
        plugin_file=".opencode/plugins/bmad-plus.js",
        plugin_parts={START: "opencode-start.js", PROMPT: "opencode-notes.js"},
        mcp=(Setting("opencode.json", ("mcp", SERVER), {"type": "local", "command": ["bmad-plus", "mcp"]}),),
    ),
    Assistant(
        "copilot",
        "GitHub Copilot",
        "copilot",
        (".copilot", ".github/copilot-instructions.md"),
        hooks={
            START: copilot(START, "sessionStart"),
            PROMPT: copilot(PROMPT, "userPromptSubmitted"),
            FILE: copilot(FILE, "postToolUse", "view|edit|create|apply_patch|bash|powershell"),
            COMPACTION: copilot(COMPACTION, "preCompact"),
        },
        hooks_need=(Setting(".github/hooks/bmad-plus.json", ("version",), 1),),
        mcp=(
            _SHARED_SERVER,
            Setting(".vscode/mcp.json", ("servers", SERVER), {"type": "stdio", **_STDIO}),
        ),
        hook_approval="trust the folder",
        mcp_approval="trust the folder; in VS Code, approve the server",
    ),
    Assistant(
        "cursor",
        "Cursor",
        "cursor",
        (".cursor", ".cursorrules"),
        hooks={
            START: cursor(START, "sessionStart"),
            PROMPT: cursor(PROMPT, "beforeSubmitPrompt"),
            FILE: cursor(FILE, "postToolUse", "Read|Write|Shell"),
            COMPACTION: cursor(COMPACTION, "preCompact"),
        },
        hooks_need=(Setting(".cursor/hooks.json", ("version",), 1),),
        mcp=(Setting(".cursor/mcp.json", ("mcpServers", SERVER), {"type": "stdio", **_STDIO}),),
        hook_approval="trust the workspace",
        mcp_approval="allow the tools when asked",
    ),
    Assistant(
        "antigravity",
        "Antigravity",
        "agy",
        (".antigravity", ".gemini/antigravity"),
        importing_file="GEMINI.md",
        # It has no start event, and takes no text after a tool.
        hooks={START: antigravity(START, "PreInvocation"), PROMPT: antigravity(PROMPT, "PreInvocation")},
        mcp=(Setting(".agents/mcp_config.json", ("mcpServers", SERVER), _STDIO),),
    ),
)
ASSISTANTS = {assistant.id: assistant for assistant in _ROWS}

# OpenCode reads CLAUDE.md only while there is no AGENTS.md.
KEEP_CLAUDE_VISIBLE = Setting("opencode.json", ("instructions",), "CLAUDE.md", is_item=True)
# Where the first exists and the second does not, the assistant reads the first, so our setting goes there.
ALTERNATIVE_FILES = {"opencode.jsonc": "opencode.json", COPILOT_SERVERS: SHARED_SERVERS}
FILES_WITH_COMMENTS = ("opencode.json", "opencode.jsonc", ".gemini/settings.json", ".vscode/mcp.json")


def detected(workspace: Workspace) -> list[str]:
    folders = [folder for folder in (workspace.root, workspace.home) if folder]
    return [
        assistant.id
        for assistant in _ROWS
        if programs.find(assistant.command, workspace.env)
        or any(os.path.exists(folder / sign) for folder in folders for sign in assistant.signs)
    ]


def approvals(tools: list[str], hooks: bool, mcp: bool) -> list[str]:
    """What each assistant needs from the user. The install never approves anything for them."""
    needed = []
    for assistant in (ASSISTANTS[tool] for tool in tools):
        if hooks and assistant.hook_approval:
            needed.append(f"{assistant.name}, for the hooks: {assistant.hook_approval}.")
        if mcp and assistant.mcp_approval:
            needed.append(f"{assistant.name}, for the server: {assistant.mcp_approval}.")
    return needed
