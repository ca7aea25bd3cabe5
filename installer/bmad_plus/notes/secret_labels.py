"""Credentials that only a label gives away: `API_KEY=`, `--password`, or the heading of a table's column.

The clearer the label, the less random the value needs to look. Each label costs a bounded amount of work.
"""

import re
from collections.abc import Callable, Iterator

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.notes import secret_values

# Every label holds one of these. A plain search for them spares most texts the patterns.
_HINTS = "pass pwd _pw mdp secret token jeton key clé cle auth credential _pat".split()
_LABEL = verbose(r"""
    (?P<password> (?i: password | passwd | passphrase | passwort | (?<=mot[ ]de[ ]) passe ) )
  | (?P<secret>   (?i: secret (?!ar) | token (?!i[sz]) | jeton | credential ) )
  | (?P<short>    (?i: pass | pwd | _pw | mdp | key | _pat | auth (?:ori[sz]ation)? | \b cl[eé] [f\u0301]? ) )
    s? (?! [a-zà-ÿ] )  # not passed, keyboard or author
""")
# What turns a short label, which has other meanings too, into a clear one.
_SHORT_PASSWORD = verbose(r"(?i) (?: [_-]pass | pwd | _pw | mdp ) \Z")
_SHORT_SECRET = verbose(
    r"(?i) (?: api | access | secret | private | account | encryption | signing ) [-_ ]? key \Z"
)
# Keys that unlock nothing, and facts about a secret.
_HARMLESS_BEFORE = verbose(r"""(?i)
    (?<![a-z])
    (?: public | pub | primary | foreign | partition | sort | cache | idempotency | object | gpg | host )
    [-_ ]? key \Z
  | :\d{12}:secret \Z  # the name of a secret at AWS
""")
_HARMLESS_AFTER = verbose(r"(?i) [-_.]? (?: commit | sha\d* | checksum | fingerprint | digest | arn )")
_COMMIT_TALK = verbose(r"""(?i)
    \b (?: commit | fix | revert | merge | corrig ) [^\n=]* [ ] [a-zé]+ \Z  # Fixed the token
  | [ ] (?: commit | fix | sha | rev ) \Z                                  # Token refresh fix
  | \b auth [ ] [a-z ]+ (?<! key ) (?<! token ) \Z                          # Auth rewrite
""")
_COMMIT_HASH = regex(r"[0-9a-f]{40}")

# All that may stand between a label and its value.
_LINK = verbose(r"""
    (?P<suffix> [\w.-]{0,60}+ )           # the rest of the name, as in DB_PASSWORD_PROD
    (?P<closing> [\\"'`*\]]{0,5}+ )
    (?P<remark>
        [^\S\n] \( [^()\n]{1,40} \)       # (staging)
      | [^\S\n] (?i: (?: for | of | on | in | to | pour | du | de | des ) [ ] | d['’] )
        [\w.'’-]{1,30}+ (?: [ ] [\w.'’-]{1,30}+ ){0,3}?  # for the test server
      | (?: [ ] [\w-]{1,20}+ ){1,2}? (?= \** [^\S\n]? [:=|] )  # Clé API Stripe :
      | :? [ ] &? (?i: str | string ) (?= [ ]? = )      # a type
    )??
    \**+
    (?:
        [^\S\n]{0,40}+ (?P<sign> := | => | \?= | ={1,3} | [:：] )
      | [^\S\n]{0,80}+ (?P<bar> \| )
      | \s{1,40}+ value [ ]? [:=]         # name: API_KEY, then value: on its own
      | [ ] (?: is | est | was | [-–—→] | -> ) :? [ ]
      | (?<=["']) ,                       # define('API_KEY', ...)
      | [(>]                              # setToken(...) and <token>
      | (?(remark) (?!) )                 # a bare space, unless what follows is still the label
        (?P<space> [^\S\n] ) (?! \( | \w{1,20}+ \** [ ]? : )
    )
    (?: [^\S\n] | \* ){0,40}+
    (?P<break>                            # the value is on the next line
        (?: [>|]-? )? (?: \s{0,4} ```\w{0,12} )?  # after YAML's >- or a code fence
        \r? \n [\s>]{0,40}+ (?: -[ ] )?
    )?
    (?: \[? [bru@]? \\? ["'`“‘«]{1,3} [^\S\n]? )?  # an opening quote
    (?= [!-~]{10} )                       # nothing shorter is taken for a secret
    (?P<value> [^\s"'`]{1,100}+ )
""")
_VALUE_END = verbose(r"""
    [^!-~] | ["'`] | \\[n"] | \Z  # a space, a quote or an escape
  | </ | \]\(                     # the end of a tag, or of a link's text
  | [&;,] [A-Za-z_]{2,30} =       # the next setting of a URL or of a connection string
""")
_CELLS_VALUE_END = verbose(_VALUE_END.pattern + r"| \|")
_CLOSING_PUNCTUATION = ".,;:)]}*|\\"
_TABLE_RULE = verbose(r"[ ]*+ \|? [ :]*+ -++ [ :]*+ \| [ :|-]*+ \r?")
_LOOK_BACK = 40

Span = tuple[int, int]


def find(text: str, lowered: str) -> Iterator[Span]:
    labels = list(_labels(text, lowered))
    covered = 0
    for label in labels:
        if label.start() >= covered and (span := _value_after(text, label)):
            covered = span[1]
            yield span
    if labels and "|" in text:
        yield from _in_columns(text)


def _labels(text: str, lowered: str) -> Iterator[re.Match[str]]:
    places = set()
    for hint in _HINTS:
        place = lowered.find(hint)
        while place >= 0:
            places.add(place)
            place = lowered.find(hint, place + 1)
    for place in sorted(places):
        if label := _LABEL.match(text, place):
            yield label


def _value_after(text: str, label: re.Match[str]) -> Span | None:
    link = _LINK.match(text, label.end())
    if link is None:
        return None
    value = _trimmed(link["value"], 0, is_cell=bool(link["bar"]))
    if secret_values.is_plain_word(value):
        return None
    lead = text[max(label.start() - _LOOK_BACK, 0) : label.end()]
    if not _test_for(label, lead, link)(value) or _is_harmless(lead, link, value):
        return None
    # Only the start of a long value was judged, but all of it is the secret.
    start = link.start("value")
    return start, start + len(_trimmed(text, start, is_cell=bool(link["bar"])))


def _trimmed(text: str, start: int, is_cell: bool) -> str:
    end = (_CELLS_VALUE_END if is_cell else _VALUE_END).search(text, start)
    return text[start : end.start() if end else None].rstrip(_CLOSING_PUNCTUATION)


def _test_for(label: re.Match[str], lead: str, link: re.Match[str]) -> Callable[[str], bool]:
    is_option = link["space"] and lead.rpartition(" ")[2].startswith("--")
    is_assignment = (link["sign"] or is_option) and not link["remark"] and not link["break"]
    if not is_assignment:
        return secret_values.is_random
    if label["password"] or _SHORT_PASSWORD.search(lead):
        return secret_values.is_password
    if label["secret"] or _SHORT_SECRET.search(lead):
        return secret_values.is_key
    return secret_values.is_random


def _is_harmless(lead: str, link: re.Match[str], value: str) -> bool:
    after = link["suffix"] or (link["remark"] or "").strip()
    if _HARMLESS_BEFORE.search(lead) or _HARMLESS_AFTER.fullmatch(after):
        return True
    if lead.lower().endswith("key") and after.lower().strip("_-") == "id":
        return True
    # A commit's hash looks like a key. Only the sentence around it tells them apart.
    sentence = lead + (link["remark"] or "")
    return bool(_COMMIT_HASH.fullmatch(value) and _COMMIT_TALK.search(sentence))


def _in_columns(text: str) -> Iterator[Span]:
    """Random values in the columns of a table whose headings are labels."""
    columns: set[int] = set()
    above, start = "", 0
    for line in text.split("\n"):
        if "|" not in line:
            columns = set()
        elif _TABLE_RULE.fullmatch(line):
            columns = {number for number, cell in enumerate(above.split("|")) if _is_heading(cell)}
        elif columns:
            yield from _in_row(line, start, columns)
        above = line
        start += len(line) + 1


def _is_heading(cell: str) -> bool:
    heading = cell.strip(" *`")
    if _HARMLESS_BEFORE.search(heading) or heading.lower().endswith((" id", "commit")):
        return False
    return bool(_LABEL.search(heading))


def _in_row(line: str, start: int, columns: set[int]) -> Iterator[Span]:
    for number, cell in enumerate(line.split("|")):
        value = cell.strip(" \t\r*`\"'")
        if number in columns and " " not in value and secret_values.is_random(value):
            value_start = start + cell.index(value)
            yield value_start, value_start + len(value)
        start += len(cell) + 1
