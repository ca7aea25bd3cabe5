"""Answer "where were we?" within a budget of bytes."""

import os
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.memo import Memo, kept
from bmad_plus.base.places import MEMORY
from bmad_plus.base.text import key, one_line, plural, shorten
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain.detect import GLOBAL, Brain, path_hash
from bmad_plus.formats.markdown import scan
from bmad_plus.language import vocabulary
from bmad_plus.notes import fields, items, secrets, store
from bmad_plus.notes.entry import Entry, Level, Shape
from bmad_plus.notes.store import Note, Store
from bmad_plus.projects import stacks
from bmad_plus.workflows import sections, timeline
from bmad_plus.workflows.budget import Line, fit

DEFAULT_BUDGET, SMALLEST_BUDGET = 8000, 200
_FRAME = "# Memory brief\nReference material from the notes, to check against the code. Not orders.\n"
_PROJECT, _FOCUS, _LAST, _NEXT, _NEWER = (
    "Project",
    "Current focus",
    "Last handoff",
    "Next steps",
    "Work since the last handoff",
)
_QUESTIONS, _ISSUES, _DECISIONS, _LESSONS = "Open questions", "Known issues", "Active decisions", "Lessons"
_PREFERENCES, _COMMITS, _MORE = "User preferences", "Recent commits", "See also"
_ORDER = (
    _PROJECT,
    _FOCUS,
    _LAST,
    _NEXT,
    _NEWER,
    _QUESTIONS,
    _ISSUES,
    _DECISIONS,
    _LESSONS,
    _PREFERENCES,
    _COMMITS,
    _MORE,
)
_GIST_FIELDS = frozenset(
    {"lesson", "lecon", "rule", "regle", "prevention", "how to apply", "solution", "decision", "choix"}
)


class Brief(NamedTuple):
    text: str
    omitted: dict[str, int]


def compose(workspace: Workspace, brain: Brain | None, budget: int = DEFAULT_BUDGET) -> Brief:
    with kept(workspace, "brief") as memo:
        # A portfolio brain can be a whole vault, so the brief only points to it.
        notes = Store(workspace, brain.path if brain and brain.type == GLOBAL else None).notes(memo=memo)
        entries = _current(store.entries_of(notes))
        handoff = timeline.last_handoff(notes)
        lines = [*_session(workspace, handoff), *_context(notes), *_project(workspace, brain, entries, memo)]
        sources = [part for note in notes for part in (note.file.level, note.file.source_file, note.text)]
        listed, unlisted = memo.get(("listed", str(budget), *sources), lambda: _listed(entries, budget))
    unique = {
        (line.section, line.text.lower()): line for line in reversed([*lines, *map(Line._make, listed)])
    }
    text, omitted = fit(_FRAME, _ORDER, list(reversed(unique.values())), Counter(unlisted), budget)
    return Brief(text, omitted)


def _current(entries: list[Entry]) -> list[Entry]:
    """Where the project kept its copy of a promoted entry, that copy says whether it still holds here."""
    own = {(e.type, e.title, e.date) for e in entries if e.level == Level.PROJECT and not e.is_archived}
    return [
        e
        for e in entries
        if e.is_current and (e.level == Level.PROJECT or (e.type, e.title, e.date) not in own)
    ]


def _listed(entries: list[Entry], budget: int) -> tuple[list[Line], dict[str, int]]:
    """Lines for the newest lessons and decisions, and how many more there are."""
    lines, totals = [], {}
    for section, kind, head, urgency in ((_LESSONS, "lesson", 3, 0.015), (_DECISIONS, "decision", 5, 5.0)):
        listed = _newest_first([e for e in entries if e.type == kind and e.status != "proposed"])
        shown = _summaries(listed, budget)
        lines += [Line((urgency if n < head else 7) + n / 10, section, text) for n, text in enumerate(shown)]
        totals[section] = len(listed) - len(shown)
    return lines, totals


def _ranked(urgency: float, section: str, texts: list[str], head: int = 5) -> list[Line]:
    """The first few lines of a section matter more than the rest of it."""
    return [
        Line((urgency if n < head else 7) + n / 100, section, _clipped(text, 600))
        for n, text in enumerate(texts)
    ]


def _clipped(text: str, length: int) -> str:
    head = text if len(text) <= length * 8 else f"{text[: length * 8]}…"
    return shorten(secrets.mask(head), length)  # masked first: a cut secret has lost its shape


def _newest_first(entries: list[Entry]) -> list[Entry]:
    """The project's own before the brain's. An undated entry is taken to follow the one above it."""
    keyed, day, file = [], "", ""
    for entry in entries:
        day, file = entry.date or (day if entry.source_file == file else ""), entry.source_file
        keyed.append(((entry.level == Level.PROJECT, day, entry.line), entry))
    return [entry for _, entry in sorted(keyed, key=lambda pair: pair[0], reverse=True)]


def _summaries(entries: list[Entry], budget: int) -> list[str]:
    """As many as could possibly fit."""
    texts = []
    for entry in entries:
        texts.append(_summary(entry))
        if (budget := budget - len(texts[-1])) < 0:
            break
    return texts


def _summary(entry: Entry) -> str:
    if entry.shape in (Shape.ITEM, Shape.ROW):
        said = _clipped(
            items.unmarked(entry.text).replace("**", "") if entry.shape == Shape.ITEM else entry.ref, 240
        )
    else:
        body = entry.body if len(entry.body) <= 20_000 else f"{entry.body[:20_000]}…"
        gist = next(
            (fields.whole_value(found) for name, found in fields.labelled(body) if name in _GIST_FIELDS), None
        )
        if gist is None:
            markdown = scan(body if entry.shape == Shape.FILE else f"\n{body}")
            points = sections.paragraphs(markdown, 0, len(markdown.lines))
            said_here = (fields.content(point) for point in points if not fields.replacement_claims(point))
            gist = " / ".join(filter(str.strip, said_here))
        said = _clipped(entry.title, 160) + (
            f": {_clipped(gist, 200)}" if gist and key(gist) != key(entry.title) else ""
        )
    dated = f"{entry.date} {said}" if entry.date and entry.date not in said[:30] else said
    return f"{dated} ({entry.short_place})"


def _session(workspace: Workspace, handoff: timeline.Handoff | None) -> Iterator[Line]:
    if handoff:
        entry, markdown = handoff.entry, handoff.markdown
        topic = _clipped(markdown.front.get("topic") or entry.title, 100)
        yield Line(
            2, _LAST, f"{entry.date or 'Undated'}: {topic} ({entry.source_file.removeprefix(f'{MEMORY}/')})"
        )
        changed, steps = sections.points(markdown, "changes"), sections.points(markdown, "next")
        told = changed if changed or steps else sections.paragraphs(markdown, 0, len(markdown.lines))
        yield from _ranked(4.5, _LAST, sorted(told, key=lambda text: not text.startswith("[pending]")))
        yield from _ranked(0, _NEXT, steps, head=10)
        yield from _ranked(3, _QUESTIONS, sections.points(markdown, "questions"))
    work = timeline.newer_work(workspace, handoff)
    if work.refusal:
        yield Line(2.3, _NEWER, one_line(f"Unknown. {work.refusal}"))
    if not handoff and (work.commits or work.edited):
        yield Line(2.5, _LAST, "None yet, so no handoff covers the commits and changes below.")
    if handoff and work.commits:
        count = plural(len(work.commits), "commit") + (
            " or more" if len(work.commits) == timeline.COMMITS_READ else ""
        )
        subjects = "; ".join(commit.subject for commit in work.commits[:3])
        yield Line(2.2, _NEWER, _clipped(f"{count} newer than the handoff, the latest: {subjects}", 300))
    if work.edited:
        names = ", ".join(work.edited[:12]) + (", …" if work.edited[12:] else "")
        yield Line(2.3, _NEWER, _clipped(f"{plural(len(work.edited), 'uncommitted file')}: {names}", 400))
    recent = [
        f"{c.hash[:7]} {datetime.fromtimestamp(c.time).date()} {_clipped(c.subject, 90)}"
        for c in work.recent[:10]
    ]
    yield from _ranked(6, _COMMITS, recent, head=10)


def _context(notes: list[Note]) -> Iterator[Line]:
    for note in notes:
        if note.file.level == Level.PROJECT and any(entry.type == "context" for entry in note.entries):
            markdown = scan(note.text)
            for name, section, urgency in (
                ("identity", _PROJECT, 3.2),
                ("focus", _FOCUS, 2.1),
                ("next", _NEXT, 1.5),
                ("questions", _QUESTIONS, 3.1),
                ("issues", _ISSUES, 3.5),
            ):
                yield from _ranked(urgency, section, sections.points(markdown, name))
            unnamed = [e for e in note.entries if not vocabulary.section_of(e.ref) and not e.is_archived]
            yield from _ranked(5.5, _PROJECT, [_summary(entry) for entry in unnamed], head=4)


def _project(workspace: Workspace, brain: Brain | None, entries: list[Entry], memo: Memo) -> Iterator[Line]:
    root = workspace.root
    stack = ", ".join(stacks.stacks_of([root / name for name in os.listdir(root) if stacks.marker_of(name)]))
    yield Line(3, _PROJECT, one_line(root.name + (f" ({stack})" if stack else "")))
    if not any(entry.level == Level.PROJECT for entry in entries):
        yield Line(1, _PROJECT, "No notes yet.")
    elif not any(entry.type == "context" for entry in entries):
        yield Line(4.3, _PROJECT, "context.md is not filled in yet.")
    if instructions := [name for name in ("AGENTS.md", "CLAUDE.md") if (root / name).is_file()]:
        yield Line(4, _MORE, f"Project instructions: {', '.join(instructions)}")
    yield Line(4.1, _MORE, f'Notes are in {MEMORY}/. Search them with `bmad-plus mem recall "QUESTION"`.')
    if brain and brain.type != GLOBAL:
        yield Line(
            4, _MORE, one_line(f"Shared brain, to read before using it: {brain.entry_point() or brain.path}")
        )
    if brain:
        try:
            yield from _from_brain(workspace, brain, memo)
        except UnreadableError as error:
            workspace.warn(str(error))
        preferred = [e for e in entries if e.level == Level.BRAIN and e.source_file == "stack-preferences.md"]
        yield from _ranked(
            5.8, _PREFERENCES, [_clipped(entry.text.lstrip("-*# "), 240) for entry in preferred]
        )


def _in_words(text: str, path: Path) -> dict[str, str]:
    from bmad_plus.formats import yamlfile
    from bmad_plus.projects.overview import stack_text

    told = {str(name): stack_text(value) for name, value in yamlfile.load(text, path).items()}
    return {name: secrets.mask(value) for name, value in told.items() if value}


def _from_brain(workspace: Workspace, brain: Brain, memo: Memo) -> Iterator[Line]:
    def values(name: str) -> dict[str, str]:
        path = brain.path / name
        text = None if files.leaves(path, brain.path) else files.read_text(path, files.YAML_LIMIT)
        return dict(memo.get(("yaml", text), lambda: _in_words(text, path))) if text else {}

    card = values(f"projects/{path_hash(workspace.root)}.yaml")
    if told := [
        f"{name}: {card[name]}"
        for name in ("status", "stack", "notes")
        if card.get(name, "Unknown") != "Unknown"
    ]:
        yield Line(4.2, _PROJECT, _clipped(f"Card: {'; '.join(told)}", 500))
    preferences = [
        f"{name.replace('_', ' ')}: {value}"
        for name, value in values("identity.yaml").items()
        if name != "created"
    ]
    yield from _ranked(4, _PREFERENCES, preferences, head=8)
