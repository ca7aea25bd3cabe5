"""`.bmad/manifest.json`: what is installed, and the text that each merge starts from.

`.bmad/packs/NAME.json`: where an added pack came from, and the text that its merges start from.

A binary file is recorded by its digest alone, unless the record is the only place that has its bytes.
A secret could be guessed from a digest, so a file that holds one has zeros there. Each clone keeps its own
digests of such files in `.bmad/local/`. Without them, the files count as edited.
"""

import binascii
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from bmad_plus import __version__
from bmad_plus.assistants.table import ASSISTANTS, HookEvent
from bmad_plus.base import files, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import MANIFEST
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import json_text
from bmad_plus.install import ownership
from bmad_plus.install.tree import Tree
from bmad_plus.packs import builtin
from bmad_plus.packs.listing import is_plain_path
from bmad_plus.packs.load import fits_the_block
from bmad_plus.packs.pack import SKILLS, Pack, PackFile, Provenance, below, encoding_of, text_file

# Format 2 adds `added`. A release that knows no added packs refuses it, where it would drop their parts.
PLAIN_FORMAT, FORMAT = 1, 2
OPTIONS = ("hooks", "mcp", "merge_driver")
_OPTIONAL_LISTS = ("hook_events", "skills_dirs")


@dataclass
class Manifest:
    tool_version: str = __version__
    packs: list[str] = field(default_factory=list)
    assistants: list[str] = field(default_factory=list)
    options: dict[str, bool] = field(default_factory=dict)
    hook_events: list[str] = field(default_factory=list)  # the first release had only `start`, and no list
    skills_dirs: list[str] = field(default_factory=list)  # of other assistants, as the user named them
    # Covers the packs' source and the text rendered from it. While it matches, nothing needs rendering.
    render_digest: str = ""
    files: dict[str, PackFile] = field(default_factory=dict)
    blocks: dict[str, str] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    settings: list[dict[str, Any]] = field(default_factory=list)
    # Folders and shared files that the tool made, and so may remove once they are empty.
    created: list[str] = field(default_factory=list)
    # Each has a record of its own, which also holds its part of `files`.
    added: dict[str, Pack] = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return not (self.packs or self.added)

    @property
    def added_packs(self) -> list[Pack]:
        return [self.added[name] for name in sorted(self.added)]

    @property
    def pack_names(self) -> list[str]:
        return [*self.packs, *sorted(self.added)]

    @property
    def shared_with(self) -> list[str]:
        """The folders that get a link to each skill, or a copy."""
        own = filter(None, (ASSISTANTS[tool].skills_folder for tool in self.assistants))
        return sorted({*own, *self.skills_dirs})

    def values(self) -> dict[str, Any]:
        own_files = {
            path: file for path, file in self.files.items() if ownership.skill_of(path) not in self.added
        }
        return {
            "format": FORMAT if self.added else PLAIN_FORMAT,
            "tool_version": self.tool_version,
            "packs": self.packs,
            **({"added": sorted(self.added)} if self.added else {}),
            "assistants": self.assistants,
            "options": self.options,
            **({"hook_events": self.hook_events} if self.hook_events else {}),
            **({"skills_dirs": self.skills_dirs} if self.skills_dirs else {}),
            "render_digest": self.render_digest,
            "files": {path: file.text for path, file in sorted(own_files.items())},
            "blocks": dict(sorted(self.blocks.items())),
            "links": dict(sorted(self.links.items())),
            "settings": self.settings,
            "created": sorted(set(self.created)),
        }

    @property
    def has_only_start_hook(self) -> bool:
        return self.options.get("hooks", False) and set(self.hook_events) <= {HookEvent.START}

    def dump(self) -> bytes:
        return f"{json_text(self.values(), 2)}\n".encode()


def parse(data: bytes) -> tuple[Manifest, list[str], list[str]]:
    """Whatever can be trusted in a manifest, the added packs that it names, and what is wrong with it."""
    try:
        stored, problems = files.parse_json(data, MANIFEST), []
    except UnreadableError as error:
        from bmad_plus.install import recovery

        stored, problems = recovery.values(data), [str(error)]
        if recovery.has_conflict(data):
            problems = [f"{MANIFEST} holds git conflict markers."]
    _refuse_newer(stored)
    values: dict[str, Any] = Manifest().values() | {name: [] for name in _OPTIONAL_LISTS}
    for name, default in values.items():
        if name in _OPTIONAL_LISTS and name not in stored:
            continue
        if isinstance(stored.get(name), type(default)):
            values[name] = stored[name]
        elif not problems:
            problems.append(f"{MANIFEST} has no valid '{name}'.")
    values["added"] = stored["added"] if isinstance(stored.get("added"), list) else []
    if rejected := _drop_foreign(values):
        problems.append(f"{MANIFEST} names what the tool cannot own: {', '.join(rejected)[:200]}.")
    values["options"] = {name: values["options"].get(name) is True for name in OPTIONS}
    values["files"] = {path: text_file(text) for path, text in values["files"].items()}
    del values["format"]
    added = values.pop("added")
    return Manifest(**values), added, problems


def _release(version: object) -> list[int]:
    return [int(part) for part in re.findall(r"\d{1,9}", str(version))[:3]]


def _refuse_newer(values: dict[str, Any]) -> None:
    remedy = "Upgrade bmad-plus from the source that you installed it from, then try again."
    if isinstance(values.get("format"), int) and values["format"] > FORMAT:
        raise BmadError(f"{MANIFEST} has format {values['format']}, newer than this tool reads. {remedy}")
    if _release(values.get("tool_version")) > _release(__version__):
        raise BmadError(
            f"bmad-plus {values['tool_version']} made this installation. This is the older {__version__}, "
            f"which will not downgrade it. {remedy}"
        )


def _drop_foreign(values: dict[str, Any]) -> list[str]:
    """Take out whatever the tool could not have written, and name it."""
    shipped = builtin.available() if values["packs"] or values["files"] else []
    places = list(filter(ownership.is_skills_dir, values["skills_dirs"]))
    built_in = ownership.pack_folders(map(builtin.skill_name, shipped), places)
    folders = (*built_in, *ownership.pack_folders(filter(ownership.may_be_added, values["added"]), places))
    rules: dict[str, Callable[[Any], bool]] = {
        "packs": lambda pack: pack in shipped,
        "added": ownership.may_be_added,
        "assistants": lambda tool: tool in list(ASSISTANTS),
        "files": lambda path: ownership.is_own_file(path, built_in),
        "blocks": lambda path: path in ownership.BLOCK_FILES,
        "links": lambda path: path in folders,
        "skills_dirs": lambda path: _is_text(path) and path in places,
        "settings": _is_own_setting,
        "hook_events": lambda event: event in list(HookEvent),
        "created": lambda path: _is_text(path) and ownership.may_have_created(path, folders),
    }
    rejected = []
    for name, is_own in rules.items():
        items = values[name]
        if isinstance(items, dict):
            values[name] = {path: text for path, text in items.items() if _is_text(text) and is_own(path)}
        else:
            values[name] = [item for item in items if is_own(item)]
        if len(values[name]) < len(items):
            rejected += [repr(item) for item in items if item not in values[name]]
    return rejected


def _is_text(value: object) -> bool:
    return isinstance(value, str) and not re.search("[\0\ud800-\udfff]", value)


def _is_own_setting(record: object) -> bool:
    shape = {"path": str, "keys": list, "value": object, "is_item": bool, "made": int, "blank": str}
    return (
        isinstance(record, dict)
        and record.keys() == shape.keys()
        and all(isinstance(record[name], kind) for name, kind in shape.items())
        and not record["blank"].strip()
        and ownership.is_own_setting(record["path"], tuple(record["keys"]), record["value"])
    )


_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "latin-1")
_DIGEST = regex("[0-9a-f]{40}")
_WITHHELD = "0" * 40
_SHAPE = {"origin": str, "commit": str, "instructions": str, "files": dict, "folders": list, "bases": dict}


def record_values(pack: Pack, owned: Mapping[str, PackFile]) -> dict[str, Any]:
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


def parse_record(name: str, data: bytes) -> tuple[Pack, dict[str, PackFile]]:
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


def secret_paths(manifest: Manifest) -> set[str]:
    """Return the files that hold a secret answer, in the skills' folders and in their copies."""
    paths = {
        f"{place}/{pack.skill}/{path}"
        for pack in manifest.added_packs
        for path in pack.provenance.secret_files
        for place in (SKILLS, *manifest.shared_with)
    }
    return paths & manifest.files.keys()
