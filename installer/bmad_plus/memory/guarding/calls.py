"""Check an assistant's tool call before it runs, by working out what it would do to the files."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from bmad_plus.assistants.tool_calls import Action, Verb, Write, writes_of_patch
from bmad_plus.base import git, paths, worktree
from bmad_plus.base.text import to_lf
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.guards import breaches, shell
from bmad_plus.guards.breaches import Breach, Change
from bmad_plus.guards.commands import parse, subcommand
from bmad_plus.guards.rule import ADD, CREATE, EDIT, Guard
from bmad_plus.guards.shell import Command
from bmad_plus.memory.guarding import changes, in_force

_MOST_NAMED = 5
_ADVICE = (
    "Nothing in this call was done. Do what the note says, or ask the user. "
    "Do not look for a way round it, and do not change the note."
)
_EDIT_IN_PLACE = ("sed", "gsed", "perl", "ruby", "awk", "gawk", "yq")
_IN_PLACE = r"-\d+[lnp]*i.*|-i|--in-?place"  # the first is perl's `-0pi`
_ADDRESS = r"(?:(?:\d+|\$|/(?:\\.|[^\\/])*+/)[, ]?){0,2}"
_INSERTION = rf"(?s){_ADDRESS}(?<=.)[aic](?:\\\n?| )(.+)"
_SUBSTITUTION = rf"(?:^|; *){_ADDRESS}s([/|#@,~])((?:\\.|[^\\])*?)\1((?:\\.|[^\\])*?)\1"
_OUTPUT_FLAGS = {"curl": ("-o", "--output"), "wget": ("-O", "--output-document"), "sort": ("-o", "--output")}
# With these flags a program copies nothing, or only some files.
_SPARING = {
    "cp": "-n --no-clobber",
    "mv": "-n --no-clobber",
    "ln": "",
    "install": "-d --directory",
    "rsync": "-n -u -f -R --update --exclude --exclude-from --filter --files-from --ignore-existing",
}
_MOST_FOUND = 500  # a wider sweep is judged at the commit, since a hook must be quick
_UNSTAGING = ("reset", "restore", "stash")  # after these, only git could tell what a commit holds


class Preview:
    """The project's files as they would be after some writes. Nothing is written."""

    def __init__(self, root: Path) -> None:
        self._root = paths.real(root)
        self._changes: dict[str, Change] = {}
        self._outside: dict[str, str | None] = {}  # such as a draft in /tmp, which may be moved in

    @property
    def changes(self) -> list[Change]:
        return [one for one in self._changes.values() if (one.before, one.after) != (None, None)]

    def run(self, write: Write) -> None:
        """Apply a shell command's write, in which a path may be a glob or a folder."""
        if write.verb in (Verb.COPY, Verb.MOVE):
            is_into_folder = write.path.endswith("/") or os.path.isdir(write.path)
            for source in _expanded(write.old):
                name = os.path.basename(source.rstrip("/")) if is_into_folder else ""
                target = os.path.join(write.path, name).rstrip("/")
                is_judged = _expanded(target) and (self._name(source) or self._name(target))
                for below in self._inside(source) if is_judged else ():
                    self.apply(write._replace(path=target + below, old=source.rstrip("/") + below))
            return
        for path in _expanded(write.path):
            if write.verb is Verb.EDIT and self._text(os.path.realpath(path)) is None:
                continue  # such as sed's script, which stands among its files
            for below in self._inside(path) if write.verb is Verb.DELETE and self._name(path) else [""]:
                self.apply(write._replace(path=path + below))

    def writes_of_find(self, command: Command, *following: Command) -> list[Write]:
        """Return the writes of find's first action, or of the xargs after it, on the files that it picks."""
        words = [word for word in command.words[1:] if word not in ("-print", "-print0")]
        if len(following) > 1 and following[0].program == "xargs" and "xargs" in following[1].lead:
            words += ["-exec", *following[1].words, *["{}"] * ("{}" not in following[1].words)]
        at = next((n for n, word in enumerate(words) if word in ("-delete", "-exec")), len(words))
        tests_at = next((n for n, word in enumerate(words) if word.startswith(("-", "!", "("))), at)
        end = next((n for n, word in enumerate(words) if n > at and word in (";", "+")), None)
        deletes = words[at : at + 1] == ["-delete"]
        action = ["rm", "{}"] if deletes else words[at + 1 : end]
        if not any(writes_of(Command(action, command.folder))):
            return []
        tests, picked = words[tests_at:at] + ["-type", "f"] * deletes, []
        for start in words[:tests_at] or ["."]:
            top = os.path.join(command.folder, start)
            inside = self._inside(top) if self._name(top) else []
            for below in sorted({*inside, *map(os.path.dirname, inside)} - {"/"}):
                if _passes(tests, start.rstrip("/") + below, below.count("/"), top + below):
                    picked.append(start.rstrip("/") + below)
        runs = (Command([word.replace("{}", path) for word in action], command.folder) for path in picked)
        writes = [write for one in runs for write in writes_of(one)] if len(picked) <= _MOST_FOUND else []
        # A sweep changes only the files that hold the old text. If none does, a named folder is its aim.
        edits = [one for one in writes if one.verb is Verb.EDIT]
        sure = [one for one in edits if one.text is not None and one.old in (self._text(one.path) or "")]
        is_aimed = words[:tests_at] not in ([], ["."]) and all(one.old.isalnum() for one in edits)
        return writes if not edits or (is_aimed and not sure) else sure

    def apply(self, write: Write) -> None:
        if write.verb not in (Verb.DELETE, Verb.MOVE):  # these take a link itself, and the others follow it
            write = write._replace(path=os.path.realpath(write.path))
        now, text = self._text(write.path), write.text and to_lf(write.text)
        match write.verb:
            case Verb.DELETE if now is None and os.path.isdir(write.path) and self._name(write.path):
                self._changes[f"{self._name(write.path)}/"] = Change(f"{self._name(write.path)}/", "", None)
            case Verb.DELETE:
                self._set(write.path, None)
            case Verb.COPY | Verb.MOVE if not os.path.isdir(write.old):
                self._set(write.path, self._text(write.old) or "")
            case Verb.WRITE if text is None or text != now:
                self._set(write.path, text or "")
            case Verb.APPEND:
                self._set(write.path, (now or "") + (text or ""))
            case Verb.TOUCH if now is None:
                self._set(write.path, "")
            case Verb.EDIT if text is None and now is not None:
                self._set(write.path, now)
            case Verb.EDIT if text is not None:
                self._edit(write.path, now, to_lf(write.old), text, write.is_everywhere)
        if write.verb is Verb.MOVE:
            self.apply(Write(Verb.DELETE, write.old))

    def _edit(self, path: str, now: str | None, old: str, new: str, is_everywhere: bool) -> None:
        if old and old in (now or ""):
            self._set(path, (now or "").replace(old, new, -1 if is_everywhere else 1))
        else:  # assistants find the old text loosely, so only the lines that differ are taken as new
            kept = {line.strip() for line in old.split("\n")}
            added = [line for line in new.split("\n") if line.strip() not in kept]
            self._set(path, "\n".join([*filter(None, [now]), *added]))

    def _inside(self, path: str) -> list[str]:
        """Return what follows a folder's path in those of its files, less any that git ignores."""
        if not os.path.isdir(path) or os.path.islink(path):
            return [""]
        listed = worktree.known_to_git if self._name(path) and git.top_level(self._root) else worktree.names
        return ["", *(f"/{name}" for name in listed(Path(path)))]

    def _name(self, path: str) -> str | None:
        place = Path(path)
        real = paths.on_disk(place.parent) / place.name if os.path.islink(path) else paths.on_disk(place)
        return real.relative_to(self._root).as_posix() if real.is_relative_to(self._root) else None

    def _text(self, path: str) -> str | None:
        name = self._name(path)
        if name is None:
            return self._outside.get(os.path.realpath(path))
        if name in self._changes:
            return self._changes[name].after
        data = changes.bytes_on_disk(self._root / name)
        return None if data is None else to_lf(data.decode("utf-8-sig", "replace"))

    def _set(self, path: str, text: str | None) -> None:
        if (name := self._name(path)) and not os.path.isdir(path):
            before = self._changes[name].before if name in self._changes else self._text(path)
            self._changes[name] = Change(name, before, text)
        elif name is None:
            self._outside[os.path.realpath(path)] = text


def check(
    catalogue: Catalogue, action: Action, was_created: Callable[[str], bool]
) -> tuple[list[Breach], list[str]]:
    """Return the breaches in a tool call, and the files that it creates where none may be edited.

    Until git tracks such a file, the session that `was_created` it may go on changing it.
    """
    workspace, guards = catalogue.workspace, in_force.guards(catalogue)
    on_files = [guard for guard in guards if not guard.rule.keys().isdisjoint((EDIT, CREATE, ADD))]
    preview = Preview(workspace.checkout)
    found: list[Breach] = []
    for write in action.writes if on_files else ():
        preview.apply(write)
    if action.script and guards:
        places = {
            "HOME": workspace.home,
            "(git rev-parse --show-toplevel)": git.top_level(Path(action.folder)),
        }
        variables = {name: str(place) for name, place in places.items() if place}
        commands = shell.commands(action.script, action.folder, variables)
        found += breaches.of_commands(guards, commands)
        for position, command in enumerate(commands if on_files and not found else ()):
            is_find = command.program == "find"
            swept = preview.writes_of_find(*commands[position : position + 3]) if is_find else ()
            for write in (*writes_of(command), *swept):
                preview.run(write)
            if _subcommand_of_git(command, workspace.checkout) == "commit":
                committed = _committed(workspace.checkout, commands[: position + 1], preview, on_files)
                found += changes.judge(catalogue, on_files, committed)
    for breach in changes.judge(catalogue, on_files, preview.changes, is_whole=False):
        is_draft = breach.field == EDIT and was_created(breach.path)
        if not is_draft or git.tracks(workspace.checkout / breach.path):
            found.append(breach)
    created = [change.path for change in preview.changes if change.before is None]
    frozen = [guard.rule.get(EDIT, ()) for guard in on_files]
    return found, [path for path in created if any(breaches.covering(one, path) for one in frozen)]


def refusal(found: list[Breach]) -> str:
    """Return what the model reads in place of the call's result, or nothing if the call may go on."""
    by_guard: dict[str, list[Breach]] = {}
    for breach in found:
        by_guard.setdefault(breach.guard.id, []).append(breach)
    lines = []
    for own in list(by_guard.values())[:_MOST_NAMED]:
        guard, places = own[0].guard, list(dict.fromkeys(one.place for one in own if one.path))
        where = f" ({', '.join(places[:_MOST_NAMED])})" if places else ""
        name = f"id {guard.id}, on branch {guard.branch}" if guard.branch else f"id {guard.id}"
        lines += [f"Refused by the note '{guard.title}' ({name}). {own[0].ban}{where}.", guard.reason]
    return "\n".join(filter(None, [*lines, _ADVICE])) if lines else ""


def writes_of(command: Command) -> Iterator[Write]:
    """Yield the writes of redirections, and of the usual programs that change files."""
    for operator, file in command.outputs:
        yield Write(Verb.APPEND if operator.endswith(">>") else Verb.WRITE, file, command.printed)
    program = command.program
    if program == "git" and subcommand(command) in ("mv", "rm"):
        program = subcommand(command)
        command = command._replace(words=command.words[command.words.index(program) :])
    given = parse(command)
    flags = dict(given.flags)
    files = [
        os.path.join(command.folder, one) for word, _ in given.operands for one in shell.alternatives(word)
    ]
    if flags.keys() & {"--dry-run", "--cached", "--help"}:
        return
    if program in ("rm", "unlink", "shred", "trash") and "-n" not in flags:
        yield from (Write(Verb.DELETE, path) for path in files)
    elif program == "touch":
        yield from (Write(Verb.TOUCH, path) for path in files)
    elif program in ("tee", "sponge"):
        verb = Verb.APPEND if flags.keys() & {"-a", "--append"} else Verb.WRITE
        yield from (Write(verb, path, command.input) for path in files)
    elif program in _SPARING and len(files) > 1 and flags.keys().isdisjoint(_SPARING[program].split()):
        target = files.pop(0 if "-t" in flags and program != "rsync" else -1)
        if program == "rsync":  # `a/` is what the folder holds, and `host:a` is on another machine
            files = [re.sub("/$", "/.", path) for path in files if ":" not in given.operands[-1][0]]
            target += "/" * any(map(os.path.isdir, files))
        yield from (Write(Verb.MOVE if program == "mv" else Verb.COPY, target, old=path) for path in files)
    elif program == "truncate":
        yield from (Write(Verb.EDIT if "-c" in flags else Verb.APPEND, path) for path in files)
    elif program == "dd":
        targets = [word.removeprefix("of=") for word in command.words if word.startswith("of=")]
        yield from (Write(Verb.WRITE, os.path.join(command.folder, one), command.input) for one in targets)
    elif program in _EDIT_IN_PLACE and any(re.match(_IN_PLACE, flag) for flag in flags):
        for old, new in list(_replacements(command)) or [("", None)]:
            yield from (Write(Verb.EDIT, path, new, old, is_everywhere=True) for path in files)
    elif program == "patch" or (program == "git" and subcommand(command) == "apply"):
        if flags.keys() <= {"-p", "-v", "--index"}:  # others may only check, or reverse
            yield from _writes_of_diff(command.input or "", command.folder)
    elif program == "apply_patch":
        yield from writes_of_patch(command.input or command.words[-1], command.folder)
    for name in map(flags.get, _OUTPUT_FLAGS.get(program, ())):
        if name and name != "-":
            yield Write(Verb.WRITE, os.path.join(command.folder, name))


def _writes_of_diff(diff: str, folder: str) -> Iterator[Write]:
    """Yield the edits in a unified diff whose paths begin with `a/` and `b/`, as git writes them."""
    for name, hunks in re.findall(r"(?m)^--- a/.*\n\+\+\+ b/(.+)\n((?:(?!--- )[-+@ \\].*\n|\n)*)", diff):
        old, new = ("\n".join(re.findall(rf"(?m)^[ {sign}](.*)", hunks)) for sign in "-+")
        yield Write(Verb.EDIT, os.path.join(folder, name), new, old)


def _replacements(command: Command) -> Iterator[tuple[str, str | None]]:
    """Yield the old and the new text of each `s/old/new/`, and the lines that sed's `a`, `i` and `c` add."""
    for word in command.words:
        if inserted := re.match(_INSERTION, word):
            yield "", inserted[1]
        for found in re.finditer(_SUBSTITUTION, word) if not inserted else ():
            old, new = (re.sub(r"\\(\W)", r"\1", text) for text in found.group(2, 3))
            yield old, new


def _passes(tests: list[str], path: str, depth: int, place: str) -> bool:
    """Whether a path passes all of find's tests. With any test but these, only running it would tell."""
    words = iter(tests)
    for test in words:
        is_wanted = test not in ("!", "-not")
        test, value = test if is_wanted else next(words, ""), next(words, "")
        if test in ("-name", "-path"):
            fits = fnmatchcase(os.path.basename(path) if test == "-name" else path, value)
        elif test == "-type" and value in ("f", "d"):
            fits = os.path.isfile(place) if value == "f" else os.path.isdir(place)
        elif test in ("-maxdepth", "-mindepth") and value.isdecimal():
            fits = depth <= int(value) if test == "-maxdepth" else depth >= int(value)
        else:
            return False
        if fits != is_wanted:
            return False
    return True


def _committed(root: Path, commands: list[Command], preview: Preview, guards: list[Guard]) -> list[Change]:
    """Return what the last command, a `git commit`, would record once those before it have run."""
    own = [(name, one) for one in commands if (name := _subcommand_of_git(one, root))]
    flags = dict(parse(commands[-1]).flags)
    if any(name in _UNSTAGING for name, _ in own) or flags.keys() & {"--dry-run", "--help"}:
        return []

    def wanted(path: str) -> bool:
        return any(breaches.concerns(guard.rule, path) for guard in guards)

    def since(base: str) -> list[Change]:
        staged = {change.path: change for change in changes.staged(root, base, wanted)}
        on_disk = {change.path: change for change in changes.in_working_tree(root, base, wanted)}
        for change in preview.changes:
            on_disk[change.path] = on_disk.get(change.path, change)._replace(after=change.after)
        created = [change.path for change in preview.changes if change.before is None]
        for name, command in own:
            taken = set(_taken_from_disk(root, name, command, created))
            is_only = name == "commit" and len(parse(command).operands) > 1 and "-i" not in flags
            staged = {path: one for path, one in staged.items() if path not in taken and not is_only}
            staged |= {path: on_disk[path] for path in taken & on_disk.keys()}
        return [change for change in staged.values() if (change.before, change.after) != (None, None)]

    parent = git.run(root, "rev-parse", "-q", "--verify", "HEAD^") if "--amend" in flags else None
    return changes.apart_from_a_merge(root, since, (parent or changes.base_of(root, None)).strip())


def _taken_from_disk(root: Path, name: str, command: Command, created: list[str]) -> Iterator[str]:
    """Yield the files whose content on disk a git command puts into the index."""
    given = parse(command)
    flags, specs = dict(given.flags), [word for word, _ in given.operands[1:]]
    if not specs and flags.keys() & {"--all", "--update"}:
        specs = [":/"]
    if name not in ("add", "stage", "rm", "mv", "commit") or not specs or "--cached" in flags:
        return
    takes_new = name != "commit" and "--update" not in flags
    listing = ("ls-files", "-z", "--full-name", "--cached", *(("-o", "--exclude-standard") * takes_new))
    top, folder = git.top_level(root) or root, paths.real(Path(command.folder))
    found = [top / path for path in git.names(folder, *listing, "--", *specs) or ()]
    places = [top if spec == ":/" else paths.real(folder / spec) for spec in specs if takes_new]
    found += [root / path for path in created if any(map((root / path).is_relative_to, places))]
    yield from (path.relative_to(root).as_posix() for path in found if path.is_relative_to(root))


def _subcommand_of_git(command: Command, root: Path) -> str:
    """Return the subcommand if git is run on the project's repository, or else nothing."""
    top = git.top_level(root) if command.program == "git" and "$" not in command.folder else None
    return subcommand(command) if top and git.top_level(paths.real(Path(command.folder))) == top else ""


def _expanded(path: str) -> list[str]:
    """Return the paths that a shell word stands for. There are none if only running it would tell."""
    if os.path.lexists(path):
        return [path]
    if any(mark in path for mark in "$`\0{"):
        return []
    return sorted(glob.glob(path)) if any(mark in path for mark in "*?") else [path]
