"""Write the brain and the project's memory as one readable Markdown file."""

from itertools import count
from pathlib import Path

from bmad_plus import files, git
from bmad_plus.brain.detect import Brain
from bmad_plus.errors import BmadError, UnreadableError
from bmad_plus.notes import secrets
from bmad_plus.notes.entry import BRAIN, PROJECT
from bmad_plus.notes.store import Store
from bmad_plus.text import fenced, one_line, printable, table_cell
from bmad_plus.workspace import Workspace

_TITLE = "# Memory export"


def write(workspace: Workspace, brain: Brain | None, output: Path | None) -> tuple[Path, int]:
    """The file written, and how many files it holds."""
    notes = Store(workspace, brain and brain.path)
    path = output or _free_name(workspace)
    if any(
        files.real(path).is_relative_to(files.real(folder))
        for folder in (workspace.memory, notes.brain)
        if folder
    ):
        raise BmadError(f"{path} is among the notes, where it would repeat them all. Choose another place.")
    if not _is_replaceable(path):
        raise BmadError(f"{path} exists and is not an export. Choose another name.")
    found = [(note.file.level, note.file.source_file, note.text) for note in notes.notes()]
    found = [(level, name, text) for level, name, text in found if not text.startswith(_TITLE)] + _brain_data(
        notes
    )
    project = one_line(workspace.root.name)
    parts = [f"{_TITLE}\n\nProject {project}, {workspace.today}. Likely secrets are masked.\n"]
    for level, title in ((BRAIN, "Brain"), (PROJECT, "Project memory")):
        parts.append(f"## {title}\n")
        for _, name, text in sorted(item for item in found if item[0] == level):
            language = "yaml" if name.endswith((".yaml", ".yml")) else "markdown"
            parts.append(f"### {table_cell(name)}\n\n{fenced(printable(secrets.mask(text)), language)}")
    files.write(path, "\n".join(parts).encode())
    if git.would_add(files.real(path)):
        workspace.warn(
            f"git would pick up {path.name}, which holds your brain. Move it, or add it to .gitignore."
        )
    return path, len(found)


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return not path.exists()
    with open(path, "rb") as stream:
        return stream.read(len(_TITLE)) in (b"", _TITLE.encode())


def _free_name(workspace: Workspace) -> Path:
    suffixes = ("" if number == 1 else f"-{number}" for number in count(1))
    paths = (workspace.root / f"bmad-brain-export-{workspace.today}{suffix}.md" for suffix in suffixes)
    return next(path for path in paths if not path.is_symlink() and _is_replaceable(path))


def _brain_data(notes: Store) -> list[tuple[str, str, str]]:
    """The brain's files that are not notes: its identity, cards and index."""
    found = []
    brain = notes.brain
    for path in (
        [*brain.glob("*.y*ml"), *brain.glob("projects/*.y*ml"), *brain.glob("projects-index.md")]
        if brain
        else []
    ):
        try:
            if notes.leads_outside(path):
                raise UnreadableError(f"{path} is a link that leaves the brain.")
            found.append((BRAIN, path.relative_to(notes.root(BRAIN)).as_posix(), files.read_text(path) or ""))
        except UnreadableError as error:
            notes.workspace.warn(f"{error} It is not in the export.")
    return found
