"""Change one entry of a project's notes. The caller holds the project's lock."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from bmad_plus import files, packs
from bmad_plus.errors import BmadError
from bmad_plus.notes import splice
from bmad_plus.notes.entry import PROJECT, SECTION, Entry
from bmad_plus.notes.parse import parse
from bmad_plus.notes.store import Store
from bmad_plus.text import yaml_string
from bmad_plus.workspace import Workspace

_DEFAULT_HEADING_LEVEL = 3


def writable_path(store: Store, level: str, source_file: str) -> Path:
    path = store.root(level) / source_file
    if store.leads_outside(path):
        raise BmadError(f"{path} is a link that leaves the project and the brain. Replace it with a file.")
    return path


def blank_note(workspace: Workspace, name: str) -> str:
    values = {"date": workspace.today.isoformat(), "project": yaml_string(workspace.root.name)}
    return packs.fill(packs.note_template(name), **values)


def heading_marks(entries: list[Entry]) -> str:
    """The heading level that the file already uses."""
    levels = Counter(entry.heading_level for entry in entries if entry.shape == SECTION)
    return "#" * (levels.most_common(1)[0][0] if levels else _DEFAULT_HEADING_LEVEL)


def appended(document: files.Document, block: str, source_file: str, level: str) -> tuple[str, Entry]:
    """The source with one more entry, once it is certain that it reads back as that entry."""
    source = splice.append(document.source, block, document.newline)
    after = parse(document._replace(source=source).text, source_file, level)
    alone = parse(f"# Notes\n\n{block}", source_file, level)  # it leaves out a closing comment or rule
    if not after or [after[-1].text] != [entry.text for entry in alone]:
        raise BmadError(
            f"A new entry at the end of {source_file} would not stand on its own, so nothing was written. "
            "Close any open code fence or comment there, and give the file a title such as '# Notes'."
        )
    return source, after[-1]


def _rewrite(store: Store, entry: Entry, change: Callable[[files.Document, Entry], str]) -> None:
    if entry.level != PROJECT:
        raise BmadError(
            f"'{entry.title}' is in the brain, which this command does not change. Edit it there."
        )

    def locate_and_change(document: files.Document) -> str:
        same = [found for found in parse(document.text, entry.source_file) if found.text == entry.text]
        if not same:
            raise BmadError(f"{entry.place} has changed meanwhile, and is left as it is. Look again.")
        return change(document, min(same, key=lambda found: abs(found.line - entry.line)))

    files.edit(writable_path(store, entry.level, entry.source_file), locate_and_change)


def archive(store: Store, entry: Entry, remark: tuple[str, str] | None = None) -> None:
    _rewrite(
        store, entry, lambda document, found: splice.archive(document.source, found, document.newline, remark)
    )


def set_status(store: Store, entry: Entry, status: str) -> None:
    def change(document: files.Document, found: Entry) -> str:
        block = splice.with_status(document.source[found.start : found.end], found, status, document.newline)
        return splice.replace(document.source, found, block)

    _rewrite(store, entry, change)
