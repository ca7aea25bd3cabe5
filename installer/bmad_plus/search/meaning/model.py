"""Read a model's folder, as Sentence Transformers and Optimum lay it out.

Run a model on a text. Import this only after `extra.require()`.

The optional libraries, and the settings that they must start with.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import lru_cache
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from bmad_plus.base import files, paths
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import one_line, shorten

TOKENIZER = "tokenizer.json"
_POOLING, _PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"
_LENGTHS = {
    "sentence_bert_config.json": "max_seq_length",
    "tokenizer_config.json": "model_max_length",
    "config.json": "max_position_embeddings",
}
_SETTINGS = (*_LENGTHS, _POOLING, _PROMPTS)
# The small ones first. Each of these runs on any processor.
_USUAL_WEIGHTS = ("model_quantized.onnx", "model_int8.onnx", "model_quint8_avx2.onnx", "model.onnx")
_SHORTEST, _LONGEST = 8, 512


class Pooling(StrEnum):
    """How the tokens' vectors become one. The values are those of Sentence Transformers."""

    MEAN = "mean"
    FIRST = "cls"
    LAST = "lasttoken"
    MAX = "max"


# Older folders name it in a flag.
_FLAGS = {
    "mean_tokens": Pooling.MEAN,
    "mean_sqrt_len_tokens": Pooling.MEAN,
    "cls_token": Pooling.FIRST,
    "max_tokens": Pooling.MAX,
}
_POOLINGS = {pooling.value: pooling for pooling in Pooling} | _FLAGS


class Model(NamedTuple):
    folder: Path
    names: tuple[str, ...]  # of the files that it is made of, the weights last
    pooling: Pooling
    length: int  # in tokens
    question_prefix: str
    passage_prefix: str

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.names]


def needed_among(names: Collection[str], source: object) -> list[str]:
    """The files to use, of those that a folder or a repository has. The weights come last."""
    usual = [name for file in _USUAL_WEIGHTS for name in (f"onnx/{file}", file) if name in names]
    weights = next(iter(usual or sorted(name for name in names if name.endswith(".onnx"))), None)
    if weights is None or TOKENIZER not in names:
        raise BmadError(
            f"{source} has no {'.onnx file' if weights is None else TOKENIZER}. "
            f"Choose a sentence-embedding model in ONNX form, with its {TOKENIZER}."
        )
    beside = (*_SETTINGS, TOKENIZER, f"{weights}_data", f"{weights}.data")
    return [*(name for name in beside if name in names), weights]


def names_in(folder: Path) -> list[str]:
    found = (path for pattern in ("*", "onnx/*", _POOLING) for path in folder.glob(pattern))
    return [path.relative_to(folder).as_posix() for path in found if path.is_file()]


def read(folder: Path) -> Model:
    if not folder.is_dir():
        raise BmadError(f"The model's folder {folder} is not there.")
    names = needed_among(names_in(folder), folder)
    prompts = _settings(folder, _PROMPTS).get("prompts")
    if not isinstance(prompts, dict):
        prompts = {}
    return Model(
        folder=folder,
        names=tuple(names),
        pooling=_pooling(folder),
        length=_length(folder),
        question_prefix=str(prompts.get("query") or ""),
        passage_prefix=str(prompts.get("document") or prompts.get("passage") or ""),
    )


def _settings(folder: Path, name: str) -> dict[str, Any]:
    return files.read_json(paths.real(folder / name), files.NOTE_LIMIT) or {}


def _pooling(folder: Path) -> Pooling:
    settings = _settings(folder, _POOLING)
    flags = (
        key.removeprefix("pooling_mode_")
        for key in settings
        if key.startswith("pooling_mode_") and settings[key]
    )
    named = str(settings.get("pooling_mode") or next(flags, Pooling.MEAN))
    if named not in _POOLINGS:
        raise BmadError(f"{folder / _POOLING} asks for '{named}' pooling, not one of: {', '.join(Pooling)}.")
    return _POOLINGS[named]


def _length(folder: Path) -> int:
    stated = (_settings(folder, name).get(key) for name, key in _LENGTHS.items())
    return min([_LONGEST, *(length for length in stated if isinstance(length, int) and length >= _SHORTEST)])


Vector: TypeAlias = NDArray[np.float32]
_FATAL_ONLY = 4  # the runtime would print each error as well as raise it
_POOLED_OUTPUT, _TOKEN_OUTPUTS = "sentence_embedding", ("last_hidden_state", "token_embeddings")
_WHOLE_TYPES = {"tensor(int32)": np.int32, "tensor(int64)": np.int64}
_LARGEST_BYTE = 127
_REASON_LENGTH = 200
_ALL_ALIKE = 0.99
_UNRELATED = (
    "The invoice export runs every night.",
    "Plant the tulips before the first frost.",
    "Which key opens the bicycle shed?",
    "Our compiler rejects unused imports.",
    "She sang two encores in Lisbon.",
    "Add salt once the water boils.",
)


class Encoder:
    def __init__(self, model: Model, threads: int) -> None:
        """With 0 threads, it uses every core."""
        self._model = model
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _FATAL_ONLY
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        with self._blaming_the_model():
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
        """A byte for each dimension, which is precise enough to rank by."""
        vector = self._vector(self._model.passage_prefix, text)
        return bytes(np.rint(vector * (_LARGEST_BYTE / np.abs(vector).max())).astype(np.int8).tobytes())

    def baseline(self) -> float:
        """The cosine of unrelated texts, which is about 0 for some models and 0.7 for others."""
        vectors = map(self.question, _UNRELATED)
        found = float(np.mean([first @ second for first, second in combinations(vectors, 2)]))
        if found > _ALL_ALIKE:
            raise BmadError(f"The model in {self._model.folder} gives every text about the same vector.")
        return found

    def _vector(self, prefix: str, text: str) -> Vector:
        with self._blaming_the_model():
            # One text at a time: in a batch, a quantized model lets each text change the others' vectors.
            total = np.sum([len(ids) * self._pooled(ids) for ids in self._windows(prefix, text)], axis=0)
            length = np.linalg.norm(total)
            if total.ndim != 1 or not np.isfinite(length) or not length:
                raise ValueError("what it gives is not a text's vector")
        vector: Vector = (total / length).astype(np.float32)
        return vector

    def _windows(self, prefix: str, text: str) -> list[list[int]]:
        """The text's tokens. What is too long for the model is halved, so that its end counts too."""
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
            wanted.name: np.array([known[wanted.name]], _WHOLE_TYPES[wanted.type])
            for wanted in self._session.get_inputs()
            if wanted.name in known
        }
        found: Vector = self._session.run([self._output], inputs)[0][0].astype(np.float32)
        if found.ndim == 1:  # the model pools by itself
            return found
        pooled: dict[Pooling, Vector] = {
            Pooling.MEAN: found.mean(axis=0),
            Pooling.FIRST: found[0],
            Pooling.LAST: found[-1],
            Pooling.MAX: found.max(axis=0),
        }
        return pooled[self._model.pooling]

    @contextmanager
    def _blaming_the_model(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the libraries' errors have no narrower base
            reason = shorten(one_line(str(error)), _REASON_LENGTH).rstrip(".")
            raise BmadError(f"The model in {self._model.folder} does not run: {reason}.") from None


@lru_cache(maxsize=1)
def for_questions(model: Model, _digest: str) -> Encoder:
    """Kept, so that a server loads each model once."""
    return Encoder(model, threads=1)


def cosines(question: Vector, passages: list[bytes]) -> list[float]:
    matrix = np.frombuffer(b"".join(passages), np.int8).reshape(-1, len(question)).astype(np.float32)
    found: list[float] = (matrix @ question / np.linalg.norm(matrix, axis=1)).tolist()
    return found


_LIBRARIES = ("numpy", "onnxruntime", "tokenizers", "huggingface_hub")


def require() -> None:
    """Call it before importing any of them."""
    if not all(map(find_spec, _LIBRARIES)):
        raise BmadError(
            "Recall by meaning needs the `semantic` extra. From the tool's source folder, run "
            "`pip install '.[semantic]'`, or `pipx install --force '.[semantic]'`."
        )
    # Both report their use to their makers unless they are told otherwise before they load.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    # Starting numpy's threads takes longer than all the sums that a search asks of it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
