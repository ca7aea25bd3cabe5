"""Fit lines into a number of bytes, leaving out the least urgent and saying so."""

from collections import Counter
from typing import NamedTuple

from bmad_plus.base.text import inline, plural, shorten
from bmad_plus.workflows.brief.priorities import Line, Topic

_SHORT_NOTICE = len("\nLeft out to fit: 1000000 lines.\n")
_SHORTEST_CUT = 20
_ESSENTIALS_THAT_MUST_FIT = 5


class Brief(NamedTuple):
    text: str
    omitted: dict[str, int]  # how many lines of each topic it lacks
    shown: list[str]  # the ids of the notes that it tells in full, and not by their titles alone


def fit(opening: str, lines: list[Line], unlisted: Counter[Topic], budget: int) -> Brief:
    """`unlisted` counts lines never offered."""
    ranked = _in_order_of_need(lines, budget)
    totals = Counter(line.topic for line in ranked) + unlisted
    room = budget - len(opening.encode())
    kept = _most_urgent(ranked, room - _SHORT_NOTICE)
    # The notice names the topics only if that costs no essential line.
    detailed = _most_urgent(ranked, room - len(_notice(totals)))
    essentials = [line for line in kept if line.priority.is_essential]
    names_topics = len(kept) < totals.total() and bool(detailed) and detailed[: len(essentials)] == essentials
    if names_topics:
        kept = detailed
    omitted = totals - Counter(line.topic for line in kept)
    if not omitted:
        kept = _filled_out(kept, room)
    parts = [opening]
    for topic in Topic:
        if texts := [f"- {line.text}\n" for line in kept if line.topic == topic]:
            parts += [_heading(topic), *texts]
    if omitted and names_topics:
        parts.append(_notice(omitted))
    elif omitted:
        parts.append(f"\nLeft out to fit: {plural(omitted.total(), 'line')}.\n")
    shown = [line.note.id for line in kept if line.note and line.is_in_full]
    return Brief("".join(parts), {str(topic): omitted[topic] for topic in Topic if omitted[topic]}, shown)


def _filled_out(lines: list[Line], room: int) -> list[Line]:
    """With room to spare after all the titles, notes get their gists."""
    room -= sum(len(_heading(topic)) for topic in {line.topic for line in lines})
    room -= sum(len(f"- {line.text}\n".encode()) for line in lines)
    filled = []
    for line in lines:
        fuller = line.in_full()
        growth = len(fuller.text.encode()) - len(line.text.encode())
        filled.append(fuller if growth <= room else line)
        room -= growth if growth <= room else 0
    return filled


def _in_order_of_need(lines: list[Line], budget: int) -> list[Line]:
    unique: dict[tuple[Topic, str], Line] = {}
    for line in sorted(lines, key=lambda line: (line.priority, line.position)):
        # Whatever a line was made from, a file's name included, it must not be able to start another.
        unique.setdefault((line.topic, line.text.lower()), line._replace(text=inline(line.text)))
    ranked = list(unique.values())
    if sum(len(line.text.encode()) for line in ranked if line.priority.is_essential) <= budget // 2:
        return ranked
    longest = max(budget // _ESSENTIALS_THAT_MUST_FIT, 3 * _SHORTEST_CUT)
    return [line._replace(text=shorten(line.text, longest)) for line in ranked]


def _heading(topic: Topic) -> str:
    return f"\n## {topic}\n"


def _notice(omitted: Counter[Topic]) -> str:
    details = ", ".join(f"{topic.lower()} ({omitted[topic]})" for topic in Topic if omitted[topic])
    return f"\nLeft out to fit: {details}.\n"


def _most_urgent(ranked: list[Line], room: int) -> list[Line]:
    kept, opened = [], set()
    for line in ranked:
        frame = len("- \n") + (0 if line.topic in opened else len(_heading(line.topic)))
        text = line.text.encode()
        if frame + len(text) > room:
            length = room - frame - len("…".encode())
            if line.priority.is_essential and line.topic not in opened and length >= _SHORTEST_CUT:
                kept.append(line._replace(text=text[:length].decode(errors="ignore") + "…"))
            break
        kept.append(line)
        opened.add(line.topic)
        room -= frame + len(text)
    return kept
