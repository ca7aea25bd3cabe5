"""Start a new pack, from the Copier template in `starter/`."""

import os
from pathlib import Path

from bmad_plus.base import atomic, files
from bmad_plus.base.atomic import TEMPORARY
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import inline
from bmad_plus.packs import builtin, render, skill


def create(folder: Path, dry_run: bool) -> list[str]:
    if not skill.is_valid_name(folder.name):
        better = skill.installed_name("", folder.name) or "team-rules"
        raise BmadError(
            f"'{inline(folder.name)}' cannot name a skill. Use a-z, 0-9 and hyphens, as in '{better}'."
        )
    if folder.name in builtin.reserved_names():
        raise BmadError(f"'{folder.name}' is the name of a built-in pack. Choose another.")
    rendered = render.run_copier(Path(__file__).with_name("starter"), {"name": folder.name}).files
    wanted = {folder / path: file.data or b"" for path, file in rendered.items()}
    # A killed run leaves only files of the starter, and a rerun adds the rest.
    present = (path for path in folder.rglob("*") if not (path.is_dir() or path.name.endswith(TEMPORARY)))
    missing = [path for path in wanted if not os.path.lexists(path)]
    is_ours = all(path in wanted and files.read_bytes(path) == wanted[path] for path in present)
    if os.path.lexists(folder) and not (folder.is_dir() and missing and is_ours):
        raise BmadError(f"{folder} already exists. Choose another name, or move it away.")
    if not dry_run:
        for path in missing:
            atomic.write_over(path, None, wanted[path])
    return list(rendered)
