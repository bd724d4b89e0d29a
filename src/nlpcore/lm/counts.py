"""N-gram counts."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from nlpcore.core.arrays import Int64s, joined
from nlpcore.core.checks import check_integer
from nlpcore.core.estimator import Estimator
from nlpcore.core.storable import State
from nlpcore.lm import pruning, sentences, trie
from nlpcore.lm._counts import CountLookup
from nlpcore.lm.counting import count_ngrams
from nlpcore.lm.sentences import WordList
from nlpcore.lm.symbols import MAX_ORDER, check_vocabulary
from nlpcore.lm.trie import CountLevel
from nlpcore.text.encoding import TextEncoder
from nlpcore.text.sources import Text, Texts
from nlpcore.text.tokenizer import BaseTokenizer
from nlpcore.text.vocabulary import Vocabulary


class NgramCounts(Estimator):
    """How often each n-gram occurs, with ``<s>`` before each text and ``</s>`` after it.

    Args:
        order: The longest n-gram counted, up to 32.
        tokenizer: A `Tokenizer` or its kind. The default splits at white space.
        prune: A count for each order; n-grams seen that often or less are dropped.
        min_count: Rarer words are counted as ``<unk>``.
        vocabulary: A list of words, or a file with one a line. Others are counted as ``<unk>``.

    Attributes:
        vocabulary_: The words, with ``<unk>``, ``<s>`` and ``</s>`` first.
        sizes_: The number of distinct n-grams of each order. Order 1 is the whole vocabulary.
    """

    vocabulary_: Vocabulary
    tokenizer_: BaseTokenizer
    sizes_: list[int]
    _levels: list[CountLevel]
    _is_pruned: bool
    _lookup: CountLookup
    _encoder: TextEncoder

    def __init__(
        self,
        order: int = 3,
        *,
        tokenizer: BaseTokenizer | str | None = None,
        prune: Sequence[int] | None = None,
        min_count: int = 1,
        vocabulary: WordList | None = None,
    ) -> None:
        self.order = order
        self.tokenizer = tokenizer
        self.prune = prune
        self.min_count = min_count
        self.vocabulary = vocabulary

    def fit(self, texts: Texts) -> Self:
        """Count the n-grams of `texts`, each of which is one sentence."""
        order = check_integer("order", self.order, 1, MAX_ORDER)
        min_count = check_integer("min_count", self.min_count, 1)
        thresholds = pruning.check_thresholds([] if self.prune is None else self.prune, order)
        tokenizer = sentences.choose_tokenizer(self.tokenizer, texts)
        tokens, vocabulary = sentences.read_sentences(texts, tokenizer, min_count, self.vocabulary)
        levels = count_ngrams(tokens, len(vocabulary), order)
        masks = [pruning.kept(n + 1, levels[n], thresholds[n]) for n in range(order)]
        trie.prune(levels, masks)
        vocabulary = vocabulary if masks[0] is None else vocabulary._only(masks[0])
        self._adopt(levels, vocabulary, tokenizer, any(thresholds))
        return self._set_fitted()

    def count(self, ngram: Text) -> int:
        """How often an n-gram occurs. It is a sequence of words, or a str to be tokenized."""
        return int(self._lookup.count(self._encoder.kernel.encode_one(ngram))[0])

    def count_batch(self, ngrams: Texts) -> Int64s:
        """`count` for many n-grams, of any lengths."""
        return joined(list(self._encoder.map(self._lookup.count, ngrams, "Counting")), np.int64)

    def __getitem__(self, ngram: Text) -> int:
        return self.count(ngram)

    def __contains__(self, ngram: Text) -> bool:
        return self.count(ngram) > 0

    __iter__ = None  # or Python would try counts[0], counts[1], ...

    def total(self, order: int | None = None) -> int:
        """The sum of the counts of one order, by default the highest."""
        return int(self._up_to(order)[-1].counts.sum(dtype=np.int64))

    def counts_of_counts(self, order: int | None = None) -> dict[int, int]:
        """How many n-grams of one order, by default the highest, have each count above 0."""
        counts, ngrams = np.unique(self._up_to(order)[-1].counts, return_counts=True)
        return {r: n for r, n in zip(counts.tolist(), ngrams.tolist(), strict=True) if r}

    def most_common(
        self, k: int | None = 10, order: int | None = None
    ) -> list[tuple[tuple[str, ...], int]]:
        """The `k` most frequent n-grams of one order, by default the highest, with their counts.

        Ties go to the n-gram whose words have the lower ids. ``k=None`` lists them all.
        """
        levels = self._up_to(order)
        counts = levels[-1].counts
        k = len(counts) if k is None else min(check_integer("k", k, 0), len(counts))
        if not k:
            return []
        least = max(np.partition(counts, -k)[-k], 1)
        above = np.flatnonzero(counts > least)
        above = above[np.argsort(-counts[above].astype(np.int64), kind="stable")]
        nodes = np.append(above, np.flatnonzero(counts == least)[: k - len(above)])
        rows = trie.spell(levels, nodes.astype(np.uint32))
        words = iter(self.vocabulary_._words.take(rows.ravel()).tolist())
        ngrams = zip(*[words] * len(levels), strict=True)
        return list(zip(ngrams, counts[nodes].tolist(), strict=True))

    def summary(self) -> dict[str, Any]:
        return {
            "order": len(self._levels),
            "tokenizer": str(self.tokenizer_),
            "tokens": self.total(1),
            **{f"{order}-grams": size for order, size in enumerate(self.sizes_, 1)},
        }

    def _up_to(self, order: int | None) -> list[CountLevel]:
        if order is None:
            return self._levels
        return self._levels[: check_integer("order", order, 1, len(self._levels))]

    def _adopt(
        self,
        levels: list[CountLevel],
        vocabulary: Vocabulary,
        tokenizer: BaseTokenizer,
        is_pruned: bool,
    ) -> None:
        self._levels, self._is_pruned = levels, is_pruned
        self.vocabulary_, self.tokenizer_ = vocabulary, tokenizer
        self._lookup, self._encoder = CountLookup(levels), TextEncoder(tokenizer, vocabulary, -1)
        self.sizes_ = [len(level) for level in levels]

    def _stored_params(self) -> State:
        return self.get_params() | {
            "vocabulary": None if self.vocabulary is None else self.vocabulary_
        }

    def _fitted_state(self) -> State:
        return {
            "levels": [vars(level) for level in self._levels],
            "vocabulary": self.vocabulary_,
            "tokenizer": self.tokenizer_,
            "is_pruned": self._is_pruned,
        }

    def _restore(self, fitted: State) -> None:
        levels = [CountLevel(**columns) for columns in fitted["levels"]]
        check_vocabulary(fitted["vocabulary"])
        trie.check_counts(levels, len(fitted["vocabulary"]))
        self._adopt(levels, fitted["vocabulary"], fitted["tokenizer"], fitted["is_pruned"])
