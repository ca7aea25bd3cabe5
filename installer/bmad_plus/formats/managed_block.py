"""Read and write the tool's marked block inside a user's file. Every byte outside it stays."""

from typing import NamedTuple

from bmad_plus.base.text import to_lf
from bmad_plus.formats.markdown import BLANK, CODE, Markdown, scan


class Markers(NamedTuple):
    start: str
    end: str


MARKDOWN = Markers("<!-- bmad-plus:start -->", "<!-- bmad-plus:end -->")
HASH = Markers("# bmad-plus:start", "# bmad-plus:end")


def markers_for(path: str) -> Markers:
    return MARKDOWN if path.endswith(".md") else HASH


def get(text: str, markers: Markers) -> str | None:
    """Return the block's content with LF line ends, or None if there is no block."""
    markdown = scan(text)
    span = _find(markdown, markers)
    if span is None:
        return None
    start, end = span
    return to_lf("".join(markdown.lines[start + 1 : end]))


def put(text: str, content: str, markers: Markers, newline: str) -> str:
    """Replace the block's content, or add the block near the top."""
    markdown = scan(text)
    lines = markdown.lines
    span = _find(markdown, markers)
    if span:
        start, end = span
        return "".join([*lines[: start + 1], content.replace("\n", newline), *lines[end:]])
    block = f"{markers.start}\n{content}{markers.end}\n".replace("\n", newline)
    top = _top(markdown)
    gap = newline if top < len(lines) else ""
    return "".join([*lines[:top], block, gap, *lines[top:]])


def remove(text: str, markers: Markers) -> str:
    markdown = scan(text)
    span = _find(markdown, markers)
    if span is None:
        return text
    start, end = span
    below = markdown.lines[end + 1 :]
    has_our_gap = len(below) > 1 and not below[0].strip("\r\n")
    if has_our_gap:
        below = below[1:]
    return "".join([*markdown.lines[:start], *below])


def _find(markdown: Markdown, markers: Markers) -> tuple[int, int] | None:
    """Return the line numbers of the two markers. A lone marker, or one in a code sample, starts no block."""
    start = None
    for number, line in enumerate(markdown.lines):
        if line.strip() == markers.start and markdown.kinds[number] != CODE:
            start = number
        elif line.strip() == markers.end and start is not None:
            return start, number
    return None


def _top(markdown: Markdown) -> int:
    """Return the line for a new block: just below the title, as some assistants cut a long file short."""
    top = markdown.body_start
    following = (n for n in range(top, len(markdown.lines)) if markdown.kinds[n] != BLANK)
    first = next(following, None)
    if first is not None and markdown.lines[first].startswith("# "):
        top = next(following, len(markdown.lines))
    return top if top and markdown.lines[top - 1].endswith(("\n", "\r")) else 0
