"""Where the pages of `memory browse` are kept, and how one is told from a user's own file."""

from pathlib import Path

from bmad_plus.base import atomic, files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import catalogue

OPENING = "<!doctype html>\n<!-- Made by `bmad-plus memory browse`. -->\n"
FOLDER = "pages"


def is_page(path: Path) -> bool:
    return files.read_start(path, len(OPENING)) == OPENING.encode()


def place(workspace: Workspace, output: Path | None) -> Path:
    if output is None:
        return workspace.cache / FOLDER / f"{catalogue.path_for(workspace).stem}.html"
    if output.exists() and not (output.is_file() and (is_page(output) or not output.stat().st_size)):
        raise BmadError(f"{output} exists, and is not a page that this tool wrote. Choose another name.")
    return output


def write(workspace: Workspace, path: Path, page: str) -> None:
    if path.parent == workspace.cache / FOLDER:
        for folder in (workspace.cache, path.parent):  # the notes are for this user's eyes only
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    atomic.write_in_turn(path, page.encode("utf-8", "replace"))
