"""SHA-256. Loading OpenSSL for it takes longer than Python's own takes to hash a whole file of notes."""

import sys
from functools import cache
from importlib import import_module
from types import ModuleType

_WORTH_OPENSSL = 1024 * 1024


def sha256(content: bytes) -> str:
    """In hexadecimal."""
    module = import_module("hashlib") if len(content) > _WORTH_OPENSSL else _quick_to_load()
    return str(module.sha256(content).hexdigest())


@cache
def _quick_to_load() -> ModuleType:
    try:
        return import_module("_sha2" if sys.version_info >= (3, 12) else "_sha256")
    except ImportError:  # some builds leave it out
        return import_module("hashlib")
