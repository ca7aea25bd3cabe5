"""Fit lines into a number of bytes, leaving out the least urgent and saying so."""

from collections import Counter
from typing import NamedTuple

from bmad_plus.base.text import inline, plural, shorten

# A line more urgent than this is cut short rather than dropped, if it is the first of its section.
ESSENTIAL = 2
_SHORT_NOTICE = len("\nLeft out to fit: 1000000 lines.\n")
_SHORTEST_CUT = 20


class Line(NamedTuple):
    urgency: float  # the lowest are the last to be left out
    section: str
    text: str


def fit(
    opening: str, order: tuple[str, ...], lines: list[Line], unlisted: Counter[str], budget: int
) -> tuple[str, dict[str, int]]:
    """The text, and how many lines of each section it lacks. `unlisted` counts lines never offered."""
    # Whatever a line was made from, a file's name included, it must not be able to start another.
    lines = [line._replace(text=inline(line.text)) for line in lines]
    ranked = sorted(lines, key=lambda line: line.urgency)
    if sum(len(line.text.encode()) for line in ranked if line.urgency < ESSENTIAL) > budget // 2:
        # No one long line may crowd out the other essentials.
        longest = max(budget // 5, 3 * _SHORTEST_CUT)
        ranked = [line._replace(text=shorten(line.text, longest)) for line in ranked]
    totals = Counter(line.section for line in lines) + unlisted
    room = budget - len(opening.encode())
    kept = _most_urgent(ranked, room - _SHORT_NOTICE)
    essentials = [line for line in kept if line.urgency < ESSENTIAL]
    detailed = _most_urgent(ranked, room - len(_notice(order, totals)))
    names_sections = (
        len(kept) < totals.total() and detailed[: len(essentials)] == essentials and bool(detailed)
    )
    kept = detailed if names_sections else kept
    omitted = totals - Counter(line.section for line in kept)
    parts = [opening]
    for section in order:
        if texts := [f"- {line.text}\n" for line in kept if line.section == section]:
            parts += [f"\n## {section}\n", *texts]
    if omitted:
        parts.append(
            _notice(order, omitted)
            if names_sections
            else f"\nLeft out to fit: {plural(omitted.total(), 'line')}.\n"
        )
    return "".join(parts), {section: omitted[section] for section in order if omitted[section]}


def _notice(order: tuple[str, ...], omitted: Counter[str]) -> str:
    details = ", ".join(f"{section.lower()} ({omitted[section]})" for section in order if omitted[section])
    return f"\nLeft out to fit: {details}.\n"


def _most_urgent(ranked: list[Line], room: int) -> list[Line]:
    kept, opened = [], set()
    for line in ranked:
        frame = len("- \n") + (0 if line.section in opened else len(f"\n## {line.section}\n"))
        text = line.text.encode()
        if frame + len(text) > room:
            length = room - frame - len("…".encode())
            if line.urgency < ESSENTIAL and line.section not in opened and length >= _SHORTEST_CUT:
                kept.append(line._replace(text=text[:length].decode(errors="ignore") + "…"))
            break
        kept.append(line)
        opened.add(line.section)
        room -= frame + len(text)
    return kept
