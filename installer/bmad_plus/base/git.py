"""Run git, and ask it about a repository without changing that or running anything that it configures."""

import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bmad_plus.base import programs
from bmad_plus.base.paths import real

if TYPE_CHECKING:
    from subprocess import CompletedProcess

_NO_PROGRAMS = {"core.fsmonitor": "false", "core.hooksPath": os.devnull}
# Each of these is a user's setting that would change what git prints, and so what is parsed here.
_QUERY_SETTINGS = {
    "color.diff": "false",
    "core.quotePath": "false",
    "diff.orderFile": os.devnull,
    "diff.relative": "false",
    "diff.renameLimit": "1000",
    "i18n.logOutputEncoding": "UTF-8",
    "log.follow": "false",
    "log.showRoot": "true",
    "log.showSignature": "false",
    "safe.bareRepository": "explicit",  # a clone can carry a folder that looks like a repository
}
# These only say where the user's own configuration is; every other GIT_ variable can redirect git.
_KEPT_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")
_TIMEOUT_SECONDS = 20
_LONGEST_PATH = 4096
_COMPRESSED_INDEX = 4  # dulwich misreads long paths in an index of this version
COMMITS_READ = 50
FIND_THE_RULE = "`git check-ignore -v PATH` names the rule to change."


class Commit(NamedTuple):
    hash: str
    time: int
    subject: str
    files: list[str]
    is_first: bool  # it has no parent


def top_level(folder: Path) -> Path | None:
    """Return the root of the checkout that holds the folder, without starting git."""
    return next((f for f in (folder, *folder.parents) if os.path.exists(f / ".git")), None)


def own_folder(folder: Path) -> Path | None:
    """Return the checkout's git folder. In a worktree or a submodule, `.git` is a file that names it."""
    top = top_level(folder)
    if top is None or os.path.isdir(top / ".git"):
        return top and top / ".git"
    if not os.path.isfile(top / ".git"):  # opening a pipe would wait for ever
        return None
    try:
        with open(top / ".git", "rb") as file:
            named = file.read(_LONGEST_PATH).removeprefix(b"gitdir:").strip()
    except OSError:
        return None
    return None if b"\0" in named else top / os.fsdecode(named)


def checkouts(folder: Path) -> list[Path]:
    """Return the folder as it lies in each checkout of its repository, the main one first.

    Git's records of worktrees may have come with an archive, so a worktree must point back to them.
    """
    top, own = top_level(folder), own_folder(folder)
    if top is None or own is None or not (own.parent.name == "worktrees" or (own / "worktrees").is_dir()):
        return [folder]
    records = real(own.parent if own.parent.name == "worktrees" else own / "worktrees")
    lines = (run(folder, "worktree", "list", "--porcelain") or "").split("\n")
    listed = [real(Path(line.removeprefix("worktree "))) for line in lines if line.startswith("worktree ")]
    tops = listed[:1] + [other for other in listed[1:] if real(own_folder(other) or other).parent == records]
    return [other / folder.relative_to(top) for other in tops] if top in tops else [folder]


def execute(
    arguments: Sequence[str],
    env: Mapping[str, str],
    settings: Mapping[str, str],
    *,
    folder: Path,
    seconds: float | None,
    given: bytes = b"",
    can_ask: bool = False,
) -> "CompletedProcess[bytes]":
    """Run git in a folder, with hooks turned off. Every git process of the tool starts here.

    Raises FileNotFoundError if git is missing, and subprocess.TimeoutExpired after `seconds`.
    Unless `can_ask`, git gets no terminal, because ssh would ask on /dev/tty whatever its input is.
    """
    import subprocess  # slow to load, and most hooks start no program

    program = programs.find("git", env)
    if program is None:
        raise FileNotFoundError("git is not on PATH")
    env = {**env, "PATH": programs.search_path(env)}
    command, count = [program, "--no-pager", "-C", str(folder)], 0
    for name, value in {**_NO_PROGRAMS, **settings}.items():
        if "=" in name:  # -c would cut the name there. Git reads these variables since 2.31.
            env[f"GIT_CONFIG_KEY_{count}"], env[f"GIT_CONFIG_VALUE_{count}"] = name, value
            count += 1
            env["GIT_CONFIG_COUNT"] = str(count)
        else:
            command += ["-c", f"{name}={value}"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [*command, *arguments], env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=not can_ask
    ) as process:
        try:
            output, complaint = process.communicate(given, seconds)
        except BaseException:
            programs.kill(process, with_group=not can_ask)
            raise
    return subprocess.CompletedProcess(process.args, process.returncode, output, complaint)


def run(
    folder: Path,
    *arguments: str,
    settings: dict[str, str] | None = None,
    seconds: float = _TIMEOUT_SECONDS,
    index: str | None = None,
) -> str | None:
    """Return what a reading command printed, or None if git is missing or failed."""
    done = _query(folder, arguments, settings or {}, seconds, index=index) if top_level(folder) else None
    if done is None or done.returncode != 0:
        return None
    return done.stdout.decode("utf-8", "surrogateescape")


def refusal(folder: Path) -> str | None:
    """Explain, in whole sentences, why git cannot answer for a folder in a repository. None if it can."""
    top = top_level(folder)
    if top is None:
        return None
    if programs.find("git", os.environ) is None:
        return "git is not installed, or not on PATH."
    # This opens the repository and its index, and lists nothing.
    done = _query(top, ("ls-files", "--", ".git"), {})
    if done is None:
        return f"git does not start, or takes over {_TIMEOUT_SECONDS} seconds."
    if done.returncode == 0:
        return None
    complaint = done.stderr.decode("utf-8", "replace").strip()
    if "safe.directory" in complaint:
        return (
            f"git refuses {top}, which another user owns. "
            "If you trust it, run "
            f"`git config --global --add safe.directory {programs.quoted(top.as_posix())}`."
        )
    reason = complaint.partition("\n")[0].removeprefix("fatal: ").rstrip(".")
    return f"git cannot read {top}: {reason or f'it ended with code {done.returncode}'}."


def why_unanswered(folder: Path) -> str:
    """Explain why git gave no list of changed files."""
    cause = refusal(folder) if top_level(folder) else f"{folder} is not in a git repository."
    return cause or "git could not list the changed files."


def names(folder: Path, *arguments: str, seconds: float = _TIMEOUT_SECONDS) -> list[str] | None:
    """Return the paths that a command prints when given -z."""
    output = run(folder, *arguments, seconds=seconds)
    if output is None:
        return None
    return list(filter(str.strip, output.replace("\0\n", "\0").split("\0")))  # a log has line ends too


def blobs(folder: Path, objects: set[str], seconds: float) -> dict[str, bytes] | None:
    """Return committed files, named by hash or as `HEAD:./PATH`. Missing ones are left out."""
    wanted = [name for name in objects if "\n" not in name]
    if not wanted:
        return {}
    done = _query(folder, ("cat-file", "--batch"), {}, seconds, os.fsencode("\n".join([*wanted, ""])))
    if done is None or done.returncode != 0:
        return None
    found = zip(wanted, parse_batch(done.stdout), strict=True)
    return {name: blob for name, blob in found if blob is not None}


def parse_batch(output: bytes) -> list[bytes | None]:
    """Split the output of `git cat-file --batch` into its objects, with None for a missing one."""
    stream = io.BytesIO(output)
    sizes = (header.split()[-1] for header in iter(stream.readline, b""))
    return [stream.read(int(size) + 1)[:-1] if size.isdigit() else None for size in sizes]


def log(folder: Path) -> list[Commit]:
    """Return the latest commits, with the files that each changed under the folder."""
    within = () if top_level(folder) == folder else ("--", ".")
    flags = ("-z", "--format=%x01%H %ct %p%x02%s", "--name-only", "--relative", "--no-renames", "--no-color")
    commits: list[Commit] = []
    for item in names(folder, "log", f"-{COMMITS_READ}", *flags, *within) or []:
        if item.startswith("\x01"):
            facts, _, subject = item[1:].partition("\x02")
            name, time, parents = facts.split(" ", 2)
            commits.append(Commit(name, int(time or 0), subject, [], not parents))
        elif commits:
            commits[-1].files.append(item)
    return commits


def uncommitted(folder: Path) -> list[str] | None:
    """Return the changed and new files under the folder, relative to it. None if git cannot answer."""
    disabled = _without_filters(folder)
    if disabled is None:
        return None
    flags = ("--porcelain", "-z", "--no-renames", "--ignore-submodules=all", "--untracked-files=all")
    output, top = run(folder, "status", *flags, "--", ".", settings=disabled), top_level(folder)
    if output is None or top is None:
        return None
    prefix = "" if top == folder else f"{folder.relative_to(top).as_posix()}/"
    return [line[3:].removeprefix(prefix) for line in output.split("\0") if line]


def has_remote(folder: Path) -> bool | None:
    """Whether the repository has a remote, or None if git cannot say."""
    remotes = run(folder, "remote")
    return None if remotes is None else bool(remotes)


def has_several_authors(folder: Path) -> bool:
    """Whether the recent commits are by more than one person."""
    return len(set((run(folder, "log", "--max-count=200", "--format=%aN") or "").splitlines())) > 1


def tracks(path: Path) -> bool:
    """Whether git tracks the file, or any file in the folder. True in case of doubt."""
    folder = real(path.parent)
    top = top_level(folder)
    if top is None:
        return False
    name = (folder / path.name).relative_to(top).as_posix()
    # Asked from the top, since a folder further down could pose as a repository.
    listed = run(top, "ls-files", "--", f":(icase,literal){name}")
    if listed is not None:
        return bool(listed)
    indexed = _indexed_paths(top)
    return indexed is None or any(_covers(entry.lower(), name.lower()) for entry in indexed)


def ignored(folder: Path, paths: list[str]) -> set[str]:
    """Return the paths that `git add` would pass over. They need not exist."""
    if top_level(folder) is None:
        return set()
    done = _query(folder, ("check-ignore", "-z", "--stdin"), {}, given=os.fsencode("\0".join(paths)))
    return set(os.fsdecode(done.stdout).split("\0")[:-1]) if done else set()


def would_add(path: Path) -> bool:
    """Whether `git add` would pick the file up. True if git cannot answer."""
    in_repository = top_level(path.parent) is not None
    return in_repository and run(path.parent, "check-ignore", "-q", "--", path.name) is None


def _query(
    folder: Path,
    arguments: tuple[str, ...],
    settings: dict[str, str],
    seconds: float = _TIMEOUT_SECONDS,
    given: bytes = b"",
    index: str | None = None,
) -> "CompletedProcess[bytes] | None":
    """Run a command that only reads. Returns None if git is missing, cannot start or takes too long."""
    from subprocess import TimeoutExpired

    env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k in _KEPT_VARIABLES}
    # No protocol is allowed, so a partial clone cannot start a fetch.
    env.update(GIT_OPTIONAL_LOCKS="0", GIT_ALLOW_PROTOCOL="none")
    if index:
        env["GIT_INDEX_FILE"] = index
    try:
        return execute(
            arguments, env, _QUERY_SETTINGS | settings, folder=folder, seconds=seconds, given=given
        )
    except (OSError, ValueError, TimeoutExpired):
        return None


def _without_filters(folder: Path) -> dict[str, str] | None:
    """Return settings that keep `git status` from running filters, or None if git would ignore one."""
    configured = names(folder, "config", "-z", "--name-only", "--list")
    if configured is None:
        return None
    filters = [name for name in configured if name.startswith("filter.")]
    disabled = {name: "false" if name.endswith(".required") else "" for name in filters}
    for name, value in disabled.items():
        if "=" in name and run(folder, "config", "-z", "--get", name, settings=disabled) != f"{value}\0":
            return None
    return disabled


def _indexed_paths(top: Path) -> list[str] | None:
    """List a repository's index without git, which is missing or refuses. None if that cannot be done."""
    from dulwich.index import read_index, read_index_header
    from dulwich.repo import Repo

    paths = []
    try:
        with Repo(top) as repository:
            folder = Path(repository.controldir())
            # A split index keeps most of its entries in a second file.
            for part in (*folder.glob("index"), *folder.glob("sharedindex.*")):
                data = part.read_bytes() if part.is_file() else b""  # opening a pipe would wait for ever
                if read_index_header(io.BytesIO(data))[0] >= _COMPRESSED_INDEX:
                    return None
                entries = read_index(io.BytesIO(data), repository.object_format)
                paths += [os.fsdecode(entry.name) for entry in entries]
    except Exception:  # dulwich's errors for a damaged repository share no base class
        return None
    return paths


def _covers(entry: str, name: str) -> bool:
    """Whether an entry of the index is this file, lies in this folder, or is a sparse folder around it."""
    is_in_sparse_folder = entry.endswith("/") and name.startswith(entry)
    return is_in_sparse_folder or f"{entry}/".startswith(f"{name}/")
