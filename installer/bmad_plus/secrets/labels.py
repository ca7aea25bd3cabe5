"""Credentials that only a label gives away: `API_KEY=`, `--password`, or the heading of a table's column.

The clearer the label, the less random the value needs to look. Each label costs a bounded amount of work.
"""

import re
from collections.abc import Iterator

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.secrets import values

# Every label holds one of these. A plain search for them spares most texts the patterns.
_HINTS = """pass pwd pw mdp secret token jeton key clé cle auth credential _pat _pw pin
    kennwort contrase senha wachtwoord hasło lösenord парол 密码 密碼 パスワード 비밀번호""".split()
_LABEL = verbose(r"""
    (?P<password> (?i: pass (?: word | wd | [ ]?phrase | code | wort ) | (?<=[ ]de[ ]) passe | kennwort
                     | contrase[ñn]a | \b senha | wachtwoord | hasło | lösenord | пароль
                     | 密[码碼] | パスワード | 비밀번호 ) )
  | (?P<secret>   (?i: secret (?!ar) | token (?!i[sz]) | jeton | credential ) )
  | (?P<short>    (?i: pass | pwd | (?:_|\b) pw | mdp | key | _pat | auth (?:ori[sz]ation)?
                     | \b cl[eé] [f\u0301]? ) | (?<![A-Za-z]) PIN )
    s? (?! [a-zà-ÿ] )  # not passed, keyboard or author
""")
# What turns a short label, which has other meanings too, into a clear one.
_SHORT_PASSWORD = verbose(r"""(?is)
    (?: (?<!proxy) [_-]pass | pwd | pw | mdp | pin | \b (?: user | login ) \w* \W* [:=] .* \b pass ) \Z
""")
_SHORT_SECRET = verbose(
    r"(?i) (?: api | access | secret | private | account | encryption | signing ) [-_ ]? key \Z"
)
# A setting such as JWT_SECRET, whose value people also make up. In prose these words mean other things too.
_SETTING = verbose(r"""
    (?: (?i: [_-]secret | (?: api | secret ) [-_]? key | (?: api | auth | access ) [-_]? token )
      | SECRET | _TOKEN ) \Z
""")
# After `token:` or `pass:`, a word with digits is no prose. A short commit hash may be.
_WORD_WITH_DIGITS = verbose(r"""
    (?! [0-9a-f]{7,12} \Z ) (?= .* \d ) (?= (?: [^A-Za-z]* [A-Za-z] ){3} ) [A-Za-z\d!@\#$%&*]{6,}
""")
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
      | [ ] (?: (?: is | was ) (?: [ ] (?: now | still ) )? | est | ist | es
              | (?: changed | set | reset ) [ ] to | [-–—→] | -> ) :? [ ]
      | (?<=["']) (?P<comma> , )             # define('API_KEY', ...)
      | (?P<opening> [(>] )                  # setToken(...) and <token>
      | (?(remark) (?!) )                 # a bare space, unless what follows is still the label
        (?P<space> [^\S\n] )
        (?! \( | \w{1,20}+ \** [ ]? : | (?: [^\W\d]{1,9}+ [ '’] ){1,4}+ [^\W\d]{0,20}+ \** \s? [:=|]
          | (?i: for | of | on | in | to | pour | du | de | des ) [ ] )
    )
    (?: [^\S\n] | \* ){0,40}+
    (?P<break>                            # the value is on the next line
        (?: [>|]-? )? (?: \s{0,4} ```\w{0,12} )?  # after YAML's >- or a code fence
        \r? \n [\s>]{0,40}+ (?: -[ ] )?
    )?
    (?P<quote> \[? [bru@]? \\? ["'`“‘«]{1,3} [^\S\n]? )?  # an opening quote
    (?! &? (?i: str | string ) [ ]? = )
    (?P<value> [^\s"'`]{1,100}+ )
""")
_VALUE_END = verbose(r"""
    [^!-~] | ["'`] | \\[n"] | \Z  # a space, a quote or an escape
  | </ | \]\(                     # the end of a tag, or of a link's text
  | [&;,] [A-Za-z_]{2,30} =       # the next setting of a URL or of a connection string
""")
_CELLS_VALUE_END = verbose(_VALUE_END.pattern + r"| \|")
_TYPED_END = verbose(_CELLS_VALUE_END.pattern.replace("[^!-~]", r"[\s”’»，。、）]"))
# The rest of a name that still stands for the password itself, as PASSWORD_MIN_LENGTH does not.
_ENVIRONMENT_SUFFIX = verbose(r"""(?i)
    (?: [_.-]? (?: prod (?:uction)? | stag (?:e|ing) | dev | test | local | admin | root | db | old | new
                 | \d++ ) )* \.?
""")
_CLOSING_PUNCTUATION = ".,;:)]}*|\\"
_TABLE_RULE = verbose(r"[ ]*+ \|? [ :]*+ -++ [ :]*+ \| [ :|-]*+ \r?")
_LOOK_BACK, _LOOK_AHEAD = 40, 300
Span = tuple[int, int]


def find(text: str, lowered: str) -> Iterator[Span]:
    """Yield the offsets of each secret. `lowered` is the text in lower case, with the same offsets."""
    hints = (hint for hint in _HINTS if hint in lowered)
    places = {found.start() for hint in hints for found in re.finditer(hint, lowered)}
    labels = [label for place in sorted(places) if (label := _LABEL.match(text, place))]
    covered = 0
    for label in labels:
        if label.start() >= covered and (span := _value_after(text, label)):
            covered = span[1]
            yield span
    if labels and "|" in text:
        yield from _in_columns(text)


def _value_after(text: str, label: re.Match[str]) -> Span | None:
    """Return the span of the secret that follows a label, judged by the test that fits the label."""
    link = _LINK.match(text, label.end())
    if link is None:
        return None
    lead = text[max(label.start() - _LOOK_BACK, 0) : label.end()]  # the label, with the text before it
    start, value_end = link.start("value"), _CELLS_VALUE_END if link["bar"] else _VALUE_END
    value = _trimmed(link["value"], 0, value_end)
    if _is_harmless(lead, link, value):
        return None
    names_a_password = label["password"] or _SHORT_PASSWORD.search(lead)
    names_a_key = label["secret"] or _SHORT_SECRET.search(lead)
    is_option = link["space"] and lead.rpartition(" ")[2].startswith("--")
    is_assigned = bool(link["sign"] or is_option or link["opening"] == ">")

    is_secret = values.is_random
    if is_assigned and not (link["remark"] or link["break"]) and (names_a_password or names_a_key):
        is_secret = values.is_password if names_a_password else values.is_key
    if is_secret(value):
        # Only the start of a long value was judged, but all of it is the secret.
        return start, start + len(_trimmed(text, start, value_end))

    # What is left is a password that a person chose.
    if not _ENVIRONMENT_SUFFIX.fullmatch(link["suffix"]) or link["opening"] == "(" or link["comma"]:
        return None
    if link["sign"] in ("==", "===") or (link["break"] and not link["quote"]):
        is_assigned = False  # a comparison, or a next line that may be a new sentence
    is_clear = names_a_key or label[0].lower() == "pass"
    is_made_up = _SETTING.search(lead) or (is_clear and _WORD_WITH_DIGITS.fullmatch(value))
    if not (names_a_password or (is_assigned and is_made_up)):
        return None
    # Quotes after a bare space more often hold a name, as in: the password `strength` meter.
    is_quoted = bool(link["quote"]) and (is_assigned or not link["space"])
    # In a command, a space ends the value.
    is_one_word = link["sign"] == "=" and link.span("sign") == (link.end("suffix"), start)
    length = _chosen_length(text[start : start + _LOOK_AHEAD], is_quoted, is_assigned, is_one_word)
    return (start, start + length) if length else None


def _chosen_length(text: str, is_quoted: bool, is_assigned: bool, is_one_word: bool = False) -> int:
    """Return the length of the chosen password with which the text begins, or 0."""
    value = _trimmed(text, 0, _TYPED_END)
    return values.password_length(value, "" if is_one_word else text[len(value) :], is_quoted, is_assigned)


def _trimmed(text: str, start: int, value_end: re.Pattern[str]) -> str:
    end = value_end.search(text, start)
    return text[start : end.start() if end else None].rstrip(_CLOSING_PUNCTUATION)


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
    """Yield the secrets in the columns of a table whose headings are labels."""
    labels: list[re.Match[str] | None] = []
    above, line_start = "", 0
    for line in text.split("\n"):
        if "|" not in line:
            labels = []
        elif _TABLE_RULE.fullmatch(line):
            labels = [_label_of(cell.strip(" *`")) for cell in above.split("|")]
        else:
            start = line_start
            for cell, label in zip(line.split("|"), labels, strict=False):
                value = cell.strip(" \t\r*`\"'")
                if label and " " not in value and _is_secret_cell(label, value):
                    value_start = start + cell.index(value)
                    yield value_start, value_start + len(value)
                start += len(cell) + 1
        above = line
        line_start += len(line) + 1


def _label_of(heading: str) -> re.Match[str] | None:
    is_harmless = _HARMLESS_BEFORE.search(heading) or heading.lower().endswith((" id", "commit"))
    return None if is_harmless else _LABEL.search(heading)


def _is_secret_cell(label: re.Match[str], value: str) -> bool:
    if values.is_random(value):
        return True
    ends_in_password = bool(label["password"]) and label.end() == len(label.string)
    return ends_in_password and _chosen_length(value[:_LOOK_AHEAD], is_quoted=False, is_assigned=True) > 0
