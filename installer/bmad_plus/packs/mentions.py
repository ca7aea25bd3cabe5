"""What a skill's pages point to: its own files, and other skills."""

import posixpath
import re
from collections.abc import Collection, Iterator

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.formats.markdown import CODE, scan
from bmad_plus.packs.pack import Pack

_LINK = verbose(r"""
    (?: \]\( | ^\ {0,3}\[[^\]^]+\]:\ )\ *     # inline, or a definition
    (?: <(?P<bracketed>[^<>]+)> | (?P<bare>[^\s()<>]+) )
    """)
_NOT_A_FILE = regex(r"[A-Za-z][\w+.-]*:|[/#~$]|.*\{")
_CODE_SPAN = regex("`[^`]*`")
_UPWARD = regex(r"\.\./(?<![\w./]\.\./)(?:\.\./)*+[\w.-]+")
_BY_PLUGIN = regex(r":(?<=[a-z]:)([a-z0-9][a-z0-9-]+)")  # as in `plugin:skill`


def _pages(pack: Pack) -> Iterator[tuple[str, str]]:
    return ((path, file.text or "") for path, file in pack.files.items() if path.lower().endswith(".md"))


def _resolved(page: str, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), target))


def _links(page: str, text: str) -> Iterator[tuple[int, str]]:
    from urllib.parse import unquote

    markdown = scan(text)
    for number, (line, kind) in enumerate(zip(markdown.lines, markdown.kinds, strict=True), 1):
        for link in () if kind == CODE else _LINK.finditer(_CODE_SPAN.sub("", line)):
            target = link["bracketed"] or link["bare"]
            if not _NOT_A_FILE.match(target):
                yield number, _resolved(page, unquote(re.split("[#?]", target)[0]))


def dead_links(pack: Pack) -> Iterator[tuple[str, int, str]]:
    """Each with its page and line. A link to another skill is left to `siblings`."""
    for page, text in _pages(pack):
        for line, path in _links(page, text):
            own = posixpath.normpath(path.replace(f"../{pack.skill}/", "./", 1))
            is_there = own in (".", *pack.files) or any(name.startswith(f"{own}/") for name in pack.files)
            if not is_there and _sibling_in(own) is None:
                yield page, line, path


def _sibling_in(path: str) -> str | None:
    parts = path.split("/")
    return parts[1] if len(parts) > 1 and parts[0] == ".." and "." not in parts[1] else None


def siblings(pack: Pack, offered: Collection[str]) -> dict[str, str]:
    """The other skills that it links to or, if the source has them, names; each with a page that does."""
    found: dict[str, str] = {}
    for page, text in _pages(pack):
        names = [name for name in _BY_PLUGIN.findall(text) if name in offered]
        written = [name for path in _UPWARD.findall(text) if (name := _sibling_in(_resolved(page, path)))]
        names += [name for name in written if name in offered]
        if any(name not in offered for name in written):  # then only a real link counts
            names += [name for _, path in _links(page, text) if (name := _sibling_in(path))]
        for name in names:
            found.setdefault(name, page)
    found.pop(pack.skill, None)
    return found
