"""Run Copier on a template, into an empty folder."""

import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.packs.pack import PackFile


class CopierOutput(NamedTuple):
    files: dict[str, PackFile]
    answers: dict[str, Any]  # to the questions that applied


def read_folder(folder: Path) -> dict[str, PackFile]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != ".DS_Store")
    return {
        path.relative_to(folder).as_posix(): PackFile(
            path.read_bytes(), bool(path.stat().st_mode & stat.S_IXUSR)
        )
        for path in paths
    }


def run_copier(
    template: Path, answers: Mapping[str, Any], asks: bool = False, scratch: Path | None = None
) -> CopierOutput:
    """The template's configuration must be the tool's own: whatever it names is run."""
    import tempfile

    import copier
    import plumbum

    # With git on PATH, Copier starts it for each file and fails on GIT_DIR or a broken .gitconfig.
    # An empty PATH would mean the current folder, so it names a folder that is not there.
    with tempfile.TemporaryDirectory(dir=scratch) as empty, plumbum.local.env(PATH=f"{empty}/no-programs"):
        worker = copier.run_copy(
            str(template),
            empty,
            data=dict(answers),
            defaults=not asks,
            quiet=True,
            unsafe=True,
            settings=copier.Settings(),  # keeps the user's own Copier defaults out of the render
        )
        given = {
            name: value for name, value in worker.answers.user.items() if name not in worker.answers.hidden
        }
        return CopierOutput(read_folder(Path(empty)), given)
