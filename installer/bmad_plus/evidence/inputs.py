"""Validate a Nexus plan, and the other JSON that the evidence commands take."""

import re
from pathlib import PurePosixPath
from typing import Any

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError
from bmad_plus.evidence.records import Record

_DEFAULT_TIMEOUT_MS = 600_000
_LONGEST_TIMEOUT_MS = 86_400_000


def text(values: Record, name: str, where: str) -> str:
    value = values.get(name)
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise BmadError(f"{where} needs '{name}', as text.")
    return value


def identifier(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,79}", value, re.ASCII):
        raise BmadError(f"{value[:80]!r} cannot be an id. Use up to 80 letters, digits, dots, '-' and '_'.")
    return value


def items(values: Record, name: str, where: str, kind: type, required: bool = False) -> list[Any]:
    value = values.get(name, [])
    if (
        not isinstance(value, list)
        or not all(isinstance(item, kind) for item in value)
        or (required and not value)
    ):
        what = "texts" if kind is str else "objects"
        raise BmadError(f"{where} needs '{name}', as a list of {'one or more ' * required}{what}.")
    return value


def paths(values: Record, name: str, where: str, required: bool = False) -> list[str]:
    return [files.inside(path) for path in items(values, name, where, str, required)]


def covers(scope: list[str], path: str) -> bool:
    return any(PurePosixPath(path).is_relative_to(folder) for folder in scope)


def checked(plan: Record) -> Record:
    """The plan with its defaults filled in and its paths made plain."""
    tasks = [_task(task) for task in items(plan, "tasks", "The plan", dict, required=True)]
    return {"id": identifier(text(plan, "id", "The plan")), "tasks": _unique(tasks, "The plan")}


def ignored_keys(given: object, understood: object) -> set[str]:
    """The keys of a plan that `checked` left out."""
    if isinstance(given, dict) and isinstance(understood, dict):
        nested = (ignored_keys(given[name], understood[name]) for name in given.keys() & understood.keys())
        return set(given.keys() - understood.keys()).union(*nested)
    if isinstance(given, list) and isinstance(understood, list):
        return set[str]().union(*map(ignored_keys, given, understood))
    return set()


def _task(task: Record) -> Record:
    name = identifier(text(task, "id", "Each task"))
    where = f"Task {name}"
    scope = paths(task, "scope", where, required=True)
    artifacts, resources = paths(task, "artifacts", where), paths(task, "resources", where)
    if patterns := [path for path in (*scope, *artifacts, *resources) if "*" in path]:
        raise BmadError(
            f"{where}: {patterns[0]} is a pattern. Name a file, or a folder for all that it holds."
        )
    if outside := [path for path in artifacts if not covers(scope, path)]:
        raise BmadError(f"{where}: the artifact {outside[0]} lies outside the scope. Widen the scope.")
    if within := [path for path in resources if covers(scope, path)]:
        raise BmadError(f"{where}: the resource {within[0]} lies inside the scope, where it could change.")
    checks = [
        _check(check, f"Each check of task {name}") for check in items(task, "checks", where, dict, True)
    ]
    described = {"id": name, "objective": text(task, "objective", where), "scope": scope}
    return described | {"artifacts": artifacts, "resources": resources, "checks": _unique(checks, where)}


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
        "cwd": files.inside(check.get("cwd", ".")),
        "env": env,
        "timeoutMs": timeout,
    }


def _unique(named: list[Record], where: str) -> list[Record]:
    if len({item["id"] for item in named}) < len(named):
        raise BmadError(f"{where} uses one id twice. Give each its own.")
    return named
