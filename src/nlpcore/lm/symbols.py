"""The words and limits that every n-gram model has."""

from nlpcore.text.vocabulary import Vocabulary

MARKERS = ("<unk>", "<s>", "</s>")
UNKNOWN, START, END = range(3)

MAX_ORDER = 32

# Nodes and token positions are uint32, and a hash table has a quarter more slots than n-grams.
MAX_TOKENS = 4_000_000_000
MAX_NGRAMS = 3_000_000_000


def check_vocabulary(vocabulary: Vocabulary) -> None:
    if vocabulary.ids(MARKERS).tolist() != [UNKNOWN, START, END]:
        raise ValueError(f"its vocabulary does not start with {', '.join(MARKERS)}")
