"""Find the packs in an origin, however it is laid out."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from bmad_plus.assistants.table import ASSISTANTS
from bmad_plus.base import files
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import parent_folders
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import inline
from bmad_plus.packs import pack
from bmad_plus.packs.listing import OriginListing

CONFIGS = ("copier.yml", "copier.yaml")
EVERY = "*"
PLUGIN_FILE = ".claude-plugin/plugin.json"
_MARKS = (pack.ENTRY, *CONFIGS)
_TEMPLATE_ENTRIES = ("skill/SKILL.md", "skill/SKILL.md.jinja", "SKILL.md", "SKILL.md.jinja")
_TEMPLATE_PARTS = (*_TEMPLATE_ENTRIES, "instructions.md", "instructions.md.jinja")
_TEMPLATE_SKILL = regex(r"(?:(.*)/)?skill/SKILL\.md(?:\.\w+)?")  # with any `_templates_suffix`
_ASSISTANT_NAMES = {name for row in ASSISTANTS.values() for name in (row.id, row.command)}
_DECOYS = {"fixtures", "__fixtures__", "__tests__", "testdata", "node_modules", "template", "_template"}
_DECOYS_ABOVE_SKILLS = {"test", "tests", "templates"}  # below `skills/`, these are ordinary names


class Offer(NamedTuple):
    """A pack that an origin holds, known by its folder and front matter alone."""

    folder: str
    folder_name: str  # at the top of an origin, the origin's own name
    name: str  # as it would be installed
    declared_name: str
    description: str
    is_template: bool
    homes: set[str]  # the folders of skills in which its text expects to find itself
    is_listed: bool = False  # the origin's plugin file names it


class Plugin(NamedTuple):
    """A Claude Code plugin in an origin."""

    root: str
    manifest: dict[str, Any]


def offers(listing: OriginListing, origin_name: str, within: str = "") -> list[Offer]:
    """Return the origin's packs. Of a skill's copies and builds, only the one that suits best is offered."""
    every, kept = list(every_offer(listing, origin_name, within)), defaultdict[str, list[Offer]](list)
    for offer in sorted(every, key=_unsuitability):
        if not any(_is_copy(offer, better) for better in kept[offer.name]):
            kept[offer.name].append(offer)
    return [offer for offer in every if offer in kept[offer.name]]


def every_offer(listing: OriginListing, origin_name: str, within: str = "") -> Iterator[Offer]:
    """Yield every pack, copies included. Those that a plugin file lists come first."""
    folders = [f for f in _pack_folders(listing, within) if not _is_decoy(f.removeprefix(within))]
    listed = set(_listed_folders(listing))
    for folder in sorted(folders, key=lambda f: (not _is_in(f, listed), f.startswith("."), f)):
        offer = offer_at(listing, folder, origin_name)
        if offer and offer.name:
            yield offer._replace(is_listed=_is_in(folder, listed))


def require_offers(listing: OriginListing, origin_name: str, location: str) -> list[Offer]:
    found = listing.remembered(offers, origin_name, listing.within)
    if not found:
        place = inline(posixpath.join(location, listing.within).rstrip("/"))
        raise BmadError(
            f"{place} holds no skill or pack: no {pack.ENTRY}, and no copier.yml. Check the source."
        )
    return found


def skill_names(listing: OriginListing, origin_name: str) -> set[str]:
    """Return the names by which one skill may call another, also beyond the folder that the address named."""
    offered = listing.remembered(offers, origin_name, listing.within)
    others = [f for f in _pack_folders(listing, "") if not _is_decoy(f)] if listing.within else []
    names = {name for offer in offered for name in (offer.name, offer.folder_name)}
    return {*names, *map(posixpath.basename, others), *listing.neighbours} - {""}


def offer_at(listing: OriginListing, folder: str, origin_name: str) -> Offer | None:
    """Return the pack in one folder, if there is one."""
    is_template = _has_any(listing, folder, CONFIGS)
    paths = (posixpath.join(folder, name) for name in (_TEMPLATE_ENTRIES if is_template else [pack.ENTRY]))
    entry = next(filter(listing.has_file, paths), None)
    if entry is None and not is_template:
        return None
    text = listing.small_text(entry or "")
    front = pack.front_matter(text)
    declared = front.get("name", "")
    folder_name = posixpath.basename(folder) or origin_name
    name = pack.installed_name(declared, folder_name)
    homes = homes_named(text, (name, folder_name))
    return Offer(folder, folder_name, name, declared, front.get("description", ""), is_template, homes)


def homes_named(text: str, names: Collection[str]) -> set[str]:
    """Return the assistants' folders, such as `.claude/skills`, in which a text looks for these skills."""
    found = re.findall(r"(\.(?<![\w.]\.)[\w-]+/skills?)/([\w-]+)", text)
    return {home for home, name in found if name in names}


def plugins(listing: OriginListing) -> list[Plugin]:
    """Return the plugins that the origin's marketplace lists, and the one that the origin itself is."""
    market, found = _read_json(listing, ".claude-plugin/marketplace.json"), []
    entries, about = market.get("plugins"), market.get("metadata")
    base = str(about.get("pluginRoot", "")) if isinstance(about, dict) else ""
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict) and isinstance(source := entry.get("source", "."), str):
            roots = (_joined(source), _joined(base, source))
            root = next((root for root in roots if listing.items.below(root)), roots[0])
            found.append(Plugin(root, manifest_at(listing, root) | entry))
    own = manifest_at(listing, "")
    return [*found, Plugin("", own)] if own else found


def manifest_at(listing: OriginListing, root: str) -> dict[str, Any]:
    return _read_json(listing, _joined(root, PLUGIN_FILE))


def enclosing_folders(path: str) -> list[str]:
    """Return the origin's top, and the folders from there down to a path."""
    return ["", *parent_folders(path)] if path else []


def marks(folder: str) -> list[str]:
    """Return the paths of the files that would make the folder a pack."""
    return [posixpath.join(folder, name) for name in _MARKS]


def chosen(offered: list[Offer], names: Sequence[str]) -> list[Offer]:
    """Return the offers that these names pick. Fail if a name is unknown or fits several."""
    picked: list[Offer] = []
    for name in names:
        picked += offered if name == EVERY else [_named(offered, name)]
    by_name: dict[str, Offer] = {}
    for offer in picked:
        first = by_name.setdefault(offer.name, offer)
        if first != offer and first.is_listed <= offer.is_listed:
            raise _ambiguous(offer.name, [first, offer])
    return list(by_name.values())


def _is_for_an_assistant(offer: Offer) -> bool:
    """Tell whether the skill lies in an assistant's own folder, or among the builds for one."""
    above = offer.folder.split("/")[:-1]
    is_in_own_folder = re.search(r"(?:^|/)\.[^/]+/skills?/", offer.folder) is not None
    return is_in_own_folder or not _ASSISTANT_NAMES.isdisjoint(above)


def _unsuitability(offer: Offer) -> tuple[bool, ...]:
    """Sort first the build whose paths work in the folder that every install has."""
    is_build, is_ours = _is_for_an_assistant(offer), f"{pack.SKILLS}/" in offer.folder
    is_built_for_us = is_build and pack.SKILLS in offer.homes
    needs_other_folder = bool(offer.homes) and pack.SKILLS not in offer.homes
    is_linked = ".claude/skills/" in offer.folder  # the one other folder that an install often has
    return not is_built_for_us, needs_other_folder, not offer.is_listed, is_build, not is_ours, not is_linked


def _is_copy(offer: Offer, namesake: Offer) -> bool:
    """Tell whether two skills of one name are one skill. Two that a marketplace lists may well differ."""
    is_build = _is_for_an_assistant(offer) or _is_for_an_assistant(namesake)
    are_listed = offer.is_listed and namesake.is_listed
    return offer.description == namesake.description or (is_build and not are_listed)


def _has_any(listing: OriginListing, folder: str, names: Sequence[str]) -> bool:
    return any(listing.has_file(posixpath.join(folder, name)) for name in names)


def _pack_folders(listing: OriginListing, within: str) -> list[str]:
    """Return the packs' folders. A pack inside another is part of it, except in `skills/` at the top."""
    found = [path for path in listing.items if posixpath.basename(path) in _MARKS]
    marked = {posixpath.dirname(path) for path in found if listing.has_file(path) and _is_in(path, [within])}
    # A copier.yml with no part of a pack beside it is for something else, unless it is all that there is.
    roots = {match[1] or "" for match in map(_TEMPLATE_SKILL.fullmatch, listing.items) if match}
    roots |= {posixpath.dirname(root) for root in roots}  # above a `_subdirectory`
    folders = {f for f in marked if f in roots or _has_any(listing, f, _TEMPLATE_PARTS)} or marked & {within}
    enclosing = set(folders)
    if within in folders and not _has_any(listing, within, CONFIGS):
        enclosing.remove(within)
        folders = {f for f in folders if f == within or _is_in(f, [posixpath.join(within, "skills")])}
    return [folder for folder in folders if enclosing.isdisjoint(enclosing_folders(folder))]


def _is_in(path: str, folders: Collection[str]) -> bool:
    return any(folder in folders for folder in (path, *enclosing_folders(path)))


def _joined(*parts: str) -> str:
    return posixpath.normpath("/".join(("/.", *parts))).strip("/")


def _is_decoy(folder: str) -> bool:
    """Tell whether a folder holds a test's or a template's skill, which nobody means to install."""
    parts = folder.lower().split("/")
    above = parts[: parts.index("skills")] if "skills" in parts else parts[:-1]
    return not (_DECOYS.isdisjoint(parts) and _DECOYS_ABOVE_SKILLS.isdisjoint(above))


def _listed_folders(listing: OriginListing) -> Iterator[str]:
    """Yield the folders that the origin's plugins name as skills. One that names none has `skills/`."""
    found = plugins(listing)
    explicit = {plugin.root for plugin in found if plugin.manifest.get("skills")}
    for root, manifest in found:
        usual = root if root and listing.has_file(f"{root}/{pack.ENTRY}") else _joined(root, "skills")
        named = manifest.get("skills")
        for path in named if isinstance(named, list) else [named]:
            if isinstance(path, str):
                yield _joined(root, path.removesuffix(pack.ENTRY))
        if root not in explicit:
            yield usual


def _read_json(listing: OriginListing, path: str) -> dict[str, Any]:
    with suppress(UnreadableError):
        return files.parse_json(listing.small_text(path), path)
    return {}


def _named(offered: list[Offer], name: str) -> Offer:
    matching = [o for o in offered if name.strip("/") in (o.name, o.declared_name, o.folder, o.folder_name)]
    if not matching:
        known = ", ".join(offer.name for offer in offered)
        raise BmadError(f"The source has no skill named '{inline(name)}'. It offers: {known}.")
    matching = [offer for offer in matching if offer.name == name] or matching
    matching = [offer for offer in matching if offer.is_listed] or matching
    if len(matching) > 1:
        raise _ambiguous(name, matching)
    return matching[0]


def _ambiguous(name: str, matching: list[Offer]) -> BmadError:
    folders = " or ".join(inline(offer.folder) for offer in matching)
    return BmadError(f"Several skills are named '{inline(name)}'. Give --skill the folder of one: {folders}.")
