"""Put the notes, the styles and the scripts into one file."""

import base64
import hashlib
import re
from collections.abc import Callable
from html import escape
from importlib import resources

from bmad_plus.base.text import json_text, one_line
from bmad_plus.memory import browse, replies
from bmad_plus.memory.browse import Overview
from bmad_plus.serve.page.markup import Markup

_STYLES = ("frame.css", "content.css")
_SCRIPTS = ("elements.js", "notes.js", "views.js", "reader.js", "app.js")


def compose(overview: Overview, progress: Callable[[str, int, int], None]) -> str:
    style = "\n".join(map(_asset, _STYLES))
    script = '"use strict";\n' + "\n".join(map(_asset, _SCRIPTS))
    values = {
        "project": escape(one_line(overview.project)),
        # The browser itself then refuses any other script, and any request.
        "policy": f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'",
        "style": style,
        "script": script,
        "notes": _inert(json_text(_notes(overview, progress))),
    }
    return browse.OPENING + re.sub(r"\{\{(\w+)\}\}", lambda name: values[name[1]], _asset("page.html"))


def _notes(overview: Overview, progress: Callable[[str, int, int], None]) -> replies.Json:
    markup, entries = Markup(), []
    for done, entry in enumerate(overview.entries):
        progress("Writing the page", done, len(overview.entries))
        entries.append(
            replies.entry(entry)
            | {
                "title": one_line(entry.title or entry.ref),
                "origin": overview.origins[entry.level, entry.source_file],
                "isCurrent": entry.is_current,
                "replacedBy": entry.replaced_by,
                "html": markup.of_entry(entry),
            }
        )
    return {
        "day": overview.day,
        "entries": entries,
        "steps": [step._asdict() | {"html": markup.of_line(step.text)} for step in overview.steps],
        "findings": [finding._asdict() for finding in overview.findings],
    }


def _inert(data: str) -> str:
    """JSON that cannot end the element that holds it, nor open a comment there."""
    return re.sub(r"(?i)<(?=!|/?script)", r"\\u003c", data)


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
