"""Read an entry's fields: labelled lines such as "**Why**: ...", headings, and notes in a table's row."""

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

# The fields that say when an entry matters.
FILES, KEYWORDS, PINNED, REVIEWED = "Files", "Keywords", "Pinned", "Reviewed"
_MARK_LABELS = {
    **dict.fromkeys(("files", "file", "paths", "related files", "fichiers", "fichier"), FILES),
    **dict.fromkeys(("keywords", "keyword", "mots cles"), KEYWORDS),
    **dict.fromkeys(("pinned", "epingle"), PINNED),
    **dict.fromkeys(("reviewed", "last reviewed"), REVIEWED),
}
_YES = ("yes", "true", "oui", "y", "x", "1", "on")
_LISTED_PATH = verbose(r"""
    `(?P<code>[^`\n]+)`
    | \[[^\[\]\n]*\] \( (?P<link>[^()\s]+) \)
    | \( [^()\n]* \) (?![/\w])                  # a remark
    | (?P<plain> (?: \{[^{}\s]*\} | [^,;`\s] )+ )
""")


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
            yield headings.bare_label(found["name"]), found
    if "|" in text and "\n" not in text.strip():
        yield from _row_notes(text)


def without_row_notes(row: str, labels: Collection[str] = _ROW_NOTE_LABELS) -> str:
    return _ROW_NOTE.sub(lambda found: "" if headings.bare_label(found["name"]) in labels else found[0], row)


def whole_value(found: re.Match[str]) -> str:
    """Return the value of a field that `labelled` found, with its wrapped lines, nested list and code."""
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


def opens_field(line: str) -> bool:
    """Whether the line starts with a known label, or with any label in bold."""
    found = FIELD.match(line)
    return found is not None and bool(found["bold"] or is_field(line))


def count_known(body: str) -> int:
    """Count the fields with known labels. An indented one belongs to the bullet above, and is left out."""
    own = (found for found in FIELD.finditer(body) if not found[0].startswith(("  ", "\t")))
    return sum(headings.bare_label(found["name"]) in headings.TELLING_LABELS for found in own)


def label_of(line: str) -> str | None:
    found = FIELD.match(line)
    return headings.bare_label(found["name"]) if found else None


def is_field(line: str) -> bool:
    return label_of(line) in headings.FIELD_LABELS


def is_added(line: str) -> bool:
    """Whether the line is a field such as "Keywords", which has no say in how a file is cut."""
    return label_of(line) in headings.ADDED_LABELS


def size(text: str) -> int:
    """Return the text's length without the fields that the tool may add later."""
    return sum(len(line) + 1 for line in text.split("\n") if line and not is_added(line))


def content(
    body: str,
    filing: Collection[str] = headings.FILING_LABELS,
    known: Collection[str] = headings.FIELD_LABELS,
) -> str:
    """Return what the body says, without field names and without the tool's filing fields."""

    def value(found: re.Match[str]) -> str:
        name = headings.bare_label(found["name"])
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
        is_labelled = found is not None and (found["bold"] or is_field(line))
        if _LETTER.search(_PLACEHOLDER.sub("", found["value"] if found and is_labelled else line)):
            return False
    return True


def read_marks(text: str) -> Marks:
    values = _mark_values(text)
    return Marks(
        files=tuple(dict.fromkeys(path for value in values[FILES] for path in _listed_paths(value))),
        keywords=" ".join(values[KEYWORDS]),
        is_pinned=any(re.sub(r"\W", "", value).lower() in _YES for value in values[PINNED]),
        reviewed=max(filter(None, map(dates.iso, values[REVIEWED])), default=None),
    )


def synonyms(label: str) -> set[str]:
    """Return all the labels for the same field, if the label is that of one of the `Marks`."""
    return {other for other, name in _MARK_LABELS.items() if name == _MARK_LABELS.get(label)}


def plain_path(written: str) -> str:
    """Return the path with `/`, and without a line number, an anchor, or a slash at either end."""
    path = re.sub(r"(?::\d+(?:[-:]\d+)?|#L?\w*|::.*)$", "", written.strip().replace("\\", "/"))
    return posixpath.normpath(path).strip("/")


def files_value(paths: list[str]) -> str:
    """Write the value of a Files field, in code spans so that Markdown leaves a glob alone."""
    return ", ".join(f"`{path}`" for path in dict.fromkeys(paths))


def _row_notes(row: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Yield the fields that the tool added to a row."""
    for found in _ROW_NOTE.finditer(row):
        if (label := headings.bare_label(found["name"])) in _ROW_NOTE_LABELS:
            yield label, found


def _ends_value(field_line: str, line: str, is_new_paragraph: bool) -> bool:
    has_bullet = _LIST_MARK.match(field_line) is not None
    if indent(line) > indent(field_line):
        return is_field(line) and not _LIST_MARK.match(line)
    if _LIST_MARK.match(line):
        return has_bullet or is_new_paragraph or is_field(line)
    return is_new_paragraph or opens_field(line)


def _mark_values(text: str) -> dict[str, list[str]]:
    markdown = scan(text)
    values: dict[str, list[str]] = {name: [] for name in _MARK_LABELS.values()}
    for label, value in markdown.front.items():
        if label in _MARK_LABELS:
            values[_MARK_LABELS[label]].append(value.strip("[]"))
    prose = "".join(line for line, kind in zip(markdown.lines, markdown.kinds, strict=True) if kind == TEXT)
    for label, found in labelled(prose):
        if label in _MARK_LABELS:
            values[_MARK_LABELS[label]].append(whole_value(found))
    # A bullet or a table row has no line for a field, and gets it in brackets.
    for name, value in re.findall(rf"\(({'|'.join(values)}): ([^()|\n]*)\)", prose):
        values[name].append(value)
    return values


def _listed_paths(value: str) -> list[str]:
    """Return the files, folders and globs of a Files field, however they are set apart."""
    paths = []
    for part in re.split(r"[,;\n](?![^{}`]*\})", value) if "`" not in value else [value]:
        items = list(_LISTED_PATH.finditer(re.sub(r"(?m)^\s*[-*] ", "", part)))
        for item in items:
            written = item["code"] or item["link"] or (item["plain"] or "").strip("\"'").rstrip(".:")
            # Among other words, only what looks like a path is one.
            if written and (len(items) == 1 or not item["plain"] or re.search(r"[/\\*]|\.\w|file$", written)):
                paths.append(plain_path(written))
    return [path for path in paths if re.search(r"[\w*]", path) and path.lower() not in ("none", "n/a")]
