"""Pairs of words that stand together more often than chance would have them."""

from typing import Any, NamedTuple, Self

import numpy as np

from nlpcore.core.arrays import Float64s, check_indices, offsets_of
from nlpcore.core.checks import check_choice, check_integer, check_number
from nlpcore.core.counting import adjacent_keys, table_of
from nlpcore.core.errors import InputError
from nlpcore.core.estimator import with_options
from nlpcore.core.key_table import KeyTable, pair_keys, split_keys
from nlpcore.core.locks import cached_property
from nlpcore.core.storable import State
from nlpcore.core.transformer import Transformer
from nlpcore.info.entropy_sums import x_log_x
from nlpcore.text.corpus import Corpus, choose_tokenizer, count_words, pieces_of
from nlpcore.text.estimator import TextEstimator
from nlpcore.text.numbering import Piece
from nlpcore.text.sources import Texts
from nlpcore.text.tokenizer import TokenizerLike
from nlpcore.text.vocabulary import Vocabulary

# The measures, and the score from which each makes a phrase by default.
THRESHOLDS = {"npmi": 0.5, "pmi": 7.0, "llr": 100.0}


class Collocation(NamedTuple):
    first: str
    second: str
    count: int  # type: ignore[assignment]
    score: float


@with_options
class Collocations(TextEstimator, Transformer):
    """Scores pairs of adjacent words, and joins the best into phrases.

    Args:
        measure: ``"pmi"`` is log2(P(a b) / (P(a) P(b))), which favours rare words. ``"npmi"`` is
            that over -log2 P(a b), from -1 to 1. ``"llr"`` is Dunning's log-likelihood ratio,
            which favours frequent ones; it is negative for a pair that is rarer than chance.
        min_count: Rarer pairs are dropped.
        threshold: The least score of a phrase. The default is 7 for PMI, 0.5 for NPMI and 100 for
            LLR.
        delimiter: What joins the words of a phrase.
        tokenizer: Cuts the texts. The default splits at white space.
    """

    measure: str = "npmi"
    min_count: int = 5
    threshold: float | None = None
    delimiter: str = "_"
    tokenizer: TokenizerLike = None

    def fit(self, texts: Texts, y: object = None) -> Self:
        """Count, in memory that grows with the distinct pairs alone."""
        self._threshold()
        min_count = check_integer("min_count", self.min_count, 1)
        tokenizer = choose_tokenizer(self.tokenizer, texts)
        vocabulary, table = Vocabulary(), KeyTable()

        def count_pairs(piece: Piece) -> Piece:
            table.add(adjacent_keys(piece.ids(), offsets_of(piece.lengths)))
            return piece

        pieces = map(count_pairs, pieces_of(texts, tokenizer, vocabulary))
        word_counts = count_words(pieces, vocabulary)
        if not word_counts.any():
            raise InputError("there is no text to count")
        keys, counts = table.items()
        kept = np.flatnonzero(counts >= min_count)
        arrays = {"word_counts": word_counts, "keys": keys[kept], "counts": counts[kept]}
        return self._keep(vocabulary=vocabulary, tokenizer=tokenizer, **arrays)

    def top(self, k: int | None = 20, measure: str | None = None) -> list[Collocation]:
        """The `k` best pairs, or with None all that make phrases."""
        scores = self._scores(measure)
        count = (
            (scores >= self._threshold(measure)).sum() if k is None else check_integer("k", k, 0)
        )
        best = np.lexsort((-self._counts, -scores))[:count]
        words = (
            self.vocabulary_.strings.take(ids).tolist() for ids in split_keys(self._keys[best])
        )
        columns = *words, self._counts[best].tolist(), scores[best].tolist()
        return list(map(Collocation, *columns))

    def score(self, first: str, second: str, measure: str | None = None) -> float | None:
        """The score of one pair, or None if it is rarer than `min_count`."""
        ids = self.vocabulary_.ids([first, second])
        found = self._table.find(pair_keys(ids[:1], ids[1:]))
        return float(self._scores(measure, found)[0]) if found[0] >= 0 else None

    def transform(self, texts: Texts) -> Corpus:
        """The texts with their phrases joined, from left to right. For longer phrases, fit another
        `Collocations` on the result."""
        corpus = Corpus.from_texts(texts, self.tokenizer_)
        phrase_keys = self._keys[self._scores() >= self._threshold()]
        own_ids = self.vocabulary_.ids(corpus.vocabulary).take(corpus.ids)
        phrases = table_of(phrase_keys).find(adjacent_keys(own_ids, corpus.offsets))
        # Of a run of overlapping phrases, every second one is joined.
        starts = np.flatnonzero(phrases >= 0)
        index = np.arange(len(starts))
        run_firsts = np.maximum.accumulate(index * (np.diff(starts, prepend=-2) > 1))
        starts = starts[(index - run_firsts) % 2 == 0]

        used, places = np.unique(phrases[starts], return_inverse=True)
        words = (
            self.vocabulary_.strings.take(ids).tolist() for ids in split_keys(phrase_keys[used])
        )
        names = list(map(self.delimiter.join, zip(*words, strict=True)))
        vocabulary = Vocabulary([*corpus.vocabulary, *names])
        ids = corpus.ids.copy()
        ids[starts] = vocabulary.ids(names)[places]
        offsets = corpus.offsets - starts.searchsorted(corpus.offsets)
        return Corpus(np.delete(ids, starts + 1), offsets, vocabulary)

    def fit_transform(self, texts: Texts, y: object = None) -> Corpus:
        """`fit` and `transform`, reading the texts once."""
        corpus = Corpus.from_texts(texts, self.tokenizer)
        return self.fit(corpus).transform(corpus)

    def summary(self) -> dict[str, Any]:
        phrases = int((self._scores() >= self._threshold()).sum())
        return {"tokens": self._total, "pairs": len(self._keys), "phrases": phrases}

    def _threshold(self, measure: str | None = None) -> float:
        measure = check_choice("measure", measure or self.measure, THRESHOLDS)
        is_given = self.threshold is not None and measure == self.measure
        return check_number("threshold", self.threshold) if is_given else THRESHOLDS[measure]

    def _scores(self, measure: str | None = None, pairs: Any = slice(None)) -> Float64s:
        measure = check_choice("measure", measure or self.measure, THRESHOLDS)
        first, second = (self._word_counts[ids] * 1.0 for ids in split_keys(self._keys[pairs]))
        both, total = self._counts[pairs] * 1.0, self._total
        pmi: Float64s = np.log2(both * total / (first * second))
        if measure != "llr":
            return pmi if measure == "pmi" else np.asarray(pmi / np.log2(total / both))
        # A word that is paired with itself is counted on both sides, which can overdraw a cell.
        cells = both, first - both, second - both, (total - first - second + both).clip(0)
        margins = first, second, total - first, total - second
        ratio = sum(map(x_log_x, cells)) - sum(map(x_log_x, margins)) + total * np.log(total)
        return np.asarray(np.copysign(2 * ratio, pmi))

    @cached_property
    def _table(self) -> KeyTable:
        return table_of(self._keys)

    def _restore(self, fitted: State) -> None:
        self.vocabulary_: Vocabulary = fitted["vocabulary"]
        self.tokenizer_, self._word_counts = fitted["tokenizer"], fitted["word_counts"]
        self._keys, self._counts = fitted["keys"], fitted["counts"]
        check_indices("words", np.concatenate(split_keys(self._keys)), len(self._word_counts))
        self._total, self._fitted = int(self._word_counts.sum()), fitted
