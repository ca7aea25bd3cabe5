"""A pack as a value: where it came from, its files with their bytes and modes, and its skill's name."""

import codecs
import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from bmad_plus.base import files
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import fold, split_lines, to_lf
from bmad_plus.formats import frontmatter

BUILT_IN = "built-in"
SKILLS = ".agents/skills"
ENTRY = "SKILL.md"
GITIGNORE = ".gitignore"
SECRETS_HEADING = b"# These files hold a secret answer."
_MOST_ACCENTS = 0.2  # prose in an old encoding has fewer bytes above 127 than this share
_ASCII = bytes(range(128))
_LONGEST_NAME = 64
_NAME = regex("[a-z0-9]+(?:-[a-z0-9]+)*")


class PackFile(NamedTuple):
    """One file of a pack. `data` is None for a binary or secret file of which only a digest was kept."""

    data: bytes | None
    is_executable: bool = False
    kept_digest: str = ""
    is_secret: bool = False  # the kept digest must stay out of git

    @property
    def digest(self) -> str:
        """Git's hash of the content, which a binary patch must give."""
        if self.data is None:
            return self.kept_digest
        return hashlib.sha1(b"blob %d\0%b" % (len(self.data), self.data), usedforsecurity=False).hexdigest()

    @property
    def document(self) -> files.Document | None:
        """The file's text, or None if it is binary. Any bytes decode, so the result must look like text."""
        if self.data is None or "\0" in (document := files.decode_any(self.data)).text:
            return None
        is_text = document.bom in (b"", codecs.BOM_UTF8) or document.encoding.startswith("utf-16")
        if is_text and document.is_encoding_guessed:
            accents = len(self.data.translate(None, _ASCII))
            is_text = accents <= _MOST_ACCENTS * len(self.data) and not self.data.startswith(b"%PDF")
        return document if is_text else None

    @property
    def text(self) -> str | None:
        """The content with LF line ends, or None for a binary file."""
        return to_lf(document.text) if (document := self.document) else None

    @property
    def as_read(self) -> str:
        """The content as assistants read it: as UTF-8, with LF line ends. Nothing for a binary file.

        A merge needs `text`, since a user's editor may have saved the file in any encoding.
        """
        return "" if self.data is None or 0 in self.data else to_lf(self.data.decode("utf-8-sig", "replace"))

    @property
    def verbatim(self) -> str | None:
        """The content if JSON or a patch can hold it byte for byte, which takes text in UTF-8."""
        with suppress(UnicodeDecodeError):
            return None if self.data is None or 0 in self.data else self.data.decode()
        return None

    def has_bytes_of(self, other: "PackFile") -> bool:
        if self.data is None or other.data is None:
            return self.digest == other.digest
        return self.data == other.data

    def is_same_as(self, other: "PackFile") -> bool:
        return self.has_bytes_of(other) and self.is_executable == other.is_executable


class TemplateAnswers(NamedTuple):
    """How a template's questions get their answers."""

    given: Mapping[str, Any] = {}  # by --data
    context: Mapping[str, str] = {}  # what every template may use without asking
    can_ask: bool = False
    earlier: Mapping[str, Any] | None = None  # those of the installed version, if there is one


class Provenance(NamedTuple):
    """What it takes to get an added pack's next version, and to send edits back to it."""

    is_local: bool = False  # the origin is a path
    path: str = ""  # the pack's folder in its origin
    ref: str = ""
    is_pinned: bool = False
    patch_root: str = ""  # the skill's folder in its repository
    answers: Mapping[str, Any] = {}
    secrets: Sequence[str] = ()  # the secret questions that the user answered; the answers are not kept
    secret_files: Sequence[str] = ()  # the files that show those answers
    seeded: Sequence[str] = ()  # the starter notes already given, so that a deleted one stays deleted
    suffix: str = ""  # the ending that marks a file as a template
    sources: Mapping[str, str | None] = {}  # for each file that is no plain copy, its template, if it has one
    # The origin's skills, in one pack's record, if the user took them all. Older records do not say.
    offered: Sequence[str] | None = None


class Pack(NamedTuple):
    name: str
    origin: str
    revision: str
    skill: str  # the name of its folder among the skills
    files: Mapping[str, PackFile]  # by path in that folder
    instructions: str = ""  # its part of the managed block in AGENTS.md, which every prompt carries
    seeds: Mapping[str, PackFile] = {}  # starter notes, by path in the notes' folder
    provenance: Provenance = Provenance()

    @property
    def is_added(self) -> bool:
        return self.origin != BUILT_IN or self.provenance.is_local

    def has_content_of(self, other: "Pack") -> bool:
        mine, theirs = ((pack.name, pack.instructions, set(pack.files)) for pack in (self, other))
        return mine == theirs and all(file.is_same_as(other.files[path]) for path, file in self.files.items())

    @property
    def folder(self) -> str:
        return f"{SKILLS}/{self.skill}"

    @property
    def installed_files(self) -> Mapping[str, PackFile]:
        """The pack's files, with a `.gitignore` for those that hold a secret answer."""
        rules, secret = self.files.get(GITIGNORE, PackFile(b"")), self.provenance.secret_files
        if not secret or rules.data is None:
            return self.files
        return {**self.files, GITIGNORE: rules._replace(data=ignoring(rules.data, secret))}

    def files_in(self, folder: str) -> dict[str, PackFile]:
        return {f"{folder}/{path}": file for path, file in self.installed_files.items()}


def text_file(text: str) -> PackFile:
    return PackFile(text.encode())


def ignoring(rules: bytes, paths: Iterable[str]) -> bytes:
    """Return the content of a `.gitignore` with a line for each of the paths, which hold secrets."""
    lines = [b"/" + re.sub(rb"[*?\[ ]", rb"\\\g<0>", path.encode()) for path in sorted(paths)]
    present = rules.splitlines()
    missing = [line for line in (SECRETS_HEADING, *lines) if lines and line not in present]
    gap = b"\n" if missing and rules and not rules.endswith(b"\n") else b""
    return rules + gap + b"".join(line + b"\n" for line in missing)


def below(folder: str, tree: Mapping[str, PackFile]) -> dict[str, PackFile]:
    """Return the files under a folder, by their path from there."""
    prefix = f"{folder}/" if folder else ""
    return {path.removeprefix(prefix): file for path, file in tree.items() if path.startswith(prefix)}


def is_valid_name(name: object) -> bool:
    return isinstance(name, str) and len(name) <= _LONGEST_NAME and bool(_NAME.fullmatch(name))


@cache  # a pack's is asked for at each step, from the offer to the review
def front_matter(text: str) -> Mapping[str, str]:
    return frontmatter.read(split_lines(text))[0]


def installed_name(declared: str, folder: str) -> str:
    """Return a valid name for a skill's folder, or nothing if no name fits.

    The declared name comes first, as some assistants ignore a skill whose folder and front matter disagree.
    """
    if is_valid_name(declared):
        return declared
    words = re.findall("[a-z0-9]+", fold(folder)) or re.findall("[a-z0-9]+", fold(declared))
    return "-".join(words)[:_LONGEST_NAME].strip("-")


def entry_text(tree: Mapping[str, PackFile]) -> str:
    """Return the text of the SKILL.md among these files, or nothing if there is none."""
    return tree[ENTRY].as_read if ENTRY in tree else ""


def prompt_bytes(pack: Pack) -> int:
    """Count what the pack adds to every prompt: its skill's name and description, and its instructions."""
    listed = pack.skill + front_matter(entry_text(pack.files)).get("description", "") if pack.files else ""
    return len(f"{listed}{pack.instructions}".encode("utf-8", "replace"))
