"""Korean words."""

from bmad_plus.language.lists import WordLists

KOREAN = WordLists(
    status_labels="상태",
    date_labels="날짜",
    field_labels="결정, 원인, 해결, 증상",
    one_entry={"decision": "결정", "lesson": "교훈"},
    many_entries={"lesson": "교훈"},
)
