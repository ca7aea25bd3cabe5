"""The labels of an entry's fields, such as Status and Lesson.

All the sets are in lower case and without accents, as `bare_label` gives them.
"""

from functools import lru_cache

from bmad_plus.base.text import key
from bmad_plus.language.lists import phrases

STATUS_LABELS = phrases("""status, state, current status, decision status, adr status; fr: statut, état;
    de: zustand; es: estado, estatus; pt: situação; it: stato; ru: статус, состояние; zh: 状态;
    ja: 状態, ステータス; ko: 상태""")
DATE_LABELS = phrases("""date, decided, decided on, created, logged, recorded, timestamp, decision date,
    date decided, date added, date logged, date recorded, created at, created on, date created;
    fr: date de décision, date de la décision, décidé le, créé le;
    de: datum, entscheidungsdatum, entschieden am, beschlossen am, erstellt, erstellt am;
    es: fecha, fecha de decisión, fecha de la decisión; pt: data, data da decisão;
    it: data della decisione, data decisione; ru: дата, дата решения, дата принятия;
    zh: 日期, 决策日期, 决策时间; ja: 日付, 決定日; ko: 날짜, 결정일, 일자""")
SUCCESSOR_LABELS = phrases("superseded by")
UPKEEP_LABELS = phrases("pinned, reviewed, imported from")
# An entry of any shape may be given these, so they have no say in how a file is cut or dated.
ADDED_LABELS = UPKEEP_LABELS | phrases("files, keywords")
# What the tool notes when it files an entry away.
REMARK_LABELS = UPKEEP_LABELS | SUCCESSOR_LABELS | phrases("promoted to, origin, duplicate of, namesake")
# These say nothing about an entry's content.
FILING_LABELS = STATUS_LABELS | DATE_LABELS | REMARK_LABELS
_CONTENT_LABELS = phrases("""context, background, context and problem statement, decision, decision outcome,
    outcome, result, rationale, why, reason, reasons, reasoning, motivation, justification, decision drivers,
    deciders, consequence, consequences, impact, implications, implications details, positive consequences,
    negative consequences, lesson, rule, prevention, solution, fix, how to apply, problem, root cause, cause,
    symptom, symptoms, what went wrong, what happened, shape, trade-off, trade-offs, tradeoffs, example,
    examples, options, considered options, options considered, alternatives, alternatives considered,
    pros and cons of the options, pros and cons, pros, cons, confirmation, more information, links,
    references, details, implementation, implementation details, supersedes, investigation, diagnosis,
    takeaway, takeaways, resolution, workaround, correction;
    fr: contexte, décision, choix, résultat, pourquoi, raison, leçon, règle, problème, forme, compromis,
    exemple, options envisagées, remplace, diagnostic, symptôme, symptômes, à retenir;
    de: kontext, entscheidung, begründung, konsequenzen, folge, folgen, lösung, ursache, alternativen,
    auswirkungen;
    es: contexto, justificación, consecuencias, problema, solución, causa, causa raíz, alternativas, motivo,
    razón; pt: decisão, consequências, justificativa, solução;
    it: contesto, decisione, conseguenze, motivazione, soluzione;
    ru: контекст, решение, обоснование, последствия, проблема, причина, альтернативы;
    zh: 背景, 决策, 原因, 推理, 理由, 影响, 问题; ja: 決定, ルール, 問題; ko: 결정, 원인, 해결, 증상""")
FIELD_LABELS = FILING_LABELS | ADDED_LABELS | _CONTENT_LABELS
# A line or a heading with one of these is a sign of an entry.
ENTRY_LABELS = FIELD_LABELS - ADDED_LABELS
# A date under a heading with one of these is not the entry's own: "REVIEW date".
OTHER_DATES = phrases("""review, reviewed, revisit, due, deadline, target, expiry, expires, expiration,
    sunset, end, next, until, release, launch;
    fr: revue, révision, réexamen, échéance, limite, fin, prochaine;
    de: frist, überprüfung, wiedervorlage, ablaufdatum, fällig; es: revisión, límite, vencimiento, plazo;
    pt: revisão, prazo; it: revisione, scadenza; ru: пересмотра, пересмотр, срок; zh: 截止日期, 复审日期;
    ja: 期限, 見直し日; ko: 기한, 검토일""")
# The value of a field or section that is left empty.
NOTHING = phrases("""none, none yet, none so far, nothing, nothing yet, n a, na, tbd, no, nil, not yet,
    not applicable, not superseded, not yet superseded, none as of, todo;
    fr: aucun, aucune, rien, néant, ras, non, sans objet, s o, pas encore;
    de: keine, keiner, nichts, kein, keines, nein, entfällt, noch nicht;
    es: ninguno, ninguna, nada, no aplica; pt: nenhum, nenhuma, não, não se aplica;
    it: nessuno, nessuna, niente, non applicabile; ru: нет; zh: 无, 暂无; ja: なし; ko: 없음""")


@lru_cache(maxsize=1024)
def bare_label(text: str) -> str:
    """Return a heading or a field's name without its numbering, decoration, capitals and accents."""
    return key(text[:120]).lstrip("0123456789 ")
