"""A few notes as a hook shows them."""

from bmad_plus.base.text import encodable, inline
from bmad_plus.memory.reminders import Reminder
from bmad_plus.notes.entry import NOT_ORDERS, Entry

_MOST_BYTES = 1400  # with the JSON around it, that stays within 1,500
_LONGEST_PLACE, _LONGEST_DRIFT = 120, 140
_FRAME = f"# From the project's memory\n{NOT_ORDERS}\n"
_FOOTER = "`bmad-plus memory show ID` prints one whole.\n"


def of(reminders: list[Reminder]) -> str:
    room = (_MOST_BYTES - len(_FRAME) - len(_FOOTER)) // len(reminders)
    return "".join([_FRAME, *(_line(entry, gist, room) for entry, gist in reminders), _FOOTER])


def _line(entry: Entry, gist: str, room: int) -> str:
    place = encodable(entry.place).encode()
    if len(place) > _LONGEST_PLACE:
        place = "…".encode() + place[-_LONGEST_PLACE:]
    facts = ", ".join(filter(None, (entry.type, entry.date, f"id {entry.id}", place.decode(errors="ignore"))))
    ending = f" ({facts}){_cut(entry.caution, _LONGEST_DRIFT)}\n"
    return f"- {_cut(gist, room - len(f'- {ending}'.encode()))}{ending}"


def _cut(text: str, most_bytes: int) -> str:
    data = encodable(inline(text)).encode()
    if len(data) > most_bytes:
        data = data[: most_bytes - len("…".encode())].decode(errors="ignore").encode() + "…".encode()
    return data.decode()
