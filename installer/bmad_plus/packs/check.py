"""The author's check of a folder: the review that users will see, and what only an author can mend."""

from pathlib import Path

from bmad_plus.base.errors import BmadError
from bmad_plus.packs import discovery, listing, load, mentions, review, skill
from bmad_plus.packs.pack import Questioning
from bmad_plus.packs.review import PackReview
from bmad_plus.packs.rules import FlawKind, PackFlaw


def check(folder: Path, questioning: Questioning) -> list[PackReview]:
    if not folder.is_dir():
        raise BmadError(f"{folder} is not a folder. Name the folder that holds the pack.")
    listed = listing.of_folder(folder)
    offers = discovery.require_offers(listed, folder.name, str(folder))
    names = {name for offer in offers for name in (offer.name, offer.folder_name)}
    if [offer.folder for offer in offers] == [""]:
        names |= {entry.parent.name for entry in folder.parent.glob(f"*/{skill.ENTRY}")}
    reviews = []
    for offer in offers:
        loaded = load.load(listed, offer, str(folder), True, questioning)
        seen = review.review(loaded, None, names, names)
        dead = [
            PackFlaw(FlawKind.DEAD_LINK, page, (line, to))
            for page, line, to in mentions.dead_links(seen.pack)
        ]
        # What git ignores is never published, so users get no warning about it.
        flaws = [flaw for flaw in seen.flaws if flaw.flaw is not FlawKind.IGNORED_LEFT_OUT]
        reviews.append(seen._replace(flaws=[*flaws, *dead]))
    return reviews
