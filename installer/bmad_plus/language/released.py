"""The field labels that the first release knew. Some ids were made with them, so these never change."""

from bmad_plus.language.lists import as_written

_FILING = """
    created, data, date, datum, decided, decided on, duplicate of, estado, etat,
    fecha, namesake, origin, promoted to, state, stato, status, statut, superseded
    by, дата, статус, ステータス, 日付, 日期, 状态, 状態, 날짜, 상태"""
_OTHERS = """
    a retenir, alternatives, alternatives considered, background, begrundung, cause,
    choix, compromis, confirmation, cons, consecuencias, consequence, consequences,
    considered options, context, context and problem statement, contexte, contexto,
    correction, deciders, decisao, decision, decision drivers, decision outcome,
    details, diagnosis, diagnostic, entscheidung, example, examples, exemple, fix,
    folge, folgen, forme, how to apply, impact, implementation, implementation
    details, implications, implications details, investigation, justificacion,
    justification, konsequenzen, kontext, lecon, lesson, links, more information,
    motivation, negative consequences, options, options considered, options
    envisagees, outcome, positive consequences, pourquoi, prevention, problem,
    problema, probleme, pros, pros and cons, pros and cons of the options, raison,
    rationale, reason, reasoning, reasons, references, regle, remplace, resolution,
    result, resultat, root cause, rule, shape, solution, supersedes, symptom,
    symptome, symptomes, symptoms, takeaway, takeaways, trade off, trade offs,
    tradeoffs, what happened, what went wrong, why, workaround, контекст,
    обоснование, последствия, решение, ルール, 决策, 原因, 問題, 影响, 推理, 決定, 理由, 背景, 问题, 결정,
    원인, 증상, 해결"""

FILING_LABELS = frozenset(as_written([_FILING]))
FIELD_LABELS = FILING_LABELS | frozenset(as_written([_OTHERS]))
