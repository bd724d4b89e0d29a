import lzma
from functools import partial

import igraph
import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv
from scipy import sparse

import nlpcore as nc

from support import data

GRAPHS = ["wiki-vote", "slashdot0902", "debian-deps", "R-MAT 20"]


def rmat(scale):
    """Graph500's generator, with 16 edges for each node."""
    rng, ends = np.random.default_rng(0), np.zeros((2, 16 << scale), np.int32)
    for _ in range(scale):
        draws = rng.random(ends.shape[1], np.float32)
        ends[0] = 2 * ends[0] + (draws > 0.76)
        ends[1] = 2 * ends[1] + (((draws > 0.57) & (draws <= 0.76)) | (draws > 0.95))
    return rng.permutation(1 << scale)[ends]


@pytest.fixture(scope="module", params=GRAPHS)
def edge_file(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("graph") / request.param
    if request.param.startswith("R-MAT"):
        table = pa.table(list(rmat(20)), ["source", "target"])
        csv.write_csv(table, path, csv.WriteOptions(include_header=False, delimiter="\t"))
    else:
        path.write_bytes(lzma.decompress(data(f"ir/{request.param}.edges.tsv").read_bytes()))
    pa.set_cpu_count(1)
    with nc.config(threads=1):
        yield path


def read_with_pyarrow(path):
    options = csv.ReadOptions(column_names=["source", "target"], use_threads=False)
    table = csv.read_csv(path, options, csv.ParseOptions(delimiter="\t"))
    ends = pa.chunked_array(table["source"].chunks + table["target"].chunks)
    if pa.types.is_integer(ends.type):
        ids = ends.to_numpy()
        is_used = np.zeros(ids.max() + 1, bool)
        is_used[ids] = True
        ids = (is_used.cumsum(dtype=np.int32) - 1)[ids]
    else:
        ids = ends.combine_chunks().dictionary_encode().indices.to_numpy()
    size, (sources, targets) = ids.max() + 1, ids.reshape(2, -1)
    return sparse.coo_array((np.ones(len(sources)), (targets, sources)), (size, size))


def power_iteration(matrix):
    """Stops when a step shows that the error is below 1e-8."""
    size, out = matrix.shape[0], np.ones(matrix.shape[0]) @ matrix
    ranks, shares = np.full(size, 1 / size), 0.85 / out.clip(1)
    while True:
        new = matrix @ (ranks * shares)
        new += (1 - new.sum()) / size
        if abs(new - ranks).sum() * 0.85 / 0.15 <= 1e-8:
            return new
        ranks = new


def assert_same_ranks(ours, theirs):
    """igraph's reader adds the integers that no edge has, which only scales the others' ranks."""
    theirs = np.sort(theirs)[-len(ours) :]
    assert abs(np.sort(ours) - theirs / theirs.sum()).sum() < 2e-8


def test_file_to_ranks(race, edge_file):
    is_named = "debian" in edge_file.name
    read = (
        partial(igraph.Graph.Read_Ncol, directed=True) if is_named else igraph.Graph.Read_Edgelist
    )
    peers = {
        "igraph": lambda: read(str(edge_file)).pagerank(),
        "SciPy, COO": lambda: power_iteration(read_with_pyarrow(edge_file)),
        "SciPy, CSR": lambda: power_iteration(read_with_pyarrow(edge_file).tocsr()),
    }
    job, rounds = "PageRank, file to ranks", 2 if "R-MAT" in edge_file.name else 7
    assert_same_ranks(
        *race(job, edge_file.name, lambda: nc.pagerank(nc.Graph.read(edge_file)), peers, rounds)
    )


def test_solve(race, edge_file):
    graph, matrix = nc.Graph.read(edge_file), read_with_pyarrow(edge_file)
    theirs = igraph.Graph(len(graph), np.column_stack(matrix.coords[::-1]), directed=True)
    peers = {"igraph": theirs.pagerank, "SciPy": partial(power_iteration, matrix.tocsr())}
    job, rounds = "PageRank, the solve", 3 if "R-MAT" in edge_file.name else 9
    assert_same_ranks(*race(job, edge_file.name, partial(nc.pagerank, graph), peers, rounds))
