"""The word lists of all languages put together, and the wording by which a text lays down a standing rule.

To add a language, write its file and name it here. Wording is only a hint: it puts notes in order and
suggests saving one, and never hides or saves anything.
"""

import re
from enum import IntEnum

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import fold
from bmad_plus.language.chinese import CHINESE
from bmad_plus.language.english import ENGLISH
from bmad_plus.language.french import FRENCH
from bmad_plus.language.german import GERMAN
from bmad_plus.language.italian import ITALIAN
from bmad_plus.language.japanese import JAPANESE
from bmad_plus.language.korean import KOREAN
from bmad_plus.language.lists import any_of, as_written, merged, phrases
from bmad_plus.language.portuguese import PORTUGUESE
from bmad_plus.language.russian import RUSSIAN
from bmad_plus.language.spanish import SPANISH

LANGUAGES = (ENGLISH, FRENCH, GERMAN, SPANISH, PORTUGUESE, ITALIAN, RUSSIAN, CHINESE, JAPANESE, KOREAN)
WORDS = merged(LANGUAGES)

# Search knows only the languages that it has stemmers for.
SEARCHED = {"en": ENGLISH, "fr": FRENCH}
STOP_WORDS = {code: frozenset(lists.stop_words.split()) for code, lists in SEARCHED.items()}
REQUEST_WORDS = frozenset(word for lists in SEARCHED.values() for word in lists.request_words.split())
FOLLOW_UPS = phrases(f"{WORDS.acknowledgements},{WORDS.follow_ups}")
IRREGULAR = {form: word for word, *forms in map(str.split, as_written(ENGLISH.irregular)) for form in forms}
FRAMES = {phrase: note_type for note_type, text in WORDS.frames.items() for phrase in as_written(text)}

# The words by which two entries on one subject turn out to disagree.
NEGATIONS = phrases(WORDS.negations)
NEGATING_PREFIXES = phrases(WORDS.negating_prefixes)
NEGATING_CHARACTERS = "".join(as_written(WORDS.negating_characters))
LIGHT_VERB_STEMS = phrases(WORDS.light_verb_stems)
CHANGES = phrases(WORDS.changes)
GENERALITIES = phrases(WORDS.generalities)
OPPOSITES = [set(pair.split()) for pair in phrases(WORDS.opposites)]
PIVOTS = phrases(WORDS.pivots)

ACKNOWLEDGEMENTS = phrases(WORDS.acknowledgements)

_LONGEST_TEXT = 4000
_CLAUSE_START = r"(?:^|[.!:;,—–] | - )[\W\d]{0,16}"
_PASTED_BLOCK = regex(r"(?s)```.*?(?:```|\Z)")


def _cues(openings: str, anywhere: str) -> re.Pattern[str]:
    """Match phrases that open a clause, or that stand anywhere. In a phrase, `_` is one or two words."""
    starts = {_CLAUSE_START: openings, r"\b": anywhere}
    pattern = "|".join(rf"{start}(?:{any_of(fold(cues))})\b" for start, cues in starts.items() if cues)
    return regex(pattern.replace("_", r"\S+(?: \S+)?"), re.MULTILINE)


_RULE = _cues(f"{WORDS.rule_openings},{WORDS.prohibitions}", WORDS.obligations)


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
    text = _PASTED_BLOCK.sub("\n", fold(prompt[:_LONGEST_TEXT]))
    openings = _possible_in(text, f"{WORDS.rule_openings},{WORDS.correction_openings}")
    anywhere = _possible_in(text, WORDS.corrections)
    return bool(openings or anywhere) and _cues(openings, anywhere).search(text) is not None


def _possible_in(text: str, cues: str) -> str:
    """Keep the cues whose plain words are in the text. Compiling all would take a sixth of a hook's time."""

    def is_possible(cue: str) -> bool:
        words = (word.partition("[")[0] for word in cue.partition("(")[0].replace("_", " ").split())
        return all((word[:-2] if word.endswith("?") else word) in text for word in words)

    return ",".join(filter(is_possible, as_written(fold(cues))))
