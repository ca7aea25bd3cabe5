"""Italian words."""

from bmad_plus.language.lists import WordLists

ITALIAN = WordLists(
    status_labels="stato",
    date_labels="data",
)
