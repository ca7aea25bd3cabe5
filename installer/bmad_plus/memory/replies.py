"""Results as the JSON that the command line and the MCP server share. The keys are public."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from bmad_plus.guards import rule
from bmad_plus.notes.entry import Entry, NoteType

if TYPE_CHECKING:
    from bmad_plus.memory.add import Added
    from bmad_plus.memory.consolidate import Proposal
    from bmad_plus.memory.edit import Edited
    from bmad_plus.memory.importing import Copy, Import
    from bmad_plus.memory.learn import Batch
    from bmad_plus.memory.manage_sources import Described
    from bmad_plus.memory.redact.plan import Redaction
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
    described = entry(result.entry)
    described |= {
        "score": float(f"{result.score:.6g}"),
        "excerpt": result.excerpt,
        "replacedBy": result.entry.replaced_by,
        "byMeaningAlone": result.is_by_meaning_alone,
    }
    if result.evidence:
        described["evidence"] = result.evidence
    if result.event:
        described["event"] = result.event
    return described


def remark(found: Answer) -> str | None:
    """Return what a reader must know besides the results."""
    fallback = found.why_not_hybrid and f"This search went by words alone. {found.why_not_hybrid}"
    return " ".join(filter(None, (_remark_on_words(found), fallback))) or None


def _remark_on_words(found: Answer) -> str | None:
    if found.results:
        mended = (
            f"No note has '{word}', so it was read as '{near}'." for word, near in found.corrections.items()
        )
        return " ".join(mended) or None
    if found.has_notes:
        return "No match. Try other words, in the language of the notes."
    return "No notes yet. `bmad-plus memory add` writes the first."


def added(result: Added) -> Json:
    return {
        "entry": entry(result.entry),
        "added": result.is_new,
        "similar": [
            {"id": e.id, "ref": e.ref, "sourceFile": e.source_file, "line": e.line}
            | {"replaceWith": result.command_to_replace(e)}
            for e, _ in result.similar
        ],
        "advice": result.guard_advice,
        "superseded": result.superseded and result.superseded.id,
        "trial": result.trial and result.trial._asdict(),
    }


def batch(found: Batch) -> Json:
    return {"prompts": [prompt._asdict() for prompt in found.prompts], "remaining": found.remaining}


def edited(result: Edited) -> Json:
    return {
        "entry": entry(result.entry),
        "edited": result.is_changed,
        "previousId": result.previous.id,
        "earlierText": result.earlier_text,
        "trial": result.trial and result.trial._asdict(),
    }


def redaction(found: Redaction) -> Json:
    places = [
        {
            "path": place.shown,
            "kind": place.kind,
            "action": place.action,
            "lines": place.lines,
            "renamed": place.new_name is not None,
            "problem": place.problem or None,
        }
        for place in found.places
    ]
    return {"places": places, "lapsingReceipts": found.lapsing_receipts}


def health(report: Health) -> Json:
    return {
        "brain": report.brain and report.brain.as_json(),
        "files": [summary._asdict() for summary in report.files],
        "findings": [finding._asdict() for finding in report.findings],
        "errors": report.errors,
    }


def proposal(found: Proposal) -> Json:
    return {
        "id": found.id,
        "kind": found.kind,
        "summary": found.summary,
        "entries": list(map(entry, found.entries)),
    }


def sources(in_use: list[Described], suggested: list[Described]) -> Json:
    return {"sources": list(map(_source, in_use)), "suggested": list(map(_source, suggested))}


def _source(found: Described) -> Json:
    return {
        "path": str(found.path),
        "type": found.type,
        "entries": found.entries,
        "split": found.split,
        "outside": found.is_outside,
        "missing": found.is_missing,
    }


def imported(found: Import, written: list[Copy]) -> Json:
    return {
        "entries": [entry(copy.entry) | {"target": copy.target} for copy in found.copies],
        "imported": [copy.entry.id for copy in written],
        "present": [one.id for one in found.present],
        "refused": [one.id for one in found.with_secrets],
    }
