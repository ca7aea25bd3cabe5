"""Choose the prompt hook's two thresholds, and score them on a project that had no part in the choice.

usage: python tests/benchmarks/thresholds.py SET.json...

The sets are those of docs/performance.md. A question's `kind` is `task`, or `none` if no note applies.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base.workspace import project_at
from bmad_plus.memory import reminders
from bmad_plus.memory.memory import Memory
from bmad_plus.search import relevance

MOST_FALSE_ALARMS = {"a gist": 0.04, "a gist or a title": 0.33}
CHOICES = [step / 100 for step in range(30, 200, 2)]


class Prompt(NamedTuple):
    project: int
    is_task: bool
    strength: float  # of the right note if it is among the first three; with no task, of the strongest


def rate(number, store, folder):
    for name, text in store["files"].items():
        note = folder / ".agents/memory" / name
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(text, encoding="utf-8")
    with Memory(project_at(str(folder))) as memory:
        for question in (one for one in store["questions"] if one["kind"] in ("task", "none")):
            strong, weak, rated = reminders.for_task(memory.everyday_catalogue(), question["q"])
            is_task = question["kind"] == "task"
            strengths = [
                rated.strengths.get(entry.indexed.number, 0)
                for entry in [*strong, *weak][:3]
                if not is_task or any(gold in f"{entry.source_file} {entry.ref}" for gold in question["gold"])
            ]
            yield Prompt(number, is_task, max(strengths, default=0))


def share(prompts, is_task, thresholds):
    passed = [one.strength >= thresholds[one.project] for one in prompts if one.is_task == is_task]
    return sum(passed) / len(passed)


def choose(prompts, most):
    """Return the lowest threshold at which the hook speaks for at most this share of the idle prompts."""
    projects = {one.project for one in prompts}
    return next(least for least in CHOICES if share(prompts, False, dict.fromkeys(projects, least)) <= most)


def main():
    stores = [store for path in sys.argv[1:] for store in json.loads(Path(path).read_text(encoding="utf-8"))]
    relevance.FOR_A_TITLE = CHOICES[0]
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(HOME=home, XDG_CACHE_HOME=home, BMAD_PLUS_BRAIN="")
        prompts = [one for n, store in enumerate(stores) for one in rate(n, store, Path(home, str(n)))]
    for name, most in MOST_FALSE_ALARMS.items():
        chosen = [choose([one for one in prompts if one.project != n], most) for n in range(len(stores))]
        right, false = share(prompts, True, chosen), share(prompts, False, chosen)
        print(f"{name}: right {right:.1%}, false alarms {false:.1%}, with {chosen}")
        print(f"  chosen on all projects: {choose(prompts, most)}")


if __name__ == "__main__":
    main()
