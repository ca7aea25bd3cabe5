import json
import os
import time

import pytest

from support import WINDOWS, cli, data, read, tree, write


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


@pytest.mark.parametrize("moment", ["fsync", "replace"])
def test_scores_saved_by_an_editor_during_an_update_are_kept(memory, monkeypatch, moment):
    path = write(".bmad/memory/pattern-scores.json", "{}")
    original, pending = getattr(os, moment), ['{"By hand": {"elo": 1300}}']

    def interrupted(*arguments):
        if pending and os.path.exists(".bmad/memory/.pattern-scores.json.bmad-tmp"):
            write(path, pending.pop())
            if WINDOWS and moment == "replace":  # a save that has begun holds the file open
                with open(path, "rb"):
                    return original(*arguments)
        return original(*arguments)

    monkeypatch.setattr(os, moment, interrupted)
    cli("mem", "reinforce", "--pattern", "P", "--eval", "1")
    scores = json.loads(read(path))
    assert scores["By hand"] == {"elo": 1300}
    assert scores["P"]["updates"] == 1


def test_a_proposal_follows_its_pattern_or_says_that_it_is_lost(memory):
    def proposals():
        return [proposal["kind"] for proposal in data("memory", "consolidate")["proposals"]]

    path = write(".agents/memory/patterns.md", "## Outbox table\n- **Problem**: Lost mail.\n")
    for _ in range(3):
        cli("mem", "reinforce", "--pattern", "Outbox table", "--eval", "1")
    write(path, "## 2026-01-05 — Sending\n- **Problem**: Lost mail.\n\n### Outbox table\nOne row each.\n")
    assert proposals() == ["validate"]
    write(path, "## Mail table\n- **Problem**: Lost mail.\n")
    assert "'Outbox table' has earned its validation" in cli("memory", "consolidate").err
    scores = ".bmad/memory/pattern-scores.json"
    write(scores, read(scores).replace("Outbox", "Mail"))
    assert (proposals(), cli("memory", "consolidate").err) == (["validate"], "")
