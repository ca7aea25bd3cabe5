"""Fetch a model from the Hugging Face hub, into the hub's own cache.

Import this module only after `model.require()`: its library is optional, and must be set up first.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import huggingface_hub as client
from huggingface_hub import constants, errors
from huggingface_hub.utils import logging, tqdm

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError
from bmad_plus.search.meaning import model
from bmad_plus.search.meaning.download import DEFAULT, Download, sha256

_PATIENCE_SECONDS = 20
_REFUSALS = (401, 403, 404)
_USE_A_FOLDER = "or name a folder that holds the model with --model."


def plan_download(name: str) -> Download:
    """Ask the hub for names and sizes only. Without the hub, a copy that was fetched before will do."""
    logging.set_verbosity_error()
    try:
        with _explained(name):
            return _plan_online(name)
    except BmadError:
        with suppress(BmadError, ValueError, OSError):
            return _plan_offline(name)
        raise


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
    return Download(name, revision, sizes, folder, constants.ENDPOINT, constants.HF_HUB_CACHE)


def _plan_offline(name: str) -> Download:
    folder = max((_repository(name) / "snapshots").iterdir(), key=lambda path: path.stat().st_mtime)
    # The cache links each file to a copy that is named by its checksum.
    for path in model.read(folder).paths:
        if path.is_symlink() and not _is_whole(path, path.readlink().name):
            raise BmadError(f"{path} is damaged.")
    return Download(name, folder.name, {}, folder, constants.ENDPOINT, constants.HF_HUB_CACHE)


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
