"""Read an entry's fields: labelled lines such as "**Why**: ...", headings, and notes in a table's row."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import fold, uncoloured
from bmad_plus.formats.markdown import BLANK, CODE, COMMENT, HEADING, RULE, TEXT, Markdown, scan
from bmad_plus.language import dates
from bmad_plus.language.labels import (
    ADDED_LABELS,
    ENTRY_LABELS,
    FIELD_LABELS,
    FILING_LABELS,
    REMARK_LABELS,
    bare_label,
)
from bmad_plus.notes.references import listed_paths

FIELD = verbose(r"""(?m)
    ^ [ \t>]*+ (?: [-*+] [ \t]++ )?
    (?P<bold> \*\* | __ )? (?P<name> [^\W\d_] [^:：*\r\n|]{0,40}? ) (?: \*\* | __ )?
    [ \t\xa0\u202f]*+ [:：] (?: \*\* | __ )?  # the colon may be inside the bold
    [ \t\xa0]*+ (?P<value> [^\r\n]* )""")
_FIELD_HEADING = verbose(r"""(?m)
    ^ \#{2,6} [ \t]*+ (?P<name> [^\r\n]{1,30} ) [\r\n]
    \s*+ (?P<value> [^#\r\n] [^\r\n]* )""")
# A table's row has no room for a field, except in brackets in its last cell.
_ROW_NOTE = verbose(r"""[ ]? \( (?P<name> [A-Z][a-z ]{2,15} ) :[ ]
        (?P<value> (?: [^()\n] | \( [^()\n]*+ \) )*+ ) \)""")
_PLACEHOLDER = verbose(r"""(?m)
    (?<!\\) \[ (?![A-Z]+-\d+\]) [^\[\]\n]*+ \] (?![(\[])  # [title], but no ticket and no link
  | (?<!\\) \{\{ [^{}\n]*+ \}\}                           # {{title}}
  | (?<!\\) < (?!\\!--) [^<>\n:]*+ >                      # <title>, but no address and no escaped comment
  | ^ \W{0,6} [*_] \( [^()\n]*+ \) [*_]                   # _(none yet)_""")
# A guard's field holds only patterns. With prose, such a line is a point of its own.
_GUARD_FIELD = verbose(r"""(?i) [\s>*_+-]*+ (?: never[ ] (?:run|edit|create|add) | only[ ]in | without )
        [ *_]*+ : [ *_]*+ ` .* ` [\s.]*""")
_LONGEST_STUB = 2000
_LIST_MARK = regex(r"[ \t]*+(?:[-*+•]|\d{1,4}[.)])\s")
_COLONS = (":", "：")
_LETTER = regex(r"[^\W_]")
_ROW_NOTE_LABELS = ADDED_LABELS | REMARK_LABELS

# The fields that say when an entry matters.
FILES, KEYWORDS, PINNED, REVIEWED = "Files", "Keywords", "Pinned", "Reviewed"
_MARK_LABELS = {
    FILES: ("files", "file", "paths", "related files", "fichiers", "fichier"),
    KEYWORDS: ("keywords", "keyword", "mots cles"),
    PINNED: ("pinned", "epingle"),
    REVIEWED: ("reviewed", "last reviewed"),
}
_YES = ("yes", "true", "oui", "y", "x", "1", "on")


class Marks(NamedTuple):
    """The values of an entry's Files, Keywords, Pinned and Reviewed fields."""

    files: tuple[str, ...] = ()
    keywords: str = ""
    is_pinned: bool = False
    reviewed: str | None = None


def labelled(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Yield each field's plain label and its match, whether it is written as a line or as a heading."""
    for pattern in (FIELD, _FIELD_HEADING):
        for found in pattern.finditer(text):
            yield bare_label(found["name"]), found
    if "|" in text and "\n" not in text.strip():
        yield from row_notes(text)


def without_row_notes(row: str, labels: Collection[str] = _ROW_NOTE_LABELS) -> str:
    return _ROW_NOTE.sub(lambda found: "" if bare_label(found["name"]) in labels else found[0], row)


def whole_value(found: re.Match[str]) -> str:
    """Return the value of a field that `labelled` found, with its wrapped lines, nested list and code."""
    if found.re.pattern == _ROW_NOTE.pattern:
        return found["value"].replace("\\|", "|")
    if found.re.pattern == _FIELD_HEADING.pattern:
        markdown = scan(f"Field\n{found.string[found.start('value') :]}")
        first, start, end = "", 1, _end_below_heading(markdown)
    else:
        markdown = scan(f"Field\n{found.string[found.start() :]}")
        first, start, end = found["value"], 2, end_of_value(markdown, 1)
        if found["bold"] and label_text(found[0]).count(found["bold"]) == 1:  # the whole line is bold
            first = first.rstrip().removesuffix(found["bold"])
    below = (markdown.lines[n].strip() for n in range(start, end) if markdown.kinds[n] in (TEXT, CODE))
    return "\n".join([first, *below]).strip()


def end_of_value(markdown: Markdown, start: int) -> int:
    """Return the first line that is no part of the field on line `start`.

    A value goes on in wrapped and indented lines, in code, and in a list or paragraph that a colon announces.
    """
    lines, kinds = markdown.lines, markdown.kinds
    has_bullet, awaits_a_list = _LIST_MARK.match(lines[start]) is not None, _announces(lines[start])
    last = lines[start].removeprefix(label_text(lines[start])).strip()
    for number in range(start + 1, len(lines)):
        line = lines[number]
        is_new_paragraph = kinds[number - 1] in (BLANK, COMMENT) and last != "" and not last.endswith(_COLONS)
        if kinds[number] != TEXT:
            has_ended = kinds[number] in (HEADING, RULE)
        elif indent(line) > indent(lines[start]):
            has_ended = is_field(line) and not _LIST_MARK.match(line)
        elif _LIST_MARK.match(line):
            is_its_list = awaits_a_list and not opens_field(line)
            has_ended = has_bullet or is_field(line) or (is_new_paragraph and not is_its_list)
        else:
            has_ended = is_new_paragraph or opens_field(line)
            awaits_a_list = awaits_a_list and kinds[number - 1] == TEXT
        if has_ended:
            return number
        if kinds[number] in (TEXT, CODE):
            last = line.strip()
    return len(lines)


def end_for_edit(markdown: Markdown, start: int, is_one_line: bool = False) -> int:
    """Return the line down to which an edit replaces a field: its value, less what may be the entry's prose.

    A field that `is_one_line`, such as Reviewed, is set without a backup. So it also leaves alone a wrapped
    line, a nested field, and all that follows a gap.
    """
    lines, kinds, own = markdown.lines, markdown.kinds, markdown.lines[start]
    announces = _announces(own) and not (is_one_line and label_text(own) != own.rstrip())
    end = start + 1
    for number in range(start + 1, end_of_value(markdown, start)):
        line, kind = lines[number], kinds[number]
        if is_one_line and (kind != TEXT or is_field(line)):
            break
        if kind == BLANK:
            continue
        is_listed = _LIST_MARK.match(line) is not None
        is_wrapped = not is_one_line and kind == kinds[number - 1] == TEXT and not is_listed
        is_announced = announces and (kind == CODE or (is_listed and not opens_field(line)))
        if not (indent(line) > indent(own) or is_wrapped or is_announced):
            break
        end = number + 1
    return end


def label_text(line: str) -> str:
    """Return a field's line up to its value, as it was written."""
    found = FIELD.match(line)
    return (line[: found.start("value")] if found else line).rstrip()


def indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def opens_field(line: str) -> bool:
    """Whether the line starts with a known label, or with any label in bold."""
    found = FIELD.match(line)
    return found is not None and bool(found["bold"] or is_field(line))


def count_known(body: str) -> int:
    """Count the fields with known labels. An indented one belongs to the bullet above, and is left out."""
    own = (found for found in FIELD.finditer(body) if not found[0].startswith(("  ", "\t")))
    return sum(bare_label(found["name"]) in ENTRY_LABELS for found in own)


def label_of(line: str) -> str | None:
    found = FIELD.match(line)
    return bare_label(found["name"]) if found else None


def is_field(line: str) -> bool:
    """Whether the line starts with a known label."""
    return label_of(line) in FIELD_LABELS or _GUARD_FIELD.fullmatch(line) is not None


def is_added(line: str) -> bool:
    """Whether the line is a field such as "Keywords", which has no say in how a file is cut."""
    return label_of(line) in ADDED_LABELS or _GUARD_FIELD.fullmatch(line) is not None


def size(text: str) -> int:
    """Return the text's length without the fields that the tool may add later."""
    return sum(len(line) + 1 for line in text.split("\n") if line and not is_added(line))


def content(
    body: str,
    filing: Collection[str] = FILING_LABELS,
    known: Collection[str] = FIELD_LABELS,
) -> str:
    """Return what the body says, without field names and without the tool's filing fields."""

    def value(found: re.Match[str]) -> str:
        name = bare_label(found["name"])
        if name in filing:
            return ""
        return found["value"] if name in known else found[0]

    return FIELD.sub(value, body)


def says_nothing(body: str) -> bool:
    """Whether the text is empty, or only lone bullets and a template's unfilled slots."""
    if len(body) > _LONGEST_STUB or not any(mark in body for mark in "[{<(:："):
        return _LETTER.search(body) is None
    for line in body.split("\n"):
        found = FIELD.match(line)
        if _LETTER.search(_PLACEHOLDER.sub("", found["value"] if found and opens_field(line) else line)):
            return False
    return True


def read_marks(text: str) -> Marks:
    folded = fold(text)
    if not any(label.split()[-1] in folded for labels in _MARK_LABELS.values() for label in labels):
        return Marks()  # most entries have none, and need not be scanned again
    markdown = scan(uncoloured(text))
    lines = zip(markdown.lines, markdown.kinds, strict=True)
    # Blank lines and headings stay, since they end a value.
    prose = "".join(line for line, kind in lines if kind in (TEXT, BLANK, HEADING, RULE))
    front, found = markdown.front, [pair for pair in labelled(prose) if not pair[1][0].startswith("#")]

    def values(name: str) -> Iterator[str]:
        yield from (value.strip("[]") for label, value in front.items() if label in _MARK_LABELS[name])
        yield from (whole_value(field) for label, field in found if label in _MARK_LABELS[name])
        # A bullet or a table row has no line for a field, and gets it in brackets.
        yield from re.findall(rf"\({name}: ([^()|\n]*)\)", prose)

    return Marks(
        files=tuple(dict.fromkeys(path for value in values(FILES) for path in listed_paths(value))),
        keywords=" ".join(values(KEYWORDS)),
        is_pinned=any(re.sub(r"\W", "", value).lower() in _YES for value in values(PINNED)),
        reviewed=max(filter(None, map(dates.iso, values(REVIEWED))), default=None),
    )


def synonyms(label: str) -> set[str]:
    """Return all the labels for the same field, if the label is that of one of the `Marks`."""
    return {other for labels in _MARK_LABELS.values() if label in labels for other in labels}


def files_value(paths: list[str]) -> str:
    """Write the value of a Files field, in code spans so that Markdown leaves a glob alone."""
    return ", ".join(f"`{path}`" for path in dict.fromkeys(paths))


def row_notes(row: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Yield the fields that the tool added to a row."""
    for found in _ROW_NOTE.finditer(row):
        if (label := bare_label(found["name"])) in _ROW_NOTE_LABELS:
            yield label, found


def _announces(line: str) -> bool:
    """Whether a field's line ends in a colon, so that the list or the code below it is its value."""
    return not _LIST_MARK.match(line) and line.rstrip("*_ \t\r\n").endswith(_COLONS)


def _end_below_heading(markdown: Markdown) -> int:
    """Return the first line past the text under a heading such as "Decision", which is line 0."""
    has_begun = False
    for number, (line, kind) in enumerate(zip(markdown.lines[1:], markdown.kinds[1:], strict=True), 1):
        if kind in (HEADING, RULE) or (kind == TEXT and has_begun and is_field(line) and not indent(line)):
            return number
        has_begun = has_begun or kind in (TEXT, CODE)
    return len(markdown.lines)
