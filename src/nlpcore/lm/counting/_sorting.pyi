from nlpcore.core.arrays import Int32s, Int64s, UInt32s
from nlpcore.lm.counting.sorting import Chunk
from nlpcore.lm.trie import CountLevel

def mark_sentences(local_ids: Int32s, global_ids: Int32s, lengths: Int64s, out: Int32s) -> None: ...
def survey_words(tokens: Int32s, tallies: UInt32s) -> None: ...
def scatter_words(tokens: Int32s, first: int, cursors: UInt32s, positions: UInt32s) -> None: ...
def survey(
    tokens: Int32s,
    positions: UInt32s,
    bounds: UInt32s,
    chunk: Chunk,
    tallies: UInt32s,
) -> None: ...
def accumulate(
    tallies: UInt32s, first_nodes: UInt32s, start_word: int, stop_word: int, totals: UInt32s
) -> None: ...
def rebase(tallies: UInt32s, first_occurrences: UInt32s, first_ngrams: UInt32s) -> None: ...
def scatter(
    tokens: Int32s,
    positions: UInt32s,
    bounds: UInt32s,
    chunk: Chunk,
    cursors: UInt32s,
    new_positions: UInt32s,
    new_bounds: UInt32s,
    new_suffixes: UInt32s,
) -> None: ...
def link(
    lower: CountLevel,
    lower_first_ngrams: UInt32s,
    level: CountLevel,
    first_ngrams: UInt32s,
    start: int,
    stop: int,
) -> None: ...
