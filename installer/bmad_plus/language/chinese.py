"""Chinese words."""

from bmad_plus.language.lists import WordLists

CHINESE = WordLists(
    other_dates="截止日期, 复审日期",
    status_labels="状态",
    date_labels="日期, 决策日期, 决策时间",
    weak_date_labels="时间, 创建时间, 记录时间, 更新时间",
    field_labels="背景, 决策, 原因, 推理, 理由, 影响, 问题",
    title_columns="标题",
    side_columns="编号, 序号, 类别, 分类",
    statuses={
        "active": "已接受, 已采纳, 已通过, 已批准, 已决定",
        "superseded": "已取代, 已替代, 被取代",
        "deprecated": "已废弃",
        "rejected": "已拒绝, 已否决",
        "proposed": "提议, 提议中, 草案, 草稿",
    },
    nothing="无, 暂无",
    one_entry={
        "decision": "决策",
        "lesson": "教训",
        "pattern": "模式",
        "context": "上下文",
    },
    many_entries={
        "decision": "决策日志, 决策记录",
        "lesson": "经验教训",
        "pattern": "系统模式",
    },
    sample_headings="模板, 格式, 记录格式, 决策模板, 示例条目, 条目模板",
    navigation_headings="目录",
    core_parts="状态, 背景, 上下文, 决策, 决定, 后果, 影响, 理由, 原因, 问题, 解决方案, 备选方案",
    other_parts="概述, 参考, 总结",
    undecided="待定, 待决定, 待决策, 未决, 待定事项",
    opening_headings="概述, 目的, 说明, 使用说明",
    summary_headings="索引, 总结",
    closing_headings="参考, 参考资料, 开放问题, 下一步, 变更记录, 示例",
    slot_words="标题",
    self_descriptions="本文档, 本文件, 此文件",
    sections={
        "next": "下一步, 下一步计划, 后续步骤",
        "focus": "当前焦点, 当前重点, 当前工作重点, 当前任务, 进行中",
        "changes": "最近变更, 最近更改",
        "issues": "已知问题",
        "questions": "开放问题, 待解决问题",
    },
    negating_characters="不没无禁",
)
