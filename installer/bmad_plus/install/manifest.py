"""Read and write the manifest.

It says what is installed, and holds each file's base: the text from which its next merge starts.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from bmad_plus import __version__
from bmad_plus.assistants.assistant import HookEvent, Setting
from bmad_plus.assistants.settings_text import Trace
from bmad_plus.assistants.table import ASSISTANTS
from bmad_plus.base import files, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.patterns import verbose
from bmad_plus.base.text import json_text
from bmad_plus.formats.markdown import CONFLICT_MARKER
from bmad_plus.install import ownership, records
from bmad_plus.install.tree import Tree
from bmad_plus.packs import builtin
from bmad_plus.packs.pack import SKILLS, Pack, PackFile, below, text_file

# Format 2 adds `added`. A release that knows no added packs refuses it, where it would drop their parts.
PLAIN_FORMAT, FORMAT = 1, 2
OPTIONS = ("hooks", "mcp", "merge_driver")
_OPTIONAL_LISTS = ("added", "hook_events", "skills_dirs")
_OURS, _THEIRS, _BOTH = "<", "=", ">"  # the first character of the marker above each region
_USER_CHOICE = verbose(r"""
    "(?:format|tool_version|packs|added|assistants|options|hook_events|skills_dirs)":\x20
    (?: \d+ | "[\w.]*" | [\[{] [^\[\]{}]* [\]}] )    # a number, a word, or a flat list or table
    """)


@dataclass
class Manifest:
    """The fields are in the order in which they are stored."""

    tool_version: str = __version__
    packs: list[str] = field(default_factory=list)
    # Each added pack has its own record, which also stores that pack's part of `files`.
    added: dict[str, Pack] = field(default_factory=dict)
    assistants: list[str] = field(default_factory=list)
    options: dict[str, bool] = field(default_factory=dict)
    hook_events: list[str] = field(default_factory=list)  # format 1 may omit it, which means `start` alone
    skills_dirs: list[str] = field(default_factory=list)  # further folders to share the skills with
    # The digest of the built-in packs' templates and text. While it matches, nothing needs rendering.
    render_digest: str = ""
    files: dict[str, PackFile] = field(default_factory=dict)  # the base of each file
    blocks: dict[str, str] = field(default_factory=dict)  # the base of the block in each of the user's files
    links: dict[str, str] = field(default_factory=dict)  # the target of each link
    settings: list[tuple[Setting, Trace]] = field(default_factory=list)
    # Folders and shared files that the tool made, and so may remove once they are empty.
    created: list[str] = field(default_factory=list)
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

    @property
    def shared_files(self) -> set[str]:
        """The user's files in which the tool has a block or a setting."""
        return {*self.blocks, *(setting.path for setting, _ in self.settings)}

    @property
    def secret_paths(self) -> set[str]:
        """The files that hold a secret answer, in the skills' folders and in their copies."""
        names = [f"{pack.skill}/{path}" for pack in self.added_packs for path in pack.provenance.secret_files]
        places = (SKILLS, *self.shared_with)
        return self.files.keys() & {f"{place}/{name}" for place in places for name in names}

    def built_ins(self, names: list[str]) -> list[Pack]:
        """Return these built-in packs with the text that is kept of them. Core's instruction comes last."""
        ordered = sorted(names, key=lambda name: name == builtin.CORE)
        return [builtin.with_files(name, below(builtin.skill_path(name), self.files)) for name in ordered]

    def values(self) -> dict[str, Any]:
        """Return the manifest as JSON values, without the files that the packs' records hold."""
        own_files = sorted(path for path in self.files if ownership.skill_of(path) not in self.added)
        values = {"format": FORMAT if self.added else PLAIN_FORMAT, **vars(self)}
        values.update(
            added=sorted(self.added),
            files={path: self.files[path].text for path in own_files},
            blocks=dict(sorted(self.blocks.items())),
            links=dict(sorted(self.links.items())),
            settings=[setting._asdict() | trace._asdict() for setting, trace in self.settings],
            created=sorted(set(self.created)),
        )
        del values["is_personal"]
        return {name: value for name, value in values.items() if value or name not in _OPTIONAL_LISTS}

    def dump(self) -> bytes:
        return f"{json_text(self.values(), 2)}\n".encode()


def read_manifest(tree: Tree) -> tuple[Manifest, list[str]]:
    """Return the trustworthy part of the manifest and the packs' records, and what is wrong with them."""
    data = tree.data(tree.target.manifest)
    if data is None:
        return Manifest(), []
    found, names, problems = parse_manifest(data, tree.target.manifest, tree.target.is_personal)
    return found, problems + read_records(tree, found, names)


def parse_manifest(data: bytes, path: str, is_personal: bool) -> tuple[Manifest, list[str], list[str]]:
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
    values["settings"] = list(map(_own_setting, values["settings"]))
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
            found.added[name], owned = records.parse(name, path, data, tree.target.is_personal)
            found.files |= owned
        except UnreadableError as error:
            problems.append(f"{error} Unless git brings it back, {name} needs `bmad-plus pack add --adopt`.")
            found.links = {p: to for p, to in found.links.items() if ownership.skill_of(p) != name}
    if names:
        _restore_secret_digests(tree, found)
    return problems


def _restore_secret_digests(tree: Tree, manifest: Manifest) -> None:
    """Fill in the withheld digests from this clone's local list. A damaged list is ignored."""
    place = trust.own_name(tree.root, tree.target.secret_digests)
    with suppress(KeyError, TypeError, ValueError, AttributeError, BmadError):
        kept = files.parse_json(tree.data(place) or b"{}", place)
        manifest.files = records.with_withheld(manifest.files, kept["bases"])
        for name, pack in manifest.added.items():
            complete = records.with_withheld(pack.files, kept["files"], f"{pack.folder}/")
            manifest.added[name] = pack._replace(files=complete)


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
    folders = built_in | ownership.pack_folders(filter(ownership.may_be_added, values["added"]), places)
    rules: dict[str, Callable[[Any], object]] = {
        "packs": lambda pack: pack in shipped,
        "added": ownership.may_be_added,
        "assistants": lambda tool: tool in list(ASSISTANTS),
        "files": lambda path: ownership.is_own_file(path, built_in),
        "blocks": lambda path: path in ownership.BLOCK_FILES,
        "links": lambda path: path in folders,
        "skills_dirs": lambda path: _is_text(path) and path in places,
        "settings": _own_setting,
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


def _own_setting(record: object) -> tuple[Setting, Trace] | None:
    """Return the setting that a manifest's record describes, if the tool could have added it."""
    shape = {"path": str, "keys": list, "value": object, "is_item": bool, "made": int, "blank": str}
    if not (isinstance(record, dict) and record.keys() == shape.keys()):
        return None
    if not all(isinstance(record[name], kind) for name, kind in shape.items()) or record["blank"].strip():
        return None
    setting = Setting(record["path"], tuple(record["keys"]), record["value"], record["is_item"])
    return (setting, Trace(record["made"], record["blank"])) if ownership.is_own_setting(setting) else None
