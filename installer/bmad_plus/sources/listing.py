"""List the files of sources. A file that cannot be used is reported, and never stops the others.

The two kinds of source on disk are here: a folder of Markdown files, and the journal.
"""

import os
import stat
import time
from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bmad_plus.base import files, trust
from bmad_plus.base.errors import UntrustedLinkError
from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import digest_of_bytes, inline
from bmad_plus.base.workspace import Workspace
from bmad_plus.notes.entry import Level, NoteType

if TYPE_CHECKING:
    from bmad_plus.sources.sources import Scope, Source

SUFFIXES = (".md", ".markdown", ".mdx")
_NOTES_OF_A_PROJECT = regex(r"[/\\]\.(?:agents|bmad)[/\\]memory(?:[/\\]|$)")
FILE_LIMIT = 100_000
# File times are coarse: a file written this recently could change again and keep its time and size.
SETTLING_SECONDS = 2.5
_SAMPLE_FOLDERS = frozenset({"template", "templates", "_templates"})
_MADE_FROM_CARDS = "projects-index.md"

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


class ListedFile(NamedTuple):
    source: "Source"
    name: str  # from the project's or the brain's root
    path: str  # for messages. Only a source on disk has a file there.
    version: str | None  # changes whenever the content does; None if the source cannot promise that yet
    size: int
    saved_at: float

    @property
    def stamp(self) -> str | None:
        """While it stays the same, the file need not be read again."""
        return self.version and f"{self.version} {self.source.parse_settings_key}"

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
    """The files of some sources, and what is wrong with the others."""

    def __init__(self, workspace: Workspace, scope: "Scope") -> None:
        # A file that two sources hold is read by the one that names it more closely.
        sources = sorted((source for group in scope.values() for source in group), key=_closest_first)
        self.roots = [workspace.root, *(source.root for source in sources if source.kind is FOLDER)]
        self.started = time.time()
        self._seen: set[tuple[int, int]] = set()
        self.troubles: list[FileProblem] = []
        self.files = [file for source in sources for file in source.kind.list_files(source, self)]

    def is_new(self, info: os.stat_result) -> bool:
        """Tell whether this file or folder is met for the first time, under any name."""
        identity = (info.st_dev, info.st_ino)
        is_new = identity not in self._seen or not info.st_ino  # some file systems give no inode
        self._seen.add(identity)
        return is_new


class _Folder:
    """A folder of Markdown files, or a single one."""

    def list_files(self, source: "Source", found: FoundFiles) -> Iterator[ListedFile]:
        return _DiskSearch(source, found).notes()

    def read(self, source: "Source", name: str) -> bytes:
        return files.read_bytes(source.path_of(name)) or b""


class _Journal:
    """One file of events, which may grow to any size."""

    def list_files(self, source: "Source", found: FoundFiles) -> Iterator[ListedFile]:
        return _DiskSearch(source, found).journal()

    def read(self, source: "Source", name: str) -> bytes:
        return files.read_bytes(source.root, files.NO_LIMIT) or b""


FOLDER, JOURNAL = _Folder(), _Journal()


class _DiskSearch:
    """Finds one source's files on disk. It follows only the links that the user trusts."""

    def __init__(self, source: "Source", found: FoundFiles) -> None:
        self._source, self._found = source, found

    def journal(self) -> Iterator[ListedFile]:
        name, path = self._source.name, str(self._source.root)
        if self._may_follow(name, path) and os.path.lexists(path):
            yield from self._linked_file(name, path)

    def notes(self) -> Iterator[ListedFile]:
        source, root = self._source, str(self._source.root)
        if not self._may_follow(source.name, root):
            return
        if source.is_listed and not os.path.isdir(root):
            yield from self._single_file()
            return
        found = list(islice(filter(_is_note, self._walk()), FILE_LIMIT + 1 if source.is_foreign else None))
        if source.is_foreign and len(found) > FILE_LIMIT:
            message = f"The source {root} is over the limit of {FILE_LIMIT:,} files."
            self._report(source.name, message, "Name a smaller folder.")
        else:
            yield from found

    def _report(
        self, name: str, message: str, remedy: str, kind: ProblemKind = ProblemKind.UNREADABLE
    ) -> None:
        self._found.troubles.append(FileProblem(self._source.level, name, message, remedy, kind))

    def _single_file(self) -> Iterator[ListedFile]:
        source = self._source
        if not os.path.exists(source.root):
            remedy = "Bring it back, or drop it with `bmad-plus memory sources remove PATH`."
            message = f"The source {source.name} is missing."
            self._report(source.name, message, remedy, ProblemKind.MISSING)
        elif source.name.lower().endswith(SUFFIXES):
            yield from self._file(source.name, str(source.root))
        else:
            self._report(source.name, f"The source {source.name} is not a Markdown file.", "Remove it.")

    def _walk(self) -> Iterator[ListedFile]:
        source = self._source
        pending = [(str(source.root), f"{source.name}/" if source.name else "")]
        file_links = []
        while pending:
            folder, prefix = pending.pop()
            for entry in self._entries(folder, prefix):
                if entry.name.startswith(".") or entry.name == "node_modules":
                    continue
                name, is_note = prefix + entry.name, entry.name.lower().endswith(SUFFIXES)
                if not trust.is_link(entry):
                    if entry.is_dir():
                        pending.append((entry.path, f"{name}/"))
                    elif is_note:
                        yield from self._file(name, entry.path)
                elif self._may_follow(name, entry.path):
                    if not os.path.isdir(entry):
                        if is_note:
                            file_links.append((name, entry.path))
                    elif source.is_foreign and trust.leaves(Path(entry.path), *self._found.roots):
                        continue
                    elif not _is_another_projects(source, entry.path):
                        pending.insert(0, (entry.path, f"{name}/"))
        for name, path in file_links:  # links come last, so that a file is known by its own name
            yield from self._linked_file(name, path)

    def _may_follow(self, name: str, path: str) -> bool:
        try:
            trust.check_links(path)
        except UntrustedLinkError as error:
            self._report(name, error.cause, error.remedy)
            return False
        return True

    def _entries(self, folder: str, prefix: str) -> list[os.DirEntry[str]]:
        try:
            return list(os.scandir(folder)) if self._found.is_new(os.stat(folder)) else []
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            self._report(prefix, f"{folder}: {error.strerror}.", "Check its permissions.")
            return []

    def _linked_file(self, name: str, path: str) -> Iterator[ListedFile]:
        if trust.leaves(Path(path), *self._found.roots) or _is_another_projects(self._source, path):
            message = f"{path} is a link that leaves the project and the brain."
            self._report(name, message, "Copy the file in instead.")
        else:
            yield from self._file(name, path)

    def _file(self, name: str, path: str) -> Iterator[ListedFile]:
        try:
            info = os.stat(path)
        except OSError as error:
            self._report(name, f"{path}: {error.strerror}.", "Mend or remove it.")
            return
        if not stat.S_ISREG(info.st_mode):
            self._report(name, f"{path} is not a regular file.", "Move it away.")
        elif self._found.is_new(info):
            age = min(abs(self._found.started - moment) for moment in (info.st_mtime, info.st_ctime))
            version = f"{info.st_mtime_ns} {info.st_ctime_ns} {info.st_size} {info.st_ino}"
            settled_version = version if age > SETTLING_SECONDS else None
            yield ListedFile(self._source, name, path, settled_version, info.st_size, info.st_mtime)


def _closest_first(source: "Source") -> tuple[bool, bool, int]:
    return source.level == Level.BRAIN, not source.is_writable, -len(source.name)


def _is_note(file: ListedFile) -> bool:
    if not file.source.is_foreign:
        return (file.source.level, file.name) != (Level.BRAIN, _MADE_FROM_CARDS)

    *folders, name = file.name[len(file.source.name) :].split("/")
    return not is_no_note(name) and _SAMPLE_FOLDERS.isdisjoint(folders)


def _is_another_projects(source: "Source", link: str) -> bool:
    """A brain that links to a project's own notes must not show them to other projects."""
    return source.level == Level.BRAIN and _NOTES_OF_A_PROJECT.search(os.path.realpath(link)) is not None


def plain_path(path: str) -> str:
    """Spell a path as the tables of usual places do."""
    return path.lower().replace("_", "-")


def type_of(path: str) -> NoteType | None:
    """Return the type of note that a folder or file of this name usually holds."""
    ending = f"/{plain_path(path)}"
    return next((kind for place, kind in (FOLDERS | FILES).items() if ending.endswith(f"/{place}")), None)


def is_no_note(file_name: str) -> bool:
    """Tell whether the name is that of an index, a template or an instruction file."""
    name = plain_path(file_name)
    stem = name.rpartition(".")[0]
    if name in _INSTRUCTIONS or _INDEX.fullmatch(stem):
        return True
    return ("template" in stem or "modele" in stem) and _TEMPLATE.fullmatch(
        stem.replace(".", "-")
    ) is not None


def is_list_of_links(file_name: str, text: str) -> bool:
    """Tell whether a MEMORY.md or SUMMARY.md only lists other files, and holds no notes itself."""
    if plain_path(file_name) not in ("memory.md", "summary.md"):
        return False
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    return 2 * sum(_LINK_TO_A_NOTE.search(line) is not None for line in lines) >= max(len(lines), 1)
