"""Run Copier on a template, into an empty folder, and take only the bytes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any


def read_folder(folder: Path) -> dict[str, bytes]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != ".DS_Store")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def run_copier(template: Path, answers: Mapping[str, Any]) -> dict[str, bytes]:
    import tempfile

    import copier
    import plumbum

    # With git on PATH, Copier starts it for each file and fails on GIT_DIR or a broken .gitconfig.
    # An empty PATH would mean the current folder, so it names a folder that is not there.
    with tempfile.TemporaryDirectory() as empty, plumbum.local.env(PATH=f"{empty}/no-programs"):
        # Blank settings keep the user's own Copier defaults out of the render.
        settings = copier.Settings()
        copier.run_copy(
            str(template), empty, data=dict(answers), defaults=True, quiet=True, settings=settings
        )
        return read_folder(Path(empty))
