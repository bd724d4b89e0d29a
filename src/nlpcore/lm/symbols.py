"""The words and limits that every n-gram model has."""

from nlpcore.text.vocabulary import Vocabulary

MARKERS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(3)

MAX_ORDER = 32

# How ARPA files write log 0.
LOG_ZERO = -99.0

# Counts, nodes and positions in a shard are uint32. A table has a quarter more slots than n-grams.
MAX_COUNT = 2**32 - 1
MAX_SHARD_TOKENS = 2_000_000_000
MAX_NGRAMS = 3_000_000_000


def check_vocabulary(vocabulary: Vocabulary) -> None:
    if vocabulary.ids(MARKERS).tolist() != [UNKNOWN, START, END]:
        raise ValueError(f"its vocabulary does not start with {', '.join(MARKERS)}")
