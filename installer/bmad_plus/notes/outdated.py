"""Leave out of a text what no longer tells the state of things: archived sections, and conflict markers."""

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import split_lines
from bmad_plus.formats.markdown import CONFLICT_MARKER, scan

_HEADS_AN_ARCHIVE = regex(r"""(?xi)
    ^\W* archiv(?: ed | ée?s? ) \b                  # Archived focus
    | ^\W* archives? \W*? (?:                       # but not "Archive format"
        $ | [—–:(\d] | \s- | \s(?:of|du|de|des|from|before)\b
    )
    | [(\[] archiv(?: ed? | ée?s? ) \b
    | ^~~.*~~$
""")


def blanked(text: str) -> list[str]:
    """The text's lines, each in its place, with those made empty."""
    markdown = scan(without_conflict_markers(text))
    lines, archive_level = list(markdown.lines), None
    ends = [*(heading.line for heading in markdown.headings[1:]), len(lines)]
    for heading, end in zip(markdown.headings, ends, strict=False):
        if archive_level is None or heading.level <= archive_level:
            archive_level = heading.level if _HEADS_AN_ARCHIVE.search(heading.text) else None
        if archive_level is not None:
            lines[heading.line : end] = ["\n"] * (end - heading.line)
    return lines


def without_conflict_markers(text: str) -> str:
    """Both sides stay. What they were both changed from, which git can show too, does not."""
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return text
    lines, is_in_conflict, is_in_base = [], False, False
    for line in split_lines(text):
        is_divider = is_in_conflict and line.rstrip() == "======="
        is_marker = is_divider or CONFLICT_MARKER.match(line) is not None
        if is_marker:
            is_in_conflict, is_in_base = line[0] in "<|", line[0] == "|"
        lines.append("\n" if is_marker or is_in_base else line)
    return "".join(lines)
