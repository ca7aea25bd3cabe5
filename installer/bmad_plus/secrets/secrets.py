"""Find, mask and refuse likely credentials. A finding names the kind, never the value.

`_SHAPES` lists those that give themselves away, by a vendor's prefix or a place in a URL. The module `labels`
finds those that only a label gives away.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from bmad_plus.base.errors import BmadError
from bmad_plus.secrets import labels, values

_WORD_START = r"(?<![A-Za-z0-9]) (?<![A-Za-z0-9_-][_-])"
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


def _is_filled_in(value: str) -> bool:
    return not values.is_placeholder(value)


class SecretShape(NamedTuple):
    kind: str
    hints: str  # one of these words must occur, which spares most texts the compiling and the search
    pattern: str  # verbose; the secret is the group `value`, or else the whole match
    is_secret: Callable[[str], bool] = _is_filled_in


class LikelySecret(NamedTuple):
    start: int
    end: int
    kind: str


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


def _is_password(value: str) -> bool:
    return values.is_password(value) or bool(
        values.password_length(value, "", is_quoted=False, is_assigned=True)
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


_SHAPES = (
    SecretShape("private key", "-----begin", _PRIVATE_KEY, is_secret=bool),
    SecretShape("AWS access key", "akia asia", _WORD_START + r"(?:AKIA|ASIA) [A-Z0-9]{16} (?![A-Za-z0-9])"),
    SecretShape(
        "GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ _pat_", _WORD_START + r"(?:gh[pousr]|github_pat) _ \w{30,}"
    ),
    SecretShape("GitLab token", "glpat- glrt- gldt-", _WORD_START + r"gl (?:pat|rt|dt) - [\w-]{20,}"),
    SecretShape("Slack token", "xox xapp-", _WORD_START + r"(?:xox[abeoprs]|xapp) - [\w-]{16,}"),
    SecretShape("Slack webhook", "hooks.slack", r"hooks\.slack\.com/services/ (?P<value> [\w/]{24,} )"),
    SecretShape(
        "Stripe key",
        "k_live_ k_test_ whsec_",
        _WORD_START + r"(?: [sr]k_live | [sr]k_test | whsec ) _ [A-Za-z0-9]{16,}",
    ),
    SecretShape("API key", "sk-", _WORD_START + r"sk- (?= [\w-]{0,80}? [A-Za-z0-9]{16} ) [\w-]{20,}"),
    SecretShape(
        "Google key", "aiza gocspx- ya29.", _WORD_START + r"(?: AIza | GOCSPX- | ya29\. ) [\w-]{24,}"
    ),
    SecretShape("Discord webhook", "/api/webhooks/", r"/api/webhooks/ \d{16,20} / (?P<value> [\w-]{40,} )"),
    SecretShape("Telegram token", ":aa", r"(?<!\d) \d{8,10} :AA [\w-]{30,}"),
    SecretShape(
        "service token",
        "hvs. _v1_ shpat_ dckr_ gsk_ age-secret",
        _WORD_START + r"(?: hvs\. | do[opr]_v1_ | shpat_ | dckr_pat_ | gsk_ | AGE-SECRET-KEY- ) [\w-]{24,}",
    ),
    SecretShape(
        "authorization header",
        "authorization:",
        r"(?i: authorization: [ ] (?:basic|token) ) [ ] (?P<value> [\w+/-]{16,} =* )",
        values.is_key,
    ),
    SecretShape(
        "package or model hub token",
        "npm_ pypi- hf_",
        _WORD_START + r"(?: (?:npm|hf) _ [A-Za-z0-9]{30,} | pypi-Ag [\w-]{30,} )",
    ),
    SecretShape("SendGrid key", "sg.", _WORD_START + r"SG \. [\w-]{20,}+ \. [\w-]{20,}"),
    SecretShape("JSON web token", "eyj", _WORD_START + r"eyJ [\w-]{8,}+ \. eyJ [\w-]{8,}+ \. [\w-]{8,}"),
    SecretShape("password in a URL", "://", _URL_PASSWORD),
    SecretShape("bearer token", "bearer", r"(?i:bearer) [ ] (?P<value> [\w.~+/-]{16,} =* )", values.is_key),
    SecretShape("password or key", "curl --user --proxy-user", _USER_OPTION, _is_password),
    SecretShape(
        "password or key",
        "mysql mariadb mongo sshpass login redis-cli",
        _SHORT_OPTION,
        _is_password,
    ),
)
