"""Read what another program wrote to a pipe. On Windows that is often not UTF-8.

cmd's own commands write in the console's code page and most other programs in the system's.
Nothing says which, so the reading that looks more like text is taken.
"""

import codecs
import sys
from itertools import pairwise

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_USUAL_SIGNS = "’‘“”«»–—…€£°·§\N{NO-BREAK SPACE}"
_LIKELY, _POSSIBLE, _UNLIKELY = 2, 1, 0


def in_use() -> list[str]:
    """The console's code page, then the system's. Other systems have none."""
    pages: list[str] = []
    if sys.platform == "win32":
        import ctypes

        kernel = ctypes.windll.kernel32
        numbers = (kernel.GetConsoleOutputCP(), kernel.GetOEMCP(), kernel.GetACP())
        pages = [f"cp{number}" for number in numbers if number]
    return pages


def as_utf8(data: bytes) -> bytes:
    """Data that is Unicode already, or that no code page fits, comes back as it is."""
    is_marked_or_wide = data.startswith(_MARKS) or b"\0" in data
    if is_marked_or_wide or _read_as(data, "utf-8") is not None:
        return data
    readings = [text for page in in_use() if (text := _read_as(data, page))]
    return max(readings, key=_likeness_to_text).encode() if readings else data


def _read_as(data: bytes, encoding: str) -> str | None:
    try:
        return data.decode(encoding)
    except (UnicodeDecodeError, LookupError):
        return None


def _likeness_to_text(text: str) -> int:
    return sum(_likeness(before, letter) for before, letter in pairwise(f" {text}") if not letter.isascii())


def _likeness(before: str, letter: str) -> int:
    is_greek = "\u0370" <= letter <= "\u03ff"  # the American console has some, for formulas
    if is_greek or letter in _USUAL_SIGNS:
        return _POSSIBLE
    if letter.isupper():
        return _UNLIKELY if before.islower() else _POSSIBLE
    return _LIKELY if letter.isalpha() else _UNLIKELY
