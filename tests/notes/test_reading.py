"""The shapes in which people write notes."""

import os

import pytest

from bmad_plus.notes.reader.parse import parse
from bmad_plus.secrets import secrets
from support import MEMORY, THOROUGH, WINDOWS, cli, data, entries, note, recalled, write

DAY = "2031-02-13"


def reading(text, name="decisions.md"):
    return [(entry.title, entry.date, entry.status) for entry in parse(text, name)]


@pytest.mark.parametrize(
    "text",
    [
        f"# Decisions\n\n### {DAY} — Use queues\n- **Status**: active\n",
        f"# Decisions\n\n## [{DAY}] Use queues\n\n**Status:** Accepted\n",
        f"## Use queues ({DAY})\nStatus: active\n",
        "## Use queues\n\n- **Date** : 13 février 2031\n- **Statut** : acceptée\n",
        "## February 13, 2031: Use queues\n\n### Context\nLoad.\n\n### Status\nAdopted\n",
        "## 13/02/2031 - Use queues\n* STATUS: ACTIVE\n",
        f"# Decisions\n\n## {DAY}\n\n### Use queues\nStatus: active\n",
        f"| Date | Decision | Status |\n|---|---|---|\n| {DAY} | Use queues | active |\n| | | |\n",
        f"---\ntitle: [broken\n---\n\n## {DAY} Use queues\nStatus: active\n",
        f"# Decisions\n```\n### 2030-01-01 — sample\n```\n<!--\n## Hidden\n-->\n"
        f"## {DAY} Use queues\nStatus: active",
        f"# Decisions\n\n```never closed\n\n## {DAY} Use queues\nStatus: active\n",
    ],
)
def test_one_decision_in_many_spellings(text):
    assert reading(text) == [("Use queues", DAY, "active")]


@pytest.mark.parametrize(
    "text",
    [
        f"# Lessons\n\n- {DAY}: Pin the image. It broke.\n  More.\n- {DAY}: Test the restore.\n",
        f"# Lessons\n\n## {DAY}\n\n- **Pin the image**: it broke\n- **Test the restore**: it failed\n",
        f"[{DAY} 10:00:00] - Pin the image\n- why\n\n[{DAY} 11:30:00] - Test the restore\n",
    ],
)
def test_entries_without_headings(text):
    assert reading(text, "lessons.md") == [("Pin the image", DAY, None), ("Test the restore", DAY, None)]


@pytest.mark.parametrize(
    "text, status",
    [
        ("## Use Jest (superseded)\nOld.", "superseded"),
        ("## [DEPRECATED] Use Moment\nBig.", "deprecated"),
        ("## ~~Use webpack~~\nStatus: active", "deprecated"),
        ("# Decisions\n- 2031-03-05 : Pinia. [annulé]", "rolled-back"),
        ("# Decisions\n- 2031-03-05 : Vue 3 (remplace « On garde Vue 2 »)", None),
        ("# Decisions\n## Superseded decisions\n### Use Heroku\nEasy.", "superseded"),
        ("## Use Luxon\n**Date**: 2031-05-01 | **Status**: Superseded by ADR-9", "superseded"),
        ("## Use gRPC\n| Field | Value |\n|---|---|\n| Status | Deprecated |", "deprecated"),
        ("## Espaces\nStatut : en vigueur", "active"),
        ("## Use pnpm\nStatus: Not accepted yet", "proposed"),
        ("## Use pnpm\nStatus: done; rollout pending", "done"),
        ("## Tabs\n**Accepted on 2031-01-02, still in force.** They stay.", "active"),
        ("## Network\n**Dropped packets** are retried.", None),
        ("## Network\n**Dropped** packets are retried.", None),
        ("## Logs\n**Archived.**", None),
        ("## Errors\n- Status: 404 when missing", None),
    ],
)
def test_a_status_wherever_people_put_it(text, status):
    assert [entry.status for entry in parse(text, "decisions.md")] == [status]


@pytest.mark.parametrize(
    "text, title, day",
    [
        (f"## {DAY} — Slow build\n### Symptoms\nTen minutes.\n### What we tried\nLayers.", "Slow build", DAY),
        (f"## Drop 3.9 before 2040-01-31\nDate: {DAY}", "Drop 3.9 before 2040-01-31", DAY),
        (f"# Lessons\n1. **Pin Node** ({DAY}): CI broke.", "Pin Node", DAY),
        (f"# Lessons\n- [x] {DAY} Check the disk", "Check the disk", DAY),
        ("## [Date] - [Title]\nFill this in.\n## See also\nA book.\n## Real\nText.", "Real", None),
    ],
)
def test_what_is_the_entry_and_what_is_its_date(text, title, day):
    assert reading(text, "lessons.md") == [(title, day, None)]


def test_replacing_part_of_something_does_not_retire_it():
    note(
        "decisions.md",
        "## Error format\nJSON.\n\n## Cookies\nThis replaces the error format used at login.\n",
    )
    assert [entry["status"] for entry in entries()] == [None, None]


def test_a_whole_file_can_be_one_entry():
    record = f"# 7. Use queues\n\nDate: {DAY}\n\n## Status\n\nAccepted\n\n## Decision\n\nQueues.\n"
    assert reading(record, "adr/0007-use-queues.md") == [("7. Use queues", DAY, "active")]
    assert reading("# Done\n\n## Next steps\n- More\n", f"sessions/{DAY}-work.md") == [("Done", DAY, None)]


def test_an_ambiguous_date_is_not_guessed():
    assert reading("## 02/01/2031 — Use queues\nText.\n") == [("Use queues", None, None)]


@pytest.mark.parametrize(
    "claim", ["- **Supersedes**: Use Redis", "This replaces ADR-1.", "Remplace « Use Redis »."]
)
def test_supersedes_retires_the_other_entry(claim):
    note(
        "decisions.md", f"## ADR-1: Use Redis\nStatus: active\n\n## ADR-2: Use SQL\nStatus: active\n{claim}\n"
    )
    assert [entry["status"] for entry in entries()] == ["superseded", "active"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_saved_another_way_reads_the_same_and_stays_that_way(encoding, newline):
    text = f"# Décisions\n\n## {DAY} — Café\n- **Statut** : actif\n"
    note("decisions.md", text)
    clean = entries()
    path = note("decisions.md", saved := text.replace("\n", newline).encode(encoding))
    path.chmod(0o640)
    mode = path.stat().st_mode
    assert entries() == clean
    assert ("Windows-1252" in cli("memory", "list").err) == (encoding == "cp1252")
    title = "Café" if encoding == "cp1252" else "Thé"  # a guessed encoding takes no new accented word
    cli("memory", "add", "decision", title)
    added = path.read_bytes().decode(encoding)
    assert path.read_bytes().startswith(saved)
    assert f"{title}{newline}" in added
    assert added.count("\n") == added.count(newline)
    assert path.stat().st_mode == mode


@pytest.mark.sweep
@pytest.mark.parametrize(
    "piece, count",
    [
        ("word ", 1),
        ("## Title\nText.\n", 30_000 if THOROUGH else 3000),
        ("```x\n", 1),
        ("<!-- x\n", 1),
        ("[", 1),
        ("token=", 1),
    ],
)
def test_very_long_and_unclosed_input_is_read(piece, count):
    text = "## First\nText.\n" * (count == 1) + piece * (
        count if count > 1 else 300_000 if THOROUGH else 30_000
    )
    assert len(parse(text, "lessons.md")) == count
    assert secrets.find(text) == []


def test_odd_text_is_still_within_reach():
    note("decisions.md", "# Decisions\n\nAn introduction about zebras.\n\n## Use queues\nText.\n")
    note("deep/er/scrap.md", "just a line about yaks")
    (result,) = data("mem", "recall", "zebras")["results"]
    assert "zebras" in cli("memory", "show", result["id"]).out
    assert len(recalled("yaks")) == 1


def test_one_bad_file_never_stops_the_others(tmp_path):
    note("lessons.md", "## Good\nText.\n")
    note("binary.md", b"\0" * 100)
    os.truncate(note("huge.md", ""), 65 * 2**20)
    named = ["binary.md", "64 MiB"]
    if not WINDOWS:
        os.mkfifo(f"{MEMORY}/pipe.md")
        os.symlink(write(tmp_path / "private.md", "## Private\nText.\n"), f"{MEMORY}/out.md")
        os.symlink(".", f"{MEMORY}/loop")
        named += ["pipe.md", "out.md"]
    for command in (["memory", "list"], ["mem", "recall", "text"], ["memory", "brief"]):
        done = cli(*command)
        assert "Good" in done.out
        assert "Private" not in done.out
        assert all(name in done.err for name in named)


def test_an_id_survives_edits_and_archiving():
    note("lessons.md", "## First\nOne.\n\n## Second\nTwo.\n")
    first = entries()[0]["id"]
    note("lessons.md", "## Zeroth\nNew.\n\n## First\nRewritten.\n\n## Second\nTwo.\n")
    cli("memory", "archive", first)
    last = entries("--all")[-1]
    assert (last["id"], last["ref"], last["status"]) == (first, "[ARCHIVED] First", "archived")


def test_list_filters_and_show_lists_candidates():
    note(
        "decisions.md",
        f"## {DAY} Use queues\nStatus: active\n\n## 2030-01-01 Use Redis\nStatus: superseded\n",
    )
    note("lessons.md", "## [ARCHIVED] Old\nText.\n")
    counts = [
        len(entries(*flags))
        for flags in ([], ["--all"], ["--status", "active"], ["--since", "2031-01-01"], ["--type", "lesson"])
    ]
    assert counts == [2, 3, 1, 1, 0]
    assert all(entry["id"] in cli("memory", "show", "use", code=1).err for entry in entries())
    assert data("memory", "show", "redis")["entry"]["line"] == 4


@pytest.mark.parametrize(
    "form",
    [
        "## Status\n\nAccepted\n\n{}",
        "## Status\n\n- {}\n- Accepted",
        "Status: Accepted. {}",
        "Status: Accepted\n{}",
    ],
)
@pytest.mark.parametrize(
    "line",
    [
        "Superseded by: none",
        "Superseded by:",
        "**Superseded by:** —",
        "Superseded by: _N/A_ (still current)",
        "Superseded by [ADR-NNNN](link.md)",
        "Superseded by: <the newer record>",
        "Superseded by: <!-- ADR-1, if any -->",
        "Superseded: no",
        "Superseded by (if any): none currently",
        "Superseded by: ADR-____",
        "Replaced by: not yet",
        "Deprecated on: n/a",
        "Remplacé par : aucun",
        "Ersetzt durch: –",
    ],
)
def test_an_unfilled_line_retires_nothing(form, line):
    record = f"# Use queues\n\n{form.format(line)}\n\n## Decision\n\nQueues.\n"
    assert reading(record, "adr/0007-use-queues.md") == [("Use queues", None, "active")]


@pytest.mark.parametrize(
    "lines",
    [
        "Accepted\n\nSuperseded by: ADR-9",
        "Accepted\n\nSuperseded by: No more queues",
        "Accepted\n\nRemplacé par\n[ADR-9](9.md)",
        "Accepted\n\nSuperseded.",
        "Superseded by TBD",
        "Superseded by:\nthe new design",
        "Superseded\n\nSuperseded by: TBD",
    ],
)
def test_a_filled_line_retires_the_record(lines):
    record = f"# Use queues\n\n## Status\n\n{lines}\n\n## Decision\n\nQueues.\n"
    assert reading(record, "adr/0007-use-queues.md") == [("Use queues", None, "superseded")]
