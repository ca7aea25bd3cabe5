"""The assistants, one row each. docs/assistants.md says what was verified for each."""

import os
from typing import Any

from bmad_plus.assistants import own_files
from bmad_plus.assistants.assistant import Assistant, HookEvent, HookInput, HookSwitch, Setting
from bmad_plus.base import paths, programs
from bmad_plus.base.workspace import Workspace

START, PROMPT, FILE = HookEvent.START, HookEvent.PROMPT, HookEvent.FILE
SUBAGENT, COMPACTION = HookEvent.SUBAGENT, HookEvent.COMPACTION
GUARD, FAILURE = HookEvent.GUARD, HookEvent.FAILURE

SERVER = "bmad-plus"
SHARED_SERVERS, COPILOT_SERVERS = ".mcp.json", ".github/mcp.json"
_STDIO = {"command": "bmad-plus", "args": ["mcp"]}
# Without `alwaysLoad`, Claude Code sends its first request before the server is up. Copilot ignores the key.
_SHARED_SERVER = Setting(SHARED_SERVERS, ("mcpServers", SERVER), {**_STDIO, "alwaysLoad": True})

# OpenCode reads CLAUDE.md only while there is no AGENTS.md.
KEEP_CLAUDE_VISIBLE = Setting("opencode.json", ("instructions",), "CLAUDE.md", is_item=True)
# Where the first exists and the second does not, the assistant reads the first, so our setting goes there.
ALTERNATIVE_FILES = {"opencode.jsonc": "opencode.json", COPILOT_SERVERS: SHARED_SERVERS}
FILES_WITH_COMMENTS = ("opencode.json", "opencode.jsonc", ".gemini/settings.json", ".vscode/mcp.json")

# Every hook command exits 0 without the tool, so that a teammate who lacks it can work as usual.
# Windows PowerShell 5.1 has no `||`.
_SH_AND_POWERSHELL = "{} ; exit 0"
_SH_AND_CMD = "{} || exit 0"
# To sh and PowerShell the end is a comment. cmd passes the middle on as arguments, which the hooks ignore.
_EVERY_SHELL = "{} ; exit 0 # || exit 0"
# Gemini would show the shell's "not found" at every prompt. `set` silences PowerShell, and is harmless in sh.
# The redirection is to /dev/null in sh, and in PowerShell to an unset variable, which discards.
_SH_AND_POWERSHELL_SILENCED = "set ErrorActionPreference SilentlyContinue; {} 2>${{null-/dev/null}} ; exit 0"


def _run(command: str, shells: str = _SH_AND_POWERSHELL, timeout: int = 10) -> dict[str, Any]:
    return {"type": "command", "command": shells.format(command), "timeout": timeout}


def _nested_reply(event: HookEvent, text: str, name: str | None = None) -> dict[str, object]:
    """Shape a reply as Claude Code defined it, with its name for the event. Several others follow it."""
    name = name or CLAUDE_CODE.hook_events[event].split()[0]
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}


def _denial(reason: str) -> dict[str, object]:
    return {"permissionDecision": "deny", "permissionDecisionReason": reason}


def _nested_refusal(reason: str, **more: str) -> dict[str, object]:
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **_denial(reason), **more}}


CLAUDE_CODE: Assistant = Assistant(
    "claude-code",
    "Claude Code",
    "claude",
    (".claude", "CLAUDE.md"),
    folder=".claude",
    home_variable="CLAUDE_CONFIG_DIR",
    skills_folder=".claude/skills",
    # Creating CLAUDE.md would hide AGENTS.md from Claude Code. A rules file hides nothing.
    rules_file=".claude/rules/bmad-plus.md",
    find_own_memory=own_files.claude_memory,
    hook_file=".claude/settings.json",
    shape_hook=lambda command: {"hooks": [_run(command)]},  # Copilot and Cursor may run it in PowerShell
    hook_events={
        START: "SessionStart",
        PROMPT: "UserPromptSubmit",
        FILE: "PostToolUse Read|Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell",
        GUARD: "PreToolUse Edit|MultiEdit|Write|NotebookEdit|Bash|PowerShell",
        FAILURE: "PostToolUseFailure Bash|PowerShell",
        SUBAGENT: "SubagentStart",
    },
    hook_switch=HookSwitch(("settings.local.json", "settings.json"), ("disableAllHooks",), off=True),
    mcp=(_SHARED_SERVER,),
    hook_approval="trust the folder, and start Claude Code at the project's root",
    mcp_approval="approve the bmad-plus server when asked, or with /mcp",
    shape_refusal=_nested_refusal,
    shape_reply=_nested_reply,
)

CODEX = Assistant(
    "codex-cli",
    "Codex CLI",
    "codex",
    (".codex",),
    folder=".codex",
    home_variable="CODEX_HOME",
    other_skills_folders=(".codex/skills",),
    overriding_file="AGENTS.override.md",
    fallbacks=Setting(".codex/config.toml", ("project_doc_fallback_filenames",), []),
    hook_file=".codex/hooks.json",
    # Changing a hook's command, matcher or time-out cancels the user's approval.
    shape_hook=lambda command: {
        "hooks": [_run(command, _SH_AND_CMD) | {"commandWindows": _EVERY_SHELL.format(command)}]
    },
    hook_events={
        START: "SessionStart",
        PROMPT: "UserPromptSubmit",
        FILE: "PostToolUse Bash|apply_patch",
        GUARD: "PreToolUse Bash|apply_patch",
        SUBAGENT: "SubagentStart",
    },
    hook_switch=HookSwitch(("config.toml",), ("features", "hooks"), off=False),
    # Codex waits only a second for a server, and `required = true` would stop a teammate without it.
    mcp=(
        Setting(".codex/config.toml", ("mcp_servers", SERVER), _STDIO),
        Setting(".codex/config.toml", ("mcp_optional_startup_grace_ms",), 5000),
    ),
    hook_approval="trust the project, then approve each one with /hooks",
    mcp_approval="trust the project",
    needs_server=True,
    keeps_brief_on_resume=True,
    shape_refusal=_nested_refusal,  # with any other key beside it, Codex runs the call
    shape_reply=_nested_reply,
)

_GEMINI_EVENTS = {PROMPT: "BeforeAgent", FILE: "AfterTool"}
GEMINI = Assistant(
    "gemini-cli",
    "Gemini CLI",
    "gemini",
    (".gemini", "GEMINI.md"),
    folder=".gemini",
    home_variable="GEMINI_CLI_HOME",
    below_variable=".gemini",
    other_skills_folders=(".gemini/skills",),
    moves_shared_skills=True,
    importing_file="GEMINI.md",
    find_own_memory=own_files.gemini_memory,
    hook_file=".gemini/settings.json",
    shape_hook=lambda command: {
        "hooks": [_run(command, _SH_AND_POWERSHELL_SILENCED, 10_000)]
    },  # milliseconds
    hook_events={
        START: "SessionStart",
        PROMPT: "BeforeAgent",
        FILE: "AfterTool ^(read_file|replace|write_file|run_shell_command)$",
        GUARD: "BeforeTool ^(replace|write_file|run_shell_command)$",
        # With the trigger `auto` it fires before every model call, whether it compresses or not.
        COMPACTION: "PreCompress manual",
    },
    hook_switch=HookSwitch(("settings.json",), ("hooksConfig", "enabled"), off=False),
    mcp=(Setting(".gemini/settings.json", ("mcpServers", SERVER), _STDIO),),
    hook_approval="trust the folder, and start Gemini at the project's root",
    mcp_approval="trust the folder, and allow the tools when asked",
    is_false_start=lambda sent: sent.get("trigger") not in (None, "", "manual"),
    find_compaction=own_files.last_gemini_compaction,
    loses_notes_on_resume=True,
    shape_refusal=lambda reason: {"decision": "deny", "reason": reason},
    shape_reply=lambda event, text: _nested_reply(event, text, _GEMINI_EVENTS.get(event)),
)

OPENCODE = Assistant(
    "opencode",
    "OpenCode",
    "opencode",
    (".opencode", "opencode.json", "opencode.jsonc", ".config/opencode"),
    folder=".config/opencode",
    home_variable="XDG_CONFIG_HOME",
    below_variable="opencode",
    other_skills_folders=(".opencode/skills", ".claude/skills"),
    plugin_file=".opencode/plugins/bmad-plus.js",
    plugin_parts={START: "opencode-start.js", PROMPT: "opencode-notes.js", GUARD: "opencode-guard.js"},
    mcp=(Setting("opencode.json", ("mcp", SERVER), {"type": "local", "command": ["bmad-plus", "mcp"]}),),
    input_names={"sessionID": "session_id"},
)


def _is_copilot(sent: HookInput) -> bool:
    """Its CLI sends `sessionId`, and VS Code `timestamp`. Claude Code sends neither."""
    has_sign = "sessionId" in sent or "timestamp" in sent or "COPILOT_PROJECT_DIR" in os.environ
    return has_sign and "cursor_version" not in sent


COPILOT = Assistant(
    "copilot",
    "GitHub Copilot",
    "copilot",
    (".copilot", ".github/copilot-instructions.md"),
    folder=".copilot",
    home_variable="COPILOT_HOME",
    other_skills_folders=(".github/skills", ".claude/skills"),
    moves_shared_skills=True,
    hook_file=".github/hooks/bmad-plus.json",
    shape_hook=_run,
    hook_events={
        START: "sessionStart",
        PROMPT: "userPromptSubmitted",
        FILE: "postToolUse view|edit|create|apply_patch|bash|powershell",
        GUARD: "preToolUse edit|create|apply_patch|bash|powershell",
        SUBAGENT: "subagentStart",
        COMPACTION: "preCompact",
    },
    hooks_need=(Setting(".github/hooks/bmad-plus.json", ("version",), 1),),
    rival_prompt_events=("userPromptSubmitted", "UserPromptSubmit"),
    mcp=(_SHARED_SERVER, Setting(".vscode/mcp.json", ("servers", SERVER), {"type": "stdio", **_STDIO})),
    hook_approval="trust the folder",
    mcp_approval="trust the folder; in VS Code, approve the server",
    input_names={
        "hookEventName": "hook_event_name",
        "sessionId": "session_id",
        "agentId": "agent_id",
        "toolName": "tool_name",
        "parentAgentId": "parent_id",
        "toolArgs": "tool_input",
        "toolResult": "tool_response",
        "tool_result": "tool_response",
    },
    is_running_claudes_hook=_is_copilot,
    # VS Code shows the nested reason to the user, and the context to the model.
    shape_refusal=lambda reason: _nested_refusal(reason, additionalContext=reason) | _denial(reason),
    # VS Code reads the nested text, and the CLI the flat one.
    shape_reply=lambda event, text: _nested_reply(event, text) | {"additionalContext": text},
)


def _cursor_reply(event: HookEvent, text: str) -> dict[str, object]:
    go_on = {"continue": True} if event is PROMPT else {}
    return {**go_on, "additional_context": text}


CURSOR = Assistant(
    "cursor",
    "Cursor",
    "cursor",
    (".cursor", ".cursorrules"),
    folder=".cursor",
    other_skills_folders=(".cursor/skills", ".claude/skills", ".codex/skills"),
    hook_file=".cursor/hooks.json",
    shape_hook=_run,
    hook_events={
        START: "sessionStart",
        PROMPT: "beforeSubmitPrompt",
        FILE: "postToolUse Read|Write|Shell",
        GUARD: "preToolUse Write|Delete|Shell",
        FAILURE: "postToolUseFailure Shell",
        COMPACTION: "preCompact",
    },
    hooks_need=(Setting(".cursor/hooks.json", ("version",), 1),),
    mcp=(Setting(".cursor/mcp.json", ("mcpServers", SERVER), {"type": "stdio", **_STDIO}),),
    hook_approval="trust the workspace",
    mcp_approval="allow the tools when asked",
    input_names={"conversation_id": "session_id", "error_message": "error", "tool_output": "tool_response"},
    is_running_claudes_hook=lambda sent: "cursor_version" in sent,
    shape_refusal=lambda reason: {"permission": "deny", "agent_message": reason, "user_message": reason},
    shape_reply=_cursor_reply,
)

ANTIGRAVITY = Assistant(
    "antigravity",
    "Antigravity",
    "agy",
    (".antigravity", ".gemini/antigravity"),
    is_default=False,
    importing_file="GEMINI.md",
    hook_file=".agents/hooks.json",
    hook_key="bmad-plus",
    shape_hook=lambda command: _run(command, _EVERY_SHELL),
    # It has no start event, and takes no text after a tool.
    hook_events={START: "PreInvocation", PROMPT: "PreInvocation"},
    mcp=(Setting(".agents/mcp_config.json", ("mcpServers", SERVER), _STDIO),),
    input_names={
        "conversationId": "session_id",
        "workspacePaths": "workspace_roots",
        "lastUserInput": "prompt",
    },
    is_false_start=lambda sent: bool(sent.get("invocationNum")),  # it numbers its model calls from 0
    shape_reply=lambda event, text: {"injectSteps": [{"ephemeralMessage": text}]},
)

ASSISTANTS = {row.id: row for row in (CLAUDE_CODE, CODEX, GEMINI, OPENCODE, COPILOT, CURSOR, ANTIGRAVITY)}


def detected(workspace: Workspace) -> list[str]:
    """Return the ids of the assistants that are on PATH, or have files in the project or the home folder."""
    folders = [folder for folder in (workspace.root, workspace.home) if folder]
    return [
        assistant.id
        for assistant in ASSISTANTS.values()
        if programs.find(assistant.command, workspace.env)
        or any(os.path.exists(folder / sign) for folder in folders for sign in assistant.signs)
        or (
            workspace.env.get(assistant.home_variable)
            and os.path.isdir(assistant.home_folder(workspace) or "")
        )
    ]


def memory_folders(workspace: Workspace) -> list[str]:
    """Return the folders in which assistants keep their own memory of this project."""
    folders = [
        folder
        for assistant in ASSISTANTS.values()
        if assistant.find_own_memory and (home := assistant.home_folder(workspace))
        for folder in assistant.find_own_memory(home, workspace.root)
    ]
    return list(dict.fromkeys(paths.real(folder).as_posix() for folder in folders if os.path.isdir(folder)))


def needing_server(tools: list[str]) -> str:
    """Return the names of the assistants that can save a note only through the MCP server."""
    return " and ".join(ASSISTANTS[tool].name for tool in tools if ASSISTANTS[tool].needs_server)


def approvals(tools: list[str], hooks: bool, mcp: bool) -> list[str]:
    """Return what each assistant needs from the user. The install never approves anything for them."""
    needed = []
    for assistant in (ASSISTANTS[tool] for tool in tools):
        if hooks and assistant.hook_approval:
            needed.append(f"{assistant.name}, for the hooks: {assistant.hook_approval}.")
        if mcp and assistant.mcp_approval:
            needed.append(f"{assistant.name}, for the server: {assistant.mcp_approval}.")
    return needed
