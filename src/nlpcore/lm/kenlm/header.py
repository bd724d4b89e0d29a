"""What the structures share: the header before them, and the words after them."""

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nlpcore.core.arrays import Int32s, UInt8s
from nlpcore.lm.symbols import MARKERS, MAX_ORDER
from nlpcore.text._strings import Strings
from nlpcore.text.readers import KENLM_MAGIC
from nlpcore.text.vocabulary import Vocabulary

# After the version come some numbers that show the byte order and word size of the writer.
_VERSION_5 = KENLM_MAGIC + b" format version 5\n"
_SIGNATURE = struct.pack("<56s3f3IQ", _VERSION_5, 0, 1, -0.5, 1, 2**32 - 1, 0, 1)

_PARAMETERS = np.dtype(
    [("order", "u1"), ("spread", "<f4"), ("kind", "<u4"), ("has_words", "u1"), ("version", "<u4")],
    align=True,
)

PROBING, REST_PROBING, TRIE, QUANTISED, CHOPPED, QUANTISED_CHOPPED = range(6)


class Header(NamedTuple):
    kind: int
    sizes: list[int]
    spread: np.float32  # a probing table's slots for each entry


class Cursor:
    """Takes one array after another from a mapped file."""

    def __init__(self, data: UInt8s) -> None:
        self._data, self.offset = data, 0

    def take(self, count: int, dtype: DTypeLike = np.uint8) -> NDArray[Any]:
        start, self.offset = self.offset, self.offset + count * np.dtype(dtype).itemsize
        if self.offset > len(self._data):
            raise ValueError("it is cut short")
        return self._data[start : self.offset].view(dtype)

    def align(self) -> None:
        self.take(-self.offset % 8)

    def rest(self) -> UInt8s:
        return self._data[self.offset :]


def read_header(cursor: Cursor) -> Header:
    signature = cursor.take(len(_SIGNATURE)).tobytes()
    if signature.startswith(KENLM_MAGIC + b" incomplete"):
        raise ValueError("build_binary did not finish writing it")
    if signature != _SIGNATURE:
        raise ValueError("only format version 5 from a 64-bit little-endian machine is read")
    order, spread, kind, has_words, version = cursor.take(1, _PARAMETERS)[0].tolist()
    if kind == REST_PROBING:
        raise ValueError("it has rest costs (build_binary -r), which are not read")
    if kind > QUANTISED_CHOPPED or version != (kind != PROBING):
        raise ValueError(f"its structure ({kind}, version {version}) is unknown")
    if not has_words:
        raise ValueError("it was built without its words (build_binary -v)")
    if not (2 <= order <= MAX_ORDER and 1 <= spread < 1e6):
        raise ValueError("its header is damaged")
    sizes = cursor.take(order, "<u8").tolist()
    cursor.align()
    return Header(kind, sizes, np.float32(spread))


def read_words(cursor: Cursor, count: int) -> tuple[Vocabulary, Int32s]:
    """The vocabulary with its markers first, and the id that KenLM has for each of its words."""
    data = cursor.rest()
    ends = np.flatnonzero(data == 0) if data[:6].tobytes() == b"<unk>\0" else np.empty(0, np.int64)
    if len(ends) != count or not count or ends[-1] != len(data) - 1:
        raise ValueError("its words are damaged or cut short")
    lengths = np.diff(ends, prepend=-1) - 1
    try:
        theirs = Vocabulary._of(Strings.from_arrays(data[data != 0], lengths.astype(np.uint32)))
    except UnicodeDecodeError:
        raise ValueError("its words are not UTF-8: load its ARPA file with encoding=") from None
    vocabulary = Vocabulary._of(Strings(MARKERS), theirs._words)
    if not len(vocabulary) == len(theirs) == count:
        raise ValueError("it lacks <s> or </s>, or has a word twice")
    return vocabulary, theirs.ids(vocabulary)
