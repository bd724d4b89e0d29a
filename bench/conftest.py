from collections import defaultdict
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

import nlpcore as nc

import corpora
import report
from harness import Race
from support import ROOT

CELLS = defaultdict(list)  # by file
INCOMPLETE = set()


def pytest_addoption(parser):
    parser.addoption("--corpus", type=Path, help="Run on this file of texts, and report beside it.")


def pytest_configure(config):
    corpora.own_file = config.getoption("--corpus")
    if corpora.own_file and not corpora.own_file.is_file():
        raise pytest.UsageError(f"--corpus: {corpora.own_file} is not a file")


def pytest_collection_modifyitems(items):
    if corpora.own_file:
        items[:] = [item for item in items if corpora.OWN in item.name.partition("[")[2]]


def pytest_runtest_logreport(report):
    if not report.passed:
        INCOMPLETE.add(section_of(report.nodeid))


def section_of(nodeid):
    return nodeid.partition("::")[0]


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter, exitstatus, config):
    for cells in CELLS.values():
        terminalreporter.write_line(f"\n{report.tables(cells)}")
    if own := corpora.own_file:
        path, page, sections = Path(f"{own}.benchmarks.md"), f"# Speed on {own.name}\n", CELLS
    else:
        path = ROOT / "docs" / "benchmarks.md"
        is_partial = config.option.keyword or any("::" in name for name in config.args)
        whole = () if is_partial or exitstatus > 1 else CELLS.keys() - INCOMPLETE
        page, sections = path.read_text("utf-8"), {name: CELLS[name] for name in whole}
    if sections:
        for name, cells in sections.items():
            page = report.with_section(page, name, cells)
        path.write_text(page, "utf-8")
        report.draw(page, path.with_suffix(".svg"))
        terminalreporter.write_line(f"Wrote {path} and its chart.")


@pytest.fixture
def race(benchmark, request):
    return Race(benchmark, CELLS[section_of(request.node.nodeid)])


@pytest.fixture
def record(request):
    """For a figure that has no peer."""
    cells = CELLS[section_of(request.node.nodeid)]
    return lambda job, case, text: cells.append(report.Cell(job, "", case, "", text))


@pytest.fixture
def one_thread():
    """For the peers' BLAS and OpenMP too."""
    with nc.config(threads=1), threadpool_limits(1):
        yield
