"""The chunks of texts and labels that the readers of labelled files give."""

from itertools import compress
from typing import Any, TypeAlias

import numpy as np

from nlpcore.core.arrays import Mask
from nlpcore.core.strings import Strings

# A text's one label, or all its labels where the file lists them.
Label: TypeAlias = str | tuple[str, ...]
Batch: TypeAlias = tuple[Strings, list[Label]]

JUDGED_LABELS = 100_000  # The checks of a file's labels look at this many of the first.


def kept_rows(texts: Strings, labels: list[Any], kept: Mask) -> Batch:
    if kept.all():
        return texts, labels
    return texts.take(np.flatnonzero(kept).astype(np.int32)), list(compress(labels, kept))
