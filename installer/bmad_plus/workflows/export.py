"""Write the brain and the project's memory as one readable Markdown file."""

from itertools import count
from pathlib import Path

from bmad_plus.base import files, git
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import digest, fenced, one_line, printable, table_cell
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain.detect import Brain
from bmad_plus.notes import secrets
from bmad_plus.notes.entry import Level
from bmad_plus.notes.store import Store

_SEAL = "<!-- bmad-plus export {} -->\n"


def compose(workspace: Workspace, brain: Brain | None) -> tuple[str, int]:
    """The export, and how many files it holds."""
    notes = Store(workspace, brain and brain.path)
    found = [
        (n.file.level, n.file.source_file, n.text) for n in notes.notes() if not _is_unedited_export(n.text)
    ]
    found += _brain_data(notes)
    project = one_line(workspace.root.name)
    parts = [f"# Memory export\n\nProject {project}, {workspace.today}. Likely secrets are masked.\n"]
    for level, title in ((Level.BRAIN, "Brain"), (Level.PROJECT, "Project memory")):
        parts.append(f"## {title}\n")
        for _, name, text in sorted(item for item in found if item[0] == level):
            language = "yaml" if name.endswith((".yaml", ".yml")) else "markdown"
            parts.append(f"### {table_cell(name)}\n\n{fenced(printable(secrets.mask(text)), language)}")
    body = "\n".join([*parts, ""])
    return body + _SEAL.format(digest(body)), len(found)


def write(workspace: Workspace, brain: Brain | None, output: Path | None) -> tuple[Path, int]:
    path = output or _free_name(workspace)
    folders = [workspace.memory, *([brain.path] if brain else [])]
    if any(files.real(path).is_relative_to(files.real(folder)) for folder in folders):
        raise BmadError(f"{path} is among the notes, where it would repeat them all. Choose another place.")
    if not _is_replaceable(path):
        raise BmadError(f"{path} exists, and is not an export as this tool left it. Choose another name.")
    text, count = compose(workspace, brain)
    files.write(path, text.encode())
    if git.would_add(files.real(path)):
        workspace.warn(
            f"git would pick up {path.name}, which holds your brain. Move it, or add it to .gitignore."
        )
    return path, count


def _is_unedited_export(text: str) -> bool:
    body = text[: -len(_SEAL.format(digest()))]
    return text.endswith(" -->\n") and text == body + _SEAL.format(digest(body))


def _is_replaceable(path: Path) -> bool:
    try:
        text = files.read_text(path, 8 * files.NOTE_LIMIT)
    except UnreadableError:
        return False
    return not text or _is_unedited_export(text)


def _free_name(workspace: Workspace) -> Path:
    suffixes = ("" if number == 1 else f"-{number}" for number in count(1))
    paths = (workspace.root / f"bmad-brain-export-{workspace.today}{suffix}.md" for suffix in suffixes)
    return next(path for path in paths if not path.is_symlink() and _is_replaceable(path))


def _brain_data(notes: Store) -> list[tuple[str, str, str]]:
    """The brain's files that are not notes: its identity, cards and index."""
    found: list[tuple[str, str, str]] = []
    brain = notes.brain
    for path in (
        [*brain.glob("*.y*ml"), *brain.glob("projects/*.y*ml"), *brain.glob("projects-index.md")]
        if brain
        else []
    ):
        try:
            if notes.leads_outside(path):
                raise UnreadableError(f"{path} is a link that leaves the brain.")
            found.append(
                (
                    Level.BRAIN,
                    path.relative_to(notes.root(Level.BRAIN)).as_posix(),
                    files.read_text(path) or "",
                )
            )
        except UnreadableError as error:
            notes.workspace.warn(f"{error} It is not in the export.")
    return found
