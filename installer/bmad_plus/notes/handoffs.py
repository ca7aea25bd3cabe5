"""What a handoff's front matter says of its place among the others."""

from typing import NamedTuple

from bmad_plus.base.text import one_line, parse_time

_LONGEST_SEQUENCE = 8


class Order(NamedTuple):
    instant: float
    sequence: int


def branch_of(front: dict[str, str]) -> str | None:
    """None if the key is missing, as it is in handoffs from before steps were carried."""
    return one_line(front["branch"]).removeprefix("refs/heads/") if "branch" in front else None


def order_of(front: dict[str, str]) -> Order | None:
    """None for a handoff that the tool did not write."""
    sequence, written = front.get("sequence", ""), parse_time(front.get("time"))
    if written is None or not sequence.isdecimal() or len(sequence) > _LONGEST_SEQUENCE:
        return None
    # `after` is the time of the handoff before it, given where that lay ahead of the writer's clock.
    after = parse_time(front.get("after")) or written
    return Order(max(written, after).timestamp(), int(sequence))
