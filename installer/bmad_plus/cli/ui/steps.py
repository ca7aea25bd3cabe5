"""The wording of a plan's steps."""

from bmad_plus.install.planner import ItemReason, PlanItem

_DETAILS = {
    ItemReason.NONE: "",
    ItemReason.EDITED: "your edits",
    ItemReason.EDITS_MERGED: "with your edits",
    ItemReason.EDITED_AND_DROPPED: "no longer managed, but you edited it",
    ItemReason.REFERRED_TO: "your {names} still refers to it",
    ItemReason.NOT_OURS: "not written by the tool",
    ItemReason.FROM_NODE: "the Node tool's copy is backed up",
    ItemReason.UNSETTLED: "your file is unchanged",
    ItemReason.SETTLED: "conflict settled",
    ItemReason.TROUBLE: "{cause}",
    ItemReason.NOT_AT_HAND: "Only its origin has this file. Run `bmad-plus pack update`.",
    ItemReason.MOVED_FROM: "from {names}",
    ItemReason.MOVED_TO: "now {names}",
    ItemReason.MODE_CHANGED: "its mode",
    ItemReason.BLOCK_ADDED: "block added",
    ItemReason.BLOCK_REMOVED: "block removed",
    ItemReason.BLOCK_EDITED: "you edited the block",
    ItemReason.LINK: "link",
    ItemReason.LINK_IS_A_FILE: (
        "git checked this link out as a text file, so the assistant cannot see the skill. "
        "Turn links on: on Windows that takes Developer Mode. Then run `git config core.symlinks true`, "
        "delete the file, and run `git checkout -- {path}`. "
        "Or delete it and run `bmad-plus update` for a copy, which git shows as a change."
    ),
    ItemReason.PLACE_TAKEN: "Something else is there. Move it away, then install again.",
    ItemReason.SETTING_ADDED: "{names} added",
    ItemReason.SETTING_RENEWED: "{names} rewritten",
    ItemReason.SETTING_REMOVED: "{names} removed",
    ItemReason.SETTING_EDITED: "you edited {names}",
    ItemReason.SETTING_IS_USERS: "your own {names}",
    ItemReason.ADD_BY_HAND: "It cannot be edited safely ({clause}). Add this to it yourself:",
    ItemReason.REMOVE_BY_HAND: "It cannot be edited safely ({clause}). Remove this from it yourself:",
    ItemReason.DRIVER_ADDED: "merge driver added",
    ItemReason.DRIVER_RENEWED: "merge driver renewed",
    ItemReason.DRIVER_REMOVED: "merge driver removed",
}


def listed(names: tuple[str, ...]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def detail(step: PlanItem) -> str:
    names = listed(step.names)
    return _DETAILS[step.reason].format(
        path=step.path, names=names, cause=step.cause, clause=step.cause.rstrip(".")
    )


def as_json(step: PlanItem) -> dict[str, str]:
    return {"path": step.path, "action": step.action, "detail": detail(step), "snippet": step.snippet}
