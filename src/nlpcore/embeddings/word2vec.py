"""Training word vectors."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple, Self

import numpy as np

from nlpcore.core.arrays import Float32s, Int32s, Int64s, read_only
from nlpcore.core.checks import check_choice, check_integer, check_number, check_seed
from nlpcore.core.errors import InputError
from nlpcore.core.estimator import with_options
from nlpcore.core.storable import State
from nlpcore.core.threads import map_chunks, run_chunks, shared_pool, slices
from nlpcore.embeddings._training import BREAK, MAX_NEGATIVE, MAX_WINDOW, Trainer, alias_table
from nlpcore.embeddings.epochs import Schedule, run_epochs
from nlpcore.embeddings.word_vectors import WordVectors
from nlpcore.terms.matrices import padded_zeros
from nlpcore.text.corpus import Corpus, choose_tokenizer, count_words, pieces_of
from nlpcore.text.estimator import TextEstimator
from nlpcore.text.numbering import Piece
from nlpcore.text.sources import Texts
from nlpcore.text.tokenizer import BaseTokenizer, TokenizerLike, as_tokenizer
from nlpcore.text.vocabulary import Vocabulary

_SPOOLED_BYTES = 1 << 28  # past these, token ids wait on disk
_RATES = {"skip-gram": 0.035, "cbow": 0.05}
_NOISE_POWER = 0.75
_CELLS_AT_A_TIME = 1 << 17


class _Options(NamedTuple):
    dim: int
    window: int
    negative: int
    is_cbow: bool
    epochs: int
    min_count: int
    sample: float
    rate: float
    random: np.random.Generator


@with_options
class Word2Vec(TextEstimator):
    """Learns a vector for each word by negative sampling. On one thread it is reproducible.

    Args:
        dim: The size of a vector.
        window: The most words to each side that are context.
        negative: The noise words for each prediction.
        epochs: The passes over the texts, which are read only once.
        method: ``"skip-gram"`` or ``"cbow"``.
        min_count: Rarer words are dropped.
        sample: Words with a larger share of the tokens are thinned. 0 keeps all.
        learning_rate: The first rate, which falls linearly to nearly 0. The default is 0.035, or
            0.05 for CBOW.
        random_state: The seed.
        tokenizer: By default ``"words"``: strs are cut into lower-case words, Chinese ones too.
            Lists of tokens are taken as they are.

    Attributes:
        vectors_: The `WordVectors`.
        losses_: The mean loss of a prediction, in each epoch, or NaN if it had none.
    """

    dim: int = 100
    window: int = 5
    negative: int = 5
    epochs: int = 5
    method: str = "skip-gram"
    _: KW_ONLY
    min_count: int = 5
    sample: float = 1e-3
    learning_rate: float | None = None
    random_state: int | None = 0
    tokenizer: TokenizerLike = None

    def fit(self, texts: Texts, y: object = None) -> Self:
        """Train from the start."""
        is_named = self.tokenizer is not None or isinstance(texts, Corpus)
        chosen = choose_tokenizer(self.tokenizer, texts) if is_named else as_tokenizer("words")
        return self._train(texts, chosen)

    def partial_fit(self, texts: Texts, y: object = None) -> Self:
        """Train for `epochs` more, on any texts. New words that reach `min_count` are added."""
        if not self._is_fitted:
            return self.fit(texts)
        return self._train(texts, choose_tokenizer(self.tokenizer_, texts), self)

    def summary(self) -> dict[str, Any]:
        words, dimensions = self.vectors_.matrix.shape
        return {"words": words, "dimensions": dimensions, "epochs": len(self.losses_)}

    @shared_pool()
    def _train(self, texts: Texts, tokenizer: BaseTokenizer, old: Self | None = None) -> Self:
        options = self._checked(old)
        seen, losses = Vocabulary(old.vectors_ if old else ()), old.losses_ if old else []
        known = len(seen)
        with SpooledTemporaryFile(_SPOOLED_BYTES) as spool:
            pieces = _spooling(pieces_of(texts, tokenizer, seen), spool)
            counts = count_words(pieces, seen)
            kept = _kept_words(counts, known, options.min_count)
            inputs, outputs, totals = _starting_tables(counts[kept], options, old)
            noise = alias_table(np.power(totals, _NOISE_POWER, dtype=np.float64))
            chances = *_subsampling(counts, kept, options.sample), noise
            trainer = Trainer(*chances, options.window, options.negative, options.is_cbow)
            schedule = Schedule(
                options.epochs, options.rate, options.window, options.negative, options.random
            )
            new_losses = list(run_epochs(trainer, (inputs, outputs), spool, schedule))
        if np.isnan(new_losses).all():
            raise InputError(
                "no word had a neighbour to learn from: pass texts rather than single words, "
                "and for a tiny corpus sample=0"
            )
        if not -1e6 < inputs.min() <= inputs.max() < 1e6:
            raise InputError("training diverged: lower learning_rate")
        # The vectors' own default cuts the same words, and tries them as written first.
        for_queries = None if tokenizer == as_tokenizer("words") else tokenizer
        unpadded = (table[:, : options.dim] for table in (inputs, outputs))
        inputs, outputs = map(read_only, map_chunks(np.ndarray.copy, unpadded))
        vectors = WordVectors(
            Vocabulary.from_strings(seen.strings.take(kept)), inputs, totals, for_queries
        )
        own = {} if tokenizer is vectors.tokenizer else {"tokenizer": tokenizer}
        return self._keep(vectors=vectors, outputs=outputs, losses=losses + new_losses, **own)

    def _checked(self, old: Self | None) -> _Options:
        usual_rate = _RATES[check_choice("method", self.method, _RATES)]
        rate = usual_rate if self.learning_rate is None else self.learning_rate
        return _Options(
            old.vectors_.matrix.shape[1] if old else check_integer("dim", self.dim, 1, 4096),
            check_integer("window", self.window, 1, MAX_WINDOW),
            check_integer("negative", self.negative, 1, MAX_NEGATIVE),
            self.method == "cbow",
            check_integer("epochs", self.epochs, 1),
            check_integer("min_count", self.min_count, 1),
            check_number("sample", self.sample, 0, 1),
            check_number("learning_rate", rate, 0, 1),
            np.random.default_rng(check_seed(self.random_state)),
        )

    def _restore(self, fitted: State) -> None:
        self.vectors_: WordVectors = fitted["vectors"]
        self._outputs: Float32s = fitted["outputs"]
        self.losses_: list[float] = fitted["losses"]
        self.tokenizer_: BaseTokenizer = fitted.get("tokenizer", self.vectors_.tokenizer)
        self._fitted = fitted


def _spooling(pieces: Iterator[Piece], spool: IO[bytes]) -> Iterator[Piece]:
    def with_breaks(piece: Piece) -> tuple[Piece, Int32s]:
        return piece, np.insert(piece.ids(), piece.lengths.cumsum(), BREAK)

    for piece, ids in map_chunks(with_breaks, pieces):
        spool.write(ids.data)
        yield piece


def _kept_words(counts: Int64s, known: int, min_count: int) -> Int32s:
    """The words that have vectors already, and then the frequent new ones by falling count."""
    new = known + np.argsort(-counts[known:], kind="stable")
    kept = np.append(np.arange(known), new[counts[new] >= min_count]).astype(np.int32)
    if not counts[kept].any():
        wanted = "is known or occurs" if known else "occurs"
        raise InputError(f"no word of the texts {wanted} min_count={min_count} times")
    return kept


def _starting_tables(
    counts: Int64s, options: _Options, old: Word2Vec | None
) -> tuple[Float32s, Float32s, Int64s]:
    """The input and the output vectors, and the counts with those of earlier training added."""
    words, dim = len(counts), options.dim
    inputs, outputs = padded_zeros(words, dim), padded_zeros(words, dim)

    def scatter(job: tuple[slice, np.random.Generator]) -> None:
        rows = inputs[job[0], :dim]
        rows[:] = (2 * job[1].random(rows.shape, np.float32) - 1) / dim

    parts = slices(words, _CELLS_AT_A_TIME // dim)
    run_chunks(scatter, zip(parts, options.random.spawn(len(parts)), strict=True))
    if old:
        known = len(old.vectors_)
        inputs[:known, :dim], outputs[:known, :dim] = old.vectors_.matrix, old._outputs
        counts[:known] += np.asarray(old.vectors_.counts)
    return inputs, outputs, counts


def _subsampling(counts: Int64s, kept: Int32s, sample: float) -> tuple[Int32s, Int64s]:
    """Each word's row, and the 32-bit draw below which a token of it is used."""
    rows, thresholds = np.zeros(len(counts), np.int32), np.zeros(len(counts), np.int64)
    rarity = (sample or 1) * counts[kept].sum() / counts[kept].clip(1)
    rows[kept] = np.arange(len(kept))
    thresholds[kept] = (np.sqrt(rarity) + rarity).clip(max=1) * 2**32
    return rows, thresholds
