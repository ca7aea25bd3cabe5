"""The words that search needs, in the languages that it has stemmers for."""

from bmad_plus.language.english import ENGLISH
from bmad_plus.language.french import FRENCH
from bmad_plus.language.lists import as_written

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
