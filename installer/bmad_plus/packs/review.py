"""Review a pack: gather what a person should know before it comes in.

That is its scripts, its licence and its flaws: characters that a model reads and a person does not see, links
that lead nowhere, and breaches of the Agent Skills format.
"""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import inline, one_line
from bmad_plus.formats import frontmatter, yaml
from bmad_plus.packs import discovery, needs
from bmad_plus.packs.diff import Files
from bmad_plus.packs.listing import ItemKind, list_folder, resolved
from bmad_plus.packs.load import INSTRUCTIONS, LoadedPack, load
from bmad_plus.packs.pack import ENTRY, SKILLS, Pack, PackFile, TemplateAnswers, entry_text, is_valid_name

_CONTROLS = "\x00-\x08\x0e-\x1f\x7f-\x9f"
_FILLERS = "\u00ad\u034f\u115f\u1160\u180e\u3164\uffa0"
_ZERO_WIDTH = "\u200b-\u200d\u2060-\u2064\ufeff\ufff9-\ufffb"
_BIDIRECTIONAL = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u206f"
_SELECTORS_AND_TAGS = "\ufe00-\ufe0f\U000e0000-\U000e01ef"
_INVISIBLE = f"{_CONTROLS}{_FILLERS}{_ZERO_WIDTH}{_BIDIRECTIONAL}{_SELECTORS_AND_TAGS}"
_SIGN = f"[^\x00-\x7f{_INVISIBLE}]"  # an emoji, or a letter of a script that may need joiners
_HIDDEN = verbose(rf"""
    [{_INVISIBLE}]
    (?<!{_SIGN}[\ufe0e\ufe0f])                                           # no emoji's style
    (?!(?<=[\ufe0e\ufe0f])\u20e3)                                        # nor a keycap's
    (?!(?<=(?:{_SIGN}|\ufe0f)[\u200c\u200d]){_SIGN})                     # and no joiner between two signs
    """)

_UPWARD = regex(r"\.\./(?<![\w.]\.\./)(?<!\.\./\.\./)[\w./-]*\w")  # as in `../other-skill/SKILL.md`
_FROM_TOP = regex(r"\]\((/[^\s)#?]+)")  # a link that GitHub reads from the top of the repository
_IN_PLUGIN = regex(r"\$\{?CLAUDE_PLUGIN_ROOT\}?(?:[\w./-]*\w)?")
_RUN_ON_LOAD = regex(r"(?ms)(?<!\S)!`([^`\n]+)`|^ *```!\n(.*?)^ *```")  # Claude Code puts in their output

_LONGEST_VALUES = {"description": 1024, "compatibility": 500}
_TEXT_KEYS = ("name", "description", "compatibility", "license", "allowed-tools")

_SCRIPTS = tuple(".sh .bash .zsh .fish .py .js .mjs .cjs .ts .rb .pl .php .lua .ps1 .bat .cmd .exe".split())
_PROSE = (".md", ".markdown", ".mdx", ".mdc", ".txt", ".rst", ".prompt")
_LARGE_FILE_POINTER = b"version https://git-lfs.github.com/spec/"


class FlawKind(Enum):
    """What can be wrong with a file. Each value ends a sentence that starts with the file's path."""

    NO_FRONT_MATTER = "has no front matter, so some assistants will not list the skill"
    BAD_YAML = "may not load in every assistant. {0}"
    KEY_MISSING = "has no {0} in its front matter, so some assistants will not list the skill"
    KEY_UNKNOWN = "has the key '{0}', which the Agent Skills format does not know"
    NOT_TEXT = "has a {0} that is not text"
    TOO_LONG = "has a {0} of {1:,} characters, over the limit of {2:,}"
    BAD_NAME = "has the name '{0}'; a name is at most 64 of a-z, 0-9 and single hyphens"
    NAME_UNLIKE_FOLDER = "has the name '{0}', unlike its folder '{1}'; it is installed as '{0}'"
    BAD_METADATA = "has metadata that is not a flat table of text"
    DEAD_LINK = "has a dead link on line {0}, to {1}"
    HIDDEN_TEXT = "has invisible or bidirectional characters: {2} in all, from line {0} ({1})"
    BYTE_ORDER_MARK = "starts with a byte-order mark, which hides it from Codex; it is installed without"
    SIBLING_MISSING = "needs the skill '{0}', which is missing"
    PART_MISSING = "needs the {1} '{0}', which is not installed: a pack runs nothing"
    FILE_MISSING = "needs {0}, which is outside the skill and is not installed"
    FOLDER_MISSING = "looks for its files in {0}/, where they are not installed"
    LINK_LEFT_OUT = "is left out: it is a link to no file of the pack's origin"
    SUBMODULE_LEFT_OUT = "is left out: it is a submodule"
    IGNORED_LEFT_OUT = "is left out: git ignores it, so it may be private"
    FILE_LEFT_OUT = "is left out: it is no file of the skill, and no Markdown seed"
    LARGE_FILE_POINTER = "is only a Git LFS pointer, since no filter is run"
    SAME_BUT_FOR_CASE = "differs from another file only by case, which macOS and Windows cannot keep"


class PackFlaw:
    def __init__(self, kind: FlawKind, path: str, *facts: object) -> None:
        self.kind, self.path, self.facts = kind, path, facts
        self.message = inline(f"{path} {kind.value.format(*facts)}.")


_LEFT_OUT = {
    ItemKind.LINK: FlawKind.LINK_LEFT_OUT,
    ItemKind.SUBMODULE: FlawKind.SUBMODULE_LEFT_OUT,
    ItemKind.IGNORED: FlawKind.IGNORED_LEFT_OUT,
}


class PackReview(NamedTuple):
    pack: Pack
    earlier: Pack | None
    scripts: list[str]  # new or changed
    licence: str
    flaws: list[PackFlaw]
    commands: list[str]  # those that the skill has an assistant run unasked
    copied_in: Sequence[str]
    plugin_parts: list[str]  # those that are not installed, one text for each kind
    messages: Sequence[str]


def format_flaws(text: str, folder: str) -> Iterator[PackFlaw]:
    """Yield the ways in which a SKILL.md breaks the rules at agentskills.io/specification."""
    front, _ = frontmatter.split(text)
    if front is None:
        yield PackFlaw(FlawKind.NO_FRONT_MATTER, ENTRY)
        return
    try:
        values = yaml.load(front, "Its front matter")
    except UnreadableError as error:
        yield PackFlaw(FlawKind.BAD_YAML, ENTRY, error)
        return
    given = {key: value for key, value in values.items() if value is not None and str(value).strip()}
    yield from (PackFlaw(FlawKind.KEY_MISSING, ENTRY, k) for k in ("name", "description") if k not in given)
    for key, value in given.items():
        if key == "metadata":
            if not isinstance(value, dict) or any(isinstance(v, dict | list) for v in value.values()):
                yield PackFlaw(FlawKind.BAD_METADATA, ENTRY)
        elif key not in _TEXT_KEYS:
            yield PackFlaw(FlawKind.KEY_UNKNOWN, ENTRY, key)
        elif not isinstance(value, str):
            yield PackFlaw(FlawKind.NOT_TEXT, ENTRY, key)
        elif key in _LONGEST_VALUES and len(value) > _LONGEST_VALUES[key]:
            yield PackFlaw(FlawKind.TOO_LONG, ENTRY, key, len(value), _LONGEST_VALUES[key])
        elif key == "name" and not is_valid_name(value):
            yield PackFlaw(FlawKind.BAD_NAME, ENTRY, value)
        elif key == "name" and value != folder:
            yield PackFlaw(FlawKind.NAME_UNLIKE_FOLDER, ENTRY, value, folder)


def review(
    loaded: LoadedPack,
    earlier: Pack | None,
    offered: Collection[str],
    present: Collection[str],
    homes: Collection[str] | None = None,
) -> PackReview:
    """Review a pack. `offered` are its origin's skills, and `present` those that the project will have.

    `homes` are the assistants' folders that get the skill, if they are known.
    """
    pack, folder, before = loaded.pack, loaded.offer.folder_name, earlier.files if earlier else {}
    scripts = {path: file for path, file in pack.files.items() if _is_script(path, file)}
    flaws = list(_hidden_text(pack))
    flaws += [PackFlaw(_LEFT_OUT.get(k, FlawKind.FILE_LEFT_OUT), path) for path, k in loaded.left_out.items()]
    beside = discovery.Plugin(f"/{loaded.offer.folder}".rpartition("/skills/")[0].lstrip("/"), {})
    parts = needs.parts_of(loaded.listing, loaded.plugin or beside)
    unmet: dict[tuple[FlawKind, object], PackFlaw] = {}
    for flaw in (*_names_needed(pack, offered, parts, present), *_files_needed(loaded, scripts, offered)):
        what = flaw.facts[0]
        is_shared_there = flaw.kind is FlawKind.FOLDER_MISSING and (homes is None or what in homes)
        if not (is_shared_there or what in present or what in (pack.skill, folder)):
            unmet.setdefault((flaw.kind, what), flaw)
    flaws += unmet.values()
    if loaded.was_recoded:
        flaws.append(PackFlaw(FlawKind.BYTE_ORDER_MARK, ENTRY))
    if pack.files:
        flaws += format_flaws(entry_text(pack.files), pack.skill if loaded.offer.is_template else folder)
    return PackReview(
        pack,
        earlier,
        [path for path, file in scripts.items() if not (path in before and before[path].is_same_as(file))],
        loaded.licence,
        [*flaws, *_odd_files(pack)],
        _commands(entry_text(pack.files)),
        loaded.copied_in,
        [f"{kind}s: {', '.join(names)}" for kind, names in parts.items() if loaded.plugin],
        loaded.messages,
    )


def check_pack(folder: Path, asked: TemplateAnswers) -> list[PackReview]:
    """Return the review that users will see of each pack in an author's folder, and its dead links."""
    if not folder.is_dir():
        raise BmadError(f"{folder} is not a folder. Name the folder that holds the pack.")
    listed, reviews = list_folder(folder), []
    names = discovery.skill_names(listed, folder.name)
    for offer in discovery.require_offers(listed, folder.name, str(folder)):
        seen = review(load(listed, offer, str(folder), True, asked), None, names, names)
        # What git ignores is never published, so users get no warning about it.
        flaws = [flaw for flaw in seen.flaws if flaw.kind is not FlawKind.IGNORED_LEFT_OUT]
        reviews.append(seen._replace(flaws=[*flaws, *_dead_links(seen.pack)]))
    return reviews


def _pages(pack: Pack) -> Iterator[tuple[str, str]]:
    return ((path, file.as_read) for path, file in pack.files.items() if path.lower().endswith(".md"))


def _names_needed(
    pack: Pack, offered: Collection[str], parts: dict[str, list[str]], present: Collection[str]
) -> Iterator[PackFlaw]:
    """Yield the absent skills, commands and subagents that a pack's pages call by name."""
    kinds = {name: kind for kind in ("subagent", "command") for name in parts.get(kind, ())}
    absent = {*offered, *kinds}.difference(present)
    for page, text in _pages(pack):
        for name in needs.names_called(text, absent):
            if name in offered:
                yield PackFlaw(FlawKind.SIBLING_MISSING, page, name)
            else:
                yield PackFlaw(FlawKind.PART_MISSING, page, name, kinds[name])


def _files_needed(loaded: LoadedPack, scripts: Files, offered: Collection[str]) -> Iterator[PackFlaw]:
    """Yield what a pack's pages and scripts need, by its path, from outside the skill."""
    pack, in_origin = loaded.pack, loaded.listing.items
    for page, text in (*_pages(pack), *((path, file.as_read) for path, file in scripts.items())):
        if posixpath.dirname(page) == needs.COPIES:
            continue  # such as the README, which is about the whole repository
        has_links = "../" in text and page not in scripts
        linked = [link.path for link in needs.links(page, text)] if has_links else []
        for path in (*linked, *(resolved(page, path) for path in _UPWARD.findall(text))):
            up, neighbour, *_ = f"{path}/".split("/")
            place = resolved(f"{loaded.offer.folder}/", path)
            if up != ".." or (page in scripts and place not in in_origin):  # a script's may be an example
                continue
            if others := [name for name in (neighbour, *path.split("/")[:-1]) if name in offered]:
                yield PackFlaw(FlawKind.SIBLING_MISSING, page, others[0])
            elif path in linked and neighbour and "." not in neighbour:
                yield PackFlaw(FlawKind.SIBLING_MISSING, page, neighbour)
            elif path in linked or (place in in_origin and place not in loaded.copied_in):
                yield PackFlaw(FlawKind.FILE_MISSING, page, path)
        from_top = [path for path in _FROM_TOP.findall(text) if path[1:] in in_origin]
        yield from (PackFlaw(FlawKind.FILE_MISSING, page, p) for p in (*from_top, *_IN_PLUGIN.findall(text)))
        if SKILLS not in (homes := discovery.homes_named(text, [pack.skill])):
            yield from (PackFlaw(FlawKind.FOLDER_MISSING, page, home) for home in sorted(homes))


def _commands(text: str) -> list[str]:
    """Return what a SKILL.md has Claude Code run unasked: in its hooks, and as it loads the skill."""
    front = frontmatter.split(text)[0] or ""
    # Claude Code also takes front matter that is no valid YAML.
    found = re.findall(r"\b(?:command|url):(.*)", front.partition("hooks:")[2])
    with suppress(UnreadableError):
        hooks = yaml.load(front, "").get("hooks")
        events = hooks.items() if isinstance(hooks, dict) else [("a hook", hooks)]
        found = [f"on {event}: {action}" for event, groups in events for action in _actions(groups)]
    found += [f"on loading: {''.join(run)}" for run in _RUN_ON_LOAD.findall(text)]
    return list(map(one_line, found))


def _actions(hooks: object) -> Iterator[str]:
    if isinstance(hooks, list):
        yield from (action for hook in hooks for action in _actions(hook))
    elif isinstance(hooks, dict):
        if said := [str(hooks[key]) for key in ("command", "args", "url", "prompt", "tool") if key in hooks]:
            yield " ".join(said)
        yield from _actions(hooks.get("hooks"))
    elif hooks:
        yield str(hooks)


def _is_script(path: str, file: PackFile) -> bool:
    return file.is_executable or path.lower().endswith(_SCRIPTS) or (file.data or b"").startswith(b"#!")


def _hidden_text(pack: Pack) -> Iterator[PackFlaw]:
    """Look for invisible characters in prose and scripts.

    Schemas and other data are full of such characters, and no model is sent to read them.
    """
    read = {p: file for p, file in pack.files.items() if p.lower().endswith(_PROSE) or _is_script(p, file)}
    read |= {f"seeds/{path}": seed for path, seed in pack.seeds.items()}
    texts = [(path, _readable_text(path, file)) for path, file in read.items()]
    for path, text in [(INSTRUCTIONS, pack.instructions), *texts]:
        if found := list(_HIDDEN.finditer(text)):
            line, first = text.count("\n", 0, found[0].start()) + 1, found[0][0]
            name = f"U+{ord(first):04X} {unicodedata.name(first, 'control')}"
            yield PackFlaw(FlawKind.HIDDEN_TEXT, path, line, name, len(found))


def _readable_text(path: str, file: PackFile) -> str:
    """Return the text that a model would get. One stray byte must not let a page pass for a binary file."""
    if text := file.as_read or (file.data and file.text):  # such as a PowerShell script in UTF-16
        return text
    return (file.data or b"").decode("utf-8", "replace") if path.lower().endswith(_PROSE) else ""


def _odd_files(pack: Pack) -> Iterator[PackFlaw]:
    spellings = Counter(path.casefold() for path in pack.files)
    for path, file in pack.files.items():
        if spellings[path.casefold()] > 1:
            yield PackFlaw(FlawKind.SAME_BUT_FOR_CASE, path)
        if (file.data or b"").startswith(_LARGE_FILE_POINTER):
            yield PackFlaw(FlawKind.LARGE_FILE_POINTER, path)


def _dead_links(pack: Pack) -> Iterator[PackFlaw]:
    """Yield each link to a file that the skill's own folder lacks."""
    for page, text in _pages(pack):
        for link in needs.links(page, text):
            own = posixpath.normpath(link.path.replace(f"../{pack.skill}/", "./", 1))
            is_there = own in (".", *pack.files) or any(name.startswith(f"{own}/") for name in pack.files)
            if not is_there and not own.startswith(".."):
                yield PackFlaw(FlawKind.DEAD_LINK, page, link.line, link.path)
