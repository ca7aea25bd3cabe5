"""Make a pack out of one folder of an origin, rendering it if it is a template."""

import codecs
import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import inline, shorten
from bmad_plus.formats import managed_block
from bmad_plus.packs import needs
from bmad_plus.packs.discovery import Offer, Plugin
from bmad_plus.packs.listing import ItemKind, OriginListing, read_files
from bmad_plus.packs.pack import (
    ENTRY,
    Pack,
    PackFile,
    Provenance,
    TemplateAnswers,
    below,
    entry_text,
    front_matter,
    installed_name,
)

INSTRUCTIONS = "instructions.md"
_LONGEST_INSTRUCTIONS = 32 * 1024  # Codex reads no more of AGENTS.md than this
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LICENCE_NAMES = ("license", "licence", "copying")
_LONGEST_LICENCE = 70


class LoadedPack(NamedTuple):
    pack: Pack
    offer: Offer
    listing: OriginListing  # for its paths; once the download is gone, its files cannot be read
    plugin: Plugin | None  # that it is part of
    left_out: dict[str, ItemKind]  # what the folder holds that cannot be installed
    copied_in: Sequence[str]  # from elsewhere in the origin, by their path there
    licence: str = ""
    was_recoded: bool = False  # its SKILL.md had a byte-order mark
    questions: Sequence[str] = ()
    questions_used: Mapping[str, set[str]] = {}  # for each rendered file, those that it may depend on
    messages: Sequence[str] = ()  # from the template's author
    users_files: Sequence[str] = ()  # those that are the user's once they exist


def load(
    listing: OriginListing, offer: Offer, origin: str, is_local: bool, asked: TemplateAnswers
) -> LoadedPack:
    """Read the offered pack's files. `origin` is the name that the pack's record will hold."""
    found = read_files(listing, offer.folder)
    if not offer.is_template:
        found = needs.with_linked_files(listing, offer.folder, found)
    patch_root = posixpath.join(listing.prefix, offer.folder).strip("/")
    provenance = Provenance(
        is_local, offer.folder, listing.ref, listing.is_pinned, patch_root, sources=found.sources
    )
    pack = Pack(offer.name, origin, listing.commit, offer.name, found.files, provenance=provenance)
    plugin = needs.plugin_of(listing, offer.folder)
    loaded = LoadedPack(pack, offer, listing, plugin, found.left_out, found.copied_in)
    loaded = _without_byte_order_mark(_render(loaded, asked) if offer.is_template else loaded)
    text = entry_text(loaded.pack.files)
    if loaded.pack.files and not text.strip():
        raise BmadError(f"The {ENTRY} of {offer.name} is empty or not text, so no assistant could use it.")
    front = front_matter(text)
    name = installed_name(front.get("name", ""), offer.name)
    places = (offer.folder, posixpath.join(offer.folder, "skill"), "")  # of a licence, the nearest first
    in_file = next(filter(None, (listing.remembered(_licence_in, place) for place in places)), "")
    said = [shorten(part, 2 * _LONGEST_LICENCE) for part in (front.get("license"), in_file) if part]
    return loaded._replace(pack=loaded.pack._replace(name=name, skill=name), licence="; ".join(said))


def fits_the_block(text: str) -> bool:
    """Tell whether the text can go into the managed block of AGENTS.md."""
    has_marker = any(marker in text for marker in managed_block.MARKDOWN)
    return len(text.encode()) <= _LONGEST_INSTRUCTIONS and not has_marker


def _without_byte_order_mark(loaded: LoadedPack) -> LoadedPack:
    """Return the pack with its SKILL.md in plain UTF-8, since Codex leaves out any other."""
    pack, entry = loaded.pack, loaded.pack.files.get(ENTRY, PackFile(b""))
    document = entry.document if (entry.data or b"").startswith(_BYTE_ORDER_MARKS) else None
    if document is None:
        return loaded
    can_be_patched = document.encoding == "utf-8" and not loaded.offer.is_template
    sources = {ENTRY: f"\ufeff{document.text}" if can_be_patched else None, **pack.provenance.sources}
    files = {**pack.files, ENTRY: entry._replace(data=document.text.encode())}
    pack = pack._replace(files=files, provenance=pack.provenance._replace(sources=sources))
    return loaded._replace(
        pack=pack, was_recoded=True, questions_used={ENTRY: set(), **loaded.questions_used}
    )


def _licence_in(listing: OriginListing, folder: str) -> str:
    """Return the opening of a folder's own licence, with the file's name."""
    for path in listing.items.below(folder):
        place, name = posixpath.split(path)
        if place == folder and name.lower().startswith(_LICENCE_NAMES) and (text := listing.small_text(path)):
            opening = re.split(r"\n\s*\n", text.strip())[0]
            return f"{shorten(opening, _LONGEST_LICENCE)} ({name})"
    return ""


def _render(loaded: LoadedPack, asked: TemplateAnswers) -> LoadedPack:
    """Render a template, and sort its output into the skill, the instructions and the starter notes."""
    from bmad_plus.packs.render import Template  # loads Jinja, which plain skills do not need

    template = Template(loaded.pack.files)
    output = template.render(asked)
    for path in output.secret_files:
        if path == INSTRUCTIONS or path.startswith("seeds/"):
            raise BmadError(f"The pack would put a secret answer in {inline(path)}, and so in git.")
    seeds = below("seeds", output.files)
    rest = {path: file for path, file in output.files.items() if not path.startswith("seeds/")}
    instructions = _instructions(rest.pop(INSTRUCTIONS, PackFile(b"")))
    root = _skill_root(rest)
    files = below(root, rest) if posixpath.join(root, ENTRY) in rest else {}
    if not (files or instructions or seeds):
        raise BmadError(f"{loaded.offer.name} renders no skill/{ENTRY}, {INSTRUCTIONS} or seeds/.")
    taken = {posixpath.join(root, path): path for path in files}  # by their place in the output
    template_root = posixpath.join(template.subdirectory, root).strip("/")
    provenance = loaded.pack.provenance._replace(
        patch_root=posixpath.join(loaded.pack.provenance.patch_root, template_root).strip("/"),
        sources=_templates_of(files, below(template_root, loaded.pack.files), template.suffix),
        suffix=template.suffix,
        answers=output.answers,
        secrets=output.secrets,
        secret_files=[taken[path] for path in output.secret_files if path in taken],
    )
    # Any file among the notes that is no plain note could steer the tool or git.
    notes = {path: seed for path, seed in seeds.items() if path.endswith(".md") and "/." not in f"/{path}"}
    # Files at the top, such as a README, are for the pack's own readers.
    unused = [path for path in rest if "/" in path and path not in taken and not path.startswith(".github/")]
    unused += [f"seeds/{path}" for path in seeds if path not in notes]
    return loaded._replace(
        pack=loaded.pack._replace(files=files, instructions=instructions, seeds=notes, provenance=provenance),
        left_out=loaded.left_out | dict.fromkeys(unused, ItemKind.FILE),
        questions=template.questions,
        questions_used={path: template.questions_behind(text) for path, text in provenance.sources.items()},
        messages=output.messages,
        users_files=[taken[path] for path in output.users_files if path in taken],
    )


def _skill_root(rendered: dict[str, PackFile]) -> str:
    """Return the rendered folder that holds the skill, which is the top if the pack has no skill."""
    folders = [posixpath.dirname(path) for path in rendered if posixpath.basename(path) == ENTRY]
    for usual in ("skill", ""):
        if usual in folders:
            return usual
    if len(folders) > 1:
        named = ", ".join(map(inline, folders))
        raise BmadError(f"The pack renders several skills ({named}). Give each a copier.yml of its own.")
    return folders[0] if folders else ""


def _instructions(file: PackFile) -> str:
    text = file.text
    if text is None or not fits_the_block(text):
        raise BmadError(
            f"The pack's {INSTRUCTIONS} must be text, within {_LONGEST_INSTRUCTIONS // 1024} KiB, "
            "and without the tool's own block markers."
        )
    return text.strip("\n") + "\n" if text.strip() else ""


def _templates_of(
    rendered: dict[str, PackFile], given: dict[str, PackFile], suffix: str
) -> dict[str, str | None]:
    """Return the template of each file that is no plain copy, or None where no template has its name."""
    documents = {
        path: given[path + suffix].document if path + suffix in given else None
        for path, file in rendered.items()
        if given.get(path) != file
    }
    return {path: document and document.text for path, document in documents.items()}
