"""A real ONNX model that is small enough to reason about: each known word points along its topic's axis."""

import json
import struct
from pathlib import Path

from support import write

TOPICS = [
    "car automobile vehicle truck",
    "invoice bill payment charge",
    "slow sluggish latency lag",
    "doctor physician nurse",
    "tulips",
    "bicycle",
    "compiler",
    "lisbon",
    "salt",
]
_FLOAT, _INT64 = 1, 7
_FAINT = 0.001  # an unknown word's length


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + _varint(number // 128)


def _message(*fields):
    """Protocol Buffers, from pairs of a field's number and its value."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += _varint(number * 8) + _varint(value)
        else:
            content = value.encode() if isinstance(value, str) else value
            encoded += _varint(number * 8 + 2) + _varint(len(content)) + content
    return encoded


def _tensor(name, kind):
    return _message((1, name), (2, _message((1, _message((1, kind))))))


def _write_lookup(folder, rows, data_file):
    values = [value for row in rows for value in row]
    content = struct.pack(f"<{len(values)}f", *values)
    data = [(9, content)]
    if data_file:
        write(folder / data_file, content)
        data = [(13, _message((1, "location"), (2, data_file))), (14, 1)]
    table = _message((1, len(rows)), (1, len(rows[0])), (2, _FLOAT), (8, "table"), *data)
    node = _message((1, "table"), (1, "input_ids"), (2, "last_hidden_state"), (4, "Gather"))
    ends = (11, _tensor("input_ids", _INT64)), (12, _tensor("last_hidden_state", _FLOAT))
    graph = _message((1, node), (2, "toy"), (5, table), *ends)
    write(folder / "model.onnx", _message((1, 8), (7, graph), (8, _message((2, 13)))))


def build(folder, topics=TOPICS, data_file=None):
    axes = {word: axis for axis, words in enumerate(topics) for word in words.split()}
    rows = [[0] * len(topics) + [_FAINT]]
    rows += [[float(place == axis) for place in range(len(topics) + 1)] for axis in axes.values()]
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {word: number for number, word in enumerate(["[UNK]", *axes])},
        },
    }
    write(Path(folder, "tokenizer.json"), json.dumps(tokenizer))
    _write_lookup(Path(folder, "onnx"), rows, data_file)
    return Path(folder)
