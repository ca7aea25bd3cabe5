"""Gemini has no event for a compression that it starts by itself, but its transcript shows each one."""

import mmap
import os
from contextlib import suppress

from bmad_plus.serve.hooks.event import Event

# The reply that it makes up after a summary. In anyone's own text, the quotes would be escaped.
_SIGN = b'"type":"gemini","content":[{"text":"Got it. Thanks for the additional context!"}]'


def last_compression(event: Event) -> str | None:
    """A name that is new after each compression."""
    path = event.text("transcript_path")
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as transcript:
                place = transcript.rfind(_SIGN)
            return f"compression-at-{place}" if place >= 0 else None
    return None
