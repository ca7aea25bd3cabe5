"""Where projects usually keep notes, and which files in such places are no notes."""

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.notes.entry import NoteType

_DECISION_FOLDERS = """adr adrs madr decisions decision-records decision-log architecture-decisions
    architectural-decisions architecture-decision-records architectural-decision-records design-decisions"""
# A place's last names, in lower case and with `-` for `_`, and the type of the notes that do not say theirs.
FOLDERS: dict[str, NoteType | None] = {
    **dict.fromkeys(_DECISION_FOLDERS.split(), NoteType.DECISION),
    **dict.fromkeys((".learnings", "docs/solutions", "doc/solutions", "docs/learnings"), NoteType.LESSON),
    **dict.fromkeys(("docs/lessons", "docs/lessons-learned", "lessons-learned"), NoteType.LESSON),
    **dict.fromkeys(("memory-bank", ".memory-bank", "memorybank", "cline-docs", ".serena/memories")),
    **dict.fromkeys((".claude/memory", ".claude/memories", ".ai/memory", ".agent/memory", ".cursor/memory")),
}
FILES: dict[str, NoteType | None] = {
    **dict.fromkeys(("decisions.md", "decision-log.md", "decisionlog.md", "adr.md"), NoteType.DECISION),
    **dict.fromkeys(("design-decisions.md", "architecture-decisions.md"), NoteType.DECISION),
    **dict.fromkeys(("learnings.md", "lessons.md", "lessons-learned.md", "gotchas.md"), NoteType.LESSON),
}
# What lies in these is someone else's, a sample, or instructions that an assistant loads by itself.
NOT_THE_PROJECTS_OWN = frozenset(
    """node-modules bower-components vendor vendored third-party thirdparty site-packages .venv venv dist
    build target test tests --tests-- testdata test-data fixture fixtures --fixtures-- example
    examples sample samples template templates -templates skills rules .clinerules
    worktrees -bmad .bmad""".split()
)
_INSTRUCTIONS = frozenset(
    """agents.md agents.override.md claude.md claude.local.md gemini.md copilot-instructions.md
    skill.md""".split()
)
_INDEX = regex(r"[-_0]*(?:readme|index|toc|-sidebar)(?:[.-][a-z]{2}(?:-[a-z]{2})?)?")
_TEMPLATE = verbose(r"""
    (?: (?: m?adr | decision | record | lesson | entry | note | \d+ | x+ | n+ | yyyy | mm | dd )? - )*
    (?: template | modele )
    (?: - (?: short | long | minimal | bare | full | m?adr ) )*
""")
_LINK_TO_A_NOTE = regex(r"\]\([^()\s]+\.md\)")


def plain(path: str) -> str:
    return path.lower().replace("_", "-")


def type_of(path: str) -> NoteType | None:
    ending = f"/{plain(path)}"
    return next((kind for place, kind in (FOLDERS | FILES).items() if ending.endswith(f"/{place}")), None)


def is_no_note(file_name: str) -> bool:
    """An index, a template or an instruction file, by its name."""
    name = plain(file_name)
    stem = name.rpartition(".")[0]
    if name in _INSTRUCTIONS or _INDEX.fullmatch(stem):
        return True
    return ("template" in stem or "modele" in stem) and _TEMPLATE.fullmatch(
        stem.replace(".", "-")
    ) is not None


def is_list_of_links(file_name: str, text: str) -> bool:
    """MEMORY.md and SUMMARY.md either hold notes, or only list the files that do."""
    if plain(file_name) not in ("memory.md", "summary.md"):
        return False
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("#")]
    return 2 * sum(_LINK_TO_A_NOTE.search(line) is not None for line in lines) >= max(len(lines), 1)
