"""The stored runs of Nexus, one file each in `.bmad/nexus/`, and where their tasks stand.

A verification holds a hash of each file in its task's scope. The task goes stale when one of them changes.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import quote

from bmad_plus.base import atomic, files, trust, worktree
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import MEMORY, is_device, namesake, real
from bmad_plus.base.text import json_text
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import journal, plans
from bmad_plus.evidence.journal import Record, without

FOLDER = ".bmad/nexus"
FORMAT = 1
_NOT_A_DEVICE = "_"  # Windows can have no file `nul.json`, and no id starts with this
# Running checks or keeping records changes these, and they are never the work itself.
_NEVER_WORK = frozenset(
    {".git", ".bmad", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"}
)
# As in git, a file is binary if a NUL is among its first bytes.
_SNIFFED_BYTES = 8000
_NAMES_SHOWN = 5
TAIL_CHARACTERS = 4000  # how much of a check's output a run keeps


class TaskState(StrEnum):
    PENDING = "pending"
    FAILED = "failed"
    VERIFIED = "verified"
    ACCEPTED = "accepted"
    STALE = "stale"


class Task(NamedTuple):
    """A task of a stored run. `record` is its part of `run`, so saving the run saves its changes."""

    root: Path
    run: Record
    record: Record

    def status(self) -> tuple[TaskState, str | None]:
        """Return the state, going by the last verification and the files, and why it failed or is stale."""
        if not self.record["verifications"]:
            return TaskState.PENDING, None
        latest = self.record["verifications"][-1]
        if not self.is_intact(latest):
            return TaskState.STALE, "the task or its record was edited after the verification"
        if not latest["passed"]:
            return TaskState.FAILED, "; ".join(latest["problems"])
        if reason := self.staleness(latest):
            return TaskState.STALE, reason
        return (TaskState.ACCEPTED if is_accepted(latest) else TaskState.VERIFIED), None

    def seal(self, verification: Record) -> str:
        """Return a hash that ties a result to the task as planned. It shows an edit, but is no signature."""
        result = without(verification, "id", "acceptedAt")
        return journal.digest([self.run["id"], without(self.record, "verifications"), result], 16)

    def is_intact(self, verification: Record) -> bool:
        has_files = isinstance(verification.get("files"), dict)
        return has_files and verification.get("id") == self.seal(verification)

    def staleness(self, verification: Record) -> str | None:
        """Say why a verification no longer describes the code, or return None if it still does."""
        changed = changed_files(verification["files"], self.hashes("scope")) + self.changed_resources()
        return f"{first_few(changed)} changed since the verification" if changed else None

    def changed_resources(self) -> list[str]:
        return changed_files(self.record["resourceHashes"], self.hashes("resources"))

    def hashes(self, field: str) -> dict[str, str]:
        """Hash each file of the scope or the resources. The result survives a clone, a move and CRLF."""
        root, scope = self.root, self.record[field]
        names: set[str] = set()
        for path in scope:
            if not real(root / path).is_relative_to(root):
                raise BmadError(f"{path} leads outside the project through a link.")
            names.update(_files_under(root, path) if (root / path).is_dir() else [path])
        hashes = {name: _hash(root, root / name) for name in sorted(names) if _is_work(name, scope)}
        return {name: digest for name, digest in hashes.items() if digest}


def path_of(workspace: Workspace, run_id: str) -> Path:
    path = workspace.root / FOLDER / f"{plans.check_id(run_id)}.json"
    if is_device(path.name) and not path.is_file():
        path = path.with_name(_NOT_A_DEVICE + path.name)
    if other := namesake(path):
        raise BmadError(
            f"There is a run '{id_of(other)}', which differs from '{run_id}' only in case. "
            "Use that id, or quite another."
        )
    return journal.own_path(workspace, path)


def id_of(path: Path) -> str:
    return path.stem.removeprefix(_NOT_A_DEVICE)


def save(workspace: Workspace, run: Record) -> None:
    atomic.write(path_of(workspace, run["id"]), f"{json_text(run, 2)}\n".encode())


def load(workspace: Workspace, run_id: str) -> Record:
    path = path_of(workspace, run_id)
    run = files.read_json(path, files.NOTE_LIMIT)
    if run is None:
        raise BmadError(f"There is no run '{run_id}'. See `bmad-plus nexus inspect`.")
    try:
        _validate(run, run_id)
    except (BmadError, KeyError) as error:
        raise UnreadableError(f"{path} is damaged. {error} Restore it from git, or move it away.") from None
    return run


def load_task(workspace: Workspace, run_id: str, task_id: str) -> Task:
    return task_of(workspace, load(workspace, run_id), task_id)


def task_of(workspace: Workspace, run: Record, task_id: str) -> Task:
    tasks = {task["id"]: task for task in run["tasks"]}
    if task_id not in tasks:
        raise BmadError(f"Run {run['id']} has no task '{task_id}'. Its tasks: {', '.join(tasks)}.")
    return Task(workspace.root, run, tasks[task_id])


def changed_files(recorded: dict[str, str], current: dict[str, str]) -> list[str]:
    return sorted(name for name in recorded | current if recorded.get(name) != current.get(name))


def first_few(names: list[str]) -> str:
    shown, more = ", ".join(names[:_NAMES_SHOWN]), len(names) - _NAMES_SHOWN
    return f"{shown} and {more} more" if more > 0 else shown


def without_machine_paths(workspace: Workspace, text: str) -> str:
    """Write the project's folder as `.`, and the home folder as `~`."""
    for folder, short in ((workspace.root, "."), (workspace.home, "~")):
        if folder and folder.name:
            text = folder_pattern(folder).sub(short, text)
    return text


def folder_pattern(folder: PurePath) -> re.Pattern[str]:
    """Match a folder as programs print it: with either slash, escaped in a string or URL, or by Git Bash."""
    slash = r"(?:\\{1,4}|\\?/)"
    drive = re.escape(folder.drive).replace(re.escape("\\"), slash)
    if folder.drive.endswith(":"):
        drive = f"(?:{folder.drive[0]}(?::|%3A)|/{folder.drive[0]})"
    names = [f"(?:{re.escape(name)}|{re.escape(quote(os.fsencode(name)))})" for name in folder.parts[1:]]
    from_the_root = r"(?<!\w\w\w)"  # not the end of a longer path, but it may follow -I or \n
    whole_name = r"(?![\w-])"
    return re.compile(
        from_the_root + slash.join([drive, *names]) + whole_name, re.IGNORECASE if folder.drive else 0
    )


def is_accepted(verification: Record) -> bool:
    return bool(verification.get("acceptedAt"))


def _validate(run: Record, run_id: str) -> None:
    """Check a stored run as a new plan is checked, and fill in its defaults."""
    if run.get("format") != FORMAT or run.get("id") != run_id:
        raise BmadError("Its format or id is not one that this version wrote.")
    for task, planned in zip(run["tasks"], plans.validate(run)["tasks"], strict=True):
        task.update(planned)
        plans.Given(task, "Each task").items("verifications", dict)
        if not isinstance(task["resourceHashes"], dict) or "verifications" not in task:
            raise KeyError


def _is_work(name: str, scope: list[str]) -> bool:
    """Tell whether a file counts as the task's work. A note does only if the scope names that very file."""
    if not _NEVER_WORK.isdisjoint(name.split("/")):
        return False
    return name in scope or not name.startswith(MEMORY)


def _files_under(root: Path, folder: str) -> Iterator[str]:
    prefix = "" if folder == "." else f"{folder}/"
    known = worktree.known_to_git(real(root / folder))
    if not known:
        yield from worktree.walk(root, prefix, _NEVER_WORK)
    for name in known:
        path = root / folder / name
        is_submodule = path.is_dir() and not trust.is_link(path)
        if is_submodule:
            yield from _files_under(root, prefix + name.rstrip("/"))
        else:
            yield prefix + name


def _hash(root: Path, path: Path) -> str | None:
    if trust.is_link(path) and (trust.leaves(path, root) or not path.is_file()):
        return hashlib.sha256(os.fsencode(trust.target_of(path))).hexdigest()
    if not path.is_file():
        return None
    digest = hashlib.sha256()
    with open(path, "rb") as stream:
        is_binary = b"\0" in stream.peek(_SNIFFED_BYTES)[:_SNIFFED_BYTES]
        while chunk := stream.read(files.MIB):
            if not is_binary:
                chunk += stream.readline(files.MIB)  # so that no chunk ends between CR and LF
                chunk = chunk.replace(b"\r\n", b"\n")
            digest.update(chunk)
    return digest.hexdigest()
