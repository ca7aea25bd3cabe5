"""Write the brain and the project's memory as one readable Markdown file."""

import re
from itertools import count
from pathlib import Path

from bmad_plus.base import atomic, files, git, paths, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import MEMORY, RECORDS, is_own_file
from bmad_plus.base.text import digest, fenced, one_line, printable, table_cell, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import queries
from bmad_plus.memory.memory import Memory
from bmad_plus.notes.entry import Level
from bmad_plus.secrets import secrets
from bmad_plus.sources.sources import SourceGroup

_BRAIN_DATA = ("*.y*ml", "projects/*.y*ml", "projects-index.md")
_TITLE = "# Memory export"
_PART = re.compile(r"""(?msx)
    ^\#\#\ (?P<level>Brain|Project\ memory)$
    | ^\#\#\#\ (?P<name>[^\n]+) \n\n (?P<fence>`{3,}) (?P<language>\w+) \n (?P<text>.*?) ^(?P=fence)$
""")
_NAME = "bmad-brain-export-{}.md"
_SIZE_LIMIT = 8 * files.NOTE_LIMIT
_SEAL = "<!-- bmad-plus export {} -->\n"


def compose(memory: Memory) -> tuple[str, int]:
    """Return the export's text and its number of files. A seal ends it, to show later if anyone edited it."""
    workspace, brain, catalogue = memory.workspace, memory.brain, memory.catalogue(SourceGroup.BRAIN)
    texts = _brain_data(workspace, brain.path) if brain else {}
    for file in queries.readable_files(catalogue):
        if file.level == Level.BRAIN or is_own_file(file.name):
            text = catalogue.unmasked_text(file.level, file.name)
            if not is_unedited(text):
                texts[file.level, file.name] = text
    project = one_line(catalogue.project_name)
    parts = [f"{_TITLE}\n\nProject {project}, {workspace.today}. Likely secrets are masked.\n"]
    for level, title in ((Level.BRAIN, "Brain"), (Level.PROJECT, "Project memory")):
        parts.append(f"## {title}\n")
        for name in sorted(name for its_level, name in texts if its_level == level):
            language = "yaml" if name.endswith((".yaml", ".yml")) else "markdown"
            content = printable(secrets.mask(texts[level, name]))
            parts.append(f"### {table_cell(name)}\n\n{fenced(content, language)}")
    return _sealed("\n".join([*parts, ""])), len(texts)


def write(memory: Memory, output: Path | None) -> tuple[Path, int]:
    """Write the export to `output`, or under a free name. Return its path and its number of files.

    Git is told to ignore the file first, so that a crash leaves nothing for it to pick up.
    """
    workspace = memory.workspace
    path = output or _free_name(workspace)
    real, root = paths.real(path), paths.real(workspace.root)
    folders = [workspace.memory, *([memory.brain.path] if memory.brain else [])]
    if any(real.is_relative_to(paths.real(folder)) for folder in folders):
        raise BmadError(f"{path} is among the notes, where it would repeat them all. Choose another place.")
    if not _is_replaceable(path):
        raise BmadError(f"{path} exists, and is not an export as this tool left it. Choose another name.")
    text, file_count = compose(memory)
    if real.parent == root and real.match(_NAME.format("*")):
        _hide_from_git(real, _NAME.format("*"))
    elif (top := git.top_level(root)) and top == git.top_level(real.parent):
        _hide_from_git(real, "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", real.relative_to(top).as_posix()))
    atomic.write(path, text.encode())
    warn_if_git_would_add(workspace, path)
    return path, file_count


def warn_if_git_would_add(workspace: Workspace, path: Path) -> None:
    if git.would_add(paths.real(path)):
        workspace.warn(
            f"git would pick up {path.name}, which holds your brain. Move it, or add it to .gitignore."
        )


def notes_in(path: Path) -> dict[str, str]:
    """Return the texts of the note files in an export, by name. Empty if the file is no export."""
    text = files.read_text(path, _SIZE_LIMIT) or ""
    if not text.startswith(_TITLE):
        return {}
    found, folder = {}, ""
    for part in _PART.finditer(to_lf(text)):
        if part["level"]:
            folder = "brain" if part["level"] == "Brain" else "project"
        elif part["language"] == "markdown" and part["name"] != "projects-index.md":
            name = re.sub(r"\\(.)", r"\1", part["name"])
            found[f"{folder}/{name.removeprefix(f'{MEMORY}/').removeprefix(f'{RECORDS}/')}"] = part["text"]
    return found


def is_export(path: Path) -> bool:
    """Whether a file starts like an export, however it was edited or saved since."""
    start = files.decode_any(files.read_start(path, 64)).text
    return re.match(rf"{_TITLE}\s+Project ", start) is not None


def is_unedited(text: str) -> bool:
    """Whether a text is an export whose seal still fits."""
    return text.endswith(" -->\n") and text == _sealed(text[: -len(_sealed(""))])


def sealed_again(text: str) -> str:
    """Return an export that the tool itself has changed, with a seal that fits again."""
    body = text.rpartition(_SEAL.partition("{")[0])[0]
    return _sealed(body) if body else text


def _sealed(body: str) -> str:
    return body + _SEAL.format(digest(body))


def _hide_from_git(path: Path, pattern: str) -> None:
    """Make git ignore a file: by the clone's own list, which is not shared, or else by .gitignore."""
    top = git.top_level(path.parent)
    own = top and git.run(top, "rev-parse", "--git-path", "info/exclude")
    lists = [top / own.removesuffix("\n")] if top and own else []
    lists.append((top if top and pattern.startswith("/") else path.parent) / ".gitignore")
    path.parent.mkdir(parents=True, exist_ok=True)
    for ignored in lists:
        if top and (git.tracks(path) or not git.would_add(path)):
            return
        if not trust.is_link(ignored) and (files.read_text(ignored) or "").splitlines()[-1:] != [pattern]:
            atomic.append_line(ignored, f"*{atomic.TEMPORARY}\n{pattern}")


def _is_replaceable(path: Path) -> bool:
    try:
        text = files.read_text(path, _SIZE_LIMIT)
    except UnreadableError:
        return False
    return not text or is_unedited(text)


def _free_name(workspace: Workspace) -> Path:
    suffixes = ("" if number == 1 else f"-{number}" for number in count(1))
    names = (workspace.root / _NAME.format(f"{workspace.today}{suffix}") for suffix in suffixes)
    free = (path for path in names if not trust.is_link(path) and _is_replaceable(path))
    return next(path for path in free if not (path.exists() and git.tracks(path)))


def _brain_data(workspace: Workspace, brain: Path) -> dict[tuple[Level, str], str]:
    """Return the brain's files that are not notes: its identity, cards and index."""
    texts = {}
    for path in (path for pattern in _BRAIN_DATA for path in brain.glob(pattern)):
        try:
            text = files.read_text(path, within=trust.Area("the brain", brain))
            texts[Level.BRAIN, path.relative_to(brain).as_posix()] = text or ""
        except UnreadableError as error:
            workspace.warn(f"{error} It is not in the export.")
    return texts
