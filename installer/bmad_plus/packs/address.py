"""Parse the address of a pack's origin: a folder, a git URL, `owner/repo` or a GitHub page."""

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from bmad_plus.base import paths
from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import inline

_PROTOCOLS = ("https", "http", "ssh", "git", "file")
_GITHUB = "https://github.com"
_URL = verbose(r"""
    (?P<scheme>[A-Za-z][\w+.-]*)://
    (?:(?P<user>[^/]*)@)?    # may hold a token
    (?P<host>[^/?]*)
    (?P<path>[^?]*)
    (?:\?.*)?                # and so may a query
    """)
_SCP_LIKE = regex(r"(?:\w[\w.-]*@)?\w[\w.-]+:(?![:\\-]|//)[^@\s]+")
_SHORTHAND = regex(r"(?:github\.com/)?(?P<repository>[A-Za-z0-9][\w-]*/[\w.-]+)(?P<path>(?:/[^/]+)*)/?")
_GITHUB_PAGE = regex(r"https?://(?:www\.)?github\.com/(?P<repository>[^/]+/[^/]+)/(?:tree|blob)/(?P<rest>.+)")
_REF = regex(r"(?![-+/])(?!.*\.\.)[^\s~^:?*\[\\]+")
_CREDENTIALS = regex(r"(?<=://)[^/\s]*@|\?[^\s'\"]+")


class Address(NamedTuple):
    location: str  # a URL without its credentials, or an absolute path
    is_local: bool = False
    ref: str = ""
    path: str = ""  # where to look, inside the repository
    ref_and_path: str = ""  # a GitHub page's URL joins them, and a ref may hold slashes too
    private_url: str = ""  # the URL as typed, with any credentials: only git may see it

    @property
    def name(self) -> str:
        return re.split(r"[/\\:]", self.location.rstrip("/"))[-1].removesuffix(".git").removesuffix(".bundle")

    @property
    def has_password(self) -> bool:
        url = _URL.fullmatch(self.private_url)
        return url is not None and ":" in (url["user"] or "")

    @property
    def is_on_this_machine(self) -> bool:
        return self.is_local or self.location.startswith("file://")


def without_credentials(text: str) -> str:
    return _CREDENTIALS.sub("", text)


def is_same(first: str, second: str) -> bool:
    return first.rstrip("/").removesuffix(".git") == second.rstrip("/").removesuffix(".git")


def is_full_ref(ref: str) -> bool:
    return ref == "HEAD" or ref.startswith("refs/")


def check_ref(ref: str) -> str:
    if ref and not (ref.isprintable() and _REF.fullmatch(ref)):
        raise BmadError(f"'{inline(ref)}' is not the name of a branch, a tag or a commit.")
    return ref


def parse(origin: str, ref: str | None = None) -> Address:
    """Parse what the user typed. A ref may follow a `#`, or be given apart."""
    named, fragment = origin, ""
    if not os.path.exists(os.path.expanduser(origin)) and "#" in origin:
        named, _, fragment = origin.rpartition("#")
    if ref and fragment and ref != fragment:
        raise BmadError(f"The source names '{inline(fragment)}', and --ref '{inline(ref)}'. Give only one.")
    place = os.path.expanduser(named)
    if named and os.path.exists(place):
        real = paths.real(Path(place))
        is_entry_file = real.name in ("SKILL.md", "copier.yml") and real.is_file()
        address = Address(str(real.parent if is_entry_file else real), is_local=True)
    else:
        address = _on_github(named) or _in_file_url(named) or remote(named)
    return address._replace(ref=check_ref(ref or fragment or address.ref))


def remote(origin: str) -> Address:
    """Parse a URL or `host:path`. Only these shapes reach git, so no origin is an option or a command."""
    shown = inline(without_credentials(origin))
    url = _URL.fullmatch(origin) if origin.isprintable() else None
    if url is None:
        if origin.isprintable() and _SCP_LIKE.fullmatch(origin):
            return Address(origin)
        raise BmadError(f"'{shown}' is not a folder, a git URL or owner/repo. Check the source.")
    scheme, login = url["scheme"].lower(), (url["user"] or "").partition(":")[0]
    if scheme not in _PROTOCOLS or url["host"].startswith("-") or login.startswith("-"):
        raise BmadError(
            f"'{shown}' is not a URL that packs come from. Use {', '.join(_PROTOCOLS)} or a folder."
        )
    user = f"{login}@" if login and scheme == "ssh" else ""
    return Address(f"{scheme}://{user}{url['host']}{url['path']}", private_url=origin)


def _in_file_url(origin: str) -> Address | None:
    """Parse a `file://` URL as its folder's latest commit. A record can then hold a relative path."""
    url = _URL.fullmatch(origin)
    if url is None or url["scheme"].lower() != "file":
        return None
    from urllib.request import url2pathname  # slow to load

    path = url2pathname(url["host"] + url["path"] if url["host"].endswith(":") else url["path"])
    place = next(filter(os.path.exists, (path, f"{path.rstrip('/')}.git")), None)  # as git looks for it
    return Address(os.path.realpath(place), True, "HEAD", private_url=origin) if place else None


def _on_github(origin: str) -> Address | None:
    if origin.startswith("github.com/") and re.search("/(?:tree|blob)/", origin):
        origin = f"https://{origin}"
    if page := _GITHUB_PAGE.fullmatch(without_credentials(origin)):
        rest = unquote(page["rest"]).removesuffix("/SKILL.md").strip("/")
        private = re.split("/(?:tree|blob)/", origin)[0] if "@" in origin else ""
        return Address(f"{_GITHUB}/{page['repository']}", ref_and_path=rest, private_url=private)
    if short := _SHORTHAND.fullmatch(origin):
        return Address(f"{_GITHUB}/{short['repository']}", path=short["path"].strip("/"))
    return None
