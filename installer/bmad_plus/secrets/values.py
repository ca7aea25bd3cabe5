"""Tell a secret value from a name. A name is made of words, abbreviations and numbers; a key is not."""

import re
from functools import lru_cache
from itertools import pairwise

from bmad_plus.base.patterns import verbose

_SHORTEST_SECRET = 10
_SHORTEST_RANDOM = 16
_JUDGED_LENGTH = 100
# Tools end the names that they generate in a few random characters, as in db-creds-7f9c8b5d4.
_LONGEST_GENERATED_PART = 12
# The share of a word's pairs of characters that may be unusual. In random letters it is about 0.6.
_ODD_SHARE_OF_A_WORD = 0.2
_ODD_SHARE_OF_JOINED_WORDS = 0.3
_SHORTEST_WORD = 3

# Each letter, with the letters that often follow it in English words and in code.
_FOLLOWERS = {
    "a": "bcdgiklmnprstuvwy",
    "b": "aeijlorsuy",
    "c": "acehiklorstu",
    "d": "adeilorsu",
    "e": "acdefgilmnopqrstuvwxy",
    "f": "aefilorsu",
    "g": "ehilnrsu",
    "h": "aeiot",
    "i": "abcdefglmnoprstvxz",
    "j": "eo",
    "k": "eisu",
    "l": "adefilostuy",
    "m": "abeimopsu",
    "n": "acdefgiklnopstuv",
    "o": "abcdfgiklmnoprstuvw",
    "p": "aeiloprstuy",
    "q": "u",
    "r": "acdegikmnorstuy",
    "s": "acehilmopstuwy",
    "t": "acdefhilmoprstuy",
    "u": "abcefilmnprst",
    "v": "aei",
    "w": "aehinor",
    "x": "ceipt",
    "y": "npst",
    "z": "e",
}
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
       | [hrep]s (?:256|384|512) | b64 )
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


def _is(pattern: re.Pattern[str], value: str) -> bool:
    return pattern.fullmatch(value) is not None


def is_placeholder(value: str) -> bool:
    return _is(_PLACEHOLDER, value)


def is_named_thing(value: str) -> bool:
    """Whether it is a placeholder, a reference, or the name of an algorithm or a standard."""
    return _stands_for_another(value) or (_is_technical(value) and _is_name(value))


def is_random(value: str) -> bool:
    """For a label with other meanings too, such as `key`: only a machine could have made this value."""
    value = value[:_JUDGED_LENGTH]
    if len(value) < _SHORTEST_RANDOM or value.isdigit() or not value.isascii():
        return False
    return not _stands_for_another(value) and not _is_name(value)


def is_key(value: str) -> bool:
    """For a clear label, such as `token`: shorter values count too, and so does supersecret123."""
    value = value[:_JUDGED_LENGTH]
    if is_random(value):
        return True
    if not _could_be_typed(value) or _is(_SHORT_COMMIT_HASH, value):
        return False
    return not _is_name(value) or (_is(_WORD_AND_DIGITS, value) and not _is_technical(value))


def is_password(value: str) -> bool:
    """People make passwords of words too, so a name must also look technical to pass."""
    value = value[:_JUDGED_LENGTH]
    if is_random(value):
        return True
    if not _could_be_typed(value):
        return False
    return not (_is_name(value) and (_is_technical(value) or _is(_CODE_NAME, value)))


def _could_be_typed(value: str) -> bool:
    has_both = any(map(str.isdigit, value)) and any(map(str.isalpha, value))
    return len(value) >= _SHORTEST_SECRET and has_both and not _stands_for_another(value)


def _stands_for_another(value: str) -> bool:
    return is_placeholder(value) or _REFERENCE.match(value) is not None


def _is_technical(value: str) -> bool:
    return _TECHNICAL_TERM.search(value) is not None


@lru_cache(maxsize=256)  # the slowest test, and a long line can ask it of one value many times
def _is_name(value: str) -> bool:
    if _HEXADECIMAL.search(value):
        return False
    if _is(_LETTER_GROUPS, value):  # an application password, unless the groups are words
        return all(map(_reads_as_words, value.split("-")))
    parts = _PART.findall(_TECHNICAL_TERM.sub("-term-", value))
    unread = [part for part in parts if not _is(_ABBREVIATION, part) and not _reads_as_words(part)]
    if not unread:
        return True
    words = [part for part in parts if part.isalpha() and _reads_as_words(part)]
    is_snake_case = bool(words) and _is(_SNAKE_CASE, value)
    has_named_part = len(words) > 1 or is_snake_case or _is_technical(value)
    return has_named_part and len("".join(unread)) <= _LONGEST_GENERATED_PART


def _reads_as_words(part: str) -> bool:
    """As `credentials` and `getAccessToken2` do."""
    if len(part) < _SHORTEST_WORD:
        return False
    pieces = _PIECE.findall(part)
    # Names change case between words, and keys anywhere, which leaves pieces too short to be words.
    oddities = sum(len(piece) < _SHORTEST_WORD for piece in pieces) + (len(pieces) - 1) / 2
    for piece in filter(str.isalpha, pieces):
        oddities += sum(second not in _FOLLOWERS[first] for first, second in pairwise(piece.lower()))
    allowed = _ODD_SHARE_OF_A_WORD if len(pieces) == 1 else _ODD_SHARE_OF_JOINED_WORDS
    return oddities < allowed * len(part)
