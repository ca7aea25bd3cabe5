"""What was read, as the JSON that the command line, MCP and the page share. The keys are public."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from bmad_plus.guards import rule
from bmad_plus.notes.entry import Entry, NoteType

if TYPE_CHECKING:
    from bmad_plus.memory.learn import Batch
    from bmad_plus.memory.manage_sources import Described
    from bmad_plus.memory.status.health import Health
    from bmad_plus.search.recall import Answer, Result

Json = dict[str, Any]


def entry(found: Entry) -> Json:
    return {
        "id": found.id,
        "kind": "event" if found.type == NoteType.EVENT else "note",
        "type": found.type,
        "level": found.level,
        "source": found.source_file.rpartition("/")[2],
        "sourceFile": found.source_file,
        "branch": found.indexed.branch,
        "line": found.line,
        "ref": found.ref,
        "text": found.text,
        "date": found.date,
        "status": found.status,
        "paths": list(found.code.paths),
        "pinned": found.indexed.is_pinned,
        "guard": rule.of_entry(found).rule or None,
        "drift": list(found.code.drift),
    }


def answer(found: Answer) -> Json:
    return {
        "ranking": "hybrid" if found.is_hybrid else "lexical",
        "unmatched": found.unmatched,
        "count": len(found.results),
        "results": list(map(_result, found.results)),
        "message": remark(found),
    }


def _result(result: Result) -> Json:
    optional = {"evidence": result.evidence, "event": result.event}
    return {
        **entry(result.entry),
        "score": float(f"{result.score:.6g}"),
        "excerpt": result.excerpt,
        "replacedBy": result.entry.replaced_by,
        "byMeaningAlone": result.is_by_meaning_alone,
        **{name: value for name, value in optional.items() if value},
    }


def remark(found: Answer) -> str | None:
    """Return what a reader must know besides the results."""
    if found.results:
        remarks = [
            f"No note has '{word}', so it was read as '{near}'." for word, near in found.corrections.items()
        ]
    elif found.has_notes:
        remarks = ["No match. Try other words, in the language of the notes."]
    else:
        remarks = ["No notes yet. `bmad-plus memory add` writes the first."]
    if found.why_not_hybrid:
        remarks.append(f"This search went by words alone. {found.why_not_hybrid}")
    return " ".join(remarks) or None


def batch(found: Batch) -> Json:
    return {"prompts": [prompt._asdict() for prompt in found.prompts], "remaining": found.remaining}


def health(report: Health) -> Json:
    return {
        "brain": report.brain and report.brain.as_json(),
        "files": [summary._asdict() for summary in report.files],
        "findings": [finding._asdict() for finding in report.findings],
        "errors": report.errors,
    }


def sources(in_use: list[Described], suggested: list[Described]) -> Json:
    return {"sources": list(map(_source, in_use)), "suggested": list(map(_source, suggested))}


def _source(found: Described) -> Json:
    facts = {"path": str(found.path), "type": found.type, "entries": found.entries, "split": found.split}
    return facts | {"outside": found.is_outside, "missing": found.is_missing}
