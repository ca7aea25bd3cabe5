"""Work out what a tool's writes and a shell command would do to the files, without doing it."""

import glob
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache, partial
from itertools import takewhile
from pathlib import Path

from bmad_plus.assistants.tool_calls import Verb, Write, writes_of_patch
from bmad_plus.base import git, paths, worktree
from bmad_plus.base.text import to_lf
from bmad_plus.guards import shell
from bmad_plus.guards.breaches import Change
from bmad_plus.guards.commands import Arguments
from bmad_plus.guards.shell import Command
from bmad_plus.memory.guarding import changes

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
_PLAIN_GREP = {"-r", "-l", "-e", "-F", "-I", "-Z", "-z", "-0", "--null", "--include"}  # others may skip files
_MOST_FOUND = 500  # a wider sweep is judged at the commit, since a hook must be quick


class Preview:
    """The project's files, in each of its checkouts, as they would be after some writes. None is written."""

    def __init__(self, root: Path) -> None:
        self._root, self._top = root, git.top_level(root)  # the root's links are resolved
        self._top_level, self._checkouts = cache(git.top_level), cache(git.checkouts)  # asked for each file
        self._texts: dict[Path, str | None] = {}  # also outside the project, as a draft may be moved in

    def changes(self) -> dict[Path, list[Change]]:
        """Return the changes by the root of their checkout."""
        found: dict[Path, list[Change]] = {}
        for place, after in self._texts.items():
            if root := self.root_of(place):
                name, before = place.relative_to(root).as_posix(), self._on_disk(place)
                if before is None and os.path.isdir(place):
                    found.setdefault(root, []).append(Change(f"{name}/", "", None))
                elif (before, after) != (None, None):
                    found.setdefault(root, []).append(Change(name, before, after))
        return found

    def root_of(self, place: Path) -> Path | None:
        """Return the project's root in the checkout that holds a place. A worktree may lie inside another."""
        is_here = self._top_level(place if os.path.isdir(place) else place.parent) == self._top
        roots = [self._root] if is_here else self._checkouts(self._root)
        return max(filter(place.is_relative_to, roots), default=None)

    def run(self, write: Write) -> None:
        """Apply a shell command's write, in which a path may be a glob, a folder or an unknown variable."""
        if write.verb is Verb.MOVE and (_is_unknown(write.path) or self._is_apart(write.old)):
            write = Write(Verb.DELETE, write.old)
        elif write.verb in (Verb.COPY, Verb.MOVE) and _is_unknown(write.old):
            write = Write(Verb.WRITE, write.path)
        if write.verb in (Verb.COPY, Verb.MOVE):
            is_into_folder = write.path.endswith("/") or os.path.isdir(write.path)
            for source in _expanded(write.old):
                name = os.path.basename(source.rstrip("/")) if is_into_folder else ""
                target = os.path.join(write.path, name).rstrip("/")
                is_judged = _expanded(target) and (self._holds(source) or self._holds(target))
                for below in self._inside(source) if is_judged else ():
                    self.apply(write._replace(path=target + below, old=source.rstrip("/") + below))
            return
        found = _expanded(write.path)
        if write.verb is Verb.EDIT:
            # sed's script stands among its files, and a glob may hold more than its aim.
            texts = {path: text for path in found if (text := self._text(os.path.realpath(path))) is not None}
            found = [path for path, text in texts.items() if write.old in text] or list(texts)
        for path in found:
            is_emptied = write.verb is Verb.DELETE and self._holds(path) and not self._is_apart(path)
            for below in self._inside(path) if is_emptied else [""]:
                self.apply(write._replace(path=path + below))

    def apply(self, write: Write) -> None:
        # A deletion and a move take a link itself, and the others follow it.
        path = write.path if write.verb in (Verb.DELETE, Verb.MOVE) else os.path.realpath(write.path)
        place, now, text = _place(path), self._text(path), to_lf(write.text or "")
        match write.verb:
            case Verb.DELETE:
                self._texts[place] = None
            case _ if os.path.isdir(path):
                pass
            case Verb.COPY | Verb.MOVE:
                if not os.path.isdir(write.old):
                    self._texts[place] = self._text(write.old) or ""
            case Verb.EDIT if write.text is not None:
                self._texts[place] = _edited(now or "", to_lf(write.old), text, write.is_everywhere)
            case _:
                text = text if write.verb is Verb.WRITE else (now or "") + text
                if write.text is None or text != now:
                    self._texts[place] = text
        if write.verb is Verb.MOVE:
            self._texts[_place(write.old)] = None

    def swept(self, command: Command, *following: Command) -> list[Write]:
        """Return the writes of find's first action, or of xargs, on the files that find or grep picks."""
        if (search := _file_search(command)) is None:
            return []
        words, needle = search
        if len(following) > 1 and following[0].program == "xargs" and "xargs" in following[1].lead:
            words += ["-exec", *following[1].words, *["{}"] * ("{}" not in following[1].words)]
        starts = list(takewhile(lambda word: not word.startswith(("-", "!", "(")), words))
        tests = list(takewhile(lambda word: word not in ("-delete", "-exec"), words[len(starts) :]))
        rest = words[len(starts) + len(tests) :]
        action = list(takewhile(lambda word: word not in (";", "+"), rest[1:]))
        if rest[:1] == ["-delete"]:
            action, tests = ["rm", "{}"], [*tests, "-type", "f"]
        if not any(writes_of(Command(action, command.folder))):
            return []
        picked = []
        for start in starts or ["."]:
            top = os.path.join(command.folder, start)
            inside = self._inside(top) if self._holds(top) else []
            for below in sorted({*inside, *map(os.path.dirname, inside)} - {"/"}):
                if _passes(tests, start.rstrip("/") + below, below.count("/"), top + below):
                    picked.append(start.rstrip("/") + below)
        if len(picked) > _MOST_FOUND:
            return []
        if needle:
            picked = [
                one for one in picked if needle in (self._text(os.path.join(command.folder, one)) or "")
            ]
        runs = (Command([word.replace("{}", path) for word in action], command.folder) for path in picked)
        writes = [write for one in runs for write in writes_of(one)]
        # A sweep changes only the files that hold the old text. If none does, a named folder is its aim.
        edits = [one for one in writes if one.verb is Verb.EDIT]
        sure = [one for one in edits if one.text is not None and one.old in (self._text(one.path) or "")]
        is_aimed = starts not in ([], ["."]) and all(one.old.isalnum() for one in edits)
        return writes if not edits or (is_aimed and not sure) else sure

    def _inside(self, path: str) -> list[str]:
        """Return what follows a folder's path in those of its files, less any that git ignores."""
        if not os.path.isdir(path) or os.path.islink(path):
            return [""]
        listed = worktree.known_to_git if self._holds(path) and git.top_level(self._root) else worktree.names
        return ["", *(f"/{name}" for name in listed(Path(path)))]

    def _holds(self, path: str) -> bool:
        return self.root_of(_place(path)) is not None

    def _is_apart(self, path: str) -> bool:
        """Whether a folder is another worktree or an untracked clone, which may go with all its files."""
        is_checkout = os.path.exists(os.path.join(path, ".git")) and self._holds(path)
        return is_checkout and _place(path) != self._root and not git.tracks(_place(path))

    def _text(self, path: str) -> str | None:
        place = _place(path)
        return self._texts[place] if place in self._texts else self._on_disk(place)

    def _on_disk(self, place: Path) -> str | None:
        data = changes.bytes_on_disk(place) if self.root_of(place) else None
        return None if data is None else to_lf(data.decode("utf-8-sig", "replace"))


def writes_of(command: Command) -> Iterator[Write]:
    """Yield the writes of redirections, and of the usual programs that change files."""
    for operator, file in command.outputs:
        text = command.printed if file == command.prints_to else None
        yield Write(Verb.APPEND if operator.endswith(">>") else Verb.WRITE, file, text)
    given = Arguments(command.words)
    if given.program == "git" and given.subcommand in ("mv", "rm"):
        given = Arguments(command.words[command.words.index(given.subcommand) :])
    program, in_folder = given.program, partial(os.path.join, command.folder)
    files = [in_folder(one) for word in given.operands for one in shell.alternatives(word)]
    if given.has("--dry-run", "--cached", "--help"):
        return
    if program in ("rm", "unlink", "shred", "trash") and not given.has("-n"):
        yield from (Write(Verb.DELETE, path) for path in files)
    elif program == "touch":
        yield from (Write(Verb.APPEND, path, "") for path in files)
    elif program in ("tee", "sponge"):
        verb = Verb.APPEND if given.has("-a", "--append") else Verb.WRITE
        yield from (Write(verb, path, command.input) for path in files)
    elif program in _SPARING and len(files) > 1 and not given.has(*_SPARING[program].split()):
        target = files.pop(0 if given.has("-t") and program != "rsync" else -1)
        if program == "rsync":  # `a/` is what the folder holds, and `host:a` is on another machine
            files = [re.sub("/$", "/.", path) for path in files if ":" not in given.operands[-1]]
            target += "/" * any(map(os.path.isdir, files))
        yield from (Write(Verb.MOVE if program == "mv" else Verb.COPY, target, old=path) for path in files)
    elif program == "truncate":
        yield from (Write(Verb.EDIT if given.has("-c") else Verb.APPEND, path) for path in files)
    elif program == "dd":
        targets = [word.removeprefix("of=") for word in command.words if word.startswith("of=")]
        yield from (Write(Verb.WRITE, in_folder(one), command.input) for one in targets)
    elif program in _EDIT_IN_PLACE and any(re.match(_IN_PLACE, flag) for flag in given.flags):
        for old, new in list(_replacements(command)) or [("", None)]:
            yield from (Write(Verb.EDIT, path, new, old, is_everywhere=True) for path in files)
    elif program == "patch" or (program == "git" and given.subcommand == "apply"):
        if given.flags.keys() <= {"-p", "-v", "--index"}:  # others may only check, or reverse
            yield from _writes_of_diff(command.input or "", command.folder)
    elif program == "apply_patch":
        yield from writes_of_patch(command.input or command.words[-1], command.folder)
    for flag in _OUTPUT_FLAGS.get(program, ()):
        names = given.flags.get(flag, ())
        yield from (Write(Verb.WRITE, in_folder(name)) for name in names if name and name != "-")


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


def _file_search(command: Command) -> tuple[list[str], str] | None:
    """Return a command that lists files as the arguments of find, and a text that the files must hold."""
    if command.program == "find":
        return [word for word in command.words[1:] if word not in ("-print", "-print0")], ""
    is_git = command.words[:2] == ["git", "grep"]
    if not is_git and command.program not in ("grep", "rg"):
        return None
    given = Arguments(["grep", *command.words[1 + is_git :]])
    is_deep = command.program != "grep" or given.has("-r")
    needle, *starts = [*filter(None, given.flags.get("-e", ())), *given.operands] or [""]
    if not (is_deep and needle and given.has("-l") and given.flags.keys() <= _PLAIN_GREP):
        return None
    tests = ["-type", "f", *(["-not", "-path", "*/.*"] if command.program == "rg" else [])]
    tests += [word for name in given.flags.get("--include", ()) for word in ("-name", name or "")]
    return [*starts, *tests], needle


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


def _edited(text: str, old: str, new: str, is_everywhere: bool) -> str:
    if old and old in text:
        return text.replace(old, new, -1 if is_everywhere else 1)
    # Assistants find the old text loosely, so only the lines that differ are taken as new.
    kept = {line.strip() for line in old.split("\n")}
    return "\n".join([*filter(None, [text]), *(line for line in new.split("\n") if line.strip() not in kept)])


def _place(path: str) -> Path:
    """Return where a file or a link lies, as the disk spells it."""
    place = Path(path)
    return paths.on_disk(place.parent) / place.name if os.path.islink(path) else paths.on_disk(place)


def _is_unknown(path: str) -> bool:
    """Whether only running the command would tell what a shell word stands for."""
    return any(mark in path for mark in "$`\0{") and not os.path.lexists(path)


def _expanded(path: str) -> list[str]:
    """Return the paths that a shell word stands for, as far as they are known."""
    if _is_unknown(path):
        return []
    found = [path] if os.path.lexists(path) else sorted(glob.glob(path))
    return found if found or "*" in path or "?" in path else [path]
