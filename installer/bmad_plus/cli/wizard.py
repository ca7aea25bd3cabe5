"""The three questions of `install`: the assistants, the brain, and a summary of the rest."""

import os
from collections.abc import Callable
from contextlib import suppress

import click

from bmad_plus.assistants import table
from bmad_plus.base import git
from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect
from bmad_plus.brain.detect import GLOBAL, Brain
from bmad_plus.brain.setup import LANGUAGES, BrainChoice, Identity, default_choice, likely_identity
from bmad_plus.cli import prompts, show_notes
from bmad_plus.cli.console import Console, tilde
from bmad_plus.install import doctor
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.wanted import SKIP, Request, default_tools
from bmad_plus.memory.manage_sources import Described
from bmad_plus.notes.entry import NoteLayout
from bmad_plus.packs.builtin import MEMORY_PACK

# Each way to keep the notes, with its layout and whether it needs the merge driver.
_WAYS_TO_MERGE = {
    "a file for each note, which merges anywhere": (NoteLayout.FILE_PER_NOTE, False),
    "a few files, with a merge driver for your own machines": (None, True),
    "a few files, for one person on one branch": (None, False),
}


def ask_assistants(workspace: Workspace, old: Manifest) -> list[str]:
    names = {tool: assistant.name for tool, assistant in table.ASSISTANTS.items()}
    return prompts.tick("Assistants", names, default_tools(workspace, old))


def ask_brain(console: Console, workspace: Workspace) -> BrainChoice:
    """Offer the default brain first, then the others that were found, any folder, and none."""
    found = list(detect.candidates(workspace))
    default = BrainChoice(None, False)
    with suppress(BmadError):  # with no home folder, there can be no global brain
        default = BrainChoice(detect.detect(workspace), False)
        if not any(detect.is_at_home(workspace, brain) for brain in found):
            found.append(Brain(detect.global_path(workspace), GLOBAL, "you chose it"))
    try:
        default = default_choice(workspace)
    except BmadError as error:
        console.say(str(error), "yellow")
    console.say("A brain is a private folder for notes that apply to all your projects.", "dim")
    if default.brain and default.brain.path.exists():
        console.say(f"Found {tilde(workspace, default.brain.path)}: {default.brain.reason}.")
    choices: dict[str, BrainChoice | None] = {_brain_label(workspace, default.brain): default}
    for brain in found:
        choices.setdefault(
            _brain_label(workspace, brain), BrainChoice(brain._replace(reason="you chose it"), True)
        )
    choices["Another folder"] = None
    choices.setdefault(_brain_label(workspace, None), BrainChoice(None, True))
    return prompts.select("Brain", choices) or BrainChoice(
        detect.named(workspace, prompts.folder("Folder (tab completes)")), True
    )


def needs_identity(workspace: Workspace, choice: BrainChoice | None) -> bool:
    """Whether the choice is a global brain that does not know its user yet."""
    brain = choice and choice.brain
    if brain is None or not detect.is_at_home(workspace, brain):
        return False
    return not os.path.lexists(brain.path / "identity.yaml")


class Summary:
    """A suggestion for all that no flag has settled, which the user accepts or changes line by line."""

    def __init__(self, workspace: Workspace, old: Manifest, request: Request, found: list[Described]) -> None:
        self.request, self._workspace, self._found = request, workspace, found
        self.sources = [source for source in found if not source.is_outside]
        self._lines: dict[str, tuple[Callable[[], str], Callable[[], None]]] = {}
        tools = old.assistants if request.tools == [SKIP] else request.tools or []
        if request.hooks is None and tools:
            self.request = self.request._replace(hooks=True)
            self._lines["Hooks"] = self._hooks, self._switch_hooks
        self._needing_server = table.needing_server(tools)
        if request.mcp is None and self._needing_server and doctor.has_mcp_extra():
            self.request = self.request._replace(mcp=True)
            self._lines["MCP server"] = self._server, self._switch_server
        if not (MEMORY_PACK in old.packs or request.layout or request.merge_driver is not None):
            is_shared = git.has_remote(workspace.root) or git.has_several_authors(workspace.root)
            self._way = list(_WAYS_TO_MERGE)[0 if is_shared else -1]
            self._use_way()
            self._lines["Notes"] = lambda: self._way, self._ask_way
        if found:
            self._lines["Also read"] = self._also_read, self._ask_sources
        if needs_identity(workspace, request.brain) and None in request.identity:
            self.request = self.request._replace(identity=likely_identity(workspace, request.identity))
            self._lines["You"] = self._identity, self._ask_identity

    def confirm(self, console: Console) -> None:
        """Return once the user accepts, or end the command if they cancel."""
        while self._lines:
            changes = {f"{name}: {show()}": change for name, (show, change) in self._lines.items()}
            choices = {"Install with these": None, **changes, "Cancel": lambda: _cancel(console)}
            change = prompts.select("Go ahead, or pick a line to change", choices)
            if change is None:
                return
            change()

    def _hooks(self) -> str:
        return "on, to show notes when they matter and enforce guards" if self.request.hooks else "off"

    def _switch_hooks(self) -> None:
        self.request = self.request._replace(hooks=not self.request.hooks)

    def _server(self) -> str:
        return f"on, so that {self._needing_server} can save a note" if self.request.mcp else "off"

    def _switch_server(self) -> None:
        self.request = self.request._replace(mcp=not self.request.mcp)

    def _ask_way(self) -> None:
        is_repository = git.top_level(self._workspace.root)
        ways = [way for way, (_, has_driver) in _WAYS_TO_MERGE.items() if is_repository or not has_driver]
        self._way = prompts.select("Keep the notes in", {way: way for way in ways})
        self._use_way()

    def _use_way(self) -> None:
        layout, has_driver = _WAYS_TO_MERGE[self._way]
        self.request = self.request._replace(layout=layout, merge_driver=has_driver or None)

    def _also_read(self) -> str:
        taken = ", ".join(show_notes.source_label(self._workspace, source) for source in self.sources)
        left = len(self._found) - len(self.sources)
        return (taken or "nothing") + (f" (pick this line for {left} more)" if left else "")

    def _ask_sources(self) -> None:
        labels = {source.name: show_notes.source_label(self._workspace, source) for source in self._found}
        ticked = prompts.tick("Read these notes where they are?", labels, [s.name for s in self.sources])
        self.sources = [source for source in self._found if source.name in ticked]

    def _identity(self) -> str:
        name, language = self.request.identity
        return f"{name or 'no name'}, {LANGUAGES[language or 'en']}"

    def _ask_identity(self) -> None:
        name = prompts.line("Your name, for your assistant", self.request.identity.name or "")
        language = prompts.select("Your language", {label: code for code, label in LANGUAGES.items()})
        self.request = self.request._replace(identity=Identity(name, language))


def _cancel(console: Console) -> None:
    console.say("Nothing was changed.")
    raise click.exceptions.Exit(0)


def _brain_label(workspace: Workspace, brain: Brain | None) -> str:
    if brain is None:
        return "None"
    verb = "Link" if brain.path.exists() else "Create a new global brain in"
    return f"{verb} {tilde(workspace, brain.path)}"
