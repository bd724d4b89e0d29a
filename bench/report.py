"""From measurements to the tables and the chart of a Markdown page.

A page has a pair of marks for each file of benchmarks. Its tables are the only record, so the chart
is drawn from them, and a run of one file leaves the others' figures as they were.
"""

import re
from collections import defaultdict
from typing import NamedTuple

_MARKED = "<!-- {0} -->\n{1}<!-- end -->\n"
_RATIO = re.compile(r"([\d,.]+)x, ")


class Cell(NamedTuple):
    job: str
    detail: str  # of a row below the job's
    case: str  # the column
    peer: str
    text: str


def tables(cells):
    """Jobs that were run on the same cases share a table."""
    jobs, groups = defaultdict(list), defaultdict(list)
    for cell in cells:
        jobs[cell.job].append(cell)
    for found in jobs.values():
        groups[_distinct(cell.case for cell in found)] += found
    return "\n".join(_table(*group) for group in groups.items())


def with_section(page, name, cells):
    section = _MARKED.format(name, f"\n{tables(cells)}\n")
    marks = re.compile(_MARKED.format(re.escape(name), ".*?"), re.S)
    return marks.sub(lambda _: section, page) if marks.search(page) else f"{page}\n{section}"


def draw(page, path):
    """A line for each job that has a peer, with a dot for each case."""
    import matplotlib as mpl
    from matplotlib.figure import Figure

    rows = [line.split(" | ") for line in page.splitlines() if line.startswith("| ")]
    found = [(row, [*filter(None, map(_RATIO.match, row[2:]))]) for row in rows]
    jobs = [(row, [float(m[1].replace(",", "")) for m in marks]) for row, marks in found if marks]
    figure = Figure((9, 0.9 + 0.19 * len(jobs)), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="Times as fast as the fastest peer")
    for place, (_, ratios) in enumerate(jobs):
        colours = ["#b2182b" if r < 1 else "#e08214" if r < 2 else "#2166ac" for r in ratios]
        axes.scatter(ratios, [place] * len(ratios), 16, colours, zorder=3)
    labels = [f"{row[0][2:].replace('`', '')} ({row[1]})" for row, _ in jobs]
    axes.set_yticks(range(len(jobs)), labels, fontsize=8)
    ticks = [1, 2, 5, 10, 20, 50, 100, 1000]
    axes.set_xticks(ticks, [f"{tick:,}x" for tick in ticks], fontsize=8)
    axes.set_ylim(len(jobs), -1)
    axes.tick_params(labeltop=True)
    axes.grid(color="#e8e8e8")
    axes.axvline(1, color="black", linewidth=0.8)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "nlpcore"}):
        figure.savefig(path, metadata={"Date": None})


def _table(cases, cells):
    rows, has_peers = defaultdict(list), any(cell.peer for cell in cells)
    for cell in cells:
        rows[cell.job, cell.detail].append(cell)
    lines = [["Job", *["Peer"] * has_peers, *(case or "Result" for case in cases)]]
    lines.append(["---"] * len(lines[0]))
    for (job, detail), found in rows.items():
        peers, texts = _distinct(cell.peer for cell in found), {c.case: c.text for c in found}
        name = f"- {detail}" if detail else job
        lines.append([name, *[" / ".join(peers)] * has_peers, *(texts.get(c, "") for c in cases)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _distinct(items):
    return tuple(dict.fromkeys(items))
