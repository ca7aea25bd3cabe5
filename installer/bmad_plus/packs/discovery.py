"""Find the packs in an origin, however it is laid out."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import inline
from bmad_plus.packs import pack
from bmad_plus.packs.listing import OriginListing

CONFIGS = ("copier.yml", "copier.yaml")
EVERY = "*"
_MARKS = (pack.ENTRY, *CONFIGS)
_TEMPLATE_ENTRIES = ("skill/SKILL.md", "skill/SKILL.md.jinja", "SKILL.md", "SKILL.md.jinja")
_TEMPLATE_PARTS = (*_TEMPLATE_ENTRIES, "instructions.md", "instructions.md.jinja")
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
    is_listed: bool = False  # the origin's plugin file names it


def offers(listing: OriginListing, origin_name: str, within: str = "") -> list[Offer]:
    """Return the origin's packs. A skill that is there twice is offered once."""
    found: dict[tuple[str, str], Offer] = {}
    for offer in every_offer(listing, origin_name, within):
        found.setdefault((offer.name, offer.description), offer)
    return list(found.values())


def every_offer(listing: OriginListing, origin_name: str, within: str = "") -> Iterator[Offer]:
    """Yield every pack, copies included. Those that a plugin file lists come first."""
    folders = [f for f in _pack_folders(listing, within) if not _is_decoy(f.removeprefix(within))]
    listed = _listed_folders(listing)
    for folder in sorted(folders, key=lambda f: (not _is_in(f, listed), f.startswith("."), f)):
        offer = offer_at(listing, folder, origin_name)
        if offer and offer.name:
            yield offer._replace(is_listed=_is_in(folder, listed))


def require_offers(listing: OriginListing, origin_name: str, location: str) -> list[Offer]:
    found = offers(listing, origin_name, listing.within)
    if not found:
        place = inline(posixpath.join(location, listing.within).rstrip("/"))
        raise BmadError(
            f"{place} holds no skill or pack: no {pack.ENTRY}, and no copier.yml. Check the source."
        )
    return found


def offer_at(listing: OriginListing, folder: str, origin_name: str) -> Offer | None:
    """Return the pack in one folder, if there is one."""
    is_template = _has_any(listing, folder, CONFIGS)
    paths = (posixpath.join(folder, name) for name in (_TEMPLATE_ENTRIES if is_template else [pack.ENTRY]))
    entry = next(filter(listing.has_file, paths), None)
    if entry is None and not is_template:
        return None
    front = pack.front_matter(listing.small_text(entry or ""))
    declared = front.get("name", "")
    folder_name = posixpath.basename(folder) or origin_name
    name = pack.installed_name(declared, folder_name)
    return Offer(folder, folder_name, name, declared, front.get("description", ""), is_template)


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


def _has_any(listing: OriginListing, folder: str, names: Sequence[str]) -> bool:
    return any(listing.has_file(posixpath.join(folder, name)) for name in names)


def _pack_folders(listing: OriginListing, within: str) -> list[str]:
    """Return the packs' folders. A pack inside another is part of it, except in `skills/` at the top."""
    found = [path for path in listing.items if posixpath.basename(path) in _MARKS]
    marked = {posixpath.dirname(path) for path in found if listing.has_file(path) and _is_in(path, [within])}
    # A copier.yml with no part of a pack beside it is for something else, unless it is all that there is.
    folders = {f for f in marked if _has_any(listing, f, _TEMPLATE_PARTS)} or marked & {within}
    enclosing = set(folders)
    if within in folders and not _has_any(listing, within, CONFIGS):
        enclosing.remove(within)
        folders = {f for f in folders if f == within or _is_in(f, [posixpath.join(within, "skills")])}
    return [folder for folder in folders if enclosing.isdisjoint(_parents(folder))]


def _parents(folder: str) -> list[str]:
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:length]) for length in range(len(parts))]


def _is_in(path: str, folders: Sequence[str]) -> bool:
    return any(not folder or f"{path}/".startswith(f"{folder}/") for folder in folders)


def _is_decoy(folder: str) -> bool:
    """Tell whether a folder holds a test's or a template's skill, which nobody means to install."""
    parts = folder.lower().split("/")
    above = parts[: parts.index("skills")] if "skills" in parts else parts[:-1]
    return not (_DECOYS.isdisjoint(parts) and _DECOYS_ABOVE_SKILLS.isdisjoint(above))


def _listed_folders(listing: OriginListing) -> list[str]:
    """Return the folders that the origin's Claude plugin files name as skills."""
    market = _read_json(listing, ".claude-plugin/marketplace.json").get("plugins")
    own = _read_json(listing, ".claude-plugin/plugin.json")
    folders = []
    for plugin in [own, *(market if isinstance(market, list) else ())]:
        named = plugin.get("skills") if isinstance(plugin, dict) else None
        for path in named if isinstance(named, list) else [named]:
            if isinstance(path, str):
                root = plugin["source"] if isinstance(plugin.get("source"), str) else ""
                folders.append(posixpath.normpath(posixpath.join(root, path.removesuffix(pack.ENTRY))))
    return folders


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
