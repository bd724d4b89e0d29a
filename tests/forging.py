"""Edits to the metadata and the arrays of a model file, as the fuzzer's bytes choose them."""

import json
import struct

import numpy as np

EDIT = struct.Struct("<BHHB")
_NUMBERS = [0, 1, 2, 3, -1, -2, 7, 33, 255, 256, 2**16, 2**24, 2**31 - 1, 2**31, 2**32, 2**63 - 1]
_VALUES = [*_NUMBERS, 0.5, 1e300, float("nan"), float("inf"), None, True, "", "char", [], [1], {}]
_TYPES = ["<u1", "<i1", "<u2", "<i2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8", "|b1"]


def apply_edit(metadata, arrays, action, which, where, what):
    action %= 8
    if action < 2 or not arrays:
        slots = list(_slots(metadata))
        (parent, key), (other, other_key) = slots[which % len(slots)], slots[where % len(slots)]
        value = other[other_key] if action else _VALUES[what % len(_VALUES)]
        parent[key] = json.loads(json.dumps(value))
        return
    array = arrays[which % len(arrays)].copy()
    if action == 2:
        array = (
            array.ravel().view(np.uint8)[: array.nbytes // 8 * 8].view(_TYPES[what % len(_TYPES)])
        )
    elif action == 3:
        rows = [0, 1, len(array) - 1, len(array) + 1, 2 * len(array), where % 64][what % 6]
        array = np.resize(array, (max(rows, 0), *array.shape[1:]))
    elif action == 4:
        array = [array.ravel(), array.T.copy(), array[None], array[..., :-1].copy()][what % 4]
    elif array.size and action == 5:
        array.ravel().view(np.uint8)[where % array.nbytes] = what
    elif array.size:
        value = np.array(_VALUES[what % (len(_NUMBERS) + 4)]).astype(array.dtype)
        array.ravel()[where % array.size if action == 6 else slice(where % array.size, None)] = (
            value
        )
    arrays[which % len(arrays)] = array


def _slots(value):
    """Each place in some JSON, as a container and a key."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _slots(value[key])
