"""``nlpcore pagerank``."""

from typing import Any

import click

import nlpcore as nc
from nlpcore.cli.options import count_option, encoding_option, runtime_options, table_option
from nlpcore.cli.printing import print_blocks, printable


@click.command()
@click.argument("edges", default="-")
@click.option("--damping", default=0.85, help="The chance of following an edge.")
@click.option("--restart", metavar="NODE", multiple=True, help="Restart only at these nodes.")
@click.option("--tol", default=1e-8, help="The most error, summed over all nodes.")
@click.option("--max-iter", default=100_000, help="Give up after this many steps.")
@click.option("--iterations", type=int, help="Take exactly this many steps.")
@count_option("-k", "--top", help="Print only this many nodes.")
@click.option(
    "--directed/--undirected",
    default=None,
    help="Whether each edge goes one way.  [default: yes, unless the file says otherwise]",
)
@click.option(
    "--header/--no-header",
    default=None,
    help="Whether the first row names the columns.  [default: if it looks like a header]",
)
@click.option(
    "--weighted/--unweighted",
    default=None,
    help="Whether the edges have weights.  [default: if there is a third column]",
)
@click.option(
    "--comments/--no-comments",
    default=None,
    help="Whether a line such as '#ai bob' is a comment or an edge.  [default: an error]",
)
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark of the weights.")
@click.option("--adjacency", is_flag=True, help="Each line is a source and all its targets.")
@encoding_option("EDGES")
@table_option
@runtime_options
def pagerank(
    edges: str,
    damping: float,
    restart: tuple[str, ...],
    tol: float,
    max_iter: int,
    iterations: int | None,
    top: int | None,
    output: str | None,
    **reading: Any,
) -> None:
    """Print each node of the graph in EDGES with its rank, the highest first.

    \b
    Example:
      nlpcore pagerank edges.tsv --top 10
      nlpcore pagerank edges.tsv -o ranks.csv
    """
    from nlpcore.core.threads import slices
    from nlpcore.formats.result_tables import check_table, write_table

    check_table(output or "-")
    graph = nc.Graph.read(edges, **reading)
    are_numbers = graph.nodes.dtype.kind == "i"
    nodes = (int(n) if are_numbers and n.removeprefix("-").isdecimal() else n for n in restart)
    weights: Any = dict.fromkeys(nodes, 1) or None
    ranks = nc.pagerank(graph, damping, weights, tol=tol, max_iter=max_iter, iterations=iterations)
    order = (-ranks).argsort(kind="stable")[:top]
    if output and output != "-":
        table = zip(graph.nodes[order].tolist(), ranks[order].tolist(), strict=True)
        return write_table(output, {"node": int if are_numbers else str, "rank": float}, table)
    for part in slices(len(order), 1 << 14):
        names = graph.nodes[order[part]].tolist()
        rows = zip(
            names if are_numbers else map(printable, names),
            ranks[order[part]].tolist(),
            strict=True,
        )
        print_blocks(["".join(map("%s\t%.10g\n".__mod__, rows)).encode()])
