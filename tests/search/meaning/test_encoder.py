import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmad_plus.search.meaning.model import needed_among, read, require
from support import write


def encoder_of(folder):
    require()
    from bmad_plus.search.meaning.encoder import Encoder

    return Encoder(read(folder), threads=1)


@pytest.mark.parametrize(
    ("name", "settings", "direction"),
    [
        ("config.json", {}, [1, 2, 1]),
        (
            "1_Pooling/config.json",
            {"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True},
            [1, 2, 1],
        ),
        ("1_Pooling/config.json", {"pooling_mode_max_tokens": True}, [1, 1, 1]),
        ("1_Pooling/config.json", {"pooling_mode_cls_token": True}, [1, 0, 0]),
        ("1_Pooling/config.json", {"pooling_mode": "lasttoken"}, [0, 0, 1]),
        ("config_sentence_transformers.json", {"prompts": {"query": "lag ", "passage": "car "}}, [1, 2, 2]),
    ],
)
def test_a_models_own_pooling_and_prompt_count(model, name, settings, direction):
    write(model / name, json.dumps(settings))
    vector = encoder_of(model).question("truck bill bill slow")
    assert vector[:3].tolist() == pytest.approx([part / math.hypot(*direction) for part in direction])


@pytest.mark.parametrize(
    ("settings", "length"),
    [
        ({}, 512),
        ({"tokenizer_config.json": {"model_max_length": 10**30}}, 512),
        ({"tokenizer_config.json": {"model_max_length": "long"}}, 512),
        ({"config.json": {"max_position_embeddings": 64}}, 64),
        (
            {
                "config.json": {"max_position_embeddings": 514},
                "sentence_bert_config.json": {"max_seq_length": 128},
            },
            128,
        ),
    ],
)
def test_a_models_own_length_counts(model, settings, length):
    for name, values in settings.items():
        write(model / name, json.dumps(values))
    assert read(model).length == length


def test_the_end_of_a_text_that_is_too_long_still_counts(model):
    write(model / "sentence_bert_config.json", '{"max_seq_length": 8}')
    assert encoder_of(model).question("and so on " * 30 + "truck")[0] > 0.9


def test_any_text_gives_a_vector_of_length_one(model):
    write(model / "sentence_bert_config.json", '{"max_seq_length": 8}')
    encoder = encoder_of(model)

    @given(st.text())
    def check(text):
        assert math.hypot(*encoder.question(text)) == pytest.approx(1)

    check()


@pytest.mark.parametrize(
    ("names", "needed"),
    [
        (["onnx/model.onnx", "onnx/model_quantized.onnx"], ["onnx/model_quantized.onnx"]),
        (["model.onnx", "model.onnx_data", "model.safetensors"], ["model.onnx_data", "model.onnx"]),
        (["mine.onnx"], ["mine.onnx"]),
    ],
)
def test_the_smallest_usual_weights_are_chosen(names, needed):
    assert needed_among(["tokenizer.json", *names], "here") == ["tokenizer.json", *needed]


def test_the_runtime_is_told_to_send_no_reports_before_it_loads_a_model(model, monkeypatch):
    require()
    import onnxruntime

    calls, load = [], onnxruntime.InferenceSession
    monkeypatch.setattr(onnxruntime, "disable_telemetry_events", lambda: calls.append("off"))
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *given: calls.append("load") or load(*given))
    encoder_of(model)
    assert calls == ["off", "load"]
