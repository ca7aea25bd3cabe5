"""Work out what a new handoff closes, and what it carries over from the earlier ones."""

from collections.abc import Sequence
from typing import NamedTuple

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import fold, shorten, words
from bmad_plus.memory.handoffs import history
from bmad_plus.memory.handoffs.open_steps import CONTEXT_NAME, Key, OpenItem, OpenSteps
from bmad_plus.notes import handoff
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


class Carried(NamedTuple):
    branch: str
    previous: history.Handoff | None  # the last that speaks for this branch
    last_of_all: history.Handoff | None
    closings: list[Closing]
    step_lines: list[str]
    question_lines: list[str]
    steps: list[str]  # those that stay open here, and that the new handoff does not repeat


def carry_over(
    earlier: OpenSteps, steps: list[str], questions: list[str], closes: Sequence[tuple[Ending, str]]
) -> Carried:
    """Set a new handoff's steps, questions and closings against what the earlier ones left open."""
    closings, lineage = _find_closings(earlier, closes), earlier.lineage
    ended = {(closing.ending.kind, handoff.identity(closing.text)) for closing in closings}
    staying = {item.key: item for item in earlier.open if item.key not in ended}
    repeated = set(map(handoff.identity, steps))
    # Once a branch has steps of its own, those that it borrowed go back to the branch it came from.
    here = [item for item in earlier.split_steps()[0] if not steps or lineage.owns(item.latest)]
    return Carried(
        branch=lineage.branch,
        previous=lineage.last_handoff(),
        last_of_all=history.last_among(earlier.catalogue, earlier.sessions),
        closings=closings,
        step_lines=[_citing_origin(text, Kind.STEP, staying) for text in steps],
        question_lines=[_citing_origin(text, Kind.QUESTION, staying) for text in questions],
        steps=[item.text for item in here if item.key in staying and item.identity not in repeated],
    )


def _find_closings(earlier: OpenSteps, wanted: Sequence[tuple[Ending, str]]) -> list[Closing]:
    """Find the one open step or question that each text names, or refuse."""
    found: dict[Key, Closing] = {}
    for ending, given in wanted:
        candidates = _candidates(earlier, ending)
        names = _matching(given, list(candidates))
        if not names and _matching(given, [name for kind, name in earlier.closed if kind == ending.kind]):
            # The command was run again, or a teammate was quicker.
            earlier.catalogue.workspace.warn(f"'{shorten(given, _LONGEST_LISTED)}' was closed already.")
            continue
        if len(names) != 1:
            raise BmadError(_refusal(given, ending.kind, candidates, names))
        closing = found.setdefault((ending.kind, names[0]), candidates[names[0]])
        if closing.ending != ending:
            shown = shorten(closing.text, _LONGEST_LISTED)
            raise BmadError(f"Nothing was written: '{shown}' cannot be both done and dropped. Choose one.")
    return list(found.values())


def _candidates(earlier: OpenSteps, ending: Ending) -> dict[str, Closing]:
    """Return what can be closed, by identity. That includes the points that only `context.md` has."""
    found = {
        one.identity: Closing(ending, one.text, one.origins)
        for one in earlier.open
        if one.kind == ending.kind
    }
    settled = earlier.closed_in_context
    for text in earlier.points_in_context(ending.kind) or ():
        name = handoff.identity(text)
        if (ending.kind, name) not in settled:
            found.setdefault(name, Closing(ending, text, [CONTEXT_NAME]))
    return found


def _matching(given: str, names: list[str]) -> list[str]:
    """Return the names that a text fits, trying the strictest way to compare first."""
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


def _citing_origin(text: str, kind: Kind, staying: dict[Key, OpenItem]) -> str:
    """Add a repeated item's origin, so that closing the original on any branch closes this line too."""
    earlier = staying.get((kind, handoff.identity(text)))
    return handoff.citing(text.strip(), earlier.origins[0]) if earlier else text
