"""The words by which people label their notes, in lower case without accents."""

import re
from functools import lru_cache
from itertools import pairwise

from bmad_plus.base.text import key, words
from bmad_plus.language import dates


def _keys(text: str) -> frozenset[str]:
    return frozenset(key(name) for name in text.split(","))


def index(groups: dict[str, str]) -> dict[str, str]:
    return {name: group for group, names in groups.items() for name in _keys(names)}


STATUS_LABELS = _keys("status, statut, etat, estado, stato, state, статус, 状态, 状態, ステータス, 상태")
DATE_LABELS = _keys("date, datum, fecha, data, decided, decided on, created, дата, 日期, 日付, 날짜")
# Fields that the tool adds when it files an entry away. They say nothing about its content.
FILING_LABELS = (
    STATUS_LABELS | DATE_LABELS | _keys("superseded by, promoted to, origin, duplicate of, namesake")
)
FIELD_LABELS = FILING_LABELS | _keys(
    """context, contexte, kontext, contexto, background, context and problem statement, 背景,
    контекст, decision, decision outcome, choix, entscheidung, decisao, решение, 决策, 決定, 결정,
    outcome, result, resultat, rationale, why, reason, reasons, reasoning, motivation, pourquoi,
    raison, justification, begrundung, justificacion, обоснование, 原因, 推理, 理由, 원인,
    decision drivers, deciders, consequence, consequences, impact, implications,
    implications details, konsequenzen, folge, folgen, consecuencias, последствия, 影响,
    positive consequences, negative consequences, lesson, lecon, rule, regle, prevention,
    solution, fix, how to apply, ルール, 해결, problem, probleme, problema, root cause, cause,
    symptom, symptoms, what went wrong, what happened, 問題, 问题, 증상, shape, forme, trade off,
    trade offs, tradeoffs, compromis, example, examples, exemple, options, considered options,
    options considered, alternatives, alternatives considered, options envisagees,
    pros and cons of the options, pros and cons, pros, cons, confirmation, more information,
    links, references, details, implementation, implementation details, supersedes, remplace,
    investigation, diagnosis, diagnostic, takeaway, takeaways, resolution,
    workaround, correction, symptome, symptomes, a retenir"""
)

_SINGULAR = {
    "decision": "decision, adr, entscheidung, 决策, 決定, 결정, решение",
    "lesson": "lesson, learning, lecon, feedback, gotcha, mistake, leccion, 教训, 教訓, 교훈",
    "pattern": "pattern, motif, convention, patron, 模式",
    "context": "context, contexte, kontext, contexto, 上下文",
    "session": "session, handoff, handover, passation, journal",
}
_PLURAL = {
    "decision": "decisions, adrs, entscheidungen, decisiones, decisoes, решения, 决策日志, 决策记录",
    "lesson": "lessons, learnings, lecons, gotchas, mistakes, pitfalls, lecciones, уроки, 经验教训, 교훈",
    "pattern": "patterns, motifs, conventions, muster, patrones",
    "session": "sessions, handoffs, passations",
    "other": "notes, entries, log, memory, memoire, index, history, historique, rules, preferences, archive",
}
_COLLECTIONS = index(_PLURAL)
_TYPES = {name: kind for name, kind in (index(_SINGULAR) | _COLLECTIONS).items() if kind != "other"}
_HANDOFF_WORDS = _keys("handoff, handoffs, handover, passation, passations")
# The words that may stand beside "session" or "journal" in the name of a handoff.
_HANDOFF_COMPANIONS = _keys(
    """md, markdown, mdx, note, notes, log, logs, summary, summaries, recap, report, history, archive,
    state, status, progress, memory, entries, last, latest, current, previous, next, past, old, daily, weekly,
    work, working, dev, development, coding, engineering, project, agent, ai, claude, codex, gemini, my, the,
    context, end, of, de, du, des, la, bord, travail, projet, derniere, resume, historique, fin"""
)
_ABOUT_HANDOFFS = _keys("format, template, guide, protocol, process, rules, howto, how, modele, checklist")
SAMPLE_HEADINGS = _keys("format, template, entry format, entry template, modele, format d une entree")
NAVIGATION_HEADINGS = _keys(
    "table of contents, contents, toc, see also, sommaire, table des matieres, voir aussi"
)
# A line that the widespread memory-bank templates leave in every file.
TEMPLATE_STAMP = "log of updates made"

SECTIONS = index(
    {
        "identity": """project identity, identity, project, overview, about,
            identite du projet, identite, projet""",
        "focus": "current focus, focus, current work, now, focus actuel, en cours, objectif actuel, priorite",
        "changes": """recent changes, what changed, what was done, changes, done, summary,
            changements recents, changements, ce qui a change, ce qui a ete fait, fait, realise,
            resume""",
        "architecture": "architecture notes, architecture, notes d architecture",
        "issues": "known issues, issues, blockers, problemes connus, problemes, blocages",
        "questions": """open questions, questions, unresolved, questions ouvertes, questions en suspens,
            points ouverts, points en suspens, en suspens""",
        "decisions": "decisions made, decisions, decisions prises",
        "next": """next steps, next step, next, up next, next session, next actions, todo,
            to do, remaining, prochaines etapes, prochaine etape, prochaine session, a faire,
            reste a faire, suite, reprise, nachste schritte, proximos pasos, 下一步,
            remaining work, what remains, what s left, what s next,
            follow ups, follow up, for next session, for the next, pour la prochaine, pour la suite""",
        "files": "files modified, files changed, files, fichiers modifies",
    }
)


@lru_cache(maxsize=1024)
def label(text: str) -> str:
    """A heading or field name without its numbering and decoration."""
    return key(text[:120]).lstrip("0123456789 ")


def section_of(heading: str) -> str | None:
    parts = label(heading).split()
    # A remark may follow the name, as in "Next steps (in order)".
    return (
        SECTIONS.get(" ".join(parts))
        or SECTIONS.get(" ".join(parts[:3]))
        or SECTIONS.get(" ".join(parts[:2]))
    )


def name_words(name: str) -> list[str]:
    return words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]))


def type_named(name: str) -> str | None:
    return next((_TYPES[word] for word in name_words(name) if word in _TYPES), None)


def type_of_place(name: str) -> str | None:
    """The type that a file's or folder's name gives. "session-cookies" is about sessions, and is none."""
    named = type_named(name)
    if named != "session":
        return named
    others = [word for word in name_words(name) if _TYPES.get(word) != "session"]
    if dates.find(name) or all(word in _HANDOFF_COMPANIONS or word.isdigit() for word in others):
        return named
    if other_type := type_named(" ".join(others)):
        return other_type
    parts = name_words(name)
    is_numbered = any(_TYPES.get(word) == "session" and after.isdigit() for word, after in pairwise(parts))
    is_handoff = not _HANDOFF_WORDS.isdisjoint(parts) and _ABOUT_HANDOFFS.isdisjoint(parts)
    return named if is_numbered or is_handoff else None


def names_collection(heading: str) -> bool:
    """Whether it names a list of entries, as "Older decisions" does, rather than one entry."""
    parts = name_words(heading)
    return 0 < len(parts) <= 5 and any(word in _COLLECTIONS for word in parts)


def is_generic(heading: str) -> bool:
    """A heading such as "Decision", whose real title is on the next line."""
    return label(heading) in _TYPES
