"""Chinese words."""

from bmad_plus.language.lists import WordLists

CHINESE = WordLists(
    status_labels="状态",
    date_labels="日期",
    field_labels="背景, 决策, 原因, 推理, 理由, 影响, 问题",
    statuses={"active": "已接受, 已采纳", "superseded": "已取代", "deprecated": "已废弃"},
    one_entry={"decision": "决策", "lesson": "教训", "pattern": "模式", "context": "上下文"},
    many_entries={"decision": "决策日志, 决策记录", "lesson": "经验教训"},
    sections={"next": "下一步"},
    negating_characters="不没无禁",
)
