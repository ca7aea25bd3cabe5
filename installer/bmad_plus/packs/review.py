"""Review a pack: gather what a person should know before it comes in.

That is its scripts, its licence and its flaws: characters that a model reads and a person does not see, links
that lead nowhere, and breaches of the Agent Skills format.
"""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from enum import Enum, auto
from typing import Any, NamedTuple
from urllib.parse import unquote

from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import shorten
from bmad_plus.formats import frontmatter, yaml
from bmad_plus.formats.markdown import CODE, scan
from bmad_plus.packs import pack
from bmad_plus.packs.listing import ItemKind
from bmad_plus.packs.load import INSTRUCTIONS, LoadedPack
from bmad_plus.packs.pack import Pack, PackFile, entry_text, front_matter

_CONTROLS = "\x00-\x08\x0e-\x1f\x7f-\x9f"
_FILLERS = "\u00ad\u034f\u115f\u1160\u180e\u3164\uffa0"
_ZERO_WIDTH = "\u200b-\u200d\u2060-\u2064\ufeff\ufff9-\ufffb"
_BIDIRECTIONAL = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u206f"
_SELECTORS_AND_TAGS = "\ufe00-\ufe0f\U000e0000-\U000e01ef"
_INVISIBLE = regex(f"[{_CONTROLS}{_FILLERS}{_ZERO_WIDTH}{_BIDIRECTIONAL}{_SELECTORS_AND_TAGS}]")
_JOINERS, _EMOJI_STYLES, _KEYCAP = "\u200c\u200d", "\ufe0e\ufe0f", "\u20e3"


_LINK = verbose(r"""
    (?: \]\( | ^\ {0,3}\[[^\]^]+\]:\ )\ *     # inline, or a definition
    (?: <(?P<bracketed>[^<>]+)> | (?P<bare>[^\s()<>]+) )
    """)
_NOT_A_FILE = regex(r"[A-Za-z][\w+.-]*:|[/#~$]|.*\{")
_CODE_SPAN = regex("`[^`]*`")
_UPWARD = regex(r"\.\./(?<![\w./]\.\./)(?:\.\./)*+[\w.-]+")
_BY_PLUGIN = regex(r":(?<=[a-z]:)([a-z0-9][a-z0-9-]+)")  # as in `plugin:skill`


_LONGEST = {"description": 1024, "compatibility": 500}
_TEXT_KEYS = ("name", "description", "compatibility", "license", "allowed-tools")


_SCRIPTS = tuple(".sh .bash .zsh .fish .py .js .mjs .cjs .ts .rb .pl .php .lua .ps1 .bat .cmd .exe".split())
_PROSE = (".md", ".markdown", ".mdx", ".mdc", ".txt", ".rst", ".prompt")
_LARGE_FILE_POINTER = b"version https://git-lfs.github.com/spec/"
_LONGEST_LICENCE = 70


class FlawKind(Enum):
    NO_FRONT_MATTER = auto()
    BAD_YAML = auto()
    KEY_MISSING = auto()
    KEY_UNKNOWN = auto()
    NOT_TEXT = auto()
    TOO_LONG = auto()
    BAD_NAME = auto()
    NAME_UNLIKE_FOLDER = auto()
    BAD_METADATA = auto()
    DEAD_LINK = auto()
    HIDDEN_TEXT = auto()
    SIBLING_MISSING = auto()
    LINK_LEFT_OUT = auto()
    SUBMODULE_LEFT_OUT = auto()
    IGNORED_LEFT_OUT = auto()
    FILE_LEFT_OUT = auto()
    LARGE_FILE_POINTER = auto()
    SAME_BUT_FOR_CASE = auto()


class PackFlaw(NamedTuple):
    flaw: FlawKind
    path: str
    facts: tuple[object, ...] = ()


_LEFT_OUT = {
    ItemKind.LINK: FlawKind.LINK_LEFT_OUT,
    ItemKind.SUBMODULE: FlawKind.SUBMODULE_LEFT_OUT,
    ItemKind.IGNORED: FlawKind.IGNORED_LEFT_OUT,
}


class PackReview(NamedTuple):
    pack: Pack
    earlier: Pack | None
    scripts: list[str]  # new or changed
    licence: str
    flaws: list[PackFlaw]


def dead_links(pack: Pack) -> Iterator[tuple[str, int, str]]:
    """Yield the page, line and target of each link to a file that the pack lacks. Other skills are exempt."""
    for page, text in _pages(pack):
        for line, path in _links(page, text):
            own = posixpath.normpath(path.replace(f"../{pack.skill}/", "./", 1))
            is_there = own in (".", *pack.files) or any(name.startswith(f"{own}/") for name in pack.files)
            if not is_there and _sibling_in(own) is None:
                yield page, line, path


def format_flaws(text: str, folder: str) -> Iterator[PackFlaw]:
    """Yield the ways in which a SKILL.md breaks the rules at agentskills.io/specification."""
    front, _ = frontmatter.split(text)
    if front is None:
        yield _flaw(FlawKind.NO_FRONT_MATTER)
        return
    try:
        values = yaml.load(front, "Its front matter")
    except UnreadableError as error:
        yield _flaw(FlawKind.BAD_YAML, error)
        return
    yield from (
        _flaw(FlawKind.KEY_MISSING, key) for key in ("name", "description") if values.get(key) in (None, "")
    )
    for key, value in values.items():
        if value not in (None, "") and (flaw := _key_flaw(key, value, folder)):
            yield flaw


def review(
    loaded: LoadedPack, earlier: Pack | None, offered: Collection[str], present: Collection[str]
) -> PackReview:
    """Review a pack. `offered` are its origin's skills, and `present` those that the project will have."""
    pack, before = loaded.pack, earlier.files if earlier else {}
    scripts = [
        path
        for path, file in pack.files.items()
        if _is_script(path, file) and _is_new(file, before.get(path))
    ]
    flaws = list(_hidden_text(pack))
    flaws += [
        PackFlaw(_LEFT_OUT.get(kind, FlawKind.FILE_LEFT_OUT), path) for path, kind in loaded.left_out.items()
    ]
    folder = loaded.offer.folder_name
    for name, page in _skills_named(pack, offered).items():
        if name not in present and name != folder:
            flaws.append(PackFlaw(FlawKind.SIBLING_MISSING, page, (name,)))
    if pack.files:
        flaws += format_flaws(entry_text(pack), pack.skill if loaded.offer.is_template else folder)
    return PackReview(pack, earlier, scripts, _licence(loaded), [*flaws, *_odd_files(pack)])


def _find_invisible(text: str) -> tuple[int, str, int] | None:
    """Return the line and the name of the first invisible character, and how many there are."""
    places = [
        found.start() for found in _INVISIBLE.finditer(text) if not _is_part_of_a_sign(text, found.start())
    ]
    if not places:
        return None
    character = text[places[0]]
    name = f"U+{ord(character):04X} {unicodedata.name(character, 'control')}"
    return text.count("\n", 0, places[0]) + 1, name, len(places)


def _is_part_of_a_sign(text: str, place: int) -> bool:
    """Tell whether an invisible character belongs to an emoji, or to a script that needs joiners."""
    before, character, after = text[max(place - 1, 0) : place], text[place], text[place + 1 : place + 2]
    if character in _EMOJI_STYLES:
        return _is_visible_sign(before) or after == _KEYCAP
    if character in _JOINERS:
        return (_is_visible_sign(before) or before == "\ufe0f") and _is_visible_sign(after)
    return False


def _is_visible_sign(character: str) -> bool:
    return not character.isascii() and not _INVISIBLE.match(character)


def _pages(pack: Pack) -> Iterator[tuple[str, str]]:
    return ((path, file.text or "") for path, file in pack.files.items() if path.lower().endswith(".md"))


def _resolved(page: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), target))


def _links(page: str, text: str) -> Iterator[tuple[int, str]]:
    """Yield the line of each link to a file, and the file's path from the skill's folder."""
    markdown = scan(text)
    for number, (line, kind) in enumerate(zip(markdown.lines, markdown.kinds, strict=True), 1):
        for link in () if kind == CODE else _LINK.finditer(_CODE_SPAN.sub("", line)):
            target = link["bracketed"] or link["bare"]
            if not _NOT_A_FILE.match(target):
                yield number, _resolved(page, unquote(re.split("[#?]", target)[0]))


def _sibling_in(path: str) -> str | None:
    """Return the name of the neighbouring skill that a path leads into, if it does."""
    parts = path.split("/")
    return parts[1] if len(parts) > 1 and parts[0] == ".." and "." not in parts[1] else None


def _skills_named(pack: Pack, offered: Collection[str]) -> dict[str, str]:
    """Return the other skills that a pack links to, or names from its origin, each with a page that does."""
    found: dict[str, str] = {}
    for page, text in _pages(pack):
        names = [name for name in _BY_PLUGIN.findall(text) if name in offered]
        written = [name for path in _UPWARD.findall(text) if (name := _sibling_in(_resolved(page, path)))]
        names += [name for name in written if name in offered]
        if any(name not in offered for name in written):  # then only a real link counts
            names += [name for _, path in _links(page, text) if (name := _sibling_in(path))]
        for name in names:
            found.setdefault(name, page)
    found.pop(pack.skill, None)
    return found


def _key_flaw(key: str, value: Any, folder: str) -> PackFlaw | None:
    if key == "metadata":
        is_flat = isinstance(value, dict) and not any(
            isinstance(item, dict | list) for item in value.values()
        )
        return None if is_flat else _flaw(FlawKind.BAD_METADATA)
    if key not in _TEXT_KEYS:
        return _flaw(FlawKind.KEY_UNKNOWN, key)
    if not isinstance(value, str):
        return _flaw(FlawKind.NOT_TEXT, key)
    if key in _LONGEST and len(value) > _LONGEST[key]:
        return _flaw(FlawKind.TOO_LONG, key, len(value), _LONGEST[key])
    if key == "name" and not pack.is_valid_name(value):
        return _flaw(FlawKind.BAD_NAME, value)
    if key == "name" and value != folder:
        return _flaw(FlawKind.NAME_UNLIKE_FOLDER, value, folder)
    return None


def _flaw(flaw: FlawKind, *facts: object) -> PackFlaw:
    return PackFlaw(flaw, pack.ENTRY, facts)


def _is_script(path: str, file: PackFile) -> bool:
    return file.is_executable or path.lower().endswith(_SCRIPTS) or (file.data or b"").startswith(b"#!")


def _is_new(file: PackFile, earlier: PackFile | None) -> bool:
    return earlier is None or not earlier.has_bytes_of(file) or earlier.is_executable != file.is_executable


def _hidden_text(pack: Pack) -> Iterator[PackFlaw]:
    """Look for invisible characters in prose and scripts.

    Schemas and other data are full of such characters, and no model is sent to read them.
    """
    read = {p: file for p, file in pack.files.items() if p.lower().endswith(_PROSE) or _is_script(p, file)}
    read |= {f"seeds/{path}": seed for path, seed in pack.seeds.items()}
    texts = [
        (INSTRUCTIONS, pack.instructions),
        *((path, _readable_text(path, file)) for path, file in read.items()),
    ]
    for path, text in texts:
        if found := _find_invisible(text):
            yield PackFlaw(FlawKind.HIDDEN_TEXT, path, found)


def _readable_text(path: str, file: PackFile) -> str:
    """Return the text that a model would get. One stray byte must not let a page pass for a binary file."""
    if (text := file.text) is not None:
        return text
    return (file.data or b"").decode("utf-8", "replace") if path.lower().endswith(_PROSE) else ""


def _odd_files(pack: Pack) -> Iterator[PackFlaw]:
    spellings = Counter(path.casefold() for path in pack.files)
    for path, file in pack.files.items():
        if spellings[path.casefold()] > 1:
            yield PackFlaw(FlawKind.SAME_BUT_FOR_CASE, path)
        if (file.data or b"").startswith(_LARGE_FILE_POINTER):
            yield PackFlaw(FlawKind.LARGE_FILE_POINTER, path)


def _licence(loaded: LoadedPack) -> str:
    """Return the licence as the skill states it, with the opening of its licence file."""
    said = [front_matter(entry_text(loaded.pack)).get("license", "")]
    if loaded.licence_file:
        path, text = loaded.licence_file
        opening = re.split(r"\n\s*\n", text.strip())[0]
        said.append(f"{shorten(opening, _LONGEST_LICENCE)} ({posixpath.basename(path)})")
    return "; ".join(shorten(part, 2 * _LONGEST_LICENCE) for part in said if part)
