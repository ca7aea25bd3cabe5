"""Validate the plan of a Nexus run."""

from bmad_plus.base import trust
from bmad_plus.base.errors import BmadError
from bmad_plus.evidence.inputs import covers, identifier, items, paths, text
from bmad_plus.evidence.records import Record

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
