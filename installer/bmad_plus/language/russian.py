"""Russian words."""

from bmad_plus.language.lists import WordLists

RUSSIAN = WordLists(
    status_labels="статус",
    date_labels="дата",
    field_labels="контекст, решение, обоснование, последствия",
    statuses={"active": "принято", "superseded": "заменено"},
    one_entry={"decision": "решение"},
    many_entries={"decision": "решения", "lesson": "уроки"},
)
