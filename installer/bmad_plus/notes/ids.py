"""Give entries their ids, and imported entries the fingerprint of their original.

Both are printed and stored, so what goes into them must never change.
"""

from collections import Counter
from collections.abc import Iterable

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import digest, key, sha256
from bmad_plus.language.labels import UPKEEP_LABELS
from bmad_plus.language.lists import as_written
from bmad_plus.notes import fields
from bmad_plus.notes.entry import ARCHIVED, Entry, Shape

# The labels that are left out of an id. Unlike the word lists, they never grow: stored ids depend on them.
FILING_LABELS = as_written("""
    created, data, date, datum, decided, decided on, duplicate of, estado, etat,
    fecha, namesake, origin, promoted to, state, stato, status, statut, superseded
    by, дата, статус, ステータス, 日付, 日期, 状态, 状態, 날짜, 상태""")
_OTHER_LABELS = as_written("""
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
    원인, 증상, 해결""")
_FIELD_LABELS = frozenset(FILING_LABELS + _OTHER_LABELS)
_LEFT_OUT = UPKEEP_LABELS.union(FILING_LABELS)

_TAG = regex(r"(?m)^- \*\*Namesake\*\*: ([0-9a-f]{6})[ \t]*$")
_ORIGIN = regex(r"(?m)^ *- \*\*Imported from\*\*: .*\(([0-9a-f]{10})\) *$")


def file_id(level: str, source_file: str) -> str:
    """Return the id of an entry that is a whole file."""
    return _digest(level, source_file, "")


def entry_id(level: str, source_file: str, date: str | None, title: str, prose: str) -> str:
    """Return the id of a section, a bullet or a row. Namesakes share it until `made_unique`."""
    return _digest(level, source_file, f"{date} {key(title) or title}", *_TAG.findall(prose)[-1:])


def with_tag(text: str) -> str:
    """Return the entry's text with a field that gives it another id.

    The tag comes from the text and not from a count, so that two branches do not pick the same one.
    """
    last_line = text.rpartition("\n")[2]
    gap = "\n" if fields.is_field(last_line) else "\n\n"
    return f"{text}{gap}- **Namesake**: {_digest(text)[:6]}"


def made_unique(found: Iterable[Entry]) -> list[Entry]:
    """Tell untagged namesakes apart by their content, since archiving and merging change their order."""
    entries = [e._replace(id=_digest(e.id, Shape.LOOSE)) if e.shape == Shape.LOOSE else e for e in found]
    counts = Counter(entry.id for entry in entries)
    seen: Counter[str] = Counter()
    for position, entry in enumerate(entries):
        if counts[entry.id] > 1:
            mark = _content_digest(entry)
            seen[mark] += 1
            entries[position] = entry._replace(id=_digest(mark, str(seen[mark])), shared_id=entry.id)
    return entries


def former_ids(entry: Entry) -> set[str]:
    """Return the ids that an entry may have had: alone, among namesakes, or as its whole file."""
    among_namesakes = _digest(_content_digest(entry), "1")
    return {entry.shared_id or entry.id, among_namesakes, file_id(entry.level, entry.source_file)}


def fingerprint(text: str) -> str:
    """Return a digest that is the same wherever an entry is filed, and under any level of heading."""
    return digest(*text.lstrip("#").split())[:10]


def origin_field(file_name: str, text: str) -> tuple[str, str]:
    """Return the field by which an imported entry names its original, with no path of this machine."""
    return "Imported from", f"{file_name} ({fingerprint(text)})"


def copied_from(text: str) -> str | None:
    """Return the fingerprint of the original, if the entry was imported."""
    marks = _ORIGIN.findall(text)
    return marks[-1] if marks else None


def _digest(*parts: str) -> str:
    return sha256("\0".join(parts).encode("utf-8", "replace"))[:10]


def _content_digest(entry: Entry) -> str:
    body = entry.body
    if entry.shape == Shape.ROW:
        body = fields.without_row_notes(body, UPKEEP_LABELS)
    said = fields.content(body, _LEFT_OUT, _FIELD_LABELS)
    return _digest(entry.shared_id or entry.id, key(ARCHIVED.sub("", said)))
