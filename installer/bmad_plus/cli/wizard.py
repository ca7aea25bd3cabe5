"""The three questions of `install`: the assistants, the brain, and a summary of the rest."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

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
        self._open = []  # the names of the lines
        tools = old.assistants if request.tools == [SKIP] else request.tools or []
        self._needing_server, self._way = table.needing_server(tools), ""
        is_first = MEMORY_PACK not in old.packs  # after that, the earlier choices are the suggestion
        if request.hooks is None and tools:
            self._open.append("Hooks")
            self._set(hooks=is_first or old.options.get("hooks", False))
        if request.mcp is None and self._needing_server and doctor.has_mcp_extra():
            self._open.append("MCP server")
            self._set(mcp=is_first or old.options.get("mcp", False))
        if is_first and request.layout is None and request.merge_driver is None:
            self._open.append("Notes")
            is_shared = git.has_remote(workspace.root) or git.has_several_authors(workspace.root)
            self._use_way(list(_WAYS_TO_MERGE)[0 if is_shared else -1])
        if found:
            self._open.append("Also read")
        if needs_identity(workspace, request.brain) and None in request.identity:
            self._open.append("You")
            self._set(identity=likely_identity(workspace, request.identity))

    def confirm(self, console: Console) -> None:
        """Return once the user accepts, or end the command if they cancel."""
        while self._open:
            changes = {f"{name}: {state}": edit for name, state, edit in self._lines() if name in self._open}
            choices = {"Install with these": None, **changes, "Cancel": lambda: _cancel(console)}
            change = prompts.select("Go ahead, or pick a line to change", choices)
            if change is None:
                return
            change()

    def _lines(self) -> Iterator[tuple[str, str, Callable[[], None]]]:
        """Yield each line's name and state, and what picking it does."""
        request, (name, language) = self.request, self.request.identity
        hooks = "on, to show notes when they matter and enforce guards" if request.hooks else "off"
        yield "Hooks", hooks, lambda: self._set(hooks=not request.hooks)
        server = f"on, so that {self._needing_server} can save a note" if request.mcp else "off"
        yield "MCP server", server, lambda: self._set(mcp=not request.mcp)
        yield "Notes", self._way, self._ask_way
        taken = ", ".join(show_notes.source_label(self._workspace, source) for source in self.sources)
        left = len(self._found) - len(self.sources)
        more = f" (pick this line for {left} more)" if left else ""
        yield "Also read", f"{taken or 'nothing'}{more}", self._ask_sources
        yield "You", f"{name or 'no name'}, {LANGUAGES[language or 'en']}", self._ask_identity

    def _set(self, **choices: Any) -> None:
        self.request = self.request._replace(**choices)

    def _ask_way(self) -> None:
        is_repository = git.top_level(self._workspace.root)
        ways = {way: way for way, (_, driver) in _WAYS_TO_MERGE.items() if is_repository or not driver}
        self._use_way(prompts.select("Keep the notes in", ways))

    def _use_way(self, way: str) -> None:
        self._way, (layout, has_driver) = way, _WAYS_TO_MERGE[way]
        self._set(layout=layout, merge_driver=has_driver or None)

    def _ask_sources(self) -> None:
        labels = {source.name: show_notes.source_label(self._workspace, source) for source in self._found}
        ticked = prompts.tick("Read these notes where they are?", labels, [s.name for s in self.sources])
        self.sources = [source for source in self._found if source.name in ticked]

    def _ask_identity(self) -> None:
        name = prompts.line("Your name, for your assistant", self.request.identity.name or "")
        language = prompts.select("Your language", {label: code for code, label in LANGUAGES.items()})
        self._set(identity=Identity(name, language))


def _cancel(console: Console) -> None:
    console.say("Nothing was changed.")
    raise click.exceptions.Exit(0)


def _brain_label(workspace: Workspace, brain: Brain | None) -> str:
    if brain is None:
        return "None"
    verb = "Link" if brain.path.exists() else "Create a new global brain in"
    return f"{verb} {tilde(workspace, brain.path)}"
