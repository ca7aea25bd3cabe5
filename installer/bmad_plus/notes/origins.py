"""How an imported entry names its original: by its content, with no path of this machine."""

import re

from bmad_plus.base.text import digest

_LABEL = "Imported from"
_LENGTH = 10


def fingerprint(text: str) -> str:
    """The same for one entry wherever it is filed, and under any level of heading."""
    return digest(*text.lstrip("#").split())[:_LENGTH]


def field(file_name: str, text: str) -> tuple[str, str]:
    return _LABEL, f"{file_name} ({fingerprint(text)})"


def copied_from(text: str) -> str | None:
    if _LABEL not in text:
        return None
    marks = re.findall(rf"(?m)^ *- \*\*{_LABEL}\*\*: .*\(([0-9a-f]{{{_LENGTH}}})\) *$", text)
    return marks[-1] if marks else None
