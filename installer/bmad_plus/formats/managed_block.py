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
    inside = _find(markdown, markers)
    return to_lf("".join(markdown.lines[inside])) if inside else None


def put(text: str, content: str, markers: Markers, newline: str) -> str:
    """Replace the block's content, or add the block near the top."""
    markdown = scan(text)
    lines = markdown.lines
    if inside := _find(markdown, markers):
        lines[inside] = [content.replace("\n", newline)]
    else:
        top = _top(markdown)
        gap = "\n" if top < len(lines) else ""
        lines.insert(top, f"{markers.start}\n{content}{markers.end}\n{gap}".replace("\n", newline))
    return "".join(lines)


def remove(text: str, markers: Markers) -> str:
    markdown = scan(text)
    inside = _find(markdown, markers)
    if inside is None:
        return text
    below = markdown.lines[inside.stop + 1 :]
    if len(below) > 1 and not below[0].strip("\r\n"):
        del below[0]  # the gap that `put` left
    return "".join(markdown.lines[: inside.start - 1] + below)


def _find(markdown: Markdown, markers: Markers) -> slice | None:
    """Return the lines between the two markers. A lone marker, or one in a code sample, starts no block."""
    start = None
    for number, line in enumerate(markdown.lines):
        if line.strip() == markers.start and markdown.kinds[number] != CODE:
            start = number + 1
        elif line.strip() == markers.end and start:
            return slice(start, number)
    return None


def _top(markdown: Markdown) -> int:
    """Return the line for a new block: just below the title, as some assistants cut a long file short."""
    top = markdown.body_start
    following = (n for n in range(top, len(markdown.lines)) if markdown.kinds[n] != BLANK)
    first = next(following, None)
    if first is not None and markdown.lines[first].startswith("# "):
        top = next(following, len(markdown.lines))
    return top if top and markdown.lines[top - 1].endswith(("\n", "\r")) else 0
