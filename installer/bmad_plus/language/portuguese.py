"""Portuguese words."""

from bmad_plus.language.lists import WordLists

PORTUGUESE = WordLists(
    date_labels="data",
    field_labels="decisão",
    many_entries={"decision": "decisões"},
)
