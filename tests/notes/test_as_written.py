"""What is shown of a note, and what it retires, is what its writer meant."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bmad_plus.formats.markdown import CODE, as_body, scan
from bmad_plus.notes import fields
from bmad_plus.notes.reader.parse import parse
from bmad_plus.notes.supersedes import mark_replaced
from support import data, note

DAY = "2031-02-13"


@pytest.mark.parametrize(
    "title",
    [
        ".env is ignored",
        "--yes is banned",
        "-1 means none",
        ":memory: in tests",
        "... or not",
        "| tee",
        "- x",
    ],
)
def test_a_title_keeps_its_opening_punctuation(title):
    assert parse(f"### {DAY} — {title}\nText.", "lessons.md")[0].title == title


@pytest.mark.parametrize(
    "text, title",
    [
        (f"## {DAY}: .env is ignored\nText.", ".env is ignored"),
        (f"## [{DAY}] --yes is banned\nText.", "--yes is banned"),
        (f"## **{DAY}** - Plain\nText.", "Plain"),
        (f"## {DAY}-plain\nText.", "plain"),
        (f"## {DAY} : Plain\nText.", "Plain"),
        (f"## {DAY} -- Plain\nText.", "Plain"),
        (f"## {DAY}\n.env is ignored", ".env is ignored"),
        (f"- {DAY}: .env is ignored", ".env is ignored"),
        ("- **.env files**: ignored", ".env files"),
        ("- #41 was a race", "#41 was a race"),
        ("- Fire the kiln\n  only at night.", "Fire the kiln…"),
        ("- Fire the kiln. Do it\n  only at night.", "Fire the kiln"),
        ("- Fire the kiln\n  - at night", "Fire the kiln"),
        ("- Fire the kiln\n  **Why**: cold", "Fire the kiln"),
        ("- Wait approx. ten hours", "Wait approx…"),
        ("- **Never** open it hot", "Never…"),
        ("- [Kiln guide](kiln.md) — the steps", "Kiln guide"),
    ],
)
def test_a_title_is_whole_or_shows_its_cut(text, title):
    assert [entry.title for entry in parse(f"# Lessons\n\n{text}\n", "lessons.md")] == [title]


def topic(written):
    return scan(f"---\ntopic: {written}\nagent: me\n---\n").front["topic"]


@pytest.mark.parametrize(
    "written",
    [
        r'"the \"slow\" test in D:\\work"',
        r'"caf\u00e9 \x41" # a remark',
        "'it''s #1'",
        'say "when"',
        "C# and F# # a remark",
        ">-\n  one\n  status: two",
        "one\n  two",
        '"one\n  two"',
        "\n  below",
    ],
)
def test_front_matter_is_read_as_yaml_means_it(written):
    assert topic(written) == yaml.safe_load(f"topic: {written}")["topic"]


@pytest.mark.parametrize(
    "written, meant", [(r'"C:\Users\me"', r"C:\Users\me"), ('"a" or "b"', '"a" or "b"'), ("a: b", "a: b")]
)
def test_a_value_that_is_no_yaml_stays_as_written(written, meant):
    assert topic(written) == meant


@given(st.text())
def test_any_quoted_value_reads_back(text):
    assert topic(json.dumps(text)) == text


@pytest.mark.parametrize(
    "name, kind",
    [
        *(
            (name, "session")
            for name in (
                "handoff.md",
                "journal.md",
                "journal-de-bord.md",
                "session-2031-02-03.md",
                "session-12-glaze.md",
                "session-notes.md",
                "lastSession.md",
                "handoff-glaze.md",
                "sessions/cookies.md",
                "session-logs/glaze.md",
            )
        ),
        ("session-timeout.md", "other"),
        ("user-sessions.md", "other"),
        ("journal-format.md", "other"),
        ("handoff-template.md", "other"),
        ("session-storage/redis.md", "other"),
        ("session-lessons.md", "lesson"),
    ],
)
def test_a_word_in_a_name_makes_no_handoff(name, kind):
    assert [entry.type for entry in parse("Some text.\n", name)] == [kind]


def test_a_session_named_after_its_topic_is_known_by_its_sections():
    (entry,) = parse("## Done\n- Mixed\n\n## Next steps\n- Sieve\n", "session-glaze.md")
    assert entry.type == "session"


@pytest.mark.parametrize(
    "body, value",
    [
        ("## Decision\n\nFire it\nif dry.\n\nNot else.\n\n## Why\nCracks.", "Fire it\nif dry.\nNot else."),
        ("- **Decision**: Fire it\n  if dry.\n- **Why**: cracks", "Fire it\nif dry."),
        ("- **Decision**: Fire it\nif dry.\n- Another point", "Fire it\nif dry."),
        ("- **Decision**:\n  - dry\n  - fire\n\nAn aside.", "- dry\n- fire"),
        ("**Decision**: do this:\n\n1. dry\n2. fire\n\nAn aside.", "do this:\n1. dry\n2. fire"),
        ("**Decision**:\n\n1. dry\n\n2. fire\n\nAn aside.", "1. dry\n2. fire"),
        ("**Decision**:\n\nFire it.\n\n- Another point", "Fire it."),
        ("Decision: Fire it\nStatus: active", "Fire it"),
        ("**Decision**: Fire it\n**Owner**: us", "Fire it"),
        ("- **Decision**: \n  ```\n  # hot\n  ```\n- **Why**: x", "```\n# hot\n```"),
    ],
)
def test_a_fields_whole_value(body, value):
    found = next(found for name, found in fields.labelled(body) if name == "decision")
    assert fields.whole_value(found) == value


@pytest.mark.parametrize("opening", ["- **Shape**: ", "- "])
def test_a_code_block_given_as_a_value_stays_one(opening):
    markdown = scan(opening + as_body("```sh\n# fire\n```", "  "))
    code = [line.strip() for line, kind in zip(markdown.lines, markdown.kinds, strict=True) if kind == CODE]
    assert code == ["```sh", "# fire", "```"]


@pytest.mark.parametrize(
    "claim, retires",
    [
        (f"{DAY} — Glaze by dipping", True),
        (DAY, True),
        (f"the decision of {DAY}, which was slow", True),
        (f"the {DAY} decision because it was slow", True),
        (f"{DAY} (dipping)", True),
        (f"{DAY} — Fire at night", False),
        (f"{DAY} — Glaze by spraying", False),
        (f"{DAY} — After dark, fire", False),
        (f"the {DAY} decision on firing", False),
        (f"{DAY}: « Fire at night »", False),
        ("2030-01-01 — Glaze by dipping", False),
    ],
)
def test_a_date_retires_only_the_entry_that_is_meant(claim, retires):
    text = f"## {DAY} — Glaze by dipping\nQuick.\n\n## 2031-03-01 — Brush it\n- **Supersedes**: {claim}\n"
    note("decisions.md", text)
    assert (mark_replaced(parse(text, "decisions.md"))[0].status == "superseded") == retires
    found = data("mem", "recall", "quick")["results"]
    assert [result["status"] == "superseded" for result in found if "Quick" in result["text"]] == [retires]


def test_a_quantity_is_no_entrys_number():
    text = "## 3 shelves\nEnough.\n\n## Five tries\nSupersedes: 3 tries at most\n"
    assert mark_replaced(parse(text, "patterns.md"))[0].is_current


@pytest.mark.parametrize("day, status", [("2031-02-12", "superseded"), ("2031-02-10", None)])
def test_a_replacement_from_another_time_zone_may_be_a_day_early(day, status):
    text = f"## {DAY} — Dip it\nQuick.\n\n## {day} — Brush it\nSupersedes: {DAY} — Dip it\n"
    assert mark_replaced(parse(text, "decisions.md"))[0].status == status
