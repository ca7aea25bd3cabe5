"""Check whole files, sum up what each holds, and gather their findings with those on single entries."""

import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import accumulate, starmap
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files, git, installed, worktree
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import MANIFEST, MEMORY, is_own_file
from bmad_plus.base.text import digest_of_bytes, shorten, split_lines
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect
from bmad_plus.brain.detect import GLOBAL, Brain
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.memo import memo
from bmad_plus.catalogue.queries import FileFacts
from bmad_plus.formats.markdown import CODE, CONFLICT_MARKER, Markdown, scan
from bmad_plus.memory.memory import Memory
from bmad_plus.memory.status.entries import entry_findings
from bmad_plus.memory.status.findings import Check, Finding, Severity
from bmad_plus.notes.entry import Level
from bmad_plus.secrets import secrets
from bmad_plus.sources.listing import ProblemKind
from bmad_plus.sources.sources import SourceGroup

_STARTED_BY = {
    "decisions.md": "memory add decision",
    "lessons.md": "memory add lesson",
    "patterns.md": "memory add pattern",
    "context.md": "memory handoff",
}
_BY_HAND = "Mend it by hand."
_IS_MISSING = "The file is missing."
_LARGE_FILE = 256 * files.KIB
_UNCLOSED_SHOWN = 3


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


def status(memory: Memory) -> Health:
    memory.brain = detect.choose(memory.workspace)[0]
    catalogue = memory.catalogue(SourceGroup.BRAIN, is_quiet=True)
    return catalogue.read_snapshot(lambda: examine(catalogue, memory.brain))


def examine(catalogue: Catalogue, brain: Brain | None) -> Health:
    """Check the notes, and put errors before advice. Call it within a snapshot."""
    found = queries.readable_files(catalogue)
    findings = [*_file_findings(catalogue, brain, found), *entry_findings(catalogue)]
    findings.sort(key=lambda f: (f.severity != Severity.ERROR, f.level != Level.PROJECT, f.file, f.line))
    return Health(brain, list(map(_summarise, found)), findings)


def by_folder(summaries: list[FileSummary]) -> list[FileSummary]:
    """Merge the summaries of the files in each folder, such as sessions/."""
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


def _summarise(file: FileFacts) -> FileSummary:
    # The newest entry's date comes first, since a clone resets the files' times.
    updated = file.newest or datetime.fromtimestamp(max(file.saved_at, 0)).date().isoformat()
    return FileSummary(file.level, file.name, file.entries - file.archived, file.archived, updated)


def _folder_of(summary: FileSummary) -> str:
    if summary.level == Level.PROJECT and not is_own_file(summary.file):
        folder = summary.file.rpartition("/")[0]
        return f"{folder}/" if folder else summary.file
    first, slash, _ = summary.file.removeprefix(f"{MEMORY}/").partition("/")
    return first + slash


def _file_findings(catalogue: Catalogue, brain: Brain | None, found: list[FileFacts]) -> Iterator[Finding]:
    workspace = catalogue.workspace
    for level, file, message, remedy, kind in catalogue.problems():
        severity = Severity.ADVICE if kind in (ProblemKind.ENCODING, ProblemKind.MISSING) else Severity.ERROR
        yield Finding(severity, kind, level, file, 1, message, remedy or _BY_HAND)
    for name, command in _STARTED_BY.items():
        if not os.path.lexists(workspace.memory / name):
            remedy = f"Restore it from git, or let `bmad-plus {command}` start a new one."
            yield _advice(Check.MISSING, f"{MEMORY}/{name}", _IS_MISSING, remedy)
    yield from _missing_skills(workspace)
    yield from _left_behind(workspace.root)
    if problem := detect.brain_problem(workspace):
        yield _advice(Check.BRAIN, detect.LINK, problem, "See `bmad-plus brain show`.")
    if brain and brain.type == GLOBAL:
        yield from _in_identity(catalogue, brain.path / "identity.yaml")
    for facts in found:
        yield from _in_file(catalogue, facts)


def _advice(check: Check, file: str, message: str, remedy: str, level: Level = Level.PROJECT) -> Finding:
    return Finding(Severity.ADVICE, check, level, file, 1, message, remedy)


def _left_behind(root: Path) -> Iterator[Finding]:
    """Report the new note files that a later commit did not take, as happens with `git commit -a`."""
    with suppress(OSError):  # the message's file has the commit's exact time, where git gives only seconds
        committed_at = os.stat((git.own_folder(root) or root) / "COMMIT_EDITMSG").st_mtime
        for name in worktree.untracked_notes(root):
            if os.lstat(root / name).st_mtime < committed_at:
                message = "The last commit left this file out. It is not in git, so no teammate has it."
                yield _advice(Check.NOT_IN_GIT, name, message, f"Run `git add {MEMORY}`, and commit.")


def _missing_skills(workspace: Workspace) -> Iterator[Finding]:
    """Report the missing files of skills. Without its skill, an assistant stops keeping the notes."""
    try:
        paths = installed.read_summary(workspace.root).paths
    except UnreadableError as error:
        yield _advice(Check.SKILL, MANIFEST, str(error), "Run `bmad-plus doctor`.")
        return
    for name in paths:
        if "/skills/" in name and not os.path.exists(workspace.root / name):
            yield _advice(Check.SKILL, name, "This part of the skill is missing.", "Run `bmad-plus update`.")


def _in_identity(catalogue: Catalogue, path: Path) -> Iterator[Finding]:
    def find_problem() -> str | None:
        return _yaml_problem(files.read_text(path, files.YAML_LIMIT) or "", path.name)

    name = path.name
    try:
        if (data := files.read_bytes(path, files.YAML_LIMIT)) is None:
            yield _advice(Check.MISSING, name, _IS_MISSING, "Run `bmad-plus brain link`.", Level.BRAIN)
        elif problem := memo(catalogue, "problem", find_problem, file=name, inputs=digest_of_bytes(data)):
            yield Finding(Severity.ERROR, Check.MALFORMED, Level.BRAIN, name, 1, problem, _BY_HAND)
    except UnreadableError as error:
        yield Finding(Severity.ERROR, Check.UNREADABLE, Level.BRAIN, name, 1, str(error), _BY_HAND)


def _in_file(catalogue: Catalogue, file: FileFacts) -> Iterator[Finding]:
    purpose = f"flaws, {file.level}"
    kept = memo(catalogue, purpose, lambda: list(_flaws(catalogue, file)), file=file.name, inputs=file.digest)
    return starmap(Finding, kept)


def _flaws(catalogue: Catalogue, file: FileFacts) -> Iterator[Finding]:
    from bmad_plus.notes.reader import parse  # not needed while the memos hold

    def flaw(check: Check, line: int, message: str, remedy: str, severity: str = Severity.ERROR) -> Finding:
        return Finding(severity, check, file.level, file.name, line, message, remedy)

    text = catalogue.unmasked_text(file.level, file.name)
    markdown = scan(text)
    for line in _conflicts(markdown):
        remedy = "Keep what both sides say, and remove the markers."
        yield flaw(Check.CONFLICT, line + 1, "Git conflict markers.", remedy)
    if found := secrets.find(text):
        starts = list(accumulate(map(len, split_lines(text)), initial=0))
        remedy = "Erase it with `bmad-plus memory redact`, and revoke it if it was ever committed."
        for secret in found:
            yield flaw(
                Check.SECRET, bisect_right(starts, secret.start), f"A likely secret ({secret.kind}).", remedy
            )
    for line in markdown.unclosed[:_UNCLOSED_SHOWN]:
        yield flaw(Check.MALFORMED, line + 1, "A code fence or comment is never closed.", "Close it.")
    if markdown.body_start and markdown.lines[0].startswith("---"):
        if problem := _yaml_problem("".join(markdown.lines[1 : markdown.body_start - 1]), "The front matter"):
            yield flaw(
                Check.MALFORMED, 1, problem, "Mend it; values that hold ': ' need quotes.", Severity.ADVICE
            )
    elif re.match(r"---\s+[\w-]+:", text):
        message = f"The front matter is not closed within {files.describe_size(files.YAML_LIMIT)}."
        yield flaw(Check.MALFORMED, 1, message, "End it with a line of ---.")
    for entry in map(parse.masked, parse.with_unclear_dates(text, file.name)):
        message = f'The date of "{shorten(entry.ref, 60)}" could be day first or month first, so it has none.'
        yield flaw(Check.MALFORMED, entry.line, message, "Write it as YYYY-MM-DD.", Severity.ADVICE)
    if file.size > _LARGE_FILE:
        message = f"At {files.describe_size(file.size)}, it is too long to read whole."
        remedy = "Move older entries to another file in the same folder."
        yield flaw(Check.OVERSIZED, 1, message, remedy, Severity.ADVICE)


def _conflicts(markdown: Markdown) -> list[int]:
    """Return the line at which each of git's conflicts starts."""
    lines = markdown.lines
    marked = [n for n, line in enumerate(lines) if CONFLICT_MARKER.match(line) and markdown.kinds[n] != CODE]
    if all(lines[n][0] == "|" for n in marked):  # bars alone may be an empty row of a table
        return []
    return [n for n in marked if lines[n].startswith("<")] or marked[:1]


def _yaml_problem(text: str, name: str) -> str | None:
    from bmad_plus.formats import yaml  # slow to load, and not needed while the memos hold

    try:
        yaml.load(text, name)
    except UnreadableError as error:
        return secrets.mask(str(error))
    return None
