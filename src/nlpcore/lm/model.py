"""The n-gram language model."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from nlpcore.core import files, modelfile
from nlpcore.core.arrays import Float64s, joined, offsets_of
from nlpcore.core.checks import check_choice, check_integer
from nlpcore.core.errors import InputError
from nlpcore.core.estimator import Estimator
from nlpcore.core.files import PathLike
from nlpcore.core.storable import State
from nlpcore.lm import pruning
from nlpcore.lm._scoring import Scorer
from nlpcore.lm.counts import NgramCounts
from nlpcore.lm.estimation import Smoothing, estimate
from nlpcore.lm.hashed import HashedNgrams
from nlpcore.lm.katz import Katz
from nlpcore.lm.kneser_ney import KneserNey
from nlpcore.lm.results import Evaluation, TokenScore, TokenScores
from nlpcore.lm.sentences import WordList
from nlpcore.lm.symbols import END, MARKERS, MAX_ORDER, START, UNKNOWN, check_vocabulary
from nlpcore.lm.trie import BackoffLevel
from nlpcore.text._encoder import Encoded
from nlpcore.text.encoding import TextEncoder
from nlpcore.text.sources import Text, Texts
from nlpcore.text.tokenizer import BaseTokenizer, as_tokenizer
from nlpcore.text.vocabulary import Vocabulary

_SMOOTHINGS: dict[str, Callable[["NgramModel"], Smoothing]] = {
    "kneser-ney": lambda model: KneserNey(),
    "katz": lambda model: Katz(model.katz_threshold),
}


class NgramModel(Estimator):
    """A back-off n-gram language model. Scores are log10 probabilities, as in ARPA and KenLM.

    Args:
        order: The longest n-gram, up to 32.
        smoothing: ``"kneser-ney"`` (interpolated, modified) or ``"katz"``.
        tokenizer: A `Tokenizer` or its kind. The default splits at white space.
        prune: A count for each order; n-grams seen that often or less are dropped. The last
            count repeats. By default Katz has ``[0, 0, 1]``, and nothing else is pruned.
        min_count: Rarer words are trained as ``<unk>``.
        vocabulary: A list of words, or a file with one a line. Others are trained as ``<unk>``.
        katz_threshold: The largest count that Katz discounts.

    Attributes:
        vocabulary_: The words, with ``<unk>``, ``<s>`` and ``</s>`` first.
        tokenizer_: What cuts every str that the model is given.
        sizes_: The number of n-grams of each order.
        discounts_: For each order, what was taken from counts of 1, 2, ..., where the last
            value serves all larger counts. Empty for a model that was read from ARPA.
    """

    vocabulary_: Vocabulary
    tokenizer_: BaseTokenizer
    sizes_: list[int]
    discounts_: list[list[float]]
    _origin: str
    _encoder: TextEncoder
    # Training leaves a trie, which is all that ARPA needs. It is hashed when first scored or saved.
    _ngrams: list[BackoffLevel] | HashedNgrams
    _hashing: threading.Lock

    def __init__(
        self,
        order: int = 3,
        smoothing: str = "kneser-ney",
        *,
        tokenizer: BaseTokenizer | str | None = None,
        prune: Sequence[int] | None = None,
        min_count: int = 1,
        vocabulary: WordList | None = None,
        katz_threshold: int = 7,
    ) -> None:
        self.order = order
        self.smoothing = smoothing
        self.tokenizer = tokenizer
        self.prune = prune
        self.min_count = min_count
        self.vocabulary = vocabulary
        self.katz_threshold: int = katz_threshold

    def fit(self, texts: Texts | NgramCounts) -> Self:
        """Train on `texts`, each of which is one sentence, or on their unpruned counts."""
        order = check_integer("order", self.order, 1, MAX_ORDER)
        method = _SMOOTHINGS[check_choice("smoothing", self.smoothing, _SMOOTHINGS)](self)
        prune = method.default_prune[:order] if self.prune is None else self.prune
        thresholds = pruning.check_thresholds(prune, order)
        counts = self._counts_of(texts, order)
        levels, vocabulary, tokenizer = counts._up_to(order), counts.vocabulary_, counts.tokenizer_
        del counts  # so that each level is freed once it is smoothed
        ngrams, vocabulary, discounts = estimate(levels, vocabulary, method, thresholds)
        return self._adopt(ngrams, vocabulary, tokenizer, self.smoothing, discounts)

    def score(self, text: Text, bos: bool = True, eos: bool = True) -> float:
        """The log10 probability of a str or a list of words.

        Args:
            text: One sentence.
            bos: Whether it starts in the context ``<s>``.
            eos: Whether the probability of ``</s>`` after it is included.
        """
        return self._scorer.score(text, bos, eos)

    def score_batch(self, texts: Texts, bos: bool = True, eos: bool = True) -> Float64s:
        """`score` for many texts, on threads."""
        return joined(list(self.score_stream(texts, bos, eos)), np.float64)

    def score_stream(self, texts: Texts, bos: bool = True, eos: bool = True) -> Iterator[Float64s]:
        """`score_batch` in constant memory: yields the scores in order, an array at a time."""
        scorer = self._scorer
        return self._encoder.map(lambda rows: scorer.score_rows(rows, bos, eos), texts, "Scoring")

    def token_scores(self, text: Text, bos: bool = True, eos: bool = True) -> list[TokenScore]:
        """The terms of `score`: one for each word, and with `eos` one for ``</s>``."""
        encoded = self._encoder.kernel.encode_one(text)
        logprobs, lengths, ids = self._scorer.score_tokens(encoded, bos, eos)
        words = encoded.tokens.tolist() + [MARKERS[END]] * bool(eos)
        unknown = [word == UNKNOWN for word in ids.tolist()]
        columns = zip(words, logprobs.tolist(), lengths.tolist(), unknown, strict=True)
        return list(map(TokenScore._make, columns))

    def token_scores_batch(self, texts: Texts, bos: bool = True, eos: bool = True) -> TokenScores:
        """`token_scores` for many texts, as arrays."""
        scorer = self._scorer

        def score(rows: Encoded) -> tuple[Any, ...]:
            logprobs, lengths, ids = scorer.score_tokens(rows, bos, eos)
            return logprobs, lengths, ids == UNKNOWN, rows.row_lengths() + bool(eos)

        chunks = list(self._encoder.map(score, texts, "Scoring"))
        return TokenScores(
            joined([chunk[0] for chunk in chunks], np.float32),
            joined([chunk[1] for chunk in chunks], np.uint8),
            joined([chunk[2] for chunk in chunks], np.bool_),
            offsets_of(joined([chunk[3] for chunk in chunks], np.int64)),
        )

    def logprob(self, word: str, context: Sequence[str] = ()) -> float:
        """log10 P(word | context). To start a sentence, start `context` with ``"<s>"``."""
        logprob = self._scorer.logprob(_ngram(word, context))
        return -math.inf if word == MARKERS[START] else logprob

    def logprob_batch(self, words: Iterable[str], contexts: Iterable[Sequence[str]]) -> Float64s:
        """`logprob` for each word and the context beside it."""
        if isinstance(words, str):
            raise TypeError("expected a list of words, not one str")
        scorer = self._scorer

        def score(rows: Encoded) -> Float64s:
            logprobs, _, ids = scorer.score_tokens(rows, False, False)
            last = rows.row_lengths().cumsum() - 1
            return np.where(ids[last] == START, -np.inf, logprobs[last])

        ngrams = (_ngram(word, context) for word, context in zip(words, contexts, strict=True))
        return joined(list(self._encoder.map(score, ngrams, "Scoring")), np.float64)

    def evaluate(self, texts: Texts) -> Evaluation:
        """Perplexity and related figures over `texts`, in constant memory."""
        scorer = self._scorer

        def measure(rows: Encoded) -> Float64s:
            logprobs, _, ids = scorer.score_tokens(rows, True, True)
            is_unknown = ids == UNKNOWN
            unknown = logprobs[is_unknown]
            logprobs[is_unknown] = 0
            sums = logprobs.sum(dtype=np.float64), unknown.sum(dtype=np.float64)
            return np.array([rows.rows, len(ids), len(unknown), *sums])

        totals = sum(self._encoder.map(measure, texts, "Scoring"), np.zeros(5))
        sentences, tokens, oovs, known, unknown = totals.tolist()
        if not sentences:
            raise InputError("there is no text to evaluate")
        return Evaluation(int(sentences), int(tokens), int(oovs), known + unknown, known)

    def save(self, path: PathLike) -> None:
        """Write ARPA if the name ends in ``.arpa``, compressed or not, or else a model file.

        An existing file is replaced only once the new one is whole. ``-`` sends ARPA to
        standard output.
        """
        if not is_arpa_name(path):
            super().save(path)
            return
        from nlpcore.lm.arpa.writer import write_arpa

        files.check_writable(path)
        write_arpa(path, self._levels(), self.vocabulary_, self.tokenizer_)

    @classmethod
    def load(
        cls,
        path: PathLike,
        *,
        tokenizer: BaseTokenizer | str | None = None,
        encoding: str = "utf-8",
    ) -> Self:
        """Open a model file or an ARPA file, whatever its name.

        Args:
            path: The file. ARPA may be compressed.
            tokenizer: Replaces the model's own. ARPA from other tools has white space.
            encoding: The encoding of an ARPA file.
        """
        if modelfile.is_model_file(path):
            model = super().load(path)
            if tokenizer is None:
                return model
            found = (model._ngrams, model.vocabulary_, as_tokenizer(tokenizer))
            model.set_params(tokenizer=tokenizer)
            return model._adopt(*found, model._origin, model.discounts_)
        from nlpcore.lm.arpa.reader import read_arpa

        chosen = None if tokenizer is None else as_tokenizer(tokenizer)
        ngrams, vocabulary, noted = read_arpa(path, encoding)
        model = cls(ngrams.lookup.order, tokenizer=tokenizer or noted)
        return model._adopt(ngrams, vocabulary, chosen or as_tokenizer(noted), "ARPA file", [])

    def summary(self) -> dict[str, Any]:
        return {
            "order": len(self.sizes_),
            "estimated by": self._origin,
            "tokenizer": str(self.tokenizer_),
            **{f"{order}-grams": size for order, size in enumerate(self.sizes_, 1)},
        }

    def _counts_of(self, texts: Texts | NgramCounts, order: int) -> NgramCounts:
        options = {name: getattr(self, name) for name in ("tokenizer", "min_count", "vocabulary")}
        if not isinstance(texts, NgramCounts):
            return NgramCounts(order, **options).fit(texts)
        if texts._is_pruned:
            raise ValueError("smoothing needs unpruned counts: give prune= to the model instead")
        if self.tokenizer is not None or self.min_count != 1 or self.vocabulary is not None:
            raise ValueError(f"with counts, {', '.join(options)} are options of NgramCounts")
        return texts

    def _adopt(
        self,
        ngrams: list[BackoffLevel] | HashedNgrams,
        vocabulary: Vocabulary,
        tokenizer: BaseTokenizer,
        origin: str,
        discounts: list[list[float]],
    ) -> Self:
        self._encoder = TextEncoder(tokenizer, vocabulary, UNKNOWN)
        self._ngrams, self._origin, self._hashing = ngrams, origin, threading.Lock()
        self.vocabulary_, self.tokenizer_, self.discounts_ = vocabulary, tokenizer, discounts
        self.sizes_ = list(map(len, ngrams)) if isinstance(ngrams, list) else ngrams.sizes
        vars(self).pop("_scorer", None)
        return self._set_fitted()

    def _hashed(self) -> HashedNgrams:
        with self._hashing:
            if isinstance(self._ngrams, list):
                self._ngrams = HashedNgrams.from_levels(self._ngrams)
            return self._ngrams

    def _levels(self) -> list[BackoffLevel]:
        ngrams = self._ngrams
        return ngrams if isinstance(ngrams, list) else ngrams.to_levels()

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self._hashed().lookup, self._encoder.kernel)

    def _stored_params(self) -> State:
        return self.get_params() | {
            "vocabulary": None if self.vocabulary is None else self.vocabulary_
        }

    def _fitted_state(self) -> State:
        return {
            "ngrams": self._hashed(),
            "vocabulary": self.vocabulary_,
            "tokenizer": self.tokenizer_,
            "origin": self._origin,
            "discounts": self.discounts_,
        }

    def _restore(self, fitted: State) -> None:
        check_vocabulary(fitted["vocabulary"])
        self._adopt(**fitted)
        _ = self._scorer  # which checks that the parts fit together


def is_arpa_name(path: PathLike) -> bool:
    return files.format_suffix(path) == ".arpa" or files.is_standard_stream(path)


def _ngram(word: str, context: Sequence[str]) -> list[str]:
    if isinstance(context, str):
        raise TypeError("context is a sequence of words, not one str: pass context.split()")
    return [*context, word]
