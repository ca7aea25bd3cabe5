"""End a process together with all that it started."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# A process can be stuck where no signal reaches it, or belong to another user.
_END_SECONDS = 5

if sys.platform == "win32":
    import ctypes

    @contextmanager
    def _killed_afterwards(process: "subprocess.Popen[bytes]") -> Iterator[None]:
        """A job also holds the children whose parent has ended, which `taskkill` cannot find."""
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = kernel.OpenProcess.restype = ctypes.c_void_p
        set_quota_and_terminate = 0x0101
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
        member = ctypes.c_void_p(kernel.OpenProcess(set_quota_and_terminate, False, process.pid))
        kernel.AssignProcessToJobObject(job, member)
        try:
            yield
        finally:
            kernel.TerminateJobObject(job, 1)
            kernel.CloseHandle(member)
            kernel.CloseHandle(job)
            with suppress(OSError):  # in case it could not join the job
                process.kill()

else:
    import signal

    @contextmanager
    def _killed_afterwards(process: "subprocess.Popen[bytes]") -> Iterator[None]:
        try:
            yield
        finally:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def ended_afterwards(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    """The process has just been started, in a session of its own."""
    try:
        with _killed_afterwards(process):
            yield
    finally:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_END_SECONDS)
