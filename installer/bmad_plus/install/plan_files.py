"""Plan the files that the tool owns whole: create, merge, move and drop them, and keep the user's edits."""

import posixpath
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from bmad_plus.base import git, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import to_lf
from bmad_plus.install.ownership import folders_of, path_problem, skill_folder_of, skill_folders
from bmad_plus.install.plan import (
    FileConflict,
    InstallPlan,
    ItemAction,
    ItemReason,
    UnsettledError,
    clean_merge,
)
from bmad_plus.install.tree import FileBytes, State
from bmad_plus.packs import diff
from bmad_plus.packs.pack import ENTRY, GITIGNORE, SKILLS, Pack, PackFile, below, ignoring

_DISTINCTIVE_LENGTH = 30  # a shorter line may be in two unrelated files by chance


class FilePlanner:
    """Brings the installed files to the `wanted` ones. `adopt` and `succeed` prepare a pack for `stage`."""

    def __init__(self, plan: InstallPlan, wanted: dict[str, PackFile]) -> None:
        self.plan, self.tree, self.report, self.wanted = plan, plan.tree, plan.report, wanted
        self.bases = dict(plan.old.files)  # by the paths that the files have once they are moved
        self.departed: dict[str, tuple[State, PackFile]] = {}  # dropped or renamed files, with their bases
        self.secrets = plan.old.secret_paths  # the files with a secret answer, also by their new paths

    def adopt(self, pack: Pack, versions: Mapping[str, diff.Files]) -> None:
        """Give the files that are there the base of their closest version, so that the rest are edits."""
        folders = folders_of(pack.skill, self.wanted)
        for folder in folders:
            version = pack._replace(files=versions.get(folder, pack.files)).files_in(folder)
            self.bases |= {path: file for path, file in version.items() if self.tree.exists(path)}
        self._move_files(pack, pack)
        for folder in folders:
            if folder != pack.folder:
                self._share_edits(folder, pack)

    def succeed(self, earlier: Pack, pack: Pack) -> None:
        """Gather the edits in a skill's copies, and move its files. Ignored edits stay one user's."""
        for place in self.plan.old.shared_with:
            entry = f"{place}/{earlier.skill}/{ENTRY}"
            if entry in self.bases and not git.ignored(self.tree.root, [entry]):
                self._share_edits(f"{place}/{earlier.skill}", earlier)
        self._move_files(earlier, pack)

    def stage(self, copies: dict[str, str]) -> None:
        """Plan each wanted or installed file. `copies` maps each copy of a skill to that skill's folder."""
        plan, reported = self.plan, len(self.plan.items)
        concerned = plan.paths_to_plan(self.wanted, self.bases)
        self._plan_each([path for path in concerned if skill_folder_of(path) not in copies], self.wanted)
        self._keep_referred_to()
        for folder, skill in copies.items():
            copy = {f"{folder}/{name}": file for name, file in self._with_edits(skill).items()}
            self._plan_each({*copy, *(path for path in concerned if skill_folder_of(path) == folder)}, copy)
        self._keep_referred_to()
        plan.items[reported:] = sorted(plan.items[reported:], key=lambda item: item.path)
        self._hide_secrets()

    def _plan_each(self, paths: Collection[str], wanted: dict[str, PackFile]) -> None:
        # What goes is planned first, since a folder may take a file's place, or a file a folder's.
        for path in sorted(paths, key=lambda path: (path in wanted, path)):
            with self.plan.attempting(path, self.bases, self.plan.new.files):
                mine = self.tree.file(path)
                if path in wanted:
                    self._update(path, self.bases.get(path), mine, wanted[path])
                elif mine:
                    self._drop(path, self.bases[path], mine)

    def _drop(self, path: str, base: PackFile, mine: PackFile) -> None:
        if is_unedited(base, mine):
            self.departed[path] = self.tree.read(path), base
            self.plan.stage(path, None)
            return
        self.report(path, ItemAction.KEPT, ItemReason.EDITED_AND_DROPPED)
        if skill_folder_of(path) is None:  # its assistant may be chosen again
            self.plan.new.files[path] = base

    def _update(self, path: str, base: PackFile | None, mine: PackFile | None, theirs: PackFile) -> None:
        """Create, merge or replace a file, and make the new version its base."""
        if mine is None:
            self._create(path, base, theirs)
        elif not mine.has_bytes_of(theirs):
            # A secret base has no text either, but once it is outdated, the two sides can be shown as text.
            is_opaque = base and base.text is None and (not base.is_secret or base.has_bytes_of(theirs))
            if is_opaque or theirs.text is None or (base and mine.has_bytes_of(base)):
                self._choose_whole(path, base, mine, theirs)
            else:
                self._merge_text(path, base, theirs)
        self._follow_mode(path, base, theirs)
        self.plan.new.files[path] = theirs

    def _create(self, path: str, base: PackFile | None, theirs: PackFile) -> None:
        folder, data = skill_folder_of(path), theirs.data
        if folder and not self.tree.is_free(path):
            raise UnreadableError(f"{path} has a file or a folder of yours in its way. Move that away.")
        if folder and data is None:  # only a digest was kept, but a copy can take the skill's own file
            own = self.tree.file(SKILLS + path.removeprefix(posixpath.dirname(folder)))
            data = own.data if own and own.has_bytes_of(theirs) else None
        if data is None:
            self.report(path, ItemAction.SKIPPED, ItemReason.ONLY_IN_ORIGIN)
        else:
            self.tree.write(path, FileBytes(data, theirs.is_executable))
            self.report(path, ItemAction.RESTORED if base else ItemAction.CREATED)

    def _merge_text(self, path: str, base: PackFile | None, theirs: PackFile) -> None:
        """Merge a text file, in the encoding and line ends that the user saved."""
        document, shipped = self.tree.document(path), theirs.document
        assert shipped is not None
        base_text = base.text if base else None
        text = reconcile(self.plan, path, base_text, to_lf(document.text), to_lf(shipped.text))
        is_saved_alike = (document.newline, document.bom) == (shipped.newline, shipped.bom)
        if text is not None and text == theirs.text and is_saved_alike and not document.is_encoding_guessed:
            self.tree.put(path, shipped.encode(shipped.text))
        elif text is not None:
            self.tree.put(path, self.tree.encoded(path, text.replace("\n", document.newline)))

    def _choose_whole(self, path: str, base: PackFile | None, mine: PackFile, theirs: PackFile) -> None:
        """Keep or replace a file that is not to be merged by lines."""
        if base and base.has_bytes_of(theirs):
            self.report(path, ItemAction.KEPT, ItemReason.EDITED)
        elif theirs.data is None:
            self.report(path, ItemAction.SKIPPED, ItemReason.ONLY_IN_ORIGIN)
            raise UnsettledError
        elif is_unedited(base, mine):
            self.plan.stage(path, theirs.data)
        else:
            was, ours, new = (f"binary file {file.digest}\n" if file else "" for file in (base, mine, theirs))
            if _settle(self.plan, FileConflict(path, was, ours, new, is_binary=True), mine.data or b""):
                self.tree.put(path, theirs.data)

    def _follow_mode(self, path: str, base: PackFile | None, theirs: PackFile) -> None:
        """Change a file's mode only if the pack has changed it."""
        state, was_executable = self.tree.read(path), base is not None and base.is_executable
        if isinstance(state, FileBytes) and theirs.is_executable not in (was_executable, state.is_executable):
            self.tree.write(path, FileBytes(state.data, theirs.is_executable))
            if not self.plan.items or self.plan.items[-1].path != path:
                self.report(path, ItemAction.UPDATED, ItemReason.MODE_CHANGED)

    def _move_files(self, earlier: Pack, pack: Pack) -> None:
        """Move files, with their edits, to their names in a pack's new version, before any merge."""
        if earlier.skill == pack.skill and self.bases.keys() >= pack.files_in(pack.folder).keys():
            return  # no name is new
        for old_folder in folders_of(earlier.skill, self.bases):
            new_folder = f"{old_folder.removesuffix(earlier.skill)}{pack.skill}"
            bases = below(old_folder, self.bases)
            if not bases or self.wanted.keys().isdisjoint(pack.files_in(new_folder)):
                continue
            moves = diff.renamed_files(bases, pack.files)
            if old_folder != new_folder:  # a renamed skill takes all its files along, the user's too
                moves = {name: name for name in (*bases, *self.tree.names_in(old_folder))} | moves
            for source, target in sorted(moves.items()):
                with suppress(UnreadableError):  # it stays, and is reported when its own turn comes
                    path, new_path = f"{old_folder}/{source}", f"{new_folder}/{source}"
                    if source in bases and new_path not in self.wanted and (state := self.tree.read(path)):
                        self.departed[new_path] = state, bases[source]
                    self._move(path, f"{new_folder}/{target}")

    def _move(self, source: str, target: str) -> None:
        tree, mine = self.tree, self.tree.file(source)
        if mine is None or trust.is_link(tree.root / source):
            return
        if target not in self.wanted and is_unedited(self.bases.get(source), mine):
            return  # the pack dropped it
        if tree.is_free(target, once_gone=[source]):
            state = tree.read(source)
            tree.remove(source)
            tree.write(target, state)
            self.report(source, ItemAction.REMOVED, ItemReason.MOVED_TO, target)
            self.report(target, ItemAction.RENAMED, ItemReason.MOVED_FROM, source)
        elif not _is_one_file(tree.root / source, tree.root / target):
            return
        if source in self.secrets:
            self.secrets.add(target)
        if source in self.bases:
            self.bases[target] = self.bases.pop(source)

    def _share_edits(self, folder: str, pack: Pack) -> None:
        """Carry the edits in an assistant's own copy into the skill's folder, which each copy then follows.

        Edits that clash with those in the skill's folder stay where they are, and show as a conflict.
        """
        tree, bases = self.tree, below(folder, self.bases)
        for name in self._with_added_by_hand(folder, bases):
            copy, path, base = f"{folder}/{name}", f"{pack.folder}/{name}", bases.get(name)
            with suppress(UnreadableError):  # it is reported when its own turn comes
                mine, shared = tree.file(copy), tree.file(path)
                if mine is None or is_unedited(base, mine):
                    continue
                if shared is None or is_unedited(self.bases.get(path), shared):
                    tree.write(path, tree.read(copy))
                    self.bases |= {path: base} if base else {}
                elif base and (merged := _joined_edits(path, base.text, shared.text, mine.text)):
                    tree.put(path, merged.encode())
                else:
                    continue
                if base:
                    self.bases[copy] = mine
                if shared is None or tree.data(path) != shared.data:
                    self.report(path, ItemAction.MERGED, ItemReason.EDITS_FROM, folder)

    def _keep_referred_to(self) -> None:
        """Put back each dropped or renamed file that the user's version of the skill refers to.

        The file keeps its base, so that it goes once nothing refers to it.
        """
        for folder in sorted(skill_folders(self.departed)):
            shipped = below(folder, self.wanted)
            pages = sorted(self.tree.names_in(folder)) if shipped else []
            for page in pages:  # grows, since a file that is kept may refer to others
                text = self._lines_of_user(f"{folder}/{page}")
                for path in sorted(self.departed) if text else ():
                    name = path.removeprefix(f"{folder}/")
                    is_displaced = any(
                        f"{name}/".startswith(f"{new}/") or new.startswith(f"{name}/") for new in shipped
                    )
                    if name == path or is_displaced or self.tree.exists(path):
                        continue
                    spellings = {name, posixpath.relpath(f"/{name}", posixpath.dirname(f"/{page}"))}
                    if any(_refers_to(text, page, spelling, shipped) for spelling in spellings):
                        state, self.plan.new.files[path] = self.departed.pop(path)
                        self.tree.write(path, state)
                        self.plan.unreport(path)
                        self.report(path, ItemAction.KEPT, ItemReason.REFERRED_TO, page)
                        pages.append(name)
        self.departed.clear()

    def _lines_of_user(self, path: str) -> str:
        """Return the lines of a file that the pack's new version lacks, with URL escapes undone."""
        with suppress(UnreadableError):
            mine, theirs = (_lines(file) for file in (self.tree.file(path), self.wanted.get(path)))
            return unquote("\n".join(mine - theirs))
        return ""

    def _with_edits(self, skill: str) -> dict[str, PackFile]:
        """Return what a copy of the skill should hold: its files as planned, with the user's edits.

        A copy's base goes into the manifest, which keeps only text.
        """
        found = below(skill, self.wanted)
        for name in self._with_added_by_hand(skill, found):
            with suppress(UnreadableError):
                mine, shipped = self.tree.file(f"{skill}/{name}"), found.get(name)
                if mine is None or is_unedited(shipped, mine):
                    continue
                if shipped and shipped.text is None:
                    found[name] = PackFile(mine.data, shipped.is_executable)
                elif mine.text is not None:
                    found[name] = PackFile(mine.text.encode(), shipped is not None and shipped.is_executable)
        return found

    def _with_added_by_hand(self, skill: str, shipped: Collection[str]) -> list[str]:
        """Add the user's files in a skill, but no hidden or ignored one: the manifest would publish it."""
        root = self.tree.root
        added = [name for name in self.tree.names_in(skill).difference(shipped) if "/." not in f"/{name}"]
        if git.top_level(root):
            added = [name for name in added if git.would_add(root / skill / name)]
        return sorted([*shipped, *added])

    def _hide_secrets(self) -> None:
        """Keep each file that holds a secret answer out of git, for as long as the file is there.

        An edited file can outlive its pack and its ignore rules.
        """
        tree, current = self.tree, self.plan.new.secret_paths
        hidden = set()
        for path in sorted(current | self.secrets):
            mine = None if path_problem(tree.root, path) else tree.file(path)
            if mine is None or (path not in current and is_unedited(self.wanted.get(path), mine)):
                continue
            if any(change.path == path for change in tree.changes()) and git.tracks(tree.root / path):
                raise BmadError(
                    f"{path} would hold a secret answer, and git tracks it. "
                    "Take it out of git with `git rm --cached`, then try again."
                )
            folder = skill_folder_of(path)
            place = f"{folder}/{GITIGNORE}"
            rules = tree.data(place) or b""
            if (complete := ignoring(rules, [path.removeprefix(f"{folder}/")])) != rules:
                self.plan.unreport(place)
                tree.put(place, complete)
                hidden.add(place)
        for change in tree.changes() if hidden else ():  # rules that were only spared are no change
            if change.path in hidden:
                self.report(change.path, ItemAction.CREATED if change.before is None else ItemAction.UPDATED)


def is_unedited(base: PackFile | None, mine: PackFile) -> bool:
    """Whether the user's file is still the base. Other line ends, or another encoding, are no edit."""
    if base is None:
        return False
    return mine.has_bytes_of(base) or (base.text is not None and mine.text == base.text)


def reconcile(plan: InstallPlan, path: str, base: str | None, mine: str, theirs: str) -> str | None:
    """Decide between a text as it was installed (`base`), is now (`mine`) and is wanted (`theirs`).

    Return what to write, if anything. An open conflict raises UnsettledError.
    """
    if mine == theirs:
        return None
    if mine == base:
        plan.report(path, ItemAction.UPDATED)
        return theirs
    if base == theirs or (base is None and _only_adds_to(theirs, mine)):
        plan.report(path, ItemAction.KEPT, ItemReason.EDITED)
        return None
    if base is None and path.startswith(plan.node_folders) and not _is_derived_from(theirs, mine):
        _keep_earlier_text(plan, path, mine.encode())
        plan.report(path, ItemAction.REPLACED, ItemReason.FROM_NODE)
        return theirs
    if base is not None and (merged := clean_merge(path, base, mine, theirs)) is not None:
        plan.report(path, ItemAction.MERGED, ItemReason.EDITS_MERGED)
        return None if merged == mine else merged
    return _settle(plan, FileConflict(path, base or "", mine, theirs), mine.encode())


def _settle(plan: InstallPlan, conflict: FileConflict, my_data: bytes) -> str | None:
    """Return what to write by the user's answer to a conflict, or report the conflict as open."""
    path, text = conflict.path, plan.answers.get(conflict)
    if text is None:
        plan.conflicts.append(conflict)
        plan.report(path, ItemAction.CONFLICT, ItemReason.UNSETTLED)
        raise UnsettledError
    if text == conflict.mine:
        plan.report(path, ItemAction.KEPT, ItemReason.SETTLED)
        return None
    if text == conflict.theirs:
        _keep_earlier_text(plan, path, my_data)
        plan.report(path, ItemAction.UPDATED, ItemReason.SETTLED)
    else:
        plan.report(path, ItemAction.MERGED, ItemReason.SETTLED)
    return text


def _keep_earlier_text(plan: InstallPlan, path: str, data: bytes) -> None:
    plan.tree.put(plan.target.earlier_text_of(path, data), data)


def _is_derived_from(theirs: str, mine: str) -> bool:
    """Whether `mine` has most of the distinctive lines of `theirs`."""
    lines = {line for line in theirs.splitlines() if len(line) > _DISTINCTIVE_LENGTH}
    return len(lines.intersection(mine.splitlines())) > len(lines) / 2


def _only_adds_to(theirs: str, mine: str) -> bool:
    """Whether `mine` has every line of `theirs`, in order."""
    lines = iter(mine.splitlines())
    return all(line in lines for line in theirs.splitlines())


def _joined_edits(path: str, base: str | None, first: str | None, second: str | None) -> str | None:
    if base is None or first is None or second is None or first == second:
        return None
    return clean_merge(path, base, first, second)


def _is_one_file(first: Path, second: Path) -> bool:
    """Whether both paths name one file, as they can on a disk that ignores case."""
    with suppress(OSError):
        return first.samefile(second)
    return False


def _lines(file: PackFile | None) -> set[str]:
    return set(((file and file.text) or "").splitlines())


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
