import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import toy_model
from bmad_plus.base.workspace import open_workspace
from bmad_plus.memory.memory import Memory
from bmad_plus.memory.redact.plan import forget_vectors
from support import MEMORY, at_once, cli, data, edit, note, read, recalled, spawn, tree, write

MANY = "".join(f"## Rule {number}\nMind the truck.\n\n" for number in range(50))


@pytest.fixture
def store(tmp_path):
    return tmp_path / "cache/bmad-plus/vectors.sqlite"


@pytest.fixture
def without_the_extra(tmp_path):
    write(tmp_path / "hide/sitecustomize.py", "import sys\nsys.modules['onnxruntime'] = None\n")
    return {"PYTHONPATH": str(tmp_path / "hide")}


def embed(*flags, **options):
    return data("memory", "embed", *flags, **options)


def rows(store):
    with closing(sqlite3.connect(store)) as connection:
        return set(connection.execute("SELECT passage, vector FROM vectors"))


def test_without_a_choice_a_search_loads_nothing_of_it(notes):
    done = spawn("memory", "recall", "truck", "--json", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert json.loads(done.out)["ranking"] == "lexical"
    assert "meaning" not in done.err


def test_asking_for_hybrid_without_a_choice_gives_the_remedy(notes):
    found = data("memory", "recall", "truck", "--ranking", "hybrid")
    assert found["ranking"] == "lexical"
    assert "memory embed" in found["message"]


def test_without_the_extra_the_error_gives_the_remedy(notes, without_the_extra):
    done = spawn("memory", "embed", "-y", env=without_the_extra)
    assert done.code == 1
    assert "[semantic]" in done.err


def test_an_extra_that_was_removed_leaves_words_and_off(embedded, without_the_extra):
    done = spawn("memory", "recall", "garage", env=without_the_extra)
    assert "truck" in done.out
    assert "[semantic]" in done.out
    assert spawn("memory", "embed", "--off", env=without_the_extra).code == 0
    assert "[semantic]" not in spawn("memory", "recall", "garage", env=without_the_extra).out


def test_off_keeps_other_settings_and_needs_no_project(home):
    settings = write(home / ".bmad-plus/settings.json", '{"model": {"name": "x"}, "other": 1}')
    assert embed("--off") == {"model": None, "changed": True}
    assert json.loads(read(settings)) == {"other": 1}
    assert embed("--off") == {"model": None, "changed": False}


def test_off_with_a_model_is_a_usage_error():
    assert "not both" in cli("memory", "embed", "--off", "--model", "x", code=2).err


def test_it_writes_nothing_in_the_project(notes, model):
    before = tree()
    assert embed("--model", model) == {
        "model": str(model),
        "downloadedBytes": 0,
        "passages": 6,
        "embedded": 6,
    }
    assert tree() == before


def test_a_clone_cannot_choose(notes, model):
    for name in (".bmad-plus/settings.json", ".bmad/settings.json"):
        write(name, json.dumps({"model": str(model)}))
    assert data("memory", "recall", "automobile")["ranking"] == "lexical"


def test_a_relative_folder_works_from_anywhere_afterwards(notes, model):
    embed("--model", "../toy")
    assert len(recalled("automobile", cwd=MEMORY)) == 1


def test_only_new_passages_are_embedded(embedded, store):
    edit(f"{MEMORY}/decisions.md", "garage", "depot")
    assert embed()["embedded"] == 1
    edit(f"{MEMORY}/decisions.md", "depot", "garage")
    assert embed()["embedded"] == 0


def test_vectors_outlive_the_catalogue_and_serve_another_clone(embedded, store):
    for path in set(store.parent.iterdir()) - {store}:
        path.unlink()
    assert embed()["embedded"] == 0
    assert embed(cwd=shutil.copytree(".", "../clone"))["embedded"] == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_how_a_file_was_saved_changes_no_vector(embedded, encoding):
    note("decisions.md", read(f"{MEMORY}/decisions.md").replace("\n", "\r\n").encode(encoding))
    assert embed()["embedded"] == 0


def test_each_model_has_its_own_vectors(embedded, model, tmp_path):
    other = toy_model.build(tmp_path / "other", ["payment automobile", *toy_model.TOPICS[2:]])
    assert embed("--model", other)["embedded"] == 6
    assert recalled("automobile") == ["2025-06-01 — A payment is never retried"]
    assert embed("--model", model)["embedded"] == 0


def test_an_interrupted_run_goes_on_where_it_stopped(embedded, monkeypatch):
    from bmad_plus.search.meaning.encoder import Encoder

    note("lessons.md", MANY)
    calls, encode = [], Encoder.passage

    def interrupted(self, text):
        calls.append(text)
        if len(calls) == 40:
            raise KeyboardInterrupt
        return encode(self, text)

    monkeypatch.setattr(Encoder, "passage", interrupted)
    assert "to go on" in cli("memory", "embed", code=130).out
    assert embed()["embedded"] == 100 - 32


def test_runs_at_once_all_finish(notes, model):
    note("lessons.md", MANY)
    assert at_once([["memory", "embed", "--model", str(model)]] * 3) == [0, 0, 0]
    assert embed()["embedded"] == 0


def _spoil_values(store):
    with closing(sqlite3.connect(store)) as connection, connection:
        connection.execute("UPDATE vectors SET vector = 'junk'")


@pytest.mark.parametrize("damage", [Path.unlink, _spoil_values, lambda store: write(store, "junk" * 500)])
def test_damaged_vectors_are_made_again(embedded, store, damage):
    before = data("memory", "recall", "automobile")
    damage(store)
    assert data("memory", "recall", "automobile") == before


def test_a_store_that_cannot_be_written_stops_embed_but_no_search(embedded, store):
    store.unlink()
    store.mkdir()
    assert str(store) in cli("memory", "embed", code=1).err
    assert len(recalled("automobile")) == 1


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("onnx/model.onnx", None, "has no .onnx file"),
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("onnx/model.onnx", "junk", "does not run"),
        ("tokenizer.json", "{}", "does not run"),
        ("1_Pooling/config.json", '{"pooling_mode": "odd"}', "'odd' pooling"),
        (
            "1_Pooling/config.json",
            '{"pooling_mode_weightedmean_tokens": true}',
            "'weightedmean_tokens' pooling",
        ),
    ],
)
def test_a_bad_model_is_refused_and_the_choice_stays(embedded, tmp_path, name, content, cause):
    bad = toy_model.build(tmp_path / "bad")
    if content is None:
        (bad / name).unlink()
    else:
        write(bad / name, content)
    assert cause in cli("memory", "embed", "--model", bad, code=1).err
    assert len(recalled("automobile")) == 1


def test_a_model_that_tells_nothing_apart_is_refused(notes, extra, tmp_path):
    blind = toy_model.build(tmp_path / "blind", ["zzz"])
    assert "the same vector" in cli("memory", "embed", "--model", blind, code=1).err


@pytest.mark.parametrize("name", ["", "./missing", "/no/such/folder", "a b", "a/b/c"])
def test_what_is_neither_a_name_nor_a_folder_is_refused(notes, extra, name):
    assert "neither a folder nor" in cli("memory", "embed", "--model", name, code=1).err


def test_a_secret_is_masked_before_it_is_embedded(embedded):
    note("lessons.md", "## Access\nUse ghp_" + "a1B2c3" * 6 + " here.\n")
    embed()
    edit(f"{MEMORY}/lessons.md", "a1B2c3", "z9Y8x7")
    assert embed()["embedded"] == 0


def test_redacting_leaves_no_vector_of_any_version_of_a_passage(embedded, store):
    write(f"../other/{MEMORY}/lessons.md", "## Call a nurse\nAlways.\n")
    embed(cwd="../other")
    kept = rows(store)
    for words in ("tulips salt", "tulips salt lisbon"):
        note("lessons.md", f"- The door's code is {words}.\n")
        embed()
    secret = rows(store) - kept
    assert len(secret) == 2
    assert spawn("memory", "redact", "-", "-y", stdin="tulips salt").code == 0
    assert rows(store) == kept
    left = b"".join(tree(store.parent).values())
    assert [value for row in secret for value in row if value in left] == []


def test_redacting_forgets_the_vectors_of_that_text_alone(embedded, store):
    kept = rows(store)
    note("lessons.md", "- The door's code is tulips salt.\n")
    embed()
    assert rows(store) > kept
    cli("memory", "redact", "-", "-y", stdin="tulips salt")
    assert rows(store) == kept


def test_forgetting_with_no_vectors_makes_no_file(notes, store):
    with Memory(open_workspace(None)) as memory:
        assert forget_vectors(memory) == 0
    assert not store.exists()
