"""Find the files of some sources. One that cannot be used is reported, and never stops the others.

Where projects usually keep notes, and which files in such places are no notes.
"""

import os
import stat
from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import trust
from bmad_plus.base.errors import UntrustedLinkError
from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import digest_of_bytes, inline
from bmad_plus.base.workspace import Workspace
from bmad_plus.notes.entry import Level, NoteType
from bmad_plus.sources.sources import Scope, Source, SourceGroup

SUFFIXES = (".md", ".markdown", ".mdx")
_NOTES_OF_A_PROJECT = regex(r"[/\\]\.(?:agents|bmad)[/\\]memory(?:[/\\]|$)")
FILE_LIMIT = 100_000
_SAMPLE_FOLDERS = frozenset({"template", "templates", "_templates"})
_MADE_FROM_CARDS = "projects-index.md"


class ListedFile(NamedTuple):
    source: Source
    name: str  # from the project's or the brain's root
    path: str
    info: os.stat_result

    @property
    def stamp(self) -> str:
        info = self.info
        version = f"{info.st_mtime_ns} {info.st_ctime_ns} {info.st_size} {info.st_ino}"
        return f"{version} {self.source.parse_settings_key}"

    def digest_of(self, content: bytes) -> str:
        return f"{digest_of_bytes(content)} {self.source.parse_settings_key}"


class ProblemKind(StrEnum):
    UNREADABLE = "unreadable"  # and so it is skipped
    MALFORMED = "malformed"
    ENCODING = "encoding"
    MISSING = "missing"


class FileProblem(NamedTuple):
    level: Level
    source_file: str
    message: str
    remedy: str = ""
    kind: ProblemKind = ProblemKind.UNREADABLE

    @property
    def warning(self) -> str:
        parts = (self.message, "It is skipped." if self.kind == ProblemKind.UNREADABLE else "", self.remedy)
        return inline(" ".join(filter(None, parts)))


class FoundFiles:
    def __init__(self, workspace: Workspace, scope: Scope) -> None:
        # A file that two sources hold is read by the one that names it more closely.
        sources = [
            source for part in SourceGroup for source in sorted(scope.get(part, ()), key=_closest_first)
        ]
        self._roots = [
            workspace.root,
            *(source.root for source in sources if source.part != SourceGroup.JOURNAL),
        ]
        self._seen: set[tuple[int, int]] = set()
        self.troubles: list[FileProblem] = []
        self.files = [file for source in sources for file in self._of(source)]

    def _report(self, source: Source, name: str, message: str, remedy: str) -> None:
        self.troubles.append(FileProblem(source.level, name, message, remedy))

    def _of(self, source: Source) -> Iterator[ListedFile]:
        root = str(source.root)
        if not self._may_follow(source, source.name, root):
            return
        if source.part == SourceGroup.JOURNAL:
            if os.path.lexists(root):
                yield from self._linked_file(source, source.name, root)
            return
        if source.is_listed and not os.path.isdir(root):
            yield from self._single_file(source)
            return
        found = list(
            islice(filter(_is_note, self._walk(source)), FILE_LIMIT + 1 if source.is_foreign else None)
        )
        if source.is_foreign and len(found) > FILE_LIMIT:
            message = f"The source {root} is over the limit of {FILE_LIMIT:,} files."
            self._report(source, source.name, message, "Name a smaller folder.")
        else:
            yield from found

    def _single_file(self, source: Source) -> Iterator[ListedFile]:
        if not os.path.exists(source.root):
            remedy = "Bring it back, or drop it with `bmad-plus memory sources remove PATH`."
            message = f"The source {source.name} is missing."
            self.troubles.append(FileProblem(source.level, source.name, message, remedy, ProblemKind.MISSING))
        elif source.name.lower().endswith(SUFFIXES):
            yield from self._file(source, source.name, str(source.root))
        else:
            self._report(
                source, source.name, f"The source {source.name} is not a Markdown file.", "Remove it."
            )

    def _walk(self, source: Source) -> Iterator[ListedFile]:
        pending = [(str(source.root), f"{source.name}/" if source.name else "")]
        file_links = []
        while pending:
            folder, prefix = pending.pop()
            for entry in self._entries(source, folder, prefix):
                if entry.name.startswith(".") or entry.name == "node_modules":
                    continue
                name, is_note = prefix + entry.name, entry.name.lower().endswith(SUFFIXES)
                if not trust.is_link(entry):
                    if entry.is_dir():
                        pending.append((entry.path, f"{name}/"))
                    elif is_note:
                        yield from self._file(source, name, entry.path)
                elif self._may_follow(source, name, entry.path):
                    if not os.path.isdir(entry):
                        if is_note:
                            file_links.append((name, entry.path))
                    elif source.is_foreign and trust.leaves(Path(entry.path), *self._roots):
                        continue
                    elif not _is_another_projects(source, entry.path):
                        pending.insert(0, (entry.path, f"{name}/"))
        for name, path in file_links:  # links come last, so that a file is known by its own name
            yield from self._linked_file(source, name, path)

    def _may_follow(self, source: Source, name: str, path: str) -> bool:
        try:
            trust.check_links(path)
        except UntrustedLinkError as error:
            self._report(source, name, error.cause, error.remedy)
            return False
        return True

    def _entries(self, source: Source, folder: str, prefix: str) -> list[os.DirEntry[str]]:
        try:
            return list(os.scandir(folder)) if self._is_new(os.stat(folder)) else []
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            self._report(source, prefix, f"{folder}: {error.strerror}.", "Check its permissions.")
            return []

    def _linked_file(self, source: Source, name: str, path: str) -> Iterator[ListedFile]:
        if trust.leaves(Path(path), *self._roots) or _is_another_projects(source, path):
            message = f"{path} is a link that leaves the project and the brain."
            self._report(source, name, message, "Copy the file in instead.")
        else:
            yield from self._file(source, name, path)

    def _file(self, source: Source, name: str, path: str) -> Iterator[ListedFile]:
        try:
            info = os.stat(path)
        except OSError as error:
            self._report(source, name, f"{path}: {error.strerror}.", "Mend or remove it.")
            return
        if not stat.S_ISREG(info.st_mode):
            self._report(source, name, f"{path} is not a regular file.", "Move it away.")
        elif self._is_new(info):
            yield ListedFile(source, name, path, info)

    def _is_new(self, info: os.stat_result) -> bool:
        identity = (info.st_dev, info.st_ino)
        is_new = identity not in self._seen or not info.st_ino  # some file systems give no inode
        self._seen.add(identity)
        return is_new


def _closest_first(source: Source) -> tuple[bool, int]:
    return not source.is_writable, -len(source.name)


def _is_note(file: ListedFile) -> bool:
    if not file.source.is_foreign:
        return (file.source.part, file.name) != (SourceGroup.BRAIN, _MADE_FROM_CARDS)

    *folders, name = file.name[len(file.source.name) :].split("/")
    return not is_no_note(name) and _SAMPLE_FOLDERS.isdisjoint(folders)


def _is_another_projects(source: Source, link: str) -> bool:
    """A brain that links to a project's own notes must not show them to other projects."""
    return source.part == SourceGroup.BRAIN and _NOTES_OF_A_PROJECT.search(os.path.realpath(link)) is not None


_DECISION_FOLDERS = """adr adrs madr decisions decision-records decision-log architecture-decisions
    architectural-decisions architecture-decision-records architectural-decision-records design-decisions"""
# A place's last names, in lower case and with `-` for `_`, and the type of the notes that do not say theirs.
FOLDERS: dict[str, NoteType | None] = {
    **dict.fromkeys(_DECISION_FOLDERS.split(), NoteType.DECISION),
    **dict.fromkeys((".learnings", "docs/solutions", "doc/solutions", "docs/learnings"), NoteType.LESSON),
    **dict.fromkeys(("docs/lessons", "docs/lessons-learned", "lessons-learned"), NoteType.LESSON),
    **dict.fromkeys(("memory-bank", ".memory-bank", "memorybank", "cline-docs", ".serena/memories")),
    **dict.fromkeys((".claude/memory", ".claude/memories", ".ai/memory", ".agent/memory", ".cursor/memory")),
}
FILES: dict[str, NoteType | None] = {
    **dict.fromkeys(("decisions.md", "decision-log.md", "decisionlog.md", "adr.md"), NoteType.DECISION),
    **dict.fromkeys(("design-decisions.md", "architecture-decisions.md"), NoteType.DECISION),
    **dict.fromkeys(("learnings.md", "lessons.md", "lessons-learned.md", "gotchas.md"), NoteType.LESSON),
}
# What lies in these is someone else's, a sample, or instructions that an assistant loads by itself.
NOT_THE_PROJECTS_OWN = frozenset(
    """node-modules bower-components vendor vendored third-party thirdparty site-packages .venv venv dist
    build target test tests --tests-- testdata test-data fixture fixtures --fixtures-- example
    examples sample samples template templates -templates skills rules .clinerules
    worktrees -bmad .bmad""".split()
)
_INSTRUCTIONS = frozenset(
    """agents.md agents.override.md claude.md claude.local.md gemini.md copilot-instructions.md
    skill.md""".split()
)
_INDEX = regex(r"[-_0]*(?:readme|index|toc|-sidebar)(?:[.-][a-z]{2}(?:-[a-z]{2})?)?")
_TEMPLATE = verbose(r"""
    (?: (?: m?adr | decision | record | lesson | entry | note | \d+ | x+ | n+ | yyyy | mm | dd )? - )*
    (?: template | modele )
    (?: - (?: short | long | minimal | bare | full | m?adr ) )*
""")
_LINK_TO_A_NOTE = regex(r"\]\([^()\s]+\.md\)")


def _plain_path(path: str) -> str:
    return path.lower().replace("_", "-")


def type_of(path: str) -> NoteType | None:
    ending = f"/{_plain_path(path)}"
    return next((kind for place, kind in (FOLDERS | FILES).items() if ending.endswith(f"/{place}")), None)


def is_no_note(file_name: str) -> bool:
    """An index, a template or an instruction file, by its name."""
    name = _plain_path(file_name)
    stem = name.rpartition(".")[0]
    if name in _INSTRUCTIONS or _INDEX.fullmatch(stem):
        return True
    return ("template" in stem or "modele" in stem) and _TEMPLATE.fullmatch(
        stem.replace(".", "-")
    ) is not None


def is_list_of_links(file_name: str, text: str) -> bool:
    """MEMORY.md and SUMMARY.md either hold notes, or only list the files that do."""
    if _plain_path(file_name) not in ("memory.md", "summary.md"):
        return False
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    return 2 * sum(_LINK_TO_A_NOTE.search(line) is not None for line in lines) >= max(len(lines), 1)
