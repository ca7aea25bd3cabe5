"""Small helpers for users' text: compare it, hash it, and keep it harmless on a terminal or in a file."""

import json
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from bmad_plus.base.patterns import regex

_CONTROL = regex("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
COLOUR = r"\x1b\[[\d;]*m"  # a terminal's code, as in pasted output
_COLOURED_LINE = regex(rf"(?m)^(?:{COLOUR})++([^\r\n]*?)(?:{COLOUR}){{0,4}}(?=\r|$)")
_ACCENT = regex("[\u0300-\u036f]")
_WORD = regex(r"[^\W_]+(?:\+\+|#(?!\w))?")
_UNSAFE_IN_JSON = regex("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def composed(text: str) -> str:
    """Return the text with each accent joined to its letter. A file's name may be stored either way."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def spellings(name: str) -> set[str]:
    """Return the ways in which a file's name may be stored: as given, composed and decomposed."""
    return {name, composed(name), unicodedata.normalize("NFD", name)}


def unaccent(text: str) -> str:
    if text.isascii():
        return text
    # Recomposing restores Hangul syllables and voiced kana, which are not accents.
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))


def fold(text: str) -> str:
    """Return the text in lower case, without accents."""
    return unaccent(text).casefold().replace("œ", "oe").replace("æ", "ae").replace("’", "'")


def words(text: str) -> list[str]:
    return _WORD.findall(fold(text))


def key(text: str) -> str:
    """Return a form in which two spellings of one name are equal."""
    return " ".join(words(text))


def sha256(content: bytes) -> str:
    import hashlib  # loads OpenSSL, and a warm hook hashes nothing

    return hashlib.sha256(content).hexdigest()


def digest(*parts: str) -> str:
    """Return a hash of 32 characters."""
    return digest_of_bytes("\0".join(parts).encode("utf-8", "surrogatepass"))


def digest_of_bytes(content: bytes) -> str:
    return sha256(content)[:32]


def encodable(text: str) -> str:
    """Replace what UTF-8 cannot hold, such as the stray bytes of a file's name."""
    return text.encode("utf-8", "replace").decode()


def to_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def uncoloured(text: str) -> str:
    """Drop the colour codes around lines, which would hide that one is a heading or a bullet."""
    return _COLOURED_LINE.sub(r"\1", text) if "\x1b" in text else text


def printable(text: str) -> str:
    """Replace every character that could control a terminal."""
    return text if text.isprintable() else _CONTROL.sub("\ufffd", to_lf(text))


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def inline(name: str) -> str:
    """Make a file's name printable on one line, keeping its spaces as they are."""
    return name if name.isprintable() else printable(re.sub("[\t\n\r\u2028\u2029]", "\ufffd", name))


def shorten(text: str, length: int) -> str:
    """Return the text as one line of at most this length, cut between words where possible."""
    line = one_line(text[: length * 4])
    if len(line) <= length and not text[length * 4 :].strip():
        return line
    cut = line[: length - 1]
    return (cut.rpartition(" ")[0] if " " in cut[length // 2 :] else cut) + "…"


def first_of(items: Sequence[object], most: int) -> list[str]:
    """Return the first few items, and then how many more there are."""
    more = [f"and {len(items) - most} more"] if items[most:] else []
    return [*map(str, items[:most]), *more]


def plural(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count} {noun[:-1]}ies" if noun.endswith("ry") else f"{count} {noun}s"


def yaml_string(text: str) -> str:
    """Return a YAML scalar that reads back as this one line of text."""
    return json.dumps(re.sub("[\ufffe\uffff]", "\ufffd", one_line(text)), ensure_ascii=False)


def table_cell(text: str) -> str:
    return re.sub(r"([\\|`<\[*])", r"\\\1", one_line(text))


def fenced(text: str, language: str) -> str:
    """Return a code block that nothing in the text can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    ending = "" if text.endswith("\n") else "\n"
    return f"{fence}{language}\n{text}{ending}{fence}\n"


def json_text(value: object, indent: int | None = None) -> str:
    """Return JSON that stays readable in any script, and holds no raw control or line-breaking character."""
    dumped = json.dumps(value, ensure_ascii=False, indent=indent)
    return _UNSAFE_IN_JSON.sub(lambda unsafe: f"\\u{ord(unsafe[0]):04x}", dumped)


def split_lines(text: str) -> list[str]:
    """Split into lines with their ends. Unlike with str.splitlines, a form feed or the like ends no line."""
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)


def line_end(text: str) -> str:
    return text[len(text.rstrip("\r\n")) :]


def parse_time(value: object) -> datetime | None:
    """Parse a time written as ISO or as epoch milliseconds. None for anything else."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, int | float) or (isinstance(value, str) and value.isdigit()):
            return datetime.fromtimestamp(float(value) / 1000, UTC)
        if isinstance(value, str):
            parsed = datetime.fromisoformat(value)
            return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    return None
