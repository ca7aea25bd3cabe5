"""Turn recall by meaning on: find a model, download it, try it, and only then keep the choice.

The choice is kept in the user's home folder, so no repository can choose a model.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bmad_plus.base import paths, preferences
from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import digest
from bmad_plus.base.workspace import Workspace
from bmad_plus.search.meaning import model
from bmad_plus.search.meaning.model import DEFAULT, Download, Model

if TYPE_CHECKING:
    from bmad_plus.search.meaning.encoder import Encoder


_KEY = "model"
_DIGEST_LENGTH = 16
_HUB_NAME = regex(r"\w[\w.-]*(?:/\w[\w.-]*)?")


class ChosenModel(NamedTuple):
    name: str  # on the hub, or the folder's path
    folder: str
    digest: str  # of the model's files, which its vectors are filed under
    stamp: str  # of their sizes and times, which spares reading them
    baseline: float  # the cosine that the model gives to unrelated texts

    def model(self) -> Model:
        """Read the model, and raise unless it is still the one that made the vectors."""
        found = model.read(Path(self.folder))
        if _stamp(found) != self.stamp and _digest(found) != self.digest:
            raise BmadError(f"The model in {self.folder} is damaged, or has changed.")
        return found


def read() -> ChosenModel | None:
    stored = preferences.read().get(_KEY)
    if not stored:
        return None
    kinds = ChosenModel.__annotations__
    if not isinstance(stored, dict) or not all(isinstance(stored.get(key), kinds[key]) for key in kinds):
        raise BmadError(f'The "{_KEY}" in {preferences.path()} is not as `memory embed` writes it.')
    return ChosenModel(*(stored[key] for key in kinds))


def drop() -> bool:
    """Forget the chosen model. Return whether there was one."""
    if _KEY not in preferences.read():
        return False
    preferences.change(lambda values: values.pop(_KEY, None))
    return True


def choose(
    workspace: Workspace, wanted: str | None, ask: Callable[[Download], None]
) -> tuple[ChosenModel, "Encoder"]:
    """Set up the wanted model, or else the last choice or the default. `ask` comes before any download."""
    model.require()
    from bmad_plus.search.meaning.encoder import Encoder

    preferences.read()  # a file that cannot take the choice should stop us before the download
    name, folder = _find(wanted)
    if folder is None:
        from bmad_plus.search.meaning import hub

        folder = hub.fetch(name, ask, workspace.progress)
    try:
        found = model.read(folder)
        encoder = Encoder(found, threads=0)
        chosen = ChosenModel(name, str(folder), _digest(found), _stamp(found), encoder.baseline())
    except BmadError as error:
        raise BmadError(f"{error} Nothing was changed: mend it, or name another with --model.") from None
    preferences.change(lambda values: values.update({_KEY: chosen._asdict()}))
    return chosen, encoder


def _find(wanted: str | None) -> tuple[str, Path | None]:
    """Return the model's name, and its folder unless it must come from the hub."""
    if wanted is not None and wanted != DEFAULT and os.path.isdir(os.path.expanduser(wanted)):
        wanted = str(paths.real(Path(wanted).expanduser()))
    with suppress(BmadError, OSError):
        if (chosen := read()) and wanted in (None, chosen.name):
            wanted = chosen.name
            return wanted, chosen.model().folder
    name = DEFAULT if wanted is None else wanted
    # A name that was not typed is never taken for a folder, which a clone could bring.
    if os.path.isabs(name) and os.path.isdir(name):
        return name, Path(name)
    if not _HUB_NAME.fullmatch(name):
        raise BmadError(
            f"'{name}' is neither a folder nor a model's name. Give --model one of those, such as {DEFAULT}."
        )
    return name, None


def _stamp(found: Model) -> str:
    stamps = (f"{info.st_size} {info.st_mtime_ns} {info.st_ctime_ns}" for info in map(os.stat, found.paths))
    return digest(*stamps)[:_DIGEST_LENGTH]


def _digest(found: Model) -> str:
    return digest(*map(model.sha256, found.paths))[:_DIGEST_LENGTH]
