"""What a new handoff takes over from the earlier ones."""

from typing import NamedTuple

from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.notes import handoff
from bmad_plus.notes.handoff import Ending, Kind
from bmad_plus.workflows import timeline
from bmad_plus.workflows.steps import closing, listing
from bmad_plus.workflows.steps.closing import Closing
from bmad_plus.workflows.steps.ledger import Key, Ledger, Open
from bmad_plus.workflows.steps.lineage import Lineage


class Carried(NamedTuple):
    branch: str
    previous: timeline.Handoff | None  # the last that speaks for this branch
    last_of_all: timeline.Handoff | None
    closings: list[Closing]
    step_lines: list[str]
    question_lines: list[str]
    steps: list[str]  # those that stay open here, and that the new handoff does not repeat


def of(
    catalogue: Catalogue, steps: list[str], questions: list[str], closes: list[tuple[Ending, str]]
) -> Carried:
    def work() -> Carried:
        ledger = Ledger(catalogue)
        lineage = Lineage(ledger)
        closings = closing.resolve(ledger, closes)
        ended = {(one.ending.kind, handoff.identity(one.text)) for one in closings}
        staying = {
            (one.kind, one.identity): one for one in ledger.open if (one.kind, one.identity) not in ended
        }
        repeated = set(map(handoff.identity, steps))
        # Once a branch has steps of its own, those that it borrowed go back to the branch it came from.
        here = [
            one
            for one in listing.for_branch(ledger, lineage).here
            if not steps or not one.latest.branch or one.latest.branch in lineage.own
        ]
        return Carried(
            branch=lineage.branch,
            previous=lineage.last_handoff(),
            last_of_all=timeline.last_among(catalogue, ledger.sessions),
            closings=closings,
            step_lines=[_line(text, Kind.STEP, staying) for text in steps],
            question_lines=[_line(text, Kind.QUESTION, staying) for text in questions],
            steps=[
                one.text
                for one in here
                if (one.kind, one.identity) in staying and one.identity not in repeated
            ],
        )

    return catalogue.steadily(work)


def _line(text: str, kind: Kind, staying: dict[Key, Open]) -> str:
    """A repetition names its origin, so that it is closed with it on whichever branch that happens."""
    earlier = staying.get((kind, handoff.identity(text)))
    return handoff.citing(text.strip(), earlier.origins[0]) if earlier else text
