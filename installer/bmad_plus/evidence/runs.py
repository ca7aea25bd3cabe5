"""The files of Nexus runs: one for each, in `.bmad/nexus/`."""

from pathlib import Path

from bmad_plus.base import atomic, files, paths
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import json_text
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import inputs, records, run_plan
from bmad_plus.evidence.records import Record

FOLDER = ".bmad/nexus"
FORMAT = 1
_NOT_A_DEVICE = "_"  # Windows can have no file `nul.json`, and no id starts with this


def path_of(workspace: Workspace, run_id: str) -> Path:
    path = workspace.root / FOLDER / f"{inputs.identifier(run_id)}.json"
    if paths.is_device(path.name) and not path.is_file():
        path = path.with_name(_NOT_A_DEVICE + path.name)
    if other := paths.namesake(path):
        raise BmadError(
            f"There is a run '{id_of(other)}', which differs from '{run_id}' only in case. "
            "Use that id, or quite another."
        )
    return records.own_path(workspace, path)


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
    for task, planned in zip(run["tasks"], run_plan.checked(run)["tasks"], strict=True):
        task.update(planned)
        inputs.items(task, "verifications", "Each task", dict)
        if not isinstance(task["resourceHashes"], dict) or "verifications" not in task:
            raise KeyError


def task_of(run: Record, task_id: str) -> Record:
    tasks: dict[str, Record] = {task["id"]: task for task in run["tasks"]}
    if task_id not in tasks:
        raise BmadError(f"Run {run['id']} has no task '{task_id}'. Its tasks: {', '.join(tasks)}.")
    return tasks[task_id]
