"""Merge what both sides added to `context.md`, with one copy of whatever both hold after a cherry-pick."""

from collections import Counter
from typing import NamedTuple

from bmad_plus.base.patterns import regex
from bmad_plus.formats.markdown import CODE, COMMENT, HEADING, scan
from bmad_plus.notes.items import BULLET

_CHECKBOX = regex(r"(?<=^[-*+] )\[[ xX]\] ")


class ListPiece(NamedTuple):
    """What is kept or dropped whole: a bullet with its indented lines, a block of code, or one other line."""

    text: str
    kind: int

    @property
    def is_bullet(self) -> bool:
        return self.kind != CODE and BULLET.match(self.text) is not None

    @property
    def has_words(self) -> bool:
        return any(map(str.isalnum, self.text))

    @property
    def identity(self) -> str:
        """A bullet is the same bullet once it is ticked off, or has more lines under it."""
        if self.is_bullet:
            return _CHECKBOX.sub("", self.text.partition("\n")[0]).rstrip()
        return self.text.rstrip()


def conflict(ours: str, theirs: str) -> str:
    return f"<<<<<<< ours\n{ours}=======\n{theirs}>>>>>>> theirs\n"


def _pieces(text: str) -> list[ListPiece]:
    markdown = scan(text)
    groups: list[tuple[list[str], int]] = []
    is_in_bullet = False
    for line, kind in zip(markdown.lines, markdown.kinds, strict=True):
        continues_bullet = is_in_bullet and line[0] in " \t" and not line.isspace()
        continues_block = kind in (CODE, COMMENT) and bool(groups) and groups[-1][1] == kind
        if continues_bullet or continues_block:
            groups[-1][0].append(line)
        else:
            groups.append(([line], kind))
            is_in_bullet = BULLET.match(line) is not None
    return [ListPiece("".join(lines), kind) for lines, kind in groups]


def join(our_lines: list[str], their_lines: list[str]) -> list[str]:
    """Our addition, then theirs. What both open with, and the bullets that both end in, are written once."""
    ours, theirs = _pieces("".join(our_lines)), _pieces("".join(their_lines))
    theirs = theirs[_shared_opening(ours, theirs) :]
    ending = []
    while ours and theirs and ours[-1] == theirs[-1] and ours[-1].is_bullet:
        ending.append(ours.pop())
        theirs.pop()
    if ours and len(theirs) > 1 and ours[-1].is_bullet and theirs[0].text == "\n" and theirs[1].is_bullet:
        del theirs[0]  # one list, not two
    return [piece.text for piece in (*ours, *theirs, *reversed(ending))]


def without_removed(base: str, ours: str, theirs: str) -> tuple[str, str, str]:
    """The three texts without the bullets that a side removed, as a handoff does to an answered question."""
    old, mine, other = map(_pieces, (base, ours, theirs))
    removed = {piece for piece in old if piece.is_bullet and not (piece in mine and piece in other)}

    def rest(pieces: list[ListPiece]) -> str:
        return "".join(piece.text for piece in pieces if piece not in removed).rstrip("\n") + "\n"

    return rest(old), rest(mine), rest(other)


def _shared_opening(ours: list[ListPiece], theirs: list[ListPiece]) -> int:
    """How many pieces both start with. Blank lines after them stay, since they set two texts apart."""
    length = 0
    for number, (mine, other) in enumerate(zip(ours, theirs, strict=False), start=1):
        if mine != other:
            break
        if not mine.text.isspace():
            length = number
    return length


def without_doubles(merged: str, base: str, ours: str, theirs: str) -> tuple[str, int]:
    """The text with no more copies of anything than a side has, and the number of conflicts that this took.

    A bullet that is repeated within its section is dropped. Any other double may mean something
    where it stands, so it is left to the user.
    """
    in_base, in_ours, in_theirs = (
        Counter(piece.identity for piece in _pieces(text)) for text in (base, ours, theirs)
    )
    added_by_both = (in_ours - in_base) & (in_theirs - in_base)
    allowed = in_ours | in_theirs
    seen: Counter[str] = Counter()
    in_section: set[str] = set()
    output, conflicts = [], 0
    for piece in _pieces(merged):
        if piece.kind == HEADING:
            in_section.clear()
        identity = piece.identity
        seen[identity] += 1
        is_extra = identity in added_by_both and seen[identity] > allowed[identity]
        if not is_extra or not piece.has_words or piece.kind in (HEADING, COMMENT):
            output.append(piece.text)
            in_section.add(piece.text)
        elif not piece.is_bullet or piece.text not in in_section:
            output.append(conflict("", piece.text))
            conflicts += 1
    return "".join(output), conflicts
