"""Ask git about a repository without changing it or running anything that it configures."""

import os
from pathlib import Path
from typing import NamedTuple

_SAFE_SETTINGS = {
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "log.showSignature": "false",
}
# These only say where the user's own configuration is; every other GIT_ variable can redirect git.
_KEPT_VARIABLES = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH")
_TIMEOUT_SECONDS = 20


class Commit(NamedTuple):
    hash: str
    time: int
    subject: str
    files: list[str]
    is_first: bool


def top_level(folder: Path) -> Path | None:
    return next((f for f in (folder, *folder.parents) if os.path.exists(f / ".git")), None)


def run(folder: Path, *arguments: str, settings: dict[str, str] | None = None) -> str | None:
    """What git printed, or None if it is missing or failed."""
    if top_level(folder) is None:
        return None
    import subprocess

    env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k in _KEPT_VARIABLES}
    overrides = _SAFE_SETTINGS | (settings or {})
    # No protocol is allowed, so a partial clone cannot start a fetch.
    env.update(GIT_OPTIONAL_LOCKS="0", GIT_ALLOW_PROTOCOL="none", GIT_CONFIG_COUNT=str(len(overrides)))
    for number, (name, value) in enumerate(overrides.items()):
        env[f"GIT_CONFIG_KEY_{number}"], env[f"GIT_CONFIG_VALUE_{number}"] = name, value
    command = ["git", "--no-pager", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(
            command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return done.stdout.decode("utf-8", "surrogateescape") if done.returncode == 0 else None


def names(folder: Path, *arguments: str) -> list[str] | None:
    """The paths that a command prints when given -z."""
    output = run(folder, *arguments)
    return None if output is None else [name.lstrip("\n") for name in output.split("\0") if name.strip()]


def log(folder: Path, count: int) -> list[Commit]:
    """The latest commits, with the files that each changed under the folder."""
    within = () if top_level(folder) == folder else ("--", ".")
    flags = ("-z", "--format=%x01%H %ct %p%x02%s", "--name-only", "--relative", "--no-renames", "--no-color")
    commits: list[Commit] = []
    for item in names(folder, "log", f"-{count}", *flags, *within) or []:
        if item.startswith("\x01"):
            facts, _, subject = item[1:].partition("\x02")
            name, time, parents = facts.split(" ", 2)
            commits.append(Commit(name, int(time or 0), subject, [], not parents))
        elif commits:
            commits[-1].files.append(item)
    return commits


def uncommitted(folder: Path) -> list[str] | None:
    """Changed and new files under the folder, relative to it."""
    # `git status` would run the content filters that the repository names.
    filters = names(folder, "config", "-z", "--name-only", "--get-regexp", r"^filter\.") or []
    disabled = {name: "false" if name.endswith(".required") else "" for name in filters}
    flags = ("--porcelain", "-z", "--no-renames", "--ignore-submodules=all", "--untracked-files=all")
    output, top = run(folder, "status", *flags, "--", ".", settings=disabled), top_level(folder)
    if output is None or top is None:
        return None
    prefix = "" if top == folder else f"{folder.relative_to(top).as_posix()}/"
    return [line[3:].removeprefix(prefix) for line in output.split("\0") if line]


def tracks(path: Path) -> bool:
    """Whether the file came with its repository."""
    folder = Path(os.path.realpath(path.parent))
    top = top_level(folder)
    if top is None:
        return False
    listed = run(folder, "ls-files", "--", f":(icase,literal){path.name}")
    if listed is not None:
        return bool(listed)
    try:  # without a working git, the index still lists its paths as plain bytes
        return os.fsencode(path.name) + b"\0" in (top / ".git" / "index").read_bytes()
    except FileNotFoundError:
        return False
    except OSError:
        return True


def would_add(path: Path) -> bool:
    """Whether `git add` would pick the file up."""
    in_repository = run(path.parent, "rev-parse", "--git-dir") is not None
    return in_repository and run(path.parent, "check-ignore", "-q", "--", path.name) is None
