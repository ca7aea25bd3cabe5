"""Find, mask and refuse likely credentials. A finding names the kind, never the value.

`_SHAPES` lists those that give themselves away, by a vendor's prefix or a place in a URL. The module `labels`
finds those that only a label gives away.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from bmad_plus.base.errors import BmadError
from bmad_plus.secrets import labels, values

_START = r"(?<![A-Za-z0-9]) (?<![A-Za-z0-9_-][_-])"  # of a word
_PRIVATE_KEY = r"""
    -----BEGIN [A-Z ]{1,21} PRIVATE[ ]KEY [A-Z ]{0,6} -----
    (?: [\s>]*+ [A-Za-z-]{4,12} :[ ] [^\n]{1,80}+ ){0,5}+      # headers, such as Proc-Type
    (?: (?: [\s>"'`+,\#] | \\[rn] )*+ [A-Za-z0-9+/=]{16,}+ )++  # without a body it is only a mention
    (?: \s*+ [A-Za-z0-9+/=]{0,15}+ (?: [\s>] | \\[rn] )*+ -----END [A-Z ]{1,41} ----- )?
"""
_URL_PASSWORD = r"""
    :// (?P<user> [^\s:/@]{0,100}+ ) :
    (?! (?P=user) @ )  # postgres:postgres is a default that everyone knows
    (?! \d+ [?\#] )     # a port
    (?P<value> [^\s/]{1,200} ) @ (?! sha256: ) [\w\[]
"""
_USER_OPTION = r"""
    (?<!\S) (?: -u | --user | --proxy-user ) [ =]? ["']?
    (?! (?P<user> \w++ ) : (?: (?P=user) | \d{1,4} ) \b )  # 1000:1000 is a user and a group
    [^\s:"']{0,100}+ : (?P<value> [^\s"'`]++ )
"""
# These letters mean a password to a few programs only: elsewhere -p is a port or a project.
_SHORT_OPTION = r"""
    \b (?: (?: mongo\w{0,8} | sshpass | login ) [ ] [^\n]{0,120}? (?<!\S) -p
         | (?: mysql\w{0,8} | mariadb ) [ ] [^\n]{0,120}? (?<!\S) -p
           (?! [ ] [\w.-]{1,15} (?!\S) )  # a database
         | redis-cli [ ] [^\n]{0,120}? (?<!\S) -a )
    (?! [ ] \d{2,5} \b )  # a port
    [ =]? ["']? (?P<value> [^\s"'`]++ )
"""


class _Shape(NamedTuple):
    kind: str
    hints: str  # the pattern is tried only on a text that has one of these words, in any case
    pattern: str  # verbose; the secret is the group `value`, or else the whole match
    is_secret: Callable[[str], bool] = values.is_filled_in


class LikelySecret(NamedTuple):
    start: int
    end: int
    kind: str


_SHAPES = (
    _Shape("private key", "-----begin", _PRIVATE_KEY, is_secret=bool),
    _Shape("AWS access key", "akia asia", _START + r"(?:AKIA|ASIA) [A-Z0-9]{16} (?![A-Za-z0-9])"),
    _Shape("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ _pat_", _START + r"(?:gh[pousr]|github_pat) _ \w{30,}"),
    _Shape("GitLab token", "glpat- glrt- gldt-", _START + r"gl (?:pat|rt|dt) - [\w-]{20,}"),
    _Shape("Slack token", "xox xapp-", _START + r"(?:xox[abeoprs]|xapp) - [\w-]{16,}"),
    _Shape("Slack webhook", "hooks.slack", r"hooks\.slack\.com/services/ (?P<value> [\w/]{24,} )"),
    _Shape(
        "Stripe key",
        "k_live_ k_test_ whsec_",
        _START + r"(?: [sr]k_live | [sr]k_test | whsec ) _ [A-Za-z0-9]{16,}",
    ),
    _Shape("API key", "sk-", _START + r"sk- (?= [\w-]{0,80}? [A-Za-z0-9]{16} ) [\w-]{20,}"),
    _Shape("Google key", "aiza gocspx- ya29.", _START + r"(?: AIza | GOCSPX- | ya29\. ) [\w-]{24,}"),
    _Shape("Discord webhook", "/api/webhooks/", r"/api/webhooks/ \d{16,20} / (?P<value> [\w-]{40,} )"),
    _Shape("Telegram token", ":aa", r"(?<!\d) \d{8,10} :AA [\w-]{30,}"),
    _Shape(
        "service token",
        "hvs. _v1_ shpat_ dckr_ gsk_ age-secret",
        _START + r"(?: hvs\. | do[opr]_v1_ | shpat_ | dckr_pat_ | gsk_ | AGE-SECRET-KEY- ) [\w-]{24,}",
    ),
    _Shape(
        "authorization header",
        "authorization:",
        r"(?i: authorization: [ ] (?:basic|token) ) [ ] (?P<value> [\w+/-]{16,} =* )",
        values.is_key,
    ),
    _Shape(
        "package or model hub token",
        "npm_ pypi- hf_",
        _START + r"(?: (?:npm|hf) _ [A-Za-z0-9]{30,} | pypi-Ag [\w-]{30,} )",
    ),
    _Shape("SendGrid key", "sg.", _START + r"SG \. [\w-]{20,}+ \. [\w-]{20,}"),
    _Shape("JSON web token", "eyj", _START + r"eyJ [\w-]{8,}+ \. eyJ [\w-]{8,}+ \. [\w-]{8,}"),
    _Shape("password in a URL", "://", _URL_PASSWORD),
    _Shape("bearer token", "bearer", r"(?i:bearer) [ ] (?P<value> [\w.~+/-]{16,} =* )", values.is_key),
    _Shape("password or key", "curl --user --proxy-user", _USER_OPTION, values.is_typed_password),
    _Shape(
        "password or key",
        "mysql mariadb mongo sshpass login redis-cli",
        _SHORT_OPTION,
        values.is_typed_password,
    ),
)


def find(text: str) -> list[LikelySecret]:
    """Return the likely secrets in the order of the text. Findings that overlap become one."""
    found: list[LikelySecret] = []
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


def refuse(text: str, allowed: bool) -> None:
    if not allowed and (found := find(text)):
        raise refusal(found[0].kind)


def refusal(kind: str) -> BmadError:
    return BmadError(
        f"The text holds a likely secret ({kind}), so nothing was written. "
        "Say where the secret is kept instead, or pass --allow-secret if it is not one."
    )


def _matches(text: str) -> Iterator[LikelySecret]:
    # Offsets must hold in both texts, and this is the one letter whose lower case is longer.
    lowered = text.replace("İ", "I").lower()
    for shape in _SHAPES:
        if any(hint in lowered for hint in shape.hints.split()):
            for found in re.finditer(shape.pattern, text, re.VERBOSE):
                group = "value" if "value" in found.re.groupindex else 0
                if shape.is_secret(found[group]):
                    yield LikelySecret(*found.span(group), shape.kind)
    for start, end in labels.find(text, lowered):
        yield LikelySecret(start, end, "password or key")
