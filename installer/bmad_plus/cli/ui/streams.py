"""Make the standard streams behave on Windows as they do elsewhere."""

import errno
import io
import sys
from typing import Any, TextIO


def is_terminal(stream: TextIO | None) -> bool:
    if stream is None or not stream.isatty():
        return False
    is_console = True
    if sys.platform == "win32":  # where NUL passes for a terminal
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        is_console = bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))
    return is_console


class _Output(io.FileIO):
    """Windows reports a pipe whose reader has left as an invalid argument."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, "Broken pipe") from None
            raise


def prepare() -> None:
    """Whatever goes to a file or a pipe is UTF-8."""
    is_own = sys.stdout is not None and sys.stdout is sys.__stdout__
    if sys.platform == "win32" and is_own and not is_terminal(sys.stdout):
        output = _Output(sys.stdout.fileno(), "w", closefd=False)
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(output), "utf-8")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if is_terminal(stream) else "utf-8", errors="replace")
