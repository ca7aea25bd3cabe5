"""What a person should know before a pack comes in."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from bmad_plus.base.text import shorten
from bmad_plus.packs import hidden, mentions, rules, skill
from bmad_plus.packs.listing import ItemKind
from bmad_plus.packs.load import INSTRUCTIONS, LoadedPack
from bmad_plus.packs.pack import Pack, PackFile
from bmad_plus.packs.rules import FlawKind, PackFlaw

_SCRIPTS = tuple(".sh .bash .zsh .fish .py .js .mjs .cjs .ts .rb .pl .php .lua .ps1 .bat .cmd .exe".split())
_PROSE = (".md", ".markdown", ".mdx", ".mdc", ".txt", ".rst", ".prompt")
_LEFT_OUT = {
    ItemKind.LINK: FlawKind.LINK_LEFT_OUT,
    ItemKind.SUBMODULE: FlawKind.SUBMODULE_LEFT_OUT,
    ItemKind.IGNORED: FlawKind.IGNORED_LEFT_OUT,
}
_LARGE_FILE_POINTER = b"version https://git-lfs.github.com/spec/"
_LONGEST_LICENCE = 70


class PackReview(NamedTuple):
    pack: Pack
    earlier: Pack | None
    scripts: list[str]  # new or changed
    licence: str
    flaws: list[PackFlaw]


def review(
    loaded: LoadedPack, earlier: Pack | None, offered: Collection[str], present: Collection[str]
) -> PackReview:
    """`offered` are the source's skills, and `present` those that the project will have."""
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
    for name, page in mentions.siblings(pack, offered).items():
        if name not in present and name != folder:
            flaws.append(PackFlaw(FlawKind.SIBLING_MISSING, page, (name,)))
    if pack.files:
        flaws += rules.broken_by(skill.entry_text(pack), pack.skill if loaded.offer.is_template else folder)
    return PackReview(pack, earlier, scripts, _licence(loaded), [*flaws, *_odd_files(pack)])


def _is_script(path: str, file: PackFile) -> bool:
    return file.is_executable or path.lower().endswith(_SCRIPTS) or (file.data or b"").startswith(b"#!")


def _is_new(file: PackFile, earlier: PackFile | None) -> bool:
    return earlier is None or not earlier.has_bytes_of(file) or earlier.is_executable != file.is_executable


def _hidden_text(pack: Pack) -> Iterator[PackFlaw]:
    """Schemas and other data are full of such characters, and no model is sent to read them."""
    read = {p: file for p, file in pack.files.items() if p.lower().endswith(_PROSE) or _is_script(p, file)}
    read |= {f"seeds/{path}": seed for path, seed in pack.seeds.items()}
    texts = [
        (INSTRUCTIONS, pack.instructions),
        *((path, _as_read(path, file)) for path, file in read.items()),
    ]
    for path, text in texts:
        if found := hidden.first_and_count(text):
            yield PackFlaw(FlawKind.HIDDEN_TEXT, path, found)


def _as_read(path: str, file: PackFile) -> str:
    """One stray byte must not let a page pass for a binary file."""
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
    """As the skill states it, and the opening of its licence file."""
    said = [skill.front_matter(skill.entry_text(loaded.pack)).get("license", "")]
    if loaded.licence_file:
        path, text = loaded.licence_file
        opening = re.split(r"\n\s*\n", text.strip())[0]
        said.append(f"{shorten(opening, _LONGEST_LICENCE)} ({posixpath.basename(path)})")
    return "; ".join(shorten(part, 2 * _LONGEST_LICENCE) for part in said if part)
