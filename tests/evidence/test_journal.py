import json
import time
from datetime import date, datetime, timedelta, timezone

import pytest

from support import cli, data, keep_clear_of_midnight, recalled, spawn, write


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
    assert event["signals"] == {"evalScore": 0.8, "acceptance": True, "ci": "pass"}
    assert len(event["id"]) == 12
    assert recalled("cache") == [event["id"]]
    assert "Fix the cache" in cli("memory", "show", event["id"]).out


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
    assert len(recalled("cache")) == 1
    assert "line 1 is torn" in cli("mem", "recall", "cache").err


@pytest.mark.parametrize("zone", ["EAS-14", "WES+12"])
def test_an_event_has_the_day_of_a_note_added_with_it(memory, zone):
    there = timezone(timedelta(hours=-int(zone[3:])))
    keep_clear_of_midnight(there)
    spawn("mem", "write", "--agent", "dev", "--task", "walrus", env={"TZ": zone})
    spawn("memory", "add", "lesson", "walrus", env={"TZ": zone})
    found = spawn("mem", "recall", "walrus", env={"TZ": zone}).out
    assert found.count(f"· {datetime.now(there).date()} ·") == 2
