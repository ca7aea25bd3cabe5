"""Find every file that holds a secret, decide what happens to each, and carry that out.

No result holds the secret. The order of the writes lets a second run finish one that was cut short.
Caches hold words in pieces, so they are deleted rather than cleaned.
"""

import mmap
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from enum import StrEnum
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import atomic, files, installed, locks, paths, trust
from bmad_plus.base.branches import Branches
from bmad_plus.base.errors import BmadError, explain
from bmad_plus.base.paths import MANIFEST, PACK_RECORDS
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import fold, json_text
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect, setup
from bmad_plus.evidence import receipts, runs
from bmad_plus.memory import browse, export
from bmad_plus.memory.memory import Memory
from bmad_plus.memory.redact.erase import Cleaner, Secret
from bmad_plus.notes.reader.parse import parse
from bmad_plus.packs.pack import SKILLS
from bmad_plus.search.meaning import vectors
from bmad_plus.sources import sources
from bmad_plus.sources.branch_lessons import BranchReader
from bmad_plus.sources.listing import SUFFIXES, FoundFiles
from bmad_plus.sources.sources import SourceGroup

_NEVER_OURS = frozenset({".git", "node_modules", "__pycache__", ".venv"})
# Whatever is kept for one project has a checksum of that project's path in its name, in every release.
_OF_A_PROJECT = regex(r"[0-9a-f]{9}\.")
_SIZE_LIMIT = 1024 * files.MIB


class PlaceKind(StrEnum):
    NOTE = "note"
    RECORD = "record"
    BRAIN = "brain"
    EXPORT = "export"
    BACKUP = "backup"  # and the drafts beside them
    INSTALLED = "installed"
    PAGE = "page"
    TEMPORARY = "temporary"
    CACHE = "cache"
    SOURCE = "source"
    BRANCH = "branch"  # a lesson that is shown from another branch
    USERS = "user's file"  # the tool has a block or a setting in it, or keeps its notes beside it


Candidate = tuple[Path, PlaceKind]  # a file that may hold the secret


class Action(StrEnum):
    REPLACE = "replace"
    DELETE = "delete"  # it can be made again
    LEAVE = "leave"  # it is not the tool's to edit
    REVIEW = "review"  # it has something that resembles the secret, which stays
    FAIL = "fail"  # it cannot be read or written


class Occurrence(NamedTuple):
    path: Path
    kind: PlaceKind
    action: Action
    shown: str  # the path as it is afterwards, or at least without the secret
    lines: tuple[int, ...] = ()
    new_name: str | None = None
    problem: str = ""

    @property
    def is_changed(self) -> bool:
        return self.action in (Action.REPLACE, Action.DELETE)

    def as_json(self) -> dict[str, Any]:
        return {
            "path": self.shown,
            "kind": self.kind,
            "action": self.action,
            "lines": self.lines,
            "renamed": self.new_name is not None,
            "problem": self.problem or None,
        }


class Redaction(NamedTuple):
    places: list[Occurrence]
    lapsing_receipts: list[str]

    @property
    def changes(self) -> list[Occurrence]:
        return [place for place in self.places if place.is_changed]

    def as_json(self, is_done: bool) -> dict[str, Any]:
        places = [place.as_json() for place in self.places]
        return {"places": places, "lapsingReceipts": self.lapsing_receipts, "redacted": is_done}


def prepare(memory: Memory, secret: Secret) -> Redaction:
    """Decide what redacting the secret does to each file, and write nothing."""
    workspace = memory.workspace
    candidates: dict[Path, Candidate] = {}  # each file once, as the first kind that it is found to be
    for path, kind in _all_files(workspace, memory.brain):
        candidates.setdefault(paths.real(path), (path, PlaceKind.TEMPORARY if _is_temporary(path) else kind))
    new_names = _new_names(secret, [path for path, kind in candidates.values() if _is_own_note(path, kind)])
    cleaner = Cleaner(secret, new_names)
    found: list[Occurrence] = []
    for done, (path, kind) in enumerate(candidates.values()):
        workspace.progress("Searching files", done, len(candidates))
        found += _occurrences(secret, cleaner, path, kind, new_names.get(path))
    for branch, lesson in BranchReader(workspace).holding(secret.spans):
        if branch != Branches(workspace.root).current:
            name = cleaner.without(f"{branch}:{lesson.source_file}")
            found.append(Occurrence(Path(name), PlaceKind.BRANCH, Action.LEAVE, name, (lesson.line,)))
    is_on_a_branch = any(place.kind == PlaceKind.BRANCH for place in found)
    is_found = any(place.action not in (Action.FAIL, Action.REVIEW) for place in found)
    if is_on_a_branch or (_cache_files(workspace) and (is_found or _caches_hold(workspace, secret))):
        found.append(Occurrence(workspace.cache, PlaceKind.CACHE, Action.DELETE, str(workspace.cache)))
    return Redaction(found, list(_lapsing_receipts(workspace, cleaner)) if is_found else [])


def redact(memory: Memory, secret: Secret) -> Redaction:
    """Erase the secret. The search runs again under the locks, to catch a note written since the preview."""
    workspace = memory.workspace
    with memory.locked(), ExitStack() as held:
        if workspace.home and workspace.home.is_dir() and detect.global_path(workspace).is_dir():
            held.enter_context(setup.locked(workspace))
        redaction = prepare(memory, secret)
        changes = [place for place in redaction.changes if place.kind != PlaceKind.CACHE]
        cleaner = Cleaner(secret, {place.path: place.new_name for place in changes if place.new_name})
        try:
            branches = BranchReader(workspace)  # git keeps the text, and would fill the caches again
            branches.withhold([lesson for _, lesson in branches.holding(secret.spans)])
            _delete_caches(workspace)  # first, since a second run could no longer tell that they hold it
            _change_files(workspace, changes, cleaner)
            forget_vectors(memory)
            memory.close()  # Windows cannot delete an open catalogue
            _delete_caches(workspace)  # readers take no lock, and one may have filled them again
        except (BmadError, OSError) as error:
            raise BmadError(f"The text is not yet gone. {cleaner.without(explain(error))}") from None
    return redaction


def forget_vectors(memory: Memory) -> int:
    """Remove the vectors of all text that the notes no longer hold, and return how many went."""
    return vectors.forget(memory.whole_catalogue(is_quiet=True))


def _change_files(workspace: Workspace, changes: list[Occurrence], cleaner: Cleaner) -> None:
    for place in changes:
        if place.action == Action.DELETE:
            atomic.remove(place.path)
    for done, place in enumerate(changes):
        workspace.progress("Changing files", done, len(changes))
        if place.action == Action.REPLACE:
            with locks.on_folder(paths.real(place.path).parent):
                atomic.retrying(partial(_rewrite, place.path, cleaner))
    # Last, because a second run learns from the old names which links to mend.
    for place in changes:
        if place.new_name:
            atomic.rename(place.path, place.new_name)


def _rewrite(path: Path, cleaner: Cleaner) -> None:
    before = files.read_bytes(path, _SIZE_LIMIT)
    if before is not None and (after := cleaner.clean(before, path.name).data) != before:
        atomic.write_over(path, before, after)


def _occurrences(
    secret: Secret, cleaner: Cleaner, path: Path, kind: PlaceKind, new_name: str | None
) -> Iterator[Occurrence]:
    """Yield what redacting does to one file, and any lines of it that the user should look at."""
    shown = str(path.with_name(new_name)) if new_name else cleaner.without(str(path))
    try:
        data = files.read_bytes(path, _SIZE_LIMIT) or b""
        cleaned = cleaner.clean(data, path.name)
        if cleaned.data != data or new_name:
            action = _action(path, kind, cleaned.is_text)
            lines = () if action == Action.DELETE else cleaned.lines
            yield Occurrence(path, kind, action, shown, lines, new_name if action == Action.REPLACE else None)
            if action == Action.DELETE:
                return
        if cleaned.doubtful_lines or (_is_own_note(path, kind) and secret.resembles_name(Path(shown).stem)):
            yield Occurrence(path, kind, Action.REVIEW, shown, cleaned.doubtful_lines)
    except (BmadError, OSError) as error:
        yield Occurrence(path, kind, Action.FAIL, shown, problem=cleaner.without(explain(error)))


def _action(path: Path, kind: PlaceKind, is_text: bool) -> Action:
    if kind in (PlaceKind.PAGE, PlaceKind.TEMPORARY):
        return Action.DELETE
    # Other bytes in its place would ruin a picture, or an editor's own file, that lies among the notes.
    is_attachment = not (is_text or _is_note(path) or kind in (PlaceKind.BACKUP, PlaceKind.RECORD))
    if kind in (PlaceKind.SOURCE, PlaceKind.USERS) or is_attachment:
        return Action.LEAVE
    atomic.check_writable(path)
    return Action.REPLACE


def _is_own_note(path: Path, kind: PlaceKind) -> bool:
    return kind in (PlaceKind.NOTE, PlaceKind.BRAIN) and _is_note(path)


def _is_note(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


def _is_temporary(path: Path) -> bool:
    return path.name.endswith(atomic.TEMPORARY)


def _new_names(secret: Secret, notes: list[Path]) -> dict[Path, str]:
    """Return a new name for each note that is named after the secret. The secret learns its lead-ins here."""
    renamed: dict[Path, Path] = {}
    for path in notes:
        text = ""
        with suppress(BmadError):  # it is reported with the places
            text = files.read_text(path) or ""
        secret.learn_lead_ins(text)
        if (stem := secret.cleaned_name(path.stem, text)) != path.stem:
            names = (path.with_stem(stem if number == 1 else f"{stem}-{number}") for number in count(1))
            renamed[path] = next(n for n in names if n not in renamed.values() and not os.path.lexists(n))
    return {old: new.name for old, new in renamed.items()}


def _lapsing_receipts(workspace: Workspace, cleaner: Cleaner) -> Iterator[str]:
    """Yield the ids of the receipts that count now, and whose own text or whose note is about to change."""
    try:
        counting = [judged for judged in receipts.evaluate(workspace) if judged.lapse is None]
    except BmadError:
        return  # the file that cannot be read is among the places
    for receipt, entry_id, _ in counting:
        name = receipt["memory"]["file"]
        entries = parse(files.read_text(workspace.root / name) or "", name)
        texts = [json_text(receipt), *(entry.text for entry in entries if entry.id == entry_id)]
        if any(cleaner.without(text) != text for text in texts):
            yield receipt["id"]


def _all_files(workspace: Workspace, brain: detect.Brain | None) -> Iterator[Candidate]:
    scope = {SourceGroup.NOTES: [*sources.own(workspace), *sources.all_listed(workspace)[0]]}
    listing = FoundFiles(workspace, scope | sources.of_brain(brain and brain.path))
    for problem in listing.problems:
        workspace.warn(problem.warning)
    for file in sorted(listing.files, key=lambda file: (file.source.group == SourceGroup.BRAIN, file.name)):
        own_kind = PlaceKind.BRAIN if file.source.group == SourceGroup.BRAIN else PlaceKind.NOTE
        yield Path(file.path), PlaceKind.SOURCE if file.source.is_foreign else own_kind
    folders = {
        workspace.memory: PlaceKind.NOTE,
        workspace.records: PlaceKind.RECORD,
        workspace.root / runs.FOLDER: PlaceKind.RECORD,
        workspace.local: PlaceKind.BACKUP,
    }
    if brain and brain.type == detect.GLOBAL:
        folders[brain.path] = PlaceKind.BRAIN
    if workspace.home and workspace.home.is_dir():  # it may have been this project's brain before
        folders[detect.global_path(workspace)] = PlaceKind.BRAIN
    for folder, kind in folders.items():
        yield from ((path, kind) for path in _files_below(folder))
    if brain:
        yield from ((path, PlaceKind.TEMPORARY) for path in _files_below(brain.path) if _is_temporary(path))
    yield from _installed_files(workspace)
    for done, path in enumerate(_files_below(workspace.root)):  # exports and pages are known by their start
        workspace.progress("Looking for exports", done, 0)
        if _is_temporary(path):
            yield path, PlaceKind.TEMPORARY
        elif export.is_export(path):
            yield path, PlaceKind.EXPORT
        elif browse.is_page(path):
            yield path, PlaceKind.PAGE


def _files_below(folder: Path) -> Iterator[Path]:
    """Yield the regular files below a folder, without following a link there."""
    if trust.is_trusted(folder):
        for _, found in files.walk(folder, skip=lambda found: found.name in _NEVER_OURS and found.is_dir()):
            if found.is_file(follow_symlinks=False):
                yield Path(found.path)


def _installed_files(workspace: Workspace) -> Iterator[Candidate]:
    """Yield the installed files and pack records, where an answer to a pack's question ends up."""
    names = [MANIFEST]
    with suppress(BmadError):
        names += sorted(installed.read_summary(workspace.root).paths)
    for name in names:
        with suppress(BmadError):
            path = workspace.root / trust.inside(name)
            if path.is_file() and paths.real(path).is_relative_to(workspace.root):
                is_ours = name == MANIFEST or (_is_of_a_skill(workspace, name) and paths.real(path) == path)
                yield path, PlaceKind.INSTALLED if is_ours else PlaceKind.USERS
    for record in _files_below(workspace.root / PACK_RECORDS):
        yield record, PlaceKind.INSTALLED
        with suppress(BmadError, TypeError):
            for name in (files.read_json(record, files.NO_LIMIT) or {}).get("folders", ()):
                folder = workspace.root / trust.inside(name)
                if _is_of_a_skill(workspace, name) and paths.real(folder) == folder:
                    yield from ((path, PlaceKind.INSTALLED) for path in _files_below(folder))


def _is_of_a_skill(workspace: Workspace, name: str) -> bool:
    """Whether a path is in a skill, or in the copy that an assistant has where no link could be made."""
    return name.startswith(f"{SKILLS}/") or any(
        os.path.isfile(workspace.root / folder / "SKILL.md")
        and os.path.isdir(workspace.root / SKILLS / folder.name)
        for folder in (Path(name), *Path(name).parents[:-1])
    )


def _cache_files(workspace: Workspace) -> list[Path]:
    """Return the caches of every project, since any clone or user of the brain may hold the secret."""
    return [path for path in _files_below(workspace.cache) if _OF_A_PROJECT.search(path.name)]


def _caches_hold(workspace: Workspace, secret: Secret) -> bool:
    spellings = {secret.text, fold(secret.text)}
    pattern = re.compile(b"|".join(re.escape(text.encode("utf-8", "replace")) for text in spellings))
    for path in _cache_files(workspace):
        with (
            suppress(OSError, ValueError),  # an empty file cannot be mapped
            open(path, "rb") as stream,
            mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            if pattern.search(content):
                return True
    return False


def _delete_caches(workspace: Workspace) -> None:
    for path in _cache_files(workspace):
        atomic.remove(path)
