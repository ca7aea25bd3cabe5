"""Findings about whole files: those that are missing, unreadable, flawed or too long.

What is wrong in the text of one file.

What each file, or each folder, holds.
"""

import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import MANIFEST, MEMORY, is_own_file
from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import digest
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect
from bmad_plus.brain.detect import GLOBAL, Brain
from bmad_plus.catalogue import memo
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.queries import FileFacts
from bmad_plus.formats.markdown import CODE, CONFLICT_MARKER, Markdown, scan
from bmad_plus.memory.status.findings import Check, Finding, Severity
from bmad_plus.notes.entry import Level
from bmad_plus.secrets import secrets
from bmad_plus.sources.listing import ProblemKind

_STARTED_BY = {
    "decisions.md": "memory add decision",
    "lessons.md": "memory add lesson",
    "patterns.md": "memory add pattern",
    "context.md": "memory handoff",
}
_IS_MISSING = "The file is missing."
_LARGE_FILE = 256 * files.KIB


def file_findings(catalogue: Catalogue, brain: Brain | None, found: list[FileFacts]) -> Iterator[Finding]:
    yield from _troubles(catalogue)
    yield from _missing_notes(catalogue.workspace)
    yield from _missing_skills(catalogue.workspace)
    yield from _in_brain(catalogue, brain)
    yield from _in_files(catalogue, found)


def _troubles(catalogue: Catalogue) -> Iterator[Finding]:
    for level, file, message, remedy, kind in catalogue.troubles():
        severity = Severity.ADVICE if kind in (ProblemKind.ENCODING, ProblemKind.MISSING) else Severity.ERROR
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
    if trouble := detect.brain_problem(catalogue.workspace):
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

        return yaml_problem(text or "", name)

    if text is None:
        yield Finding(
            Severity.ADVICE, Check.MISSING, Level.BRAIN, name, 1, _IS_MISSING, "Run `bmad-plus brain link`."
        )
    elif problem := memo.one(catalogue, "identity's problem", digest(text), problem_in_it):
        yield Finding(Severity.ERROR, Check.MALFORMED, Level.BRAIN, name, 1, problem, "Mend it by hand.")


def _in_files(catalogue: Catalogue, found: list[FileFacts]) -> Iterator[Finding]:
    by_name = {f"{file.level} {file.name}": file for file in found}

    def flaws_of(name: str) -> object:

        return find_flaws(catalogue.unmasked_text(by_name[name].level, by_name[name].name))

    digests = {name: file.digest for name, file in by_name.items()}
    for name, listed in memo.each(catalogue, "flaws", digests, flaws_of).items():
        file = by_name[name]
        for line, severity, check, message, remedy in listed:
            yield Finding(Severity(severity), Check(check), file.level, file.name, line, message, remedy)
        if file.size > _LARGE_FILE:
            message = f"At {files.describe_size(file.size)}, it is too long to read whole."
            remedy = "Move older entries to another file in the same folder."
            yield Finding(Severity.ADVICE, Check.OVERSIZED, file.level, file.name, 1, message, remedy)


_UNCLOSED_SHOWN = 3
# Keys whose values are plain words or quoted plainly: certain to be YAML, which spares loading the library.
_PLAIN_LINE = verbose(r"""[A-Za-z_]+:\ (?: [^\W_][\w ,./+-]* | "[\w ,.:/+-]*" | [\d-]{10}T[\d:]{8}Z )""")
_DAY = regex(r": (\d{4}-\d\d-\d\d)")


class FileFlaw(NamedTuple):
    line: int
    severity: Severity
    check: Check
    message: str
    remedy: str


def find_flaws(text: str) -> list[FileFlaw]:
    markdown = scan(text)
    checks: tuple[Callable[[str, Markdown], Iterator[FileFlaw]], ...] = (
        _conflicts,
        _secrets,
        _unclosed,
        _front_matter,
    )
    return [flaw for check in checks for flaw in check(text, markdown)]


def yaml_problem(text: str, name: str) -> str | None:
    from bmad_plus.formats import yaml

    try:
        yaml.load(text, name)
    except UnreadableError as error:
        return secrets.mask(str(error))
    return None


def _conflicts(text: str, markdown: Markdown) -> Iterator[FileFlaw]:
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return
    marked = [
        n
        for n, line in enumerate(markdown.lines)
        if CONFLICT_MARKER.match(line) and markdown.kinds[n] != CODE
    ]
    openings = [number for number in marked if markdown.lines[number].startswith("<")]
    for number in openings or marked[:1]:
        remedy = "Keep what both sides say, and remove the markers."
        yield FileFlaw(number + 1, Severity.ERROR, Check.CONFLICT, "Git conflict markers.", remedy)


def _secrets(text: str, _: Markdown) -> Iterator[FileFlaw]:
    found = secrets.find(text)
    breaks = [newline.start() for newline in re.finditer(r"\r\n?|\n", text)] if found else []
    for secret in found:
        line, remedy = (
            bisect_right(breaks, secret.start) + 1,
            "Erase it with `bmad-plus memory redact`, and revoke it if it was ever committed.",
        )
        yield FileFlaw(line, Severity.ERROR, Check.SECRET, f"A likely secret ({secret.kind}).", remedy)


def _unclosed(_: str, markdown: Markdown) -> Iterator[FileFlaw]:
    for number in markdown.unclosed[:_UNCLOSED_SHOWN]:
        message = "A code fence or comment is never closed."
        yield FileFlaw(number + 1, Severity.ERROR, Check.MALFORMED, message, "Close it.")


def _front_matter(text: str, markdown: Markdown) -> Iterator[FileFlaw]:
    if markdown.body_start and markdown.lines[0].startswith("---"):
        lines = markdown.lines[1 : markdown.body_start - 1]
        if not all(map(_is_plain, lines)) and (problem := yaml_problem("".join(lines), "The front matter")):
            yield FileFlaw(
                1, Severity.ADVICE, Check.MALFORMED, problem, "Mend it; values that hold ': ' need quotes."
            )
    elif re.match(r"---\s+[\w-]+:", text):
        message = f"The front matter is not closed within {files.describe_size(files.YAML_LIMIT)}."
        yield FileFlaw(1, Severity.ERROR, Check.MALFORMED, message, "End it with a line of ---.")


def _is_plain(line: str) -> bool:
    from bmad_plus.language import dates

    day = _DAY.search(line)
    return _PLAIN_LINE.fullmatch(line.rstrip("\r\n")) is not None and (day is None or bool(dates.iso(day[1])))


class FileSummary(NamedTuple):
    level: str
    file: str
    entries: int
    archived: int
    updated: str


def of_file(file: FileFacts) -> FileSummary:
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
    if summary.level == Level.PROJECT and not is_own_file(summary.file):
        folder = summary.file.rpartition("/")[0]
        return f"{folder}/" if folder else summary.file
    first, slash, _ = summary.file.removeprefix(f"{MEMORY}/").partition("/")
    return first + slash
