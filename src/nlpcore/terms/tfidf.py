"""From raw text to a sparse matrix."""

from collections import Counter
from collections.abc import Callable
from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nlpcore.core.arrays import Float64s, Int64s, Mask, UInt32s, split_rows
from nlpcore.core.checks import check_choice, check_integer, check_number
from nlpcore.core.errors import InputError, warn
from nlpcore.core.estimator import with_options
from nlpcore.core.storable import State
from nlpcore.core.strings import Strings, Tokens
from nlpcore.core.threads import row_slices, shared_pool
from nlpcore.core.transformer import Transformer
from nlpcore.terms.matrices import Sparse
from nlpcore.terms.row_kernels import Frequency, heaviest
from nlpcore.terms.term_counts import TermCounts, count_terms, learn_terms
from nlpcore.terms.weighting import WEIGHTINGS, Weighting
from nlpcore.text.analyzer import Analyzer
from nlpcore.text.estimator import AnalyzingEstimator
from nlpcore.text.sources import Text, Texts
from nlpcore.text.stop_lists import StopWords
from nlpcore.text.tokenizer import TokenizerLike
from nlpcore.text.vocabulary import Vocabulary, alphabetical_order
from nlpcore.text.word_lists import WordList, listed_words

_RANKED_AT_A_TIME = 1 << 17  # terms

# From some terms, the number of texts that have each, and that of all texts: which terms to keep.
TermChoice: TypeAlias = Callable[[Analyzer, Strings, UInt32s, int], Mask]


@with_options
class TfidfVectorizer(AnalyzingEstimator, Transformer):
    """Makes a SciPy CSR matrix with a row for each text and a column for each term.

    The options from `tokenizer` to `ngram_range` are those of `Analyzer`.

    Args:
        weighting: With c for a term's count in a text, N for the number of texts and df for that
            of those with the term: ``"sublinear"`` is (1 + ln c) x idf and ``"scikit-learn"`` is
            c x idf, where idf = ln((1 + N) / (1 + df)) + 1. ``"textbook"`` is (c / the text's
            length) x ln(N / df). ``"counts"`` is c, and ``"one-hot"`` is 1.
        binary: Whether every count is taken as 1.
        norm: ``"l2"`` gives rows of length 1, and None leaves them. ``"auto"`` is ``"l2"`` for the
            first two weightings.
        min_df: Terms in fewer texts are dropped. An int is a number of texts, and a float a share.
        max_df: Terms in more texts are dropped.
        max_features: Only this many of the most frequent terms are kept.
        vocabulary: The terms in the order of their columns, a map from term to column, or a file
            with a term on each line. By default they are learnt.
        dtype: float32 or float64.

    Attributes:
        vocabulary_: Each term's column. Learnt terms are in alphabetical order.
        idf_: For each column.
    """

    weighting: str = "sublinear"
    _: KW_ONLY
    tokenizer: TokenizerLike = None
    lowercase: bool = True
    stop_words: StopWords = None
    stemmer: str | None = None
    ngram_range: tuple[int, int] = (1, 1)
    binary: bool = False
    norm: str | None = "auto"
    min_df: float = 1
    max_df: float = 1.0
    max_features: int | None = None
    vocabulary: WordList | None = None
    dtype: DTypeLike = "float32"

    @shared_pool()
    def fit(self, texts: Texts, y: object = None) -> Self:
        """Learn the terms and their idf."""
        self._fit(texts)
        return self

    @shared_pool()
    def fit_transform(self, texts: Texts, y: object = None) -> Any:
        """Learn the terms and return the matrix of the same texts, in one pass."""
        return self._as_output(self._matrix(self._fit(texts)), texts)

    def transform(self, texts: Texts) -> Any:
        """The matrix of some texts. Terms that `fit` did not keep are ignored."""
        counts = count_terms(texts, self.analyzer_, self.vocabulary_, False)
        return self._as_output(self._matrix(counts), texts)

    @shared_pool()
    def fit_rows(self, texts: Texts, choose: TermChoice | None = None) -> Sparse:
        """`fit_transform` for nlpcore's own models, which need no SciPy and may drop more terms."""
        return self._rows(self._fit(texts, choose))

    def rows(self, texts: Texts) -> Sparse:
        """`transform` for nlpcore's own models."""
        return self._rows(count_terms(texts, self.analyzer_, self.vocabulary_, False))

    def keywords(self, text: Text, k: int = 10) -> list[tuple[str, float]]:
        """The terms of a text with the highest weights."""
        return self.keywords_batch([text], k)[0]

    def keywords_batch(self, texts: Texts, k: int = 10) -> list[list[tuple[str, float]]]:
        """The `keywords` of each of many texts."""
        k, found = min(check_integer("k", k, 0), len(self.vocabulary_)), []
        counts = count_terms(texts, self.analyzer_, self.vocabulary_, False)
        weights = self._weighting.apply(counts, self.idf_)
        ranked = weights.astype(np.float32, copy=False)
        for rows in row_slices(counts.offsets, _RANKED_AT_A_TIME):
            offsets = counts.offsets[rows.start : rows.stop + 1]
            best = heaviest(offsets, ranked, k)
            terms = self.vocabulary_.strings.take(counts.terms[best]).tolist()
            pairs = list(zip(terms, weights[best].tolist(), strict=True))
            found += split_rows(pairs, np.diff(offsets).clip(max=k))
        return found

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """The term of each column."""
        return np.array(list(self.vocabulary_), object)

    def summary(self) -> dict[str, Any]:
        return {"terms": len(self.vocabulary_), "weighting": self.weighting}

    def _fit(self, texts: Texts, choose: TermChoice | None = None) -> TermCounts:
        weighting, analyzer = self._checked_weighting(), self._analyzer()
        given = None if self.vocabulary is None else self._given_terms(self.vocabulary, analyzer)
        counts, found, analyzer = learn_terms(texts, analyzer)
        df, size = counts.document_frequencies(len(found)), len(counts.lengths)
        if not size:
            raise InputError("there are no texts, and so no terms")
        if given is None:
            words = found.strings
            del found  # Its table is the larger part.
            kept = self._kept_terms(words, counts, df)
            if choose:
                kept = kept[choose(analyzer, words.take(kept.astype(np.int32)), df[kept], size)]
            vocabulary = Vocabulary.from_strings(words.take(kept.astype(np.int32)))
            ids, df = np.full(len(words), -1, np.int32), df[kept]
            ids[kept] = np.arange(len(kept))
        else:
            vocabulary, ids = given, given.ids(found)
            df = np.append(df, df.dtype.type(0))[found.ids(given)]
            _mention_impossible(given.only(df == 0), analyzer)
        self._adopt(analyzer, vocabulary, weighting.idf(df, size))
        return counts.renumber(ids)

    def _given_terms(self, word_list: WordList, analyzer: Analyzer) -> Vocabulary:
        if (self.min_df, self.max_df, self.max_features) != (1, 1.0, None):
            raise ValueError("a fixed vocabulary= leaves nothing to min_df, max_df or max_features")
        words = listed_words(word_list).tolist()
        terms = analyzer.unrefined.terms_of(Tokens([words])).tolist()
        if len(vocabulary := Vocabulary(terms)) < len(terms):
            repeated = Counter(terms).most_common(1)[0][0]
            spellings = [word for word, term in zip(words, terms, strict=True) if term == repeated]
            raise InputError(f"the vocabulary has a term more than once: {spellings[:3]}")
        return vocabulary

    def _kept_terms(self, words: Strings, counts: TermCounts, df: UInt32s) -> Int64s:
        """The terms that are within the limits, in alphabetical order."""
        size = len(counts.lengths)
        least, most = _as_count("min_df", self.min_df, size), _as_count("max_df", self.max_df, size)
        kept: Int64s = np.flatnonzero((df >= least) & (df <= most))
        if not len(kept):
            limits = f"at least {least:g} of them (min_df)" + (
                f" and at most {most:g} (max_df)" if most < size else ""
            )
            cause = f"none is in {limits}" if len(words) else "they are empty or all stop words"
            raise InputError(f"the texts have no terms: {cause}")
        kept = alphabetical_order(words, kept)
        if self.max_features is not None:
            totals = np.bincount(counts.terms, counts.counts)[kept]
            limit = check_integer("max_features", self.max_features, 1)
            kept = kept[np.sort(np.argsort(-totals, kind="stable")[:limit])]
        return kept

    def _matrix(self, counts: TermCounts) -> Any:
        """Weigh the counts into a matrix, overwriting them to save memory."""
        fits = self._dtype.itemsize == counts.counts.itemsize
        out = counts.counts.view(self._dtype) if fits else np.empty(len(counts.terms), self._dtype)
        return counts.to_scipy(self._weighting.apply(counts, self.idf_, out), len(self.idf_))

    def _rows(self, counts: TermCounts) -> Sparse:
        weights = self._weighting.apply(counts, self.idf_, counts.counts.view(np.float32))
        return Sparse(counts.offsets, counts.terms, weights, len(self.idf_))

    def _checked_weighting(self) -> Weighting:
        weighting = WEIGHTINGS[check_choice("weighting", self.weighting, WEIGHTINGS)]
        check_choice("dtype", np.dtype(self.dtype).name, ("float32", "float64"))
        if self.norm is None or check_choice("norm", self.norm, ("auto", "l2")) == "l2":
            weighting = weighting._replace(normalises=self.norm == "l2")
        return weighting._replace(frequency=Frequency.PRESENT) if self.binary else weighting

    def _adopt(self, analyzer: Analyzer, vocabulary: Vocabulary, idf: Float64s) -> None:
        if idf.shape != (len(vocabulary),):
            raise ValueError("its idf does not fit its vocabulary")
        self._weighting, self._dtype = self._checked_weighting(), np.dtype(self.dtype)
        options = {name: getattr(self, name) for name in ("weighting", "binary", "norm")}
        given = None if self.vocabulary is None else vocabulary
        self._fitted_options = options | {"dtype": self._dtype.name, "vocabulary": given}
        self.analyzer_, self.vocabulary_, self.idf_ = analyzer, vocabulary, idf
        self._set_fitted()

    def _stored_params(self) -> State:
        return super()._stored_params() | self._fitted_options

    def _fitted_state(self) -> State:
        return {"analyzer": self.analyzer_, "vocabulary": self.vocabulary_, "idf": self.idf_}

    def _restore(self, fitted: State) -> None:
        self._adopt(**fitted)


def _as_count(name: str, limit: float, texts: int) -> float:
    if isinstance(limit, Integral):
        return check_integer(name, limit, 0)
    return check_number(name, limit, 0, 1) * texts


def _mention_impossible(unseen: Vocabulary, analyzer: Analyzer) -> None:
    """Warn of given terms that not even their own spelling would give."""
    possible = Vocabulary.from_strings(analyzer.terms_of(unseen.strings))
    if impossible := list(unseen.only(possible.ids(unseen) < 0)):
        warn(
            f"{len(impossible):,} terms of the vocabulary are in no text, and the other options "
            f"drop or change them: {impossible[0]!r} gives {analyzer.tokenize(impossible[0])}"
        )
