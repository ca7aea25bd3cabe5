"""The labelled parts of an entry.

The fields that say when an entry matters: Files, Keywords, Pinned and Reviewed.
"""

import posixpath
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.formats.markdown import BLANK, CODE, COMMENT, HEADING, RULE, TEXT, scan
from bmad_plus.language import dates, headings

FIELD = regex(
    r"""^ [ \t>]*+ (?: [-*+] [ \t]++ )?
        (?P<bold> \*\* | __ )? (?P<name> [^\W\d_] [^:：*\r\n|]{0,40}? ) (?: \*\* | __ )?
        [ \t\xa0\u202f]*+ [:：] (?: \*\* | __ )?  # the colon may be inside the bold
        [ \t\xa0]*+ (?P<value> [^\r\n]* )""",
    re.MULTILINE | re.VERBOSE,
)
_FIELD_HEADING = regex(
    r"""^ \#{2,6} [ \t]*+ (?P<name> [^\r\n]{1,30} ) [\r\n]
        \s*+ (?P<value> [^#\r\n] [^\r\n]* )""",
    re.MULTILINE | re.VERBOSE,
)
# A table's row has no room for a field, except in brackets in its last cell.
_ROW_NOTE = verbose(r"""[ ]? \( (?P<name> [A-Z][a-z ]{2,15} ) :[ ]
        (?P<value> (?: [^()\n] | \( [^()\n]*+ \) )*+ ) \)""")
_PLACEHOLDER = regex(
    r"""\[ [^\[\]\n]*+ \] (?![(\[])               # [title], but no link
      | \{\{ [^{}\n]*+ \}\}                       # {{title}}
      | < (?!\\!--) [^<>\n:]*+ >                  # <title>, but no address and no escaped comment
      | ^ \W{0,6} [*_] \( [^()\n]*+ \) [*_]  # _(none yet)_""",
    re.MULTILINE | re.VERBOSE,
)
_LONGEST_STUB = 2000
_LIST_MARK = regex(r"[ \t]*+(?:[-*+•]|\d{1,4}[.)])\s")
_LETTER = regex(r"[^\W_]")
_ROW_NOTE_LABELS = headings.ADDED_LABELS | headings.REMARK_LABELS


def labelled(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each field with its plain label, whether it is written as a line or as a heading."""
    for pattern in (FIELD, _FIELD_HEADING) if "##" in text else (FIELD,):
        for found in pattern.finditer(text):
            yield headings.bare_label(found["name"]), found
    if "|" in text and "\n" not in text.strip():
        yield from row_notes(text)


def row_notes(row: str) -> Iterator[tuple[str, re.Match[str]]]:
    """The fields that the tool added to a row."""
    for found in _ROW_NOTE.finditer(row):
        if (label := headings.bare_label(found["name"])) in _ROW_NOTE_LABELS:
            yield label, found


def without_row_notes(row: str, labels: Collection[str] = _ROW_NOTE_LABELS) -> str:
    return _ROW_NOTE.sub(lambda found: "" if headings.bare_label(found["name"]) in labels else found[0], row)


def whole_value(found: re.Match[str]) -> str:
    """The value of a field that `labelled` found, with its wrapped lines, nested list and code."""
    if found.re.pattern == _ROW_NOTE.pattern:
        return found["value"].replace("\\|", "|")
    is_heading = found.re.pattern == _FIELD_HEADING.pattern
    start = found.start("value") if is_heading else found.start()
    own_line = found[0].partition("\n")[0]
    markdown = scan(f"Field\n{found.string[start:]}")
    first_below = 1 if is_heading else 2
    parts = [] if is_heading else [found["value"]]
    follows_a_gap = False
    for line, kind in zip(markdown.lines[first_below:], markdown.kinds[first_below:], strict=True):
        if kind in (BLANK, COMMENT):
            follows_a_gap = True
            continue
        if kind in (HEADING, RULE):
            break
        if kind == CODE:
            has_ended = False
        elif is_heading:
            has_ended = bool(parts) and is_field(line) and indent(line) == 0
        else:
            is_announced = not any(parts) or parts[-1].endswith((":", "："))
            has_ended = _ends_value(own_line, line, follows_a_gap and not is_announced)
        if has_ended:
            break
        parts.append(line.strip())
        follows_a_gap = False
    return "\n".join(parts).strip()


def indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _ends_value(field_line: str, line: str, is_new_paragraph: bool) -> bool:
    has_bullet = _LIST_MARK.match(field_line) is not None
    if indent(line) > indent(field_line):
        return is_field(line) and not _LIST_MARK.match(line)
    if _LIST_MARK.match(line):
        return has_bullet or is_new_paragraph or is_field(line)
    return is_new_paragraph or opens_field(line)


def opens_field(line: str) -> bool:
    """Whether it starts with a known label, or with any label in bold."""
    found = FIELD.match(line)
    return found is not None and bool(found["bold"] or is_field(line))


def known_count(body: str) -> int:
    """An indented field belongs to the bullet above it, and is not counted."""
    own = (found for found in FIELD.finditer(body) if not found[0].startswith(("  ", "\t")))
    return sum(headings.bare_label(found["name"]) in headings.TELLING_LABELS for found in own)


def label_of(line: str) -> str | None:
    found = FIELD.match(line) if ":" in line or "：" in line else None
    return headings.bare_label(found["name"]) if found else None


def is_field(line: str) -> bool:
    return label_of(line) in headings.FIELD_LABELS


def is_added(line: str) -> bool:
    """A field such as "Keywords", which has no say in how a file is cut."""
    return label_of(line) in headings.ADDED_LABELS


def size(text: str) -> int:
    """Its length, which the fields that may be added later do not change."""
    return sum(len(line) + 1 for line in text.split("\n") if line and not is_added(line))


def content(
    body: str,
    filing: Collection[str] = headings.FILING_LABELS,
    known: Collection[str] = headings.FIELD_LABELS,
) -> str:
    """What the body says, without field names and without the tool's filing fields."""

    def value(found: re.Match[str]) -> str:
        name = headings.bare_label(found["name"])
        if name in filing:
            return ""
        return found["value"] if name in known else found[0]

    return FIELD.sub(value, body)


def says_nothing(body: str) -> bool:
    """True of an empty section, lone bullets, and a template's unfilled slots."""
    if len(body) > _LONGEST_STUB or not any(mark in body for mark in "[{<(:："):
        return _LETTER.search(body) is None
    for line in body.split("\n"):
        found = FIELD.match(line)
        is_labelled = found is not None and (found["bold"] or is_field(line))
        if _LETTER.search(_PLACEHOLDER.sub("", found["value"] if found and is_labelled else line)):
            return False
    return True


FILES, KEYWORDS, PINNED, REVIEWED = "Files", "Keywords", "Pinned", "Reviewed"
_LABELS = {
    **dict.fromkeys(("files", "file", "paths", "related files", "fichiers", "fichier"), FILES),
    **dict.fromkeys(("keywords", "keyword", "mots cles"), KEYWORDS),
    **dict.fromkeys(("pinned", "epingle"), PINNED),
    **dict.fromkeys(("reviewed", "last reviewed"), REVIEWED),
}
# A cheap test that spares most entries the reading of their fields.
_HINTS = ("file", "paths", "fichier", "keyword", "mots", "pinned", "pingl", "reviewed")
_YES = ("yes", "true", "oui", "y", "x", "1", "on")
_ITEM = verbose(r"""
    `(?P<code>[^`\n]+)`
    | \[[^\[\]\n]*\] \( (?P<link>[^()\s]+) \)
    | \( [^()\n]* \) (?![/\w])                  # a remark
    | (?P<plain> (?: \{[^{}\s]*\} | [^,;`\s] )+ )
""")


class Marks(NamedTuple):
    files: tuple[str, ...] = ()
    keywords: str = ""
    is_pinned: bool = False
    reviewed: str | None = None


def read_marks(text: str) -> Marks:
    lowered = text.lower()
    if not any(hint in lowered for hint in _HINTS):
        return Marks()
    values = _values(text)
    return Marks(
        files=tuple(dict.fromkeys(path for value in values[FILES] for path in paths_in(value))),
        keywords=" ".join(values[KEYWORDS]),
        is_pinned=any(re.sub(r"\W", "", value).lower() in _YES for value in values[PINNED]),
        reviewed=max(filter(None, map(dates.iso, values[REVIEWED])), default=None),
    )


def _values(text: str) -> dict[str, list[str]]:
    markdown = scan(text)
    values: dict[str, list[str]] = {name: [] for name in _LABELS.values()}
    for label, value in markdown.front.items():
        if label in _LABELS:
            values[_LABELS[label]].append(value.strip("[]"))
    prose = "".join(line for line, kind in zip(markdown.lines, markdown.kinds, strict=True) if kind == TEXT)
    for label, found in labelled(prose):
        if label in _LABELS:
            values[_LABELS[label]].append(whole_value(found))
    # A bullet or a table row has no line for a field, and gets it in brackets.
    for name, value in re.findall(rf"\(({'|'.join(values)}): ([^()|\n]*)\)", prose):
        values[name].append(value)
    return values


def synonyms(label: str) -> set[str]:
    """All the labels that name the same field as this one, if it is one of these."""
    return {other for other, name in _LABELS.items() if name == _LABELS.get(label)}


def paths_in(value: str) -> list[str]:
    """The files, folders and globs of a Files field, however they are set apart."""
    paths = []
    for part in re.split(r"[,;\n](?![^{}`]*\})", value) if "`" not in value else [value]:
        items = list(_ITEM.finditer(re.sub(r"(?m)^\s*[-*] ", "", part)))
        for item in items:
            written = item["code"] or item["link"] or (item["plain"] or "").strip("\"'").rstrip(".:")
            # Among other words, only what looks like a path is one.
            if written and (len(items) == 1 or not item["plain"] or re.search(r"[/\\*]|\.\w|file$", written)):
                paths.append(plain_path(written))
    return [path for path in paths if re.search(r"[\w*]", path) and path.lower() not in ("none", "n/a")]


def plain_path(written: str) -> str:
    """With `/`, and without a line number, an anchor, or a slash at either end."""
    path = re.sub(r"(?::\d+(?:[-:]\d+)?|#L?\w*|::.*)$", "", written.strip().replace("\\", "/"))
    return posixpath.normpath(path).strip("/")


def files_value(paths: list[str]) -> str:
    """As the tool writes a Files field: in code spans, so that Markdown leaves a glob alone."""
    return ", ".join(f"`{path}`" for path in dict.fromkeys(paths))
