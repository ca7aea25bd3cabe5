"""Read the text of `config.yaml`, with the slips that people make in typing it."""

import posixpath
import re
from collections.abc import Iterator

import yaml

from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import CONFIG
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import inline, one_line, shorten
from bmad_plus.config.settings import Config, Listed
from bmad_plus.formats.yaml import load
from bmad_plus.notes.entry import NoteLayout, NoteType, Split
from bmad_plus.secrets import secrets

TYPES = [kind.value for kind in NoteType if kind != NoteType.EVENT]
_KEYS = ("name", "layout", "sources")
SOURCES_KEYS = ("sources", "source")
NOTHING = ("", "~", "null", "none")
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


def _tidied(text: str) -> str:
    """As YAML, with the slips that people make in typing it mended. Each line stays on its line."""
    text = re.sub(r"(?m)^[ \t\xa0]+", lambda indent: indent[0].replace("\xa0", " ").expandtabs(4), text)
    text = re.sub(r"(?m)^( *(?:- +)?[A-Za-z]+)[ \xa0]*[:：][\t\xa0]?(?![ \r\n\\/]|$)", r"\1: ", text)
    text = re.sub(r"(?m)^( *)(?:[*•–][ \t]|-[\t\xa0]|-(?=[\w.\"']))", r"\1- ", text)
    text = text.replace("\t", " ")
    text = _SOURCE_WITH_DETAILS.sub(_aligned, text)
    # A Windows path in double quotes would be read as escapes.
    return re.sub(r'"([\w .:-]*\\[\w .\\-]*)"', r"'\1'", text)


def _aligned(source: re.Match[str]) -> str:
    """Tabs rarely leave `type` exactly under `path`."""
    return source["first"] + re.sub(r"(?m)^ +", " " * len(source["bullet"]), source["details"])


def compose(text: str) -> yaml.MappingNode | None:
    text = _tidied(text)
    load(text, CONFIG)  # for its limits and its errors
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.YAMLError as error:  # this loader is stricter than the fast one
        raise UnreadableError(f"{CONFIG} is not valid YAML: {one_line(str(error))}") from None
    return root if isinstance(root, yaml.MappingNode) else None


def word_of(node: yaml.Node) -> str:
    return inline(node.value.strip()).strip(f"{_QUOTES} ") if isinstance(node, yaml.ScalarNode) else ""


def parse(text: str) -> Config:
    try:
        root = compose(text)
    except UnreadableError as error:
        return Config({}, [], [secrets.mask(str(error))])
    config = Config({}, [], [])
    for name, node in root.value if root else ():
        key = word_of(name).lower()
        if key in SOURCES_KEYS:
            for item in _items(node):
                config.sources.extend(sources_in(item, config.problems))
        elif key == "layout":
            spelled = re.sub(r"[\s_–-]+", "-", word_of(node))
            config.values[key] = _choice(spelled, list(NoteLayout), "The layout", config.problems) or ""
        elif key in _KEYS:
            config.values[key] = secrets.mask(word_of(node))
        else:
            config.problems.append(
                f"{CONFIG} has the unknown key '{shorten(key, 40)}'. It takes: {', '.join(_KEYS)}."
            )
    return config


def _items(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.SequenceNode):
        return list(node.value)
    if isinstance(node, yaml.MappingNode) and "path" not in (word_of(name).lower() for name, _ in node.value):
        return [yaml.MappingNode(node.tag, [pair]) for pair in node.value]
    if isinstance(node, yaml.ScalarNode):
        return [yaml.ScalarNode(node.tag, part) for part in re.split(r"[,\n]", node.value)]
    return [node]


def sources_in(item: yaml.Node, problems: list[str]) -> Iterator[Listed]:
    given = {"path": word_of(item)}
    if isinstance(item, yaml.MappingNode):
        given = {word_of(name).lower(): word_of(value) for name, value in item.value}
        if "path" not in given and len(item.value) == 1:  # as in `docs/adr: decision`
            ((name, value),) = item.value
            inner = value.value if isinstance(value, yaml.MappingNode) else []
            given = {"path": word_of(name), "type": word_of(value)} | {
                word_of(k).lower(): word_of(v) for k, v in inner
            }
    if given.get("path", "").lower() in NOTHING:
        if not isinstance(item, yaml.ScalarNode):
            problems.append(f"{CONFIG} has a source with no `path`. Give it one.")
        return
    path = normal_path(given["path"])
    kind = _choice(given.get("type", ""), TYPES, f"The type of {path}", problems)
    split = _choice(given.get("entries", ""), list(Split), f"`entries` of {path}", problems)
    yield Listed(path, kind, split)


def normal_path(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/").removesuffix("/**").removesuffix("/*"))


def _choice(given: str, known: list[str], what: str, problems: list[str]) -> str | None:
    singular = given.lower().removesuffix("s")
    for name in known:
        if _SPELLINGS.get(singular, singular) == name.removesuffix("s"):
            return str(name)
    if given.lower() not in NOTHING:
        problems.append(
            f"{what} in {CONFIG} is '{shorten(given, 40)}', which is ignored. Use one of: {', '.join(known)}."
        )
    return None
