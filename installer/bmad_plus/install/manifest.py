"""Read and write the manifest and the records of added packs.

The manifest says what is installed, and holds each file's base: the text from which its next merge starts.
A pack's record says where the pack came from, and holds the bases of that pack's files.

A binary file is recorded by its digest alone, unless only the record has its bytes. A secret could be guessed
from a digest, so a file that holds a secret is recorded with zeros. Each clone keeps the real digests in its
local folder. Without them, such files count as edited.
"""

import base64
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any

from bmad_plus import __version__
from bmad_plus.assistants.assistant import HookEvent, Setting
from bmad_plus.assistants.settings_text import Trace
from bmad_plus.assistants.table import ASSISTANTS
from bmad_plus.base import files, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import json_text
from bmad_plus.formats.markdown import CONFLICT_MARKER
from bmad_plus.install import ownership
from bmad_plus.install.tree import Tree
from bmad_plus.packs import builtin
from bmad_plus.packs.listing import is_plain_path
from bmad_plus.packs.load import fits_the_block
from bmad_plus.packs.pack import SKILLS, Pack, PackFile, Provenance, below, text_file

# Format 2 adds `added`. A release that knows no added packs refuses it, where it would drop their parts.
PLAIN_FORMAT, FORMAT = 1, 2
OPTIONS = ("hooks", "mcp", "merge_driver")
_OPTIONAL_LISTS = ("added", "hook_events", "skills_dirs")
_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "latin-1")
_DIGEST = regex("[0-9a-f]{40}")
_WITHHELD = "0" * 40
_RECORD_TYPES = {
    "origin": str,
    "commit": str,
    "instructions": str,
    "files": dict,
    "folders": list,
    "bases": dict,
}
_OURS, _THEIRS, _BOTH = "<", "=", ">"  # the first character of the marker above each region
_USER_CHOICE = verbose(r"""
    "(?:format|tool_version|packs|added|assistants|options|hook_events|skills_dirs)":\x20
    (?: \d+ | "[\w.]*" | [\[{] [^\[\]{}]* [\]}] )    # a number, a word, or a flat list or table
    """)


@dataclass
class Manifest:
    tool_version: str = __version__
    packs: list[str] = field(default_factory=list)
    assistants: list[str] = field(default_factory=list)
    options: dict[str, bool] = field(default_factory=dict)
    hook_events: list[str] = field(default_factory=list)  # format 1 may omit it, which means `start` alone
    skills_dirs: list[str] = field(default_factory=list)  # further folders to share the skills with
    # The digest of the built-in packs' templates and text. While it matches, nothing needs rendering.
    render_digest: str = ""
    files: dict[str, PackFile] = field(default_factory=dict)  # the base of each file
    blocks: dict[str, str] = field(default_factory=dict)  # the base of the block in each of the user's files
    links: dict[str, str] = field(default_factory=dict)  # the target of each link
    settings: list[dict[str, Any]] = field(default_factory=list)
    # Folders and shared files that the tool made, and so may remove once they are empty.
    created: list[str] = field(default_factory=list)
    # Each added pack has its own record, which also stores that pack's part of `files`.
    added: dict[str, Pack] = field(default_factory=dict)
    is_personal: bool = False  # not stored; `skills_dirs` then has the assistants' own folders too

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
        """The assistants' folders that get a link to each skill, or a copy of it."""
        own = filter(None, (ASSISTANTS[tool].skills_folder for tool in self.assistants))
        return self.skills_dirs if self.is_personal else sorted({*own, *self.skills_dirs})

    def values(self) -> dict[str, Any]:
        """Return the manifest as JSON values, without the files that the packs' records hold."""
        own_files = sorted(path for path in self.files if ownership.skill_of(path) not in self.added)
        values = {
            "format": FORMAT if self.added else PLAIN_FORMAT,
            "tool_version": self.tool_version,
            "packs": self.packs,
            "added": sorted(self.added),
            "assistants": self.assistants,
            "options": self.options,
            "hook_events": self.hook_events,
            "skills_dirs": self.skills_dirs,
            "render_digest": self.render_digest,
            "files": {path: self.files[path].text for path in own_files},
            "blocks": dict(sorted(self.blocks.items())),
            "links": dict(sorted(self.links.items())),
            "settings": self.settings,
            "created": sorted(set(self.created)),
        }
        return {name: value for name, value in values.items() if value or name not in _OPTIONAL_LISTS}

    def dump(self) -> bytes:
        return f"{json_text(self.values(), 2)}\n".encode()


def read_manifest(tree: Tree) -> tuple[Manifest, list[str]]:
    """Return the trustworthy part of the manifest and the packs' records, and what is wrong with them."""
    data = tree.data(tree.target.manifest)
    if data is None:
        return Manifest(), []
    found, names, problems = parse_manifest(data, tree.target.manifest, tree.target.is_personal)
    return found, [*problems, *read_records(tree, found, names)]


def parse_manifest(
    data: bytes, path: str, is_personal: bool = False
) -> tuple[Manifest, list[str], list[str]]:
    """Return the trustworthy part of a manifest, the added packs that it names, and its problems."""
    problems = []
    try:
        stored = files.parse_json(data, path)
    except UnreadableError as error:
        text = data.decode("utf-8", "replace")
        problems.append(f"{path} holds git conflict markers." if CONFLICT_MARKER.search(text) else str(error))
        stored = _salvage(text)
    _refuse_newer(stored, path)
    omitted: dict[str, Any] = {name: [] for name in _OPTIONAL_LISTS}
    stored, values = omitted | stored, Manifest().values() | omitted
    for name, default in values.items():
        if isinstance(stored.get(name), type(default)):
            values[name] = stored[name]
        elif not problems:  # salvaged values are incomplete, which is no further problem
            problems.append(f"{path} has no valid '{name}'.")
    if rejected := _drop_foreign(values, is_personal):
        problems.append(f"{path} names what the tool cannot own: {', '.join(rejected)[:200]}.")
    values["options"] = {name: values["options"].get(name) is True for name in OPTIONS}
    values["files"] = {name: text_file(text) for name, text in values["files"].items()}
    del values["format"]
    added = values.pop("added")
    return Manifest(**values, is_personal=is_personal), added, problems


def read_records(tree: Tree, found: Manifest, names: list[str]) -> list[str]:
    """Add the named packs to `found`, and return the problems. An unreadable pack's files stay unmanaged."""
    problems = []
    for name in names:
        path = tree.target.record_of(name)
        try:
            data = tree.data(path)
            if data is None:
                raise UnreadableError(f"{path} is missing.")
            if b"\n<<<<<<<" in data:
                problems.append(f"{path} holds git conflict markers.")
                data = _side(data.decode("utf-8", "replace"), _OURS).encode()
            found.added[name], owned = _parse_record(name, path, data, tree.target.is_personal)
            found.files |= owned
        except UnreadableError as error:
            problems.append(f"{error} Unless git brings it back, {name} needs `bmad-plus pack add --adopt`.")
            found.links = {p: to for p, to in found.links.items() if ownership.skill_of(p) != name}
    if names:
        _restore_secret_digests(tree, found)
    return problems


def record_values(pack: Pack, owned: Mapping[str, PackFile]) -> dict[str, Any]:
    """Return a pack's record as JSON values.

    `files` is the pack at its commit. `bases` lists the installed files that still differ from that version.
    """
    folders = ownership.folders_of(pack.skill, owned)
    secret = set(pack.provenance.secret_files)
    bases: dict[str, object] = {}
    pending = set()
    for folder in folders or [pack.folder]:
        installed = below(folder, owned)
        for path in sorted({*pack.files, *installed}):
            base, file = installed.get(path), pack.files.get(path)
            if path in secret and file:
                continue  # a secret file's base differs between clones, so the shared record omits it
            if not (base and file and base.has_bytes_of(file) and base.is_executable == file.is_executable):
                bases[f"{folder}/{path}"] = base and _encode_file(base, path in secret, is_pending=False)
                pending.add(path)
    provenance = {k: list(v) if isinstance(v, tuple) else v for k, v in pack.provenance._asdict().items()}
    return {
        "origin": pack.origin,
        "commit": pack.revision,
        **{key: value for key, value in provenance.items() if value is not None},
        "instructions": pack.instructions,
        "folders": folders,
        "files": {
            path: _encode_file(file, path in secret, path in pending)
            for path, file in sorted(pack.files.items())
        },
        "bases": bases,
    }


def setting_record(setting: Setting, trace: Trace) -> dict[str, Any]:
    """Return the manifest's record of a setting that the tool added."""
    return setting._asdict() | {"keys": list(setting.keys)} | trace._asdict()


def recorded_setting(record: dict[str, Any]) -> Setting:
    """Return the setting that a manifest's record describes."""
    return Setting(record["path"], tuple(record["keys"]), record["value"], record["is_item"])


def secret_paths(manifest: Manifest) -> set[str]:
    """Return the files that hold a secret answer, in the skills' folders and in their copies."""
    paths = {
        f"{place}/{pack.skill}/{path}"
        for pack in manifest.added_packs
        for path in pack.provenance.secret_files
        for place in (SKILLS, *manifest.shared_with)
    }
    return paths & manifest.files.keys()


def secret_digests(manifest: Manifest) -> dict[str, dict[str, str]]:
    """Return the digests that the records withhold, for the packs' files and for their bases."""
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


def _salvage(text: str) -> dict[str, Any]:
    """Return the values that a damaged manifest still yields.

    A git conflict yields both sides. Other damage often spares the user's choices, which stand first.
    """
    choices = "{" + ",".join(_USER_CHOICE.findall(text)) + "}"
    found: dict[str, Any] = {}
    for attempt in (choices, _side(text, _THEIRS), _side(text, _OURS)):
        with suppress(UnreadableError):
            for name, value in files.parse_json(attempt.encode(), "").items():
                found[name] = _combined(name, found.get(name), value)
    return found


def _side(text: str, side: str) -> str:
    """Return the text with each git conflict settled for one side."""
    kept, region = [], _BOTH
    for line in text.split("\n"):
        if line.startswith(("<<<<<<<", "|||||||", "=======", ">>>>>>>")):
            region = line[0]
        elif region in (side, _BOTH):
            kept.append(line)
    return "\n".join(kept)


def _combined(name: str, earlier: object, later: object) -> object:
    """Join two salvaged values of one key. Where they clash, the later one wins."""
    if isinstance(earlier, list) and isinstance(later, list):
        return later + [item for item in earlier if item not in later]
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    if name == "options":  # one that either side switched on stays on
        return earlier | later | {option: True for option, is_on in earlier.items() if is_on}
    return earlier | later


def _refuse_newer(values: dict[str, Any], path: str) -> None:
    remedy = "Upgrade bmad-plus from the source that you installed it from, then try again."
    if isinstance(values.get("format"), int) and values["format"] > FORMAT:
        raise BmadError(f"{path} has format {values['format']}, newer than this tool reads. {remedy}")
    if _version_numbers(values.get("tool_version")) > _version_numbers(__version__):
        raise BmadError(
            f"bmad-plus {values['tool_version']} made this installation. This is the older {__version__}, "
            f"which will not downgrade it. {remedy}"
        )


def _version_numbers(version: object) -> list[int]:
    return [int(part) for part in re.findall(r"\d{1,9}", str(version))[:3]]


def _drop_foreign(values: dict[str, Any], is_personal: bool) -> list[str]:
    """Remove from the values whatever the tool could not have written, and return what was removed."""
    shipped = builtin.available() if values["packs"] or values["files"] else []
    places = [path for path in values["skills_dirs"] if ownership.is_skills_dir(path, is_personal)]
    built_in = ownership.pack_folders(map(builtin.skill_name, shipped), places)
    folders = {*built_in, *ownership.pack_folders(filter(ownership.may_be_added, values["added"]), places)}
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


def _parse_record(name: str, path: str, data: bytes, is_personal: bool) -> tuple[Pack, dict[str, PackFile]]:
    """Return the pack that a record describes, and the bases of its installed files."""
    stored = files.parse_json(data, path)
    try:
        return _pack_of_record(name, stored, is_personal)
    except (KeyError, TypeError, ValueError, AttributeError, BmadError):
        raise UnreadableError(f"{path} is damaged.") from None


def _pack_of_record(name: str, stored: dict[str, Any], is_personal: bool) -> tuple[Pack, dict[str, PackFile]]:
    defaults = Provenance()._asdict()
    del defaults["offered"]
    shape = _RECORD_TYPES | {key: type(default) for key, default in defaults.items()}
    shape |= {key: list for key, kind in shape.items() if kind is tuple}
    _require(all(isinstance(stored[key], kind) for key, kind in shape.items()))
    provenance = Provenance(**{key: stored[key] for key in defaults}, offered=stored.get("offered"))
    _require(all(isinstance(name, str) for name in provenance.offered or ()))
    _require(all(isinstance(text, str | None) for text in provenance.sources.values()))
    _require(all(isinstance(i, str) for key in ("secrets", "secret_files", "seeded") for i in stored[key]))
    _require(fits_the_block(stored["instructions"]))
    places = [ownership.unanchored(path, is_personal) for path in (*stored["folders"], *stored["bases"])]
    _require(not any(PureWindowsPath(place).drive for place in places))  # "C:/" would leave the project
    _require(all(map(is_plain_path, (*stored["files"], *places))))
    _require(set(stored["folders"]) == set(ownership.folders_of(name, stored["folders"])))
    held = {path: _decode_file(entry) for path, entry in stored["files"].items()}
    pack = Pack(name, stored["origin"], stored["commit"], name, held, stored["instructions"], {}, provenance)
    owned = {path: file for folder in stored["folders"] for path, file in pack.files_in(folder).items()}
    for path, entry in stored["bases"].items():
        _require(ownership.skill_of(path) == name and not ownership.is_skill_folder(path))
        if entry is None:
            owned.pop(path, None)
        else:
            owned[path] = _decode_file(entry)
    return pack, owned


def _encode_file(file: PackFile, is_secret: bool, is_pending: bool) -> dict[str, object]:
    entry: dict[str, object] = {"executable": True} if file.is_executable else {}
    if is_secret or file.is_secret:
        return entry | {"digest": _WITHHELD}
    if (text := file.verbatim) is not None:
        return entry | {"text": text}
    if file.data and (document := file.document):
        encoding = "latin-1" if document.is_encoding_guessed else document.encoding
        return entry | {"text": file.data.decode(encoding), "encoding": encoding}
    if file.data is not None and is_pending:  # not installed yet, so only the record has these bytes
        return entry | {"base64": base64.b64encode(file.data).decode()}
    return entry | {"digest": file.digest}


def _decode_file(entry: dict[str, Any]) -> PackFile:
    is_executable = entry.get("executable") is True
    if "text" in entry:
        encoding = entry.get("encoding", "utf-8")
        _require(encoding in _ENCODINGS)
        return PackFile(entry["text"].encode(encoding), is_executable)
    if "base64" in entry:
        return PackFile(base64.b64decode(entry["base64"]), is_executable)
    _require(_DIGEST.fullmatch(entry["digest"]))
    return PackFile(None, is_executable, entry["digest"], is_secret=entry["digest"] == _WITHHELD)


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _restore_secret_digests(tree: Tree, manifest: Manifest) -> None:
    """Fill in the withheld digests from this clone's local list. A damaged list is ignored."""
    place = trust.own_name(tree.root, tree.target.secret_digests)
    with suppress(KeyError, TypeError, AttributeError, BmadError):
        kept = files.parse_json(tree.data(place) or b"{}", place)
        manifest.files = _with_digests(manifest.files, kept["bases"])
        for name, pack in manifest.added.items():
            complete = _with_digests(pack.files, kept["files"], f"{pack.folder}/")
            manifest.added[name] = pack._replace(files=complete)


def _with_digests(
    found: Mapping[str, PackFile], digests: Mapping[str, str], prefix: str = ""
) -> dict[str, PackFile]:
    return {
        path: file._replace(kept_digest=str(digests.get(prefix + path, _WITHHELD)))
        if file.is_secret
        else file
        for path, file in found.items()
    }
