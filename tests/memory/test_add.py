import shlex
from datetime import date

import pytest

from support import MEMORY, cli, data, entries, note, read, spawn


def test_add_writes_the_node_tools_format(installed):
    cli("memory", "add", "decision", "Use queues", "--field", "rationale=Load", "--field", "Context=Peaks")
    fields = "- **Context**: Peaks\n- **Rationale**: Load\n- **Status**: active\n"
    expected = f"### {date.today()} — Use queues\n{fields}"
    assert read(f"{MEMORY}/decisions.md").endswith(f"-->\n\n{expected}")


def test_add_follows_the_files_level_and_reads_standard_input():
    note("lessons.md", "# Lessons\n\n## Old\nText.")
    assert spawn("memory", "add", "lesson", "New", "--body", "-", stdin="Ligne é\n").code == 0
    assert read(f"{MEMORY}/lessons.md") == f"# Lessons\n\n## Old\nText.\n\n## {date.today()} — New\nLigne é\n"


def test_a_retry_adds_nothing_and_a_near_duplicate_is_named(memory):
    command = ("memory", "add", "lesson", "Pin the base image", "--body", "Builds broke when latest moved.")
    assert [data(*command)["added"] for _ in range(2)] == [True, False]
    again = data(
        "memory", "add", "lesson", "Pin base images", "--body", "The builds broke when latest moved again."
    )
    assert len(entries()) == 2
    assert [e["id"] for e in again["similar"]] == [entries()[0]["id"]]


@pytest.mark.parametrize(
    "title", ["Use list[str]", "Dates are YYYY-MM-DD", "[WIP]", "Format", "Decisions", "C #", "2031-01-01"]
)
@pytest.mark.parametrize("kind", ["lesson", "pattern", "decision"])
def test_a_title_that_looks_like_markup_is_an_entry(memory, kind, title):
    cli("memory", "add", kind, title)
    cli("memory", "add", kind, "Another")
    assert len(entries()) == 2


def test_one_title_can_be_revised_again_and_again(memory):
    cli("memory", "add", "decision", "Rate limit", "--body", "100")
    for limit in ("200", "200", "300", "300"):
        cli("memory", "add", "decision", "Rate limit", "--body", limit, "--supersedes", "Rate limit")
    assert [entry["status"] for entry in entries()] == ["superseded", "superseded", "active"]


def test_superseding_a_handoff_says_what_can_be_superseded():
    note("sessions/2026-01-01-billing.md", "# Billing work\nDone.\n")
    refused = cli("memory", "add", "lesson", "New", "--supersedes", "Billing work", code=1)
    assert "Only a decision, lesson or pattern" in refused.err


def test_superseding_keeps_the_users_words():
    note("decisions.md", "## Use Redis\n- **Status**: accepted by Marie, pending legal\n")
    cli("memory", "add", "decision", "Use SQL", "--supersedes", "Redis")
    assert entries()[0]["text"].endswith("superseded; was: accepted by Marie, pending legal")


@pytest.mark.parametrize("group", ["Superseded", "April", "2020-01-01"])
def test_a_new_entry_does_not_join_a_group_that_it_does_not_belong_to(group):
    note("decisions.md", f"# Decisions\n\n## {group}\n\n### Use Heroku\nEasy.\n")
    for title in ("New", "Newer"):
        assert data("memory", "add", "decision", title)["entry"]["status"] == "active"
    assert f"Easy.\n\n## {date.today()}\n\n### {date.today()} — New\n- **Status**: active\n\n### " in read(
        f"{MEMORY}/decisions.md"
    )


DIFFERENT = [
    (["--body", "Data: a mark at the start"], ["--body", "Data: day and month swapped"]),
    (["--field", "Origin=a.example"], ["--field", "Origin=b.example"]),
    (["--field", "Context=Peaks"], ["--field", "Impact=Peaks"]),
    (["--field", "Date=2030-01-01"], ["--field", "Date=2030-01-02"]),
    (["--body", "```\nif a:\n  b\nc\n```"], ["--body", "```\nif a:\n  b\n  c\n```"]),
    (["--body", "Text\n<!-- one -->"], ["--body", "Text\n<!-- two -->"]),
]


@pytest.mark.parametrize("first, second", DIFFERENT)
@pytest.mark.parametrize("kind", ["lesson", "pattern"])
def test_only_the_very_same_entry_is_a_retry(memory, kind, first, second):
    added = [
        data("memory", "add", kind, "Import", *flags)["added"] for flags in (first, second, first, second)
    ]
    assert added == [True, True, False, False]


def test_titles_that_differ_only_in_a_date_are_two(memory):
    for day in ("2030-01-01", "2030-01-02"):
        assert data("memory", "add", "pattern", f"Freeze {day}")["added"]


@pytest.mark.parametrize(
    "text",
    [
        "---\nname: oven\ndescription: What the oven taught us\n---\n\nLet it cool.\n\n**Why:** cracks.\n",
        "# Use queues\n\nDate: 2031-01-01\n\n## Status\n\nAccepted\n\n## Decision\n\nQueues.\n",
        "# Lessons\n\n## Open\n```\nnever closed\n\n## Below\nText.\n",
    ],
)
def test_an_add_leaves_every_other_entry_as_it_was(text):
    note("lessons.md", text)
    before = entries()
    for _ in range(2):
        cli("memory", "add", "lesson", "New", "--body", "```\nls\n```")
    assert [entry for entry in entries() if "New" not in entry["ref"]] == before
    assert len(entries()) == len(before) + 1


def test_no_add_changes_another_entrys_id(memory):
    ids = [data("memory", "add", "decision", "Shelves", "--body", body)["entry"]["id"] for body in "abcb"]
    assert [entry["id"] for entry in entries()] == ids[:3]
    assert ids[3] == ids[1]


@pytest.mark.parametrize(
    ("old", "new", "is_named"),
    [
        (["Keep sessions in Redis"], ["Store sessions in Postgres"], True),
        (["Always mock the database"], ["Never mock the database"], True),
        (
            ["Use npm", "--body", "Install packages with npm."],
            ["Use pnpm", "--body", "It installs packages."],
            True,
        ),
        (["Never migrate at startup", "--keywords", "boot, schema"], ["No schema changes on boot"], True),
        (["Les sessions sont dans Redis"], ["Stocker les sessions dans Postgres"], True),
        (["Never run migrations at startup"], ["Never run the linter on generated code"], False),
        (["Indent with tabs"], ["Indent with four spaces"], True),
        (["Host on Heroku"], ["We are leaving Heroku for Fly.io"], True),
        (["Install with yarn"], ["Passer de yarn à pnpm"], True),
        (["Use Redis for caching"], ["Use Redis for the job queue"], False),
        (["Pin the base image"], ["Compress images before upload"], False),
    ],
)
def test_an_entry_on_the_same_subject_is_named(memory, old, new, is_named):
    cli("memory", "add", "decision", *old)
    assert (old[0] in cli("memory", "add", "lesson", *new, "--dry-run").out) == is_named
    assert (old[0] in cli("memory", "add", "decision", *new).out) == is_named


@pytest.mark.parametrize("layout", ["log", "file-per-note"])
def test_the_named_command_replaces_entries_and_adds_no_copy(layout):
    note("config.yaml", f"layout: {layout}\n")
    note("decisions.md", "## Keep sessions in Redis\nFast.\n\n## Keep sessions in files\nSimple.\n")
    new = ["memory", "add", "decision", "Keep sessions in `pg`", "--body", "Sessions must last."]
    first, second = data(*new)["similar"]
    cli(*new, "--supersedes", first["id"])
    for _ in range(2):
        cli(*shlex.split(second["replaceWith"])[1:])
    *old, kept = sorted(entries(), key=lambda entry: entry["status"] == "active")
    assert [entry["status"] for entry in old] == ["superseded", "superseded"]
    found = data("memory", "recall", "fast simple")["results"]
    assert [one["replacedBy"] for one in found if one["id"] != kept["id"]] == [kept["id"]] * 2
    assert [kept["text"].count(words) for words in ("Sessions must last.", "Redis", "in files")] == [1, 1, 1]


def test_a_lesson_that_comes_back_is_offered_as_a_guard(memory):
    assert "guard" not in cli("memory", "add", "lesson", "Never run npm install").out
    assert "--never-run" in cli("memory", "add", "lesson", "Never run npm install").out
    assert "--never-run" in cli("memory", "add", "lesson", "Do not install with npm").out
    assert "guard" not in cli("memory", "add", "decision", "Never install with npm").out
    cli("memory", "add", "lesson", "Format with Black")
    assert "guard" not in cli("memory", "add", "lesson", "Stop formatting with Black").out
    assert "guard" not in cli("memory", "add", "lesson", "Replace Black").out
    cli("memory", "add", "lesson", "Always mock the database")
    assert "guard" not in cli("memory", "add", "lesson", "Never mock the database").out


def test_a_duplicate_is_found_among_more_candidates_than_are_compared(memory):
    body = "The proxy drops idle sockets after a minute, so the pool must recycle them sooner."
    crowd = [f"## Database timeout {n}\nThe proxy and the pool, case{n}, sockets.\n" for n in range(400)]
    note("lessons.md", "\n".join([*crowd[:200], f"## Recycle connections\n{body}\n", *crowd[200:]]))
    found = data("memory", "add", "lesson", "Database timeout", "--body", body)["similar"]
    assert found[0]["ref"] == "Recycle connections"
