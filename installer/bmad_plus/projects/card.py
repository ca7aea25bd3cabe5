"""One project's card in the global brain."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import files


class Card(NamedTuple):
    file: Path
    document: files.Document
    values: dict[str, Any]

    @property
    def folder(self) -> Path:
        # A name that is not UTF-8 is stored with escapes.
        written = str(self.values.get("path", ""))
        restored = re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda found: chr(int(found[1], 16)), written)
        return Path(os.path.expanduser(restored))

    @property
    def is_gone(self) -> bool:
        return not os.path.isdir(self.folder)

    @property
    def fingerprints(self) -> list[str]:
        marks = self.values.get("fingerprints")
        return [str(mark) for mark in marks] if isinstance(marks, list) else []
