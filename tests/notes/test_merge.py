from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmad_plus.notes.merge import driver
from support import MEMORY, cli, commit, edit, entries, git, read, write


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
    assert text.count("Same line\n- **Status**: active\n") == 2
    assert len(entries("--type", "decision")) == 3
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
        f"{MEMORY}/sessions/{date.today()}-wip.md",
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


@pytest.mark.parametrize("copy", [("cherry-pick", "theirs"), ("merge", "--squash", "theirs")])
@pytest.mark.parametrize("finish", [("main", "merge", "theirs"), ("theirs", "rebase", "main")])
def test_work_that_was_copied_across_is_there_once(branches, copy, finish):
    git("checkout", "theirs")
    cli("memory", "add", "decision", "Queue the mail", "--body", "Peaks.")
    cli("memory", "handoff", "mail", "--changed", "Queued mail", "--question", "How many workers?")
    commit("Mail")
    git("checkout", "main")
    git(*copy)
    cli("memory", "archive", "Queue the mail")
    cli("memory", "handoff", "tidy", "--changed", "Tidied up", "--question", "Which region?")
    commit()
    git("checkout", finish[0])
    # Without this, a rebase skips the commit that it knows was picked, and the driver never sees it.
    git(*finish[1:], *(["--reapply-cherry-picks"] if "rebase" in finish else []))
    assert [entry["status"] for entry in entries("--all", "--type", "decision")] == ["active", "archived"]
    context = read(f"{MEMORY}/context.md")
    once = ("Queued mail", "How many workers?", "Tidied up", "Which region?", "## Recent Changes")
    assert {text: context.count(text) for text in once} == dict.fromkeys(once, 1)


HEAD = "# Decisions\n\n### 2031-01-01 — Base\nKept.\n"
PICKED = (
    "\n### 2031-01-02 — Queue the mail\nSending in the request made checkout slow.\n- **Status**: active\n"
)


@pytest.mark.parametrize(
    "old, new",
    [
        ("— Queue", "— [ARCHIVED] Queue"),
        ("active", "superseded"),
        (".\n- **Status**: active", ".  \n- **Status**: rejected"),
    ],
    ids=["archived", "superseded", "with trailing spaces"],
)
@pytest.mark.parametrize("order", [1, -1], ids=["by us", "by them"])
def test_a_picked_entry_that_one_side_retired_stays_retired(old, new, order):
    retired = HEAD + PICKED.replace(old, new)
    assert merged("decisions.md", HEAD, *[retired, HEAD + PICKED][::order]) == retired


@pytest.mark.parametrize(
    "old, new",
    [("slow", "fail"), ("slow.", "slow.\nAnd more."), ("Queue the", "Defer all"), ("active", "draft")],
)
def test_a_picked_entry_that_one_side_edited_is_a_conflict(old, new):
    _, conflicts = driver.merge(HEAD, HEAD + PICKED, HEAD + PICKED.replace(old, new), "decisions.md")
    assert conflicts == 1


def test_two_different_entries_with_one_title_both_stay():
    other = "\n### 2031-01-02 — Queue the mail\nOur host caps us at 50 an hour.\n"
    assert merged("decisions.md", HEAD, HEAD + PICKED, HEAD + other) == HEAD + PICKED + other
    assert merged("decisions.md", HEAD, HEAD + other + PICKED, HEAD + PICKED) == HEAD + other + PICKED


@pytest.mark.parametrize("top", ["", "# Lessons\n\n", "# Lessons\n\nWhat we learnt.\n\n"])
@pytest.mark.parametrize("has_header", [True, False])
def test_both_sides_add_the_first_row_of_a_table(top, has_header):
    table = f"{top}| Date | Lesson |\n|---|---|\n"
    ours, theirs = "| 2031-01-01 | Pin images |\n", "| 2031-01-02 | Retry uploads |\n"
    base = table if has_header else top
    assert merged("lessons.md", base, table + ours, table + theirs) == table + ours + theirs


def test_a_section_that_both_sides_opened_is_one_section():
    base = "# Context\n\n## Stack\nGo.\n"
    opened = f"{base}\n## Known Issues\n\n"
    assert (
        merged("context.md", base, f"{opened}- Slow\n", f"{opened}- Leaks\n") == f"{opened}- Slow\n- Leaks\n"
    )


@pytest.mark.parametrize(
    "ours",
    [
        "## Open Questions\n- Old?\n- [x] Shard?\n\n## Done\n",
        "## Open Questions\n- Old?\n\n## Done\n- [ ] Shard?\n",
    ],
    ids=["ticked off", "moved"],
)
def test_a_picked_line_that_one_side_changed_is_a_conflict(ours):
    base = "## Open Questions\n- Old?\n\n## Done\n"
    theirs = base.replace("Old?\n", "Old?\n- [ ] Shard?\n")
    _, conflicts = driver.merge(base, ours, theirs, f"{MEMORY}/context.md")
    assert conflicts == 1


additions = st.lists(st.tuples(st.integers(3, 9), st.integers(0, 9)), unique_by=lambda pair: pair[0])


@pytest.mark.parametrize(
    "file, top, form",
    [
        ("context.md", "# Context\n\n## Recent Changes\n\n", "- Item {}.\n"),
        ("lessons.md", "# Lessons\n", "\n### 2031-01-01 — Item {}.\nSame words.\n"),
        ("lessons.md", "# Lessons\n\n", "- 2031-01-01: Item {}.\n"),
        ("lessons.md", "| Date | Lesson |\n|---|---|\n", "| 2031-01-01 | Item {}. |\n"),
    ],
    ids=["context", "sections", "bullets", "rows"],
)
@given(kept=st.integers(0, 3), ours=additions, theirs=additions)
def test_whatever_either_side_added_is_there_once(file, top, form, kept, ours, theirs):
    def version(added):
        numbers = list(range(kept))
        for number, place in added:
            numbers.insert(place, number)
        return top + "".join(map(form.format, numbers))

    text, conflicts = driver.merge(version([]), version(ours), version(theirs), f"{MEMORY}/{file}")
    expected = {*range(kept), *dict(ours), *dict(theirs)}
    assert conflicts == 0
    assert [text.count(f"Item {n}.") for n in range(10)] == [int(n in expected) for n in range(10)]


@pytest.mark.parametrize(
    "theirs, conflicts",
    [
        ("Retry a failed charge at most 5 times.", 1),
        ("Retry a failed charge at most 2 times, with a pause between the tries.", 1),
        ("Log a failed refund with its order.", 0),
    ],
)
def test_a_bullet_that_both_added_and_one_reworded_is_a_conflict(theirs, conflicts):
    base = "# Lessons\n\n- 2031-01-05: Pin the base image.\n"
    sides = [f"{base}- 2031-02-01: {text}\n" for text in ("Retry a failed charge at most 2 times.", theirs)]
    assert driver.merge(base, *sides, "lessons.md")[1] == conflicts


@pytest.mark.parametrize("shape", ["- 2031-01-01: {}\n", "### 2031-01-01 — {}\n\n"])
def test_an_entry_that_both_sides_rewrote_in_place_is_a_conflict(shape):
    def log(*titles):
        return "# Lessons\n\n" + "".join(map(shape.format, ("Pin the base image", *titles)))

    base, ours = log("Never use tabs in any of the source files"), log("Avoid tabs")
    assert driver.merge(base, ours, log("Spaces only, please"), "lessons.md")[1] == 1
    appended = log("Never use tabs in any of the source files", "Retry twice")
    merged, conflicts = driver.merge(base, ours, appended, "lessons.md")
    assert (merged.strip(), conflicts) == (log("Avoid tabs", "Retry twice").strip(), 0)
