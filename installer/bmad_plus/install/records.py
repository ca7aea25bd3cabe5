"""The record of an added pack: where the pack came from, its files, and the bases of the installed ones.

A binary file is recorded by its digest alone, unless only the record has its bytes. A secret could be guessed
from a digest, so a file that holds a secret is recorded with zeros. Each clone keeps the real digests in its
local folder. Without them, such files count as edited.
"""

import base64
import re
from collections.abc import Mapping
from pathlib import PureWindowsPath
from typing import Any

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.install import ownership
from bmad_plus.packs.listing import is_plain_path
from bmad_plus.packs.load import fits_the_block
from bmad_plus.packs.pack import Pack, PackFile, Provenance, below

WITHHELD = "0" * 40
_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "latin-1")
_KEYS_BY_TYPE = {
    str: "origin commit instructions path ref patch_root suffix",
    bool: "is_local is_pinned",
    list: "folders secrets secret_files seeded",
    dict: "files bases answers sources",
}


def values(pack: Pack, owned: Mapping[str, PackFile]) -> dict[str, Any]:
    """Return a pack's record as JSON values.

    `files` is the pack at its commit. `bases` lists the installed files that still differ from that version.
    """
    folders, secret = ownership.folders_of(pack.skill, owned), set(pack.provenance.secret_files)
    bases, pending = {}, set()
    for folder in folders or [pack.folder]:
        installed = below(folder, owned)
        for path in sorted({*pack.files, *installed}):
            base, file = installed.get(path), pack.files.get(path)
            # A secret file's base differs between clones, so the shared record omits it.
            if not (file and (path in secret or (base and base.is_same_as(file)))):
                bases[f"{folder}/{path}"] = base and _encode(base, path in secret, is_pending=False)
                pending.add(path)
    provenance = pack.provenance._asdict().items()
    return {
        "origin": pack.origin,
        "commit": pack.revision,
        **{key: list(v) if isinstance(v, tuple) else v for key, v in provenance if v is not None},
        "instructions": pack.instructions,
        "folders": folders,
        "files": {
            path: _encode(pack.files[path], path in secret, path in pending) for path in sorted(pack.files)
        },
        "bases": bases,
    }


def parse(name: str, path: str, data: bytes, is_personal: bool) -> tuple[Pack, dict[str, PackFile]]:
    """Return the pack that a record describes, and the bases of its installed files."""
    stored = files.parse_json(data, path)
    stored.setdefault("offered", None)  # older records lack it
    try:
        _check(name, stored, is_personal)
        provenance = Provenance(*(stored[key] for key in Provenance._fields))
        held = {path: _decode(entry) for path, entry in stored["files"].items()}
        origin, commit, instructions = stored["origin"], stored["commit"], stored["instructions"]
        pack = Pack(name, origin, commit, name, held, instructions, {}, provenance)
        owned = {path: file for folder in stored["folders"] for path, file in pack.files_in(folder).items()}
        for place, entry in stored["bases"].items():
            if entry is None:
                owned.pop(place, None)
            else:
                owned[place] = _decode(entry)
    except (KeyError, TypeError, ValueError, AttributeError, BmadError):
        raise UnreadableError(f"{path} is damaged.") from None
    return pack, owned


def withheld(
    found: Mapping[str, PackFile], installed: Mapping[str, PackFile], secret_paths: set[str]
) -> dict[str, object]:
    """Return what this clone knows of the secret files, and no record may show.

    That is a digest, or a whole version that is not installed yet, since `resolve` cannot render it again.
    """
    known: dict[str, object] = {}
    for path, file in sorted(found.items()):
        if (path in secret_paths or file.is_secret) and file.digest != WITHHELD:
            is_pending = file.data is not None and not file.has_bytes_of(installed.get(path, file))
            known[path] = _encode(file._replace(is_secret=False), False, True) if is_pending else file.digest
    return known


def with_withheld(found: Mapping[str, PackFile], known: Any, prefix: str = "") -> dict[str, PackFile]:
    """Return the files with what was withheld filled in, from a list that may be damaged."""
    complete = dict(found)
    for path, file in found.items():
        if file.is_secret and (entry := known.get(prefix + path)):
            kept = _decode({"digest": entry} if isinstance(entry, str) else entry)
            complete[path] = file._replace(data=kept.data, kept_digest=kept.digest)
    return complete


def _check(name: str, stored: dict[str, Any], is_personal: bool) -> None:
    """Raise an error unless the tool could have written the record, which may have come with a clone."""
    for kind, keys in _KEYS_BY_TYPE.items():
        _require(all(isinstance(stored[key], kind) for key in keys.split()))
    names = (*stored["secrets"], *stored["secret_files"], *stored["seeded"], *(stored["offered"] or ()))
    _require(all(isinstance(item, str) for item in names))
    _require(all(isinstance(text, str | None) for text in stored["sources"].values()))
    _require(fits_the_block(stored["instructions"]))
    _require(all(map(is_plain_path, stored["files"])))
    for path in (*stored["folders"], *stored["bases"]):
        place = ownership.unanchored(path, is_personal)
        _require(is_plain_path(place) and not PureWindowsPath(place).drive)  # "C:/" would leave the project
        _require(ownership.skill_of(path) == name)
    _require(all(map(ownership.is_skill_folder, stored["folders"])))
    _require(not any(map(ownership.is_skill_folder, stored["bases"])))


def _encode(file: PackFile, is_secret: bool, is_pending: bool) -> dict[str, object]:
    entry: dict[str, object] = {"executable": True} if file.is_executable else {}
    if is_secret or file.is_secret:
        return entry | {"digest": WITHHELD}
    if (text := file.verbatim) is not None:
        return entry | {"text": text}
    if file.data and (document := file.document):
        encoding = "latin-1" if document.is_encoding_guessed else document.encoding
        return entry | {"text": file.data.decode(encoding), "encoding": encoding}
    if file.data is not None and is_pending:  # not installed yet, so only the record has these bytes
        return entry | {"base64": base64.b64encode(file.data).decode()}
    return entry | {"digest": file.digest}


def _decode(entry: dict[str, Any]) -> PackFile:
    is_executable = entry.get("executable") is True
    if "text" in entry:
        encoding = entry.get("encoding", "utf-8")
        _require(encoding in _ENCODINGS)
        return PackFile(entry["text"].encode(encoding), is_executable)
    if "base64" in entry:
        return PackFile(base64.b64decode(entry["base64"]), is_executable)
    _require(re.fullmatch("[0-9a-f]{40}", entry["digest"]))
    return PackFile(None, is_executable, entry["digest"], is_secret=entry["digest"] == WITHHELD)


def _require(condition: object) -> None:
    if not condition:
        raise ValueError
