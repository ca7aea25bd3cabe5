"""Recall with the model, and the time to index. It needs the `semantic` extra, and fetches the model."""

import os
import subprocess
import time
from pathlib import Path

import corpus
from timing import measure, once

TARGETS = {1_000: "8 F, 150 MiB", 10_000: ""}
# Read before the benchmark gets a home folder of its own, so that the model is fetched only once.
_CACHE = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
MODELS = os.environ.get("HF_HOME") or str(Path(_CACHE, "huggingface"))


def run(bench, tool, chosen):
    """The choice of a model is kept in a home folder of its own, or the other parts would use it too."""
    home = bench.scratch / "meaning-home"
    env = bench.env | {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    (home / "empty/.agents/memory").mkdir(parents=True)
    subprocess.run(
        [tool, "memory", "embed", "-y", *chosen, "-d", home / "empty"],
        env=env,
        check=True,
        stdout=subprocess.DEVNULL,
    )
    recall = [tool, "memory", "recall", corpus.QUESTION]
    for size, target in TARGETS.items():
        if size > bench.largest:
            break
        project = bench.project(size)
        once([*recall, "--ranking", "lexical"], env, project)
        bench.row(
            f"`memory embed`, {size:,} entries", "", measure([tool, "memory", "embed"], env, project, 1)
        )
        if b'"ranking": "hybrid"' not in subprocess.check_output([*recall, "--json"], env=env, cwd=project):
            raise SystemExit("The search did not use the model.")
        bench.row(
            f"`recall` with the model, {size:,} entries", target, measure(recall, env, project, bench.runs)
        )

        def add_a_lesson(project=project):
            with open(project / ".agents/memory/lessons.md", "a", encoding="utf-8") as stream:
                stream.write(f"\n### Lesson {time.time_ns()}\nOne more.\n")

        result = measure(recall, env, project, bench.runs, before=add_a_lesson)
        bench.row(f"`recall` with the model, {size:,} entries, right after an edit", "", result)
