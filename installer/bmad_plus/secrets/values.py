"""Judge whether a value is a secret, or only a name, a placeholder or prose.

A name is made of words, abbreviations and numbers, and a key is not. A password that a person chose may be
short or made of words, so it is judged with the text that follows it.
"""

from functools import lru_cache
from itertools import pairwise

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import fold
from bmad_plus.language.words import STOP_WORDS

_SHORTEST_SECRET = 10
_SHORTEST_RANDOM = 16
_JUDGED_LENGTH = 100
# Tools end the names that they generate in a few random characters, as in db-creds-7f9c8b5d4.
_LONGEST_GENERATED_PART = 12
# The share of a word's pairs of characters that may be unusual. In random letters it is about 0.6.
_ODD_SHARE_OF_A_WORD = 0.2
_ODD_SHARE_OF_JOINED_WORDS = 0.3
_SHORTEST_WORD = 3

# The pairs of letters that are usual in English words and in code.
_USUAL_PAIRS = frozenset(
    """ab ac ad ag ai ak al am an ap ar as at au av aw ay ba be bi bj bl bo br bs bu by ca cc ce ch ci ck cl
    co cr cs ct cu da dd de di dl do dr ds du ea ec ed ee ef eg ei el em en eo ep eq er es et eu ev ew ex ey
    fa fe ff fi fl fo fr fs fu ge gh gi gl gn gr gs gu ha he hi ho ht ia ib ic id ie if ig il im in io ip ir
    is it iv ix iz je jo ke ki ks ku la ld le lf li ll lo ls lt lu ly ma mb me mi mm mo mp ms mu na nc nd ne
    nf ng ni nk nl nn no np ns nt nu nv oa ob oc od of og oi ok ol om on oo op or os ot ou ov ow pa pe pi pl
    po pp pr ps pt pu py qu ra rc rd re rg ri rk rm rn ro rr rs rt ru ry sa sc se sh si sl sm so sp ss st su
    sw sy ta tc td te tf th ti tl tm to tp tr ts tt tu ty ua ub uc ue uf ui ul um un up ur us ut va ve vi wa
    we wh wi wn wo wr xc xe xi xp xt yn yp ys yt ze""".split()
)
_PLACEHOLDER = verbose(r"""
    (?: [<{\[] | \$[{(] | \#\{ ) .*                       # <your key>, {{ token }}, ${TOKEN}
  | \$ (?: [A-Z][A-Z\d_]* | [A-Za-z_:]+ \d{0,2} | \d )    # $TOKEN
  | % \w+ % | \*+ | x+ | \.+ | …
  | [A-Z]+ (?: _ [A-Z0-9]{1,16} )+                        # DB_PASSWORD_2
  | my [-_] [a-z_-]+
  | (?i: pass | password | passwd | pwd | secret | token | (?:your|example) [-_] .* | .* x{8} .* )
""")
_REFERENCE = verbose(r"""
    .* :// | arn: | urn: | sha\d{1,3}:                    # an address, or a digest
  | \d{4}-\d\d-\d\d                                       # a date
  | (?: ~ | \.\.? | [A-Z]: ) [/\\] | / [a-z]{3,} /        # a path
  | [a-z]+ \. [a-z]{3,} \(                                # a chain of calls
  | [A-Za-z_] [a-z\d_]{2,} (?: [A-Z][a-z]+ )*             # a call or a look-up, up to its closing bracket
    (?: (?: \. | :: | -> ) \w+ )* [(\[] [\w.,$]* \Z
""")
_HEXADECIMAL = verbose(r"(?i) [0-9a-f]{16} | [0-9a-f]{8} (?: - [0-9a-f]{4} ){3} - [0-9a-f]{12}")
_SHORT_COMMIT_HASH = verbose(r"[0-9a-f]{7,12}")
# AES, 2024, k8s, Argon2id, secp256r1, 63B.
_ABBREVIATION = verbose(r"""
    (?: [A-Z]{1,7} | [A-Z]?[a-z]{1,6} ) (?: \d{1,5} (?: [a-z]{1,2} \d? )? )?
  | \d{1,12} [A-Za-z]?
""")
# Algorithms, standards, and the words that names of resources are made of.
_TECHNICAL_TERM = verbose(r"""
    (?i: pbkdf2? | [bs]crypt | argon2 (?:id|i|d)? | hmac | hkdf | scram | ecdsa | ecdhe? | eddsa | oauth\d?
       | x?(?:cha){2}20 | x?salsa20 | poly1305 | (?:ed|x|curve)25519 | secp\d{3}[rk]1 | blake[23][bs]?
       | (?: sha | aes | rsa | pkcs | base | rfc | iso | fips | utf | tlsv? ) \d{1,5}
       | [hrep]s (?:256|384|512) | b64 | uuid v? \d )
  | (?<![A-Za-z])
    (?i: sha | aes | rsa | gcm | cbc | tls | ssl | jwt | md5 | rfc | iso | nist | fips | cve | cwe
       | owasp | pci | k8s | creds | credentials | cert | vault )
    (?![a-z])
""")
_PART = verbose(r"[A-Za-z0-9]+")
_PIECE = verbose(r"[A-Z]?[a-z]+ | [A-Z]+(?![a-z]) | \d{1,4}")
_CODE_NAME = verbose(r"""
    [a-z]+ \d{0,3} (?: [_.-] (?: [a-z]+ \d{0,3} [a-z]* | \d{1,3} ) )+  # db-password-v2
  | [A-Za-z_]\w* (?: \. [A-Za-z_]\w* )+                            # settings.db2Password
  | [A-Z]{2,10} - \d{1,6}                                          # a ticket
  | .* / .*                                                        # prod/db/password2
""")
_SNAKE_CASE = verbose(r"[a-z]{2,} (?: [_.-] [a-z]{2,} )+")
_WORD_AND_DIGITS = verbose(r"[A-Za-z]+ \d{3,} \W?")
_LETTER_GROUPS = verbose(r"[A-Za-z]{4} (?: - [A-Za-z]{4} ){3,}")

_SHORTEST_PASSWORD, _SHORTEST_IN_A_SENTENCE = 4, 6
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
_STOP_WORDS = STOP_WORDS["en"] | STOP_WORDS["fr"]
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


def is_filled_in(value: str) -> bool:
    return not _PLACEHOLDER.fullmatch(value)


def is_random(value: str) -> bool:
    """Whether only a machine could have made the value. This is the test after a vague label: `key`."""
    value = value[:_JUDGED_LENGTH]
    if len(value) < _SHORTEST_RANDOM or value.isdigit() or not value.isascii():
        return False
    return not _is_placeholder_or_reference(value) and not _is_name(value)


def is_key(value: str) -> bool:
    """Whether the value is secret after a clear label such as `token`, as supersecret123 would be."""
    value = value[:_JUDGED_LENGTH]
    if not _could_be_typed(value) or _SHORT_COMMIT_HASH.fullmatch(value):
        return is_random(value)
    return not _is_name(value) or bool(_WORD_AND_DIGITS.fullmatch(value) and not _is_technical(value))


def is_password(value: str) -> bool:
    """Whether the value is secret after `password`. Words are, unless they also look like code."""
    value = value[:_JUDGED_LENGTH]
    if not _could_be_typed(value):
        return is_random(value)
    return not (_is_name(value) and (_is_technical(value) or _CODE_NAME.fullmatch(value)))


def is_typed_password(value: str) -> bool:
    """Whether the value is secret as a command's password option, where plain words count too."""
    return is_password(value) or password_length(value, "", is_quoted=False, is_assigned=True) > 0


def password_length(value: str, after: str, is_quoted: bool, is_assigned: bool) -> int:
    """Return the length of the chosen password that `value` is or begins, or 0 if it is none.

    Plain words count only where they are assigned or quoted: in "the password is wrong" they are prose.
    """
    is_set_off = is_assigned or is_quoted
    is_standard = _is_technical(value) and _is_name(value)
    if is_standard or _is_placeholder_or_reference(value) or _NO_PASSWORD.fullmatch(value):
        return 0
    words = [fold(word) for word in _WORD.findall(value)]
    is_joined = _JOINED_WORDS.fullmatch(value) is not None
    if is_joined and _are_name_words(words) and not _DECORATED_WORD.fullmatch(value):
        return 0
    if not is_joined or any(map(str.isdigit, value)):
        if not is_set_off and _WORDS_AND_SIGNS.fullmatch(value):
            return 0
        is_amount = value.isdigit() and len(value) <= _SHORTEST_PASSWORD and not _AFTER_A_VALUE.match(after)
        shortest = _SHORTEST_PASSWORD if is_set_off else _SHORTEST_IN_A_SENTENCE
        return len(value) if len(value) >= shortest and not is_amount else 0
    if len(words) >= _WORDS_OF_A_PASSPHRASE:
        return len(value) if is_set_off or not _is_prose(words) else 0
    if not is_set_off or (_VARIABLE.fullmatch(value) and not is_quoted):
        return 0
    more = _MORE_WORDS.match(after)
    phrase = words + (fold(more[0]).split() if more else [])
    if is_quoted and more:
        is_message = _has_remarks(phrase) or not _NAME_WORDS.isdisjoint(phrase)
        return 0 if is_message else len(value) + more.end()
    if _AFTER_A_VALUE.match(after):
        return len(value) if len(value) >= _SHORTEST_PASSWORD and not _is_prose(words) else 0
    is_passphrase = len(phrase) >= _WORDS_OF_A_PASSPHRASE and not _is_prose(phrase)
    return len(value) + more.end() if more and is_passphrase else 0


def _could_be_typed(value: str) -> bool:
    has_both = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return len(value) >= _SHORTEST_SECRET and has_both and not _is_placeholder_or_reference(value)


def _is_placeholder_or_reference(value: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(value) or _REFERENCE.match(value))


def _is_technical(value: str) -> bool:
    return _TECHNICAL_TERM.search(value) is not None


@lru_cache(maxsize=256)  # the slowest test, and a long line can ask it of one value many times
def _is_name(value: str) -> bool:
    if _HEXADECIMAL.search(value):
        return False
    if _LETTER_GROUPS.fullmatch(value):  # an application password, unless the groups are words
        return all(map(_reads_as_words, value.split("-")))
    parts = _PART.findall(_TECHNICAL_TERM.sub("-term-", value))
    unread = [part for part in parts if not _ABBREVIATION.fullmatch(part) and not _reads_as_words(part)]
    if not unread:
        return True
    words = [part for part in parts if part.isalpha() and _reads_as_words(part)]
    is_snake_case = bool(words and _SNAKE_CASE.fullmatch(value))
    has_named_part = len(words) > 1 or is_snake_case or _is_technical(value)
    return has_named_part and len("".join(unread)) <= _LONGEST_GENERATED_PART


def _reads_as_words(part: str) -> bool:
    """Whether the letters follow each other as in `credentials` and `getAccessToken2`."""
    if len(part) < _SHORTEST_WORD:
        return False
    pieces = _PIECE.findall(part)
    # Names change case between words, and keys anywhere, which leaves pieces too short to be words.
    oddities = sum(len(piece) < _SHORTEST_WORD for piece in pieces) + (len(pieces) - 1) / 2
    for piece in filter(str.isalpha, pieces):
        oddities += sum(first + second not in _USUAL_PAIRS for first, second in pairwise(piece.lower()))
    allowed = _ODD_SHARE_OF_A_WORD if len(pieces) == 1 else _ODD_SHARE_OF_JOINED_WORDS
    return oddities < allowed * len(part)


def _are_name_words(words: list[str]) -> bool:
    """Whether the words make a name, as in `request.form.password` but not in `super-secret-sauce`."""
    named = [word in _NAME_WORDS for word in words]
    return any(named) and (named[-1] or 2 * sum(named) >= len(named) or words[0] == "get")


def _is_prose(words: list[str]) -> bool:
    return _has_remarks(words) or not _STOP_WORDS.isdisjoint(words)


def _has_remarks(words: list[str]) -> bool:
    """Whether the words talk about a password. A passphrase may hold one remark by chance, so needs two."""
    remarks = sum(w in _REMARKS or bool(_INFLECTED.fullmatch(w)) for w in words)
    return remarks > (len(words) >= _WORDS_OF_A_PASSPHRASE)
