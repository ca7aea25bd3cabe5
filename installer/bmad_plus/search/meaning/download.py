"""Turn recall by meaning on: find a model, download it, try it, and only then keep the choice.

The choice is kept in the user's home folder, so no repository can choose a model.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bmad_plus.base import paths, preferences
from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import digest
from bmad_plus.base.workspace import Workspace
from bmad_plus.search.meaning import model
from bmad_plus.search.meaning.model import Model

if TYPE_CHECKING:
    from bmad_plus.search.meaning.encoder import Encoder


DEFAULT = "Xenova/all-MiniLM-L6-v2"
_KEY = "model"
_DIGEST_LENGTH = 16
_HUB_NAME = regex(r"\w[\w.-]*(?:/\w[\w.-]*)?")


class ChosenModel(NamedTuple):
    name: str  # on the hub, or the folder's path
    folder: str
    digest: str  # of the model's files, which its vectors are filed under
    stamp: str  # of their sizes and times, which spares reading them
    baseline: float

    def model(self) -> Model:
        """Read the model, and raise unless it is still the one that made the vectors."""
        found = model.read(Path(self.folder))
        if _stamp(found) != self.stamp and _digest(found) != self.digest:
            raise BmadError(f"The model in {self.folder} is damaged, or has changed.")
        return found


class Download(NamedTuple):
    name: str
    revision: str
    sizes: dict[str, int]  # of the files that are missing or damaged
    folder: Path
    address: str
    cache: str

    @property
    def size(self) -> int:
        return sum(self.sizes.values())


class Plan(NamedTuple):
    name: str
    folder: Path
    download: Download | None = None


def read_choice() -> ChosenModel | None:
    stored = preferences.read().get(_KEY)
    if not stored:
        return None
    kinds = ChosenModel.__annotations__
    if not isinstance(stored, dict) or not all(isinstance(stored.get(key), kinds[key]) for key in kinds):
        raise BmadError(f'The "{_KEY}" in {preferences.path()} is not as `memory embed` writes it.')
    return ChosenModel(*(stored[key] for key in kinds))


def drop_choice() -> bool:
    """Forget the chosen model. Return whether there was one."""
    if _KEY not in preferences.read():
        return False
    preferences.change(lambda values: values.pop(_KEY, None))
    return True


def plan(wanted: str | None) -> Plan:
    """Find the wanted model, or else the last choice or the default, and what must be fetched for it."""
    model.require()
    preferences.read()  # a file that cannot take the choice should stop us before the download
    if wanted is not None and wanted != DEFAULT and os.path.isdir(os.path.expanduser(wanted)):
        wanted = str(paths.real(Path(wanted).expanduser()))
    chosen = None
    with suppress(BmadError):
        chosen = read_choice()
    if wanted is None:
        wanted = chosen.name if chosen else DEFAULT
    if chosen and chosen.name == wanted:
        with suppress(BmadError, OSError):
            return Plan(wanted, chosen.model().folder)
    # A name that was not typed is never taken for a folder, which a clone could bring.
    if os.path.isabs(wanted) and os.path.isdir(wanted):
        return Plan(wanted, Path(wanted))
    if not _HUB_NAME.fullmatch(wanted):
        raise BmadError(
            f"'{wanted}' is neither a folder nor a model's name. "
            f"Give --model one of those, such as {DEFAULT}."
        )
    from bmad_plus.search.meaning import hub

    download = hub.plan_download(wanted)
    return Plan(wanted, download.folder, download if download.sizes else None)


def apply(workspace: Workspace, planned: Plan) -> tuple[ChosenModel, "Encoder"]:
    """Fetch the model, try it, and keep the choice."""
    from bmad_plus.search.meaning import hub
    from bmad_plus.search.meaning.encoder import Encoder

    if planned.download:
        hub.fetch(planned.download, workspace.progress)
    try:
        found = model.read(planned.folder)
        encoder = Encoder(found, threads=0)
        chosen = ChosenModel(
            planned.name, str(found.folder), _digest(found), _stamp(found), encoder.baseline()
        )
    except BmadError as error:
        raise BmadError(f"{error} Nothing was changed: mend it, or name another with --model.") from None
    preferences.change(lambda values: values.update({_KEY: chosen._asdict()}))
    return chosen, encoder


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
