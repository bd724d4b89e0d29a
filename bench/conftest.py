from dataclasses import astuple

import pytest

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
