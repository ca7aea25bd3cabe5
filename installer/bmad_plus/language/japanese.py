"""Japanese words."""

from bmad_plus.language.lists import WordLists

JAPANESE = WordLists(
    other_dates="期限, 見直し日",
    status_labels="状態, ステータス",
    date_labels="日付, 決定日",
    weak_date_labels="作成日, 記録日, 更新日",
    field_labels="決定, ルール, 問題",
    title_columns="タイトル",
    side_columns="カテゴリ",
    statuses={
        "active": "採用, 承認, 承認済み, 採択, 採用済み",
        "superseded": "置換済み, 置き換え済み",
        "deprecated": "廃止, 非推奨",
        "rejected": "却下, 不採用",
        "proposed": "提案, 提案中",
    },
    nothing="なし",
    one_entry={
        "decision": "決定",
        "lesson": "教訓",
    },
    many_entries={
        "decision": "決定ログ, 決定記録",
    },
    sample_headings="テンプレート, フォーマット, 記入例, 決定テンプレート",
    navigation_headings="目次",
    core_parts="ステータス, 状態, コンテキスト, 決定, 決定事項, 結果, 影響, 問題, 解決策, 代替案",
    other_parts="概要, 備考",
    undecided="保留, 未定, 未決, 未決事項, 検討中",
    closing_headings="参考, 参考資料, 次のステップ, 変更履歴",
    opening_headings="概要, 使い方",
    slot_words="タイトル",
    self_descriptions="このファイル, このドキュメント",
    sections={
        "focus": "現在の焦点, 現在の作業",
        "changes": "最近の変更",
        "issues": "既知の問題",
        "next": "次のステップ",
    },
)
