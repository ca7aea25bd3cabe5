"""Prompts, colour and tables, through a real pseudo-terminal."""

from pathlib import Path

from support import DOWN, ENTER, MEMORY, PACK, Terminal, cli, data, edit, entries, note, read, write


def test_the_wizard_says_why_and_completes_a_folder(tmp_path, memory):
    write(tmp_path / "_brain/INDEX.md")
    write(tmp_path / "vault/note.md")
    wizard = Terminal("brain", "link").answer("a _brain folder is in the project or above it", "")
    wizard.answer("Another folder", DOWN * 2 + ENTER).answer("tab completes", f"{tmp_path}/vau\t")
    assert wizard.answer("lt", ENTER).finish().code == 0
    assert data("brain", "show")["linked_brain"] == str(tmp_path / "vault")


def test_yes_never_prompts():
    assert Terminal("install", "-y").finish().code == 0


def test_resolve_shows_both_sides_and_asks(installed, next_pack):
    edit(f"{PACK}/SKILL.md", "# Zecher, keeper", "# My keeper")
    edit(next_pack() / "skill/SKILL.md", "# Zecher, keeper", "# New keeper")
    done = Terminal("resolve").answer("Which one?", DOWN + ENTER).finish()
    assert done.code == 0
    assert "My keeper" in done.out
    assert "New keeper" in done.out
    assert "New keeper" in read(f"{PACK}/SKILL.md")


def test_scan_goes_row_by_row(tmp_path, brain):
    for name in ("a", "b", "c", "d"):
        write(tmp_path / "dev" / name / "go.mod")
    scan = Terminal("scan", tmp_path / "dev").answer("Index these", DOWN + ENTER).answer("1/4", ENTER)
    scan.answer("2/4", DOWN + ENTER).answer("Name", "eta" + ENTER).answer("Status", DOWN + ENTER)
    scan.answer("Notes", "on hold" + ENTER).answer("3/4", DOWN * 2 + ENTER).answer("4/4", DOWN * 3 + ENTER)
    assert scan.finish().code == 0
    cards = [
        (c["name"], c["status"], c["notes"], c["bmad_installed"])
        for c in data("brain", "projects")["projects"]
    ]
    assert cards == [
        ("a", "active", "", False),
        ("beta", "paused", "on hold", False),
        ("d", "active", "", True),
    ]


def test_consolidate_applies_only_what_is_approved():
    note(
        "decisions.md", "## Old one\n- **Status**: superseded\n\n## Other thing\n- **Status**: rolled-back\n"
    )
    assert (
        Terminal("memory", "consolidate")
        .answer("Apply it?", "n")
        .answer("Other thing", "")
        .answer("Apply it?", "y")
        .finish()
        .code
        == 0
    )
    assert [entry["ref"] for entry in entries()] == ["Old one"]


def test_promote_and_uninstall_wait_for_a_yes(installed, brain):
    cli("memory", "add", "lesson", "Pin the image")
    Terminal("memory", "promote", "Pin").answer("Promote it?", ENTER).finish()
    Terminal("uninstall").answer("Uninstall?", ENTER).finish()
    assert "Pin the" not in read(brain / "lessons.md")
    assert Path(PACK).exists()
    Terminal("memory", "promote", "Pin").answer("Promote it?", "y").finish()
    assert "Pin the" in read(brain / "lessons.md")
    assert "[ARCHIVED]" in read(f"{MEMORY}/lessons.md")


def test_colour_is_ours_alone():
    note("lessons.md", "## Title \x1b]0;owned\x07 [red]x[/red]\nBody \x1b[2J\n")
    for arguments in (
        ["memory", "list"],
        ["mem", "recall", "body"],
        ["memory", "show", "title"],
        ["memory", "brief"],
    ):
        shown = Terminal(*arguments).finish().out
        assert "\x1b[" in shown
        assert "[red]x" in shown
        assert "\x1b]" not in shown
        assert "\x1b[2J" not in shown
    assert "\x1b" not in Terminal("memory", "list", NO_COLOR="1").finish().out
