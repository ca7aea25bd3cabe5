"""The golden files: invented notes, each followed by the entries expected of it.

In a file of tests/notes/golden/, a line `=== PATH` starts a note, and `=== entries` starts what is expected.
`python tests/golden.py` rewrites the expected entries. Read the difference before you commit it.
"""

import re
from pathlib import Path

from bmad_plus.notes.reader.parse import parse
from bmad_plus.notes.supersedes import mark_replaced

FILES = sorted(Path(__file__).with_name("notes").glob("golden/*.txt"))
DIVIDER = "=== entries\n"


def notes_of(path):
    written = path.read_text("utf-8").partition(DIVIDER)[0]
    _, *pieces = re.split(r"(?m)^=== (.+)\n", written)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def expected_of(path):
    return path.read_text("utf-8").partition(DIVIDER)[2].splitlines()


def lines_of(notes):
    entries = mark_replaced([entry for name, text in notes.items() for entry in parse(text, name)])
    return [line_of(entry) for entry in entries]


def line_of(entry):
    last_line = entry.line + entry.text.count("\n")
    place = f"{entry.shape} {entry.line}-{last_line}"
    return (
        f"{entry.id} {entry.type:8} {place:14} {entry.date or '-':10} {entry.status or '-':11} {entry.title}"
    )


if __name__ == "__main__":
    for path in FILES:
        written = path.read_text("utf-8").partition(DIVIDER)[0]
        lines = "".join(f"{line}\n" for line in lines_of(notes_of(path)))
        path.write_text(written + DIVIDER + lines, "utf-8")
