"""A command's standard streams: text for a terminal or a pipe, or one JSON object, and piped input."""

import errno
import io
import os
import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from difflib import unified_diff
from pathlib import Path
from typing import Any, TextIO

import click

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import inline, json_text, one_line, printable, split_lines, to_lf
from bmad_plus.base.workspace import Workspace, open_workspace

_USUAL_WIDTH = 80
_QUIET_SECONDS = 0.5  # quicker work shows no progress
_REDRAW_SECONDS, _LOG_SECONDS = 0.1, 5
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
# cmd writes to a pipe in the console's code page and most programs in the system's. Nothing says which.
HAS_CODE_PAGES = sys.platform == "win32"


class Console:
    """The output of one run of a command. With --json, only `data` and `fail` reach standard output."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.directory: str | None = None
        self._root: Path | None = None
        self._warned: set[str] = set()
        self._progress_due = time.monotonic() + (_QUIET_SECONDS if _is_rich(sys.stderr) else _LOG_SECONDS)
        self._shows_progress = False
        _use_utf8()

    @property
    def can_ask(self) -> bool:
        return not self.as_json and _is_terminal(sys.stdin) and _is_terminal(sys.stdout)

    @property
    def is_narrow(self) -> bool:
        return _is_rich(sys.stdout) and _width(sys.stdout) < 1.5 * _USUAL_WIDTH

    def workspace(self, directory: str | None = None, must_exist: bool = True) -> Workspace:
        opened = open_workspace(directory or self.directory, must_exist=must_exist)
        return opened._replace(warn=self.warn, progress=self.progress)

    def project(self) -> Workspace:
        project = self.workspace().project()
        self._root = project.root
        return project

    def path(self, name: str) -> str:
        """Return a project's path as the user would type it in the current folder."""
        if self._root is None or name.startswith("brain:"):
            return name
        whole = self._root / name
        with suppress(OSError):  # the current folder may be gone
            if Path.cwd().is_relative_to(self._root):
                return Path(os.path.relpath(whole)).as_posix()
        return str(whole)

    def data(self, value: Mapping[str, object]) -> None:
        if self.as_json:
            self._write(sys.stdout, (json_text(value), ""))

    def say(self, text: str = "", style: str = "") -> None:
        self.parts((text, style))

    def parts(self, *parts: tuple[str, str]) -> None:
        """Print one line from pieces that each have a style: a colour, "bold", "dim" or none."""
        if not self.as_json:
            self._write(sys.stdout, *parts)

    def row(self, label: str, text: str, style: str = "dim", remark: str = "") -> None:
        """Print an indented line whose label stands in a column of its own."""
        self.parts((f"  {label:<10}", style), (text, ""), (remark and f"  ({remark})", "dim"))

    def diff(self, text: str) -> None:
        for line in split_lines(text):
            self.say(line.removesuffix("\n"), _DIFF_COLOURS.get(line[0], ""))

    def patch(self, text: str) -> None:
        """Print a patch. Into a pipe or a file it goes byte for byte, or git could not apply it."""
        if self.as_json or _is_terminal(sys.stdout):
            self.diff(text)
        elif isinstance(sys.stdout, io.TextIOWrapper):
            with while_read(sys.stdout):
                sys.stdout.buffer.write(text.encode("utf-8", "surrogateescape"))
        else:
            sys.stdout.write(text)

    def table(self, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        if self.as_json:
            return
        cells = [[one_line(str(cell)) for cell in row] for row in rows]
        if _is_rich(sys.stdout):
            self._clear_progress()
            _draw_table(columns, cells)
            return
        widths = [min(max(map(len, column)), 70) for column in zip(columns, *cells, strict=True)]
        for row in (columns, *cells):
            self.say("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._write(sys.stderr, ("Warning: ", "yellow"), (inline(message), ""))

    def tell(self, message: str) -> None:
        """Print a line even with --json, where it goes to standard error."""
        self._write(sys.stderr if self.as_json else sys.stdout, (message, ""))

    def fail(self, message: str, prefix: str = "Error: ") -> None:
        if self.as_json:
            self.data({"error": message})
        else:
            self._write(sys.stderr, (prefix, "red"), (message, ""))

    def progress(self, label: str, done: int, total: int) -> None:
        """Show a count: redrawn in place on a terminal, and now and then as a line elsewhere."""
        if not (done or total) or time.monotonic() < self._progress_due:
            return
        line = f"{label}: {min(done, total):,} of {total:,}" if total else f"{label}: {done:,}"
        self._shows_progress = _is_rich(sys.stderr)
        self._progress_due = time.monotonic() + (_REDRAW_SECONDS if self._shows_progress else _LOG_SECONDS)
        with while_read(sys.stderr):
            click.echo(f"\r\x1b[K{line}" if self._shows_progress else f"{line}\n", err=True, nl=False)

    def _clear_progress(self) -> None:
        if self._shows_progress:
            self._shows_progress = False
            click.echo("\r\x1b[K", err=True, nl=False)

    def _write(self, stream: TextIO, *parts: tuple[str, str]) -> None:
        self._clear_progress()
        is_rich = _is_rich(stream)
        text = "".join(_styled(printable(part), style if is_rich else "") for part, style in parts)
        if is_rich and not self.as_json:
            text = "\n".join(_wrapped(line, _width(stream)) for line in text.split("\n"))
        with while_read(stream):
            click.echo(text, stream)


@contextmanager
def while_read(stream: TextIO) -> Iterator[None]:
    """Discard a stream's output once its reader has gone, so that `| head` cuts no command's work short."""
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def tilde(workspace: Workspace, path: object) -> str:
    """Return a path with `~` for the home folder."""
    text = str(path)
    is_inside = workspace.home and text.startswith(f"{workspace.home}{os.sep}")
    return text.replace(str(workspace.home), "~", 1) if is_inside else text


def difference(before: str, after: str, old_name: str, new_name: str) -> str:
    lines = unified_diff(split_lines(to_lf(before)), split_lines(to_lf(after)), old_name, new_name)
    return "".join(line.removesuffix("\n") + "\n" for line in lines)


def json_object(name: str, project: Path) -> dict[str, Any]:
    """Read a JSON file, or `-`. A relative name is looked for in the current folder, then in the project."""
    is_in_project = name != "-" and not Path(name).exists() and (project / name).exists()
    return files.parse_json(_read(str(project / name) if is_in_project else name), name)


def piped_text() -> str:
    document = files.decode(_read("-"), "Standard input")
    if HAS_CODE_PAGES and document.is_encoding_guessed:
        raise BmadError("Standard input is not UTF-8. Run `chcp 65001` first, or pipe in a UTF-8 file.")
    return document.text


def _read(name: str) -> bytes:
    """Read a small file, or standard input for `-`."""
    if name != "-":
        if (data := files.read_bytes(Path(name), files.INPUT_LIMIT)) is None:
            raise BmadError(f"{name} does not exist. Check the path.")
        return data
    data = sys.stdin.buffer.read(files.INPUT_LIMIT + 1)
    if len(data) > files.INPUT_LIMIT:
        raise BmadError(
            f"The input is over the limit of {files.describe_size(files.INPUT_LIMIT)}. Shorten it."
        )
    return data


def _is_terminal(stream: TextIO | None) -> bool:
    if stream is None or not stream.isatty():
        return False
    is_console = True
    if sys.platform == "win32":  # where NUL passes for a terminal
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        is_console = bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))
    return is_console


def _use_utf8() -> None:
    """Make the standard streams write UTF-8 to a file or a pipe, on every system."""
    is_own = sys.stdout is not None and sys.stdout is sys.__stdout__
    if sys.platform == "win32" and is_own and not _is_terminal(sys.stdout):
        output = _Output(sys.stdout.fileno(), "w", closefd=False)
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(output), "utf-8")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding=stream.encoding if _is_terminal(stream) else "utf-8", errors="replace"
            )


class _Output(io.FileIO):
    """Standard output on Windows, which reports a broken pipe as an invalid argument."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, "Broken pipe") from None
            raise


def _is_rich(stream: TextIO) -> bool:
    """Whether the stream takes colours and redrawn lines."""
    return _is_terminal(stream) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _width(stream: TextIO) -> int:
    return os.get_terminal_size(stream.fileno()).columns or _USUAL_WIDTH


def _wrapped(line: str, width: int) -> str:
    """Break between words, where the terminal would break inside one. Later lines keep the indent."""
    margin = re.match(r" *(?:- |\w{1,9} {2,})?", click.unstyle(line))
    indent = " " * min(margin.end() if margin else 0, width // 4)
    pieces, column = [], -1
    for word in line.split(" "):
        size = len(click.unstyle(word))
        breaks = column + 1 + size > width and column > len(indent)
        pieces += [f"\n{indent}" if breaks else " ", word]
        column = (len(indent) if breaks else column + 1) + size
    return "".join(pieces[1:])


def _styled(text: str, style: str) -> str:
    if not style or not text:
        return text
    colour = None if style in ("bold", "dim") else style
    return click.style(text, fg=colour, bold=style == "bold" or None, dim=style == "dim" or None)


def _draw_table(columns: Sequence[str], rows: list[list[str]]) -> None:
    from rich import box
    from rich.console import Console as Screen
    from rich.table import Table
    from rich.text import Text

    table = Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, padding=(0, 1, 0, 0)
    )
    for number, name in enumerate(columns):
        # Ids and dates are of use only whole, so the long columns give way.
        is_short = all(len(row[number]) <= 12 for row in rows)
        table.add_column(name, no_wrap=is_short, overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    Screen().print(table)
