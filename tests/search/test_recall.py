import os

import pytest

from support import MEMORY, cli, data, note, recalled, write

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
    assert result["excerpt"] == NOTES["Authentication"]
    assert f"{MEMORY}/lessons.md:1" in cli("mem", "recall", "revoked").out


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


def test_a_result_shows_neither_two_numbers_nor_the_fields_that_only_index_it():
    note("decisions.md", "## 3. Fire slowly\nGlaze cracks.\n- **Files**: `kiln.py`\n- **Keywords**: oven\n")
    heading, _, excerpt = cli("memory", "recall", "glaze").out.splitlines()[:3]
    assert (heading, excerpt.strip()) == ("1. #3 Fire slowly", "Glaze cracks.")
    assert "Keywords**: oven" in data("memory", "recall", "oven")["results"][0]["excerpt"]
