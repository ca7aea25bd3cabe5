"""List the files of sources. A file that cannot be used is reported, and never stops the others."""

import os
import stat
import time
from collections.abc import Iterator
from enum import StrEnum
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files, trust
from bmad_plus.base.errors import UntrustedLinkError
from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import digest_of_bytes, inline
from bmad_plus.base.workspace import Workspace
from bmad_plus.notes.entry import Level
from bmad_plus.sources.sources import Scope, Source, SourceGroup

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
    source: Source
    name: str  # from the project's or the brain's root
    path: str  # for messages. Only a source on disk has a file there.
    stamp: str | None  # changes whenever the file must be parsed again; None if it is too new to promise that
    size: int
    saved_at: float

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


def stamp_of(info: os.stat_result) -> str:
    """Return a value that changes with a file's content, once the file `is_settled`."""
    return f"{info.st_mtime_ns} {info.st_ctime_ns} {info.st_size} {info.st_ino}"


def is_settled(info: os.stat_result) -> bool:
    now = time.time()
    return min(abs(now - info.st_mtime), abs(now - info.st_ctime)) > SETTLING_SECONDS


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


class FoundFiles:
    """The files of some sources, and what is wrong with the others. Only trusted links are followed."""

    def __init__(self, workspace: Workspace, scope: Scope) -> None:
        self.files: list[ListedFile] = []
        self.problems: list[FileProblem] = []
        self._seen: set[tuple[int, int]] = set()
        sources = [source for group in scope.values() for source in group]
        folders = (one for one in sources if one.group in (SourceGroup.NOTES, SourceGroup.BRAIN))
        self._roots = [workspace.root, *(one.root for one in folders)]
        # A file that two sources hold is read by the one that names it more closely.
        sources.sort(key=lambda one: (one.level == Level.BRAIN, not one.is_writable, -len(one.name)))
        for source in sources:
            self._source = source
            self.files += self._files_of(source)

    def _files_of(self, source: Source) -> Iterator[ListedFile]:
        name, root = source.name, str(source.root)
        if source.reader:
            for file, marks in source.reader.shown[source.branch].items():
                in_git = f"{source.branch}:{file}"
                yield ListedFile(source, in_git, in_git, " ".join(marks), size=0, saved_at=0)
        elif not self._may_follow(name, root):
            return
        elif source.group == SourceGroup.JOURNAL:
            yield from self._linked_file(name, root) if os.path.lexists(root) else ()
        elif os.path.isdir(root) or not source.is_listed:
            most = FILE_LIMIT if source.is_foreign else files.NO_LIMIT
            found = list(islice(filter(_is_note, self._walk()), most + 1))
            if len(found) > most:
                message = f"The source {root} is over the limit of {most:,} files."
                self._report(name, message, "Name a smaller folder.")
            else:
                yield from found
        elif not os.path.exists(root):
            remedy = "Bring it back, or drop it with `bmad-plus memory sources remove PATH`."
            self._report(name, f"The source {name} is missing.", remedy, ProblemKind.MISSING)
        elif name.lower().endswith(SUFFIXES):
            yield from self._file(name, root)
        else:
            self._report(name, f"The source {name} is not a Markdown file.", "Remove it.")

    def _walk(self) -> Iterator[ListedFile]:
        """Yield the source's Markdown files. Links come last, so that a file is known by its own name."""
        source = self._source
        folders = [(str(source.root), f"{source.name}/" if source.name else "")]
        file_links = []
        for folder, prefix in folders:  # the list grows by each link to a folder
            if not self._is_new_folder(folder):
                continue
            for below, entry in files.walk(folder, self._is_skipped, partial(self._report_folder, prefix)):
                name, is_markdown = prefix + below, entry.name.lower().endswith(SUFFIXES)
                if not trust.is_link(entry):
                    if is_markdown and not entry.is_dir():
                        yield from self._file(name, entry.path)
                elif self._may_follow(name, entry.path):
                    if os.path.isdir(entry) and not self._leads_away(entry.path, source.is_foreign):
                        folders.append((entry.path, f"{name}/"))
                    elif is_markdown and not os.path.isdir(entry):
                        file_links.append((name, entry.path))
        for name, path in file_links:
            yield from self._linked_file(name, path)

    def _linked_file(self, name: str, path: str) -> Iterator[ListedFile]:
        if self._leads_away(path, must_stay=True):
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
        elif self._is_new(info):
            stamp = f"{stamp_of(info)} {self._source.parse_settings_key}" if is_settled(info) else None
            yield ListedFile(self._source, name, path, stamp, info.st_size, info.st_mtime)

    def _is_new(self, info: os.stat_result) -> bool:
        """Tell whether this file or folder is met for the first time, under any name."""
        identity = (info.st_dev, info.st_ino)
        is_new = identity not in self._seen or not info.st_ino  # some file systems give no inode
        self._seen.add(identity)
        return is_new

    def _is_new_folder(self, path: str) -> bool:
        try:
            return self._is_new(os.stat(path))
        except OSError:
            return True  # the walk meets the same error, and reports it

    def _is_skipped(self, entry: os.DirEntry[str]) -> bool:
        is_hidden = entry.name.startswith(".") or entry.name == "node_modules"
        return is_hidden or (files.is_folder(entry) and not self._is_new_folder(entry.path))

    def _leads_away(self, link: str, must_stay: bool) -> bool:
        """Whether a link that must stay in the sources leaves them, or shows one project's notes to all."""
        if self._source.level == Level.BRAIN and _NOTES_OF_A_PROJECT.search(os.path.realpath(link)):
            return True
        return must_stay and trust.leaves(Path(link), *self._roots)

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

    def _report(
        self, name: str, message: str, remedy: str, kind: ProblemKind = ProblemKind.UNREADABLE
    ) -> None:
        self.problems.append(FileProblem(self._source.level, name, message, remedy, kind))


def _is_note(file: ListedFile) -> bool:
    if not file.source.is_foreign:
        return file.name != _BRAIN_OVERVIEW or file.source.level != Level.BRAIN
    *folders, name = file.name[len(file.source.name) :].split("/")
    return not is_no_note(name) and _SAMPLE_FOLDERS.isdisjoint(folders)
