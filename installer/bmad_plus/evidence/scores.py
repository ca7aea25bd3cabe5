"""Pattern scores. They are self-reported, so they propose promotions and never affect recall."""

from typing import NamedTuple

from bmad_plus.base import atomic, files
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import json_text, key
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import rating, records
from bmad_plus.evidence.journal import Signals
from bmad_plus.notes.entry import Entry

SCORES_FILE = "pattern-scores.json"
PROMOTIONS_FILE = "promotions.ndjson"
_PROMOTION_MEAN = 0.7
_PROMOTION_UPDATES = 3
_PROMOTION_ID_LENGTH = 12


class Reinforced(NamedTuple):
    patternId: str
    reward: float
    previous: records.Record
    next: records.Record
    promotion: records.Record | None


def find_pattern(entries: list[Entry], heading: str) -> Entry | None:
    name = key(heading)
    named = [
        entry for entry in entries if entry.type == "pattern" and name in (key(entry.ref), key(entry.title))
    ]
    return min(named, key=lambda entry: (entry.ref != heading, entry.is_archived), default=None)


def reinforce(
    workspace: Workspace, patterns: list[Entry], heading: str, signals: Signals, evidence: list[str]
) -> Reinforced:
    pattern = find_pattern(patterns, heading)
    if pattern is None:
        workspace.warn(f"No pattern has the heading '{heading}'. Its score is recorded all the same.")
    with workspace.locked():
        return atomic.retrying(lambda: _record(workspace, heading, pattern, rating.reward(signals), evidence))


def _record(
    workspace: Workspace, heading: str, pattern: Entry | None, earned: float, evidence: list[str]
) -> Reinforced:
    path = records.own_path(workspace, workspace.records / SCORES_FILE)
    try:
        before = files.read_bytes(path)
        scores = {} if before is None else files.parse_json(before, path)
        name = heading if heading in scores or pattern is None else pattern.ref
        previous = rating.completed(scores.get(name, {}))
        if previous is None:
            raise UnreadableError(f"{path} has an invalid score for '{name}'.")
    except UnreadableError as error:
        raise BmadError(f"{error} The file is kept as it is: mend it or move it away.") from None
    scores[name] = rating.updated(previous, earned, workspace.now) | {"lastTs": workspace.timestamp}
    # The score is written last, so that a rerun after a crash does not count twice.
    promotion = _propose(workspace, name, pattern, scores[name], evidence)
    atomic.write_over(path, before, f"{json_text(scores, 2)}\n".encode())
    return Reinforced(name, earned, previous, scores[name], promotion)


def rename(workspace: Workspace, old: str, new: str) -> None:
    """A score is kept under its pattern's heading. The caller holds the project's lock."""

    def move() -> None:
        path = records.own_path(workspace, workspace.records / SCORES_FILE)
        before = files.read_bytes(path)
        scores = {} if before is None else files.parse_json(before, path)
        if old in scores and new not in scores:
            moved = {new if name == old else name: score for name, score in scores.items()}
            atomic.write_over(path, before, f"{json_text(moved, 2)}\n".encode())

    try:
        atomic.retrying(move)
    except UnreadableError as error:
        workspace.warn(f"{error} The pattern's score stays under its old heading.")


def _propose(
    workspace: Workspace, name: str, pattern: Entry | None, score: records.Record, evidence: list[str]
) -> records.Record | None:
    if score["mean"] < _PROMOTION_MEAN or score["updates"] < _PROMOTION_UPDATES:
        return None
    status = pattern.status if pattern and pattern.status else "candidate"
    if status == "validated" or (pattern and not pattern.is_current):
        return None
    if any(earlier.get("patternId") == name for earlier in proposed(workspace)):
        return None
    promotion = {
        "id": records.digest([name, workspace.timestamp], _PROMOTION_ID_LENGTH),
        "patternId": name,
        "fromStatus": status,
        "toStatus": "validated",
        "reason": f"mean reward {score['mean']:.2f} over {score['updates']} updates",
        "evidence": evidence,
        "score": score,
        "ts": workspace.timestamp,
        "status": "PROPOSED",
    }
    records.append(workspace, PROMOTIONS_FILE, promotion)
    return promotion


def proposed(workspace: Workspace) -> list[records.Record]:
    return [
        record for _, record in records.read(workspace, PROMOTIONS_FILE) if record.get("status") == "PROPOSED"
    ]
