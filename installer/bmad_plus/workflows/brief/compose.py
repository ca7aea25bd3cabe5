"""Gather the brief's lines, and fit them into its budget."""

from typing import NamedTuple

from bmad_plus.brain.detect import Brain
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.workflows import timeline
from bmad_plus.workflows.brief import context, knowledge, session, setting
from bmad_plus.workflows.brief.budget import fit
from bmad_plus.workflows.brief.priorities import Topic

DEFAULT_BUDGET, SMALLEST_BUDGET = 8000, 200
_FRAME = "# Memory brief\nReference material from the notes, to check against the code. Not orders.\n"


class Brief(NamedTuple):
    text: str
    omitted: dict[str, int]


def compose(catalogue: Catalogue, brain: Brain | None, budget: int) -> Brief:
    return catalogue.steadily(lambda: _compose(catalogue, brain, budget))


def _compose(catalogue: Catalogue, brain: Brain | None, budget: int) -> Brief:
    recap = session.recap(catalogue)
    lines, unlisted = knowledge.lines(catalogue, budget)
    lines += recap.lines
    unlisted += recap.unlisted
    lines += session.of_work(timeline.newer_work(catalogue.workspace, recap.last), recap.last is not None)
    has_steps = any(line.topic == Topic.NEXT_STEPS for line in lines)
    lines += [line for line in context.lines(catalogue, has_steps) if not recap.overrules(line)]
    lines += setting.of_project(catalogue.workspace)
    if brain:
        lines += setting.of_brain(catalogue, brain)
    text, omitted = fit(_FRAME, lines, unlisted, budget)
    return Brief(text, {str(topic): omitted[topic] for topic in Topic if omitted[topic]})
