"""Read flat keys from front matter, line by line: broken YAML hides nothing, and no alias is expanded."""

import re
import sys

from bmad_plus.base.files import YAML_LIMIT
from bmad_plus.base.patterns import regex

_FENCED = regex(r"---[ \t]*\n(|.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_KEY = regex(r"[ \t]*([A-Za-z_][\w-]{0,60}+)[ \t]*+:(?:[ \t]|$)")
_BLOCK_HEADER = regex(r"[|>][-+\d]{0,2}(?:[ \t]++#.*)?")
_DOUBLE_QUOTED = regex(r'"((?:[^"\\]|\\.)*+)"(?:\s++#.*)?', re.DOTALL)
_SINGLE_QUOTED = regex(r"'((?:[^']|'')*+)'(?:\s++#.*)?", re.DOTALL)
_COMMENT = regex(r"(?:^|[ \t])#.*")
_ESCAPE = regex(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)|\n", re.DOTALL)
_ESCAPED = {
    **dict(zip("0abtnvfreN_LP", "\0\a\b\t\n\v\f\r\x1b\x85\xa0\u2028\u2029", strict=True)),
    **{character: character for character in '"/\\ \t'},
    "\n": "",
}


def split(text: str) -> tuple[str | None, str]:
    """Return the YAML between a text's opening `---` lines, or None, and the text below."""
    found = _FENCED.match(text)
    return (found[1], text[found.end() :]) if found else (None, text)


def read(lines: list[str]) -> tuple[dict[str, str], int]:
    """The values, and the number of the first line below the front matter."""
    first = next((n for n, line in enumerate(lines[:5]) if line.strip()), 0)
    is_opened = bool(lines) and lines[first].strip() == "---"
    start = first + 1 if is_opened else first
    names: set[str] = set()
    size = 0
    for number in range(start, len(lines)):
        line = lines[number].rstrip()
        size += len(line) + 1
        if line in ("---", "..."):
            if len(names) < (1 if is_opened else 2):
                break
            return _values(lines[start:number]), number + 1
        follows_a_gap = not lines[number - 1].strip()
        if size > YAML_LIMIT or line.startswith("##") or (line.startswith("# ") and follows_a_gap):
            break
        if found := _KEY.match(line):
            names.add(found[1].lower())
        elif not is_opened or (line[:1].strip() and line[0] != "#" and follows_a_gap):
            break  # the note has begun, so the closing line was forgotten
    return {}, 0


def _values(lines: list[str]) -> dict[str, str]:
    written: dict[str, list[str]] = {}
    parts, key_indent = [""], 0
    for line in filter(None, map(str.rstrip, lines)):
        indent = len(line) - len(line.lstrip())
        is_inside_text = indent > key_indent and parts[0].startswith(("|", ">", '"', "'"))
        if not is_inside_text and (found := _KEY.match(line)):
            parts, key_indent = [line[found.end() :].strip()], indent
            written.setdefault(found[1].lower(), parts)
        elif indent > key_indent:
            parts.append(line.strip())
    values = {name: _scalar(parts) for name, parts in written.items()}
    return _inline_mapping(values.get("metadata", "")) | values


def _inline_mapping(text: str) -> dict[str, str]:
    """The keys of `{type: feedback}`, which count as they do when each has its own line."""
    if not (text.startswith("{") and text.endswith("}")):
        return {}
    pairs = (pair.partition(":") for pair in text[1:-1].split(","))
    return {name.strip(" \"'").lower(): value.strip(" \"'") for name, _, value in pairs}


def _scalar(parts: list[str]) -> str:
    """What YAML means by a value's lines. What YAML would refuse stays as it was written."""
    if _BLOCK_HEADER.fullmatch(parts[0]):
        return " ".join(parts[1:])
    if not parts[0] and parts[1:] and parts[1].startswith("- "):
        return ""  # a list
    text = "\n".join(parts).strip()
    if quoted := _DOUBLE_QUOTED.fullmatch(text):
        return _unescaped(quoted[1])
    if quoted := _SINGLE_QUOTED.fullmatch(text):
        return quoted[1].replace("''", "'").replace("\n", " ")
    return " ".join(filter(None, (_COMMENT.sub("", part).strip() for part in parts)))


def _unescaped(text: str) -> str:
    try:
        plain = _ESCAPE.sub(_character, text)
    except KeyError:  # no YAML, but a path such as "C:\Users\me"
        return text.replace("\n", " ")
    # JSON spells an emoji as two escapes.
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _character(escape: re.Match[str]) -> str:
    if escape[1] is None:
        return " "
    if len(escape[1]) > 1 and (code := int(escape[1][1:], 16)) <= sys.maxunicode:
        return chr(code)
    return _ESCAPED[escape[1]]
