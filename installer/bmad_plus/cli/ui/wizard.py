"""The questions of `install` and `brain link`. All are asked before anything is written."""

import os
from contextlib import suppress

from bmad_plus.assistants.table import ASSISTANTS
from bmad_plus.base import git
from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect, setup
from bmad_plus.brain.detect import GLOBAL, Brain
from bmad_plus.cli.ui import prompts
from bmad_plus.cli.ui.console import Console, tilde
from bmad_plus.install.state import Request, default_tools, installed_manifest
from bmad_plus.notes.entry import NoteLayout
from bmad_plus.packs import builtin
from bmad_plus.packs.builtin import MEMORY_PACK


def complete(console: Console, workspace: Workspace, request: Request) -> Request:
    """Ask for whatever no flag has settled."""
    old = installed_manifest(workspace)[0]
    if request.packs is None:
        offered = {
            name: f"{name}: {builtin.summary(name)}" for name in builtin.available() if name != builtin.CORE
        }
        ticked = prompts.tick("Packs, besides core", offered, old.packs or [MEMORY_PACK])
        request = request._replace(packs=[builtin.CORE, *ticked])
    if request.tools is None:
        names = {tool: assistant.name for tool, assistant in ASSISTANTS.items()}
        request = request._replace(tools=prompts.tick("Assistants", names, default_tools(workspace, old)))
    if MEMORY_PACK not in (*old.packs, *(request.packs or ())):
        return request
    request = complete_brain(console, workspace, request)
    if request.hooks is None and request.tools and not old.options.get("hooks"):
        request = request._replace(
            hooks=prompts.confirm("Add hooks that show notes when they matter? (recommended)", default=True)
        )
    is_settled = MEMORY_PACK in old.packs or request.layout or request.merge_driver is not None
    return request if is_settled else _complete_team(workspace, request)


def _complete_team(workspace: Workspace, request: Request) -> Request:
    if not prompts.confirm("Do others work here, or do you work on several branches?"):
        return request
    ways = {
        "A file for each note: merges anywhere, on a hosted merge button too": request._replace(
            layout=NoteLayout.FILE_PER_NOTE
        )
    }
    if git.top_level(workspace.root):
        ways["A merge driver: fewer files, but only for merges on your own machines"] = request._replace(
            merge_driver=True
        )
    return prompts.select("How should git merge the notes?", ways | {"Neither, for now": request})


def complete_brain(console: Console, workspace: Workspace, request: Request) -> Request:
    choice = request.brain or _ask_brain(console, workspace)
    name, language = request.identity
    if (
        choice.brain
        and detect.is_at_home(workspace, choice.brain)
        and not os.path.lexists(choice.brain.path / "identity.yaml")
    ):
        name = prompts.line("Your name (it stays on this machine)") if name is None else name
        languages = {label: code for code, label in setup.LANGUAGES.items()}
        language = language or prompts.select("Your language", languages)
    return request._replace(brain=choice, identity=setup.Identity(name, language))


def _ask_brain(console: Console, workspace: Workspace) -> setup.BrainChoice:
    found = list(detect.candidates(workspace))
    default = setup.BrainChoice(None, False)
    with suppress(BmadError):  # with no home folder, there can be no global brain
        default = setup.BrainChoice(detect.detect(workspace), False)
        if not any(detect.is_at_home(workspace, brain) for brain in found):
            found.append(Brain(detect.global_path(workspace), GLOBAL, "you chose it"))
    try:
        default = setup.default_choice(workspace)
    except BmadError as error:
        console.say(str(error), "yellow")
    console.say("A brain holds what applies to several projects.", "dim")
    if default.brain and default.brain.path.exists():
        console.say(f"Found {tilde(workspace, default.brain.path)}: {default.brain.reason}.")
    elif not default.is_users:
        console.say("No brain was found.")
    choices: dict[str, setup.BrainChoice | None] = {_label(workspace, default.brain): default}
    for brain in found:
        choices.setdefault(
            _label(workspace, brain), setup.BrainChoice(brain._replace(reason="you chose it"), True)
        )
    choices["Another folder"] = None
    choices.setdefault(_label(workspace, None), setup.BrainChoice(None, True))
    return prompts.select("Brain", choices) or setup.BrainChoice(
        detect.named(workspace, prompts.folder("Folder (tab completes)")), True
    )


def _label(workspace: Workspace, brain: Brain | None) -> str:
    if brain is None:
        return "None"
    return (
        f"{'Link' if brain.path.exists() else 'Create a new global brain in'} {tilde(workspace, brain.path)}"
    )
