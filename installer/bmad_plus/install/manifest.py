"""`.bmad/manifest.json`: what is installed, and the text that each merge starts from."""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from bmad_plus import __version__
from bmad_plus.base import files
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.places import MANIFEST
from bmad_plus.base.text import json_text
from bmad_plus.formats.markdown import CONFLICT_MARKER
from bmad_plus.install import ownership
from bmad_plus.install.assistants import ASSISTANTS
from bmad_plus.packs import builtin

FORMAT = 1
OPTIONS = ("hooks", "mcp", "merge_driver")


@dataclass
class Manifest:
    format: int = FORMAT
    tool_version: str = __version__
    packs: list[str] = field(default_factory=list)
    assistants: list[str] = field(default_factory=list)
    options: dict[str, bool] = field(default_factory=dict)
    # Covers the packs' source and the text rendered from it. While it matches, nothing needs rendering.
    render_digest: str = ""
    files: dict[str, str] = field(default_factory=dict)
    blocks: dict[str, str] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    settings: list[dict[str, Any]] = field(default_factory=list)
    # Folders and shared files that the tool made, and so may remove once they are empty.
    created: list[str] = field(default_factory=list)

    def dump(self) -> bytes:
        values = asdict(self)
        for name in ("files", "blocks", "links"):
            values[name] = dict(sorted(values[name].items()))
        return f"{json_text(values | {'created': sorted(set(self.created))}, 2)}\n".encode()


def parse(data: bytes) -> tuple[Manifest, list[str]]:
    """Whatever can be trusted in a manifest, and what is wrong with the rest."""
    try:
        values, problems = files.parse_json(data, MANIFEST), []
    except UnreadableError as error:
        values, problems = _salvage(data), [str(error)]
        if CONFLICT_MARKER.search(data.decode("utf-8", "replace")):
            problems = [f"{MANIFEST} holds git conflict markers."]
    _refuse_newer(values)
    manifest = Manifest()
    for name, default in asdict(manifest).items():
        if isinstance(values.get(name), type(default)):
            setattr(manifest, name, values[name])
        elif not problems:
            problems.append(f"{MANIFEST} has no valid '{name}'.")
    if rejected := _drop_foreign(manifest):
        problems.append(f"{MANIFEST} names what the tool cannot own: {', '.join(rejected)[:200]}.")
    return manifest, problems


def _salvage(data: bytes) -> dict[str, Any]:
    """Both sides of a git conflict; else the choices, which stand first and often survive damage."""
    text = data.decode("utf-8", "replace")
    choices = re.findall(
        r'"(?:format|tool_version|packs|assistants|options)": (?:[\d]+|"[\w.]*"|[\[{][^\[\]{}]*[\]}])', text
    )
    values: dict[str, Any] = {}
    for attempt in ("{" + ",".join(choices) + "}", _side(text, "="), _side(text, "<")):
        with suppress(UnreadableError):
            for name, value in files.parse_json(attempt.encode(), MANIFEST).items():
                values[name] = _combined(name, values.get(name), value)
    return values


def _side(text: str, opener: str) -> str:
    kept, region = [], ">"
    for line in text.split("\n"):
        if line.startswith(("<<<<<<<", "|||||||", "=======", ">>>>>>>")):
            region = line[0]
        elif region in (opener, ">"):
            kept.append(line)
    return "\n".join(kept)


def _combined(name: str, earlier: object, later: object) -> object:
    if isinstance(earlier, list) and isinstance(later, list):
        return later + [item for item in earlier if item not in later]
    if isinstance(earlier, dict) and isinstance(later, dict):
        return (
            earlier
            | later
            | ({option: True for option, on in earlier.items() if on} if name == "options" else {})
        )
    return later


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


def _drop_foreign(manifest: Manifest) -> list[str]:
    rejected = []

    def keep(item: object, is_valid: bool) -> bool:
        if not is_valid:
            rejected.append(repr(item))
        return is_valid

    folders, shipped = ownership.pack_folders(), builtin.available()
    manifest.packs = [pack for pack in manifest.packs if keep(pack, pack in shipped)]
    manifest.assistants = [tool for tool in manifest.assistants if keep(tool, tool in list(ASSISTANTS))]
    manifest.options = {name: manifest.options.get(name) is True for name in OPTIONS}
    manifest.files = {
        path: text
        for path, text in manifest.files.items()
        if keep(path, _is_text(text) and ownership.is_own_file(path, folders))
    }
    manifest.blocks = {
        p: t for p, t in manifest.blocks.items() if keep(p, _is_text(t) and p in ownership.BLOCK_FILES)
    }
    manifest.links = {p: t for p, t in manifest.links.items() if keep(p, _is_text(t) and p in folders)}
    manifest.settings = [record for record in manifest.settings if keep(record, _is_own_setting(record))]
    manifest.created = [
        path
        for path in manifest.created
        if keep(
            path,
            _is_text(path) and (path in ownership.SHARED_FILES or ownership.is_own_folder(path, folders)),
        )
    ]
    return rejected


def _is_text(value: object) -> bool:
    return isinstance(value, str) and not re.search("[\ud800-\udfff]", value)


def _is_own_setting(record: object) -> bool:
    shape = {"path": str, "keys": list, "value": object, "is_item": bool, "made": int, "blank": str}
    return (
        isinstance(record, dict)
        and record.keys() == shape.keys()
        and all(isinstance(record[name], kind) for name, kind in shape.items())
        and not record["blank"].strip()
        and ownership.is_own_setting(record["path"], tuple(record["keys"]), record["value"])
    )
