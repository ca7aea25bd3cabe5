import os
from datetime import date

import pytest
import yaml

from support import MEMORY, PACK, cli, commit, data, edit, git, note, read, write


def test_a_handoff_updates_only_the_matching_parts_of_the_context(installed):
    note("context.md", "# Ours\n\n## Current Focus\nOld focus\n\n## Known Issues\n- Flaky\n\n## Mine\nKept.")
    commit(when=1_700_000_000)
    write("src/pay.py")
    written = data(
        "memory",
        "handoff",
        "../Été: retries",
        "--tested",
        "Charges",
        "--pending",
        "Deploy",
        "--next",
        "Refunds",
        "--question",
        "Page?",
        "--focus",
        "Payments",
    )
    assert written["file"] == f"{MEMORY}/sessions/{date.today()}-ete-retries.md"
    text = read(written["file"])
    assert yaml.safe_load(text.split("---")[1])["topic"] == "../Été: retries"
    assert all(
        part in text for part in ("- [tested] Charges", "- [pending] Deploy", "- `src/pay.py`\n", "Old focus")
    )
    context = read(f"{MEMORY}/context.md")
    assert "\n## Known Issues\n- Flaky\n\n## Mine\nKept.\n" in context
    assert "Payments" in context
    assert "Old focus" not in context
    assert "- Page?" in context


def test_a_first_handoff_does_not_list_the_whole_project(memory):
    for name in ("imported.py", "worked.py"):
        write(name)
        commit()
    assert data("memory", "handoff", "topic")["text"].endswith("## Files modified\n\n- `worked.py`\n")


@pytest.mark.parametrize(
    "text",
    [
        "**Current focus:**\nLogin\n\n**Owner**: Ann\n\nKept.\n",
        "# Current Focus\nLogin\n\n# Known Issues\nAnn\nKept.\n",
        "# Context\n\n- **Current focus**: Login\n- **Owner**: Ann\n\nKept.\n",
        "## Owner\nAnn\n\n## Current Focus\nLogin\n\n---\n*Kept.*\n",
    ],
)
def test_a_new_focus_replaces_the_old_one_and_nothing_else(text):
    note("context.md", text)
    assert "Login" in data("memory", "handoff", "topic", "--focus", "Payments")["text"]
    context = read(f"{MEMORY}/context.md")
    assert all(part in context for part in ("Payments", "Ann", "Kept."))
    assert "Login" not in context
    assert context.lower().count("current focus") == 1


def test_a_handoff_uses_the_installed_template(installed):
    edit(f"{PACK}/templates/session-handoff.md", "## Files", "## Risks\n\nNone known.\n\n## Files")
    assert "## Risks\n\nNone known." in data("memory", "handoff", "topic")["text"]


def test_handoffs_of_one_day_keep_their_order_in_a_clone(memory, tmp_path):
    for topic, step in (("zebra", "First"), ("zebra", "Second"), ("apple", "Third")):
        cli("memory", "handoff", topic, "--next", f"{step} step")
    assert len(os.listdir(f"{MEMORY}/sessions")) == 3
    commit()
    git("clone", ".", tmp_path / "clone")
    brief = cli("memory", "brief", cwd=tmp_path / "clone").out
    assert "- Third step\n- Second step\n- First step\n" in brief
