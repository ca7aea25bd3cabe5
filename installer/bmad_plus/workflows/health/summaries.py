"""What each file, or each folder, holds."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from bmad_plus.base.paths import MEMORY, is_own_file
from bmad_plus.catalogue.queries import FileFacts
from bmad_plus.notes.entry import Level


class FileSummary(NamedTuple):
    level: str
    file: str
    entries: int
    archived: int
    updated: str


def of_file(file: FileFacts) -> FileSummary:
    """The last update is the newest entry's date, since a clone resets file times."""
    updated = file.newest or datetime.fromtimestamp(max(file.saved_at, 0)).date().isoformat()
    return FileSummary(file.level, file.name, file.entries - file.archived, file.archived, updated)


def by_folder(summaries: list[FileSummary]) -> list[FileSummary]:
    """One summary for a whole folder, such as sessions/."""
    groups = defaultdict(list)
    for summary in summaries:
        groups[summary.level, _folder_of(summary)].append(summary)
    return [
        FileSummary(
            level,
            name,
            sum(summary.entries for summary in group),
            sum(summary.archived for summary in group),
            max(summary.updated for summary in group),
        )
        for (level, name), group in groups.items()
    ]


def _folder_of(summary: FileSummary) -> str:
    if summary.level == Level.PROJECT and not is_own_file(summary.file):
        folder = summary.file.rpartition("/")[0]
        return f"{folder}/" if folder else summary.file
    first, slash, _ = summary.file.removeprefix(f"{MEMORY}/").partition("/")
    return first + slash
