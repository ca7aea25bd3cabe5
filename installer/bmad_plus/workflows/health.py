"""The health of the notes: what each file holds, and what needs a look."""

import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import date, datetime
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.memo import Memo, kept
from bmad_plus.base.places import MANIFEST, MEMORY
from bmad_plus.base.text import inline, plural, shorten
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain.detect import GLOBAL, Brain
from bmad_plus.formats.markdown import CODE, CONFLICT_MARKER, scan
from bmad_plus.notes import secrets, store
from bmad_plus.notes.entry import Entry, Level
from bmad_plus.notes.store import Note, Store
from bmad_plus.workflows import references, timeline

ERROR, ADVICE = "error", "advice"
_EXPECTED = ("decisions.md", "lessons.md", "patterns.md", "context.md")
_MISSING = "The file is missing."
_REVIEW_AFTER_DAYS = 90
_LARGE_FILE = 256 * files.KIB
_COMMITS_BEHIND, _DAYS_BEHIND = 10, 14


class Finding(NamedTuple):
    severity: str
    check: str
    level: str
    file: str
    line: int
    message: str
    remedy: str

    @property
    def place(self) -> str:
        return f"{'brain:' if self.level == Level.BRAIN else ''}{inline(self.file)}:{self.line}"


class FileSummary(NamedTuple):
    level: str
    file: str
    entries: int
    archived: int
    updated: str


class Health(NamedTuple):
    brain: Brain | None
    files: list[FileSummary]
    findings: list[Finding]

    @property
    def errors(self) -> int:
        return sum(finding.severity == ERROR for finding in self.findings)

    def as_json(self) -> dict[str, Any]:
        return {
            "brain": self.brain and self.brain.as_json(),
            "files": [summary._asdict() for summary in self.files],
            "findings": [finding._asdict() for finding in self.findings],
            "errors": self.errors,
        }


def examine(workspace: Workspace, brain: Brain | None) -> Health:
    notes_store = Store(workspace, brain and brain.path)
    troubles: list[store.Trouble] = []
    with kept(workspace, "status") as memo:
        notes = notes_store.notes(troubles.append, memo=memo)
        entries = store.entries_of(notes)
        findings = [*map(_from_trouble, troubles), *_missing(workspace), *_identity(brain, memo)]
        findings += _missing_skills(workspace)
        sources = [(note.file.level, note.file.source_file, note.text) for note in notes]
        for note, source in zip(notes, sources, strict=True):
            findings += _remembered(memo, ("file", *source), partial(_in_file, note))
        findings += _remembered(memo, ("repeated", *chain(*sources)), partial(_repeated, entries))
    findings += [*_aged(entries, workspace.today), *_behind(workspace, notes)]
    for entry, line, target in references.dead(notes_store, entries):
        message = f"{shorten(secrets.mask(target), 100)} does not exist."
        findings.append(
            _about(entry, "dead link", message, "Correct it, or archive the entry.")._replace(line=line)
        )
    findings.sort(
        key=lambda finding: (
            finding.severity != ERROR,
            finding.level != Level.PROJECT,
            finding.file,
            finding.line,
        )
    )
    return Health(brain, [_summary(note) for note in notes], findings)


def _remembered(memo: Memo, inputs: tuple[str, ...], check: Callable[[], Iterator[Finding]]) -> list[Finding]:
    return [Finding(*row) for row in memo.get(inputs, lambda: list(check()))]


def _from_trouble(trouble: store.Trouble) -> Finding:
    severity, check = (ERROR, "unreadable") if trouble.is_skipped else (ADVICE, "encoding")
    return Finding(
        severity,
        check,
        trouble.level,
        trouble.source_file,
        1,
        trouble.message,
        trouble.remedy or "Mend it or move it away.",
    )


def _summary(note: Note) -> FileSummary:
    """The last update is the newest entry's date, since a clone resets file times."""
    saved = datetime.fromtimestamp(max(note.file.info.st_mtime, 0)).date().isoformat()
    updated = max((entry.date for entry in note.entries if entry.date), default=saved)
    archived = sum(entry.is_archived for entry in note.entries)
    return FileSummary(
        note.file.level, note.file.source_file, len(note.entries) - archived, archived, updated
    )


def by_folder(summaries: list[FileSummary]) -> list[FileSummary]:
    """One summary for a whole folder, such as sessions/."""
    groups = defaultdict(list)
    for summary in summaries:
        name = summary.file.removeprefix(f"{MEMORY}/")
        groups[summary.level, name.partition("/")[0] + "/" * ("/" in name)].append(summary)
    return [
        FileSummary(
            level,
            name,
            sum(summary.entries for summary in group),
            sum(summary.archived for summary in group),
            max(summary.updated for summary in group),
        )
        for (level, name), group in groups.items()
    ]


def _about(entry: Entry, check: str, message: str, remedy: str) -> Finding:
    return Finding(ADVICE, check, entry.level, entry.source_file, entry.line, message, remedy)


def _title(entry: Entry) -> str:
    return f'"{shorten(secrets.masked(entry).title, 60)}"'


def _missing(workspace: Workspace) -> Iterator[Finding]:
    for name in _EXPECTED:
        if not os.path.lexists(workspace.memory / name):
            command = "memory handoff" if name == "context.md" else f"memory add {name.removesuffix('s.md')}"
            remedy = f"Restore it from git, or let `bmad-plus {command}` start a new one."
            yield Finding(ADVICE, "missing", Level.PROJECT, f"{MEMORY}/{name}", 1, _MISSING, remedy)


def _missing_skills(workspace: Workspace) -> Iterator[Finding]:
    """Without its skill, an assistant stops keeping the notes."""
    try:
        manifest = files.read_json(workspace.root / MANIFEST, files.NOTE_LIMIT) or {}
    except UnreadableError as error:
        yield Finding(ADVICE, "skill", Level.PROJECT, MANIFEST, 1, str(error), "Run `bmad-plus doctor`.")
        return
    for part in ("files", "links"):
        for name in manifest[part] if isinstance(manifest.get(part), dict) else ():
            if "/skills/" in name and not os.path.exists(workspace.root / name):
                message = "This part of the skill is missing."
                yield Finding(ADVICE, "skill", Level.PROJECT, name, 1, message, "Run `bmad-plus update`.")


def _identity(brain: Brain | None, memo: Memo) -> Iterator[Finding]:
    if brain is None or brain.type != GLOBAL:
        return
    name = "identity.yaml"
    try:
        text = files.read_text(brain.path / name, files.YAML_LIMIT)
    except UnreadableError as error:
        yield Finding(ERROR, "unreadable", Level.BRAIN, name, 1, str(error), "Mend it by hand.")
        return
    if text is None:
        yield Finding(ADVICE, "missing", Level.BRAIN, name, 1, _MISSING, "Run `bmad-plus brain link`.")
    elif problem := memo.get(("identity", text), lambda: _yaml_problem(text, name)):
        yield Finding(ERROR, "malformed", Level.BRAIN, name, 1, problem, "Mend it by hand.")


def _yaml_problem(text: str, name: str) -> str | None:
    from bmad_plus.formats import yamlfile

    try:
        yamlfile.load(text, name)
    except UnreadableError as error:
        return secrets.mask(str(error))
    return None


def _in_file(note: Note) -> Iterator[Finding]:
    def at(line: int, severity: str, check: str, message: str, remedy: str) -> Finding:
        return Finding(severity, check, note.file.level, note.file.source_file, line, message, remedy)

    markdown = scan(note.text)
    if "<<<<<<<" in note.text or ">>>>>>>" in note.text:
        marked = [
            n
            for n, line in enumerate(markdown.lines)
            if CONFLICT_MARKER.match(line) and markdown.kinds[n] != CODE
        ]
        for number in [n for n in marked if markdown.lines[n][0] == "<"] or marked[:1]:
            yield at(
                number + 1,
                ERROR,
                "conflict",
                "Git conflict markers.",
                "Keep what both sides say, and remove the markers.",
            )
    if found := secrets.find(note.text):
        breaks = [newline.start() for newline in re.finditer(r"\r\n?|\n", note.text)]
        for secret in found:
            remedy = "Remove it, and revoke it if it was ever committed."
            yield at(
                bisect_right(breaks, secret.start) + 1,
                ERROR,
                "secret",
                f"A likely secret ({secret.kind}).",
                remedy,
            )
    for number in markdown.unclosed[:3]:
        yield at(number + 1, ERROR, "malformed", "A code fence or comment is never closed.", "Close it.")
    if markdown.body_start and markdown.lines[0].startswith("---"):
        if problem := _yaml_problem("".join(markdown.lines[1 : markdown.body_start - 1]), "The front matter"):
            yield at(1, ADVICE, "malformed", problem, "Mend it; values that hold ': ' need quotes.")
    elif re.match(r"---\s+[\w-]+:", note.text):
        message = f"The front matter is not closed within {files.describe_size(files.YAML_LIMIT)}."
        yield at(1, ERROR, "malformed", message, "End it with a line of ---.")
    if note.file.info.st_size > _LARGE_FILE:
        message = f"At {files.describe_size(note.file.info.st_size)}, it is too long to read whole."
        yield at(1, ADVICE, "oversized", message, "Move older entries to another file in the same folder.")


def _aged(entries: list[Entry], today: date) -> Iterator[Finding]:
    for entry in entries:
        days = (today - date.fromisoformat(entry.date)).days if entry.date else 0
        if entry.type == "decision" and entry.status == "active" and days > _REVIEW_AFTER_DAYS:
            remedy = "Check that it still holds; if not, supersede or archive it."
            yield _about(entry, "old decision", f"{_title(entry)} has been active for {days} days.", remedy)


def _repeated(entries: list[Entry]) -> Iterator[Finding]:
    from bmad_plus.workflows import similar

    alike = list(similar.pairs(similar.profiles(entries), lambda first, second: first.level == second.level))
    for keeper, *copies in similar.duplicate_groups(alike):
        remedy = (
            "Run `bmad-plus memory consolidate`."
            if keeper.level == Level.PROJECT
            else "Archive one of them by hand."
        )
        yield from (
            _about(copy, "duplicate", f"{_title(copy)} duplicates {keeper.place}.", remedy) for copy in copies
        )
    dated = (
        (a.entry, b.entry) for a, b, _ in alike if a.entry.type == "lesson" and a.entry.date and b.entry.date
    )
    ordered = (
        sorted(pair, key=lambda entry: entry.date or "") for pair in dated if pair[0].date != pair[1].date
    )
    for later, first in {later: first for first, later in ordered}.items():
        message = f"{_title(later)} recurs: it was learned on {first.date} too ({first.place})."
        yield _about(later, "recurring lesson", message, "Enforce it with a test, or put it in AGENTS.md.")


def _behind(workspace: Workspace, notes: list[Note]) -> Iterator[Finding]:
    handoff = timeline.last_handoff(notes)
    commits = (
        timeline.uncovered_commits(workspace, timeline.recent_commits(workspace), handoff) if handoff else []
    )
    if handoff and commits:
        days = (commits[0].time - handoff.written_at) // 86400
        if len(commits) >= _COMMITS_BEHIND or days >= _DAYS_BEHIND:
            message = f"The last handoff is {plural(len(commits), 'commit')} behind."
            yield _about(handoff.entry, "old handoff", message, "Write one with `bmad-plus memory handoff`.")
