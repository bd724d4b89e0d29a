"""Timing nlpcore beside a peer: in one run, on one input, in alternation."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from report import Cell

# A child's peak memory starts from its parent's, so commands are started by a small process.
_LAUNCHER = """
import os, sys
child = os.spawnv(os.P_NOWAIT, sys.argv[2], sys.argv[2:])
_, status, usage = os.wait4(child, 0)
os.write(int(sys.argv[1]), b"%d" % (usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)))
sys.exit(status != 0)
"""

NLPCORE = Path(sys.executable).with_name("nlpcore")


class Command:
    """A program to time. It remembers its peak memory."""

    def __init__(self, *arguments, stdin=os.devnull, stdout=os.devnull):
        self.arguments, self.stdin, self.stdout = list(map(str, arguments)), stdin, stdout
        self.peak = 0

    def __call__(self):
        reader, writer = os.pipe()
        launch = [sys.executable, "-S", "-c", _LAUNCHER, str(writer), *self.arguments]
        with Path(self.stdin).open("rb") as stdin, Path(self.stdout).open("wb") as stdout:
            done = subprocess.run(
                launch, stdin=stdin, stdout=stdout, stderr=subprocess.PIPE, pass_fds=[writer]
            )
        os.close(writer)
        self.peak = max(self.peak, int(os.read(reader, 99)))
        os.close(reader)
        assert done.returncode == 0, done.stderr.decode()


class Race:
    """Runs each side `rounds` times and compares their best times."""

    def __init__(self, benchmark, cells):
        self._benchmark, self._cells = benchmark, cells

    def __call__(self, job, case, ours, peers, rounds=5, prepare=lambda: None):
        """`peers` maps each "peer" or "peer, setting" to its call. Returns both sides' results."""
        times, results = {name: [] for name in peers}, {}

        def start_fresh(name):
            # Each side frees its last result just before it runs, and so finds memory equally warm.
            results.pop(name, None)
            prepare()

        def run_ours():
            results[None] = ours()

        def run_peers():
            for name, peer in peers.items():
                start_fresh(name)
                seconds, results[name] = timed(peer)
                times[name].append(seconds)
            start_fresh(None)

        self._benchmark.pedantic(run_ours, setup=run_peers, rounds=rounds)
        best = min(times, key=lambda name: min(times[name]))
        our_time, peer_time = self._benchmark.stats.stats.min, min(times[best])
        self._benchmark.extra_info.update(peer_seconds=times)
        self.enter(job, case, best.partition(",")[0], our_time, peer_time)
        if isinstance(ours, Command):
            least = min(command.peak for command in peers.values())
            self.compare("peak MB", ours.peak / 1e6, least / 1e6, ",.0f")
        return results[None], results[best]

    def enter(self, job, case, peer, our_seconds, peer_seconds):
        self._job, self._case = job, case
        text = f"{peer_seconds / our_seconds:,.1f}x, {duration(our_seconds)}"
        self._cells.append(Cell(job, "", case, peer, text))

    def compare(self, measure, ours, theirs, form=".3f"):
        """Another figure of the race that was just run."""
        self.note(measure, f"{ours:{form}} / {theirs:{form}}")

    def note(self, measure, text):
        self._cells.append(Cell(self._job, measure, self._case, "", text))


def timed(call):
    """The seconds, and the result."""
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


@contextmanager
def held_to(cores):
    """Keep the commands of a block to some cores, for a peer that has no option for its threads."""
    if not hasattr(os, "sched_setaffinity") or len(allowed := os.sched_getaffinity(0)) < cores:
        pytest.skip(f"needs Linux and {cores} cores")
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def on(threads):
    return "" if threads == 1 else f", {threads} threads"


def program(name):
    if not (path := shutil.which(name)):
        pytest.skip(f"needs {name} on the PATH (see docs/benchmarks.md)")
    return path


def duration(seconds):
    for unit, size in ("s", 1), ("ms", 1e-3), ("µs", 1e-6):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.0f} ns"
