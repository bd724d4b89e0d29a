"""What each observed phrase may stand for, and how a language model sees those texts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from nlpcore.core.arrays import Float32s, Int64s, UInt32s, check_offsets, offsets_of
from nlpcore.core.errors import InputError
from nlpcore.core.ragged import Ragged
from nlpcore.core.storable import State, Storable
from nlpcore.decode._transducer import MAX_SYMBOLS
from nlpcore.decode.trie import Trie
from nlpcore.lm.symbols import UNKNOWN
from nlpcore.text._encoder import row_lengths
from nlpcore.text._strings import Strings
from nlpcore.text.corpus import Corpus
from nlpcore.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from nlpcore.lm.model import NgramModel

# Many paths can spell one text, so a search for distinct ones has to stop somewhere.
_PATHS_PER_CANDIDATE = 200


class Candidate(NamedTuple):
    text: str
    score: float  # log10


@dataclass(frozen=True, eq=False)
class PhraseTable(Storable):
    """The trie's symbols are ids of `symbols` plus 1, and its values keys plus 1.

    Key k has the entries from ``firsts[k]`` up to ``firsts[k + 1]``.
    """

    symbols: Vocabulary
    trie: Trie
    firsts: Int64s
    texts: Strings
    scores: Float32s  # log10 P(key | text)
    marks: UInt32s  # three bits for each of the key's first symbols

    def __post_init__(self) -> None:
        check_offsets(self.firsts, len(self.texts))
        if not (
            len(self.texts) == len(self.scores) == len(self.marks)
            and self.trie.alphabet_size > len(self.symbols)
            and self.trie.values.max() < len(self.firsts)
            and np.isfinite(self.scores).all()
        ):
            raise ValueError("its phrases do not fit together")

    @classmethod
    def of(
        cls,
        keys: Sequence[Sequence[str]],
        texts: Sequence[str],
        scores: Sequence[float],
        marks: Sequence[int] | None = None,
    ) -> tuple[Self, Int64s]:
        """The table, and where each of its entries was in the arguments."""
        if not keys:
            raise InputError("the table has no entries")
        if wrong := [key for key in keys if not 0 < len(key) <= MAX_SYMBOLS]:
            raise InputError(f"a phrase has 1 to {MAX_SYMBOLS} tokens, unlike {wrong[0]!r:.60}")
        spelled = Corpus.from_texts(keys)
        trie, cells = Trie.of(Ragged(spelled.ids + 1, spelled.offsets), len(spelled.vocabulary) + 1)
        distinct, sizes = np.unique(cells, return_counts=True)
        trie.values[distinct] = np.arange(1, len(distinct) + 1)
        columns = np.array(scores, np.float32), np.array(marks or [0] * len(keys), np.uint32)
        table = cls(spelled.vocabulary, trie, offsets_of(sizes), Strings(texts), *columns)
        order = cells.argsort(kind="stable")
        return table.in_order(order), order

    def in_order(self, order: Int64s) -> Self:
        texts = self.texts.take(order.astype(np.int32))
        return replace(self, texts=texts, scores=self.scores[order], marks=self.marks[order])

    def best_first(self, priors: Float32s) -> Int64s:
        """The order that sorts the entries of each key."""
        return np.lexsort((-priors, np.arange(len(self.firsts) - 1).repeat(np.diff(self.firsts))))

    def _state(self) -> State:
        data, lengths = self.texts.to_arrays()
        arrays = {"firsts": self.firsts, "scores": self.scores, "marks": self.marks}
        return {"symbols": self.symbols, "trie": self.trie, "texts": [data, lengths]} | arrays

    @classmethod
    def _from_state(cls, state: State) -> Self:
        return cls(texts=Strings.from_arrays(*state.pop("texts")), **state)


def copy_of(model: "NgramModel") -> "NgramModel":
    if not hasattr(model, "_copy"):
        raise TypeError(f"lm must be an NgramModel, not {model!r:.40}")
    return model._copy()


def words_of(texts: Strings, model: "NgramModel", are_spaced: bool) -> Ragged[np.int32]:
    """Each text as one word of the model, or if it lacks that, as what its tokenizer makes."""
    table = model.vocabulary_._table
    whole = table.find(texts, UNKNOWN)
    others = np.flatnonzero(whole == UNKNOWN).astype(np.int32)
    tokens = model.tokenizer_.split(texts.take(others))
    lengths = np.ones(len(texts), np.int64)
    lengths[others] = row_lengths(tokens)
    words = whole.repeat(lengths)
    words[words == UNKNOWN] = table.find(tokens, UNKNOWN)
    if are_spaced and model.tokenizer_.kind == "char+space":
        starts = offsets_of(lengths)[:-1][lengths > 0]
        words = np.insert(words, starts, model.vocabulary_.get("▁", UNKNOWN))
        lengths += lengths > 0
    return Ragged.from_lengths(words, lengths)


def unigram_scores(words: Ragged[np.int32], model: "NgramModel") -> Float32s:
    rows = np.arange(len(words)).repeat(words.lengths)
    scores = model._lookup.unigram_logprobs()[words.values].clip(-99, 0)
    return np.bincount(rows, scores, len(words)).astype(np.float32)


def distinct(paths: Iterator[tuple[str, float]], k: int) -> list[Candidate]:
    """The first `k` texts, each with the score of its best path."""
    found: dict[str, float] = {}
    for text, score in islice(paths, _PATHS_PER_CANDIDATE * k):
        found.setdefault(text, score)
        if len(found) == k:
            break
    return list(map(Candidate._make, found.items()))
