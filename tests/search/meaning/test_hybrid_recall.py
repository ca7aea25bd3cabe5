import asyncio
import json
import shutil
from pathlib import Path

import pytest

from support import MEMORY, cli, data, edit, note, read, recalled, spawn, tree, write

TRUCK = "2025-03-01 — Each truck is serviced in spring"
pytestmark = pytest.mark.usefixtures("embedded")


def answer(*arguments, **options):
    return data("memory", "recall", *arguments, **options)


def test_a_note_that_shares_no_word_is_found_and_says_so():
    found = answer("automobile")
    assert found["ranking"] == "hybrid"
    assert [(result["ref"], result["byMeaningAlone"]) for result in found["results"]] == [(TRUCK, True)]
    assert "matched by meaning alone" in cli("memory", "recall", "automobile").out


def test_a_note_that_shares_a_word_is_not_labelled():
    assert answer("truck")["results"][0]["byMeaningAlone"] is False
    assert "meaning" not in cli("memory", "recall", "truck").out


def test_meaning_decides_between_equal_matches_by_words():
    note("lessons.md", "## Checklist\nAsk the nurse.\n")
    note("patterns.md", "## Checklist\nAsk the compiler.\n")
    assert answer("checklist physician")["results"][0]["source"] == "lessons.md"
    edit(f"{MEMORY}/lessons.md", "nurse", "compiler")
    edit(f"{MEMORY}/patterns.md", "compiler", "nurse")
    assert answer("checklist physician")["results"][0]["source"] == "patterns.md"


@pytest.mark.parametrize("question", ["physician", "", "   ", "?."])
def test_a_question_that_is_near_nothing_finds_nothing(question):
    found = answer(question)
    assert found["results"] == []
    assert found["ranking"] == "hybrid"


def test_lexical_is_exactly_the_ranking_without_a_model():
    asked = answer("truck bill table", "--ranking", "lexical")
    assert asked != answer("truck bill table")
    cli("memory", "embed", "--off")
    assert asked == answer("truck bill table")
    assert asked["ranking"] == "lexical"


@pytest.mark.parametrize("flags", [("--type", "lesson"), ("--since", "2025-04-01"), ("--scope", "brain")])
def test_filters_hold(flags):
    assert recalled("automobile", *flags) == []


def test_an_archived_note_needs_all():
    cli("memory", "archive", "truck")
    assert recalled("automobile") == []
    assert recalled("automobile", "--all") == [f"[ARCHIVED] {TRUCK}"]


def test_a_replacement_comes_first():
    cli("memory", "add", "decision", "Servicing is outsourced", "--supersedes", "truck")
    results = answer("automobile")["results"]
    assert [result["status"] for result in results] == ["active", "superseded"]


def test_evidence_ranking_uses_meaning_too():
    found = answer("automobile", "--ranking", "evidence")
    assert found["ranking"] == "evidence"
    assert found["results"][0]["evidence"] == "unverified"


def test_the_brain_and_the_journal_are_searched(brain):
    write(brain / "lessons.md", "## Call a nurse\nAlways.\n")
    cli("memory", "write", "--agent", "dev", "--task", "Met the doctor", "--outcome", "success")
    results = answer("physician")["results"]
    assert {(result["level"], result["kind"]) for result in results} == {
        ("brain", "note"),
        ("project", "event"),
    }


def test_the_excerpt_comes_from_the_nearest_passage():
    filler = "The compiler is pinned for the whole team.\n" * 60
    wanted = "Ring the nurse at once.\n" * 70
    note("long.md", f"# Handbook\n\n{filler}{wanted}{filler}")
    assert answer("physician")["results"][0]["excerpt"].startswith("Ring the nurse")


def test_a_search_embeds_a_few_new_passages_and_keeps_them():
    note("lessons.md", "## Call a nurse\nAlways.\n")
    before = tree()
    assert recalled("physician") == ["Call a nurse"]
    assert tree() == before
    assert data("memory", "embed")["embedded"] == 0


def test_with_many_waiting_it_answers_by_words_and_says_so():
    note("lessons.md", "".join(f"## Rule {number}\nMind the truck.\n\n" for number in range(50)))
    found = answer("garage")
    assert found["ranking"] == "lexical"
    assert found["results"][0]["ref"] == TRUCK
    assert "by words alone" in found["message"]
    assert "memory embed" in cli("memory", "recall", "automobile").out
    cli("memory", "embed")
    assert answer("garage")["ranking"] == "hybrid"


def _change_one_weight(model):
    weights = model / "onnx/model.onnx"
    weights.write_bytes(weights.read_bytes().replace(b"\x80\x3f", b"\x81\x3f", 1))


@pytest.mark.parametrize(
    "damage",
    [
        shutil.rmtree,
        _change_one_weight,
        lambda model: write(model / "onnx/model.onnx", "junk"),
        lambda model: write(model / "tokenizer.json", "{"),
        lambda model: write(model / "config.json", "["),
        lambda model: write(Path.home() / ".bmad-plus/settings.json", '{"model": 7}'),
    ],
)
def test_with_a_damaged_model_it_answers_by_words_and_says_so(model, damage):
    damage(model)
    found = answer("garage")
    assert found["ranking"] == "lexical"
    assert found["results"][0]["ref"] == TRUCK
    assert "memory embed" in found["message"]


def test_damaged_settings_do_not_stop_a_search(home):
    write(home / ".bmad-plus/settings.json", "{")
    found = answer("garage")
    assert found["results"][0]["ref"] == TRUCK
    assert "settings.json is not valid JSON" in found["message"]


def test_a_model_that_was_only_copied_back_still_serves(model):
    write(model / "tokenizer.json", read(model / "tokenizer.json"))
    assert recalled("automobile") == [TRUCK]


def test_the_mcp_tool_fuses_too():
    from bmad_plus.serve import mcp

    reply = asyncio.run(mcp.build(None).call_tool("recall", {"query": "automobile"}))
    found = json.loads(reply.content[0].text)
    assert found["ranking"] == "hybrid"
    assert found["results"] == answer("automobile")["results"]


def test_a_search_loads_no_hub_client_and_leaves_no_telemetry(tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    before = set(tree(tmp_path))
    done = spawn("memory", "recall", "automobile", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "onnxruntime" in done.err
    assert "huggingface_hub" not in done.err
    assert set(tree(tmp_path)) == before


@pytest.mark.parametrize(
    "command",
    ["memory brief", "hook start --tool claude-code", "memory recall truck --ranking lexical"],
)
def test_what_stays_lexical_loads_nothing_of_it(command):
    done = spawn(*command.split(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "bmad_plus.catalogue" in done.err
    assert "bmad_plus.search.meaning" not in done.err


def test_the_prompt_hook_loads_nothing_of_it():
    event = {"prompt": "service each truck in the spring garage", "session_id": "one", "cwd": str(Path.cwd())}
    command = ["hook", "prompt", "--tool", "claude-code"]
    done = spawn(*command, stdin=json.dumps(event), env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "bmad_plus.search" in done.err
    assert "bmad_plus.search.meaning" not in done.err
