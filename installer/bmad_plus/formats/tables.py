"""The rows of a Markdown table."""

from bmad_plus.base.patterns import regex, verbose

_BORDER = regex(r"(?<!\\)\|")
_RULE = verbose(r"[ \t]*+ \|? [ \t:]*+ - [-:| \t]*+ $")


def cells(line: str) -> list[str]:
    return [cell.strip() for cell in _BORDER.split(line.strip().strip("|"))]


def cell_starts(line: str) -> list[int]:
    """Where the text of each cell starts."""
    position = len(line) - len(line.lstrip().lstrip("|"))
    starts = []
    for cell in _BORDER.split(line.strip().strip("|")):
        starts.append(position + len(cell) - len(cell.lstrip()))
        position += len(cell) + 1
    return starts


def is_rule(line: str) -> bool:
    """The line of dashes below a table's header."""
    return "|" in line and _RULE.match(line.rstrip()) is not None
