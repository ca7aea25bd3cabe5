"""What a SKILL.md says of itself."""

import re

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import fold, split_lines
from bmad_plus.formats import frontmatter
from bmad_plus.packs.pack import Pack

ENTRY = "SKILL.md"
LONGEST_NAME = 64
_NAME = regex("[a-z0-9]+(?:-[a-z0-9]+)*")


def is_valid_name(name: object) -> bool:
    return isinstance(name, str) and len(name) <= LONGEST_NAME and bool(_NAME.fullmatch(name))


def front_matter(text: str) -> dict[str, str]:
    return frontmatter.read(split_lines(text))[0]


def installed_name(declared: str, folder: str) -> str:
    """Some assistants ignore a skill whose folder and front matter disagree. Empty if no name fits."""
    if is_valid_name(declared):
        return declared
    names = (
        "-".join(re.findall("[a-z0-9]+", fold(name)))[:LONGEST_NAME].strip("-") for name in (folder, declared)
    )
    return next(filter(None, names), "")


def entry_text(pack: Pack) -> str:
    return (pack.files[ENTRY].text or "") if ENTRY in pack.files else ""


def prompt_bytes(pack: Pack) -> int:
    """What every prompt carries for it: the skill's name and description, and its instructions."""
    listed = pack.skill + front_matter(entry_text(pack)).get("description", "") if pack.files else ""
    return len(f"{listed}{pack.instructions}".encode("utf-8", "replace"))
