"""What is left to the user after an install or an update has set up the assistants."""

from bmad_plus.assistants import table
from bmad_plus.base.workspace import Workspace
from bmad_plus.cli.ui.console import Console
from bmad_plus.install.plan import InstallPlan
from bmad_plus.install.planner import ItemReason

_CODEX_HOOKS = table.ASSISTANTS["codex-cli"].hooks[table.START].path


def say_all(console: Console, workspace: Workspace, outcome: InstallPlan) -> list[str]:
    """Returns the approvals."""
    from bmad_plus.cli.ui import diagnoses
    from bmad_plus.install import doctor

    installed = outcome.manifest
    needed = table.approvals(installed.assistants, installed.options["hooks"], installed.options["mcp"])
    if needed:
        console.say("\nOnly you can approve these, once:", "bold")
        console.say("\n".join(f"  {approval}" for approval in needed))
    if installed.options["mcp"] and not doctor.has_mcp_extra():
        console.warn(f"The MCP server cannot start until you add the mcp extra. {diagnoses.MCP_REMEDY}")
    for hindrance in map(diagnoses.worded, doctor.hindrances(workspace, installed)):
        console.warn(f"{hindrance.message} {hindrance.remedy}")
    say_changes(console, outcome)
    return needed


def say_changes(console: Console, outcome: InstallPlan) -> None:
    if any(step.path == _CODEX_HOOKS and step.reason is ItemReason.SETTING_RENEWED for step in outcome.steps):
        console.say(
            "Codex's hook has a new command for Windows. Codex skips it there until you approve it "
            "again with /hooks."
        )
    if outcome.offers_more_hooks:
        console.say(
            "Two more hooks can show a note when a prompt or a file calls for it. "
            "To add them, run `bmad-plus install --hooks`."
        )
