"""The wording of a plan's steps."""

from bmad_plus.install.steps import Step, StepReason

_DETAILS = {
    StepReason.NONE: "",
    StepReason.EDITED: "your edits",
    StepReason.EDITS_MERGED: "with your edits",
    StepReason.EDITED_AND_DROPPED: "no longer managed, but you edited it",
    StepReason.REFERRED_TO: "your {names} still refers to it",
    StepReason.NOT_OURS: "not written by the tool",
    StepReason.FROM_NODE: "the Node tool's copy is backed up",
    StepReason.UNSETTLED: "your file is unchanged",
    StepReason.SETTLED: "conflict settled",
    StepReason.TROUBLE: "{cause}",
    StepReason.NOT_AT_HAND: "Only its origin has this file. Run `bmad-plus pack update`.",
    StepReason.MOVED_FROM: "from {names}",
    StepReason.MOVED_TO: "now {names}",
    StepReason.MODE_CHANGED: "its mode",
    StepReason.BLOCK_ADDED: "block added",
    StepReason.BLOCK_REMOVED: "block removed",
    StepReason.BLOCK_EDITED: "you edited the block",
    StepReason.LINK: "link",
    StepReason.LINK_IS_A_FILE: (
        "git checked this link out as a text file, so the assistant cannot see the skill. "
        "Turn links on: on Windows that takes Developer Mode. Then run `git config core.symlinks true`, "
        "delete the file, and run `git checkout -- {path}`. "
        "Or delete it and run `bmad-plus update` for a copy, which git shows as a change."
    ),
    StepReason.PLACE_TAKEN: "Something else is there. Move it away, then install again.",
    StepReason.SETTING_ADDED: "{names} added",
    StepReason.SETTING_RENEWED: "{names} rewritten",
    StepReason.SETTING_REMOVED: "{names} removed",
    StepReason.SETTING_EDITED: "you edited {names}",
    StepReason.SETTING_IS_USERS: "your own {names}",
    StepReason.ADD_BY_HAND: "It cannot be edited safely ({clause}). Add this to it yourself:",
    StepReason.REMOVE_BY_HAND: "It cannot be edited safely ({clause}). Remove this from it yourself:",
    StepReason.DRIVER_ADDED: "merge driver added",
    StepReason.DRIVER_RENEWED: "merge driver renewed",
    StepReason.DRIVER_REMOVED: "merge driver removed",
}


def listed(names: tuple[str, ...]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def detail(step: Step) -> str:
    names = listed(step.names)
    return _DETAILS[step.reason].format(
        path=step.path, names=names, cause=step.cause, clause=step.cause.rstrip(".")
    )


def as_json(step: Step) -> dict[str, str]:
    return {"path": step.path, "action": step.action, "detail": detail(step), "snippet": step.snippet}
