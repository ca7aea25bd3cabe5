"""Korean words."""

from bmad_plus.language.lists import WordLists

KOREAN = WordLists(
    other_dates="기한, 검토일",
    status_labels="상태",
    date_labels="날짜, 결정일, 일자",
    weak_date_labels="작성일",
    field_labels="결정, 원인, 해결, 증상",
    title_columns="제목",
    side_columns="분류",
    statuses={
        "active": "승인, 승인됨, 채택, 채택됨",
        "superseded": "대체됨",
        "deprecated": "폐기, 폐기됨",
        "rejected": "거부됨, 기각",
        "proposed": "제안, 제안됨",
    },
    nothing="없음",
    one_entry={
        "decision": "결정",
        "lesson": "교훈",
    },
    many_entries={
        "lesson": "교훈",
    },
    sample_headings="템플릿, 형식, 작성 예시",
    navigation_headings="목차",
    core_parts="상태, 배경, 맥락, 결정, 결과, 근거, 대안, 문제, 원인, 해결, 증상",
    other_parts="개요, 참고",
    undecided="보류, 미정, 미결, 검토 중",
    closing_headings="참고, 참고 자료, 다음 단계, 변경 이력, 예시",
    opening_headings="개요, 목적, 사용법",
    slot_words="제목",
    self_descriptions="이 파일, 이 문서",
    sections={
        "focus": "현재 작업",
        "changes": "최근 변경",
        "issues": "알려진 문제",
        "next": "다음 단계",
    },
)
