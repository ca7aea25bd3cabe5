"""Gather the brief's lines, and fit them into its budget."""

from collections.abc import Collection
from itertools import zip_longest

from bmad_plus.base import git
from bmad_plus.brain.detect import Brain
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.notes.entry import NOT_ORDERS
from bmad_plus.workflows import newer_work
from bmad_plus.workflows.brief import at_hand, context, knowledge, session, setting
from bmad_plus.workflows.brief.budget import Brief, fit
from bmad_plus.workflows.brief.priorities import Topic

_FRAME = f"# Memory brief\n{NOT_ORDERS}\n"
_COMMITS_LOOKED_AT = 5


def compose(
    catalogue: Catalogue, brain: Brain | None, in_git: git.State, budget: int, shown: Collection[str]
) -> Brief:
    return catalogue.steadily(lambda: _compose(catalogue, brain, in_git, budget, shown))


def _compose(
    catalogue: Catalogue, brain: Brain | None, in_git: git.State, budget: int, shown: Collection[str]
) -> Brief:
    recap = session.recap(catalogue)
    work = newer_work.since(catalogue.workspace, recap.last, in_git)
    has_steps = any(line.topic == Topic.NEXT_STEPS for line in recap.lines)
    state = [
        context.shortened(line) for line in context.lines(catalogue, has_steps) if not recap.overrules(line)
    ]
    planned = [line.text for line in state if line.topic in (Topic.FOCUS, Topic.NEXT_STEPS)]
    committed = [name for commit in work.commits[:_COMMITS_LOOKED_AT] for name in commit.files]
    changed = [*work.uncommitted, *(committed if recap.last else ())]
    relevant = at_hand.notes(catalogue, _focus_and_steps(recap.subjects, planned), changed)
    lines, unlisted = knowledge.lines(catalogue, relevant, budget, shown)
    lines += [*recap.lines, *session.of_work(work, recap.last is not None), *state]
    lines += setting.of_project(catalogue.workspace)
    if brain:
        lines += setting.of_brain(catalogue, brain)
    return fit(_FRAME, lines, unlisted + recap.unlisted, budget)


def _focus_and_steps(of_handoffs: list[str], of_context: list[str]) -> list[str]:
    """In turns, so that a long list of one kind does not crowd the other out."""
    return [text for pair in zip_longest(of_handoffs, of_context) for text in pair if text]
