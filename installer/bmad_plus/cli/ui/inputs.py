"""Read what a command is given in a file, or on standard input."""

import sys
from pathlib import Path
from typing import Any

from bmad_plus.base import codepages, files
from bmad_plus.base.errors import BmadError


def _read(name: str) -> bytes:
    """A small file, or standard input for `-`."""
    if name != "-":
        if (data := files.read_bytes(Path(name), files.INPUT_LIMIT)) is None:
            raise BmadError(f"{name} does not exist. Check the path.")
        return data
    data = sys.stdin.buffer.read(files.INPUT_LIMIT + 1)
    if len(data) > files.INPUT_LIMIT:
        raise BmadError(
            f"The input is over the limit of {files.describe_size(files.INPUT_LIMIT)}. Shorten it."
        )
    return codepages.as_utf8(data)


def json_object(name: str, project: Path) -> dict[str, Any]:
    """A relative name is looked for here, then in the project."""
    is_in_project = name != "-" and not Path(name).exists() and (project / name).exists()
    return files.parse_json(_read(str(project / name) if is_in_project else name), name)


def piped_text() -> str:
    return files.decode(_read("-"), "Standard input").text
