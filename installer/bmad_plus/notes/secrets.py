"""Spot likely credentials by their shape. A finding names the kind, never the value."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bmad_plus.errors import BmadError
from bmad_plus.notes.entry import Entry
from bmad_plus.text import shorten

_START = r"(?<![A-Za-z0-9])(?<![A-Za-z0-9_-][_-])"
# Kind, words of which one must occur (a cheap test that spares most texts the pattern), and pattern.
_SHAPES = (
    (
        "private key",
        ("private key",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
        r"(?:\s*+[A-Za-z-]{4,12}: [\w,-]++|(?:\s|>|\\n)*+[A-Za-z0-9+/=]{16,}+)*+"
        r"(?:\s*+[A-Za-z0-9+/=]{0,15}+(?:\s|>|\\n)*+-----END [A-Z ]{0,40}-----)?",
    ),
    ("AWS access key", ("akia", "asia"), _START + r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])"),
    (
        "GitHub token",
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "_pat_"),
        _START + r"(?:gh[pousr]|github_pat)_\w{30,}",
    ),
    ("GitLab token", ("glpat-", "glrt-", "gldt-"), _START + r"gl(?:pat|rt|dt)-[\w-]{20,}"),
    ("Slack token", ("xox", "xapp-"), _START + r"(?:xox[abeoprs]|xapp)-[\w-]{16,}"),
    ("Slack webhook", ("hooks.slack",), r"hooks\.slack\.com/services/(?P<value>[\w/]{24,})"),
    (
        "Stripe key",
        ("k_live_", "k_test_", "whsec_"),
        _START + r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    ),
    ("API key", ("sk-",), _START + r"sk-(?=[\w-]{0,80}?[A-Za-z0-9]{16})[\w-]{20,}"),
    ("Google key", ("aiza", "gocspx-", "ya29."), _START + r"(?:AIza|GOCSPX-|ya29\.)[\w-]{24,}"),
    ("Discord webhook", ("/api/webhooks/",), r"/api/webhooks/\d{16,20}/(?P<value>[\w-]{40,})"),
    ("Telegram token", (":aa",), r"(?<!\d)\d{8,10}:AA[\w-]{30,}"),
    (
        "service token",
        ("hvs.", "_v1_", "shpat_", "dckr_", "gsk_", "age-secret"),
        _START + r"(?:hvs\.|do[opr]_v1_|shpat_|dckr_pat_|gsk_|AGE-SECRET-KEY-)[\w-]{24,}",
    ),
    (
        "authorization header",
        ("authorization",),
        r"(?i:authorization: (?:basic|token)) (?P<value>[\w+/]{16,}=*)",
    ),
    (
        "package or model hub token",
        ("npm_", "pypi-", "hf_"),
        _START + r"(?:(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-Ag[\w-]{30,})",
    ),
    ("SendGrid key", ("sg.",), _START + r"SG\.[\w-]{20,}+\.[\w-]{20,}"),
    ("JSON web token", ("eyj",), _START + r"eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}"),
    (
        "password in a URL",
        ("://",),
        r"://[^\s:/@]{0,100}+:(?P<value>(?!\d+[?#])[^\s/]{1,200})@(?!sha256:)[\w\[]",
    ),
    ("bearer token", ("bearer ",), r"(?i:bearer) (?P<value>(?=[\w.~+/-]{0,80}\d)[\w.~+/-]{24,}=*)"),
)
_HINTS = [(hint, (kind, pattern)) for kind, hints, pattern in _SHAPES for hint in hints]
# A random-looking value counts only after such a label. The value is rarer, so it is looked for first.
_ASSIGNED = (
    r"[:=][ *]{0,20}+[\"'`]?(?P<value>(?=[^\s\"'`]{0,40}\d)(?=[^\s\"'`]{0,40}[A-Za-z])(?![/~.])"
    r"[A-Za-z0-9+/_!@#$%^&*=~.?-]{10,500}+)(?![(\[]|://)"
)
_LABEL = (
    r"(?i)(?:(?P<password>password|passwd|_pass|pwd|mot de passe)|secret|token"
    r"|(?:api|access|secret|private|account)[-_ ]?key(?:_base)?)[\"'`*]{0,2} *$"
)
_STAND_IN = (
    r"(?i)[$<{\[].*|%\w+%|\*+|x+|\.+|…|pass(?:word|wd)?|pwd|secret|token"
    r"|(?:your|example)[-_].*|.*x{8}.*|(?-i:[A-Z]+(?:_[A-Z0-9]{1,16})+|my[-_][a-z_-]+)"
)


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


def _matches(text: str) -> Iterator[Secret]:
    lowered = text.lower()
    for kind, pattern in dict.fromkeys([shape for hint, shape in _HINTS if hint in lowered]):
        for found in re.finditer(pattern, text):
            group = "value" if "value" in found.re.groupindex else 0
            if kind == "private key" or not re.fullmatch(_STAND_IN, found[group]):
                yield Secret(found.start(group), found.end(group), kind)
    for found in re.finditer(_ASSIGNED, text):
        label = re.search(_LABEL, text[max(found.start() - 40, 0) : found.start()])
        value = found["value"].rstrip(".")
        if label and not re.fullmatch(_STAND_IN, value) and not _is_a_name(value, bool(label["password"])):
            yield Secret(found.start("value"), found.start("value") + len(value), "password or key")


def _is_a_name(value: str, is_password: bool) -> bool:
    """As oauth2_access_token is. People make passwords of words too, so those must look more like code."""
    letters, digits = re.findall("[A-Z]*[a-z]+|[A-Z]+", value), re.findall(r"\d+", value)
    if not re.fullmatch(r"[a-z\d]+(?:[_.-][a-z\d]+)+" if is_password else r"[\w.-]+", value):
        return False
    return len(letters) > 1 and len("".join(digits)) <= 3 and len("".join(letters)) >= 2.5 * len(letters)


def find(text: str) -> list[Secret]:
    found: list[Secret] = []
    for secret in sorted(_matches(text), key=lambda secret: secret.start):
        if found and secret.start < found[-1].end:
            found[-1] = found[-1]._replace(end=max(secret.end, found[-1].end))
        else:
            found.append(secret)
    return found


def mask(text: str) -> str:
    pieces, place = [], 0
    for secret in find(text):
        pieces += [text[place : secret.start], f"[masked {secret.kind}]"]
        place = secret.end
    return "".join([*pieces, text[place:]])


def masked(entry: Entry) -> Entry:
    if (text := mask(entry.text)) == entry.text:
        return entry
    # A title may be cut short, and a cut secret has lost its shape.
    title = shorten(text.lstrip("#-*+| ").partition("\n")[0], 180)
    is_clean = entry.ref in text and entry.title in text
    return entry._replace(text=text) if is_clean else entry._replace(text=text, ref=title, title=title)


def refuse(text: str, allowed: bool) -> None:
    if not allowed and (found := find(text)):
        raise BmadError(
            f"The text holds a likely secret ({found[0].kind}), so nothing was written. "
            "Say where the secret is kept instead, or pass --allow-secret if it is not one."
        )
