"""The wording of what `doctor` finds, each with its remedy."""

from enum import StrEnum, auto
from typing import NamedTuple

from bmad_plus.base.paths import LOCAL, MANIFEST
from bmad_plus.brain.detect import LINK
from bmad_plus.cli import show_plan
from bmad_plus.install.doctor import Diagnosis, Symptom

MCP_REMEDY = (
    "From the tool's source folder, run `pipx install --force '.[mcp]'` "
    "or `uv tool install --force '.[mcp]'`."
)
PATH_REMEDY = "From the tool's source folder, run `pipx install .` or `uv tool install .`."
_UPDATE = "Run `bmad-plus update`."
_RELINK = "Run `bmad-plus brain link`."
_MOST_OUTDATED_NAMED = 3
_UNSEEN = "{0} cannot see the skill: {1}."


class Gravity(StrEnum):
    OK = auto()
    NOTE = auto()
    PROBLEM = auto()


class WordedDiagnosis(NamedTuple):
    level: Gravity
    check: str
    message: str
    remedy: str = ""


def _ok(check: str, message: str) -> WordedDiagnosis:
    return WordedDiagnosis(Gravity.OK, check, message)


def _note(check: str, message: str, remedy: str) -> WordedDiagnosis:
    return WordedDiagnosis(Gravity.NOTE, check, message, remedy)


def _problem(check: str, message: str, remedy: str) -> WordedDiagnosis:
    return WordedDiagnosis(Gravity.PROBLEM, check, message, remedy)


_WORDING = {
    Symptom.MANIFEST_UNUSABLE: _problem("manifest", f"{MANIFEST} cannot be used.", "{0}"),
    Symptom.MANIFEST_DAMAGED: _problem("manifest", "{0}", "Run `bmad-plus install` to repair it."),
    Symptom.INTERRUPTED: _problem(
        "manifest", "The last command was interrupted.", "Run it again, or `bmad-plus undo`."
    ),
    Symptom.NOT_INSTALLED: _problem("manifest", f"There is no {MANIFEST}.", "Run `bmad-plus install`."),
    Symptom.INSTALLED: _ok("manifest", "Packs {0}, from bmad-plus {1}."),
    Symptom.LINK_IN_THE_WAY: _problem("links", "A link is in the way of the installation.", "{0}"),
    Symptom.LINK_UNTRUSTED: _problem("links", "{0}", "{1}"),
    Symptom.GIT_REFUSES: _note("git", "git cannot answer here, so handoffs list no commits or files.", "{0}"),
    Symptom.LOCAL_FILES_TRACKED: _note(
        "local files",
        f"git tracks files in {LOCAL}/, which belongs to one machine. They are ignored.",
        f"Run `git rm -r {LOCAL}`, and commit.",
    ),
    Symptom.FILES_IN_PLACE: _ok("files", "All installed files are in place."),
    Symptom.CONFLICT: _problem("conflicts", "{0} has a conflict waiting.", "Run `bmad-plus resolve`."),
    Symptom.NOT_SET_UP: _problem("files", "{0} is not set up.", "{detail}"),
    Symptom.MISSING: _problem("files", "{0} is missing.", _UPDATE),
    Symptom.BLOCK_LOST: _problem("files", "{0} has lost its block.", _UPDATE),
    Symptom.SETTING_LOST: _problem("files", "{0} has lost its {1}.", _UPDATE),
    Symptom.EDITED: _note("files", "{0} has local edits.", "Nothing to do: updates keep them."),
    Symptom.OUTDATED: _note("files", "{0} has an update waiting.", _UPDATE),
    Symptom.BRAIN_LINK_TRACKED: _problem(
        "brain",
        f"git tracks {LINK}, which holds one machine's path.",
        f"Run `git rm --cached {LINK}`, then `bmad-plus brain link`.",
    ),
    Symptom.BRAIN_LINK_BROKEN: _problem("brain", f"{LINK} cannot be followed.", "{0}"),
    Symptom.BRAIN_LINK_UNCLEAR: _problem("brain", f"{LINK} cannot be followed.", _RELINK),
    Symptom.BRAIN_IN_USE: _ok("brain", "Brain: {0} ({1}), because {2}."),
    Symptom.NO_BRAIN: _note("brain", "No brain is linked.", "Run `bmad-plus brain link` if you want one."),
    Symptom.SKILL_VISIBLE: _ok("assistants", "{0} can see the skill."),
    Symptom.SKILL_MISSING: _problem("assistants", _UNSEEN, _UPDATE),
    Symptom.SKILL_SKIPPED: _problem("assistants", _UNSEEN, f"Mend what is reported above. {_UPDATE}"),
    Symptom.SKILL_LINK_IS_A_FILE: _problem(
        "assistants", _UNSEEN, "Delete the file {2}, a link that git could not make. " + _UPDATE
    ),
    Symptom.APPROVAL_NEEDED: _note("approvals", "{0}", "Only you can do this, once, in the assistant."),
    Symptom.HOOKS_OFF: _problem(
        "hooks",
        "{0} runs no hook: `{2}` in {1} switches them all off.",
        "Remove that setting, or run `bmad-plus install --no-hooks`.",
    ),
    Symptom.ONLY_START_HOOK: _note(
        "hooks",
        "Only the start hook is installed. Two more can show a note when a prompt or a file calls for it.",
        "Run `bmad-plus install --hooks` if you want them.",
    ),
    Symptom.RIVAL_PROMPT_HOOK: _note(
        "hooks",
        "{0} has a prompt hook too. When both print text, Copilot CLI keeps only one.",
        "The file whose name sorts first wins, so rename yours if its text must always arrive.",
    ),
    Symptom.CLAUDE_LACKS_SERVER: _problem(
        "mcp",
        "Claude Code has no server: it reads only .mcp.json, which would hide .github/mcp.json from Copilot.",
        "That file is not copied, as it is ignored by git, unreadable or may hold a secret. "
        "Rename it to .mcp.json, which both read. " + _UPDATE,
    ),
    Symptom.ON_PATH: _ok("command", "bmad-plus is on PATH."),
    Symptom.NOT_ON_PATH: _note(
        "command", "bmad-plus is not on PATH, so assistants work on the notes by hand.", PATH_REMEDY
    ),
    Symptom.NO_MCP_EXTRA: _problem(
        "mcp", "The MCP server is registered, but the mcp extra is missing.", MCP_REMEDY
    ),
    Symptom.NO_MERGE_DRIVER: _note(
        "merge driver", "This clone has no merge driver yet.", "Run `bmad-plus install`."
    ),
}


def worded(diagnosis: Diagnosis) -> WordedDiagnosis:
    wording, step = _WORDING[diagnosis.symptom], diagnosis.step
    detail = f"{show_plan.item_detail(step)}\n{step.snippet}".strip() if step else ""
    return wording._replace(
        message=wording.message.format(*diagnosis.facts),
        remedy=wording.remedy.format(*diagnosis.facts, detail=detail),
    )


def in_short(diagnoses: list[Diagnosis]) -> list[WordedDiagnosis]:
    """After an upgrade of the tool most files have an update waiting, and one line says so."""
    others = [diagnosis for diagnosis in diagnoses if diagnosis.symptom is not Symptom.OUTDATED]
    outdated = len(diagnoses) - len(others)
    if outdated <= _MOST_OUTDATED_NAMED:
        return list(map(worded, diagnoses))
    return [*map(worded, others), _note("files", f"{outdated} files have an update waiting.", _UPDATE)]
