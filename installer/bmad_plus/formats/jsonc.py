"""Add and remove one value in JSON, comments allowed, by splicing text so that all else stays."""

import json
import re
from typing import Any, NamedTuple

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import to_lf

_GAP = regex(
    r"""
    (?: \s+
      | // [^\r\n]*   # a comment to the end of the line
      | /\* .*? \*/   # a block comment
    )*+
    """,
    re.DOTALL | re.VERBOSE,
)
_REST_OF_LINE = verbose(r"""
    [ \t]*
    (?: // [^\r\n]* )?   # perhaps a comment
    (?= [\r\n] )         # and no more
    """)
_SPACING = regex(r"(?:(?:\r\n?|\n)[ \t]*+| )\Z")  # what `append` puts before a member
_INDENTED_KEY = regex(r'[\r\n]([ \t]+)"')
_DECODER = json.JSONDecoder()
_DEEPEST = 100


class Member(NamedTuple):
    name: str | None
    start: int
    node: "Node"
    comma: int | None


class Node(NamedTuple):
    start: int
    end: int
    value: Any
    members: list[Member]

    def child(self, name: str) -> "Node | None":
        return next((member.node for member in self.members if member.name == name), None)


def parse(text: str) -> Node:
    """Parse one JSON object, noting where each value lies. Raises ValueError, also for a repeated key."""
    root = _parse_value(text, _skip(text, 0), 0)
    if _skip(text, root.end) != len(text) or not isinstance(root.value, dict):
        raise ValueError("it is not one JSON object")
    return root


def replace(text: str, node: Node, value: Any, newline: str) -> str:
    """Put another value in a node's place, on one line if the old value was on one line."""
    indent = _indent_unit(text) if "\n" in to_lf(text[node.start : node.end]) else None
    written = json.dumps(value, indent=indent).replace("\n", newline + _indent_at(text, node.start))
    return text[: node.start] + written + text[node.end :]


def append(text: str, container: Node, name: str | None, value: Any, newline: str) -> str:
    """Add a last member. Last, because Codex ties a hook's approval to its position."""
    unit = _indent_unit(text)
    outer = _indent_at(text, container.start)
    label = "" if name is None else f"{json.dumps(name)}: "
    member = f"\n{label}{json.dumps(value, indent=unit)}".replace("\n", newline + outer + unit)
    inner_start, inner_end = container.start + 1, container.end - 1
    if not container.members:
        inner = text[inner_start:inner_end]
        if not inner.strip():  # comments stay, but blanks give way to the closer's own line
            inner = newline + outer
        return text[:inner_start] + member + inner + text[inner_end:]
    last = container.members[-1]
    end = last.node.end if last.comma is None else last.comma + 1
    remark = _REST_OF_LINE.match(text, end)
    if remark is None and "\n" not in to_lf(text[inner_start:inner_end]):
        member = f" {label}{json.dumps(value)}"
    place = remark.end() if remark else end
    if last.comma is None:
        return f"{text[:end]},{text[end:place]}{member}{text[place:]}"
    return f"{text[:place]}{member},{text[place:]}"


def remove(text: str, container: Node, member: Member, blank: str) -> str:
    """Undo `append`. `blank` is the whitespace that goes back into a container that is left empty."""
    position = container.members.index(member)
    previous = container.members[position - 1] if position else None
    inner_start, inner_end = container.start + 1, container.end - 1
    tail = text[member.node.end : inner_end]
    if member.comma:
        tail = _without_character(tail, member.comma - member.node.end)

    head = _SPACING.sub("", text[: member.start])
    gap = head[previous.node.end if previous else inner_start :]
    follows_comment = "//" in to_lf(gap).rpartition("\n")[2]
    if follows_comment and not tail.lstrip(" \t").startswith(("\r", "\n")):
        head = text[: member.start]  # keep the line break that ends a comment
    if member.comma is None and previous and previous.comma:
        head = _without_character(head, previous.comma)

    inner = head[inner_start:] + tail
    return text[:inner_start] + (inner if inner.strip() else blank) + text[inner_end:]


def _skip(text: str, place: int) -> int:
    """Return the position after any whitespace and comments."""
    gap = _GAP.match(text, place)
    return gap.end() if gap else place


def _parse_value(text: str, start: int, depth: int) -> Node:
    closer = {"{": "}", "[": "]"}.get(text[start : start + 1])
    if closer is None:
        value, end = _DECODER.raw_decode(text, start)
        return Node(start, end, value, [])
    if depth > _DEEPEST:
        raise ValueError("it is nested too deeply")
    members: list[Member] = []
    place = _skip(text, start + 1)
    while not text.startswith(closer, place):
        if members and members[-1].comma is None:
            raise json.JSONDecodeError("Expecting ','", text, place)
        name, value_at = _parse_name(text, place) if closer == "}" else (None, place)
        node = _parse_value(text, value_at, depth + 1)
        after = _skip(text, node.end)
        comma = after if text.startswith(",", after) else None
        members.append(Member(name, place, node, comma))
        place = after if comma is None else _skip(text, comma + 1)
    if closer == "]":
        return Node(start, place + 1, [member.node.value for member in members], members)
    values = {member.name: member.node.value for member in members}
    if len(values) < len(members):
        raise ValueError("a key is given twice")
    return Node(start, place + 1, values, members)


def _parse_name(text: str, place: int) -> tuple[str, int]:
    if not text.startswith('"', place):
        raise json.JSONDecodeError("Expecting a key", text, place)
    name, end = _DECODER.raw_decode(text, place)
    colon = _skip(text, end)
    if not text.startswith(":", colon):
        raise json.JSONDecodeError("Expecting ':'", text, colon)
    return name, _skip(text, colon + 1)


def _indent_at(text: str, place: int) -> str:
    line = to_lf(text[:place]).rpartition("\n")[2]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indent_unit(text: str) -> str:
    first_indent = _INDENTED_KEY.search(text)
    return first_indent[1] if first_indent else "  "


def _without_character(text: str, place: int) -> str:
    return text[:place] + text[place + 1 :]
