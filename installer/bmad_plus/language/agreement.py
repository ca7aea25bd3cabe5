"""The words by which two entries on one subject turn out to disagree."""

from bmad_plus.language.known import READ
from bmad_plus.language.lists import phrases

NEGATIONS = phrases(lists.negations for lists in READ)
NEGATING_PREFIXES = phrases(lists.negating_prefixes for lists in READ)
NEGATING_CHARACTERS = "".join(lists.negating_characters for lists in READ)
LIGHT_VERB_STEMS = phrases(lists.light_verb_stems for lists in READ)
OPPOSITES = [set(pair.split()) for pair in phrases(lists.opposites for lists in READ)]
PIVOTS = phrases(lists.pivots for lists in READ)
