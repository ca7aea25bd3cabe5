"""Fetch a model from the Hugging Face hub. The hub's client does the retries, and keeps its own cache.

Import this module only after `model.require()`: its library is optional, and must be set up first.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path

import huggingface_hub as client
from huggingface_hub import constants, errors, utils

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError
from bmad_plus.search.meaning import model
from bmad_plus.search.meaning.model import Download

_TIMEOUT_SECONDS = 20
_REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
_USE_A_FOLDER = "or name a folder that holds the model with --model."


def fetch(name: str, ask: Callable[[Download], None], progress: Callable[[str, int, int], None]) -> Path:
    """Return the model's folder, and `ask` before any download. Without the hub, an earlier copy will do."""
    utils.logging.set_verbosity_error()
    snapshots = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}", "snapshots").absolute()
    try:
        with _explained(name):
            commit, listed, token = _list_files(name)
    except BmadError:
        for copy in sorted(snapshots.glob("*"), key=lambda path: path.stat().st_mtime, reverse=True):
            with suppress(BmadError, OSError):
                if _is_whole_copy(copy):
                    return copy
        raise
    folder = snapshots / commit

    def download(wanted: list[str]) -> None:
        with _explained(name):
            urls = {file: client.hf_hub_url(name, file) for file in wanted}
            facts = {
                file: client.get_hf_file_metadata(url, token, retry_on_errors=True)
                for file, url in urls.items()
            }
        due = [file for file in wanted if not _has_checksum(folder / file, facts[file].etag)]
        size = sum(facts[file].size or 0 for file in due)
        if due:
            ask(Download(name, size, constants.ENDPOINT, constants.HF_HUB_CACHE))
        bar = _progress_bar(progress, size)
        with _explained(name):
            # Every file, and by branch: the client then writes the ref that `hf cache prune` respects.
            for file in wanted:
                is_damaged = file in due and (folder / file).exists()
                client.hf_hub_download(name, file, token=token, force_download=is_damaged, tqdm_class=bar)

    needed = model.needed_among(listed, name)
    download(needed)
    download([file for file in model.data_files(folder, needed[-1]) if file in listed and file not in needed])
    return folder


def _list_files(name: str, token: bool | None = None) -> tuple[str, list[str], bool | None]:
    """Return the newest commit, its files, and the `token` option that gave access to them."""
    url, headers = f"{constants.ENDPOINT}/api/models/{name}", utils.build_hf_headers(token=token)
    # Unlike `model_info`, this waits for a busy hub. With no network it fails at once.
    answer = utils.http_backoff("GET", url, headers=headers, timeout=_TIMEOUT_SECONDS, retry_on_exceptions=())
    if answer.status_code == HTTPStatus.UNAUTHORIZED and "authorization" in headers:
        return _list_files(name, token=False)  # an expired token is refused even for a public model
    utils.hf_raise_for_status(answer)
    info = answer.json()
    return info["sha"], [file["rfilename"] for file in info["siblings"]], token


def _is_whole_copy(folder: Path) -> bool:
    """The client fetches file by file, and links each file to a copy that is named by its checksum."""
    found = model.read(folder)
    paths = [*found.paths, *(folder / file for file in model.data_files(folder, found.names[-1]))]
    return all(
        _has_checksum(path, path.readlink().name) if path.is_symlink() else path.is_file() for path in paths
    )


def _has_checksum(path: Path, checksum: str | None) -> bool:
    """The hub names a large file by its SHA-256, and a small one as git does."""
    if not path.is_file():
        return False
    as_git = hashlib.sha1(b"blob %d\0" % path.stat().st_size, usedforsecurity=False)
    with path.open("rb") as stream:
        return (
            checksum == model.sha256(path)
            or checksum == hashlib.file_digest(stream, lambda: as_git).hexdigest()
        )


def _progress_bar(progress: Callable[[str, int, int], None], size: int) -> type:
    done = 0

    class Bar(utils.tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: object, **options: object) -> None:
            super().__init__(*arguments, **options | {"disable": True})

        def update(self, n: float | None = 1) -> None:
            nonlocal done
            done += int(n or 0)
            progress("Downloading the model (KiB)", done // files.KIB, size // files.KIB)

    return Bar


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except errors.HFValidationError:
        raise BmadError(
            f"'{name}' is neither a folder nor a model's name, such as {model.DEFAULT}."
        ) from None
    except Exception as error:  # the client passes on the errors of whichever HTTP library it uses
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in _REFUSALS:
            suspects = "the name and your Hugging Face token" if client.get_token() else "the name"
            raise BmadError(
                f"{constants.ENDPOINT} has no model '{name}' that you may read. "
                f"Check {suspects}, {_USE_A_FOLDER}"
            ) from None
        if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
            raise  # a disk error, which is explained like any other
        raise BmadError(
            f"{name} could not be fetched from {constants.ENDPOINT} ({type(error).__name__}). "
            f"Check the network and run the command again, {_USE_A_FOLDER}"
        ) from None
