"""Find the step or question that a few words name."""

from typing import NamedTuple

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import fold, shorten, words
from bmad_plus.formats.markdown import scan
from bmad_plus.notes import handoff, sections
from bmad_plus.notes.handoff import Ending, Kind
from bmad_plus.secrets import secrets
from bmad_plus.workflows.steps.ledger import CONTEXT_NAME, Ledger

_MOST_LISTED = 10
_LONGEST_LISTED = 120


class Closing(NamedTuple):
    ending: Ending
    text: str
    origins: list[str]

    @property
    def lines(self) -> list[str]:
        return [f"[{self.ending}] {handoff.citing(self.text, origin)}" for origin in self.origins]


def resolve(ledger: Ledger, wanted: list[tuple[Ending, str]]) -> list[Closing]:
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


def _candidates(ledger: Ledger, ending: Ending) -> dict[str, Closing]:
    found = {
        one.identity: Closing(ending, one.text, one.origins) for one in ledger.open if one.kind == ending.kind
    }
    settled = ledger.closed_in_context
    for text in sections.points(scan(ledger.context), handoff.SECTION_OF[ending.kind]):
        name = handoff.identity(text)
        if (ending.kind, name) not in settled:
            found.setdefault(name, Closing(ending, text, [CONTEXT_NAME]))
    return found


def _was_closed(ledger: Ledger, kind: Kind, given: str) -> bool:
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
