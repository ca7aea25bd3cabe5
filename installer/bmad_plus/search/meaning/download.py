"""Fetch a model from the Hugging Face hub, into the hub's own cache. Import it after `extra.require()`.

Turn recall by meaning on: find the model, fetch it, try it, and only then keep the choice.

The model that this user chose. It is kept in their home folder, so no repository can choose one.
"""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import huggingface_hub as client
from huggingface_hub import constants, errors
from huggingface_hub.utils import logging, tqdm

from bmad_plus.base import files, paths, preferences
from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import digest
from bmad_plus.base.workspace import Workspace
from bmad_plus.search.meaning import model
from bmad_plus.search.meaning.model import Model

if TYPE_CHECKING:
    from bmad_plus.search.meaning.model import Encoder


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
        found = model.read(Path(self.folder))
        if _stamp(found) != self.stamp and _digest(found) != self.digest:
            raise BmadError(f"The model in {self.folder} is damaged, or has changed.")
        return found


def describe_choice(name: str, model: Model, baseline: float) -> ChosenModel:
    return ChosenModel(name, str(model.folder), _digest(model), _stamp(model), baseline)


def read_choice() -> ChosenModel | None:
    stored = preferences.read().get(_KEY)
    if not stored:
        return None
    kinds = ChosenModel.__annotations__
    if not isinstance(stored, dict) or not all(isinstance(stored.get(key), kinds[key]) for key in kinds):
        raise BmadError(f'The "{_KEY}" in {preferences.path()} is not as `memory embed` writes it.')
    return ChosenModel(*(stored[key] for key in kinds))


def save_choice(choice: ChosenModel) -> None:
    preferences.change(lambda values: values.update({_KEY: choice._asdict()}))


def drop_choice() -> bool:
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


_PATIENCE_SECONDS = 20
_REFUSALS = (401, 403, 404)
_USE_A_FOLDER = "or name a folder that holds the model with --model."


class Download(NamedTuple):
    name: str
    revision: str
    sizes: dict[str, int]  # of the files that are missing or damaged
    folder: Path

    @property
    def size(self) -> int:
        return sum(self.sizes.values())

    @property
    def address(self) -> str:
        return str(constants.ENDPOINT)

    @property
    def cache(self) -> str:
        return str(constants.HF_HUB_CACHE)


def plan_download(name: str) -> Download:
    """Asks the hub only for names and sizes. Without it, a copy that was fetched before will do."""
    logging.set_verbosity_error()
    try:
        with _explained(name):
            return _plan_online(name)
    except BmadError:
        with suppress(BmadError, ValueError, OSError):
            return _plan_offline(name)
        raise


def _plan_online(name: str) -> Download:
    info = client.model_info(name, timeout=_PATIENCE_SECONDS)
    revision = str(info.sha)
    folder = _repository(name) / "snapshots" / revision
    sizes = {}
    for file in model.needed_among([sibling.rfilename for sibling in info.siblings or ()], name):
        url = client.hf_hub_url(name, file, revision=revision)
        facts = client.get_hf_file_metadata(url, timeout=_PATIENCE_SECONDS)
        if not _is_whole(folder / file, facts.etag):
            sizes[file] = facts.size or 0
    return Download(name, revision, sizes, folder)


def _plan_offline(name: str) -> Download:
    folder = max((_repository(name) / "snapshots").iterdir(), key=lambda path: path.stat().st_mtime)
    # The cache links each file to a copy that is named by its checksum.
    for path in model.read(folder).paths:
        if path.is_symlink() and not _is_whole(path, path.readlink().name):
            raise BmadError(f"{path} is damaged.")
    return Download(name, folder.name, {}, folder)


def _repository(name: str) -> Path:
    return Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}").absolute()


def _is_whole(path: Path, checksum: str | None) -> bool:
    """The hub names a large file by its SHA-256, and a small one as git does."""
    if not path.is_file():
        return False
    if sha256(path) == checksum:
        return True
    content = path.read_bytes()
    return (
        hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest() == checksum
    )


def fetch(download: Download, progress: Callable[[str, int, int], None]) -> None:
    done = 0

    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: object, **options: object) -> None:
            super().__init__(*arguments, **options | {"disable": True})

        def update(self, n: float | None = 1) -> None:
            nonlocal done
            done += int(n or 0)
            progress("Downloading the model (KiB)", done // files.KIB, download.size // files.KIB)

    with _explained(download.name):
        for file in download.sizes:
            client.hf_hub_download(
                download.name,
                file,
                revision=download.revision,
                force_download=(download.folder / file).exists(),
                tqdm_class=Progress,
            )


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except BmadError:
        raise
    except errors.HFValidationError:
        raise BmadError(f"'{name}' is neither a folder nor a model's name, such as {DEFAULT}.") from None
    except Exception as error:  # the client passes on the errors of whichever HTTP library it uses
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in _REFUSALS:
            raise BmadError(
                f"{constants.ENDPOINT} has no model '{name}' that you may read. "
                f"Check the name, {_USE_A_FOLDER}"
            ) from None
        if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
            raise  # the disk's, which is explained like any other
        raise BmadError(
            f"{name} could not be fetched from {constants.ENDPOINT} ({type(error).__name__}). "
            f"Check the network and run the command again, {_USE_A_FOLDER}"
        ) from None


_HUB_NAME = regex(r"\w[\w.-]*(?:/\w[\w.-]*)?")


class Plan(NamedTuple):
    name: str
    folder: Path
    download: "Download | None" = None


def plan(wanted: str | None) -> Plan:
    """With no name: the model that was chosen before, or the default. Nothing is written."""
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

    download = plan_download(wanted)
    return Plan(wanted, download.folder, download if download.sizes else None)


def apply(workspace: Workspace, planned: Plan) -> tuple[ChosenModel, "Encoder"]:
    from bmad_plus.search.meaning.model import Encoder

    if planned.download:
        fetch(planned.download, workspace.progress)
    try:
        found = model.read(planned.folder)
        encoder = Encoder(found, threads=0)
        chosen = describe_choice(planned.name, found, encoder.baseline())
    except BmadError as error:
        raise BmadError(f"{error} Nothing was changed: mend it, or name another with --model.") from None
    save_choice(chosen)
    return chosen, encoder
