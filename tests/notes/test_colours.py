"""A line that was pasted with a terminal's colour codes reads as it does without them."""

import pytest

from support import MEMORY, cli, entries, note, read

LOG = "# Decisions\n\n## 2026-03-02 — Use pnpm\n- **Status**: rejected\n\n## 2026-04-15 — Keep Go\nFast.\n"
LIST = "# Decisions\n\n- 2026-03-02: Use pnpm\n- 2026-04-15: Keep Go\n"


def coloured(text, number):
    lines = text.split("\n")
    lines[number] = f"\x1b[1;32m{lines[number]}\x1b[0m"
    return "\n".join(lines)


def facts():
    return [(entry["id"], entry["date"], entry["status"]) for entry in entries("--all")]


@pytest.mark.parametrize(("text", "number"), [(LOG, 0), (LOG, 2), (LOG, 3), (LOG, 5), (LIST, 2), (LIST, 3)])
def test_a_coloured_line_is_read_and_edited_as_a_plain_one(memory, text, number):
    results = []
    for saved in (text, coloured(text, number)):
        note("decisions.md", saved)
        before = facts()
        cli("memory", "edit", "Keep Go", "--title", "Keep Rust")
        cli("memory", "archive", "Use pnpm")
        after = read(f"{MEMORY}/decisions.md").replace("\x1b[1;32m", "").replace("\x1b[0m", "")
        results.append((before, facts(), after))
    assert results[0] == results[1]
