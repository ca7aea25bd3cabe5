"""List the files of sources. A file that cannot be used is reported, and never stops the others.

The two kinds of source on disk are here: a folder of Markdown files, and the journal.
"""

import os
import stat
import time
from collections.abc import Iterator
from enum import StrEnum
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bmad_plus.base import files, trust
from bmad_plus.base.errors import UntrustedLinkError
from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import digest_of_bytes, inline
from bmad_plus.base.workspace import Workspace
from bmad_plus.notes.entry import Level

if TYPE_CHECKING:
    from bmad_plus.sources.sources import Scope, Source

SUFFIXES = (".md", ".markdown", ".mdx")
_NOTES_OF_A_PROJECT = regex(r"[/\\]\.(?:agents|bmad)[/\\]memory(?:[/\\]|$)")
FILE_LIMIT = 100_000
# File times are coarse: a file written this recently could change again and keep its time and size.
SETTLING_SECONDS = 2.5
_SAMPLE_FOLDERS = frozenset({"template", "templates", "_templates"})
_BRAIN_OVERVIEW = "projects-index.md"  # made from the cards, so it holds no notes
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
        """A value that changes whenever the file must be parsed again."""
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
        self.problems: list[FileProblem] = []
        self.files = [file for source in sources for file in source.kind.list_files(source, self)]

    def is_new(self, info: os.stat_result) -> bool:
        """Tell whether this file or folder is met for the first time, under any name."""
        identity = (info.st_dev, info.st_ino)
        is_new = identity not in self._seen or not info.st_ino  # some file systems give no inode
        self._seen.add(identity)
        return is_new

    def is_new_folder(self, path: str) -> bool:
        try:
            return self.is_new(os.stat(path))
        except OSError:
            return True  # the walk meets the same error, and reports it


def plain_path(path: str) -> str:
    """Return the path in lower case and with `-` for `_`, as the lists of usual names spell it."""
    return path.lower().replace("_", "-")


def is_no_note(file_name: str) -> bool:
    """Tell whether the name is that of an index, a template or an instruction file."""
    name = plain_path(file_name)
    stem = name.rpartition(".")[0]
    return bool(
        name in _INSTRUCTIONS or _INDEX.fullmatch(stem) or _TEMPLATE.fullmatch(stem.replace(".", "-"))
    )


def is_list_of_links(file_name: str, text: str) -> bool:
    """Tell whether a MEMORY.md or SUMMARY.md only lists other files, and holds no notes itself."""
    if plain_path(file_name) not in ("memory.md", "summary.md"):
        return False
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    return 2 * sum(_LINK_TO_A_NOTE.search(line) is not None for line in lines) >= max(len(lines), 1)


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
        self._found.problems.append(FileProblem(self._source.level, name, message, remedy, kind))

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
        """Yield the source's Markdown files. Links come last, so that a file is known by its own name."""
        source = self._source
        folders = [(str(source.root), f"{source.name}/" if source.name else "")]
        file_links = []
        for folder, prefix in folders:  # the list grows by each link to a folder
            if not self._found.is_new_folder(folder):
                continue
            for below, entry in files.walk(folder, self._is_skipped, partial(self._report_folder, prefix)):
                name, is_markdown = prefix + below, entry.name.lower().endswith(SUFFIXES)
                if not trust.is_link(entry):
                    if is_markdown and not entry.is_dir():
                        yield from self._file(name, entry.path)
                elif self._may_follow(name, entry.path):
                    if os.path.isdir(entry) and self._may_enter(entry.path):
                        folders.append((entry.path, f"{name}/"))
                    elif is_markdown and not os.path.isdir(entry):
                        file_links.append((name, entry.path))
        for name, path in file_links:
            yield from self._linked_file(name, path)

    def _is_skipped(self, entry: os.DirEntry[str]) -> bool:
        is_hidden = entry.name.startswith(".") or entry.name == "node_modules"
        return is_hidden or (files.is_folder(entry) and not self._found.is_new_folder(entry.path))

    def _may_enter(self, link: str) -> bool:
        leaves = self._source.is_foreign and trust.leaves(Path(link), *self._found.roots)
        return not leaves and not _is_another_projects(self._source, link)

    def _may_follow(self, name: str, path: str) -> bool:
        try:
            trust.check_links(path)
        except UntrustedLinkError as error:
            self._report(name, error.cause, error.remedy)
            return False
        return True

    def _report_folder(self, prefix: str, below: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            self._report(prefix + below, f"{error.filename}: {error.strerror}.", "Check its permissions.")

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
        return (file.source.level, file.name) != (Level.BRAIN, _BRAIN_OVERVIEW)
    *folders, name = file.name[len(file.source.name) :].split("/")
    return not is_no_note(name) and _SAMPLE_FOLDERS.isdisjoint(folders)


def _is_another_projects(source: "Source", link: str) -> bool:
    """A brain that links to a project's own notes must not show them to other projects."""
    return source.level == Level.BRAIN and _NOTES_OF_A_PROJECT.search(os.path.realpath(link)) is not None
