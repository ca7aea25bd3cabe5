"""The order of the handoffs, and which one is the last."""

from contextlib import suppress
from datetime import datetime, time
from typing import NamedTuple

from bmad_plus.base.text import parse_time
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.queries import SessionFacts, sessions
from bmad_plus.formats.markdown import Markdown, scan
from bmad_plus.notes import handoff
from bmad_plus.notes.entry import Entry, Shape

SAME_TIME_SECONDS = 2  # files that one checkout wrote are this close


class Handoff(NamedTuple):
    entry: Entry
    markdown: Markdown
    saved_at: float

    @property
    def order(self) -> handoff.HandoffOrder | None:
        return handoff.order_of(self.markdown.front)

    @property
    def written_at(self) -> float:
        """From its front matter if possible, since a clone resets file times."""
        if stated := parse_time(self.markdown.front.get("time")):
            return stated.timestamp()
        if self.entry.date is None:
            return self.saved_at
        end_of_day = datetime.combine(datetime.fromisoformat(self.entry.date), time.max)
        return min(self.saved_at, end_of_day.timestamp())


def last_handoff(catalogue: Catalogue) -> Handoff | None:
    """The last on any branch."""
    return catalogue.steadily(lambda: last_among(catalogue, sessions(catalogue)))


def last_among(catalogue: Catalogue, among: list[SessionFacts]) -> Handoff | None:
    """The tool's handoffs state their order. One written by hand is placed by its day and its file's time."""
    current = [one for one in among if one.is_current]
    last_timed = max((one for one in current if one.instant is not None), key=_order, default=None)
    last_day = max(map(_day, current), default="")
    chosen = [one for one in current if one.instant is None and _day(one) == last_day]
    if last_timed:
        chosen = [one for one in chosen if _follows(one, last_timed)] or [last_timed]
    found = [numbered(catalogue, one.number, one.saved_at) for one in chosen]
    return max(found, key=_place_in_its_day, default=None)


def numbered(catalogue: Catalogue, number: int, saved_at: float) -> Handoff:
    (entry,) = catalogue.numbered([number])
    return Handoff(entry, scan(entry.text), saved_at)


def still_counting(catalogue: Catalogue, among: list[SessionFacts]) -> list[SessionFacts]:
    """The handoffs whose steps are carried, oldest first.

    Before handoffs named their branch, each replaced the one before. Of those, only the last counts.
    """
    counted = [one for one in among if one.branch is not None]
    unnamed = [one for one in among if one.branch is None]
    first = min(counted, key=_order, default=None)
    replacing = [one for one in unnamed if one.instant is not None or not (first and _follows(one, first))]
    last = last_among(catalogue, replacing)
    counted += [one for one in replacing if last and one.number == last.entry.number]
    if len(replacing) < len(unnamed):  # some were written by hand since steps are carried
        barrier = next((one for one in counted if one.branch is None and one.instant is not None), None)
        written_since = set(unnamed).difference(replacing)
        counted += [one for one in written_since if barrier is None or _follows(one, barrier)]
    return sorted(counted, key=_order)


def _follows(by_hand: SessionFacts, other: SessionFacts) -> bool:
    if _day(by_hand) != _day(other):
        return _day(by_hand) > _day(other)
    return by_hand.saved_at > other.saved_at + SAME_TIME_SECONDS


def _order(session: SessionFacts) -> tuple[float, int, str]:
    if session.instant is not None:
        return session.instant, session.sequence or 0, session.source_file
    with suppress(ValueError, OverflowError, OSError):
        day = datetime.fromisoformat(_day(session))
        start, end = day.timestamp(), datetime.combine(day, time.max).timestamp()
        return min(max(session.saved_at, start), end), 0, session.source_file
    return 0, 0, session.source_file


def _day(session: SessionFacts) -> str:
    """A rolling handoff.md has no date but its file's."""
    if session.date is None and session.shape == Shape.FILE and "/sessions/" not in session.source_file:
        return datetime.fromtimestamp(max(session.saved_at, 0)).date().isoformat()
    return session.date or ""


def _place_in_its_day(handoff: Handoff) -> tuple[float, str, int]:
    stem = handoff.entry.source_file.removesuffix(".md")
    return handoff.written_at // SAME_TIME_SECONDS, stem, handoff.entry.line
