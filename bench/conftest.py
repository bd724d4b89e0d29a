from dataclasses import astuple

import pytest
from threadpoolctl import threadpool_limits

import nlpcore as nc

from harness import Race

ROWS = []


@pytest.fixture
def race(benchmark):
    return Race(benchmark, ROWS)


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("nlpcore beside its peers")
    for cells in [("job", "nlpcore", "peer", "ratio"), ("---",) * 4, *map(astuple, ROWS)]:
        terminalreporter.write_line(f"| {' | '.join(cells)} |")


@pytest.fixture
def one_thread():
    """For the peers' BLAS and OpenMP too."""
    with nc.config(threads=1), threadpool_limits(1):
        yield
