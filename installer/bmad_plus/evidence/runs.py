"""The files of Nexus runs: one for each, in `.bmad/nexus/`.

Validate the plan of a Nexus run.

Take values out of the JSON that the evidence commands are given, or say what is wrong.

Where a task stands, going by its last verification and the files as they are now.

Hash the files in a scope so that the result survives a clone, a move and a CRLF checkout.

Put checks and their output into words that are safe to show and to commit.
"""

import hashlib
import os
import re
import shlex
from collections.abc import Iterator
from enum import StrEnum
from functools import cache
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, NamedTuple

from bmad_plus.base import atomic, files, trust, worktree
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import MEMORY, is_device, namesake, real
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import json_text, one_line, printable
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import journal
from bmad_plus.evidence.journal import Record
from bmad_plus.secrets import secrets

_LONGEST_ID = 80
_ID = regex(r"[A-Za-z0-9][\w.-]*", re.ASCII)


def text(values: Record, name: str, where: str) -> str:
    value = values.get(name)
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise BmadError(f"{where} needs '{name}', as text.")
    return value


def identifier(value: str) -> str:
    if len(value) > _LONGEST_ID or not _ID.fullmatch(value):
        raise BmadError(
            f"{value[:_LONGEST_ID]!r} cannot be an id. "
            f"Use up to {_LONGEST_ID} letters, digits, dots, '-' and '_'."
        )
    return value


def items(values: Record, name: str, where: str, kind: type, required: bool = False) -> list[Any]:
    value = values.get(name, [])
    if isinstance(value, list) and all(isinstance(item, kind) for item in value) and (value or not required):
        return value
    wanted = "texts" if kind is str else "objects"
    if required:
        wanted = f"one or more {wanted}"
    raise BmadError(f"{where} needs '{name}', as a list of {wanted}.")


def paths(values: Record, name: str, where: str, required: bool = False) -> list[str]:
    return [trust.inside(path) for path in items(values, name, where, str, required)]


def covers(scope: list[str], path: str) -> bool:
    return any(PurePosixPath(path).is_relative_to(folder) for folder in scope)


_DEFAULT_TIMEOUT_MS = 600_000
_LONGEST_TIMEOUT_MS = 86_400_000


def checked(plan: Record) -> Record:
    """The plan with its defaults filled in and its paths made plain."""
    tasks = [_task(task) for task in items(plan, "tasks", "The plan", dict, required=True)]
    return {"id": identifier(text(plan, "id", "The plan")), "tasks": _unique(tasks, "The plan")}


def ignored_keys(given: object, understood: object) -> set[str]:
    """The keys of a plan that `checked` left out."""
    ignored: set[str] = set()
    if isinstance(given, dict) and isinstance(understood, dict):
        for name, value in given.items():
            if name in understood:
                ignored |= ignored_keys(value, understood[name])
            else:
                ignored.add(name)
    elif isinstance(given, list) and isinstance(understood, list):
        for value, kept in zip(given, understood, strict=True):
            ignored |= ignored_keys(value, kept)
    return ignored


def _task(task: Record) -> Record:
    name = identifier(text(task, "id", "Each task"))
    where = f"Task {name}"
    scope = paths(task, "scope", where, required=True)
    artifacts = paths(task, "artifacts", where)
    resources = paths(task, "resources", where)
    _check_paths(scope, artifacts, resources, where)
    given_checks = items(task, "checks", where, dict, required=True)
    checks = [_check(check, f"Each check of task {name}") for check in given_checks]
    return {
        "id": name,
        "objective": text(task, "objective", where),
        "scope": scope,
        "artifacts": artifacts,
        "resources": resources,
        "checks": _unique(checks, where),
    }


def _check_paths(scope: list[str], artifacts: list[str], resources: list[str], where: str) -> None:
    for path in (*scope, *artifacts, *resources):
        if "*" in path:
            raise BmadError(f"{where}: {path} is a pattern. Name a file, or a folder for all that it holds.")
    for path in artifacts:
        if not covers(scope, path):
            raise BmadError(f"{where}: the artifact {path} lies outside the scope. Widen the scope.")
    for path in resources:
        if covers(scope, path):
            raise BmadError(f"{where}: the resource {path} lies inside the scope, where it could change.")


def _check(check: Record, where: str) -> Record:
    timeout = check.get("timeoutMs", _DEFAULT_TIMEOUT_MS)
    if type(timeout) not in (int, float) or not 0 < timeout <= _LONGEST_TIMEOUT_MS:
        raise BmadError(f"{where} needs 'timeoutMs' between 1 and {_LONGEST_TIMEOUT_MS}.")
    env = check.get("env", {})
    if not isinstance(env, dict) or not all(isinstance(value, str) for value in env.values()):
        raise BmadError(f"{where} needs 'env' as an object of texts.")
    return {
        "id": identifier(text(check, "id", where)),
        "command": text(check, "command", where),
        "args": items(check, "args", where, str),
        "cwd": trust.inside(check.get("cwd", ".")),
        "env": env,
        "timeoutMs": timeout,
    }


def _unique(named: list[Record], where: str) -> list[Record]:
    if len({item["id"] for item in named}) < len(named):
        raise BmadError(f"{where} uses one id twice. Give each its own.")
    return named


FOLDER = ".bmad/nexus"
FORMAT = 1
_NOT_A_DEVICE = "_"  # Windows can have no file `nul.json`, and no id starts with this


def path_of(workspace: Workspace, run_id: str) -> Path:
    path = workspace.root / FOLDER / f"{identifier(run_id)}.json"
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


def _validate(run: Record, run_id: str) -> None:
    """Check a stored run as a new plan is checked, and fill in its defaults."""
    if run.get("format") != FORMAT or run.get("id") != run_id:
        raise BmadError("Its format or id is not one that this version wrote.")
    for task, planned in zip(run["tasks"], checked(run)["tasks"], strict=True):
        task.update(planned)
        items(task, "verifications", "Each task", dict)
        if not isinstance(task["resourceHashes"], dict) or "verifications" not in task:
            raise KeyError


def task_of(run: Record, task_id: str) -> Record:
    tasks: dict[str, Record] = {task["id"]: task for task in run["tasks"]}
    if task_id not in tasks:
        raise BmadError(f"Run {run['id']} has no task '{task_id}'. Its tasks: {', '.join(tasks)}.")
    return tasks[task_id]


# Running checks or keeping records changes these, and they are never the work itself.
_NEVER_WORK = frozenset(
    {".git", ".bmad", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".DS_Store"}
)
# As git does, take a file for binary if a NUL is among its first bytes.
_SNIFFED_BYTES = 8000


def take(root: Path, scope: list[str]) -> dict[str, str]:
    names: set[str] = set()
    for path in scope:
        if not real(root / path).is_relative_to(root):
            raise BmadError(f"{path} leads outside the project through a link.")
        if (root / path).is_dir():
            names.update(_listed(root, path))
        else:
            names.add(path)
    hashes = {name: _hash(root, root / name) for name in sorted(names) if _is_work(name, scope)}
    return {name: digest for name, digest in hashes.items() if digest}


def _is_work(name: str, scope: list[str]) -> bool:
    """A note counts only if the scope names that very file."""
    if not _NEVER_WORK.isdisjoint(name.split("/")):
        return False
    return name in scope or not name.startswith(MEMORY)


def differences(recorded: dict[str, str], current: dict[str, str]) -> list[str]:
    return sorted(
        name for name in recorded.keys() | current.keys() if recorded.get(name) != current.get(name)
    )


def _listed(root: Path, folder: str) -> Iterator[str]:
    prefix = "" if folder == "." else f"{folder}/"
    known = worktree.known_to_git(real(root / folder))
    if not known:
        yield from worktree.walk(root, prefix, _NEVER_WORK)
        return
    for name in known:
        path = root / folder / name
        is_submodule = path.is_dir() and not trust.is_link(path)
        if is_submodule:
            yield from _listed(root, prefix + name.rstrip("/"))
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


_NAMES_SHOWN = 5
TAIL_CHARACTERS = 4000
_TERMINAL_CODE = regex(r"\x1b\[[0-9;]*[A-Za-z]")


def first_few(names: list[str]) -> str:
    shown = ", ".join(names[:_NAMES_SHOWN])
    if len(names) > _NAMES_SHOWN:
        return f"{shown} and {len(names) - _NAMES_SHOWN} more"
    return shown


def command_line(check: Record) -> str:
    variables = [f"{name}={value}" for name, value in check["env"].items()]
    command = shlex.join([*variables, check["command"], *check["args"]])
    folder = "" if check["cwd"] == "." else f" (in {check['cwd']})"
    return one_line(secrets.mask(f"{check['id']}: {command}{folder}"))


def output_tail(workspace: Workspace, output: str) -> str:
    """The record may be committed, so it holds no secret and no path of this machine."""
    output = without_machine_paths(workspace, _TERMINAL_CODE.sub("", output))
    return printable(secrets.mask(output))[-TAIL_CHARACTERS:]


def without_machine_paths(workspace: Workspace, text: str) -> str:
    """Write the project's folder as `.`, and the home folder as `~`."""
    for folder, short in ((workspace.root, "."), (workspace.home, "~")):
        if folder and folder.name:
            text = spellings(folder).sub(short, text)
    return text


@cache
def spellings(folder: PurePath) -> re.Pattern[str]:
    """The folder as programs print it: with either slash, escaped in a string or a URL, or from Git Bash."""
    from urllib.parse import quote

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


_SEAL_LENGTH = 16


class TaskState(StrEnum):
    PENDING = "pending"
    FAILED = "failed"
    VERIFIED = "verified"
    ACCEPTED = "accepted"
    STALE = "stale"


class TaskStanding(NamedTuple):
    state: TaskState
    reason: str | None = None  # for a failed or a stale task


def standing(workspace: Workspace, run: Record, task: Record) -> TaskStanding:
    if not task["verifications"]:
        return TaskStanding(TaskState.PENDING)
    latest = task["verifications"][-1]
    if not is_intact(run, task, latest):
        return TaskStanding(TaskState.STALE, "the task or its record was edited after the verification")
    if not latest["passed"]:
        return TaskStanding(TaskState.FAILED, "; ".join(latest["problems"]))
    reason = staleness(workspace, task, latest)
    if reason:
        return TaskStanding(TaskState.STALE, reason)
    return TaskStanding(TaskState.ACCEPTED if is_accepted(latest) else TaskState.VERIFIED)


def seal(run: Record, task: Record, verification: Record) -> str:
    """A hash that ties a result to the task as it was planned. It shows an edit; it is not a signature."""
    planned = {name: value for name, value in task.items() if name != "verifications"}
    result = {name: value for name, value in verification.items() if name not in ("id", "acceptedAt")}
    return journal.digest([run["id"], planned, result], _SEAL_LENGTH)


def changed_resources(workspace: Workspace, task: Record) -> list[str]:
    return differences(task["resourceHashes"], take(workspace.root, task["resources"]))


def is_accepted(verification: Record) -> bool:
    return bool(verification.get("acceptedAt"))


def is_intact(run: Record, task: Record, verification: Record) -> bool:
    has_files = isinstance(verification.get("files"), dict)
    return has_files and verification.get("id") == seal(run, task, verification)


def staleness(workspace: Workspace, task: Record, verification: Record) -> str | None:
    """Why a verification no longer describes the code."""
    changed = differences(verification["files"], take(workspace.root, task["scope"]))
    changed += changed_resources(workspace, task)
    return f"{first_few(changed)} changed since the verification" if changed else None
