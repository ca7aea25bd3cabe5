"""Read and edit the sections of `context.md` and of handoffs."""

from itertools import pairwise
from typing import NamedTuple

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import fold, key, one_line, split_lines, to_lf, uncoloured
from bmad_plus.formats.markdown import BLANK, CODE, CONFLICT_MARKER, RULE, TEXT, Markdown, scan
from bmad_plus.language import headings
from bmad_plus.language.labels import NOTHING, bare_label
from bmad_plus.language.lists import phrases
from bmad_plus.language.words import WORDS
from bmad_plus.notes import fields, items, splice

_LABEL_LINE = regex(r"(?:\*\*([^*]{3,40})\*\*\s*:?|([^-*#>|\s][^:：]{2,40})[:：])\s*$")

# A section that is taken for an archive leaves the brief, so a heading that may be a topic is none.
_HEADS_AN_ARCHIVE = regex(r"""(?xi)
    ^\W* archiv(?: ed | ée?s? ) \b                  # Archived focus, but not "Archived orders page"
        (?! [\w ]* \s (?: api | endpoint | page | screen | view | tab | filter | flag | job | service ) \W*$ )
    | ^\W* (?: archiv(?:es?|io)? | архив | 归档 | アーカイブ | 아카이브 ) \W*? (?:  # but not "Archive format"
        $ | [—–:(\d] | \s- | \s(?:of|du|de|des|from|before|vom|del)\b | \s(?:pr[ée]c[ée]dent|ancien)
    )
    | (?: ^\W* (?: archiv(?:es?|io)? | архив ) \b .* | \s archives? \W+ ) (?:19|20)\d\d \b  # Archive Sam 2031
    | ^\W* ar(?:ch|qu)ivo \s anterior
    | (?: \b(?:old|older|previous|past|sessions?|context|anciennes?) | ['’]s | [—–:] ) \s archives? \W* $
    | ^\W* (?: archiviert | archiviat[oaie] | ar(?:ch|qu)ivad[oa]s? | 已归档 ) \b
    | [(\[] archiv(?: ed? | ée?s? ) \b
    | ^~~.*~~$
""")
_ARCHIVE_AND_A_WORD = regex(r"\W*(?i:archives?) ([^\W\d_]+)\W*(?:\d|$)")  # perhaps with a date
_ARCHIVE_SUBJECTS = phrases(WORDS.archive_subjects)
_ENDINGS_OF_A_TOPIC = ("er", "ers", "or", "ors", "ing", "ion", "ment", "ity", "ance", "ence")


class Section(NamedTuple):
    start: int  # the line after its heading
    end: int
    own_end: int  # where its first subsection starts


def find(markdown: Markdown, name: str) -> Section | None:
    """Find a section by its heading, or else by a line such as "**Next steps:**"."""
    titles = [(heading.line, heading.level, heading.text) for heading in markdown.headings]
    if section := _find_among(titles, name, len(markdown.lines)):
        ends = items.lines_of(markdown, section.start, section.end, [RULE])
        is_last = section.own_end == len(markdown.lines)  # there, a rule sets off the file's footer
        end = max(ends, default=section.end) if is_last else section.end
        return Section(section.start, end, min(end, section.own_end))
    for number, line in items.lines_of(markdown, 0, len(markdown.lines)).items():
        if label := _LABEL_LINE.match(line):
            titles.append((number, 6, label[1] or label[2]))
    if section := _find_among(sorted(titles), name, len(markdown.lines)):
        end = _end_of_labelled_text(markdown, section)
        return Section(section.start, end, end)
    return None


def points(markdown: Markdown, name: str) -> list[str]:
    """Return a section's bullets and paragraphs, as `paragraphs` gives them."""
    if section := find(markdown, name):
        return paragraphs(markdown, section.start, section.end, with_code=True)
    return [one_line(value) for value in _inline_values(markdown, name).values()]


def paragraphs(markdown: Markdown, start: int, end: int, with_code: bool = False) -> list[str]:
    """Return each bullet and paragraph as one line, unless it is ticked off, struck out or archived.

    `with_code` keeps the code that is indented below one: two steps may differ only there.
    """

    def is_kept(number: int) -> bool:
        kind = markdown.kinds[number]
        return kind == TEXT or (with_code and kind == CODE and markdown.lines[number][0] in " \t")

    starts = items.point_starts(markdown, start, end)
    found = ([markdown.lines[n] for n in range(*span) if is_kept(n)] for span in pairwise([*starts, end]))
    current = (uncoloured("".join(lines)) for lines in found if not items.is_archived(lines[0]))
    texts = (one_line(items.unmarked(point)) for point in current)
    return [
        text.removeprefix("[ ] ")
        for text in texts
        if not fields.says_nothing(text)
        and text[:3].lower() != "[x]"
        and not (text.startswith("~~") and text.rstrip(". ").endswith("~~"))
        and key(text[:40]) not in NOTHING
    ]


def insert(source: str, name: str, heading: str, text: str, newline: str, at_top: bool = False) -> str:
    """Add LF lines to a section, or add the section if the file has none."""
    markdown = scan(source)
    section = find(markdown, name)
    if section is None:
        return splice.append(source, f"## {heading}\n\n{text}", newline)
    lines = markdown.lines
    if written := items.lines_of(markdown, section.start, section.own_end, (TEXT, CODE)):
        place = min(written) if at_top else max(written) + 1
    else:
        place = max(n for n in range(section.start - 1, section.own_end) if lines[n].strip()) + 1
        text = f"\n{text}"
    before, after = "".join(lines[:place]), "".join(lines[place:])
    if after and lines[place].strip() and not items.BULLET.match(lines[place]):
        text += "\n"
    return splice.ended(before, newline) + f"{text}\n".replace("\n", newline) + after


def take_out(source: str, name: str) -> tuple[str, str]:
    """Return the source without a section's own text, and that text. Comments and subsections stay."""
    markdown = scan(source)
    lines, section = markdown.lines, find(markdown, name)
    if section:
        written = list(items.lines_of(markdown, section.start, section.own_end, (TEXT, CODE)))
    else:
        written = list(_inline_values(markdown, name))[:1]
    if not written:
        return source, ""
    start, end = written[0], written[-1] + 1
    taken = to_lf("".join(lines[start:end])).rstrip()
    if section and lines[start - 1].isspace():
        start -= 1
    return "".join(lines[:start] + lines[end:]), taken


def blanked(text: str) -> list[str]:
    """Return the text's lines, with archived sections and conflict markers turned into blank lines."""
    markdown = scan(without_conflict_markers(text))
    for heading, end in items.marked_sections(markdown, _heads_an_archive):
        markdown.lines[heading.line : end] = ["\n"] * (end - heading.line)
    return markdown.lines


def without_conflict_markers(text: str) -> str:
    """Blank git's conflict markers and the common ancestor's lines. Both sides' lines stay."""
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


def _heads_an_archive(heading: str) -> bool:
    """Whether a heading is like "Old archive" or "Archive Sam", and unlike "Archive Uploader"."""
    named = _ARCHIVE_AND_A_WORD.match(heading)
    word = fold(named[1]) if named else ""
    if not _ARCHIVE_SUBJECTS.isdisjoint((word, word.removesuffix("s"), word.removesuffix("er"))):
        return False
    is_a_name = named and named[1].istitle() and not word.endswith(_ENDINGS_OF_A_TOPIC)
    return bool(is_a_name or _HEADS_AN_ARCHIVE.search(heading))


def _end_of_labelled_text(markdown: Markdown, section: Section) -> int:
    """Return the line after the one paragraph or list that a label covers."""
    has_begun = False
    for number in range(section.start, section.own_end):
        line, follows_gap = markdown.lines[number], markdown.kinds[number - 1] == BLANK
        is_continued = line.isspace() or line[0] in " \t" or items.BULLET.match(line)
        is_labelled = line[0] == "*" and fields.FIELD.match(line)
        if not is_continued and ((has_begun and follows_gap) or is_labelled):
            return number
        has_begun = has_begun or not line.isspace()
    return section.own_end


def _inline_values(markdown: Markdown, name: str) -> dict[int, str]:
    """Return what follows the label in lines such as "Next: deploy", by line number."""
    return {
        number: field["value"]
        for number, line in items.lines_of(markdown, 0, len(markdown.lines)).items()
        if (field := fields.FIELD.match(line)) and headings.SECTIONS.get(bare_label(field["name"])) == name
    }


def _find_among(labels: list[tuple[int, int, str]], name: str, end: int) -> Section | None:
    """Find the outermost section of a name among labels, each given as its line, level and text."""
    is_titled = sum(level == 1 for _, level, _ in labels) == 1
    named = [
        n
        for n, (_, level, text) in enumerate(labels)
        if level > is_titled and headings.section_of(text) == name
    ]
    if not named:
        return None
    position = min(named, key=lambda n: labels[n][1])
    line, level, _ = labels[position]
    following = [*labels[position + 1 :], (end, 0, "")]
    return Section(line + 1, next(start for start, depth, _ in following if depth <= level), following[0][0])
