"""Merge two versions of a note entry by entry, as a git merge driver.

The sections of `context.md` are running lists, so there both sides' additions are kept, with one copy of
whatever both hold after a cherry-pick.
"""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import atomic, files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import to_lf
from bmad_plus.formats import diff3
from bmad_plus.formats.markdown import CODE, COMMENT, HEADING, scan
from bmad_plus.language.headings import section_of
from bmad_plus.notes.entry import NoteType, Shape
from bmad_plus.notes.items import BULLET
from bmad_plus.notes.merge import pairing
from bmad_plus.notes.merge.pairing import END, Block, Blocks, Name
from bmad_plus.notes.reader.parse import parse

_SIDES = ("ours", "theirs")
_CHECKBOX = regex(r"(?<=^[-*+] )\[[ xX]\] ")


class _Piece(NamedTuple):
    """What is kept or dropped whole: a bullet with its indented lines, a block of code, or one other line."""

    text: str
    kind: int

    @property
    def is_bullet(self) -> bool:
        return self.kind != CODE and BULLET.match(self.text) is not None

    @property
    def identity(self) -> str:
        """A bullet is the same bullet once it is ticked off, or has more lines under it."""
        if self.is_bullet:
            return _CHECKBOX.sub("", self.text.partition("\n")[0]).rstrip()
        return self.text.rstrip()


def merge_files(base: Path, ours: Path, theirs: Path, name: str) -> int:
    """Leave the result in `ours`, as git expects, and return the number of conflicts."""
    contents = []
    for path in (base, ours, theirs):
        if (data := files.read_bytes(path)) is None:
            raise BmadError(f"{path} does not exist. Give the base, our version and their version.")
        contents.append(data)
    documents = list(map(files.decode, contents, (base, ours, theirs)))
    # Whichever code page the three share, each byte is written back as it was read.
    pairs = zip(documents, contents, strict=True)
    is_shared = all(document.is_encoding_guessed or data.isascii() for document, data in pairs)
    if is_shared:
        documents = [files.Document(data.decode("cp1252", "surrogateescape")) for data in contents]
    old, mine, other = documents
    # The side that changed the encoding or the line ends decides them.
    is_form_kept = (mine.encoding, mine.bom, mine.newline) == (old.encoding, old.bom, old.newline)
    form = other if is_form_kept else mine
    text, conflicts = merge(to_lf(old.text), to_lf(mine.text), to_lf(other.text), name)
    text = text.replace("\n", form.newline)
    try:
        data = text.encode("cp1252", "surrogateescape") if is_shared else form.encode(text)
    except BmadError:
        data = text.encode()
    atomic.write(ours, data)
    return conflicts


def merge(base_text: str, our_text: str, their_text: str, name: str) -> tuple[str, int]:
    """Return the merged text, and the number of conflicts in it."""
    if our_text == base_text:
        return their_text, 0
    if their_text in (base_text, our_text):
        return our_text, 0
    entries = [*parse(our_text, name), *parse(their_text, name)]
    is_context = any(entry.type == NoteType.CONTEXT for entry in entries)
    base, ours, theirs = (pairing.split(text, name, is_context) for text in (base_text, our_text, their_text))
    ours, theirs = pairing.named_as_in(base, ours), pairing.named_as_in(base, theirs)
    if not is_context:  # there, two new sections with one name are one section
        base, theirs = pairing.pair_additions(base, ours, theirs)
    parts, conflicts = [], 0
    for block_name in _order(base, ours, theirs):
        old, mine, other = (side.get(block_name) for side in (base, ours, theirs))
        text, is_conflict = _merge_block(old, mine, other)
        conflicts += is_conflict
        if text or block_name[0] == END:
            # The blank lines above a block are ours, unless only their side changed them.
            leads = [block.lead for block in (mine, other) if block]
            parts += [leads[-1] if old and leads[0] == old.lead else leads[0], text]
    if is_context and not conflicts:
        return _without_doubles("".join(parts), base_text, our_text, their_text)
    return "".join(parts), conflicts


def _order(base: Blocks, ours: Blocks, theirs: Blocks) -> list[Name]:
    """Return our order, with each block that they added or moved after the one it follows on their side."""
    runs: dict[Name | None, list[Name]] = defaultdict(list)
    anchor = None
    for name, block in theirs.items():
        if name in ours and ours[name].place == block.place:
            anchor = name
        elif name not in ours or (name in base and ours[name].place == base[name].place):
            runs[anchor].append(name)
    placed = {name for run in runs.values() for name in run}
    order, waiting = [], runs[None]
    for name, block in ours.items():
        if name in placed:
            continue
        # Ours go first, unless they open a new group that would swallow their entries.
        opens_group = waiting and block.entry is None and theirs[waiting[0]].entry is not None
        is_in_place = name in theirs and block.place == theirs[name].place
        if is_in_place or opens_group:
            order += waiting
            waiting = []
        order.append(name)
        waiting = waiting + runs.get(name, [])
    return order + waiting


def _merge_block(old: Block | None, mine: Block | None, other: Block | None) -> tuple[str, bool]:
    base, ours, theirs = (block.text if block else "" for block in (old, mine, other))
    if ours == base:
        return theirs, False
    if theirs in (base, ours):
        return ours, False
    entry = next(block for block in (mine, other) if block).entry
    section = (section_of(entry.ref) or "other") if entry and entry.type == NoteType.CONTEXT else None
    # A section of context.md is a running list, to which each handoff adds lines. But there is one focus.
    merged = diff3.merge(base, ours, theirs, _SIDES, None if section in (None, "focus") else _join_additions)
    if merged.conflicts and section == "questions":
        unanswered = diff3.merge(*_without_removed(base, ours, theirs), _SIDES, _join_additions)
        merged = merged if unanswered.conflicts else unanswered
    if merged.conflicts or entry is None or entry.shape == Shape.FILE or section:
        return merged.text, bool(merged.conflicts)
    # Two edits to one entry may contradict each other even on different lines.
    return _conflict(ours, theirs), True


def _conflict(ours: str, theirs: str) -> str:
    return f"<<<<<<< ours\n{ours}=======\n{theirs}>>>>>>> theirs\n"


def _pieces(text: str) -> list[_Piece]:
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
    return [_Piece("".join(lines), kind) for lines, kind in groups]


def _join_additions(our_lines: list[str], their_lines: list[str]) -> list[str]:
    """Return our addition, then theirs. A shared opening and shared last bullets are written once."""
    ours, theirs = _pieces("".join(our_lines)), _pieces("".join(their_lines))
    shared = 0
    for count, (mine, other) in enumerate(zip(ours, theirs, strict=False), start=1):
        if mine != other:
            break
        if not mine.text.isspace():  # blank lines stay, to set the two texts apart
            shared = count
    del theirs[:shared]
    ending = []
    while ours and theirs and ours[-1] == theirs[-1] and ours[-1].is_bullet:
        ending.append(ours.pop())
        theirs.pop()
    if ours and len(theirs) > 1 and ours[-1].is_bullet and theirs[0].text == "\n" and theirs[1].is_bullet:
        del theirs[0]  # one list, not two
    return [piece.text for piece in (*ours, *theirs, *reversed(ending))]


def _without_removed(base: str, ours: str, theirs: str) -> tuple[str, str, str]:
    """Return the three texts without the bullets that a side removed, such as an answered question."""
    old, mine, other = map(_pieces, (base, ours, theirs))
    removed = {piece for piece in old if piece.is_bullet and not (piece in mine and piece in other)}

    def rest(pieces: list[_Piece]) -> str:
        return "".join(piece.text for piece in pieces if piece not in removed).rstrip("\n") + "\n"

    return rest(old), rest(mine), rest(other)


def _without_doubles(merged: str, base: str, ours: str, theirs: str) -> tuple[str, int]:
    """Return the text with no more copies of a piece than a side has, and the number of conflicts.

    A bullet that is repeated within its section is dropped. Any other double may mean something where it
    stands, so it is left to the user.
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
        if not is_extra or not any(map(str.isalnum, piece.text)) or piece.kind in (HEADING, COMMENT):
            output.append(piece.text)
            in_section.add(piece.text)
        elif not piece.is_bullet or piece.text not in in_section:
            output.append(_conflict("", piece.text))
            conflicts += 1
    return "".join(output), conflicts
