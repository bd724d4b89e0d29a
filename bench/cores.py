"""How many of 32 cores a command would keep busy, found on a machine that has fewer.

The command runs on one core, where the scheduler shares the time equally among the threads that
are ready. So the CPU time that it uses while n threads are ready would pass n times as fast if each
had a core. Serial steps, locks and the GIL show, as threads that wait for them are not ready. The
limits of memory and disks do not. It needs Linux, and a job of several CPU seconds.
"""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from harness import Command

CORES = 32

_SECONDS_BETWEEN_SAMPLES = 0.002


def busy_cores(command, mark=None) -> float:
    """For a `Command` or a list of arguments, which must itself ask for `CORES` threads.

    With `mark`, only the time in which that file exists is measured.
    """
    if not Path("/proc/self/schedstat").exists() or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs Linux and two cores")
    command = command if isinstance(command, Command) else Command(*command)
    cores = os.sched_getaffinity(0)
    try:
        os.sched_setaffinity(0, {max(cores)})  # The child inherits this.
        with Path(command.stdin).open("rb") as stdin, Path(command.stdout).open("wb") as stdout:
            process = subprocess.Popen(command.arguments, stdin=stdin, stdout=stdout)
        os.sched_setaffinity(0, cores - {max(cores)})
        samples = [sample for sample in _samples(process) if not mark or mark.exists()]
    finally:
        os.sched_setaffinity(0, cores)
    assert process.returncode == 0, f"{command.arguments} failed"
    on_all_cores = sum(used / min(max(ready, 1), CORES) for used, ready in samples)
    return sum(used for used, _ in samples) / on_all_cores


def _samples(process):
    """The CPU time used since the sample before, and how many threads are ready to run."""
    totals = {}
    while process.poll() is None:
        time.sleep(_SECONDS_BETWEEN_SAMPLES)
        used = ready = 0
        for thread, total, is_ready in _threads(process.pid):
            used, ready = used + total - totals.get(thread, 0), ready + is_ready
            totals[thread] = total
        yield used, ready


def _threads(pid):
    """Those of a process and its descendants: the id, the CPU time, and whether it is ready."""
    with suppress(OSError):  # A process or a thread may end at any moment.
        for thread in list(Path("/proc", str(pid), "task").iterdir()):
            with suppress(OSError):
                state = (thread / "stat").read_text().rsplit(")", 1)[1].split()[0]
                yield thread.name, int((thread / "schedstat").read_text().split()[0]), state == "R"
                for child in (thread / "children").read_text().split():
                    yield from _threads(child)
