"""What this user chose on this machine, kept where no repository can reach it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import user_folder
from bmad_plus.base.text import json_text


def path() -> Path | None:
    folder = user_folder()
    return folder and folder / "settings.json"


def read() -> dict[str, Any]:
    """Return the user's choices. Raises UnreadableError if the file is damaged."""
    file = path()
    content = files.read_bytes(file, files.INPUT_LIMIT) if file else None
    return files.parse_json(content, file) if content else {}


def change(update: Callable[[dict[str, Any]], object]) -> None:
    """Save the choices after `update` has changed them in place. Unknown keys stay."""
    from bmad_plus.base import atomic  # a hook only reads

    file = path()
    if file is None:
        raise BmadError("There is no home folder to keep your choice in. Set HOME to an existing folder.")

    def rewritten(document: files.Document) -> str:
        values = files.parse_json(document.text, file) if document.text else {}
        update(values)
        return f"{json_text(values, 2)}\n"

    atomic.edit(file, rewritten)
