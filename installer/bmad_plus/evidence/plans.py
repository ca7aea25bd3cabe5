"""Validate the JSON that the evidence commands are given, above all the plan of a Nexus run.

In each function, `where` names the object in an error message.
"""

import re
from pathlib import PurePosixPath
from typing import Any

from bmad_plus.base import trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.evidence.journal import Record

_LONGEST_ID = 80
_ID = regex(r"[A-Za-z0-9][\w.-]*", re.ASCII)
_DEFAULT_TIMEOUT_MS = 600_000
_LONGEST_TIMEOUT_MS = 86_400_000


def text_field(values: Record, name: str, where: str) -> str:
    value = values.get(name)
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise BmadError(f"{where} needs '{name}', as text.")
    return value


def check_id(value: str) -> str:
    if len(value) > _LONGEST_ID or not _ID.fullmatch(value):
        raise BmadError(
            f"{value[:_LONGEST_ID]!r} cannot be an id. "
            f"Use up to {_LONGEST_ID} letters, digits, dots, '-' and '_'."
        )
    return value


def list_field(values: Record, name: str, where: str, kind: type, required: bool = False) -> list[Any]:
    value = values.get(name, [])
    if isinstance(value, list) and all(isinstance(item, kind) for item in value) and (value or not required):
        return value
    wanted = "texts" if kind is str else "objects"
    if required:
        wanted = f"one or more {wanted}"
    raise BmadError(f"{where} needs '{name}', as a list of {wanted}.")


def paths_field(values: Record, name: str, where: str, required: bool = False) -> list[str]:
    """Return a list of paths, each relative and inside the project."""
    return [trust.inside(path) for path in list_field(values, name, where, str, required)]


def covers(scope: list[str], path: str) -> bool:
    """Tell whether the path is in the scope, or below one of its folders."""
    return any(PurePosixPath(path).is_relative_to(folder) for folder in scope)


def validate(plan: Record) -> Record:
    """Return the plan with its defaults filled in and its paths normalised."""
    tasks = [_task(task) for task in list_field(plan, "tasks", "The plan", dict, required=True)]
    return {"id": check_id(text_field(plan, "id", "The plan")), "tasks": _unique(tasks, "The plan")}


def ignored_keys(given: object, understood: object) -> set[str]:
    """Return the keys of a plan that `validate` left out."""
    if isinstance(given, dict) and isinstance(understood, dict):
        inner = (ignored_keys(value, understood.get(name)) for name, value in given.items())
        return (given.keys() - understood.keys()).union(*inner)
    if isinstance(given, list) and isinstance(understood, list):
        return {name for names in map(ignored_keys, given, understood) for name in names}
    return set()


def _task(task: Record) -> Record:
    name = check_id(text_field(task, "id", "Each task"))
    where = f"Task {name}"
    scope = paths_field(task, "scope", where, required=True)
    artifacts = paths_field(task, "artifacts", where)
    resources = paths_field(task, "resources", where)
    _check_paths(scope, artifacts, resources, where)
    given_checks = list_field(task, "checks", where, dict, required=True)
    checks = [_check(check, f"Each check of task {name}") for check in given_checks]
    return {
        "id": name,
        "objective": text_field(task, "objective", where),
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
        "id": check_id(text_field(check, "id", where)),
        "command": text_field(check, "command", where),
        "args": list_field(check, "args", where, str),
        "cwd": trust.inside(check.get("cwd", ".")),
        "env": env,
        "timeoutMs": timeout,
    }


def _unique(named: list[Record], where: str) -> list[Record]:
    if len({item["id"] for item in named}) < len(named):
        raise BmadError(f"{where} uses one id twice. Give each its own.")
    return named
