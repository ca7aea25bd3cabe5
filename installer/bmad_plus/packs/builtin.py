"""The packs that this version ships. A pack is a Copier template in a folder of its own."""

import re
from functools import cache
from pathlib import Path

CORE, MEMORY_PACK = "core", "memory"


@cache
def folder(pack: str) -> Path:
    from importlib_resources import files

    return Path(str(files("bmad_plus_packs"))) / pack


def available() -> list[str]:
    return sorted(path.parent.name for path in folder(".").glob("*/copier.yml"))


def reserved_names() -> set[str]:
    """Told without opening the packs, which takes a slow import."""
    return {CORE, MEMORY_PACK, skill_name(CORE), skill_name(MEMORY_PACK)}


def summary(pack: str) -> str:
    """The comment that opens the pack's copier.yml."""
    return (folder(pack) / "copier.yml").read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")


def skill_name(pack: str) -> str:
    return f"pack-{pack}"


def skill_path(pack: str) -> str:
    return f".agents/skills/{skill_name(pack)}"


def note_template(name: str) -> str:
    return (folder(MEMORY_PACK) / "skill" / "templates" / name).read_text(encoding="utf-8")


def fill(template: str, **values: str) -> str:
    """Replace the known `{{name}}` slots in one pass, so that a value is never read as a slot."""
    return re.sub(r"\{\{ ?(\w+) ?\}\}", lambda slot: values.get(slot[1], slot[0]), template)
