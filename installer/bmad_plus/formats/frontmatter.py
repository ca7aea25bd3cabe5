"""Find a file's front matter, and read its keys as flat text.

People's front matter is often not valid YAML. So each key is read alone, and a broken one hides no other.
"""

import re
from contextlib import suppress

from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.files import YAML_LIMIT
from bmad_plus.base.patterns import regex

OPENING_LINES = 5  # front matter may start on any of a note's first lines, if those above are blank
_FENCED = regex(r"---[ \t]*\n(|.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_KEY = regex(r"[ \t]*([A-Za-z_][\w-]{0,60}+)[ \t]*+:(?:[ \t]|$)")
_STYLED = ("|", ">", '"', "'")  # how a block or a quoted value starts
_INDENT = " " * 9  # as deep as the header of a block can ask for
_QUOTED = regex(r"""(?s)("(?:[^"\\]|\\.)*+"|'[^']*+')(?:\s++#.*)?""")
_COMMENT = regex(r"(?:^|[ \t])#.*")


def split(text: str) -> tuple[str | None, str]:
    """Return the YAML between a text's opening `---` lines, or None, and the text below."""
    found = _FENCED.match(text)
    return (found[1], text[found.end() :]) if found else (None, text)


def read(lines: list[str]) -> tuple[dict[str, str], int]:
    """Return a note's front matter values, and the number of the first line below them.

    Unlike `split`, this allows for blank lines above the front matter, and for a forgotten opening line.
    """
    first = next((n for n, line in enumerate(lines[:OPENING_LINES]) if line.strip()), 0)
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
    """Group the lines by key, at any depth, and read each value."""
    written: dict[str, list[str]] = {}
    parts, key_indent = [""], 0
    for line in filter(None, map(str.rstrip, lines)):
        indent = len(line) - len(line.lstrip())
        is_inside_text = indent > key_indent and parts[0].startswith(_STYLED)
        if not is_inside_text and (found := _KEY.match(line)):
            parts, key_indent = [line[found.end() :].strip()], indent
            written.setdefault(found[1].lower(), parts)
        elif indent > key_indent:
            parts.append(line.strip())
    values = {name: _scalar(parts) for name, parts in written.items()}
    return _inline_mapping(values.get("metadata", "")) | values


def _inline_mapping(text: str) -> dict[str, str]:
    """Return the keys of `{type: feedback}`, which count as they do when each has its own line."""
    if text.startswith("{"):
        from bmad_plus.formats import yaml  # slow to load, and most notes do without

        with suppress(UnreadableError):
            return {name.lower(): value for name, value in yaml.as_typed(text, "").items()}
    return {}


def _scalar(parts: list[str]) -> str:
    """Return a value's lines as one line of text. What YAML refuses stays as it was written."""
    if not parts[0] and parts[1:] and parts[1].startswith("- "):
        return ""  # a list
    written = f"\n{_INDENT}".join(parts).strip()
    if written.startswith(_STYLED):
        from bmad_plus.formats import yaml

        if (value := yaml.read_scalar(written)) is not None:
            return value if written[0] in "\"'" else " ".join(map(str.strip, value.strip().split("\n")))
        if quoted := _QUOTED.fullmatch(written):  # such as "C:\Users\me", whose backslashes are no escapes
            return quoted[1][1:-1].replace(f"\n{_INDENT}", " ")
    return " ".join(filter(None, (_COMMENT.sub("", part).strip() for part in parts)))
