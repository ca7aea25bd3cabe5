"""The assistants, as rows of data. docs/assistants.md says what was verified for each."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from bmad_plus.base import programs
from bmad_plus.base.workspace import Workspace
from bmad_plus.install.wants import Setting

SERVER = "bmad-plus"
START = "start"
NESTED = "hookSpecificOutput"
_STDIO = {"command": "bmad-plus", "args": ["mcp"]}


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
    hooks: Mapping[str, tuple[Setting, ...]] = {}  # by the event's name in `bmad-plus hook`
    hook_output: tuple[str, ...] = (NESTED,)  # the JSON keys that carry the brief; none for plain text
    mcp: tuple[Setting, ...] = ()
    hook_approval: str = ""
    mcp_approval: str = ""

    @property
    def hook_settings(self) -> list[Setting]:
        return [setting for settings in self.hooks.values() for setting in settings]


def _run_hook(tool: str, timeout: int) -> dict[str, Any]:
    # `|| exit 0` lets a teammate who lacks the tool start normally.
    return {"type": "command", "command": f"bmad-plus hook start --tool {tool} || exit 0", "timeout": timeout}


def _nested_hook(path: str, tool: str, timeout: int = 10) -> tuple[Setting, ...]:
    return (Setting(path, ("hooks", "SessionStart"), {"hooks": [_run_hook(tool, timeout)]}, is_item=True),)


def _flat_hook(path: str, tool: str) -> tuple[Setting, ...]:
    return Setting(path, ("version",), 1), Setting(path, ("hooks", "sessionStart"), _run_hook(tool, 10), True)


_GEMINI = Assistant(
    "gemini-cli",
    "Gemini CLI",
    "gemini",
    (".gemini", "GEMINI.md"),
    importing_file="GEMINI.md",
    hooks={START: _nested_hook(".gemini/settings.json", "gemini-cli", timeout=10_000)},
    mcp=(Setting(".gemini/settings.json", ("mcpServers", SERVER), _STDIO),),
    hook_approval="trust the folder, and start Gemini at the project's root",
    mcp_approval="trust the folder, and allow the tools when asked",
)
_ROWS = (
    Assistant(
        "claude-code",
        "Claude Code",
        "claude",
        (".claude", "CLAUDE.md"),
        skills_folder=".claude/skills",
        # Creating CLAUDE.md would hide AGENTS.md from Claude Code. A rules file hides nothing.
        rules_file=".claude/rules/bmad-plus.md",
        hooks={START: _nested_hook(".claude/settings.json", "claude-code")},
        mcp=(Setting(".mcp.json", ("mcpServers", SERVER), _STDIO),),
        hook_approval="trust the folder, and start Claude Code at the project's root",
        mcp_approval="approve the bmad-plus server when asked, or with /mcp",
    ),
    Assistant(
        "codex-cli",
        "Codex CLI",
        "codex",
        (".codex",),
        overriding_file="AGENTS.override.md",
        hooks={START: _nested_hook(".codex/hooks.json", "codex-cli")},
        # Codex waits only a second for a server, and `required = true` would stop a teammate without it.
        mcp=(
            Setting(".codex/config.toml", ("mcp_servers", SERVER), _STDIO),
            Setting(".codex/config.toml", ("mcp_optional_startup_grace_ms",), 5000),
        ),
        hook_approval="trust the project, then approve the hook with /hooks",
        mcp_approval="trust the project",
    ),
    _GEMINI,
    Assistant(
        "opencode",
        "OpenCode",
        "opencode",
        (".opencode", "opencode.json", "opencode.jsonc", ".config/opencode"),
        plugin_file=".opencode/plugins/bmad-plus.js",
        hook_output=(),
        mcp=(Setting("opencode.json", ("mcp", SERVER), {"type": "local", "command": ["bmad-plus", "mcp"]}),),
    ),
    Assistant(
        "copilot",
        "GitHub Copilot",
        "copilot",
        (".copilot", ".github/copilot-instructions.md"),
        hooks={START: _flat_hook(".github/hooks/bmad-plus.json", "copilot")},
        hook_output=(NESTED, "additionalContext"),  # VS Code reads the first, and the CLI the second
        mcp=(
            Setting(".mcp.json", ("mcpServers", SERVER), _STDIO),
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
        hooks={START: _flat_hook(".cursor/hooks.json", "cursor")},
        hook_output=("additional_context",),
        mcp=(Setting(".cursor/mcp.json", ("mcpServers", SERVER), {"type": "stdio", **_STDIO}),),
        hook_approval="trust the workspace",
        mcp_approval="allow the tools when asked",
    ),
    _GEMINI._replace(id="antigravity", name="Antigravity", command="antigravity", signs=(".antigravity",)),
)
ASSISTANTS = {assistant.id: assistant for assistant in _ROWS}

# OpenCode reads CLAUDE.md only while there is no AGENTS.md.
KEEP_CLAUDE_VISIBLE = Setting("opencode.json", ("instructions",), "CLAUDE.md", is_item=True)
# Where the first exists and the second does not, the assistant reads the first, so our setting goes there.
ALTERNATIVE_FILES = {"opencode.jsonc": "opencode.json", ".github/mcp.json": ".mcp.json"}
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
            needed.append(f"{assistant.name}, for the hook: {assistant.hook_approval}.")
        if mcp and assistant.mcp_approval:
            needed.append(f"{assistant.name}, for the server: {assistant.mcp_approval}.")
    return needed
