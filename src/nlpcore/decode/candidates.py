"""The best few results of a decoder."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

# Many paths can spell one text, so a search for distinct ones has to stop somewhere.
_PATHS_PER_CANDIDATE = 200


class Candidate(NamedTuple):
    text: str
    score: float  # log10


def distinct(paths: Iterator[tuple[str, float]], k: int) -> list[Candidate]:
    """The first `k` texts, each with the score of its best path."""
    found: dict[str, float] = {}
    for text, score in islice(paths, _PATHS_PER_CANDIDATE * k):
        found.setdefault(text, score)
        if len(found) == k:
            break
    return list(map(Candidate._make, found.items()))
