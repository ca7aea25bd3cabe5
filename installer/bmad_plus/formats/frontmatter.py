"""Find a file's front matter, and read its keys as flat text.

People's front matter is often not valid YAML. So each key is loaded alone, and a broken one hides no other.
"""

import re
from contextlib import suppress
from functools import lru_cache

from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.files import YAML_LIMIT
from bmad_plus.base.patterns import regex

OPENING_LINES = 5  # front matter may start on any of a note's first lines, if those above are blank
_FENCED = regex(r"---[ \t]*\n(|.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_KEY = regex(r"""[ \t\xa0]*["']?([A-Za-z_][\w-]{0,60}+)["']?[ \t\xa0]*+:(?:\s|$)""")
_NOT_PLAIN = ("|", ">", '"', "'", "!!", "&", "#", "{")  # a block, a quote, a tag, an anchor, and so on
_NEVER_IN_METADATA = ("name", "title", "description")  # there, they are someone else's
_QUOTED = regex(r"""(?s)("(?:[^"\\]|\\.)*+"|'[^']*+')(?:\s++#.*)?""")
_COMMENT = regex(r"(?:^|[ \t])#.*")


def split(text: str) -> tuple[str | None, str]:
    """Return the YAML between a text's opening `---` lines, or None, and the text below."""
    found = _FENCED.match(text)
    return (found[1], text[found.end() :]) if found else (None, text)


def read(lines: list[str]) -> tuple[dict[str, str], int]:
    """Return a note's front matter values, and the number of the first line below them."""
    end = find_end(lines)
    return dict(_values(tuple(lines[: end - 1]))) if end else {}, end


def find_end(lines: list[str]) -> int:
    """Return the number of the first line below a note's front matter, or 0 if it has none.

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
            return number + 1 if len(names) >= (1 if is_opened else 2) else 0
        follows_a_gap = not lines[number - 1].strip()
        if size > YAML_LIMIT or line.startswith("##") or (line.startswith("# ") and follows_a_gap):
            break
        if found := _KEY.match(line):
            names.add(found[1].lower())
        elif not is_opened or (line[:1].strip() and line[0] != "#" and follows_a_gap):
            break  # the note has begun, so the closing line was forgotten
    return 0


@lru_cache(maxsize=8)  # one note's are asked for several times
def _values(lines: tuple[str, ...], is_outermost: bool = True) -> dict[str, str]:
    """Read the outermost keys, and those under `metadata`, where assistants put a note's type."""
    written: dict[str, list[str]] = {}
    parts, key_indent = ["none"], 0
    for line in filter(None, map(str.rstrip, lines)):
        indent = len(line) - len(line.lstrip())
        is_plain = parts[0] and not parts[0].startswith(_NOT_PLAIN)
        is_inner = indent > key_indent and not is_plain  # below a plain value, it is a slip
        if not is_inner and (found := _KEY.match(line)):
            parts, key_indent = [line[found.end() :].strip()], indent
            written.setdefault(found[1].lower(), parts)
        elif indent > key_indent or line.lstrip().startswith("- "):
            parts.append(line)
    inner = None
    if is_outermost and (metadata := written.pop("metadata", None)):
        is_inline = metadata[0].startswith("{")
        inner = _as_typed(" ".join(metadata)) if is_inline else _values(tuple(metadata[1:]), False)
    given = {name: value for name, value in (inner or {}).items() if name not in _NEVER_IN_METADATA}
    return given | {name: _value(parts) for name, parts in written.items()}


def _as_typed(text: str) -> dict[str, str] | None:
    from bmad_plus.formats import yaml  # slow to load, and a warm hook reads no front matter

    with suppress(UnreadableError):
        return {name.lower(): value for name, value in yaml.as_typed(text, "").items()}
    return None


def _value(parts: list[str]) -> str:
    """Return a value's lines as one line of text. What YAML refuses stays as it was written."""
    bare = " ".join(filter(None, (_COMMENT.sub("", part).strip() for part in parts)))
    if not bare or parts[0].startswith(("[", "{")):  # as often a template's slot as a collection
        return bare
    if (read := _as_typed("value: " + "\n".join(parts))) is not None:
        value = read.get("value", "")
        return value if bare[0] in "\"'" else " ".join(map(str.strip, value.split("\n")))
    quoted = _QUOTED.fullmatch(" ".join(map(str.strip, parts)))  # "C:\Users\me" has no escapes
    return quoted[1][1:-1] if quoted else bare
