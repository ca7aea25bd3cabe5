"""Time whole processes against a baseline that runs in turn with them."""

import os
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

FLOOR = [sys.executable, "-c", "import click"]


class Measure(NamedTuple):
    seconds: float
    baseline_seconds: float
    peak_mib: float

    @property
    def ratio(self):
        return self.seconds / self.baseline_seconds


def once(command, env, cwd, stdin=os.devnull):
    """Seconds, and peak memory in MiB."""
    started = time.perf_counter()
    with open(stdin, "rb") as given:
        process = subprocess.Popen(
            command, env=env, cwd=cwd, stdin=given, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def measure(command, env, cwd, runs, baseline=FLOOR, before=lambda: None, stdin=os.devnull):
    """Medians. `before` puts things back ahead of each run, outside the timing."""
    own, floors = [], []
    for _ in range(runs):
        before()
        floors.append(once(baseline, env, cwd)[0])
        own.append(once(command, env, cwd, stdin))
    return Measure(
        statistics.median(s for s, _ in own), statistics.median(floors), max(peak for _, peak in own)
    )
