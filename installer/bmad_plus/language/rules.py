"""Tell by its wording whether a note or a prompt lays down a standing rule, in English or French.

Words are only a hint. They put notes in order and suggest saving one, and never hide or save anything.
"""

import re
from enum import IntEnum

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import fold
from bmad_plus.language.lists import any_of
from bmad_plus.language.words import WORDS

_LONGEST_TEXT = 4000
_CLAUSE_START = r"(?:^|[.!:;,—–] | - )[\W\d]{0,16}"
_PASTED_BLOCK = regex(r"(?s)```.*?(?:```|\Z)")


def _cues(openings: str, anywhere: str) -> re.Pattern[str]:
    """Match phrases that open a clause, or that stand anywhere. In a phrase, `_` is one or two words."""
    pattern = rf"(?:{_CLAUSE_START}(?:{any_of(fold(openings))})|\b(?:{any_of(fold(anywhere))}))\b"
    return regex(pattern.replace("_", r"\S+(?: \S+)?"), re.MULTILINE)


_RULE = _cues(f"{WORDS.rule_openings},{WORDS.prohibitions}", WORDS.obligations)
_CORRECTION = _cues(f"{WORDS.rule_openings},{WORDS.correction_openings}", WORDS.corrections)


class Firmness(IntEnum):
    REMARK = 0
    RULE_IN_TEXT = 1
    RULE_IN_TITLE = 2


def firmness(title: str, text: str) -> Firmness:
    if _RULE.search(fold(title)):
        return Firmness.RULE_IN_TITLE
    return Firmness.RULE_IN_TEXT if _RULE.search(fold(text[:_LONGEST_TEXT])) else Firmness.REMARK


def sounds_like_a_correction(prompt: str) -> bool:
    """Whether the user seems to say how things are done here, and not only what to do now."""
    return _CORRECTION.search(_PASTED_BLOCK.sub("\n", fold(prompt[:_LONGEST_TEXT]))) is not None
