"""N-gram counts."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from nlpcore.core.arrays import Int64s, joined
from nlpcore.core.checks import check_integer
from nlpcore.core.estimator import with_options
from nlpcore.core.files import PathLike
from nlpcore.core.locks import cached_property
from nlpcore.core.storable import State
from nlpcore.core.workspace import Workspace
from nlpcore.lm import trie
from nlpcore.lm.counting import cutoffs
from nlpcore.lm.counting._counts import CountLookup
from nlpcore.lm.counting.count_trie import CountTrie, merge_tries
from nlpcore.lm.counting.options import Counting, for_storing
from nlpcore.lm.results import size_summary
from nlpcore.lm.symbols import END, MARKERS, MAX_ORDER, START, check_vocabulary
from nlpcore.lm.trie import CountLevel
from nlpcore.text.corpus import Corpus
from nlpcore.text.encoding import TextEncoder
from nlpcore.text.estimator import TextEstimator
from nlpcore.text.sources import Text, Texts, each_text
from nlpcore.text.tokenizer import WHITESPACE, TokenizerLike, as_tokenizer
from nlpcore.text.word_lists import WordList


@with_options
class NgramCounts(TextEstimator):
    """How often each n-gram occurs, with ``<s>`` before each text and ``</s>`` after it.

    Args:
        order: The longest n-gram counted, up to 32.
        tokenizer: A `Tokenizer` or its kind. The default splits at white space.
        prune: A count for each order; n-grams seen that often or less are dropped.
        min_count: Rarer words are counted as ``<unk>``.
        vocabulary: A list of words, or a file with one a line. Others are counted as ``<unk>``.
        memory: Bytes, or a size such as ``"4G"``, beyond which counts go to temporary files.
        temp_dir: Where those files are made.

    Attributes:
        vocabulary_: The words, with ``<unk>``, ``<s>`` and ``</s>`` first.
        sizes_: The number of distinct n-grams of each order. Order 1 is the whole vocabulary.
    """

    order: int = 3
    _: KW_ONLY
    tokenizer: TokenizerLike = None
    prune: Sequence[int] | None = None
    min_count: int = 1
    vocabulary: WordList | None = None
    memory: int | str | None = None
    temp_dir: PathLike | None = None

    def fit(self, texts: Texts, y: None = None) -> Self:
        """Count the n-grams of `texts`, each one sentence. `y` is for scikit-learn's sake."""
        counting, thresholds = Counting.of(self.get_params()), self.checked_thresholds()
        with counting.workspace() as workspace:
            return self._adopt_pruned(counting.of_texts(texts, workspace), thresholds, workspace)

    @classmethod
    def merge(cls, parts: Iterable["NgramCounts | PathLike"], **options: Any) -> Self:
        """The counts that `fit` would give for the parts' texts, one after another.

        Args:
            parts: Counts or their files, all with one tokenizer, and without `prune` or
                `min_count`, which need the whole corpus.
            **options: Those of `NgramCounts`. `order` defaults to the lowest of the parts'.
        """
        if isinstance(parts, str | os.PathLike):
            raise TypeError("expected a list of counts or of their files")
        loaded = [part if isinstance(part, NgramCounts) else cls.load(part) for part in parts]
        if not loaded:
            raise ValueError("there are no counts to merge")
        merged = cls(**{"order": min(len(part.sizes_) for part in loaded), **options})
        thresholds = merged.checked_thresholds()
        if len(loaded) == 1:  # its rare words are gone, as a later merge must know
            merged.min_count = max(merged.min_count, loaded[0].min_count)
        if len(loaded) > 1 and any(part.min_count > 1 for part in loaded):
            raise ValueError(
                "a shard cannot tell which words are rare: give min_count to the merge"
            )
        if len({p.vocabulary is not None and frozenset(p.vocabulary_) for p in loaded}) > 1:
            raise ValueError("the counts were made with different vocabularies")
        if merged.vocabulary is None and loaded[0].vocabulary is not None:
            merged.vocabulary = loaded[0].vocabulary_
        tries = [part._unpruned(len(thresholds), merged.tokenizer) for part in loaded]
        if len(tokenizers := {str(part.tokenizer) for part in tries}) > 1:
            raise ValueError(f"the counts have different tokenizers: {sorted(tokenizers)}")
        counting = Counting.of(merged.get_params())
        with counting.workspace() as workspace:
            counts = merge_tries(tries, counting.words, workspace)
            return merged._adopt_pruned(counts, thresholds, workspace)

    def count(self, ngram: Text) -> int:
        """How often an n-gram occurs. It is a sequence of words, or a str to be tokenized."""
        return int(self._lookup.count(self._encoder.for_one.encode_one(self._words_of(ngram)))[0])

    def count_batch(self, ngrams: Texts) -> Int64s:
        """The `count` of each of many n-grams, which may differ in length."""
        if self.tokenizer_ != WHITESPACE and not isinstance(ngrams, Corpus):
            ngrams = map(self._words_of, each_text(ngrams))
        return joined(list(self._encoder.map(self._lookup.count, ngrams, "Counting")), np.int64)

    def __getitem__(self, ngram: Text) -> int:
        return self.count(ngram)

    def __contains__(self, ngram: Text) -> bool:
        return self.count(ngram) > 0

    __iter__ = None  # or Python would try counts[0], counts[1], ...

    def total(self, order: int | None = None) -> int:
        """The sum of the counts of one order, by default the highest."""
        return int(self._up_to(order)[-1].counts[:].sum(dtype=np.int64))

    def counts_of_counts(self, order: int | None = None) -> dict[int, int]:
        """How many n-grams of one order, by default the highest, have each count above 0."""
        counts, ngrams = np.unique(self._up_to(order)[-1].counts[:], return_counts=True)
        return {r: n for r, n in zip(counts.tolist(), ngrams.tolist(), strict=True) if r}

    def most_common(
        self, k: int | None = 10, order: int | None = None
    ) -> list[tuple[tuple[str, ...], int]]:
        """The `k` most frequent n-grams of one order, by default the highest, with their counts.

        Ties go to the n-gram whose words have the lower ids. ``k=None`` lists them all.
        """
        levels = self._up_to(order)
        counts = levels[-1].counts[:]
        k = len(counts) if k is None else min(check_integer("k", k, 0), len(counts))
        if not k:
            return []
        least = max(np.partition(counts, -k)[-k], 1)
        above = np.flatnonzero(counts > least)
        above = above[np.argsort(-counts[above].astype(np.int64), kind="stable")]
        nodes = np.append(above, np.flatnonzero(counts == least)[: k - len(above)])
        rows = trie.spell(levels, nodes.astype(np.uint32))
        words = iter(self.vocabulary_.strings.take(rows.ravel()).tolist())
        ngrams = zip(*[words] * len(levels), strict=True)
        return list(zip(ngrams, counts[nodes].tolist(), strict=True))

    def summary(self) -> dict[str, Any]:
        return {"tokens": self.total(1)} | size_summary(self.sizes_, self.tokenizer_)

    def _words_of(self, ngram: Text) -> Text:
        """The markers at the ends of a str are words, whatever the tokenizer would make of them."""
        if not isinstance(ngram, str) or self.tokenizer_ == WHITESPACE:
            return ngram
        start, end = MARKERS[START], MARKERS[END]
        before = [start] if ngram.startswith(start) else []
        after = [end] if ngram.endswith(end) else []
        return [
            *before,
            *self.tokenizer_.tokenize(ngram.removeprefix(start).removesuffix(end)),
            *after,
        ]

    def _up_to(self, order: int | None) -> list[CountLevel]:
        levels = self._trie.levels
        return levels[: None if order is None else check_integer("order", order, 1, len(levels))]

    def _unpruned(self, order: int, tokenizer: TokenizerLike) -> CountTrie:
        """The counts up to an order, for an estimator that has this `tokenizer` option."""
        if self._is_pruned:
            raise ValueError("this needs unpruned counts: give prune= to the last step instead")
        if tokenizer is not None and as_tokenizer(tokenizer) != self.tokenizer_:
            raise ValueError(f"the counts were made with the tokenizer {self.tokenizer_}")
        return self._trie._replace(levels=self._up_to(order))

    def checked_thresholds(self) -> list[int]:
        """The count at or below which each order is pruned. Bad options are refused."""
        prune = [] if self.prune is None else self.prune
        return cutoffs.check_thresholds(prune, check_integer("order", self.order, 1, MAX_ORDER))

    def _adopt_pruned(self, counts: CountTrie, thresholds: list[int], workspace: Workspace) -> Self:
        levels = counts.levels
        masks = [
            cutoffs.kept(n + 1, levels[n], thresholds[n], workspace) for n in range(len(levels))
        ]
        trie.prune(levels, masks, workspace)
        if masks[0] is not None:
            counts = counts._replace(vocabulary=counts.vocabulary.only(masks[0][:]))
        return self._adopt(counts, any(thresholds))

    def _adopt(self, counts: CountTrie, is_pruned: bool) -> Self:
        self._trie, self._is_pruned = counts, is_pruned
        self.vocabulary_, self.tokenizer_ = counts.vocabulary, counts.tokenizer
        self.sizes_ = [len(level) for level in counts.levels]
        self._encoder = TextEncoder(counts.tokenizer, counts.vocabulary, -1)
        return self._set_fitted()

    @cached_property
    def _lookup(self) -> CountLookup:
        return CountLookup([level.window() for level in self._trie.levels])

    def _stored_params(self) -> State:
        return for_storing(super()._stored_params(), self.vocabulary_)

    def _fitted_state(self) -> State:
        levels = [vars(level) for level in self._trie.levels]
        return self._trie._asdict() | {"levels": levels, "is_pruned": self._is_pruned}

    def _restore(self, fitted: State) -> None:
        levels = [CountLevel(**columns) for columns in fitted["levels"]]
        check_vocabulary(fitted["vocabulary"])
        trie.check_counts(levels, len(fitted["vocabulary"]))
        self._adopt(
            CountTrie(levels, fitted["vocabulary"], fitted["tokenizer"]), fitted["is_pruned"]
        )
