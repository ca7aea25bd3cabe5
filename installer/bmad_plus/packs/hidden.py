"""Find characters that a model reads and a person does not see."""

import unicodedata

from bmad_plus.base.patterns import regex

_CONTROLS = "\x00-\x08\x0e-\x1f\x7f-\x9f"
_FILLERS = "\u00ad\u034f\u115f\u1160\u180e\u3164\uffa0"
_ZERO_WIDTH = "\u200b-\u200d\u2060-\u2064\ufeff\ufff9-\ufffb"
_BIDIRECTIONAL = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u206f"
_SELECTORS_AND_TAGS = "\ufe00-\ufe0f\U000e0000-\U000e01ef"
_INVISIBLE = regex(f"[{_CONTROLS}{_FILLERS}{_ZERO_WIDTH}{_BIDIRECTIONAL}{_SELECTORS_AND_TAGS}]")
_JOINERS, _EMOJI_STYLES, _KEYCAP = "\u200c\u200d", "\ufe0e\ufe0f", "\u20e3"


def first_and_count(text: str) -> tuple[int, str, int] | None:
    """The line and the name of the first such character, and how many there are."""
    places = [found.start() for found in _INVISIBLE.finditer(text) if not _belongs(text, found.start())]
    if not places:
        return None
    character = text[places[0]]
    name = f"U+{ord(character):04X} {unicodedata.name(character, 'control')}"
    return text.count("\n", 0, places[0]) + 1, name, len(places)


def _belongs(text: str, place: int) -> bool:
    """Emoji and several scripts need one such character next to their own."""
    before, character, after = text[max(place - 1, 0) : place], text[place], text[place + 1 : place + 2]
    if character in _EMOJI_STYLES:
        return _is_visible_sign(before) or after == _KEYCAP
    if character in _JOINERS:
        return (_is_visible_sign(before) or before == "\ufe0f") and _is_visible_sign(after)
    return False


def _is_visible_sign(character: str) -> bool:
    return not character.isascii() and not _INVISIBLE.match(character)
