"""Where this branch stands, in as few lines as a brief can use. It is remembered until a note changes."""

from collections import Counter
from typing import Any, NamedTuple

from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.workflows import timeline
from bmad_plus.workflows.steps import listing
from bmad_plus.workflows.steps.ledger import Key, Ledger, Open
from bmad_plus.workflows.steps.lineage import Lineage

_MOST_OFFERED, _MOST_OF_OTHERS = 40, 12


class Point(NamedTuple):
    text: str
    branch: str | None
    date: str | None
    file: str
    is_carried: bool  # whether it is older than the last handoff


class Points(NamedTuple):
    first: list[Point]
    left_out: int


class Standing(NamedTuple):
    own_names: set[str]
    last: timeline.Handoff | None
    focus: list[str]
    steps: Points
    questions: Points
    elsewhere: Points
    settled: set[Key]  # what `context.md` need not say: it is listed here, or closed


def of(catalogue: Catalogue) -> Standing:
    ledger = Ledger(catalogue)
    lineage = Lineage(ledger)
    # Git can change its answer while no note does, so it is asked each time.
    chosen = [sorted(filter(None, lineage.nearest(having))) for having in ledger.branches]
    last, focus, lists, settled = queries.remembered(
        catalogue, "standing", str(chosen), lambda: _worked_out(ledger, lineage)
    )
    steps, questions, elsewhere = (Points([Point(*one) for one in first], rest) for first, rest in lists)
    handoff = timeline.numbered(catalogue, *last) if last else None
    return Standing(lineage.own, handoff, focus, steps, questions, elsewhere, set(map(tuple, settled)))


def _worked_out(ledger: Ledger, lineage: Lineage) -> Any:
    last = lineage.last_handoff()
    here, elsewhere, questions = listing.for_branch(ledger, lineage)

    def points(found: list[Open], most: int) -> Points:
        first = [
            Point(
                text=one.text,
                branch=one.latest.branch,
                date=one.first.date,
                file=one.latest.source_file,
                is_carried=last is None or one.first.number != last.entry.number,
            )
            for one in found[:most]
        ]
        return Points(first, len(found) - len(first))

    names = lineage.nearest(ledger.branches.with_focus)
    focus = next((focus for handoff, focus in ledger.focuses if handoff.branch in names), [])
    lists = [
        points(here, _MOST_OFFERED),
        points(questions, _MOST_OFFERED),
        points(_in_turns(elsewhere), _MOST_OF_OTHERS),
    ]
    settled = ledger.closed_in_context | {(one.kind, one.identity) for one in (*here, *questions)}
    return last and (last.entry.number, last.saved_at), focus, lists, list(settled)


def _in_turns(steps: list[Open]) -> list[Open]:
    """Each branch's first step before any branch's second, so that a busy one hides no other."""
    seen, turns = Counter[str | None](), []
    for step in steps:
        seen[step.latest.branch] += 1
        turns.append(seen[step.latest.branch])
    return [steps[place] for place in sorted(range(len(steps)), key=turns.__getitem__)]
