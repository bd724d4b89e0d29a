"""Timing nlpcore beside a peer: in one run, on one input, in alternation."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

# A child's peak memory starts from its parent's, so commands are started by a small process.
_LAUNCHER = """
import os, sys
child = os.spawnv(os.P_NOWAIT, sys.argv[2], sys.argv[2:])
_, status, usage = os.wait4(child, 0)
os.write(int(sys.argv[1]), b"%d" % (usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)))
sys.exit(status != 0)
"""

NLPCORE = Path(sys.executable).with_name("nlpcore")


@dataclass
class Row:
    job: str
    ours: str
    peer: str
    ratio: str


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

    def __init__(self, benchmark, rows):
        self._benchmark, self.rows = benchmark, rows

    def __call__(self, job, ours, peers, rounds=5, prepare=lambda: None):
        """`peers` maps each setting of the peer to its call. Returns our result and theirs."""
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
                start = time.perf_counter()
                results[name] = peer()
                times[name].append(time.perf_counter() - start)
            start_fresh(None)

        self._benchmark.pedantic(run_ours, setup=run_peers, rounds=rounds)
        best = min(times, key=lambda name: min(times[name]))
        our_time, peer_time = self._benchmark.stats.stats.min, min(times[best])
        self._benchmark.extra_info.update(peer_seconds=times)
        peer = f"{_duration(peer_time)}, {best}"
        self.rows.append(Row(job, _duration(our_time), peer, f"{peer_time / our_time:.1f}x"))
        if isinstance(ours, Command):
            for name, command in peers.items():
                theirs = f"{command.peak / 1e6:,.0f} MB in {_duration(min(times[name]))}, {name}"
                share = f"{ours.peak / command.peak:.2f} of it"
                self.rows.append(Row("- peak memory", f"{ours.peak / 1e6:,.0f} MB", theirs, share))
        return results[None], results[best]

    def sizes(self, job, ours, theirs, ngrams):
        size, peer = (path.stat().st_size / ngrams for path in (ours, theirs))
        cells = f"{size:.2f}", f"{peer:.2f}, {theirs.stem}", f"{size / peer:.2f} of it"
        self.rows.append(Row(f"{job}, bytes per n-gram", *cells))


def program(name):
    if not (path := shutil.which(name)):
        pytest.skip(f"needs {name} on the PATH (see docs/benchmarks.md)")
    return path


def _duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"
