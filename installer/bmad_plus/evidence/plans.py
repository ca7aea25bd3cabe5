"""Validate the JSON that the evidence commands are given, above all the plan of a Nexus run."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from bmad_plus.base import trust
from bmad_plus.base.errors import BmadError
from bmad_plus.evidence.journal import Record

_LONGEST_ID = 80
_DEFAULT_TIMEOUT_MS = 600_000
_LONGEST_TIMEOUT_MS = 86_400_000


class Given(NamedTuple):
    """A JSON object from a user, whose fields are checked as they are read. Errors call it `where`."""

    values: Record
    where: str

    def text(self, name: str) -> str:
        value = self.values.get(name)
        if not isinstance(value, str) or not value.strip() or "\0" in value:
            raise BmadError(f"{self.where} needs '{name}', as text.")
        return value

    def items(self, name: str, kind: type = str, required: bool = False) -> list[Any]:
        value = self.values.get(name, [])
        is_list = isinstance(value, list) and all(isinstance(item, kind) for item in value)
        if not is_list or (required and not value):
            wanted = ("one or more " if required else "") + ("texts" if kind is str else "objects")
            raise BmadError(f"{self.where} needs '{name}', as a list of {wanted}.")
        return list(value)

    def paths(self, name: str, required: bool = False) -> list[str]:
        """Return a list of paths, each relative and inside the project."""
        return [trust.inside(path) for path in self.items(name, str, required)]

    def parts(self, name: str, where: str, validate: Callable[["Given"], Record]) -> list[Record]:
        """Return a list of objects, each validated and with an id of its own."""
        parts = [validate(Given(part, where)) for part in self.items(name, dict, required=True)]
        if len({part["id"] for part in parts}) < len(parts):
            raise BmadError(f"{self.where} uses one id twice. Give each its own.")
        return parts


def check_id(value: str) -> str:
    if len(value) > _LONGEST_ID or not re.fullmatch(r"(?a)[A-Za-z0-9][\w.-]*", value):
        raise BmadError(
            f"{value[:_LONGEST_ID]!r} cannot be an id. "
            f"Use up to {_LONGEST_ID} letters, digits, dots, '-' and '_'."
        )
    return value


def covers(scope: list[str], path: str) -> bool:
    """Tell whether the path is in the scope, or below one of its folders."""
    return any(PurePosixPath(path).is_relative_to(folder) for folder in scope)


def validate(plan: Record) -> Record:
    """Return the plan with its defaults filled in and its paths normalised."""
    given = Given(plan, "The plan")
    return {"id": check_id(given.text("id")), "tasks": given.parts("tasks", "Each task", _task)}


def ignored_keys(given: Record, understood: Record) -> set[str]:
    """Return the keys of a plan, and of its tasks and checks, that `validate` left out."""
    ignored = given.keys() - understood
    for field in understood.keys() & {"tasks", "checks"}:
        ignored.update(*map(ignored_keys, given[field], understood[field]))
    return ignored


def _task(task: Given) -> Record:
    name = check_id(task.text("id"))
    where = f"Task {name}"
    task = task._replace(where=where)
    scope = task.paths("scope", required=True)
    artifacts, resources = task.paths("artifacts"), task.paths("resources")
    for path in scope + artifacts + resources:
        if "*" in path:
            raise BmadError(f"{where}: {path} is a pattern. Name a file, or a folder for all that it holds.")
    for path in artifacts:
        if not covers(scope, path):
            raise BmadError(f"{where}: the artifact {path} lies outside the scope. Widen the scope.")
    for path in resources:
        if covers(scope, path):
            raise BmadError(f"{where}: the resource {path} lies inside the scope, where it could change.")
    return {
        "id": name,
        "objective": task.text("objective"),
        "scope": scope,
        "artifacts": artifacts,
        "resources": resources,
        "checks": task.parts("checks", f"Each check of task {name}", _check),
    }


def _check(check: Given) -> Record:
    timeout = check.values.get("timeoutMs", _DEFAULT_TIMEOUT_MS)
    if type(timeout) not in (int, float) or not 0 < timeout <= _LONGEST_TIMEOUT_MS:
        raise BmadError(f"{check.where} needs 'timeoutMs' between 1 and {_LONGEST_TIMEOUT_MS}.")
    env = check.values.get("env", {})
    if not isinstance(env, dict) or not all(isinstance(value, str) for value in env.values()):
        raise BmadError(f"{check.where} needs 'env' as an object of texts.")
    return {
        "id": check_id(check.text("id")),
        "command": check.text("command"),
        "args": check.items("args"),
        "cwd": trust.inside(check.values.get("cwd", ".")),
        "env": env,
        "timeoutMs": timeout,
    }
