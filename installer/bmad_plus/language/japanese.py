"""Japanese words."""

from bmad_plus.language.lists import WordLists

JAPANESE = WordLists(
    status_labels="状態, ステータス",
    date_labels="日付",
    field_labels="決定, ルール, 問題",
    statuses={"active": "採用"},
    one_entry={"decision": "決定", "lesson": "教訓"},
)
