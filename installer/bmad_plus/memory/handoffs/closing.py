"""Find the step or question that a few words name.

What a new handoff takes over from the earlier ones.
"""

from typing import NamedTuple

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import fold, shorten, words
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.formats.markdown import scan
from bmad_plus.memory.handoffs import history, open_steps
from bmad_plus.memory.handoffs.open_steps import CONTEXT_NAME, Key, Lineage, Open, OpenSteps
from bmad_plus.notes import handoff, sections
from bmad_plus.notes.handoff import Ending, Kind
from bmad_plus.secrets import secrets

_MOST_LISTED = 10
_LONGEST_LISTED = 120


class Closing(NamedTuple):
    ending: Ending
    text: str
    origins: list[str]

    @property
    def lines(self) -> list[str]:
        return [f"[{self.ending}] {handoff.citing(self.text, origin)}" for origin in self.origins]


def resolve(ledger: OpenSteps, wanted: list[tuple[Ending, str]]) -> list[Closing]:
    """The steps and questions that only `context.md` has can be closed too."""
    found: dict[tuple[Kind, str], Closing] = {}
    for ending, given in wanted:
        candidates = _candidates(ledger, ending)
        names = _matching(given, list(candidates))
        if not names and _was_closed(ledger, ending.kind, given):
            ledger.catalogue.workspace.warn(f"'{shorten(given, _LONGEST_LISTED)}' was closed already.")
            continue
        if len(names) != 1:
            raise BmadError(_refusal(given, ending.kind, candidates, names))
        closing = found.setdefault((ending.kind, names[0]), candidates[names[0]])
        if closing.ending != ending:
            shown = shorten(closing.text, _LONGEST_LISTED)
            raise BmadError(f"Nothing was written: '{shown}' cannot be both done and dropped. Choose one.")
    return list(found.values())


def _candidates(ledger: OpenSteps, ending: Ending) -> dict[str, Closing]:
    found = {
        one.identity: Closing(ending, one.text, one.origins) for one in ledger.open if one.kind == ending.kind
    }
    settled = ledger.closed_in_context
    for text in sections.points(scan(ledger.context), handoff.SECTION_OF[ending.kind]):
        name = handoff.identity(text)
        if (ending.kind, name) not in settled:
            found.setdefault(name, Closing(ending, text, [CONTEXT_NAME]))
    return found


def _was_closed(ledger: OpenSteps, kind: Kind, given: str) -> bool:
    """As when a command is run again, or a teammate was quicker."""
    return bool(_matching(given, [name for closed_kind, name in ledger.closed if closed_kind == kind]))


def _matching(given: str, names: list[str]) -> list[str]:
    """By the first of these ways that finds any."""
    exact = handoff.identity(secrets.mask(given))
    part, parts = fold(exact.partition("…")[0].strip()), set(words(exact))
    if not exact:
        return []
    return (
        [name for name in names if name == exact]
        # A line copied from the brief ends in a remark, such as its age.
        or [name for name in names if name == handoff.identity(exact.rpartition(" (")[0])]
        or [name for name in names if part and part in fold(name)]
        or [name for name in names if parts and parts.issubset(words(name))]
    )


def _refusal(given: str, kind: Kind, candidates: dict[str, Closing], names: list[str]) -> str:
    shown = shorten(secrets.mask(given), _LONGEST_LISTED)
    if names:
        cause = f"'{shown}' fits {len(names)} open {kind}s. Give more of the one that you mean:"
    elif candidates:
        cause = f"no open {kind} has '{shown}'. These are open:"
    else:
        cause = f"no {kind} is open, so '{shown}' cannot be closed."
    listed = names or list(candidates)
    lines = [shorten(candidates[name].text, _LONGEST_LISTED) for name in listed[:_MOST_LISTED]]
    if len(listed) > _MOST_LISTED:
        lines.append(f"and {len(listed) - _MOST_LISTED} more")
    return "\n  ".join([f"Nothing was written: {cause}", *lines])


class Carried(NamedTuple):
    branch: str
    previous: history.Handoff | None  # the last that speaks for this branch
    last_of_all: history.Handoff | None
    closings: list[Closing]
    step_lines: list[str]
    question_lines: list[str]
    steps: list[str]  # those that stay open here, and that the new handoff does not repeat


def carry_over(
    catalogue: Catalogue, steps: list[str], questions: list[str], closes: list[tuple[Ending, str]]
) -> Carried:
    def work() -> Carried:
        ledger = OpenSteps(catalogue)
        lineage = Lineage(ledger)
        closings = resolve(ledger, closes)
        ended = {(one.ending.kind, handoff.identity(one.text)) for one in closings}
        staying = {
            (one.kind, one.identity): one for one in ledger.open if (one.kind, one.identity) not in ended
        }
        repeated = set(map(handoff.identity, steps))
        # Once a branch has steps of its own, those that it borrowed go back to the branch it came from.
        here = [
            one
            for one in open_steps.for_branch(ledger, lineage).here
            if not steps or not one.latest.branch or one.latest.branch in lineage.own
        ]
        return Carried(
            branch=lineage.branch,
            previous=lineage.last_handoff(),
            last_of_all=history.last_among(catalogue, ledger.sessions),
            closings=closings,
            step_lines=[_line(text, Kind.STEP, staying) for text in steps],
            question_lines=[_line(text, Kind.QUESTION, staying) for text in questions],
            steps=[
                one.text
                for one in here
                if (one.kind, one.identity) in staying and one.identity not in repeated
            ],
        )

    return catalogue.read_snapshot(work)


def _line(text: str, kind: Kind, staying: dict[Key, Open]) -> str:
    """A repetition names its origin, so that it is closed with it on whichever branch that happens."""
    earlier = staying.get((kind, handoff.identity(text)))
    return handoff.citing(text.strip(), earlier.origins[0]) if earlier else text
