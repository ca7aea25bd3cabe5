"""Read a model's folder, as Sentence Transformers and Optimum lay it out, and check that a model can run."""

import hashlib
import os
import posixpath
import re
from collections.abc import Collection
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import files, paths
from bmad_plus.base.errors import BmadError

DEFAULT = "Xenova/all-MiniLM-L6-v2"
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
_LIBRARIES = ("numpy", "onnxruntime", "tokenizers", "huggingface_hub")
# How the tokens' vectors become one, by the names of Sentence Transformers. Older folders use flags.
_POOLINGS = ("mean", "cls", "lasttoken", "max")
_FLAGS = {"mean_tokens": "mean", "mean_sqrt_len_tokens": "mean", "cls_token": "cls", "max_tokens": "max"}
# In an ONNX file, the key "location" and the length of the data file's name, which follows.
_DATA_LOCATION = rb"\n\x08location\x12([\x01-\x7f])"


class Download(NamedTuple):
    name: str
    size: int
    address: str
    cache: str


class Model(NamedTuple):
    folder: Path
    names: tuple[str, ...]  # of the files that it is made of, the weights last
    pooling: str
    length: int  # in tokens
    question_prefix: str
    passage_prefix: str

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.names]


def require() -> None:
    """Check that the optional libraries are installed, and set them up. Call it before importing any."""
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


def needed_among(names: Collection[str], source: object) -> list[str]:
    """Return the files to use, of those that a folder or a repository has. The weights come last."""
    usual = [name for file in _USUAL_WEIGHTS for name in (f"onnx/{file}", file) if name in names]
    weights = next(iter(usual or sorted(name for name in names if name.endswith(".onnx"))), None)
    if weights is None or TOKENIZER not in names:
        raise BmadError(
            f"{source} has no {'.onnx file' if weights is None else TOKENIZER}. "
            f"Choose a sentence-embedding model in ONNX form, with its {TOKENIZER}."
        )
    data = sorted(name for name in names if name.startswith((f"{weights}_data", f"{weights}.data")))
    return [*(name for name in (*_SETTINGS, TOKENIZER) if name in names), *data, weights]


def data_files(folder: Path, weights: str) -> list[str]:
    """Return the files in which an ONNX file says that its data is. Exporters name them as they like."""
    content = (folder / weights).read_bytes()
    named = (content[at.end() : at.end() + ord(at[1])] for at in re.finditer(_DATA_LOCATION, content))
    return sorted({posixpath.normpath(f"{weights}/../{name.decode(errors='replace')}") for name in named})


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def read(folder: Path) -> Model:
    if not folder.is_dir():
        raise BmadError(f"The model's folder {folder} is not there.")
    found = (path for pattern in ("*", "onnx/*", _POOLING) for path in folder.glob(pattern))
    names = needed_among([path.relative_to(folder).as_posix() for path in found if path.is_file()], folder)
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


def _pooling(folder: Path) -> str:
    settings = _settings(folder, _POOLING)
    flags = (
        key.removeprefix("pooling_mode_")
        for key in settings
        if key.startswith("pooling_mode_") and settings[key]
    )
    named = str(settings.get("pooling_mode") or next(flags, "mean"))
    named = _FLAGS.get(named, named)
    if named not in _POOLINGS:
        raise BmadError(
            f"{folder / _POOLING} asks for '{named}' pooling, not one of: {', '.join(_POOLINGS)}."
        )
    return named


def _length(folder: Path) -> int:
    stated = (_settings(folder, name).get(key) for name, key in _LENGTHS.items())
    return min([_LONGEST, *(length for length in stated if isinstance(length, int) and length >= _SHORTEST)])
