"""Findings about whole files: those that are missing, unreadable, flawed or too long."""

import os
from collections.abc import Iterator

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import MANIFEST, MEMORY
from bmad_plus.base.text import digest
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect
from bmad_plus.brain.detect import GLOBAL, Brain
from bmad_plus.catalogue import memo
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.queries import FileFacts
from bmad_plus.notes.entry import Level
from bmad_plus.sources.listing import ProblemKind
from bmad_plus.workflows.health.findings import Check, Finding, Severity

_STARTED_BY = {
    "decisions.md": "memory add decision",
    "lessons.md": "memory add lesson",
    "patterns.md": "memory add pattern",
    "context.md": "memory handoff",
}
_IS_MISSING = "The file is missing."
_LARGE_FILE = 256 * files.KIB


def find(catalogue: Catalogue, brain: Brain | None, found: list[FileFacts]) -> Iterator[Finding]:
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
        from bmad_plus.workflows.health import flaws

        return flaws.yaml_problem(text or "", name)

    if text is None:
        yield Finding(
            Severity.ADVICE, Check.MISSING, Level.BRAIN, name, 1, _IS_MISSING, "Run `bmad-plus brain link`."
        )
    elif problem := memo.one(catalogue, "identity's problem", digest(text), problem_in_it):
        yield Finding(Severity.ERROR, Check.MALFORMED, Level.BRAIN, name, 1, problem, "Mend it by hand.")


def _in_files(catalogue: Catalogue, found: list[FileFacts]) -> Iterator[Finding]:
    by_name = {f"{file.level} {file.name}": file for file in found}

    def flaws_of(name: str) -> object:
        from bmad_plus.workflows.health import flaws

        return flaws.find(catalogue.unmasked_text(by_name[name].level, by_name[name].name))

    digests = {name: file.digest for name, file in by_name.items()}
    for name, listed in memo.each(catalogue, "flaws", digests, flaws_of).items():
        file = by_name[name]
        for line, severity, check, message, remedy in listed:
            yield Finding(Severity(severity), Check(check), file.level, file.name, line, message, remedy)
        if file.size > _LARGE_FILE:
            message = f"At {files.describe_size(file.size)}, it is too long to read whole."
            remedy = "Move older entries to another file in the same folder."
            yield Finding(Severity.ADVICE, Check.OVERSIZED, file.level, file.name, 1, message, remedy)
