"""The Copier templates that this version ships: the built-in packs, and the starter for a user's own."""

import json
import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from bmad_plus import __version__
from bmad_plus.base import atomic, files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import digest, inline, to_lf
from bmad_plus.packs import listing
from bmad_plus.packs.pack import BUILT_IN, Pack, PackFile, below, installed_name, is_valid_name, text_file

CORE, MEMORY_PACK = "core", "memory"

# Copier's output by template and answers. An update plans twice, and `--all` does so for each project.
_rendered: dict[str, dict[str, PackFile]] = {}


@cache
def folder(pack: str) -> Path:
    import importlib_resources  # slow to load

    return Path(str(importlib_resources.files("bmad_plus_packs"))) / pack


def available() -> list[str]:
    return sorted(path.parent.name for path in folder(".").glob("*/copier.yml"))


def reserved_names() -> set[str]:
    """Return the names that no added pack may take, without the slow import that finds the packs."""
    return {CORE, MEMORY_PACK, skill_name(CORE), skill_name(MEMORY_PACK)}


def skill_name(pack: str) -> str:
    return f"pack-{pack}"


def skill_path(pack: str) -> str:
    return f".agents/skills/{skill_name(pack)}"


def note_template(name: str) -> str:
    return (folder(MEMORY_PACK) / "skill" / "templates" / name).read_text(encoding="utf-8")


def fill(template: str, **values: str) -> str:
    """Replace the known `{{name}}` slots in one pass, so that a value is never read as a slot."""
    return re.sub(r"\{\{ ?(\w+) ?\}\}", lambda slot: values.get(slot[1], slot[0]), template)


def with_files(name: str, files: Mapping[str, PackFile]) -> Pack:
    """Return a built-in pack with these files, such as the installed ones, without rendering it."""
    file = folder(name) / "instructions.md"
    instructions = file.read_text(encoding="utf-8") if file.exists() else ""
    return Pack(name, BUILT_IN, __version__, skill_name(name), files, instructions)


def rendered(name: str, answers: Mapping[str, str], with_seeds: bool) -> Pack:
    """Return a built-in pack with its files rendered. Copier is slow, so each result is kept."""
    from bmad_plus.packs import render  # loads Jinja, and most users of this module render nothing

    texts = _template_texts(name)
    templates = [path for path in texts if path.endswith(".jinja") or "{" in path]
    needs_answers = with_seeds or any(not path.startswith("seeds/") for path in templates)
    key = digest(json.dumps([texts, needs_answers and dict(answers)]))
    if key not in _rendered:
        output = render.run_copier(folder(name), answers)
        _rendered[key] = {path: text_file(_text(file)) for path, file in output.files.items()}
    pack = with_files(name, below("skill", _rendered[key]))
    return pack._replace(seeds=below("seeds", _rendered[key])) if with_seeds else pack


def render_digest(packs: list[Pack]) -> str:
    """Hash the packs' templates and rendered text. While the hash matches, nothing needs rendering."""
    templates = {pack.name: _template_texts(pack.name) for pack in packs}
    texts = {path: file.text for pack in packs for path, file in pack.files_in(pack.folder).items()}
    return digest(json.dumps([templates, texts], sort_keys=True))


def create_pack(place: Path, dry_run: bool) -> list[str]:
    """Write a new pack from the Copier template in `starter/`, and return its files' paths."""
    from bmad_plus.packs import render  # loads Jinja

    if not is_valid_name(place.name):
        better = installed_name("", place.name) or "team-rules"
        raise BmadError(
            f"'{inline(place.name)}' cannot name a skill. Use a-z, 0-9 and hyphens, as in '{better}'."
        )
    if place.name in reserved_names():
        raise BmadError(f"'{place.name}' is the name of a built-in pack. Choose another.")
    rendered = render.run_copier(Path(__file__).with_name("starter"), {"name": place.name}).files
    # A killed run leaves only files of the starter, and a rerun adds the rest.
    present = [name for name, e in files.walk(place) if not (e.is_dir() or name.endswith(atomic.TEMPORARY))]
    missing = [name for name in rendered if not os.path.lexists(place / name)]
    is_ours = all(n in rendered and files.read_bytes(place / n) == rendered[n].data for n in present)
    if os.path.lexists(place) and not (place.is_dir() and missing and is_ours):
        raise BmadError(f"{place} already exists. Choose another name, or move it away.")
    for name in () if dry_run else missing:
        atomic.write_over(place / name, None, rendered[name].data or b"")
    return list(rendered)


def _template_texts(name: str) -> dict[str, str]:
    return {path: _text(file) for path, file in listing.read_own_folder(folder(name)).items()}


def _text(file: PackFile) -> str:
    """Return a file's text with LF line ends, since a checkout of the tool itself may have changed them."""
    return to_lf((file.data or b"").decode())
