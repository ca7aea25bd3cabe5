"""Tell from its words what a heading or a file's name stands for: a type, a list, or a part of a record."""

import re
from functools import lru_cache
from itertools import pairwise

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import words
from bmad_plus.language import dates
from bmad_plus.language.labels import ENTRY_LABELS, bare_label
from bmad_plus.language.lists import grouped, phrases
from bmad_plus.language.words import WORDS

# The sections of context.md and of handoffs.
_SECTION_NAMES = {
    "identity": """project identity, identity, project, overview, about;
        fr: identité du projet, identité, projet""",
    "focus": """current focus, focus, current work, now, current work focus, active focus, current task,
        current tasks, current goal, current goals, current objective, current priorities, in progress,
        work in progress, currently working on, what's in progress;
        fr: focus actuel, en cours, objectif actuel, priorité, travail en cours, travail actuel,
        tâches en cours, tâches actuelles; de: aktueller fokus, in arbeit;
        es: enfoque actual, foco actual, en progreso, en curso; pt: foco atual, em andamento;
        it: focus attuale, in corso; ru: текущий фокус, в работе;
        zh: 当前焦点, 当前重点, 当前工作重点, 当前任务, 进行中; ja: 現在の焦点, 現在の作業; ko: 현재 작업""",
    "changes": """recent changes, what changed, what was done, changes, done, summary, recent updates,
        recent work, recently completed, completed tasks;
        fr: changements récents, changements, ce qui a changé, ce qui a été fait, fait, réalisé, résumé,
        modifications récentes; de: letzte änderungen; es: cambios recientes;
        pt: mudanças recentes, alterações recentes; it: modifiche recenti; ru: последние изменения;
        zh: 最近变更, 最近更改; ja: 最近の変更; ko: 최근 변경""",
    "architecture": "architecture notes, architecture; fr: notes d'architecture",
    "issues": """known issues, issues, blockers, known bugs, known problems, current issues, open issues;
        fr: problèmes connus, problèmes, blocages; de: bekannte probleme; es: problemas conocidos;
        pt: problemas conhecidos; it: problemi noti; ru: известные проблемы; zh: 已知问题; ja: 既知の問題;
        ko: 알려진 문제""",
    "questions": """open questions, questions, unresolved, pending questions;
        fr: questions ouvertes, questions en suspens, points ouverts, points en suspens, en suspens;
        de: offene fragen; es: preguntas abiertas; pt: questões em aberto; it: domande aperte;
        ru: открытые вопросы; zh: 开放问题, 待解决问题""",
    "decisions": "decisions made, decisions, active decisions; fr: décisions prises",
    "next": """next steps, next step, next, up next, next session, next actions, todo, to do, remaining,
        remaining work, what remains, what's left, what's next, follow-ups, follow-up, for next session,
        for the next, immediate next steps, next tasks, next priorities, upcoming tasks, upcoming work,
        remaining tasks, pending tasks, next up, next time, coming up, coming next, what next, for next time,
        do next, still to do, left to do, todos, to-dos, action items, open tasks, open items, pick up here,
        resume here;
        fr: prochaines étapes, prochaine étape, prochaine session, à faire, reste à faire, suite, reprise,
        pour la prochaine, pour la suite, ce qui reste, ce qu'il reste à faire, étapes suivantes, à suivre,
        ensuite, prochaines actions, prochaine fois, la suite; de: nächste schritte; es: próximos pasos;
        pt: próximos passos; it: prossimi passi; ru: следующие шаги; zh: 下一步, 下一步计划, 后续步骤;
        ja: 次のステップ; ko: 다음 단계""",
    "files": "files modified, files changed, files; fr: fichiers modifiés",
}
SECTIONS = grouped(_SECTION_NAMES)

# What each type of note is called.
_ONE_ENTRY = {
    "decision": """decision, adr; de: entscheidung; pt: decisão; it: decisione; ru: решение; zh: 决策;
        ja: 決定; ko: 결정""",
    "lesson": """lesson, learning, feedback, gotcha, mistake, postmortem; fr: leçon, apprentissage;
        de: lektion, erkenntnis; es: lección, aprendizaje; pt: lição, aprendizado; it: lezione; ru: урок;
        zh: 教训; ja: 教訓; ko: 교훈""",
    "pattern": "pattern, convention; fr: motif; es: patrón; pt: padrão; ru: паттерн; zh: 模式",
    "context": "context; fr: contexte; de: kontext; es: contexto; it: contesto; zh: 上下文",
    "session": "session, handoff, handover, journal; fr: passation",
}
_MANY_ENTRIES = {
    "decision": """decisions, adrs; de: entscheidungen, entscheidungslog, entscheidungsprotokoll;
        es: decisiones; pt: decisões; it: decisioni; ru: решения, решений; zh: 决策日志, 决策记录;
        ja: 決定ログ, 決定記録""",
    "lesson": """lessons, learnings, gotchas, mistakes, pitfalls, postmortems;
        fr: leçons, apprentissages, enseignements, pièges; de: lektionen, erkenntnisse;
        es: lecciones, aprendizajes; pt: lições, aprendizados; it: lezioni; ru: уроки; zh: 经验教训;
        ko: 교훈""",
    "pattern": """patterns, conventions, antipatterns; fr: motifs; de: muster, konventionen;
        es: patrones, convenciones; pt: padrões, convenções; it: convenzioni; ru: паттерны; zh: 系统模式""",
    "session": "sessions, handoffs; fr: passations",
    "other": """notes, entries, log, memory, index, history, rules, preferences, archive;
        fr: mémoire, historique; de: notizen, einträge; es: notas, entradas; ru: заметки""",
}
COLLECTIONS = grouped(_MANY_ENTRIES)
TYPES = {name: kind for name, kind in (grouped(_ONE_ENTRY) | COLLECTIONS).items() if kind != "other"}
# These name a list only beside a qualifier: "work LOG", but not "LOG rotation".
_CONTAINERS = phrases("log, memory, index, history, archive; fr: mémoire, historique")
_QUALIFIERS = phrases("""project, agent, team, user, shared, global, auto, long, short, term, working, work,
    change, running, active, current, recent, older, old, new, past, key, main, general, other, misc, full,
    my, our, all, architecture, architectural, technical, design, engineering, development, dev, product,
    important, major, learned, learnt, made, taken, bank, md, record, records, list, file, optional, system,
    and; fr: projet, du, des, de, apprises, prises, techniques, d, anciennes, récentes, registre;
    es: registro, aprendidas, arquitectura, técnicas, del, proyecto""")
PREPOSITIONS = phrases(WORDS.prepositions)
ARTICLES = phrases("the, a, an; fr: le, la, les, l, un, une; de: der, die, das; es: el, los, las, una")
# A heading that opens with an order or holds a verb is a sentence, and names no list.
_ORDERS = phrases("""always, never, don, do, no, not, use, prefer, avoid, keep, add, fix, remove, drop,
    delete, stop, follow, write, read, record, adopt, store, save, move, put, run, check, verify, validate,
    update, upgrade, replace, rename, split, merge, make, set, pin, disable, enable, clear, rotate, rebuild,
    rewrite, reuse, apply, enforce, ignore, limit, switch, choose, respect, treat, ensure, prevent, handle,
    track, share, sort, escape, quote, wrap, free, trust, beware;
    fr: toujours, jamais, ne, pas, utiliser, éviter, garder, ajouter, corriger, supprimer, suivre, écrire,
    respecter, vérifier, préférer, adopter; de: immer, nie, niemals, keine;
    es: siempre, nunca, usar, evitar""")
_VERBS = phrases("""is, are, was, were, must, should, can, cannot, need, needs, has, have, does, isn, aren,
    doesn; fr: est, sont, doit, doivent; de: ist, sind, muss, müssen""")
# Occasions at which several entries are written.
_GATHERINGS = phrases("""meeting, session, sprint, review, workshop, retro, retrospective, kickoff, standup,
    week, day, round, iteration, phase, milestone, morning, afternoon, evening, continued;
    fr: réunion, séance, atelier, revue, semaine, matin, soir, suite;
    de: sitzung, besprechung, treffen, woche; es: reunión, sesión, semana, fase; pt: reunião, sessão;
    it: riunione, sessione, settimana; ru: встреча, сессия, спринт""")
_HANDOFF_WORDS = phrases("handoff, handoffs, handover; fr: passation, passations")
# These may stand beside "session" in the name of a handoff.
_HANDOFF_COMPANIONS = phrases("""md, markdown, mdx, note, notes, log, logs, summary, summaries, recap, report,
    history, archive, state, status, progress, memory, entries, last, latest, current, previous, next, past,
    old, daily, weekly, work, working, dev, development, coding, engineering, project, agent, ai, claude,
    codex, gemini, my, the, context, end, of;
    fr: de, du, des, la, bord, travail, projet, dernière, résumé, historique, fin""")
_ABOUT_HANDOFFS = phrases("""format, template, guide, protocol, process, rules, howto, how, checklist;
    fr: modèle""")

# The headings by which a record is known.
CORE_PARTS = phrases("""status, context, context and problem statement, decision, decision outcome,
    consequences, consequence, rationale, motivation, problem, problem statement, solution, root cause, cause,
    symptom, symptoms, fix, resolution, prevention, lesson, alternatives, alternatives considered,
    considered options, options considered, options, proposal, drawbacks, detailed design, mistake, why,
    how to apply, what happened, what went wrong, guidance, why this matters;
    fr: statut, contexte, décision, choix, conséquences, justification, problème, cause racine, symptôme,
    symptômes, leçon, options envisagées, alternatives envisagées, pourquoi, correctif;
    de: kontext, entscheidung, konsequenzen, folgen, begründung, alternativen, optionen, problemstellung,
    lösung, ursache, auswirkungen;
    es: estado, contexto, consecuencias, justificación, alternativas, alternativas consideradas, opciones,
    problema, solución, causa, causa raíz, lección;
    pt: decisão, consequências, justificativa, opções, solução, lição;
    it: stato, contesto, decisione, conseguenze, motivazione, alternative, opzioni, soluzione, lezione;
    ru: статус, контекст, решение, последствия, обоснование, альтернативы, варианты, проблема, причина, урок;
    zh: 状态, 背景, 上下文, 决策, 决定, 后果, 影响, 理由, 原因, 问题, 解决方案, 备选方案;
    ja: ステータス, 状態, コンテキスト, 決定, 決定事項, 結果, 影響, 問題, 解決策, 代替案;
    ko: 상태, 배경, 맥락, 결정, 결과, 근거, 대안, 문제, 원인, 해결, 증상""")
_OTHER_PARTS = phrases("""summary, overview, abstract, introduction, metadata, notes, note, related,
    related issues, related decisions, see also, goals, non-goals, scope, assumptions, constraints, risks,
    benefits, positive, negative, neutral, validation, verification, testing, evidence, environment, error,
    suggested action, suggested fix, action, actions, action items, next steps, follow-up, open questions,
    unresolved questions, prior art, future work, timeline, compliance, when to use, when to apply, usage,
    description, option, learning, key insight, lessons learned, pattern, trigger, changelog;
    fr: résumé, objectif, objectifs, remarques, risques, avantages, inconvénients, pistes, liens,
    mise en œuvre, prochaines étapes;
    de: zusammenfassung, hintergrund, ziel, vorteile, nachteile, risiken, referenzen, verweise, umsetzung;
    es: resumen, objetivo, notas, riesgos, ventajas, desventajas, referencias, implementación;
    pt: resumo, riscos, vantagens, desvantagens, implementação;
    it: sintesi, obiettivo, rischi, vantaggi, svantaggi, riferimenti;
    ru: цель, риски, плюсы, минусы, ссылки, примечания, реализация; zh: 概述, 参考, 总结; ja: 概要, 備考;
    ko: 개요, 참고""")
_PARTS = CORE_PARTS | ENTRY_LABELS | _OTHER_PARTS
_OPTIONS = phrases("""option, alternative, approach; fr: variante; es: opción, alternativa; pt: opção;
    it: opzione; ru: вариант""")
_AMENDMENTS = phrases("""update, updates, amendment, amended, addendum, revision, revised, revisited, erratum;
    fr: mise à jour, amendement, avenant; de: nachtrag, aktualisierung; es: actualización, enmienda;
    pt: atualização; it: aggiornamento; ru: обновление, дополнение""")
_UNDECIDED = phrases("""pending, undecided, open, unresolved, to decide, to be decided, not decided,
    not yet decided, tbd, deferred, parked, parking lot, awaiting, under discussion, under consideration,
    outstanding, still open, pending review;
    fr: en attente, en suspens, à décider, à trancher, ouvertes, points ouverts, points en suspens;
    de: offen, offene, ausstehend, ausstehende, noch offen, zu entscheiden;
    es: pendiente, pendientes, por decidir, sin decidir, abiertas;
    pt: pendente, pendentes, pendências, em aberto, a decidir; it: in sospeso, in attesa, da decidere, aperte;
    ru: в ожидании, не решено, открытые, отложено, отложенные; zh: 待定, 待决定, 待决策, 未决, 待定事项;
    ja: 保留, 未定, 未決, 未決事項, 検討中; ko: 보류, 미정, 미결, 검토 중""")

_KNOWLEDGE_TYPES = ("decision", "lesson", "pattern")
_KNOWLEDGE = frozenset(word for word, kind in COLLECTIONS.items() if kind in _KNOWLEDGE_TYPES)
_SHORTEST_COMPOUNDED = 10
# German and Chinese write "architecture decisions" as one word.
_COMPOUND_ENDINGS = tuple(
    word for word in _KNOWLEDGE if len(word) >= _SHORTEST_COMPOUNDED or word >= "\u3040"
)
_MOST_WORDS_IN_A_NAME = 5
_MOST_WORDS_IN_A_PART = 4
DESCRIPTION_WITHIN = 160  # characters
_SEPARATOR = verbose(r"\s[-–—|·/]\s | [:：(（]")
_CODE = verbose(r"""\W{0,3} (?:
        [A-Z]{1,6} (?: -[A-Z\d]{1,8} )? [-‑_] \d+  # DEC-12, LRN-20310102-001
      | (?: ADR | RFC | [DL] ) [ ]? \#? \d+        # ADR 12, D3
      | (?P<word> [^\W\d]{2,14} ) [-_ ] \#? \d+    # Lesson 4
    ) \b""")
_QUESTION = regex(r"(?:what|why|how|ce qui|ce que|ce qu|pourquoi|comment|was|warum|wie)(?: |$)")


def section_of(heading: str) -> str | None:
    """Return the section of `context.md` or of a handoff that the heading names, such as "next"."""
    parts = bare_label(heading).split()
    # A remark may follow the name, as in "Next steps (in order)".
    names = (" ".join(parts[:length]) for length in (len(parts), 3, 2))
    return next(filter(None, map(SECTIONS.get, names)), None)


def name_words(name: str) -> list[str]:
    """Return the words of a name, which may be in camel case."""
    return words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]))


def type_named(name: str) -> str | None:
    """Return the type of note that any word of the name stands for."""
    return next((TYPES[word] for word in name_words(name) if word in TYPES), None)


def type_of_place(name: str) -> str | None:
    """Return the type that a file's or folder's name gives. "session-cookies" names no handoff."""
    named = type_named(name)
    if named != "session":
        return named
    parts = name_words(name)
    others = [word for word in parts if TYPES.get(word) != "session"]
    if dates.find_date(name) or all(word in _HANDOFF_COMPANIONS or word.isdigit() for word in others):
        return named
    if other_type := type_named(" ".join(others)):
        return other_type
    is_numbered = any(TYPES.get(word) == "session" and after.isdigit() for word, after in pairwise(parts))
    is_handoff = not _HANDOFF_WORDS.isdisjoint(parts) and _ABOUT_HANDOFFS.isdisjoint(parts)
    return named if is_numbered or is_handoff else None


def is_generic(heading: str) -> bool:
    """Whether the heading only names a type, as "Decision" does. The real title is then below it."""
    return bare_label(heading) in TYPES


def has_code(text: str) -> bool:
    """Whether the text opens with the code of an entry in a series: "ADR-12", "D3" or "Lesson 4"."""
    found = _CODE.match(text)
    return found is not None and (not found["word"] or names_a_type(found["word"]))


def is_sentence(parts: list[str]) -> bool:
    return bool(parts) and (parts[0] in _ORDERS or not _VERBS.isdisjoint(parts))


@lru_cache(maxsize=256)
def names_collection(heading: str, is_title: bool = False) -> bool:
    """Whether a heading names a list, as "Older decisions" does and "Fix the memory leak" does not.

    A file's title is allowed more: "Kiln memory", or "Kiln controller firmware — decision log".
    """
    parts = name_words(heading)
    if not any(word in COLLECTIONS or _is_knowledge(word) for word in parts) or has_code(heading):
        return False
    if not is_title and (len(parts) > _MOST_WORDS_IN_A_NAME or is_sentence(parts)):
        return False
    pieces = _SEPARATOR.split(heading[: dates.MOST_READ])
    return any(_names_a_list(name_words(piece), is_title) for piece in pieces)


def is_only_a_collection(name: str) -> bool:
    """Whether a name is like "Decision log" or `lessons-2`. "Logging conventions" also has a subject."""
    parts = name_words(name)
    lists = [word for word in parts if word in COLLECTIONS or _is_knowledge(word)]
    return bool(lists) and all(word in lists or _is_qualifier(word) for word in parts)


def names_knowledge(text: str) -> bool:
    """Whether the text's opening speaks of decisions, lessons or patterns, in the plural."""
    return any(map(_is_knowledge, name_words(text[:DESCRIPTION_WITHIN])))


def is_undecided(heading: str) -> bool:
    """Whether a heading is like "Pending" or "Open decisions", and unlike "Open the kiln at noon"."""
    name = bare_label(heading.partition("(")[0]).split()
    return " ".join(word for word in name if word not in COLLECTIONS and word not in TYPES) in _UNDECIDED


def names_a_type(word: str) -> bool:
    return type_named(word) in _KNOWLEDGE_TYPES


def mentions_gathering(heading: str) -> bool:
    return not _GATHERINGS.isdisjoint(words(heading))


def is_only_an_occasion(heading: str) -> bool:
    """Whether a heading says when and not what, as "Sprint 12" and "March 2031" do."""
    parts = words(heading)
    is_month = dates.YEAR.search(heading) is not None
    if not is_month and _GATHERINGS.isdisjoint(parts):
        return False
    return all(
        word.isdigit() or word in _GATHERINGS or word in PREPOSITIONS or (is_month and word in dates.MONTHS)
        for word in parts
    )


def asks(heading: str) -> bool:
    """Whether a heading opens with a question word, as "What we tried" does."""
    return heading[:1].isalpha() and _QUESTION.match(bare_label(heading)) is not None


def part_named(heading: str) -> str | None:
    """Return the part of a record that a heading names: "context" for "Context of the move"."""
    label = bare_label(heading)
    if label in _PARTS:
        return label
    if is_an_option(label):
        return "option"
    name, *remark = _SEPARATOR.split(heading, maxsplit=1)
    parts = bare_label(name).split()
    if len(parts) > 1 and parts[0] in ARTICLES:
        del parts[0]
    if " ".join(parts) in _PARTS:
        return " ".join(parts)
    is_short = 0 < len(parts) <= _MOST_WORDS_IN_A_PART and not remark and not is_sentence(parts)
    return parts[0] if is_short and parts[0] in CORE_PARTS and not has_code(heading) else None


def is_an_option(label: str) -> bool:
    """Whether a label is like "Option B: tabs", and unlike "Option parsing"."""
    first, second, *_ = [*label.split(), "", ""]
    return first in _OPTIONS and (len(second) == 1 or second.isdigit())


def is_an_amendment(title: str) -> bool:
    """Whether a title is like "Update" or "Amendment 2: shorter firings", and unlike "Update the kiln"."""
    name = [word for word in words(_SEPARATOR.split(title, maxsplit=1)[0]) if not word.isdigit()]
    return " ".join(name) in _AMENDMENTS


def _is_knowledge(word: str) -> bool:
    return word in _KNOWLEDGE or word.endswith(_COMPOUND_ENDINGS)


def _names_a_list(parts: list[str], is_title: bool) -> bool:
    if len(parts) > _MOST_WORDS_IN_A_NAME or is_sentence(parts):
        return False
    for position, word in enumerate(parts):
        if position and word in ARTICLES:  # "Shorten the history"
            return False
        if _is_knowledge(word):
            return True
        if word not in COLLECTIONS:
            continue
        following = [other for other in parts[position + 1 :] if not _is_qualifier(other)]
        ends_the_name = not following or parts[position + 1] in PREPOSITIONS
        if word not in _CONTAINERS and ends_the_name:
            return True
        if is_title and ends_the_name and PREPOSITIONS.isdisjoint(parts[:position]):
            return True
    return is_only_a_collection(" ".join(parts))


def _is_qualifier(word: str) -> bool:
    return word in _QUALIFIERS or word.isdigit() or is_generic(word)
