import numpy as np
import pytest

from nlpcore.similarity import _sketching

GOLDEN, BASE = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)


@pytest.mark.parametrize("size", [1, 3, 4, 5, 130])
def test_min_hashes_agree_with_the_formula(size):
    hashes = np.random.default_rng(size).integers(1 << 64, size=size, dtype=np.uint64)
    lanes = np.arange(_sketching.SIGNATURE_SIZE, dtype=np.uint64)
    mixed = (lanes + 1) * GOLDEN
    multipliers = (mixed ^ mixed >> 32) * BASE >> 32 | 1
    signature = (np.outer(hashes >> 32, multipliers) & 0xFFFFFFFF).min(0)
    keys, _ = _sketching.bucket_keys(hashes, np.array([size]), 1, 0)  # a band for each lane
    np.testing.assert_array_equal(keys[1:], (lanes * BASE + signature) * GOLDEN)
