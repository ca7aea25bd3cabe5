"""`.bmad/packs/NAME.json`: where an added pack came from, and the text that its merges start from.

A binary file is recorded by its digest alone, unless the record is the only place that has its bytes.
A secret could be guessed from a digest, so a file that holds one has zeros there. Each clone keeps its own
digests of such files in `.bmad/local/`. Without them, the files count as edited.
"""

import binascii
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from bmad_plus.base import files, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.patterns import regex
from bmad_plus.install import ownership
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.planner.state import secret_paths
from bmad_plus.install.tree import Tree
from bmad_plus.packs.listing import is_plain_path
from bmad_plus.packs.load import fits_the_block
from bmad_plus.packs.pack import Pack, PackFile, Provenance, below, encoding_of

_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "latin-1")
_DIGEST = regex("[0-9a-f]{40}")
_WITHHELD = "0" * 40
_SHAPE = {"origin": str, "commit": str, "instructions": str, "files": dict, "folders": list, "bases": dict}


def values(pack: Pack, owned: Mapping[str, PackFile]) -> dict[str, Any]:
    """`files` is the pack at its commit. `bases` lists the installed files that are not there yet."""
    folders = ownership.folders_of(pack.skill, owned)
    secret = set(pack.provenance.secret_files)
    bases: dict[str, object] = {}
    awaited = set()
    for folder in folders or [pack.folder]:
        installed = below(folder, owned)
        for path in sorted({*pack.files, *installed}):
            base, file = installed.get(path), pack.files.get(path)
            if path in secret and file:
                continue  # how far this clone has come with it is no business of the team's
            if not (base and file and base.has_bytes_of(file) and base.is_executable == file.is_executable):
                bases[f"{folder}/{path}"] = base and _entry(base, path in secret, is_awaited=False)
                awaited.add(path)
    provenance = {k: list(v) if isinstance(v, tuple) else v for k, v in pack.provenance._asdict().items()}
    return {
        "origin": pack.origin,
        "commit": pack.revision,
        **provenance,
        "instructions": pack.instructions,
        "folders": folders,
        "files": {
            path: _entry(file, path in secret, path in awaited) for path, file in sorted(pack.files.items())
        },
        "bases": bases,
    }


def _entry(file: PackFile, is_secret: bool, is_awaited: bool) -> dict[str, object]:
    entry: dict[str, object] = {"executable": True} if file.is_executable else {}
    if is_secret or file.is_secret:
        return entry | {"digest": _WITHHELD}
    if file.data is None:
        return entry | {"digest": file.digest}
    if encoding := encoding_of(file.data):
        return (
            entry
            | {"text": file.data.decode(encoding)}
            | ({} if encoding == "utf-8" else {"encoding": encoding})
        )
    if is_awaited:
        return entry | {"base64": binascii.b2a_base64(file.data, newline=False).decode()}
    return entry | {"digest": file.digest}


def secret_digests(manifest: Manifest) -> dict[str, dict[str, str]]:
    """What the records withhold, of the packs' files and of their bases, by installed path."""
    paths = secret_paths(manifest)
    shipped = {
        path: file for pack in manifest.added_packs for path, file in pack.files_in(pack.folder).items()
    }
    return {
        key: {
            path: file.digest
            for path, file in sorted(found.items())
            if (path in paths or file.is_secret) and file.digest != _WITHHELD
        }
        for key, found in (("files", shipped), ("bases", manifest.files))
    }


def restore_secret_digests(tree: Tree, manifest: Manifest) -> None:
    """Fill in what the records withhold. A damaged list is as good as none."""
    place = trust.own_name(tree.root, ownership.SECRET_BASES)
    with suppress(KeyError, TypeError, AttributeError, BmadError):
        kept = files.parse_json(tree.data(place) or b"{}", place)
        manifest.files = _with_digests(manifest.files, kept["bases"])
        for name, pack in manifest.added.items():
            manifest.added[name] = pack._replace(
                files=_with_digests(pack.files, kept["files"], f"{pack.folder}/")
            )


def _with_digests(
    found: Mapping[str, PackFile], digests: Mapping[str, str], prefix: str = ""
) -> dict[str, PackFile]:
    return {
        path: file._replace(kept_digest=str(digests.get(prefix + path, _WITHHELD)))
        if file.is_secret
        else file
        for path, file in found.items()
    }


def parse(name: str, data: bytes) -> tuple[Pack, dict[str, PackFile]]:
    """The pack, and the bases of its installed files."""
    path = ownership.record_of(name)
    stored = files.parse_json(data, path)
    try:
        return _parse(name, stored)
    except (KeyError, TypeError, ValueError, AttributeError, BmadError):
        raise UnreadableError(f"{path} is damaged.") from None


def _parse(name: str, stored: dict[str, Any]) -> tuple[Pack, dict[str, PackFile]]:
    defaults = Provenance()._asdict()
    shape = _SHAPE | {key: type(default) for key, default in defaults.items()}
    shape |= {key: list for key, kind in shape.items() if kind is tuple}
    _require(all(isinstance(stored[key], kind) for key, kind in shape.items()))
    provenance = Provenance(**{key: stored[key] for key in defaults})
    _require(all(isinstance(text, str | None) for text in provenance.sources.values()))
    _require(
        all(isinstance(i, str) for i in (*provenance.secrets, *provenance.secret_files, *provenance.seeded))
    )
    _require(fits_the_block(stored["instructions"]) and all(map(is_plain_path, stored["files"])))
    _require(all(map(is_plain_path, stored["folders"])))
    _require(set(stored["folders"]) == set(ownership.folders_of(name, stored["folders"])))
    held = {path: _file(entry) for path, entry in stored["files"].items()}
    pack = Pack(name, stored["origin"], stored["commit"], name, held, stored["instructions"], {}, provenance)
    owned = {path: file for folder in stored["folders"] for path, file in pack.files_in(folder).items()}
    for path, entry in stored["bases"].items():
        _require(
            is_plain_path(path) and ownership.skill_of(path) == name and not ownership.is_skill_folder(path)
        )
        if entry is None:
            owned.pop(path, None)
        else:
            owned[path] = _file(entry)
    return pack, owned


def _file(entry: dict[str, Any]) -> PackFile:
    is_executable = entry.get("executable") is True
    if "text" in entry:
        encoding = entry.get("encoding", "utf-8")
        _require(encoding in _ENCODINGS)
        return PackFile(entry["text"].encode(encoding), is_executable)
    if "base64" in entry:
        return PackFile(binascii.a2b_base64(entry["base64"]), is_executable)
    _require(_DIGEST.fullmatch(entry["digest"]))
    return PackFile(None, is_executable, entry["digest"], is_secret=entry["digest"] == _WITHHELD)


def _require(condition: object) -> None:
    if not condition:
        raise ValueError
