"""The brief's lines about the project and its user."""

import os
from collections.abc import Iterator
from pathlib import Path

from bmad_plus.base import files, trust
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.text import digest, shorten
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import stacks
from bmad_plus.brain.detect import GLOBAL, Brain, path_hash
from bmad_plus.catalogue import memo
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.notes.entry import Level
from bmad_plus.sources import config
from bmad_plus.workflows.brief import priorities
from bmad_plus.workflows.brief.priorities import Line, Priority, Topic, ranked

_INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
_USUAL_IN_A_CARD = {"status": "active", "stack": "Unknown", "notes": ""}  # these go without saying


def of_project(workspace: Workspace) -> Iterator[Line]:
    root, project = workspace.root, config.name_of(workspace)
    markers = [root / name for name in os.listdir(root) if stacks.marker_of(name)]
    stack = ", ".join(stacks.stacks_of(markers))
    yield Line(Priority.NAME, Topic.PROJECT, f"{project} ({stack})" if stack else project)
    if instructions := [name for name in _INSTRUCTION_FILES if os.path.isfile(root / name)]:
        yield Line(Priority.POINTERS, Topic.MORE, f"Project instructions: {', '.join(instructions)}")
    text = f'Notes are in {MEMORY}/. Search them with `bmad-plus memory recall "QUESTION"`.'
    yield Line(Priority.POINTERS, Topic.MORE, text)


def of_brain(catalogue: Catalogue, brain: Brain) -> Iterator[Line]:
    if brain.type != GLOBAL:
        text = f"Shared brain, to read before using it: {brain.entry_point() or brain.path}"
        yield Line(Priority.POINTERS, Topic.MORE, text)
    card = _values(catalogue, "card", brain, f"projects/{path_hash(catalogue.workspace.root)}.yaml")
    told = [
        f"{name}: {card[name]}" for name, usual in _USUAL_IN_A_CARD.items() if card.get(name, usual) != usual
    ]
    if told:
        yield Line(Priority.CARD, Topic.PROJECT, shorten(f"Card: {'; '.join(told)}", 500))
    identity = _values(catalogue, "identity", brain, "identity.yaml")
    preferences = [
        f"{name.replace('_', ' ')}: {value}" for name, value in identity.items() if name != "created"
    ]
    yield from ranked(priorities.PREFERENCES, Topic.PREFERENCES, preferences)
    preferred = [
        entry for entry in catalogue.in_file(Level.BRAIN, "stack-preferences.md") if entry.is_current
    ]
    texts = [shorten(entry.text.lstrip("-*# "), 240) for entry in preferred]
    yield from ranked(Priority.STACK_PREFERENCES, Topic.PREFERENCES, texts)


def _values(catalogue: Catalogue, purpose: str, brain: Brain, name: str) -> dict[str, str]:
    """A YAML file's values in words. They are remembered, since loading the YAML library is slow."""
    path = brain.path / name
    try:
        text = None if trust.leaves(path, brain.path) else files.read_text(path, files.YAML_LIMIT)
        if not text:
            return {}
        return dict(memo.one(catalogue, purpose, digest(text), lambda: _in_words(text, path)))
    except UnreadableError as error:
        catalogue.workspace.warn(str(error))
        return {}


def _in_words(text: str, path: Path) -> dict[str, str]:
    from bmad_plus.formats import yaml
    from bmad_plus.secrets import secrets

    told = yaml.as_typed(text, path).items()  # a key may be what shows its value to be a secret
    return {name: secrets.mask(f"{name}: {value}").removeprefix(f"{name}: ") for name, value in told}
