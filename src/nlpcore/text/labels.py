"""Numbering samples and labels of any kind."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nlpcore.core.arrays import Int32s
from nlpcore.core.counting import number_keys
from nlpcore.core.errors import InputError
from nlpcore.core.strings import Strings
from nlpcore.text.word_table import WordTable


def number_samples(
    samples: Iterable[Hashable],
) -> tuple[NDArray[np.integer[Any]], list[Any] | range]:
    """An id for each sample, and the value of each id. Some ids may be unused."""
    if hasattr(samples, "__array__"):
        array = np.asarray(samples)
        if array.ndim != 1:
            raise ValueError(f"expected a flat list of values, not the shape {array.shape}")
        if array.dtype.kind in "iu" and len(array):
            return _number_integers(array)
        samples = array.tolist()
    items: list[Any] = samples if isinstance(samples, list) else list(samples)
    if items and type(items[0]) is str:
        with suppress(TypeError):
            table = WordTable()
            return table.add(Strings(items)), table.words.tolist()
    ids = {value: id for id, value in enumerate(dict.fromkeys(items))}
    if any(type(value).__name__ == "NAType" or value != value for value in ids):
        raise ValueError("a value is missing (NaN)")
    return np.fromiter(map(ids.__getitem__, items), np.int32, len(items)), list(ids)


def number_labels(labels: Iterable[Hashable], count: int) -> tuple[Int32s, NDArray[Any]]:
    """The id of each of `count` labels, and the sorted classes."""
    ids, values = number_samples(labels)
    if len(ids) != count:
        raise ValueError(f"expected {count:,} labels, one for each text, not {len(ids):,}")
    used = np.flatnonzero(np.bincount(ids))
    found = [values[id] for id in used.tolist()]
    for label in found:
        if isinstance(label, str) and label.endswith("\0"):  # An array of strs would drop it.
            raise InputError(f"the label {label!r:.60} ends in a NUL character")
    classes = np.array(found)
    if classes.dtype.kind not in "biufU" or classes.tolist() != found:
        raise TypeError("labels must be all strs or all numbers")
    ranks = np.zeros(len(values), np.int32)
    ranks[used[classes.argsort()]] = range(len(used))
    return ranks[ids], np.sort(classes)


def _number_integers(
    array: NDArray[np.integer[Any]],
) -> tuple[NDArray[np.integer[Any]], list[int] | range]:
    low, high = int(array.min()), int(array.max())
    if 0 <= low <= high <= min(len(array) + 1024, 2**31 - 1) and array.dtype != np.uint64:
        return array, range(high + 1)
    if high - low < 2**63:
        wide = array.astype(np.uint64)  # unsigned subtraction wraps and cannot overflow
        ids, keys, _ = number_keys((wide - wide[array.argmin()]).view(np.int64))
        return ids, [key + low for key in keys.tolist()]
    values, places = np.unique(array, return_inverse=True)
    return places, values.tolist()
