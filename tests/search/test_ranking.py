"""What recall puts first, on invented notes with model-labelled answers, and what an approval covers."""

import pytest

from support import MEMORY, cli, data, edit, entries, note, recalled

# A title, a body, and a question that this note answers best. The notes share their words on purpose.
JUDGED = [
    (
        "Checkout latency",
        "Caching tax rates in Redis cut the slowest requests to 90 ms.",
        "what is cached to make requests faster",
    ),
    (
        "Session storage",
        "Sessions live in Redis and expire after twelve idle hours.",
        "when does a session expire",
    ),
    (
        "Redis evictions",
        "With memory full, Redis evicted queued jobs. The queue now has its own server.",
        "why were jobs evicted",
    ),
    (
        "Worker retries",
        "A failed job is retried five times, then parked in the dead queue.",
        "how often do we retry failing jobs",
    ),
    (
        "Nightly import",
        "The supplier job loads prices at two, and locks the product table meanwhile.",
        "which jobs lock tables",
    ),
    (
        "Adding indexes",
        "Build an index concurrently, or the migration blocks writes to the table.",
        "migrations blocking a write",
    ),
    (
        "Column removal",
        "Drop a column one deploy after the code stops reading it, in its own migration.",
        "dropping columns safely",
    ),
    (
        "Rollback",
        "A bad deploy is undone by promoting the previous image. Migrations stay applied.",
        "are migrations applied after deploys are undone",
    ),
    (
        "Base images",
        "Pin each image by digest. The build broke when a tag moved.",
        "pinning images for builds",
    ),
    (
        "Slow pipeline",
        "The build caches packages by lockfile, which saves six minutes per test run.",
        "package caching in builds",
    ),
    (
        "Flaky clock",
        "Invoice tests failed around midnight until we froze the time.",
        "a test that fails depending on times",
    ),
    (
        "Fixtures",
        "Each test gets a database transaction that is rolled back at the end.",
        "rolling back transactions between tests",
    ),
    (
        "Connection limit",
        "The database accepts 100 connections, so every worker pools at most five.",
        "pooling for workers",
    ),
    (
        "Replica lag",
        "Read an order from the primary database right after writing it.",
        "reading orders that a write just made",
    ),
    (
        "Backups",
        "The database is dumped nightly, and a restore is rehearsed every month.",
        "do we rehearse restoring databases",
    ),
    (
        "Double charges",
        "The payment webhook can arrive twice, so store its event number first.",
        "webhooks arriving again for payments",
    ),
    (
        "Refund window",
        "Support may refund a payment for thirty days. Later ones need a manager.",
        "when do managers approve refunds",
    ),
    ("Money", "Prices are stored as whole cents, and tax is rounded per invoice line.", "rounding of taxes"),
    (
        "Invoice numbers",
        "The law wants no gaps, so one locked row hands out each number.",
        "a gap in the numbering",
    ),
    (
        "Order mail",
        "A worker sends the receipt email, so a mail outage never fails an order.",
        "who is sending receipts",
    ),
    ("Bounces", "After three bounced emails we stop sending to an address.", "addresses that keep bouncing"),
    (
        "Product photos",
        "An uploaded image is resized by a worker, and the original is kept.",
        "resizing uploads",
    ),
    (
        "Large files",
        "The proxy rejects a request over 20 MB, so browsers upload straight to the bucket.",
        "uploading rejected by proxies",
    ),
    (
        "Throttling",
        "Each client may make 600 requests a minute before the proxy answers 429.",
        "request allowance of clients",
    ),
    (
        "Timeouts",
        "A call to the supplier is abandoned after four seconds, and the cached price is shown.",
        "abandoning calls to suppliers",
    ),
    (
        "Catalogue search",
        "The search index is rebuilt when a product changes, not nightly.",
        "do changed products reach the indexes",
    ),
    (
        "Privacy",
        "Never log a customer's email or address. Log the order number.",
        "logging details about customers",
    ),
    (
        "On call",
        "An alert pages someone only when payments fail for five minutes.",
        "which alerts cause paging",
    ),
    (
        "Feature flags",
        "Remove a flag within a month of the deploy that enabled it for every customer.",
        "removing a flag once enabling is done",
    ),
    (
        "Staging data",
        "Staging is reset each Sunday from a dump with customer names scrambled.",
        "do we scramble dumps",
    ),
]


def test_the_note_that_answers_a_question_comes_first():
    note("lessons.md", "# Lessons\n" + "".join(f"\n### {title}\n{body}\n" for title, body, _ in JUDGED))
    missed = [question for title, _, question in JUDGED if recalled(question)[:1] != [title]]
    assert len(missed) <= 2, missed


@pytest.mark.parametrize(
    "file, text",
    [
        ("decisions.md", "### 2031-01-01 — Host it ourselves\nRacks are cheap.\n- **Status**: deprecated\n"),
        (
            "lessons.md",
            "### 2031-01-01 — Host it ourselves\nRacks are cheap to rent in town. Ask for a quote.\n\n"
            "### 2031-01-02 — Host it ourselves\nRacks are cheap to rent in town.\n",
        ),
    ],
    ids=["stale", "duplicate"],
)
def test_an_approval_lapses_when_only_the_body_changes(file, text):
    note(file, text)
    (proposal,) = data("memory", "consolidate")["proposals"]
    edit(f"{MEMORY}/{file}", "cheap", "very cheap")
    (renewed,) = data("memory", "consolidate")["proposals"]
    assert {entry["id"] for entry in renewed["entries"]} == {entry["id"] for entry in proposal["entries"]}
    assert "changed since" in cli("memory", "consolidate", "--apply", proposal["id"], code=1).err
    assert "archived" not in [entry["status"] for entry in entries("--all")]
