"""Keep a file that a pack dropped or renamed, while the user's version of the skill refers to it."""

import posixpath
import re
from contextlib import suppress
from urllib.parse import unquote

from bmad_plus.base.errors import UnreadableError
from bmad_plus.install import ownership
from bmad_plus.install.planner.state import Planner
from bmad_plus.install.steps import StepAction, StepReason
from bmad_plus.packs.pack import PackFile, below


def keep_needed(planner: Planner, wanted: dict[str, PackFile]) -> None:
    """Put such files back with their bases, so that they go once nothing refers to them."""
    tree = planner.tree
    for folder in sorted(set(filter(None, map(ownership.skill_folder_of, planner.departed)))):
        shipped = below(folder, wanted)
        pages = sorted(tree.files_in(folder)) if shipped else []
        for page in pages:  # grows, since a file that is kept may refer to others
            text = _own_text(planner, page, wanted.get(page))
            for path in sorted(planner.departed) if text else ():
                name = path.removeprefix(f"{folder}/")
                is_displaced = any(
                    f"{name}/".startswith(f"{new}/") or new.startswith(f"{name}/") for new in shipped
                )
                if name == path or is_displaced or tree.exists(path):
                    continue
                spellings = {name, posixpath.relpath(f"/{path}", posixpath.dirname(f"/{page}"))}
                if any(_refers_to(text, page, spelling, shipped) for spelling in spellings):
                    state, planner.new.files[path] = planner.departed.pop(path)
                    tree.write(path, state)
                    planner.unreport(path)
                    planner.report(
                        path, StepAction.KEPT, StepReason.REFERRED_TO, page.removeprefix(f"{folder}/")
                    )
                    pages.append(path)
    planner.departed.clear()


def _own_text(planner: Planner, path: str, theirs: PackFile | None) -> str:
    """Return the lines of a file that the pack's new version lacks."""
    with suppress(UnreadableError):
        their_lines = set(((theirs and theirs.text) or "").splitlines())
        lines = (PackFile(planner.tree.data(path)).text or "").splitlines()
        return unquote("\n".join(line for line in lines if line not in their_lines))
    return ""


def _refers_to(text: str, page: str, name: str, shipped: dict[str, PackFile]) -> bool:
    """Whether the text has the path or that of a folder above it. A script may leave out the suffix."""
    for longer in (path for path in shipped if path.endswith(f"/{name}")):
        text = text.replace(longer, "")
    stem, suffix = posixpath.splitext(name)
    forms = [
        re.escape(name),
        *(f"{re.escape(name[: slash.end()])}(?![.]?\\w)" for slash in re.finditer(r"(?<!\.)/", name)),
    ]
    if suffix != ".md" and page.endswith(suffix):
        forms.append(re.escape(stem).replace("/", "[./]"))
    return re.search(rf"(?<![\w-])(?:{'|'.join(forms)})(?![\w-])", text) is not None
