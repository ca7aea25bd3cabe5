"""The model that this user chose. It is kept in their home folder, so no repository can choose one."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import preferences
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import digest
from bmad_plus.meaning import model as models
from bmad_plus.meaning.model import Model

DEFAULT = "Xenova/all-MiniLM-L6-v2"
_KEY = "model"
_DIGEST_LENGTH = 16


class ChosenModel(NamedTuple):
    name: str  # on the hub, or the folder's path
    folder: str
    digest: str  # of the model's files, which its vectors are filed under
    stamp: str  # of their sizes and times, which spares reading them
    baseline: float

    def model(self) -> Model:
        """Raises unless it is still the model that made the vectors."""
        found = models.read(Path(self.folder))
        if _stamp(found) != self.stamp and _digest(found) != self.digest:
            raise BmadError(f"The model in {self.folder} is damaged, or has changed.")
        return found


def of(name: str, model: Model, baseline: float) -> ChosenModel:
    return ChosenModel(name, str(model.folder), _digest(model), _stamp(model), baseline)


def read() -> ChosenModel | None:
    stored = preferences.read().get(_KEY)
    if not stored:
        return None
    kinds = ChosenModel.__annotations__
    if not isinstance(stored, dict) or not all(isinstance(stored.get(key), kinds[key]) for key in kinds):
        raise BmadError(f'The "{_KEY}" in {preferences.path()} is not as `memory embed` writes it.')
    return ChosenModel(*(stored[key] for key in kinds))


def save(choice: ChosenModel) -> None:
    preferences.change(lambda values: values.update({_KEY: choice._asdict()}))


def drop() -> bool:
    """Whether there was one."""
    if _KEY not in preferences.read():
        return False
    preferences.change(lambda values: values.pop(_KEY, None))
    return True


def _stamp(model: Model) -> str:
    infos = (path.stat() for path in model.paths)
    return digest(*(f"{info.st_size} {info.st_mtime_ns} {info.st_ctime_ns}" for info in infos))[
        :_DIGEST_LENGTH
    ]


def _digest(model: Model) -> str:
    return digest(*map(sha256, model.paths))[:_DIGEST_LENGTH]


def sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
