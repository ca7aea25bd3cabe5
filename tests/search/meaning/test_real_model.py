"""The default model itself. The test never downloads it: `.ci/run` does, and then forbids skipping."""

import json
import os
from importlib.util import find_spec
from pathlib import Path

import pytest

from bmad_plus.search.meaning.model import DEFAULT
from support import note, spawn

# Read before each test gets a home folder and an environment of its own.
_CACHE = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
_HUB_HOME = os.environ.get("HF_HOME") or Path(_CACHE, "huggingface")
MODELS = Path(os.environ.get("HF_HUB_CACHE") or Path(_HUB_HOME, "hub"))
_IS_HERE = find_spec("onnxruntime") and any(MODELS.glob(f"models--{DEFAULT.replace('/', '--')}/**/*.onnx"))
NOTES = """\
## Passwords are hashed with Argon2
Never keep them readable in the database.

## Thumbnails are made in a background job
Resizing large photos blocked the upload request.

## Prices are whole cents
Floating point lost a penny on some invoices.

## Releases ship on Tuesdays
Nobody wants to repair production at the weekend.
"""
QUESTIONS = {
    "how do we protect login credentials?": "Passwords are hashed with Argon2",
    "picture scaling is slow": "Thumbnails are made in a background job",
    "rounding errors with money": "Prices are whole cents",
    "which day can I deploy?": "Releases ship on Tuesdays",
}


@pytest.mark.skipif(
    not (_IS_HERE or os.environ.get("REQUIRE_REAL_MODEL")), reason="needs the semantic extra and its model"
)
def test_it_finds_notes_from_other_words_with_no_network():
    def run(*arguments):
        done = spawn("memory", *arguments, "--json", env={"HF_HUB_CACHE": str(MODELS), "HF_HUB_OFFLINE": "1"})
        assert done.code == 0, done
        return json.loads(done.out)

    note("decisions.md", NOTES)
    assert run("embed")["model"] == DEFAULT
    for question, title in QUESTIONS.items():
        best = run("recall", question)["results"][0]
        assert best["ref"] == title
        assert best["byMeaningAlone"]
    assert run("recall", "giraffe habitats")["results"] == []
