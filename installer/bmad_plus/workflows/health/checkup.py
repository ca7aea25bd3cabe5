"""The health of the notes: what each file holds, and what needs a look."""

import os
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime
from typing import NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.places import MANIFEST, MEMORY
from bmad_plus.base.text import digest, plural, shorten
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect
from bmad_plus.brain.detect import GLOBAL, Brain
from bmad_plus.catalogue import overviews, paths, remembered
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.listing import TroubleKind
from bmad_plus.catalogue.overviews import FileFacts, Headline
from bmad_plus.catalogue.sources import is_own
from bmad_plus.notes import marks
from bmad_plus.notes.entry import Entry, Level, NoteType, Status
from bmad_plus.workflows.repeats import duplicates
from bmad_plus.workflows.health import references
from bmad_plus.workflows import timeline
from bmad_plus.workflows.code import anchors
from bmad_plus.workflows.health.findings import Check
from bmad_plus.workflows.health.findings import Finding
from bmad_plus.workflows.health.findings import Severity

_STARTED_BY = {
    "decisions.md": "memory add decision",
    "lessons.md": "memory add lesson",
    "patterns.md": "memory add pattern",
    "context.md": "memory handoff",
}
_IS_MISSING = "The file is missing."
REVIEW_AFTER_DAYS = 90
_LARGE_FILE = 256 * files.KIB
_COMMITS_BEHIND, _DAYS_BEHIND = 10, 14
_DAY_SECONDS = 86_400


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
        return sum(finding.severity == Severity.ERROR for finding in self.findings)


def examine(catalogue: Catalogue, brain: Brain | None) -> Health:
    return catalogue.steadily(lambda: _examine(catalogue, brain))


def _examine(catalogue: Catalogue, brain: Brain | None) -> Health:
    found = overviews.readable_files(catalogue)
    drifted = [entry for entry in anchors.attach(catalogue, paths.naming_any(catalogue)) if entry.drift]
    findings = [
        *_troubles(catalogue),
        *_missing_notes(catalogue.workspace),
        *_missing_skills(catalogue.workspace),
        *_in_brain(catalogue, brain),
        *_in_files(catalogue, found),
        *_repeated(catalogue),
        *_aged(catalogue),
        *map(_drift, drifted),
        *_behind(catalogue),
        *_dead_links(catalogue, drifted),
    ]
    findings.sort(key=lambda f: (f.severity != Severity.ERROR, f.level != Level.PROJECT, f.file, f.line))
    return Health(brain, list(map(_summary, found)), findings)


def _summary(file: FileFacts) -> FileSummary:
    """The last update is the newest entry's date, since a clone resets file times."""
    updated = file.newest or datetime.fromtimestamp(max(file.saved_at, 0)).date().isoformat()
    return FileSummary(file.level, file.name, file.entries - file.archived, file.archived, updated)


def by_folder(summaries: list[FileSummary]) -> list[FileSummary]:
    """One summary for a whole folder, such as sessions/."""
    groups = defaultdict(list)
    for summary in summaries:
        groups[summary.level, _folder_of(summary)].append(summary)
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


def _folder_of(summary: FileSummary) -> str:
    if summary.level == Level.PROJECT and not is_own(summary.file):
        folder = summary.file.rpartition("/")[0]
        return f"{folder}/" if folder else summary.file
    first, slash, _ = summary.file.removeprefix(f"{MEMORY}/").partition("/")
    return first + slash


def _advice(entry: Entry | Headline, check: Check, message: str, remedy: str) -> Finding:
    return Finding(
        Severity.ADVICE, check, entry.level, entry.source_file, entry.line, message, remedy, entry.id
    )


def _title(entry: Entry | Headline) -> str:
    return f'"{shorten(entry.title, 60)}"'


def _troubles(catalogue: Catalogue) -> Iterator[Finding]:
    for level, file, message, remedy, kind in catalogue.troubles():
        severity = Severity.ADVICE if kind in (TroubleKind.ENCODING, TroubleKind.MISSING) else Severity.ERROR
        yield Finding(severity, Check(kind), level, file, 1, message, remedy or "Mend it by hand.")


def _missing_notes(workspace: Workspace) -> Iterator[Finding]:
    for name, command in _STARTED_BY.items():
        if not os.path.lexists(workspace.memory / name):
            remedy = f"Restore it from git, or let `bmad-plus {command}` start a new one."
            yield Finding(
                Severity.ADVICE, Check.MISSING, Level.PROJECT, f"{MEMORY}/{name}", 1, _IS_MISSING, remedy
            )


def _missing_skills(workspace: Workspace) -> Iterator[Finding]:
    """Without its skill, an assistant stops keeping the notes."""

    def about(name: str, message: str, command: str) -> Finding:
        return Finding(
            Severity.ADVICE, Check.SKILL, Level.PROJECT, name, 1, message, f"Run `bmad-plus {command}`."
        )

    try:
        manifest = files.read_json(workspace.root / MANIFEST, files.NOTE_LIMIT) or {}
    except UnreadableError as error:
        yield about(MANIFEST, str(error), "doctor")
        return
    for installed in (manifest.get("files"), manifest.get("links")):
        for name in installed if isinstance(installed, dict) else ():
            if "/skills/" in name and not os.path.exists(workspace.root / name):
                yield about(name, "This part of the skill is missing.", "update")


def _in_brain(catalogue: Catalogue, brain: Brain | None) -> Iterator[Finding]:
    if trouble := detect.trouble(catalogue.workspace):
        yield Finding(
            Severity.ADVICE,
            Check.BRAIN,
            Level.PROJECT,
            detect.LINK,
            1,
            trouble,
            "See `bmad-plus brain show`.",
        )
    if brain is None or brain.type != GLOBAL:
        return
    name = "identity.yaml"
    try:
        text = files.read_text(brain.path / name, files.YAML_LIMIT)
    except UnreadableError as error:
        yield Finding(Severity.ERROR, Check.UNREADABLE, Level.BRAIN, name, 1, str(error), "Mend it by hand.")
        return

    def problem_in_it() -> str | None:
        from bmad_plus.workflows.health import flaws

        return flaws.yaml_problem(text or "", name)

    if text is None:
        yield Finding(
            Severity.ADVICE, Check.MISSING, Level.BRAIN, name, 1, _IS_MISSING, "Run `bmad-plus brain link`."
        )
    elif problem := remembered.one(catalogue, "identity's problem", digest(text), problem_in_it):
        yield Finding(Severity.ERROR, Check.MALFORMED, Level.BRAIN, name, 1, problem, "Mend it by hand.")


def _in_files(catalogue: Catalogue, found: list[FileFacts]) -> Iterator[Finding]:
    by_name = {f"{file.level} {file.name}": file for file in found}

    def flaws_of(name: str) -> object:
        from bmad_plus.workflows.health import flaws

        return flaws.find(catalogue.unmasked_text(by_name[name].level, by_name[name].name))

    digests = {name: file.digest for name, file in by_name.items()}
    for name, listed in remembered.each(catalogue, "flaws", digests, flaws_of).items():
        file = by_name[name]
        for line, severity, check, message, remedy in listed:
            yield Finding(Severity(severity), Check(check), file.level, file.name, line, message, remedy)
        if file.size > _LARGE_FILE:
            message = f"At {files.describe_size(file.size)}, it is too long to read whole."
            remedy = "Move older entries to another file in the same folder."
            yield Finding(Severity.ADVICE, Check.OVERSIZED, file.level, file.name, 1, message, remedy)


def _aged(catalogue: Catalogue) -> Iterator[Finding]:
    today = catalogue.workspace.today
    for entry in overviews.current_headings(catalogue, NoteType.DECISION):
        is_foreign = entry.level == Level.PROJECT and not is_own(entry.source_file)
        if entry.status != Status.ACTIVE or is_foreign or not entry.date:
            continue
        last_looked_at = max(entry.date, entry.reviewed or "")
        if (today - date.fromisoformat(last_looked_at)).days > REVIEW_AFTER_DAYS:
            days = (today - date.fromisoformat(entry.date)).days
            message = f"{_title(entry)} has been active for {days} days."
            yield _advice(entry, Check.OLD_DECISION, message, _way_to_review(entry))


def _drift(entry: Entry) -> Finding:
    message = f"{_title(entry)} may be out of date: {'; '.join(entry.drift)}."
    return _advice(entry, Check.DRIFT, message, _way_to_review(entry))


def _way_to_review(entry: Entry | Headline) -> str:
    if entry.level == Level.PROJECT and is_own(entry.source_file):
        confirm = f"bmad-plus memory confirm {entry.id}"
        return f"If it still holds, run `{confirm}`. If not, edit, supersede or archive it."
    return "If it still holds, add a line `Reviewed: YYYY-MM-DD` to it by hand. If not, correct it."


def _repeated(catalogue: Catalogue) -> Iterator[Finding]:
    repeats = duplicates.find(catalogue)
    for keeper, *copies in repeats.groups:
        for copy in copies:
            remedy = (
                "Run `bmad-plus memory consolidate`."
                if is_own(copy.source_file)
                else "Remove one of them by hand."
            )
            yield _advice(copy, Check.DUPLICATE, f"{_title(copy)} duplicates {keeper.place}.", remedy)
    first_learned = {}
    for pair in repeats.alike:
        first, later = sorted(pair, key=lambda entry: entry.date or "")
        if first.type == NoteType.LESSON and first.date and first.date != later.date:
            first_learned[later] = first
    for later, first in first_learned.items():
        message = f"{_title(later)} recurs: it was learned on {first.date} too ({first.place})."
        yield _advice(
            later, Check.RECURRING_LESSON, message, "Enforce it with a test, or put it in AGENTS.md."
        )


def _behind(catalogue: Catalogue) -> Iterator[Finding]:
    workspace, handoff = catalogue.workspace, timeline.last_handoff(catalogue)
    if handoff is None:
        return
    commits = timeline.uncovered_commits(workspace, timeline.recent_commits(workspace), handoff)
    days = (commits[0].time - handoff.written_at) // _DAY_SECONDS if commits else 0
    if len(commits) >= _COMMITS_BEHIND or days >= _DAYS_BEHIND:
        message = f"The last handoff is {plural(len(commits), 'commit')} behind."
        yield _advice(handoff.entry, Check.OLD_HANDOFF, message, "Write one with `bmad-plus memory handoff`.")


def _dead_links(catalogue: Catalogue, drifted: list[Entry]) -> Iterator[Finding]:
    # A path of the Files field that is reported as drift is not reported twice.
    reported = {
        (entry.id, path)
        for entry in drifted
        for path in marks.of(entry.text).files
        if any(path in reason for reason in entry.drift)
    }
    for entry, mention in references.dead(catalogue):
        if (entry.id, marks.plain_path(mention.target)) in reported:
            continue
        remedy = "Correct it by hand."
        if entry.level == Level.PROJECT and is_own(entry.source_file):
            remedy = f"Correct it with `bmad-plus memory edit {entry.id}`, or archive the entry."
        message = f"{shorten(mention.written, 100)} does not exist."
        finding = _advice(entry, Check.DEAD_LINK, message, remedy)
        yield finding._replace(line=entry.line + mention.offset)
