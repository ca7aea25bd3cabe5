"""Read what is left of a JSON record that is damaged, or that holds a git conflict."""

from contextlib import suppress
from typing import Any

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.patterns import verbose
from bmad_plus.formats.markdown import CONFLICT_MARKER

_OURS, _THEIRS, _BOTH = "<", "=", ">"  # the first character of the marker above each region
_CHOICE = verbose(r"""
    "(?:format|tool_version|packs|added|assistants|options|hook_events|skills_dirs)":\x20
    (?: \d+ | "[\w.]*" | [\[{] [^\[\]{}]* [\]}] )    # a number, a word, or a flat list or table
    """)


def has_conflict(data: bytes) -> bool:
    return bool(CONFLICT_MARKER.search(data.decode("utf-8", "replace")))


def values(data: bytes) -> dict[str, Any]:
    """Both sides of a manifest in conflict; else its choices, which stand first and often survive."""
    text = data.decode("utf-8", "replace")
    choices = "{" + ",".join(_CHOICE.findall(text)) + "}"
    found: dict[str, Any] = {}
    for attempt in (choices, _side(text, _THEIRS), _side(text, _OURS)):
        with suppress(UnreadableError):
            for name, value in files.parse_json(attempt.encode(), "").items():
                found[name] = _combined(name, found.get(name), value)
    return found


def our_side(data: bytes) -> bytes:
    return _side(data.decode("utf-8", "replace"), _OURS).encode()


def _side(text: str, side: str) -> str:
    kept, region = [], _BOTH
    for line in text.split("\n"):
        if line.startswith(("<<<<<<<", "|||||||", "=======", ">>>>>>>")):
            region = line[0]
        elif region in (side, _BOTH):
            kept.append(line)
    return "\n".join(kept)


def _combined(name: str, earlier: object, later: object) -> object:
    if isinstance(earlier, list) and isinstance(later, list):
        return later + [item for item in earlier if item not in later]
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    if name == "options":  # one that either side switched on stays on
        return earlier | later | {option: True for option, is_on in earlier.items() if is_on}
    return earlier | later
