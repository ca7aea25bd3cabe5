"""Render packs with Copier, or reuse the manifest's copy when nothing has changed."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base.places import MEMORY
from bmad_plus.base.text import to_lf, yaml_string
from bmad_plus.base.workspace import Workspace
from bmad_plus.install.manifest import Manifest
from bmad_plus.packs import builtin


class Rendered(NamedTuple):
    files: dict[str, str]
    instructions: str
    seeds: dict[str, str]
    digest: str


def render(workspace: Workspace, chosen: list[str], old: Manifest, seeded: list[str]) -> Rendered:
    folders = tuple(f"{builtin.skill_path(pack)}/" for pack in chosen)
    skill_files = {path: text for path, text in old.files.items() if path.startswith(folders)}
    seeds: dict[str, str] = {}
    if seeded or _digest(chosen, skill_files) != old.render_digest:
        answers = {"project": yaml_string(workspace.root.name), "date": workspace.today.isoformat()}
        skill_files = {}
        for pack in chosen:
            output = _run_copier(pack, answers)
            skill_files |= _moved(output, "skill", builtin.skill_path(pack))
            seeds |= _moved(output, "seeds", MEMORY) if pack in seeded else {}
    core_last = sorted(chosen, key=lambda pack: pack == builtin.CORE)
    pointers = [builtin.folder(pack) / "instructions.md" for pack in core_last]
    instructions = "\n".join(path.read_text(encoding="utf-8") for path in pointers if path.exists())
    return Rendered(skill_files, instructions, seeds, _digest(chosen, skill_files))


def _moved(output: dict[str, str], source: str, target: str) -> dict[str, str]:
    return {
        target + path.removeprefix(source): text
        for path, text in output.items()
        if path.startswith(f"{source}/")
    }


def _read_tree(folder: Path) -> dict[str, str]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != ".DS_Store")
    return {path.relative_to(folder).as_posix(): to_lf(path.read_bytes().decode()) for path in paths}


def _digest(chosen: list[str], skill_files: dict[str, str]) -> str:
    sources = {pack: _read_tree(builtin.folder(pack)) for pack in chosen}
    return hashlib.sha256(json.dumps([sources, skill_files], sort_keys=True).encode()).hexdigest()[:32]


def _run_copier(pack: str, answers: dict[str, str]) -> dict[str, str]:
    import tempfile

    import copier
    import plumbum

    # With git on PATH, Copier starts it for each file and fails on GIT_DIR or a broken .gitconfig.
    # An empty PATH would mean the current folder, so it names a folder that is not there.
    with tempfile.TemporaryDirectory() as empty, plumbum.local.env(PATH=f"{empty}/no-programs"):
        # Blank settings keep the user's own Copier defaults out of the render.
        settings = copier.Settings()
        copier.run_copy(
            str(builtin.folder(pack)), empty, data=answers, defaults=True, quiet=True, settings=settings
        )
        return _read_tree(Path(empty))
