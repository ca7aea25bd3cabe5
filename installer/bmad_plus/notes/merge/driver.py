"""Merge two versions of a note entry by entry, as a git merge driver."""

from collections import defaultdict
from pathlib import Path

from bmad_plus.base import atomic, files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import to_lf
from bmad_plus.formats import diff3
from bmad_plus.language.headings import section_of
from bmad_plus.notes.entry import Shape
from bmad_plus.notes.merge import lists, pairing
from bmad_plus.notes.merge.pairing import END, Block, Blocks, Name
from bmad_plus.notes.reader.parse import parse

_SIDES = ("ours", "theirs")


def merge_files(base: Path, ours: Path, theirs: Path, name: str) -> int:
    """Leave the result in `ours`, as git expects, and return the number of conflicts."""
    contents = []
    for path in (base, ours, theirs):
        if (data := files.read_bytes(path)) is None:
            raise BmadError(f"{path} does not exist. Give the base, our version and their version.")
        contents.append(data)
    old, mine, other = documents = list(map(files.decode, contents, (base, ours, theirs)))
    if all(
        document.has_stray_bytes or data.isascii() for document, data in zip(documents, contents, strict=True)
    ):
        # Whichever encoding the three share, each byte is written back as it was read.
        texts = [to_lf(data.decode("cp1252", "surrogateescape")) for data in contents]
        text, conflicts = merge(texts[0], texts[1], texts[2], name)
        newline = other.newline if mine.newline == old.newline else mine.newline
        atomic.write(ours, text.replace("\n", newline).encode("cp1252", "surrogateescape"))
        return conflicts
    # The side that changed the encoding or the line ends decides them.
    is_form_kept = (mine.encoding, mine.bom, mine.newline) == (old.encoding, old.bom, old.newline)
    form = other if is_form_kept else mine
    text, conflicts = merge(to_lf(old.text), to_lf(mine.text), to_lf(other.text), name)
    text = text.replace("\n", form.newline)
    try:
        atomic.write(ours, form.encode(text))
    except BmadError:
        atomic.write(ours, text.encode())
    return conflicts


def merge(base_text: str, our_text: str, their_text: str, name: str) -> tuple[str, int]:
    """The merged text, and the number of conflicts in it."""
    if our_text == base_text:
        return their_text, 0
    if their_text in (base_text, our_text):
        return our_text, 0
    entries = [*parse(our_text, name), *parse(their_text, name)]
    is_context = any(entry.type == "context" for entry in entries)
    base, ours, theirs = (pairing.split(text, name, is_context) for text in (base_text, our_text, their_text))
    ours, theirs = pairing.named_as_in(base, ours), pairing.named_as_in(base, theirs)
    if not is_context:  # there, two new sections with one name are one section
        base, theirs = pairing.pair_additions(base, ours, theirs)
    parts, conflicts = [], 0
    for block_name in _order(base, ours, theirs):
        old, mine, other = (side.get(block_name) for side in (base, ours, theirs))
        text, is_conflict = _merge_block(old, mine, other)
        if is_conflict:
            conflicts += 1
        if text or block_name == END:
            parts.append(_lead(old, mine, other) + text)
    if is_context and not conflicts:
        return lists.without_doubles("".join(parts), base_text, our_text, their_text)
    return "".join(parts), conflicts


def _lead(old: Block | None, mine: Block | None, other: Block | None) -> str:
    """The blank lines above a block: ours, unless only they changed them."""
    leads = [block.lead for block in (mine, other) if block]
    return leads[-1] if old and leads[0] == old.lead else leads[0]


def _order(base: Blocks, ours: Blocks, theirs: Blocks) -> list[Name]:
    """Our order, with what they added or moved placed after the block that it follows on their side."""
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
    is_section = entry is not None and entry.type == "context"
    # A section of context.md is a running list, to which each handoff adds lines. But there is one focus.
    is_list = entry is not None and is_section and section_of(entry.ref) != "focus"
    merged = diff3.merge(base, ours, theirs, _SIDES, lists.join if is_list else None)
    if merged.conflicts and entry and is_section and section_of(entry.ref) == "questions":
        unanswered = diff3.merge(*lists.without_removed(base, ours, theirs), _SIDES, lists.join)
        merged = merged if unanswered.conflicts else unanswered
    if merged.conflicts or entry is None or entry.shape == Shape.FILE or is_section:
        return merged.text, bool(merged.conflicts)
    # Two edits to one entry may contradict each other even on different lines.
    return lists.conflict(ours, theirs), True
