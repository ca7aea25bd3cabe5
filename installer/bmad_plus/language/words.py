"""The word lists of all languages, put together. To add a language, write its file and name it here."""

from bmad_plus.language.chinese import CHINESE
from bmad_plus.language.english import ENGLISH
from bmad_plus.language.french import FRENCH
from bmad_plus.language.german import GERMAN
from bmad_plus.language.italian import ITALIAN
from bmad_plus.language.japanese import JAPANESE
from bmad_plus.language.korean import KOREAN
from bmad_plus.language.lists import as_written, phrases
from bmad_plus.language.portuguese import PORTUGUESE
from bmad_plus.language.russian import RUSSIAN
from bmad_plus.language.spanish import SPANISH

READ = (ENGLISH, FRENCH, GERMAN, SPANISH, PORTUGUESE, ITALIAN, RUSSIAN, CHINESE, JAPANESE, KOREAN)

# Search knows only the languages that it has stemmers for.
SEARCHED = {"en": ENGLISH, "fr": FRENCH}
STOP_WORDS = {code: frozenset(lists.stop_words.split()) for code, lists in SEARCHED.items()}
REQUEST_WORDS = frozenset(word for lists in SEARCHED.values() for word in lists.request_words.split())
IRREGULAR = {form: word for word, *forms in map(str.split, as_written([ENGLISH.irregular])) for form in forms}
FRAMES = {
    phrase: note_type
    for lists in SEARCHED.values()
    for note_type, text in lists.frames.items()
    for phrase in as_written([text])
}
RECENT_PERIODS = {
    period: as_written(lists.recent_periods[period] for lists in SEARCHED.values())
    for period in ENGLISH.recent_periods
}
BEFORE_A_MONTH = as_written(lists.before_a_month for lists in SEARCHED.values())
BEFORE_A_YEAR = as_written(lists.before_a_year for lists in SEARCHED.values())

# The words by which two entries on one subject turn out to disagree.
NEGATIONS = phrases(lists.negations for lists in READ)
NEGATING_PREFIXES = phrases(lists.negating_prefixes for lists in READ)
NEGATING_CHARACTERS = "".join(lists.negating_characters for lists in READ)
LIGHT_VERB_STEMS = phrases(lists.light_verb_stems for lists in READ)
OPPOSITES = [set(pair.split()) for pair in phrases(lists.opposites for lists in READ)]
PIVOTS = phrases(lists.pivots for lists in READ)
