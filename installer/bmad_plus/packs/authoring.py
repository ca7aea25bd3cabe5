"""Help a pack's author: start a new pack, and check one before it is published."""

import os
from pathlib import Path

from bmad_plus.base import atomic, files
from bmad_plus.base.atomic import TEMPORARY
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import inline
from bmad_plus.packs import builtin, discovery, listing, load, pack, render, review
from bmad_plus.packs.pack import TemplateAnswers
from bmad_plus.packs.review import FlawKind, PackReview


def create_pack(folder: Path, dry_run: bool) -> list[str]:
    """Write a new pack from the Copier template in `starter/`, and return its files' paths."""
    if not pack.is_valid_name(folder.name):
        better = pack.installed_name("", folder.name) or "team-rules"
        raise BmadError(
            f"'{inline(folder.name)}' cannot name a skill. Use a-z, 0-9 and hyphens, as in '{better}'."
        )
    if folder.name in builtin.reserved_names():
        raise BmadError(f"'{folder.name}' is the name of a built-in pack. Choose another.")
    rendered = render.run_copier(Path(__file__).with_name("starter"), {"name": folder.name}).files
    wanted = {folder / path: file.data or b"" for path, file in rendered.items()}
    # A killed run leaves only files of the starter, and a rerun adds the rest.
    present = (
        folder / name for name, e in files.walk(folder) if not (e.is_dir() or name.endswith(TEMPORARY))
    )
    missing = [path for path in wanted if not os.path.lexists(path)]
    is_ours = all(path in wanted and files.read_bytes(path) == wanted[path] for path in present)
    if os.path.lexists(folder) and not (folder.is_dir() and missing and is_ours):
        raise BmadError(f"{folder} already exists. Choose another name, or move it away.")
    if not dry_run:
        for path in missing:
            atomic.write_over(path, None, wanted[path])
    return list(rendered)


def check_pack(folder: Path, asked: TemplateAnswers) -> list[PackReview]:
    """Return the review that users will see of each pack in a folder, with its dead links added."""
    if not folder.is_dir():
        raise BmadError(f"{folder} is not a folder. Name the folder that holds the pack.")
    listed = listing.list_folder(folder)
    offers = discovery.require_offers(listed, folder.name, str(folder))
    names = {name for offer in offers for name in (offer.name, offer.folder_name)}
    if [offer.folder for offer in offers] == [""]:
        names |= {entry.parent.name for entry in folder.parent.glob(f"*/{pack.ENTRY}")}
    reviews = []
    for offer in offers:
        loaded = load.load(listed, offer, str(folder), True, asked)
        seen = review.review(loaded, None, names, names)
        # What git ignores is never published, so users get no warning about it.
        flaws = [flaw for flaw in seen.flaws if flaw.kind is not FlawKind.IGNORED_LEFT_OUT]
        reviews.append(seen._replace(flaws=[*flaws, *review.dead_links(seen.pack)]))
    return reviews
