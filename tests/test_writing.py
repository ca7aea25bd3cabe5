import os
from datetime import date

import pytest
import yaml

from bmad_plus.notes import secrets
from support import MEMORY, PACK, cli, commit, data, edit, entries, git, note, read, spawn, tree, write

TODAY = date.today().isoformat()
SECRETS = {
    "GitHub token": "ghp_" + "aB3" * 12,
    "AWS access key": "AKIA" + "Q7" * 8,
    "private key": "-----BEGIN RSA " + "PRIVATE KEY-----\n" + "MIIEow" * 9,
    "password in a URL": "postgres://app:" + "hunter2hunter@db.example/app",
    "password or key": "api_key = " + "k9Zp" * 5,
}


def test_add_writes_the_node_tools_format(installed):
    cli("memory", "add", "decision", "Use queues", "--field", "rationale=Load", "--field", "Context=Peaks")
    expected = (
        f"### {TODAY} — Use queues\n- **Context**: Peaks\n- **Rationale**: Load\n- **Status**: active\n"
    )
    assert read(f"{MEMORY}/decisions.md").endswith(f"-->\n\n{expected}")


def test_add_follows_the_files_level_and_reads_standard_input():
    note("lessons.md", "# Lessons\n\n## Old\nText.")
    assert spawn("memory", "add", "lesson", "New", "--body", "-", stdin="Ligne é\n").code == 0
    assert read(f"{MEMORY}/lessons.md") == f"# Lessons\n\n## Old\nText.\n\n## {TODAY} — New\nLigne é\n"


def test_a_retry_adds_nothing_and_a_near_duplicate_is_named(memory):
    command = ("memory", "add", "lesson", "Pin the base image", "--body", "Builds broke when latest moved.")
    assert [data(*command)["added"] for _ in range(2)] == [True, False]
    again = data(
        "memory", "add", "lesson", "Pin base images", "--body", "The builds broke when latest moved again."
    )
    assert len(entries()) == 2 and [e["id"] for e in again["similar"]] == [entries()[0]["id"]]


@pytest.mark.parametrize(
    "title", ["Use list[str]", "Dates are YYYY-MM-DD", "[WIP]", "Format", "Decisions", "C #", "2031-01-01"]
)
@pytest.mark.parametrize("kind", ["lesson", "pattern", "decision"])
def test_a_title_that_looks_like_markup_is_an_entry(memory, kind, title):
    cli("memory", "add", kind, title)
    cli("memory", "add", kind, "Another")
    assert len(entries()) == 2


@pytest.mark.parametrize("kind, secret", SECRETS.items())
def test_secrets_are_refused_on_the_way_in_and_masked_on_the_way_out(installed, kind, secret, tmp_path):
    value, before = secret[-24:-16], tree()
    for command in (
        ["memory", "add", "lesson", "T", "--body"],
        ["memory", "handoff", "t", "--next"],
        ["mem", "write", "--agent", "a", "--task"],
    ):
        error = cli(*command, secret, code=1).err
        assert kind in error and value not in error and tree() == before
    cli("memory", "add", "lesson", "Login", "--body", secret, "--allow-secret")
    note("patterns.md", f"- 2031-01-01 Login with {secret}\n- 2031-01-02 Other\n")
    assert kind in cli("memory", "promote", "— Login", "-y", code=1).err
    for command in (
        ["memory", "brief"],
        ["mem", "recall", "login"],
        ["memory", "list"],
        ["memory", "status"],
        ["memory", "export"],
    ):
        assert value not in cli(*command, "--json").out
    assert value not in read(f"bmad-brain-export-{TODAY}.md")
    assert not any(value.encode() in content for content in tree(tmp_path / "cache").values())


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "Set GITHUB_TOKEN and password=$DB_PASSWORD; token: see the vault",
        "postgres://user:password@localhost/db and https://example.com:8080/a@b",
        "token = oauth2_access_token, token: OAuth2AccessToken, Secret: k8s-tls-cert-prod, ghp_" + "x" * 36,
        "http://localhost:3000?email=a@b.example docker://node:20@sha256:abc",
        "task-management-and-risk-review-checklist, sk-learn",
    ],
)
def test_ordinary_text_raises_no_alarm(memory, text):
    assert text in data("memory", "add", "lesson", "Title", "--body", text)["entry"]["text"]


@pytest.mark.parametrize("label", ["password: ", "DB_PASS=", "PASSWORD   = ", "**Password**: `"])
@pytest.mark.parametrize("value", ["Tr0ub4dor" + "$3xyz", "Summer" + ".2024.xyz", "my_S3cret" + "_pass99"])
def test_a_labelled_password_is_masked_whole(label, value):
    assert secrets.mask(f"{label}{value} end") == f"{label}[masked password or key] end"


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
    assert written["file"] == f"{MEMORY}/sessions/{TODAY}-ete-retries.md"
    text = read(written["file"])
    assert yaml.safe_load(text.split("---")[1])["topic"] == "../Été: retries"
    assert all(
        part in text for part in ("- [tested] Charges", "- [pending] Deploy", "- `src/pay.py`\n", "Old focus")
    )
    context = read(f"{MEMORY}/context.md")
    assert "\n## Known Issues\n- Flaky\n\n## Mine\nKept.\n" in context
    assert "Payments" in context and "Old focus" not in context and "- Page?" in context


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
    assert all(part in context for part in ("Payments", "Ann", "Kept.")) and "Login" not in context
    assert context.lower().count("current focus") == 1


def test_one_title_can_be_revised_again_and_again(memory):
    cli("memory", "add", "decision", "Rate limit", "--body", "100")
    for limit in ("200", "200", "300", "300"):
        cli("memory", "add", "decision", "Rate limit", "--body", limit, "--supersedes", "Rate limit")
    assert [entry["status"] for entry in entries()] == ["superseded", "superseded", "active"]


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
    assert "Third step" in brief and "Second step" not in brief


@pytest.mark.parametrize(
    "text",
    [
        "# Lessons\n\n- 2031-01-01: Drop the first\n  more\n- 2031-01-02: Keep the second\n",
        "| Date | Lesson |\n|---|---|\n| 2031-01-01 | Drop the first |\n| 2031-01-02 | Keep the second |",
        "## 2031-01-01\n\n### Drop the first\nOne.\n\n## 2031-01-02\n\n### Keep the second\nTwo.",
    ],
)
def test_any_shape_of_entry_can_be_archived(text):
    note("lessons.md", text)
    dropped, kept = entries()
    cli("memory", "archive", "first")
    assert [(e["id"], e["date"], e["status"]) for e in entries("--all")] == [
        (kept["id"], "2031-01-02", None),
        (dropped["id"], "2031-01-01", "archived"),
    ]
    assert data("memory", "archive", dropped["id"])["archived"] is False


@pytest.mark.parametrize(
    "text",
    [
        "# L\n\n## 2031-05-01\n- First point.\n- Second point.\n\n## 2031-05-03\n- Third point.\n",
        "# L\n\n### First one\n#### What happened\nx\n#### Fix\ny\n\n### Second\n#### Fix\nz",
        "# L\n\nDate: 2031-01-02\nLesson: First one\n\n---\n\nDate: 2031-02-02\nLesson: Second one\n",
        "First, run the linter.\n\nStaging is reset on Sundays.\n\nWebhooks come out of order.\n",
        "# L\n\n## D1 — First\nText.\n### Log\nMore.\n\n## D2 — Second\nText.\n",
        "| Date | Lesson | Status |\n|---|---|---|\n| 2031-01-01 | First row | rejected |\n| | Other | |",
    ],
)
@pytest.mark.parametrize("command", ["archive", "add lesson New --supersedes", "promote -y"])
def test_an_edit_leaves_the_neighbours_reading_as_before(brain, text, command):
    brain.mkdir(parents=True)
    note("lessons.md", text)
    first, *others = (entry | {"line": 0} for entry in entries())
    cli("memory", *command.split(), first["id"])
    after = {entry["id"]: entry | {"line": 0} for entry in entries("--all")}
    assert others and [after[entry["id"]] for entry in others] == others
    assert after[first["id"]]["status"] in ("archived", "superseded", "rejected")
    for shared in entries("--scope", "brain"):
        assert (shared["date"], shared["status"]) == (first["date"], first["status"]) and "First" in shared[
            "text"
        ]


def test_superseding_keeps_the_users_words():
    note("decisions.md", "## Use Redis\n- **Status**: accepted by Marie, pending legal\n")
    cli("memory", "add", "decision", "Use SQL", "--supersedes", "Redis")
    assert entries()[0]["text"].endswith("superseded; was: accepted by Marie, pending legal")


@pytest.mark.parametrize("group", ["Superseded", "April", "2020-01-01"])
def test_a_new_entry_does_not_join_a_group_that_it_does_not_belong_to(group):
    note("decisions.md", f"# Decisions\n\n## {group}\n\n### Use Heroku\nEasy.\n")
    for title in ("New", "Newer"):
        assert data("memory", "add", "decision", title)["entry"]["status"] == "active"
    assert f"Easy.\n\n## {TODAY}\n\n### {TODAY} — New\n- **Status**: active\n\n### " in read(
        f"{MEMORY}/decisions.md"
    )


@pytest.fixture
def branches():
    """Two branches of one project; each call to the result runs a change on one of them."""
    commit()
    cli("install", "--tools", "none", "--merge-driver")
    cli("memory", "add", "decision", "Shared", "--body", "One.\n\nTwo.\n\nThree.")
    commit()
    git("branch", "theirs")

    def merged(ours, theirs):
        for branch, change in (("theirs", theirs), ("main", ours)):
            git("checkout", branch)
            change()
            commit()
        git("merge", "theirs", check=False)
        return git("diff", "--name-only", "--diff-filter=U").split()

    return merged


def test_two_branches_that_add_entries_merge_cleanly(branches):
    def work(name):
        cli("memory", "add", "decision", f"By {name}", "--field", "Context=Same line")
        cli("memory", "handoff", name, "--changed", f"Work of {name}")
        cli("mem", "write", "--agent", name)

    assert branches(lambda: work("us"), lambda: work("them")) == []
    text = read(f"{MEMORY}/decisions.md")
    assert text.count("Same line\n- **Status**: active\n") == 2 and len(entries("--type", "decision")) == 3
    assert read(f"{MEMORY}/context.md").count("## Recent Changes") == 1
    assert (
        read(f"{MEMORY}/context.md").count("Work of") == read(".bmad/memory/journal.ndjson").count("\n") == 2
    )


def test_two_edits_to_one_entry_are_a_normal_conflict(branches):
    path = f"{MEMORY}/decisions.md"
    assert branches(lambda: edit(path, "One.", "Ours."), lambda: edit(path, "Three.", "Theirs.")) == [path]
    assert all(part in read(path) for part in ("<<<<<<<", "Ours.", "Theirs."))
    assert "conflict markers" in cli("memory", "status", "--check", code=1).out


def test_two_new_focuses_or_two_handoffs_of_one_name_are_conflicts(branches):
    def handoff(focus):
        return lambda: cli("memory", "handoff", "wip", "--focus", focus, "--next", focus)

    assert branches(handoff("Ours"), handoff("Theirs")) == [
        f"{MEMORY}/context.md",
        f"{MEMORY}/sessions/{TODAY}-wip.md",
    ]


def merged(name, base, ours, theirs):
    paths = [
        write(f"../{side}/{name}", text)
        for side, text in (("base", base), ("ours", ours), ("theirs", theirs))
    ]
    cli("memory", "merge", *paths)
    return read(paths[1])


def test_both_additions_to_the_context_stay_whole_and_in_their_sections():
    def context(architecture="", issues=""):
        return f"# Context\n\n## Architecture Notes\nOld.\n{architecture}\n## Known Issues\nOld.\n{issues}"

    test, seed = "```sh\nmake test\n```\n", "```sh\nmake seed\n```\n"
    assert merged("context.md", context(), context(test), context(seed)) == context(test + seed)
    lru, leak = "### Cache\nLRU\n", "### Cache\nLeaks\n"
    assert merged("context.md", context(), context(lru), context("", leak)) == context(lru, leak)


def test_a_move_to_another_group_survives_a_merge():
    redis, tabs, head, old = (
        "### Redis\nFast.\n\n",
        "### Tabs\nShort.\n\n",
        "# D\n\n## Active\n\n",
        "## Superseded\n\n",
    )
    base, edited = head + redis + tabs + old, tabs.replace("Short", "Shorter")
    result = merged("decisions.md", base, base.replace(tabs, edited), head + tabs + old + redis)
    assert result.split() == (head + edited + old + redis).split()


def test_archiving_merges_with_an_addition(branches):
    assert (
        branches(lambda: cli("memory", "archive", "Shared"), lambda: cli("memory", "add", "decision", "New"))
        == []
    )
    assert sorted(entry["status"] for entry in entries("--all")) == ["active", "archived"]
