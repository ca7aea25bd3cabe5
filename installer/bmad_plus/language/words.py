"""The word lists of all languages, put together. To add a language, write its file and name it here."""

from bmad_plus.language.chinese import CHINESE
from bmad_plus.language.english import ENGLISH
from bmad_plus.language.french import FRENCH
from bmad_plus.language.german import GERMAN
from bmad_plus.language.italian import ITALIAN
from bmad_plus.language.japanese import JAPANESE
from bmad_plus.language.korean import KOREAN
from bmad_plus.language.lists import as_written, merged, phrases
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
OPPOSITES = [set(pair.split()) for pair in phrases(WORDS.opposites)]
PIVOTS = phrases(WORDS.pivots)

ACKNOWLEDGEMENTS = phrases(WORDS.acknowledgements)
