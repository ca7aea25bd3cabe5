"""The fields that say when an entry matters: Files, Keywords, Pinned and Reviewed."""

import posixpath
import re
from typing import NamedTuple

from bmad_plus.base.patterns import verbose
from bmad_plus.formats.markdown import TEXT, scan
from bmad_plus.language import dates
from bmad_plus.notes import fields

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


def of(text: str) -> Marks:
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
    for label, found in fields.labelled(prose):
        if label in _LABELS:
            values[_LABELS[label]].append(fields.whole_value(found))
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
