"""Merge two versions of a note entry by entry, as a git merge driver."""

from collections import Counter, defaultdict
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from bmad_plus import files
from bmad_plus.errors import BmadError
from bmad_plus.notes import diff3
from bmad_plus.notes.entry import FILE, PROJECT, SECTION, Entry
from bmad_plus.notes.markdown import scan
from bmad_plus.notes.parse import parse
from bmad_plus.notes.vocabulary import section_of
from bmad_plus.text import key, to_lf

_RETITLED_LIKENESS = 70
_MOST_COMPARISONS = 100_000
_END = ("the end", 0)
Name = tuple[str, int]


class Block(NamedTuple):
    """An entry, or the text between two entries."""

    lead: str  # the blank lines and separators above it
    text: str
    entry: Entry | None = None
    group: str = ""  # the heading that it stands under

    @property
    def place(self) -> tuple[bool, str]:
        return self.entry is not None and self.entry.is_archived, self.group


def merge_files(base: Path, ours: Path, theirs: Path, name: str) -> int:
    """Leave the result in `ours`, as git expects, and return the number of conflicts."""
    documents = []
    for path in (base, ours, theirs):
        if (data := files.read_bytes(path)) is None:
            raise BmadError(f"{path} does not exist. Give the base, our version and their version.")
        documents.append(files.decode(data, path))
    old, mine, other = documents
    # The side that changed the encoding or the line ends decides them.
    form = other if (mine.encoding, mine.bom, mine.newline) == (old.encoding, old.bom, old.newline) else mine
    text, conflicts = merge(to_lf(old.text), to_lf(mine.text), to_lf(other.text), name)
    text = text.replace("\n", form.newline)
    try:
        files.write(ours, form.encode(text))
    except BmadError:
        files.write(ours, text.encode())
    return conflicts


def merge(base_text: str, our_text: str, their_text: str, name: str) -> tuple[str, int]:
    if base_text in (our_text, their_text) or our_text == their_text:
        return (their_text if our_text == base_text else our_text), 0
    is_context = any(
        entry.type == "context" for text in (our_text, their_text) for entry in parse(text, name)
    )
    base, ours, theirs = (_blocks(text, name, is_context) for text in (base_text, our_text, their_text))
    ours, theirs = _retitled(base, ours), _retitled(base, theirs)
    # Two new entries with one title are two entries; two new files or sections with one name are one.
    added = [
        n for n, b in theirs.items() if n not in base and b.entry and b.entry.shape != FILE and not is_context
    ]
    clashes = {n for n in added if n in ours and ours[n].text != theirs[n].text}
    theirs = {((f"theirs {n[0]}", n[1]) if n in clashes else n): block for n, block in theirs.items()}
    parts, conflicts = [], 0
    for block_name in _order(base, ours, theirs):
        old, mine, other = (side.get(block_name) for side in (base, ours, theirs))
        text, is_conflict = _merge_block(old, mine, other)
        conflicts += is_conflict
        leads = [block.lead for block in (mine, other) if block]
        if text or block_name == _END:
            parts.append((leads[-1] if old and leads[0] == old.lead else leads[0]) + text)
    return "".join(parts), conflicts


def _sections(text: str) -> list[Entry]:
    """Every section of a context file, empty ones included, so that both sides' additions to one meet."""
    markdown = scan(text)
    offsets = [0, *accumulate(map(len, markdown.lines))]
    starts = [offsets[heading.line] for heading in markdown.headings]
    found, path = [], dict[int, str]()
    for heading, (start, end) in zip(markdown.headings, pairwise([*starts, len(text)]), strict=True):
        end = start + len(text[start:end].rstrip("\n")) + 1
        entry = Entry(
            "", "context", PROJECT, "", heading.line, heading.text, heading.text, "", None, None, SECTION
        )
        path = {level: text for level, text in path.items() if 1 < level < heading.level} | {
            heading.level: heading.text
        }
        found.append(entry._replace(title=" / ".join(path.values()), start=start, end=end))
    return found


def _blocks(text: str, name: str, is_context: bool) -> dict[Name, Block]:
    text += "\n" * (bool(text) and not text.endswith("\n"))
    found: dict[Name, Block] = {}
    seen: Counter[str] = Counter()

    def add(label: str, block: Block) -> None:
        found[label, seen[label]] = block
        seen[label] += 1

    place, group = 0, ""
    for entry in [*(_sections(text) if is_context else parse(text, name)), None]:
        gap = text[place : entry.start if entry else len(text)]
        lines = gap.split("\n")
        worded = [number for number, line in enumerate(lines) if line.strip(" \t-*_")]
        if worded:
            lead, between = (
                "".join(f"{line}\n" for line in part)
                for part in (lines[: worded[0]], lines[worded[0] : worded[-1] + 1])
            )
            add("the top" if place == 0 else f"text {key(lines[worded[0]])}", Block(lead, between))
            gap = gap[len(lead) + len(between) :]
            group = next((line for line in reversed(lines) if line.startswith("##")), group)
        if entry is None:
            found[_END] = Block(gap, "")
        else:
            label = "the file" if entry.shape == FILE else f"entry {entry.date} {key(entry.title)}"
            add(label, Block(gap, text[entry.start : entry.end], entry, group))
            place = entry.end
    return found


def _retitled(base: dict[Name, Block], side: dict[Name, Block]) -> dict[Name, Block]:
    """Give an entry whose title was edited its old name back, so that two edits to it meet."""
    gone = {name: block.text for name, block in base.items() if name not in side}
    new = [name for name in side if name not in base]
    renames = {}
    if 0 < len(gone) * len(new) <= _MOST_COMPARISONS:
        from rapidfuzz import fuzz, process

        unclaimed = {name: side[name].text[:2000] for name in new}
        for name, text in gone.items():
            if best := process.extractOne(
                text[:2000], unclaimed, scorer=fuzz.ratio, score_cutoff=_RETITLED_LIKENESS
            ):
                renames[best[2]] = name
                del unclaimed[best[2]]
    return {renames.get(name, name): block for name, block in side.items()}


def _order(base: dict[Name, Block], ours: dict[Name, Block], theirs: dict[Name, Block]) -> list[Name]:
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
    if base in (ours, theirs) or ours == theirs:
        return (theirs if ours == base else ours), False
    entry = next(block for block in (mine, other) if block).entry
    # A section of context.md is a running list, to which each branch's handoff adds lines.
    is_list = entry is not None and entry.type == "context"
    is_focus = entry is not None and section_of(entry.ref) == "focus"
    merged = diff3.merge(
        base, ours, theirs, ("ours", "theirs"), keeps_both_additions=is_list and not is_focus
    )
    if merged.conflicts or entry is None or entry.shape == FILE or is_list:
        return merged.text, bool(merged.conflicts)
    return f"<<<<<<< ours\n{ours}=======\n{theirs}>>>>>>> theirs\n", True
