"""Check an assistant's tool call before it runs: its commands, its writes, and what it would commit."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from bmad_plus.assistants.tool_calls import ToolCall
from bmad_plus.base import git, paths
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.guards import breaches, shell
from bmad_plus.guards.breaches import Breach, Change
from bmad_plus.guards.commands import Arguments
from bmad_plus.guards.rule import ADD, CREATE, EDIT, Guard
from bmad_plus.guards.shell import Command
from bmad_plus.memory.guarding import changes
from bmad_plus.memory.guarding.preview import Preview, writes_of

_MOST_NAMED = 5
_ADVICE = (
    "Nothing in this call was done. Do what the note says, or ask the user. "
    "Do not look for a way round it, and do not change the note."
)
_UNSTAGING = ("reset", "restore", "stash")  # after these, only git could tell what a commit holds


def check(
    catalogue: Catalogue,
    guards: list[Guard],
    tool: ToolCall,
    was_created: Callable[[Path], bool],
    began: float,
) -> tuple[list[Breach], list[Path]]:
    """Return the breaches in a tool call, and the files that it creates where none may be edited.

    Until git tracks such a file, the session that `was_created` it may go on changing it. It may also fill in
    one that a program has made since the session `began`.
    """
    root, commands = paths.real(catalogue.workspace.checkout), []
    if tool.script:
        top = git.top_level(Path(tool.folder))
        places = {"HOME": catalogue.workspace.home, "(git rev-parse --show-toplevel)": top}
        variables = {name: str(place) for name, place in places.items() if place}
        commands = shell.commands(tool.script, tool.folder, variables)
    found = list(breaches.of_commands(guards, commands))
    guards = [guard for guard in guards if not guard.rule.keys().isdisjoint((EDIT, CREATE, ADD))]
    if found or not guards:
        return found, []
    preview = Preview(root)
    for write in tool.writes():
        preview.apply(write)
    for position, command in enumerate(commands):
        for write in (*writes_of(command), *preview.swept(*commands[position : position + 3])):
            preview.run(write)
        if command.program != "git" or Arguments(command.words).subcommand != "commit":
            continue
        checkout = preview.root_of(paths.real(Path(command.folder))) or root
        if _subcommand_of_git(command, checkout):
            made, so_far = preview.changes().get(checkout, []), commands[: position + 1]
            found += changes.judge(catalogue, guards, _committed(checkout, so_far, made, guards))
    frozen, created = [guard.rule.get(EDIT, ()) for guard in guards], []
    for checkout, made in preview.changes().items():
        kept = {change.path for change in made if change.after is not None}
        for breach in changes.judge(catalogue, guards, made, is_whole=False):
            file = checkout / breach.path
            is_own = breach.field == EDIT and (
                was_created(file) or (breach.path in kept and _is_scaffold(file, breach, began))
            )
            if not is_own or git.tracks(file):
                found.append(breach)
        new = [change.path for change in made if change.before is None]
        created += [checkout / path for path in new if any(breaches.covering(one, path) for one in frozen)]
    return found, created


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


def _is_scaffold(file: Path, breach: Breach, began: float) -> bool:
    """Whether a frozen file is like a new migration: just made, meant for git, and free to be created."""
    if breaches.covering(breach.guard.rule.get(CREATE, ()), breach.path):
        return False
    return file.exists() and file.stat().st_mtime >= began and git.would_add(file)


def _committed(root: Path, commands: list[Command], made: list[Change], guards: list[Guard]) -> list[Change]:
    """Return what the last command, a `git commit`, would record once the others have `made` changes."""
    own = [(name, one) for one in commands if (name := _subcommand_of_git(one, root))]
    last = Arguments(commands[-1].words)
    if any(name in _UNSTAGING for name, _ in own) or last.has("--dry-run", "--help"):
        return []
    repository = changes.ChangeReader(root, partial(breaches.concerns, guards))
    created = [root / change.path for change in made if change.before is None]

    def since(base: str) -> changes.Changes:
        staged, on_disk = repository.staged(base), repository.in_working_tree(base)
        for change in made:
            on_disk[change.path] = on_disk.get(change.path, change)._replace(after=change.after)
        for name, command in own:
            if name == "commit" and Arguments(command.words).operands[1:] and not last.has("-i"):
                staged = {}  # it takes only the files that it names
            for path in _taken_from_disk(root, name, command, created):
                staged[path] = on_disk.get(path, Change(path, None, None))
        return {path: one for path, one in staged.items() if (one.before, one.after) != (None, None)}

    parent = last.has("--amend") and repository.commit("HEAD^")
    return repository.apart_from_a_merge(since, parent or repository.base())


def _taken_from_disk(root: Path, name: str, command: Command, created: list[Path]) -> list[str]:
    """Return the files whose content on disk a git command puts into the index."""
    given = Arguments(command.words)
    specs = given.operands[1:] or ([":/"] if given.has("--all", "--update") else [])
    if name not in ("add", "stage", "rm", "mv", "commit") or not specs or given.has("--cached"):
        return []
    takes_new = name != "commit" and not given.has("--update")
    listing = ("ls-files", "-z", "--full-name", "--cached", *(("-o", "--exclude-standard") * takes_new))
    top, folder = git.top_level(root) or root, paths.real(Path(command.folder))
    found = [top / path for path in git.names(folder, *listing, "--", *specs) or ()]
    places = [top if spec == ":/" else paths.real(folder / spec) for spec in specs if takes_new]
    found += [path for path in created if any(map(path.is_relative_to, places))]
    return [path.relative_to(root).as_posix() for path in found if path.is_relative_to(root)]


def _subcommand_of_git(command: Command, root: Path) -> str:
    """Return the subcommand if git is run on the project's repository, or else nothing."""
    top = git.top_level(root) if command.program == "git" and "$" not in command.folder else None
    is_here = top and git.top_level(paths.real(Path(command.folder))) == top
    return Arguments(command.words).subcommand if is_here else ""
