"""Find what a skill needs from outside its folder. Linked files are brought along, and the rest is named."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.formats import frontmatter
from bmad_plus.formats.markdown import CODE, scan
from bmad_plus.packs import discovery
from bmad_plus.packs.listing import MOST_BYTES, FolderFiles, OriginListing, is_plain_path, resolved
from bmad_plus.packs.pack import ENTRY, PackFile

COPIES = "_repository"  # the folder in a skill for the files that its pages link to
_MOST_COPIES = 200
_LINK = verbose(r"""
    `[^`]*` |                                  # code, which links to nothing
    (?: \]\( | ^\ {0,3}\[[^\]^]+\]:\ )\ *     # inline, or a definition
    (?: <(?P<bracketed>[^<>#?]+)[^<>]*> | (?P<bare>[^\s()<>#?]+) )
    """)
_NOT_A_FILE = regex(r"[A-Za-z][\w+.-]*:|[/~$]|.*\{")
_NAME = r"[a-z0-9]+(?:-[a-z0-9]+)*+"
_CALL = verbose(rf"""
    # plugin:x, /x, $x and skills/x
    (?: [a-z]: | (?<![^\s`*"'(\[])[/$@] | \b(?:skills|agents|commands)/ )({_NAME})(?![\w-])
    # use `x`, and Skill(x)
    | \b(?i:skills?|sub-?agent\w*|agent|use|run|invoke|load|call)[ :=*(]*[`*"'(]({_NAME})[`*"')]
    # use x-y, and `x-y`: a name with a hyphen is seldom a plain word
    | (?: \b(?i:skills?|use|run|invoke|load|call)[ :]+ | [`*] )([a-z0-9]+-{_NAME})
    """)
_KIND = r"""[`*"'\]]*-(?:skill|sub-?agent|agent|command)\b"""  # after a name, once spaces are hyphens
_DECLARED = regex(r"(?im)^( *)[\w-]*(?:requir|depend|skills|needs|agent)[\w-]*:(.*(?:\n\1[ -].*)*)")
# Each kind of a plugin's parts, with its key in the plugin's manifest and its usual places.
_PARTS = {
    "command": ("commands", "commands"),
    "subagent": ("agents", "agents"),
    "hook": ("hooks", "hooks/hooks.json"),
    "server": ("mcpServers lspServers", ".mcp.json .lsp.json"),
    "script": ("", "bin scripts"),
}


class Link(NamedTuple):
    line: int
    span: tuple[int, int]  # of the path, in the line
    path: str  # from the folder from which the page's own path is given


def links(page: str, text: str) -> Iterator[Link]:
    """Yield each link from a Markdown page to a file."""
    markdown = scan(text)
    for number, (line, kind) in enumerate(zip(markdown.lines, markdown.kinds, strict=True), 1):
        for link in () if kind == CODE else _LINK.finditer(line):
            if (form := link.lastgroup) and not _NOT_A_FILE.match(link[form]):
                yield Link(number, link.span(form), resolved(page, unquote(link[form])))


def names_called(text: str, names: Collection[str]) -> list[str]:
    """Return those of the names that a page uses as it would that of a skill, a command or a subagent."""
    spelled = "-".join(text.lower().split()) if names else ""  # as in "the Writing Plans skill"
    present = {name for name in names if name in spelled}
    if not present:
        return []  # the patterns are slow
    declared = " ".join(value for _, value in _DECLARED.findall(frontmatter.split(text)[0] or ""))
    called = (*re.findall(_NAME, declared), *map("".join, _CALL.findall(text)))
    titled = [name for name in sorted(present) if re.search(rf"(?<!\w){re.escape(name)}{_KIND}", spelled)]
    return [name for name in (*called, *titled) if name in present]


def with_linked_files(origin: OriginListing, folder: str, found: FolderFiles) -> FolderFiles:
    """Add the files of the origin that a skill's pages link to, and point each link at what is installed."""
    files, originals = dict(found.files), dict[str, str | None]()
    copies: dict[str, str] = {}  # the path in the origin, by the path in the skill
    pending = [path for path in files if path.lower().endswith(".md")]
    for page in pending:  # grows, since a copied page may link to others
        original = files[page].data or b""
        if not (page in copies or b"../" in original):
            continue
        text = original.decode("utf-8", "surrogateescape")  # all but the links must stay byte for byte
        source, lines = copies.get(page, posixpath.join(folder, page)), list(scan(text).lines)
        for link in reversed(list(links(source, text))):
            if link.path.startswith("../") and origin.prefix and (whole := origin.whole()):
                return with_linked_files(whole, posixpath.join(origin.prefix, folder).strip("/"), found)
            place = _place_of(origin, folder, link.path)
            if place == f"{COPIES}/{link.path}":
                new = [path for path in _files_to_copy(origin, link.path) if f"{COPIES}/{path}" not in files]
                sizes = [origin.items[path].size for path in (*copies.values(), *new)]
                if len(sizes) > _MOST_COPIES or sum(sizes) > MOST_BYTES // 2:
                    continue
                for path, data in zip(new, origin.read(new), strict=True):
                    files[f"{COPIES}/{path}"] = PackFile(data, origin.items[path].is_executable)
                    copies[f"{COPIES}/{path}"] = path
                # A page at the top, such as the README, links to everything.
                pending += [f"{COPIES}/{path}" for path in new if path.endswith(".md") and "/" in path]
            if place and place != resolved(page, posixpath.relpath(f"/{link.path}", f"/{source}/..")):
                (start, end), line = link.span, lines[link.line - 1]
                target = quote(posixpath.relpath(f"/skill/{place}", f"/skill/{page}/.."))
                lines[link.line - 1] = line[:start] + target + line[end:]
        if (changed := "".join(lines)) != text:
            originals[page] = original.decode("utf-8", "replace")
            files[page] = files[page]._replace(data=changed.encode("utf-8", "surrogateescape"))
    sources = originals | found.sources | dict.fromkeys(copies)
    copied_in = sorted({*found.copied_in, *copies.values()})
    return FolderFiles(dict(sorted(files.items())), sources, found.left_out, copied_in)


def plugin_of(origin: OriginListing, folder: str) -> discovery.Plugin | None:
    """Return the plugin that a skill is part of."""
    listed = {plugin.root: plugin for plugin in origin.remembered(discovery.plugins)}
    for root in (folder, *reversed(discovery.enclosing_folders(folder))):
        if root in listed or origin.has_file(posixpath.join(root, discovery.PLUGIN_FILE)):
            return listed.get(root) or discovery.Plugin(root, discovery.manifest_at(origin, root))
    return None


def parts_of(origin: OriginListing, plugin: discovery.Plugin) -> dict[str, list[str]]:
    """Return the names of a plugin's commands, subagents, hooks, servers and scripts, by kind."""
    parts = {}
    for kind, (keys, usual) in _PARTS.items():
        places, names = usual.split(), []
        for value in map(plugin.manifest.get, keys.split()):
            given = value if isinstance(value, list) else [value]
            places += [place for place in given if isinstance(place, str)]
            names += [str(name) for table in given if isinstance(table, Mapping) for name in table]
        paths = [p for at in places for p in _files_at(origin, resolved(f"{plugin.root}/", at).lstrip("/"))]
        if kind in ("command", "subagent"):
            paths = [path.removesuffix(".md") for path in paths if path.endswith(".md")]
        parts[kind] = list(dict.fromkeys([*names, *map(posixpath.basename, paths)]))
    return {kind: names for kind, names in parts.items() if names}


def _files_at(origin: OriginListing, path: str) -> list[str]:
    found = [path, *origin.items.below(path)] if path else []
    return [path for path in found if origin.has_file(path)]


def _files_to_copy(origin: OriginListing, path: str) -> list[str]:
    return [path for path in _files_at(origin, path) if is_plain_path(path) and origin.is_public(path)]


def _place_of(origin: OriginListing, folder: str, path: str) -> str:
    """Return where a path of the origin is once installed, from the skill's folder. Nothing if nowhere."""
    if not folder or f"{path}/".startswith(f"{folder}/"):
        return posixpath.relpath(f"/{path}", f"/{folder}") if not path.startswith("..") else ""
    for above in (*discovery.enclosing_folders(path)[1:], path):
        if other := discovery.offer_at(origin, above, ""):
            return f"../{other.name}{path.removeprefix(above)}"
    inside = _files_to_copy(origin, path)
    has_skills = any(posixpath.basename(file) == ENTRY for file in inside)
    return f"{COPIES}/{path}" if inside and not has_skills else ""
