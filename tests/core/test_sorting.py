import numpy as np
import pytest

import nlpcore as nc
from nlpcore.core.sorting import sorted_keys


@pytest.mark.parametrize("threads", [1, 5])
@pytest.mark.parametrize("sizes", [[], [0, 9, 9, 9, 9], [1, 0, 50, 3, 99], [300] * 7])
@pytest.mark.parametrize("limit", [3, 2**64])
def test_pieces_sort_as_their_concatenation(threads, sizes, limit):
    rng = np.random.default_rng(0)
    pieces = [rng.integers(limit, size=size, dtype=np.uint64) for size in sizes]
    expected = sorted(key for piece in pieces for key in piece.tolist())
    with nc.config(threads=threads):
        assert sorted_keys(pieces).tolist() == expected
