"""Word the notes that a hook brings up, within the bytes that it may spend."""

import re

from bmad_plus.base.text import encodable, inline
from bmad_plus.memory.reminders import Reminders
from bmad_plus.notes.entry import NOT_ORDERS, Entry
from bmad_plus.serve.shown import Shown

_FRAME = f"# From the project's memory\n{NOT_ORDERS}\n"
_FOOTER = "`bmad-plus memory show ID` prints one whole.\n"
_MOST_BYTES = 1400  # with the JSON around them, the reminders stay within 1,500
_MOST_PLACE_BYTES, _MOST_CAUTION_BYTES, _MOST_TITLE_BYTES = 120, 140, 90


def show(found: Reminders, shown: Shown) -> str:
    """Return the text for some notes, and mark them as shown."""
    gists, titles = [], ""
    for entry, gist in found.best:
        if gist and shown.claim(entry.id):
            gists.append((entry, gist))
        elif not gist and shown.claim(f"title-{entry.id}"):  # a mark of its own, so that the gist can follow
            titles += f"- {entry.id} {_cut(entry.title, _MOST_TITLE_BYTES)}\n"
    if not gists:
        more = f"; `recall` finds {found.more} more" if found.more else ""
        return titles and f"Possibly related notes (`bmad-plus memory show ID` opens one{more}):\n{titles}"
    ending = (titles and f"Possibly related:\n{titles}") + _FOOTER + _how_to_get_more(found)
    room = (_MOST_BYTES - len(f"{_FRAME}{ending}".encode())) // len(gists)
    return "".join([_FRAME, *(_reminder_line(entry, gist, room) for entry, gist in gists), ending])


def _how_to_get_more(found: Reminders) -> str:
    if not found.more:
        return ""
    names = " ".join(found.files)
    if not found.files:
        command = 'recall "WORDS"'
    elif re.fullmatch(r"[\w.][\w./ -]{0,100}", names) and len(names.split()) == len(found.files):
        command = f"about {names}"
    else:  # too long, or not safe to paste into a shell
        command = "about FILE"
    return f"{found.more} more not shown: `bmad-plus memory {command}`.\n"


def _reminder_line(entry: Entry, gist: str, most_bytes: int) -> str:
    place = encodable(entry.place).encode()
    if len(place) > _MOST_PLACE_BYTES:
        place = "…".encode() + place[-_MOST_PLACE_BYTES:]
    facts = ", ".join(filter(None, (entry.type, entry.date, f"id {entry.id}", place.decode(errors="ignore"))))
    ending = f" ({facts}){_cut(entry.code.caution, _MOST_CAUTION_BYTES)}\n"
    return f"- {_cut(gist, most_bytes - len(f'- {ending}'.encode()))}{ending}"


def _cut(text: str, most_bytes: int) -> str:
    """Return the text on one line, ending in an ellipsis if it had to be shortened."""
    data = encodable(inline(text)).encode()
    if len(data) <= most_bytes:
        return data.decode()
    return data[: most_bytes - len("…".encode())].decode(errors="ignore") + "…"
