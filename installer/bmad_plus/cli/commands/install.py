"""`install`."""

import os
from pathlib import Path
from typing import Any

import click

from bmad_plus.assistants import table
from bmad_plus.base import trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import plural
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain.setup import Identity
from bmad_plus.cli import options, setup, show_notes, show_plan, wizard
from bmad_plus.cli.console import Console, tilde
from bmad_plus.install import doctor, operations
from bmad_plus.install.manifest import Manifest, read_manifest
from bmad_plus.install.plan import InstallPlan
from bmad_plus.install.target import InstallTarget
from bmad_plus.install.tree import Tree
from bmad_plus.install.wanted import Request, skills_dir
from bmad_plus.memory import manage_sources, replies
from bmad_plus.memory.learn import Review
from bmad_plus.memory.manage_sources import Described
from bmad_plus.memory.memory import Memory
from bmad_plus.notes.entry import NoteLayout
from bmad_plus.packs.builtin import MEMORY_PACK
from bmad_plus.sources import config


@options.command("bmad-plus install --packs memory --tools claude-code,codex-cli -y")
@setup.choices
@click.option(
    "--layout",
    type=click.Choice([layout.value for layout in NoteLayout], case_sensitive=False),
    help="Where new notes go. With a file for each, plain git merges them. Default: log.",
)
@click.option(
    "--skills-dir",
    "skills_dirs",
    multiple=True,
    metavar="DIR",
    type=click.Path(),
    help="Also share the skills with this folder of the project. Repeatable; `none` stops sharing.",
)
@click.option("--brain", metavar="PATH", type=click.Path(), help="Link this folder as the brain.")
@setup.no_brain
@setup.identity
@click.option(
    "--no-sources", is_flag=True, help="Do not read the notes that the project already keeps elsewhere."
)
@click.option(
    "--allow-link",
    "allowed",
    multiple=True,
    metavar="PATH",
    type=click.Path(),
    help="Follow this link, which came with the repository, on this machine. Repeatable.",
)
@click.option(
    "--provision-python", is_flag=True, help="Accepted from the Node tool. These packs need nothing."
)
@options.yes
@options.dry_run
def install(
    console: Console,
    layout: str | None,
    skills_dirs: tuple[str, ...],
    brain: str | None,
    no_brain: bool,
    name: str | None,
    lang: str | None,
    no_sources: bool,
    allowed: tuple[str, ...],
    provision_python: bool,
    yes: bool,
    dry_run: bool,
    **choices: Any,
) -> None:
    """Install the packs, create the notes and link a brain.

    It never overwrites a note, and is safe to run again: earlier choices stay, and your edits are merged.
    """
    workspace = console.workspace(must_exist=False)
    _warn_of_unlikely_place(console, workspace)
    request = Request(
        **choices,
        brain=setup.chosen_brain(workspace, brain, no_brain),
        identity=Identity(name, lang),
        layout=NoteLayout(layout) if layout else None,
        skills_dirs=tuple(skills_dir(workspace, given) for given in skills_dirs),
    )
    _allow_links(console, workspace, allowed, dry_run)  # first, since the manifest may lie behind one
    old = read_manifest(Tree(InstallTarget(workspace)))[0]
    asks = console.can_ask and not yes
    request, taken, offered = _complete(console, workspace, old, request, asks, no_sources)
    request = request._replace(sources=tuple(source.name for source in taken if not source.is_outside))
    if provision_python:
        console.tell("--provision-python: these packs need nothing provisioned.")
    outcome = operations.install(workspace, request, dry_run)
    console.say(_headline(workspace, outcome, dry_run), "bold")
    show_plan.show(console, outcome, in_full=dry_run, dry_run=dry_run)
    needed = setup.say_approvals(console, outcome)
    if MEMORY_PACK in outcome.new.packs:
        _take_sources(console, workspace, taken, dry_run)
        show_notes.offer_sources(console, workspace, offered)
        console.say()
        setup.say_linked_brain(console, outcome, dry_run)
        if not dry_run:
            _say_next_step(console, workspace, request.identity, is_first=MEMORY_PACK not in old.packs)
    described = show_plan.plan_json(outcome, dry_run) | setup.brain_json(outcome)
    console.data(described | {"approvals": needed} | replies.sources(taken, offered))
    options.fail_if(outcome.conflicts)


def _complete(
    console: Console, workspace: Workspace, old: Manifest, request: Request, asks: bool, no_sources: bool
) -> tuple[Request, list[Described], list[Described]]:
    """Return the request with the user's answers, the sources to read from now on, and those only to mention.

    A first install takes the sources inside the project. An outside one is taken only if the user ticks it.
    """
    if asks and request.tools is None:
        request = request._replace(tools=wizard.ask_assistants(workspace, old))
    if MEMORY_PACK not in ([*old.packs, *(request.packs or ())] or [MEMORY_PACK]):
        return request, [], []
    found = manage_sources.suggested(workspace) if workspace.root.is_dir() and not no_sources else []
    is_first = MEMORY_PACK not in old.packs and not os.path.lexists(config.path_of(workspace))
    taken = [source for source in found if is_first and not source.is_outside]
    if asks:
        request = request._replace(brain=request.brain or wizard.ask_brain(console, workspace))
        summary = wizard.Summary(workspace, old, request, found if is_first else [])
        summary.confirm(console)
        request, taken = summary.request, summary.sources
    return request, taken, [source for source in found if source not in taken]


def _take_sources(console: Console, workspace: Workspace, taken: list[Described], dry_run: bool) -> None:
    """Say which sources are read, and store the outside ones, which config.yaml does not list."""
    if taken:
        console.say(f"\n{'Would read' if dry_run else 'Reading'} these notes where they are:", "bold")
    for source in taken:
        if source.is_outside and not dry_run:
            with Memory(workspace) as memory:
                manage_sources.add(memory, source.name)
        console.say(f"  {show_notes.source_label(workspace, source)}")


def _warn_of_unlikely_place(console: Console, workspace: Workspace) -> None:
    around = workspace.project_or_here().root
    if workspace.root == workspace.home:
        console.warn(
            "This is your home folder, not a project: every folder in it that is not a repository "
            "will share these notes. Install in a project instead; `bmad-plus undo` takes an install back."
        )
    elif around not in (workspace.root, workspace.home):
        console.warn(
            f"This folder is inside the project {tilde(workspace, around)}, and gets notes of its own. "
            "If you meant that project, install there; `bmad-plus undo` here takes an install back."
        )


def _allow_links(console: Console, workspace: Workspace, names: tuple[str, ...], dry_run: bool) -> None:
    for link in [_named_link(workspace, name) for name in names]:
        described = f"{tilde(workspace, link)}, which leads to {tilde(workspace, os.path.realpath(link))}"
        if dry_run:
            console.tell(f"Would allow {described}. Until then, what lies behind it is skipped.")
        else:
            trust.allow_link(link)
            console.tell(f"Allowed {described}.")


def _named_link(workspace: Workspace, name: str) -> Path:
    """Find a link by its path from the root, as messages give it, or from here, as a shell completes it."""
    for link in (workspace.root / name, Path(name).absolute()):
        if trust.is_link(link):
            return link
    raise BmadError(f"{name} is not a link, so there is nothing to allow. Check the path.")


def _headline(workspace: Workspace, outcome: InstallPlan, dry_run: bool) -> str:
    place, installed = tilde(workspace, workspace.root), outcome.new
    if not outcome.is_changed:
        return f"Already installed in {place}."
    verb = "Would install" if dry_run else "Installed"
    names = [table.ASSISTANTS[tool].name for tool in installed.assistants]
    audience = ", ".join(names) if 0 < len(names) < 4 else plural(len(names), "assistant")
    return f"{verb} {' and '.join(installed.packs)} in {place}, for {audience}."


def _say_next_step(console: Console, workspace: Workspace, identity: Identity, is_first: bool) -> None:
    """End with the one thing to do next: review past sessions if there are any, or else start work."""
    english, french = "Zecher, where were we?", "Zecher, où en étions-nous ?"
    if is_first and (names := Review(workspace).assistants_with_sessions()):
        console.say(
            f"Past sessions exist on this machine ({', '.join(names)}); none was opened. "
            "`bmad-plus memory learn` offers what you said in this project's, if you agree."
        )
        english, french = "Zecher, learn from past sessions", "Zecher, apprends des sessions passées"
    command = doctor.check_command(workspace)
    if command.remedy:
        console.say(f"{command.message} {command.remedy}", "yellow")
    request = french if identity.language == "fr" else english
    console.parts(("Next, start your assistant in this project and say: ", ""), (request, "bold"))
