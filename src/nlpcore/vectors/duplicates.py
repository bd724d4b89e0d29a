"""Texts that are nearly the same.

A text is the set of its shingles: runs of lower-cased words, or of characters in a script without
spaces. MinHash proposes pairs, whose Jaccard index is then computed in full.
"""

from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from nlpcore.core.arrays import Float32s, Int64s, UInt64s, joined, offsets_of
from nlpcore.core.checks import check_integer, check_number
from nlpcore.core.counting import number_keys
from nlpcore.text._strings import Strings, Tokens
from nlpcore.text.analyzer import Analyzer
from nlpcore.text.sources import Texts, map_texts
from nlpcore.vectors import _sketching

Result = TypeVar("Result")

_RECALL = 0.995  # of pairs that are right at the threshold


class Duplicates(NamedTuple):
    kept: Int64s
    dropped: Int64s
    originals: Int64s  # for each dropped text, the most similar of the kept ones before it
    similarities: Float32s


def near_duplicates(texts: Texts, threshold: float = 0.8, shingle_size: int = 3) -> Int64s:
    """The pairs i < j of texts whose Jaccard index is at least `threshold`, in order.

    No pair is false, and at most one in 200 is missed. An empty text is in none.
    """
    _, seconds, firsts, _ = _matches(texts, threshold, shingle_size, False)
    return _in_order(firsts, seconds)


def deduplicate(texts: Texts, threshold: float = 0.8, shingle_size: int = 3) -> Duplicates:
    """Keep each text that is not a near-duplicate of one that was kept before it."""
    count, dropped, originals, similarities = _matches(texts, threshold, shingle_size, True)
    order = np.lexsort((originals, -similarities, dropped))
    best = order[np.unique(dropped[order], return_index=True)[1]]
    return Duplicates(
        np.delete(np.arange(count), dropped), dropped[best], originals[best], similarities[best]
    )


def simhash(texts: Texts, shingle_size: int = 1) -> UInt64s:
    """A 64-bit fingerprint of each text. Similar texts differ in few bits."""
    return joined(list(_sketches(texts, shingle_size, _sketching.sim_hashes)), np.uint64)


def hamming_search(fingerprints: ArrayLike, query: int, distance: int = 3) -> Int64s:
    """The indices of the fingerprints within `distance` bits of `query`, nearest first."""
    distances = np.bitwise_count(
        _as_fingerprints(fingerprints) ^ _as_fingerprints(np.array([query]))
    )
    near = np.flatnonzero(distances <= check_integer("distance", distance, 0))
    return np.asarray(near[distances[near].argsort(kind="stable")])


def hamming_pairs(fingerprints: ArrayLike, distance: int = 3) -> Int64s:
    """All pairs i < j that differ in at most `distance` bits, in order."""
    values = _as_fingerprints(fingerprints)
    # Of one more block than there are differences, a pair must share one.
    blocks = max(check_integer("distance", distance, 0, 31), 1) + 1
    cuts = [64 * block // blocks for block in range(blocks + 1)]
    keys = np.column_stack([values >> low & (1 << high - low) - 1 for low, high in pairwise(cuts)])
    seconds, firsts, _ = _match(keys.astype(np.int64), values, None, -distance, False)
    return _in_order(firsts, seconds)


def _as_fingerprints(values: Any) -> UInt64s:
    for first in islice(values, 1):
        if np.asarray(first).dtype.kind not in "iu":  # floats have lost their low bits
            raise TypeError(f"fingerprints are 64-bit integers, not {type(first).__name__}")
    return np.ascontiguousarray(values, np.uint64).reshape(-1)


def _matches(
    texts: Texts, threshold: float, shingle_size: int, drops: bool
) -> tuple[int, Int64s, Int64s, Float32s]:
    threshold, size = check_number("threshold", threshold, 0.05, 1), _sketching.SIGNATURE_SIZE
    # Longer bands propose fewer pairs. A pair shares a band of n hashes with probability J^n.
    band = max(n for n in range(1, 17) if 1 - (1 - threshold**n) ** (size // n) >= _RECALL)

    def sketch(hashes: UInt64s, counts: Int64s) -> tuple[UInt64s, Int64s, Int64s]:
        return hashes, counts, _sketching.band_keys(hashes, counts, band)

    parts = list(_sketches(texts, shingle_size, sketch))
    hashes = joined([part[0] for part in parts], np.uint64)
    offsets = offsets_of(joined([part[1] for part in parts], np.int64))
    keys = joined([part[2] for part in parts], np.int64).reshape(-1, size // band)
    return len(keys), *_match(keys, hashes, offsets, threshold, drops)


def _sketches(
    texts: Texts, shingle_size: int, sketch: Callable[[UInt64s, Int64s], Result]
) -> Iterator[Result]:
    size = check_integer("shingle_size", shingle_size, 1, 100)
    terms_of = Analyzer(unspaced="characters").terms_of

    def work(chunk: Strings) -> Result:
        raw = None if isinstance(chunk, Tokens) else chunk
        return sketch(*_sketching.shingles(raw, terms_of(chunk), size))

    return map_texts(work, texts, "Hashing", lambda chunk: chunk)


def _match(
    keys: Int64s, hashes: UInt64s, offsets: Int64s | None, least: float, drops: bool
) -> tuple[Int64s, Int64s, Float32s]:
    buckets, count = np.empty(keys.shape, np.int32), 0
    for band in range(keys.shape[1]):
        ids, _, sizes = number_keys(np.ascontiguousarray(keys[:, band]))
        is_shared = np.append(sizes > 1, False)
        buckets[:, band] = np.where(is_shared, count + is_shared.cumsum() - 1, -1)[ids]
        count += int(is_shared.sum())
    return _sketching.match(buckets, count, hashes, offsets, least, drops)


def _in_order(firsts: Int64s, seconds: Int64s) -> Int64s:
    return np.column_stack([firsts, seconds])[np.lexsort((seconds, firsts))]
