"""Find the open steps and questions that a new handoff means to close."""

from collections.abc import Sequence
from typing import NamedTuple

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import first_of, fold, shorten, words
from bmad_plus.memory.handoffs.open_steps import CONTEXT_NAME, Key, OpenSteps
from bmad_plus.notes import handoff
from bmad_plus.notes.handoff import Ending, Kind
from bmad_plus.secrets import secrets

_MOST_LISTED = 10
_LONGEST_LISTED = 120


class Closing(NamedTuple):
    ending: Ending
    text: str
    origins: list[str]


Closings = dict[Key, Closing]


def find_closings(earlier: OpenSteps, wanted: Sequence[tuple[Ending, str]]) -> Closings:
    """Find the one open step or question that each text names, or refuse."""
    found: Closings = {}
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
    return found


def _candidates(earlier: OpenSteps, ending: Ending) -> dict[str, Closing]:
    """Return what can be closed, by identity. That includes the points that only `context.md` has."""
    found = {
        name: Closing(ending, item.text, item.origins)
        for (kind, name), item in earlier.open.items()
        if kind == ending.kind
    }
    for text in earlier.points_in_context(ending.kind):
        if (ending.kind, handoff.identity(text)) not in earlier.closed_in_context:
            found.setdefault(handoff.identity(text), Closing(ending, text, [CONTEXT_NAME]))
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
    lines = [shorten(candidates[name].text, _LONGEST_LISTED) for name in names or candidates]
    return "\n  ".join([f"Nothing was written: {cause}", *first_of(lines, _MOST_LISTED)])
