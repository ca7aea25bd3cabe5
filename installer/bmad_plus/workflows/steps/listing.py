"""The open steps and questions, as they are shown."""

from typing import NamedTuple

from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.notes.handoff import Kind
from bmad_plus.workflows.steps import authors
from bmad_plus.workflows.steps.ledger import Ledger, Open
from bmad_plus.workflows.steps.lineage import Lineage


class OpenStep(NamedTuple):
    kind: Kind
    text: str
    branch: str | None
    date: str | None  # when it was first written
    author: str | None  # from git, so None until the handoff is committed
    file: str  # the last handoff that names it, from the project's root
    is_here: bool  # whether it is this branch's to do


class Sorted(NamedTuple):
    here: list[Open]  # each with only the mentions that speak for this branch, and its first
    elsewhere: list[Open]
    questions: list[Open]


def for_branch(ledger: Ledger, lineage: Lineage) -> Sorted:
    steps = [one for one in ledger.open if one.kind == Kind.STEP]
    names = lineage.nearest(ledger.branches.with_steps)
    here, elsewhere = [], []
    for step in steps:
        ours = [mention for mention in step.mentions if mention.handoff.branch in names]
        if not ours:
            elsewhere.append(step)
        elif len(ours) == len(step.mentions):
            here.append(step)
        else:
            here.append(step._replace(mentions=[*ours, step.mentions[-1]]))
    # Another branch's repetition must not move a step to the top of this one's.
    places = {handoff.number: place for place, (handoff, _) in enumerate(ledger.agendas)}
    here.sort(key=lambda step: places[step.latest.number])
    return Sorted(here, elsewhere, [one for one in ledger.open if one.kind == Kind.QUESTION])


def everything(catalogue: Catalogue) -> list[OpenStep]:
    """This branch's steps, the other branches', and then the questions."""
    return catalogue.steadily(lambda: _everything(catalogue))


def _everything(catalogue: Catalogue) -> list[OpenStep]:
    ledger = Ledger(catalogue)
    lineage = Lineage(ledger)
    here, elsewhere, questions = for_branch(ledger, lineage)
    shown = [
        *((one, True) for one in here),
        *((one, False) for one in elsewhere),
        *((one, not one.latest.branch or one.latest.branch in lineage.own) for one in questions),
    ]
    by_file = authors.of(catalogue, {one.latest.source_file for one, _ in shown})
    return [
        OpenStep(
            kind=Kind(one.kind),
            text=one.text,
            branch=one.latest.branch or None,
            date=one.first.date,
            author=by_file.get(one.latest.source_file),
            file=one.latest.source_file,
            is_here=is_here,
        )
        for one, is_here in shown
    ]
