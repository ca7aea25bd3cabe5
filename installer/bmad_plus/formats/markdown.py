"""Tell a note's headings and text from its front matter, code and comments, in linear time.

A CommonMark parser would not do: a forgotten fence would hide every entry below it.
"""

import re
from collections.abc import Iterable
from itertools import zip_longest
from typing import NamedTuple

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import split_lines, to_lf, uncoloured
from bmad_plus.formats import frontmatter

BLANK, TEXT, HEADING, CODE, COMMENT, FRONT, RULE = range(7)

_ATX = regex(r" {0,3}(?:(#)(?=[ \t\xa0\u3000]|$)|(#{2,6})(?!#))")
_FENCE = regex(r"[ \t]*(?:[-*+] +)?(`{3,}|~{3,})")
# What ends a block, by the character that it is made of.
_CLOSERS = {"`": regex(r"\A\s*+(`++)\s*+\Z"), "~": regex(r"\A\s*+(~++)\s*+\Z"), "-": regex("(-->)")}
_RULE = regex(r" {0,3}([-*_])[ \t]*+(?:\1[ \t]*+){2,}+$")
_MARKUP_START = frozenset("#`~<-*_=+ \t\x1b")
_DIVIDERS = ("---", "====", "<<<<<<<", ">>>>>>>", "|||||||")
_SHORTEST_UNDERLINE, _UNDERLINE_SLACK = 4, 3
_CONFLICT_DIVIDER = 7  # the length of the "=======" that git leaves
_BORDER = regex(r"(?<!\\)\|")
_TABLE_RULE = verbose(r"[ \t]*+ \|? [ \t:]*+ - [-:| \t]*+ $")
CONFLICT_MARKER = regex(r"^(?:<{7}|>{7}|\|{7})(?: |\r?$)", re.MULTILINE)


class Heading(NamedTuple):
    line: int
    level: int
    text: str


class Markdown(NamedTuple):
    """A scanned text. `kinds` has an item for each line; `unclosed` lists the blocks that never end."""

    lines: list[str]
    kinds: list[int]
    headings: list[Heading]
    body_start: int
    unclosed: list[int]

    @property
    def front(self) -> dict[str, str]:
        """The front matter's values. They are loaded only when asked for, as that is slow."""
        return frontmatter.read(self.lines[: self.body_start])[0]

    def visible(self, start: int, end: int) -> str:
        """Return the text and code of these lines."""
        pairs = zip(self.lines[start:end], self.kinds[start:end], strict=True)
        return uncoloured(to_lf("".join([line for line, kind in pairs if kind in (TEXT, CODE)])))


def scan(text: str, is_whole_file: bool = True) -> Markdown:
    """Give each line its kind. Only a whole file can have front matter."""
    lines = split_lines(text)
    number = frontmatter.find_end(lines) if is_whole_file else 0
    result = Markdown(lines, [FRONT] * number + [TEXT] * (len(lines) - number), [], number, [])
    longest_left: dict[str, int] = {}
    while number < len(lines):
        line = lines[number]
        if line.isspace():
            result.kinds[number] = BLANK
        elif line[0] in _MARKUP_START:
            number = _classify(result, number, uncoloured(line).rstrip(), longest_left)
        number += 1
    return result


def as_body(text: str, indent: str = "") -> str:
    """Escape users' text, so that it cannot start an entry, end one, or swallow what follows it.

    With an indent, the text is to follow a bullet or a field's name on the same line.
    """
    markdown = scan(text, is_whole_file=False)
    lines = list(map(_escaped, markdown.lines, markdown.kinds))
    if indent and lines and markdown.kinds[0] in (CODE, COMMENT):  # a block opens only at the start of a line
        lines.insert(0, "\n")
    return "".join(indent + line if n and line.strip() else line for n, line in enumerate(lines))


def with_comments_shown(text: str) -> str:
    """Escape HTML comments, so that their words count as text."""
    markdown = scan(text, is_whole_file=False)
    pairs = zip(markdown.lines, markdown.kinds, strict=True)
    return "".join(line.replace("<!--", "<\\!--") if kind == COMMENT else line for line, kind in pairs)


def table_cells(line: str) -> list[str]:
    return [cell.strip() for cell in _BORDER.split(line.strip().strip("|"))]


def table_headers(text: str) -> dict[int, str]:
    """Return, by line number, the header of the table that each row of the text is in."""
    found, header, above = {}, "", ""
    for number, line in enumerate(split_lines(text), 1):
        if is_table_rule(line):
            header = above
        elif "|" in line:
            found[number] = header
        above = line
    return found


def row_as_fields(row: str, columns: Iterable[str]) -> str:
    """Return a table's row as a list of fields, named after its columns."""
    cells = zip_longest(columns, table_cells(row), fillvalue="")
    return "\n".join(f"- **{name.strip('*') or 'Note'}**: {value}" for name, value in cells if value)


def cell_starts(line: str) -> list[int]:
    """Return the column at which the text of each cell starts."""
    position = len(line) - len(line.lstrip().lstrip("|"))
    starts = []
    for cell in _BORDER.split(line.strip().strip("|")):
        starts.append(position + len(cell) - len(cell.lstrip()))
        position += len(cell) + 1
    return starts


def is_table_rule(line: str) -> bool:
    """Whether this is the line of dashes below a table's header."""
    return "|" in line and _TABLE_RULE.match(line.rstrip()) is not None


def _classify(result: Markdown, number: int, line: str, longest_left: dict[str, int]) -> int:
    """Mark the construct that starts on this line, and return its last line."""
    if atx := _ATX.match(line):
        title = line[atx.end() :].strip()
        bare = title.rstrip("#")
        result.kinds[number] = HEADING
        level = len(atx[1] or atx[2])
        result.headings.append(Heading(number, level, bare.rstrip() if bare[-1:] == " " else title))
    elif fence := _opening_fence(line):
        end = _find_closer(result.lines, number + 1, fence[1], longest_left)
        return _mark_block(result, number, end, CODE)
    elif line.lstrip().startswith("<!--") or (line.rfind("<!--") > line.rfind("-->") and "`" not in line):
        end = _find_closer(result.lines, number, "-->", longest_left)
        if end is None or (line.lstrip().startswith("<!--") and result.lines[end].rstrip().endswith("-->")):
            return _mark_block(result, number, end, COMMENT)
        return end
    elif level := _underline_level(result, number, line):
        result.kinds[number - 1 : number + 1] = [HEADING, HEADING]
        result.headings.append(Heading(number - 1, level, result.lines[number - 1].strip()))
    elif _RULE.match(line):
        result.kinds[number] = RULE
    return number


def _opening_fence(line: str) -> re.Match[str] | None:
    fence = _FENCE.match(line)
    return fence if fence and fence[1] not in line[fence.end() :] else None


def _mark_block(result: Markdown, start: int, end: int | None, kind: int) -> int:
    if end is None:  # a forgotten closer must not hide the entries below it
        result.unclosed.append(start)
        return start
    result.kinds[start : end + 1] = [kind] * (end + 1 - start)
    return end


def _underline_level(result: Markdown, number: int, line: str) -> int:
    """Return the level of the heading that this line underlines, or 0.

    People put `---` right under text as a separator, so an underline must be about as long as its title.
    """
    if len(line) < _SHORTEST_UNDERLINE or line.strip(line[0]) or line[0] not in "=-" or number == 0:
        return 0
    title = result.lines[number - 1].strip()
    stands_alone = result.kinds[number - 1] == TEXT and (number == 1 or result.kinds[number - 2] != TEXT)
    if not stands_alone or title[:1] in "-*+|<" or (len(line) == _CONFLICT_DIVIDER != len(title)):
        return 0
    if line[0] == "=":
        return 1
    return 2 if abs(len(line) - len(title)) <= _UNDERLINE_SLACK else 0


def _find_closer(lines: list[str], start: int, closer: str, longest_left: dict[str, int]) -> int | None:
    """Return the first line from `start` on that has this closer, or a longer one.

    A failed search notes in `longest_left` the longest closer of its kind, which keeps scanning linear.
    """
    mark, longest = closer[0], 0
    if len(closer) > longest_left.get(mark, len(closer)):
        return None
    for number in range(start, len(lines)):
        if found := _CLOSERS[mark].search(uncoloured(lines[number])):
            longest = max(longest, len(found[1]))
            if longest >= len(closer):
                return number
    longest_left[mark] = longest
    return None


def _escaped(line: str, kind: int) -> str:
    if kind == CODE:
        return line
    if kind != COMMENT and "-->" not in line:
        line = line.replace("<!--", "<\\!--")
    content = line.lstrip()
    if kind != COMMENT and (fence := _opening_fence(line)):
        line = f"{line[: fence.start(1)]}\\{line[fence.start(1) :]}"
    elif content.startswith(_DIVIDERS) or _ATX.match(content) or _RULE.match(content.rstrip()):
        line = f"{line[: len(line) - len(content)]}\\{content}"
    return re.sub(r"(?i)\[(archiv)", r"\\[\1", line)
