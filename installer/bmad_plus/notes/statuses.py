"""Read a status in its usual spellings."""

import re

from bmad_plus.base.text import words
from bmad_plus.language.known import READ
from bmad_plus.language.lists import grouped, phrases
from bmad_plus.language.vocabulary import is_collection_word
from bmad_plus.notes.entry import RETIRED, Status

_STATUSES = grouped(lists.statuses for lists in READ)
_MOST_READ = 80  # characters of a value
_LONGEST_GROUP_NAME = 40
_BEFORE_A_DATE = phrases(lists.before_a_date for lists in READ)
_TAG = r"[(\[]([^()\[\]]{4,60})[)\]]"
_AFTER_A_TAGS_STATUS = phrases(lists.after_a_status for lists in READ)


def known(value: str) -> str | None:
    parts = words(value[:_MOST_READ])
    return _STATUSES.get(" ".join(parts[:2])) or _STATUSES.get("".join(parts[:1]))


def is_bare(value: str) -> bool:
    """Whether it is a known status and nothing more."""
    return " ".join(words(value[:_MOST_READ])) in _STATUSES


def of_field(value: str) -> str | None:
    """A known status, or a single word of the user's own, such as "done" in "done; rollout pending"."""
    clause = words(re.split(r"[;,.(:–—]| - ", value[:_MOST_READ], maxsplit=1)[0])
    return known(value) or (clause[0] if len(clause) == 1 else None)


def of_title(title: str) -> str | None:
    """A title that is struck through, or that opens or ends with a tag such as "(superseded)"."""
    title = title.strip(" *_.")
    if title.startswith("~~") and "~~" in title[2:]:
        return Status.DEPRECATED
    if not (title.startswith(("(", "[")) or title.endswith((")", "]"))):
        return None
    tags = filter(None, (re.match(_TAG, title), re.search(f"{_TAG}$", title[-_MOST_READ:])))
    return next(filter(None, (of_tag(tag[1]) for tag in tags)), None)


def of_tag(text: str) -> str | None:
    """A status with no label. "Dropped packets" and "replaced the old cache" are not one."""
    parts = words(text)
    is_status = (
        is_bare(text) or "".join(parts[1:2]) in _AFTER_A_TAGS_STATUS or " ".join(parts[1:]) in _BEFORE_A_DATE
    )
    # Only the mark that archiving writes may hide an entry, and new text has that escaped.
    return status if is_status and (status := known(text)) != Status.ARCHIVED else None


def of_group(heading: str) -> str | None:
    """The status that a heading such as "Superseded decisions" gives to the entries under it."""
    if len(heading) > _LONGEST_GROUP_NAME:
        return None
    parts = [word for word in words(heading) if not is_collection_word(word)]
    status = _STATUSES.get(" ".join(parts)) or _STATUSES.get(" ".join(parts).removesuffix("s"))
    return status if status in RETIRED and status != Status.ARCHIVED else None
