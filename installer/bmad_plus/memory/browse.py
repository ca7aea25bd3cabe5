"""Gather what the page of `memory browse` shows, and save that page."""

from functools import cmp_to_key, partial
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import atomic, files, git, paths
from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue, Filters, path_for
from bmad_plus.catalogue.queries import SessionFacts
from bmad_plus.evidence.runs import without_machine_paths
from bmad_plus.formats.markdown import table_cells, table_headers
from bmad_plus.memory import code_links, reminders
from bmad_plus.memory.brief import compose
from bmad_plus.memory.handoffs import history, open_steps
from bmad_plus.memory.memory import Memory
from bmad_plus.memory.status.findings import Check, Finding
from bmad_plus.memory.status.health import examine
from bmad_plus.notes.entry import Entry, Shape
from bmad_plus.secrets.secrets import mask
from bmad_plus.sources import sources
from bmad_plus.sources.sources import SourceGroup

OPENING = "<!doctype html>\n<!-- Made by `bmad-plus memory browse`. -->\n"
FOLDER = "pages"


class Overview(NamedTuple):
    project: str
    day: str
    entries: list[Entry]
    about_code: list[Entry]  # what `memory about .` lists
    origins: dict[tuple[str, str], str]  # for each level and file, its source's name or else its level
    steps: list[open_steps.OpenStep]
    findings: list[Finding]


def gather(memory: Memory) -> Overview:
    """Gather all the notes of the project and the brain, each view from its command's own catalogue."""
    catalogue = memory.catalogue(SourceGroup.BRAIN)
    findings = catalogue.read_snapshot(lambda: examine(catalogue, memory.brain).findings)
    about_code = reminders.notes_on(memory.everyday_catalogue(), ["."])
    catalogue = memory.catalogue(SourceGroup.BRAIN, SourceGroup.BRANCHES)
    return catalogue.read_snapshot(lambda: _gather(catalogue, about_code, findings))


def for_sharing(workspace: Workspace) -> Overview:
    """Gather only what a clone would show: no brain, outside source, ignored file or path of this machine."""
    listed, _ = sources.all_listed(workspace)
    inside = [s for s in listed if paths.real(s.root).is_relative_to(workspace.root)]
    scope = {SourceGroup.NOTES: [*sources.own(workspace), *inside]}
    with Catalogue(workspace, scope, variant=None) as catalogue:
        findings = catalogue.read_snapshot(lambda: examine(catalogue, None).findings)
        about_code = reminders.notes_on(catalogue, ["."])
        found = catalogue.read_snapshot(lambda: _gather(catalogue, about_code, findings))
    ignored = _ignored(workspace, {*(file for _, file in found.origins), *(f.file for f in found.findings)})
    plain = partial(without_machine_paths, workspace)
    return found._replace(
        entries=[
            entry._replace(text=plain(entry.text), title=plain(entry.title), ref=plain(entry.ref))._replace(
                columns=tuple(map(plain, entry.columns))
            )
            for entry in found.entries
            if entry.source_file not in ignored
        ],
        about_code=[entry for entry in found.about_code if entry.source_file not in ignored],
        steps=[step._replace(text=plain(step.text)) for step in found.steps if step.file not in ignored],
        findings=[
            finding._replace(message=plain(finding.message), remedy=plain(finding.remedy))
            for finding in found.findings
            if finding.check != Check.BRAIN
            and not any(name == finding.file or name in finding.message for name in ignored)
        ],
    )


def page_path(workspace: Workspace, output: Path | None) -> Path:
    """Return where the page goes: `output` if that replaces no file of the user's, or else the cache."""
    if output is None:
        return workspace.cache / FOLDER / f"{path_for(workspace).stem}.html"
    if output.exists() and not (output.is_file() and (is_page(output) or not output.stat().st_size)):
        raise BmadError(f"{output} exists, and is not a page that this tool wrote. Choose another name.")
    return output


def write(workspace: Workspace, path: Path, page: str) -> None:
    if path.parent == workspace.cache / FOLDER:
        for folder in (workspace.cache, path.parent):  # the notes are for this user's eyes only
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    atomic.write_in_turn(path, page.encode("utf-8", "replace"))


def is_page(path: Path) -> bool:
    return files.read_start(path, len(OPENING)) == OPENING.encode()


def _ignored(workspace: Workspace, names: set[str]) -> set[str]:
    """Return the names that git ignores. If it ignores all the notes, they are still shared."""
    flags = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    places = tuple(f"{place.rstrip('/')}/" for place in git.names(workspace.root, "ls-files", *flags) or ())
    ignored = {name for name in names if f"{name}/".startswith(places)}
    ignores_all = f"{paths.MEMORY}/".startswith(places)
    return {name for name in ignored if not (ignores_all and paths.is_own_file(name))}


def _gather(catalogue: Catalogue, about_code: list[Entry], findings: list[Finding]) -> Overview:
    entries = code_links.attach(catalogue, queries.listed(catalogue, Filters(with_archived=True)))
    origins = {}
    for file in {(entry.level, entry.source_file) for entry in entries}:
        source = catalogue.source_of(*file)
        name = source.name if source.is_foreign else source.level
        origins[file] = f"on branch {source.branch}" if source.branch else name
    return Overview(
        project=catalogue.project_name,
        day=catalogue.workspace.today.isoformat(),
        entries=_with_columns(catalogue, _with_handoffs_in_order(catalogue, entries)),
        about_code=about_code,
        origins=origins,
        steps=[*open_steps.list_open(catalogue), *compose.open_in_context(catalogue)],
        findings=findings,
    )


def _with_handoffs_in_order(catalogue: Catalogue, entries: list[Entry]) -> list[Entry]:
    """Put the handoffs last, each day's in the order that tells the brief which is the latest."""

    def compare(one: SessionFacts, other: SessionFacts) -> int:
        if one.date != other.date or not one.date:
            return 1 if (one.date or "") >= (other.date or "") else -1
        last = history.last_among(catalogue, [one._replace(status=None), other._replace(status=None)])
        return 1 if last and last.entry.indexed.number == one.number else -1

    in_order = sorted(queries.sessions(catalogue), key=cmp_to_key(compare))
    places = {session.number: place for place, session in enumerate(in_order)}
    return sorted(entries, key=lambda entry: places.get(entry.indexed.number, -1))


def _with_columns(catalogue: Catalogue, entries: list[Entry]) -> list[Entry]:
    """Give each row of a table the names of its columns, as they are written."""
    tables = {(entry.level, entry.source_file) for entry in entries if entry.shape == Shape.ROW}
    headers = {file: table_headers(catalogue.unmasked_text(*file)) for file in tables}

    def columns(row: Entry) -> tuple[str, ...]:
        return tuple(table_cells(mask(headers[row.level, row.source_file].get(row.line, ""))))

    return [
        entry._replace(columns=columns(entry)) if entry.shape == Shape.ROW else entry for entry in entries
    ]
