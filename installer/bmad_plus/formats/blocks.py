"""A marked block inside someone else's file. Every byte outside it stays."""

from typing import NamedTuple

from bmad_plus.base.text import to_lf
from bmad_plus.formats.markdown import BLANK, CODE, scan


class Markers(NamedTuple):
    start: str
    end: str


MARKDOWN = Markers("<!-- bmad-plus:start -->", "<!-- bmad-plus:end -->")
HASH = Markers("# bmad-plus:start", "# bmad-plus:end")


def markers_for(path: str) -> Markers:
    return MARKDOWN if path.endswith(".md") else HASH


def _find(text: str, markers: Markers) -> tuple[list[str], tuple[int, int] | None]:
    """The lines, and where the markers stand. A lone marker, or one in a code sample, starts no block."""
    markdown = scan(text)
    start = None
    for number, line in enumerate(markdown.lines):
        if line.strip() == markers.start and markdown.kinds[number] != CODE:
            start = number
        elif line.strip() == markers.end and start is not None:
            return markdown.lines, (start, number)
    return markdown.lines, None


def get(text: str, markers: Markers) -> str | None:
    lines, span = _find(text, markers)
    return None if span is None else to_lf("".join(lines[span[0] + 1 : span[1]]))


def put(text: str, content: str, markers: Markers, newline: str) -> str:
    lines, span = _find(text, markers)
    if span:
        return "".join([*lines[: span[0] + 1], content.replace("\n", newline), *lines[span[1] :]])
    block = f"{markers.start}\n{content}{markers.end}\n".replace("\n", newline)
    top = _top(text)
    return "".join([*lines[:top], block, newline if lines[top:] else "", *lines[top:]])


def remove(text: str, markers: Markers) -> str:
    lines, span = _find(text, markers)
    if span is None:
        return text
    start, end = span[0], span[1] + 1
    has_our_gap = end < len(lines) - 1 and not lines[end].strip("\r\n")
    return "".join([*lines[:start], *lines[end + has_our_gap :]])


def _top(text: str) -> int:
    """Below the front matter and title. Some assistants cut the end off a long file."""
    markdown = scan(text)
    top = markdown.body_start
    following = (n for n in range(top, len(markdown.lines)) if markdown.kinds[n] != BLANK)
    first = next(following, None)
    if first is not None and markdown.lines[first].startswith("# "):
        top = next(following, len(markdown.lines))
    return top if top and markdown.lines[top - 1].endswith(("\n", "\r")) else 0
