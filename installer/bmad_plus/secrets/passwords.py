"""Tell a password that a person chose, which may be short or made of words, from prose and from a name."""

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import fold
from bmad_plus.language.words import STOP_WORDS
from bmad_plus.secrets import values

_SHORTEST, _SHORTEST_IN_A_SENTENCE = 4, 6
_WORDS_OF_A_PASSPHRASE = 4
# What the names of variables, types, secret stores and algorithms are made of.
_NAME_WORDS = frozenset(
    """password passwd pass pwd pw secret token key auth env config settings db str string text varchar char
    bytes bool boolean int integer number field input value var variable hash get name id file prod staging
    keychain keyring keepass bitwarden lastpass dashlane doppler manager ldap kerberos sso otp totp bearer
    basic plaintext placeholder pgpassword passe self args txt json yaml yml md pem gpg kdbx
    user username""".split()
)
# What people say about a password, beside the words that have the endings of _INFLECTED.
_REMARKS = frozenset(
    """none null nil true false yes empty blank unset unknown todo tbd fixme optional mandatory default
    same see ask use set reset change changeme example sample dummy fake random strong weak long short
    valid invalid wrong correct incorrect bad good okay fine done works fails broken kept sent lost
    hidden chosen given forgot forgotten min max minimum maximum chars characters length flag option
    argument prompt never always only per one new old current private secure plain unique manual auto
    daily weekly monthly yearly above below here elsewhere expires rotate policy rules error ok
    sensitive confidential aucun aucune vide voir requis obligatoire facultatif inconnu oublie inchange
    chiffre hache masque stocke genere modifie demander identique caracteres keins keines leer siehe
    erforderlich unbekannt geandert im der das und wird ist nicht ver ninguna requerida obligatoria
    nenhuma obrigatoria nessuna vedi см нет обязателен
    side level""".split()
)
_INFLECTED = regex(r"\w{2,}(?:[^e]ed|ing|tion|able|less)")
_WORD = regex(r"[A-Z]+(?![^\W\dA-Z_])|[^\W\d_][^\W\dA-Z_]*")
_NO_PASSWORD = verbose(r"""
    [&*!:@]? [A-Za-z_][\w.]* [(\[<] .*            # a call or a type, as in Optional[str]
  | [~<>=≥]{0,2} \d{1,3} (?: [+%/.–-] .* | [a-z]{0,5} )  # an amount: 8-64, 12+, 90days
  | -- .* | !+[a-z]+ | [&:@][a-z_]+ | [A-Za-z]+ \? | \#\d+ | v\d[\d.]*  # an option, a tag, a version
  | (?: // | [(%] [a-z] ) .* | [a-z_]+ = .* | 0x.* | (?: HTTP | [A-Z]{2,10}- ) \d{1,6}  # code, a ticket
  | (?i: 1password .* | [2m]fa .* | i18n )
  | [\w.-]+ (?: / [\w.-]* )+ | \.[a-z.]+ | [\w.+-]{2,} @ [a-z-]{3,} (?: \.[a-z]+ )+  # a path, an address
  | [A-Za-z_][\w.]* (?: \?\. | :: | -> ) [A-Za-z_] .* | String! | e\.g | i\.e
  | [\W_]* | .* (?: \.\.\. | … | \*\*\* | [\u0e00-\ud7af] ) .*   # hidden, or in a script without spaces
  | (?i: x+ )
""")
_JOINED_WORDS = regex(r"[^\W_]+(?:[-_.'’][^\W_]+)*")
_VARIABLE = regex(r"[a-z]+(?:_[a-z]+|[A-Z][a-z]+){1,2}|_.*")
_WORDS_AND_SIGNS = regex(r"[^\W\d]+(?:[+/:=,!?-]+[^\W\d]*)+")  # login+signup, wrong!
_DECORATED_WORD = regex(r"[^\W_]*\d[^\W_]*|[A-Za-z]+[-_.]\d{3,}|.*!")  # secret123, Pass_123, Secret!
# What follows a word that is a whole value, and not the start of a sentence.
_AFTER_A_VALUE = verbose(r"""
    [^\S\n]* (?: \Z | [\n"'`”»,;.&|<(\\)}\]*\#] | [/–—-][ ] | -- | \w+[:=] | (?:for|pour)[ ] )
""")
_MORE_WORDS = verbose(r"""(?: [ ] [^\W\d_]{1,20}+ ){1,11}+ (?= [^\S\n]* (?: \Z | [\n"'`”»] ) )""")


def length(value: str, after: str, is_quoted: bool, is_assigned: bool) -> int:
    """The length of the password that `value` is or begins, or 0 if it is none.

    Plain words count only where they are assigned or quoted: in "the password is wrong" they are prose.
    """
    if values.is_named_thing(value) or _NO_PASSWORD.fullmatch(value):
        return 0
    words = [fold(word) for word in _WORD.findall(value)]
    is_joined = _JOINED_WORDS.fullmatch(value) is not None
    if is_joined and _is_a_name(words) and not _DECORATED_WORD.fullmatch(value):
        return 0
    if not is_joined or any(map(str.isdigit, value)):
        if not (is_assigned or is_quoted) and _WORDS_AND_SIGNS.fullmatch(value):
            return 0
        is_amount = value.isdigit() and len(value) <= _SHORTEST and not _AFTER_A_VALUE.match(after)
        shortest = _SHORTEST if is_assigned or is_quoted else _SHORTEST_IN_A_SENTENCE
        return len(value) if len(value) >= shortest and not is_amount else 0
    if len(words) >= _WORDS_OF_A_PASSPHRASE:
        return len(value) if is_assigned or is_quoted or not _is_prose(words) else 0
    if not (is_assigned or is_quoted) or (_VARIABLE.fullmatch(value) and not is_quoted):
        return 0
    if is_quoted and (more := _MORE_WORDS.match(after)):
        return 0 if _is_a_message(words + fold(more[0]).split()) else len(value) + more.end()
    if _AFTER_A_VALUE.match(after):
        return len(value) if len(value) >= _SHORTEST and not _is_prose(words) else 0
    more = _MORE_WORDS.match(after)
    words += fold(more[0]).split() if more else []
    return (
        len(value) + more.end()
        if more and len(words) >= _WORDS_OF_A_PASSPHRASE and not _is_prose(words)
        else 0
    )


def _is_a_name(words: list[str]) -> bool:
    """As `request.form.password` and `db-password-v2` are, and `super-secret-sauce` is not."""
    named = [word in _NAME_WORDS for word in words]
    return any(named) and (named[-1] or 2 * sum(named) >= len(named) or words[0] == "get")


def _is_a_message(words: list[str]) -> bool:
    return _has_remarks(words) or not _NAME_WORDS.isdisjoint(words)


def _is_prose(words: list[str]) -> bool:
    return _has_remarks(words) or any(not stop_words.isdisjoint(words) for stop_words in STOP_WORDS.values())


def _has_remarks(words: list[str]) -> bool:
    """One remark tells in a short phrase. A passphrase may hold one by chance, so a long phrase needs two."""
    remarks = sum(w in _REMARKS or bool(_INFLECTED.fullmatch(w)) for w in words)
    return remarks > (len(words) >= _WORDS_OF_A_PASSPHRASE)
