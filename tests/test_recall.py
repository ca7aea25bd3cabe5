import json
import os
import sqlite3
import time
from datetime import date, timedelta

import pytest

from bmad_plus.recall import index, rows
from support import MEMORY, cli, data, edit, note, read, recalled, tree, write

NOTES = {
    "Authentication": "We chose server-side sessions because tokens could not be revoked.",
    "Déploiement": "Les migrations échouées bloquent les déploiements de la préproduction.",
    "Chinese": "数据库连接池在高峰期耗尽。",
    "Japanese": "キャッシュを削除してから再起動する。",
    "Korean": "배포전에 테스트를 실행한다.",
    "Identifiers": "The bug was in getUserProfile, in src/billing/tax_rules.py.",
    "Plus": "The engine is written in C++.",
    "Sharp": "The editor is written in C#.",
    "Force": "Never push with --force, and prefer ?. to a null test.",
    "Runtime": "We run Node.js and .NET side by side.",
}


@pytest.fixture
def notes():
    note("lessons.md", "".join(f"## {title}\n{text}\n\n" for title, text in NOTES.items()))


@pytest.mark.parametrize(
    "query, title",
    [
        ("what did we decide about authentication, and what went wrong with zeppelins?", "Authentication"),
        ("REVOKING a token", "Authentication"),
        ("authentcation", "Authentication"),
        ("pourquoi la migration a-t-elle echoue ?", "Déploiement"),
        ("bloquer", "Déploiement"),
        ("连接池", "Chinese"),
        ("キャッシュ", "Japanese"),
        ("테스트", "Korean"),
        ("user profile", "Identifiers"),
        ("taxRules", "Identifiers"),
        ("c++", "Plus"),
        ("C#", "Sharp"),
        ("--force", "Force"),
        ("?.", "Force"),
        (".net", "Runtime"),
        ('NOT "sessions* AND (', "Authentication"),
    ],
)
def test_a_question_finds_its_note(notes, query, title):
    assert recalled(query)[0] == title


def test_a_result_can_be_cited(notes):
    answer = data("mem", "recall", "revoked", "tokens")
    (result,) = answer["results"]
    assert [answer[name] for name in ("query", "scope", "ranking", "count")] == [
        "revoked tokens",
        "all",
        "lexical",
        1,
    ]
    place = [result[name] for name in ("kind", "type", "level", "source", "sourceFile", "line")]
    assert place == ["note", "lesson", "project", "lessons.md", f"{MEMORY}/lessons.md", 1]
    assert (
        result["excerpt"] == NOTES["Authentication"]
        and f"{MEMORY}/lessons.md:1" in cli("mem", "recall", "revoked").out
    )


def test_the_frame_of_a_question_is_not_its_subject(memory):
    cli("memory", "add", "decision", "Queues", "--field", "Decision=Use a timer, then pass it on")
    cli("memory", "add", "lesson", "Queues", "--field", "Lesson=They fill up")
    for question in (
        "what did we decide about logging?",
        "les logs, qu’est-ce qui s’est mal passé ?",
        "time",
    ):
        assert recalled(question) == []
    for question, kind in (
        ("what did we decide on queues", "decision"),
        ("what went wrong with queues", "lesson"),
    ):
        assert data("mem", "recall", question)["results"][0]["type"] == kind
    assert "read as 'queues'" in cli("mem", "recall", "qeuues").out


def test_no_match_and_no_notes_differ(installed):
    assert "No notes yet" in cli("mem", "recall", "decisions").out
    cli("memory", "add", "lesson", "Something")
    assert "No match" in cli("mem", "recall", "zeppelin").out


def test_a_superseded_entry_ranks_below_its_replacement(memory):
    cli("memory", "add", "decision", "Sessions in Redis", "--body", "Redis is fast. Redis eviction is fine.")
    cli("memory", "add", "decision", "Move to SQL", "--supersedes", "Redis")
    for query in ("redis", "eviction"):
        assert [result["status"] for result in data("mem", "recall", query)["results"]] == [
            "active",
            "superseded",
        ]


def test_a_long_handoff_is_found_by_its_passage_and_its_date():
    filler = "We tidied the build and answered mail.\n" * 300
    for day in ("2031-03-02", "2031-05-20"):
        note(f"sessions/{day}-work.md", f"# Work {day}\n{filler}The webhook secret was rotated.\n{filler}")
    assert "webhook" in data("mem", "recall", "webhook")["results"][0]["excerpt"]
    for query in ("webhook on 2 March 2031", "le webhook en mars 2031", "what happened on 2031-03-02?"):
        assert recalled(query)[0] == "Work 2031-03-02"


def test_a_question_may_name_only_a_period_or_a_type():
    note("decisions.md", "## 2025-03-04 Queues\nText.\n\n## 2026-06-01 More queues\nQueues, queues.\n")
    note("lessons.md", "## 2025-03-09 Outage\nText.\n")
    assert recalled("what did we decide in March 2025?") == ["2025-03-04 Queues"]
    assert recalled("what went wrong last time?") == ["2025-03-09 Outage"]
    assert recalled("queues in 2025")[0] == "2025-03-04 Queues"


def test_filters_and_scopes(installed, brain, tmp_path):
    note("decisions.md", "## 2031-01-01 New\nqueue\n\n## [ARCHIVED] Gone\nqueue\n")
    write(".bmad/memory/lessons.md", "## 2020-01-01 Old\nqueue\n")
    write(brain / "any/layout.md", "## Shared\nqueue\n")
    write(tmp_path / "vault/x.md", "## Vault\nqueue\n")
    cli("install", "-d", tmp_path / "blog")
    write(tmp_path / "blog" / MEMORY / "lessons.md", "## Private\nqueue\n")
    os.symlink(tmp_path / "blog" / MEMORY, brain / "blog")
    for flags, expected in {
        "": "New Old Shared",
        "--scope portfolio": "New Old Shared",
        "--scope project --all": "Gone New Old",
        "--scope brain": "Shared",
        "--type lesson": "Old",
        "--since 2030-01-01": "New",
        f"--portfolio {tmp_path}/vault --scope brain": "Vault",
    }.items():
        assert sorted(ref.split()[-1] for ref in recalled("queue", *flags.split())) == expected.split()
    assert len(recalled("queue", "--limit", 2)) == 2


def test_a_hand_edit_shows_at_once_even_with_the_same_size_and_time(notes):
    path = f"{MEMORY}/lessons.md"
    before, stamp = tree(without=()), os.stat(path)
    assert recalled("engine") == ["Plus"] and tree(without=()) == before
    edit(path, "engine", "walrus")
    os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    assert (recalled("engine"), recalled("walrus")) == ([], ["Plus"])
    os.remove(path)
    assert recalled("walrus") == []


def test_only_what_changed_is_indexed_again(notes, monkeypatch):
    recalled("engine")
    indexed, original = [], index.Writer._add
    monkeypatch.setattr(index.Writer, "_add", lambda *given: (indexed.append(given[2].ref), original(*given)))
    note("lessons.md", "## New\nA walrus.\n\n" + read(f"{MEMORY}/lessons.md"))
    assert data("mem", "recall", "revoked")["results"][0]["line"] == 4 and indexed == ["New"]


def test_an_index_that_other_processes_prepared_gives_the_same_answers(notes, tmp_path, monkeypatch):
    note("binary.md", b"\0" * 99)
    alone = cli("mem", "recall", "engine", "authentcation", "--json")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "other cache"))
    monkeypatch.setattr(rows, "_WORTH_SHARING", 0)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(index, "parse", None)  # so that only another process can have read the notes
    assert cli("mem", "recall", "engine", "authentcation", "--json") == alone


@pytest.mark.parametrize("trouble", ["garbage", "cut", "outdated", "locked", "unwritable"])
def test_no_state_of_the_cache_fails_a_query(notes, tmp_path, monkeypatch, trouble):
    recalled("engine")
    (path,) = (tmp_path / "cache/bmad-plus").glob("*.sqlite")
    other = sqlite3.connect(path, isolation_level=None)
    if trouble in ("garbage", "cut"):
        write(path, b"garbage" * 999 if trouble == "garbage" else path.read_bytes()[:9000])
    elif trouble == "unwritable":
        monkeypatch.setenv("XDG_CACHE_HOME", str(write(tmp_path / "a file")))
    else:
        other.execute("PRAGMA user_version = 1" if trouble == "outdated" else "BEGIN EXCLUSIVE")
    edit(f"{MEMORY}/lessons.md", "engine", "walrus")
    assert recalled("walrus") == ["Plus"]
    other.close()


def test_an_event_is_written_as_the_node_tool_does_and_found(memory):
    event = data(
        "mem",
        "write",
        "--agent",
        "dev",
        "--task",
        "Fix the cache",
        "--outcome",
        "success",
        "--eval",
        "0.8",
        "--accept",
        "true",
        "--ci",
        "pass",
    )["written"]
    assert list(event) == [
        "ts",
        "agent",
        "cli",
        "model",
        "task",
        "outcome",
        "signals",
        "artifactHashes",
        "id",
    ]
    assert event["signals"] == {"evalScore": 0.8, "acceptance": True, "ci": "pass"} and len(event["id"]) == 12
    assert recalled("cache") == [event["id"]] and "Fix the cache" in cli("memory", "show", event["id"]).out


def test_an_events_score_halves_every_thirty_days(memory):
    days = [date.today() - timedelta(age) for age in (0, 30)]
    stamps = [f"{days[0]}T12:00:00Z", int(time.mktime(days[1].timetuple()) + 43_200) * 1000]
    write(
        ".bmad/memory/journal.ndjson",
        "".join(json.dumps({"ts": ts, "task": "cache"}) + "\n" for ts in stamps),
    )
    new, old = data("mem", "recall", "cache")["results"]
    assert old["score"] == pytest.approx(new["score"] / 2, rel=0.03)


def test_a_torn_line_is_skipped_and_the_next_write_starts_a_new_one(memory):
    write(".bmad/memory/journal.ndjson", '{"ts": "2031')
    cli("mem", "write", "--agent", "dev", "--task", "cache")
    assert len(recalled("cache")) == 1 and "line 1 is torn" in cli("mem", "recall", "cache").err


@pytest.mark.parametrize("flags", ["--eval 1.1", "--eval nan", "--accept maybe", "--ci -1", ""])
def test_a_signal_is_needed_and_must_be_in_range(memory, flags):
    cli("mem", "reinforce", "--pattern", "P", *flags.split(), code=2)
    assert tree() == {}


def test_scores_follow_the_formulas(memory):
    def reinforce(name, flags):
        return data("mem", "reinforce", "--pattern", name, *flags.split())

    assert reinforce("A", "--eval 0.8 --accept true --ci fail")["reward"] == 0.7
    first = reinforce("B", "--ci pass")["next"]
    assert (first["elo"], first["mean"]) == (1216, pytest.approx(2 / 3))
    aged = first | {"lastTs": int((time.time() - 90 * 86_400) * 1000)}
    write(".bmad/memory/pattern-scores.json", json.dumps({"B": aged}))
    assert reinforce("B", "--ci fail")["next"]["alpha"] == pytest.approx(1 + 0.5 * 0.98, rel=1e-4)
    assert "No pattern has the heading" in cli("mem", "reinforce", "--pattern", "B", "--eval", "1").err


def test_a_promotion_is_proposed_once_and_approved_in_consolidate(memory):
    cli("memory", "add", "pattern", "Outbox table")
    before = data("mem", "recall", "outbox")
    rounds = [data("mem", "reinforce", "--pattern", "Outbox table", "--eval", "1") for _ in range(4)]
    assert [bool(done["promotion"]) for done in rounds] == [False, False, True, False]
    assert data("mem", "recall", "outbox") == before
    cli("memory", "consolidate", "--apply", data("memory", "consolidate")["proposals"][0]["id"])
    assert data("memory", "show", "outbox")["entry"]["status"] == "validated"


@pytest.mark.parametrize("content", ["{broken", "", '{"P": {"elo": "high"}}'])
def test_a_corrupt_score_file_is_reported_and_kept(memory, content):
    path = write(".bmad/memory/pattern-scores.json", content)
    assert "pattern-scores.json" in cli("mem", "reinforce", "--pattern", "P", "--eval", "1", code=1).err
    assert read(path) == content
