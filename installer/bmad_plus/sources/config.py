"""Read and edit `.agents/memory/config.yaml`. It is typed by hand, so the usual slips are forgiven.

YAML is imported only where text is parsed, since a hook gets its `Config` from the catalogue.
"""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import CONFIG
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import fold, inline, shorten, yaml_string
from bmad_plus.base.workspace import Workspace
from bmad_plus.notes.entry import NoteLayout, NoteType, Split

if TYPE_CHECKING:
    from yaml import Node

    from bmad_plus.formats.yaml import Editor

TYPES = [kind.value for kind in NoteType if kind != NoteType.EVENT]
_KEYS = ("name", "layout", "sources", "other_branches")
_OFF, _ON = ("off", "false", "no"), ("on", "true", "yes")
_SOURCES_KEYS = ("sources", "source")
_NOTHING = ("", "~", "null", "none")
_SPELLINGS = {
    "adr": NoteType.DECISION.value,
    "learning": NoteType.LESSON.value,
    "handoff": NoteType.SESSION.value,
}
_QUOTES = "“”‘’«»`"
_SOURCE_WITH_DETAILS = regex(r"""(?mix)
    ^(?P<first> (?P<bullet> [ ]* - [ ]+ ) path: .*\n )
    (?P<details> (?: [ ]+ (?:type|entries): .*\n? )+ )
""")
_HEADER = "# The notes' settings, for everyone who works here. Paths start at the project's root."
_PLAIN_PATH = regex(r"[^\W\d]?[\w.][\w./-]*")


class Listed(NamedTuple):
    """A source as `config.yaml` or the user's preferences list it."""

    path: str
    type: str | None = None
    entries: str | None = None

    def as_mapping(self) -> dict[str, str]:
        return {name: value for name, value in self._asdict().items() if value}


class Config(NamedTuple):
    values: dict[str, str]  # its plain keys, in lower case
    sources: list[Listed]
    problems: list[str]

    @property
    def layout(self) -> NoteLayout:
        return NoteLayout(self.values.get("layout") or NoteLayout.LOG)

    @property
    def reads_other_branches(self) -> bool:
        return self.values.get("other_branches") not in _OFF


def path_of(workspace: Workspace) -> Path:
    """Return the path of `config.yaml`, or of `config.yml` if only that exists."""
    usual = workspace.root / CONFIG
    short = usual.with_suffix(".yml")
    return short if not os.path.lexists(usual) and os.path.lexists(short) else usual


def name_of(workspace: Workspace) -> str:
    """The project's name, which is its folder's until `config.yaml` gives one."""
    return read_config(workspace).values.get("name") or workspace.root.name


def read_config(workspace: Workspace, memo: Callable[..., Any] = lambda read, _: read()) -> Config:
    """Read the project's settings. What cannot be used is left out, and named in `problems`.

    `memo` gets the function that parses the file, and the file's content. It may answer from a cache.
    """
    path = path_of(workspace)
    try:
        data = files.read_bytes(path, files.YAML_LIMIT) or b""
        values, listed, problems = memo(
            lambda: parse(files.decode(data, path).text) if data else ({}, [], []), data
        )
    except UnreadableError as error:
        return Config({}, [], [str(error)])
    return Config(values, [Listed(*source) for source in listed], problems)


def parse(text: str) -> Config:
    from bmad_plus.secrets import secrets

    try:
        pairs = _editor(text, "\n").pairs
    except UnreadableError as error:
        return Config({}, [], [secrets.mask(str(error))])
    values, problems = {}, list[str]()
    sources: list[Listed] = []
    for name, node in pairs:
        key, value = _key(name), _plain(node)
        if key in _SOURCES_KEYS:
            sources += filter(None, (_source(item, problems) for item in _items(value)))
        elif key == "layout":
            spelled = re.sub(r"[\s_–-]+", "-", _word(value))
            values[key] = _choice(spelled, list(NoteLayout), "The layout", problems) or ""
        elif re.fullmatch("other[-_ ]?branches", key):
            values["other_branches"] = _choice(_word(value), [*_ON, *_OFF], f"`{key}`", problems) or ""
        elif key in _KEYS:
            values[key] = secrets.mask(_word(value))
        else:
            problems.append(
                f"{CONFIG} has the unknown key '{shorten(key, 40)}'. It takes: {', '.join(_KEYS)}."
            )
    return Config(values, sources, list(map(secrets.mask, problems)))


def with_value(text: str, key: str, value: str, newline: str) -> str:
    """Return the text with a plain key set. Comments and other keys keep their lines."""
    from bmad_plus.formats import yaml

    is_plain = re.fullmatch(r"[^\W\d][\w.-]*", value) and yaml.load(f"{key}: {value}", CONFIG)[key] == value
    line = f"{key}: {value if is_plain else yaml_string(value)}"
    editor = _editor(text, newline)
    pairs = [pair for pair in editor.pairs if _key(pair[0]) == key]
    for number, pair in enumerate(pairs):
        editor.replace(*pair, [] if number else [line])
    if not pairs:
        editor.prepend([line])
    before, after = parse(text), parse(editor.text)
    if after.sources != before.sources or after.values != before.values | parse(line).values:
        raise UnreadableError(
            f"{CONFIG} is written in a way that cannot be edited safely. Set `{key}` there by hand."
        )
    return editor.text


def with_sources(text: str, wanted: list[Listed], newline: str) -> str:
    """Return the text with these sources. Comments, other keys and the sources that stay keep their lines."""
    editor = _editor(text, newline)
    name, node = next((pair for pair in editor.pairs if _key(pair[0]) in _SOURCES_KEYS), (None, None))
    if name is None or node is None:
        editor.append(["sources:", *_written(wanted, "  ")])
    elif isinstance(_plain(node), list) and not getattr(node, "flow_style", False):
        missing = list(wanted)
        for item in node.value:
            source = _source(_plain(item), [])
            if source and source in missing:
                missing.remove(source)
            elif source:
                editor.remove(item)
        editor.append(list(_written(missing, editor.indent_of(node))), after=node)
    else:
        editor.replace(name, node, ["sources:", *_written(wanted, "  ")])
    if sorted(parse(editor.text).sources, key=str) != sorted(wanted, key=str):
        raise BmadError(f"{CONFIG} has a layout that cannot be edited safely. Change its sources by hand.")
    return editor.text


def normal_path(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/").removesuffix("/**").removesuffix("/*"))


def _editor(text: str, newline: str) -> "Editor":
    from bmad_plus.formats.yaml import Editor

    text = text or _HEADER + newline
    return Editor(text, newline, tidied=_tidied(text), name=CONFIG)


def _tidied(text: str) -> str:
    """Mend the slips that people make in typing YAML. Each line stays on its line."""
    text = re.sub(r"(?m)^[ \t\xa0]+", lambda indent: indent[0].replace("\xa0", " ").expandtabs(4), text)
    text = re.sub(r"(?m)^( *(?:- +)?[A-Za-z]+)[ \xa0]*[:：][\t\xa0]?(?![ \r\n\\/]|$)", r"\1: ", text)
    text = re.sub(r"(?m)^( *)(?:[*•–][ \t]|-[\t\xa0]|-(?=[\w.\"']))", r"\1- ", text)
    text = text.replace("\t", " ")
    text = _SOURCE_WITH_DETAILS.sub(_aligned, text)
    # A Windows path in double quotes would be read as escapes.
    return re.sub(r'"([\w .:-]*\\[\w .\\-]*)"', r"'\1'", text)


def _aligned(source: re.Match[str]) -> str:
    """Put a source's details exactly under its `path`, where tabs rarely leave them."""
    return source["first"] + re.sub(r"(?m)^ +", " " * len(source["bullet"]), source["details"])


def _plain(node: "Node") -> Any:
    """Return a node as text, a list or a dict, with each value as it was typed."""
    if isinstance(node.value, str):
        return node.value
    if node.value and isinstance(node.value[0], tuple):
        return {_word(name.value): _plain(value) for name, value in node.value}
    return [_plain(item) for item in node.value]


def _word(value: object) -> str:
    return inline(value.strip()).strip(f"{_QUOTES} ") if isinstance(value, str) else ""


def _key(name: "Node") -> str:
    return _word(name.value).lower()


def _items(value: Any) -> list[Any]:
    """Split the value of `sources` into one item for each source."""
    if isinstance(value, dict):
        return [value] if "path" in map(str.lower, value) else [{path: rest} for path, rest in value.items()]
    return re.split(r"[,\n]", value) if isinstance(value, str) else list(value)


def _source(item: object, problems: list[str]) -> Listed | None:
    given = _words_by_key(item) if isinstance(item, dict) else {"path": _word(item)}
    if isinstance(item, dict) and "path" not in given and len(item) == 1:  # as in `docs/adr: decision`
        ((name, value),) = item.items()
        details = _words_by_key(value) if isinstance(value, dict) else {"type": _word(value)}
        given = {"path": name} | details
    if given.get("path", "").lower() in _NOTHING:
        if not isinstance(item, str):
            problems.append(f"{CONFIG} has a source with no `path`. Give it one.")
        return None
    path = normal_path(given["path"])
    kind = _choice(given.get("type", ""), TYPES, f"The type of {path}", problems)
    split = _choice(given.get("entries", ""), list(Split), f"`entries` of {path}", problems)
    return Listed(path, kind, split)


def _words_by_key(mapping: dict[str, object]) -> dict[str, str]:
    return {key.lower(): _word(value) for key, value in mapping.items()}


def _choice(given: str, known: list[str], what: str, problems: list[str]) -> str | None:
    """Return the known word that was meant, or add to `problems` that there is none."""
    singular = fold(given).rstrip(".").removesuffix("s")
    for name in known:
        if _SPELLINGS.get(singular, singular) == name.removesuffix("s"):
            return str(name)
    if given.lower() not in _NOTHING:
        problems.append(
            f"{what} in {CONFIG} is '{shorten(given, 40)}', which is ignored. Use one of: {', '.join(known)}."
        )
    return None


def _written(sources: list[Listed], indent: str) -> Iterator[str]:
    for path, kind, entries in sources:
        is_plain = _PLAIN_PATH.fullmatch(path) and path.lower() not in _NOTHING
        quoted = path if is_plain else "'{}'".format(path.replace("'", "''"))
        yield f"{indent}- {'path: ' if kind or entries else ''}{quoted}"
        if kind:
            yield f"{indent}  type: {kind}"
        if entries:
            yield f"{indent}  entries: {entries}"
