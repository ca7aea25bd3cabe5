from importlib.util import find_spec

import pytest

import toy_model
from support import cli, note

NOTES = """\
## 2025-03-01 — Each truck is serviced in spring
The garage keeps the keys.

## 2025-06-01 — A payment is never retried
The bank took it twice once.

## 2025-06-02 — Pages lag on Mondays
The weekly report locks the table.
"""


@pytest.fixture
def extra():
    if not find_spec("onnxruntime"):
        pytest.skip("needs the semantic extra")


@pytest.fixture
def notes():
    note("decisions.md", NOTES)


@pytest.fixture
def model(extra, tmp_path):
    return toy_model.build(tmp_path / "toy")


@pytest.fixture
def embedded(notes, model):
    cli("memory", "embed", "--model", model)
