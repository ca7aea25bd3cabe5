"""Turn texts into vectors with a model.

Import this module only after `model.require()`: its libraries are optional, and must be set up first.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import combinations
from typing import TypeAlias

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import one_line, shorten
from bmad_plus.search.meaning.model import TOKENIZER, Model

Vector: TypeAlias = NDArray[np.float32]
_FATAL_ONLY = 4  # the runtime would print each error as well as raise it
_POOLED_OUTPUT, _TOKEN_OUTPUTS = "sentence_embedding", ("last_hidden_state", "token_embeddings")
_INTEGER_TYPES = {"tensor(int32)": np.int32, "tensor(int64)": np.int64}
_LARGEST_BYTE = 127
_REASON_LENGTH = 200
_HIGHEST_BASELINE = 0.99
_UNRELATED_TEXTS = (
    "The invoice export runs every night.",
    "Plant the tulips before the first frost.",
    "Which key opens the bicycle shed?",
    "Our compiler rejects unused imports.",
    "She sang two encores in Lisbon.",
    "Add salt once the water boils.",
)


class Encoder:
    def __init__(self, model: Model, threads: int) -> None:
        """Load the model. With 0 threads, the encoder uses every core."""
        self._model = model
        onnxruntime.disable_telemetry_events()  # on Windows it ignores the variable that `require` sets
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _FATAL_ONLY
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        with self._explained():
            tokenizer = Tokenizer.from_file(model.folder / TOKENIZER)
            tokenizer.padding, tokenizer.truncation = None, Truncation(model.length)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(model.paths[-1], options, ["CPUExecutionProvider"])
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = next(
            (name for name in (_POOLED_OUTPUT, *_TOKEN_OUTPUTS) if name in outputs), outputs[0]
        )

    def question(self, text: str) -> Vector:
        return self._vector(self._model.question_prefix, text)

    def passage(self, text: str) -> bytes:
        """Return the vector with one byte for each dimension, which is precise enough to rank by."""
        vector = self._vector(self._model.passage_prefix, text)
        return bytes(np.rint(vector * (_LARGEST_BYTE / np.abs(vector).max())).astype(np.int8).tobytes())

    def baseline(self) -> float:
        """Return the mean cosine of unrelated texts, which is about 0 for some models and 0.7 for others."""
        vectors = map(self.question, _UNRELATED_TEXTS)
        found = float(np.mean([first @ second for first, second in combinations(vectors, 2)]))
        if found > _HIGHEST_BASELINE:
            raise BmadError(f"The model in {self._model.folder} gives every text about the same vector.")
        return found

    def _vector(self, prefix: str, text: str) -> Vector:
        with self._explained():
            # One text at a time: in a batch, a quantized model lets each text change the others' vectors.
            total = np.sum([len(ids) * self._pooled(ids) for ids in self._windows(prefix, text)], axis=0)
            length = np.linalg.norm(total)
            if total.ndim != 1 or not np.isfinite(length) or not length:
                raise ValueError("what it gives is not a text's vector")
        vector: Vector = (total / length).astype(np.float32)
        return vector

    def _windows(self, prefix: str, text: str) -> list[list[int]]:
        """Return the text's tokens. A text too long for the model is halved, so that its end counts too."""
        ids = self._tokenizer.encode(prefix + text).ids
        if len(ids) < self._model.length or len(text) < self._model.length // 2:
            return [ids or [0]]  # a tokenizer may drop every character
        middle = len(text) // 2
        cut = text.rfind(" ", middle // 2, middle) + 1 or middle
        return self._windows(prefix, text[:cut]) + self._windows(prefix, text[cut:])

    def _pooled(self, ids: list[int]) -> Vector:
        known = {
            "input_ids": ids,
            "attention_mask": [1] * len(ids),
            "token_type_ids": [0] * len(ids),
            "position_ids": list(range(len(ids))),
        }
        inputs = {
            wanted.name: np.array([known[wanted.name]], _INTEGER_TYPES[wanted.type])
            for wanted in self._session.get_inputs()
            if wanted.name in known
        }
        found: Vector = self._session.run([self._output], inputs)[0][0].astype(np.float32)
        if found.ndim == 1:  # the model pools by itself
            return found
        pooled = {
            "mean": found.mean(axis=0),
            "cls": found[0],
            "lasttoken": found[-1],
            "max": found.max(axis=0),
        }
        return np.asarray(pooled[self._model.pooling])

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the libraries' errors have no narrower base
            reason = shorten(one_line(str(error)), _REASON_LENGTH).rstrip(".")
            raise BmadError(f"The model in {self._model.folder} does not run: {reason}.") from None


@lru_cache(maxsize=1)
def for_questions(model: Model, _digest: str) -> Encoder:
    """Return the model's encoder. It is kept, so that a server loads each model once."""
    return Encoder(model, threads=1)


def cosines(question: Vector, passages: list[bytes]) -> list[float]:
    matrix = np.frombuffer(b"".join(passages), np.int8).reshape(-1, len(question)).astype(np.float32)
    found: list[float] = (matrix @ question / np.linalg.norm(matrix, axis=1)).tolist()
    return found
