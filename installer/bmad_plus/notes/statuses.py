"""Read a status in its usual spellings."""

import re

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import key, words
from bmad_plus.language import dates, headings
from bmad_plus.language.lists import grouped, phrases
from bmad_plus.language.words import READ
from bmad_plus.notes.entry import RETIRED, Status

_STATUSES = grouped(lists.statuses for lists in READ)
_AFTER_A_TAGS_STATUS = phrases(lists.after_a_status for lists in READ)
_BEFORE_A_DATE = phrases(lists.before_a_date for lists in READ)
_LATER = phrases(lists.later for lists in READ)
_PARTLY = phrases(lists.partly for lists in READ)
_IDEAS = phrases(lists.ideas for lists in READ)
_BESIDE_A_GROUPS_STATUS = _IDEAS | headings.COLLECTIONS.keys()
_ENDINGS = (Status.SUPERSEDED, Status.DEPRECATED, Status.ROLLED_BACK)
_PLURAL_ENDINGS = ("s", "e", "en")  # "rejetées", "verworfene"
_MOST_READ, _LONGEST_VALUE = 80, 400
_LONGEST_GROUP_NAME = 40
_CHOICES_OF_A_TEMPLATE = 3
FORMERLY = "; was: "  # the tool keeps a user's own wording behind this
_TAG = r"[(\[]([^()\[\]]{4,60})[)\]]"
_STRUCK = regex(r"~~[^~]*+~~|<(del|s|strike)>[^<]*+</\1>")
_ARROW = regex(r"→|⇒|➜|-+>|=>")
_PLACEHOLDER = regex(
    r"\b(?:[xX]{3,}|N{3,}|YYYY)\b|-[_?]{2}|^[\s*_`]*+(?:<[^<>:/\d]*+>|\{[^\d]*\})[\s*_`.]*+$"
)
_COMMENT = regex(r"<!--.*?-->")
_CLAUSE_END = regex(r"[;,.(:–—|]| - ")


def known(value: str) -> str | None:
    parts = words(value[:_MOST_READ])
    return _STATUSES.get(" ".join(parts[:2])) or _STATUSES.get("".join(parts[:1]))


def is_bare(value: str) -> bool:
    """Whether it is a known status and nothing more."""
    return " ".join(words(value[:_MOST_READ])) in _STATUSES


def is_partial(text: str) -> bool:
    padded = f" {key(text[:_LONGEST_VALUE])} "
    return any(f" {phrase} " in padded for phrase in _PARTLY)


def names_something(value: str) -> bool:
    """Whether a field is filled in. "None (still current)", a dash and "ADR-NNNN" are not."""
    value = _COMMENT.sub("", value[:_LONGEST_VALUE])
    first = next((clause for clause in _CLAUSE_END.split(value) if words(clause)), "")
    said = " ".join(word for word in words(_undated(first)) if word not in _LATER) or key(first)
    is_nothing = not {key(value), said}.isdisjoint({"", "null", "false", *headings.NOTHING})
    return not is_nothing and not _PLACEHOLDER.search(first)


def is_unfilled(text: str) -> bool:
    """A template's line that retires nothing, such as "Superseded by: none" or "Deprecated: no"."""
    parts = list(re.finditer(r"[^\W_]+", text[:_LONGEST_VALUE]))
    for count in range(min(len(parts), 3), 0, -1):
        *before, last = (key(part[0]) for part in parts[:count])
        rest = re.sub(r"^ \([^()\d]*\)(?=[*_ ]*:)", "", text[parts[count - 1].end() :])  # "(if any):"
        has_by = last in _AFTER_A_TAGS_STATUS or last in _BEFORE_A_DATE
        if _STATUSES.get(" ".join(before if has_by else [*before, last])) in RETIRED:
            return bool(has_by or re.match(r"[*_\s]*[:：?]", rest)) and not names_something(
                rest.lstrip("*_:： ")
            )
    return False


def of_field(value: str) -> str | None:
    """A known status, or a single word of the user's own, such as "done" in "done; rollout pending"."""
    if status := _STATUSES.get(value.lower()):
        return status
    value = value[:_LONGEST_VALUE].partition(FORMERLY)[0]
    if status := known_in_field(value):
        return status
    clause = words(_CLAUSE_END.split(_standing(value)[:_MOST_READ], maxsplit=1)[0])
    return clause[0] if len(clause) == 1 else None


def _standing(value: str) -> str:
    """Without comments and what is struck out, and without a date that opens it."""
    value = _STRUCK.sub("", value) if "~~" in value or "</" in value else value
    value = _COMMENT.sub("", value) if "<!--" in value else value
    day = dates.leading(value)
    return value[day.end if day else 0 :].lstrip(" \t:,.-–—|)]*_")


def known_in_field(value: str) -> str | None:
    """Where things stand after "~~Accepted~~ Rejected", "Draft → Accepted" or "Accepted, now superseded"."""
    if status := _STATUSES.get(value.lower()):
        return status
    value = value[:_LONGEST_VALUE].partition(FORMERLY)[0]
    standing = _standing(value)
    if not words(standing):
        return Status.DEPRECATED if known(re.sub("<[a-z]+>", "", value)) else None
    first, *later = _ARROW.split(standing)
    stage = next((stage for stage in reversed(later) if of_tag(_undated(stage))), first)
    sentence = re.split(r";|\.\s+(?=[^\W\d])", stage, maxsplit=1)[0]
    if is_partial(sentence) and Status.SUPERSEDED in map(_STATUSES.get, words(sentence)[:3]):
        return Status.ACTIVE  # the rest of it still holds
    status = known(stage)
    return status if status in RETIRED else _ending_in(stage) or status


def _undated(text: str) -> str:
    day = dates.find_date(text)
    return f"{text[: day.start]} {text[day.end :]}" if day else text


def _ending_in(value: str) -> str | None:
    """A later clause that retires the whole entry, as in "Accepted. Superseded by ADR-7"."""
    starts = [0, *(end.end() for end in _CLAUSE_END.finditer(value))]
    filled = zip(starts, _CLAUSE_END.split(value), strict=True)
    clauses = [words(_undated(clause)) for start, clause in filled if not is_unfilled(value[start:])]
    tags = [of_tag(" ".join(word for word in clause if word not in _LATER)) for clause in clauses]
    if len(set(filter(None, tags))) >= _CHOICES_OF_A_TEMPLATE or is_partial(value):
        return None
    return next((tag for tag in tags if tag in _ENDINGS), None)


def current_line(lines: list[str]) -> int:
    """Of the lines under "Status", the one that holds today: the ticked, the latest or the furthest along."""
    ranked: list[tuple[str, tuple[bool, ...], int]] = []
    for number, line in enumerate(lines):
        if "[ ]" in line:
            continue
        text = unlisted(line)
        opening = _CLAUSE_END.split(_undated(_standing(text)), maxsplit=1)[0]
        status = known_in_field(text)
        if status and (not ranked or of_tag(opening)):  # further down, "Rejected ideas follow" is prose
            progress = (words(_standing(text)) != [], status in RETIRED, status != Status.PROPOSED)
            ranked.append((dates.iso(text) or "", progress, -number))
    if not all(day for day, _, _ in ranked):
        ranked = [("", progress, order) for _, progress, order in ranked]
    return -max(ranked)[2] if ranked else 0


def unlisted(line: str) -> str:
    """Without its bullet, its tick or its table's border."""
    return re.sub(r"^[\s>|]*(?:[-*+]\s+)?(?:\[[xX]\]\s*)?", "", line)


def of_title(title: str) -> str | None:
    """A title that is struck through, or that opens or ends with a tag such as "(superseded)"."""
    title = title.strip(" *_.")
    if title.startswith("~~") and "~~" in title[2:]:
        return Status.DEPRECATED
    if not (title.startswith(("(", "[")) or title.endswith((")", "]"))):
        return None
    tags = filter(None, (re.match(_TAG, title), re.search(f"{_TAG}$", title[-_MOST_READ:])))
    return next(filter(None, (of_tag(tag[1]) for tag in tags if not is_partial(tag[1]))), None)


def of_tag(text: str) -> str | None:
    """A status with no label. "Dropped packets" and "replaced the old cache" are not one."""
    parts = words(text)
    is_status = (
        is_bare(text) or "".join(parts[1:2]) in _AFTER_A_TAGS_STATUS or " ".join(parts[1:]) in _BEFORE_A_DATE
    )
    # Only the mark that archiving writes may hide an entry, and new text has that escaped.
    return status if is_status and (status := known(text)) != Status.ARCHIVED else None


def named_by(heading: str) -> str | None:
    """The status in a heading that only sorts entries, such as "Accepted" or "Rejected ideas"."""
    if len(heading) > _LONGEST_GROUP_NAME or dates.YEAR.match(heading):
        return None
    name = " ".join(word for word in words(heading) if word not in _BESIDE_A_GROUPS_STATUS)
    forms = (name, *(name.removesuffix(ending) for ending in _PLURAL_ENDINGS))
    return next((_STATUSES[form] for form in forms if form in _STATUSES), None)


def of_group(heading: str) -> str | None:
    """The status that a heading such as "Superseded decisions" gives to the entries under it."""
    status = named_by(heading)
    return status if status in RETIRED and status != Status.ARCHIVED else None


def lists_dropped_ideas(heading: str) -> bool:
    return of_group(heading) is not None and not _IDEAS.isdisjoint(words(heading))
